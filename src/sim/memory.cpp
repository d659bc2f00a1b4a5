#include "sim/memory.hpp"

#include "support/bytes.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace warpdiff::sim {
namespace {

// Not powers of two, which an index that overflows tends to be off by.
constexpr Address kPrivateStride = 0x20'1400;
constexpr Address kGlobalGap = 0x1234'5600;

constexpr std::uint64_t kMostPrivateBytes = 512 << 10;
constexpr std::uint64_t kMostGlobalBytes = std::uint64_t{8} << 30;

Address following(const runtime::Extent& extent) { return align_up(extent.begin + extent.size, 512) + kGlobalGap; }

}  // namespace

std::size_t PrivateSpace::reserve(std::size_t size) {
  const std::size_t offset = storage_size_;
  storage_size_ = align_up(offset + size, 16);
  if (size > kMostPrivateBytes)
    throw Error("a shared or local variable has {}: no GPU allows that", count_of(size, "byte"));
  return offset;
}

Address PrivateSpace::expose(std::string name, std::size_t storage_offset, std::size_t size, bool is_dynamic) {
  const Address begin = (objects_.size() + 1) * kPrivateStride;
  if (begin + kPrivateStride > kWindowSize) {
    throw Error("unsupported: a kernel with more than {} shared or local variables", objects_.size());
  }
  objects_.push_back({{window_ + begin, size, std::move(name)}, storage_offset, is_dynamic});
  return window_ + begin;
}

const PrivateObject* PrivateSpace::nearest(Address address) const {
  const std::uint64_t index = (address - window_ + kPrivateStride / 2) / kPrivateStride - 1;
  return index < objects_.size() ? &objects_[index] : nullptr;
}

Address GlobalMemory::allocate(std::size_t size) { return add(next_allocation_, size).begin; }

const GlobalObject& GlobalMemory::allocate_on_heap(std::string name, std::size_t size) {
  GlobalObject& object = add(next_allocation_, size);
  object.name = std::move(name);
  object.is_from_heap = true;
  return object;
}

const GlobalObject& GlobalMemory::add_variable(std::string name, std::size_t size, bool is_constant) {
  GlobalObject& object = add(next_variable_, size);
  object.name = std::move(name);
  object.is_constant = is_constant;
  std::memset(object.storage.get(), 0, size);
  return object;
}

void GlobalMemory::release(Address begin) {
  bytes_in_use_ -= objects_.starting_at(begin)->size;
  objects_.erase(begin);
}

void GlobalMemory::rewind() {
  next_allocation_ = kFirstAllocation;
  if (!objects_.all().empty()) next_allocation_ = std::max(next_allocation_, following(objects_.all().back()));
}

std::uint8_t* GlobalMemory::host_pointer(Address address, std::size_t size) const {
  const GlobalObject* object = objects_.containing(address, size);
  return object->storage.get() + (address - object->begin);
}

GlobalObject& GlobalMemory::add(Address& next, std::size_t size) {
  if (size > kMostGlobalBytes - bytes_in_use_) {
    throw Error("the simulator has {} GiB of device memory, and an allocation of {} does not fit",
                kMostGlobalBytes >> 30, count_of(size, "byte"));
  }
  GlobalObject object{{next, size, {}}, nullptr, false};
  object.storage.reset(new (std::nothrow) std::uint8_t[size]);
  if (!object.storage) throw Error("out of host memory for a device allocation of {}", count_of(size, "byte"));
  bytes_in_use_ += size;
  next = following(object);
  return objects_.insert(std::move(object));
}

}  // namespace warpdiff::sim
