// Which bits of memory are undefined, and where they came from.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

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

// Pages that are all written, or all unwritten, take no room.
class MemoryMarks {
 public:
  // Nothing of it has been written. What lies beyond counts as defined.
  void reset(std::uint64_t size);

  bool is_all_defined() const { return undefined_bytes_ == 0; }
  std::uint64_t extent() const { return pages_.size() * kPageSize; }

  Mark read(std::uint64_t offset, unsigned size) const;
  void write(std::uint64_t offset, unsigned size, Mark mark);
  void define(std::uint64_t offset, std::uint64_t size);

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

  // Without detail, its first `undefined_bytes` are unwritten.
  struct Page {
    std::unique_ptr<Detail> detail;
    unsigned undefined_bytes = 0;
  };

  Detail& detail_of(Page& page);
  void count(Page& page, int change);

  std::vector<Page> pages_;
  std::vector<std::unique_ptr<Detail>> spare_;
  std::uint64_t undefined_bytes_ = 0;
};

}  // namespace warpdiff::checks::definedness
