#include "devices/sim/instructions/fusion.hpp"

#include <algorithm>

#include "devices/sim/instructions/narrow_floats.hpp"
#include "devices/sim/instructions/vector_floats.hpp"
#include "devices/sim/instructions/vector_halves.hpp"

namespace warpdiff::sim {
namespace {

constexpr std::uint32_t kNegatesProduct = kFirstFreeModeBit;
constexpr std::uint32_t kNegatesAddend = kNegatesProduct << 1;

// The handler of a mul that has been fused. It only copies the factors, since their registers may be overwritten before
// the sum runs. registers: the two copies, then the two factors.
template <class T>
void copy_factors(const Op& op, Warp& warp, LaneMask lanes) {
  for (const unsigned index : {0, 1}) {
    const T* factor = warp.values<T>(op.registers[2 + index]);
    write_each_lane<T>(warp, op.registers[index], lanes, [&](unsigned lane) { return factor[lane]; });
  }
}

template <class T>
constexpr auto kFusedInLane = [](Mode mode, T a, T b, T c) -> T {
  const auto operation = [mode](auto x, auto y, auto z) {
    if (mode.has(kNegatesProduct)) x = -x;
    if (mode.has(kNegatesAddend)) z = -z;
    return std::is_integral_v<T> ? static_cast<decltype(x)>(narrow_fma(x, y, z)) : std::fma(x, y, z);
  };
  if constexpr (std::is_integral_v<T>) {
    return on_halves<T>(mode, operation, a, b, c);
  } else {
    return calculate(mode, operation, a, b, c);
  }
};

void run_fused_floats_with_mode(const Op& op, Warp& warp, LaneMask lanes) {
  const float* a = warp.values<float>(op.registers[1]);
  const float* b = warp.values<float>(op.registers[2]);
  const float* c = warp.values<float>(op.registers[3]);
  const auto operation = [=, mode = Mode{op.mode}](const Flusher& flush, unsigned lane) {
    return std::fma(flush(mode.has(kNegatesProduct) ? -a[lane] : a[lane]), flush(b[lane]),
                    flush(mode.has(kNegatesAddend) ? -c[lane] : c[lane]));
  };
  if (!write_floats(op, warp, lanes, operation)) [[unlikely]] {
    static const Handler kByLane = handler_of(kFusedInLane<float>);
    kByLane(op, warp, lanes);
  }
}

HalfOperation fused_half_operation(Mode mode) {
  if (mode.has(kNegatesProduct)) return HalfOperation::addend_less_product;
  return mode.has(kNegatesAddend) ? HalfOperation::product_less_addend : HalfOperation::fma;
}

template <class T>
Handler fused_handler(Mode given) {
  if constexpr (std::is_floating_point_v<T>) {
    if (!given.has(kFlushToZero | kSaturate)) {
      return vector_handler_of([](Mode mode, T a, T b, T c) -> T {
        const auto operation = [mode](auto x, auto y, auto z) {
          return std::fma(mode.has(kNegatesProduct) ? -x : x, y, mode.has(kNegatesAddend) ? -z : z);
        };
        return calculate({}, operation, a, b, c);
      });
    }
    if (sizeof(T) == sizeof(float)) return vectorised<run_fused_floats_with_mode>();
  } else if (const Handler handler = vector_half_handler(fused_half_operation(given), sizeof(T), given)) {
    return handler;
  }
  return handler_of(kFusedInLane<T>);
}

std::optional<ptx::Type> fusable_type(const Op& op) {
  const std::vector<std::string>& modifiers = op.instruction->modifiers;
  if (op.flow != Flow::next || modifiers.empty() || op.instruction->has("rn")) return std::nullopt;
  const std::optional<ptx::Type> type = ptx::type_named(modifiers.back());
  return type && type->is_float() && rounding_of({op.mode}) == Rounding::to_even ? type : std::nullopt;
}

bool can_fuse(const Op& product, const Op& sum) {
  const std::optional<ptx::Type> type = fusable_type(product);
  return type && type == fusable_type(sum) && !product.is_guarded && product.mode == (sum.mode & ~kSaturate);
}

void fuse(Op& product, Op& sum, unsigned product_index, Symbols& symbols) {
  const RegisterRef first = symbols.new_register(product.registers[0].size);
  const RegisterRef second = symbols.new_register(product.registers[0].size);
  if (sum.instruction->opcode == "sub") sum.mode |= product_index == 1 ? kNegatesAddend : kNegatesProduct;
  sum.registers = {sum.registers[0], first, second, sum.registers[3 - product_index]};
  product.registers = {as_result(first), as_result(second), product.registers[1], product.registers[2]};
  sum.register_count = product.register_count = 4;

  const ptx::Type type = *fusable_type(sum);
  with_bits(type, [&]<class T>(T) { product.run = vectorised<copy_factors<T>>(); });
  if (type.kind == ptx::Type::kFloat)
    return with_float(type, [&]<class T>(T) { sum.run = fused_handler<T>({sum.mode}); });
  sum.run = type.size == 2 ? fused_handler<std::uint16_t>({sum.mode}) : fused_handler<std::uint32_t>({sum.mode});
}

// How often each register is read or written, by its id.
std::unordered_map<std::uint32_t, unsigned> count_uses(const std::vector<Op>& ops) {
  std::unordered_map<std::uint32_t, unsigned> uses;
  for (const Op& op : ops) {
    for (const std::span<const RegisterRef> registers :
         {std::span(op.registers.data(), op.register_count), std::span(op.more_registers)}) {
      for (const RegisterRef& reg : registers) uses[reg.id] += reg.size != 0 ? 1 : 0;
    }
  }
  return uses;
}

}  // namespace

void fuse_multiplications(std::vector<Op>& ops, const std::set<std::uint32_t>& labelled, Symbols& symbols) {
  auto uses = count_uses(ops);
  std::map<std::uint32_t, Op*> products;  // this basic block's products that are used once, by register
  for (std::uint32_t position = 0; position < ops.size(); ++position) {
    Op& op = ops[position];
    if (labelled.contains(position) || op.flow == Flow::branch || op.flow == Flow::call) products.clear();
    if (op.flow != Flow::next || op.role == Role::probe) continue;
    const std::string& opcode = op.instruction->opcode;
    if (opcode == "mul" && uses[op.registers[0].id] == 2) products[op.registers[0].id] = &op;
    if (opcode != "add" && opcode != "sub") continue;
    for (const unsigned index : {1, 2}) {
      const auto product = products.find(op.registers[index].id);
      if (product == products.end() || !can_fuse(*product->second, op)) continue;
      fuse(*product->second, op, index, symbols);
      break;
    }
  }
}

}  // namespace warpdiff::sim
