// The shadows of global memory, and what happens to undefined bytes when the host copies or downloads them.
#pragma once

#include <map>

#include "devices/sim/checks/definedness/origins.hpp"
#include "devices/sim/checks/definedness/unwritten_bytes.hpp"

namespace warpdiff::checks::definedness {

class GlobalShadows {
 public:
  GlobalShadows(devices::CaseState& state, Origins& origins) : state_(state), origins_(origins) {}

  void begin_case() { downloads_.clear(); }
  void end_case();
  void begin_launch() { ++launch_; }

  // For a new object, or a part of one that counts as unwritten again.
  void allocate(Address begin, std::size_t size);
  void move(Address to, Address from);
  void release(Address begin);
  void define(Address to, std::size_t size);
  void copy(const sim::GlobalObject& into, Address to, Address from, std::size_t size);
  void download(ByteView host, Address from);
  bool trace_mismatch(ByteView wrong);
  // As the events of sim::Observer.
  void library_read(const sim::LibraryAccess& access, const std::function<void(Address)>& on_undefined);
  void library_result(const sim::LibraryAccess& access);

  // These three are for kernels. `shadow_for` returns null if no byte of the object has ever been undefined.
  MemoryShadow* shadow_for(const sim::Accesses& accesses);
  void store_undefined(const sim::ResolvedObject& resolved, std::uint64_t offset, unsigned size, Shadow shadow);
  void note_reaches_host(Provenance provenance, bool is_tainted);

 private:
  struct ObjectShadow {
    MemoryShadow shadows;
    // The launch that stored a value computed from unwritten global memory here, or 0 once something has read the
    // object.
    std::uint64_t unread_since = 0;
    KernelWrites writes;
  };

  // Undefined bytes in host memory.
  struct UndefinedDownload {
    ByteView host;
    Provenance provenance;
  };

  struct RecentObject {
    Address begin = 0;
    ObjectShadow* object = nullptr;  // null if there is none at that address
  };

  ObjectShadow& object_at(Address begin);                         // adds one if there is none
  std::pair<ObjectShadow*, std::uint64_t> find(Address address);  // the object, and the offset in it
  void report_unread(Address begin, const ObjectShadow& object);

  devices::CaseState& state_;
  Origins& origins_;
  std::map<Address, ObjectShadow> objects_;
  std::array<RecentObject, 8> recent_;  // what `shadow_for` has looked up, by a hash
  std::vector<UndefinedDownload> downloads_;
  std::uint64_t launch_ = 0;
  Provenance library_cause_;  // of the undefined byte that a stand-in has read last
};

}  // namespace warpdiff::checks::definedness
