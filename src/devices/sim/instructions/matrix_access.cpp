// wmma.load, wmma.store, ldmatrix, stmatrix and movmatrix. Each lane loads or stores the elements that it holds with
// ordinary accesses, between two warp barriers, so the checks need to know nothing of matrices.
#include "devices/sim/instructions/fragment.hpp"
#include "devices/sim/instructions/matrix_product.hpp"
#include "devices/sim/instructions/move.hpp"
#include "devices/sim/memory/memory_access.hpp"

namespace warpdiff::sim {
namespace {

constexpr unsigned kRowBytes = 16;  // of the 8 by 8 matrices of ldmatrix

// A lane's registers and the memory that they come from or go to.
class Transfer {
 public:
  Transfer(Decoder& d, bool is_load) : d_(d) {
    take_synchronisation(d);
    access_.kind = is_load ? ptx::Access::kLoad : ptx::Access::kStore;
    access_.space = d.take_space();
    offset_ = decode_address(d, d.operand(is_load ? 1 : 0), access_.space);
    base_ = d.op().rows[--d.op().row_count];
    emit_warp_barrier(d);
  }

  Row base() const { return base_; }
  bool is_shared() const { return access_.space == ptx::Space::shared; }

  std::vector<Row> registers(unsigned count, Element element) {
    return is_load() ? matrix_destinations(d_, 0, count, element == Element::f64 ? 8 : 4)
                     : matrix_sources(d_, 1, count, element);
  }

  // Makes that many new rows the results of the op in hand.
  std::vector<Row> add_addresses(unsigned count) {
    for (unsigned index = 0; index < count; ++index) {
      d_.op().more_rows.push_back(as_result(d_.symbols().new_row(sizeof(Address))));
    }
    return d_.op().more_rows;
  }

  // A GPU moves wider pieces than a lane keeps, and faults if those of the first `lanes` lanes are misaligned.
  void require_alignment(Row addresses, unsigned lanes, unsigned size) {
    Op& op = d_.op();
    op.access = access_of_size(4);
    op.access.vector_size = size / 4;
    op.access.used_size = size;
    op.offset = offset_;
    op.mode = low_bits(lanes);
    addresses.is_result = false;
    d_.add_row(addresses);
    d_.emit(check_alignment);
  }

  // Each address is that of several registers, of one, or of a part of one.
  void finish(std::span<const Row> addresses, std::span<const Row> registers) {
    if (addresses.size() <= registers.size()) {
      const std::size_t each = registers.size() / addresses.size();
      for (std::size_t index = 0; index < addresses.size(); ++index) {
        access(addresses[index], registers.subspan(index * each, each));
      }
    } else {
      in_parts(addresses, registers);
    }
    emit_warp_barrier(d_);
  }

 private:
  static void check_alignment(const Op& op, Warp& warp, LaneMask lanes) {
    for_each_lane(lanes & op.mode, [&](unsigned lane) {
      const Address address = address_in(op, warp, lane);
      if (address % op.access.size() != 0) check_access(op, warp, lane, address, find_target(warp, op.access, address));
    });
  }

  bool is_load() const { return access_.kind == ptx::Access::kLoad; }

  ptx::Access access_of_size(unsigned size) const {
    ptx::Access access = access_;
    access.type = ptx::type_named(fmt::format("b{}", 8 * size)).value_or(ptx::Type{});
    return access;
  }

  void access(Row address, std::span<const Row> elements) {
    emit_access(d_, access_of_size(elements.front().size), address, offset_, elements);
  }

  void in_parts(std::span<const Row> addresses, std::span<const Row> registers) {
    std::vector<Row> parts(addresses.size() / registers.size());
    for (Row& part : parts) part = d_.symbols().new_row(registers.front().size / parts.size());
    const Row* address = addresses.data();
    for (const Row whole : registers) {
      if (!is_load()) emit_unpack(d_, whole, parts);
      for (const Row& part : parts) access(*address++, {&part, 1});
      if (is_load()) emit_pack(d_, whole, parts);
    }
  }

