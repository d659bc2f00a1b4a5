#pragma once

#include <utility>

#include "support/bytes.hpp"

namespace warpdiff {

// Owns a file descriptor. Reads and writes resume after a signal. One that returns false leaves the cause in errno.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int number() const { return number_; }
  bool is_open() const { return number_ >= 0; }
  int release() { return std::exchange(number_, -1); }

  bool write_all(ByteView bytes) const;
  bool read_exactly(std::span<std::uint8_t> bytes) const;
  bool read_to_end(Bytes& bytes) const;

 private:
  int number_;
};

}  // namespace warpdiff
