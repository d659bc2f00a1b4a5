// The race check's shadow memory: which threads last accessed each byte in this launch.
#pragma once

#include <memory>

#include "devices/sim/checks/race/sync_graph.hpp"
#include "devices/sim/observer.hpp"
#include "support/lazy_vector.hpp"

namespace warpdiff::checks::race {

// Whether a thread holds a lock, and the scope of the fence that it ran after taking the lock.
enum class Lock : std::uint8_t { none, unfenced, fenced_in_block, fenced_in_cluster, fenced };

// An access by a warp. One record serves all repeats of its op until the warp next synchronises.
struct AccessRecord {
  std::uint32_t block;
  std::uint32_t op;
  std::uint8_t warp;
  Lock lock;
  bool is_in_flight;  // only InFlight can say what it is ordered before
  bool has_changed_memory;
};

// One lane's access: the index of its warp's record, and the lane. Record 0 stands for no access.
struct AccessStamp {
  static constexpr std::uint32_t kMaxRecords = 1 << 24;

  std::uint32_t record : 24 = 0;
  std::uint32_t lane : 5 = 0;
  std::uint32_t is_repeat : 1 = 0;         // a write that raced with another write of the same value
  std::uint32_t was_read_as_flag : 1 = 0;  // a write that some thread has read as a flag
  std::uint32_t hides_others : 1 = 0;      // its cell had no room for other accesses that are not ordered either

  explicit operator bool() const { return record != 0; }
};

// `first_time` is the time of record 0.
inline PastAccesses past_of(AccessStamp stamp, const AccessRecord& record, Time first_time, bool writes) {
  return {.block = record.block,
          .warp = record.warp,
          .lane = static_cast<std::uint8_t>(stamp.lane),
          .only_reads = !writes,
          .until = first_time + stamp.record + 1};
}

// How far apart the threads of two accesses are: 3 for another block, 2 for another warp, 1 for another lane.
[[gnu::always_inline]] inline int distance(const AccessRecord* records, AccessStamp from, AccessStamp to) {
  if (!from) return 0;
  const AccessRecord& a = records[from.record];
  const AccessRecord& b = records[to.record];
  if (a.block != b.block) return 3;
  return a.warp != b.warp ? 2 : static_cast<int>(from.lane != to.lane);
}

// For when neither of a pair is ordered before `next`. The one whose thread is farther away stays, as the second: a
// barrier that orders it also orders the other. An access in flight is farther than any, since no barrier orders it.
[[gnu::always_inline]] inline void keep_farther(const AccessRecord* records, std::array<AccessStamp, 2>& pair,
                                                AccessStamp next) {
  const auto rank = [&](AccessStamp one) {
    return distance(records, one, next) + (records[one.record].is_in_flight ? 4 : 0);
  };
  const bool are_of_two_threads = distance(records, pair[0], pair[1]) != 0;
  if (rank(pair[0]) > rank(pair[1])) pair[1] = pair[0];
  pair[1].hides_others |= are_of_two_threads;
}

// The history of a few bytes. Each pair holds the latest access of its kind, and an earlier one that is not ordered
// before it.
struct ShadowCell {
  std::array<AccessStamp, 2> writes;
  std::array<AccessStamp, 2> reads;
  AccessStamp plain_write;  // the latest plain write, as long as only atomics have followed it
};

// For reads of one cell by several lanes of a warp, in ascending order. Takes the pair after `latest`, which is not the
// first of them, and says whether further lanes would only replace that.
inline bool is_settled(const AccessRecord* records, const std::array<AccessStamp, 2>& reads, AccessStamp latest) {
  if (!reads[1].hides_others) return false;
  return reads[1].record == latest.record ? reads[1].lane < latest.lane : distance(records, reads[1], latest) > 1;
}

// A cell is stored in two parts. Nearly every cell needs only its head, which the fast paths read several at a time.
struct CellHead {
  AccessStamp write;
  AccessStamp read;  // its `is_repeat`, which no read needs, says that the cell has a tail
};

struct CellTail {
  AccessStamp write;
  AccessStamp read;
  AccessStamp plain_write;
};

struct CellPage {
  static constexpr std::size_t kCells = 256;
  using Tails = std::array<CellTail, kCells>;

