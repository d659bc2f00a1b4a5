// Follows undefined bits through loads, stores and atomics: from memory into registers, and back.
#pragma once

#include "devices/sim/checks/definedness/global_shadows.hpp"
#include "devices/sim/checks/definedness/launch_shadows.hpp"
#include "devices/sim/checks/definedness/origins.hpp"

namespace warpdiff::checks::definedness {

class AccessTracker {
 public:
  AccessTracker(Origins& origins, GlobalShadows& global, LaunchShadows& shadows)
      : origins_(origins), global_(global), shadows_(shadows) {}

  // The events of sim::Observer with these names.
  void on_access(const sim::Accesses& accesses);
  void on_print(const sim::Accesses& accesses);
  void on_out_of_bounds_access(const sim::BadAccess& access);

 private:
  void follow(const sim::Accesses& accesses, MemoryShadow* memory);
  MemoryShadow* private_memory_of(const sim::Accesses& accesses);
  void report_address(const sim::ThreadSite& site, const Shadow& address);
  MemoryShadow* memory_of(const sim::Accesses& accesses);
  std::uint64_t offset_of(const sim::Accesses& accesses, unsigned lane) const;
  template <class Visit>
  void for_each_range(const sim::Accesses& accesses, const MemoryShadow& memory, Visit visit) const;
  void look_for_poison(const sim::Accesses& accesses);
  bool follow_if_defined(const sim::Accesses& accesses, MemoryShadow* memory);
  Shadow read(const sim::Accesses& accesses, const MemoryShadow& memory, unsigned lane, unsigned skip, unsigned size);
  void load(const sim::Accesses& accesses, const MemoryShadow* memory, unsigned lane);
  void store(const sim::Accesses& accesses, MemoryShadow* memory, unsigned lane);

  Origins& origins_;
  GlobalShadows& global_;
  LaunchShadows& shadows_;
};

}  // namespace warpdiff::checks::definedness
