// Races in shared and global memory: each access is held against the latest ones to the same bytes.
#include <unordered_set>
#include <utility>

#include "devices/sim/checks/checks.hpp"
#include "devices/sim/checks/locations.hpp"
#include "devices/sim/checks/race/happens_before.hpp"
#include "devices/sim/checks/race/history.hpp"
#include "devices/sim/checks/race/ordered_cells.hpp"
#include "devices/sim/checks/race/verdict.hpp"

namespace warpdiff::checks {
namespace {

using namespace race;
using sim::LaneMask;
using sim::Op;
using sim::Scope;
using sim::Warp;

// Beyond this, earlier accesses are forgotten.
constexpr std::size_t kMostHistoryBytes = 512 << 20;

struct Copy {
  const Op* op;
  std::uint32_t offset;  // in shared storage
  std::uint32_t groups_after = 0;
};

struct LaneState {
  Lock lock = Lock::none;
  std::uint64_t lock_location = 0;
  std::vector<Copy> copies;  // not yet waited for
};

struct WarpState {
  std::array<std::uint32_t, 32> recent_events{};  // by a hash of the op
  std::vector<LaneState> lanes;                   // empty until one has a lock or a copy
};

// A block's latest use of something that may be a flag.
struct Signal {
  std::uint64_t location = 0;
  Time time = 0;
};

struct BlockState {
  History shared;
  std::vector<WarpState> warps;
  Signal awaited;
  bool has_locks = false;
  bool has_copies = false;
  bool is_used = true;  // else it is as new
  std::size_t copies_in_flight = 0;
};

// One lane's access, while it is being checked.
struct Current {
  const sim::Accesses& accesses;
  const Intent& intent;
  unsigned lane;
  Stamp stamp;
  bool writes;
  bool keeps_value;
};

// Two such accesses are no hazard in any order.
bool is_atomic_on_device(const Intent& intent) { return intent.scope == Scope::device && !intent.is_volatile; }

bool is_by(const Event& event, const Warp& warp) {
  return event.block == static_cast<std::uint32_t>(warp.block()) && event.warp == warp.index();
}

Current current_of(const sim::Accesses& accesses, const Intent& intent, Stamp stamp) {
  const bool keeps_value = !sim::has_lane(accesses.changed, stamp.lane);
  // An atomic that changes nothing, such as a failed attempt at a lock, only reads.
  const bool writes = accesses.op.access.kind == ptx::Access::kStore || !keeps_value;
  return {accesses, intent, stamp.lane, stamp, writes, keeps_value};
}

// A thread that sees a barrier's phase end, however late, learns nothing from those that have arrived for the next.
std::uint64_t completed_phases_at(std::uint64_t location) { return ~location; }

// The top bit of an mbarrier, or of the grid's barrier, flips with each phase.
bool ends_phase(const sim::Accesses& arrival, unsigned lane) {
  const unsigned size = arrival.op.access.size();
  const std::uint64_t before = arrival.warp.get(arrival.op.rows[1], lane) >> (8 * size - 1);
  return before != arrival.target.storage[arrival.offsets[lane] + size - 1] >> 7U;
}

class RaceCheck : public sim::Observer {
 public:
  explicit RaceCheck(devices::CaseState& state) : state_(state) {}

  void on_launch(const sim::LaunchState& launch) override {
    launch_ = &launch;
    std::vector<Intent>& intents = intents_by_program_[&launch.program];
    if (intents.empty()) intents = intents_of(launch.program);
    intents_ = intents.data();
    warps_in_block_ = warps_in_block(launch.launch);
    order_.begin_launch(warps_in_block_);
    if (!reported_.empty()) reported_.clear();
    while (blocks_.size() > 1) blocks_.pop_back();
    for (BlockState& block : blocks_) block.shared.reset();
    signals_sent_.clear();
    now_ = 0;
    forget();
  }

