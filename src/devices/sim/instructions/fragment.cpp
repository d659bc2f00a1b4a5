#include "devices/sim/instructions/fragment.hpp"

#include <algorithm>

namespace warpdiff::sim {
namespace {

// In the order of MatrixElement.
constexpr std::array<std::pair<std::string_view, unsigned>, 13> kElements{{
    {"f16", 16},
    {"bf16", 16},
    {"tf32", 32},
    {"f32", 32},
    {"f64", 64},
    {"e4m3", 8},
    {"e5m2", 8},
    {"s8", 8},
    {"u8", 8},
    {"s4", 4},
    {"u4", 4},
    {"b1", 1},
    {"s32", 32},
}};

constexpr std::array<MatrixShape, 15> kShapes{{
    {8, 8, 4},
    {8, 8, 16},
    {8, 8, 32},
    {8, 8, 128},
    {16, 8, 4},
    {16, 8, 8},
    {16, 8, 16},
    {16, 8, 32},
    {16, 8, 64},
    {16, 8, 128},
    {16, 8, 256},
    {16, 16, 8},
    {16, 16, 16},
    {8, 32, 16},
    {32, 8, 16},
}};

}  // namespace

unsigned width_of(MatrixElement element) { return kElements[static_cast<std::size_t>(element)].second; }

std::optional<MatrixElement> take_element_if_any(Decoder& d) {
  for (const std::string_view modifier : d.modifiers_left()) {
    for (std::size_t index = 0; index < kElements.size(); ++index) {
      if (modifier == kElements[index].first && d.take(modifier)) return static_cast<MatrixElement>(index);
    }
  }
  return std::nullopt;
}

MatrixElement take_element(Decoder& d) {
  if (const std::optional<MatrixElement> element = take_element_if_any(d)) return *element;
  throw Error("this type");
}

MatrixShape take_shape(Decoder& d) {
  for (const MatrixShape& shape : kShapes) {
    if (d.take(fmt::format("m{}n{}k{}", shape.m, shape.n, shape.k))) return shape;
  }
  throw Error("this shape");
}

Fragment Fragment::of(Matrix matrix, MatrixShape shape, MatrixElement element, bool is_wmma) {
  // A GPU computes the widest shape as the transposed product, so B is laid out like an A there.
  const bool is_swapped = shape.n == 32;
  const bool is_accumulator = matrix == Matrix::accumulator;
  Fragment fragment{};
  fragment.width = width_of(element);
  fragment.lines_are_columns = matrix == Matrix::b || (is_accumulator && is_swapped);
  fragment.lines = fragment.lines_are_columns ? shape.n : shape.m;
  const unsigned accumulator_length = is_swapped ? shape.m : shape.n;
  fragment.length = is_accumulator ? accumulator_length : shape.k;
  fragment.band = fragment.lines == 8 || (matrix == Matrix::b && !is_swapped) ? 8 : 16;
  fragment.run = is_accumulator ? 2 : fragment.per_register();
  fragment.is_padded = is_wmma && !is_accumulator && element == MatrixElement::f16;
  if (fragment.length < 4 * fragment.run || fragment.run < fragment.per_register() || fragment.registers() > 8) {
    throw Error("this type in this shape");
  }
  return fragment;
}

// Every size is a power of two, so shifts do the divisions.
Fragment::Position Fragment::position_of_element(unsigned element) const {
  const auto quotient = [](unsigned dividend, unsigned divisor) { return dividend >> std::countr_zero(divisor); };
  const unsigned tile = quotient(element, run);
  const unsigned across = band / 8;
  const unsigned along = quotient(length, 4 * run);
  return {quotient(tile, across * along) * band + (tile & (across - 1)) * 8,
          (quotient(tile, across) & (along - 1)) * 4 * run + (element & (run - 1))};
}

std::vector<RegisterRef> matrix_sources(Decoder& d, std::size_t operand, unsigned count, MatrixElement element) {
  const bool is_float = element == MatrixElement::f32 || element == MatrixElement::f64;
  std::vector<RegisterRef> registers;
  for (const ptx::Operand& item : d.elements(operand, count)) {
    registers.push_back(d.source(item, element == MatrixElement::f64 ? 8 : 4, is_float));
  }
  return registers;
}

std::vector<RegisterRef> matrix_destinations(Decoder& d, std::size_t operand, unsigned count, std::uint8_t size) {
  std::vector<RegisterRef> registers;
  for (const ptx::Operand& item : d.elements(operand, count)) registers.push_back(d.destination(item, size));
  return registers;
}

void take_synchronisation(Decoder& d) {
  d.expect_one_of({"sync"});
  d.take("aligned");  // implied before ISA 6.3
}

}  // namespace warpdiff::sim
