// D = A * B + C over a warp. rows[0] is the mask of all lanes, and more_rows has the registers of D, A, B and C.
// Where ptxas builds a form for sm_90 out of several instructions, the same steps are taken here.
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

constexpr std::size_t kDeepestFp8 = 32;

// Packed into Op::offset.
struct Product {
  Shape shape;
  Element d;
  Element a;
  Element b;
  Element c;
};

bool is_fp8(Element element) { return element == Element::e4m3 || element == Element::e5m2; }

Format format_of(Element element) {
  switch (element) {
    case Element::f16: return kF16;
    case Element::bf16: return kBf16;
    case Element::e4m3: return {4, 3, false};
    case Element::e5m2: return {5, 2};
    default: return kF32;
  }
}

double value_of(std::uint64_t bits, Element element) {
  constexpr std::uint32_t kTf32Bits = 0xffffe000;
  if (width_of(element) < 32) return widened(bits, format_of(element));
  return std::bit_cast<float>(static_cast<std::uint32_t>(element == Element::tf32 ? bits & kTf32Bits : bits));
}

std::uint64_t bits_of(double value, Element element) {
  if (element == Element::f16) return narrowed(value, kF16, Rounding::to_even);
  return std::bit_cast<std::uint32_t>(finished({}, static_cast<float>(value)));
}

// One operand of the op.
struct Registers {
  Fragment fragment;
  const Row* rows;

  // Calls `visit(row, shift, lane, line, index)` for every element of the matrix.
  template <class Visit>
  void for_each_element(Visit visit) const {
    const unsigned per_register = fragment.per_register();
    for (unsigned element = 0; element < fragment.elements(); ++element) {
      const Fragment::Position at = fragment.position_of_element(element);
      const Row row = rows[element / per_register];
      const unsigned shift = element % per_register * fragment.width;
      for (unsigned lane = 0; lane < kWarpSize; ++lane) {
        const Fragment::Position own = fragment.position_of_lane(lane);
        visit(row, shift, lane, at.line + own.line, at.index + own.index);
      }
    }
  }

  // Line after line.
  template <class Convert>
  auto gather(Warp& warp, Convert convert) const {
    std::vector<decltype(convert(0))> matrix(std::size_t{fragment.lines} * fragment.length);
    for_each_element([&](Row row, unsigned shift, unsigned lane, unsigned line, unsigned index) {
      matrix[line * fragment.length + index] = convert(warp.get(row, lane) >> shift & low_bits(fragment.width));
    });
    return matrix;
  }
};

struct Operands {
  explicit Operands(const Op& op) : product(std::bit_cast<Product>(op.offset)) {
    const Row* next = op.more_rows.data();
    const auto take = [&](Matrix matrix, Element element) {
      const Fragment fragment = Fragment::of(matrix, product.shape, element, Mode{op.mode}.has(kWmma));
      return Registers{fragment, std::exchange(next, next + fragment.registers())};
    };
    d = take(Matrix::accumulator, product.d);
    a = take(Matrix::a, product.a);
    b = take(Matrix::b, product.b);
    c = take(Matrix::accumulator, product.c);
  }

  // `dot` gets a row of A, a column of B and the bits of an element of C. It gives the bits of that of D.
  template <class T, class Dot>
  void multiply(Warp& warp, LaneMask lanes, const std::vector<T>& rows, const std::vector<T>& columns, Dot dot) const {
    const std::vector<std::uint64_t> sums = c.gather(warp, [](std::uint64_t bits) { return bits; });
    const std::size_t k = product.shape.k;
    d.for_each_element([&](Row row, unsigned shift, unsigned lane, unsigned line, unsigned index) {
      if (!has_lane(lanes, lane)) return;
      const auto [m, n] = d.fragment.lines_are_columns ? std::pair(index, line) : std::pair(line, index);
      const std::uint64_t bits =
          dot(std::span(&rows[m * k], k), std::span(&columns[n * k], k), sums[line * d.fragment.length + index]);
      warp.set(row, lane, shift == 0 ? bits : warp.get(row, lane) | bits << shift);
    });
  }

  Product product;
  Registers d{};
  Registers a{};
  Registers b{};
  Registers c{};
};

