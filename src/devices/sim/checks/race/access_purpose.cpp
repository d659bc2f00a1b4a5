#include "devices/sim/checks/race/access_purpose.hpp"

#include <algorithm>
#include <unordered_set>

#include "devices/sim/checks/race/control_flow.hpp"
#include "devices/sim/checks/race/flag_sources.hpp"
#include "devices/sim/checks/race/library_races.hpp"
#include "devices/sim/checks/used_parts.hpp"
#include "results/findings/library_code.hpp"

namespace warpdiff::checks::race {
namespace {

using sim::Op;
using sim::RegisterRef;
using RegisterIds = std::unordered_set<std::uint32_t>;  // by their ids

bool is_access(const Op& op, ptx::Access::Kind kind) { return op.role == sim::Role::access && op.access.kind == kind; }
bool is_cas(const Op& op) { return is_access(op, ptx::Access::kAtomic) && op.instruction->has("cas"); }

bool writes_any(const Op& op, const RegisterIds& registers) {
  bool writes = false;
  for_each_register(op, [&](RegisterRef reg) { writes |= reg.is_result && registers.contains(reg.id); });
  return writes;
}

// Which registers feed which, regardless of the order of the ops.
class DataFlow {
 public:
  explicit DataFlow(const sim::DecodedKernel& kernel) {
    for (const Op& op : kernel.ops) {
      if (op.role == sim::Role::probe) continue;
      if (op.instruction->opcode == "setp" && (op.instruction->has("eq") || op.instruction->has("ne"))) {
        for_each_register(op, [&](RegisterRef reg) { tested_.insert(reg.id); });
      }
      if (op.is_guarded) guards_.insert(op.guard.id);
      if (is_cas(op)) compared_.insert(op.registers[2].id);
      if (op.flow == sim::Flow::barrier && op.register_count > 2) guards_.insert(op.registers[3].id);  // bar.red
      for_each_register(op, [&](RegisterRef reg) {
        if (reg.is_result) {
          writers_.emplace(reg.id, &op);
        } else {
          read_.insert(reg.id);
        }
      });
    }
    for (const auto& [reg, bits] : kernel.constants) constants_[reg.id] = bits;
    add_sources(guards_);
    add_sources(compared_);
    read_.insert(guards_.begin(), guards_.end());
  }

  bool is_used(const Op& op) const { return writes_any(op, read_); }
  bool feeds_guard(const Op& op) const { return writes_any(op, guards_); }
  bool is_tested(const Op& op) const { return writes_any(op, tested_); }
  bool feeds_cas(const Op& op) const { return writes_any(op, compared_); }

  bool have_same_address(const Op& a, const Op& b) const { return address_of(a) == address_of(b); }

 private:
  // Adds every register that these are computed from, but does not look through memory accesses.
  void add_sources(RegisterIds& registers) const {
    for (std::vector<std::uint32_t> pending(registers.begin(), registers.end()); !pending.empty();) {
      auto [writer, end] = writers_.equal_range(pending.back());
      pending.pop_back();
      for (; writer != end; ++writer) {
        if (writer->second->role == sim::Role::access) continue;
        for_each_register(*writer->second, [&](RegisterRef reg) {
          if (!reg.is_result && registers.insert(reg.id).second) pending.push_back(reg.id);
        });
      }
    }
  }

  // An access's address as a register and an offset, traced back through copies, conversions and additions of
  // constants.
  std::pair<std::uint32_t, std::uint64_t> address_of(const Op& access) const {
    constexpr int kLongestChain = 8;
    std::uint32_t reg = access.registers[0].id;
    std::uint64_t offset = access.offset;
    for (int step = 0; step < kLongestChain && writers_.count(reg) == 1; ++step) {
      const Op& writer = *writers_.find(reg)->second;
      const std::string& opcode = writer.instruction->opcode;
      if (opcode == "add" && writer.register_count == 3 && constants_.contains(writer.registers[2].id)) {
        offset += constants_.at(writer.registers[2].id);
      } else if (writer.register_count != 2 || (opcode != "mov" && opcode != "cvta" && opcode != "cvt")) {
        break;
      }
      reg = writer.registers[1].id;
    }
    return {reg, offset};
  }

