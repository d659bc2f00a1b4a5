// How the lanes of a warp meet at collectives. By the PTX ISA, a lane waits until every lane of its mask that has not
// exited waits at an instruction "with the same qualifiers and same membermask value". That need not be the same
// instruction, so each arm of a branch may have its own.
#include <algorithm>
#include <array>
#include <string_view>

#include "devices/sim/execute/simd.hpp"
#include "devices/sim/execute/warp.hpp"

namespace warpdiff::sim {
namespace {

// The matrix instructions are .aligned: all lanes must execute the same one.
bool may_meet_elsewhere(const ptx::Instruction& instruction) {
  constexpr std::array<std::string_view, 6> kOpcodes{"bar", "shfl", "vote", "match", "redux", "elect"};
  return instruction.has("sync") && std::find(kOpcodes.begin(), kOpcodes.end(), instruction.opcode) != kOpcodes.end();
}

bool is_same_collective(const Op& one, const Op& other) {
  if (&one == &other) return true;
  const ptx::Instruction& first = *one.instruction;
  const ptx::Instruction& second = *other.instruction;
  return first.opcode == second.opcode && may_meet_elsewhere(first) &&
         std::is_permutation(first.modifiers.begin(), first.modifiers.end(), second.modifiers.begin(),
                             second.modifiers.end());
}

LaneMask lanes_with_mask(const LaneMask* masks, LaneMask alive, LaneMask members) {
  return lanes_where([=](unsigned lane) { return (masks[lane] & alive) == members; });
}

bool name_all_lanes(const LaneMask* masks) {
  LaneMask common = kAllLanes;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) common &= masks[lane];
  return common == kAllLanes;
}

bool waits_at_collective(const Warp::LaneGroup& group) { return group.state == Warp::LaneGroup::kAtCollective; }

}  // namespace

// The lanes of `present` whose masks name exactly `members`, apart from lanes that have exited.
LaneMask Warp::lanes_naming(LaneMask members, const Op& op, LaneMask present) {
  static const auto kWithMask = vectorised<lanes_with_mask>();
  return present & kWithMask(values<LaneMask>(op.registers[0]), alive_, members);
}

// The lanes of `present` that need no lane from another op.
LaneMask Warp::complete_lanes(const Op& op, LaneMask present) {
  LaneMask complete = 0;
  for (LaneMask rest = present; rest != 0;) {
    const LaneMask members = members_of(op, std::countr_zero(rest));
    const LaneMask agreeing = lanes_naming(members, op, present);
    if ((members & ~agreeing) == 0) complete |= agreeing;
    rest &= ~agreeing;
  }
  return complete;
}

// The lanes that wait with that mask at `op`, or at another op of its kind.
LaneMask Warp::lanes_that_meet(const Op& op, LaneMask members) {
  LaneMask lanes = 0;
  for (const LaneGroup& group : groups_) {
    const Op& other = state_.kernel.ops[group.pc];
    if (waits_at_collective(group) && is_same_collective(op, other)) lanes |= lanes_naming(members, other, group.lanes);
  }
  return lanes;
}

// Runs the collective if no lane has to wait for one that is not present.
bool Warp::run_if_complete(const Op& op, LaneMask present) {
  static const auto kNameAll = vectorised<name_all_lanes>();
  is_in_full_collective_ = present == kAllLanes && kNameAll(values<LaneMask>(op.registers[0]));
  if (!is_in_full_collective_ && complete_lanes(op, present) != present) return false;
  run_collective(op, present);
  is_in_full_collective_ = false;
  return true;
}

bool Warp::run_complete_collectives() {
  LaneMask waiting = 0;
  for (const LaneGroup& group : groups_) {
    if (!waits_at_collective(group)) continue;
    const Op& op = state_.kernel.ops[group.pc];
    if (const LaneMask complete = complete_lanes(op, group.lanes); complete != 0) {
      run_where_they_wait(complete);
      return true;
    }
    // Lanes at several ops are found from the last of their groups.
    const bool may_have_partners = waiting != 0;
    waiting |= group.lanes;
    for (LaneMask rest = may_have_partners ? group.lanes : 0; rest != 0;) {
      const LaneMask members = members_of(op, std::countr_zero(rest));
      const LaneMask agreeing = lanes_that_meet(op, members);
      if ((members & ~agreeing) == 0) {
        run_jointly(agreeing);
        return true;
      }
      rest &= ~agreeing;
    }
  }
  return false;
}

