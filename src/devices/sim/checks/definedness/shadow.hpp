// Shadow state, as in MemorySanitizer: which bits of a value or of memory are undefined, and where they came from.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "support/bytes.hpp"
#include "support/lazy_vector.hpp"

namespace warpdiff::checks::definedness {

// Where an undefined value came from, and what has happened to it since.
struct Provenance {
  static constexpr std::uint16_t kNeverRead = 0;

  std::uint16_t origin : 14 = kNeverRead;  // in Origins: the load that first read it
  std::uint16_t is_computed : 1 = 0;       // it has been through arithmetic, and not only copied
  std::uint16_t may_be_padding : 1 = 0;    // it has been loaded, packed or stored together with other data

  bool operator==(const Provenance&) const = default;
};

// The shadow of one lane's register, or of up to 8 bytes of memory.
struct Shadow {
  std::uint64_t bits = 0;  // the undefined ones
  Provenance provenance;

  explicit operator bool() const { return bits != 0; }
};

// The shadow of a load of `size` bytes.
inline Shadow as_loaded(Shadow shadow, unsigned size) {
  shadow.provenance.may_be_padding = shadow.bits != low_bits(8 * size);
  return shadow;
}

// The shadow of a store of `size` bytes. If a part of them is defined although no other data has joined the value, then
// it has been converted to a wider type.
inline Shadow as_stored(Shadow shadow, unsigned size) {
  shadow.bits &= low_bits(8 * size);
  const bool is_partial = shadow.bits != low_bits(8 * size);
  if (is_partial && !shadow.provenance.may_be_padding) shadow.provenance.is_computed = true;
  if (!is_partial) shadow.provenance.may_be_padding = false;
  return shadow;
}

// Extends the sign of the lowest `size` bytes, which only a conversion does.
inline Shadow with_sign_extended(Shadow shadow, unsigned size) {
  const auto extended = static_cast<std::uint64_t>(sign_extend(shadow.bits, 8 * size));
  if (extended != shadow.bits) shadow.provenance.is_computed = true;
  return {extended, shadow.provenance};
}

// The shadow of a range of memory. A page needs no storage while its undefined bytes are one run that nothing has
// written.
class MemoryShadow {
 public:
  // Makes the first `size` bytes undefined. Bytes beyond them count as defined.
  void reset(std::uint64_t size);
  // Makes the range undefined, and leaves the rest as it is.
  void undefine(std::uint64_t offset, std::uint64_t size);

  bool is_all_defined() const { return incomplete_count_ == 0; }
  std::uint64_t extent() const { return pages_.size() * kPageSize; }

  Shadow read(std::uint64_t offset, unsigned size) const;
  void write(std::uint64_t offset, unsigned size, Shadow shadow);

  void define(std::uint64_t offset, std::uint64_t size) {
    const std::uint64_t page = offset / kPageSize;
    const unsigned first = offset % kPageSize;
    if (first + size > kPageSize || page >= pages_.size()) return define_pages(offset, size);
    if (pages_[page].undefined_bytes != 0) define_in(pages_[page], first, first + size);
  }

  // Whether every page that the range touches is wholly defined. It may say no for a long range.
  bool is_in_defined_pages(std::uint64_t offset, std::uint64_t size) const {
    constexpr std::uint64_t kMostWords = 8;
    const std::uint64_t first = offset / kPageSize;
    const std::uint64_t last = (offset + size - 1) / kPageSize;
    if (last >= pages_.size() || last / 64 - first / 64 >= kMostWords) return false;
    std::uint64_t wanted = ~std::uint64_t{0} << first % 64;
    for (std::uint64_t word = first / 64; word < last / 64; ++word, wanted = ~std::uint64_t{0}) {
      if ((incomplete_pages_[word] & wanted) != 0) return false;
    }
    return (incomplete_pages_[last / 64] & wanted) << (63 - last % 64) == 0;
  }

  bool is_defined(std::uint64_t offset, std::uint64_t size) const {
    for (; offset / kPageSize < pages_.size(); offset = (offset | (kPageSize - 1)) + 1) {
      const unsigned first = offset % kPageSize;
      const auto length = static_cast<unsigned>(std::min<std::uint64_t>(size, kPageSize - first));
      if (!pages_[offset / kPageSize].is_defined(first, length)) return false;
      size -= length;
      if (size == 0) break;
    }
    return true;
  }

  // Calls `visit(offset, shadow)` for each byte of the range that has an undefined bit, until `visit` returns false.
  template <class Visit>
  void for_each_undefined(std::uint64_t offset, std::uint64_t size, Visit visit) const {
    const std::uint64_t end = std::min(offset + size, extent());
    for (std::uint64_t at = offset; at < end; ++at) {
      if (incomplete_pages_[at / kPageSize / 64] == 0) {
        at |= 64 * kPageSize - 1;
      } else if (pages_[at / kPageSize].undefined_bytes == 0) {
        at |= kPageSize - 1;
      } else if (const Shadow shadow = read(at, 1); shadow && !visit(at, shadow)) {
        return;
      }
    }
  }

 private:
  static constexpr unsigned kPageSize = 256;

  struct Detail {
    std::array<std::uint8_t, kPageSize> bits;
    std::array<Provenance, kPageSize> provenances;
  };

  struct ShadowPage {
    Detail* detail = nullptr;
    unsigned undefined_bytes = 0;
    unsigned first_undefined = 0;  // the start of the undefined run, if there is no `detail`

    bool is_defined(unsigned first, unsigned length) const {
      if (undefined_bytes == 0) return true;
      if (detail != nullptr) return count_nonzero(&detail->bits[first], length) == 0;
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

  void resize(std::size_t pages);
  void define_pages(std::uint64_t offset, std::uint64_t size);
  std::pair<std::uint64_t, std::uint64_t> set_many_pages(std::uint64_t offset, std::uint64_t end, bool is_defined);
  void define_each_page(std::uint64_t offset, std::uint64_t end);
  void undefine_each_page(std::uint64_t offset, std::uint64_t end);
  void define_in(ShadowPage& page, unsigned first, unsigned end);
  Detail& detail_of(ShadowPage& page);
  void count(ShadowPage& page, int change);

  LazyVector<ShadowPage> pages_;
  std::vector<std::uint64_t> incomplete_pages_;  // a bit for each page that has undefined bytes
  std::uint64_t incomplete_count_ = 0;           // of those bits
  std::vector<std::unique_ptr<Detail>> details_;
  std::vector<Detail*> spare_;  // those that no page has
};

}  // namespace warpdiff::checks::definedness