  void on_block(unsigned slot, std::uint64_t index) override {
    while (blocks_.size() <= slot) blocks_.push_back({History(pages_), {}});
    order_.begin_block(slot, index);
    BlockState& block = blocks_[slot];
    if (!std::exchange(block.is_used, false) && block.warps.size() == warps_in_block_) return;
    block.shared.clear();
    block.warps.clear();
    block.warps.resize(warps_in_block_);
    block.awaited = {};
    block.has_locks = block.has_copies = false;
    block.copies_in_flight = 0;
  }

  bool follows_data() const override { return true; }

  void on_access(const sim::Accesses& accesses) override {
    const sim::Target& target = accesses.target;
    if (target.space != ptx::Space::global && target.space != ptx::Space::shared) return;
    if (events_.size() + 2 * kWarpSize > Stamp::kMostEvents || pages_.bytes_in_use() > kMostHistoryBytes) forget();
    const Op& op = accesses.op;
    const Intent& intent = intents_[launch_->program.index_of(op)];
    BlockState& block = blocks_[accesses.warp.block_slot()];
    block.is_used = true;
    History& history = target.space == ptx::Space::shared ? block.shared : globals_.of(target.begin);
    const bool is_plain = !intent.is_strong() && !op.ordering.is_async && !block.has_locks;
    const std::uint32_t shared_event = is_plain ? event_for(op, accesses.warp, Lock::none, false) : 0;
    if (op.access.kind != ptx::Access::kLoad) {
      history.enter_deferred(events_);
    } else if (is_plain && can_defer(accesses, history)) {
      return defer(accesses, shared_event, history);
    }
    history.fit(accesses);
    if (is_plain) {
      check_plain(accesses, intent, shared_event, history);
    } else {
      sim::for_each_lane(accesses.lanes, [&](unsigned lane) {
        Current current = current_of(accesses, intent, {0, lane});
        synchronise_and_check(current, history);
      });
    }
    if (op.access.kind != ptx::Access::kLoad) history.latest_write = now_;
  }

  void on_collective(const Op& op, Warp& warp, LaneMask lanes) override {
    const LaneMask* masks = warp.values<LaneMask>(op.rows[0]);
    while (lanes != 0) {
      // Members at a __syncwarp in another arm of a branch have arrived too.
      const LaneMask members = masks[std::countr_zero(lanes)] | (lanes & -lanes);
      const bool is_barrier = op.role == sim::Role::warp_barrier;
      order_.meet_lanes(warp, members, /*only_reads=*/!is_barrier);
      lanes &= ~members;
    }
  }

  void on_ordering(const Op& op, Warp& warp, LaneMask lanes) override {
    std::vector<LaneState>& states = state_of(warp).lanes;
    sim::for_each_lane(lanes, [&](unsigned lane) {
      if (op.role != sim::Role::fence) return states.empty() ? void() : finish_copies(op, warp, lane);
      if (op.ordering.releases) order_.fence(warp, lane, op.ordering.scope);
      if (!states.empty() && states[lane].lock != Lock::none) note_fence(states[lane], op.ordering.scope);
    });
  }

  void on_arrival(Warp& warp, unsigned barrier) override { order_.arrive(warp, barrier); }
  void on_barrier(const sim::Meeting& meeting) override {
    order_.meet_block(meeting);
    const Warp& any = *meeting.warps.front();
    if (order_.latest_barrier(any) == now_) blocks_[any.block_slot()].shared.drop_deferred();
  }

 private:
  WarpState& state_of(const Warp& warp) { return blocks_[warp.block_slot()].warps[warp.index()]; }

  LaneState& state_of(const Warp& warp, unsigned lane) {
    std::vector<LaneState>& lanes = state_of(warp).lanes;
    lanes.resize(kWarpSize);
    return lanes[lane];
  }

  void forget() {
    globals_.clear();
    for (BlockState& block : blocks_) block.shared.clear();
    events_.assign(1, {});
    first_event_of_turn_ = 1;
    deferred_count_ = 0;
    first_time_ = now_++;
  }

