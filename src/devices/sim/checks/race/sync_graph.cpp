#include "devices/sim/checks/race/sync_graph.hpp"

#include <algorithm>

namespace warpdiff::checks::race {
namespace {

constexpr std::size_t kMostNodes = 1 << 23;
constexpr std::int64_t kFreeSteps = 1 << 22;
constexpr std::int64_t kStepsPerQuestion = 64;

std::uint64_t key_of(std::uint32_t block, unsigned warp, unsigned lane, bool only_reads) {
  return std::uint64_t{block} << 32 | warp << 16 | lane << 8 | (only_reads ? 1 : 0);
}

bool covers(const Past& past, const Past& access) {
  return past.block == access.block && past.until >= access.until && (!past.only_reads || access.only_reads) &&
         (past.warp == Past::kEvery || past.warp == access.warp) &&
         (past.lane == Past::kEvery || past.lane == access.lane);
}

}  // namespace

void SyncGraph::clear() {
  entries_.assign(1, {});
  latest_join_ = 0;
  steps_left_ = kFreeSteps;
  roots_ = {};
}

Node SyncGraph::add(Node node, const Past& past, Time now) { return append({past, now, {node, 0}}); }

Node SyncGraph::join(Node a, Node b, Time now) {
  const auto [older, newer] = std::minmax(a, b);
  const std::array<Node, 2>& parents = entries_[newer].parents;
  if (older == 0 || older == newer || parents[0] == older || parents[1] == older) return newer;
  // The lanes of a warp often make the same union, one after another.
  if (entries_[latest_join_].parents == std::array{older, newer}) return latest_join_;
  return latest_join_ = append({{}, now, {older, newer}});
}

bool SyncGraph::holds(Node a, Node b, const Past& access) {
  if (a == 0 && b == 0) return false;
  if (entries_.size() == kMostNodes) return true;
  steps_left_ += kStepsPerQuestion;
  if (roots_ != std::array{a, b}) {
    roots_ = {a, b};
    frontier_.clear();
    gathered_ = {};  // clear() would keep paying for the largest search so far
    for (const Node root : roots_) visit_later(root);
  } else if (has_gathered(access)) {
    return true;
  }
  while (!frontier_.empty() && entries_[frontier_.front()].made >= access.until) {
    if (steps_left_ == 0) return true;
    --steps_left_;
    const Node node = frontier_.front();
    while (!frontier_.empty() && frontier_.front() == node) {
      std::pop_heap(frontier_.begin(), frontier_.end());
      frontier_.pop_back();
    }
    for (const Node parent : entries_[node].parents) visit_later(parent);
    const Past& past = entries_[node].past;
    if (past.until == 0) continue;
    Time& until = gathered_[key_of(past.block, past.warp, past.lane, past.only_reads)];
    until = std::max(until, past.until);
    if (covers(past, access)) return true;
  }
  return false;
}

Node SyncGraph::append(const Entry& entry) {
  if (entries_.size() < kMostNodes) entries_.push_back(entry);
  return static_cast<Node>(entries_.size() - 1);
}

bool SyncGraph::has_gathered(const Past& access) const {
  const auto has = [&](unsigned warp, unsigned lane, bool only_reads) {
    const auto found = gathered_.find(key_of(access.block, warp, lane, only_reads));
    return found != gathered_.end() && found->second >= access.until;
  };
  return has(Past::kEvery, Past::kEvery, false) || has(access.warp, Past::kEvery, false) ||
         has(access.warp, access.lane, false) ||
         (access.only_reads && (has(access.warp, Past::kEvery, true) || has(access.warp, access.lane, true)));
}

void SyncGraph::visit_later(Node node) {
  if (node == 0) return;
  frontier_.push_back(node);
  std::push_heap(frontier_.begin(), frontier_.end());
}

}  // namespace warpdiff::checks::race
