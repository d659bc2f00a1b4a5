// D = A * B + C over a warp. registers[0] is the mask of all lanes, and more_registers has the registers of D, A, B and
// C. Where ptxas builds a form for sm_90 out of several instructions, the simulator takes the same steps.
#include "devices/sim/instructions/matrix_product.hpp"

#include <algorithm>
#include <numeric>

#include "devices/sim/instructions/fragment.hpp"
#include "devices/sim/instructions/tensor_sum.hpp"

namespace warpdiff::sim {
namespace {

constexpr std::uint32_t kWmma = kFirstFreeModeBit;
constexpr std::uint32_t kXor = kWmma << 1;
constexpr std::uint32_t kAByColumns = kWmma << 2;
constexpr std::uint32_t kBByColumns = kWmma << 3;

constexpr std::size_t kMaxFp8Depth = 32;

// Packed into Op::offset.
struct ProductTypes {
  MatrixShape shape;
  MatrixElement d;
  MatrixElement a;
  MatrixElement b;
  MatrixElement c;
};

bool is_fp8(MatrixElement element) { return element == MatrixElement::e4m3 || element == MatrixElement::e5m2; }

Format format_of(MatrixElement element) {
  switch (element) {
    case MatrixElement::f16: return kF16;
    case MatrixElement::bf16: return kBf16;
    case MatrixElement::e4m3: return {4, 3, false};
    case MatrixElement::e5m2: return {5, 2};
    default: return kF32;
  }
}

double value_of(std::uint64_t bits, MatrixElement element) {
  constexpr std::uint32_t kTf32Bits = 0xffffe000;
  if (width_of(element) < 32) return widened(bits, format_of(element));
  return std::bit_cast<float>(static_cast<std::uint32_t>(element == MatrixElement::tf32 ? bits & kTf32Bits : bits));
}

std::uint64_t bits_of(double value, MatrixElement element) {
  if (element == MatrixElement::f16) return narrowed(value, kF16, Rounding::to_even);
  return std::bit_cast<std::uint32_t>(finished({}, static_cast<float>(value)));
}

// One matrix operand: its layout, and its registers.
struct MatrixOperand {
  Fragment fragment;
  const RegisterRef* registers;

  // Calls `visit(reg, shift, lane, line, index)` for every element of the matrix.
  template <class Visit>
  void for_each_element(Visit visit) const {
    const unsigned per_register = fragment.per_register();
    for (unsigned element = 0; element < fragment.elements(); ++element) {
      const Fragment::Position at = fragment.position_of_element(element);
      const RegisterRef reg = registers[element / per_register];
      const unsigned shift = element % per_register * fragment.width;
      for (unsigned lane = 0; lane < kWarpSize; ++lane) {
        const Fragment::Position own = fragment.position_of_lane(lane);
        visit(reg, shift, lane, at.line + own.line, at.index + own.index);
      }
    }
  }

  // Reads the whole matrix, line after line.
  template <class Convert>
  auto gather(Warp& warp, Convert convert) const {
    std::vector<decltype(convert(0))> matrix(std::size_t{fragment.lines} * fragment.length);
    for_each_element([&](RegisterRef reg, unsigned shift, unsigned lane, unsigned line, unsigned index) {
      matrix[line * fragment.length + index] = convert(warp.get(reg, lane) >> shift & low_bits(fragment.width));
    });
    return matrix;
  }
};

struct ProductOperands {
  explicit ProductOperands(const Op& op) : product(std::bit_cast<ProductTypes>(op.offset)) {
    const RegisterRef* next = op.more_registers.data();
    const auto take = [&](Matrix matrix, MatrixElement element) {
      const Fragment fragment = Fragment::of(matrix, product.shape, element, Mode{op.mode}.has(kWmma));
      const MatrixOperand operand{.fragment = fragment, .registers = next};
      next += fragment.registers();
      return operand;
    };
    d = take(Matrix::accumulator, product.d);
    a = take(Matrix::a, product.a);
    b = take(Matrix::b, product.b);
    c = take(Matrix::accumulator, product.c);
  }

