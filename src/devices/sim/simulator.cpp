#include "devices/sim/simulator.hpp"

#include "devices/budget_pause.hpp"
#include "devices/cluster_rules.hpp"
#include "devices/heartbeat.hpp"
#include "devices/sim/attributes.hpp"
#include "devices/sim/kernel_editor.hpp"
#include "ptx/passes/keep_denormals.hpp"
#include "ptx/passes/unfuse.hpp"
#include "support/error.hpp"
#include "support/host_float_modes.hpp"
#include "support/limits.hpp"

namespace warpdiff::sim {

void Simulator::begin_case() {
  state().heap = {};
  memory_.begin_case();
  memory_.use_case(state());
  announce(observers_, &Observer::on_case_begin);
}

void Simulator::end_case() {
  announce(observers_, &Observer::on_case_end);
  if (!variables_.has_any()) return;
  // A variable may differ for only one case. Large tables are too costly to compare after each, so a search takes them
  // for changed.
  constexpr std::size_t kMostComparedBytes = 16 << 10;
  const bool is_too_costly = state().options.is_first_run_of_mutant && variables_.bytes() > kMostComparedBytes;
  state().result.obstacles.has_changed_state |= is_too_costly || variables_.has_changed();
}

Address Simulator::address_of(const ptx::Symbol& symbol) {
  const ptx::Module& module = module_of(*symbol.binary);
  const ptx::Variable* variable = module.find_variable(symbol.name);
  if (variable == nullptr || variable->size() < symbol.size) {
    throw Error("the program's PTX has no variable {} of {}", demangle(symbol.name), count_of(symbol.size, "byte"));
  }
  return variables_.address_of(module, *variable);
}

void Simulator::run(const Allocate& allocate) {
  *allocate.address = memory_.allocate(allocate.size, /*is_host_visible=*/allocate.kind != MemoryKind::device);
}

void Simulator::run(const Free& free) {
  announce(observers_, &Observer::on_release, Extent{.begin = free.address, .size = free.size});
  memory_.release(free.address);
}

void Simulator::run(const Upload& upload) {
  std::uint8_t* to = memory_.host_pointer(upload.to, upload.from.size());
  if (to == nullptr) return run_in_parts(upload);
  std::copy(upload.from.begin(), upload.from.end(), to);
  announce(observers_, &Observer::on_upload, upload.to, upload.from.size());
  if (state().taint.is_followed())
    state().taint.memory.copy(upload.to, reinterpret_cast<Address>(upload.from.data()), upload.from.size());
}

void Simulator::run(const Download& download) {
  const std::uint8_t* from = memory_.host_pointer(download.from, download.to.size());
  if (from == nullptr) return run_in_parts(download);
  std::copy_n(from, download.to.size(), download.to.begin());
  announce(observers_, &Observer::on_download, ByteView(download.to), download.from);
}

void Simulator::run(const Copy& copy) {
  const auto [to, from, size] = copy;
  std::uint8_t* target = memory_.host_pointer(to, size);
  const std::uint8_t* source = memory_.host_pointer(from, size);
  if (target == nullptr || source == nullptr) return run_in_parts(copy);
  std::memmove(target, source, size);
  announce(observers_, &Observer::on_copy, *memory_.objects().containing(to, size), to, from, size);
}

void Simulator::run(const Fill& fill) {
  std::uint8_t* to = memory_.host_pointer(fill.to, fill.size);
  if (to == nullptr) return run_in_parts(fill);
  std::memset(to, fill.byte, fill.size);
  announce(observers_, fill.is_poison ? &Observer::on_fresh_memory : &Observer::on_upload, fill.to, fill.size);
}

void Simulator::run(const Launch& launch) {
  const Heartbeat::Pause pause;  // a simulated kernel is limited by its steps, not by the clock
  const HiddenFloatExceptions hidden;
  grid_for(*launch.kernel).run(launch, state());
}

bool Simulator::trace_mismatch(ByteView wrong) {
  return std::any_of(observers_.begin(), observers_.end(),
                     [&](const auto& observer) { return observer->trace_mismatch(wrong); });
}

devices::KernelLimits Simulator::limits_of(const ptx::Kernel& kernel) { return model_of(kernel).limits(); }

const devices::KernelLimits& Simulator::limits_for(const Launch& launch) {
  return model_of(*launch.kernel).limits_for(launch, state().result);
}

cudaFuncAttributes Simulator::attributes_of(const ptx::Kernel& kernel) {
  return model_of(kernel).attributes(state().result);
}

int Simulator::blocks_per_multiprocessor(const Launch& launch) {
  return model_of(*launch.kernel).blocks_per_multiprocessor(launch, state().result);
}

std::uint64_t Simulator::most_cooperative_blocks(const Launch& launch) {
  return model_of(*launch.kernel).most_cooperative_blocks(launch, state().multiprocessors.simulated(), state().result);
}

// A real GPU holds a cluster of any valid size, so one fits even if the simulated GPU has too few multiprocessors.
int Simulator::active_clusters(const Launch& launch) {
  const int blocks = blocks_per_multiprocessor(launch) * attribute(cudaDevAttrMultiProcessorCount);
  return blocks != 0 ? std::max(blocks / static_cast<int>(volume(launch.cluster)), 1) : 0;
}

int Simulator::largest_cluster(const Launch& launch) {
  if (blocks_per_multiprocessor(launch) == 0) return 0;
  // The driver leaves the kernel's .maxclusterrank out of this answer.
  return static_cast<int>(devices::most_cluster_blocks_on_device(*launch.kernel, limits_of(*launch.kernel)));
}

int Simulator::attribute(cudaDeviceAttr which) {
  if (which == cudaDevAttrMultiProcessorCount) note_simulated_size(state().multiprocessors, state().result);
  return simulated_attribute(which, options_.architecture, state().multiprocessors.simulated());
}

devices::Identity Simulator::identity() {
  return {.name = "warpdiff simulator", .uuid = {"warpdiff-sim"}, .memory_bytes = options_.limits[kMaxDeviceMemory]};
}

const ptx::Module& Simulator::module_of(const ptx::FatBinary& binary) {
  const ptx::Module& module = binary.ptx(options_.architecture);
  if (options_.fuses && options_.flushes) return module;
  auto known = altered_.find(&binary);
  if (known == altered_.end())
    known = altered_.emplace(&binary, options_.fuses ? ptx::keeping_denormals(module) : ptx::unfused(module)).first;
  return known->second;
}

Grid& Simulator::grid_for(const ptx::Kernel& kernel) {
  if (options_.editor != nullptr && options_.editor->revision() != editor_revision_) [[unlikely]] {
    editor_revision_ = options_.editor->revision();
    for (auto& [decoded, outdated] : grids_) outdated_grids_.push_back(std::move(outdated));
  }
  std::unique_ptr<Grid>& grid = grids_[&kernel];
  if (!grid) {
    const Compiling compiling;
    const ptx::Module& module = module_of(*kernel.binary);
    if (options_.editor != nullptr) options_.editor->edit(module, ptx::definition_of(kernel, module));
    grid = std::make_unique<Grid>(decode(module, ptx::definition_of(kernel, module), variables_), memory_, observers_,
                                  edges_[&kernel], options_);
  }
  return *grid;
}

KernelModel& Simulator::model_of(const ptx::Kernel& kernel) {
  if (const auto known = models_.find(&kernel); known != models_.end()) return known->second;
  const Heartbeat::Pause pause;  // reading a large module takes a while
  return models_.try_emplace(&kernel, kernel, grid_for(kernel).kernel(), options_.architecture).first->second;
}

}  // namespace warpdiff::sim
