// cp.async.bulk.tensor and cp.reduce.async.bulk.tensor, in the tiled mode.
//
// The op's own registers are the coordinates. Its address in global memory is that of the tensor map, and its first own
// helper op loads half of that map. The others are in a group of three for each of kPieceSizes: a load, a store and a
// fill. A reduction instead has a load and an atomic for each of kReducedTypes that its operation takes.
#include "devices/sim/instructions/tensor_box.hpp"
#include "devices/sim/memory/memory_access.hpp"
#include "results/findings/source_place.hpp"
#include "support/text.hpp"

namespace warpdiff::sim {
namespace {

using devices::TensorElement;
using devices::TensorMap;

constexpr std::array<unsigned, 4> kPieceSizes{kBulkUnit, 4, 2, 1};
constexpr unsigned kTileAlignment = 128;

struct ReducedType {
  TensorElement element;
  std::string_view type;
  std::array<std::string_view, 8> operations;
};

// PTX ISA, "cp.reduce.async.bulk.tensor".
constexpr std::array<ReducedType, 9> kReducedTypes{{
    {TensorElement::u32, "u32", {"add", "min", "max", "and", "or", "xor", "inc", "dec"}},
    {TensorElement::s32, "s32", {"add", "min", "max", "and", "or", "xor"}},
    {TensorElement::u64, "u64", {"add", "min", "max", "and", "or", "xor"}},
    {TensorElement::s64, "s64", {"min", "max", "and", "or", "xor"}},
    {TensorElement::f16, "f16", {"add", "min", "max"}},
    {TensorElement::bf16, "bf16", {"add", "min", "max"}},
    {TensorElement::f32, "f32", {"add"}},
    {TensorElement::f32_ftz, "f32", {"add"}},
    {TensorElement::f64, "f64", {"add"}},
}};

bool takes_type(const ptx::Instruction& reduction, const ReducedType& type) {
  return std::ranges::any_of(type.operations,
                             [&](std::string_view name) { return !name.empty() && reduction.has(name); });
}

bool has_tf32_elements(const TensorMap& map) {
  return map.element == TensorElement::tf32 || map.element == TensorElement::tf32_ftz;
}

// To nearest even. Infinities and NaNs stay as they are.
std::uint64_t rounded_to_tf32(std::uint64_t bits) {
  constexpr std::uint64_t kExponent = 0x7f80'0000;
  constexpr unsigned kDropped = 13;
  if ((bits & kExponent) == kExponent) return bits;
  return (bits + low_bits(kDropped - 1) + (bits >> kDropped & 1)) & ~low_bits(kDropped);
}

// One lane's copy.
class TensorCopy {
 public:
  TensorCopy(const Op& op, Warp& warp, unsigned lane)
      : op_(op), warp_(warp), lane_(lane), is_load_((op.mode & kBulkHasMbarrier) != 0) {
    load_map(warp.get(op.registers[is_load_ ? kBulkFrom : kBulkTo], lane));
    for (unsigned dimension = 0; dimension < rank(); ++dimension)
      corner_[dimension] = static_cast<std::int32_t>(warp.get(op.registers[kFirstOwnBulkRegister + dimension], lane));
  }

  void run() {
    const Address tile = warp_.get(op_.registers[is_load_ ? kBulkTo : kBulkFrom], lane_);
    if (const std::optional<std::string> fault = find_fault(tile))
      return warp_.stop_illegal(op_, lane_, "a tensor copy " + *fault);
    const TensorBox box(map_, corner_);
    if ((op_.mode & kBulkReduces) != 0) return reduce(box, tile);
    if (!is_load_) return box.for_each_piece(tile, [&](const BoxPiece& piece) { store(piece); });
    for_each_destination(op_, warp_, lane_, box.bytes(),
                         [&](Address to) { box.for_each_piece(to, [&](const BoxPiece& piece) { load(piece); }); });
  }

 private:
  unsigned rank() const { return op_.register_count - kFirstOwnBulkRegister; }
  const Op* piece_helpers() const { return &op_ + kFirstOwnBulkHelper + 1; }

