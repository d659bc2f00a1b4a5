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
  deferred.clear();
  latest_write = 0;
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
