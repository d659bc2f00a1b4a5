// Throws an Error for a draw that cannot be made.
#include <cmath>

#include "input/values/domain.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace warpdiff::input {
namespace {

void validate_bounds(const Domain& domain) {
  const Scalar scalar = domain.type.scalar;
  for (std::size_t component = 0; component < domain.type.components; ++component) {
    const Bits low = load(scalar, domain.low, component);
    const Bits high = load(scalar, domain.high, component);
    if (to_number(scalar, low) <= to_number(scalar, high)) continue;
    throw Error("the draw {} has an impossible range: {} to {}", quote(domain.name), format_scalar(scalar, low),
                format_scalar(scalar, high));
  }
}

void validate_small_floats(const Domain& domain) {
  const Scalar scalar = domain.type.scalar;
  if (!is_float(scalar) || is_ordered(domain)) {
    throw Error("the draw {} leaves out numbers near zero, which only a draw of unordered floats can",
                quote(domain.name));
  }
  const Number held = to_number(scalar, from_double(scalar, domain.least_magnitude));
  if (!(domain.least_magnitude >= 0) || std::isinf(held) || (held > 1 && 2 * held < domain.least_magnitude)) {
    throw Error("the draw {} has an impossible least magnitude for the type {}: {}", quote(domain.name),
                traits(scalar).name, domain.least_magnitude);
  }
  for (std::size_t component = 0; component < domain.type.components; ++component) {
    const Range range(domain, component);
    if (!range.is_empty()) continue;
    throw Error("the draw {} has no value from {} to {} with a magnitude of at least {}", quote(domain.name),
                format_scalar(scalar, load(scalar, domain.low, component)),
                format_scalar(scalar, load(scalar, domain.high, component)),
                format_scalar(scalar, range.least_magnitude()));
  }
}

// Sizes are unsigned, so a negative one arrives as a huge one.
void validate_sizes(const Domain& domain, std::int64_t min, std::int64_t max) {
  if (min < 0 || min > max) {
    throw Error("the draw {} has an impossible range of sizes: {} to {}", quote(domain.name), min, max);
  }
  const auto multiple = static_cast<std::int64_t>(domain.multiple);
  if (multiple != 1 && (multiple <= 0 || max - max % multiple < min)) {
    throw Error("the draw {} has no size from {} to {} that is a multiple of {}", quote(domain.name), min, max,
                multiple);
  }
}

void validate_array(const Domain& domain) {
  const bool is_plain = !is_ordered(domain) && domain.type.scalar != Scalar::character;
  const std::size_t limit = is_plain ? kMaxRecipeBytes : kMaxListedBytes;
  if (domain.max_size > limit / size_of(domain.type)) {
    throw Error("the draw {} may have {}, which is past the limit of {} for such a draw", quote(domain.name),
                count_of(domain.max_size, "element"),
                is_plain ? fmt::format("{} GiB", limit >> 30) : fmt::format("{} MiB", limit >> 20));
  }
  if (domain.is_distinct && sizes_of(domain).min > sizes_of(domain).max) {
    throw Error("the draw {} needs {}, and its range has fewer", quote(domain.name),
                count_of(sizes_of(domain).min, "distinct value"));
  }
}

void validate_list(const Domain& domain) {
  validate(*domain.row);
  if (domain.max_size > kMaxRows) {
    throw Error("the draw {} may have {}, which is past the limit of {}", quote(domain.name),
                count_of(domain.max_size, "row"), count_of(kMaxRows, "row"));
  }
  if (domain.max_size * domain.row->min_size * size_of(domain.type) > kMaxListedBytes) {
    throw Error("the draw {} may have {} of at least {}, which is past the limit of {} MiB for a list",
                quote(domain.name), count_of(domain.max_size, "row"), count_of(domain.row->min_size, "element"),
                kMaxListedBytes >> 20);
  }
}

// A quick test that nearly every draw passes. The checks that can say what is wrong take many times as long.
bool passes_quick_check(const Domain& domain) {
  constexpr std::size_t kPlainSize = 1 << 20;
  for (const char letter : domain.name) {
    if (letter <= '$') return false;
  }
  const bool is_plain = domain.shape <= Shape::array && domain.alphabet == nullptr && !domain.is_size &&
                        !domain.is_distinct && domain.multiple == 1 && domain.min_size <= domain.max_size &&
                        domain.max_size <= kPlainSize && domain.type.components <= 4 && !omits_small_floats(domain);
  if (!is_plain || domain.low == nullptr) return is_plain;
  const Scalar scalar = domain.type.scalar;
  return is_integer(scalar) && domain.type.components == 1 &&
         ordinal(scalar, load(scalar, domain.low, 0)) <= ordinal(scalar, load(scalar, domain.high, 0));
}

[[gnu::noinline]] void validate_fully(const Domain& domain) {
  if (domain.name.starts_with('$') || domain.name.find('#') != std::string_view::npos) {
    throw Error("the draw {} needs another name: a leading $ and any # are reserved", quote(domain.name));
  }
  if (domain.shape == Shape::choice && domain.option_count == 0) {
    throw Error("the draw {} has no options to pick from", quote(domain.name));
  }
  if (domain.alphabet != nullptr && domain.alphabet->empty()) {
    throw Error("the draw {} has an empty alphabet", quote(domain.name));
  }
  if (domain.is_size) {
    validate_sizes(domain, load_unaligned<std::int64_t>(domain.low), load_unaligned<std::int64_t>(domain.high));
  } else if (domain.low != nullptr) {
    validate_bounds(domain);
  }
  if (omits_small_floats(domain)) validate_small_floats(domain);
  if (domain.shape != Shape::array && domain.shape != Shape::list) return;
  validate_sizes(domain, static_cast<std::int64_t>(domain.min_size), static_cast<std::int64_t>(domain.max_size));
  if (domain.shape == Shape::array) {
    validate_array(domain);
  } else {
    validate_list(domain);
  }
}

}  // namespace

void validate(const Domain& domain) {
  if (!passes_quick_check(domain)) validate_fully(domain);
}

}  // namespace warpdiff::input
