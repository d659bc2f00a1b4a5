#include "input/values/pattern_loops.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "support/wide_vectors.hpp"

namespace warpdiff::input {
namespace {

// Stores `element(index)` for each index below `count`.
template <class Element>
void store_each(std::uint8_t* to, std::size_t count, Element element) {
  run_with_wide_vectors([=] {
    for (std::size_t index = 0; index < count; ++index) {
      const auto word = element(index);
      std::memcpy(to + index * sizeof word, &word, sizeof word);
    }
  });
}

// The upper half of the product of a word and a factor of up to 2^32, without a 128-bit type, which has no vectors.
std::uint64_t scale_word(std::uint64_t word, std::uint64_t factor) {
  return ((word >> 32) * factor + ((word & UINT32_MAX) * factor >> 32)) >> 32;
}

// Converts between bits and ordinals, as scalar.hpp does, but without branches.
template <class Word>
class Ordinals {
 public:
  explicit Ordinals(Scalar scalar)
      : sign_(is_float(scalar) || traits(scalar).is_signed ? static_cast<Word>(sign_bit(scalar)) : 0),
        if_negative_(is_float(scalar) ? static_cast<Word>(~sign_) : 0) {}

  Word of(Word bits) const { return bits ^ sign_ ^ ((bits & sign_) != 0 ? if_negative_ : 0); }
  Word bits_at(Word position) const { return position ^ sign_ ^ ((position & sign_) != 0 ? 0 : if_negative_); }

 private:
  Word sign_;
  Word if_negative_;  // the other bits that are inverted in a negative number
};

template <class Word>
class SegmentLoops {
 public:
  SegmentLoops(Scalar scalar, const Segment& segment, std::uint8_t* to)
      : scalar_(scalar), segment_(segment), to_(to), ordinals_(scalar) {}

  bool expand() const {
    switch (segment_.pattern) {
      case Pattern::choose: return choose();
      case Pattern::uniform: return is_float(scalar_) ? uniform_floats() : uniform_integers();
      case Pattern::ramp: return step_through_ramp(1);
      case Pattern::scatter: return step_through_ramp(kScatterPrime);
      default: return false;
    }
  }

 private:
  Word bound(std::size_t index) const { return load_unaligned<Word>(&segment_.elements[index * sizeof(Word)]); }
  __uint128_t choices() const { return __uint128_t{ordinals_.of(bound(1))} - ordinals_.of(bound(0)) + 1; }

  // The indices come first, a block at a time, since few processors load a vector's elements quickly from anywhere.
  bool choose() const {
    const std::uint8_t* listed = segment_.elements.data();
    const std::uint64_t options = segment_.elements.size() / sizeof(Word);
    if (options > UINT32_MAX) return false;
    std::array<std::uint32_t, 256> indices;
    for (std::uint64_t done = 0; done < segment_.count; done += indices.size()) {
      const std::size_t count = std::min<std::uint64_t>(indices.size(), segment_.count - done);
      store_each(
          reinterpret_cast<std::uint8_t*>(indices.data()), count,
          [seed = segment_.seed, start = segment_.skip + done, options](std::size_t index) {
            return static_cast<std::uint32_t>(scale_word(random_word(seed, start + index), options & UINT32_MAX));
          });
      std::uint8_t* block = to_ + done * sizeof(Word);
      for (std::size_t index = 0; index < count; ++index)
        std::memcpy(block + index * sizeof(Word), listed + indices[index] * sizeof(Word), sizeof(Word));
    }
    return true;
  }

  bool uniform_integers() const {
    const auto store_scaled = [&](auto scale) {
      store_each(to_, segment_.count,
                 [seed = segment_.seed, start = segment_.skip, ordinals = ordinals_, first = ordinals_.of(bound(0)),
                  scale](std::size_t index) {
                   return ordinals.bits_at(static_cast<Word>(first + scale(random_word(seed, start + index))));
                 });
    };
    if constexpr (sizeof(Word) < sizeof(std::uint64_t)) {
      store_scaled(
          [factor = static_cast<std::uint64_t>(choices())](std::uint64_t word) { return scale_word(word, factor); });
    } else {
      store_scaled(
          [factor = choices()](std::uint64_t word) { return static_cast<std::uint64_t>(word * factor >> 64); });
    }
    return true;
  }

  // This file is compiled without contraction, so each product is rounded before the sum.
  bool uniform_floats() const {
    if constexpr (sizeof(Word) < sizeof(float)) {
      return false;
    } else {
      using Float = std::conditional_t<sizeof(Word) == sizeof(float), float, double>;
      const double low = std::bit_cast<Float>(bound(0));
      const double high = std::bit_cast<Float>(bound(1));
      if (!std::isfinite(low) || !std::isfinite(high)) return uniform_integers();
      store_each(to_, segment_.count,
                 [seed = segment_.seed, start = segment_.skip, ordinals = ordinals_, first = ordinals_.of(bound(0)),
                  last = ordinals_.of(bound(1)), low, high](std::size_t index) {
                   const double share = static_cast<double>(random_word(seed, start + index) >> 11) * 0x1p-53;
                   const Word position =
                       ordinals.of(std::bit_cast<Word>(static_cast<Float>(low * (1 - share) + high * share)));
                   return ordinals.bits_at(std::min(std::max(position, first), last));
                 });
      return true;
    }
  }

  // An element is `place * choices / period` past the lower bound, where `place` is its position times `factor`, modulo
  // the period. This keeps that quotient and its remainder up to date, and so divides only at the start.
  bool step_through_ramp(std::uint64_t factor) const {
    const std::uint64_t period = segment_.seed;
    const __uint128_t all = choices();
    const auto divided = [&](std::uint64_t place) {
      return std::pair(static_cast<std::uint64_t>(place * all / period),
                       static_cast<std::uint64_t>(place * all % period));
    };
    const std::uint64_t step = factor % period;
    const auto [quotient_step, remainder_step] = divided(step);
    auto place = static_cast<std::uint64_t>(__uint128_t{segment_.skip} * step % period);
    auto [quotient, remainder] = divided(place);
    const Ordinals<Word> ordinals = ordinals_;
    const Word first = ordinals.of(bound(0));
    std::uint8_t* const end = to_ + segment_.count * sizeof(Word);
    for (std::uint8_t* next = to_; next != end; next += sizeof(Word)) {
      const Word bits = ordinals.bits_at(static_cast<Word>(first + quotient));
      std::memcpy(next, &bits, sizeof bits);
      // Masks take the place of branches, which the processor could not predict.
      const std::uint64_t carries = -std::uint64_t{remainder + remainder_step >= period};
      const std::uint64_t wraps = -std::uint64_t{place + step >= period};
      remainder += remainder_step - (period & carries);
      place += step - (period & wraps);
      quotient += quotient_step - carries - (static_cast<std::uint64_t>(all) & wraps);
    }
    return true;
  }

  Scalar scalar_;
  const Segment& segment_;
  std::uint8_t* to_;
  Ordinals<Word> ordinals_;
};

}  // namespace

bool expand_in_loop(ElementType type, const Segment& segment, std::uint8_t* to) {
  return type.components == 1 && with_word_of(type.scalar, [&]<class Word>(Word /*zero*/) {
           return SegmentLoops<Word>(type.scalar, segment, to).expand();
         });
}

}  // namespace warpdiff::input
