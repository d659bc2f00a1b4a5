#include "devices/sim/memory/memory.hpp"

#include <sys/mman.h>

#include "support/bytes.hpp"
#include "support/error.hpp"
#include "support/lazy_pages.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace warpdiff::sim {
namespace {

// The gaps between objects are not powers of two, because an index that overflows is often off by one of those.
constexpr Address kGlobalGap = 0x1234'5600;
constexpr Address kGapAmongManyObjects = 0x12'3400;

constexpr std::uint64_t kMaxPrivateBytes = 512 << 10;

// mmap refuses a size of zero.
std::size_t mapped_size(std::size_t size) { return std::max<std::size_t>(size, 1); }

}  // namespace

std::size_t PrivateSpace::reserve(std::size_t size) {
  const std::size_t offset = storage_size_;
  storage_size_ = align_up(offset + size, 16);
  if (size > kMaxPrivateBytes)
    throw Error("a shared or local variable has {}, which is more than any GPU allows", count_of(size, "byte"));
  return offset;
}

Address PrivateSpace::expose(std::string name, std::size_t storage_offset, std::size_t size, bool is_dynamic,
                             bool is_parameter, std::size_t offset_on_gpu) {
  constexpr Address kLargestAlignment = 1024;  // it divides kStride
  const Address begin =
      packed_gap_ ? offset_on_gpu : (objects_.size() + 1) * kStride + offset_on_gpu % kLargestAlignment;
  if (begin + kStride > kWindowSize) {
    throw Error("unsupported: a kernel with more than {} shared or local variables", objects_.size());
  }
  objects_.push_back({{window_ + begin, size, std::move(name)}, storage_offset, is_dynamic, is_parameter});
  return window_ + begin;
}

// The last variable that begins before the middle of the gap after the address.
const PrivateObject* PrivateSpace::nearest_if_packed(Address address) const {
  if (!packed_gap_ || address - window_ >= kStride) return nullptr;
  const PrivateObject* nearest = nullptr;
  for (const PrivateObject& object : objects_) {
    if (object.begin <= address + *packed_gap_ / 2 && (nearest == nullptr || object.begin > nearest->begin))
      nearest = &object;
  }
  return nearest;
}

void StorageDeleter::operator()(std::uint8_t* bytes) const {
  if (owner == kHeap) delete[] bytes;
  if (owner == kMapping || owner == kLazyPages) munmap(bytes, mapped_size(size));
}

Address GlobalMemory::allocate(std::size_t size, bool is_host_visible) {
  return add(place(is_host_visible ? host_heap_ : device_heap_, size), size, is_host_visible).begin;
}

Address GlobalMemory::allocate_past_limit(std::size_t size) try {
  GlobalObject& object = add(find_place(device_heap_, size), size, /*is_host_visible=*/false);
  object.storage.get_deleter().is_counted = false;
  bytes_in_use_ -= size;
  return object.begin;
} catch (const Error&) {
  require_room(size);
  throw;
}

void GlobalMemory::stop_counting_lazy_objects() {
  for (const GlobalObject& object : objects_.all()) {
    // The map hands out only constant objects, since their addresses are its keys.
    auto& deleter = const_cast<StorageDeleter&>(object.storage.get_deleter());
    if (object.is_lazy() && std::exchange(deleter.is_counted, false)) bytes_in_use_ -= deleter.size;
  }
}

const GlobalObject& GlobalMemory::allocate_on_heap(std::string name, std::size_t size) {
  GlobalObject& object = add(place(device_heap_, size), size, /*is_host_visible=*/false);
  object.name = std::move(name);
  object.is_from_heap = true;
  return object;
}

void GlobalMemory::register_host_memory(Address host_memory, std::size_t size) {
  objects_.insert(
      {{host_memory, size, {}}, {reinterpret_cast<std::uint8_t*>(host_memory), {StorageDeleter::kUser, 0}}});
  ++host_visible_objects_;
}

const GlobalObject& GlobalMemory::add_variable(std::string name, std::size_t size, bool is_constant, bool is_managed,
                                               std::size_t offset_on_gpu) {
  require_room(size);
  GlobalObject& object =
      add(is_managed ? place(host_heap_, size) : next_variable_ + offset_on_gpu % 256, size, is_managed);
  next_variable_ += align_up(size, 512) + kGlobalGap;
  object.name = std::move(name);
  object.is_constant = is_constant;
  object.is_read_only = is_constant;
  std::memset(object.storage.get(), 0, size);
  return object;
}

