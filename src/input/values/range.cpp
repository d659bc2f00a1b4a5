#include "input/values/range.hpp"

#include <cmath>

#include "input/values/simplicity.hpp"
#include "input/values/utf8.hpp"

namespace warpdiff::input {

Sizes restricted_sizes_of(const Domain& domain) {
  Sizes sizes{.min = domain.min_size, .max = domain.max_size, .multiple = domain.is_size ? 1 : domain.multiple};
  if (domain.is_distinct) {
    const Range range(domain, 0);
    const Scalar scalar = range.scalar();
    const bool has_both_zeros = is_float(scalar) && range.contains(0) && range.contains(sign_bit(scalar));
    const std::uint64_t others = range.span() - (has_both_zeros ? 1 : 0);
    if (others < sizes.max) sizes.max = others + 1;
  }
  if (sizes.multiple == 1) return sizes;
  return {.min = align_up(sizes.min, sizes.multiple),
          .max = sizes.max - sizes.max % sizes.multiple,
          .multiple = sizes.multiple};
}

Range::Range(const Domain& domain, std::size_t component_index)
    : domain_(domain),
      scalar_(domain.type.scalar),
      is_interval_(domain.alphabet == nullptr && domain.specials.count == 0 && step() == 1 &&
                   scalar_ != Scalar::character),
      last_(scalar_ == Scalar::boolean ? 1 : low_bits(width_of(scalar_))) {
  if (domain.low != nullptr) {
    const std::size_t component = domain.type.components == 1 ? 0 : component_index % domain.type.components;
    const std::uint64_t low = ordinal(scalar_, load(scalar_, domain.low, component));
    const std::uint64_t high = ordinal(scalar_, load(scalar_, domain.high, component));
    first_ = std::min(low, high);  // 0 to -0 is a valid range
    last_ = std::max(low, high);
    if (step() != 1) {
      first_ = align_up(first_, step());
      last_ -= last_ % step();
    }
  } else if (scalar_ == Scalar::character) {
    last_ = kLastCharacter;
  } else if (is_ordered(domain) && is_float(scalar_)) {  // NaN has no place in an order
    first_ = ordinal(scalar_, from_number(scalar_, -INFINITY));
    last_ = ordinal(scalar_, from_number(scalar_, INFINITY));
  }
  if (omits_small_floats(domain)) [[unlikely]]
    omit_small_floats();
}

// Afterwards both bounds are values of the range, unless it is empty.
void Range::omit_small_floats() {
  is_interval_ = false;
  if (domain_.omits_denormals) least_magnitude_ = Bits{1} << traits(scalar_).fraction_bits;
  if (omits_zero())
    least_magnitude_ = std::max({least_magnitude_, from_double(scalar_, domain_.least_magnitude), Bits{1}});
  const Bits sign = sign_bit(scalar_);
  if (is_too_small(low())) first_ = ordinal(scalar_, (low() & sign) != 0 && !omits_zero() ? sign : least_magnitude_);
  if (is_too_small(high()))
    last_ = ordinal(scalar_, (high() & sign) == 0 && !omits_zero() ? 0 : sign | least_magnitude_);
}

bool Range::is_too_small(Bits bits) const {
  const Bits magnitude = bits & ~sign_bit(scalar_);
  return magnitude < least_magnitude_ && (magnitude != 0 || omits_zero());
}

bool Range::contains_irregular(Bits bits) const {
  if (alphabet() != nullptr) return alphabet()->find(static_cast<char>(bits)) != std::string_view::npos;
  if (scalar_ == Scalar::character) return is_character(bits);
  if (spans(bits) && !is_too_small(bits)) return bits % step() == 0;
  for (std::size_t index = 0; index < specials().count; ++index) {
    if (load(scalar_, specials().data, index) == bits) return true;
  }
  return false;
}

bool Range::surely_contains(ByteView block) const {
  if (!is_interval_ || domain_.type.components != 1) return false;
  if (block.size() == size_of(scalar_)) return spans(load(scalar_, block.data(), 0));
  return with_word_of(scalar_, [&]<class Word>(Word /*zero*/) {
    // `ordinal`, in a form that compilers vectorise.
    const auto flip_always = static_cast<Word>(ordinal(scalar_, 0));
    const auto flip_negative = static_cast<Word>(is_float(scalar_) ? sign_bit(scalar_) - 1 : 0);
    const auto first = static_cast<Word>(first_);
    const auto most = static_cast<Word>(span());
    Word outside = 0;
    for (std::size_t index = 0; index < block.size() / sizeof(Word); ++index) {
      const auto bits = load_unaligned<Word>(&block[index * sizeof(Word)]);
      const Word flip = flip_always | (static_cast<std::make_signed_t<Word>>(bits) < 0 ? flip_negative : 0);
      outside |= static_cast<Word>((bits ^ flip) - first) > most ? 1 : 0;
    }
    return outside == 0;
  });
}

bool Range::covers(Bits low, Bits high) const {
  if (least_magnitude_ != 0 && ordinal(scalar_, low) < ordinal(scalar_, least_magnitude_) &&
      ordinal(scalar_, high) > ordinal(scalar_, sign_bit(scalar_) | least_magnitude_))
    return false;
  if (alphabet() == nullptr) return spans(low) && spans(high) && scalar_ != Scalar::character;
  while (low <= high && contains(low)) ++low;
  return low > high;
}

Bits Range::clamp(Bits bits) const {
  if (contains(bits)) return bits;
  if (alphabet() == nullptr) {
    if (!spans(bits)) return ordinal(scalar_, bits) < first_ ? low() : high();
    if (is_too_small(bits)) return (bits & sign_bit(scalar_)) | (omits_zero() ? least_magnitude_ : 0);
    return scalar_ == Scalar::character ? kFirstSurrogate - 1 : bits - bits % step();
  }
  for (std::uint64_t rank = complexity(Scalar::text, bits).magnitude; rank-- > 0;) {
    const Bits letter = with_magnitude(Scalar::text, rank, /*negative=*/false);
    if (contains(letter)) return letter;
  }
  return simplest();
}

Bits Range::simplest() const {
  if (alphabet() == nullptr) return clamp(simplest_bits(scalar_));
  const auto rank = [](char letter) { return complexity(Scalar::text, static_cast<unsigned char>(letter)); };
  return static_cast<unsigned char>(
      *std::min_element(alphabet()->begin(), alphabet()->end(), [&](char a, char b) { return rank(a) < rank(b); }));
}

}  // namespace warpdiff::input
