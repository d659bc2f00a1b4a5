// Reports an access to the shared memory of another block that may have exited, or may not have started. On a GPU
// either can end the kernel with an error.
//
// That depends only on the order in which threads run, and not on which writes they see. So fences and scopes do not
// matter here: any barrier orders warps, and so does any atomic or volatile write that another warp reads. Each warp
// has a vector clock over the warps of its cluster.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <unordered_map>

#include "devices/faults.hpp"
#include "devices/sim/checks/checks.hpp"
#include "devices/sim/checks/locations.hpp"
#include "devices/sim/checks/taint/reach.hpp"
#include "devices/sim/instructions/mbarrier_state.hpp"
#include "devices/sim/memory/cluster_addresses.hpp"
#include "results/findings/source_place.hpp"

namespace warpdiff::checks {
namespace {

// For each warp of a cluster, the latest of its times that is known to have passed; 0 if it may not have started. A
// warp's time advances whenever it signals to others. An empty clock is all zeros.
using WarpClock = std::vector<std::uint32_t>;

void advance_to(WarpClock& clock, const WarpClock& other) {
  clock.resize(std::max(clock.size(), other.size()));
  for (std::size_t warp = 0; warp < other.size(); ++warp) clock[warp] = std::max(clock[warp], other[warp]);
}

// Of the cluster's barrier, or of an mbarrier.
struct PhasedClock {
  WarpClock arrived;
  WarpClock completed;
};

struct RemoteAccess {
  sim::ThreadSite site;
  sim::ResolvedObject object;
  std::uint64_t offset;
  std::uint32_t time;  // of its warp
};

struct ClusterMember {
  bool has_exited = false;
  std::map<unsigned, WarpClock> at_barriers;  // by their numbers
  // The latest from each op and each warp of the other blocks.
  std::map<std::pair<const sim::Op*, unsigned>, RemoteAccess> accesses;
};

struct ClusterClocks {
  std::vector<WarpClock> warps;  // block after block
  std::vector<ClusterMember> blocks;
  PhasedClock barrier;
  std::unordered_map<Address, PhasedClock> mbarriers;
  std::unordered_map<Address, WarpClock> shared_flags;
  // For all of global memory, so that an order which leads through other clusters is not missed.
  WarpClock global_flags;
};

class ClusterCheck : public sim::Observer {
 public:
  explicit ClusterCheck(devices::CaseState& state) : state_(state) {}

  void on_launch(const sim::LaunchState& launch) override {
    launch_ = &launch;
    mbarrier_op_ = nullptr;
    is_needed_ = launch.has_distributed_memory();
    warps_in_block_ = warps_in_block(launch.launch);
  }

  void on_block(unsigned slot, std::uint64_t /*index*/) override {
    if (!is_needed_ || slot % launch_->cluster_size != 0) return;
    clusters_.resize(std::max<std::size_t>(clusters_.size(), slot / launch_->cluster_size + 1));
    const unsigned warps = launch_->cluster_size * warps_in_block_;
    ClusterClocks& cluster = cluster_in(slot);
    cluster = {.warps = std::vector(warps, WarpClock(warps)),
               .blocks = std::vector<ClusterMember>(launch_->cluster_size)};
    for (unsigned warp = 0; warp < warps; ++warp) cluster.warps[warp][warp] = 1;
  }

  bool follows_threads() const override { return is_needed_; }
  bool follows_data() const override { return is_needed_; }

  void on_access(const sim::Accesses& accesses) override {
    if (&accesses.op == mbarrier_op_) return;
    const sim::ResolvedObject& object = accesses.object;
    if (sim::is_remote(object, accesses.warp))
      note_remote_access(accesses.op, accesses.warp, accesses.lanes, object, accesses.first_offset());
    if (!accesses.op.polls || accesses.op.ordering.is_async()) return;
    ClusterClocks& cluster = cluster_in(accesses.warp.block_slot());
    if (object.space == ptx::Space::global) return use_flag(accesses, cluster.global_flags);
    if (object.space != ptx::Space::shared) return;
    const bool is_uniform = accesses.pattern == sim::Accesses::kUniform;
    sim::for_each_lane(is_uniform ? accesses.lanes & -accesses.lanes : accesses.lanes, [&](unsigned lane) {
      use_flag(accesses, cluster.shared_flags[object.begin + accesses.offsets[lane]]);
    });
  }

  // A warp that arrives at an mbarrier waits for nobody, and one that waits there learns only of complete phases.
  void on_mbarrier(const sim::MbarrierUse& use) override {
    if (!is_needed_) return;
    mbarrier_op_ = &use.op;
    if (sim::is_remote(use.object, use.warp)) note_remote_access(use.op, use.warp, use.lanes, use.object, use.offset);
    PhasedClock& mbarrier = cluster_in(use.warp.block_slot()).mbarriers[use.object.begin + use.offset];
    if (use.is_wait()) {
      if (use.passes) advance_to(clock_of(use.warp), mbarrier.completed);
      return;
    }
    signal(use.warp, mbarrier.arrived);
    if (use.ends_phase) mbarrier.completed = mbarrier.arrived;
  }

  void on_arrival(sim::Warp& warp, unsigned barrier) override {
    if (is_needed_) signal(warp, block_of(warp).at_barriers[barrier]);
  }

