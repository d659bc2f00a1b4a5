// cp.async.bulk and cp.reduce.async.bulk on a range of adjacent bytes.
#include "devices/sim/instructions/bulk_transfer.hpp"

namespace warpdiff::sim {
namespace {

// The op's own register is the size. Its own helper ops move one piece.
void run_bulk_copy(const Op& op, Warp& warp, LaneMask lanes) {
  const Op& load = (&op)[kFirstOwnBulkHelper];
  const unsigned piece = load.access.size();
  for_each_lane(lanes, [&](unsigned lane) {
    const std::uint64_t size = warp.get(op.registers[kFirstOwnBulkRegister], lane);
    const Address from = warp.get(op.registers[kBulkFrom], lane);
    if (size % kBulkUnit != 0 || size >= kBulkBytesLimit) {
      return warp.stop_illegal(op, lane,
                               fmt::format("a bulk copy of {} bytes, which is {}", size,
                                           size >= kBulkBytesLimit ? "too many" : "not a multiple of 16"));
    }
    // Whole pieces show a misaligned address by themselves.
    if (piece != kBulkUnit && (from | warp.get(op.registers[kBulkTo], lane)) % kBulkUnit != 0)
      return warp.stop_illegal(op, lane, "a bulk reduction at an address that is not a multiple of 16");
    for_each_destination(op, warp, lane, size, [&](Address to) {
      for (std::uint64_t at = 0; at < size; at += piece) move_piece(load, warp, lane, to + at, from + at);
    });
  });
}

}  // namespace

void decode_bulk_copy(Decoder& decoder, bool reduces) {
  const BulkForm form = take_bulk_form(decoder, reduces);
  const RegisterRef to = emit_address(decoder, decoder.operand(0), form.to);
  const RegisterRef from = emit_address(decoder, decoder.operand(1), form.from);
  const RegisterRef size = decoder.source(decoder.operand(2), sizeof(std::uint32_t));
  emit_bulk_op(decoder, form, to, from, 3, {&size, 1}, run_bulk_copy);
  if (!reduces) return emit_piece_copy(decoder, form, kBulkUnit);
  decoder.take("noftz");
  emit_piece_reduction(decoder, form, decoder.take_type(), /*keeps_subnormals=*/true);
}

}  // namespace warpdiff::sim
