#include "input/generate.hpp"

#include <cmath>

namespace warpdiff::input {
namespace {

// A multiple of a power of two, or its neighbour: warps, blocks, tiles and integer types all end at one.
std::uint64_t near_round_number(std::uint64_t max, Random& random) {
  const std::uint64_t unit = std::uint64_t{1} << std::min<std::uint64_t>(random.up_to(std::bit_width(max)), 63);
  const std::uint64_t multiple = random.one_in(2) ? 1 : 1 + random.skewed_up_to(max / unit);
  return unit * multiple + random.below(3) - 1;
}

Bits remarkable_integer(const Range& range, Random& random) {
  const Scalar scalar = range.scalar();
  const Bits mask = low_bits(width_of(scalar));
  const bool is_signed = traits(scalar).is_signed;
  const auto magnitude = [&](Bits bits) { return is_signed && (bits & sign_bit(scalar)) != 0 ? -bits & mask : bits; };
  const std::uint64_t reach = std::max(magnitude(range.low()), magnitude(range.high()));
  const std::uint64_t size = random.one_in(2) ? near_round_number(reach, random) : random.skewed_up_to(reach);
  const Bits negated = -size & mask;
  return is_signed && range.contains(negated) && random.one_in(2) ? negated : size & mask;
}

Bits remarkable_float(const Range& range, Random& random) {
  const Scalar scalar = range.scalar();
  const Bits infinity = from_number(scalar, INFINITY);
  const Bits smallest_normal = Bits{1} << traits(scalar).fraction_bits;
  const Bits sign = random.one_in(2) ? sign_bit(scalar) : 0;
  switch (random.below(4)) {
    case 0: {
      const std::array<Bits, 8> specials{
          0, 0, 1, smallest_normal - 1, smallest_normal, infinity - 1, infinity, from_number(scalar, NAN)};
      return sign | random.pick(specials);
    }
    case 1: return sign | from_number(scalar, static_cast<double>(random.skewed_up_to(1024)) / 2);
    case 2: return sign | from_number(scalar, std::ldexp(random.fraction(), static_cast<int>(random.below(20)) - 8));
    default: return range.nth(random.up_to(range.span()));  // every exponent is equally likely
  }
}

Bits remarkable_letter(Random& random) {
  constexpr std::array<std::uint8_t, 8> kSpecials{0, '\n', ' ', '0', 'a', 0x7f, 0x80, 0xff};
  return random.one_in(4) ? random.pick(kSpecials) : ' ' + random.up_to('~' - ' ');
}

}  // namespace

Bits uniform_component(const Range& range, Random& random) {
  if (range.alphabet() != nullptr) return static_cast<unsigned char>(random.pick(*range.alphabet()));
  const Scalar scalar = range.scalar();
  if (is_float(scalar)) {
    const Number low = to_number(scalar, range.low());
    const Number width = to_number(scalar, range.high()) - low;
    if (std::isfinite(width)) return range.clamp(from_number(scalar, low + width * random.fraction()));
  }
  return range.nth(random.up_to(range.span()));
}

Bits generate_component(const Range& range, Random& random) {
  if (range.alphabet() != nullptr) return uniform_component(range, random);
  Bits bits = 0;
  switch (random.below(8)) {
    case 0: return range.simplest();
    case 1: {
      const std::uint64_t inset = random.one_in(2) ? 0 : std::min(random.skewed_up_to(4), range.span());
      return range.nth(random.one_in(2) ? inset : range.span() - inset);
    }
    case 2:
    case 3: return uniform_component(range, random);
    default:
      if (range.scalar() == Scalar::text) return remarkable_letter(random);
      bits = is_float(range.scalar()) ? remarkable_float(range, random) : remarkable_integer(range, random);
  }
  return range.contains(bits) ? bits : uniform_component(range, random);
}

std::size_t generate_size(const Domain& domain, Random& random) {
  const std::size_t span = domain.max_size - domain.min_size;
  if (span == 0) return domain.min_size;
  if (random.one_in(32)) return domain.max_size - std::min(random.skewed_up_to(2), span);
  if (random.one_in(4)) return std::clamp(near_round_number(domain.max_size, random), domain.min_size, domain.max_size);
  return domain.min_size + random.skewed_up_to(span);
}

void resize_randomly(const Domain& domain, std::size_t size, Random& random, Value& value) {
  const std::size_t kept = value.size();
  value.data.resize(size * size_of(domain.type));
  if (size <= kept) return;

  const auto fill = [&](auto make) {
    for_each_component(domain, value, kept,
                       [&](const Range& range, std::size_t index) { value.set_component(index, make(range, index)); });
  };
  const std::size_t stride = domain.type.components;
  switch (random.below(6)) {
    case 0: return fill([](const Range& range, std::size_t) { return range.simplest(); });
    case 1: return fill([&](const Range& range, std::size_t) { return generate_component(range, random); });
    case 2: {  // a short period gives runs and ties
      const std::size_t period = (1 + random.skewed_up_to(7)) * stride;
      return fill([&](const Range& range, std::size_t index) {
        return index < period ? generate_component(range, random) : value.component(index - period);
      });
    }
    case 3:  // a ramp
      return fill([&](const Range& range, std::size_t index) {
        const Bits bits = from_number(range.scalar(), static_cast<Number>(index / stride % 65536));  // NOLINT
        return range.contains(bits) ? bits : uniform_component(range, random);
      });
    default: return fill([&](const Range& range, std::size_t) { return uniform_component(range, random); });
  }
}

void generate(const Domain& domain, Random& random, Value& value) {
  if (domain.shape == Shape::choice) return take_option(domain, random.below(domain.option_count), value);
  value.data.clear();
  if (domain.shape == Shape::array) return resize_randomly(domain, generate_size(domain, random), random, value);
  value.data.resize(size_of(domain.type));
  for_each_component(domain, value, 0, [&](const Range& range, std::size_t index) {
    value.set_component(index, generate_component(range, random));
  });
}

}  // namespace warpdiff::input