  void on_barrier(const sim::BarrierPass& pass) override {
    if (!is_needed_) return;
    WarpClock all = std::exchange(block_of(*pass.warps.front()).at_barriers[pass.barrier], {});
    if (pass.is_for_whole_block) advance_to(all, past_of_block(pass.warps.front()->block_slot()));
    for (const sim::Warp* warp : pass.warps) signal(*warp, all);
    for (const sim::Warp* warp : pass.warps) advance_to(clock_of(*warp), all);
  }

  void on_cluster_arrival(const sim::Op& /*op*/, sim::Warp& warp) override {
    if (is_needed_) signal(warp, cluster_in(warp.block_slot()).barrier.arrived);
  }

  void on_cluster_phase(const sim::ClusterPhase& phase) override {
    if (!is_needed_) return;
    PhasedClock& barrier = cluster_in(phase.first_slot).barrier;
    barrier.completed = barrier.arrived;
  }

  void on_cluster_pass(const sim::Op& /*op*/, sim::Warp& warp) override {
    if (is_needed_) advance_to(clock_of(warp), cluster_in(warp.block_slot()).barrier.completed);
  }

  // A block stays until its last thread exits, so it is enough that any of its warps has waited for an access.
  void on_block_exit(unsigned slot) override {
    if (!is_needed_) return;
    ClusterMember& block = cluster_in(slot).blocks[slot % launch_->cluster_size];
    block.has_exited = true;
    const WarpClock awaited = past_of_block(slot);
    for (const auto& [key, access] : block.accesses) {
      if (access.time > awaited[key.second]) report_exited(access);
    }
  }

 private:
  ClusterClocks& cluster_in(unsigned slot) { return clusters_[slot / launch_->cluster_size]; }
  ClusterMember& block_of(const sim::Warp& warp) { return cluster_in(warp.block_slot()).blocks[warp.cluster_rank()]; }
  unsigned index_in_cluster(const sim::Warp& warp) const {
    return warp.cluster_rank() * warps_in_block_ + warp.index();
  }
  WarpClock& clock_of(const sim::Warp& warp) { return cluster_in(warp.block_slot()).warps[index_in_cluster(warp)]; }

  // What any warp of the block knows.
  WarpClock past_of_block(unsigned slot) {
    WarpClock past;
    const unsigned first = slot % launch_->cluster_size * warps_in_block_;
    for (unsigned warp = first; warp < first + warps_in_block_; ++warp) advance_to(past, cluster_in(slot).warps[warp]);
    return past;
  }

  void signal(const sim::Warp& warp, WarpClock& to) {
    WarpClock& own = clock_of(warp);
    advance_to(to, own);
    ++own[index_in_cluster(warp)];
  }

  void use_flag(const sim::Accesses& accesses, WarpClock& flag) {
    const ptx::Access::Kind kind = accesses.op.access.kind;
    if (kind != ptx::Access::kStore) advance_to(clock_of(accesses.warp), flag);
    if (kind != ptx::Access::kLoad) signal(accesses.warp, flag);
  }

  void note_remote_access(const sim::Op& op, const sim::Warp& warp, sim::LaneMask lanes,
                          const sim::ResolvedObject& object, std::uint64_t offset) {
    const unsigned rank = object.block_slot % launch_->cluster_size;
    const WarpClock& clock = clock_of(warp);
    const RemoteAccess access{.site = warp.site(op, std::countr_zero(lanes)),
                              .object = object,
                              .offset = offset,
                              .time = clock[index_in_cluster(warp)]};
    const std::span of_owner = std::span(clock).subspan(std::size_t{rank} * warps_in_block_, warps_in_block_);
    ClusterMember& owner = cluster_in(warp.block_slot()).blocks[rank];
    if (std::all_of(of_owner.begin(), of_owner.end(), [](std::uint32_t time) { return time == 0; })) {
      report(access, "may not have started; no cluster.sync() comes before the access");
    } else if (owner.has_exited) {
      report_exited(access);
    } else {
      owner.accesses.insert_or_assign({&op, index_in_cluster(warp)}, access);
    }
  }

  void report_exited(const RemoteAccess& access) {
    report(access, "may have exited; it must wait for the access, as with a cluster.sync() before it exits");
  }

  void report(const RemoteAccess& access, std::string_view what) {
    const sim::ThreadSite& site = access.site;
    if (state_.result.has(Kind::out_of_bounds, site.place())) return;
    const std::string where =
        fmt::format("{} in {}", describe_location(state_, access.object, access.offset),
                    describe_block(*site.launch, launch_->blocks[access.object.block_slot].index));
    Finding finding =
        devices::bad_access(Kind::out_of_bounds, site.place(), site.op->access, where, *site.launch, site.thread);
    finding.message += fmt::format(", but that block {}", what);
    state_.report(std::move(finding), state_.taint.launch.decided_progress || is_steered_by_taint(state_, site));
  }

  devices::CaseState& state_;

  // Of the launch that is running.
  const sim::LaunchState* launch_ = nullptr;
  bool is_needed_ = false;
  const sim::Op* mbarrier_op_ = nullptr;  // the latest; its `on_access` comes next, and adds nothing
  unsigned warps_in_block_ = 0;
  std::vector<ClusterClocks> clusters_;  // in the order of their slots
};

}  // namespace

std::unique_ptr<sim::Observer> make_cluster_check(devices::CaseState& state) {
  return std::make_unique<ClusterCheck>(state);
}

}  // namespace warpdiff::checks
