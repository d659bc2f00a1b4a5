// One random number, letter or size.
#include <cmath>

#include "input/mutate/generate.hpp"
#include "input/values/utf8.hpp"

namespace warpdiff::input {
namespace {

Bits interesting_integer(const Range& range, Random& random) {
  const Scalar scalar = range.scalar();
  const Bits mask = low_bits(width_of(scalar));
  const bool is_signed = traits(scalar).is_signed;
  const auto magnitude = [&](Bits bits) { return is_signed && (bits & sign_bit(scalar)) != 0 ? -bits & mask : bits; };
  const std::uint64_t reach = std::max(magnitude(range.low()), magnitude(range.high()));
  const std::uint64_t size = random.one_in(2) ? near_round_number(reach, random) : random.skewed_up_to(reach);
  const Bits negated = -size & mask;
  return is_signed && range.contains(negated) && random.one_in(2) ? negated : size & mask;
}

Bits interesting_float(const Range& range, Random& random) {
  const Scalar scalar = range.scalar();
  const Bits infinity = from_double(scalar, INFINITY);
  const Bits smallest_normal = Bits{1} << traits(scalar).fraction_bits;
  const Bits sign = random.one_in(2) ? sign_bit(scalar) : 0;
  switch (random.below(4)) {
    case 0: {
      const std::array<Bits, 8> specials{
          0, 0, 1, smallest_normal - 1, smallest_normal, infinity - 1, infinity, from_double(scalar, NAN)};
      return sign | random.pick(specials);
    }
    case 1: return sign | from_double(scalar, static_cast<double>(random.skewed_up_to(1024)) / 2);
    case 2: {
      const double scale = static_cast<double>(1 << random.below(20)) / 256;
      return sign | from_double(scalar, random.fraction() * scale);
    }
    default: return range.nth(random.up_to(range.span()));  // every exponent is equally likely
  }
}

Bits interesting_letter(Random& random) {
  constexpr std::array<std::uint8_t, 8> kSpecials{0, '\n', ' ', '0', 'a', 0x7f, 0x80, 0xff};
  return random.one_in(4) ? random.pick(kSpecials) : ' ' + random.up_to('~' - ' ');
}

// Characters at which the length in UTF-8 or UTF-16 changes, and those that text handling treats specially.
Bits interesting_character(Random& random) {
  constexpr std::array<Bits, 16> kSpecials{0x80,   0xa0,   0xdf,   0xe9,   0xff,   0x301,  0x7ff,   0x800,
                                           0x2028, 0xd7ff, 0xe000, 0xfeff, 0xfffd, 0xffff, 0x10000, kLastCharacter};
  return random.one_in(2) ? random.pick(kSpecials) : interesting_letter(random);
}

// Each length of UTF-8 is equally likely.
Bits uniform_character(const Range& range, Random& random) {
  constexpr std::array<Bits, 5> kStarts{0, 0x80, 0x800, 0x10000, kLastCharacter + 1};
  const std::size_t length = random.below(4);
  return range.nth(kStarts[length] + random.below(kStarts[length + 1] - kStarts[length]));
}

}  // namespace

std::uint64_t near_round_number(std::uint64_t max, Random& random) {
  const std::uint64_t unit = std::uint64_t{1} << std::min<std::uint64_t>(random.up_to(std::bit_width(max)), 63);
  const std::uint64_t multiple = random.one_in(2) ? 1 : 1 + random.skewed_up_to(max / unit);
  return unit * multiple + random.below(3) - 1;
}

Bits uniform_component(const Range& range, Random& random) {
  if (range.alphabet() != nullptr) return static_cast<unsigned char>(random.pick(*range.alphabet()));
  if (range.is_size())
    return generate_size({.min = range.low(), .max = range.high(), .multiple = range.step()}, random);
  const Scalar scalar = range.scalar();
  if (scalar == Scalar::character) return uniform_character(range, random);
  if (is_float(scalar)) {
    const Number low = to_number(scalar, range.low());
    const Number width = to_number(scalar, range.high()) - low;
    if (std::isfinite(width)) return range.clamp(from_number(scalar, low + width * random.fraction()));
  }
  return range.nth(random.up_to(range.span()));
}

UniformComponents::UniformComponents(const Range& range) : range_(range) {
  const Scalar scalar = range.scalar();
  if (range.alphabet() != nullptr || range.is_size() || scalar == Scalar::character) return;
  kind_ = kByOrdinal;
  if (!is_float(scalar)) return;
  const Number low = to_number(scalar, range.low());
  const Number width = to_number(scalar, range.high()) - low;
  if (!std::isfinite(width)) return;
  low_ = static_cast<double>(low);
  width_ = static_cast<double>(width);
  kind_ = std::isfinite(width_) ? kByNumber : kOther;
}

Bits generate_component(const Range& range, Random& random) {
  if (range.alphabet() != nullptr || range.is_size()) return uniform_component(range, random);
  const Elements& specials = range.specials();
  if (specials.count != 0 && random.one_in(4)) return load(range.scalar(), specials.data, random.below(specials.count));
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
      if (range.scalar() == Scalar::text) return interesting_letter(random);
      if (range.scalar() == Scalar::character) return interesting_character(random);
      bits = is_float(range.scalar()) ? interesting_float(range, random) : interesting_integer(range, random);
  }
  return range.contains(bits) ? bits : uniform_component(range, random);
}

std::size_t generate_size(const Sizes& sizes, Random& random) {
  // A case takes time in proportion to its size. Sizes past this span are rare, or they would take most of the time.
  constexpr std::size_t kCheapSpan = 4096;
  std::size_t span = sizes.max - sizes.min;
  if (span == 0) return sizes.min;
  if (random.one_in(32)) return sizes.clamp(sizes.max - std::min(random.skewed_up_to(2), span));
  if (span > kCheapSpan && !random.one_in(4)) span = kCheapSpan;
  if (random.one_in(4)) return sizes.clamp(near_round_number(sizes.min + span, random));
  return sizes.min + random.skewed_up_to(span / sizes.multiple) * sizes.multiple;
}

}  // namespace warpdiff::input
