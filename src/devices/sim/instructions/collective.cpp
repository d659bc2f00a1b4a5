// Barriers and warp collectives. In a collective, registers[0] is the mask of member lanes and registers[1] is the
// result.
#include "devices/sim/instructions/collective.hpp"

#include <algorithm>

#include "devices/sim/execute/block.hpp"
#include "devices/sim/instructions/cluster.hpp"
#include "devices/sim/instructions/lanewise.hpp"

namespace warpdiff::sim {
namespace {

using U32 = std::uint32_t;

void add_members(Decoder& d) { d.add_register(d.source(d.operand(d.operand_count() - 1), sizeof(LaneMask))); }

void run_activemask(const Op& op, Warp& warp, LaneMask lanes) { warp.broadcast(op.registers[0], lanes, lanes); }

// Before sm_70, shfl and vote may lack .sync and its mask operand. Their members are then the active lanes.
void add_members_if_named(Decoder& d, std::size_t other_operands) {
  const bool names_members = d.take("sync");
  d.expect_operands(other_operands + (names_members ? 1 : 0));
  if (names_members) return add_members(d);
  const RegisterRef active = d.symbols().new_register(sizeof(LaneMask));
  d.add_register(as_result(active));
  d.emit(run_activemask);
  d.add_register(active);
}

// Adds a 32-bit result, and a predicate result that the instruction may leave out.
void add_results(Decoder& d) {
  const ptx::Operand& result = d.operand(0);
  const bool is_pair = result.kind == ptx::Operand::kPair;
  d.add_register(d.destination(is_pair ? result.items[0] : result, sizeof(U32)));
  d.add_register(d.destination(is_pair ? result.items[1] : ptx::Operand::named("_"), RegisterRef::kPredicateSize));
}

void emit_syncwarp(Decoder& d) {
  d.op().role = Role::warp_barrier;
  d.emit([](const Op&, Warp&, LaneMask) {}, Flow::collective);
}

void bar(Decoder& d) {
  if (d.take("cluster")) return decode_cluster_barrier(d);
  if (d.take("warp")) {
    d.expect_one_of({"sync"});
    add_members(d);
    return emit_syncwarp(d);
  }
  d.take("cta");
  d.take("aligned");
  const std::size_t action = d.expect_one_of({"sync", "arrive", "red"});
  const bool reduces = action == 2;
  d.op().mode = reduces ? kCountTrue + d.expect_one_of({"popc", "and", "or"}) : action;
  const std::size_t number = reduces ? 1 : 0;
  const bool has_count = d.operand_count() == (reduces ? 4 : 2);
  if (!has_count) d.expect_operands(reduces ? 3 : 1);
  d.add_register(d.source(d.operand(number), sizeof(U32)));
  d.add_register(has_count ? d.source(d.operand(number + 1), sizeof(U32)) : d.symbols().constant(0, sizeof(U32)));
  const auto is_literal = [&](std::size_t index) { return d.operand(index).kind == ptx::Operand::kInteger; };
  d.op().target = is_literal(number) && (!has_count || is_literal(number + 1)) ? 0 : 1;
  if (reduces) {
    d.take_type();
    d.add_register(d.destination(d.operand(0), d.op().mode == kCountTrue ? sizeof(U32) : RegisterRef::kPredicateSize));
    d.add_register(d.source(d.operand(d.operand_count() - 1), RegisterRef::kPredicateSize));
  }
  d.emit(nullptr, Flow::barrier);
}

enum Shuffle : std::uint8_t { kUp, kDown, kButterfly, kIndex };

template <Shuffle kShuffle>
[[gnu::always_inline]] inline ShuffleSources sources_for(const Op& op, Warp& warp, LaneMask lanes) {
  const LaneMask* members = warp.values<LaneMask>(op.registers[0]);
  const auto* operands = warp.values<std::int32_t>(op.registers[4]);
  const auto* bounds = warp.values<std::int32_t>(op.registers[5]);
  std::array<U32, kWarpSize> sources;
  const LaneMask in_range = lanes_where([&](unsigned lane) {
    const auto self = static_cast<int>(lane);
    const int operand = operands[lane] & 31;
    const int segment_mask = bounds[lane] >> 8 & 31;
    const int first = self & segment_mask;
    const int limit = first | (bounds[lane] & 31 & ~segment_mask);
    const int source = std::get<kShuffle>(
        std::array{self - operand, self + operand, self ^ operand, first | (operand & ~segment_mask)});
    const bool is_in_range = kShuffle == kUp ? source >= limit : source <= limit;
    sources[lane] = is_in_range ? source : self;
    return is_in_range;
  });
  if (warp.is_in_full_collective()) return {.lanes = sources, .in_range = in_range, .taking_part = kAllLanes};
  return {.lanes = sources, .in_range = in_range, .taking_part = lanes_where([&](unsigned lane) {
                                                    return has_lane((lanes & members[lane]) | kLaneBits[lane],
                                                                    sources[lane]);
                                                  })};
}

// registers[2]: whether the source lane was in range; then the value, the lane operand, and the clamp and segment mask.
template <Shuffle kShuffle>
void run_shuffle(const Op& op, Warp& warp, LaneMask lanes) {
  const ShuffleSources sources = sources_for<kShuffle>(op, warp, lanes);
  const U32* values = warp.values<U32>(op.registers[3]);
  gather_lanes<U32>(warp, op.registers[1], lanes, [&](unsigned lane) { return values[sources.lanes[lane]]; });
  if (const LaneMask undefined = lanes & ~sources.taking_part; undefined != 0)
    warp.broadcast(op.registers[1], undefined, warp.state().poison * 0x01010101U);
  warp.set_predicate(op.registers[2], lanes, sources.in_range);
}

void shfl(Decoder& d) {
  d.expect_one_of({"b32"});
  d.op().mode = d.expect_one_of({"up", "down", "bfly", "idx"});
  add_members_if_named(d, 4);
  add_results(d);
  for (const std::size_t index : {1, 2, 3}) d.add_register(d.source(d.operand(index), sizeof(U32)));
  d.op().role = Role::shuffle;
  const std::array handlers{vectorised<run_shuffle<kUp>>(), vectorised<run_shuffle<kDown>>(),
                            vectorised<run_shuffle<kButterfly>>(), vectorised<run_shuffle<kIndex>>()};
  d.emit(handlers.at(d.op().mode), Flow::collective);
}

enum Vote : std::uint8_t { kAll, kAny, kUniform, kBallot };

void run_vote(const Op& op, Warp& warp, LaneMask lanes) {
  const LaneMask* members = warp.values<LaneMask>(op.registers[0]);
  const LaneMask true_lanes = lanes & warp.predicate(op.registers[2]);
  if (op.mode == kBallot)
    return write_each_lane<LaneMask>(warp, op.registers[1], lanes,
                                     [&](unsigned lane) { return members[lane] & true_lanes; });
  const LaneMask any = lanes_where([&](unsigned lane) { return (members[lane] & true_lanes) != 0; });
  const LaneMask all = lanes_where([&](unsigned lane) { return (members[lane] & lanes & ~true_lanes) == 0; });
  if (op.mode == kAny) return warp.set_predicate(op.registers[1], lanes, any);
  warp.set_predicate(op.registers[1], lanes, op.mode == kAll ? all : all | ~any);
}

void vote(Decoder& d) {
  d.op().mode = d.expect_one_of({"all", "any", "uni", "ballot"});
  d.take_type();
  add_members_if_named(d, 2);
  d.add_register(d.destination(d.operand(0), d.op().mode == kBallot ? sizeof(LaneMask) : RegisterRef::kPredicateSize));
  d.add_register(d.source(d.operand(1), RegisterRef::kPredicateSize));
  d.emit(vectorised<run_vote>(), Flow::collective);
}

enum Reduction : std::uint8_t { kSum, kAnd, kOr, kXor, kMin, kMax };

// Op::target is the sign bit for a signed type: flipping it orders the values as unsigned ones.
U32 combined(const Op& op, U32 a, U32 b) {
  switch (op.mode) {
    case kSum: return a + b;
    case kAnd: return a & b;
    case kOr: return a | b;
    case kXor: return a ^ b;
    case kMin: return std::min(a ^ op.target, b ^ op.target) ^ op.target;
    default: return std::max(a ^ op.target, b ^ op.target) ^ op.target;
  }
}

void run_reduction(const Op& op, Warp& warp, LaneMask lanes) {
  const U32* values = warp.values<U32>(op.registers[2]);
  while (lanes != 0) {
    const unsigned first = std::countr_zero(lanes);
    const LaneMask others = warp.values<LaneMask>(op.registers[0])[first] & lanes & (lanes - 1);
    U32 result = values[first];
    for_each_lane(others, [&](unsigned lane) { result = combined(op, result, values[lane]); });
    const LaneMask group = others | LaneMask{1} << first;
    warp.broadcast(op.registers[1], group, result);
    lanes &= ~group;
  }
}

void redux(Decoder& d) {
  d.expect_one_of({"sync"});
  d.op().mode = d.expect_one_of({"add", "and", "or", "xor", "min", "max"});
  d.op().target = d.expect_one_of({"s32", "u32", "b32"}) == 0 ? 1U << 31 : 0;
  d.expect_operands(3);
  add_members(d);
  d.add_register(d.destination(d.operand(0), sizeof(U32)));
  d.add_register(d.source(d.operand(1), sizeof(U32)));
  d.emit(run_reduction, Flow::collective);
}

// registers[2]: whether all members agree; then the value.
void run_match(const Op& op, Warp& warp, LaneMask lanes) {
  std::array<LaneMask, kWarpSize> results{};
  LaneMask unanimous = 0;
  for_each_lane(lanes, [&](unsigned lane) {
    const LaneMask members = warp.values<LaneMask>(op.registers[0])[lane] & lanes;
    LaneMask alike = 0;
    for_each_lane(members, [&](unsigned other) {
      alike |= LaneMask{warp.get(op.registers[3], other) == warp.get(op.registers[3], lane)} << other;
    });
    unanimous |= LaneMask{alike == members} << lane;
    results[lane] = op.mode == kAny || alike == members ? alike : 0;
  });
  for_each_lane(lanes, [&](unsigned lane) { warp.set(op.registers[1], lane, results[lane]); });
  warp.set_predicate(op.registers[2], lanes, unanimous);
}

void match(Decoder& d) {
  d.expect_one_of({"sync"});
  d.op().mode = d.expect_one_of({"all", "any"}) == 0 ? kAll : kAny;
  d.expect_operands(3);
  add_members(d);
  add_results(d);
  d.add_register(d.source(d.operand(1), d.expect_one_of({"b32", "b64"}) == 0 ? 4 : 8));
  d.emit(run_match, Flow::collective);
}

void run_election(const Op& op, Warp& warp, LaneMask lanes) {
  LaneMask leaders = 0;
  for_each_lane(lanes, [&](unsigned lane) {
    const unsigned leader =
        std::countr_zero((warp.values<LaneMask>(op.registers[0])[lane] & lanes) | LaneMask{1} << lane);
    warp.set(op.registers[1], lane, leader);
    leaders |= LaneMask{1} << leader;
  });
  warp.set_predicate(op.registers[2], lanes, leaders);
}

void elect(Decoder& d) {
  d.expect_one_of({"sync"});
  d.expect_operands(2);
  add_members(d);
  add_results(d);
  d.emit(run_election, Flow::collective);
}

void activemask(Decoder& d) {
  d.expect_one_of({"b32"});
  d.add_register(d.destination(d.operand(0), sizeof(LaneMask)));
  d.emit(run_activemask);
}

}  // namespace

ShuffleSources shuffle_sources(const Op& op, Warp& warp, LaneMask lanes) {
  static const std::array kByShuffle{vectorised<sources_for<kUp>>(), vectorised<sources_for<kDown>>(),
                                     vectorised<sources_for<kButterfly>>(), vectorised<sources_for<kIndex>>()};
  return kByShuffle[op.mode](op, warp, lanes);
}

void emit_warp_barrier(Decoder& decoder) {
  decoder.add_register(decoder.symbols().constant(kAllLanes, sizeof(LaneMask)));
  emit_syncwarp(decoder);
}

void add_collective_opcodes(OpcodeTable& table) {
  table.insert({{"bar", bar},
                {"barrier", bar},
                {"shfl", shfl},
                {"vote", vote},
                {"redux", redux},
                {"match", match},
                {"elect", elect},
                {"activemask", activemask}});
}

}  // namespace warpdiff::sim
