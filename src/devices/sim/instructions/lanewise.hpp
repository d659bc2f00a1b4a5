// Most instructions are a pure function of each lane's operands. Give `lanewise` that function as a lambda. Its return
// type and parameter types say what the result and the operands are: `bool` is a predicate, and a first parameter of
// type Mode receives Op::mode.
//
// `vectorwise` does the same for common instructions that the host's vector instructions do well. It also computes the
// inactive lanes, whose operands may hold any bits.
#pragma once

#include <type_traits>

#include "devices/sim/decode/decoder.hpp"
#include "devices/sim/execute/simd.hpp"
#include "devices/sim/execute/warp.hpp"

namespace warpdiff::sim {

// An op's modifiers, as bits whose meaning depends on the instruction.
struct Mode {
  std::uint32_t bits;
  bool has(std::uint32_t flag) const { return (bits & flag) != 0; }
};

namespace lanewise_detail {

template <class T>
constexpr std::uint8_t kRegisterSize = std::is_same_v<T, bool> ? RegisterRef::kPredicateSize : sizeof(T);

template <class T>
struct LaneReader {
  LaneReader(Warp& warp, RegisterRef reg) : values(warp.values<T>(reg)) {}
  T operator[](unsigned lane) const { return values[lane]; }
  const T* values;
};

template <>
struct LaneReader<bool> {
  LaneReader(Warp& warp, RegisterRef reg) : mask(warp.predicate(reg)) {}
  bool operator[](unsigned lane) const { return (mask & kLaneBits[lane]) != 0; }
  LaneMask mask;
};

template <class Result, class Compute>
void write_lanes(Warp& warp, RegisterRef reg, LaneMask lanes, Compute compute) {
  if constexpr (std::is_same_v<Result, bool>) {
    LaneMask mask = 0;
    for_each_lane(lanes, [&](unsigned lane) { mask |= LaneMask{compute(lane)} << lane; });
    warp.set_predicate(reg, lanes, mask);
  } else {
    for_each_lane(lanes, [&, values = warp.values<Result>(reg)](unsigned lane) { values[lane] = compute(lane); });
  }
}

template <class T>
[[gnu::always_inline]] inline void store_lanes(T* __restrict to, const T* __restrict from, LaneMask lanes) {
  if (lanes == kAllLanes) [[likely]] {
    std::memcpy(to, from, sizeof(T) * kWarpSize);
    return;
  }
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    const T fresh = from[lane];
    const T old = to[lane];
    to[lane] = (lanes & kLaneBits[lane]) != 0 ? fresh : old;
  }
}

}  // namespace lanewise_detail

// Sets the lanes of a register to `compute(lane)`, which it calls for all 32.
template <class Result, class Compute>
[[gnu::always_inline]] inline void write_vector(Warp& warp, RegisterRef reg, LaneMask lanes, Compute compute) {
  if constexpr (std::is_same_v<Result, bool>) {
    warp.set_predicate(reg, lanes, lanes_where(compute));
  } else {
    std::array<Result, kWarpSize> results;  // a local copy: the loop would not vectorise if it could alias the operands
    for (unsigned lane = 0; lane < kWarpSize; ++lane) results[lane] = compute(lane);
    lanewise_detail::store_lanes(warp.values<Result>(reg), results.data(), lanes);
  }
}

// Like `write_vector`, and faster. But `compute` must not read another lane of the register that is written.
template <class Result, class Compute>
[[gnu::always_inline, gnu::flatten]] inline void write_each_lane(Warp& warp, RegisterRef reg, LaneMask lanes,
                                                                 Compute compute) {
  if constexpr (std::is_same_v<Result, bool>) {
    warp.set_predicate(reg, lanes, lanes_where(compute));
  } else if (auto* values = warp.values<Result>(reg); lanes == kAllLanes) [[likely]] {
    WARPDIFF_INDEPENDENT_LANES
    for (unsigned lane = 0; lane < kWarpSize; ++lane) values[lane] = compute(lane);
  } else {
    WARPDIFF_INDEPENDENT_LANES
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const Result fresh = compute(lane);
      const Result old = values[lane];
      values[lane] = (lanes & kLaneBits[lane]) != 0 ? fresh : old;
    }
  }
}

// Like `write_vector`, for a `compute` that fetches each lane's value from a place of its own. It assembles whole
// vectors, because a vector load stalls if narrower stores come just before it.
template <class Result, class Compute>
[[gnu::always_inline, gnu::flatten]] inline void gather_lanes(Warp& warp, RegisterRef reg, LaneMask lanes,
                                                              Compute compute) {
  using Vector [[gnu::vector_size(32)]] = Result;
  constexpr unsigned kEach = sizeof(Vector) / sizeof(Result);
  Vector results[kWarpSize / kEach] = {};  // NOLINT(modernize-avoid-c-arrays): a template would drop the attribute
#pragma GCC unroll 32
  for (unsigned lane = 0; lane < kWarpSize; ++lane) results[lane / kEach][lane % kEach] = compute(lane);
  auto* values = warp.values<Result>(reg);
  if (lanes != kAllLanes) {
    std::array<Result, kWarpSize> all;
    std::memcpy(all.data(), results, sizeof all);
    return lanewise_detail::store_lanes(values, all.data(), lanes);
  }
#pragma GCC unroll 8
  for (unsigned first = 0; first < kWarpSize; first += kEach)
    std::memcpy(values + first, &results[first / kEach], sizeof(Vector));
}