// Called when no lane can run, so no collective at which lanes wait can ever be complete. A GPU may hang here. The
// lanes go on, so that the checks can find what else is wrong.
bool Warp::run_split_collective() {
  const LaneGroup* first = nullptr;
  for (const LaneGroup& group : groups_) {
    if (waits_at_collective(group) && (first == nullptr || group.pc < first->pc)) first = &group;
  }
  if (first == nullptr) return false;
  const Op& op = state_.kernel.ops[first->pc];
  const unsigned lane = std::countr_zero(first->lanes);
  const LaneMask members = members_of(op, lane);
  const LaneMask agreeing = lanes_that_meet(op, members);
  for (const LaneGroup& group : groups_) {
    const LaneMask missing = group.lanes & members & ~agreeing;
    if (missing == 0) continue;
    state_.announce(&Observer::on_split_collective, *this, site(op, lane),
                    site(state_.kernel.ops[group.pc], std::countr_zero(missing)));
  }
  run_where_they_wait(members | agreeing);
  return true;
}

// Returns those of the lanes that wait at collectives, by op, and removes them from their groups.
std::vector<Warp::LaneGroup> Warp::take_from_collectives(LaneMask lanes) {
  std::vector<LaneGroup> parts;
  for (LaneGroup& group : groups_) {
    if (!waits_at_collective(group) || (group.lanes & lanes) == 0) continue;
    parts.push_back({.pc = group.pc, .lanes = group.lanes & lanes, .state = group.state});
    group.lanes &= ~lanes;
  }
  std::erase_if(groups_, [](const LaneGroup& group) { return group.lanes == 0; });
  return parts;
}

void Warp::run_collective(const Op& op, LaneMask lanes) {
  state_.announce_of_threads(&Observer::on_collective, op, *this, lanes);
  op.run(op, *this, lanes);
}

void Warp::run_where_they_wait(LaneMask lanes) {
  for (const LaneGroup& part : take_from_collectives(lanes)) {
    run_collective(state_.kernel.ops[part.pc], part.lanes);
    add_group({.pc = part.pc + 1, .lanes = part.lanes, .state = LaneGroup::kReady});
  }
}

// Each op has its own registers, so the operands of all lanes are first copied to one place.
void Warp::run_jointly(LaneMask lanes) {
  const std::vector<LaneGroup> parts = take_from_collectives(lanes);
  for (const LaneGroup& other : std::span(parts).subspan(1))
    state_.announce(&Observer::on_joint_collective, *this, site(parts.front()), site(other));
  const Op& joint = joint_op_for(state_.kernel.ops[parts.front().pc]);
  for (const LaneGroup& part : parts) {
    for (unsigned index = 0; index < joint.register_count; ++index) {
      const RegisterRef own = state_.kernel.ops[part.pc].registers[index];
      if (!own.is_result) copy_register(joint.registers[index], own, part.lanes);
    }
  }
  run_collective(joint, lanes);
  for (const LaneGroup& part : parts) {
    for (unsigned index = 0; index < joint.register_count; ++index) {
      const RegisterRef own = state_.kernel.ops[part.pc].registers[index];
      if (own.is_result) copy_register(own, joint.registers[index], part.lanes);
    }
    add_group({.pc = part.pc + 1, .lanes = part.lanes, .state = LaneGroup::kReady});
  }
}

// A copy of the op whose registers follow the kernel's own. Few warps need those, so they are added here.
const Op& Warp::joint_op_for(const Op& op) {
  constexpr std::size_t kRegisterBytes = kWarpSize * sizeof(std::uint64_t);
  const std::size_t first_offset = align_up(state_.kernel.register_file_size, kCacheLine);
  registers_.resize((first_offset + Op::kMaxRegisters * kRegisterBytes) / kCacheLine);
  const auto [entry, is_new] = state_.joint_ops.try_emplace(&op, op);
  for (unsigned index = 0; is_new && index < op.register_count; ++index) {
    RegisterRef& reg = entry->second.registers[index];
    reg.id = state_.kernel.register_count + index;
    reg.offset = static_cast<std::uint32_t>(first_offset + index * kRegisterBytes);
    reg.negated = false;
  }
  return entry->second;
}

void Warp::copy_register(RegisterRef to, RegisterRef from, LaneMask lanes) {
  state_.announce(&Observer::on_register_copy, *this, to, from, lanes);
  if (from.size == RegisterRef::kPredicateSize) return set_predicate(to, lanes, predicate(from));
  for_each_lane(lanes, [&](unsigned lane) { set(to, lane, get(from, lane)); });
}

}  // namespace warpdiff::sim
