// atom and red. rows: the address's base, the result, the operand, and for cas the new value.
#include <algorithm>

#include "sim/instructions/float_modes.hpp"
#include "sim/memory_access.hpp"

namespace warpdiff::sim {
namespace {

enum Operation : std::uint8_t { kAdd, kExchange, kCompareAndSwap, kAnd, kOr, kXor, kMin, kMax, kIncrement, kDecrement };

template <class T>
T updated(const Op& op, bool is_shared, T old, T operand, T replacement) {
  if constexpr (std::is_same_v<T, double>) {
    if (!std::isnan(old + operand)) return old + operand;
    if (is_shared || !std::isunordered(old, operand)) return first_nan_from(old, operand);
    return std::isnan(operand) ? operand : old;  // global memory does not quiet it
  } else if constexpr (std::is_same_v<T, float>) {
    // PTX ISA, "atom": single precision flushes subnormals in global memory, but not in shared.
    const Mode mode{is_shared ? 0 : kFlushToZero};
    return finished(mode, flushed(mode, old) + flushed(mode, operand));
  } else {
    switch (op.mode) {
      case kAdd: return static_cast<T>(static_cast<std::uint64_t>(old) + operand);
      case kExchange: return operand;
      case kCompareAndSwap: return old == operand ? replacement : old;
      case kAnd: return old & operand;
      case kOr: return old | operand;
      case kXor: return old ^ operand;
      case kMin: return std::min(old, operand);
      case kMax: return std::max(old, operand);
      case kIncrement: return old >= operand ? 0 : old + 1;
      default: return old == 0 || old > operand ? operand : old - 1;
    }
  }
}

template <class T>
void run_atomic(const Op& op, Warp& warp, LaneMask lanes) {
  for_each_access(op, warp, lanes, [&](unsigned lane, std::uint8_t* bytes) {
    T old = 0;
    if (bytes != nullptr) {
      old = load_unaligned<T>(bytes);
      const bool is_shared = address_in(op, warp, lane) - kSharedWindow < kWindowSize;
      const T fresh = updated(op, is_shared, old, warp.values<T>(op.rows[2])[lane],
                              warp.values<T>(op.rows[op.row_count - 1])[lane]);
      std::memcpy(bytes, &fresh, sizeof fresh);
    }
    warp.values<T>(op.rows[1])[lane] = old;
  });
}

void atomic(Decoder& d) {
  decode_access(d);
  const ptx::Access& access = d.op().access;
  const bool is_float = access.type.kind == ptx::Type::kFloat;
  if (access.vector_size != 1) throw Error("atomics on vectors");
  d.op().mode = is_float ? d.expect_one_of({"add"})
                         : d.expect_one_of({"add", "exch", "cas", "and", "or", "xor", "min", "max", "inc", "dec"});
  d.expect_operands(access.address_operand + (d.op().mode == kCompareAndSwap ? 3 : 2));
  d.add_row(d.destination(access.address_operand == 0 ? ptx::Operand::named("_") : d.operand(0), access.type.size));
  for (std::size_t index = access.address_operand + 1; index < d.operand_count(); ++index) {
    d.add_row(d.source(d.operand(index), access.type.size, is_float));
  }
  const auto emit = [&]<class T>(T) { d.emit(run_atomic<T>); };
  return is_float ? with_float(access.type, emit) : with_integer(access.type, emit);
}

}  // namespace

void add_atomic_opcodes(OpcodeTable& table) { table.insert({{"atom", atomic}, {"red", atomic}}); }

}  // namespace warpdiff::sim
