// Arithmetic on one component of an element, whatever its type. A component travels as its bits, zero-extended.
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
    {"byte", 1},
    {"bool", 1},
    {"text", 1},
    {"int8", 1, true},
    {"uint8", 1},
    {"int16", 2, true},
    {"uint16", 2},
    {"int32", 4, true},
    {"uint32", 4},
    {"int64", 8, true},
    {"uint64", 8},
    {"half", 2, false, 10},
    {"bfloat16", 2, false, 7},
    {"float", 4, false, 23},
    {"double", 8, false, 52},
    {"fp8 e4m3", 1, false, 3},
    {"fp8 e5m2", 1, false, 2},
    {"character", 4},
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

// A component's position among all values of its type, in ascending order. NaNs lie beyond the infinities.
constexpr std::uint64_t ordinal(Scalar scalar, Bits bits) {
  const Bits sign = sign_bit(scalar);
  if (is_float(scalar)) return (bits & sign) != 0 ? ~bits & low_bits(width_of(scalar)) : bits | sign;
  return traits(scalar).is_signed ? bits ^ sign : bits;
}

constexpr Bits from_ordinal(Scalar scalar, std::uint64_t position) {
  const Bits sign = sign_bit(scalar);
  if (is_float(scalar)) return (position & sign) != 0 ? position ^ sign : ~position & low_bits(width_of(scalar));
  return traits(scalar).is_signed ? position ^ sign : position;
}

// Exact for every type, 64-bit integers included.
using Number = long double;
Number to_number(Scalar scalar, Bits bits);

// The nearest value of the type. Integers saturate, and NaN becomes 0.
Bits from_number(Scalar scalar, Number number);

// The same, and quicker.
Bits from_integer(Scalar scalar, std::int64_t number);
Bits from_double(Scalar scalar, double number);

// Calls `visit` with a zero of the unsigned type that is as wide, so that a loop need not ask for each component.
template <class Visit>
auto with_word_of(Scalar scalar, Visit visit) {
  switch (size_of(scalar)) {
    case 1: return visit(std::uint8_t{});
    case 2: return visit(std::uint16_t{});
    case 4: return visit(std::uint32_t{});
    default: return visit(std::uint64_t{});
  }
}

// The shortest text that names the value.
std::string format_scalar(Scalar scalar, Bits bits);

}  // namespace warpdiff::input
