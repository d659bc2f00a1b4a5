// Reports accesses that are out of bounds or misaligned, in every state space, texture fetches that may be stale, and
// offsets that wrap after 32 bits.
#include <fmt/format.h>

#include "devices/faults.hpp"
#include "devices/sim/checks/checks.hpp"
#include "devices/sim/checks/stale_fetches.hpp"
#include "devices/sim/checks/wraps/wrap_check.hpp"
#include "devices/sim/memory/cluster_addresses.hpp"
#include "support/text.hpp"

namespace warpdiff::checks {
namespace {

// For an address that would lie next to a shared variable, were it not for the rank in it.
std::optional<std::string> describe_wrong_rank(const sim::BadAccess& access) {
  const sim::LaunchState& launch = access.warp.state();
  if (access.nearest != nullptr || !launch.kernel.uses_cluster ||
      access.address - sim::kSharedWindow >= sim::kWindowSize)
    return std::nullopt;
  const Address in_first_block = sim::address_in_rank(launch.kernel, access.address, 0);
  const sim::PrivateObject* variable = launch.kernel.shared.nearest(in_first_block);
  if (variable == nullptr) return std::nullopt;
  const unsigned rank = sim::rank_of_address(launch.kernel, access.address);
  const std::string why = rank >= launch.cluster_size ? "the cluster has only " + count_of(launch.cluster_size, "block")
                                                      : "the instruction reaches only its own block's shared memory";
  return fmt::format("{} in the block of rank {}, although {}", variable->name, rank, why);
}

class AccessCheck : public sim::Observer {
 public:
  explicit AccessCheck(devices::CaseState& state) : state_(state) {}

  void on_out_of_bounds_access(const sim::BadAccess& access) override { report(Kind::out_of_bounds, access); }

  void on_misaligned_access(const sim::BadAccess& access) override { report(Kind::misaligned_access, access); }

  void on_launch(const sim::LaunchState& launch) override { stale_fetches_.begin_launch(launch); }
  bool follows_threads() const override { return false; }
  bool follows_data() const override { return stale_fetches_.are_possible(); }
  void on_access(const sim::Accesses& accesses) override { stale_fetches_.note(accesses, state_); }

  bool on_sample(const sim::LaunchState& launch) override {
    wraps_.begin_sample(launch);
    return true;
  }
  void on_sampled_step(const sim::Op& op, sim::Warp& warp, sim::LaneMask lanes) override {
    wraps_.note_step(op, warp, lanes);
  }
  void on_long_launch() override { wraps_.report(); }

 private:
  void report(Kind kind, const sim::BadAccess& access) {
    const sim::ThreadSite& site = access.site;
    if (state_.result.has(kind, site.place())) return;
    Finding finding =
        devices::bad_access(kind, site.place(), site.op->access, describe(access), *site.launch, site.thread);
    if (const std::string wrap = wraps_.explain(access); !wrap.empty() && kind == Kind::out_of_bounds)
      finding.message += "; " + wrap;
    state_.report(std::move(finding));
  }

  std::string describe(const sim::BadAccess& access) const {
    const Extent* nearest = access.nearest;
    if (nearest != nullptr && nearest->name.empty()) nearest = state_.allocations.containing(nearest->begin, 0);
    const ptx::Space space = access.site.op->access.space;
    if (const auto text = describe_wrong_rank(access)) return *text;
    if (nearest == nullptr && sim::window_of(space) != 0) return "an address far from any variable";
    return devices::describe_address(state_, access.address, nearest);
  }

  devices::CaseState& state_;
  StaleFetches stale_fetches_;
  wraps::WrapCheck wraps_{state_};
};

}  // namespace

std::unique_ptr<sim::Observer> make_access_check(devices::CaseState& state) {
  return std::make_unique<AccessCheck>(state);
}

}  // namespace warpdiff::checks
