#include "devices/gpu/batch/instrumented_kernel.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "devices/budget_pause.hpp"
#include "devices/faults.hpp"
#include "devices/gpu/batch/views.hpp"
#include "ptx/printer.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace warpdiff::batch {
namespace {

// Each quarter of a multiprocessor has its own registers, and gives them to a thread in units of eight.
unsigned most_registers_for(unsigned block_threads) {
  constexpr unsigned kRegistersOfQuarter = 16384;
  constexpr unsigned kMostOfThread = 255;
  const unsigned threads_in_quarter = align_up(block_threads, 4 * kWarpSize) / 4;
  return std::min(kRegistersOfQuarter / threads_in_quarter / 8 * 8, kMostOfThread);
}

}  // namespace

InstrumentedKernel::InstrumentedKernel(gpu::Context& context, const ptx::Kernel& kernel, std::uint32_t max_iterations,
                                       Variant variant, unsigned max_registers)
    : context_(context),
      edges_(context.edges_of(kernel)),
      max_iterations_(max_iterations),
      multiprocessors_(context.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)) {
  const Compiling compiling;
  const ptx::Module& module = kernel.binary->ptx(context.architecture());
  const ptx::Function& definition = ptx::definition_of(kernel, module);
  parameters_ = ptx::layout_of(definition.parameters);
  // The PTX must be what the cubin was compiled from: device code may depend on __CUDA_ARCH__, and host code may expect
  // the variant in the cubin.
  if (const unsigned shipped_for = context.shipped(kernel).limits.ptx_architecture;
      shipped_for != module.architecture()) {
    throw Error("its cubin comes from compute_{0}, and its PTX from compute_{1}: embed the PTX of compute_{0} too",
                shipped_for, module.architecture());
  }

  const VariableAddresses shipped = find_variables(kernel, ptx::reach_of(module, definition), variant.has_views);
  code_ = instrument(module, definition, shipped, variant);
  coverage_filter_ = NewCoverageFilter(code_.edge_slots.size() / ptx::kEdgesOfDecision);

  // A wgmma needs all its accumulators in registers. Any block that the shipped kernel allows must still fit.
  if (code_.features.has_warpgroups && max_registers == kRegistersForAnyBlock)
    max_registers = most_registers_for(context.shipped(kernel).limits.max_block_threads);
  CUmodule loaded = context.load_module(ptx::print(code_.module).c_str(), max_registers);
  code_.module = {};  // to free its memory
  function_ = context.function_in(loaded, kernel.name);
  // The checks name every shared variable, so they keep those that ptxas removes from the shipped kernel.
  int shared_bytes = 0;
  context.check(context.driver().cuFuncGetAttribute(&shared_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function_),
                "cuFuncGetAttribute");
  static_shared_bytes_ = shared_bytes;
  takes_more_shared_memory_ = static_shared_bytes_ > context.shipped(kernel).limits.static_shared_bytes;
  if (variant.has_views) return;
  for (const Extent& constant : constants_) own_constants_.push_back(context.variable_in(loaded, constant.name));
}

// Returns those of which the instrumented module gets no copy of its own.
VariableAddresses InstrumentedKernel::find_variables(const ptx::Kernel& kernel, const ptx::Reach& reach,
                                                     bool has_views) {
  VariableAddresses shipped;
  for (const ptx::Variable* variable : reach.variables) {
    const ptx::Symbol* symbol = kernel.binary->find_symbol(variable->name);
    const bool is_constant = variable->space == ptx::Space::constant;
    if (symbol == nullptr || (!is_constant && variable->space != ptx::Space::global)) continue;
    const Address address = context_.address_of(*symbol);
    if (!is_constant || has_views) shipped[variable->name] = address;
    if (is_constant) {
      constants_.push_back({.begin = address, .size = symbol->size, .name = symbol->name});
    } else {
      variables_.push_back({.begin = address, .size = symbol->size, .name = demangle(symbol->name)});
    }
    if (symbol->is_managed) managed_variable_ = demangle(symbol->name);
  }
  return shipped;
}

