#include "devices/sim/checks/race/proxy_fences.hpp"

#include "devices/tensor_map.hpp"

namespace warpdiff::checks::race {

void ProxyFences::clear() {
  for (std::vector<Fence>* fences : {&async_fences_, &map_releases_, &map_acquires_}) fences->clear();
  known_for_async_.clear();
  known_for_maps_.clear();
  if (!first_uses_of_maps_.empty()) first_uses_of_maps_.clear();
}

void ProxyFences::add(const sim::Op& op, sim::Warp& warp, const SyncEvent& event) {
  Fence fence{.event = event,
              .op = &op,
              .block_synced_at = order_.latest_barrier(warp),
              .before = order_.all_before(warp, event.lanes)};
  if (op.ordering.proxy == sim::Proxy::async) return async_fences_.push_back(fence);
  if (op.register_count == 0) return map_releases_.push_back(fence);
  const auto map_of = [&](unsigned lane) { return warp.get(op.registers[0], lane) + op.offset; };
  for (sim::LaneMask left = event.lanes; left != 0; left &= ~fence.event.lanes) {
    fence.map = map_of(std::countr_zero(left));
    fence.event.lanes = left & sim::lanes_where([&](unsigned lane) { return map_of(lane) == fence.map; });
    map_acquires_.push_back(fence);
  }
}

// Without a search: the write is one of the fence's own lanes, or a barrier of the block has followed it.
bool ProxyFences::follows_directly(const Fence& fence, const PastAccesses& past) {
  return fence.event.block == past.block &&
         (past.until <= fence.block_synced_at ||
          (fence.event.warp == past.warp && sim::has_lane(fence.event.lanes, past.lane)));
}

bool ProxyFences::follows(const Fence& fence, const PastAccesses& past) {
  return follows_directly(fence, past) || gaps_.counts_as_ordered(order_.contains(fence.before, past));
}

bool ProxyFences::precedes(const Fence& fence, const sim::Warp& warp, unsigned lane) {
  return order_.follows_by_barrier(fence.event, warp, lane) ||
         gaps_.counts_as_ordered(order_.follows_by_flag(fence.event, /*feeds_flag=*/false, warp, lane));
}

bool ProxyFences::lie_between(const PastAccesses& past, const sim::Accesses& accesses, unsigned lane) {
  const sim::Ordering& ordering = accesses.op.ordering;
  const sim::Warp& warp = accesses.warp;
  gaps_.now_at(accesses.op);
  if (ordering.proxy == sim::Proxy::tensor_map) {
    const std::tuple use(past.until, unsigned{past.lane}, accesses.object.begin + accesses.offsets[lane], warp.block(),
                         warp.index() * kWarpSize + lane);
    if (!known_for_maps_.contains(use) && !order_.holds([&] { return has_map_fences(past, accesses, lane); }))
      return false;
    known_for_maps_.insert(use);
    return true;
  }
  sim::LaneMask& known = known_for_async_.lanes_after(past, warp);
  if (sim::has_lane(known, lane)) return true;
  if (!order_.holds([&] { return has_async_fence(past, accesses, lane); })) return false;
  // The lanes of a wgmma have just synchronised.
  known |= ordering.completion == sim::Completion::wgmma_group ? sim::kAllLanes : sim::LaneMask{1} << lane;
  return true;
}

bool ProxyFences::has_async_fence(const PastAccesses& past, const sim::Accesses& accesses, unsigned lane) {
  const auto any_fence = [&](auto follows_write) {
    return std::ranges::any_of(entries_after(async_fences_, past.until), [&](const Fence& fence) {
      const ptx::Space space = fence.op->access.space;
      return (space == ptx::Space::generic || space == accesses.object.space) && follows_write(fence) &&
             precedes(fence, accesses.warp, lane);
    });
  };
  return any_fence([&](const Fence& fence) { return follows_directly(fence, past); }) ||
         any_fence([&](const Fence& fence) { return follows(fence, past); });
}

// Each block has its own cache of tensor maps, so each must acquire the map.
bool ProxyFences::has_map_fences(const PastAccesses& past, const sim::Accesses& accesses, unsigned lane) {
  const Address address = accesses.object.begin + accesses.offsets[lane];
  const auto is_released_to = [&](const Fence& acquire) {
    for (const Fence& release : entries_after(map_releases_, past.until)) {
      if (release.event.until > acquire.event.until) break;
      const bool is_in_scope =
          release.op->ordering.scope != sim::MemoryScope::block || release.event.block == acquire.event.block;
      if (!is_in_scope || !follows(release, past)) continue;
      for (sim::LaneMask lanes = release.event.lanes; lanes != 0; lanes &= lanes - 1) {
        if (follows(acquire, release.event.of_lane(std::countr_zero(lanes)))) return true;
      }
    }
    return false;
  };
  return std::ranges::any_of(entries_after(map_acquires_, past.until), [&](const Fence& acquire) {
    return acquire.event.block == accesses.warp.block() && address - acquire.map < sizeof(devices::TensorMap) &&
           precedes(acquire, accesses.warp, lane) && is_released_to(acquire);
  });
}

// A map must not change while a copy that uses it is in flight (PTX ISA, "Completion Mechanisms for Asynchronous Copy
// Operations"), but the check takes the read of a map to be complete at once.
void ProxyFences::use_map(const sim::Accesses& accesses, unsigned lane, Time now, Time written_at) {
  const Time first_use =
      first_uses_of_maps_.try_emplace(accesses.object.begin + accesses.offsets[lane], now).first->second;
  if (written_at <= first_use) return;
  gaps_.now_at(accesses.op);
  gaps_.note(Gap::changed_tensor_map);
}

std::string_view ProxyFences::explain(const PastAccesses& past, const sim::Accesses& accesses) {
  if (accesses.op.ordering.proxy == sim::Proxy::async) {
    return accesses.object.space == ptx::Space::shared ? "no fence.proxy.async for shared memory comes between them"
                                                       : "no fence.proxy.async for global memory comes between them";
  }
  const bool is_released = order_.holds([&] {
    return std::ranges::any_of(entries_after(map_releases_, past.until),
                               [&](const Fence& release) { return follows(release, past); });
  });
  return is_released ? "the block that uses the tensor map has not acquired it since its release, with "
                       "fence.proxy.tensormap::generic.acquire"
                     : "no fence.proxy.tensormap::generic.release follows the write to the tensor map";
}

}  // namespace warpdiff::checks::race
