// An op is a decoded instruction, or one step of a compound instruction. Each register of a warp is an array of 32
// values, one for each lane, and each predicate is a mask of lanes. Literals and special registers are also kept in
// registers, so that handlers read every operand in the same way.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "devices/launch_limits.hpp"
#include "ptx/analysis.hpp"

namespace warpdiff::sim {

using LaneMask = std::uint32_t;
inline constexpr LaneMask kAllLanes = ~LaneMask{0};

template <class Visit>
void for_each_lane(LaneMask lanes, Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(static_cast<unsigned>(std::countr_zero(lanes)));
}

constexpr bool has_lane(LaneMask lanes, unsigned lane) { return (lanes >> lane & 1) != 0; }

// The bit of each lane. A loop over the lanes vectorises if it reads this table, but not if it shifts.
inline constexpr auto kLaneBits = [] {
  std::array<LaneMask, kWarpSize> bits{};
  for (unsigned lane = 0; lane < kWarpSize; ++lane) bits[lane] = LaneMask{1} << lane;
  return bits;
}();

// The lanes for which `holds(lane)` is true. It is called for all 32 lanes.
template <class Condition>
[[gnu::always_inline]] inline LaneMask lanes_where(Condition holds) {
  LaneMask lanes = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) lanes |= kLaneBits[lane] & -LaneMask{holds(lane)};
  return lanes;
}

// An op's reference to a register in its warp's register file.
struct RegisterRef {
  static constexpr std::uint8_t kPredicateSize = 0;

  std::uint32_t id = 0;   // counts from 1
  std::uint8_t size = 0;  // of one lane's value, in bytes
  bool negated = false;
  bool is_result = false;  // the op writes it
  // In the register file. Registers that are never live at the same time may share an offset.
  std::uint32_t offset = 0;
};

constexpr RegisterRef as_result(RegisterRef reg) {
  reg.is_result = true;
  return reg;
}

class Warp;
struct Op;
using Handler = void (*)(const Op&, Warp&, LaneMask);

// What the scheduler must do about an op. Only `next`, `fallible` and `collective` ops have a handler to run.
enum class Flow : std::uint8_t {
  next,
  fallible,  // its handler may end the launch
  branch,    // to `target`
  call,      // to `target`, or to the address in registers[1]; it writes the return address to registers[0]
  ret,       // to the address in registers[0]
  exit,
  barrier,     // registers: the barrier's number, and its thread count or 0 for the whole block
  collective,  // it runs once all lanes in the mask in registers[0] have arrived
  assertion,
  unsupported,  // `target` indexes DecodedKernel::unsupported
};

// What an op means to the checks and to coverage.
enum class Role : std::uint8_t {
  none,
  access,  // to memory, as Op::access says
  fence,
  warp_barrier,  // a collective that orders its members' accesses
  shuffle,
  matrix_product,     // mma and wmma.mma
  warpgroup_product,  // wgmma.mma_async: a Flow::barrier for the four warps of a warpgroup
  comparison,         // setp
  probe,              // it only counts which way a comparison went
  // These four concern the groups of asynchronous operations that Ordering::completion names.
  async_commit,      // closes a group
  async_wait,        // waits for all but the latest Op::mode groups
  async_wait_reads,  // likewise, but only until they have read their sources
  async_wait_all,    // also waits for the operations that are in no group yet
  proxy_fence,       // between the generic proxy and Ordering::proxy, in the state space Op::access.space
  frame_restore,     // writes the registers of DecodedKernel::frames[Op::target]
  // These move the arguments and results of calls, which lie in each thread's local storage.
  parameter_access,  // between registers and Op::offset
  parameter_copy,    // Op::mode bytes, from Op::offset to Op::target
};

// PTX ISA, "Memory Consistency Model". In the simulator the system is one device.
enum class MemoryScope : std::uint8_t { none, block, cluster, device };

// What a thread must wait for to know that an asynchronous operation is complete.
enum class Completion : std::uint8_t {
  none,         // the access is not asynchronous
  copy_group,   // cp.async.wait_group, or an mbarrier that cp.async.mbarrier.arrive names later
  bulk_group,   // cp.async.bulk.wait_group
  wgmma_group,  // wgmma.wait_group, by any warp of the warpgroup
  mbarrier,     // the mbarrier on which the same instruction completes its bytes
};

// PTX ISA, "Proxies": the path by which an access reaches memory.
enum class Proxy : std::uint8_t { generic, async, tensor_map };

struct Ordering {
  MemoryScope scope = MemoryScope::none;  // none for a weak access
  bool acquires = false;
  bool releases = false;
  bool is_volatile = false;
  bool is_restricted = false;  // a fence that covers only shared memory
  bool is_for_system = false;  // its scope includes the host
  // An asynchronous access is in flight: it may happen at any time until it is waited for.
  Completion completion = Completion::none;
  Proxy proxy = Proxy::generic;

  bool is_async() const { return completion != Completion::none; }
};

// The fields that arithmetic handlers read come first, so that they lie in one cache line.
struct alignas(kCacheLine) Op {
  static constexpr std::size_t kMaxRegisters = 10;

  Handler run = nullptr;
  Flow flow = Flow::next;
  Role role = Role::none;
  bool is_guarded = false;
  bool polls = false;    // a loop that runs this op may be waiting for another thread
  bool is_pure = false;  // its results depend only on its sources and the launch's parameters
  bool is_widened_atomic = false;
  bool is_straight = false;  // all lanes run its handler and go on: it has no guard, does not poll, and is Flow::next
  std::uint8_t register_count = 0;
  std::uint32_t mode = 0;  // each handler gives this its own meaning
  std::array<RegisterRef, kMaxRegisters> registers{};
  RegisterRef guard;
  std::uint32_t edge = 0;  // of a guarded op: the first of its edge counters
  std::uint32_t target = 0;
  std::int64_t offset = 0;
  Ordering ordering;
  std::vector<RegisterRef> more_registers;  // the overflow, for the few ops that need more than kMaxRegisters
  ptx::Access access;
  const ptx::Instruction* instruction = nullptr;
  const ptx::Function* function = nullptr;
};

// Whether the op reads in a way that sees what the host writes while the kernel runs.
inline bool may_poll_host(const Op& op) {
  if (op.role != Role::access || !op.polls || op.access.kind == ptx::Access::kStore) return false;
  if (op.access.space != ptx::Space::global && op.access.space != ptx::Space::generic) return false;
  return op.ordering.is_volatile || op.ordering.is_for_system || op.instruction->has("cv");
}

template <class Visit>
void for_each_register(const Op& op, Visit visit) {
  for (unsigned index = 0; index < op.register_count; ++index) visit(op.registers[index]);
  for (const RegisterRef reg : op.more_registers) visit(reg);
}

inline bool moves_call_data(const Op& op) {
  return op.role == Role::parameter_access || op.role == Role::parameter_copy;
}

// For a Role::parameter_access, calls `visit(reg, offset, size)` with each register and its bytes in local storage.
template <class Visit>
void for_each_passed_register(const Op& op, Visit visit) {
  const auto offset = static_cast<std::size_t>(op.offset);
  // A call passes one whole register. An ld or st has an unused address, and then its elements.
  if (op.register_count == 1) return visit(op.registers[0], offset, std::max<unsigned>(op.registers[0].size, 1));
  const unsigned size = std::min(op.access.type.size, 8U);
  for (unsigned index = 1; index < op.register_count; ++index)
    visit(op.registers[index], offset + std::size_t{index - 1} * size, size);
}

}  // namespace warpdiff::sim