  std::unordered_map<std::uint32_t, std::uint64_t> constants_;
  std::unordered_multimap<std::uint32_t, const Op*> writers_;
  RegisterIds read_;
  RegisterIds guards_;
  RegisterIds compared_;  // feed the expected value of an atomicCAS
  RegisterIds tested_;    // are direct operands of a test for equality
};

// The atomic on the same address that follows a load, or null. An example is `if (value < *least) atomicMin(least,
// value)`.
const Op* guarded_atomic(const sim::DecodedKernel& kernel, const DataFlow& flow, const Op& load) {
  constexpr std::size_t kMaxDistance = 200;
  const std::size_t end = std::min(kernel.index_of(load) + kMaxDistance, kernel.ops.size());
  for (const Op* op = &load; op != kernel.ops.data() + end && op->flow != sim::Flow::barrier; ++op) {
    if (is_access(*op, ptx::Access::kAtomic) && flow.have_same_address(load, *op)) return op;
  }
  return nullptr;
}

// Whether the loaded value can make the thread skip the atomic that follows it. In the usual atomicCAS loop it cannot:
// only the atomic's own result ends that.
bool may_skip(const sim::DecodedKernel& kernel, const Op& load, const Op& atomic) {
  RegisterIds loaded;
  for (const Op* op = &load; op != &atomic; ++op) {
    const bool is_decided = op->is_guarded && loaded.contains(op->guard.id);
    if (is_decided && ops_decided_by(kernel, *op).contains(kernel.index_of(atomic))) return true;
    bool uses_value = op == &load;
    for_each_register(*op, [&](RegisterRef reg) { uses_value |= !reg.is_result && loaded.contains(reg.id); });
    for_each_register(*op, [&](RegisterRef reg) {
      if (uses_value && reg.is_result) loaded.insert(reg.id);
    });
  }
  return atomic.is_guarded && loaded.contains(atomic.guard.id);
}

void describe_plain_load(const sim::DecodedKernel& kernel, const DataFlow& flow, const Op& load,
                         AccessPurpose& purpose) {
  const Op* atomic = purpose.feeds_branch ? guarded_atomic(kernel, flow, load) : nullptr;
  purpose.prepares_cas = flow.feeds_cas(load);
  purpose.guards_atomic = atomic != nullptr && (!purpose.prepares_cas || may_skip(kernel, load, *atomic));
  purpose.has_unused_middle = has_unused_middle(load);
}

// What the op itself and the use of its result show.
AccessPurpose purpose_of(const Op& op, const DataFlow& flow, bool is_unoptimised) {
  const ptx::Instruction& instruction = *op.instruction;
  const bool is_load = op.access.kind == ptx::Access::kLoad;
  AccessPurpose purpose{.scope = op.ordering.scope,
                        .is_volatile = op.ordering.is_volatile,
                        .feeds_branch = flow.feeds_guard(op) || (is_unoptimised && flow.is_used(op)),
                        .is_cas = is_cas(op),
                        .is_widened = op.is_widened_atomic,
                        .is_unoptimised = is_unoptimised,
                        .gap = op.is_widened_atomic ? Gap::small_atomic : Gap::none};
  // Before PTX had a memory model, flags were read with loads that bypass the L1 cache.
  if (is_load &&
      (instruction.has("cv") || (instruction.has("cg") && purpose.feeds_branch && instruction.opcode == "ld"))) {
    purpose.scope = sim::MemoryScope::device;
    purpose.is_volatile = true;
  }
  purpose.is_mbarrier = purpose.is_strong() && !op.ordering.is_async() &&
                        (instruction.opcode == "mbarrier" || instruction.has("mbarrier") ||
                         instruction.has("mbarrier::complete_tx::bytes"));
  purpose.completes_copy = purpose.is_mbarrier && instruction.opcode == "cp";
  const bool only_arrives = purpose.is_mbarrier && !is_load;
  purpose.result_is_used = purpose.is_strong() && (flow.is_used(op) || op.ordering.acquires) && !only_arrives;
  purpose.is_polled = purpose.result_is_used && flow.is_tested(op);
  return purpose;
}

// libcu++ turns some calls of cuda::memcpy_async into bulk copies, and asks for no proxy fence from their caller.
bool is_in_memcpy_async(const sim::DecodedKernel& kernel, const Op& op) {
  return std::ranges::any_of(ptx::frames_of(*kernel.module, *op.function, op.instruction->location),
                             [](const ptx::Frame& frame) {
                               return is_cccl_file(frame.file) && frame.file.find("memcpy_async") != std::string::npos;
                             });
}

// The PTX ISA asks for a proxy fence after any ordinary access. But Triton and CuTe have none after a load or a
// cp.async, so there its absence is only a gap.
void describe_proxy(const sim::DecodedKernel& kernel, const Op& op, AccessPurpose& purpose) {
  const bool is_ordinary =
      op.ordering.proxy == sim::Proxy::generic && !purpose.is_mbarrier && op.instruction->opcode != "mbarrier";
  if (is_ordinary && op.ordering.is_async()) {
    purpose.gap_without_fence = Gap::unfenced_copy;
  } else if (is_ordinary && op.access.kind == ptx::Access::kLoad) {
    purpose.gap_without_fence = Gap::unfenced_load;
  } else {
    purpose.needs_proxy_fence = is_ordinary;
  }
  if (op.ordering.proxy != sim::Proxy::generic && !is_in_memcpy_async(kernel, op)) purpose.proxy = op.ordering.proxy;
}

}  // namespace

std::vector<AccessPurpose> purposes_of(const sim::DecodedKernel& kernel) {
  const DataFlow flow(kernel);
  const bool is_unoptimised = kernel.module->is_debug();
  std::vector<AccessPurpose> purposes(kernel.ops.size());
  for (const Op& op : kernel.ops) {
    if (op.role != sim::Role::access) continue;
    AccessPurpose& purpose = purposes[kernel.index_of(op)];
    purpose = purpose_of(op, flow, is_unoptimised);
    if (op.access.kind == ptx::Access::kLoad && !purpose.is_strong()) describe_plain_load(kernel, flow, op, purpose);
    describe_proxy(kernel, op, purpose);
  }
  mark_flag_sources(kernel, purposes);
  allow_library_races(kernel, purposes);
  return purposes;
}

}  // namespace warpdiff::checks::race
