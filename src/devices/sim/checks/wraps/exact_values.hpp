// What integer registers would hold if 32-bit arithmetic did not wrap. Only sums, products and conversions are
// followed, since offsets are made of those. Any other result, such as that of a mask or an xor, is taken to be as
// intended.
//
// PTX does not say whether a 32-bit value is signed until it is widened. So a value past 2^31 has not wrapped yet: it
// has once it is widened to another number than the exact one.
#pragma once

#include <memory>
#include <unordered_map>

#include "devices/sim/execute/warp.hpp"

namespace warpdiff::checks::wraps {

// An op whose exact result did not fit.
struct Overflow {
  const sim::Op* op = nullptr;
  std::int64_t exact = 0;
};

// One lane's value.
struct ExactValue {
  std::int64_t exact = 0;
  Overflow past_signed;    // where it first left the range of int
  Overflow past_unsigned;  // where it first needed more than 32 bits
  bool is_read_as_unsigned = false;
  // It has been through a division or a shift to the right, as a hash is on its way to an index.
  bool is_reduced = false;

  const Overflow& cause() const {
    return is_read_as_unsigned && past_unsigned.op != nullptr ? past_unsigned : past_signed;
  }
};

class ExactValues {
 public:
  void begin_launch(const sim::DecodedKernel& kernel);

  // Called before the lanes run the op.
  void follow(const sim::Op& op, sim::Warp& warp, sim::LaneMask lanes);

  // The lanes of a register whose exact value is not what it holds. A 32-bit register is read as signed.
  struct Register {
    sim::LaneMask lanes = 0;
    std::array<ExactValue, kWarpSize> values;
  };
  // Null if it has no such lane.
  const Register* find(const sim::Warp& warp, sim::RegisterRef reg);

 private:
  enum class Operation : std::uint8_t {
    none,
    copy,
    select,
    negate,
    add,
    subtract,
    multiply,
    multiply_add,
    shift_left,
    join_bits,  // an `or`, which compilers use for a sum without carries
    low_word,   // an `and`, which they use for a conversion to unsigned
    divide,
    remainder,
    shift_right
  };

  struct Rule {
    Operation operation = Operation::none;
    bool is_unsigned = false;     // how its sources are read
    bool narrows_source = false;  // it reads only the low 32 bits of its first source
  };

  struct Number {
    std::int64_t actual = 0;
    ExactValue value;
  };

  using Registers = std::vector<std::unique_ptr<Register>>;  // by id
  using Sources = std::array<const Register*, 3>;

  static Rule rule_of(const sim::Op& op);
  static std::int64_t apply(const Rule& rule, unsigned result_size, std::int64_t a, std::int64_t b, std::int64_t c);
  static Number read(const Rule& rule, const sim::Op& op, sim::Warp& warp, unsigned lane, const Sources& sources,
                     unsigned index);
  static std::optional<ExactValue> result_of(Rule rule, const sim::Op& op, sim::Warp& warp, unsigned lane,
                                             const Sources& sources);
  static sim::LaneMask lanes_to_follow(const Rule& rule, const sim::Op& op, sim::Warp& warp, const Sources& sources);
  Registers& registers_of(const sim::Warp& warp);

  const sim::DecodedKernel* kernel_ = nullptr;
  std::unordered_map<const sim::DecodedKernel*, std::vector<Rule>> rules_by_kernel_;
  const Rule* rules_ = nullptr;  // by pc
  Registers of_launch_;          // those that a block's first warp computes for all
  std::unordered_map<const sim::Warp*, Registers> of_warps_;
  const sim::Warp* latest_warp_ = nullptr;
  Registers* latest_registers_ = nullptr;
};

}  // namespace warpdiff::checks::wraps
