#include "devices/sim/decode/prologue.hpp"

#include <algorithm>

namespace warpdiff::sim {
namespace {

// Where the pure ops end that every thread runs exactly once.
std::uint32_t end_of_opening(const Program& program) {
  auto end = program.entry;
  while (program.ops[end].is_pure && !program.ops[end].is_guarded) ++end;
  for (const Op& op : program.ops) {
    if (op.flow == Flow::branch && op.target >= program.entry) end = std::min(end, op.target);
  }
  return end;
}

}  // namespace

void gather_prologue(Program& program) {
  std::vector<unsigned> writes(program.row_count);
  for (const Op& op : program.ops) for_each_row(op, [&](Row row) { writes[row.id] += row.is_result ? 1 : 0; });
  std::vector<bool> is_fixed(program.row_count);
  is_fixed[Row{}.id] = true;
  for (const auto& [row, bits] : program.constants) is_fixed[row.id] = true;
  for (const auto varies_by : {SpecialRegister::kLaunch, SpecialRegister::kThread}) {
    for (const auto& [row, value_at] : program.special_registers[varies_by]) is_fixed[row.id] = true;
  }

  program.prologue = program.entry;
  std::vector<bool> is_read(program.row_count);
  const auto end = program.ops.begin() + end_of_opening(program);
  for (auto op = program.ops.begin() + program.entry; op != end; ++op) {
    bool can_move = op->role != Role::comparison;  // the search wants to see those
    for_each_row(
        *op, [&](Row row) { can_move &= row.is_result ? writes[row.id] == 1 && !is_read[row.id] : is_fixed[row.id]; });
    for_each_row(*op, [&](Row row) { row.is_result ? is_fixed[row.id] = can_move : is_read[row.id] = true; });
    if (can_move) std::rotate(program.ops.begin() + program.entry++, op, op + 1);
  }
}

}  // namespace warpdiff::sim
