// wmma.load, wmma.store, ldmatrix, stmatrix and movmatrix. Each lane loads or stores its own elements with plain
// accesses, between two warp barriers, so the checks need to know nothing of matrices.
#include "devices/sim/instructions/fragment.hpp"
#include "devices/sim/instructions/lanewise.hpp"
#include "devices/sim/instructions/matrix_product.hpp"
#include "devices/sim/instructions/move.hpp"
#include "devices/sim/memory/memory_access.hpp"

namespace warpdiff::sim {
namespace {

constexpr unsigned kRowBytes = 16;  // of the 8 by 8 matrices of ldmatrix

// Emits the accesses that move a lane's registers from or to memory.
class MatrixTransfer {
 public:
  MatrixTransfer(Decoder& d, bool is_load) : d_(d) {
    take_synchronisation(d);
    access_.kind = is_load ? ptx::Access::kLoad : ptx::Access::kStore;
    access_.space = d.take_space();
    offset_ = decode_address(d, d.operand(is_load ? 1 : 0), access_.space);
    base_ = d.op().registers[--d.op().register_count];
    emit_warp_barrier(d);
  }

  RegisterRef base() const { return base_; }
  bool is_shared() const { return access_.space == ptx::Space::shared; }

  std::vector<RegisterRef> registers(unsigned count, MatrixElement element) {
    if (!is_load()) return matrix_sources(d_, 1, count, element);
    return matrix_destinations(d_, 0, count, element == MatrixElement::f64 ? 8 : 4);
  }

  // Adds `count` new address registers as results of the current op, and returns them.
  std::vector<RegisterRef> add_addresses(unsigned count) {
    for (unsigned index = 0; index < count; ++index) {
      d_.op().more_registers.push_back(as_result(d_.symbols().new_register(sizeof(Address))));
    }
    return d_.op().more_registers;
  }

  // A GPU accesses `size` bytes at a time, which is more than one lane keeps. It faults if the address of any of the
  // first `lanes` lanes is not aligned to that size.
  void require_alignment(RegisterRef addresses, unsigned lanes, unsigned size) {
    Op& op = d_.op();
    op.access = access_of_size(4);
    op.access.vector_size = size / 4;
    op.access.used_size = size;
    op.offset = offset_;
    op.mode = low_bits(lanes);
    addresses.is_result = false;
    d_.add_register(addresses);
    d_.emit(check_alignment);
  }

  // Emits the accesses. Each address is for several registers, for one, or for a part of one.
  void finish(std::span<const RegisterRef> addresses, std::span<const RegisterRef> registers) {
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
      if (address % op.access.size() != 0)
        check_access(op, warp, lane, address, resolve_object(warp, op.access, address));
    });
  }

  bool is_load() const { return access_.kind == ptx::Access::kLoad; }

  ptx::Access access_of_size(unsigned size) const {
    ptx::Access access = access_;
    access.type = ptx::type_named(fmt::format("b{}", 8 * size)).value_or(ptx::Type{});
    return access;
  }

  void access(RegisterRef address, std::span<const RegisterRef> elements) {
    emit_access(d_, access_of_size(elements.front().size), address, offset_, elements);
  }

  void in_parts(std::span<const RegisterRef> addresses, std::span<const RegisterRef> registers) {
    std::vector<RegisterRef> parts(addresses.size() / registers.size());
    for (RegisterRef& part : parts) part = d_.symbols().new_register(registers.front().size / parts.size());
    const RegisterRef* address = addresses.data();
    for (const RegisterRef whole : registers) {
      if (!is_load()) emit_unpack(d_, whole, parts);
      for (const RegisterRef& part : parts) access(*address++, {&part, 1});
      if (is_load()) emit_pack(d_, whole, parts);
    }
  }

  Decoder& d_;
  ptx::Access access_;
  RegisterRef base_;
  std::int64_t offset_ = 0;
};

using LaneAddresses = std::array<Address, kWarpSize>;

[[gnu::always_inline]] inline LaneAddresses addresses_in(Warp& warp, RegisterRef reg) {
  LaneAddresses addresses;
  if (reg.size == sizeof(Address)) {
    std::copy_n(warp.values<Address>(reg), kWarpSize, addresses.begin());
  } else {
    std::copy_n(warp.values<std::uint32_t>(reg), kWarpSize, addresses.begin());
  }
  return addresses;
}

// registers: the matrix's address and its stride. more_registers: the address of each of the lane's accesses.
// Op::offset is the Fragment, and Op::mode says whether it is transposed relative to memory.
void locate_elements(const Op& op, Warp& warp, LaneMask lanes) {
  const auto fragment = std::bit_cast<Fragment>(op.offset);
  const unsigned each = fragment.elements() / op.more_registers.size();
  const std::uint32_t* strides = warp.values<std::uint32_t>(op.registers[1]);
  const auto element_at = [is_transposed = op.mode != 0](Fragment::Position at, std::uint32_t stride) {
    return std::uint64_t{is_transposed ? at.index : at.line} * stride + (is_transposed ? at.line : at.index);
  };
  const LaneAddresses bases = addresses_in(warp, op.registers[0]);
  std::array<std::uint64_t, kWarpSize> of_lanes;
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    of_lanes[lane] = element_at(fragment.position_of_lane(lane), strides[lane]);
  const unsigned shift = std::countr_zero(fragment.width);
  for (unsigned access = 0; access < op.more_registers.size(); ++access) {
    const Fragment::Position at = fragment.position_of_element(access * each);
    write_each_lane<Address>(warp, op.more_registers[access], lanes, [&](unsigned lane) {
      return bases[lane] + ((of_lanes[lane] + element_at(at, strides[lane])) << shift) / 8;
    });
  }
}

