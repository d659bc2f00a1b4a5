#include "devices/sim/instructions/warpgroup_product.hpp"

#include "devices/sim/instructions/sparsity.hpp"
#include "devices/sim/instructions/tile_product.hpp"
#include "devices/sim/memory/cluster_addresses.hpp"
#include "devices/sim/memory/memory_access.hpp"
#include "results/findings/source_place.hpp"

namespace warpdiff::sim {
namespace {

constexpr unsigned kTransposedLines = 8;  // in a chunk

// A or B in shared memory.
struct SharedOperand {
  std::uint32_t first_address;
  MatrixDescriptor descriptor;
  bool is_transposed;
  unsigned line_bytes;

  // Calls `visit(address, line, byte)` for each chunk of these lines, with the line and the byte of that line at which
  // the chunk begins.
  template <class Visit>
  void for_each_chunk(unsigned first_line, unsigned lines, Visit visit) const {
    for (unsigned line = first_line; line < first_line + lines; line += is_transposed ? kTransposedLines : 1) {
      for (unsigned byte = 0; byte < line_bytes; byte += is_transposed ? 2 : kChunkBytes)
        visit(address_of(line, byte), line, byte);
    }
  }

  std::uint32_t address_of(unsigned line, unsigned byte) const {
    if (!is_transposed) return first_address + descriptor.chunk_of_line(line, byte / kChunkBytes) + byte % kChunkBytes;
    return first_address + descriptor.transposed_chunk(line / kTransposedLines, byte / 2) + line % kTransposedLines * 2;
  }
};

SharedOperand shared_a_of(const WarpgroupProduct& product) {
  return {product.first_address, product.a, warpgroup_form_of(product.op).transposes_a, kBytesInRowOfA};
}

SharedOperand shared_b_of(const WarpgroupProduct& product) {
  const WarpgroupForm form = warpgroup_form_of(product.op);
  return {product.first_address, product.b, form.transposes_b, form.bytes_in_column()};
}

unsigned first_row_of(const Warp& warp) { return warp.index() % kWarpgroupWarps * kRowsOfWarp; }

// Both kinds of fragment have four lanes to a row, and alternate between the upper and the lower eight rows.
unsigned row_of_lane(unsigned lane, unsigned run) { return lane / 4 + run % 2 * 8; }

// The bytes of an element of a ProductTile.
unsigned tile_element_bytes(MatrixElement element) { return element == MatrixElement::b1 ? 4 : width_of(element) / 8; }

// Reads chunks on behalf of one warp, and announces them as accesses of the helper op, a chunk for each lane.
class ChunkReader {
 public:
  ChunkReader(WarpgroupProduct& product, Warp& warp) : product_(product), accesses_((&product.op)[1], warp) {
    accesses_.is_known_aligned = true;
  }

  const std::uint8_t* read(std::uint32_t shared_address) {
    static constexpr std::array<std::uint8_t, kChunkBytes> kZeros{};
    const Address address = kSharedWindow + shared_address;
    ResolvedObject& object = accesses_.object;
    if (count_ == kWarpSize) finish();
    if (!object.contains(address, kChunkBytes)) {
      finish();
      object = resolve_object(accesses_.warp, accesses_.op.access, address);
      if (!check_access(accesses_.op, accesses_.warp, 0, address, object)) {
        product_.is_out_of_bounds = true;
        return kZeros.data();
      }
    }
    product_.chunks.push_back(shared_address);
    accesses_.offsets.set(count_++, address - object.begin);
    return object.storage + (address - object.begin);
  }

  void finish() {
    accesses_.lanes = static_cast<LaneMask>(low_bits(std::exchange(count_, 0)));
    announce_accesses(accesses_);
  }

 private:
  WarpgroupProduct& product_;
  Accesses accesses_;
  unsigned count_ = 0;
};

// Where the elements of a matrix go in its array of a ProductTile.
struct TileArray {
  std::uint32_t* elements;
  unsigned line_stride;
  unsigned index_stride;
  unsigned element_bytes;

