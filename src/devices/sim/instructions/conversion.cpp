// cvt has hundreds of forms. All but the commonest share one handler, which converts through long double, since that
// holds every source value exactly.
#include <algorithm>

#include "devices/sim/instructions/common_conversions.hpp"
#include "devices/sim/instructions/narrow_floats.hpp"

namespace warpdiff::sim {
namespace {

using Exact = long double;
using ptx::Type;
static_assert(std::numeric_limits<Exact>::digits >= 64);

// The type of one element of the source or the result.
struct ScalarType {
  Type::Kind kind;
  std::uint8_t width;
  std::uint8_t exponent_bits;  // these two are for floats
  bool has_infinity;

  Format format() const { return {exponent_bits, static_cast<std::uint8_t>(width - 1 - exponent_bits), has_infinity}; }
  bool is_float() const { return kind == Type::kFloat || kind == Type::kOtherFloat; }
  std::uint64_t extended(std::uint64_t bits) const {
    return kind == Type::kSigned ? sign_extend(bits, width) : bits & low_bits(width);
  }
};

// Packed into Op::offset.
struct Conversion {
  ScalarType to;
  ScalarType from;
};

ScalarType scalar_type_of(Type type) {
  if (type.is_integer()) return {.kind = type.kind, .width = static_cast<std::uint8_t>(8 * type.size)};
  const Format wide_format = type.size == 4 ? Format{8, 23} : Format{11, 52};
  const Format format = type.kind == Type::kFloat ? wide_format : format_of(type);
  return {.kind = type.kind,
          .width = static_cast<std::uint8_t>(format.width()),
          .exponent_bits = format.exponent_bits,
          .has_infinity = format.has_infinity};
}

Exact value_of(std::uint64_t bits, ScalarType from, Mode mode) {
  switch (from.kind) {
    case Type::kOtherFloat: return widened(bits, from.format());
    case Type::kFloat:
      if (from.width == 64) return std::bit_cast<double>(bits);
      return flushed(mode, std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
    case Type::kSigned: return sign_extend(bits, from.width);
    default: return from.extended(bits);
  }
}

std::uint64_t saturated_integer(Exact value, Conversion conversion) {
  const unsigned width = conversion.to.width;
  // PTX ISA, "cvt": NaN gives 0, or the top bit alone where either side has 64 bits.
  if (std::isnan(value))
    return conversion.from.width == 64 || width == 64 ? conversion.to.extended(1ULL << (width - 1)) : 0;
  if (conversion.to.kind != Type::kSigned)
    return static_cast<std::uint64_t>(std::clamp<Exact>(value, 0, low_bits(width)));
  const Exact highest = low_bits(width - 1);
  return static_cast<std::int64_t>(std::clamp(value, -highest - 1, highest));
}

// Rounds to odd, so that a second rounding gives the same result as a single rounding would.
double rounded_to_odd(Exact value) {
  const auto near = static_cast<double>(value);
  if (near == value || std::bit_cast<std::uint64_t>(near) % 2 != 0) return near;
  return std::nextafter(near, value > near ? INFINITY : -INFINITY);
}

std::uint64_t float_bits(Exact value, ScalarType to, Mode mode) {
  if (to.width == 64) return std::bit_cast<std::uint64_t>(finished(mode, static_cast<double>(value)));
  if (to.width == 32) {
    return std::bit_cast<std::uint32_t>(finished(mode, static_cast<float>(value), [&] { return value; }));
  }
  if (mode.has(kSaturate)) value = saturated(value);
  if (mode.has(kRelu) && value <= 0) value = 0;
  const std::uint32_t bits = narrowed(rounded_to_odd(value), to.format(), rounding_of(mode), mode.has(kStaysFinite));
  return to.format() == kTf32 ? bits << (32 - to.width) : bits;
}

// Most conversions turn a NaN into the canonical NaN of the result's type. This returns the bits for those that do not.
std::optional<std::uint64_t> special_nan(std::uint64_t bits, Conversion conversion, Mode mode) {
  const auto [to, from] = conversion;
  if (!to.is_float() || mode.has(kSaturate)) return std::nullopt;
  if (rounding_of(mode) == Rounding::ties_away) {  // ptxas does this one with integer arithmetic
    constexpr std::uint64_t kUnit = 1 << 13;
    return bits / kUnit * kUnit - (mode.has(kStaysFinite) ? kUnit : 0);
  }
  const bool is_move = to.kind == Type::kFloat && to.exponent_bits == from.exponent_bits;
  if (is_move && !mode.has(kFlushToZero | kRoundToInteger)) return bits << (to.width - from.width);
  if (to.width != 64 && from.width != 64) return std::nullopt;
  if (from.width == 32 && mode.has(kFlushToZero)) bits = low_bits(31);
  const unsigned fraction_bits = to.format().fraction_bits;
  const std::uint64_t payload = bits << (64 - from.format().fraction_bits) >> (64 - fraction_bits);
  const std::uint64_t sign = (bits >> (from.width - 1) & 1) << (to.width - 1);
  return sign | low_bits(to.exponent_bits + 1) << (fraction_bits - 1) | payload;
}

std::uint64_t converted(std::uint64_t bits, Conversion conversion, Mode mode) {
  Exact value = value_of(bits, conversion.from, mode);
  if (const auto nan = std::isnan(value) ? special_nan(bits, conversion, mode) : std::nullopt) return *nan;
  if (mode.has(kRoundToInteger)) value = std::rint(value);
  return conversion.to.is_float() ? float_bits(value, conversion.to, mode) : saturated_integer(value, conversion);
}

void convert(const Op& op, Warp& warp, LaneMask lanes) {
  const auto conversion = std::bit_cast<Conversion>(op.offset);
  const Mode mode{op.mode};
  const HostRounding rounding(mode);
  for_each_lane(lanes, [&](unsigned lane) {
    const std::uint64_t low = warp.get(op.registers[op.register_count - 1], lane);
    std::uint64_t result = converted(low, conversion, mode);
    if (mode.has(kPair)) {
      const std::uint64_t high =
          op.register_count == 3 ? warp.get(op.registers[1], lane) : low >> conversion.from.width;
      result |= converted(high, conversion, mode) << conversion.to.width;
    }
    warp.set(op.registers[0], lane, result);
  });
}

// `To` and `From` are as wide as the registers, which may be wider than the types.
template <class To, class From>
void convert_integer(const Op& op, Warp& warp, LaneMask lanes) {
  const auto extension = [](ScalarType type) {
    const auto kept = static_cast<To>(low_bits(type.width));
    const auto sign = static_cast<To>(type.kind == Type::kSigned ? 1ULL << (type.width - 1) : 0);
    return [=](To bits) { return static_cast<To>(((bits & kept) ^ sign) - sign); };
  };
  const auto conversion = std::bit_cast<Conversion>(op.offset);
  write_each_lane<To>(
      warp, op.registers[0], lanes,
      [to = extension(conversion.to), from = extension(conversion.from),
       values = warp.values<From>(op.registers[1])](unsigned lane) { return to(from(static_cast<To>(values[lane]))); });
}

Handler integer_conversion(const Op& op) {
  Handler handler = nullptr;
  with_register(op.registers[0], [&]<class To>(To) {
    with_register(op.registers[1], [&]<class From>(From) { handler = vectorised<convert_integer<To, From>>(); });
  });
  return handler;
}

Handler handler_for(const Op& op, Type to, Type from) {
  if (to.is_integer() && from.is_integer() && op.mode == 0) return integer_conversion(op);
  const bool fills_registers = op.registers[0].size == to.size && op.registers[1].size == from.size &&
                               op.registers[op.register_count - 1].size == from.size;
  const Handler common = fills_registers ? common_conversion(to, from, {op.mode}) : nullptr;
  return common != nullptr ? common : convert;
}

// The Mode is the index of the type in the list in `pack`, which has two types for each width, the unsigned one first.
std::uint32_t packed(Mode mode, std::int32_t high, std::int32_t low, std::uint32_t rest) {
  const unsigned width = 2U << mode.bits / 2;
  const std::int32_t least = mode.has(1) ? -(1 << (width - 1)) : 0;
  std::uint64_t bits = rest;
  for (const std::int32_t value : {high, low}) {
    bits = bits << width | (std::clamp(value, least, least + (1 << width) - 1) & low_bits(width));
  }
  return bits;
}

void pack(Decoder& d) {
  using S32 = std::int32_t;
  d.op().mode = d.expect_one_of({"u2", "s2", "u4", "s4", "u8", "s8", "u16", "s16"});
  d.expect_one_of({"sat"});
  d.expect_one_of({"s32"});
  if (!d.take("b32")) return lanewise(d, [](Mode mode, S32 a, S32 b) { return packed(mode, a, b, 0); });
  lanewise(d, [](Mode mode, S32 a, S32 b, std::uint32_t c) { return packed(mode, a, b, c); });
}

void cvt(Decoder& d) {
  if (d.take("pack")) return pack(d);
  const Type to = d.take_type();
  const Type from = d.take_type();
  if (from.name == "tf32") throw unknown_type(from);
  d.op().offset = std::bit_cast<std::int64_t>(Conversion{.to = scalar_type_of(to), .from = scalar_type_of(from)});
  if (const auto rounding = d.take_one_of({"rni", "rzi", "rmi", "rpi"})) {
    d.op().mode = kRoundToInteger | *rounding;
  } else if (!to.is_integer()) {
    take_rounding(d);
  }
  if (to.name == "tf32") d.take_flag("rna", static_cast<std::uint32_t>(Rounding::ties_away));
  d.take_flag("ftz", to.name == "f16" ? 0 : kFlushToZero);  // a GPU ignores .ftz in a conversion to f16
  d.take_flag("sat", kSaturate);
  if (to.kind == Type::kOtherFloat) {
    d.take_flag("relu", kRelu);
    d.take_flag("satfinite", kStaysFinite);
  }
  if (to.name.ends_with("x2")) d.op().mode |= kPair;
  d.expect_operands(to.name.ends_with("x2") && !from.name.ends_with("x2") ? 3 : 2);
  d.add_register(d.wide_destination(d.operand(0), to));
  for (std::size_t index = 1; index < d.operand_count(); ++index) d.add_register(d.wide_source(d.operand(index), from));
  d.op().is_pure = true;
  d.emit(handler_for(d.op(), to, from));
}

}  // namespace

void add_conversion_opcodes(OpcodeTable& table) { table.insert({{"cvt", cvt}}); }

}  // namespace warpdiff::sim
