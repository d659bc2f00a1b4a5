#include "bounds.hpp"

#include <algorithm>
#include <numbers>

#include "float_layout.hpp"
#include "support/error.hpp"

namespace warpdiff::hardware {
namespace {

// Beyond 100 half turns the ISA promises nothing, so any value between -1 and 1 will do.
double log2_of_sine_error(double angle) {
  const double half_turns = std::fabs(angle) / std::numbers::pi;
  if (half_turns <= 2) return -20.5;
  return half_turns <= 100 ? -14.7 : 1;
}

// The ISA gives absolute and relative errors against the exact result. The simulator's result is up to half an ulp from
// that, so half an ulp is added.
double bound_of(const Form& form, double operand, double result, double ulp) {
  const std::string opcode = form.code.substr(0, form.code.find('.'));
  const auto absolute = [&](double exponent) { return std::exp2(exponent) + ulp / 2; };
  const auto relative = [&](double exponent) {
    return std::max(std::exp2(exponent) * std::fabs(result) + ulp / 2, ulp);  // no subnormal can meet a relative bound
  };
  if (form.result_type.starts_with("f16")) return opcode == "ex2" ? relative(-9.9) : absolute(-10.987);
  if (form.result_type.starts_with("bf16")) return opcode == "ex2" ? relative(-7) : absolute(-8);
  // The ISA has no bound for these. The .ftz forms keep 20 bits of the fraction, and the last of them may differ.
  if (form.result_type == "f64") return form.code.find(".ftz") != std::string::npos ? std::ldexp(ulp, 32) : ulp;
  if (opcode == "div" || opcode == "ex2") return 2 * ulp;
  if (opcode == "rcp") return ulp;
  if (opcode == "sqrt") return relative(-23);
  if (opcode == "rsqrt") return relative(-22.9);
  if (opcode == "tanh") return relative(-11);
  if (opcode == "lg2") return operand > 0.5 && operand < 2 ? absolute(-22) : relative(-22);
  if (opcode == "sin" || opcode == "cos") return absolute(log2_of_sine_error(operand));
  throw Error("there is no bound for {}", form.code);
}

}  // namespace

bool is_within_bound(const Form& form, std::uint64_t first_operand, std::uint64_t recorded, std::uint64_t simulated) {
  const FloatLayout layout = layout_of(form.result_type).value();
  for (unsigned shift = 0; shift < layout.count * layout.width(); shift += layout.width()) {
    if (((recorded ^ simulated) >> shift & low_bits(layout.width())) == 0) continue;
    const double on_gpu = layout.value_of(recorded >> shift);
    const double on_simulator = layout.value_of(simulated >> shift);
    if (!std::isfinite(on_gpu) || !std::isfinite(on_simulator) || on_gpu == on_simulator) return false;
    const int exponent = std::max(std::ilogb(on_simulator), 1 - layout.bias());
    const double ulp = std::ldexp(1, exponent - static_cast<int>(layout.fraction_bits));
    if (std::fabs(on_gpu - on_simulator) > bound_of(form, layout.value_of(first_operand >> shift), on_simulator, ulp))
      return false;
  }
  return true;
}

}  // namespace warpdiff::hardware
