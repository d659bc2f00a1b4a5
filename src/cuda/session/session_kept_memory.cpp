// The part of Session that decides what later cases find of this one's memory.
#include <algorithm>
#include <utility>

#include "cuda/session/allocation_sites.hpp"
#include "cuda/session/mappings.hpp"
#include "cuda/session/memory_pools.hpp"
#include "cuda/session/placements.hpp"
#include "cuda/session/session.hpp"
#include "support/lazy_pages.hpp"

namespace warpdiff::cuda_api {
namespace {

// For an allocation that an unfinished case left behind, and that has now been freed.
void forget_abandoned(const Allocation& allocation) {
  AllocationSites::instance().note_released(allocation.begin);
  if (allocation.pool != 0) MemoryPools::instance().note_free(allocation.pool, allocation.size);
  if (allocation.kind == MemoryKind::managed) Placements::instance().forget(allocation.begin);
}

}  // namespace

void Session::declare_piece(const Extent& piece, bool is_kept) {
  CaseState& state = device_.state();
  const Allocation& pool = *state.allocations.containing(piece.begin, piece.size);
  state.pieces.declare(piece);
  // The host's own stores to pinned and managed memory are not seen, so such memory could not count as unwritten.
  if (pool.is_buffer || pool.is_host_visible() || piece.size == 0) return;
  if (pool.is_mapped && state.virtual_memory->first_read_only_byte(piece)) return;
  if (is_kept) {
    std::erase_if(state.pieces.to_poison(), [&](const Extent& used) { return used.overlaps(piece); });
  } else {
    state.pieces.to_poison().push_back(piece);
  }
}

// Called when the case ends. It leaves the case's list of allocations as it is.
void Session::settle_kept_memory(bool ran_to_end) {
  AllocationSites& sites = AllocationSites::instance();
  const std::span<const Allocation> allocations = device_.state().allocations.all();
  if (ran_to_end) {
    for (const std::uint64_t site : freed_sites_) sites.note_freed_by_its_case(site);
    for (const Allocation& allocation : allocations) {
      if (!allocation.is_buffer && !allocation.is_persistent) sites.note_kept(allocation.begin);
    }
  }
  freed_sites_.clear();
  poison_used_pieces();
  for (const Allocation& allocation : allocations) {
    if (allocation.is_buffer) continue;
    // The other cases of a batch still list what earlier cases abandoned.
    const bool is_abandoned = allocation.is_persistent ? allocation.is_abandoned && runs_alone() : !ran_to_end;
    if (!ran_to_end && !allocation.is_persistent) sites.note_abandoned(allocation.begin);
    if (is_abandoned && sites.may_release(allocation.begin) && is_still_allocated(allocation)) {
      submit_free(allocation);
      forget_abandoned(allocation);
      device_.persistent_allocations().erase(allocation.begin);
    } else {
      make_persistent(allocation, ran_to_end);
    }
  }
  Mappings(*this).settle(ran_to_end);
}

void Session::forget_site(Address address, bool is_of_this_case, bool is_abandoned) {
  const std::optional<std::uint64_t> site = AllocationSites::instance().forget(address);
  if (site && is_of_this_case) freed_sites_.push_back(*site);
  if (site && is_abandoned) AllocationSites::instance().note_kept_at(*site);  // so something still held it
}

// This is done when the case ends, and not when the next declares its piece, since a target may fill a piece first.
void Session::poison_used_pieces() {
  CaseState& state = device_.state();
  for (const Extent& piece : state.pieces.to_poison())
    submit(Fill{.to = piece.begin, .size = piece.size, .byte = state.poison, .is_poison = true});
  if (!state.pieces.to_poison().empty()) device_.wait();
}

void Session::make_persistent(Allocation allocation, bool ran_to_end) {
  Allocations& persistent_allocations = device_.persistent_allocations();
  if (allocation.is_persistent || persistent_allocations.starting_at(allocation.begin) != nullptr) return;
  BatchingObstacles& obstacles = result().obstacles;
  obstacles.has_left_memory = true;
  // A huge case has touched few of its pages.
  const bool is_mostly_untouched = result().is_left_early && allocation.kind == MemoryKind::device;
  if (!ran_to_end)
    AllocationSites::instance().note_unreleased(is_mostly_untouched ? std::min(allocation.size, kHugeBytes)
                                                                    : allocation.size);
  const bool is_of_graph = allocation.is_stream_ordered && allocation.pool == 0;
  if (ran_to_end && allocation.kind == MemoryKind::device && !allocation.is_mapped && !is_of_graph) {
    obstacles.has_kept_memory = true;
  } else if (ran_to_end && !allocation.is_variable()) {
    const std::string_view name = allocation.name;
    obstacles.shared_state = fmt::format("memory from {} outlives a case", name.substr(0, name.find('#')));
  }
  allocation.is_persistent = true;
  allocation.is_abandoned = !ran_to_end;
  persistent_allocations.insert(std::move(allocation));
}

}  // namespace warpdiff::cuda_api
