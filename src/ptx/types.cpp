#include "ptx/types.hpp"

#include <array>

namespace warpdiff::ptx {
namespace {

constexpr std::array<std::string_view, 7> kSpaceNames{"generic", "reg", "global", "shared", "local", "const", "param"};

constexpr std::array<Type, 28> kTypes{{
    {"pred", Type::kPredicate, 1},    {"b8", Type::kBits, 1},           {"b16", Type::kBits, 2},
    {"b32", Type::kBits, 4},          {"b64", Type::kBits, 8},          {"b128", Type::kOpaque, 16},
    {"u8", Type::kUnsigned, 1},       {"u16", Type::kUnsigned, 2},      {"u32", Type::kUnsigned, 4},
    {"u64", Type::kUnsigned, 8},      {"s8", Type::kSigned, 1},         {"s16", Type::kSigned, 2},
    {"s32", Type::kSigned, 4},        {"s64", Type::kSigned, 8},        {"f32", Type::kFloat, 4},
    {"f64", Type::kFloat, 8},         {"f16", Type::kOtherFloat, 2},    {"f16x2", Type::kOtherFloat, 4},
    {"bf16", Type::kOtherFloat, 2},   {"bf16x2", Type::kOtherFloat, 4}, {"tf32", Type::kOtherFloat, 4},
    {"e4m3x2", Type::kOtherFloat, 2}, {"e5m2x2", Type::kOtherFloat, 2}, {"u16x2", Type::kIntegerPair, 4},
    {"s16x2", Type::kIntegerPair, 4}, {"texref", Type::kOpaque, 8},     {"surfref", Type::kOpaque, 8},
    {"samplerref", Type::kOpaque, 8},
}};

}  // namespace

std::string_view name_of(Space space) { return kSpaceNames[static_cast<std::size_t>(space)]; }

std::optional<Space> space_named(std::string_view name) {
  if (name == "shared::cta") return Space::shared;
  if (name == "param::entry" || name == "param::func") return Space::param;
  for (std::size_t index = 1; index < kSpaceNames.size(); ++index) {
    if (kSpaceNames[index] == name) return static_cast<Space>(index);
  }
  return std::nullopt;
}

std::optional<Type> type_named(std::string_view name) {
  for (const Type& type : kTypes) {
    if (type.name == name) return type;
  }
  return std::nullopt;
}

}  // namespace warpdiff::ptx