const InstrumentedKernel* InstrumentedKernel::find_version_for(const Launch& launch,
                                                               std::optional<std::string>& why_not) const {
  if (!has_room_for(launch)) {
    why_not = fmt::format("the kernel {}: instrumented, it needs more shared memory than a block can have",
                          short_function_name(launch.kernel->name));
    return nullptr;
  }
  // Unless the kernel looks at its cluster, a fused launch puts neighbours in the flat grid together.
  if (code_.may_wait_for_blocks && !code_.features.observes_cluster && volume(launch.cluster) != launch.cluster.x)
    return with_cluster_shape(*launch.kernel)->find_version_for(launch, why_not);
  // Blocks may rely on each other only if all of them are resident as shipped.
  const std::uint64_t blocks = volume(launch.grid);
  const gpu::Context::ShippedKernel& shipped = context_.shipped(*launch.kernel);
  if (!code_.may_wait_for_blocks || blocks <= resident_blocks(function_, launch) ||
      blocks > resident_blocks(shipped.function, launch)) {
    return this;
  }
  const InstrumentedKernel* smaller = with_fewer_registers(*launch.kernel);
  if (smaller != nullptr && blocks <= resident_blocks(smaller->function_, launch)) return smaller;
  why_not = fmt::format("the kernel {}: its blocks may wait for each other, and instrumented they are not all resident",
                        short_function_name(launch.kernel->name));
  return nullptr;
}

// Null if the driver cannot compile it.
const InstrumentedKernel* InstrumentedKernel::with_fewer_registers(const ptx::Kernel& kernel) const {
  constexpr unsigned kRegistersForFullOccupancy = 32;
  if (with_fewer_registers_) return with_fewer_registers_.get();
  unsigned registers = std::max(context_.shipped(kernel).limits.registers, kRegistersForFullOccupancy);
  if (!code_.features.has_warpgroups) registers = std::min(registers, kRegistersForAnyBlock);
  try {
    const Variant same{.has_views = code_.features.has_views, .keeps_cluster_shape = code_.features.observes_cluster};
    with_fewer_registers_ = std::make_unique<InstrumentedKernel>(context_, kernel, max_iterations_, same, registers);
  } catch (const Error&) {
    return nullptr;
  }
  return with_fewer_registers_.get();
}

const InstrumentedKernel* InstrumentedKernel::with_cluster_shape(const ptx::Kernel& kernel) const {
  if (!with_cluster_shape_) {
    const Variant variant{.has_views = code_.features.has_views, .keeps_cluster_shape = true};
    with_cluster_shape_ = std::make_unique<InstrumentedKernel>(context_, kernel, max_iterations_, variant);
  }
  return with_cluster_shape_.get();
}

bool InstrumentedKernel::has_room_for(const Launch& launch) const {
  if (!takes_more_shared_memory_) return true;
  const std::optional<int>& raised = launch.kernel->max_dynamic_shared_bytes;
  if (!raised) return static_shared_bytes_ + launch.dynamic_shared_bytes <= devices::kDefaultSharedBytes;
  const std::size_t most = context_.attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  return static_shared_bytes_ + *raised <= most;
}

std::uint64_t InstrumentedKernel::resident_blocks(CUfunction function, const Launch& launch) const {
  const std::tuple key(function, volume(launch.block), launch.dynamic_shared_bytes);
  if (const auto known = resident_blocks_.find(key); known != resident_blocks_.end()) return known->second;
  context_.apply_attributes(function, *launch.kernel);
  int each = 0;
  context_.check(context_.driver().cuOccupancyMaxActiveBlocksPerMultiprocessor(
                     &each, function, static_cast<int>(volume(launch.block)), launch.dynamic_shared_bytes),
                 "cuOccupancyMaxActiveBlocksPerMultiprocessor");
  return resident_blocks_[key] = multiprocessors_ * each;
}

void InstrumentedKernel::refresh_constants() const {
  for (std::size_t index = 0; index < own_constants_.size(); ++index) {
    const Extent& from = constants_[index];
    context_.check(context_.driver().cuMemcpyAsync(own_constants_[index], from.begin, from.size, nullptr),
                   "cuMemcpyAsync");
  }
}

void InstrumentedKernel::launch(const Launch& shape, Address table, std::uint32_t entries, std::uint32_t blocks) const {
  std::array<void*, 2> arguments{&table, &entries};
  const auto cluster_blocks = static_cast<unsigned>(volume(shape.cluster));
  const dim3 cluster = code_.features.observes_cluster ? shape.cluster : dim3(cluster_blocks);
  context_.launch(function_, {.kernel = shape.kernel,
                              .grid = dim3(blocks / cluster_blocks * cluster.x, cluster.y, cluster.z),
                              .block = shape.block,
                              .dynamic_shared_bytes = shape.dynamic_shared_bytes,
                              .arguments = arguments.data(),
                              .cluster = cluster,
                              .has_explicit_cluster = shape.has_explicit_cluster});
}

