#include "checks/race/history.hpp"

#include <bit>
#include <utility>

namespace warpdiff::checks::race {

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
  deferred_.clear();
  latest_write = 0;
}

void History::defer(const sim::Accesses& accesses, std::uint32_t event) {
  if (deferred_.size() == kMostDeferred) deferred_.clear();
  DeferredReads reads{event, accesses.lanes, accesses.op.access.used_size, {}};
  const auto note = [&, start = accesses.target.storage_offset](unsigned lane) {
    reads.offsets[lane] = static_cast<std::uint32_t>(start + accesses.offsets[lane]);
  };
  if (accesses.lanes == sim::kAllLanes) {
    for (unsigned lane = 0; lane < sim::kWarpSize; ++lane) note(lane);
  } else {
    sim::for_each_lane(accesses.lanes, note);
  }
  deferred_.push_back(reads);
}

// Their threads may be gone, so the earlier read that a cell keeps is the one from farthest away.
void History::enter_deferred(const std::vector<Event>& events) {
  const auto distance = [&](Stamp from, Stamp to) {
    const Event& a = events[from.event];
    const Event& b = events[to.event];
    return !from ? 0 : a.block != b.block ? 3 : a.warp != b.warp ? 2 : from.lane != to.lane ? 1 : 0;
  };
  const std::uint32_t first_event = deferred_.empty() ? 0 : deferred_.front().event;
  for (const DeferredReads& reads : deferred_) {
    sim::for_each_lane(reads.lanes, [&](unsigned lane) {
      const Stamp stamp{reads.event, lane};
      fit(reads.offsets[lane] | reads.size);
      for_each_cell(reads.offsets[lane], reads.size, [&](Cell& cell) {
        if (cell.reads[1].event < first_event || distance(cell.reads[0], stamp) >= distance(cell.reads[1], stamp)) {
          cell.reads[1] = cell.reads[0];
        }
        cell.reads[0] = stamp;
      });
    });
  }
  deferred_.clear();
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

}  // namespace warpdiff::checks::race
