// cvt among the integers, f32 and f64. It has hundreds of forms, so one handler takes each value through a type that
// holds all of them exactly.
#include <algorithm>

#include "sim/instructions/float_modes.hpp"

namespace warpdiff::sim {
namespace {

using Exact = long double;
using ptx::Type;

enum Rounding : std::uint8_t { kNone, kToEven, kTowardZero, kDown, kUp };

// Packed into Op::offset.
struct Conversion {
  Type::Kind to_kind, from_kind;
  std::uint8_t to_size, from_size;
  Rounding to_whole;
  std::array<std::uint8_t, 3> unused;
};

std::uint64_t extended(std::uint64_t bits, Type::Kind kind, unsigned size) {
  return kind == Type::kSigned ? sign_extend(bits, 8 * size) : bits & low_bits(8 * size);
}

Exact value_of(std::uint64_t bits, const Conversion& how, Mode mode) {
  if (how.from_kind == Type::kFloat) {
    if (how.from_size == 8) return std::bit_cast<double>(bits);
    return flushed(mode, std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
  }
  bits = extended(bits, how.from_kind, how.from_size);
  return how.from_kind == Type::kSigned ? static_cast<Exact>(static_cast<std::int64_t>(bits))
                                        : static_cast<Exact>(bits);
}

Exact rounded(Exact value, Rounding rounding) {
  switch (rounding) {
    case kToEven: return std::nearbyint(value);
    case kTowardZero: return std::trunc(value);
    case kDown: return std::floor(value);
    case kUp: return std::ceil(value);
    default: return value;
  }
}

std::uint64_t saturated_integer(Exact value, const Conversion& how) {
  const unsigned width = 8 * how.to_size;
  // PTX ISA, "cvt": NaN gives 0, or the top bit alone where either side has 64 bits.
  if (std::isnan(value))
    return how.from_size == 8 || how.to_size == 8 ? extended(1ULL << (width - 1), how.to_kind, how.to_size) : 0;
  if (how.to_kind != Type::kSigned) return static_cast<std::uint64_t>(std::clamp<Exact>(value, 0, low_bits(width)));
  const Exact highest = low_bits(width - 1);
  return static_cast<std::int64_t>(std::clamp(value, -highest - 1, highest));
}

void convert_through_exact(const Op& op, Warp& warp, LaneMask lanes) {
  const auto how = std::bit_cast<Conversion>(op.offset);
  const Mode mode{op.mode};
  for_each_lane(lanes, [&](unsigned lane) {
    const Exact value = rounded(value_of(warp.get(op.rows[1], lane), how, mode), how.to_whole);
    warp.set(op.rows[0], lane,
             how.to_kind != Type::kFloat ? saturated_integer(value, how)
             : how.to_size == 8          ? std::bit_cast<std::uint64_t>(finished(mode, static_cast<double>(value)))
                                         : std::bit_cast<std::uint32_t>(finished(mode, static_cast<float>(value))));
  });
}

void convert_integer(const Op& op, Warp& warp, LaneMask lanes) {
  const auto how = std::bit_cast<Conversion>(op.offset);
  for_each_lane(lanes, [&](unsigned lane) {
    const std::uint64_t value = extended(warp.get(op.rows[1], lane), how.from_kind, how.from_size);
    warp.set(op.rows[0], lane, extended(value, how.to_kind, how.to_size));
  });
}

void cvt(Decoder& d) {
  const Type to = d.take_type();
  const Type from = d.take_type();
  for (const Type type : {to, from}) {
    if (!type.is_integer() && type.kind != Type::kFloat) throw unknown_type(type);
  }
  const auto to_whole = d.take_one_of({"rni", "rzi", "rmi", "rpi"});
  d.take("rn");
  take_float_modes(d);
  d.expect_operands(2);
  d.add_row(d.wide_destination(d.operand(0), to));
  d.add_row(d.wide_source(d.operand(1), from));
  d.op().offset = std::bit_cast<std::int64_t>(Conversion{to.kind,
                                                         from.kind,
                                                         static_cast<std::uint8_t>(to.size),
                                                         static_cast<std::uint8_t>(from.size),
                                                         to_whole ? static_cast<Rounding>(*to_whole + 1) : kNone,
                                                         {}});
  d.emit(to.is_integer() && from.is_integer() && d.op().mode == 0 ? convert_integer : convert_through_exact);
}

}  // namespace

void add_conversion_opcodes(OpcodeTable& table) { table.insert({{"cvt", cvt}}); }

}  // namespace warpdiff::sim
