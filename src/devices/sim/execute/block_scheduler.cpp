#include "devices/sim/execute/block_scheduler.hpp"

#include <functional>
#include <numeric>
#include <utility>

#include "devices/case_state.hpp"
#include "devices/sim/execute/wait_probe.hpp"
#include "support/error.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace warpdiff::sim {

void BlockScheduler::run() {
  is_huge_ = state_.case_state->huge.is_huge;
  if (is_huge_) [[unlikely]]
    return run_huge();
  begin_launch();
  require_few_threads();
  run_in_order();
}

void BlockScheduler::run_huge() {
  Sample sample(state_);
  begin_launch();
  first_early_ = first_idle_;
  waiting_early_ = nullptr;
  started_ = 0;
  is_sampling_ = first_idle_ > Sample::kMostBlocks;
  if (is_sampling_) {
    sample.expect_blocks(first_idle_);
    run_highest_blocks(sample);
    if (!state_.stopped) sample.after_highest_blocks(started_, first_idle_);
  } else {
    require_few_threads();
  }
  run_in_order();
}

void BlockScheduler::run_highest_blocks(const Sample& sample) {
  while (started_ < Sample::kHighestBlocks && !sample.is_costly() && suspended_.empty() && !state_.stopped) {
    ++started_;
    take_turn(start_cluster(--first_early_));
  }
  if (!suspended_.empty()) waiting_early_ = suspended_.back();
  suspended_.clear();
}

// Null if the block has run to its end already.
inline Cluster* BlockScheduler::start_in_turn(std::uint64_t index) {
  return is_huge_ ? start_in_huge_launch(index) : &start_cluster(index);
}

Cluster* BlockScheduler::start_in_huge_launch(std::uint64_t index) {
  if (index >= first_early_ && index < first_idle_) return index == first_early_ ? waiting_early_ : nullptr;
  const std::uint64_t lowest_started = started_ - (first_idle_ - first_early_);
  if (is_sampling_ && lowest_started >= (state_.sample->is_costly() ? 1 : Sample::kLowestBlocks)) {
    is_sampling_ = false;
    state_.sample->after_lowest_blocks(started_, first_idle_);
    require_few_threads();
  }
  ++started_;
  return &start_cluster(index);
}

void BlockScheduler::run_in_order() {
  std::uint64_t idle_turns = 0;
  while (!state_.stopped && (!running_.empty() || next_ < total_)) {
    if (running_.empty() && next_ >= wave_end_) {
      if (next_ >= first_idle_) return idle_blocks_.skip_from(next_);
      if (state_.schedule.reorders_blocks() && first_idle_ - next_ > 1) {
        run_wave();
        continue;
      }
    }
    admit_if_needed(/*all_wait=*/std::exchange(state_.polled_for_long, false) || idle_turns > 0);
    const std::uint64_t changes_before = state_.changes;
    run_each();
    probe_if_due();

    const std::uint64_t warps = running_.size() * state_.cluster_size * warps_in_block(state_.launch);
    idle_turns = state_.changes == changes_before ? idle_turns + warps : 0;
    if (idle_turns > 0 && !state_.stopped) stop_if_stuck();
    if (idle_turns > std::max(state_.max_iterations, kDefaultMaxIterations)) {
      run_ahead();
      idle_turns = 0;
    }
  }
}

void BlockScheduler::begin_launch() {
  total_ = state_.cluster_size == 1 ? volume(state_.launch.grid) : volume(grid_of_clusters(state_.launch));
  next_ = wave_end_ = waiting_rounds_ = next_probe_ = 0;
  clusters_used_ = 0;
  for (std::vector<Cluster*>* clusters : {&free_, &running_, &paused_, &suspended_}) clusters->clear();
  state_.interleaves_blocks = false;
  find_idle_blocks();
}

void BlockScheduler::find_idle_blocks() {
  // Proving blocks idle costs as much as running a few of them. A case that traces operands needs their comparisons
  // too.
  constexpr std::uint64_t kFewBlocks = 8;
  constexpr std::uint64_t kMaxTracedBlocks = 1024;
  first_idle_ = total_;
  const std::uint64_t fewest = state_.case_state->options.traces_operands ? kMaxTracedBlocks : kFewBlocks;
  if (total_ >= fewest && state_.cluster_size == 1) {
    Cluster& any = take_cluster();
    free_.push_back(&any);
    any.first_block().prepare_for_launch();
    first_idle_ = std::max<std::uint64_t>(idle_blocks_.find_first(any.first_block()), 1);
  }
}

