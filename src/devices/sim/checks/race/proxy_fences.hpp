// Bulk copies and wgmma reach memory through the async proxy, and tensor maps are read through a proxy of their own.
// Neither is sure to see an ordinary write unless a proxy fence lies between the two (PTX ISA, "Proxies"). That fence
// may be the writer's, the reader's, or that of any thread which is ordered between them.
#pragma once

#include <set>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "devices/sim/checks/race/gaps.hpp"
#include "devices/sim/checks/race/known_orders.hpp"
#include "devices/sim/checks/race/wait_log.hpp"

namespace warpdiff::checks::race {

class ProxyFences {
 public:
  ProxyFences(HappensBefore& order, Gaps& gaps) : order_(order), gaps_(gaps) {}

  void clear();
  void add(const sim::Op& op, sim::Warp& warp, const SyncEvent& event);

  // Whether the fences that the lane's access needs lie between it and the write with which `past` ends.
  bool lie_between(const PastAccesses& past, const sim::Accesses& accesses, unsigned lane);

  // If they do not, this says which is missing.
  std::string_view explain(const PastAccesses& past, const sim::Accesses& accesses);

  // The lane reads a part of a tensor map, to which the latest write was at `written_at`.
  void use_map(const sim::Accesses& accesses, unsigned lane, Time now, Time written_at);

 private:
  struct Fence {
    SyncEvent event;
    const sim::Op* op;
    Time block_synced_at;
    NodeId before;    // all that is ordered before it
    Address map = 0;  // the tensor map that it acquires
  };

  static bool follows_directly(const Fence& fence, const PastAccesses& past);
  bool follows(const Fence& fence, const PastAccesses& past);
  bool precedes(const Fence& fence, const sim::Warp& warp, unsigned lane);
  bool has_async_fence(const PastAccesses& past, const sim::Accesses& accesses, unsigned lane);
  bool has_map_fences(const PastAccesses& past, const sim::Accesses& accesses, unsigned lane);

  HappensBefore& order_;
  Gaps& gaps_;
  std::vector<Fence> async_fences_;
  std::vector<Fence> map_releases_;
  std::vector<Fence> map_acquires_;
  std::unordered_map<Address, Time> first_uses_of_maps_;
  KnownOrders known_for_async_;
  // The time and the lane of a write, a half of the map that it went to, and a block and a thread that may use that.
  std::set<std::tuple<Time, unsigned, Address, std::uint64_t, unsigned>> known_for_maps_;
};

}  // namespace warpdiff::checks::race