  // The bytes are elements of one line from `byte` on, or the element at `byte` of adjacent lines.
  void put(std::span<const std::uint8_t> bytes, unsigned line, unsigned byte, bool is_across_lines) const {
    const unsigned stride = is_across_lines ? line_stride : index_stride;
    const auto put_as = [&]<class T>(T) {
      std::uint32_t* first = elements + std::size_t{line} * line_stride + byte / sizeof(T) * index_stride;
      for (std::size_t index = 0; index < bytes.size() / sizeof(T); ++index)
        first[index * stride] = load_unaligned<T>(&bytes[index * sizeof(T)]);
    };
    if (element_bytes == 1) return put_as(std::uint8_t{});
    if (element_bytes == 2) return put_as(std::uint16_t{});
    put_as(std::uint32_t{});
  }
};

class ProductRun {
 public:
  ProductRun(const Op& op, const Warpgroup& warps)
      : product_{.op = op, .warps = warps}, registers_(op), tile_{.form = warpgroup_form_of(op)} {
    const WarpgroupForm form = tile_.form;
    tile_.depth = kBytesInRowOfA / tile_element_bytes(form.a);
    tile_.a.resize(std::size_t{kWarpgroupRows} * tile_.depth);
    tile_.b.resize(std::size_t{form.columns} * form.bytes_in_column() / tile_element_bytes(form.b));
    tile_.sums.resize(std::size_t{kWarpgroupRows} * form.columns);
  }

  void run() {
    LaunchState& state = product_.warps.front()->state();
    product_.first_address =
        state.kernel.uses_cluster ? address_in_rank(state.kernel, 0, product_.warps.front()->cluster_rank()) : 0;
    product_.a = descriptor_in(registers_.descriptor_of_a);
    product_.b = descriptor_in(registers_.descriptor_of_b);
    if (state.stopped) return;
    refuse_unknown_layout();
    read_b();
    for (Warp* warp : product_.warps) {
      read_a(*warp);
      add_positions(*warp);
      read_accumulators(*warp);
    }
    if (state.stopped) return;
    state.announce(&Observer::on_warpgroup_product, product_);
    multiply_tile(tile_);
    for (Warp* warp : product_.warps) write_accumulators(*warp);
  }

 private:
  MatrixDescriptor descriptor_in(RegisterRef reg) const {
    const std::uint64_t first = product_.warps.front()->get(reg, 0);
    for (Warp* warp : product_.warps) {
      const std::uint64_t* values = warp->values<std::uint64_t>(reg);
      const LaneMask others =
          lanes_where([&](unsigned lane) { return ((values[lane] ^ first) & MatrixDescriptor::kUsedBits) != 0; });
      if (others == 0) continue;
      warp->stop_illegal(product_.op, std::countr_zero(others),
                         "a wgmma whose matrix descriptor is not the same in all threads of the warpgroup");
    }
    return MatrixDescriptor(first);
  }

  // A column of that B is longer than the swizzle is wide, and the ISA does not say where it goes on.
  void refuse_unknown_layout() const {
    if (!tile_.form.is_sparse || tile_.form.transposes_b || product_.b.swizzle_bytes() != 32) return;
    throw Error("unsupported: a sparse wgmma whose B is K-major with a swizzle of 32 bytes, at {}",
                describe_position(product_.warps.front()->site(product_.op, 0).place()));
  }

  void read_lines(const SharedOperand& operand, const TileArray& to, Warp& warp, unsigned first, unsigned count) {
    ChunkReader reader(product_, warp);
    operand.for_each_chunk(first, count, [&](std::uint32_t address, unsigned line, unsigned byte) {
      to.put({reader.read(address), kChunkBytes}, line, byte, operand.is_transposed);
    });
    reader.finish();
  }

  // Every warp uses all of B, but the checks need to see each byte only once. So the warps take turns, which shows a
  // write that is ordered before only some of them.
  void read_b() {
    constexpr unsigned kColumnsInTurn = 16;
    const unsigned columns = tile_.form.columns;
    const TileArray to{tile_.b.data(), 1, columns, tile_element_bytes(tile_.form.b)};
    for (unsigned first = 0; first < columns; first += kColumnsInTurn) {
      Warp& warp = *product_.warps[kWarpgroupWarps - 1 - first / kColumnsInTurn % kWarpgroupWarps];
      read_lines(shared_b_of(product_), to, warp, first, std::min(kColumnsInTurn, columns - first));
    }
  }

