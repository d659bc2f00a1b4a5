#include "devices/sim/checks/definedness/product_tracker.hpp"

#include "devices/sim/memory/memory_access.hpp"

namespace warpdiff::checks::definedness {
namespace {

constexpr ptx::Access kSharedLoad{.space = ptx::Space::shared};

}  // namespace

ProductTracker::Factor ProductTracker::read(const sim::Op& op, sim::Warp& warp, const sim::ProductElement& element) {
  Shadow shadow;
  std::uint64_t value = 0;
  if (element.reg.id != sim::RegisterRef{}.id) {
    shadow = shadows_.of(warp).registers.get(element.reg, element.lane);
    value = warp.bits_of(element.reg, element.lane);
  } else {
    const Address address = sim::kSharedWindow + element.address;
    const unsigned size = std::max(element.width / 8, 1);
    const sim::ResolvedObject object = sim::resolve_object(warp, kSharedLoad, address);
    if (!object.contains(address, size)) return {.is_zero = true};
    const std::uint64_t offset = address - object.begin;
    shadow = shadows_.block_of(warp).shared.read(object.storage_offset + offset, size);
    std::memcpy(&value, object.storage + offset, size);
    if (shadow && shadow.provenance.origin == Provenance::kNeverRead)
      shadow.provenance = origins_.of_product(warp.site(op, 0), object, offset);
  }
  shadow.bits = shadow.bits >> element.shift & low_bits(element.width);
  return {.shadow = shadow, .is_zero = !shadow && (value >> element.shift & low_bits(element.width)) == 0};
}

ProductTracker::Factors ProductTracker::read_lines(const sim::Op& op, sim::Warp& warp,
                                                   std::span<const sim::ProductElement> elements, unsigned lines) {
  Factors factors{.length = elements.size() / lines,
                  .elements = std::vector<Factor>(elements.size()),
                  .of_lines = std::vector<Shadow>(lines)};
  for (const sim::ProductElement& element : elements) {
    const Factor factor = read(op, warp, element);
    factors.elements[element.line * factors.length + element.index] = factor;
    if (!factors.of_lines[element.line]) factors.of_lines[element.line] = factor.shadow;
  }
  return factors;
}

// The shadow of a factor that makes the sum for that row and column undefined.
Shadow ProductTracker::of_terms(const sim::ProductElements& elements, const Factors& a, const Factors& b, unsigned row,
                                unsigned column) {
  if (!a.of_lines[row] && !b.of_lines[column]) return {};
  const bool is_dense = elements.positions.empty();
  if (is_dense && !elements.zero_absorbs) return a.of_lines[row] ? a.of_lines[row] : b.of_lines[column];
  for (unsigned k = 0; k < elements.depth; ++k) {
    const unsigned index = row * elements.depth + k;
    const Factor& of_a = a.elements[index];
    const Factor& of_b = b.elements[column * b.length + (is_dense ? k : elements.positions[index])];
    if (elements.zero_absorbs && (of_a.is_zero || of_b.is_zero)) continue;
    if (of_a.shadow || of_b.shadow) return of_a.shadow ? of_a.shadow : of_b.shadow;
  }
  return {};
}

void ProductTracker::follow(const sim::Op& op, sim::Warp& warp, const sim::ProductElements& elements) {
  const Factors a = read_lines(op, warp, elements.a, elements.rows);
  const Factors b = read_lines(op, warp, elements.b, elements.columns);
  std::vector<Shadow> of_rows(elements.rows);
  for (const sim::ProductElement& element : elements.of_whole_rows) {
    if (!of_rows[element.line]) of_rows[element.line] = read(op, warp, element).shadow;
  }
  std::vector<Shadow> addends(std::size_t{elements.rows} * elements.columns);
  for (const sim::ProductElement& element : elements.c)
    addends[element.line * elements.columns + element.index] = read(op, warp, element).shadow;

  RegisterShadows& registers = shadows_.of(warp).registers;
  registers.define_results(op, sim::kAllLanes);
  for (const sim::ProductElement& element : elements.d) {
    Shadow sum = addends[element.line * elements.columns + element.index];
    if (!sum) sum = of_rows[element.line];
    if (!sum) sum = of_terms(elements, a, b, element.line, element.index);
    if (!sum) continue;
    sum.bits = registers.get(element.reg, element.lane).bits | low_bits(element.width) << element.shift;
    sum.provenance.is_computed = true;
    shadows_.set(warp, element.reg, element.lane, sum);
  }
}

bool ProductTracker::reads_undefined_memory(const sim::WarpgroupProduct& product) {
  sim::Warp& warp = *product.warps.front();
  const MemoryShadow& memory = shadows_.block_of(warp).shared;
  if (memory.is_all_defined()) return false;
  sim::ResolvedObject object;
  return std::any_of(product.chunks.begin(), product.chunks.end(), [&](std::uint32_t chunk) {
    const Address address = sim::kSharedWindow + chunk;
    if (!object.contains(address, sim::kChunkBytes)) object = sim::resolve_object(warp, kSharedLoad, address);
    return !memory.is_defined(object.storage_offset + address - object.begin, sim::kChunkBytes);
  });
}

void ProductTracker::follow(const sim::WarpgroupProduct& product) {
  const bool has_undefined_memory = reads_undefined_memory(product);
  for (sim::Warp* warp : product.warps) {
    RegisterShadows& registers = shadows_.of(*warp).registers;
    if (!registers.empty()) {
      // The first product of a sum commonly leaves out accumulators that nothing has written.
      const sim::WarpgroupRegisters operands(product.op);
      for (const sim::RegisterRef reg : operands.c) registers.define(reg, ~warp->predicate(operands.adds_accumulators));
    }
    if (has_undefined_memory || (!registers.empty() && registers.undefined_sources(product.op) != 0))
      follow(product.op, *warp, product.elements(*warp));
  }
}

}  // namespace warpdiff::checks::definedness
