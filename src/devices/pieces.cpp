#include "devices/pieces.hpp"

namespace warpdiff::devices {
namespace {

template <class Extents>
auto first_from(Extents& extents, Address address) {
  return std::partition_point(extents.begin(), extents.end(), [&](const Extent& one) { return one.begin < address; });
}

}  // namespace

void Pieces::declare(Extent piece) {
  // An empty piece only says that its allocation is a pool. It must not hide another piece at the same address.
  const auto holds = [](const Extent& outer, const Extent& inner) { return outer.contains(inner.begin, 0); };
  const auto holds_piece = [&](const Extent& known) { return holds(known, piece); };
  if (piece.size == 0 && std::any_of(pieces_.begin(), pieces_.end(), holds_piece)) return;
  std::erase_if(pieces_,
                [&](const Extent& known) { return known.size == 0 ? holds(piece, known) : known.overlaps(piece); });
  const auto place = first_from(pieces_, piece.begin);
  pieces_.insert(place, std::move(piece));
}

void Pieces::forget_within(const Extent& allocation) {
  std::erase_if(pieces_, [&](const Extent& piece) { return allocation.contains(piece.begin, piece.size); });
}

std::span<const Extent> Pieces::within(const Extent& allocation) const {
  if (pieces_.empty()) return {};
  const auto first = first_from(pieces_, allocation.begin);
  const auto is_inside = [&](const Extent& piece) { return allocation.contains(piece.begin, piece.size); };
  return {first, std::partition_point(first, pieces_.end(), is_inside)};
}

const Extent* Pieces::nearest(const Extent& allocation, Address address) const {
  if (pieces_.empty()) return nullptr;
  const std::span<const Extent> own = within(allocation);
  if (own.empty()) return nullptr;
  const auto after = first_from(own, address + 1);
  if (after == own.begin()) return &*after;
  const Extent& before = *(after - 1);
  return after == own.end() || before.distance_to(address) <= after->distance_to(address) ? &before : &*after;
}

}  // namespace warpdiff::devices