  Decoder& d_;
  ptx::Access access_;
  Row base_;
  std::int64_t offset_ = 0;
};

// rows: the matrix's address and its stride. more_rows: the address of each of the lane's accesses. Op::offset is the
// Fragment, and Op::mode says whether its lines lie across those of memory.
void locate_elements(const Op& op, Warp& warp, LaneMask lanes) {
  const auto fragment = std::bit_cast<Fragment>(op.offset);
  const unsigned each = fragment.elements() / op.more_rows.size();
  for (unsigned access = 0; access < op.more_rows.size(); ++access) {
    const Fragment::Position at = fragment.position_of_element(access * each);
    for_each_lane(lanes, [&](unsigned lane) {
      const Fragment::Position own = fragment.position_of_lane(lane);
      std::uint64_t major = at.line + own.line;
      std::uint64_t minor = at.index + own.index;
      if (op.mode != 0) std::swap(major, minor);
      const std::uint64_t element = major * warp.get(op.rows[1], lane) + minor;
      warp.set(op.more_rows[access], lane, warp.get(op.rows[0], lane) + element * fragment.width / 8);
    });
  }
}

// The same rows, but one result: where the line of memory with the lane's number begins. Op::mode is an element's
// width.
void locate_lines(const Op& op, Warp& warp, LaneMask lanes) {
  for_each_lane(lanes, [&](unsigned lane) {
    warp.set(op.more_rows[0], lane, warp.get(op.rows[0], lane) + lane * warp.get(op.rows[1], lane) * op.mode / 8);
  });
}

void wmma_access(Decoder& d, bool is_load) {
  const auto matrix = static_cast<Matrix>(is_load ? d.expect_one_of({"a", "b", "c"}) : 2 + d.expect_one_of({"d"}));
  const Shape shape = take_shape(d);
  const Element element = take_element(d);
  const Fragment fragment = Fragment::of(matrix, shape, element, /*is_wmma=*/true);
  const bool lies_across = (d.expect_one_of({"row", "col"}) == 1) != fragment.lines_are_columns;
  if (lies_across && fragment.width < 8) throw Error("this layout for this type");
  if (d.operand_count() != 2) d.expect_operands(3);
  const Row stride = d.operand_count() == 3 ? d.source(d.operand(2), 4)
                                            : d.symbols().constant(lies_across ? fragment.lines : fragment.length, 4);
  Transfer transfer(d, is_load);
  const std::vector<Row> registers = transfer.registers(fragment.is_padded ? 8 : fragment.registers(), element);
  const auto locate = [&](Handler handler, unsigned count, std::uint32_t mode) {
    d.add_row(transfer.base());
    d.add_row(stride);
    d.op().offset = std::bit_cast<std::int64_t>(fragment);
    d.op().mode = mode;
    std::vector<Row> addresses = transfer.add_addresses(count);
    d.emit(handler);
    return addresses;
  };

  // ptxas uses ldmatrix where it can, and otherwise moves 16-bit elements in pairs.
  const bool is_by_rows = transfer.is_shared() && matrix != Matrix::accumulator &&
                          (fragment.width == 16 || (fragment.width < 16 && !lies_across));
  if (is_by_rows || (fragment.width == 16 && lies_across)) {
    transfer.require_alignment(locate(locate_lines, 1, fragment.width).front(),
                               lies_across ? fragment.length : fragment.lines, is_by_rows ? kRowBytes : 4);
  }
  const unsigned accesses = fragment.elements() / (lies_across ? 1 : fragment.run);
  transfer.finish(locate(locate_elements, accesses, lies_across ? 1 : 0),
                  std::span(registers).first(fragment.registers()));
  for (std::size_t index = fragment.registers(); index < registers.size(); ++index) {
    emit_pack(d, registers[index], {&registers[index % fragment.registers()], 1});
  }
}

void wmma(Decoder& d) {
  const std::size_t action = d.expect_one_of({"mma", "load", "store"});
  return action == 0 ? decode_matrix_product(d) : wmma_access(d, action == 1);
}

// rows[1] is the address of the row with the lane's number. more_rows: the address of the lane's pair of elements in
// each matrix, or of each of the two if Op::mode says that they are transposed.
void share_row_addresses(const Op& op, Warp& warp, LaneMask lanes) {
  for (unsigned access = 0; access < op.more_rows.size(); ++access) {
    for_each_lane(lanes, [&](unsigned lane) {
      const unsigned row = op.mode != 0 ? access / 2 * 8 + lane % 4 * 2 + access % 2 : access * 8 + lane / 4;
      const unsigned column = op.mode != 0 ? lane / 4 : lane % 4 * 2;
      warp.set(op.more_rows[access], lane, warp.get(op.rows[1], row) + 2ULL * column);
    });
  }
}

void access_rows(Decoder& d) {
  d.expect_one_of({"m8n8"});
  d.expect_one_of({"b16"});
  d.expect_operands(2);
  const unsigned matrices = 1U << d.expect_one_of({"x1", "x2", "x4"});
  const bool transposes = d.take("trans");
  Transfer transfer(d, d.instruction().opcode == "ldmatrix");
  const std::vector<Row> registers = transfer.registers(matrices, Element::f16);
  transfer.require_alignment(transfer.base(), 8 * matrices, kRowBytes);
  d.add_row(d.symbols().constant(kAllLanes, sizeof(LaneMask)));
  d.add_row(transfer.base());
  d.op().mode = transposes ? 1 : 0;
  const std::vector<Row> addresses = transfer.add_addresses(transposes ? 2 * matrices : matrices);
  d.emit(share_row_addresses, Flow::collective);
  transfer.finish(addresses, registers);
}

// rows: the mask of all lanes, the result and the source.
void transpose(const Op& op, Warp& warp, LaneMask lanes) {
  std::array<std::array<std::uint16_t, 8>, 8> matrix;
  std::memcpy(matrix.data(), warp.values<std::uint32_t>(op.rows[2]), sizeof matrix);
  for_each_lane(lanes, [&](unsigned lane) {
    const unsigned row = lane % 4 * 2;
    warp.set(op.rows[1], lane, matrix[row][lane / 4] | std::uint32_t{matrix[row + 1][lane / 4]} << 16);
  });
}

void movmatrix(Decoder& d) {
  take_synchronisation(d);
  for (const std::string_view modifier : {"m8n8", "trans", "b16"}) d.expect_one_of({modifier});
  d.expect_operands(2);
  d.add_row(d.symbols().constant(kAllLanes, sizeof(LaneMask)));
  d.add_row(d.destination(d.operand(0), 4));
  d.add_row(d.source(d.operand(1), 4));
  d.emit(transpose, Flow::collective);
}

}  // namespace

void add_matrix_opcodes(OpcodeTable& table) {
  table.insert({{"wmma", wmma},
                {"mma", decode_matrix_product},
                {"ldmatrix", access_rows},
                {"stmatrix", access_rows},
                {"movmatrix", movmatrix}});
}

}  // namespace warpdiff::sim
