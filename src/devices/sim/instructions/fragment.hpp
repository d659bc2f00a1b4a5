// How a warp holds a matrix in its registers (PTX ISA, "Matrix Fragments"). The ISA does not specify the layout for
// wmma, so the simulator uses the one measured on sm_90.
#pragma once

#include "devices/sim/decode/decoder.hpp"

namespace warpdiff::sim {

enum class MatrixElement : std::uint8_t { f16, bf16, tf32, f32, f64, e4m3, e5m2, s8, u8, s4, u4, b1, s32 };

unsigned width_of(MatrixElement element);  // in bits

// These take the first element type among the remaining modifiers.
std::optional<MatrixElement> take_element_if_any(Decoder& d);
MatrixElement take_element(Decoder& d);

// A is m by k, B is k by n, and the accumulators C and D are m by n.
struct MatrixShape {
  std::uint8_t m;
  std::uint8_t n;
  std::uint16_t k;

  bool operator==(const MatrixShape&) const = default;
};

MatrixShape take_shape(Decoder& d);

enum class Matrix : std::uint8_t { a, b, accumulator };

// A matrix is cut into tiles of eight lines, which are its rows or its columns. Four lanes share each line of a tile,
// and each holds a run of adjacent elements. Tiles are counted across a band of lines first, then along the lines.
struct Fragment {
  struct Position {
    unsigned line;
    unsigned index;
  };

  std::uint16_t length;  // of a line
  std::uint8_t lines;
  std::uint8_t band;
  std::uint8_t run;
  std::uint8_t width;
  bool lines_are_columns;
  bool is_padded;  // it repeats its registers until there are eight

  // Throws if the shape has no room for elements of that type.
  static Fragment of(Matrix matrix, MatrixShape shape, MatrixElement element, bool is_wmma);

  // What one lane holds.
  unsigned elements() const { return lines * length / kWarpSize; }
  std::uint8_t register_size() const { return width == 64 ? 8 : 4; }
  unsigned per_register() const { return 8 * register_size() / width; }
  unsigned registers() const { return elements() / per_register(); }

  // A position is the sum of a part for the lane and a part for the element.
  Position position_of_lane(unsigned lane) const { return {lane / 4, lane % 4 * run}; }
  Position position_of_element(unsigned element) const;
};

// The registers of a vector operand, which must have `count` elements.
std::vector<RegisterRef> matrix_sources(Decoder& d, std::size_t operand, unsigned count, MatrixElement element);
std::vector<RegisterRef> matrix_destinations(Decoder& d, std::size_t operand, unsigned count, std::uint8_t size);

// Takes the .sync.aligned that all of these instructions have.
void take_synchronisation(Decoder& d);

}  // namespace warpdiff::sim
