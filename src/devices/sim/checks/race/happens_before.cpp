#include "devices/sim/checks/race/happens_before.hpp"

#include <utility>

namespace warpdiff::checks::race {
namespace {

using sim::LaneMask;
using sim::Scope;

// Two keys that collide would only order more.
std::uint64_t key_in_block(std::uint64_t location, std::uint64_t block) {
  return location + (block + 1) * 0x9e37'79b9'7f4a'7c15;
}

}  // namespace

void HappensBefore::begin_launch(unsigned warps_in_block) {
  warps_in_block_ = warps_in_block;
  graph_.clear();
  latest_fences_.clear();
  if (!device_flags_.empty()) device_flags_ = {};
  if (!block_flags_.empty()) block_flags_ = {};
}

void HappensBefore::begin_block(unsigned slot, std::uint64_t index) {
  while (blocks_.size() <= slot) blocks_.push_back(std::make_unique<BlockState>());
  BlockState& block = *blocks_[slot];
  block.index = static_cast<std::uint32_t>(index);
  block.begun = now_;
  if (!std::exchange(block.is_used, false) && block.warps.size() == warps_in_block_) return;
  block.met = 0;
  block.at_barrier = {};
  block.warps.clear();
  block.warps.resize(warps_in_block_);
}

void HappensBefore::meet_block(const sim::Meeting& meeting) {
  BlockState& block = block_of(*meeting.warps.front());
  Knowledge sum = std::exchange(block.at_barrier[meeting.barrier], {});
  if (meeting.is_for_whole_block || meeting.warps.size() == block.warps.size()) {
    block.met = now_;
    for (WarpState& warp : block.warps) {
      gather(sum, warp, sim::kAllLanes);
      warp.epoch = now_;
    }
  }
  for (const sim::Warp* warp : meeting.warps) share(sum, state_of(*warp), sim::kAllLanes);
}

void HappensBefore::arrive(const sim::Warp& warp, unsigned barrier) {
  meet_lanes(warp, sim::kAllLanes, /*only_reads=*/false);
  BlockState& block = *blocks_[warp.block_slot()];
  Knowledge& sum = block.at_barrier[barrier];
  gather(sum, state_of(warp), 1);
  sum.in_block = graph_.add(
      sum.in_block, {.block = block.index, .warp = static_cast<std::uint8_t>(warp.index()), .until = now_}, now_);
}

void HappensBefore::meet_lanes(const sim::Warp& warp, LaneMask lanes, bool only_reads) {
  WarpState& state = state_of(warp);
  const bool is_of_all = (warp.launched() & ~warp.exited() & ~lanes) == 0;
  state.epoch = now_;
  note_meeting(state.meetings[1], lanes, is_of_all);
  if (!only_reads) note_meeting(state.meetings[0], lanes, is_of_all);
  Knowledge sum;
  gather(sum, state, lanes);
  share(sum, state, lanes);
}

void HappensBefore::fence(const sim::Warp& warp, unsigned lane, Scope scope) {
  const BlockState& block = *blocks_[warp.block_slot()];
  WarpState& state = state_of(warp);
  Knowledge& known = state.known[lane];
  Node sum = known.in_block;
  const auto add = [&](unsigned warp_index, unsigned lane_index, bool only_reads, Time until) {
    const Past past{block.index, static_cast<std::uint8_t>(warp_index), static_cast<std::uint8_t>(lane_index),
                    only_reads, until};
    sum = graph_.add(sum, past, now_);
  };
  if (block.met != 0) add(Past::kEvery, Past::kEvery, false, block.met);
  for (const bool only_reads : {false, true}) {
    const LaneMeetings& meetings = state.meetings[only_reads ? 1 : 0];
    if (meetings.of_all > block.met) add(warp.index(), Past::kEvery, only_reads, meetings.of_all);
    for (unsigned other = 0; meetings.of_pairs && other < kWarpSize; ++other) {
      const Time met = (*meetings.of_pairs)[lane][other];
      if (met > std::max(block.met, meetings.of_all)) add(warp.index(), other, only_reads, met);
    }
  }
  add(warp.index(), lane, false, now_);
  known =
      scope == Scope::device ? Knowledge{0, graph_.join(known.on_device, sum, now_)} : Knowledge{sum, known.on_device};
  state.knows_any = true;
  state.epoch = now_;
  if (latest_fences_.size() <= block.index) latest_fences_.resize(block.index + 1);
  latest_fences_[block.index] = scope == Scope::device ? known.on_device : known.in_block;
}

void HappensBefore::release(const sim::Warp& warp, unsigned lane, std::uint64_t location, Scope scope) {
  const Knowledge& known = state_of(warp).known[lane];
  const auto publish = [&](auto& flags, std::uint64_t key, Node node) {
    if (node == 0) return;
    Node& flag = flags[key];
    flag = graph_.join(flag, node, now_);
  };
  const std::uint64_t in_block = key_in_block(location, warp.block());
  publish(block_flags_, in_block, known.in_block);
  if (scope == Scope::device) publish(device_flags_, location, known.on_device);
  if (scope == Scope::block) publish(block_flags_, in_block, known.on_device);
}

void HappensBefore::acquire(const sim::Warp& warp, unsigned lane, std::uint64_t location) {
  if (device_flags_.empty() && block_flags_.empty()) return;
  const auto released = [](const auto& flags, std::uint64_t key) {
    const auto found = flags.find(key);
    return found != flags.end() ? found->second : 0;
  };
  // A reader of too narrow a scope races on the flag itself, which is the better report.
  const Knowledge learnt{released(block_flags_, key_in_block(location, warp.block())),
                         released(device_flags_, location)};
  WarpState& state = state_of(warp);
  add_to(state.known[lane], learnt);
  state.knows_any |= learnt.in_block != 0 || learnt.on_device != 0;
}

void HappensBefore::forward(const sim::Warp& warp, std::uint64_t from, std::uint64_t to) {
  const auto copy = [](auto& flags, std::uint64_t from_key, std::uint64_t to_key) {
    if (const auto found = flags.find(from_key); found != flags.end()) flags[to_key] = Node{found->second};
  };
  copy(device_flags_, from, to);
  copy(block_flags_, key_in_block(from, warp.block()), key_in_block(to, warp.block()));
}

void HappensBefore::acquire_block(const sim::Warp& warp, unsigned lane, std::uint32_t block, Time until) {
  WarpState& state = state_of(warp);
  add_to(state.known[lane], {0, graph_.add(latest_fences_[block], {.block = block, .until = until}, now_)});
  state.knows_any = true;
}

void HappensBefore::add_to(Knowledge& sum, const Knowledge& more) {
  sum = {graph_.join(sum.in_block, more.in_block, now_), graph_.join(sum.on_device, more.on_device, now_)};
}

void HappensBefore::gather(Knowledge& sum, const WarpState& warp, LaneMask lanes) {
  if (warp.knows_any) sim::for_each_lane(lanes, [&](unsigned lane) { add_to(sum, warp.known[lane]); });
}

// It must include what the lanes know.
void HappensBefore::share(const Knowledge& knowledge, WarpState& warp, LaneMask lanes) {
  if (knowledge.in_block == 0 && knowledge.on_device == 0) return;
  sim::for_each_lane(lanes, [&](unsigned lane) { warp.known[lane] = knowledge; });
  warp.knows_any = true;
}

void HappensBefore::note_meeting(LaneMeetings& meetings, LaneMask lanes, bool is_of_all) const {
  if (is_of_all) {
    meetings.of_all = now_;
    return;
  }
  if (!meetings.of_pairs) meetings.of_pairs = std::make_unique<LaneMeetings::Pairs>();
  LaneMeetings::Pairs& pairs = *meetings.of_pairs;
  std::array<Time, kWarpSize> latest{};
  sim::for_each_lane(lanes, [&](unsigned lane) {
    for (unsigned other = 0; other < kWarpSize; ++other) latest[other] = std::max(latest[other], pairs[lane][other]);
    latest[lane] = now_;
  });
  sim::for_each_lane(lanes, [&](unsigned lane) { pairs[lane] = latest; });
}

}  // namespace warpdiff::checks::race
