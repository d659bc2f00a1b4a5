// atom and red. registers: the base of the address, the result, the operand, and for cas the new value. A vector atomic
// has one register for each element of these, and those that do not fit are in more_registers.
#include "devices/sim/instructions/atomic.hpp"

#include <algorithm>

#include "devices/sim/instructions/cluster.hpp"
#include "devices/sim/instructions/min_max.hpp"
#include "devices/sim/instructions/narrow_floats.hpp"
#include "devices/sim/memory/memory_access.hpp"

namespace warpdiff::sim {
namespace {

constexpr std::size_t kWidestAtomic = 16;

enum AtomicOperation : std::uint8_t {
  kAdd,
  kExchange,
  kCompareAndSwap,
  kAnd,
  kOr,
  kXor,
  kMin,
  kMax,
  kIncrement,
  kDecrement
};

// f16, bf16 or a pair of them. Op::target is their Mode.
template <class Bits>
struct Halves {
  Bits bits;
};

template <class Bits>
Halves<Bits> updated(const Op& op, bool /*is_shared*/, Halves<Bits> old, Halves<Bits> operand) {
  const Mode mode{op.target};
  const auto operation = [&](double a, double b) { return op.mode == kAdd ? a + b : min_or_max_of(mode, a, b); };
  return {on_halves<Bits>(mode, operation, old.bits, operand.bits)};
}

template <class T>
T updated_integer(std::uint32_t operation, T old, T operand) {
  switch (operation) {
    case kAdd: return static_cast<T>(static_cast<std::uint64_t>(old) + operand);
    case kExchange:
    case kCompareAndSwap: return operand;
    case kAnd: return old & operand;
    case kOr: return old | operand;
    case kXor: return old ^ operand;
    case kMin: return std::min(old, operand);
    case kMax: return std::max(old, operand);
    case kIncrement: return old >= operand ? 0 : old + 1;
    default: return old == 0 || old > operand ? operand : old - 1;
  }
}

template <class T>
T updated(const Op& op, bool is_shared, T old, T operand) {
  if constexpr (std::is_same_v<T, double>) {
    if (!std::isnan(old + operand)) return old + operand;
    if (is_shared || !std::isunordered(old, operand)) return first_nan_from(old, operand);
    return std::isnan(operand) ? operand : old;  // in global memory, a signalling NaN stays signalling
  } else if constexpr (std::is_same_v<T, float>) {
    // PTX ISA, "atom": single precision flushes subnormals in global memory, but not in shared.
    // Op::target is nonzero for a tensor reduction that keeps them there too.
    const Mode mode{is_shared || op.target != 0 ? 0 : kFlushToZero};
    return finished(mode, flushed(mode, old) + flushed(mode, operand));
  } else {
    return updated_integer(op.mode, old, operand);
  }
}

template <class T>
void run_atomic(const Op& op, Warp& warp, LaneMask lanes) {
  const unsigned count = op.access.vector_size;
  for_each_access(op, warp, lanes, [&](unsigned lane, std::uint8_t* bytes) {
    const auto value = [&](unsigned operand, unsigned element) -> T& {
      const unsigned index = 1 + operand * count + element;
      return warp.values<T>(index < Op::kMaxRegisters ? op.registers[index]
                                                      : op.more_registers[index - Op::kMaxRegisters])[lane];
    };
    std::array<T, kWidestAtomic / sizeof(T)> old{};
    if (bytes != nullptr) {
      const bool is_shared = address_in(op, warp, lane) - kSharedWindow < kWindowSize;
      const bool compares = op.mode == kCompareAndSwap;
      bool writes = true;
      for (unsigned element = 0; element < count; ++element) {
        old[element] = load_unaligned<T>(bytes + element * sizeof(T));
        if constexpr (std::is_integral_v<T>) writes = writes && (!compares || old[element] == value(1, element));
      }
      for (unsigned element = 0; writes && element < count; ++element) {
        const T fresh = updated(op, is_shared, old[element], value(compares ? 2 : 1, element));
        std::memcpy(bytes + element * sizeof(T), &fresh, sizeof fresh);
      }
    }
    for (unsigned element = 0; element < count; ++element) value(0, element) = old[element];
  });
}

// The fast path, for one integer or float in shared or global memory.
template <class T, AtomicOperation kOperation>
void run_scalar_atomic(const Op& op, Warp& warp, LaneMask lanes) {
  Accesses accesses(op, warp);
  if (!resolve_together(accesses, lanes) || accesses.object.lane_stride != 0) return run_atomic<T>(op, warp, lanes);
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  const bool is_shared = accesses.object.space == ptx::Space::shared;
  std::uint8_t* lowest = accesses.object.storage + accesses.offsets.origin();
  const std::uint32_t* distances = accesses.shape->distances.data();
  T* results = warp.values<T>(op.registers[1]);
  const T* operands = warp.values<T>(op.registers[2]);
  LaneMask changed = 0;
  for_each_lane(lanes, [&](unsigned lane) {
    std::uint8_t* bytes = lowest + distances[lane];
    const auto old = load_unaligned<T>(bytes);
    T fresh;
    if constexpr (std::is_integral_v<T>) {
      fresh = updated_integer(kOperation, old, operands[lane]);
    } else {
      fresh = updated(op, is_shared, old, operands[lane]);
    }
    std::memcpy(bytes, &fresh, sizeof fresh);
    changed |= LaneMask{std::bit_cast<Bits>(fresh) != std::bit_cast<Bits>(old)} << lane;
    results[lane] = old;
  });
  accesses.changed = changed;
  announce_accesses(accesses);
}

template <class T>
Handler atomic_handler(const Op& op) {
  if constexpr (sizeof(T) >= 4) {
    if (op.access.vector_size != 1 || op.access.used_size != sizeof(T)) return run_atomic<T>;
    if (op.mode == kAdd) return vectorised<run_scalar_atomic<T, kAdd>>();
    if constexpr (std::is_integral_v<T>) {
      if (op.mode == kMin) return run_scalar_atomic<T, kMin>;
      if (op.mode == kMax) return run_scalar_atomic<T, kMax>;
      if (op.mode == kOr) return run_scalar_atomic<T, kOr>;
    }
  }
  return run_atomic<T>;
}

void add_registers(Decoder& d) {
  Op& op = d.op();
  const ptx::Access& access = op.access;
  const auto add = [&](RegisterRef reg) {
    if (op.register_count < Op::kMaxRegisters) return d.add_register(reg);
    op.more_registers.push_back(reg);
  };
  const bool has_result = access.address_operand != 0 && d.operand(0).name != "_";
  for (unsigned element = 0; element < access.vector_size; ++element) {
    add(d.destination(has_result ? d.elements(0, access.vector_size)[element] : ptx::Operand::named("_"),
                      access.type.size));
  }
  for (std::size_t index = access.address_operand + 1; index < d.operand_count(); ++index) {
    for (const ptx::Operand& element : d.elements(index, access.vector_size)) {
      add(d.source(element, access.type.size, access.type.kind == ptx::Type::kFloat));
    }
  }
}

void atomic_on_halves(Decoder& d) {
  Op& op = d.op();
  const std::uint32_t operation = op.mode;
  if (operation != kAdd && operation != kMin && operation != kMax) throw unknown_type(op.access.type);
  op.mode = operation == kMax ? kGreatest : 0;
  with_halves(d, op.access.type, [&]<class T>(T) {
    op.target = op.mode;
    op.mode = operation;
    d.emit(run_atomic<Halves<T>>);
  });
}

std::size_t take_atomic_operation(Decoder& d) {
  return d.expect_one_of({"add", "exch", "cas", "and", "or", "xor", "min", "max", "inc", "dec"});
}

void emit_atomic(Decoder& d) {
  const ptx::Type type = d.op().access.type;
  if (type.kind == ptx::Type::kOtherFloat) return atomic_on_halves(d);
  const auto emit = [&]<class T>(T) { d.emit(atomic_handler<T>(d.op())); };
  if (type.kind != ptx::Type::kFloat) return with_integer(type, emit);
  if (d.op().mode != kAdd) throw unknown_type(type);
  with_float(type, emit);
}

void atomic(Decoder& d) {
  if (d.instruction().opcode == "red" && d.take("async")) return decode_access_with_mbarrier(d, atomic);
  decode_access(d);
  const ptx::Access& access = d.op().access;
  if (access.size() > kWidestAtomic) throw Error("atomics on vectors of this size");
  d.op().mode = access.type.kind == ptx::Type::kFloat ? d.expect_one_of({"add"}) : take_atomic_operation(d);
  d.expect_operands(access.address_operand + (d.op().mode == kCompareAndSwap ? 3 : 2));
  add_registers(d);
  if (access.type.kind == ptx::Type::kOtherFloat) d.expect_one_of({"noftz"});
  emit_atomic(d);
}

}  // namespace

std::size_t take_reduction(Decoder& decoder) {
  const std::size_t operation = take_atomic_operation(decoder);
  if (operation == kExchange || operation == kCompareAndSwap) throw Error("this reduction");
  return operation;
}

void emit_reduction(Decoder& decoder, std::size_t operation, RegisterRef address, RegisterRef operand,
                    bool keeps_subnormals) {
  Op& op = decoder.op();
  op.role = Role::access;
  op.mode = operation;
  op.target = keeps_subnormals ? 1 : 0;
  op.offset = 0;
  for (const RegisterRef reg : {address, as_result(decoder.symbols().new_register(operand.size)), operand})
    decoder.add_register(reg);
  emit_atomic(decoder);
}

void add_atomic_opcodes(OpcodeTable& table) { table.insert({{"atom", atomic}, {"red", atomic}}); }

}  // namespace warpdiff::sim
