#include "input/values/decimal.hpp"

#include <fmt/format.h>

#include <cmath>

namespace warpdiff::input {
namespace {

Decimal rounded(double magnitude, int digits) {
  const std::string text = fmt::format("{:.{}e}", magnitude, digits - 1);
  const std::size_t mark = text.find('e');
  Decimal decimal{.significand = 0, .digits = digits, .exponent = std::stoi(text.substr(mark + 1))};
  for (std::size_t at = 0; at < mark; ++at) {
    if (text[at] != '.') decimal.significand = 10 * decimal.significand + (text[at] - '0');
  }
  return decimal;
}

}  // namespace

double Decimal::value() const {
  return std::strtod(fmt::format("{}e{}", significand, exponent - digits + 1).c_str(), nullptr);
}

Decimal shortest_decimal(Scalar scalar, Bits bits) {
  constexpr int kEnoughForADouble = 17;
  const Bits positive = bits & ~sign_bit(scalar);
  const auto magnitude = static_cast<double>(to_number(scalar, positive));
  for (int digits = 1;; ++digits) {
    const Decimal decimal = rounded(magnitude, digits);
    if (digits == kEnoughForADouble || from_number(scalar, decimal.value()) == positive) return decimal;
  }
}

}  // namespace warpdiff::input
