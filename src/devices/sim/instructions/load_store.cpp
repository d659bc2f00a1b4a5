// ld and st. registers[0] is the base of the address, and the other registers are the elements.
#include <emmintrin.h>

#include "devices/sim/instructions/cluster.hpp"
#include "devices/sim/instructions/lanewise.hpp"
#include "devices/sim/memory/memory_access.hpp"

namespace warpdiff::sim {
namespace {

// T is signed where a wider register is to be sign-extended.
template <class T>
void load_elements(const Op& op, Warp& warp, unsigned lane, const std::uint8_t* bytes) {
  for (unsigned element = 1; element < op.register_count; ++element, bytes += sizeof(T)) {
    warp.set(op.registers[element], lane, static_cast<std::uint64_t>(load_unaligned<T>(bytes)));
  }
}

template <class T>
void store_elements(const Op& op, Warp& warp, unsigned lane, std::uint8_t* bytes) {
  for (unsigned element = 1; element < op.register_count; ++element, bytes += sizeof(T)) {
    const auto value = static_cast<T>(warp.get(op.registers[element], lane));
    std::memcpy(bytes, &value, sizeof value);
  }
}

template <class T>
[[gnu::noinline]] void load(const Op& op, Warp& warp, LaneMask lanes) {
  const ptx::Access& access = op.access;
  const bool is_widened = access.used_size != access.size();
  for_each_access(op, warp, lanes, [&](unsigned lane, const std::uint8_t* bytes) {
    if (bytes != nullptr && !is_widened) return load_elements<T>(op, warp, lane, bytes);
    std::array<std::uint8_t, kWidestAccess> padded{};
    if (bytes != nullptr) std::memcpy(&padded[access.used_offset], bytes + access.used_offset, access.used_size);
    load_elements<T>(op, warp, lane, padded.data());
  });
}

template <class T>
[[gnu::noinline]] void store(const Op& op, Warp& warp, LaneMask lanes) {
  for_each_access(op, warp, lanes, [&](unsigned lane, std::uint8_t* bytes) {
    if (bytes != nullptr) store_elements<T>(op, warp, lane, bytes);
  });
}

// `load_together` and `store_together` are the fast paths, for whole elements in registers of one width. If any lane is
// out of bounds or misaligned, they fall back to `load` and `store`.

// If the lanes make one run, and the object has room for that run to span the whole warp, returns where the bytes of
// lane 0 would be. Returns null otherwise. The bytes of other lanes are read and written back, which the host must not
// see.
[[gnu::always_inline]] inline std::uint8_t* whole_run_of(const Accesses& accesses, unsigned size) {
  const ResolvedObject& object = accesses.object;
  if (accesses.pattern != Accesses::kContiguous || object.lane_stride != 0) return nullptr;
  const std::uint64_t origin = accesses.offsets.origin();
  if (accesses.lanes == kAllLanes) return object.storage + origin;
  const std::uint64_t begin = origin - std::uint64_t{size} * std::countr_zero(accesses.lanes);
  const bool has_room = begin <= origin && begin + std::uint64_t{size} * kWarpSize <= object.size;
  return has_room && !object.is_host_memory ? object.storage + begin : nullptr;
}

template <class T, class Register>
constexpr bool kAreWords = sizeof(T) == 4 && sizeof(Register) == 4;

using GroupWords [[gnu::vector_size(4 * AccessShape::kGroupLanes)]] = std::uint32_t;
constexpr unsigned kGroups = kWarpSize / AccessShape::kGroupLanes;
constexpr unsigned kAllGroups = (1U << kGroups) - 1;

// For a whole warp, in which each group of lanes loads one word or a run of words, as in the rows of a tile.
[[gnu::always_inline]] inline void load_groups(const AccessShape& shape, const std::uint8_t* lowest,
                                               std::uint32_t* values) {
#pragma GCC unroll 4
  for (unsigned group = 0; group < kGroups; ++group, values += AccessShape::kGroupLanes) {
    const std::uint8_t* bytes = lowest + shape.distances[std::size_t{group} * AccessShape::kGroupLanes];
    GroupWords words = GroupWords{} + load_unaligned<std::uint32_t>(bytes);
    if ((shape.contiguous_groups >> group & 1) != 0) std::memcpy(&words, bytes, sizeof words);
    std::memcpy(values, &words, sizeof words);
  }
}

// Whether a whole warp accesses vectors of four words, such as float4. Four lanes' vectors are then the transpose of
// their registers.
template <class T, class Register>
[[gnu::always_inline]] inline bool has_quads(const Accesses& accesses) {
  return kAreWords<T, Register> && accesses.op.register_count == 5 && accesses.lanes == kAllLanes &&
         accesses.object.lane_stride == 0;
}

[[gnu::always_inline]] inline void load_quads(const Accesses& accesses, const std::uint8_t* lowest) {
  const auto values = [&](unsigned element) { return accesses.warp.values<float>(accesses.op.registers[1 + element]); };
  const std::array to{values(0), values(1), values(2), values(3)};
  const auto vector_of = [=, distances = accesses.shape->distances.data()](unsigned lane) {
    return _mm_loadu_ps(reinterpret_cast<const float*>(lowest + distances[lane]));
  };
  for (unsigned lane = 0; lane < kWarpSize; lane += 4) {
    __m128 x = vector_of(lane);
    __m128 y = vector_of(lane + 1);
    __m128 z = vector_of(lane + 2);
    __m128 w = vector_of(lane + 3);
    _MM_TRANSPOSE4_PS(x, y, z, w);
    _mm_storeu_ps(to[0] + lane, x);
    _mm_storeu_ps(to[1] + lane, y);
    _mm_storeu_ps(to[2] + lane, z);
    _mm_storeu_ps(to[3] + lane, w);
  }
}

// `lowest` points to this element of the lane with the lowest address.
template <class T, class Register>
[[gnu::always_inline]] inline void load_element(const Accesses& accesses, RegisterRef reg, const std::uint8_t* lowest) {
  const auto value_at = [=](std::size_t distance) {
    return static_cast<Register>(load_unaligned<T>(lowest + distance));
  };
  const std::size_t lane_stride = accesses.object.lane_stride;
  const std::uint32_t* distances = accesses.shape->distances.data();
  if (lane_stride != 0) {
    auto* values = accesses.warp.values<Register>(reg);
    for_each_lane(accesses.lanes,
                  [=](unsigned lane) { values[lane] = value_at(lane * lane_stride + distances[lane]); });
  } else if (accesses.shape->highest == 0) {
    write_each_lane<Register>(accesses.warp, reg, accesses.lanes,
                              [value = value_at(0)](unsigned /*lane*/) { return value; });
  } else {
    gather_lanes<Register>(accesses.warp, reg, accesses.lanes,
                           [=](unsigned lane) { return value_at(distances[lane]); });
  }
}

template <class T, class Register>
void load_together(const Op& op, Warp& warp, LaneMask lanes) {
  Accesses accesses(op, warp);
  if (!resolve_together(accesses, lanes)) return load<T>(op, warp, lanes);
  const AccessShape& shape = *accesses.shape;
  const std::uint8_t* lowest = accesses.object.storage + accesses.offsets.origin();
  const bool is_scalar = op.register_count == 2;
  if (const std::uint8_t* run = is_scalar ? whole_run_of(accesses, sizeof(T)) : nullptr) {
    write_each_lane<Register>(warp, op.registers[1], lanes, [=](std::size_t lane) {
      return static_cast<Register>(load_unaligned<T>(run + lane * sizeof(T)));
    });
  } else if (kAreWords<T, Register> && is_scalar && lanes == kAllLanes && accesses.object.lane_stride == 0 &&
             (shape.contiguous_groups | shape.uniform_groups) == kAllGroups) {
    load_groups(shape, lowest, warp.values<std::uint32_t>(op.registers[1]));
  } else if (has_quads<T, Register>(accesses) && shape.highest != 0) {
    load_quads(accesses, lowest);
  } else {
    for (unsigned element = 1; element < op.register_count; ++element, lowest += sizeof(T))
      load_element<T, Register>(accesses, op.registers[element], lowest);
  }
  announce_accesses(accesses);
}

// Each of the next four returns the lanes that changed memory.

template <class T, class Register>
[[gnu::always_inline]] inline LaneMask store_run(const Register* values, LaneMask lanes, std::uint8_t* run) {
  const LaneMask changed = lanes & lanes_where([=](std::size_t lane) {
                             return load_unaligned<T>(run + lane * sizeof(T)) != static_cast<T>(values[lane]);
                           });
  WARPDIFF_INDEPENDENT_LANES
  for (std::size_t lane = 0; lane < kWarpSize; ++lane) {
    const auto fresh = static_cast<T>(values[lane]);
    const auto old = load_unaligned<T>(run + lane * sizeof(T));
    const T value = (lanes & kLaneBits[lane]) != 0 ? fresh : old;
    std::memcpy(run + lane * sizeof(T), &value, sizeof value);
  }
  return changed;
}

// For a whole warp, in which each group of lanes stores a run of words.
[[gnu::always_inline]] inline LaneMask store_groups(const AccessShape& shape, const std::uint32_t* values,
                                                    std::uint8_t* lowest) {
  GroupWords changed{};
#pragma GCC unroll 4
  for (unsigned first = 0; first < kWarpSize; first += AccessShape::kGroupLanes) {
    std::array<GroupWords, 3> words;
    auto& [fresh, old, bits] = words;
    std::memcpy(&fresh, values + first, sizeof fresh);
    std::memcpy(&old, lowest + shape.distances[first], sizeof old);
    std::memcpy(&bits, &kLaneBits[first], sizeof bits);
    changed |= reinterpret_cast<GroupWords>(fresh != old) & bits;
    std::memcpy(lowest + shape.distances[first], &fresh, sizeof fresh);
  }
  LaneMask lanes = 0;
  for (unsigned lane = 0; lane < AccessShape::kGroupLanes; ++lane) lanes |= changed[lane];
  return lanes;
}

[[gnu::always_inline]] inline LaneMask store_quads(const Accesses& accesses, std::uint8_t* lowest) {
  const auto values = [&](unsigned element) { return accesses.warp.values<float>(accesses.op.registers[1 + element]); };
  const std::array from{values(0), values(1), values(2), values(3)};
  LaneMask changed = 0;
  const auto store_vector = [&, distances = accesses.shape->distances.data()](unsigned lane, __m128 vector) {
    auto* bytes = reinterpret_cast<__m128i*>(lowest + distances[lane]);
    const __m128i fresh = _mm_castps_si128(vector);
    changed |= LaneMask{_mm_movemask_epi8(_mm_cmpeq_epi32(_mm_loadu_si128(bytes), fresh)) != 0xffff} << lane;
    _mm_storeu_si128(bytes, fresh);
  };
  for (unsigned lane = 0; lane < kWarpSize; lane += 4) {
    __m128 first = _mm_loadu_ps(from[0] + lane);
    __m128 second = _mm_loadu_ps(from[1] + lane);
    __m128 third = _mm_loadu_ps(from[2] + lane);
    __m128 fourth = _mm_loadu_ps(from[3] + lane);
    _MM_TRANSPOSE4_PS(first, second, third, fourth);
    store_vector(lane, first);
    store_vector(lane + 1, second);
    store_vector(lane + 2, third);
    store_vector(lane + 3, fourth);
  }
  return changed;
}

// Two lanes may store to the same bytes, so they go one after the other.
template <class T, class Register>
[[gnu::always_inline]] inline LaneMask store_element(const Accesses& accesses, const Register* values,
                                                     std::uint8_t* lowest) {
  const std::size_t lane_stride = accesses.object.lane_stride;
  const std::uint32_t* distances = accesses.shape->distances.data();
  const auto store_at = [=](unsigned lane, std::uint8_t* bytes) {
    const auto old = load_unaligned<T>(bytes);
    const auto value = static_cast<T>(values[lane]);
    std::memcpy(bytes, &value, sizeof value);
    return old;
  };
  if (accesses.lanes == kAllLanes && lane_stride == 0) {
    std::array<T, kWarpSize> old;
#pragma GCC unroll 32
    for (unsigned lane = 0; lane < kWarpSize; ++lane) old[lane] = store_at(lane, lowest + distances[lane]);
    return lanes_where([&](unsigned lane) { return old[lane] != static_cast<T>(values[lane]); });
  }
  LaneMask changed = 0;
  for_each_lane(accesses.lanes, [&](unsigned lane) {
    const T old = store_at(lane, lowest + lane * lane_stride + distances[lane]);
    changed |= LaneMask{old != static_cast<T>(values[lane])} << lane;
  });
  return changed;
}

template <class T, class Register>
void store_together(const Op& op, Warp& warp, LaneMask lanes) {
  Accesses accesses(op, warp);
  if (!resolve_together(accesses, lanes)) return store<T>(op, warp, lanes);
  std::uint8_t* lowest = accesses.object.storage + accesses.offsets.origin();
  const bool is_scalar = op.register_count == 2;
  if (std::uint8_t* run = is_scalar ? whole_run_of(accesses, sizeof(T)) : nullptr) {
    accesses.changed = store_run<T>(warp.values<Register>(op.registers[1]), lanes, run);
  } else if (kAreWords<T, Register> && is_scalar && accesses.object.lane_stride == 0 &&
             accesses.shape->contiguous_groups == kAllGroups) {
    accesses.changed = store_groups(*accesses.shape, warp.values<std::uint32_t>(op.registers[1]), lowest);
  } else if (has_quads<T, Register>(accesses)) {
    accesses.changed = store_quads(accesses, lowest);
  } else {
    for (unsigned element = 1; element < op.register_count; ++element, lowest += sizeof(T))
      accesses.changed |= store_element<T>(accesses, warp.values<Register>(op.registers[element]), lowest);
  }
  announce_accesses(accesses);
}

template <class T>
Handler access_handler(const Op& op) {
  using Bits = std::make_unsigned_t<T>;
  const bool is_load = op.access.kind == ptx::Access::kLoad;
  Handler handler = is_load ? load<T> : store<Bits>;
  const bool is_of_one_width = std::all_of(&op.registers[1], op.registers.data() + op.register_count,
                                           [&](RegisterRef reg) { return reg.size == op.registers[1].size; });
  if (!is_of_one_width || op.access.used_size != op.access.size()) return handler;
  with_register(op.registers[1], [&]<class Register>(Register) {
    if constexpr (sizeof(Register) >= std::max<std::size_t>(sizeof(T), 2)) {
      using Loaded = std::conditional_t<sizeof(Register) == sizeof(T), Bits, T>;
      handler = is_load ? vectorised<load_together<Loaded, Register>>() : vectorised<store_together<Bits, Register>>();
    }
  });
  return handler;
}

// A parameter that is accessed by its name needs no check at run time. Op::offset is its offset in storage.

template <class T>
void load_kernel_parameter(const Op& op, Warp& warp, LaneMask lanes) {
  const std::uint8_t* bytes = warp.state().parameters.data() + op.offset;
  for (unsigned element = 1; element < op.register_count; ++element, bytes += sizeof(T)) {
    warp.broadcast(op.registers[element], lanes, static_cast<std::uint64_t>(load_unaligned<T>(bytes)));
  }
}

template <class T>
void load_call_parameter(const Op& op, Warp& warp, LaneMask lanes) {
  for_each_lane(lanes, [&](unsigned lane) { load_elements<T>(op, warp, lane, warp.local(lane) + op.offset); });
}

template <class T>
void store_call_parameter(const Op& op, Warp& warp, LaneMask lanes) {
  for_each_lane(lanes, [&](unsigned lane) { store_elements<T>(op, warp, lane, warp.local(lane) + op.offset); });
}

// Null if the access is not to a named parameter, or reaches outside it.
const Storage* decode_parameter_access(Decoder& d) {
  const std::optional<ptx::Access> access = ptx::access_of(d.instruction());
  if (!access || access->space != ptx::Space::param) return nullptr;
  const ptx::Operand& address = d.operand(access->address_operand).items.front();
  const Storage* storage = d.symbols().find_storage(address.name);
  if (storage == nullptr || storage->variable->space != ptx::Space::param || address.value < 0 ||
      address.value + std::uint64_t{access->size()} > storage->variable->size() ||
      (storage->is_kernel_parameter && access->kind != ptx::Access::kLoad)) {
    return nullptr;
  }
  d.take_space();
  d.take_type();
  d.take_one_of({"v2", "v4"});
  d.op().access = *access;
  d.op().offset = static_cast<std::int64_t>(storage->offset) + address.value;
  d.add_register({});
  return storage;
}

template <class T>
Handler handler_for(const Op& op, const Storage* parameter) {
  const bool is_load = op.access.kind == ptx::Access::kLoad;
  if (parameter == nullptr) return access_handler<T>(op);
  if (parameter->is_kernel_parameter) return load_kernel_parameter<T>;
  return is_load ? load_call_parameter<T> : store_call_parameter<std::make_unsigned_t<T>>;
}

void emit_load_or_store(Decoder& d, const Storage* parameter) {
  const ptx::Access& access = d.op().access;
  if (parameter == nullptr) d.op().role = Role::access;
  if (parameter != nullptr && !parameter->is_kernel_parameter) d.op().role = Role::parameter_access;
  d.op().is_pure = parameter != nullptr && parameter->is_kernel_parameter;
  const auto emit = [&]<class T>(T) { d.emit(handler_for<T>(d.op(), parameter)); };
  const bool is_signed = access.type.kind == ptx::Type::kSigned;
  if (access.type.size == 1 && is_signed) return emit(std::int8_t{});
  if (access.type.size == 1) return emit(std::uint8_t{});
  if (is_signed) return with_integer(access.type, emit);
  with_bits(access.type, emit);
}

void load_or_store(Decoder& d) {
  if (d.instruction().opcode == "st" && d.take("async")) return decode_access_with_mbarrier(d, load_or_store);
  const Storage* parameter = decode_parameter_access(d);
  if (parameter == nullptr) decode_access(d);
  d.expect_operands(2);
  const ptx::Access& access = d.op().access;
  const bool is_load = access.kind == ptx::Access::kLoad;
  for (const ptx::Operand& element : d.elements(is_load ? 0 : 1, access.vector_size)) {
    d.add_register(is_load ? d.wide_destination(element, access.type) : d.wide_source(element, access.type));
  }
  emit_load_or_store(d, parameter);
}

}  // namespace

void emit_access(Decoder& decoder, const ptx::Access& access, RegisterRef base, std::int64_t offset,
                 std::span<const RegisterRef> elements) {
  Op& op = decoder.op();
  op.access = access;
  op.access.vector_size = elements.size();
  op.access.used_offset = 0;
  op.access.used_size = op.access.size();
  op.offset = offset;
  base.is_result = false;
  decoder.add_register(base);
  for (RegisterRef element : elements) {
    element.is_result = access.kind == ptx::Access::kLoad;
    decoder.add_register(element);
  }
  emit_load_or_store(decoder, nullptr);
}

void add_load_and_store_opcodes(OpcodeTable& table) {
  table.insert({{"ld", load_or_store}, {"ldu", load_or_store}, {"st", load_or_store}});
}

}  // namespace warpdiff::sim