  void read_a(Warp& warp) {
    const TileArray to{tile_.a.data(), tile_.depth, 1, tile_element_bytes(tile_.form.a)};
    if (registers_.a.empty()) return read_lines(shared_a_of(product_), to, warp, first_row_of(warp), kRowsOfWarp);
    for (unsigned index = 0; index < registers_.a.size(); ++index) {
      const std::uint8_t* bytes = warp.values<std::uint8_t>(registers_.a[index]);
      for (unsigned lane = 0; lane < kWarpSize; ++lane, bytes += 4) {
        to.put({bytes, 4}, first_row_of(warp) + row_of_lane(lane, index), index / 2 * kChunkBytes + lane % 4 * 4,
               /*is_across_lines=*/false);
      }
    }
  }

  void add_positions(Warp& warp) {
    std::vector<std::uint8_t>& positions = tile_.positions;
    const std::size_t first = positions.size();
    if (!tile_.form.is_sparse) {
      positions.resize(first + std::size_t{kRowsOfWarp} * tile_.depth);
      for (std::size_t index = first; index < positions.size(); ++index) positions[index] = index & (tile_.depth - 1);
      return;
    }
    const Sparsity sparsity(tile_.form.a, tile_.depth, tile_.form.selector);
    sparsity.check(product_.op, warp, registers_.metadata, [&](unsigned index) { return tile_.a[first + index] == 0; });
    const std::vector<std::uint8_t> of_warp = sparsity.positions(warp.values<std::uint32_t>(registers_.metadata));
    positions.insert(positions.end(), of_warp.begin(), of_warp.end());
  }

  // A lane holds pairs of adjacent sums, each in one register or in two. Calls `visit(low, high, sums)` for each pair
  // with the 32 values of those registers, and with the sums from the first lane's on.
  template <class Visit>
  void for_each_pair(Warp& warp, Visit visit) {
    const std::size_t columns = tile_.form.columns;
    const std::size_t each = tile_.form.d == MatrixElement::f16 ? 1 : 2;
    for (std::size_t pair = 0; pair < columns / 4; ++pair) {
      visit(warp.values<std::uint32_t>(registers_.c[pair * each]),
            warp.values<std::uint32_t>(registers_.c[pair * each + each - 1]),
            &tile_.sums[(first_row_of(warp) + row_of_lane(0, pair)) * columns + pair / 2 * 8]);
    }
  }

  void read_accumulators(Warp& warp) {
    const LaneMask adding = warp.predicate(registers_.adds_accumulators);
    const std::size_t columns = tile_.form.columns;
    const unsigned shift = tile_.form.d == MatrixElement::f16 ? 16 : 0;
    for_each_pair(warp, [=](const std::uint32_t* low, const std::uint32_t* high, std::uint32_t* sums) {
      for (unsigned first = 0; first < kWarpSize; first += 4, sums += columns) {
        std::array<std::uint32_t, 8> of_row;
        for (std::size_t lane = 0; lane < 4; ++lane) {
          of_row[2 * lane] = low[first + lane] << shift >> shift;
          of_row[2 * lane + 1] = high[first + lane] >> shift;
        }
        std::memcpy(sums, of_row.data(), sizeof of_row);
      }
    });
    for_each_lane(~adding, [&](unsigned lane) {
      for_each_pair(warp, [=](const std::uint32_t*, const std::uint32_t*, std::uint32_t* sums) {
        std::fill_n(sums + lane / 4 * columns + std::size_t{lane} % 4 * 2, 2, 0);
      });
    });
  }

  void write_accumulators(Warp& warp) {
    const std::size_t columns = tile_.form.columns;
    for_each_pair(warp, [=](std::uint32_t* low, std::uint32_t* high, const std::uint32_t* sums) {
      for (unsigned first = 0; first < kWarpSize; first += 4, sums += columns) {
        const auto of_row = load_unaligned<std::array<std::uint32_t, 8>>(sums);
        for (std::size_t lane = 0; lane < 4; ++lane) high[first + lane] = of_row[2 * lane + 1];
        for (std::size_t lane = 0; lane < 4; ++lane)
          low[first + lane] = of_row[2 * lane] | (low == high ? of_row[2 * lane + 1] << 16 : 0);
      }
    });
  }

