// mov, and the conversions between state spaces and generic addresses.
#include "sim/instructions/lanewise.hpp"

namespace warpdiff::sim {
namespace {

// rows[0] is the whole, and the rest are its parts from the lowest up.
void pack(const Op& op, Warp& warp, LaneMask lanes) {
  for_each_lane(lanes, [&](unsigned lane) {
    std::uint64_t whole = 0;
    for (unsigned part = 1; part < op.row_count; ++part)
      whole |= warp.get(op.rows[part], lane) << 8 * op.rows[1].size * (part - 1);
    warp.set(op.rows[0], lane, whole);
  });
}

void unpack(const Op& op, Warp& warp, LaneMask lanes) {
  for_each_lane(lanes, [&](unsigned lane) {
    const std::uint64_t whole = warp.get(op.rows[0], lane);
    for (unsigned part = 1; part < op.row_count; ++part)
      warp.set(op.rows[part], lane, whole >> 8 * op.rows[1].size * (part - 1));
  });
}

void move_vector(Decoder& d, ptx::Type type) {
  const bool unpacks = d.operand(0).kind == ptx::Operand::kVector;
  const std::vector<ptx::Operand>& parts = d.operand(unpacks ? 0 : 1).items;
  if (type.size > 8 || type.size % parts.size() != 0) throw unknown_type(type);
  const auto part_size = static_cast<std::uint8_t>(type.size / parts.size());
  d.add_row(unpacks ? d.source(d.operand(1), type.size) : d.destination(d.operand(0), type.size));
  for (const ptx::Operand& part : parts)
    d.add_row(unpacks ? d.destination(part, part_size) : d.source(part, part_size));
  d.emit(unpacks ? unpack : pack);
}

void mov(Decoder& d) {
  const ptx::Type type = d.take_type();
  if (d.operand(0).kind == ptx::Operand::kVector || d.operand(1).kind == ptx::Operand::kVector)
    return move_vector(d, type);
  if (type.kind == ptx::Type::kPredicate) return lanewise(d, [](bool a) { return a; });
  const auto copy = [&]<class T>(T) { lanewise(d, [](T a) { return a; }); };
  return type.kind == ptx::Type::kFloat ? with_float(type, copy) : with_bits(type, copy);
}

// The Mode is the upper half of the space's window.
void cvta(Decoder& d) {
  d.expect_one_of({"u64"});
  d.op().mode = window_of(d.take_space()) / kWindowSize;
  if (d.take("to"))
    return lanewise(d, [](Mode window, Address generic) { return generic - window.bits * kWindowSize; });
  lanewise(d, [](Mode window, Address address) {
    return window.bits == 0 ? address : window.bits * kWindowSize + address % kWindowSize;
  });
}

// Constants share the simulator's global memory, so .const cannot be told.
void isspacep(Decoder& d) {
  if (d.take("global")) {
    return lanewise(d, [](Address generic) {
      return generic / kWindowSize != kSharedWindow / kWindowSize &&
             generic / kWindowSize != kLocalWindow / kWindowSize;
    });
  }
  const bool is_local = d.expect_one_of({"local", "shared", "shared::cta"}) == 0;
  d.op().mode = (is_local ? kLocalWindow : kSharedWindow) / kWindowSize;
  lanewise(d, [](Mode window, Address generic) { return generic / kWindowSize == window.bits; });
}

// A hint, which may name any address.
void prefetch(Decoder& d) {
  d.take_one_of({"global", "local"});
  d.expect_one_of({"L1", "L2", "L2::evict_last", "L2::evict_normal"});
  d.expect_operands(1);
  d.emit([](const Op&, Warp&, LaneMask) {});
}

}  // namespace

void add_move_opcodes(OpcodeTable& table) {
  table.insert({{"mov", mov}, {"cvta", cvta}, {"isspacep", isspacep}, {"prefetch", prefetch}, {"prefetchu", prefetch}});
}

}  // namespace warpdiff::sim
