#include "devices/sim/checks/race/sync_graph.hpp"

#include <algorithm>

namespace warpdiff::checks::race {
namespace {

constexpr std::size_t kMaxNodes = 1 << 23;
constexpr std::int64_t kFreeSteps = 1 << 22;
constexpr std::int64_t kStepsPerQuery = 64;

std::uint64_t key_of(std::uint32_t block, unsigned warp, unsigned lane, bool only_reads) {
  return std::uint64_t{block} << 32 | warp << 16 | lane << 8 | (only_reads ? 1 : 0);
}

bool covers(const PastAccesses& past, const PastAccesses& access) {
  return past.block == access.block && past.until >= access.until && (!past.only_reads || access.only_reads) &&
         (past.warp == PastAccesses::kEvery || past.warp == access.warp) &&
         (past.lane == PastAccesses::kEvery || past.lane == access.lane);
}

}  // namespace

void SyncGraph::clear() {
  entries_.assign(1, {});
  latest_joins_ = {};
  steps_left_ = kFreeSteps;
  roots_ = {};
}

NodeId SyncGraph::add(NodeId node, const PastAccesses& past, Time now) {
  return append({.past = past, .made = now, .parents = {node, 0}});
}

NodeId SyncGraph::join(NodeId a, NodeId b, Time now) {
  const auto [older, newer] = std::minmax(a, b);
  const std::array<NodeId, 2>& parents = entries_[newer].parents;
  const bool has_older = entries_[newer].needs == 0 && (parents[0] == older || parents[1] == older);
  if (older == 0 || older == newer || has_older) return newer;
  // The lanes of a warp often make the same unions, one for each scope, one lane after another.
  for (const NodeId latest : latest_joins_) {
    if (entries_[latest].parents == std::array{older, newer}) return latest;
  }
  return latest_joins_[joins_++ % latest_joins_.size()] = append({.made = now, .parents = {older, newer}});
}

NodeId SyncGraph::assume(NodeId node, Assumption assumption, Time now) {
  return node == 0 ? 0 : append({.made = now, .parents = {node, 0}, .needs = assumption});
}

Answer SyncGraph::contains(const Roots& roots, const PastAccesses& access, Assumptions assumptions) {
  if (roots == Roots{}) return Answer::no;
  if (entries_.size() == kMaxNodes) return Answer::unknown;
  steps_left_ += kStepsPerQuery;
  if (roots_ != roots || assumptions_ != assumptions) {
    roots_ = roots;
    assumptions_ = assumptions;
    frontier_.clear();
    gathered_ = {};  // clear() would take as long as the largest search so far, every time
    for (const NodeId root : roots_) visit_later(root);
  } else if (has_gathered(access)) {
    return Answer::yes;
  }
  while (!frontier_.empty() && entries_[frontier_.front()].made >= access.until) {
    if (steps_left_ == 0) return Answer::unknown;
    --steps_left_;
    const NodeId node = frontier_.front();
    while (!frontier_.empty() && frontier_.front() == node) {
      std::pop_heap(frontier_.begin(), frontier_.end());
      frontier_.pop_back();
    }
    for (const NodeId parent : entries_[node].parents) visit_later(parent);
    const PastAccesses& past = entries_[node].past;
    if (past.until == 0) continue;
    Time& until = gathered_[key_of(past.block, past.warp, past.lane, past.only_reads)];
    until = std::max(until, past.until);
    if (covers(past, access)) return Answer::yes;
  }
  return Answer::no;
}

NodeId SyncGraph::append(const GraphNode& entry) {
  if (entries_.size() < kMaxNodes) entries_.push_back(entry);
  return static_cast<NodeId>(entries_.size() - 1);
}

bool SyncGraph::has_gathered(const PastAccesses& access) const {
  const auto has = [&](unsigned warp, unsigned lane, bool only_reads) {
    const auto found = gathered_.find(key_of(access.block, warp, lane, only_reads));
    return found != gathered_.end() && found->second >= access.until;
  };
  return has(PastAccesses::kEvery, PastAccesses::kEvery, false) || has(access.warp, PastAccesses::kEvery, false) ||
         has(access.warp, access.lane, false) ||
         (access.only_reads && (has(access.warp, PastAccesses::kEvery, true) || has(access.warp, access.lane, true)));
}

void SyncGraph::visit_later(NodeId node) {
  if (node == 0 || (entries_[node].needs & ~assumptions_) != 0) return;
  frontier_.push_back(node);
  std::push_heap(frontier_.begin(), frontier_.end());
}

}  // namespace warpdiff::checks::race