  std::array<CellHead, kCells> heads;
  std::unique_ptr<Tails> tails;  // null until a cell has one
  std::size_t number = 0;        // among the pages of its object

  ShadowCell cell(std::size_t index) const {
    CellHead head = heads[index];
    const CellTail tail = head.read.is_repeat ? (*tails)[index] : CellTail{};
    head.read.is_repeat = 0;
    return {.writes = {head.write, tail.write}, .reads = {head.read, tail.read}, .plain_write = tail.plain_write};
  }
};

class PagePool {
 public:
  std::unique_ptr<CellPage> take();  // its cells are empty
  void add_tails(CellPage& page);
  void give_back(std::unique_ptr<CellPage> page);
  std::size_t bytes_in_use() const { return bytes_in_use_; }

 private:
  std::vector<std::unique_ptr<CellPage>> spare_;
  std::vector<std::unique_ptr<CellPage::Tails>> spare_tails_;
  std::size_t bytes_in_use_ = 0;
};

// Reads that cannot race with any write so far. They are entered into the cells only if a write follows, which is rare.
struct DeferredReads {
  std::uint32_t record;
  std::uint32_t lanes;
  std::uint32_t origin;  // the first lane's offset, or for scattered reads where their distances count from
  std::uint32_t shape;   // of scattered reads: the index of the list of each lane's distance
  std::uint8_t size;
  sim::Accesses::Pattern pattern;
};

// The bitwise or of the lanes' offsets in storage, at least in the bits below the size of the access.
inline std::uint64_t boundaries_of(const sim::Accesses& accesses) {
  const std::uint64_t start = accesses.object.storage_offset;
  std::uint64_t boundaries = start + accesses.first_offset();
  if (!accesses.is_known_aligned)
    sim::for_each_lane(accesses.lanes, [&](unsigned lane) { boundaries |= start + accesses.offsets[lane]; });
  return boundaries;
}

// The history of one object. Each cell stands for as many bytes as the smallest access so far.
class AccessHistory {
 public:
  explicit AccessHistory(PagePool& pool) : pool_(&pool) {}
  AccessHistory(AccessHistory&&) = default;
  AccessHistory& operator=(AccessHistory&&) = delete;
  ~AccessHistory() { clear(); }

  void clear();
  void reset();  // like `clear`, and also resets the size of the cells

  Time latest_write = 0;
  Time latest_access = 0;  // other than the atomics that DeferredAtomics has taken
  bool has_async_accesses = false;
  bool has_repeats() const { return has_repeats_; }  // a write has been marked `is_repeat`

  static constexpr std::size_t kMaxDeferred = 1 << 17;
  [[gnu::always_inline]] void defer(const sim::Accesses& accesses, unsigned size, std::uint32_t record) {
    if (deferred_.size() == kMaxDeferred) forget_deferred();
    const bool is_scattered = accesses.pattern == sim::Accesses::kScattered;
    const std::uint32_t shape = is_scattered ? shape_of(accesses) : 0;
    DeferredReads& reads = deferred_.emplace_back();
    reads.record = record;
    reads.lanes = accesses.lanes;
    reads.origin = static_cast<std::uint32_t>(accesses.object.storage_offset +
                                              (is_scattered ? accesses.offsets.origin() : accesses.first_offset()));
    reads.shape = shape;
    reads.size = static_cast<std::uint8_t>(size);
    reads.pattern = accesses.pattern;
  }
  bool has_deferred() const { return !deferred_.empty(); }
  // Reads from before the record `first_needed` may be replaced, since no later access can race with them.
  void enter_deferred(const std::vector<AccessRecord>& records, std::uint32_t first_needed);
  // For when a barrier has ordered all reads so far before all later writes.
  void drop_deferred() {
    deferred_.clear();
    if (!shapes_.empty()) known_shapes_ = {};
    shapes_.clear();
    has_forgotten_reads_ = false;
  }
  void forget_deferred();  // to save memory
  bool has_forgotten_reads() const { return has_forgotten_reads_; }

  // Splits the cells if necessary, so that one begins at each multiple of the lowest bit that is set.
  void fit(std::uint64_t offsets_and_sizes) {
    if ((offsets_and_sizes & ((1U << shift_) - 1)) != 0) split(offsets_and_sizes);
  }

