// D = A * B + C over a warp. registers[0] is the mask of all lanes, and more_registers has the registers of D, A, B and
// C. If A is sparse, registers[1] is its metadata, and Op::target the selector. Where ptxas builds a form for sm_90 out
// of several instructions, the simulator takes the same steps.
#include "devices/sim/instructions/matrix_product.hpp"

#include <algorithm>
#include <numeric>

#include "devices/sim/instructions/fragment.hpp"
#include "devices/sim/instructions/sparsity.hpp"
#include "devices/sim/instructions/tensor_sum.hpp"
#include "devices/sim/instructions/tile_product.hpp"

namespace warpdiff::sim {
namespace {

constexpr std::uint32_t kWmma = kFirstFreeModeBit;
constexpr std::uint32_t kXor = kWmma << 1;
constexpr std::uint32_t kAByColumns = kWmma << 2;
constexpr std::uint32_t kBByColumns = kWmma << 3;
constexpr std::uint32_t kSparseA = kWmma << 4;

constexpr std::size_t kMaxFp8Depth = 32;

// Packed into Op::offset.
struct ProductTypes {
  MatrixShape shape;
  MatrixElement d;
  MatrixElement a;
  MatrixElement b;
  MatrixElement c;
};

// The terms of each sum. A sparse A holds only those, and is laid out as a dense one of that depth.
unsigned depth_of(const ProductTypes& product, Mode mode) {
  return mode.has(kSparseA) ? product.shape.k / 2 : product.shape.k;
}

Fragment fragment_of(Matrix matrix, const ProductTypes& product, MatrixElement element, Mode mode) {
  MatrixShape shape = product.shape;
  if (matrix == Matrix::a) shape.k = depth_of(product, mode);
  return Fragment::of(matrix, shape, element, mode.has(kWmma));
}

bool is_by_quads(const ProductTypes& product) {
  return product.shape == MatrixShape{8, 8, 4} && product.a == MatrixElement::f16;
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

  std::vector<ProductElement> elements(bool swaps_line_and_index) const {
    std::vector<ProductElement> all;
    for_each_element([&](RegisterRef reg, unsigned shift, unsigned lane, unsigned line, unsigned index) {
      if (swaps_line_and_index) std::swap(line, index);
      all.push_back({.reg = reg,
                     .lane = static_cast<std::uint8_t>(lane),
                     .shift = static_cast<std::uint8_t>(shift),
                     .width = fragment.width,
                     .line = static_cast<std::uint16_t>(line),
                     .index = static_cast<std::uint16_t>(index)});
    });
    return all;
  }
};

struct ProductOperands {
  explicit ProductOperands(const Op& of_op)
      : op(of_op), product(std::bit_cast<ProductTypes>(op.offset)), depth(depth_of(product, {op.mode})) {
    const RegisterRef* next = op.more_registers.data();
    const auto take = [&](Matrix matrix, MatrixElement element) {
      const Fragment fragment = fragment_of(matrix, product, element, {op.mode});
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
    const std::vector<std::uint8_t> positions = checked_positions(warp);
    std::vector<T> chosen(positions.empty() ? 0 : depth);
    const std::size_t k = depth;
    d.for_each_element([&](RegisterRef reg, unsigned shift, unsigned lane, unsigned line, unsigned index) {
      if (!has_lane(lanes, lane)) return;
      const auto [m, n] = d.fragment.lines_are_columns ? std::pair(index, line) : std::pair(line, index);
      const T* column = &columns[n * product.shape.k];
      for (std::size_t term = 0; term < chosen.size(); ++term) chosen[term] = column[positions[m * k + term]];
      if (!chosen.empty()) column = chosen.data();
      const std::uint64_t bits =
          dot(std::span(&rows[m * k], k), std::span(column, k), sums[line * d.fragment.length + index]);
      warp.set(reg, lane, shift == 0 ? bits : warp.get(reg, lane) | bits << shift);
    });
  }

  Sparsity sparsity() const { return {product.a, depth, op.target}; }

  // Empty if A is dense.
  std::vector<std::uint8_t> checked_positions(Warp& warp) const {
    if (!Mode{op.mode}.has(kSparseA)) return {};
    const std::vector<std::uint64_t> bits = a.gather(warp, [](std::uint64_t element) { return element; });
    sparsity().check(op, warp, op.registers[1], [&](unsigned index) { return bits[index] == 0; });
    return sparsity().positions(warp.values<std::uint32_t>(op.registers[1]));
  }

  const Op& op;
  ProductTypes product;
  unsigned depth;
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
  const std::size_t step = product.a == MatrixElement::tf32 && Mode{op.mode}.has(kWmma) ? 4 : operands.depth;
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

// Whether `multiply_tile` computes the product. It adds all terms in one step, and keeps the type of the accumulators.
bool is_tile_product(const ProductTypes& product, Mode mode) {
  const bool has_halves = product.a == MatrixElement::f16 || product.a == MatrixElement::bf16;
  const bool is_one_step = has_halves || (product.a == MatrixElement::tf32 && !mode.has(kWmma));
  const bool has_depth = product.shape.k == 8 || product.shape.k == 16;
  return is_one_step && has_depth && product.c == product.d && !mode.has(kSparseA);
}

// Calls `visit(word, shift, place)` for each element. It lies at that shift in a lane's register, and at that place in
// an array that has the matrix row after row.
template <class Visit>
void for_each_place(const MatrixOperand& operand, Warp& warp, Visit visit) {
  const Fragment& fragment = operand.fragment;
  const unsigned line_step = fragment.lines_are_columns ? 1 : fragment.length;
  const unsigned index_step = fragment.lines_are_columns ? fragment.lines : 1;
  const unsigned per_register = fragment.per_register();
  for (unsigned element = 0, count = fragment.elements(); element < count; ++element) {
    const Fragment::Position at = fragment.position_of_element(element);
    std::uint32_t* words = warp.values<std::uint32_t>(operand.registers[element / per_register]);
    const unsigned shift = element % per_register * fragment.width;
    const unsigned step_in_quad = fragment.run * index_step;
    unsigned place = at.line * line_step + at.index * index_step;
    for (unsigned quad = 0; quad < kWarpSize; quad += 4, place += line_step) {
      for (unsigned lane = 0; lane < 4; ++lane) visit(words[quad + lane], shift, place + lane * step_in_quad);
    }
  }
}

std::vector<std::uint32_t> rows_of(const MatrixOperand& operand, Warp& warp) {
  std::vector<std::uint32_t> rows(std::size_t{operand.fragment.lines} * operand.fragment.length);
  for_each_place(operand, warp,
                 [to = rows.data(), mask = static_cast<std::uint32_t>(low_bits(operand.fragment.width))](
                     std::uint32_t word, unsigned shift, unsigned place) { to[place] = word >> shift & mask; });
  return rows;
}

// The fast path of `multiply_floats`.
void multiply_as_tile(const Op& op, Warp& warp, LaneMask lanes) {
  if (lanes != kAllLanes || !warp.state().has_fast_paths) return multiply_floats(op, warp, lanes);
  const ProductOperands operands(op);
  const ProductTypes& product = operands.product;
  ProductTile tile{.form = {.columns = product.shape.n, .d = product.d, .a = product.a, .b = product.b},
                   .rows = product.shape.m,
                   .depth = operands.depth,
                   .a = rows_of(operands.a, warp),
                   .positions = std::vector<std::uint8_t>(std::size_t{product.shape.m} * operands.depth),
                   .b = rows_of(operands.b, warp),
                   .sums = rows_of(operands.c, warp)};
  for (std::size_t first = 0; first < tile.positions.size(); first += operands.depth)
    std::iota(&tile.positions[first], &tile.positions[first] + operands.depth, 0);
  multiply_tile(tile);
  for_each_place(operands.d, warp, [sums = tile.sums.data()](std::uint32_t& word, unsigned shift, unsigned place) {
    word = shift == 0 ? sums[place] : word | sums[place] << shift;
  });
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

// The four products lie along the diagonal of one with 32 rows and 32 columns.
ProductElements elements(const Op& op) {
  const auto product = std::bit_cast<ProductTypes>(op.offset);
  const Mode mode{op.mode};
  const RegisterRef* d = op.more_registers.data();
  const RegisterRef* a = d + registers_of(product.d);
  ProductElements all{.rows = kWarpSize, .columns = kWarpSize, .depth = 4};
  for (unsigned line = 0; line < kWarpSize; ++line) {
    const auto element_at = [&](const RegisterRef* registers, Holder holder, MatrixElement element, unsigned index) {
      const unsigned bit = holder.second * width_of(element);
      return ProductElement{.reg = registers[bit / 32],
                            .lane = static_cast<std::uint8_t>(line / 8 * 4 + holder.first % 4 + holder.first / 4 * 16),
                            .shift = static_cast<std::uint8_t>(bit % 32),
                            .width = static_cast<std::uint8_t>(width_of(element)),
                            .line = static_cast<std::uint16_t>(line),
                            .index = static_cast<std::uint16_t>(index)};
    };
    for (unsigned k = 0; k < all.depth; ++k) {
      all.a.push_back(element_at(a, holder_of_factor(line % 8, k, !mode.has(kAByColumns)), product.a, k));
      all.b.push_back(element_at(a + 2, holder_of_factor(line % 8, k, mode.has(kBByColumns)), product.b, k));
    }
    for (unsigned column = 0; column < kResults; ++column) {
      const unsigned index = line / 8 * 8 + column;
      all.c.push_back(element_at(a + 4, swizzled({line % 8, column}, product.c), product.c, index));
      all.d.push_back(element_at(d, swizzled({line % 8, column}, product.d), product.d, index));
    }
  }
  return all;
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
  if (is_fp8(product.a) && depth_of(product, {d.op().mode}) > kMaxFp8Depth) throw Error("this type in this shape");
  if (kind == MatrixElement::f32) return is_tile_product(product, {d.op().mode}) ? multiply_as_tile : multiply_floats;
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

// A sparse A has 16 rows of 16 or 32 bytes, and only of 32 for fp8.
void take_sparsity(Decoder& d, const ProductTypes& product) {
  const unsigned depth = product.shape.k / 2;
  const unsigned row_bytes = depth * width_of(product.a) / 8;
  const bool has_type = product.a != MatrixElement::b1 && product.a != MatrixElement::f64 && product.c == product.d;
  const bool has_length = row_bytes == 32 || (row_bytes == 16 && !is_fp8(product.a));
  if (!has_type || !has_length || product.shape.m != 16 || product.shape.n != 8)
    throw Error("a sparse matrix of this type in this shape");
  d.add_register(d.source(d.operand(4), sizeof(std::uint32_t)));
  d.op().target = take_selector(d, 5, product.a, depth);
}

}  // namespace

ProductElements elements_of_product(const Op& op, Warp& warp) {
  const Mode mode{op.mode};
  if (is_by_quads(std::bit_cast<ProductTypes>(op.offset))) return quads::elements(op);
  const ProductOperands operands(op);
  ProductElements elements{.rows = operands.product.shape.m,
                           .columns = operands.product.shape.n,
                           .depth = operands.depth,
                           .zero_absorbs = operands.product.d == MatrixElement::s32 && !mode.has(kXor),
                           .a = operands.a.elements(/*swaps_line_and_index=*/false),
                           .b = operands.b.elements(/*swaps_line_and_index=*/false),
                           .c = operands.c.elements(operands.c.fragment.lines_are_columns),
                           .d = operands.d.elements(operands.d.fragment.lines_are_columns)};
  if (mode.has(kSparseA)) operands.sparsity().describe(warp, op.registers[1], elements);
  return elements;
}

void decode_matrix_product(Decoder& d) {
  const bool is_wmma = d.instruction().opcode == "wmma";
  take_synchronisation(d);
  const ProductTypes product = take_product(d);
  Op& op = d.op();
  op.offset = std::bit_cast<std::int64_t>(product);
  op.mode = is_wmma ? kWmma : 0;
  const bool is_sparse = !is_wmma && d.take_one_of({"sp", "sp::ordered_metadata"});
  if (is_sparse) op.mode |= kSparseA;
  for (const std::uint32_t flag : {kAByColumns, kBByColumns}) op.mode |= take_is_by_columns(d) ? flag : 0;
  const Handler arithmetic = take_arithmetic(d, product);
  d.expect_operands(is_sparse ? 6 : 4);

  d.add_register(d.symbols().constant(kAllLanes, sizeof(LaneMask)));
  if (is_sparse) take_sparsity(d, product);
  const std::array matrices{Matrix::accumulator, Matrix::a, Matrix::b, Matrix::accumulator};
  const std::array elements{product.d, product.a, product.b, product.c};
  for (std::size_t operand = 0; operand < matrices.size(); ++operand) {
    unsigned used = matrices[operand] == Matrix::accumulator ? quads::registers_of(elements[operand]) : 2;
    unsigned count = used;
    if (!is_by_quads(product)) {
      const Fragment fragment = fragment_of(matrices[operand], product, elements[operand], {op.mode});
      used = fragment.registers();
      count = fragment.is_padded ? 8 : used;
    }
    const std::uint8_t result_size = product.d == MatrixElement::f64 ? 8 : 4;
    const std::vector<RegisterRef> registers = operand == 0 ? matrix_destinations(d, 0, count, result_size)
                                                            : matrix_sources(d, operand, count, elements[operand]);
    op.more_registers.insert(op.more_registers.end(), registers.begin(), registers.begin() + used);
  }
  op.role = Role::matrix_product;
  d.emit(is_by_quads(product) ? quads::multiply : arithmetic, Flow::collective);
}

}  // namespace warpdiff::sim