  WarpgroupProduct product_;
  WarpgroupRegisters registers_;
  ProductTile tile_;
};

void add_shared_elements(const SharedOperand& operand, MatrixElement element, unsigned first_line, unsigned lines,
                         std::vector<ProductElement>& elements) {
  const unsigned width = width_of(element);
  for (unsigned line = 0; line < lines; ++line) {
    for (unsigned bit = 0; bit < 8 * operand.line_bytes; bit += width) {
      elements.push_back({.address = operand.address_of(first_line + line, bit / 8),
                          .shift = static_cast<std::uint8_t>(bit % 8),
                          .width = static_cast<std::uint8_t>(width),
                          .line = static_cast<std::uint16_t>(line),
                          .index = static_cast<std::uint16_t>(bit / width)});
    }
  }
}

// A lane holds runs of `run` adjacent elements.
void add_register_elements(std::span<const RegisterRef> registers, MatrixElement element, unsigned run, LaneMask lanes,
                           std::vector<ProductElement>& elements) {
  const unsigned width = width_of(element);
  for (unsigned held = 0; held < registers.size() * 32 / width; ++held) {
    for_each_lane(lanes, [&](unsigned lane) {
      elements.push_back({.reg = registers[held * width / 32],
                          .lane = static_cast<std::uint8_t>(lane),
                          .shift = static_cast<std::uint8_t>(held * width % 32),
                          .width = static_cast<std::uint8_t>(width),
                          .line = static_cast<std::uint16_t>(row_of_lane(lane, held / run)),
                          .index = static_cast<std::uint16_t>((held / run / 2 * 4 + lane % 4) * run + held % run)});
    });
  }
}

}  // namespace

WarpgroupRegisters::WarpgroupRegisters(const Op& op)
    : adds_accumulators(op.more_registers[0]),
      descriptor_of_a(op.more_registers[1]),
      descriptor_of_b(op.more_registers[2]),
      metadata(op.more_registers[3]) {
  const WarpgroupForm form = warpgroup_form_of(op);
  const std::span vectors = std::span(op.more_registers).subspan(4);
  a = vectors.first(form.has_a_in_registers ? kRegistersOfA : 0);
  c = vectors.subspan(a.size(), form.accumulator_registers());
  d = vectors.last(form.accumulator_registers());
}

ProductElements WarpgroupProduct::elements(Warp& warp) const {
  const WarpgroupForm form = warpgroup_form_of(op);
  const WarpgroupRegisters registers(op);
  ProductElements elements{.rows = kRowsOfWarp,
                           .columns = form.columns,
                           .depth = form.depth(),
                           .zero_absorbs = form.d == MatrixElement::s32};
  if (form.has_a_in_registers) {
    add_register_elements(registers.a, form.a, 32 / width_of(form.a), kAllLanes, elements.a);
  } else {
    add_shared_elements(shared_a_of(*this), form.a, first_row_of(warp), kRowsOfWarp, elements.a);
  }
  add_shared_elements(shared_b_of(*this), form.b, 0, form.columns, elements.b);
  add_register_elements(registers.c, form.d, 2, warp.predicate(registers.adds_accumulators), elements.c);
  add_register_elements(registers.d, form.d, 2, kAllLanes, elements.d);
  for (std::uint16_t row = 0; row < kRowsOfWarp; ++row) {
    for (const RegisterRef reg : {registers.descriptor_of_a, registers.descriptor_of_b})
      elements.of_whole_rows.push_back({.reg = reg, .width = 14, .line = row});  // the start address
    elements.of_whole_rows.push_back({.reg = registers.adds_accumulators, .width = 1, .line = row});
  }
  if (form.is_sparse) Sparsity(form.a, form.depth(), form.selector).describe(warp, registers.metadata, elements);
  return elements;
}

void run_warpgroup_product(const Op& op, const Warpgroup& warps) { ProductRun(op, warps).run(); }

}  // namespace warpdiff::sim
