// The marks of global memory, and what becomes of them on the host's side.
#pragma once

#include <map>

#include "devices/sim/checks/definedness/origins.hpp"

namespace warpdiff::checks::definedness {

class Results {
 public:
  Results(devices::CaseState& state, Origins& origins) : state_(state), origins_(origins) {}

  void begin_case() { downloads_.clear(); }
  void end_case();
  void begin_launch() { ++launch_; }

  void allocate(Address begin, std::size_t size) { objects_[begin].marks.reset(size); }
  void release(Address begin);
  void define(Address to, std::size_t size);
  void copy(const sim::GlobalObject& into, Address to, Address from, std::size_t size);
  void download(ByteView host, Address from);
  bool trace_mismatch(ByteView wrong);

  // For kernels. Null while all of the object has always been defined.
  MemoryMarks* marks_for(const sim::Accesses& accesses);
  void store_undefined(const sim::Target& target, std::uint64_t offset, unsigned size, Mark mark);
  void reach_host(Source source);

 private:
  struct Object {
    MemoryMarks marks;
    std::uint64_t unread_since = 0;  // the launch that left a result from unwritten input, if nobody has read it yet
  };

  // Undefined bytes in host memory.
  struct Download {
    ByteView host;
    Source source;
  };

  std::pair<Object*, std::uint64_t> find(Address address);  // and the offset in it
  void report_unread(const Object& object);

  devices::CaseState& state_;
  Origins& origins_;
  std::map<Address, Object> objects_;
  std::vector<Download> downloads_;
  std::uint64_t launch_ = 0;
};

}  // namespace warpdiff::checks::definedness
