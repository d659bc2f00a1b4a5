#include "devices/sim/execute/sample.hpp"

#include <sys/mman.h>

#include "devices/sim/memory/memory_access.hpp"

namespace warpdiff::sim {
namespace {

// Reading a page that `fill_lazily` has filled maps its neighbours too, and they all count as the process's memory.
// Writing it maps only that page. A system that lacks this advice refuses it, which does no harm.
void map_page_alone(std::uint8_t* page) {
  constexpr int kPopulateWrite = 23;  // MADV_POPULATE_WRITE, of Linux 5.14
  madvise(page, devices::kWorkPageBytes, kPopulateWrite);
}

}  // namespace

Sample::Sample(LaunchState& state)
    : state_(state), case_(*state.case_state), announced_all_steps_(std::exchange(state.announces_all_steps, true)) {
  state.sample = this;
  for (const auto& observer : state.observers) {
    if (observer->on_sample(state)) observers_.push_back(observer.get());
  }
}

Sample::~Sample() { stop_following(); }

void Sample::stop_following() {
  state_.sample = nullptr;
  state_.announces_all_steps = announced_all_steps_;
  case_.result.huge_work += std::exchange(uncharged_, 0);
}

void Sample::note_step(const Op& op, Warp& warp, LaneMask lanes) {
  constexpr std::uint64_t kWorkBetweenChecks = devices::kFreeWork / 16;
  const LaneMask active = op.is_guarded ? lanes & warp.predicate(op.guard) : lanes;
  ++work_;
  ++uncharged_;
  if (uncharged_ >= kWorkBetweenChecks) charge();
  if (active == 0) return;
  if (op.role == Role::access) touch_pages(op, warp, active);
  for (Observer* observer : observers_) observer->on_sampled_step(op, warp, active);
}

void Sample::run_prologue(std::span<const Op> ops, Warp& warp) {
  for (const Op& op : ops) {
    for (Observer* observer : observers_) observer->on_sampled_step(op, warp, kAllLanes);
    op.run(op, warp, kAllLanes);
  }
}

void Sample::touch_pages(const Op& op, Warp& warp, LaneMask lanes) {
  if (window_of(op.access.space) != 0 || op.registers[0].size != sizeof(Address)) return;
  const Address* bases = warp.values<Address>(op.registers[0]);
  Address latest_page = 0;  // its address on the device
  for_each_lane(lanes, [&](unsigned lane) {
    const Address address = bases[lane] + op.offset;
    if (address - latest_page < devices::kWorkPageBytes) return;
    const GlobalObject* object = state_.memory.objects().containing(address, 1);
    if (object == nullptr) return;
    latest_page = address - (address - object->begin) % devices::kWorkPageBytes;
    std::uint8_t* page = object->storage.get() + (latest_page - object->begin);
    if (!object->is_lazy() || !pages_.insert(page).second) return;
    map_page_alone(page);
    work_ += devices::kWorkOfPage;
    uncharged_ += devices::kWorkOfPage;
  });
}

std::uint64_t Sample::work_left(std::uint64_t done, std::uint64_t total) const {
  constexpr std::uint64_t kMostWork = std::uint64_t{1} << 56;
  return static_cast<std::uint64_t>(std::min<__uint128_t>(__uint128_t{work_} * (total - done) / done, kMostWork));
}

bool Sample::announce_if_long(std::uint64_t work_left) {
  if (case_.result.huge_work + uncharged_ + work_left <= devices::kFreeWork) return false;
  for (Observer* observer : observers_) observer->on_long_launch();
  return true;
}

void Sample::charge() {
  // No more than kMostBlocks have started, so the rest of the launch will cost at least this.
  const std::uint64_t least_left = expected_blocks_ != 0 ? work_left(kMostBlocks, expected_blocks_) : 0;
  if (announce_if_long(least_left)) devices::stop_if_failed(case_);
  devices::require_work(case_, std::exchange(uncharged_, 0));
}

void Sample::after_highest_blocks(std::uint64_t done, std::uint64_t total) {
  if (announce_if_long(work_left(done, total))) devices::stop_if_failed(case_);
}

void Sample::after_lowest_blocks(std::uint64_t done, std::uint64_t total) {
  expected_blocks_ = 0;
  const std::uint64_t left = work_left(done, total);
  if (!announce_if_long(left)) return;
  stop_following();
  devices::require_work(case_, left);
}

}  // namespace warpdiff::sim
