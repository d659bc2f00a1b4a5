// Turns one PTX instruction into ops. Whatever it does not understand is an Error, so nothing runs with a modifier
// ignored. Its message completes "the simulator lacks ...".
#pragma once

#include <initializer_list>
#include <span>

#include "devices/sim/decode/symbols.hpp"
#include "support/error.hpp"

namespace warpdiff::sim {

class Decoder {
 public:
  Decoder(Symbols& symbols, const ptx::Function& function, const ptx::Instruction& instruction);

  const ptx::Instruction& instruction() const { return *op_.instruction; }
  const ptx::Function& function() const { return *op_.function; }
  Symbols& symbols() const { return symbols_; }

  // Each modifier must be taken once.
  bool take(std::string_view modifier);
  bool take_flag(std::string_view modifier, std::uint32_t flag);  // sets it in the op's mode
  std::optional<std::size_t> take_one_of(std::initializer_list<std::string_view> modifiers);
  std::size_t expect_one_of(std::initializer_list<std::string_view> modifiers);
  ptx::Type take_type();  // the first that is left
  ptx::Space take_space();
  std::vector<std::string_view> modifiers_left() const { return modifiers_; }

  // A vector register, or one of 128 bits, appears here as a vector of its components.
  const ptx::Operand& operand(std::size_t index) const;
  std::span<const ptx::Operand> elements(std::size_t index, std::size_t count) const;  // one may lack its braces
  std::size_t operand_count() const { return operands_.size(); }
  void drop_last_operand();
  void expect_operands(std::size_t count) const;

  // Rows of exactly that size. A source may also be a literal, a variable's address, or a register plus
  // a constant.
  Row destination(const ptx::Operand& operand, std::uint8_t size);
  Row source(const ptx::Operand& operand, std::uint8_t size, bool is_float = false);

  // ld, st and cvt accept a register that is wider than their type.
  Row wide_destination(const ptx::Operand& operand, ptx::Type type);
  Row wide_source(const ptx::Operand& operand, ptx::Type type);

  // Builds the op in hand, then finishes it. An instruction may become several, which share its guard.
  Op& op() { return op_; }
  void add_row(Row row);
  void emit(Handler handler, Flow flow = Flow::next);

  // Throws if a modifier is left.
  std::vector<Op> finish();

 private:
  std::optional<Row> register_of(const ptx::Operand& operand);
  Row register_of_size(const ptx::Operand& operand, std::uint8_t size);
  Row emit_sum(Row row, std::int64_t constant);

  Symbols& symbols_;
  std::vector<ptx::Operand> operands_;
  std::vector<std::string_view> modifiers_;
  Op op_;
  std::vector<Op> ops_;
};

// For instructions that are made of simpler ops, which the checks understand.

// An ld or st of `elements` at `base + offset`. It takes the guard and the ordering of the op in hand.
void emit_access(Decoder& decoder, const ptx::Access& access, Row base, std::int64_t offset,
                 std::span<const Row> elements);

// Brings the rows of the clocks that the instruction reads up to date.
void emit_clock_readings(Decoder& decoder);

// A __syncwarp of all lanes.
void emit_warp_barrier(Decoder& decoder);

using Decode = void (*)(Decoder&);
using OpcodeTable = std::unordered_map<std::string_view, Decode>;

// Defined in instructions/.
void add_integer_opcodes(OpcodeTable& table);
void add_bit_opcodes(OpcodeTable& table);
void add_float_opcodes(OpcodeTable& table);
void add_half_opcodes(OpcodeTable& table);
void add_comparison_opcodes(OpcodeTable& table);
void add_move_opcodes(OpcodeTable& table);
void add_conversion_opcodes(OpcodeTable& table);
void add_load_and_store_opcodes(OpcodeTable& table);
void add_atomic_opcodes(OpcodeTable& table);
void add_control_opcodes(OpcodeTable& table);
void add_collective_opcodes(OpcodeTable& table);
void add_video_opcodes(OpcodeTable& table);
void add_matrix_opcodes(OpcodeTable& table);
void add_cache_hint_opcodes(OpcodeTable& table);
void add_call_opcodes(OpcodeTable& table);
void add_waiting_opcodes(OpcodeTable& table);
void add_mbarrier_opcodes(OpcodeTable& table);
void add_async_copy_opcodes(OpcodeTable& table);

}  // namespace warpdiff::sim