  void load_map(Address address) {
    const Op& load = (&op_)[kFirstOwnBulkHelper];
    std::array<std::uint64_t, sizeof(TensorMap) / sizeof(std::uint64_t)> words{};
    for (std::size_t word = 0; word < words.size(); ++word) {
      const std::size_t element = word % load.access.vector_size;
      if (element == 0) run_helper_at(load, warp_, lane_, address + word * sizeof(std::uint64_t));
      words[word] = warp_.get(load.registers[1 + element], lane_);
    }
    map_ = std::bit_cast<TensorMap>(words);
    // A kernel can have changed only a map in global memory, and one that it builds is not all zeros.
    is_map_from_host_ = resolve_object(warp_, load.access, address).space != ptx::Space::global ||
                        std::ranges::all_of(words, [](std::uint64_t word) { return word == 0; });
    is_map_private_ = address - kSharedWindow < kWindowSize || address - kLocalWindow < kWindowSize;
  }

  [[noreturn]] void refuse(std::string_view what) const {
    throw Error("unsupported on the simulator: {}, at {}", what, describe_position(warp_.site(op_, lane_).place()));
  }

  // It completes "a tensor copy ...".
  std::optional<std::string> find_fault(Address tile) const {
    if (is_map_private_)
      return "whose tensor map lies in local or shared memory; a parameter needs __grid_constant__ to be used in place";
    if (const std::optional<std::string> fault = fault_of(map_)) {
      return "with an invalid tensor map: " +
             (is_map_from_host_ ? "it is not the result of a cuTensorMapEncodeTiled that succeeded" : *fault);
    }
    if (map_.interleave != CU_TENSOR_MAP_INTERLEAVE_NONE) refuse("a tensor copy with an interleaved layout");
    if (map_.last_dimension + 1 != rank())
      return fmt::format("in {} with a tensor map of {}", count_of(rank(), "dimension"), map_.last_dimension + 1);
    if (tile % kTileAlignment != 0) return "whose tile in shared memory is not aligned to 128 bytes";
    if (corner_[0] * map_.element_bytes() % kBulkUnit != 0)
      return fmt::format("whose box begins at element {} of a row, which is not at a multiple of 16 bytes", corner_[0]);
    if (!is_load_ && std::ranges::any_of(corner_, [](std::int64_t coordinate) { return coordinate < 0; }))
      return "to global memory with a negative coordinate";
    const std::uint64_t bytes = TensorBox(map_, corner_).bytes();
    if (bytes >= kBulkBytesLimit) return fmt::format("of {} bytes, which is too many", bytes);
    return std::nullopt;
  }

  // The load of the widest pieces into which the edge of the tensor divides 16 bytes.
  const Op& load_for(const BoxPiece& piece) const {
    const auto* size =
        std::ranges::find_if(kPieceSizes, [&](unsigned one) { return piece.bytes_in_tensor % one == 0; });
    return piece_helpers()[3 * (size - kPieceSizes.begin())];
  }

  void load(const BoxPiece& piece) {
    constexpr std::uint64_t kNanFill = 0x7ff7'7ff7;  // these 16 bits repeat in every type
    const Op& load = load_for(piece);
    const Op& store = (&load)[1];
    const Op& fill = (&load)[2];
    unsigned at = 0;
    for (; at < piece.bytes_in_tensor; at += load.access.size()) {
      run_helper_at(load, warp_, lane_, piece.global + at);
      for (unsigned index = 1; has_tf32_elements(map_) && index < load.register_count; ++index)
        warp_.set(load.registers[index], lane_, rounded_to_tf32(warp_.get(load.registers[index], lane_)));
      run_helper_at(store, warp_, lane_, piece.shared + at);
    }
    for (; at < kBulkUnit; at += fill.access.size()) {
      for (unsigned index = 1; index < fill.register_count; ++index)
        warp_.set(fill.registers[index], lane_, map_.fill != CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE ? kNanFill : 0);
      run_helper_at(fill, warp_, lane_, piece.shared + at);
    }
  }

