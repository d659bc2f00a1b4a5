#include "devices/sim/instructions/fusion.hpp"

#include <algorithm>

#include "devices/sim/instructions/narrow_floats.hpp"

namespace warpdiff::sim {
namespace {

constexpr std::uint32_t kNegatesProduct = kFirstFreeModeBit;
constexpr std::uint32_t kNegatesAddend = kNegatesProduct << 1;

// What is left of the mul: its operands may be overwritten before the sum is due. rows: two copies, two originals.
template <class T>
void keep_factors(const Op& op, Warp& warp, LaneMask lanes) {
  for (const unsigned index : {0, 1}) {
    const T* factor = warp.values<T>(op.rows[2 + index]);
    write_vector<T>(warp, op.rows[index], lanes, [&](unsigned lane) { return factor[lane]; });
  }
}

template <class T>
Handler fused_handler([[maybe_unused]] Mode given) {
  if constexpr (std::is_floating_point_v<T>) {
    if (!given.has(kFlushToZero | kSaturate)) {
      return vector_handler_of([](Mode mode, T a, T b, T c) -> T {
        const auto operation = [mode](auto x, auto y, auto z) {
          return std::fma(mode.has(kNegatesProduct) ? -x : x, y, mode.has(kNegatesAddend) ? -z : z);
        };
        return calculate({}, operation, a, b, c);
      });
    }
  }
  return handler_of([](Mode mode, T a, T b, T c) -> T {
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
  });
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
  const Row first = symbols.new_row(product.rows[0].size);
  const Row second = symbols.new_row(product.rows[0].size);
  if (sum.instruction->opcode == "sub") sum.mode |= product_index == 1 ? kNegatesAddend : kNegatesProduct;
  sum.rows = {sum.rows[0], first, second, sum.rows[3 - product_index]};
  product.rows = {as_result(first), as_result(second), product.rows[1], product.rows[2]};
  sum.row_count = product.row_count = 4;

  const ptx::Type type = *fusable_type(sum);
  with_bits(type, [&]<class T>(T) { product.run = vectorised<keep_factors<T>>(); });
  if (type.kind == ptx::Type::kFloat)
    return with_float(type, [&]<class T>(T) { sum.run = fused_handler<T>({sum.mode}); });
  sum.run = type.size == 2 ? fused_handler<std::uint16_t>({sum.mode}) : fused_handler<std::uint32_t>({sum.mode});
}

// By the id of each row.
std::unordered_map<std::uint32_t, unsigned> count_mentions(const std::vector<Op>& ops) {
  std::unordered_map<std::uint32_t, unsigned> mentions;
  for (const Op& op : ops) {
    for (const std::span<const Row> rows : {std::span(op.rows.data(), op.row_count), std::span(op.more_rows)}) {
      for (const Row& row : rows) mentions[row.id] += row.size != 0 ? 1 : 0;
    }
  }
  return mentions;
}

}  // namespace

void fuse_multiplications(std::vector<Op>& ops, const std::set<std::uint32_t>& labelled, Symbols& symbols) {
  auto mentions = count_mentions(ops);
  std::map<std::uint32_t, Op*> products;  // those of this block that are used once, by their row
  for (std::uint32_t position = 0; position < ops.size(); ++position) {
    Op& op = ops[position];
    if (labelled.contains(position) || op.flow == Flow::branch || op.flow == Flow::call) products.clear();
    if (op.flow != Flow::next || op.role == Role::probe) continue;
    const std::string& opcode = op.instruction->opcode;
    if (opcode == "mul" && mentions[op.rows[0].id] == 2) products[op.rows[0].id] = &op;
    if (opcode != "add" && opcode != "sub") continue;
    for (const unsigned index : {1, 2}) {
      const auto product = products.find(op.rows[index].id);
      if (product == products.end() || !can_fuse(*product->second, op)) continue;
      fuse(*product->second, op, index, symbols);
      break;
    }
  }
}

}  // namespace warpdiff::sim
