// Most instructions are a pure function of each lane's operands. Give `lanewise` that function as a lambda: its
// signature says what the operands are, the result first. `bool` is a predicate, and a leading Mode is Op::mode.
// `vectorwise` is for the common ones that vector instructions do well. It computes idle lanes too, from any bits.
#pragma once

#include <type_traits>

#include "devices/sim/decode/decoder.hpp"
#include "devices/sim/execute/simd.hpp"
#include "devices/sim/execute/warp.hpp"

namespace warpdiff::sim {

struct Mode {
  std::uint32_t bits;
  bool has(std::uint32_t flag) const { return (bits & flag) != 0; }
};

namespace lanewise_detail {

template <class T>
constexpr std::uint8_t kRowSize = std::is_same_v<T, bool> ? Row::kPredicateSize : sizeof(T);

template <class T>
struct Reader {
  Reader(Warp& warp, Row row) : values(warp.values<T>(row)) {}
  T operator[](unsigned lane) const { return values[lane]; }
  const T* values;
};

template <>
struct Reader<bool> {
  Reader(Warp& warp, Row row) : mask(warp.predicate(row)) {}
  bool operator[](unsigned lane) const { return (mask & kLaneBits[lane]) != 0; }
  LaneMask mask;
};

template <class Result, class Compute>
void write_lanes(Warp& warp, Row row, LaneMask lanes, Compute compute) {
  if constexpr (std::is_same_v<Result, bool>) {
    LaneMask mask = 0;
    for_each_lane(lanes, [&](unsigned lane) { mask |= LaneMask{compute(lane)} << lane; });
    warp.set_predicate(row, lanes, mask);
  } else {
    for_each_lane(lanes, [&, values = warp.values<Result>(row)](unsigned lane) { values[lane] = compute(lane); });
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

// Sets the lanes of a row to `compute(lane)`, which it calls for all 32.
template <class Result, class Compute>
[[gnu::always_inline]] inline void write_vector(Warp& warp, Row row, LaneMask lanes, Compute compute) {
  if constexpr (std::is_same_v<Result, bool>) {
    warp.set_predicate(row, lanes, lanes_where(compute));
  } else {
    std::array<Result, kWarpSize> results;  // apart from the operands, or the loop would not vectorise
    for (unsigned lane = 0; lane < kWarpSize; ++lane) results[lane] = compute(lane);
    lanewise_detail::store_lanes(warp.values<Result>(row), results.data(), lanes);
  }
}

// Decodes the operands for a handler that takes those types.
template <class Result, class... Operands>
void emit_pure(Decoder& decoder, Handler handler) {
  using lanewise_detail::kRowSize;
  decoder.expect_operands(1 + sizeof...(Operands));
  decoder.add_row(decoder.destination(decoder.operand(0), kRowSize<Result>));
  std::size_t index = 1;
  (decoder.add_row(decoder.source(decoder.operand(index++), kRowSize<Operands>, std::is_floating_point_v<Operands>)),
   ...);
  decoder.op().is_pure = true;
  decoder.emit(handler);
}

namespace lanewise_detail {

template <class Function, bool kTakesMode, class Result, class... Operands>
struct Instruction {
  template <std::size_t... kIndex>
  static auto computation(const Op& op, Warp& warp, std::index_sequence<kIndex...> /*unused*/) {
    return [mode = Mode{op.mode}, ... in = Reader<Operands>(warp, op.rows[kIndex + 1])](unsigned lane) {
      if constexpr (kTakesMode) {
        return Function{}(mode, in[lane]...);
      } else {
        (void)mode;
        return Function{}(in[lane]...);
      }
    };
  }

  template <class Scope>
  static void run(const Op& op, Warp& warp, LaneMask lanes) {
    [[maybe_unused]] const Scope scope(Mode{op.mode});
    write_lanes<Result>(warp, op.rows[0], lanes, computation(op, warp, std::index_sequence_for<Operands...>{}));
  }

  static void run_vector(const Op& op, Warp& warp, LaneMask lanes) {
    write_vector<Result>(warp, op.rows[0], lanes, computation(op, warp, std::index_sequence_for<Operands...>{}));
  }

  static void decode(Decoder& decoder, Handler handler) { emit_pure<Result, Operands...>(decoder, handler); }
};

template <class Function, class Result, class... Operands>
Instruction<Function, false, Result, Operands...> instruction_of(Result (Function::*)(Operands...) const);
template <class Function, class Result, class... Operands>
Instruction<Function, true, Result, Operands...> instruction_of(Result (Function::*)(Mode, Operands...) const);

}  // namespace lanewise_detail

// A `Scope` is made from the Mode, and lives while the lanes are computed.
template <class Scope = Mode, class Function>
Handler handler_of(Function /*function*/) {
  return decltype(lanewise_detail::instruction_of(&Function::operator()))::template run<Scope>;
}

template <class Scope = Mode, class Function>
void lanewise(Decoder& decoder, Function function) {
  decltype(lanewise_detail::instruction_of(&Function::operator()))::decode(decoder, handler_of<Scope>(function));
}

template <class Function>
Handler vector_handler_of(Function /*function*/) {
  return vectorised<decltype(lanewise_detail::instruction_of(&Function::operator()))::run_vector>();
}

template <class Function>
void vectorwise(Decoder& decoder, Function function) {
  decltype(lanewise_detail::instruction_of(&Function::operator()))::decode(decoder, vector_handler_of(function));
}

// An operation on one or two predicates, which it is given as whole masks.
template <class Operation, class... Masks>
void maskwise(Decoder& decoder) {
  const Handler handler = [](const Op& op, Warp& warp, LaneMask lanes) {
    if constexpr (sizeof...(Masks) == 1) {
      warp.set_predicate(op.rows[0], lanes, Operation{}(warp.predicate(op.rows[1])));
    } else {
      warp.set_predicate(op.rows[0], lanes, Operation{}(warp.predicate(op.rows[1]), warp.predicate(op.rows[2])));
    }
  };
  emit_pure<bool, Masks...>(decoder, handler);
}

inline Error unknown_type(ptx::Type type) { return Error("the type .{}", type.name); }

// Each calls `visit` with a zero of the C++ type that stands for `type`.

// Whatever its kind, for instructions that only see bits.
template <class Visit>
void with_bits(ptx::Type type, Visit visit) {
  if (type.size == 2) return visit(std::uint16_t{});
  if (type.size == 4) return visit(std::uint32_t{});
  if (type.size == 8) return visit(std::uint64_t{});
  throw unknown_type(type);
}

template <class Visit>
void with_register(Row row, Visit visit) {
  if (row.size == 1) return visit(std::uint8_t{});
  with_bits({.size = row.size}, visit);
}

template <class Visit>
void with_unsigned(ptx::Type type, Visit visit) {
  if (!type.is_integer()) throw unknown_type(type);
  with_bits(type, visit);
}

template <class Visit>
void with_integer(ptx::Type type, Visit visit) {
  with_unsigned(type, [&]<class T>(T zero) {
    return type.kind == ptx::Type::kSigned ? visit(std::make_signed_t<T>{}) : visit(zero);
  });
}

template <class Visit>
void with_float(ptx::Type type, Visit visit) {
  if (type.kind != ptx::Type::kFloat) throw unknown_type(type);
  return type.size == 4 ? visit(float{}) : visit(double{});
}

template <class T>
constexpr unsigned kWidth = 8 * sizeof(T);

}  // namespace warpdiff::sim
