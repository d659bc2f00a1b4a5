#include "devices/sim/checks/race/history.hpp"

#include <bit>
#include <numeric>
#include <utility>

#include "devices/sim/execute/simd.hpp"

namespace warpdiff::checks::race {
namespace {

// Makes the stamps of adjacent lanes the reads of the heads, if none of those has a tail or a read that is needed. Each
// lane has 2 to the `lane_shift` heads.
bool replace_reads(CellHead* heads, unsigned count, AccessStamp first, unsigned lane_shift,
                   std::uint32_t first_needed) {
  constexpr std::uint32_t kLane = AccessStamp::kMaxRecords;
  const auto first_bits = std::bit_cast<std::uint32_t>(first);
  auto* words = reinterpret_cast<std::uint64_t*>(heads);
  std::uint32_t latest = 0;
  for (unsigned index = 0; index < count; ++index) {
    const std::uint32_t without_lane = static_cast<std::uint32_t>(words[index] >> 32) & ~(31 * kLane);
    latest = without_lane > latest ? without_lane : latest;
  }
  if (latest >= first_needed) return false;
  for (unsigned index = 0; index < count; ++index)
    words[index] = (words[index] & UINT32_MAX) | std::uint64_t{first_bits + (index >> lane_shift) * kLane} << 32;
  return true;
}

}  // namespace

std::unique_ptr<CellPage> PagePool::take() {
  bytes_in_use_ += sizeof(CellPage::heads);
  if (spare_.empty()) return std::make_unique<CellPage>();
  std::unique_ptr<CellPage> page = std::move(spare_.back());
  spare_.pop_back();
  page->heads.fill({});
  return page;
}

void PagePool::add_tails(CellPage& page) {
  bytes_in_use_ += sizeof(CellPage::Tails);
  if (spare_tails_.empty()) spare_tails_.push_back(std::make_unique<CellPage::Tails>());
  page.tails = std::move(spare_tails_.back());
  spare_tails_.pop_back();
}

void PagePool::give_back(std::unique_ptr<CellPage> page) {
  bytes_in_use_ -= sizeof(CellPage::heads);
  if (page->tails) {
    bytes_in_use_ -= sizeof(CellPage::Tails);
    spare_tails_.push_back(std::move(page->tails));
  }
  spare_.push_back(std::move(page));
}

void AccessHistory::clear() {
  for (auto& page : own_pages_) pool_->give_back(std::move(page));
  own_pages_.clear();
  pages_.clear();
  drop_deferred();
  latest_write = latest_access = 0;
  has_async_accesses = has_repeats_ = false;
}

void AccessHistory::reset() {
  clear();
  shift_ = kWidestShift;
}

void AccessHistory::forget_deferred() {
  if (deferred_.empty()) return;
  drop_deferred();
  has_forgotten_reads_ = true;
}

// Returns its index.
std::uint32_t AccessHistory::add_shape(const sim::Accesses& accesses) {
  if (accesses.shape != nullptr) {
    shapes_.push_back(accesses.shape->distances);
  } else {
    sim::LaneDistances& distances = shapes_.emplace_back();
    distances.fill(static_cast<std::uint32_t>(accesses.first_offset() - accesses.offsets.origin()));
    sim::for_each_lane(accesses.lanes, [&](unsigned lane) {
      distances[lane] = static_cast<std::uint32_t>(accesses.offsets[lane] - accesses.offsets.origin());
    });
  }
  return shapes_.size() - 1;
}

void AccessHistory::enter_deferred(const std::vector<AccessRecord>& records, std::uint32_t first_needed) {
  for (const DeferredReads& reads : deferred_) {
    std::uint32_t boundaries = reads.origin;
    if (reads.pattern == sim::Accesses::kScattered) {
      boundaries = 0;
      for (const std::uint32_t distance : shapes_[reads.shape]) boundaries |= reads.origin + distance;
    }
    fit(reads.size | boundaries);
    if (!enter_fresh_run(reads, first_needed)) enter_reads(reads, records.data(), first_needed);
  }
  drop_deferred();
}

// The fast path, for lanes that follow each other within one page.
bool AccessHistory::enter_fresh_run(const DeferredReads& reads, std::uint32_t first_needed) {
  static const auto kReplaceReads = sim::vectorised<replace_reads>();
  if (reads.pattern != sim::Accesses::kContiguous || !std::has_single_bit(reads.size)) return false;
  const unsigned first_lane = std::countr_zero(reads.lanes);
  const unsigned lane_shift = std::countr_zero(reads.size) - shift_;
  const auto count = static_cast<unsigned>(std::bit_width(reads.lanes) - first_lane) << lane_shift;
  const std::uint32_t first = reads.origin >> shift_;
  return first % CellPage::kCells + count <= CellPage::kCells &&
         kReplaceReads(head_of(first), count, {.record = reads.record, .lane = first_lane}, lane_shift, first_needed);
}

// The threads of these reads may have exited, so their order is no longer known. Of the earlier reads, a cell keeps the
// one whose thread is farthest away.
void AccessHistory::enter_reads(const DeferredReads& reads, const AccessRecord* records, std::uint32_t first_needed) {
  const std::uint32_t first_record = deferred_.front().record;
  const std::uint32_t* shape = reads.pattern == sim::Accesses::kScattered ? shapes_[reads.shape].data() : nullptr;
  const std::uint32_t step = reads.pattern == sim::Accesses::kContiguous ? reads.size : 0;
  const std::uint32_t origin = reads.origin - step * std::countr_zero(reads.lanes);
  const unsigned shift = shift_;
  const unsigned count = reads.size >> shift;
  for (sim::LaneMask lanes = reads.lanes; lanes != 0;) {
    const AccessStamp stamp{.record = reads.record, .lane = static_cast<unsigned>(std::countr_zero(lanes))};
    const std::uint64_t first = (origin + (shape != nullptr ? shape[stamp.lane] : stamp.lane * step)) >> shift;
    bool are_settled = reads.pattern == sim::Accesses::kUniform && lanes != reads.lanes;
    for (std::uint64_t index = first; index < first + count; ++index) {
      if (CellHead& head = *head_of(index); head.read.record < first_needed && !head.read.is_repeat) {
        head.read = stamp;
        are_settled = false;
        continue;
      }
      update_cell(index, [&](ShadowCell& cell) {
        if (cell.reads[1].record < first_record) {
          cell.reads[1] = cell.reads[0];
        } else if (distance(records, cell.reads[0], stamp) != 0 || records[cell.reads[0].record].is_in_flight) {
          keep_farther(records, cell.reads, stamp);
        }
        cell.reads[0] = stamp;
        are_settled = are_settled && cell.reads[1].record >= first_record && is_settled(records, cell.reads, stamp);
      });
    }
    lanes &= lanes - 1;
    if (are_settled && !records[reads.record].is_in_flight) lanes = std::bit_floor(lanes);
  }
}

void AccessHistory::add_page(std::size_t page) {
  pages_.grow_to(page + 1);
  pages_[page] = own_pages_.emplace_back(pool_->take()).get();
  pages_[page]->number = page;
}

void AccessHistory::split(std::uint64_t offsets_and_sizes) {
  const unsigned old_shift = std::exchange(shift_, std::countr_zero(offsets_and_sizes));
  pages_.clear();
  if (own_pages_.empty()) return;
  for (std::unique_ptr<CellPage>& page : std::exchange(own_pages_, {})) {
    for (std::size_t index = 0; index < CellPage::kCells; ++index) {
      const ShadowCell old = page->cell(index);
      if (!old.writes[0] && !old.reads[0]) continue;
      for_each_cell((page->number * CellPage::kCells + index) << old_shift, 1U << old_shift,
                    [&](ShadowCell& part) { part = old; });
    }
    pool_->give_back(std::move(page));
  }
}

void GlobalHistories::forget_deferred() {
  for (auto& [begin, history] : histories_) history.forget_deferred();
}

void GlobalHistories::clear() {
  constexpr std::size_t kMaxSpare = 8;
  recent_ = {};
  while (!histories_.empty()) {
    Histories::node_type node = histories_.extract(histories_.begin());
    node.mapped().reset();
    if (spare_.size() < kMaxSpare) spare_.push_back(std::move(node));
  }
}

AccessHistory& GlobalHistories::find(Address begin) {
  if (spare_.empty() || histories_.contains(begin)) return histories_.try_emplace(begin, pool_).first->second;
  Histories::node_type node = std::move(spare_.back());
  spare_.pop_back();
  node.key() = begin;
  return histories_.insert(std::move(node)).position->second;
}

}  // namespace warpdiff::checks::race
