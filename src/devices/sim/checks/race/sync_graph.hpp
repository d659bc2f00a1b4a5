// Records which accesses are ordered before a thread through flags, locks and barriers of only some warps. A vector
// clock would have an entry for each of a million threads, and be copied at every release. In this graph a union of two
// sets costs one node. The graph is searched only when two accesses conflict and no barrier orders them.
#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>
#include <vector>

namespace warpdiff::checks::race {

// Accesses are numbered in the order simulated.
using Time = std::uint32_t;

// The accesses of one thread, or of a warp or a block, before some time.
struct PastAccesses {
  static constexpr std::uint8_t kEvery = 32;

  std::uint32_t block = 0;
  std::uint8_t warp = kEvery;
  std::uint8_t lane = kEvery;
  bool only_reads = false;
  Time until = 0;
};

// A union of PastAccesses, as the index of a node. 0 is the empty set.
using NodeId = std::uint32_t;

// It is `unknown` once the graph has reached its limit of memory or of time.
enum class Answer : std::uint8_t { no, yes, unknown };

// Orders that the PTX ISA does not promise, as bits of a set. happens_before.hpp describes them.
enum Assumption : std::uint8_t { kWarpgroupOrder = 1, kClusterScope = 2, kCopyOrder = 4 };
using Assumptions = unsigned;

class SyncGraph {
 public:
  SyncGraph() { clear(); }

  void clear();
  NodeId add(NodeId node, const PastAccesses& past, Time now);
  NodeId join(NodeId a, NodeId b, Time now);
  // The same set, but empty for a search that does not make the assumption.
  NodeId assume(NodeId node, Assumption assumption, Time now);

  // Whether one of the roots contains the last access of `access`.
  using Roots = std::array<NodeId, 4>;
  Answer contains(const Roots& roots, const PastAccesses& access, Assumptions assumptions);

 private:
  struct GraphNode {
    PastAccesses past;
    Time made = 0;  // the node contains no access after this time
    std::array<NodeId, 2> parents{};
    Assumptions needs = 0;
  };

  NodeId append(const GraphNode& entry);
  bool has_gathered(const PastAccesses& access) const;
  void visit_later(NodeId node);

  std::vector<GraphNode> entries_;
  std::array<NodeId, 4> latest_joins_{};
  unsigned joins_ = 0;
  std::int64_t steps_left_ = 0;

  // The state of the last search, which goes from new nodes to old ones. The next search from the same roots resumes
  // it.
  Roots roots_{};
  Assumptions assumptions_ = 0;
  std::vector<NodeId> frontier_;  // a heap
  std::unordered_map<std::uint64_t, Time> gathered_;
};

}  // namespace warpdiff::checks::race