// Decodes the operands for a handler that takes those types.
template <class Result, class... Operands>
void emit_pure(Decoder& decoder, Handler handler) {
  using lanewise_detail::kRegisterSize;
  decoder.expect_operands(1 + sizeof...(Operands));
  decoder.add_register(decoder.destination(decoder.operand(0), kRegisterSize<Result>));
  std::size_t index = 1;
  (decoder.add_register(
       decoder.source(decoder.operand(index++), kRegisterSize<Operands>, std::is_floating_point_v<Operands>)),
   ...);
  decoder.op().is_pure = true;
  decoder.emit(handler);
}

namespace lanewise_detail {

template <class Function, bool kTakesMode, class Result, class... Operands>
struct LaneFunction {
  template <std::size_t... kIndex>
  static auto computation(const Op& op, Warp& warp, std::index_sequence<kIndex...> /*unused*/) {
    return [ mode = Mode{op.mode}, ... in = LaneReader<Operands>(warp, op.registers[kIndex + 1]) ](unsigned lane)
        __attribute__((flatten)) {
      if constexpr (kTakesMode) {
        return Function{}(mode, in[lane]...);
      } else {
        (void)mode;
        return Function{}(in[lane]...);
      }
    };
  }

  template <class ModeGuard>
  static void run(const Op& op, Warp& warp, LaneMask lanes) {
    [[maybe_unused]] const ModeGuard guard(Mode{op.mode});
    write_lanes<Result>(warp, op.registers[0], lanes, computation(op, warp, std::index_sequence_for<Operands...>{}));
  }

  static void run_vector(const Op& op, Warp& warp, LaneMask lanes) {
    write_each_lane<Result>(warp, op.registers[0], lanes,
                            computation(op, warp, std::index_sequence_for<Operands...>{}));
  }

  static void decode(Decoder& decoder, Handler handler) { emit_pure<Result, Operands...>(decoder, handler); }
};

template <class Function, class Result, class... Operands>
LaneFunction<Function, false, Result, Operands...> lane_function_of(Result (Function::*)(Operands...) const);
template <class Function, class Result, class... Operands>
LaneFunction<Function, true, Result, Operands...> lane_function_of(Result (Function::*)(Mode, Operands...) const);

}  // namespace lanewise_detail

// A `ModeGuard`, such as HostRounding, is constructed from the Mode, and lives while the lanes are computed.
template <class ModeGuard = Mode, class Function>
Handler handler_of(Function /*function*/) {
  return decltype(lanewise_detail::lane_function_of(&Function::operator()))::template run<ModeGuard>;
}

template <class ModeGuard = Mode, class Function>
void lanewise(Decoder& decoder, Function function) {
  decltype(lanewise_detail::lane_function_of(&Function::operator()))::decode(decoder, handler_of<ModeGuard>(function));
}

template <class Function>
Handler vector_handler_of(Function /*function*/) {
  return vectorised<decltype(lanewise_detail::lane_function_of(&Function::operator()))::run_vector>();
}

template <class Function>
void vectorwise(Decoder& decoder, Function function) {
  decltype(lanewise_detail::lane_function_of(&Function::operator()))::decode(decoder, vector_handler_of(function));
}

// Like `lanewise`, for an operation on one or two predicates. The operation gets them as whole masks.
template <class Operation, class... Masks>
void maskwise(Decoder& decoder) {
  const Handler handler = [](const Op& op, Warp& warp, LaneMask lanes) {
    if constexpr (sizeof...(Masks) == 1) {
      warp.set_predicate(op.registers[0], lanes, Operation{}(warp.predicate(op.registers[1])));
    } else {
      warp.set_predicate(op.registers[0], lanes,
                         Operation{}(warp.predicate(op.registers[1]), warp.predicate(op.registers[2])));
    }
  };
  emit_pure<bool, Masks...>(decoder, handler);
}

inline Error unknown_type(ptx::Type type) { return Error("the type .{}", type.name); }

// Each of the following calls `visit` with a zero of the C++ type that stands for `type`.

// An unsigned integer of the type's size, for instructions that only move bits.
template <class Visit>
void with_bits(ptx::Type type, Visit visit) {
  if (type.size == 2) return visit(std::uint16_t{});
  if (type.size == 4) return visit(std::uint32_t{});
  if (type.size == 8) return visit(std::uint64_t{});
  throw unknown_type(type);
}

template <class Visit>
void with_register(RegisterRef reg, Visit visit) {
  if (reg.size == 1) return visit(std::uint8_t{});
  with_bits({.size = reg.size}, visit);
}

template <class Visit>
void with_unsigned(ptx::Type type, Visit visit) {
  if (!type.is_integer()) throw unknown_type(type);
  with_bits(type, visit);
}

template <class Visit>
void with_integer(ptx::Type type, Visit visit) {
  with_unsigned(type, [&]<class T>(T zero) {
    if (type.kind == ptx::Type::kSigned) return visit(std::make_signed_t<T>{});
    visit(zero);
  });
}

template <class Visit>
void with_float(ptx::Type type, Visit visit) {
  if (type.kind != ptx::Type::kFloat) throw unknown_type(type);
  if (type.size == 4) return visit(float{});
  visit(double{});
}

template <class T>
constexpr unsigned kWidth = 8 * sizeof(T);

}  // namespace warpdiff::sim
