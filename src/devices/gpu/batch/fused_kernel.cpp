#include "devices/gpu/batch/fused_kernel.hpp"

#include <fmt/format.h>

#include "devices/faults.hpp"
#include "devices/heartbeat.hpp"
#include "ptx/printer.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace warpdiff::batch {

FusedKernel::FusedKernel(gpu::Context& context, const ptx::Kernel& kernel, std::uint32_t max_iterations)
    : context_(context), edges_(context.edges_of(kernel)), max_iterations_(max_iterations) {
  const Heartbeat::Pause pause;
  const ptx::Module& module = kernel.binary->ptx(context.architecture());
  const ptx::Function& definition = ptx::definition_of(kernel, module);
  parameters_ = ptx::layout_of(definition.parameters);
  // Code may depend on __CUDA_ARCH__, and host code may expect the shipped variant.
  if (const unsigned shipped_for = context.shipped(kernel).limits.ptx_architecture;
      shipped_for != module.architecture()) {
    throw Error("its cubin comes from compute_{0}, and its PTX from compute_{1}: embed the PTX of compute_{0} too",
                shipped_for, module.architecture());
  }

  VariableAddresses shipped;
  std::vector<const ptx::Symbol*> constants;
  for (const ptx::Variable* variable : ptx::reach_of(module, definition).variables) {
    const ptx::Symbol* symbol = kernel.binary->find_symbol(variable->name);
    if (symbol != nullptr && variable->space == ptx::Space::constant) constants.push_back(symbol);
    if (symbol == nullptr || variable->space != ptx::Space::global) continue;
    variables_.push_back({shipped[variable->name] = context.address_of(*symbol), symbol->size, demangle(symbol->name)});
  }
  code_ = instrument(module, definition, shipped);
  sieve_ = EdgeSieve(code_.edge_slots.size() / ptx::kEdgesOfDecision);

  constexpr unsigned kRegistersForAnyBlock = 65536 / devices::kMaxBlockThreads;
  CUmodule loaded = context.load_module(ptx::print(code_.module).c_str(), kRegistersForAnyBlock);
  code_.module = {};
  function_ = context.function_in(loaded, kernel.name);
  for (const ptx::Symbol* symbol : constants) {
    constants_.push_back({context.variable_in(loaded, symbol->name), context.address_of(*symbol), symbol->size});
  }
}

void FusedKernel::refresh_constants() const {
  for (const ConstantCopy& copy : constants_) {
    context_.check(gpu::driver().cuMemcpyAsync(copy.to, copy.from, copy.size, nullptr), "cuMemcpyAsync");
  }
}

void FusedKernel::launch(const Launch& shape, Address table, std::uint32_t entries, std::uint32_t blocks) const {
  std::array<void*, 2> arguments{&table, &entries};
  context_.launch(function_, {shape.kernel, dim3(blocks), shape.block, shape.dynamic_shared_bytes, arguments.data()});
}

void FusedKernel::read_results(const std::uint8_t* bytes, const Launch& launch, devices::CaseState& state) const {
  std::vector<Hit>& hits = state.result.coverage.device_hits;
  const std::size_t earlier = hits.size();
  const std::uint64_t threads = volume(launch.grid) * volume(launch.block);
  hits.push_back({code_.entry_slot, static_cast<std::uint32_t>(std::min<std::uint64_t>(threads, UINT32_MAX))});
  const std::uint8_t* counts = bytes + sizeof(Results);
  const bool sifts = state.options.omits_known_coverage && !state.result.stopped;
  const EdgeSieve::Sifted sifted = sifts ? sieve_.sift(counts) : EdgeSieve::Sifted{true, 0};
  if (sifted.is_new) {
    list_hits(reinterpret_cast<const EdgeCounts*>(counts), hits);
  } else {
    state.result.coverage.omitted_hits += sifted.total;
  }
  edges_.end_launch(std::span(hits).subspan(earlier));
  if (state.result.stopped) return hits.resize(earlier);  // it was recorded before the stop was known

  const auto& results = *reinterpret_cast<const Results*>(bytes);
  if (results.flags == 0) return;
  auto faults = results.accesses;  // in the order of the code, not of the race to record them
  std::sort(faults.begin(), faults.end(), [](const Fault& a, const Fault& b) { return a.key < b.key; });
  for (const Fault& fault : faults) report(fault, launch, state);
  state.result.tainted |= (results.flags & Results::kTainted) != 0;
  report(results.stop, launch, state);
}

void FusedKernel::list_hits(const EdgeCounts* counts, std::vector<Hit>& hits) const {
  for (std::size_t first = 0; first < code_.edge_slots.size(); first += ptx::kEdgesOfDecision, ++counts) {
    const auto add = [&](ptx::Edge edge, std::uint32_t count) {
      if (count != 0) hits.push_back({code_.edge_slots[first + edge], count});
    };
    add(ptx::kFalseEdge, counts->false_count);
    add(ptx::kTrueEdge, counts->true_count);
    add(ptx::kSplitEdge, counts->has_split);
  }
}

void FusedKernel::report(const Fault& fault, const Launch& launch, devices::CaseState& state) const {
  if (fault.key < 2 || fault.key / 2 > code_.sites.size()) return;
  const Site& site = code_.sites[fault.key / 2 - 1];
  const ThreadIndex thread{fault.block, fault.thread};
  if (site.event == Site::kAssertion) return state.report(devices::failed_assertion(site.place, launch, thread));
  if (site.event == Site::kLoop)
    return state.report(devices::endless_loop(site.place, max_iterations_in(state), launch, thread));

  std::string where = fmt::format("address {:#x}", fault.address);
  if (site.access.space == ptx::Space::global || site.access.space == ptx::Space::generic) {
    const Extent* nearest = state.allocations.nearest(fault.address);
    if (const auto* piece = nearest != nullptr ? state.pieces.nearest(*nearest, fault.address) : nullptr)
      nearest = piece;
    for (const Extent& variable : variables_) {
      if (variable.distance_to(fault.address) < gpu::MemoryPool::kGuardBytes) nearest = &variable;
    }
    where = devices::describe_address(state, fault.address, nearest);
  }
  const Kind kind = fault.key % 2 != 0 ? Kind::misaligned_access : Kind::out_of_bounds;
  state.report(devices::bad_access(kind, site.place, site.access, where, launch, thread));
}

}  // namespace warpdiff::batch
