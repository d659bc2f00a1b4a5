// Arithmetic on one component of an element, whatever its type. A component is passed as its bits, zero-extended.
#pragma once

#include <array>
#include <string>

#include <warpdiff/detail/element_type.hpp>

#include "support/bytes.hpp"

namespace warpdiff::input {

using detail::Elements;
using detail::ElementType;
using detail::Scalar;
using Bits = std::uint64_t;

struct ScalarTraits {
  std::string_view name;
  unsigned size;
  bool is_signed = false;      // a signed integer
  unsigned fraction_bits = 0;  // nonzero for a float
};

inline constexpr std::array<ScalarTraits, 18> kScalarTraits{{
    {.name = "byte", .size = 1},
    {.name = "bool", .size = 1},
    {.name = "text", .size = 1},
    {.name = "int8", .size = 1, .is_signed = true},
    {.name = "uint8", .size = 1},
    {.name = "int16", .size = 2, .is_signed = true},
    {.name = "uint16", .size = 2},
    {.name = "int32", .size = 4, .is_signed = true},
    {.name = "uint32", .size = 4},
    {.name = "int64", .size = 8, .is_signed = true},
    {.name = "uint64", .size = 8},
    {.name = "half", .size = 2, .fraction_bits = 10},
    {.name = "bfloat16", .size = 2, .fraction_bits = 7},
    {.name = "float", .size = 4, .fraction_bits = 23},
    {.name = "double", .size = 8, .fraction_bits = 52},
    {.name = "fp8 e4m3", .size = 1, .fraction_bits = 3},
    {.name = "fp8 e5m2", .size = 1, .fraction_bits = 2},
    {.name = "character", .size = 4},
}};

constexpr const ScalarTraits& traits(Scalar scalar) { return kScalarTraits[static_cast<std::size_t>(scalar)]; }
constexpr unsigned size_of(Scalar scalar) { return traits(scalar).size; }
constexpr std::size_t size_of(ElementType type) { return std::size_t{size_of(type.scalar)} * type.components; }
constexpr unsigned width_of(Scalar scalar) { return 8 * size_of(scalar); }
constexpr Bits sign_bit(Scalar scalar) { return Bits{1} << (width_of(scalar) - 1); }
constexpr bool is_float(Scalar scalar) { return traits(scalar).fraction_bits != 0; }
constexpr bool is_integer(Scalar scalar) { return scalar >= Scalar::i8 && scalar <= Scalar::u64; }
constexpr bool is_text(Scalar scalar) { return scalar == Scalar::text || scalar == Scalar::character; }
constexpr bool same_type(ElementType a, ElementType b) { return a.scalar == b.scalar && a.components == b.components; }

inline Bits load(Scalar scalar, const void* components, std::size_t index) {
  const auto* at = static_cast<const std::uint8_t*>(components) + index * size_of(scalar);
  switch (size_of(scalar)) {
    case 1: return *at;
    case 2: return load_unaligned<std::uint16_t>(at);
    case 4: return load_unaligned<std::uint32_t>(at);
    default: return load_unaligned<std::uint64_t>(at);
  }
}

inline void store(Scalar scalar, void* components, std::size_t index, Bits bits) {
  auto* at = static_cast<std::uint8_t*>(components) + index * size_of(scalar);
  switch (size_of(scalar)) {
    case 1: *at = static_cast<std::uint8_t>(bits); break;
    case 2: std::memcpy(at, &bits, 2); break;
    case 4: std::memcpy(at, &bits, 4); break;
    default: std::memcpy(at, &bits, 8);
  }
}

// A component's ordinal: its position among all values of its type, in ascending order. NaNs lie beyond the infinities.
// Both functions use a mask for a float's sign, since the processor could not predict a branch on it.
constexpr std::uint64_t ordinal(Scalar scalar, Bits bits) {
  const Bits sign = sign_bit(scalar);
  if (is_float(scalar)) return bits ^ sign ^ ((sign - 1) & -(bits >> (width_of(scalar) - 1) & 1));
  return traits(scalar).is_signed ? bits ^ sign : bits;
}

constexpr Bits from_ordinal(Scalar scalar, std::uint64_t position) {
  const Bits sign = sign_bit(scalar);
  if (is_float(scalar)) return position ^ sign ^ ((sign - 1) & -(~position >> (width_of(scalar) - 1) & 1));
  return traits(scalar).is_signed ? position ^ sign : position;
}

// Holds a value of any type exactly, even a 64-bit integer.
using Number = long double;
Number to_number(Scalar scalar, Bits bits);

// The nearest value of the type. Integers saturate, and NaN becomes 0.
Bits from_number(Scalar scalar, Number number);

// These give the same results as from_number, and are faster.
Bits from_integer(Scalar scalar, std::int64_t number);
Bits from_double(Scalar scalar, double number);

// Calls `visit` with a zero of the unsigned type of the same width, so that a loop need not test the width each time.
template <class Visit>
auto with_word_of(Scalar scalar, Visit visit) {
  switch (size_of(scalar)) {
    case 1: return visit(std::uint8_t{});
    case 2: return visit(std::uint16_t{});
    case 4: return visit(std::uint32_t{});
    default: return visit(std::uint64_t{});
  }
}

// The shortest text that reads back as the same value.
std::string format_scalar(Scalar scalar, Bits bits);

}  // namespace warpdiff::input
