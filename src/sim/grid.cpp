#include "sim/grid.hpp"

#include <functional>
#include <utility>

#include "runtime/faults.hpp"
#include "support/error.hpp"

namespace warpdiff::sim {

namespace {

// Where cooperative groups counts the blocks that have come to a grid sync (cooperative_groups/details/driver_abi.h).
constexpr std::size_t kWorkspaceSize = 8;

Address add_workspace(GlobalMemory& memory) {
  return memory.add_variable("the grid's barrier", kWorkspaceSize, /*is_constant=*/false).begin;
}

}  // namespace

void Grid::run(const runtime::Launch& launch, runtime::CaseState& case_state) {
  state_.launch = launch;
  state_.max_iterations = std::min(max_iterations_, case_state.options.max_iterations);
  state_.case_state = &case_state;
  state_.poison = case_state.poison;
  state_.schedule = case_state.schedule;
  state_.stopped = false;
  state_.parameters.assign(program_.parameters.size, 0);
  runtime::pack_arguments(launch, program_.parameters, state_.parameters.data());
  state_.edge_counts.assign(program_.edge_slots.size(), 0);
  state_.time = std::uint64_t{case_state.outcome.launches} << 40;
  state_.heap_allocations = 0;
  state_.polled_for_long = false;
  if (launch.is_cooperative && workspace_ == 0) workspace_ = add_workspace(state_.memory);
  state_.grid_workspace = launch.is_cooperative ? workspace_ : 0;
  if (launch.is_cooperative) std::memset(state_.memory.host_pointer(workspace_, kWorkspaceSize), 0, kWorkspaceSize);

  state_.announce(&Observer::on_launch, state_);
  launch.kernel->footprint.begin_launch();
  try {
    run_blocks();
  } catch (const Error&) {
    deliver_hits();
    throw;
  }
  deliver_hits();
}

void Grid::deliver_hits() const {
  std::vector<runtime::Hit>& hits = state_.case_state->outcome.device_hits;
  const std::size_t earlier = hits.size();
  for (std::size_t edge = Program::kUncountedEdges; edge < program_.edge_slots.size(); ++edge) {
    const auto count = static_cast<std::uint32_t>(std::min<std::uint64_t>(state_.edge_counts[edge], UINT32_MAX));
    if (count != 0) hits.push_back({program_.edge_slots[edge], count});
  }
  state_.launch.kernel->footprint.end_launch(std::span(hits).subspan(earlier));
}

void Grid::run_blocks() {
  const std::uint64_t total = runtime::volume(state_.launch.grid);
  std::uint64_t started = 0;
  std::size_t resident = 0;
  std::uint64_t idle_turns = 0;
  while (!state_.stopped && (resident > 0 || started < total)) {
    const bool all_wait = std::exchange(state_.polled_for_long, false) || idle_turns > 0;
    if (started < total && (resident == 0 || (all_wait && resident < most_resident_blocks()))) {
      if (resident == blocks_.size()) blocks_.push_back(std::make_unique<Block>(state_, resident));
      blocks_[resident++]->start(started++);
    }
    const std::uint64_t changes_before = state_.changes;
    std::size_t still_resident = 0;
    for (std::size_t index = 0; index < resident; ++index) {
      if (!blocks_[index]->run()) std::swap(blocks_[still_resident++], blocks_[index]);
    }
    resident = still_resident;

    // Waiting warps take turns, so each alone would need far too long to reach the limit. A low limit does not
    // apply to their sum, which many short loops that only read would reach.
    const std::uint64_t warps = resident * align_up(runtime::volume(state_.launch.block), kWarpSize) / kWarpSize;
    idle_turns = state_.changes == changes_before ? idle_turns + warps : 0;
    if (idle_turns > 0 && !state_.stopped) stop_if_hung(resident, started < total, idle_turns);
  }
}

void Grid::stop_if_hung(std::size_t resident, bool has_more_blocks, std::uint64_t idle_turns) {
  const bool is_stuck = (!has_more_blocks || resident >= most_resident_blocks()) &&
                        std::all_of(blocks_.data(), blocks_.data() + resident, std::mem_fn(&Block::is_stuck));
  if (!is_stuck && idle_turns <= std::max(state_.max_iterations, kDefaultMaxIterations)) return;
  state_.stopped = true;
  state_.announce(&Observer::on_endless_loop, blocks_.front()->polling_site(),
                  is_stuck ? std::nullopt : std::optional(state_.max_iterations));
}

std::size_t Grid::most_resident_blocks() const {
  constexpr std::uint64_t kMostBytes = 1 << 30;  // of the host's memory
  const std::uint64_t threads = align_up(runtime::volume(state_.launch.block), kWarpSize);
  const std::uint64_t bytes = threads * (program_.register_file_size / kWarpSize + program_.local.storage_size()) +
                              program_.shared.storage_size() + state_.launch.dynamic_shared_bytes;
  const std::uint64_t blocks = blocks_in_large_gpu(state_.launch);
  return state_.launch.is_cooperative ? blocks : std::min(blocks, kMostBytes / (bytes + 1));
}

std::uint64_t blocks_in_large_gpu(const runtime::Launch& launch) {
  constexpr std::uint64_t kMultiprocessors = 132;
  constexpr std::uint64_t kMostThreadsEach = 2048;
  constexpr std::uint64_t kMostBlocksEach = 32;
  return kMultiprocessors *
         std::min(kMostBlocksEach, kMostThreadsEach / align_up(runtime::volume(launch.block), kWarpSize));
}

}  // namespace warpdiff::sim