inline void BlockScheduler::require_few_threads() const {
  const std::uint64_t blocks = first_idle_ * state_.cluster_size;
  if (__uint128_t{blocks} * volume(state_.launch.block) > state_.limits[kMaxThreads]) {
    refuse_past(state_.limits, kMaxThreads,
                fmt::format("the simulator would have to run {} of {} each for {}", count_of(blocks, "block"),
                            count_of(volume(state_.launch.block), "thread"), describe(state_.launch)));
  }
}

// The checks keep state for each slot up to the highest, so the lowest are used first.
Cluster& BlockScheduler::take_cluster() {
  if (!free_.empty()) {
    Cluster& cluster = *free_.back();
    free_.pop_back();
    return cluster;
  }
  if (clusters_used_ == clusters_.size()) clusters_.push_back(std::make_unique<Cluster>(state_));
  const std::size_t first_slot = clusters_used_ * state_.cluster_size;
  while (blocks_.size() < first_slot + state_.cluster_size)
    blocks_.push_back(std::make_unique<Block>(state_, blocks_.size()));
  Cluster& cluster = *clusters_[clusters_used_++];
  cluster.use_blocks(std::span(blocks_).subspan(first_slot, state_.cluster_size));
  return cluster;
}

Cluster& BlockScheduler::start_cluster(std::uint64_t index) {
  Cluster& cluster = take_cluster();
  state_.take_steps(state_.cluster_size * warps_in_block(state_.launch));
  cluster.start(index);
  return cluster;
}

void BlockScheduler::run_wave() {
  constexpr std::size_t kMostInterleaved = 8;
  constexpr std::size_t kMostSuspended = 64;  // enough for a look-back that reads more than one warp's worth of blocks
  wave_begin_ = next_;
  wave_end_ = std::min(first_idle_, next_ + std::max<std::size_t>(max_resident_clusters(), 1));
  starts_.resize(wave_end_ - wave_begin_);
  std::iota(starts_.begin(), starts_.end(), wave_begin_);
  state_.schedule.order_starts(starts_);
  is_started_.assign(starts_.size(), false);

  state_.interleaves_blocks = state_.schedule.interleaves_blocks();
  for (const std::uint64_t index : starts_) {
    if (state_.stopped || suspended_.size() >= kMostSuspended) break;
    is_started_[index - wave_begin_] = true;
    if (Cluster* cluster = start_in_turn(index)) take_turn(*cluster);
    if (paused_.size() == kMostInterleaved) finish_turns();
  }
  finish_turns();
  state_.interleaves_blocks = false;

  // A second turn in the same order lets a look-back scan find partial results, which it never does if blocks ascend.
  round_.swap(suspended_);
  suspended_.clear();
  for (Cluster* cluster : round_) take_turn(*cluster);
  skip_started();
}

// Runs the block until it ends, pauses, or seems to wait for another block.
void BlockScheduler::take_turn(Cluster& cluster) {
  for (;;) {
    const std::uint64_t changes_before = state_.changes;
    state_.round_began_at = state_.time;
    const Cluster::Status status = cluster.run();
    const bool polled_for_long = std::exchange(state_.polled_for_long, false);
    if (status == Cluster::Status::done) return free_.push_back(&cluster);
    if (status == Cluster::Status::paused) return paused_.push_back(&cluster);
    if (polled_for_long || state_.changes == changes_before) return suspended_.push_back(&cluster);
  }
}

void BlockScheduler::finish_turns() {
  while (!paused_.empty()) {
    round_.swap(paused_);
    paused_.clear();
    state_.schedule.order_turns(round_);
    for (Cluster* cluster : round_) take_turn(*cluster);
  }
}

void BlockScheduler::resume_all() {
  running_.insert(running_.end(), suspended_.begin(), suspended_.end());
  suspended_.clear();
  skip_started();
}

std::vector<Cluster*>::iterator BlockScheduler::find_suspended(std::uint64_t index) {
  return std::find_if(suspended_.begin(), suspended_.end(),
                      [&](const Cluster* cluster) { return cluster->index() == index; });
}

void BlockScheduler::skip_started() {
  while (is_started_in_wave(next_) && find_suspended(next_) == suspended_.end()) ++next_;
}

void BlockScheduler::admit_if_needed(bool all_wait) {
  if (all_wait && !suspended_.empty()) {
    resume_all();
  } else if (next_ < total_ && (running_.empty() || (all_wait && running_.size() < max_resident_clusters()))) {
    admit_next();
  }
}