  void fit(const sim::Accesses& accesses, unsigned size) { fit(size | boundaries_of(accesses)); }

  // Each cell stands for 2 to this power of bytes.
  unsigned shift() const { return shift_; }

  // Calls `visit(cell)`, which may change it.
  template <class Visit>
  void update_cell(std::uint64_t index, Visit visit) {
    CellPage& page = page_of(index);
    ShadowCell cell = page.cell(index % CellPage::kCells);
    visit(cell);
    store(page, index % CellPage::kCells, cell);
  }

  template <class Visit>
  void for_each_cell(std::uint64_t offset, unsigned size, Visit visit) {
    for (std::uint64_t index = offset >> shift_; index < (offset + size) >> shift_; ++index) update_cell(index, visit);
  }

  // The heads of later cells follow it, up to the end of its page.
  CellHead* head_of(std::uint64_t index) { return &page_of(index).heads[index % CellPage::kCells]; }

  // The pages, with room for those up to the cell `last`. A page that nothing has touched is null.
  CellPage* const* pages_up_to(std::uint64_t last) {
    pages_.grow_to(last / CellPage::kCells + 1);
    return pages_.data();
  }

 private:
  static constexpr unsigned kWidestShift = 4;

  struct KnownShape {
    std::uint64_t id = 0;  // as AccessShape::id
    std::uint32_t index = 0;
  };

  std::uint32_t shape_of(const sim::Accesses& accesses) {
    if (accesses.shape == nullptr) return add_shape(accesses);
    KnownShape& known = known_shapes_[accesses.shape->id % known_shapes_.size()];
    if (known.id != accesses.shape->id) known = {.id = accesses.shape->id, .index = add_shape(accesses)};
    return known.index;
  }

  CellPage& page_of(std::uint64_t index) {
    const std::size_t page = index / CellPage::kCells;
    if (page >= pages_.size() || pages_[page] == nullptr) [[unlikely]] {
      add_page(page);
    }
    return *pages_[page];
  }

  void store(CellPage& page, std::size_t index, const ShadowCell& cell) {
    CellHead head{.write = cell.writes[0], .read = cell.reads[0]};
    has_repeats_ |= head.write.is_repeat;
    if (cell.writes[1] || cell.reads[1] || cell.plain_write) {
      if (!page.tails) pool_->add_tails(page);
      (*page.tails)[index] = {.write = cell.writes[1], .read = cell.reads[1], .plain_write = cell.plain_write};
      head.read.is_repeat = 1;
    }
    page.heads[index] = head;
  }

  std::uint32_t add_shape(const sim::Accesses& accesses);
  bool enter_fresh_run(const DeferredReads& reads, std::uint32_t first_needed);
  void enter_reads(const DeferredReads& reads, const AccessRecord* records, std::uint32_t first_needed);
  void add_page(std::size_t page);
  void split(std::uint64_t offsets_and_sizes);

  PagePool* pool_;
  std::vector<DeferredReads> deferred_;
  std::vector<sim::LaneDistances> shapes_;
  std::array<KnownShape, 4> known_shapes_;
  bool has_forgotten_reads_ = false;
  bool has_repeats_ = false;
  unsigned shift_ = kWidestShift;
  std::vector<std::unique_ptr<CellPage>> own_pages_;
  LazyVector<CellPage*> pages_;  // the same, each at its `number`
};

// A history for each global object that the launch has touched.
class GlobalHistories {
 public:
  explicit GlobalHistories(PagePool& pool) : pool_(pool) {}

  AccessHistory& of(Address begin) {
    Recent& recent = recent_[(begin * kSpread >> 32) % recent_.size()];
    if (recent.begin != begin) recent = {begin, &find(begin)};
    return *recent.history;
  }
  void forget_deferred();
  void clear();

 private:
  using Histories = std::unordered_map<Address, AccessHistory>;

  struct Recent {
    Address begin = 0;
    AccessHistory* history = nullptr;
  };

  static constexpr std::uint64_t kSpread = 0x9e37'79b9'7f4a'7c15;

  AccessHistory& find(Address begin);

  PagePool& pool_;
  Histories histories_;
  std::array<Recent, 16> recent_;
  std::vector<Histories::node_type> spare_;  // cleared histories, kept for the capacity of their vectors
};

}  // namespace warpdiff::checks::race