  std::uint32_t event_for(const Op& op, const Warp& warp, Lock lock, bool is_in_flight) {
    const Event wanted{static_cast<std::uint32_t>(warp.block()),
                       static_cast<std::uint32_t>(launch_->program.index_of(op)),
                       static_cast<std::uint8_t>(warp.index()), lock, is_in_flight};
    auto& recent_events = state_of(warp).recent_events;
    std::uint32_t& recent = recent_events[wanted.op % recent_events.size()];
    if (recent != 0 && recent < events_.size() && first_time_ + recent >= order_.epoch(warp)) {
      const Event& known = events_[recent];
      if (known.op == wanted.op && known.block == wanted.block && known.warp == wanted.warp && known.lock == lock &&
          known.is_in_flight == is_in_flight) {
        return recent;
      }
    }
    recent = events_.size();
    if (!is_by(events_.back(), warp)) first_event_of_turn_ = recent;
    events_.emplace_back() = wanted;
    ++now_;
    return recent;
  }

  bool can_defer(const sim::Accesses& accesses, const History& history) const {
    if (accesses.target.space == ptx::Space::global)
      return history.latest_write == 0 && accesses.target.size <= UINT32_MAX;
    return history.latest_write <= order_.latest_barrier(accesses.warp) &&
           blocks_[accesses.warp.block_slot()].copies_in_flight == 0;
  }

  void defer(const sim::Accesses& accesses, std::uint32_t event, History& history) {
    if (accesses.target.space == ptx::Space::global && ++deferred_count_ % History::kMostDeferred == 0)
      globals_.drop_deferred();
    history.defer(accesses, event);
  }

  static void note_fence(LaneState& lane, Scope scope) {
    lane.lock = std::max(lane.lock, scope == Scope::device ? Lock::fenced : Lock::fenced_in_block);
  }

  void synchronise_and_check(Current& current, History& history) {
    const sim::Accesses& accesses = current.accesses;
    const Op& op = accesses.op;
    const Intent& intent = current.intent;
    Warp& warp = accesses.warp;
    const unsigned lane = current.lane;
    const bool is_shared = accesses.target.space == ptx::Space::shared;
    const std::uint64_t location = accesses.target.begin + accesses.offsets[lane];
    const Scope scope = is_shared ? Scope::block : intent.scope;

    const bool has_phases = intent.is_mbarrier || accesses.target.begin == launch_->grid_workspace;
    if (intent.observes) order_.acquire(warp, lane, has_phases ? completed_phases_at(location) : location);
    std::vector<LaneState>& lanes = state_of(warp).lanes;
    if (!lanes.empty() && current.writes && lanes[lane].lock_location == location) lanes[lane].lock = Lock::none;
    current.stamp.event = event_for(op, warp, lanes.empty() ? Lock::none : lanes[lane].lock, op.ordering.is_async);
    if (!intent.is_widened) check(current, history);

    if (!is_shared && intent.awaits) blocks_[warp.block_slot()].awaited = {location, now_};
    if (!is_shared && intent.is_strong() && current.writes) {
      signals_sent_.resize(std::max<std::size_t>(signals_sent_.size(), warp.block() + 1));
      signals_sent_[warp.block()] = {location, first_time_ + current.stamp.event};
    }
    if (op.ordering.is_async) {
      const auto offset = static_cast<std::uint32_t>(accesses.target.storage_offset + accesses.offsets[lane]);
      state_of(warp, lane).copies.push_back({&op, offset});
      ++blocks_[warp.block_slot()].copies_in_flight;
      blocks_[warp.block_slot()].has_copies = true;
    }
    if (!intent.is_strong() || op.access.kind == ptx::Access::kLoad || (intent.is_swap && !current.writes)) return;
    if (op.ordering.releases) order_.fence(warp, lane, scope);
    order_.release(warp, lane, location, scope);
    if (has_phases && ends_phase(accesses, lane)) order_.forward(warp, location, completed_phases_at(location));
    if (intent.is_swap && warp.get(op.rows[1], lane) == 0 && warp.get(op.rows[3], lane) == 1) {
      LaneState& holder = state_of(warp, lane);
      blocks_[warp.block_slot()].has_locks = true;
      holder.lock = Lock::unfenced;
      holder.lock_location = location;
      if (op.ordering.acquires) note_fence(holder, op.ordering.scope);
    }
  }

