#include "devices/sim/checks/race/intent.hpp"

#include <unordered_set>

namespace warpdiff::checks::race {
namespace {

using sim::Op;
using sim::Row;
using Rows = std::unordered_set<std::uint32_t>;  // by their ids

bool is_access(const Op& op, ptx::Access::Kind kind) { return op.role == sim::Role::access && op.access.kind == kind; }
bool is_swap(const Op& op) { return is_access(op, ptx::Access::kAtomic) && op.instruction->has("cas"); }

bool writes_any(const Op& op, const Rows& rows) {
  bool writes = false;
  for_each_row(op, [&](Row row) { writes |= row.is_result && rows.contains(row.id); });
  return writes;
}

// Where values flow between registers, whatever the order of the ops.
class DataFlow {
 public:
  explicit DataFlow(const sim::Program& program) {
    for (const Op& op : program.ops) {
      if (op.role == sim::Role::probe) continue;
      if (op.instruction->opcode == "setp" && (op.instruction->has("eq") || op.instruction->has("ne"))) {
        for_each_row(op, [&](Row row) { tested_.insert(row.id); });
      }
      if (op.is_guarded) guards_.insert(op.guard.id);
      if (is_swap(op)) compared_.insert(op.rows[2].id);
      if (op.flow == sim::Flow::barrier && op.row_count > 2) guards_.insert(op.rows[3].id);  // a block's vote
      for_each_row(op, [&](Row row) {
        if (row.is_result) return void(writers_.emplace(row.id, &op));
        read_.insert(row.id);
      });
    }
    for (const auto& [row, bits] : program.constants) constants_[row.id] = bits;
    add_sources(guards_);
    add_sources(compared_);
    read_.insert(guards_.begin(), guards_.end());
  }

  bool is_used(const Op& op) const { return writes_any(op, read_); }
  bool feeds_guard(const Op& op) const { return writes_any(op, guards_); }
  bool is_tested(const Op& op) const { return writes_any(op, tested_); }
  bool feeds_swap(const Op& op) const { return writes_any(op, compared_); }

  bool have_same_address(const Op& a, const Op& b) const { return address_of(a) == address_of(b); }

 private:
  void add_sources(Rows& rows) const {
    for (std::vector<std::uint32_t> pending(rows.begin(), rows.end()); !pending.empty();) {
      auto [writer, end] = writers_.equal_range(pending.back());
      for (pending.pop_back(); writer != end; ++writer) {
        if (writer->second->role == sim::Role::access) continue;
        for_each_row(*writer->second, [&](Row row) {
          if (!row.is_result && rows.insert(row.id).second) pending.push_back(row.id);
        });
      }
    }
  }

  // As a row and an offset, through copies, conversions and the addition of constants.
  std::pair<std::uint32_t, std::uint64_t> address_of(const Op& access) const {
    constexpr int kLongestChain = 8;
    std::uint32_t row = access.rows[0].id;
    std::uint64_t offset = access.offset;
    for (int step = 0; step < kLongestChain && writers_.count(row) == 1; ++step) {
      const Op& writer = *writers_.find(row)->second;
      const std::string& opcode = writer.instruction->opcode;
      if (opcode == "add" && writer.row_count == 3 && constants_.contains(writer.rows[2].id)) {
        offset += constants_.at(writer.rows[2].id);
      } else if (writer.row_count != 2 || (opcode != "mov" && opcode != "cvta" && opcode != "cvt")) {
        break;
      }
      row = writer.rows[1].id;
    }
    return {row, offset};
  }

  std::unordered_map<std::uint32_t, std::uint64_t> constants_;
  std::unordered_multimap<std::uint32_t, const Op*> writers_;
  Rows read_;
  Rows guards_;
  Rows compared_;  // by an atomicCAS
  Rows tested_;    // for equality, and directly
};

// As in `if (value < *least) atomicMin(least, value)`.
const Op* guarded_atomic(const sim::Program& program, const DataFlow& flow, const Op& load) {
  constexpr std::size_t kFarthest = 200;
  const std::size_t end = std::min(program.index_of(load) + kFarthest, program.ops.size());
  for (const Op* op = &load; op != program.ops.data() + end && op->flow != sim::Flow::barrier; ++op) {
    if (is_access(*op, ptx::Access::kAtomic) && flow.have_same_address(load, *op)) return op;
  }
  return nullptr;
}

// Whether it does no harm when run needlessly.
bool checks_again(const Op& atomic) {
  constexpr std::array<std::string_view, 5> kOperations{"cas", "min", "max", "and", "or"};
  return std::any_of(kOperations.begin(), kOperations.end(),
                     [&](std::string_view name) { return atomic.instruction->has(name); });
}

}  // namespace

std::vector<Intent> intents_of(const sim::Program& program) {
  const DataFlow flow(program);
  const bool is_unoptimised = program.module->is_debug();
  std::vector<Intent> intents(program.ops.size());
  for (const Op& op : program.ops) {
    if (op.role != sim::Role::access) continue;
    const ptx::Instruction& instruction = *op.instruction;
    const bool is_load = op.access.kind == ptx::Access::kLoad;
    Intent& intent = intents[program.index_of(op)];
    intent = {.scope = op.ordering.scope,
              .is_volatile = op.ordering.is_volatile,
              .decides = flow.feeds_guard(op) || (is_unoptimised && flow.is_used(op)),
              .is_swap = is_swap(op),
              .is_unoptimised = is_unoptimised};
    // Loads that go past the first cache are how a flag was read before PTX had a memory model.
    if (is_load && (instruction.has("cv") || (instruction.has("cg") && intent.decides && instruction.opcode == "ld"))) {
      intent.scope = sim::Scope::device;
      intent.is_volatile = true;
    }
    intent.is_mbarrier = intent.is_strong() && (instruction.opcode == "mbarrier" || instruction.opcode == "cp");
    const bool only_arrives = intent.is_mbarrier && !is_load;
    intent.observes = intent.is_strong() && (flow.is_used(op) || op.ordering.acquires) && !only_arrives;
    intent.awaits = intent.observes && flow.is_tested(op);
    if (is_load && !intent.is_strong()) {
      const Op* atomic = intent.decides ? guarded_atomic(program, flow, op) : nullptr;
      intent.peeks = flow.feeds_swap(op) || (atomic != nullptr && checks_again(*atomic));
      intent.checks_first = atomic != nullptr;
    }
    intent.is_widened = op.is_widened_atomic;
  }
  return intents;
}

}  // namespace warpdiff::checks::race
