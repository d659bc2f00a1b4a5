#include "devices/sim/checks/race/history.hpp"

#include <bit>
#include <numeric>
#include <utility>

namespace warpdiff::checks::race {
namespace {

// 3 for another block, 2 for another warp, 1 for another lane.
int distance(const std::vector<Event>& events, Stamp from, Stamp to) {
  if (!from) return 0;
  const Event& a = events[from.event];
  const Event& b = events[to.event];
  if (a.block != b.block) return 3;
  return a.warp != b.warp ? 2 : static_cast<int>(from.lane != to.lane);
}

}  // namespace

std::unique_ptr<PagePool::Page> PagePool::take() {
  ++in_use_;
  if (spare_.empty()) return std::make_unique<Page>();
  std::unique_ptr<Page> page = std::move(spare_.back());
  spare_.pop_back();
  page->fill({});
  return page;
}

void PagePool::give_up(std::unique_ptr<Page> page) {
  if (!page) return;
  --in_use_;
  spare_.push_back(std::move(page));
}

void History::clear() {
  for (auto& page : pages_) pool_->give_up(std::move(page));
  pages_.clear();
  drop_deferred();
  latest_write = 0;
}

void History::reset() {
  clear();
  shift_ = kWidestShift;
}

void History::fit(const sim::Accesses& accesses) {
  if (shift_ == 0) return;
  std::uint64_t boundaries = accesses.op.access.used_size | accesses.first_offset();
  if (!accesses.is_known_aligned)
    sim::for_each_lane(accesses.lanes, [&](unsigned lane) { boundaries |= accesses.offsets[lane]; });
  fit(boundaries);
}

void History::defer(const sim::Accesses& accesses, std::uint32_t event) {
  if (deferred_.size() == kMostDeferred) drop_deferred();
  const std::size_t start = accesses.target.storage_offset;
  const bool is_scattered = accesses.pattern == sim::Accesses::kScattered;
  deferred_.emplace_back() = {
      event, accesses.lanes,
      static_cast<std::uint32_t>(is_scattered ? scattered_.size() : start + accesses.first_offset()),
      static_cast<std::uint8_t>(accesses.op.access.used_size), accesses.pattern};
  if (!is_scattered) return;
  std::array<std::uint32_t, kWarpSize> offsets{};
  const auto note = [&](unsigned lane) { offsets[lane] = static_cast<std::uint32_t>(start + accesses.offsets[lane]); };
  if (accesses.lanes == sim::kAllLanes) {
    for (unsigned lane = 0; lane < kWarpSize; ++lane) note(lane);
  } else {
    sim::for_each_lane(accesses.lanes, note);
  }
  scattered_.push_back(offsets);
}

// Their threads may be gone, so the earlier read that a cell keeps is the one from farthest away.
void History::enter(const std::vector<Event>& events) {
  const std::uint32_t first_event = deferred_.front().event;
  for (const DeferredReads reads : deferred_) {
    const std::uint32_t* listed = reads.pattern == sim::Accesses::kScattered ? scattered_[reads.first].data() : nullptr;
    const std::uint32_t step = reads.pattern == sim::Accesses::kContiguous ? reads.size : 0;
    const std::uint32_t origin = reads.first - step * std::countr_zero(reads.lanes);
    fit(reads.size |
        (listed != nullptr ? std::accumulate(listed, listed + kWarpSize, 0U, std::bit_or{}) : reads.first));
    const auto offset_of = [&](unsigned lane) { return listed != nullptr ? listed[lane] : origin + lane * step; };
    for_each_cell(reads.lanes, reads.size, offset_of, [&](unsigned lane, Cell& cell) {
      const Stamp stamp{reads.event, lane};
      if (cell.reads[1].event < first_event ||
          distance(events, cell.reads[0], stamp) >= distance(events, cell.reads[1], stamp)) {
        cell.reads[1] = cell.reads[0];
      }
      cell.reads[0] = stamp;
    });
  }
  drop_deferred();
}

void History::add_page(std::size_t page) {
  if (page >= pages_.size()) pages_.resize(page + 1);
  pages_[page] = pool_->take();
}

void History::split(std::uint64_t offsets_and_sizes) {
  const unsigned old_shift = std::exchange(shift_, std::countr_zero(offsets_and_sizes));
  auto old_pages = std::exchange(pages_, {});
  for (std::size_t page = 0; page < old_pages.size(); ++page) {
    for (std::size_t index = 0; old_pages[page] && index < PagePool::kCells; ++index) {
      const Cell& old = (*old_pages[page])[index];
      if (!old.writes[0] && !old.reads[0]) continue;
      for_each_cell((page * PagePool::kCells + index) << old_shift, 1U << old_shift, [&](Cell& part) { part = old; });
    }
    pool_->give_up(std::move(old_pages[page]));
  }
}

void GlobalHistories::drop_deferred() {
  for (auto& [begin, history] : histories_) history.drop_deferred();
}

void GlobalHistories::clear() {
  constexpr std::size_t kMostSpare = 8;
  recent_ = {};
  while (!histories_.empty()) {
    Histories::node_type node = histories_.extract(histories_.begin());
    node.mapped().reset();
    if (spare_.size() < kMostSpare) spare_.push_back(std::move(node));
  }
}

History& GlobalHistories::find(Address begin) {
  if (spare_.empty() || histories_.contains(begin)) return histories_.try_emplace(begin, pool_).first->second;
  Histories::node_type node = std::move(spare_.back());
  spare_.pop_back();
  node.key() = begin;
  return histories_.insert(std::move(node)).position->second;
}

}  // namespace warpdiff::checks::race