// Has the same sources as `locate_elements`. Its one result, for lane i, is the address of the ith line in memory.
// Op::mode is an element's width in bits.
void locate_lines(const Op& op, Warp& warp, LaneMask lanes) {
  for_each_lane(lanes, [&](unsigned lane) {
    warp.set(op.more_registers[0], lane,
             warp.get(op.registers[0], lane) + lane * warp.get(op.registers[1], lane) * op.mode / 8);
  });
}

void wmma_access(Decoder& d, bool is_load) {
  const auto matrix = static_cast<Matrix>(is_load ? d.expect_one_of({"a", "b", "c"}) : 2 + d.expect_one_of({"d"}));
  const MatrixShape shape = take_shape(d);
  const MatrixElement element = take_element(d);
  const Fragment fragment = Fragment::of(matrix, shape, element, /*is_wmma=*/true);
  const bool is_transposed = (d.expect_one_of({"row", "col"}) == 1) != fragment.lines_are_columns;
  if (is_transposed && fragment.width < 8) throw Error("this layout for this type");
  if (d.operand_count() != 2) d.expect_operands(3);
  const unsigned default_stride = is_transposed ? fragment.lines : fragment.length;
  const RegisterRef stride =
      d.operand_count() == 3 ? d.source(d.operand(2), 4) : d.symbols().constant(default_stride, 4);
  MatrixTransfer transfer(d, is_load);
  const std::vector<RegisterRef> registers = transfer.registers(fragment.is_padded ? 8 : fragment.registers(), element);
  const auto locate = [&](Handler handler, unsigned count, std::uint32_t mode) {
    d.add_register(transfer.base());
    d.add_register(stride);
    d.op().offset = std::bit_cast<std::int64_t>(fragment);
    d.op().mode = mode;
    std::vector<RegisterRef> addresses = transfer.add_addresses(count);
    d.emit(handler);
    return addresses;
  };

  // ptxas uses ldmatrix where it can, and otherwise moves 16-bit elements in pairs.
  const bool is_by_rows = transfer.is_shared() && matrix != Matrix::accumulator &&
                          (fragment.width == 16 || (fragment.width < 16 && !is_transposed));
  if (is_by_rows || (fragment.width == 16 && is_transposed)) {
    transfer.require_alignment(locate(locate_lines, 1, fragment.width).front(),
                               is_transposed ? fragment.length : fragment.lines, is_by_rows ? kRowBytes : 4);
  }
  const unsigned accesses = fragment.elements() / (is_transposed ? 1 : fragment.run);
  transfer.finish(locate(vectorised<locate_elements>(), accesses, is_transposed ? 1 : 0),
                  std::span(registers).first(fragment.registers()));
  for (std::size_t index = fragment.registers(); index < registers.size(); ++index) {
    emit_pack(d, registers[index], {&registers[index % fragment.registers()], 1});
  }
}

void wmma(Decoder& d) {
  const std::size_t action = d.expect_one_of({"mma", "load", "store"});
  if (action == 0) return decode_matrix_product(d);
  wmma_access(d, /*is_load=*/action == 1);
}

// In lane i, registers[1] is the address of row i. more_registers: the address of the lane's pair of elements in each
// matrix. If Op::mode says that the matrices are transposed, each element of the pair has its own address.
void share_row_addresses(const Op& op, Warp& warp, LaneMask lanes) {
  const LaneAddresses rows = addresses_in(warp, op.registers[1]);
  for (unsigned access = 0; access < op.more_registers.size(); ++access) {
    write_vector<Address>(warp, op.more_registers[access], lanes, [&](unsigned lane) {
      const unsigned row = op.mode != 0 ? access / 2 * 8 + lane % 4 * 2 + access % 2 : access * 8 + lane / 4;
      const unsigned column = op.mode != 0 ? lane / 4 : lane % 4 * 2;
      return rows[row] + 2ULL * column;
    });
  }
}

void access_rows(Decoder& d) {
  d.expect_one_of({"m8n8"});
  d.expect_one_of({"b16"});
  d.expect_operands(2);
  const unsigned matrices = 1U << d.expect_one_of({"x1", "x2", "x4"});
  const bool transposes = d.take("trans");
  MatrixTransfer transfer(d, d.instruction().opcode == "ldmatrix");
  const std::vector<RegisterRef> registers = transfer.registers(matrices, MatrixElement::f16);
  transfer.require_alignment(transfer.base(), 8 * matrices, kRowBytes);
  d.add_register(d.symbols().constant(kAllLanes, sizeof(LaneMask)));
  d.add_register(transfer.base());
  d.op().mode = transposes ? 1 : 0;
  const std::vector<RegisterRef> addresses = transfer.add_addresses(transposes ? 2 * matrices : matrices);
  d.emit(share_row_addresses, Flow::collective);
  transfer.finish(addresses, registers);
}

// registers: the mask of all lanes, the result and the source.
void transpose(const Op& op, Warp& warp, LaneMask lanes) {
  std::array<std::array<std::uint16_t, 8>, 8> matrix;
  std::memcpy(matrix.data(), warp.values<std::uint32_t>(op.registers[2]), sizeof matrix);
  for_each_lane(lanes, [&](unsigned lane) {
    const unsigned row = lane % 4 * 2;
    warp.set(op.registers[1], lane, matrix[row][lane / 4] | std::uint32_t{matrix[row + 1][lane / 4]} << 16);
  });
}

void movmatrix(Decoder& d) {
  take_synchronisation(d);
  for (const std::string_view modifier : {"m8n8", "trans", "b16"}) d.expect_one_of({modifier});
  d.expect_operands(2);
  d.add_register(d.symbols().constant(kAllLanes, sizeof(LaneMask)));
  d.add_register(d.destination(d.operand(0), 4));
  d.add_register(d.source(d.operand(1), 4));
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
