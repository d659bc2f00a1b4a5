// Simpler values of one number or letter.
#include <cmath>

#include "input/shrink/shrink_passes.hpp"
#include "input/values/decimal.hpp"
#include "input/values/simplicity.hpp"

namespace warpdiff::input {
namespace {

// Proposes ever simpler floats, for as long as one is accepted.
class FloatLowering {
 public:
  FloatLowering(Scalar scalar, Bits bits, const std::function<bool(Bits)>& propose)
      : scalar_(scalar), bits_(bits), propose_(propose) {}

  void run() {
    while (take_round_number() || (std::isfinite(number()) && (is_small_whole() ? lower_whole() : lower_decimal()))) {
    }
  }

 private:
  Number number() const { return to_number(scalar_, bits_); }
  Number sign() const { return std::signbit(number()) ? -1 : 1; }
  bool is_small_whole() const { return complexity(scalar_, bits_).tier == 0; }

  bool take(Number simpler) {
    const Bits candidate = from_number(scalar_, simpler);
    if (!(complexity(scalar_, candidate) < complexity(scalar_, bits_)) || !propose_(candidate)) return false;
    bits_ = candidate;
    return true;
  }

  bool take_round_number() {
    const Number whole = std::trunc(number());
    const Number largest = to_number(scalar_, from_number(scalar_, INFINITY) - 1);
    for (const Number simpler :
         {Number{0}, Number{1}, Number{-1}, -Number{0}, std::fabs(number()), whole, whole + sign()}) {
      if (take(simpler)) return true;
    }
    if (std::fabs(number()) >= kFirstUnreadableWhole && take(sign() * (kFirstUnreadableWhole - 1))) return true;
    if (std::isfinite(number())) return take(sign() / 10) || take(sign() / 2);
    return take(sign() * largest) || take(INFINITY) || take(-INFINITY) || take(NAN);
  }

  bool lower_whole() {
    const Bits before = bits_;
    search_down(1, static_cast<std::uint64_t>(std::fabs(number())),
                [&](std::uint64_t magnitude) { return take(sign() * magnitude); });
    return bits_ != before;
  }

  bool lower_decimal() {
    const Bits before = bits_;
    const Decimal start = shortest_decimal(scalar_, bits_);
    const auto take_decimal = [&](std::uint64_t significand, int digits, int exponent) {
      return take(sign() * Decimal{.significand = significand, .digits = digits, .exponent = exponent}.value());
    };
    std::uint64_t least = 1;  // the least significand with that many digits
    for (int digits = 1; digits < start.digits; ++digits) least *= 10;
    int digits = 1;
    for (std::uint64_t unit = least; unit > 1; unit /= 10, ++digits) {
      const std::uint64_t cut = start.significand / unit;
      if (take_decimal(cut, digits, start.exponent) || take_decimal(cut + 1, digits, start.exponent)) return true;
    }
    // Moves the exponent towards 0, so that 9e+19 comes next after 1e+20, and 0.001 after 0.0009.
    const int direction = start.exponent < 0 ? -1 : 1;
    search_down(0, std::abs(start.exponent), [&](std::uint64_t decade) {
      return take_decimal(direction < 0 ? least : 10 * least - 1, start.digits, direction * static_cast<int>(decade));
    });
    if (bits_ != before) return true;
    search_down(least, start.significand,
                [&](std::uint64_t significand) { return take_decimal(significand, start.digits, start.exponent); });
    return bits_ != before;
  }

  Scalar scalar_;
  Bits bits_;
  const std::function<bool(Bits)>& propose_;
};

}  // namespace

void lower_number(Scalar scalar, Bits bits, Bits simplest, const std::function<bool(Bits)>& propose) {
  if (is_float(scalar)) {
    if (bits != 0 && !(bits != simplest && propose(simplest))) FloatLowering(scalar, bits, propose).run();
    return;
  }
  const Complexity now = complexity(scalar, bits);
  if (bits == simplest) return;
  const bool negative = now.negative && !propose(with_magnitude(scalar, now.magnitude, false));
  // A special value, such as -1 beside 5 to 9, may lie on the other side of zero.
  if (negative && propose(simplest)) return;
  search_down(std::min(complexity(scalar, simplest).magnitude, now.magnitude), now.magnitude,
              [&](std::uint64_t magnitude) { return propose(with_magnitude(scalar, magnitude, negative)); });
}

}  // namespace warpdiff::input
