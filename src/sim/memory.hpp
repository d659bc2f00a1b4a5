// The simulator's address spaces. Addresses are made up, and objects lie far apart, so that a stray access meets no
// other object, and never the host's memory.
#pragma once

#include <memory>

#include "ptx/types.hpp"
#include "runtime/allocations.hpp"

namespace warpdiff::sim {

using runtime::Address;

// Shared, local and parameter addresses have 32 bits. A generic address adds the window of its space.
inline constexpr Address kParameterWindow = 0x1d00'0000'0000;
inline constexpr Address kSharedWindow = 0x1e00'0000'0000;
inline constexpr Address kLocalWindow = 0x1f00'0000'0000;
inline constexpr Address kWindowSize = Address{1} << 32;

// A function's address counts from here, by its index in its module.
inline constexpr Address kFirstFunction = 0x1700'0000'0000;

constexpr Address window_of(ptx::Space space) {
  switch (space) {
    case ptx::Space::param: return kParameterWindow;
    case ptx::Space::shared: return kSharedWindow;
    case ptx::Space::local: return kLocalWindow;
    default: return 0;
  }
}

// A variable that each launch, block or thread has its own of. Its extent is in generic addresses.
struct PrivateObject : runtime::Extent {
  std::size_t storage_offset = 0;
  bool is_dynamic = false;  // extern __shared__, sized by the launch; or a thread's stack
};

// Lays out the parameters, the shared or the local variables of a kernel.
class PrivateSpace {
 public:
  explicit PrivateSpace(ptx::Space space) : window_(window_of(space)) {}

  // Returns its offset in the storage of a block or thread.
  std::size_t reserve(std::size_t size);

  // Gives reserved storage a generic address.
  Address expose(std::string name, std::size_t storage_offset, std::size_t size, bool is_dynamic = false);

  const PrivateObject* nearest(Address address) const;
  std::size_t storage_size() const { return storage_size_; }

 private:
  Address window_;
  std::vector<PrivateObject> objects_;
  std::size_t storage_size_ = 0;
};

struct GlobalObject : runtime::Extent {
  std::unique_ptr<std::uint8_t[]> storage;  // NOLINT(modernize-avoid-c-arrays): a vector would zero it first
  bool is_constant = false;
  bool is_from_heap = false;  // from a kernel's malloc
};

// Allocations and module variables, __constant__ ones included.
class GlobalMemory {
 public:
  Address allocate(std::size_t size);
  const GlobalObject& allocate_on_heap(std::string name, std::size_t size);
  const GlobalObject& add_variable(std::string name, std::size_t size, bool is_constant);
  void release(Address begin);

  // Lets a case's addresses depend only on what is still allocated.
  void rewind();

  const runtime::ExtentMap<GlobalObject>& objects() const { return objects_; }

  // The range must be valid.
  std::uint8_t* host_pointer(Address address, std::size_t size) const;

 private:
  static constexpr Address kFirstVariable = 0x1800'0000'0000;
  static constexpr Address kFirstAllocation = 0x2000'0000'0000;

  GlobalObject& add(Address& next, std::size_t size);

  runtime::ExtentMap<GlobalObject> objects_;
  Address next_variable_ = kFirstVariable;
  Address next_allocation_ = kFirstAllocation;
  std::uint64_t bytes_in_use_ = 0;
};

}  // namespace warpdiff::sim
