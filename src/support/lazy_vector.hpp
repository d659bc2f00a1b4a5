// A vector for a table with an entry for each part of a buffer. Once it is large, it costs only the pages of the
// entries that are touched. New entries are all zero bytes.
#pragma once

#include <algorithm>
#include <cstring>
#include <type_traits>
#include <utility>

#include "support/lazy_pages.hpp"

namespace warpdiff {

// The storage of a LazyVector: from malloc while it is small, and else from `map_zeros`.
class LazyStorage {
 public:
  LazyStorage() = default;
  LazyStorage(LazyStorage&& other) noexcept
      : bytes_(std::exchange(other.bytes_, nullptr)),
        capacity_(std::exchange(other.capacity_, 0)),
        has_fills_(other.has_fills_) {}
  LazyStorage& operator=(LazyStorage&& other) noexcept {
    std::swap(bytes_, other.bytes_);
    std::swap(capacity_, other.capacity_);
    std::swap(has_fills_, other.has_fills_);
    return *this;
  }
  ~LazyStorage() {
    if (bytes_ != nullptr) release();
  }

  std::uint8_t* bytes() const { return bytes_; }
  std::size_t capacity() const { return capacity_; }
  bool is_mapped() const { return capacity_ > kLeastLazyBytes; }

  // Keeps the first `kept` bytes. If it is then mapped, the rest are zero. Throws an Error if there is no room.
  void grow(std::size_t least_capacity, std::size_t kept);
  void fill_mapped(std::size_t first, std::size_t size, ByteView period);
  void release();

 private:
  std::uint8_t* bytes_ = nullptr;
  std::size_t capacity_ = 0;
  bool has_fills_ = false;  // so it is no longer one mapping of zeros
};

template <class T>
class LazyVector {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  LazyVector() = default;
  LazyVector(LazyVector&& other) noexcept : storage_(std::move(other.storage_)), size_(std::exchange(other.size_, 0)) {}
  LazyVector& operator=(LazyVector&& other) noexcept {
    storage_ = std::move(other.storage_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~LazyVector() = default;

  std::size_t size() const { return size_; }
  T* data() const { return reinterpret_cast<T*>(storage_.bytes()); }
  T& operator[](std::size_t index) const { return data()[index]; }

  void clear() {
    if (storage_.is_mapped()) [[unlikely]]
      storage_.release();
    size_ = 0;
  }

  // It never shrinks.
  void grow_to(std::size_t size) {
    if (size <= size_) return;
    if (size * kEntryBytes > storage_.capacity()) storage_.grow(size * kEntryBytes, size_ * kEntryBytes);
    if (!storage_.is_mapped()) std::memset(storage_.bytes() + size_ * kEntryBytes, 0, (size - size_) * kEntryBytes);
    size_ = size;
  }

  void assign(std::size_t size, const T& value) {
    clear();
    if (size * kEntryBytes > storage_.capacity()) storage_.grow(size * kEntryBytes, 0);
    size_ = size;
    fill(0, size, value);
  }

  void fill(std::size_t first, std::size_t count, const T& value) {
    if (storage_.is_mapped()) [[unlikely]] {
      return storage_.fill_mapped(first * kEntryBytes, count * kEntryBytes,
                                  {reinterpret_cast<const std::uint8_t*>(&value), kEntryBytes});
    }
    std::fill_n(data() + first, count, value);
  }

 private:
  static constexpr std::size_t kEntryBytes = sizeof(T);  // NOLINT(bugprone-sizeof-expression): it may be a pointer

  LazyStorage storage_;
  std::size_t size_ = 0;
};

}  // namespace warpdiff