  void finish_copies(const Op& op, Warp& warp, unsigned lane) {
    std::vector<Copy>& copies = state_of(warp, lane).copies;
    if (op.role == sim::Role::copy_commit) {
      for (Copy& copy : copies) ++copy.groups_after;
      return;
    }
    std::erase_if(copies, [&](const Copy& copy) {
      if (op.role == sim::Role::copy_wait && copy.groups_after <= op.mode) return false;
      const std::uint32_t finished = event_for(*copy.op, warp, Lock::none, false);
      BlockState& block = blocks_[warp.block_slot()];
      --block.copies_in_flight;
      block.shared.latest_write = now_;
      block.shared.for_each_cell(copy.offset, copy.op->access.used_size, [&](Cell& cell) {
        Stamp& write = cell.writes[0];
        const Event& event = events_[write.event];
        if (event.is_in_flight && event.warp == warp.index() && write.lane == lane) write.event = finished;
      });
      return true;
    });
  }

  SettledCells settled_cells(const sim::Accesses& accesses) const {
    const Warp& warp = accesses.warp;
    const bool is_shared = accesses.target.space == ptx::Space::shared;
    if (is_shared && blocks_[warp.block_slot()].has_copies) return {1, Stamp::kMostEvents};  // they stay in flight
    const Time barrier = is_shared ? order_.latest_barrier(warp) : 0;  // other blocks may have touched global memory
    return {barrier > first_time_ ? barrier - first_time_ : 1,
            is_by(events_.back(), warp) ? first_event_of_turn_ : Stamp::kMostEvents};
  }

  [[gnu::noinline]] void check_plain(const sim::Accesses& accesses, const Intent& intent, std::uint32_t event,
                                     History& history) {
    const SettledCells settled = settled_cells(accesses);
    const OrderedCells ordered{order_.barrier_order(accesses.warp), events_.data(), first_time_};
    const unsigned size = accesses.op.access.used_size;
    const auto offset_of = [&, start = accesses.target.storage_offset](unsigned lane) {
      return start + accesses.offsets[lane];
    };
    const auto check_with = [&](auto settle) {
      history.for_each_cell(accesses.lanes, size, offset_of,
                            [=, this, &accesses, &intent, &ordered](unsigned lane, Cell& cell) {
                              const Stamp stamp{event, lane};
                              if (!settle(cell, stamp)) [[unlikely]] {
                                check_unsettled(accesses, intent, ordered, stamp, cell);
                              }
                            });
    };
    if (accesses.op.access.kind == ptx::Access::kLoad) {
      check_with([settled](Cell& cell, Stamp stamp) { return settled.read(cell, stamp); });
    } else {
      check_with([settled](Cell& cell, Stamp stamp) { return settled.write(cell, stamp); });
    }
  }

  [[gnu::noinline]] void check_unsettled(const sim::Accesses& accesses, const Intent& intent,
                                         const OrderedCells& ordered, Stamp stamp, Cell& cell) {
    const bool is_load = accesses.op.access.kind == ptx::Access::kLoad;
    if (is_load ? ordered.read(cell, stamp) : ordered.write(cell, stamp)) return;
    const Current current = current_of(accesses, intent, stamp);
    current.writes ? check_write(current, cell) : check_read(current, cell);
  }

