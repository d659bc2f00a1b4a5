// Who last touched each piece of memory in this launch.
#pragma once

#include <memory>

#include "devices/sim/checks/race/sync_graph.hpp"
#include "devices/sim/observer.hpp"

namespace warpdiff::checks::race {

// Whether a thread holds a lock, and how far the fence reaches that followed its taking.
enum class Lock : std::uint8_t { none, unfenced, fenced_in_block, fenced };

// An access of a warp. One serves all repeats of its op until the warp next synchronises.
struct Event {
  std::uint32_t block;
  std::uint32_t op;
  std::uint8_t warp;
  Lock lock;
  bool is_in_flight;
};

// One lane's part in a numbered access of its warp. 0 is none.
struct Stamp {
  static constexpr std::uint32_t kMostEvents = 1 << 24;

  std::uint32_t event : 24 = 0;
  std::uint32_t lane : 5 = 0;
  std::uint32_t is_repeat : 1 = 0;    // a write that raced with another of the same value
  std::uint32_t is_observed : 1 = 0;  // a write that some thread has read as a flag
  std::uint32_t unused : 1 = 0;       // named, since a stamp is also read as one word

  explicit operator bool() const { return event != 0; }
};

// `first_time` is that of event 0.
inline Past past_of(Stamp stamp, const Event& event, Time first_time, bool writes) {
  return {event.block, event.warp, static_cast<std::uint8_t>(stamp.lane), !writes, first_time + stamp.event + 1};
}

// Each pair is the latest access of its kind, and an earlier one that the latest is not ordered after.
struct Cell {
  std::array<Stamp, 2> writes;
  std::array<Stamp, 2> reads;
  Stamp plain_write;  // the latest, while only atomics have followed it
};

class PagePool {
 public:
  static constexpr std::size_t kCells = 256;
  using Page = std::array<Cell, kCells>;

  std::unique_ptr<Page> take();  // empty
  void give_up(std::unique_ptr<Page> page);
  std::size_t bytes_in_use() const { return in_use_ * sizeof(Page); }

 private:
  std::vector<std::unique_ptr<Page>> spare_;
  std::size_t in_use_ = 0;
};

// Reads that could not race with any write so far. They enter the cells only if a write follows, and mostly none does.
struct DeferredReads {
  std::uint32_t event;
  std::uint32_t lanes;
  std::uint32_t first;  // the first lane's offset; for scattered ones, the index of a list of all
  std::uint8_t size;
  sim::Accesses::Pattern pattern;
};

// Of one object. A cell stands for as many bytes as the smallest access so far.
class History {
 public:
  explicit History(PagePool& pool) : pool_(&pool) {}
  History(History&&) = default;
  History& operator=(History&&) = delete;
  ~History() { clear(); }

  void clear();
  void reset();  // also the size of its cells

  Time latest_write = 0;

  static constexpr std::size_t kMostDeferred = 1 << 17;
  void defer(const sim::Accesses& accesses, std::uint32_t event);
  void enter_deferred(const std::vector<Event>& events) {
    if (!deferred_.empty()) enter(events);
  }
  void drop_deferred() {
    deferred_.clear();
    scattered_.clear();
  }

  // Makes cells begin at each multiple of the lowest bit that is set.
  void fit(std::uint64_t offsets_and_sizes) {
    if ((offsets_and_sizes & ((1U << shift_) - 1)) != 0) split(offsets_and_sizes);
  }

  void fit(const sim::Accesses& accesses);

  template <class Visit>
  void for_each_cell(std::uint64_t offset, unsigned size, Visit visit) {
    for (std::uint64_t index = offset >> shift_; index < (offset + size) >> shift_; ++index) visit(cell(index));
  }

  // Calls `visit(lane, cell)`, lane after lane. `offset_of(lane)` is where its `size` bytes begin.
  template <class OffsetOf, class Visit>
  void for_each_cell(sim::LaneMask lanes, unsigned size, OffsetOf offset_of, Visit visit) {
    const unsigned count = size >> shift_;
    if (count == 1) return walk(lanes, std::integral_constant<unsigned, 1>{}, offset_of, visit);
    if (count == 2) return walk(lanes, std::integral_constant<unsigned, 2>{}, offset_of, visit);
    walk(lanes, count, offset_of, visit);
  }

 private:
  static constexpr unsigned kWidestShift = 4;

  Cell& cell(std::uint64_t index) {
    const std::size_t page = index / PagePool::kCells;
    if (page >= pages_.size() || !pages_[page]) [[unlikely]] {
      add_page(page);
    }
    return (*pages_[page])[index % PagePool::kCells];
  }

  // Neighbouring lanes mostly stay within a page.
  template <class Count, class OffsetOf, class Visit>
  void walk(sim::LaneMask lanes, Count count, OffsetOf offset_of, Visit visit) {
    const unsigned shift = shift_;
    Cell* page = nullptr;
    std::uint64_t page_begin = UINT64_MAX / 2;
    for (; lanes != 0; lanes &= lanes - 1) {
      const unsigned lane = std::countr_zero(lanes);
      const std::uint64_t first = offset_of(lane) >> shift;
      if (first - page_begin > PagePool::kCells - count) {
        page_begin = first - first % PagePool::kCells;
        page = &cell(page_begin);
        if (first - page_begin > PagePool::kCells - count) [[unlikely]] {
          for (unsigned step = 0; step < count; ++step) visit(lane, cell(first + step));
          continue;
        }
      }
      for (unsigned step = 0; step < count; ++step) visit(lane, page[first - page_begin + step]);
    }
  }

  void enter(const std::vector<Event>& events);
  void add_page(std::size_t page);
  void split(std::uint64_t offsets_and_sizes);

  PagePool* pool_;
  std::vector<DeferredReads> deferred_;
  std::vector<std::array<std::uint32_t, kWarpSize>> scattered_;
  unsigned shift_ = kWidestShift;
  std::vector<std::unique_ptr<PagePool::Page>> pages_;
};

// One for each global object that the launch has touched.
class GlobalHistories {
 public:
  explicit GlobalHistories(PagePool& pool) : pool_(pool) {}

  History& of(Address begin) {
    Recent& recent = recent_[(begin * kSpread >> 32) % recent_.size()];
    if (recent.begin != begin) recent = {begin, &find(begin)};
    return *recent.history;
  }
  void drop_deferred();
  void clear();

 private:
  using Histories = std::unordered_map<Address, History>;

  struct Recent {
    Address begin = 0;
    History* history = nullptr;
  };

  static constexpr std::uint64_t kSpread = 0x9e37'79b9'7f4a'7c15;

  History& find(Address begin);

  PagePool& pool_;
  Histories histories_;
  std::array<Recent, 16> recent_;
  std::vector<Histories::node_type> spare_;  // with the room that they have grown
};

}  // namespace warpdiff::checks::race
