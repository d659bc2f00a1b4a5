#include "devices/fake_gpu/fake_gpu.hpp"

#include <fmt/format.h>

#include <fstream>

#include "devices/cluster_rules.hpp"
#include "devices/fake_gpu/switches.hpp"
#include "devices/sim/execute/warp.hpp"
#include "ptx/fat_binary.hpp"
#include "support/error.hpp"
#include "support/process.hpp"

namespace warpdiff::test {
namespace {

constexpr unsigned kArchitecture = 90;

// Turns what the simulator announces into the error that a GPU gives. The first one stays.
class FaultObserver : public sim::Observer {
 public:
  explicit FaultObserver(CUresult& fault) : fault_(fault) {}

  void on_out_of_bounds_access(const sim::BadAccess& access) override {
    // On a GPU, the neighbours of a shared or local variable are other variables, so a small overrun passes in silence.
    const bool is_private =
        access.address - sim::kSharedWindow < sim::kWindowSize || access.address - sim::kLocalWindow < sim::kWindowSize;
    const bool is_near = access.nearest != nullptr && access.nearest->distance_to(access.address) < 1024;
    // A wgmma may read the kibibyte that a GPU reserves before the variables, but it faulted just past them.
    const bool is_in_reserved = access.address % (1 << 24) < 1024;
    const bool passes = access.site.op->instruction->opcode == "wgmma" ? is_in_reserved : is_near;
    if (!is_private || !passes) stop(access, CUDA_ERROR_ILLEGAL_ADDRESS);
  }
  void on_misaligned_access(const sim::BadAccess& access) override { stop(access, CUDA_ERROR_MISALIGNED_ADDRESS); }

  // The simulator ends the launch itself after these. A hang gets the error of a GPU that drives a display.
  void on_assertion(const sim::ThreadSite& /*site*/) override { fail(CUDA_ERROR_ASSERT); }
  void on_illegal_operation(const sim::ThreadSite& /*site*/, std::string_view /*what*/) override {
    fail(CUDA_ERROR_ILLEGAL_INSTRUCTION);
  }
  void on_endless_loop(const sim::ThreadSite& /*site*/, std::optional<std::uint32_t> /*limit*/) override {
    fail(CUDA_ERROR_LAUNCH_TIMEOUT);
  }
  void on_deadlock(const sim::ThreadSite& /*site*/, unsigned /*barrier*/, unsigned /*arrived*/,
                   unsigned /*expected*/) override {
    fail(CUDA_ERROR_LAUNCH_TIMEOUT);
  }

 private:
  void fail(CUresult error) {
    if (fault_ == CUDA_SUCCESS) fault_ = error;
  }
  void stop(const sim::BadAccess& access, CUresult error) {
    fail(error);
    access.warp.state().stopped = true;
  }

