#include "runtime/faults.hpp"

#include <fmt/format.h>

#include "support/text.hpp"

namespace warpdiff::runtime {

Place kernel_place(const Kernel& kernel) { return named_place(short_function_name(kernel.name)); }

Finding bad_access(Kind kind, const Place& place, const ptx::Access& access, std::string_view where,
                   const Launch& launch, ThreadIndex thread) {
  constexpr std::array<std::string_view, 3> kVerbs{"load", "store", "atomic"};
  const bool names_space = access.space != ptx::Space::generic && access.space != ptx::Space::global;
  return {kind, place,
          fmt::format("{}-byte {}{} at {}, by {}", access.size(),
                      names_space ? fmt::format("{} ", ptx::name_of(access.space)) : "", kVerbs[access.kind], where,
                      describe(launch, thread))};
}

Finding failed_assertion(const Place& place, const Launch& launch, ThreadIndex thread) {
  return {Kind::assertion, place, "an assertion or a trap stopped " + describe(launch, thread)};
}

Finding endless_loop(const Place& loop, std::uint32_t max_iterations, const Launch& launch, ThreadIndex thread) {
  Place place = loop;
  place.key = kernel_place(*launch.kernel).key;
  return {Kind::hang, place,
          fmt::format("{} was still looping after {} (--max-iterations raises the limit)", describe(launch, thread),
                      count_of(max_iterations, "iteration"))};
}

}  // namespace warpdiff::runtime
