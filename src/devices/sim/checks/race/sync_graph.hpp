// What threads have learnt of each other through flags, locks and partial barriers. A vector clock would have an entry
// for each of a million threads, and be copied at every handover. Here a union costs one node, and the price is paid
// only when two accesses conflict that no barrier has ordered.
#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>
#include <vector>

namespace warpdiff::checks::race {

// Accesses are numbered in the order simulated.
using Time = std::uint32_t;

// The accesses of one thread, or of a warp or a block, before some time.
struct Past {
  static constexpr std::uint8_t kEvery = 32;

  std::uint32_t block = 0;
  std::uint8_t warp = kEvery;
  std::uint8_t lane = kEvery;
  bool only_reads = false;
  Time until = 0;
};

// A set of Pasts. 0 is the empty one.
using Node = std::uint32_t;

class SyncGraph {
 public:
  SyncGraph() { clear(); }

  void clear();
  Node add(Node node, const Past& past, Time now);
  Node join(Node a, Node b, Time now);

  // Whether `a` or `b` holds the one access that `access` ends with. Past its limits of memory and time it says yes,
  // since a false alarm costs more than a miss.
  bool holds(Node a, Node b, const Past& access);

 private:
  struct Entry {
    Past past;
    Time made = 0;  // it holds nothing later
    std::array<Node, 2> parents{};
  };

  Node append(const Entry& entry);
  bool has_gathered(const Past& access) const;
  void visit_later(Node node);

  std::vector<Entry> entries_;
  Node latest_join_ = 0;
  std::int64_t steps_left_ = 0;

  // The search goes from new nodes to old ones, and the next one from the same roots carries on where it stopped.
  std::array<Node, 2> roots_{};
  std::vector<Node> frontier_;  // a heap
  std::unordered_map<std::uint64_t, Time> gathered_;
};

}  // namespace warpdiff::checks::race
