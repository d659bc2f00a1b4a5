#include "devices/sim/checks/definedness/shadow.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace warpdiff::checks::definedness {

void MemoryShadow::reset(std::uint64_t size) {
  if (spare_.size() != details_.size()) {
    spare_.clear();
    for (const std::unique_ptr<Detail>& detail : details_) spare_.push_back(detail.get());
  }
  pages_.assign((size + kPageSize - 1) / kPageSize, {.undefined_bytes = kPageSize});
  incomplete_pages_.resize((pages_.size() + 63) / 64);
  std::fill(incomplete_pages_.begin(), incomplete_pages_.end(), ~std::uint64_t{0});
  if (pages_.size() % 64 != 0) incomplete_pages_.back() = low_bits(pages_.size() % 64);
  if (size % kPageSize != 0) pages_[pages_.size() - 1].undefined_bytes = size % kPageSize;
  incomplete_count_ = pages_.size();
}

void MemoryShadow::undefine(std::uint64_t offset, std::uint64_t size) {
  const std::uint64_t end = offset + size;
  resize(std::max<std::size_t>(pages_.size(), (end + kPageSize - 1) / kPageSize));
  const auto [many_begin, many_end] = set_many_pages(offset, end, /*is_defined=*/false);
  undefine_each_page(offset, many_begin);
  undefine_each_page(many_end, end);
}

// Sets the middle of a long range without touching its pages, and returns that part. The details that they had are
// reused only after a reset.
std::pair<std::uint64_t, std::uint64_t> MemoryShadow::set_many_pages(std::uint64_t offset, std::uint64_t end,
                                                                     bool is_defined) {
  constexpr std::uint64_t kBytesOfWord = 64 * kPageSize;
  if (end <= offset + kHugeBytes) return {end, end};
  const std::uint64_t first = align_up(offset, kBytesOfWord);
  const std::uint64_t last = end - end % kBytesOfWord;
  pages_.fill(first / kPageSize, (last - first) / kPageSize, {.undefined_bytes = is_defined ? 0 : kPageSize});
  for (std::uint64_t index = first / kBytesOfWord; index < last / kBytesOfWord; ++index) {
    const std::uint64_t word = std::exchange(incomplete_pages_[index], is_defined ? 0 : ~std::uint64_t{0});
    incomplete_count_ -= word == ~std::uint64_t{0} ? 64 : std::popcount(word);
  }
  if (!is_defined) incomplete_count_ += (last - first) / kPageSize;
  return {first, last};
}

void MemoryShadow::undefine_each_page(std::uint64_t offset, std::uint64_t end) {
  define_each_page(offset, end);
  for (std::uint64_t at = offset; at < end; at = (at | (kPageSize - 1)) + 1) {
    ShadowPage& page = pages_[at / kPageSize];
    const unsigned first = at % kPageSize;
    const auto length = static_cast<unsigned>(std::min<std::uint64_t>(kPageSize - first, end - at));
    if (page.undefined_bytes == 0 && page.detail == nullptr) {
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
    if (page.detail != nullptr) {
      bits = page.detail->bits[index];
    } else if (index - page.first_undefined < page.undefined_bytes) {
      bits = 0xff;
    }
    if (bits != 0 && page.detail != nullptr && !shadow.provenance.is_computed)
      shadow.provenance = page.detail->provenances[index];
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
  pages_.grow_to(pages);
  incomplete_pages_.resize((pages + 63) / 64);
}

void MemoryShadow::define_pages(std::uint64_t offset, std::uint64_t size) {
  const std::uint64_t end = std::min(offset + size, extent());
  if (size <= kHugeBytes) [[likely]]
    return define_each_page(offset, end);
  const auto [many_begin, many_end] = set_many_pages(offset, end, /*is_defined=*/true);
  define_each_page(offset, many_begin);
  define_each_page(many_end, end);
}

inline void MemoryShadow::define_each_page(std::uint64_t offset, std::uint64_t end) {
  for (std::uint64_t at = offset; at < end; at = (at | (kPageSize - 1)) + 1) {
    ShadowPage& page = pages_[at / kPageSize];
    const unsigned first = at % kPageSize;
    if (page.undefined_bytes != 0) define_in(page, first, std::min<std::uint64_t>(kPageSize, first + end - at));
  }
}

void MemoryShadow::define_in(ShadowPage& page, unsigned first, unsigned end) {
  if (page.detail == nullptr) {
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
  if (page.detail != nullptr) return *page.detail;
  if (spare_.empty()) spare_.push_back(details_.emplace_back(std::make_unique<Detail>()).get());
  page.detail = spare_.back();
  spare_.pop_back();
  *page.detail = {};
  std::fill_n(page.detail->bits.begin() + page.first_undefined, page.undefined_bytes, 0xff);
  return *page.detail;
}

void MemoryShadow::count(ShadowPage& page, int change) {
  const bool was_complete = page.undefined_bytes == 0;
  page.undefined_bytes += change;
  const bool is_complete = page.undefined_bytes == 0;
  if (is_complete && page.detail != nullptr) spare_.push_back(std::exchange(page.detail, nullptr));
  if (is_complete == was_complete) return;
  const std::size_t index = &page - pages_.data();
  incomplete_pages_[index / 64] ^= std::uint64_t{1} << index % 64;
  incomplete_count_ += is_complete ? -1 : 1;
}

}  // namespace warpdiff::checks::definedness
