// Records the bytes of global and constant memory that a launch touches, for the check of races between commands. It
// does nothing unless CaseState::footprint is set.
#include "devices/footprint.hpp"
#include "devices/sim/checks/checks.hpp"
#include "devices/sim/checks/footprint/byte_sets.hpp"
#include "devices/sim/checks/footprint/dependent_launch.hpp"
#include "devices/sim/checks/footprint/update.hpp"
#include "devices/sim/checks/race/access_purpose.hpp"

namespace warpdiff::checks {
namespace {

// Sorts a kernel's accesses into classes whose touches look alike, so that the copies of an unrolled loop merge.
class TouchClasses {
 public:
  explicit TouchClasses(const sim::DecodedKernel& kernel)
      : kernel_(kernel), purposes_(race::purposes_of(kernel)), class_of_op_(kernel.ops.size(), kUnknown) {}

  std::uint32_t class_of(const sim::Op& op) {
    std::uint32_t& known = class_of_op_[kernel_.index_of(op)];
    if (known == kUnknown) known = find_class(op);
    return known;
  }

  // A touch of that class, without its bytes.
  const devices::Touch& operator[](std::uint32_t index) const { return classes_[index]; }

  bool may_read_flag(const sim::Op& op) const {
    return purposes_[kernel_.index_of(op)].is_strong() && op.access.kind != ptx::Access::kStore;
  }

 private:
  static constexpr std::uint32_t kUnknown = UINT32_MAX;

  // Under -G an atomic is a call, which hides the loop around it.
  bool is_in_loop(const sim::Op& op) const {
    const std::size_t index = kernel_.index_of(op);
    if (purposes_[index].is_unoptimised) return true;
    return std::any_of(kernel_.ops.begin() + static_cast<std::ptrdiff_t>(index), kernel_.ops.end(),
                       [&](const sim::Op& later) { return later.flow == sim::Flow::branch && later.target <= index; });
  }

  // The compiler may move the first round of a loop ahead of it, so any copy of the access on that line will do.
  bool may_wait(const sim::Op& op) const {
    const auto tests_flag = [&](const sim::Op& one) {
      const race::AccessPurpose& purpose = purposes_[kernel_.index_of(one)];
      return purpose.is_strong() && purpose.feeds_branch;
    };
    return tests_flag(op) && std::any_of(kernel_.ops.begin(), kernel_.ops.end(), [&](const sim::Op& copy) {
             return tests_flag(copy) && kernel_.place_of(copy).key == kernel_.place_of(op).key && is_in_loop(copy);
           });
  }

  std::uint32_t find_class(const sim::Op& op) {
    const race::AccessPurpose& purpose = purposes_[kernel_.index_of(op)];
    const Place& place = kernel_.place_of(op);
    // The atomic that follows such a load puts a stale value right.
    const bool is_hint = purpose.prepares_cas || purpose.guards_atomic;
    const devices::Touch wanted{.place = &place,
                                .writes = op.access.kind != ptx::Access::kLoad,
                                .is_strong = purpose.scope == sim::MemoryScope::device || is_hint,
                                .may_wait = may_wait(op),
                                .is_for_host = purpose.is_volatile || op.ordering.is_for_system,
                                .update = purpose.is_strong() ? update_of(kernel_, op) : devices::Update()};
    const auto found = std::find_if(classes_.begin(), classes_.end(), [&](const devices::Touch& known) {
      return known.place->key == place.key && known.place->line == place.line &&
             known.place->callers == place.callers && known.writes == wanted.writes &&
             known.is_strong == wanted.is_strong && known.may_wait == wanted.may_wait &&
             known.is_for_host == wanted.is_for_host && known.update == wanted.update;
    });
    if (found != classes_.end()) return found - classes_.begin();
    classes_.push_back(wanted);
    return classes_.size() - 1;
  }

  const sim::DecodedKernel& kernel_;
  std::vector<race::AccessPurpose> purposes_;
  std::vector<std::uint32_t> class_of_op_;
  std::vector<devices::Touch> classes_;
};

class FootprintRecorder : public sim::Observer {
 public:
  explicit FootprintRecorder(devices::CaseState& state) : state_(state) {}

  void on_launch(const sim::LaunchState& launch) override {
    footprint_ = state_.footprint;
    if (footprint_ == nullptr) return;
    classes_ = &classes_by_kernel_.try_emplace(&launch.kernel, launch.kernel).first->second;
    grid_workspace_ = launch.grid_workspace;
    warps_in_block_ = warps_in_block(launch.launch);
    bytes_.clear();
    dependent_.begin_launch(launch.launch);
  }

  void on_launch_end() override {
    if (footprint_ == nullptr) return;
    footprint_->waits_before_trigger |= dependent_.waits_before_trigger();
    footprint_->touches.reserve(footprint_->touches.size() + bytes_.most_runs());
    bytes_.for_each_run([this](std::uint32_t set, Address begin, Address end) {
      devices::Touch& touch = footprint_->touches.emplace_back((*classes_)[set / kSetsPerClass]);
      touch.begin = begin;
      touch.end = end;
      touch.is_for_host |= (set & kAfterSystemFence) != 0;
      touch.is_before_wait = (set & kBeforeWait) != 0;
      touch.is_after_trigger = (set & kAfterTrigger) != 0;
    });
  }