void InstrumentedKernel::read_results(const std::uint8_t* bytes, const Launch& launch,
                                      devices::CaseState& state) const {
  std::vector<Hit>& hits = state.result.coverage.device_hits;
  const std::size_t earlier = hits.size();
  const std::uint64_t threads = volume(launch.grid) * volume(launch.block);
  hits.push_back({code_.entry_slot, static_cast<std::uint32_t>(std::min<std::uint64_t>(threads, UINT32_MAX))});
  const std::uint8_t* counts = bytes + sizeof(LaunchResults);
  const bool omits_known = state.options.omits_known_coverage && !state.result.stopped;
  const NewCoverageFilter::Summary summary =
      omits_known ? coverage_filter_.observe(counts) : NewCoverageFilter::Summary{.is_new = true, .total = 0};
  if (summary.is_new) {
    list_hits(reinterpret_cast<const EdgeCounts*>(counts), hits);
  } else {
    state.result.coverage.omitted_hits += summary.total;
  }
  edges_.end_launch(std::span(hits).subspan(earlier));
  if (state.result.stopped) {
    // An earlier launch stopped the case. This one was recorded before that was known, and does not count.
    hits.resize(earlier);
    return;
  }

  const auto& results = *reinterpret_cast<const LaunchResults*>(bytes);
  if (results.flags == 0) return;
  constexpr std::uint32_t kMayMissView = LaunchResults::kMissedView | LaunchResults::kHasUnknownTensorMap;
  if (code_.features.has_views && (results.flags & kMayMissView) != 0) {
    return give_up_views(state.result,
                         fmt::format("the kernel {} may use kept memory in an asynchronous copy or in wmma",
                                     short_function_name(launch.kernel->name)));
  }
  if ((results.flags & LaunchResults::kHasUnknownTensorMap) != 0) {
    state.result.note_unchecked(
        "tensor-map-bounds",
        fmt::format("on the GPU, only the start of a tensor copy in {} was checked for bounds, since its map is not an "
                    "argument of the kernel, or is interleaved or skips elements",
                    abridged_name(short_function_name(launch.kernel->name))));
  }
  // Report them in the order of the code, since the order in which threads recorded them varies.
  auto faults = results.accesses;
  std::sort(faults.begin(), faults.end(), [](const Fault& a, const Fault& b) { return a.key < b.key; });
  for (const Fault& fault : faults) report(fault, launch, state);
  state.result.tainted |= (results.flags & LaunchResults::kTainted) != 0;
  report(results.stop, launch, state);
}

void InstrumentedKernel::list_hits(const EdgeCounts* counts, std::vector<Hit>& hits) const {
  for (std::size_t first = 0; first < code_.edge_slots.size(); first += ptx::kEdgesOfDecision, ++counts) {
    const auto add = [&](ptx::Edge edge, std::uint32_t count) {
      if (count != 0) hits.push_back({code_.edge_slots[first + edge], count});
    };
    add(ptx::kFalseEdge, counts->false_count);
    add(ptx::kTrueEdge, counts->true_count);
    add(ptx::kSplitEdge, counts->has_split);
  }
}

void InstrumentedKernel::report(const Fault& fault, const Launch& launch, devices::CaseState& state) const {
  if (!fault.is_set() || fault.site() >= code_.fault_sites.size()) return;
  const FaultSite& site = code_.fault_sites[fault.site()];
  ThreadIndex thread{.block = fault.block, .thread = fault.thread};
  if (code_.features.observes_cluster)
    thread.block = block_in_cluster(launch, fault.block / volume(launch.cluster), fault.block % volume(launch.cluster));
  if (site.cause == FaultSite::kAssertion) {
    state.report(devices::failed_assertion(site.place, launch, thread));
  } else if (site.cause == FaultSite::kLoop) {
    state.report(devices::endless_loop(site.place, max_iterations_in(state), launch, thread));
  } else {
    const Kind kind = fault.is_misaligned() ? Kind::misaligned_access : Kind::out_of_bounds;
    const std::string where = describe_address(site.access.space, fault.address, state);
    state.report(devices::bad_access(kind, site.place, site.access, where, launch, thread));
  }
}

std::string InstrumentedKernel::describe_address(ptx::Space space, Address address,
                                                 const devices::CaseState& state) const {
  if (space != ptx::Space::global && space != ptx::Space::generic) return fmt::format("address {:#x}", address);
  const Extent* nearest = state.allocations.nearest(address);
  const Extent* piece = nearest != nullptr ? state.pieces.nearest(*nearest, address) : nullptr;
  if (piece != nullptr) nearest = piece;
  if (nearest != nullptr && nearest->contains(address, 1) && state.virtual_memory->describe_read_only(address))
    nearest = nullptr;  // a store there is refused
  for (const Extent& variable : variables_) {
    if (variable.distance_to(address) < gpu::MemoryPool::kGuardBytes) nearest = &variable;
  }
  return devices::describe_address(state, address, nearest);
}

}  // namespace warpdiff::batch
