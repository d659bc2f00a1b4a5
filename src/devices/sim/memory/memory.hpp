// The simulator's address spaces. Device addresses are not host pointers, and objects lie far apart, so an
// out-of-bounds access hits no other object, and never the host's memory. Memory that host code touches directly, such
// as managed memory, is also mapped on the host at its simulated address.
#pragma once

#include <memory>
#include <optional>

#include "devices/device.hpp"
#include "devices/sim/memory/heap_addresses.hpp"
#include "ptx/types.hpp"
#include "support/limits.hpp"

namespace warpdiff::sim {

// Shared, local and parameter addresses have 32 bits. A generic address adds the window of its space.
inline constexpr Address kParameterWindow = 0x1d00'0000'0000;
inline constexpr Address kSharedWindow = 0x1e00'0000'0000;
inline constexpr Address kLocalWindow = 0x1f00'0000'0000;
inline constexpr Address kWindowSize = Address{1} << 32;

// The addresses of device functions start here, in the order of the functions in their module.
inline constexpr Address kFirstFunction = 0x1700'0000'0000;

// The addresses that cuMemAddressReserve gives.
inline constexpr Address kFirstReservedAddress = 0x4000'0000'0000;
inline constexpr Address kEndOfReservedAddresses = 0x5000'0000'0000;

constexpr Address window_of(ptx::Space space) {
  switch (space) {
    case ptx::Space::param: return kParameterWindow;
    case ptx::Space::shared: return kSharedWindow;
    case ptx::Space::local: return kLocalWindow;
    default: return 0;
  }
}

// A variable of which each launch, block or thread has its own copy. Its extent is in generic addresses.
struct PrivateObject : Extent {
  std::size_t storage_offset = 0;
  bool is_dynamic = false;  // extern __shared__, sized by the launch; or a thread's stack
  bool is_parameter = false;
};

// Lays out the parameters, the shared or the local variables of a kernel.
class PrivateSpace {
 public:
  explicit PrivateSpace(ptx::Space space) : window_(window_of(space)) {}

  // Returns the variable's offset in the storage of a block or thread.
  std::size_t reserve(std::size_t size);

  // Gives reserved storage a generic address, which is aligned as `offset_on_gpu` is.
  Address expose(std::string name, std::size_t storage_offset, std::size_t size, bool is_dynamic = false,
                 bool is_parameter = false, std::size_t offset_on_gpu = 0);

  const PrivateObject* nearest(Address address) const {
    const std::uint64_t index = (address - window_ + kStride / 2) / kStride - 1;
    return index < objects_.size() ? &objects_[index] : nearest_if_packed(address);
  }

  // From now on, `expose` takes `offset_on_gpu` as the whole address. Variables must lie `gap` bytes apart.
  void pack(std::size_t gap) { packed_gap_ = gap; }
  std::size_t storage_size() const { return storage_size_; }

  // The lowest bit of a shared address that holds the rank of its block. It is the bit that a GPU uses, unless the
  // variables need that, and 32 if they leave no room for a rank.
  unsigned rank_shift() const {
    const Address end = objects_.empty() ? 0 : objects_.back().begin - window_ + kStride / 2;
    if (end <= Address{1} << 24) return 24;
    return end <= Address{1} << 28 ? 28 : 32;
  }

 private:
  // The distance between variables. It is not a power of two, because an index that overflows is often off by one of
  // those.
  static constexpr Address kStride = 0x20'1400;

  const PrivateObject* nearest_if_packed(Address address) const;

  Address window_;
  std::optional<std::size_t> packed_gap_;
  std::vector<PrivateObject> objects_;
  std::size_t storage_size_ = 0;
};

// The deleter of a GlobalObject's storage.
struct StorageDeleter {
  enum Owner : std::uint8_t { kHeap, kLazyPages, kMapping, kUser };

  Owner owner = kHeap;
  std::size_t size = 0;
  bool is_counted = true;  // towards the limit on device memory

  void operator()(std::uint8_t* bytes) const;
};

struct GlobalObject : Extent {
  std::unique_ptr<std::uint8_t, StorageDeleter> storage;
  bool is_constant = false;
  bool is_read_only = false;  // a constant, or a mapping without the right to write
  bool is_from_heap = false;  // from a kernel's malloc

  // Whether it is pinned, managed or registered memory, which host code reads and writes without an event.
  bool is_host_visible() const { return storage.get_deleter().owner >= StorageDeleter::kMapping; }
  // Whether its storage is from `map_zeros`.
  bool is_lazy() const { return storage.get_deleter().owner == StorageDeleter::kLazyPages; }
};

// Allocations and module variables, __constant__ ones included.
class GlobalMemory {
 public:
  explicit GlobalMemory(const Limits& limits = default_limits()) : limits_(limits) {}

  Address allocate(std::size_t size, bool is_host_visible = false);
  bool has_room_for(std::size_t size) const { return size <= limits_[kMaxDeviceMemory] - bytes_in_use_; }
  Address allocate_past_limit(std::size_t size);  // it does not count towards the limit
  void stop_counting_lazy_objects();
  const GlobalObject& allocate_on_heap(std::string name, std::size_t size);
  void register_host_memory(Address host_memory, std::size_t size);
  const GlobalObject& add_variable(std::string name, std::size_t size, bool is_constant, bool is_managed = false,
                                   std::size_t offset_on_gpu = 0);
  void release(Address begin);

  // These move an object to a reserved address, and away from it. They return its new address.
  Address map(Address object, Address to, bool is_read_only);
  Address unmap(Address object);

  void begin_case();
  devices::Region region_of(Address address) const;

  const ExtentMap<GlobalObject>& objects() const { return objects_; }
  bool has_host_visible_objects() const { return host_visible_objects_ != 0; }

  void use_case(const devices::CaseState& state) { case_ = &state; }
  // The object, or for a mapping the range that it makes with its neighbours.
  const Extent& whole_of(const GlobalObject& object) const;
  const Extent* piece_near(const GlobalObject& object, Address address) const {
    return case_ != nullptr && !case_->pieces.empty() ? case_->pieces.nearest(whole_of(object), address) : nullptr;
  }

  // Null unless the range lies inside one object.
  std::uint8_t* host_pointer(Address address, std::size_t size) const;

 private:
  static constexpr Address kFirstVariable = 0x1800'0000'0000;

  void require_room(std::size_t size) const;
  Address place(HeapAddresses& heap, std::size_t size) const;
  Address find_place(HeapAddresses& heap, std::size_t size) const;
  GlobalObject& add(Address begin, std::size_t size, bool is_host_visible);

  ExtentMap<GlobalObject> objects_;
  const devices::CaseState* case_ = nullptr;
  Address next_variable_ = kFirstVariable;
  // Linux and AddressSanitizer put nothing in either range.
  HeapAddresses device_heap_{0x2000'0000'0000};
  HeapAddresses host_heap_{0x3000'0000'0000};
  std::uint64_t bytes_in_use_ = 0;
  std::size_t host_visible_objects_ = 0;
  Limits limits_;
};

}  // namespace warpdiff::sim