void multiply_integers(const Op& op, Warp& warp, LaneMask lanes) {
  const Operands operands(op);
  const Mode mode{op.mode};
  const auto integers = [&](const Registers& registers, Element element) {
    const bool is_signed = element == Element::s8 || element == Element::s4;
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
  const Operands operands(op);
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
double fp8_sum(double c, Format accumulator, std::span<const Term> a, std::span<const Term> b) {
  const std::size_t count = a.size() / 2;
  double sum = 0;
  for (const std::size_t first : {0, 2}) {
    std::array<Term, kDeepestFp8 / 2> some_of_a;
    std::array<Term, kDeepestFp8 / 2> some_of_b;
    for (std::size_t index = 0; index < count; ++index) {
      some_of_a[index] = a[index / 2 * 4 + first + index % 2];
      some_of_b[index] = b[index / 2 * 4 + first + index % 2];
    }
    sum = tensor_sum(sum, accumulator, std::span(some_of_a).first(count), some_of_b);
  }
  return sum + c;
}

void multiply_floats(const Op& op, Warp& warp, LaneMask lanes) {
  const Operands operands(op);
  const Product& product = operands.product;
  const auto terms = [&](const Registers& registers, Element element) {
    const Format format = is_fp8(element) ? kF16 : format_of(element);
    return registers.gather(warp, [&](std::uint64_t bits) { return Term(value_of(bits, element), format); });
  };
  const Format accumulator = product.c == Element::f16 && product.d == Element::f16 ? kF16 : kF32;
  const std::size_t step = product.a == Element::tf32 && Mode{op.mode}.has(kWmma) ? 4 : product.shape.k;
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

constexpr unsigned kResults = 8;  // of a lane

unsigned registers_of(Element accumulator) { return kResults * width_of(accumulator) / 32; }

// A lane's element of a matrix, as its lane and its number there.
using Holder = std::pair<unsigned, unsigned>;

// The lanes of a product are numbered from 0 to 7 here.
Holder holder_of_factor(unsigned line, unsigned k, bool lane_holds_line) {
  return lane_holds_line ? Holder{line, k} : Holder{(line & 4) | k, line % 4};
}

// It turns a row and a column into a holder, and back.
Holder swizzled(Holder at, Element accumulator) {
  const auto [first, second] = at;
  return accumulator == Element::f16 ? at : Holder{(first & 5) | (second & 2), (second & 5) | (first & 2)};
}

void multiply(const Op& op, Warp& warp, LaneMask lanes) {
  const auto product = std::bit_cast<Product>(op.offset);
  const Mode mode{op.mode};
  const Row* a = op.more_rows.data() + registers_of(product.d);
  const Row* b = a + 2;
  const Row* c = b + 2;
  std::array<std::array<std::uint32_t, kResults>, kWarpSize> results{};
  for_each_lane(lanes, [&](unsigned lane) {
    const auto read = [&](const Row* rows, Holder holder, Element element) {
      const unsigned bit = holder.second * width_of(element);
      const unsigned source = (lane & 12) + holder.first % 4 + holder.first / 4 * 16;
      return static_cast<float>(value_of(warp.get(rows[bit / 32], source) >> bit % 32, element));
    };
    for (unsigned element = 0; element < kResults; ++element) {
      const auto [row, column] = swizzled({lane % 4 + lane / 16 * 4, element}, product.d);
      std::array<float, 4> terms{};
      for (unsigned k = 0; k < terms.size(); ++k) {
        terms[k] = read(a, holder_of_factor(row, k, !mode.has(kAByColumns)), Element::f16) *
                   read(b, holder_of_factor(column, k, mode.has(kBByColumns)), Element::f16);
      }
      const float addend = read(c, swizzled({row, column}, product.c), product.c);
      const float sum = product.d == Element::f16 ? addend + (terms[0] + terms[1]) + (terms[2] + terms[3])
                                                  : addend + std::accumulate(terms.begin(), terms.end(), 0.0F);
      const unsigned bit = element * width_of(product.d);
      results[lane][bit / 32] |= bits_of(sum, product.d) << bit % 32;
    }
  });
  for (unsigned index = 0; index < registers_of(product.d); ++index) {
    for_each_lane(lanes, [&](unsigned lane) { warp.set(op.more_rows[index], lane, results[lane][index]); });
  }
}

}  // namespace quads

Product take_product(Decoder& d) {
  Product product{take_shape(d), take_element(d), take_element(d)};
  if (const std::optional<Element> b = take_element_if_any(d)) {
    product.b = *b;
    product.c = take_element(d);
  } else {  // wmma does not spell factors of f16
    product.c = std::exchange(product.a, product.b = Element::f16);
  }
  return product;
}

// The accumulators say what kind of arithmetic it is.
Handler take_arithmetic(Decoder& d, const Product& product) {
  const auto kind_of = [](Element element) {
    return element >= Element::s8 ? Element::s32 : element == Element::f64 ? Element::f64 : Element::f32;
  };
  const Element kind = kind_of(product.d);
  const auto accumulates = [&](Element element) { return element == kind || element == Element::f16; };
  if (!accumulates(product.d) || !accumulates(product.c) || kind_of(product.c) != kind || kind_of(product.a) != kind ||
      kind_of(product.b) != kind || width_of(product.a) != width_of(product.b)) {
    throw Error("this mix of types");
  }
  if (is_fp8(product.a) && product.shape.k > kDeepestFp8) throw Error("this type in this shape");
  if (kind == Element::f32) return multiply_floats;
  if (kind == Element::f64) {
    take_rounding(d);
    return multiply_doubles;
  }
  d.take_flag("satfinite", kSaturate);
  if (product.a == Element::b1) {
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
  const Product product = take_product(d);
  Op& op = d.op();
  op.offset = std::bit_cast<std::int64_t>(product);
  op.mode = is_wmma ? kWmma : 0;
  for (const std::uint32_t flag : {kAByColumns, kBByColumns}) op.mode |= take_is_by_columns(d) ? flag : 0;
  const Handler arithmetic = take_arithmetic(d, product);
  const bool is_by_quads = product.shape == Shape{8, 8, 4} && product.a == Element::f16;
  d.expect_operands(4);

  d.add_row(d.symbols().constant(kAllLanes, sizeof(LaneMask)));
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
    const std::vector<Row> rows = operand == 0 ? matrix_destinations(d, 0, count, product.d == Element::f64 ? 8 : 4)
                                               : matrix_sources(d, operand, count, elements[operand]);
    op.more_rows.insert(op.more_rows.end(), rows.begin(), rows.begin() + used);
  }
  d.emit(is_by_quads ? quads::multiply : arithmetic, Flow::collective);
}

}  // namespace warpdiff::sim
