// What the linear and the tensor forms of cp.async.bulk and cp.reduce.async.bulk share: the ends of a copy, the helper
// ops that move its pieces, and its completion on an mbarrier in one block or in several.
#pragma once

#include <optional>

#include "devices/sim/execute/warp.hpp"
#include "devices/sim/instructions/async_operation.hpp"
#include "devices/sim/memory/cluster_addresses.hpp"

namespace warpdiff::sim {

inline constexpr unsigned kBulkUnit = 16;                  // the bytes in a whole piece
inline constexpr std::uint64_t kBulkBytesLimit = 1 << 20;  // an mbarrier cannot count so many

// The modifiers that all forms have.
struct BulkForm {
  ptx::Space to;
  ptx::Space from;
  bool reaches_cluster;  // with its destination and its mbarrier
  bool is_multicast;
  std::optional<std::size_t> reduction;  // as `take_reduction` returns it

  bool has_mbarrier() const { return to == ptx::Space::shared; }
};

BulkForm take_bulk_form(Decoder& decoder, bool reduces);

// Emits an op that computes the address, and returns the register of 64 bits that holds it.
RegisterRef emit_address(Decoder& decoder, const ptx::Operand& address, ptx::Space space);

// The first registers of a copy's op. Its own follow them.
enum BulkRegister : std::uint8_t { kBulkTo, kBulkFrom, kBulkMbarrier, kBulkBlocks, kFirstOwnBulkRegister };

// Adds those, of which the mbarrier and the mask of blocks are the operands from `first_other` on. Then it emits the
// copy's op with `own` as its other registers, and its first helper op, which completes its bytes.
void emit_bulk_op(Decoder& decoder, const BulkForm& form, RegisterRef to, RegisterRef from, std::size_t first_other,
                  std::span<const RegisterRef> own, Handler handler);
inline constexpr std::size_t kFirstOwnBulkHelper = 2;  // counted from the copy's op

// Each of these emits two helper ops: a load, and a store or an atomic of what it has loaded.
void emit_piece_copy(Decoder& decoder, const BulkForm& form, unsigned bytes);
void emit_piece_reduction(Decoder& decoder, const BulkForm& form, ptx::Type type, bool keeps_subnormals);
// One helper op, which stores registers that nothing is loaded into.
void emit_piece_fill(Decoder& decoder, const BulkForm& form, unsigned bytes);

inline void run_helper_at(const Op& helper, Warp& warp, unsigned lane, Address address) {
  warp.values<Address>(helper.registers[0])[lane] = address;
  helper.run(helper, warp, LaneMask{1} << lane);
}

// `load` is the first of two such helper ops.
inline void move_piece(const Op& load, Warp& warp, unsigned lane, Address to, Address from) {
  run_helper_at(load, warp, lane, from);
  run_helper_at((&load)[1], warp, lane, to);
}

// A copy's Op::mode.
inline constexpr std::uint32_t kBulkHasMbarrier = 1;
inline constexpr std::uint32_t kBulkIsMulticast = 2;
inline constexpr std::uint32_t kBulkReduces = 4;

void complete_bulk_bytes(const Op& op, Warp& warp, unsigned lane, Address mbarrier, std::uint64_t bytes);

// Calls `copy(to)` for each destination of the lane's copy, and completes `bytes` on the mbarrier beside it.
template <class Copy>
void for_each_destination(const Op& op, Warp& warp, unsigned lane, std::uint64_t bytes, Copy copy) {
  const DecodedKernel& kernel = warp.state().kernel;
  const Address to = warp.get(op.registers[kBulkTo], lane);
  if ((op.mode & kBulkHasMbarrier) == 0) return copy(to);
  const Address mbarrier = warp.get(op.registers[kBulkMbarrier], lane);
  if ((op.mode & kBulkIsMulticast) == 0) {
    copy(to);
    return complete_bulk_bytes(op, warp, lane, mbarrier, bytes);
  }
  for_each_lane(static_cast<LaneMask>(warp.get(op.registers[kBulkBlocks], lane)), [&](unsigned rank) {
    copy(address_in_rank(kernel, to, rank));
    complete_bulk_bytes(op, warp, lane, address_in_rank(kernel, mbarrier, rank), bytes);
  });
}

// Defined in bulk_copy.cpp and tensor_copy.cpp. They take the modifiers after .bulk.
void decode_bulk_copy(Decoder& decoder, bool reduces);
void decode_tensor_copy(Decoder& decoder, bool reduces);

}  // namespace warpdiff::sim
