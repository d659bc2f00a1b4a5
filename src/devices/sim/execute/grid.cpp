#include "devices/sim/execute/grid.hpp"

#include <algorithm>
#include <utility>

#include "devices/faults.hpp"
#include "devices/sim/decode/variable_layout.hpp"
#include "support/append.hpp"
#include "support/error.hpp"
#include "support/limits.hpp"

namespace warpdiff::sim {

namespace {

// Cooperative groups counts the blocks that have arrived at a grid sync in a workspace of this size
// (cooperative_groups/details/driver_abi.h).
constexpr std::size_t kWorkspaceSize = 8;

Address add_workspace(GlobalMemory& memory) {
  return memory.add_variable("the grid's barrier", kWorkspaceSize, /*is_constant=*/false).begin;
}

bool may_access_vector_in_variable(const Op& op) {
  const ptx::Space space = op.access.space;
  return op.role == Role::access && op.access.vector_size > 1 &&
         (space == ptx::Space::local || space == ptx::Space::shared || space == ptx::Space::generic);
}

}  // namespace

void LaunchState::refuse_more_steps() const {
  refuse_past(
      limits, kMaxSteps,
      fmt::format("in {}, the case comes to {}", describe(launch), count_of(limits[kMaxSteps] + 1, "simulated step")));
}

Grid::Grid(DecodedKernel kernel, GlobalMemory& memory, const Observers& observers, devices::KernelEdges& edges,
           const Options& options)
    : kernel_(std::move(kernel)),
      state_{.kernel = kernel_,
             .memory = memory,
             .observers = observers,
             .limits = options.limits,
             .has_fast_paths = options.has_fast_paths},
      edges_(edges),
      max_iterations_(options.max_iterations),
      may_miss_misalignment_(kernel_.has_unplaced_variables &&
                             std::any_of(kernel_.ops.begin(), kernel_.ops.end(), may_access_vector_in_variable)) {}

void Grid::run(const Launch& launch, devices::CaseState& case_state) {
  ++state_.number;
  state_.launch = launch;
  state_.cluster_size = static_cast<unsigned>(volume(launch.cluster));
  if (state_.has_distributed_memory() && Address{1} << kernel_.shared.rank_shift() == kWindowSize)
    throw Error("unsupported on the simulator: {} has too many shared variables for a cluster", describe(launch));
  state_.max_iterations = std::min(max_iterations_, case_state.options.max_iterations);
  state_.case_state = &case_state;
  state_.poison = case_state.poison;
  state_.schedule = Schedule(case_state.schedule, case_state.result.launches);
  state_.stopped = false;
  state_.announces_all_steps = case_state.options.traces_operands || !kernel_.uses_product_registers.empty();
  state_.parameters.assign(kernel_.parameters.size, 0);
  pack_arguments(launch, kernel_.parameters, state_.parameters.data());
  state_.edge_counts.assign(kernel_.edge_slots.size(), 0);
  state_.time = std::uint64_t{case_state.result.launches} << 40;
  state_.heap_allocations = 0;
  state_.steps_left = static_cast<std::int64_t>(state_.limits[kMaxSteps] - case_state.result.simulated_steps);
  state_.polled_for_long = false;
  if (launch.is_cooperative && workspace_ == 0) workspace_ = add_workspace(state_.memory);
  state_.grid_workspace = launch.is_cooperative ? workspace_ : 0;
  if (launch.is_cooperative) std::memset(state_.memory.host_pointer(workspace_, kWorkspaceSize), 0, kWorkspaceSize);

  if (may_miss_misalignment_) {
    case_state.result.note_unchecked(
        "variable-alignment",
        "the simulator may miss a misaligned vector access to a local or shared array, since it does not know where a "
        "GPU puts every array of a kernel that calls functions, or that was built with -G or -rdc=true");
  }

  announce_launch();
  edges_.begin_launch();
  try {
    scheduler_.run();
  } catch (const Error&) {
    report_edge_hits();
    throw;
  }
  state_.announce(&Observer::on_launch_end);
  case_state.result.simulated_steps = state_.limits[kMaxSteps] - state_.steps_left;
  report_edge_hits();
}

// Also lists the observers that need this launch's frequent events.
void Grid::announce_launch() {
  state_.data_observers.clear();
  state_.thread_observers.clear();
  for (const auto& observer : state_.observers) {
    observer->on_launch(state_);
    if (observer->follows_data()) state_.data_observers.push_back(observer.get());
    if (observer->follows_threads()) state_.thread_observers.push_back(observer.get());
  }
}

void Grid::report_edge_hits() const {
  std::vector<Hit>& hits = state_.case_state->result.coverage.device_hits;
  const std::size_t earlier = hits.size();
  const std::span<const std::uint64_t> counts = state_.edge_counts;
  const std::uint32_t* const slots = kernel_.edge_slots.data();
  for (std::size_t edge = DecodedKernel::kUncountedEdges; edge < counts.size(); ++edge) {
    if (counts[edge] == 0) continue;
    append(hits, {slots[edge], static_cast<std::uint32_t>(std::min<std::uint64_t>(counts[edge], UINT32_MAX))});
  }
  edges_.end_launch(std::span(hits).subspan(earlier));
}

}  // namespace warpdiff::sim
