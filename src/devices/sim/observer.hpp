// The interface between the simulator and its checks. The simulator announces what happens, and each observer decides
// what that means.
#pragma once

#include <functional>
#include <span>

#include "devices/sim/decode/decoded_kernel.hpp"
#include "devices/sim/memory/access_shape.hpp"

namespace warpdiff::sim {

// Where an event happens: one thread of a launch, at one op.
struct ThreadSite {
  const DecodedKernel* kernel;
  const Launch* launch;
  const Op* op;
  ThreadIndex thread;

  const Place& place() const { return kernel->place_of(*op); }
};

struct BadAccess {
  ThreadSite site;
  Warp& warp;
  Address address;  // generic
  // The object that the access hit or came closest to, or null. An allocation has no name here: CaseState has it.
  const Extent* nearest;
};

// The object that an address falls into or next to, as one warp sees it.
struct ResolvedObject {
  const Extent* extent = nullptr;  // null if there is no object, or this access may not touch it
  Address begin = 0;
  std::uint64_t size = 0;
  std::uint8_t* storage = nullptr;
  ptx::Space space = ptx::Space::global;  // `constant` for any object that kernels cannot write
  unsigned block_slot = 0;                // of the block whose shared memory it is, which may be any of the cluster
  std::size_t storage_offset = 0;         // in a block's shared or a thread's local storage
  std::size_t lane_stride = 0;            // nonzero if each thread has its own copy
  bool is_host_memory = false;            // the host reads and writes it without an event
  bool belongs_to_calls = false;          // a parameter or the stack, which calls write without an event
  const Extent* piece = nullptr;          // the only part that may be touched, if the target declared a piece

  bool contains(Address address, unsigned bytes) const {
    if (piece != nullptr) [[unlikely]] {
      if (!piece->contains(address, bytes)) return false;  // a piece may go on in the next mapping
    }
    return address - begin < size && bytes <= size - (address - begin);
  }
};

// What one op did to one object. Each lane touched `op.access.used_size` bytes.
struct Accesses {
  using Pattern = AccessPattern;
  static constexpr Pattern kScattered = Pattern::scattered;
  static constexpr Pattern kUniform = Pattern::uniform;
  static constexpr Pattern kContiguous = Pattern::contiguous;

  Accesses(const Op& of_op, Warp& by_warp) : op(of_op), warp(by_warp) {}

  const Op& op;
  Warp& warp;
  ResolvedObject object;
  LaneMask lanes = 0;
  LaneMask changed = 0;  // the lanes that changed the contents of memory
  Pattern pattern = kScattered;
  bool is_known_aligned = false;
  const AccessShape* shape = nullptr;  // if it is known; the origin of the offsets is then the lowest of them
  LaneOffsets offsets;                 // valid only for `lanes`

  std::uint64_t first_offset() const { return offsets[std::countr_zero(lanes)]; }
};

// Warps that pass a barrier together.
struct BarrierPass {
  std::span<Warp* const> warps;
  std::span<const ThreadSite> sites;  // one thread for each barrier instruction at which threads wait
  unsigned barrier;
  bool is_for_whole_block;
  std::optional<ThreadIndex> exited;  // a thread that the barrier would have waited for, had it not exited
};

// The cluster's barrier has completed a phase.
struct ClusterPhase {
  unsigned first_slot;  // of its blocks
  // Every block still runs, and each of its warps went from an arrival that releases straight to the wait. The phase
  // then orders all that the cluster has done before all that it will do.
  bool orders_everything;
};

// Adjacent bytes that the stand-in for a call of a library uses.
struct LibraryAccess {
  const char* call;
  const char* operand;
  const Extent* object;  // null for a result that goes to the host's own memory
  bool reaches_host;     // that, or the host can access the object
  Address address;
  std::size_t size;
};

struct LaunchState;
struct MbarrierUse;
struct WarpgroupProduct;

class Observer {
 public:
  virtual ~Observer() = default;

  // Events of the host. Each range lies within one object.
  virtual void on_case_begin() {}
  virtual void on_case_end() {}
  virtual void on_fresh_memory(Address /*begin*/, std::size_t /*size*/) {}  // a new object, or a pool's piece
  virtual void on_release(const Extent& /*object*/) {}
  // An object keeps its contents, and gets another address.
  virtual void on_move(Address /*to*/, Address /*from*/, std::size_t /*size*/) {}
  virtual void on_upload(Address /*to*/, std::size_t /*size*/) {}  // also for a fill
  virtual void on_copy(const GlobalObject& /*into*/, Address /*to*/, Address /*from*/, std::size_t /*size*/) {}
  virtual void on_download(ByteView /*host*/, Address /*from*/) {}
  virtual bool trace_mismatch(ByteView /*wrong*/) { return false; }  // as Device::trace_mismatch

  // Events of a library's stand-in. It is told each byte that it reads and that is undefined. After it has written its
  // results, it announces those that depend on such bytes.
  virtual void on_library_read(const LibraryAccess& /*access*/, const std::function<void(Address)>& /*on_undefined*/) {}
  virtual void on_library_write(const LibraryAccess& access) { on_upload(access.address, access.size); }
  virtual void on_undefined_library_result(const LibraryAccess& /*access*/) {}

  // Events of a launch. Blocks that are resident at the same time have different slots, numbered from 0.
  virtual void on_launch(const LaunchState& /*launch*/) {}
  virtual void on_block(unsigned /*slot*/, std::uint64_t /*index*/) {}
  virtual void on_block_end(unsigned /*slot*/) {}  // only for a block that has used a barrier
  virtual void on_launch_end() {}                  // not after an Error

