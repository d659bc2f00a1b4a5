#include "input/mutate/steering.hpp"

#include <emmintrin.h>

#include <cmath>

#include "input/mutate/generate.hpp"
#include "input/values/edit.hpp"

namespace warpdiff::input {
namespace {

Scalar scalar_of(const Operands& operands) {
  switch (operands.width) {
    case 1: return Scalar::u8;
    case 2: return operands.is_float ? Scalar::f16 : Scalar::u16;
    case 4: return operands.is_float ? Scalar::f32 : Scalar::u32;
    default: return operands.is_float ? Scalar::f64 : Scalar::u64;
  }
}

// The others hold no numbers that may be changed one by one.
bool can_steer(Shape shape) { return shape != Shape::choice && shape != Shape::layout; }

Bits reversed(Bits bits, std::size_t size) { return __builtin_bswap64(bits) >> (64 - 8 * size); }

// Searches for the lowest `size` bytes of `wanted`, at the multiples of `stride` from `at` up to `end`. `stride` must
// divide 8.
std::optional<std::size_t> find_from(const Bytes& data, std::size_t at, std::size_t end, Bits wanted, std::size_t size,
                                     std::size_t stride) {
  const auto byte = [&](std::size_t index) { return static_cast<char>(wanted >> 8 * index); };
  constexpr std::array<unsigned, 4> kMultiples{0xffff, 0x5555, 0x1111, 0x0101};
  const unsigned multiples = kMultiples[std::countr_zero(stride)];
  const std::size_t reach = sizeof(__m128i) + size - 1;  // the bytes that one step reads
  while (at < end && data.size() >= reach) {
    // The last step overlaps the one before.
    const std::size_t from = std::min(at, data.size() - reach);
    unsigned places = multiples << (at - from) & 0xffff;
    for (std::size_t index = 0; index < size && places != 0; ++index)
      places &=
          _mm_movemask_epi8(_mm_cmpeq_epi8(load_unaligned<__m128i>(&data[from + index]), _mm_set1_epi8(byte(index))));
    if (places != 0) {
      at = from + std::countr_zero(places);
      return at < end ? std::optional(at) : std::nullopt;
    }
    at += sizeof(__m128i);
  }
  for (; at < end; at += stride) {
    std::size_t same = 0;
    while (same < size && static_cast<char>(data[at + same]) == byte(same)) ++same;
    if (same == size) return at;
  }
  return std::nullopt;
}

// As find_from, over all the data. The search starts at a random offset, and wraps around.
std::optional<std::size_t> find_offset(const Bytes& data, Bits wanted, std::size_t size, std::size_t stride,
                                       Random& random) {
  if (data.size() < size) return std::nullopt;
  const std::size_t places = ((data.size() - size) >> std::countr_zero(stride)) + 1;
  const std::size_t start = (random.one_in(8) ? 0 : random.below(places)) * stride;
  if (std::memchr(data.data(), static_cast<std::uint8_t>(wanted), data.size()) == nullptr) return std::nullopt;
  const std::optional<std::size_t> later = find_from(data, start, places * stride, wanted, size, stride);
  return later ? later : find_from(data, 0, start, wanted, size, stride);
}

}  // namespace

Steering::Steering(const Input& parent, std::span<const Operands> all, Random& random, Random& style) {
  constexpr unsigned kTries = 4;
  const bool looks_for_operand = !style.one_in(3);
  for (unsigned tries = 0; tries < kTries; ++tries) {
    if (choose_operands(all, random) && (!looks_for_operand || locate(parent, random, style))) break;
  }
  if (patch_ || is_size_) return;
  position_ = style.below(parent.values.size());
  row_ = random.below(parent.values[position_].rows.size());
}

// Sets `from_` and `to_` from a random comparison. Returns whether they differ.
bool Steering::choose_operands(std::span<const Operands> all, Random& random) {
  const Operands& operands = random.pick(all);
  scalar_ = scalar_of(operands);
  const Bits mask = low_bits(width_of(scalar_));
  from_ = operands.first & mask;
  to_ = operands.second & mask;
  if (random.one_in(2)) std::swap(from_, to_);
  // The comparison may be < or >, whose outcome equal operands may not change.
  if (random.one_in(4)) to_ = from_ordinal(scalar_, (ordinal(scalar_, to_) + (random.one_in(2) ? 1 : -1)) & mask);
  return from_ != to_;
}

bool Steering::locate(const Input& parent, Random& random, Random& style) {
  const bool takes_one_byte = style.one_in(4);
  const bool tries_bytes_first = style.one_in(2);
  const std::size_t start = style.below(parent.values.size());
  for (std::size_t step = 0; step < parent.values.size(); ++step) {
    position_ = (start + step) % parent.values.size();
    const Value& draw = parent.values[position_];
    if (!can_steer(draw.shape)) continue;
    is_size_ = draw.is_sequence() && !is_float(scalar_) && draw.size() == from_ && random.one_in(2);
    if (is_size_) return true;
    const std::size_t rows = std::max<std::size_t>(draw.rows.size(), 1);
    const std::size_t first_row = random.below(rows);
    for (std::size_t row = 0; row < rows; ++row) {
      row_ = (first_row + row) % rows;
      const Value& value = draw.rows.empty() ? draw : draw.rows[row_];
      const bool prefers_bytes = size_of(value.type.scalar) == 1 && tries_bytes_first;
      if (!prefers_bytes) patch_ = find_element(value, random);
      if (!patch_) patch_ = find_bytes(value, random);
      if (!patch_ && takes_one_byte) patch_ = find_one_byte(value, random);
      if (patch_) return true;
    }
  }
  return false;
}

// The case may have widened, narrowed or converted the element before it compared it.
std::optional<Steering::Patch> Steering::find_element(const Value& value, Random& random) const {
  const Scalar scalar = value.type.scalar;
  const std::optional<Bits> found = exactly(from_, scalar);
  const auto offset = found ? find_offset(value.data, *found, size_of(scalar), size_of(scalar), random) : std::nullopt;
  return offset ? std::optional(Patch{
                      .offset = *offset, .size = size_of(scalar), .found = *found, .written = nearest(to_, scalar)})
                : std::nullopt;
}

// The case may have assembled the operand from consecutive bytes, in either byte order.
std::optional<Steering::Patch> Steering::find_bytes(const Value& value, Random& random) const {
  const std::size_t narrowest = narrowest_width();
  const std::size_t size = random.one_in(2) ? narrowest : narrowest + random.up_to(size_of(scalar_) - narrowest);
  const bool is_big_endian_first = random.one_in(2);
  for (const bool is_big_endian : {is_big_endian_first, !is_big_endian_first}) {
    const Bits found = is_big_endian ? reversed(from_, size) : from_;
    if (const auto offset = find_offset(value.data, found, size, 1, random)) {
      return Patch{
          .offset = *offset, .size = size, .found = found, .written = is_big_endian ? reversed(to_, size) : to_};
    }
  }
  return std::nullopt;
}

// The case may have assembled the operand from bytes that lie apart. This looks for one of them.
std::optional<Steering::Patch> Steering::find_one_byte(const Value& value, Random& random) const {
  std::size_t shift = 8 * random.below(size_of(scalar_));
  while (((from_ ^ to_) >> shift & 0xff) == 0) shift = (shift + 8) % width_of(scalar_);
  const auto offset = find_offset(value.data, from_ >> shift, 1, 1, random);
  return offset ? std::optional(Patch{.offset = *offset, .size = 1, .found = from_ >> shift, .written = to_ >> shift})
                : std::nullopt;
}

void Steering::apply(Mutation& mutation) const {
  if (!can_steer(mutation.domain.shape)) return mutate(mutation);
  if ((is_size_ || (!patch_ && mutation.style.one_in(4))) && shift_size(mutation)) return;
  if (mutation.domain.shape == Shape::list) {
    if (row_ >= mutation.value.size()) return mutate(mutation);
    Mutation row = mutation.of_row(row_);
    const bool was_large = is_large(row.value.type, row.value.size());
    apply(row);
    return finish_edits(row.domain, was_large, row.random, row.value);
  }
  const bool is_bytes = mutation.domain.shape == Shape::array && size_of(mutation.value.type) == 1;
  if (patch_) return apply_patch(mutation);
  if (is_bytes && mutation.style.one_in(2)) return copy_as_bytes(mutation);
  if (mutation.value.size() == 0) return mutate(mutation);
  if (mutation.style.one_in(3)) return copy_into_component(mutation);
  shift_component(mutation);
}

void Steering::apply_patch(Mutation& m) const {
  const auto [offset, size, found, written] = *patch_;
  Bytes& data = m.value.data;
  if (offset + size <= data.size()) std::memcpy(&data[offset], &written, size);
  // Every lane of a warp may have to take the other branch.
  const bool is_everywhere = m.random.one_in(16);
  for (std::size_t at = offset % size; is_everywhere && at + size <= data.size(); at += size) {
    if (std::memcmp(&data[at], &found, size) == 0) std::memcpy(&data[at], &written, size);
  }
  fit(m.domain, m.value);
}

// Adds the operands' difference to the value's size. Returns false if the value cannot have that size.
bool Steering::shift_size(Mutation& m) const {
  if (!m.value.is_sequence() || is_float(scalar_)) return false;
  std::int64_t difference = sign_extend(to_ - from_, width_of(scalar_));
  // The operands may count bytes, and not elements.
  if (!is_size_ && m.random.one_in(4)) difference /= static_cast<std::int64_t>(size_of(m.value.type));
  const std::size_t size = m.value.size() + difference;
  if (size == m.value.size() || sizes_of(m.domain).clamp(size) != size) return false;
  resize_randomly(m.domain, size, m.random, m.value);
  return true;
}

void Steering::shift_component(Mutation& m) const {
  const std::size_t chosen = random_index(m.value.component_count(), m.random);
  const Range range(m.domain, chosen);
  const Scalar scalar = range.scalar();
  const bool flips = m.random.one_in(4);
  const bool is_real = is_float(scalar) || is_float(scalar_);
  const Number real_difference = is_real ? number(to_, Scalar::i64) - number(from_, Scalar::i64) : 0;
  const Bits flipped = flips ? from_ ^ to_ : 0;
  const Bits added = flips ? 0 : sign_extend(to_ - from_, width_of(scalar_));
  const auto shift = [&](std::size_t index) {
    const Bits old = m.value.component(index);
    const Bits bits = is_real ? from_number(scalar, to_number(scalar, old) + real_difference)
                              : ((old ^ flipped) + added) & low_bits(width_of(scalar));
    m.value.set_component(index, range.contains(bits) ? bits : range.clamp(bits));
  };
  if (m.value.is_recipe() || m.random.one_in(2)) return shift(chosen);
  // It is not known which element the operand came from, so this component of every element is shifted.
  const std::size_t stride = m.value.type.components;
  const std::size_t count = m.value.component_count();
  for (std::size_t index = chosen % stride; index < count; index += stride) shift(index);
}

void Steering::copy_into_component(Mutation& m) const {
  const std::size_t index = random_index(m.value.component_count(), m.random);
  const Range range(m.domain, index);
  const Scalar scalar = range.scalar();
  m.value.set_component(index, range.clamp(nearest(to_, scalar)));
}

void Steering::copy_as_bytes(Mutation& m) const {
  const std::size_t size = m.random.one_in(2) ? narrowest_width() : size_of(scalar_);
  const Bits bits = m.random.one_in(2) ? to_ : reversed(to_, size);
  Value part = empty_array(m.value.type);
  assign_bytes({reinterpret_cast<const std::uint8_t*>(&bits), size}, part);
  write_part(m, part);
}

// An integer operand does not say whether it is signed, so the destination's type decides.
Number Steering::number(Bits operand, Scalar destination) const {
  const bool is_signed = !is_float(scalar_) && (traits(destination).is_signed || is_float(destination));
  return is_signed ? static_cast<Number>(sign_extend(operand, width_of(scalar_))) : to_number(scalar_, operand);
}

Bits Steering::nearest(Bits operand, Scalar destination) const {
  if (destination == scalar_) return operand;
  if (is_float(scalar_) || is_float(destination) || operand >> 63 != 0)
    return from_number(destination, number(operand, destination));
  return from_integer(destination, traits(destination).is_signed ? sign_extend(operand, width_of(scalar_))
                                                                 : static_cast<std::int64_t>(operand));
}

std::optional<Bits> Steering::exactly(Bits operand, Scalar destination) const {
  const Bits bits = nearest(operand, destination);
  if (destination == scalar_) return bits;
  bool is_exact = bits == operand;
  if (is_float(scalar_) || is_float(destination)) {
    is_exact = to_number(destination, bits) == number(operand, destination);
  } else if (traits(destination).is_signed) {
    is_exact = sign_extend(bits, width_of(destination)) == sign_extend(operand, width_of(scalar_));
  }
  return is_exact ? std::optional(bits) : std::nullopt;
}

// The operands' width in bytes, without the high bytes that only zero-extend or sign-extend both.
std::size_t Steering::narrowest_width() const {
  const auto fits = [&](Bits operand, unsigned width) {
    return operand >> width == 0 || sign_extend(operand, width) == sign_extend(operand, width_of(scalar_));
  };
  unsigned width = is_float(scalar_) ? width_of(scalar_) : 8;
  while (width < width_of(scalar_) && !(fits(from_, width) && fits(to_, width))) width += 8;
  return width / 8;
}

}  // namespace warpdiff::input
