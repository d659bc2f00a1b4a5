#include "checks/definedness/marks.hpp"

#include <algorithm>

namespace warpdiff::checks::definedness {

void MemoryMarks::reset(std::uint64_t size) {
  for (Page& page : pages_) {
    if (page.detail) spare_.push_back(std::move(page.detail));
  }
  pages_.resize((size + kPageSize - 1) / kPageSize);
  for (Page& page : pages_) page.undefined_bytes = kPageSize;
  if (size % kPageSize != 0) pages_.back().undefined_bytes = size % kPageSize;
  undefined_bytes_ = size;
}

Mark MemoryMarks::read(std::uint64_t offset, unsigned size) const {
  Mark mark;
  for (unsigned byte = 0; byte < size; ++byte) {
    const std::uint64_t at = offset + byte;
    if (at / kPageSize >= pages_.size()) break;
    const Page& page = pages_[at / kPageSize];
    if (page.undefined_bytes == 0 && at % kPageSize + size - byte <= kPageSize) break;
    const unsigned index = at % kPageSize;
    const std::uint64_t bits = page.detail ? page.detail->bits[index] : index < page.undefined_bytes ? 0xff : 0;
    if (bits != 0 && page.detail && !mark.source.is_computed) mark.source = page.detail->sources[index];
    mark.bits |= bits << 8 * byte;
  }
  return mark;
}

void MemoryMarks::write(std::uint64_t offset, unsigned size, Mark mark) {
  if (!mark) return define(offset, size);
  pages_.resize(std::max<std::size_t>(pages_.size(), (offset + size - 1) / kPageSize + 1));
  for (std::uint64_t at = offset; at < offset + size; ++at, mark.bits >>= 8) {
    Page& page = pages_[at / kPageSize];
    Detail& detail = detail_of(page);
    const auto bits = static_cast<std::uint8_t>(mark.bits);
    const int change = (bits != 0 ? 1 : 0) - (detail.bits[at % kPageSize] != 0 ? 1 : 0);
    detail.bits[at % kPageSize] = bits;
    detail.sources[at % kPageSize] = mark.source;
    count(page, change);
  }
}

void MemoryMarks::define(std::uint64_t offset, std::uint64_t size) {
  const std::uint64_t end = std::min(offset + size, extent());
  for (std::uint64_t at = offset; at < end; at = (at | (kPageSize - 1)) + 1) {
    Page& page = pages_[at / kPageSize];
    if (page.undefined_bytes == 0) continue;
    const unsigned first = at % kPageSize;
    const auto length = static_cast<unsigned>(std::min<std::uint64_t>(kPageSize - first, end - at));
    if (first == 0 && length >= (page.detail ? kPageSize : page.undefined_bytes)) {
      count(page, -static_cast<int>(page.undefined_bytes));
      continue;
    }
    std::uint8_t* bits = &detail_of(page).bits[first];
    const auto cleared = static_cast<int>(length - std::count(bits, bits + length, 0));
    std::fill_n(bits, length, 0);
    count(page, -cleared);
  }
}

MemoryMarks::Detail& MemoryMarks::detail_of(Page& page) {
  if (page.detail) return *page.detail;
  if (spare_.empty()) spare_.push_back(std::make_unique<Detail>());
  page.detail = std::move(spare_.back());
  spare_.pop_back();
  *page.detail = {};
  std::fill_n(page.detail->bits.begin(), page.undefined_bytes, 0xff);
  return *page.detail;
}

void MemoryMarks::count(Page& page, int change) {
  page.undefined_bytes += change;
  undefined_bytes_ += change;
  if (page.undefined_bytes == 0 && page.detail) spare_.push_back(std::move(page.detail));
}

}  // namespace warpdiff::checks::definedness