  void on_block(unsigned slot, std::uint64_t /*index*/) override {
    if (footprint_ == nullptr) return;
    dependent_.begin_block(slot);
    const std::size_t first = std::size_t{slot} * warps_in_block_;
    fenced_.resize(std::max(fenced_.size(), first + warps_in_block_));
    std::fill_n(&fenced_[first], warps_in_block_, 0);
  }

  bool follows_threads() const override { return footprint_ != nullptr; }
  bool follows_data() const override { return footprint_ != nullptr; }

  void on_access(const sim::Accesses& accesses) override {
    const sim::Op& op = accesses.op;
    if (accesses.object.space != ptx::Space::shared) record(accesses);
    if (op.ordering.releases && op.ordering.scope == sim::MemoryScope::device) footprint_->has_fence = true;
    if (op.polls && classes_->may_read_flag(op)) dependent_.read_flag(accesses.warp, accesses.lanes);
  }

  void on_print(const sim::Accesses& accesses) override {
    if (footprint_ != nullptr) record(accesses);
  }

  void on_ordering(const sim::Op& op, sim::Warp& warp, sim::LaneMask lanes) override {
    if (footprint_ == nullptr || op.role != sim::Role::fence) return;
    footprint_->has_fence |= op.ordering.scope == sim::MemoryScope::device;
    if (op.ordering.is_for_system) fenced_lanes(warp) |= lanes;
  }

  void on_dependency_wait(sim::Warp& warp, sim::LaneMask lanes) override {
    if (footprint_ != nullptr) dependent_.wait(warp, lanes);
  }
  void on_dependency_trigger(sim::Warp& warp, sim::LaneMask lanes) override {
    if (footprint_ != nullptr) dependent_.trigger(warp, lanes);
  }
  void on_collective(const sim::Op& op, sim::Warp& warp, sim::LaneMask lanes) override {
    if (footprint_ != nullptr) dependent_.pass_collective(op, warp, lanes);
  }
  void on_arrival(sim::Warp& warp, unsigned barrier) override {
    if (footprint_ != nullptr) dependent_.arrive(warp, barrier);
  }
  void on_barrier(const sim::BarrierPass& pass) override {
    if (footprint_ != nullptr) dependent_.pass_barrier(pass);
  }
  void on_cluster_pass(const sim::Op& /*op*/, sim::Warp& warp) override {
    if (footprint_ != nullptr) dependent_.read_flag(warp, sim::kAllLanes);
  }

 private:
  // Each class has a set of bytes for each combination of these, which differ from thread to thread.
  static constexpr std::uint32_t kAfterSystemFence = 1;
  static constexpr std::uint32_t kBeforeWait = 2;
  static constexpr std::uint32_t kAfterTrigger = 4;
  static constexpr std::uint32_t kSetsPerClass = 8;

  sim::LaneMask& fenced_lanes(const sim::Warp& warp) {
    return fenced_[std::size_t{warp.block_slot()} * warps_in_block_ + warp.index()];
  }

  bool is_shared_with_other_commands(const sim::ResolvedObject& object) const {
    if (object.space == ptx::Space::constant) return object.begin - sim::kParameterWindow >= sim::kWindowSize;
    return object.space == ptx::Space::global && object.begin != grid_workspace_;
  }

  void record(const sim::Accesses& accesses) {
    if (!is_shared_with_other_commands(accesses.object)) return;
    const sim::Warp& warp = accesses.warp;
    const std::uint32_t set =
        classes_->class_of(accesses.op) * kSetsPerClass + (dependent_.has_triggered(warp) ? kAfterTrigger : 0);
    const sim::LaneMask early = accesses.lanes & dependent_.early_lanes(warp);
    const sim::LaneMask late = accesses.lanes & ~early;
    const sim::LaneMask fenced = accesses.op.access.kind != ptx::Access::kLoad ? fenced_lanes(warp) : 0;
    bytes_.add(set, accesses, late & ~fenced);
    if ((early | fenced) == 0) return;
    bytes_.add(set | kAfterSystemFence, accesses, late & fenced);
    bytes_.add(set | kBeforeWait, accesses, early & ~fenced);
    bytes_.add(set | kBeforeWait | kAfterSystemFence, accesses, early & fenced);
  }

  devices::CaseState& state_;
  std::unordered_map<const sim::DecodedKernel*, TouchClasses> classes_by_kernel_;

  // Of the launch that is running.
  devices::Footprint* footprint_ = nullptr;
  TouchClasses* classes_ = nullptr;
  Address grid_workspace_ = 0;
  unsigned warps_in_block_ = 0;
  ByteSets bytes_;
  DependentLaunch dependent_;
  std::vector<sim::LaneMask> fenced_;  // for each resident warp, the lanes that have run a fence of system scope
};

}  // namespace

std::unique_ptr<sim::Observer> make_footprint_recorder(devices::CaseState& state) {
  return std::make_unique<FootprintRecorder>(state);
}

}  // namespace warpdiff::checks