  void check(const Current& current, History& history) {
    const sim::Accesses& accesses = current.accesses;
    history.for_each_cell(accesses.target.storage_offset + accesses.offsets[current.lane], accesses.op.access.used_size,
                          [&](Cell& cell) { current.writes ? check_write(current, cell) : check_read(current, cell); });
  }

  void check_read(const Current& current, Cell& cell) {
    Stamp& write = cell.writes[0];
    // A race with a repeated value has been warned of, and whoever has read a flag may go on to use it.
    if (write && !write.is_repeat && !write.is_observed) {
      for (const Stamp earlier : cell.writes) compare(current, earlier, /*earlier_writes=*/true);
      write.is_observed = current.intent.observes && (current.intent.decides || !current.intent.is_volatile) &&
                          !is_behind_barrier(current, write, true);
    }
    compare(current, cell.plain_write, /*earlier_writes=*/true);
    remember(current, cell.reads, false);
  }

  void check_write(const Current& current, Cell& cell) {
    const Stamp previous = cell.writes[0];
    bool is_repeat = previous.is_repeat && current.keeps_value;
    if (previous && !previous.is_observed && !is_repeat) {
      is_repeat = compare(current, previous, /*earlier_writes=*/true) == Hazard::same_value;
      if (!is_repeat) compare(current, cell.writes[1], /*earlier_writes=*/true);
    }
    if (!is_repeat) {
      for (const Stamp earlier : cell.reads) compare(current, earlier, /*earlier_writes=*/false);
      compare(current, cell.plain_write, /*earlier_writes=*/true);
    }
    // Other atomics need not be ordered after this one, so the plain accesses before it still count for them.
    if (!current.intent.is_strong()) {
      cell.plain_write = {};
      if (!is_repeat) cell.reads = {};
    } else if (previous && !previous.is_observed && !intents_[events_[previous.event].op].is_strong()) {
      cell.plain_write = previous;
    }
    // Atomics whose results go unused tell their threads nothing, so the one before still counts.
    if (!current.intent.is_strong() || current.intent.observes || previous.is_observed) cell.writes = {};
    remember(current, cell.writes, true);
    cell.writes[0].is_repeat = is_repeat;
  }

  void remember(const Current& current, std::array<Stamp, 2>& stamps, bool are_writes) {
    if (stamps[0] && !is_behind_barrier(current, stamps[0], are_writes) &&
        (!stamps[1] || is_behind_barrier(current, stamps[1], are_writes))) {
      stamps[1] = stamps[0];
    }
    stamps[0] = current.stamp;
  }

  Past past_of(Stamp stamp, bool writes) const {
    return race::past_of(stamp, events_[stamp.event], first_time_, writes);
  }

  bool is_behind_barrier(const Current& current, Stamp earlier, bool earlier_writes) {
    return order_.barrier_order(current.accesses.warp).has_behind(past_of(earlier, earlier_writes), current.lane);
  }

  Hazard compare(const Current& current, Stamp earlier, bool earlier_writes) {
    if (!earlier) return Hazard::none;
    const Event& event = events_[earlier.event];
    if (event.is_in_flight) return judge_and_report(current, earlier, earlier_writes);
    const bool are_atomic = is_atomic_on_device(current.intent) && is_atomic_on_device(intents_[event.op]);
    return are_atomic || is_behind_barrier(current, earlier, earlier_writes)
               ? Hazard::none
               : judge_and_report(current, earlier, earlier_writes);
  }

  [[gnu::noinline]] Hazard judge_and_report(const Current& current, Stamp earlier, bool earlier_writes) {
    const Hazard hazard = judge(current, earlier, earlier_writes);
    if (hazard != Hazard::none) report(hazard, current, earlier);
    return hazard;
  }

