#include "devices/sim/checks/definedness/shadow.hpp"

#include <algorithm>

namespace warpdiff::checks::definedness {

void MemoryShadow::reset(std::uint64_t size) {
  for (ShadowPage& page : pages_) {
    if (page.detail) spare_.push_back(std::move(page.detail));
  }
  resize((size + kPageSize - 1) / kPageSize);
  std::fill(incomplete_pages_.begin(), incomplete_pages_.end(), ~std::uint64_t{0});
  if (pages_.size() % 64 != 0) incomplete_pages_.back() = low_bits(pages_.size() % 64);
  for (ShadowPage& page : pages_) page = {.undefined_bytes = kPageSize};
  if (size % kPageSize != 0) pages_.back().undefined_bytes = size % kPageSize;
  undefined_bytes_ = size;
}

void MemoryShadow::undefine(std::uint64_t offset, std::uint64_t size) {
  const std::uint64_t end = offset + size;
  resize(std::max<std::size_t>(pages_.size(), (end + kPageSize - 1) / kPageSize));
  define(offset, size);
  for (std::uint64_t at = offset; at < end; at = (at | (kPageSize - 1)) + 1) {
    ShadowPage& page = pages_[at / kPageSize];
    const unsigned first = at % kPageSize;
    const auto length = static_cast<unsigned>(std::min<std::uint64_t>(kPageSize - first, end - at));
    if (page.undefined_bytes == 0 && !page.detail) {
      page.first_undefined = first;
    } else {
      Detail& detail = detail_of(page);
      std::fill_n(&detail.bits[first], length, 0xff);
      std::fill_n(&detail.provenances[first], length, Provenance());
    }
    count(page, static_cast<int>(length));
  }
}

Shadow MemoryShadow::read(std::uint64_t offset, unsigned size) const {
  Shadow shadow;
  for (unsigned byte = 0; byte < size; ++byte) {
    const std::uint64_t at = offset + byte;
    if (at / kPageSize >= pages_.size()) break;
    const ShadowPage& page = pages_[at / kPageSize];
    if (page.undefined_bytes == 0 && at % kPageSize + size - byte <= kPageSize) break;
    const unsigned index = at % kPageSize;
    std::uint64_t bits = 0;
    if (page.detail) {
      bits = page.detail->bits[index];
    } else if (index - page.first_undefined < page.undefined_bytes) {
      bits = 0xff;
    }
    if (bits != 0 && page.detail && !shadow.provenance.is_computed) shadow.provenance = page.detail->provenances[index];
    shadow.bits |= bits << 8 * byte;
  }
  return shadow;
}

void MemoryShadow::write(std::uint64_t offset, unsigned size, Shadow shadow) {
  if (!shadow) return define(offset, size);
  resize(std::max<std::size_t>(pages_.size(), (offset + size - 1) / kPageSize + 1));
  for (std::uint64_t at = offset; at < offset + size; ++at, shadow.bits >>= 8) {
    ShadowPage& page = pages_[at / kPageSize];
    Detail& detail = detail_of(page);
    const auto bits = static_cast<std::uint8_t>(shadow.bits);
    const int change = (bits != 0 ? 1 : 0) - (detail.bits[at % kPageSize] != 0 ? 1 : 0);
    detail.bits[at % kPageSize] = bits;
    detail.provenances[at % kPageSize] = shadow.provenance;
    count(page, change);
  }
}

void MemoryShadow::resize(std::size_t pages) {
  if (pages == pages_.size()) return;
  pages_.resize(pages);
  incomplete_pages_.resize((pages + 63) / 64);
}

void MemoryShadow::define_pages(std::uint64_t offset, std::uint64_t size) {
  const std::uint64_t end = std::min(offset + size, extent());
  for (std::uint64_t at = offset; at < end; at = (at | (kPageSize - 1)) + 1) {
    ShadowPage& page = pages_[at / kPageSize];
    const unsigned first = at % kPageSize;
    if (page.undefined_bytes != 0) define_in(page, first, std::min<std::uint64_t>(kPageSize, first + end - at));
  }
}

void MemoryShadow::define_in(ShadowPage& page, unsigned first, unsigned end) {
  if (!page.detail) {
    const unsigned run_end = page.first_undefined + page.undefined_bytes;
    first = std::max(first, page.first_undefined);
    end = std::min(end, run_end);
    if (first >= end) return;
    if (first == page.first_undefined || end == run_end) {
      if (first == page.first_undefined) page.first_undefined = end;
      return count(page, -static_cast<int>(end - first));
    }
  }
  std::uint8_t* bits = &detail_of(page).bits[first];
  const unsigned cleared = count_nonzero(bits, end - first);
  if (cleared == 0) return;
  if (end - first == sizeof(std::uint32_t)) {
    std::memset(bits, 0, sizeof(std::uint32_t));  // with a constant size, it needs no call
  } else {
    std::memset(bits, 0, end - first);
  }
  count(page, -static_cast<int>(cleared));
}

MemoryShadow::Detail& MemoryShadow::detail_of(ShadowPage& page) {
  if (page.detail) return *page.detail;
  if (spare_.empty()) spare_.push_back(std::make_unique<Detail>());
  page.detail = std::move(spare_.back());
  spare_.pop_back();
  *page.detail = {};
  std::fill_n(page.detail->bits.begin() + page.first_undefined, page.undefined_bytes, 0xff);
  return *page.detail;
}

void MemoryShadow::count(ShadowPage& page, int change) {
  page.undefined_bytes += change;
  undefined_bytes_ += change;
  const std::size_t index = &page - pages_.data();
  std::uint64_t& word = incomplete_pages_[index / 64];
  const std::uint64_t bit = std::uint64_t{1} << index % 64;
  word = page.undefined_bytes != 0 ? word | bit : word & ~bit;
  if (page.undefined_bytes == 0 && page.detail) spare_.push_back(std::move(page.detail));
}

}  // namespace warpdiff::checks::definedness