  // The two most frequent events, `on_access` and `on_step`, go only to observers that return true here. It is asked
  // after each `on_launch`.
  virtual bool follows_data() const { return false; }

  // Likewise for the next most frequent: `on_block`, `on_collective` and `on_barrier`.
  virtual bool follows_threads() const { return true; }

  // Called after the access.
  virtual void on_access(const Accesses& /*accesses*/) {}

  // The lanes have reached the op, and its guard has not been applied yet. Called only for a warp on which an observer
  // has called `watch`.
  virtual void on_step(const Op& /*op*/, Warp& /*warp*/, LaneMask /*lanes*/) {}

  // Like `on_step`, but for a setp in any warp, and only while the case traces operands.
  virtual void on_comparison(const Op& /*op*/, Warp& /*warp*/, LaneMask /*lanes*/) {}

  // Comes after `on_launch` in a huge case. An observer that returns true gets the next two events: see Sample.
  virtual bool on_sample(const LaunchState& /*launch*/) { return false; }
  // The lanes have passed the op's guard, and are about to run it. It may be an op of the kernel's prologue.
  virtual void on_sampled_step(const Op& /*op*/, Warp& /*warp*/, LaneMask /*lanes*/) {}
  // The launch has turned out to be long, and goes on only if the case has not failed. It may come several times.
  virtual void on_long_launch() {}

  // A lane's printf has read these bytes.
  virtual void on_print(const Accesses& /*accesses*/) {}

  // The lanes are about to run a warp collective together.
  virtual void on_collective(const Op& /*op*/, Warp& /*warp*/, LaneMask /*lanes*/) {}

  // Lanes at different ops are about to run one collective together. Their operands are copied into the registers of
  // one more op, which is not in the kernel. That op gets the `on_collective`, and its results are copied back.
  virtual void on_joint_collective(Warp& /*warp*/, const ThreadSite& /*one*/, const ThreadSite& /*other*/) {}
  virtual void on_register_copy(Warp& /*warp*/, RegisterRef /*to*/, RegisterRef /*from*/, LaneMask /*lanes*/) {}

  // A fence, or an op that commits or waits for asynchronous operations. Op::role says which.
  virtual void on_ordering(const Op& /*op*/, Warp& /*warp*/, LaneMask /*lanes*/) {}

  // Comes before the `on_access` of the same op.
  virtual void on_mbarrier(const MbarrierUse& /*use*/) {}

  // A warpgroup issues a wgmma.mma_async, or a warp runs a wgmma.fence.
  virtual void on_warpgroup_product(const WarpgroupProduct& /*product*/) {}
  virtual void on_warpgroup_fence(Warp& /*warp*/) {}
  // The lanes are about to run an op that DecodedKernel::uses_product_registers marks.
  virtual void on_product_register_use(const Op& /*op*/, Warp& /*warp*/, LaneMask /*lanes*/) {}

  // The lanes wait for the kernel before this one, or let the next one start early: griddepcontrol.
  virtual void on_dependency_wait(Warp& /*warp*/, LaneMask /*lanes*/) {}
  virtual void on_dependency_trigger(Warp& /*warp*/, LaneMask /*lanes*/) {}

  // An access lies outside every object of its state space. A load yields zero, and a store is dropped.
  virtual void on_out_of_bounds_access(const BadAccess& /*access*/) {}

  // An access is misaligned. The simulator carries it out byte by byte.
  virtual void on_misaligned_access(const BadAccess& /*access*/) {}

  // A warp has arrived at a barrier that has a thread count. With bar.arrive, the warp does not wait there.
  virtual void on_arrival(Warp& /*warp*/, unsigned /*barrier*/) {}
  virtual void on_barrier(const BarrierPass& /*meeting*/) {}

  // barrier.cluster. A warp passes once the phase in which it arrived is complete.
  virtual void on_cluster_arrival(const Op& /*op*/, Warp& /*warp*/) {}
  virtual void on_cluster_phase(const ClusterPhase& /*phase*/) {}
  virtual void on_cluster_pass(const Op& /*op*/, Warp& /*warp*/) {}
  // The block's last thread has exited; others of its cluster may still run. Only if DecodedKernel::uses_cluster.
  virtual void on_block_exit(unsigned /*slot*/) {}

  // The mask of a warp collective names a lane that waits at another kind of op, or with another mask. The lanes at the
  // collective go on without it.
  virtual void on_split_collective(Warp& /*warp*/, const ThreadSite& /*waiting*/, const ThreadSite& /*elsewhere*/) {}

  // These events end the launch. In the first, `how` says how the second thread's barrier differs from the first's.
  virtual void on_barrier_conflict(const ThreadSite& /*one*/, const ThreadSite& /*other*/, std::string_view /*how*/) {}
  virtual void on_deadlock(const ThreadSite& /*site*/, unsigned /*barrier*/, unsigned /*arrived*/,
                           unsigned /*expected*/) {}
  // The second thread is of a warp that has not arrived at the cluster's barrier, and never can.
  virtual void on_cluster_deadlock(const ThreadSite& /*waiting*/, const ThreadSite& /*absent*/) {}
  virtual void on_illegal_operation(const ThreadSite& /*site*/, std::string_view /*what*/) {}
  virtual void on_assertion(const ThreadSite& /*site*/) {}
  // `limit` is the number of iterations that was exceeded, or empty if the loop is proven to be endless.
  virtual void on_endless_loop(const ThreadSite& /*site*/, std::optional<std::uint32_t> /*limit*/) {}
};

using Observers = std::vector<std::unique_ptr<Observer>>;

template <class Callback, class... Args>
void announce(const Observers& observers, Callback callback, Args&&... args) {
  for (const auto& observer : observers) (*observer.*callback)(args...);
}

}  // namespace warpdiff::sim
