#include "harness/target/huge_arrays.hpp"

#include <sys/mman.h>

#include "devices/budget_pause.hpp"
#include "support/lazy_pages.hpp"
#include "support/text.hpp"

namespace warpdiff::harness {

void require_possible_size(CaseRun& run, const input::Domain& domain) {
  const bool is_too_large = domain.shape == input::Shape::array && domain.min_size <= std::size_t{INT64_MAX} &&
                            domain.min_size > input::kMaxRecipeBytes / input::size_of(domain.type);
  if (is_too_large && run.state().device_kind == DeviceKind::sim &&
      run.state().options.most_huge_work != devices::kUnlimitedWork)
    devices::refuse_huge_memory(run.state(), "");
}

void require_work_for_bytes(CaseRun& run, std::size_t size) {
  constexpr std::size_t kBytesForUnitOfWork = 4;
  devices::CaseState& state = run.state();
  // Shrinking pauses the budget. It gets no work if its finding had none charged, and must then run every candidate.
  const std::uint64_t most_work = state.options.most_huge_work;
  const bool is_candidate = BudgetPause::is_active() && most_work != 0 && most_work != devices::kUnlimitedWork;
  if ((state.options.is_first_run_of_mutant || is_candidate) && state.device_kind == DeviceKind::sim &&
      !run.target().is_never_huge && !state.huge.is_huge && size <= kHugeBytes)
    devices::require_work(state, size / kBytesForUnitOfWork);
}

bool copy_huge_array(CaseRun& run, const input::Value& array, void* destination, detail::MakeRoom make_room) {
  devices::CaseState& state = run.state();
  if (state.device_kind != DeviceKind::sim || array.type.scalar == input::Scalar::character) return false;
  const Limits& limits = run.settings().limits;
  const std::size_t element_size = input::size_of(array.type);
  const std::size_t bytes = array.size() * element_size;
  // A string is written when it is made, and any pattern but a repeat when it is expanded.
  std::size_t written = array.type.scalar == input::Scalar::text ? bytes : 0;
  for (const input::Segment& segment : array.recipe)
    written += segment.pattern != input::Pattern::repeat ? segment.count * element_size : 0;
  const bool is_past_limit = bytes > limits[kMaxDrawSize];
  const std::string what = fmt::format("the draw {} has {}", quote(array.name), count_of(bytes, "byte"));
  if (!can_allocate(bytes) || (is_past_limit && written > limits[kMaxDrawSize])) {
    devices::refuse_huge_memory(
        state, is_past_limit ? describe_excess(limits, kMaxDrawSize, what) : what + ", and the host is out of memory");
  }
  if (!std::exchange(state.huge.is_huge, true)) state.result.huge_work = 0;  // it was only an estimate
  if (is_past_limit) devices::note_past_limit(state, limits, kMaxDrawSize);

  auto* next = static_cast<std::uint8_t*>(make_room(destination, array.size()));
  const bool is_lazy = has_own_mapping(next, bytes);
  if (is_lazy) run.note_lazy_array({next, bytes});
  if (!is_lazy && is_past_limit) devices::refuse_huge_memory(state, describe_excess(limits, kMaxDrawSize, what));
  for (const input::Segment& segment : array.recipe) {
    const std::span<std::uint8_t> part(next, segment.count * element_size);
    if (is_lazy && segment.pattern == input::Pattern::repeat) {
      fill_lazily(part, segment.elements, segment.skip * element_size);
    } else {
      input::expand(array.type, input::Recipe{segment}, next);
    }
    next += part.size();
  }
  return true;
}

bool fill_huge_buffer(CaseRun& run, Address address, std::size_t size, ByteView element) {
  // An observer would record all that is uploaded.
  if (size <= kHugeBytes || run.state().device_kind != DeviceKind::sim || run.observer() != nullptr) return false;
  const auto unmap = [size](std::uint8_t* bytes) { munmap(bytes, size); };
  const std::unique_ptr<std::uint8_t, decltype(unmap)> repeats(map_zeros(size), unmap);
  if (repeats == nullptr) return false;
  fill_lazily({repeats.get(), size}, element);
  run.session().submit(Upload{.to = address, .from = {repeats.get(), size}});
  return true;
}

}  // namespace warpdiff::harness
