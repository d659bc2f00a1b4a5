#include "devices/sim/decode/decoder.hpp"

#include <fmt/ranges.h>

#include "devices/sim/execute/warp.hpp"
#include "ptx/printer.hpp"
#include "support/text.hpp"

namespace warpdiff::sim {

Decoder::Decoder(Symbols& symbols, const ptx::Function& function, const ptx::Instruction& instruction)
    : symbols_(symbols),
      operands_(instruction.operands),
      modifiers_(instruction.modifiers.begin(), instruction.modifiers.end()) {
  op_.instruction = &instruction;
  op_.function = &function;
  op_.is_guarded = instruction.guard.has_value();
  if (instruction.guard) op_.guard = source(*instruction.guard, Row::kPredicateSize);
  for (ptx::Operand& operand : operands_) {
    std::vector<ptx::Operand> components = symbols.components_of(operand);
    if (!components.empty()) operand = {.kind = ptx::Operand::kVector, .items = std::move(components)};
  }
}

bool Decoder::take(std::string_view modifier) {
  const auto found = std::find(modifiers_.begin(), modifiers_.end(), modifier);
  if (found == modifiers_.end()) return false;
  modifiers_.erase(found);
  return true;
}

bool Decoder::take_flag(std::string_view modifier, std::uint32_t flag) {
  if (!take(modifier)) return false;
  op_.mode |= flag;
  return true;
}

std::optional<std::size_t> Decoder::take_one_of(std::initializer_list<std::string_view> modifiers) {
  for (std::size_t index = 0; index < modifiers.size(); ++index) {
    if (take(modifiers.begin()[index])) return index;
  }
  return std::nullopt;
}

std::size_t Decoder::expect_one_of(std::initializer_list<std::string_view> modifiers) {
  if (const auto index = take_one_of(modifiers)) return *index;
  throw Error("the form without .{}", fmt::join(modifiers, " or ."));
}

ptx::Type Decoder::take_type() {
  for (const std::string_view modifier : modifiers_) {
    const auto type = ptx::type_named(modifier);
    if (type && take(modifier)) return *type;
  }
  throw Error("this type");
}

ptx::Space Decoder::take_space() {
  for (const std::string_view modifier : modifiers_) {
    const auto space = ptx::space_named(modifier);
    if (space && take(modifier)) return *space;
  }
  return ptx::Space::generic;
}

const ptx::Operand& Decoder::operand(std::size_t index) const {
  if (index >= operand_count()) throw Error("the form with {}", count_of(operand_count(), "operand"));
  return operands_[index];
}

std::span<const ptx::Operand> Decoder::elements(std::size_t index, std::size_t count) const {
  const ptx::Operand& whole = operand(index);
  const std::span items = whole.kind == ptx::Operand::kVector ? std::span(whole.items) : std::span(&whole, 1);
  if (items.size() != count) throw Error("a vector of {} here", count_of(items.size(), "element"));
  return items;
}

void Decoder::drop_last_operand() {
  if (!operands_.empty()) operands_.pop_back();
}

void Decoder::expect_operands(std::size_t count) const {
  if (operand_count() != count) throw Error("the form with {}", count_of(operand_count(), "operand"));
}

std::optional<Row> Decoder::register_of(const ptx::Operand& operand) {
  if (operand.kind != ptx::Operand::kName || operand.value != 0 || operand.has_minus) return std::nullopt;
  std::optional<Row> row = symbols_.find_register(operand.name);
  if (row) row->negated = operand.negated;
  return row;
}

Row Decoder::destination(const ptx::Operand& operand, std::uint8_t size) {
  return as_result(operand.name == "_" ? symbols_.new_row(size) : register_of_size(operand, size));
}

Row Decoder::register_of_size(const ptx::Operand& operand, std::uint8_t size) {
  const std::optional<Row> row = register_of(operand);
  if (!row || row->size != size) throw Error("the operand {}", ptx::print(operand));
  return *row;
}

Row Decoder::source(const ptx::Operand& operand, std::uint8_t size, bool is_float) {
  if (operand.kind == ptx::Operand::kInteger && size == Row::kPredicateSize) {
    return symbols_.constant(operand.value != 0 ? kAllLanes : 0, size);
  }
  if (operand.kind == ptx::Operand::kInteger || operand.kind == ptx::Operand::kFloat32 ||
      operand.kind == ptx::Operand::kFloat64) {
    return symbols_.constant(literal_bits(operand, is_float, size), size);
  }
  if (operand.has_minus) throw Error("the operand {}", ptx::print(operand));
  if (const auto row = operand.value != 0 && !is_float ? symbols_.find_register(operand.name) : std::nullopt) {
    if (row->size == size && size != Row::kPredicateSize) return emit_sum(*row, operand.value);
  }
  if (const Storage* storage = register_of(operand) ? nullptr : symbols_.find_storage(operand.name)) {
    if (!storage->on_stack) return symbols_.constant(symbols_.address_of(*storage) + operand.value, size);
    if (operand.value != 0 || size != sizeof(Address)) throw Error("this address in a recursive function");
    return *storage->on_stack;
  }
  if (const auto function = symbols_.functions().find(operand.name); function != symbols_.functions().end()) {
    return symbols_.constant(function_address(symbols_.module(), *function->second.function), size);
  }
  return operand.name == "_" ? symbols_.new_row(size) : register_of_size(operand, size);
}

// Ahead of the op in hand.
Row Decoder::emit_sum(Row row, std::int64_t constant) {
  const Row sum = symbols_.new_row(row.size);
  const Handler add = [](const Op& op, Warp& warp, LaneMask lanes) {
    for_each_lane(lanes, [&](unsigned lane) { warp.set(op.rows[0], lane, warp.get(op.rows[1], lane) + op.offset); });
  };
  ops_.push_back({.run = add,
                  .is_guarded = op_.is_guarded,
                  .row_count = 2,
                  .rows = {as_result(sum), row},
                  .guard = op_.guard,
                  .offset = constant,
                  .instruction = op_.instruction,
                  .function = op_.function});
  return sum;
}

Row Decoder::wide_destination(const ptx::Operand& operand, ptx::Type type) {
  const std::optional<Row> row = register_of(operand);
  return row && row->size > type.size ? as_result(*row) : destination(operand, type.size);
}

Row Decoder::wide_source(const ptx::Operand& operand, ptx::Type type) {
  const std::optional<Row> row = register_of(operand);
  return row && row->size > type.size ? *row : source(operand, type.size, type.kind == ptx::Type::kFloat);
}

void Decoder::add_row(Row row) {
  if (op_.row_count == Op::kMostRows) throw Error("the form with so many operands");
  op_.rows[op_.row_count++] = row;
}

void Decoder::emit(Handler handler, Flow flow) {
  op_.run = handler;
  op_.flow = flow;
  ops_.push_back(op_);
  op_.row_count = 0;
  op_.more_rows.clear();
  op_.role = Role::none;
  op_.is_pure = false;
}

std::vector<Op> Decoder::finish() {
  if (!modifiers_.empty()) throw Error("the modifier .{}", modifiers_.front());
  return std::move(ops_);
}

}  // namespace warpdiff::sim
