// Who last touched each piece of memory in this launch.
#pragma once

#include <memory>

#include "checks/race/sync_graph.hpp"
#include "sim/observer.hpp"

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

  explicit operator bool() const { return event != 0; }
};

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
  std::uint32_t size;
  std::array<std::uint32_t, 32> offsets;
};

// Of one object. A cell stands for as many bytes as the smallest access so far.
class History {
 public:
  explicit History(PagePool& pool) : pool_(&pool) {}
  History(History&&) = default;
  History& operator=(History&&) = delete;
  ~History() { clear(); }

  void clear();

  Time latest_write = 0;

  static constexpr std::size_t kMostDeferred = 1 << 17;
  void defer(const sim::Accesses& accesses, std::uint32_t event);
  void enter_deferred(const std::vector<Event>& events);
  void drop_deferred() { deferred_.clear(); }

  // Makes cells begin at each multiple of the lowest bit that is set.
  void fit(std::uint64_t offsets_and_sizes) {
    if ((offsets_and_sizes & ((1U << shift_) - 1)) != 0) split(offsets_and_sizes);
  }

  template <class Visit>
  void for_each_cell(std::uint64_t offset, unsigned size, Visit visit) {
    for (std::uint64_t index = offset >> shift_; index < (offset + size) >> shift_; ++index) visit(cell(index));
  }

 private:
  Cell& cell(std::uint64_t index) {
    const std::size_t page = index / PagePool::kCells;
    if (page >= pages_.size() || !pages_[page]) add_page(page);
    return (*pages_[page])[index % PagePool::kCells];
  }
  void add_page(std::size_t page);
  void split(std::uint64_t offsets_and_sizes);

  PagePool* pool_;
  std::vector<DeferredReads> deferred_;
  unsigned shift_ = 4;
  std::vector<std::unique_ptr<PagePool::Page>> pages_;
};

}  // namespace warpdiff::checks::race