  CUresult& fault_;
};

sim::Options simulator_options() {
  // More iterations than warpdiff allows by default, so that an instrumented kernel stops its own loop first.
  sim::Options options{.architecture = kArchitecture, .max_iterations = 8 * kDefaultMaxIterations};
  options.limits[kMaxDeviceMemory] = kLimitTraits[kMaxDeviceMemory].greatest;  // FakeGpu::allocate has the limit
  return options;
}

void log_launch(const FakeGpu::Function& function) {
  const std::string path = environment(kFakeGpuLaunchLog);
  if (path.empty()) return;
  std::ofstream(path, std::ios::app) << (function.module->is_from_text ? "ptx " : "fatbin ") << function.kernel.name
                                     << '\n';
}

bool has_grid_dependency_wait(const ptx::Module& module, const ptx::Function& kernel) {
  bool has_wait = false;
  for (const ptx::Function* function : ptx::reach_of(module, kernel).functions) {
    ptx::for_each_instruction(*function, [&](const ptx::Instruction& instruction) {
      has_wait |= instruction.opcode == "griddepcontrol" && instruction.has("wait");
    });
  }
  return has_wait;
}

}  // namespace

FakeGpu::FakeGpu()
    : simulator_(simulator_options(), edges_, [this](devices::CaseState& /*state*/) {
        sim::Observers observers;
        observers.push_back(std::make_unique<FaultObserver>(fault_));
        return observers;
      }) {
  if (const std::string count = environment(kFakeGpuMultiprocessors); !count.empty())
    simulator_.state().multiprocessors.chosen = std::stoul(count);
  simulator_.begin_case();  // its only one
}

std::size_t FakeGpu::total_memory() {
  const std::string size = environment(kFakeGpuMemory);
  return parse_size(size.empty() ? "8G" : size, kFakeGpuMemory);
}

std::size_t FakeGpu::free_memory() const {
  std::size_t bytes = total_memory();
  for (const devices::Allocation& allocation : allocations_.all()) {
    if (allocation.kind == MemoryKind::device) bytes -= std::min<std::size_t>(bytes, allocation.size);
  }
  return bytes;
}

CUresult FakeGpu::allocate(Address& address, std::size_t size, MemoryKind kind) {
  if (size == 0) return CUDA_ERROR_INVALID_VALUE;
  if (kind == MemoryKind::device && size > free_memory()) return CUDA_ERROR_OUT_OF_MEMORY;
  simulator_.submit(Allocate{.address = &address, .size = size, .kind = kind});
  allocations_.insert({{.begin = address, .size = size}}).kind = kind;
  return CUDA_SUCCESS;
}

CUresult FakeGpu::register_host_memory(Address address, std::size_t size) {
  devices::Allocation added{{.begin = address, .size = size}};
  added.kind = MemoryKind::registered;
  for (const devices::Allocation& allocation : allocations_.all()) {
    if (allocation.overlaps(added)) return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
  }
  simulator_.register_host_memory(allocations_.insert(added));
  return CUDA_SUCCESS;
}

CUresult FakeGpu::release(Address address) {
  const devices::Allocation* allocation = allocations_.starting_at(address);
  if (allocation == nullptr || allocation->is_variable() || allocation->is_mapped) return CUDA_ERROR_INVALID_VALUE;
  queue_.wait_for_all();
  if (fault_ != CUDA_SUCCESS) return fault_;
  simulator_.submit(Free{.address = address, .size = allocation->size, .kind = allocation->kind});
  allocations_.erase(address);
  return CUDA_SUCCESS;
}

CUresult FakeGpu::load_module(Module*& module, const void* image) {
  const ByteView container = ptx::container_at(image);
  const bool is_text = container.empty();
  const std::string_view contents = is_text ? static_cast<const char*>(image) : as_text(container);
  if (is_text) {
    const std::string refused = environment(kFakeGpuRefusedPtx);
    if (!refused.empty() && contents.find(refused) != std::string_view::npos)
      throw Error("{} refuses it", kFakeGpuRefusedPtx);
  } else if (const auto entries = ptx::embedded_ptx(container); ptx::best_for(entries, kArchitecture) == nullptr) {
    return CUDA_ERROR_NO_BINARY_FOR_GPU;
  }
  module = &modules_.emplace_back(Module{.binary = ptx::FatBinary(contents, is_text), .is_from_text = is_text});
  module->binary.ptx(kArchitecture);  // so that bad PTX is refused now
  return CUDA_SUCCESS;
}

CUresult FakeGpu::find_function(Function*& function, Module& module, const std::string& name) {
  const ptx::Function* definition = module.binary.ptx(kArchitecture).find_function(name);
  if (definition == nullptr || !definition->is_kernel) return CUDA_ERROR_NOT_FOUND;
  function = &module.functions[name];
  if (function->module != nullptr) return CUDA_SUCCESS;
  function->kernel = {.binary = &module.binary, .name = name};
  function->parameters = ptx::layout_of(definition->parameters);
  function->limits = simulator_.limits_of(function->kernel);
  function->waits_for_earlier_kernel = has_grid_dependency_wait(module.binary.ptx(kArchitecture), *definition);
  function->module = &module;
  return CUDA_SUCCESS;
}

CUresult FakeGpu::find_variable(Extent& variable, Module& module, const std::string& name) {
  const ptx::Variable* definition = module.binary.ptx(kArchitecture).find_variable(name);
  if (definition == nullptr) return CUDA_ERROR_NOT_FOUND;
  variable = {.begin = simulator_.address_of({.binary = &module.binary, .name = name}), .size = definition->size()};
  if (allocations_.starting_at(variable.begin) == nullptr)
    allocations_.insert({variable}).kind = definition->managed ? MemoryKind::managed_variable : MemoryKind::variable;
  return CUDA_SUCCESS;
}

bool FakeGpu::is_valid(Address address, std::size_t size) const {
  if (allocations_.containing(address, 1) != nullptr) return allocations_.containing(address, size) != nullptr;
  return address != 0 && simulator_.region_of(address) == devices::Region::foreign;
}

// The CUDA driver API's "API synchronization behavior" says which copies wait.
CUresult FakeGpu::copy(WorkQueue::Stream& stream, Address to, Address from, std::size_t size, bool is_async) {
  if (size == 0) return CUDA_SUCCESS;
  if (!is_valid(to, size) || !is_valid(from, size)) return CUDA_ERROR_INVALID_VALUE;
  if (virtual_memory().first_read_only_byte({.begin = to, .size = size})) return CUDA_ERROR_INVALID_VALUE;
  const devices::Allocation* target = allocations_.containing(to, size);
  const devices::Allocation* source = allocations_.containing(from, size);
  const auto is_on_host = [](const devices::Allocation* allocation) {
    return allocation == nullptr || allocation->kind == MemoryKind::pinned ||
           allocation->kind == MemoryKind::registered;
  };
  const auto is_host_visible = [](const devices::Allocation* allocation) {
    return allocation != nullptr && allocation->is_host_visible();
  };
  const bool waits = target == nullptr || (is_on_host(target) && is_on_host(source)) ||
                     (!is_async && (is_host_visible(target) || is_host_visible(source)));
  if (source == nullptr && !waits) {
    // Pageable memory is staged, and reaches the device later.
    if (!is_async) queue_.wait_for(stream);
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(from);
    queue_.add(stream, {.run = [this, to, staged = Bytes(bytes, bytes + size)] {
                 simulator_.submit(Upload{.to = to, .from = staged});
               }});
    return fault_;
  }
  queue_.add(stream, {.run = [this, to, from, size] { run_copy(to, from, size); }});
  if (waits) queue_.wait_for(stream);
  return fault_;
}

CUresult FakeGpu::copy_in_graph(WorkQueue::Stream& stream, Address to, Address from, std::size_t size) {
  if (!is_valid(to, size) || !is_valid(from, size)) return CUDA_ERROR_INVALID_VALUE;
  const auto* source = reinterpret_cast<const std::uint8_t*>(from);
  Bytes staged = allocations_.containing(from, size) == nullptr ? Bytes(source, source + size) : Bytes();
  queue_.add(stream, {.run = [this, to, from, size, staged = std::move(staged)] {
               run_copy(to, staged.empty() ? from : reinterpret_cast<Address>(staged.data()), size);
             }});
  return CUDA_SUCCESS;
}

void FakeGpu::run_copy(Address to, Address from, std::size_t size) {
  const bool knows_to = allocations_.containing(to, size) != nullptr;
  const bool knows_from = allocations_.containing(from, size) != nullptr;
  const std::span host_to(reinterpret_cast<std::uint8_t*>(to), size);
  const ByteView host_from(reinterpret_cast<const std::uint8_t*>(from), size);
  if (knows_to && knows_from) {
    simulator_.submit(Copy{.to = to, .from = from, .size = size});
  } else if (knows_to) {
    simulator_.submit(Upload{.to = to, .from = host_from});
  } else if (knows_from) {
    simulator_.submit(Download{.to = host_to, .from = from});
  } else {
    std::memmove(host_to.data(), host_from.data(), size);
  }
}

CUresult FakeGpu::fill(WorkQueue::Stream& stream, Address to, std::uint8_t byte, std::size_t size) {
  if (allocations_.containing(to, size) == nullptr) return CUDA_ERROR_INVALID_VALUE;
  if (virtual_memory().first_read_only_byte({.begin = to, .size = size})) return CUDA_ERROR_INVALID_VALUE;
  const Fill fill{.to = to, .size = size, .byte = byte};
  queue_.add(stream, {.run = [this, fill] { simulator_.submit(fill); }});
  return CUDA_SUCCESS;
}

CUresult FakeGpu::launch(WorkQueue::Stream& stream, const Function& function, Launch launch) {
  launch.kernel = &function.kernel;
  devices::take_cluster(launch, function.limits);
  launch.attribute_count = 0;  // they do not outlive the call
  if (devices::launch_problem(launch, function.limits)) return CUDA_ERROR_INVALID_VALUE;
  if (devices::cluster_problem(launch, function.limits)) return CUDA_ERROR_INVALID_CLUSTER_SIZE;
  if (launch.is_cooperative && volume(launch.grid) > simulator_.most_cooperative_blocks(launch))
    return CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
  log_launch(function);
  Bytes arguments(function.parameters.size);
  pack_arguments(launch, function.parameters, arguments.data());
  const bool overtakes_kernel = std::exchange(launch.may_start_early, false) && !function.waits_for_earlier_kernel;
  queue_.add(stream,
             {.run = [this, &function, launch, arguments]() mutable { run_launch(function, launch, arguments); },
              .is_kernel = true,
              .overtakes_kernel = overtakes_kernel});
  return CUDA_SUCCESS;
}

void FakeGpu::run_launch(const Function& function, Launch launch, Bytes& arguments) {
  std::vector<void*> pointers;
  for (const std::size_t offset : function.parameters.offsets) pointers.push_back(arguments.data() + offset);
  launch.arguments = pointers.data();
  simulator_.state().result.reset();  // or the steps and the coverage of all launches would add up
  try {
    simulator_.submit(launch);
  } catch (const Error& failure) {
    fmt::print(stderr, "the fake GPU cannot run {}: {}\n", describe(launch), failure.what());
    fault_ = CUDA_ERROR_NOT_SUPPORTED;
  }
}

}  // namespace warpdiff::test
