// Mutation that is guided by comparisons: it tries to turn one operand of a comparison into the other.
#pragma once

#include <optional>

#include "input/mutate/mutators.hpp"
#include "input/mutate/operands.hpp"

namespace warpdiff::input {

// One edit of one draw. If one operand occurs in the parent, the other operand is written in its place. Otherwise the
// case may have computed the operand. Then the difference of the two is added to a number or a size, or the other
// operand is copied to a random place.
class Steering {
 public:
  // The parent must have a draw, and `all` must not be empty.
  Steering(const Input& parent, std::span<const Operands> all, Random& random, Random& style);

  std::size_t position() const { return position_; }

  // Edits the draw at `position`, which must already have the parent's value.
  void apply(Mutation& mutation) const;

 private:
  // Bytes to write into a value's listed elements.
  struct Patch {
    std::size_t offset;
    std::size_t size;
    Bits found;
    Bits written;
  };

  bool choose_operands(std::span<const Operands> all, Random& random);
  bool locate(const Input& parent, Random& random, Random& style);
  std::optional<Patch> find_element(const Value& value, Random& random) const;
  std::optional<Patch> find_bytes(const Value& value, Random& random) const;
  std::optional<Patch> find_one_byte(const Value& value, Random& random) const;

  void apply_patch(Mutation& m) const;
  bool shift_size(Mutation& m) const;
  void shift_component(Mutation& m) const;
  void copy_into_component(Mutation& m) const;
  void copy_as_bytes(Mutation& m) const;

  Number number(Bits operand, Scalar destination) const;
  Bits nearest(Bits operand, Scalar destination) const;
  std::optional<Bits> exactly(Bits operand, Scalar destination) const;
  std::size_t narrowest_width() const;

  Scalar scalar_ = Scalar::u32;  // of the operands; unsigned for integers
  Bits from_ = 0;
  Bits to_ = 0;
  std::size_t position_ = 0;
  std::size_t row_ = 0;
  std::optional<Patch> patch_;
  bool is_size_ = false;  // the draw has `from_` elements or rows
};

}  // namespace warpdiff::input
