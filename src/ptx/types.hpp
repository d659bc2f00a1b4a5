// PTX's fundamental types and state spaces (PTX ISA, "State Spaces, Types, and Variables").
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace warpdiff::ptx {

enum class Space : std::uint8_t { generic, reg, global, shared, local, constant, param };

std::string_view name_of(Space space);
std::optional<Space> space_named(std::string_view name);

struct Type {
  enum Kind : std::uint8_t { kPredicate, kBits, kUnsigned, kSigned, kFloat, kOtherFloat, kIntegerPair, kOpaque };

  std::string_view name;
  Kind kind = kBits;
  unsigned size = 0;  // in bytes

  bool is_integer() const { return kind == kBits || kind == kUnsigned || kind == kSigned; }
  bool is_float() const { return kind == kFloat || kind == kOtherFloat; }
  bool operator==(const Type&) const = default;
};

// Names are spelled without their dot. kFloat is f32 and f64; the narrow and packed floats are kOtherFloat.
std::optional<Type> type_named(std::string_view name);

}  // namespace warpdiff::ptx
