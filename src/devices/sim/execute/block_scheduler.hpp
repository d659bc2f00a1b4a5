// Decides which block of a launch runs when. The blocks of a cluster start and end together, so it schedules whole
// clusters, and what follows says "block" for a cluster too.
//
// Under schedule 0, blocks run to completion in ascending order. The next block starts early only when all that are
// running wait for something.
//
// Other schedules change the order within waves, which are runs of as many blocks as a GPU holds at once. A GPU starts
// its waves in ascending order, and look-back scans rely on that. A block that has to wait is suspended. Once the wave
// has had its chance, or too many are suspended, the ascending order takes over for what is left of it. So a chain of
// blocks that each wait for the one before takes time in proportion to its length.
//
// In a huge case, a few of the highest blocks run before all others, under every schedule. If one of them has to wait,
// it is set aside until its usual turn.
#pragma once

#include "devices/sim/execute/cluster.hpp"
#include "devices/sim/execute/idle_blocks.hpp"
#include "devices/sim/execute/sample.hpp"

namespace warpdiff::sim {

class BlockScheduler {
 public:
  explicit BlockScheduler(LaunchState& state) : state_(state) {}

  // Runs the launch that the state describes, until it ends or stops.
  void run();

 private:
  void begin_launch();
  void run_in_order();
  void find_idle_blocks();
  void require_few_threads() const;
  void run_huge();
  void run_highest_blocks(const Sample& sample);
  Cluster* start_in_turn(std::uint64_t index);
  Cluster* start_in_huge_launch(std::uint64_t index);
  Cluster& take_cluster();
  Cluster& start_cluster(std::uint64_t index);

  void run_wave();
  void take_turn(Cluster& cluster);
  void finish_turns();
  void resume_all();
  std::vector<Cluster*>::iterator find_suspended(std::uint64_t index);
  bool is_started_in_wave(std::uint64_t index) const { return index < wave_end_ && is_started_[index - wave_begin_]; }
  void skip_started();

  void admit_if_needed(bool all_wait);
  void admit_next();
  void run_each();
  void run_ahead();
  void probe_if_due();
  bool can_admit() const { return next_ < total_ && running_.size() < max_resident_clusters(); }
  void stop_if_stuck();
  void stop_at_endless_wait();
  std::size_t max_resident_clusters() const;

  LaunchState& state_;
  IdleBlocks idle_blocks_{state_};
  std::vector<std::unique_ptr<Block>> blocks_;  // by slot
  std::vector<std::unique_ptr<Cluster>> clusters_;

  // Of the launch that is running.
  std::uint64_t total_ = 0;
  std::uint64_t first_idle_ = 0;
  std::uint64_t next_ = 0;  // the lowest block that is suspended or has not started
  std::size_t clusters_used_ = 0;
  std::vector<Cluster*> free_;
  std::vector<Cluster*> running_;
  std::uint64_t waiting_rounds_ = 0;  // in which the first of those has waited, since it last changed anything
  std::uint64_t next_probe_ = 0;      // in such rounds

  // Of a huge case's launch.
  bool is_huge_ = false;
  std::uint64_t first_early_ = 0;     // the blocks from here up to the first idle one have started before their turns
  Cluster* waiting_early_ = nullptr;  // that block, if it has not ended
  std::uint64_t started_ = 0;
  bool is_sampling_ = false;

  // Of the latest wave.
  std::uint64_t wave_begin_ = 0;
  std::uint64_t wave_end_ = 0;
  std::vector<std::uint64_t> starts_;
  std::vector<bool> is_started_;
  std::vector<Cluster*> paused_;  // they wait only for their next turn
  std::vector<Cluster*> suspended_;
  std::vector<Cluster*> round_;
};

// An upper bound on how many of the launch's blocks an H100 holds at once.
std::uint64_t blocks_in_large_gpu(const Launch& launch, std::uint64_t least_multiprocessors);

}  // namespace warpdiff::sim