  // Of two accesses that no barrier orders.
  Hazard judge(const Current& current, Stamp earlier, bool earlier_writes) {
    const Event& event = events_[earlier.event];
    const Event& own = events_[current.stamp.event];
    const bool is_within_block = event.block == own.block;
    if (event.is_in_flight)
      return own.is_in_flight && current.keeps_value ? Hazard::same_value : Hazard::unfinished_copy;
    const Hazard hazard = hazard_of({{intents_[event.op], earlier_writes, order_.has_fenced(event.block)},
                                     {current.intent, current.writes, order_.has_fenced(own.block)},
                                     is_within_block,
                                     current.keeps_value});
    if (hazard == Hazard::none) return hazard;
    const Past past = past_of(earlier, earlier_writes);
    if (order_.is_behind_flag(past, current.accesses.warp, current.lane)) {
      // Had they taken the lock in the other order, nothing would hold the unfenced one back.
      const Lock weaker = std::min(event.lock, own.lock);
      return weaker == Lock::unfenced || (weaker == Lock::fenced_in_block && !is_within_block) ? Hazard::unfenced_lock
                                                                                               : Hazard::none;
    }
    if (hazard == Hazard::volatile_data && earlier_writes && !is_within_block && was_signalled(current, past)) {
      return Hazard::unfenced_handover;
    }
    // The flag works, so what it hands over is no race besides.
    if (hazard == Hazard::plain_flag && !intents_[event.op].is_strong()) {
      order_.acquire_block(current.accesses.warp, current.lane, event.block, past.until);
    }
    return hazard;
  }

  // Whether the access's block then set a flag, and this block has waited for that.
  bool was_signalled(const Current& current, const Past& access) const {
    const Signal& awaited = blocks_[current.accesses.warp.block_slot()].awaited;
    if (access.block >= signals_sent_.size()) return false;
    const Signal& sent = signals_sent_[access.block];
    return sent.location == awaited.location && sent.time >= access.until && awaited.time > sent.time;
  }

  void report(Hazard hazard, const Current& current, Stamp earlier) {
    const Event& event = events_[earlier.event];
    const std::uint64_t key = std::uint64_t{event.op} << 36 | std::uint64_t{events_[current.stamp.event].op} << 4 |
                              static_cast<unsigned>(hazard);
    // A made-up value may have become an index.
    if (state_.result.tainted || !reported_.insert(key).second) return;
    const sim::Accesses& accesses = current.accesses;
    const sim::Program& program = launch_->program;
    const sim::Site first{
        &program, &launch_->launch, &program.ops[event.op], {event.block, event.warp * kWarpSize + earlier.lane}};
    const bool is_warning = hazard >= Hazard::same_value;
    if (is_warning && program.is_from_library(*first.op) && program.is_from_library(accesses.op)) return;
    Finding race = describe_race(hazard, first, accesses.warp.site(accesses.op, current.lane),
                                 describe_location(state_, accesses.target, accesses.offsets[current.lane]));
    race.is_in_global_memory = accesses.target.space == ptx::Space::global;
    state_.report(std::move(race));
  }

  devices::CaseState& state_;
  std::unordered_map<const sim::Program*, std::vector<Intent>> intents_by_program_;
  PagePool pages_;

  // Of the launch that is running.
  const sim::LaunchState* launch_ = nullptr;
  const Intent* intents_ = nullptr;
  unsigned warps_in_block_ = 0;
  Time now_ = 0;
  Time first_time_ = 0;  // of events_[0]
  std::vector<Event> events_;
  std::uint32_t first_event_of_turn_ = 1;  // those from here on are all of one warp
  std::size_t deferred_count_ = 0;
  HappensBefore order_{now_};
  std::vector<BlockState> blocks_;  // by slot
  GlobalHistories globals_{pages_};
  std::vector<Signal> signals_sent_;  // by block
  std::unordered_set<std::uint64_t> reported_;
};

}  // namespace

std::unique_ptr<sim::Observer> make_race_check(devices::CaseState& state) { return std::make_unique<RaceCheck>(state); }

}  // namespace warpdiff::checks