void GlobalMemory::release(Address begin) {
  const GlobalObject& object = *objects_.starting_at(begin);
  if (object.storage.get_deleter().is_counted) bytes_in_use_ -= object.storage.get_deleter().size;
  if (object.is_host_visible()) --host_visible_objects_;
  objects_.erase(begin);
}

Address GlobalMemory::map(Address object, Address to, bool is_read_only) {
  // The map hands out only constant objects, and this one is erased next.
  auto& old = const_cast<GlobalObject&>(*objects_.starting_at(object));
  GlobalObject moved{{to, old.size, {}}, std::move(old.storage)};
  moved.is_read_only = is_read_only;
  objects_.erase(object);
  return objects_.insert(std::move(moved)).begin;
}

Address GlobalMemory::unmap(Address object) {
  return map(object, find_place(device_heap_, objects_.starting_at(object)->size), /*is_read_only=*/true);
}

const Extent& GlobalMemory::whole_of(const GlobalObject& object) const {
  const devices::Allocation* whole = case_ != nullptr ? case_->allocations.containing(object.begin, 1) : nullptr;
  if (whole != nullptr && whole->is_mapped) return *whole;
  return object;
}

void GlobalMemory::begin_case() {
  device_heap_.begin_case();
  host_heap_.begin_case();
}

devices::Region GlobalMemory::region_of(Address address) const {
  if (device_heap_.is_of_earlier_case(address) || host_heap_.is_of_earlier_case(address)) {
    return devices::Region::of_earlier_case;
  }
  // This includes the addresses just before the first object.
  const bool is_own = address >= kFirstVariable - kWindowSize && address < kEndOfReservedAddresses;
  return is_own ? devices::Region::own : devices::Region::foreign;
}

std::uint8_t* GlobalMemory::host_pointer(Address address, std::size_t size) const {
  const GlobalObject* object = objects_.containing(address, size);
  return object != nullptr ? object->storage.get() + (address - object->begin) : nullptr;
}

void GlobalMemory::require_room(std::size_t size) const {
  if (has_room_for(size)) return;
  refuse_past(limits_, kMaxDeviceMemory,
              fmt::format("the simulator is asked for {} of device memory, with {} already in use",
                          count_of(size, "byte"), bytes_in_use_));
}

Address GlobalMemory::place(HeapAddresses& heap, std::size_t size) const {
  require_room(size);
  return find_place(heap, size);
}

Address GlobalMemory::find_place(HeapAddresses& heap, std::size_t size) const {
  constexpr std::size_t kManyObjects = 8192;
  const std::span<const GlobalObject> all = objects_.all();
  const Address gap = all.size() < kManyObjects ? kGlobalGap : kGapAmongManyObjects;
  // An offset that has wrapped is negative by at most the object's size, and must lie nearer to it than to any other.
  if (size > kHugeBytes) [[unlikely]]
    heap.take(2 * align_up(size, 512));
  for (;;) {
    const Address begin = heap.take(align_up(size, 512) + gap);
    // Objects that outlived earlier cases may be in the way.
    const auto next = std::partition_point(all.begin(), all.end(), [&](const GlobalObject& object) {
      return object.begin + object.size + gap / 2 <= begin;
    });
    if (next == all.end() || next->begin >= begin + size + gap / 2) return begin;
  }
}

GlobalObject& GlobalMemory::add(Address begin, std::size_t size, bool is_host_visible) {
  GlobalObject object{{begin, size, {}},
                      {nullptr, {is_host_visible ? StorageDeleter::kMapping : StorageDeleter::kHeap, size}}};
  if (is_host_visible) {
    // The address is only a hint, so the mapping replaces no other. If mmap chooses another address, that works too.
    constexpr Address kPageSize = 4096;
    void* mapping = mmap(reinterpret_cast<void*>(align_up(begin, kPageSize)), mapped_size(size), PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping != MAP_FAILED) object.storage.reset(static_cast<std::uint8_t*>(mapping));
    object.begin = reinterpret_cast<Address>(mapping);
  } else if (size > kHugeBytes) {
    object.storage = {map_zeros(size), {StorageDeleter::kLazyPages, size}};
  } else {
    // Rounded up to whole words, for atomics that libcu++ has widened: see ptx::is_widened_atomic.
    object.storage.reset(new (std::nothrow) std::uint8_t[align_up(size, 4)]);
  }
  if (!object.storage) throw Error("out of host memory for a device allocation of {}", count_of(size, "byte"));
  bytes_in_use_ += size;
  if (is_host_visible) ++host_visible_objects_;
  return objects_.insert(std::move(object));
}

}  // namespace warpdiff::sim
