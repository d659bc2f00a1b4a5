// The tolerance that follows from the error of a plain reference (warpdiff::tolerance_from).
#include <cmath>

#include <warpdiff/detail/bridge.hpp>

#include "harness/target/difference.hpp"
#include "harness/target/in_case.hpp"
#include "support/text.hpp"

namespace warpdiff::detail {
namespace {

// The largest relative error of one rounding.
input::Number unit_roundoff(Scalar scalar) {
  return std::ldexp(input::Number{0.5}, -static_cast<int>(input::traits(scalar).fraction_bits));
}

void require_usable_references(const Elements& plain, const Elements& exact, double sum_of_terms, Scalar sum,
                               double factor) {
  if (!input::is_float(plain.type.scalar) || !input::is_float(sum))
    throw Error("tolerance_from needs a plain reference that gives floats");
  if (plain.count != exact.count || plain.type.components != exact.type.components) {
    throw Error("tolerance_from has {} from the plain reference, and {} from the exact one",
                count_of(plain.count * plain.type.components, "number"), exact.count * exact.type.components);
  }
  if (!(factor > 0) || std::isinf(factor)) throw Error("tolerance_from has an impossible factor: {}", factor);
  if (sum_of_terms < 0) throw Error("tolerance_from has a negative sum of magnitudes: {}", sum_of_terms);
}

}  // namespace

Tolerance tolerance_from(const Elements& plain, const Elements& exact, double sum_of_terms, Scalar sum, double factor) {
  Tolerance tolerance;
  harness::in_case([&](harness::CaseRun&) {
    require_usable_references(plain, exact, sum_of_terms, sum, factor);
    const Scalar scalar = plain.type.scalar;
    const input::Number roundoff = unit_roundoff(scalar);
    input::Number error = input::to_number(scalar, /*bits=*/1);  // the step between denormals
    for (std::size_t component = 0; component < plain.count * plain.type.components; ++component) {
      const input::Number rounded = input::to_number(scalar, harness::bits_at(plain, component));
      const input::Number wanted = input::to_number(exact.type.scalar, harness::bits_at(exact, component));
      // An infinite tolerance would let every other element pass.
      if (!std::isfinite(rounded) || !std::isfinite(wanted)) continue;
      error = std::max({error, std::fabs(rounded - wanted), roundoff * std::fabs(wanted)});
    }
    if (std::isfinite(sum_of_terms)) error += unit_roundoff(sum) * sum_of_terms;
    tolerance.abs = static_cast<double>(factor * error);
  });
  return tolerance;
}

}  // namespace warpdiff::detail
