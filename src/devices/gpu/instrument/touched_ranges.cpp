#include "devices/gpu/instrument/touched_ranges.hpp"

#include <fmt/format.h>

#include <charconv>

#include "devices/gpu/instrument/layout.hpp"
#include "devices/gpu/instrument/ptx_template.hpp"
#include "ptx/printer.hpp"

namespace warpdiff::batch {
namespace {

using ptx::Access;
using ptx::Instruction;

constexpr std::string_view kClipTensorDimension =
#include "devices/gpu/instrument/embedded/clip_tensor_dimension.ptx.inc"
    ;
constexpr std::string_view kCompleteMulticast =
#include "devices/gpu/instrument/embedded/complete_multicast.ptx.inc"
    ;
constexpr std::string_view kLocateTensorBox =
#include "devices/gpu/instrument/embedded/locate_tensor_box.ptx.inc"
    ;

constexpr unsigned kMbarrierSize = 8;
constexpr unsigned kBulkPiece = 16;  // bulk copies are reported in these, as on the simulator
constexpr unsigned kTensorMapSize = 128;

// The state space of one operand, as its modifier names it.
struct OperandSpace {
  ptx::Space space = ptx::Space::generic;
  bool reaches_cluster = false;
};

// The instruction's nth state space, or generic if it names fewer.
OperandSpace nth_space(const Instruction& instruction, unsigned nth) {
  for (const std::string& modifier : instruction.modifiers) {
    const std::optional<ptx::Space> space = ptx::space_named(modifier);
    if (!space) continue;
    if (nth == 0) return {.space = *space, .reaches_cluster = modifier == "shared::cluster"};
    --nth;
  }
  return {};
}

std::string operand_text(const Instruction& instruction, std::size_t index) {
  if (index >= instruction.operands.size()) throw Error("has an unknown form of {}", instruction.spelling());
  return ptx::print(instruction.operands[index]);
}

// `size` aligned bytes at the address in that operand.
TouchedRange range_at(Access::Kind kind, OperandSpace where, std::size_t operand, unsigned size) {
  return {.access = {.kind = kind,
                     .space = where.space,
                     .type = *ptx::type_named("b8"),
                     .vector_size = size,
                     .address_operand = operand,
                     .used_size = size,
                     .reaches_cluster = where.reaches_cluster},
          .alignment = size};
}

// The range that goes on from `start` for the bytes that `set_size` puts into %wd_size.
TouchedRange rest_of(TouchedRange start, const std::string& set_size) {
  start.adjust += set_size;
  start.alignment = 1;
  start.is_reported_at_end = true;
  start.is_vital = false;
  return start;
}

std::string set_size_from(const std::string& operand) {
  return fmt::format("mov.b32 %wd_r0, {}; cvt.u64.u32 %wd_size, %wd_r0;", operand);
}

std::string zero_registers(const ptx::Operand& results, unsigned bits) {
  std::string text;
  ptx::for_each_operand(results, [&](const ptx::Operand& part) {
    if (part.kind == ptx::Operand::kName && part.name != "_") text += fmt::format("mov.b{} {}, 0;", bits, part.name);
  });
  return text;
}

// Matrices.

// Leaves only the first `lanes` lanes with a range, and the lane's number in %wd_r0.
std::string only_first_lanes(unsigned lanes) {
  return fmt::format("mov.u32 %wd_r0, %laneid; setp.lt.u32 %wd_p, %wd_r0, {}; selp.b64 %wd_size, %wd_size, 0, %wd_p;",
                     lanes);
}

// ldmatrix and stmatrix: each of the first lanes has the address of one row.
TouchingInstruction ranges_of_rows(const Instruction& instruction) {
  const bool is_load = instruction.opcode == "ldmatrix";
  const unsigned matrices = instruction.has("x4") ? 4 : 1 + static_cast<unsigned>(instruction.has("x2"));
  TouchedRange row = range_at(is_load ? Access::kLoad : Access::kStore, nth_space(instruction, 0), is_load ? 1 : 0, 16);
  row.adjust = only_first_lanes(8 * matrices);
  return {.ranges = {row},
          .fallback = is_load ? zero_registers(instruction.operands.at(0), 32) : "",
          .is_for_whole_warp = true};
}

struct ProductShape {
  unsigned m = 0;
  unsigned n = 0;
  unsigned k = 0;
};

// From a modifier such as m16n8k16.
ProductShape shape_in(const Instruction& instruction) {
  for (const std::string& modifier : instruction.modifiers) {
    const auto number_after = [&](char letter) {
      unsigned number = 0;
      const std::size_t at = modifier.find(letter);
      if (at != std::string::npos) std::from_chars(&modifier[at] + 1, modifier.data() + modifier.size(), number);
      return number;
    };
    const ProductShape shape{.m = number_after('m'), .n = number_after('n'), .k = number_after('k')};
    if (shape.m != 0 && shape.n != 0 && shape.k != 0) return shape;
  }
  throw Error("has an unknown form of {}", instruction.spelling());
}

unsigned element_bits_in(const Instruction& instruction) {
  if (instruction.has("b1")) return 1;
  if (instruction.has("s4") || instruction.has("u4")) return 4;
  for (const std::string& modifier : instruction.modifiers) {
    if (const std::optional<ptx::Type> type = ptx::type_named(modifier)) return 8 * type->size;
  }
  throw Error("has an unknown form of {}", instruction.spelling());
}

// wmma.load and wmma.store. Lane i checks the ith row in memory, or the ith column.
TouchingInstruction ranges_of_wmma(const Instruction& instruction) {
  const bool is_load = instruction.has("load");
  const ProductShape shape = shape_in(instruction);
  unsigned lines = instruction.has("b") ? shape.k : shape.m;
  unsigned length = instruction.has("a") ? shape.k : shape.n;
  if (instruction.has("col")) std::swap(lines, length);
  const unsigned bits = element_bits_in(instruction);
  TouchedRange line =
      range_at(is_load ? Access::kLoad : Access::kStore, nth_space(instruction, 0), is_load ? 1 : 0, length * bits / 8);
  line.alignment = std::max(bits / 8, 1U);
  line.adjust = only_first_lanes(lines) +
                fmt::format(
                    "mov.b32 %wd_r1, {}; mul.lo.u32 %wd_r0, %wd_r0, {}; mul.wide.u32 %wd_d0, %wd_r0, %wd_r1;"
                    "shr.u64 %wd_d0, %wd_d0, 3; add.u64 %wd_address, %wd_address, %wd_d0;",
                    instruction.operands.size() > 2 ? operand_text(instruction, 2) : std::to_string(length), bits);
  return {.ranges = {line},
          .fallback = is_load ? zero_registers(instruction.operands.at(0), std::max(bits, 32U)) : "",
          .is_for_whole_warp = true};
}

// The 16 bytes at which a group of eight rows starts, in the matrix of that descriptor. A descriptor holds the start
// and the distance between such groups in units of 16 bytes, and has no room for the block's rank.
TouchedRange range_in_matrix(const std::string& descriptor, unsigned group) {
  TouchedRange range = range_at(Access::kLoad, {.space = ptx::Space::shared}, 0, 16);
  range.is_computed = true;
  range.adjust = fmt::format(
      "mov.b64 %wd_d0, {}; mov.b64 {{%wd_r0, %wd_r1}}, %wd_d0; mad.lo.u32 %wd_r0, %wd_r1, {}, %wd_r0;"
      "and.b32 %wd_r0, %wd_r0, 0x3fff; shl.b32 %wd_r0, %wd_r0, 4; mov.u32 %wd_r1, %cluster_ctarank;"
      "mapa.shared::cluster.u32 %wd_r0, %wd_r0, %wd_r1; cvt.u64.u32 %wd_address, %wd_r0;",
      descriptor, group);
  return range;
}

// wgmma.mma_async. It checks where each matrix starts, and where its last rows do unless it is transposed.
TouchingInstruction ranges_of_wgmma(const Instruction& instruction) {
  const std::vector<ptx::Operand>& operands = instruction.operands;
  const ProductShape shape = shape_in(instruction);
  const bool may_transpose = instruction.modifiers.back().ends_with("f16");
  TouchingInstruction touching;
  const auto add_matrix = [&](std::size_t operand, unsigned rows, std::size_t flag_from_end) {
    const std::string descriptor = operand_text(instruction, operand);
    const bool is_transposed = may_transpose && operands[operands.size() - flag_from_end].value != 0;
    touching.descriptors.push_back(operand);
    touching.ranges.push_back(range_in_matrix(descriptor, 0));
    if (!is_transposed && rows > 8) touching.ranges.push_back(range_in_matrix(descriptor, rows / 8 - 1));
  };
  add_matrix(2, shape.n, 1);
  if (operands[1].kind != ptx::Operand::kVector) add_matrix(1, shape.m, 2);
  return touching;
}

// Mbarriers and tensor maps.

// Without its mbarrier a kernel would only wait in vain, so a bad one stops the launch.
TouchedRange mbarrier_at(OperandSpace where, std::size_t operand, Access::Kind kind = Access::kAtomic) {
  TouchedRange range = range_at(kind, where, operand, kMbarrierSize);
  range.is_vital = true;
  return range;
}

std::optional<TouchingInstruction> ranges_of_mbarrier(const Instruction& instruction) {
  const std::vector<ptx::Operand>& operands = instruction.operands;
  const auto address = std::find_if(operands.begin(), operands.end(),
                                    [](const ptx::Operand& operand) { return operand.kind == ptx::Operand::kAddress; });
  if (address == operands.end()) return std::nullopt;
  Access::Kind kind = instruction.has("init") || instruction.has("inval") ? Access::kStore : Access::kAtomic;
  if (instruction.has("test_wait")) kind = Access::kLoad;
  return TouchingInstruction{.ranges = {mbarrier_at(nth_space(instruction, 0), address - operands.begin(), kind)}};
}

TouchedRange tensor_map_at(Access::Kind kind, OperandSpace where, std::size_t operand) {
  TouchedRange range = range_at(kind, where, operand, kTensorMapSize);
  range.alignment = TensorShape::kMapAlignment;
  return range;
}

TouchingInstruction ranges_of_tensormap(const Instruction& instruction) {
  TouchingInstruction touching{.ranges = {tensor_map_at(Access::kStore, nth_space(instruction, 0), 0)}};
  if (instruction.has("cp_fenceproxy")) {
    touching.ranges.push_back(tensor_map_at(Access::kLoad, nth_space(instruction, 1), 1));
    touching.is_for_whole_warp = true;
  }
  for (TouchedRange& range : touching.ranges) range.is_vital = true;  // a copy with a wrong map could fault
  return touching;
}

// Asynchronous copies.

// cp.async without .bulk.
TouchingInstruction ranges_of_small_copy(const Instruction& instruction, const RangeContext& context) {
  const auto size = static_cast<unsigned>(instruction.operands.at(2).value);
  TouchedRange from = range_at(Access::kLoad, nth_space(instruction, 1), 1, size);
  if (instruction.operands.size() > (instruction.has("L2::cache_hint") ? 4U : 3U)) {
    const std::string limit = operand_text(instruction, 3);  // the bytes to read, or whether to read none
    from.adjust = context.is_predicate(instruction.operands[3].name)
                      ? fmt::format("mov.pred %wd_p, {}; selp.b64 %wd_size, 0, %wd_size, %wd_p;", limit)
                      : set_size_from(limit) + fmt::format("min.u64 %wd_size, %wd_size, {};", size);
  }
  return {.ranges = {from, range_at(Access::kStore, nth_space(instruction, 0), 0, size)}};
}

// Checks the instruction's mbarrier, and makes its fallback complete the bytes that `set_bytes` puts into %wd_r3. So
// the threads that wait for a skipped copy go on. `destination` is the start of what the instruction writes.
void add_mbarrier(TouchingInstruction& touching, const Instruction& instruction, TouchedRange destination,
                  std::size_t operand, const std::string& set_bytes, const RangeContext& context) {
  const OperandSpace where = nth_space(instruction, 0);
  touching.declarations += ".reg .b64 %wd_mbarrier; .reg .b16 %wd_blocks;";
  touching.ranges.push_back(mbarrier_at(where, operand));
  touching.ranges.back().afterwards = "mov.u64 %wd_mbarrier, %wd_address;";
  touching.fallback = set_bytes + (where.space == ptx::Space::generic ? "cvta.to.shared::cluster.u64" : "mov.u64") +
                      " %wd_address, %wd_mbarrier;";
  if (!instruction.has("multicast::cluster")) {
    touching.fallback += "mbarrier.complete_tx.relaxed.cluster.shared::cluster.b64 [%wd_address], %wd_r3;";
    return;
  }
  const std::string mask =
      operand_text(instruction, instruction.operands.size() - (instruction.has("L2::cache_hint") ? 2 : 1));
  touching.fallback += fill_template(kCompleteMulticast,
                                     {{"mask", mask}, {"loop", fmt::format("wd_complete_{}", context.label_number)}});
  // The copy also goes to the block with the highest rank in the mask, which the cluster may lack.
  destination.adjust += fmt::format(
      "mov.b16 %wd_blocks, {}; cvt.u32.u16 %wd_r0, %wd_blocks; or.b32 %wd_r0, %wd_r0, 1; bfind.u32 %wd_r0, %wd_r0;"
      "mapa.shared::cluster.u64 %wd_address, %wd_address, %wd_r0;",
      mask);
  touching.ranges.push_back(std::move(destination));
}

Access::Kind kind_of_bulk_write(const Instruction& instruction) {
  return instruction.has("reduce") ? Access::kAtomic : Access::kStore;
}

TouchingInstruction ranges_of_bulk_copy(const Instruction& instruction, const RangeContext& context) {
  const std::string size = operand_text(instruction, 2);
  const std::string set_size = set_size_from(size);
  TouchedRange to = range_at(kind_of_bulk_write(instruction), nth_space(instruction, 0), 0, kBulkPiece);
  TouchedRange from = range_at(Access::kLoad, nth_space(instruction, 1), 1, kBulkPiece);
  TouchingInstruction touching;
  for (TouchedRange* start : {&from, &to}) {
    const TouchedRange rest = rest_of(*start, set_size);
    start->adjust = set_size + fmt::format("min.u64 %wd_size, %wd_size, {};", kBulkPiece);
    touching.ranges.insert(touching.ranges.end(), {*start, rest});
  }
  if (!instruction.has("bulk_group"))
    add_mbarrier(touching, instruction, to, 3, fmt::format("mov.b32 %wd_r3, {};", size), context);
  return touching;
}

std::string locate_tensor_box(const Instruction& instruction, std::size_t operand, const RangeContext& context) {
  const std::vector<ptx::Operand>& parts = instruction.operands.at(operand).items;
  if (parts.size() != 2 || parts[1].items.size() > TensorShape{}.box.size())
    throw Error("has an unknown form of {}", instruction.spelling());
  const std::vector<ptx::Operand> coordinates = parts[1].items.empty() ? std::vector{parts[1]} : parts[1].items;
  std::string clip;
  for (std::size_t dimension = 0; dimension < coordinates.size(); ++dimension) {
    clip += fill_template(kClipTensorDimension,
                          {{"coordinate", ptx::print(coordinates[dimension])},
                           {"box_offset", offsetof(TensorShape, box) + dimension * sizeof(std::uint32_t)},
                           {"size_offset", offsetof(TensorShape, sizes) + dimension * sizeof(std::uint64_t)},
                           {"stride_offset", offsetof(TensorShape, strides) + dimension * sizeof(std::uint64_t)}});
  }
  return fill_template(kLocateTensorBox, {{"parameter_bytes", context.parameter_bytes},
                                          {"shapes_offset", tensor_shapes_offset(context.parameter_bytes)},
                                          {"clip_dimensions", clip},
                                          {"located", fmt::format("wd_located_{}", context.label_number)}});
}

// In global memory it checks two elements, since the rows between them need not lie in one allocation.
TouchingInstruction ranges_of_tensor_copy(const Instruction& instruction, const RangeContext& context) {
  const bool is_to_global = instruction.has("bulk_group");
  const std::size_t tensor = is_to_global ? 0 : 1;
  const std::size_t tile = 1 - tensor;
  TouchedRange map = tensor_map_at(Access::kLoad, {}, tensor);
  map.is_vital = true;
  map.afterwards = locate_tensor_box(instruction, tensor, context);
  const TouchedRange start =
      range_at(is_to_global ? Access::kLoad : Access::kStore, nth_space(instruction, tile), tile, kBulkPiece);
  TouchingInstruction touching{.ranges = {map, start, rest_of(start, "mov.u64 %wd_size, %wd_box_bytes;")},
                               .declarations = ".reg .b64 %wd_box_bytes, %wd_element_bytes, %wd_first, %wd_last;"};
  touching.ranges[1].alignment = 128;
  for (const char* element : {"%wd_first", "%wd_last"}) {
    // Its last byte, since only the host knows its size.
    TouchedRange range = range_at(is_to_global ? kind_of_bulk_write(instruction) : Access::kLoad,
                                  {.space = ptx::Space::global}, tensor, 1);
    range.is_computed = range.is_reported_at_end = true;
    range.adjust = fmt::format("mov.u64 %wd_address, {}; mov.u64 %wd_size, %wd_element_bytes;", element);
    touching.ranges.push_back(range);
  }
  if (is_to_global) {
    // A store writes whole pieces, even past the end of a row.
    touching.ranges.back().adjust += fmt::format(
        "and.b64 %wd_address, %wd_address, -{0}; setp.ne.u64 %wd_p, %wd_size, 0; selp.b64 %wd_size, {0}, 0, %wd_p;",
        kBulkPiece);
    return touching;
  }
  // With an unknown map, nothing can complete the right number of bytes.
  const std::string set_bytes =
      "cvt.u32.u64 %wd_r3, %wd_box_bytes; setp.eq.u32 %wd_p, %wd_r3, 0;" + only_stop_launch("@%wd_p ");
  add_mbarrier(touching, instruction, start, 2, set_bytes, context);
  return touching;
}

std::optional<TouchingInstruction> ranges_of_copy(const Instruction& instruction, const RangeContext& context) {
  if (instruction.has("mbarrier")) return ranges_of_mbarrier(instruction);
  if (instruction.operands.size() < 2 || instruction.has("prefetch")) return std::nullopt;
  if (!instruction.has("bulk")) return ranges_of_small_copy(instruction, context);
  return instruction.has("tensor") ? ranges_of_tensor_copy(instruction, context)
                                   : ranges_of_bulk_copy(instruction, context);
}

// st.async and red.async.
TouchingInstruction ranges_of_async_access(const Instruction& instruction, const Access& access,
                                           const RangeContext& context) {
  TouchingInstruction touching{.ranges = {{.access = access, .alignment = access.size()}}};
  if (instruction.operands.size() > 2) {
    add_mbarrier(touching, instruction, touching.ranges.front(), 2, fmt::format("mov.u32 %wd_r3, {};", access.size()),
                 context);
  }
  return touching;
}

}  // namespace

std::optional<TouchingInstruction> ranges_of(const Instruction& instruction, const RangeContext& context) {
  const std::string& opcode = instruction.opcode;
  if (opcode == "cp") return ranges_of_copy(instruction, context);
  if (opcode == "mbarrier") return ranges_of_mbarrier(instruction);
  if (opcode == "tensormap") return ranges_of_tensormap(instruction);
  if ((opcode == "ldmatrix" || opcode == "stmatrix") && instruction.has("m8n8")) return ranges_of_rows(instruction);
  if (opcode == "wmma" && !instruction.has("mma")) return ranges_of_wmma(instruction);
  if (opcode == "wgmma" && instruction.has("mma_async")) return ranges_of_wgmma(instruction);
  const std::optional<Access> access = instruction.has("async") ? ptx::access_of(instruction) : std::nullopt;
  if (access) return ranges_of_async_access(instruction, *access, context);
  return std::nullopt;
}

}  // namespace warpdiff::batch
