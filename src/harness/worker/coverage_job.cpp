#include "harness/worker/coverage_job.hpp"

#include "cuda/modules/registry.hpp"
#include "harness/worker/line_coverage.hpp"
#include "results/findings/source_place.hpp"
#include "support/text.hpp"

namespace warpdiff::harness {
namespace {

using protocol::Footprint;
using protocol::KernelCoverage;

// For want of a file to judge by.
bool has_library_name(std::string_view name) {
  constexpr std::array<std::string_view, 4> kNamespaces{"cub::", "thrust::", "cuda::", "cooperative_groups::"};
  return std::any_of(kNamespaces.begin(), kNamespaces.end(),
                     [&](std::string_view one) { return name.starts_with(one); });
}

KernelCoverage by_name_alone(const std::string& mangled, const Footprint* footprint, const char* why) {
  KernelCoverage coverage{.name = short_function_name(mangled), .may_have_run = footprint != nullptr};
  coverage.is_library = has_library_name(coverage.name);
  if (footprint != nullptr) coverage.why_not_collected = why;
  return coverage;
}

// Empty without -lineinfo.
std::optional<ptx::Frame> start_of(const ptx::Module& module, const ptx::Function& kernel) {
  for (const ptx::Statement& statement : kernel.body) {
    const auto* instruction = std::get_if<ptx::Instruction>(&statement);
    if (instruction != nullptr && instruction->location != 0)
      return ptx::frames_of(module, kernel, instruction->location).back();
  }
  return std::nullopt;
}

class Mapper {
 public:
  explicit Mapper(const protocol::Job& job)
      : architecture_(job.footprints.empty() ? job.settings.sim_architecture : job.footprints.front().architecture) {
    for (const Footprint& footprint : job.footprints) {
      if (footprint.kernel < kernels_.size() && kernels_[footprint.kernel].name == footprint.name) {
        footprints_[&kernels_[footprint.kernel]] = footprint;
      } else {
        coverage_.push_back(by_name_alone(footprint.name, &footprint, "loaded at run time"));
      }
    }
    for (const auto& [kernel, footprint] : std::map(footprints_)) note_device_launches(*kernel);
  }

  std::vector<KernelCoverage> run() {
    for (const ptx::Kernel& kernel : kernels_) {
      const auto found = footprints_.find(&kernel);
      coverage_.push_back(map(kernel, found != footprints_.end() ? &found->second : nullptr));
    }
    return std::move(coverage_);
  }

 private:
  const ptx::Module* module_of(const ptx::Kernel& kernel) const try {
    return &kernel.binary->ptx(architecture_);
  } catch (const Error&) {
    return nullptr;
  }

  // The runtime never sees a launch that a kernel makes.
  void note_device_launches(const ptx::Kernel& parent) {
    const ptx::Module* module = module_of(parent);
    const ptx::Function* definition = module != nullptr ? module->find_function(parent.name) : nullptr;
    if (definition == nullptr) return;
    for (const ptx::Function* function : ptx::reach_of(*module, *definition).functions) {
      if (!function->is_kernel || function == definition) continue;
      for (const ptx::Kernel& child : kernels_) {
        if (child.name == function->name) footprints_[&child].why_incomplete = "another kernel may launch it";
      }
    }
  }

  KernelCoverage map(const ptx::Kernel& kernel, const Footprint* footprint) const {
    const ptx::Module* module = module_of(kernel);
    const ptx::Function* definition = module != nullptr ? module->find_function(kernel.name) : nullptr;
    if (definition == nullptr) {
      KernelCoverage coverage = by_name_alone(kernel.name, footprint, "no PTX for this device");
      coverage.is_library |= module != nullptr;  // a device link adds those of NVIDIA's device runtime
      return coverage;
    }
    const std::optional<ptx::Frame> start = start_of(*module, *definition);
    if (!start) return by_name_alone(kernel.name, footprint, "compiled without -lineinfo");
    const Place place = source_place({*start});
    const Footprint& taken = footprint != nullptr ? *footprint : Footprint();
    return {.name = short_function_name(kernel.name),
            .file = place.file,
            .line = place.line,
            .is_library = is_library_file(start->file) || has_library_name(short_function_name(kernel.name)),
            .may_have_run = footprint != nullptr,
            .why_not_collected = taken.why_incomplete,
            .lines = lines_of(*module, *definition, taken.slots)};
  }

  const std::deque<ptx::Kernel>& kernels_ = cuda_api::Registry::instance().kernels();
  unsigned architecture_;
  std::map<const ptx::Kernel*, Footprint> footprints_;
  std::vector<KernelCoverage> coverage_;
};

}  // namespace

std::vector<Footprint> gather_footprints(Devices& devices, bool searched_as_shipped) {
  const unsigned architecture = devices.simulator_options().architecture;
  std::vector<Footprint> footprints;
  const std::deque<ptx::Kernel>& kernels = cuda_api::Registry::instance().kernels();
  for (std::uint32_t index = 0; index < kernels.size(); ++index) {
    const auto found = devices.edges().find(&kernels[index]);
    if (found == devices.edges().end()) continue;
    const devices::KernelEdges& taken = found->second;
    if (!taken.ran_counted() && !taken.ran_as_shipped()) continue;
    const std::vector<std::uint32_t> slots = taken.slots();
    Footprint footprint{index, kernels[index].name, architecture, {slots.begin(), slots.end()}, {}};
    if (taken.has_lost_counts()) footprint.why_incomplete = "a launch did not finish";
    if (taken.ran_as_shipped() && (searched_as_shipped || !taken.ran_counted()))
      footprint.why_incomplete = "run as shipped";
    footprints.push_back(std::move(footprint));
  }
  return footprints;
}

void run_coverage_job(const protocol::Job& job, const Emit& emit) {
  emit({.type = Event::Type::coverage, .kernels = Mapper(job).run()});
}

}  // namespace warpdiff::harness
