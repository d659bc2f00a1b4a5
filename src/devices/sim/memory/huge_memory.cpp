// The part of Simulator that allocates, fills and copies huge buffers, whose pages cost nothing until they are touched.
#include "devices/sim/simulator.hpp"
#include "support/lazy_pages.hpp"
#include "support/text.hpp"

namespace warpdiff::sim {

// Also for any allocation beside a huge one, since it may be the one that passes the limit.
void Simulator::allocate_beside_huge(const Allocate& allocate) {
  // The checks keep a bit for each 256 bytes, whether or not those are touched.
  constexpr std::uint64_t kMostBytesPastLimit = std::uint64_t{128} << 30;
  // A whole program is one case, so every launch after such a buffer would be slower.
  constexpr std::uint64_t kHugeBytesOfWholeProgram = INT32_MAX;
  devices::HugeCase& huge = state().huge;
  const bool is_host_visible = allocate.kind != MemoryKind::device;
  if (!huge.is_huge) state().result.huge_work = 0;  // it was only an estimate
  huge.is_huge |= allocate.size > (state().is_whole_program ? kHugeBytesOfWholeProgram : kHugeBytes);
  huge.largest_buffer = std::max<std::uint64_t>(huge.largest_buffer, allocate.size);
  huge.device_bytes += allocate.size;
  const bool may_pass_limit = !state().is_whole_program && !is_host_visible && huge.device_bytes <= kMostBytesPastLimit;
  try {
    if (memory_.has_room_for(allocate.size) || !may_pass_limit) {
      *allocate.address = memory_.allocate(allocate.size, is_host_visible);
    } else {
      *allocate.address = memory_.allocate_past_limit(allocate.size);
      devices::note_past_limit(state(), options_.limits, kMaxDeviceMemory);
    }
  } catch (const Error& failure) {
    devices::refuse_huge_memory(state(), failure.what());
  }
}

// A case that has been given the work for a long launch keeps its verdict.
void Simulator::charge_for_download(std::size_t size) {
  if (state().result.huge_work <= devices::kFreeWork || !state().huge.past_limit.empty())
    devices::require_work(state(), size / devices::kWorkPageBytes * devices::kWorkOfPage);
}

void Simulator::end_huge_case() {
  CaseResult& result = state().result;
  const std::string& past_limit = state().huge.past_limit;
  if (!past_limit.empty() && !result.discarded && !state().has_failed()) devices::cut_short(state(), past_limit);
  // The code that would have freed them has not run, and they must not take the room of later cases.
  if (result.is_left_early) memory_.stop_counting_lazy_objects();
}

bool Simulator::write_lazily(Address to, std::size_t size, const std::uint8_t* from, std::uint8_t byte) {
  const GlobalObject& object = *memory_.objects().containing(to, size);
  if (!object.is_lazy()) return false;
  const std::span<std::uint8_t> bytes(object.storage.get() + (to - object.begin), size);
  if (from == nullptr) {
    fill_lazily(bytes, {&byte, 1});
  } else if (std::less{}(from, bytes.data() + size) && std::less{}(bytes.data(), from + size)) {
    return false;
  } else {
    copy_lazily(bytes, from);
  }
  return true;
}

}  // namespace warpdiff::sim
