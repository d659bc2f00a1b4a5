// Reports stores into the gaps of a tensor. Loads need no check here, since a gap counts as unwritten.
#include <fmt/format.h>

#include "devices/faults.hpp"
#include "devices/sim/checks/checks.hpp"
#include "devices/sim/execute/warp.hpp"
#include "devices/tensors.hpp"

namespace warpdiff::checks {
namespace {

class GapCheck : public sim::Observer {
 public:
  explicit GapCheck(devices::CaseState& state) : state_(state) {}

  bool follows_threads() const override { return false; }
  bool follows_data() const override {
    return std::any_of(state_.tensors.begin(), state_.tensors.end(), std::mem_fn(&PlacedTensor::has_gaps));
  }

  void on_access(const sim::Accesses& accesses) override {
    const ptx::Access& access = accesses.op.access;
    if (access.kind == ptx::Access::kLoad || accesses.object.space != ptx::Space::global) return;
    const PlacedTensor* tensor = devices::tensor_at(state_, accesses.object.begin);
    if (tensor == nullptr || !tensor->has_gaps()) return;
    if (accesses.shape != nullptr && !tensor->first_gap(tensor->begin + accesses.offsets.origin(),
                                                        std::uint64_t{accesses.shape->highest} + access.used_size))
      return;
    bool is_reported = false;
    sim::for_each_lane(accesses.lanes, [&](unsigned lane) {
      if (is_reported) return;
      const std::optional<Address> gap = written_gap(*tensor, accesses, lane);
      is_reported = gap.has_value();
      if (gap) report(*tensor, accesses.warp.site(accesses.op, lane), *gap);
    });
  }

  void on_upload(Address to, std::size_t size) override { check_command("a copy or a fill", to, size); }
  void on_copy(const sim::GlobalObject& /*into*/, Address to, Address /*from*/, std::size_t size) override {
    check_command("a copy", to, size);
  }
  void on_library_write(const sim::LibraryAccess& access) override {
    check_command(access.call, access.address, access.size);
  }

 private:
  // An atomic on a small element may have to take its whole word, and then leaves the other bytes as they are.
  static std::optional<Address> written_gap(const PlacedTensor& tensor, const sim::Accesses& accesses, unsigned lane) {
    const std::uint64_t offset = accesses.offsets[lane];
    const Address address = tensor.begin + offset;
    const std::size_t size = std::min<std::size_t>(accesses.op.access.used_size, tensor.size - offset);
    if (accesses.op.access.kind == ptx::Access::kAtomic && size > tensor.element_size)
      return tensor.first_changed_gap(address, {accesses.object.storage + offset, size});
    return tensor.first_gap(address, size);
  }

  void report(const PlacedTensor& tensor, const sim::ThreadSite& site, Address gap) {
    const Place identity = tensor.gap_place();
    if (state_.result.has(Kind::out_of_bounds, identity)) return;
    state_.report(devices::bad_access(Kind::out_of_bounds, identified_as(site.place(), identity), site.op->access,
                                      devices::describe_gap(tensor, gap), *site.launch, site.thread));
  }

  void check_command(std::string_view what, Address to, std::size_t size) {
    if (state_.tensors.empty()) return;
    const Extent* allocation = state_.allocations.containing(to, size);
    const PlacedTensor* tensor = allocation != nullptr ? devices::tensor_at(state_, allocation->begin) : nullptr;
    const std::optional<Address> gap = tensor != nullptr ? tensor->first_gap(to, size) : std::nullopt;
    if (!gap) return;
    state_.report({.kind = Kind::out_of_bounds,
                   .place = tensor->gap_place(),
                   .message = fmt::format("{} writes {}", what, devices::describe_gap(*tensor, *gap)),
                   .side = Side::host});
  }

  devices::CaseState& state_;
};

}  // namespace

std::unique_ptr<sim::Observer> make_gap_check(devices::CaseState& state) { return std::make_unique<GapCheck>(state); }

}  // namespace warpdiff::checks