void BlockScheduler::admit_next() {
  if (is_started_in_wave(next_)) {
    const auto found = find_suspended(next_);
    running_.push_back(*found);
    suspended_.erase(found);
  } else if (Cluster* cluster = start_in_turn(next_)) {
    running_.push_back(cluster);
  }
  ++next_;
  skip_started();
}

void BlockScheduler::run_each() {
  std::size_t still_running = 0;
  const std::uint64_t changes = state_.changes;
  const std::uint64_t waits = state_.waits;
  state_.round_began_at = state_.time;
  for (Cluster* cluster : running_) {
    const bool is_first = still_running == 0;
    if (cluster->run() == Cluster::Status::done) {
      free_.push_back(cluster);
    } else {
      running_[still_running++] = cluster;
    }
    if (is_first) waiting_rounds_ = state_.changes != changes ? 0 : waiting_rounds_ + (state_.waits != waits ? 1 : 0);
  }
  running_.resize(still_running);
}

// A probe hashes every warp in every round, so one that proves nothing is repeated only after twice the wait.
void BlockScheduler::probe_if_due() {
  constexpr std::uint64_t kFewestRounds = 32;
  if (waiting_rounds_ == 0) next_probe_ = 0;
  if (waiting_rounds_ < std::max(next_probe_, kFewestRounds) || !suspended_.empty()) return;
  const std::uint64_t changes = state_.changes;
  WaitProbe probe(state_, /*are_all_running=*/!can_admit());
  WaitProbe::Verdict verdict = WaitProbe::Verdict::open;
  while (verdict == WaitProbe::Verdict::open && !state_.stopped) {
    run_each();
    if (state_.stopped || state_.changes != changes) break;
    verdict = probe.judge_round(running_);
  }
  if (verdict == WaitProbe::Verdict::endless) stop_at_endless_wait();
  next_probe_ = waiting_rounds_ + (probe.has_skipped_time() ? kFewestRounds : waiting_rounds_);
}

// Polling warps that take turns would need far too long to reach the limit on iterations, so each runs alone for a
// while. The sum of their iterations cannot count as a hang: a large grid reaches the limit with short loops that only
// read.
void BlockScheduler::run_ahead() {
  const std::uint64_t changes = state_.changes;
  for (Cluster* cluster : running_) {
    if (state_.changes == changes) cluster->run_ahead();
  }
}

void BlockScheduler::stop_if_stuck() {
  if (!suspended_.empty() || can_admit()) return;
  if (std::all_of(running_.begin(), running_.end(), std::mem_fn(&Cluster::is_stuck))) stop_at_endless_wait();
}

void BlockScheduler::stop_at_endless_wait() {
  state_.stopped = true;
  // The lowest block is the likeliest cause, since the others may be waiting for it.
  const Cluster* lowest = *std::min_element(running_.begin(), running_.end(),
                                            [](const Cluster* a, const Cluster* b) { return a->index() < b->index(); });
  state_.announce(&Observer::on_endless_loop, lowest->polling_site(), std::nullopt);
}

std::size_t BlockScheduler::max_resident_clusters() const {
  constexpr std::uint64_t kMaxHostBytes = 1 << 30;
  const DecodedKernel& kernel = state_.kernel;
  const std::uint64_t bytes =
      warps_in_block(state_.launch) * (kernel.register_file_size + kWarpSize * kernel.local.storage_size()) +
      kernel.shared.storage_size() + state_.launch.dynamic_shared_bytes;
  const std::uint64_t blocks = blocks_in_large_gpu(state_.launch, state_.case_state->multiprocessors.simulated());
  const std::uint64_t resident = state_.launch.is_cooperative ? std::max(blocks, volume(state_.launch.grid))
                                                              : std::min(blocks, kMaxHostBytes / (bytes + 1));
  return resident / state_.cluster_size;
}

std::uint64_t blocks_in_large_gpu(const Launch& launch, std::uint64_t least_multiprocessors) {
  constexpr std::uint64_t kLargeGpuMultiprocessors = 132;
  constexpr std::uint64_t kThreadsPerMultiprocessor = 2048;
  constexpr std::uint64_t kBlocksPerMultiprocessor = 32;
  return std::max(kLargeGpuMultiprocessors, least_multiprocessors) *
         std::min(kBlocksPerMultiprocessor, kThreadsPerMultiprocessor / kWarpSize / warps_in_block(launch));
}

}  // namespace warpdiff::sim