  void store(const BoxPiece& piece) { move_to_global(load_for(piece), piece); }

  void move_to_global(const Op& load, const BoxPiece& piece) {
    for (unsigned at = 0; at < piece.bytes_in_tensor; at += load.access.size())
      move_piece(load, warp_, lane_, piece.global + at, piece.shared + at);
  }

  void reduce(const TensorBox& box, Address tile) {
    if (has_tf32_elements(map_)) refuse("a tensor reduction of tf32 elements");
    const Op* load = piece_helpers();
    for (const ReducedType& type : kReducedTypes) {
      if (!takes_type(*op_.instruction, type)) continue;
      if (type.element == map_.element)
        return box.for_each_piece(tile, [&](const BoxPiece& piece) { move_to_global(*load, piece); });
      load += 2;
    }
    warp_.stop_illegal(op_, lane_, "a tensor reduction whose operation does not take the type of its tensor map");
  }

  const Op& op_;
  Warp& warp_;
  unsigned lane_;
  bool is_load_;
  bool is_map_private_ = false;
  bool is_map_from_host_ = false;
  TensorMap map_;
  TensorBox::Coordinates corner_{};
};

void run_tensor_copy(const Op& op, Warp& warp, LaneMask lanes) {
  for_each_lane(lanes, [&](unsigned lane) { TensorCopy(op, warp, lane).run(); });
}

void emit_map_load(Decoder& d) {
  std::array<RegisterRef, TensorMap::kAlignment / sizeof(std::uint64_t)> words;
  for (RegisterRef& word : words) word = d.symbols().new_register(sizeof(std::uint64_t));
  d.op().ordering = {.proxy = Proxy::tensor_map};
  emit_helper_ops(d, [&] {
    emit_move(d, ptx::Access::kLoad, ptx::Space::generic, {d.symbols().new_register(sizeof(Address))}, words);
  });
}

void emit_piece_helpers(Decoder& d, const BulkForm& form) {
  if (form.reduction) {
    for (const ReducedType& type : kReducedTypes) {
      if (takes_type(d.instruction(), type))
        emit_piece_reduction(d, form, *ptx::type_named(type.type), type.element == TensorElement::f32);
    }
    return;
  }
  for (const unsigned size : kPieceSizes) {
    emit_piece_copy(d, form, size);
    emit_piece_fill(d, form, size);
  }
}

}  // namespace

void decode_tensor_copy(Decoder& decoder, bool reduces) {
  const std::size_t rank = 1 + decoder.expect_one_of({"1d", "2d", "3d", "4d", "5d"});
  for (const std::string_view modifier : decoder.modifiers_left()) {
    if (modifier.starts_with("im2col")) throw Error("the im2col mode");
  }
  decoder.take("tile");
  const BulkForm form = take_bulk_form(decoder, reduces);
  if (form.to == form.from) throw Error("these state spaces");
  const bool is_load = form.has_mbarrier();

  ptx::Operand map = decoder.operand(is_load ? 1 : 0);
  if (map.kind != ptx::Operand::kAddress || map.items.size() != 2) throw Error("this form of address");
  const ptx::Operand corner = map.items.back();
  map.items.pop_back();
  const std::span given = corner.kind == ptx::Operand::kVector ? std::span(corner.items) : std::span(&corner, 1);
  if (given.size() != rank) throw Error("{} here", count_of(given.size(), "coordinate"));
  std::vector<RegisterRef> coordinates;
  for (const ptx::Operand& coordinate : given) coordinates.push_back(decoder.source(coordinate, sizeof(std::int32_t)));

  const RegisterRef map_address = emit_address(decoder, map, ptx::Space::generic);
  const RegisterRef tile = emit_address(decoder, decoder.operand(is_load ? 0 : 1), ptx::Space::shared);
  emit_bulk_op(decoder, form, is_load ? tile : map_address, is_load ? map_address : tile, 2, coordinates,
               run_tensor_copy);
  emit_map_load(decoder);
  emit_piece_helpers(decoder, form);
}

}  // namespace warpdiff::sim
