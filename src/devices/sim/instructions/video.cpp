// PTX ISA, "Video Instructions". GPUs since sm_70 lack nearly all of them, so ptxas builds them from other
// instructions. Where that gives other results than the ISA describes, the simulator follows the GPU.
#include <algorithm>

#include "devices/sim/instructions/lanewise.hpp"

namespace warpdiff::sim {
namespace {

using S64 = std::int64_t;
using U32 = std::uint32_t;

enum VideoOperation : std::uint8_t {
  kAdd,
  kSubtract,
  kAverage,
  kDistance,
  kMin,
  kMax,
  kShiftLeft,
  kShiftRight,
  kMultiply,
  kEqual,
  kUnequal,
  kLess,
  kAtMost,
  kGreater,
  kAtLeast,
};

// How the result of the operation is then combined with the operand c.
enum SecondaryOperation : std::uint8_t { kNone, kAccumulate, kLeast, kGreatest };

// Packed into Op::offset. In a scalar instruction, each selector is a BitField. In a SIMD instruction, each hexadecimal
// digit of a source's selector picks one of the fields of a and b, and the result's selector is a mask of fields.
struct Video {
  VideoOperation operation;
  SecondaryOperation secondary;
  std::array<std::uint16_t, 3> selectors;  // of d, a and b
};

struct BitField {
  std::uint8_t shift;
  std::uint8_t width;
};

constexpr U32 kSignedResult = 1;
constexpr U32 kSignedA = 1 << 1;
constexpr U32 kSignedB = 1 << 2;
constexpr U32 kSaturates = 1 << 3;
constexpr U32 kWraps = 1 << 4;
constexpr U32 kNegatesProduct = 1 << 5;
constexpr U32 kNegatesAddend = 1 << 6;
constexpr U32 kPlusOne = 1 << 7;
constexpr U32 kScalesBy7 = 1 << 8;
constexpr U32 kScalesBy15 = 1 << 9;

S64 extended(std::uint64_t bits, unsigned width, bool is_signed) {
  return is_signed ? sign_extend(bits, width) : static_cast<S64>(bits & low_bits(width));
}

S64 highest(unsigned width, bool is_signed) { return static_cast<S64>(low_bits(is_signed ? width - 1 : width)); }

S64 clamped(S64 value, unsigned width, bool is_signed) {
  return std::clamp(value, is_signed ? -highest(width, true) - 1 : 0, highest(width, is_signed));
}

S64 primary(VideoOperation operation, Mode mode, S64 a, S64 b) {
  const S64 count = mode.has(kWraps) ? b & 31 : std::min<S64>(b, 32);
  switch (operation) {
    case kAdd: return a + b;
    case kSubtract: return a - b;
    case kAverage: return (a + b + (a + b >= 0 ? 1 : 0)) >> 1;
    case kDistance: return std::abs(a - b);
    case kMin: return std::min(a, b);
    case kMax: return std::max(a, b);
    case kShiftLeft: return static_cast<S64>(static_cast<std::uint64_t>(a) << count);
    case kShiftRight: return a >> count;
    case kEqual: return S64{a == b};
    case kUnequal: return S64{a != b};
    case kLess: return S64{a < b};
    case kAtMost: return S64{a <= b};
    case kGreater: return S64{a > b};
    default: return S64{a >= b};
  }
}

// On a GPU, whole words and c are signed here whatever their types.
U32 multiply_add(Mode mode, S64 a, S64 b, U32 c) {
  S64 sum = sign_extend(a, 32) * sign_extend(b, 32);
  if (mode.has(kNegatesProduct)) sum = -sum;
  sum += (mode.has(kNegatesAddend) ? -sign_extend(c, 32) : sign_extend(c, 32)) + (mode.has(kPlusOne) ? 1 : 0);
  const bool is_signed = mode.has(kSignedA | kSignedB | kNegatesProduct | kNegatesAddend);
  unsigned scale = 0;
  if (mode.has(kScalesBy7)) scale = 7;
  if (mode.has(kScalesBy15)) scale = 15;
  sum = is_signed ? sum >> scale : static_cast<S64>(static_cast<std::uint64_t>(sum) >> scale);
  return mode.has(kSaturates) ? clamped(sum, 32, is_signed) : sum;
}

bool is_shift(VideoOperation operation) { return operation == kShiftLeft || operation == kShiftRight; }

// On a GPU, a shift saturates to 32 bits, whatever the width of the field. In the other operations, a negative value
// becomes the maximum of a narrow field, and an unsigned 32-bit result has no upper limit.
S64 saturated(VideoOperation operation, S64 value, unsigned width, bool is_signed) {
  if (is_shift(operation)) return clamped(sign_extend(value, 34), 32, is_signed);
  if (width < 32) return value < 0 ? highest(width, is_signed) : std::min(value, highest(width, is_signed));
  return is_signed ? clamped(value, width, is_signed) : std::max<S64>(value, 0);
}

U32 scalar(const Video& video, Mode mode, U32 a, U32 b, U32 c) {
  const auto [to, first, second] = std::bit_cast<std::array<BitField, 3>>(video.selectors);
  const S64 x = extended(a >> first.shift, first.width, mode.has(kSignedA));
  const S64 y = extended(b >> second.shift, second.width, mode.has(kSignedB));
  if (video.operation == kMultiply) return multiply_add(mode, x, y, c);
  const bool is_signed = mode.has(video.operation >= kEqual ? kSignedA : kSignedResult);
  S64 value = primary(video.operation, mode, x, y);
  if (mode.has(kSaturates)) value = saturated(video.operation, value, to.width, is_signed);
  if (video.secondary == kAccumulate) return value + c;
  if (video.secondary == kNone) {
    const U32 mask = low_bits(to.width) << to.shift;
    const bool stays = to.shift == 16 && to.width == 16;  // on a GPU, .h1 gets the result's upper half
    return (static_cast<U32>(value) << (stays ? 0 : to.shift) & mask) | (c & ~mask);
  }
  // On a GPU, the results of these operations have been cut to signed 32-bit values by now.
  if (video.operation <= kSubtract || (is_shift(video.operation) && mode.has(kSaturates)))
    value = sign_extend(value, 32);
  const bool is_less = is_signed ? value < sign_extend(c, 32) : static_cast<std::uint64_t>(value) < c;
  return is_less == (video.secondary == kLeast) ? value : c;
}

template <unsigned kFields>
U32 simd(const Video& video, Mode mode, U32 a, U32 b, U32 c) {
  constexpr unsigned kBits = 32 / kFields;
  U32 result = c;
  for (unsigned index = 0; index < kFields; ++index) {
    if ((video.selectors[0] >> index & 1) == 0) continue;
    const auto field = [&](U32 selector, U32 sign) {
      return extended((std::uint64_t{b} << 32 | a) >> (selector >> 4 * index & 15) * kBits, kBits, mode.has(sign));
    };
    S64 value =
        primary(video.operation, mode, field(video.selectors[1], kSignedA), field(video.selectors[2], kSignedB));
    if (mode.has(kSaturates)) value = clamped(value, kBits, mode.has(kSignedResult));
    const U32 mask = low_bits(kBits) << index * kBits;
    result = video.secondary == kAccumulate ? result + value : (result & ~mask) | (value << index * kBits & mask);
  }
  return result;
}

// registers: d, a, b and c.
template <U32 (*kCompute)(const Video&, Mode, U32, U32, U32)>
void run_video(const Op& op, Warp& warp, LaneMask lanes) {
  const auto video = std::bit_cast<Video>(op.offset);
  for_each_lane(lanes, [&](unsigned lane) {
    const auto operand = [&](unsigned index) { return warp.values<U32>(op.registers[index])[lane]; };
    warp.set(op.registers[0], lane, kCompute(video, {op.mode}, operand(1), operand(2), operand(3)));
  });
}

// `suffix` is the selector of an operand, such as "b1" for r.b1. It may be empty.
std::uint16_t scalar_selector(std::string_view suffix) {
  constexpr std::array<std::pair<std::string_view, BitField>, 7> kFields{{{"", {0, 32}},
                                                                          {"b0", {0, 8}},
                                                                          {"b1", {8, 8}},
                                                                          {"b2", {16, 8}},
                                                                          {"b3", {24, 8}},
                                                                          {"h0", {0, 16}},
                                                                          {"h1", {16, 16}}}};
  for (const auto& [name, field] : kFields) {
    if (name == suffix) return std::bit_cast<std::uint16_t>(field);
  }
  throw Error("the selector .{}", suffix);
}

std::uint16_t simd_selector(std::string_view suffix, unsigned fields, std::size_t operand) {
  if (suffix.empty() && fields == 2) suffix = operand == 2 ? "h32" : "h10";
  if (suffix.empty()) suffix = operand == 2 ? "b7654" : "b3210";
  bool is_valid = suffix[0] == (fields == 2 ? 'h' : 'b') && (operand == 0 || suffix.size() == fields + 1);
  unsigned selector = 0;
  for (const char digit : suffix.substr(1)) {
    const unsigned field = digit - '0';
    is_valid = is_valid && field < (operand == 0 ? fields : 2 * fields);
    if (is_valid) selector = operand == 0 ? selector | 1 << field : selector << 4 | field;
  }
  if (!is_valid) throw Error("the selector .{}", suffix);
  return selector;
}

// Takes the selector off the operand's name. What is left may be a vector's component, or a special register.
std::string take_suffix(ptx::Operand& operand) {
  const std::size_t dot = operand.name.rfind('.');
  if (dot == std::string::npos || operand.name.size() < dot + 3) return "";
  std::string suffix = operand.name.substr(dot + 1);
  operand.name.resize(dot);
  return suffix;
}

void take_modes(Decoder& d, VideoOperation operation) {
  for (const U32 sign : {kSignedResult, kSignedA, kSignedB}) {
    if (sign == kSignedResult && operation >= kEqual) continue;
    const ptx::Type type = d.take_type();
    if (!type.is_integer() || type.size != 4) throw unknown_type(type);
    if (type.kind == ptx::Type::kSigned) d.op().mode |= sign;
  }
  d.take_flag("sat", kSaturates);
  if (is_shift(operation) && !d.take_flag("wrap", kWraps)) d.expect_one_of({"clamp"});
  if (operation != kMultiply) return;
  d.take_flag("po", kPlusOne);
  if (!d.take_flag("shr7", kScalesBy7)) d.take_flag("shr15", kScalesBy15);
}

// A scalar instruction has one field.
void decode_video(Decoder& d, VideoOperation operation, unsigned fields) {
  if (operation == kEqual)
    operation = static_cast<VideoOperation>(kEqual + d.expect_one_of({"eq", "ne", "lt", "le", "gt", "ge"}));
  take_modes(d, operation);
  Video video{.operation = operation, .secondary = d.take("add") ? kAccumulate : kNone};
  if (const auto min_or_max = fields == 1 ? d.take_one_of({"min", "max"}) : std::nullopt) {
    video.secondary = *min_or_max == 0 ? kLeast : kGreatest;
  }
  if (fields != 1 || d.operand_count() != 3) d.expect_operands(4);
  for (std::size_t index = 0; index < d.operand_count(); ++index) {
    ptx::Operand operand = d.operand(index);
    if (index < video.selectors.size()) {
      const std::string suffix = take_suffix(operand);
      video.selectors[index] = fields == 1 ? scalar_selector(suffix) : simd_selector(suffix, fields, index);
    }
    if (operation == kMultiply && operand.has_minus) {
      operand.has_minus = false;
      d.op().mode ^= index == 3 ? kNegatesAddend : kNegatesProduct;
    }
    d.add_register(index == 0 ? d.destination(operand, sizeof(U32)) : d.source(operand, sizeof(U32)));
  }
  if (d.operand_count() == 3) d.add_register(d.symbols().constant(0, sizeof(U32)));
  d.op().offset = std::bit_cast<S64>(video);
  if (fields == 1) return d.emit(run_video<scalar>);
  d.emit(fields == 2 ? run_video<simd<2>> : run_video<simd<4>>);
}

template <VideoOperation kOperation, unsigned kFields = 1>
void video(Decoder& d) {
  decode_video(d, kOperation, kFields);
}

}  // namespace

void add_video_opcodes(OpcodeTable& table) {
  table.insert({
      {"vadd", video<kAdd>},          {"vadd2", video<kAdd, 2>},          {"vadd4", video<kAdd, 4>},
      {"vsub", video<kSubtract>},     {"vsub2", video<kSubtract, 2>},     {"vsub4", video<kSubtract, 4>},
      {"vabsdiff", video<kDistance>}, {"vabsdiff2", video<kDistance, 2>}, {"vabsdiff4", video<kDistance, 4>},
      {"vmin", video<kMin>},          {"vmin2", video<kMin, 2>},          {"vmin4", video<kMin, 4>},
      {"vmax", video<kMax>},          {"vmax2", video<kMax, 2>},          {"vmax4", video<kMax, 4>},
      {"vset", video<kEqual>},        {"vset2", video<kEqual, 2>},        {"vset4", video<kEqual, 4>},
      {"vavrg2", video<kAverage, 2>}, {"vavrg4", video<kAverage, 4>},     {"vshl", video<kShiftLeft>},
      {"vshr", video<kShiftRight>},   {"vmad", video<kMultiply>},
  });
}

}  // namespace warpdiff::sim
