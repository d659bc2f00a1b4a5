#include "devices/faults.hpp"

#include <fmt/format.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "devices/tensors.hpp"
#include "devices/virtual_memory.hpp"
#include "results/findings/source_place.hpp"
#include "support/text.hpp"

namespace warpdiff::devices {
namespace {

// Writes the byte to a pipe, which fails where reading it directly would crash. It makes a raw system call, since a
// sanitizer would intercept write() and report the address.
bool is_readable_on_host(Address address) {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) return false;
  const bool is_readable = syscall(SYS_write, ends[1], address, 1UL) == 1;
  for (const int end : ends) close(end);
  return is_readable;
}

}  // namespace

std::string describe_address(const CaseState& state, Address address, const Extent* nearest) {
  constexpr std::uint64_t kNearFreed = 512;
  constexpr std::uint64_t kNearOnHost = 4096;
  constexpr Address kNearNull = 1 << 20;
  if (auto text = state.virtual_memory->describe_inaccessible(address)) return *text;
  // Nothing is near an access that is refused only for being a store.
  if (auto text = state.virtual_memory->describe_read_only(address); text && nearest == nullptr) return *text;
  const std::uint64_t distance = nearest != nullptr ? nearest->distance_to(address) : UINT64_MAX;
  for (auto freed = state.freed.rbegin(); freed != state.freed.rend(); ++freed) {
    if (freed->distance_to(address) >= std::min(distance, kNearFreed)) continue;
    return fmt::format("{}, after it was {}", freed->describe(address),
                       freed->kind == MemoryKind::registered ? "unregistered" : "freed");
  }
  // Avoid printing the address: host addresses and most device addresses change from run to run, and reports should
  // not.
  const Region region = state.device->region_of(address);
  if (region == Region::foreign && distance > kNearOnHost && is_readable_on_host(address)) {
    return "an address in host memory, which is neither pinned nor managed";
  }
  if (nearest != nullptr) return nearest->describe(address) + describe_in_tensor(state, *nearest, address);
  if (region == Region::of_earlier_case) {
    return "an address that was freed in an earlier case, by a call or as a Buffer of that case";
  }
  if (region == Region::own) return "an address far from any device allocation";
  if (address < kNearNull) return fmt::format("address {}, near null", address);
  return fmt::format("{:#x}, which is far from any device allocation", address);
}

Place kernel_place(const ptx::Kernel& kernel) { return place_of_kernel(kernel.name); }

Finding bad_access(Kind kind, const Place& place, const ptx::Access& access, std::string_view where,
                   const Launch& launch, ThreadIndex thread) {
  constexpr std::array<std::string_view, 3> kVerbs{"load", "store", "atomic"};
  const bool names_space = access.space != ptx::Space::generic && access.space != ptx::Space::global;
  return {.kind = kind,
          .place = place,
          .message = fmt::format("{}-byte {}{} at {}, by {}", access.size(),
                                 names_space ? fmt::format("{} ", ptx::name_of(access.space)) : "", kVerbs[access.kind],
                                 where, describe(launch, thread))};
}

Finding failed_assertion(const Place& place, const Launch& launch, ThreadIndex thread) {
  return {
      .kind = Kind::assertion, .place = place, .message = "an assertion or a trap stopped " + describe(launch, thread)};
}

Finding endless_loop(const Place& loop, std::optional<std::uint32_t> max_iterations, const Launch& launch,
                     ThreadIndex thread) {
  const Place place = identified_as(loop, kernel_place(*launch.kernel));
  if (!max_iterations) {
    return {.kind = Kind::hang,
            .place = place,
            .message = describe(launch, thread) + " was still looping, and always would: nothing changes any more"};
  }
  return {.kind = Kind::hang,
          .place = place,
          .message = fmt::format("{} was still looping after {} (--max-iterations raises the limit)",
                                 describe(launch, thread), count_of(*max_iterations, "iteration"))};
}

}  // namespace warpdiff::devices