  // `dot` gets a row of A, a column of B and the bits of an element of C. It returns the bits of the matching element
  // of D.
  template <class T, class Dot>
  void multiply(Warp& warp, LaneMask lanes, const std::vector<T>& rows, const std::vector<T>& columns, Dot dot) const {
    const std::vector<std::uint64_t> sums = c.gather(warp, [](std::uint64_t bits) { return bits; });
    const std::size_t k = product.shape.k;
    d.for_each_element([&](RegisterRef reg, unsigned shift, unsigned lane, unsigned line, unsigned index) {
      if (!has_lane(lanes, lane)) return;
      const auto [m, n] = d.fragment.lines_are_columns ? std::pair(index, line) : std::pair(line, index);
      const std::uint64_t bits =
          dot(std::span(&rows[m * k], k), std::span(&columns[n * k], k), sums[line * d.fragment.length + index]);
      warp.set(reg, lane, shift == 0 ? bits : warp.get(reg, lane) | bits << shift);
    });
  }

  ProductTypes product;
  MatrixOperand d{};
  MatrixOperand a{};
  MatrixOperand b{};
  MatrixOperand c{};
};

void multiply_integers(const Op& op, Warp& warp, LaneMask lanes) {
  const ProductOperands operands(op);
  const Mode mode{op.mode};
  const auto integers = [&](const MatrixOperand& registers, MatrixElement element) {
    const bool is_signed = element == MatrixElement::s8 || element == MatrixElement::s4;
    return registers.gather(warp, [&](std::uint64_t bits) {
      return static_cast<std::int16_t>(is_signed ? sign_extend(bits, registers.fragment.width) : bits);
    });
  };
  const auto dot = [&](auto a, auto b, std::uint64_t c) -> std::uint64_t {
    std::int32_t products = 0;
    for (std::size_t index = 0; index < a.size(); ++index) {
      products += mode.has(kXor) ? a[index] ^ b[index] : a[index] * b[index];
    }
    const std::int64_t sum = sign_extend(c, 32) + products;
    return mode.has(kSaturate) ? std::clamp<std::int64_t>(sum, INT32_MIN, INT32_MAX) : sum;
  };
  operands.multiply(warp, lanes, integers(operands.a, operands.product.a), integers(operands.b, operands.product.b),
                    dot);
}

// A chain of IEEE 754 fused multiply-adds.
void multiply_doubles(const Op& op, Warp& warp, LaneMask lanes) {
  const ProductOperands operands(op);
  const HostRounding rounding({op.mode});
  const auto as_double = [](std::uint64_t bits) { return std::bit_cast<double>(bits); };
  const auto dot = [&](auto a, auto b, std::uint64_t c) {
    const auto fused = [](double x, double y, double z) { return std::fma(x, y, z); };
    double sum = as_double(c);
    for (std::size_t index = 0; index < a.size(); ++index) sum = calculate({}, fused, a[index], b[index], sum);
    return std::bit_cast<std::uint64_t>(sum);
  };
  operands.multiply(warp, lanes, operands.a.gather(warp, as_double), operands.b.gather(warp, as_double), dot);
}

// sm_90 has no fp8 in mma. It widens to f16, sums the lower and then the upper pairs of each register, and adds C last.
double fp8_sum(double c, Format accumulator, std::span<const TensorTerm> a, std::span<const TensorTerm> b) {
  const std::size_t count = a.size() / 2;
  double sum = 0;
  for (const std::size_t first : {0, 2}) {
    std::array<TensorTerm, kMaxFp8Depth / 2> some_of_a;
    std::array<TensorTerm, kMaxFp8Depth / 2> some_of_b;
    for (std::size_t index = 0; index < count; ++index) {
      some_of_a[index] = a[index / 2 * 4 + first + index % 2];
      some_of_b[index] = b[index / 2 * 4 + first + index % 2];
    }
    sum = tensor_sum(sum, accumulator, std::span(some_of_a).first(count), some_of_b);
  }
  return sum + c;
}

void multiply_floats(const Op& op, Warp& warp, LaneMask lanes) {
  const ProductOperands operands(op);
  const ProductTypes& product = operands.product;
  const auto terms = [&](const MatrixOperand& registers, MatrixElement element) {
    const Format format = is_fp8(element) ? kF16 : format_of(element);
    return registers.gather(warp, [&](std::uint64_t bits) { return TensorTerm(value_of(bits, element), format); });
  };
  const Format accumulator = product.c == MatrixElement::f16 && product.d == MatrixElement::f16 ? kF16 : kF32;
  const std::size_t step = product.a == MatrixElement::tf32 && Mode{op.mode}.has(kWmma) ? 4 : product.shape.k;
  const auto dot = [&](auto a, auto b, std::uint64_t c) {
    double sum = value_of(c, product.c);
    if (is_fp8(product.a)) return bits_of(fp8_sum(sum, accumulator, a, b), product.d);
    for (std::size_t first = 0; first < a.size(); first += step) {
      sum = tensor_sum(sum, accumulator, a.subspan(first, step), b.subspan(first, step));
    }
    return bits_of(sum, product.d);
  };
  operands.multiply(warp, lanes, terms(operands.a, product.a), terms(operands.b, product.b), dot);
}

// mma.m8n8k4 on f16 is four products, each over two quads of lanes that lie 16 apart. sm_90 does them in plain f32.
namespace quads {

constexpr unsigned kResults = 8;  // in each lane

unsigned registers_of(MatrixElement accumulator) { return kResults * width_of(accumulator) / 32; }

// Where an element of a matrix is held: the lane, and the element's index in that lane.
using Holder = std::pair<unsigned, unsigned>;

// The lanes of a product are numbered from 0 to 7 here.
Holder holder_of_factor(unsigned line, unsigned k, bool lane_holds_line) {
  return lane_holds_line ? Holder{line, k} : Holder{(line & 4) | k, line % 4};
}

// Turns a row and a column into a Holder. It is its own inverse.
Holder swizzled(Holder at, MatrixElement accumulator) {
  const auto [first, second] = at;
  return accumulator == MatrixElement::f16 ? at : Holder{(first & 5) | (second & 2), (second & 5) | (first & 2)};
}

void multiply(const Op& op, Warp& warp, LaneMask lanes) {
  const auto product = std::bit_cast<ProductTypes>(op.offset);
  const Mode mode{op.mode};
  const RegisterRef* a = op.more_registers.data() + registers_of(product.d);
  const RegisterRef* b = a + 2;
  const RegisterRef* c = b + 2;
  std::array<std::array<std::uint32_t, kResults>, kWarpSize> results{};
  for_each_lane(lanes, [&](unsigned lane) {
    const auto read = [&](const RegisterRef* registers, Holder holder, MatrixElement element) {
      const unsigned bit = holder.second * width_of(element);
      const unsigned source = (lane & 12) + holder.first % 4 + holder.first / 4 * 16;
      return static_cast<float>(value_of(warp.get(registers[bit / 32], source) >> bit % 32, element));
    };
    for (unsigned element = 0; element < kResults; ++element) {
      const auto [row, column] = swizzled({lane % 4 + lane / 16 * 4, element}, product.d);
      std::array<float, 4> terms{};
      for (unsigned k = 0; k < terms.size(); ++k) {
        terms[k] = read(a, holder_of_factor(row, k, !mode.has(kAByColumns)), MatrixElement::f16) *
                   read(b, holder_of_factor(column, k, mode.has(kBByColumns)), MatrixElement::f16);
      }
      const float addend = read(c, swizzled({row, column}, product.c), product.c);
      const float sum = product.d == MatrixElement::f16 ? addend + (terms[0] + terms[1]) + (terms[2] + terms[3])
                                                        : addend + std::accumulate(terms.begin(), terms.end(), 0.0F);
      const unsigned bit = element * width_of(product.d);
      results[lane][bit / 32] |= bits_of(sum, product.d) << bit % 32;
    }
  });
  for (unsigned index = 0; index < registers_of(product.d); ++index) {
    for_each_lane(lanes, [&](unsigned lane) { warp.set(op.more_registers[index], lane, results[lane][index]); });
  }
}

}  // namespace quads

ProductTypes take_product(Decoder& d) {
  ProductTypes product{.shape = take_shape(d), .d = take_element(d), .a = take_element(d)};
  if (const std::optional<MatrixElement> b = take_element_if_any(d)) {
    product.b = *b;
    product.c = take_element(d);
  } else {  // wmma leaves out the types of A and B if they are f16, so the second type was that of C
    product.c = product.a;
    product.a = product.b = MatrixElement::f16;
  }
  return product;
}

// The type of the accumulators decides between integer, single-precision and double-precision arithmetic.
Handler take_arithmetic(Decoder& d, const ProductTypes& product) {
  const auto kind_of = [](MatrixElement element) {
    if (element >= MatrixElement::s8) return MatrixElement::s32;
    return element == MatrixElement::f64 ? MatrixElement::f64 : MatrixElement::f32;
  };
  const MatrixElement kind = kind_of(product.d);
  const auto accumulates = [&](MatrixElement element) { return element == kind || element == MatrixElement::f16; };
  if (!accumulates(product.d) || !accumulates(product.c) || kind_of(product.c) != kind || kind_of(product.a) != kind ||
      kind_of(product.b) != kind || width_of(product.a) != width_of(product.b)) {
    throw Error("this mix of types");
  }
  if (is_fp8(product.a) && product.shape.k > kMaxFp8Depth) throw Error("this type in this shape");
  if (kind == MatrixElement::f32) return multiply_floats;
  if (kind == MatrixElement::f64) {
    take_rounding(d);
    return multiply_doubles;
  }
  d.take_flag("satfinite", kSaturate);
  if (product.a == MatrixElement::b1) {
    d.expect_one_of({"popc"});
    if (!d.take_flag("xor", kXor)) d.expect_one_of({"and"});
  }
  return multiply_integers;
}

bool take_is_by_columns(Decoder& d) {
  for (const std::string_view modifier : d.modifiers_left()) {
    if ((modifier == "row" || modifier == "col") && d.take(modifier)) return modifier == "col";
  }
  throw Error("the form without .row or .col");
}

}  // namespace

void decode_matrix_product(Decoder& d) {
  if (d.instruction().has("sp") || d.instruction().has("sp::ordered_metadata")) throw Error("sparse matrices");
  const bool is_wmma = d.instruction().opcode == "wmma";
  take_synchronisation(d);
  const ProductTypes product = take_product(d);
  Op& op = d.op();
  op.offset = std::bit_cast<std::int64_t>(product);
  op.mode = is_wmma ? kWmma : 0;
  for (const std::uint32_t flag : {kAByColumns, kBByColumns}) op.mode |= take_is_by_columns(d) ? flag : 0;
  const Handler arithmetic = take_arithmetic(d, product);
  const bool is_by_quads = product.shape == MatrixShape{8, 8, 4} && product.a == MatrixElement::f16;
  d.expect_operands(4);

  d.add_register(d.symbols().constant(kAllLanes, sizeof(LaneMask)));
  const std::array matrices{Matrix::accumulator, Matrix::a, Matrix::b, Matrix::accumulator};
  const std::array elements{product.d, product.a, product.b, product.c};
  for (std::size_t operand = 0; operand < matrices.size(); ++operand) {
    unsigned used = matrices[operand] == Matrix::accumulator ? quads::registers_of(elements[operand]) : 2;
    unsigned count = used;
    if (!is_by_quads) {
      const Fragment fragment = Fragment::of(matrices[operand], product.shape, elements[operand], is_wmma);
      used = fragment.registers();
      count = fragment.is_padded ? 8 : used;
    }
    const std::uint8_t result_size = product.d == MatrixElement::f64 ? 8 : 4;
    const std::vector<RegisterRef> registers = operand == 0 ? matrix_destinations(d, 0, count, result_size)
                                                            : matrix_sources(d, operand, count, elements[operand]);
    op.more_registers.insert(op.more_registers.end(), registers.begin(), registers.begin() + used);
  }
  d.emit(is_by_quads ? quads::multiply : arithmetic, Flow::collective);
}

}  // namespace warpdiff::sim
