// Which bits of memory are undefined, and where they came from.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "support/bytes.hpp"

namespace warpdiff::checks::definedness {

// The load that first read a value which nothing had written.
struct Source {
  static constexpr std::uint16_t kNeverRead = 0;

  std::uint16_t origin : 14 = kNeverRead;
  std::uint16_t is_computed : 1 = 0;     // as opposed to only moved about
  std::uint16_t may_be_padding : 1 = 0;  // it was stored as a part of something larger

  bool operator==(const Source&) const = default;
};

// Of a register's value, or of up to 8 bytes of memory.
struct Mark {
  std::uint64_t bits = 0;  // the undefined ones
  Source source;

  explicit operator bool() const { return bits != 0; }
};

// A page takes no room while its undefined bytes are one run that nothing has written.
class MemoryMarks {
 public:
  // Nothing of it has been written. What lies beyond counts as defined.
  void reset(std::uint64_t size);

  bool is_all_defined() const { return undefined_bytes_ == 0; }
  std::uint64_t extent() const { return pages_.size() * kPageSize; }

  Mark read(std::uint64_t offset, unsigned size) const;
  void write(std::uint64_t offset, unsigned size, Mark mark);

  void define(std::uint64_t offset, std::uint64_t size) {
    if (!is_defined(offset, size)) define_pages(offset, size);
  }

  bool is_in_defined_page(std::uint64_t offset, std::uint64_t size) const {
    const std::uint64_t page = offset / kPageSize;
    return page < pages_.size() && pages_[page].undefined_bytes == 0 && offset % kPageSize + size <= kPageSize;
  }

  bool is_defined(std::uint64_t offset, std::uint64_t size) const {
    for (; offset / kPageSize < pages_.size(); offset = (offset | (kPageSize - 1)) + 1) {
      const unsigned first = offset % kPageSize;
      const auto length = static_cast<unsigned>(std::min<std::uint64_t>(size, kPageSize - first));
      if (!pages_[offset / kPageSize].is_defined(first, length)) return false;
      if ((size -= length) == 0) break;
    }
    return true;
  }

  // Calls `visit(offset, mark)` for each byte of the range that has an undefined bit, until it returns false.
  template <class Visit>
  void for_each_undefined(std::uint64_t offset, std::uint64_t size, Visit visit) const {
    const std::uint64_t end = std::min(offset + size, extent());
    for (std::uint64_t at = offset; at < end; ++at) {
      if (pages_[at / kPageSize].undefined_bytes == 0) {
        at |= kPageSize - 1;
      } else if (const Mark mark = read(at, 1); mark && !visit(at, mark)) {
        return;
      }
    }
  }

 private:
  static constexpr unsigned kPageSize = 256;

  struct Detail {
    std::array<std::uint8_t, kPageSize> bits;
    std::array<Source, kPageSize> sources;
  };

  struct Page {
    std::unique_ptr<Detail> detail;
    unsigned undefined_bytes = 0;
    unsigned first_undefined = 0;  // without detail

    bool is_defined(unsigned first, unsigned length) const {
      if (undefined_bytes == 0) return true;
      if (detail) return count_nonzero(&detail->bits[first], length) == 0;
      return first + length <= first_undefined || first >= first_undefined + undefined_bytes;
    }
  };

  static unsigned count_nonzero(const std::uint8_t* bytes, std::size_t size) {
    constexpr std::uint32_t kOnes = 0x01010101;
    unsigned count = 0;
    for (; size >= sizeof kOnes; size -= sizeof kOnes, bytes += sizeof kOnes) {
      const auto word = load_unaligned<std::uint32_t>(bytes);
      count += ((word | ((word & 0x7f * kOnes) + 0x7f * kOnes)) >> 7 & kOnes) * kOnes >> 24;
    }
    for (; size > 0; --size) count += *bytes++ != 0 ? 1 : 0;
    return count;
  }

  void define_pages(std::uint64_t offset, std::uint64_t size);
  void define_in(Page& page, unsigned first, unsigned end);
  Detail& detail_of(Page& page);
  void count(Page& page, int change);

  std::vector<Page> pages_;
  std::vector<std::unique_ptr<Detail>> spare_;
  std::uint64_t undefined_bytes_ = 0;
};

}  // namespace warpdiff::checks::definedness
