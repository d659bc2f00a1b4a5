#include "devices/sim/checks/wraps/wrap_check.hpp"

#include <fmt/format.h>

#include "devices/faults.hpp"
#include "devices/sim/memory/memory_access.hpp"
#include "results/findings/source_place.hpp"

namespace warpdiff::checks::wraps {
namespace {

// Such as "2147483648 became -2147483648".
std::string describe_change(const ExactValue& value) {
  const std::int64_t exact = value.cause().exact;
  if (value.is_read_as_unsigned) return fmt::format("{} became {}", exact, static_cast<std::uint32_t>(exact));
  return fmt::format("{} became {}", exact, static_cast<std::int32_t>(exact));
}

// The lanes whose wrapped values have not been reduced, as a hash would be.
sim::LaneMask offset_lanes(const ExactValues::Register& reg, sim::LaneMask lanes) {
  return sim::lanes_where([&](unsigned lane) { return !reg.values[lane].is_reduced; }) & reg.lanes & lanes;
}

// The threads past the end of the data would have been turned away, had their index not wrapped. So an exact address a
// little past an object neither shows nor rules out that the value is an offset.
bool is_just_past_object(const sim::GlobalMemory& memory, Address address) {
  constexpr std::uint64_t kShareOfSize = 32;
  const sim::GlobalObject* object = memory.objects().nearest(address);
  return object != nullptr && address >= object->begin && object->distance_to(address) <= object->size / kShareOfSize;
}

// The compiler turns a mask of 32 bits, or a remainder by 2^32, into the very code of a wrap. Only the source shows it.
bool may_reduce_on_purpose(const Place& place) {
  const std::string& text = place.text;
  for (std::size_t at = text.find_first_of("%&"); at != std::string::npos; at = text.find_first_of("%&", at + 1)) {
    const std::size_t before = at == 0 ? std::string::npos : text.find_last_not_of(' ', at - 1);
    if (before == std::string::npos || text[at + 1] == '&') continue;
    const auto last = static_cast<unsigned char>(text[before]);
    if (std::isalnum(last) != 0 || last == '_' || last == ')' || last == ']') return true;
  }
  return false;
}

}  // namespace

// The compiler may move a product out of its loop, to a line that has no arithmetic. The line of its use is better
// then.
const Place& WrapCheck::place_of_wrap(const sim::Op& cause, const sim::Op& use) const {
  const Place& place = launch_->kernel.place_of(cause);
  const bool is_moved = !place.text.empty() && place.text.find_first_of("*+-<") == std::string::npos &&
                        cause.instruction->opcode != "cvt";
  return is_moved ? launch_->kernel.place_of(use) : place;
}

void WrapCheck::begin_sample(const sim::LaunchState& launch) {
  launch_ = &launch;
  values_.begin_launch(launch.kernel);
  uses_.clear();
  of_earlier_launches_ = state_.huge.wrap_before_failure;
}

void WrapCheck::note_step(const sim::Op& op, sim::Warp& warp, sim::LaneMask lanes) {
  wrapped_access_ = nullptr;
  if (op.role == sim::Role::access) check_access(op, warp, lanes);
  if (op.role == sim::Role::comparison) check_comparison(op, warp, lanes);
  values_.follow(op, warp, lanes);
}

void WrapCheck::check_access(const sim::Op& op, sim::Warp& warp, sim::LaneMask lanes) {
  if (sim::window_of(op.access.space) != 0 || op.registers[0].size != sizeof(Address)) return;
  const ExactValues::Register* bases = values_.find(warp, op.registers[0]);
  if (bases == nullptr) return;
  wrapped_access_ = &op;
  addresses_ = *bases;
  Use& use = uses_[&op];
  const unsigned size = op.access.used_size;
  sim::for_each_lane(use.is_refuted ? 0 : offset_lanes(*bases, lanes), [&](unsigned lane) {
    const Address address = sim::address_in(op, warp, lane);
    const Address exact = sim::generic_address(op, static_cast<Address>(bases->values[lane].exact));
    const std::uint8_t* meant = launch_->memory.host_pointer(exact + op.access.used_offset, size);
    if (meant == nullptr) {
      if (!is_just_past_object(launch_->memory, exact)) refute(use);
      return;
    }
    const std::uint8_t* touched = launch_->memory.host_pointer(address + op.access.used_offset, size);
    const bool is_load = op.access.kind == ptx::Access::kLoad;
    if (use.cause != nullptr || touched == nullptr || (is_load && std::memcmp(touched, meant, size) == 0)) return;
    confirm(use, bases->values[lane], warp.site(op, lane),
            fmt::format("{} {} in place of {}", is_load ? "loads" : "stores to", describe_address(address),
                        describe_address(exact)));
  });
}

// An int that has wrapped is a huge size_t, so a test against a count turns its thread away.
void WrapCheck::check_comparison(const sim::Op& op, sim::Warp& warp, sim::LaneMask lanes) {
  const sim::RegisterRef* end = op.registers.data() + op.register_count;
  const sim::RegisterRef* pair =
      std::find_if(op.registers.data(), end, [](sim::RegisterRef reg) { return reg.size == sizeof(std::uint64_t); });
  if (end - pair < 2) return;
  const ExactValues::Register* first = values_.find(warp, pair[0]);
  const ExactValues::Register* second = values_.find(warp, pair[1]);
  if ((first == nullptr) == (second == nullptr) || !op.instruction->has("u64")) return;
  const ExactValues::Register& indices = first != nullptr ? *first : *second;
  Use& use = uses_[&op];
  sim::for_each_lane(use.is_refuted ? 0 : offset_lanes(indices, lanes), [&](unsigned lane) {
    const std::uint64_t index = warp.get(pair[first != nullptr ? 0 : 1], lane);
    const std::uint64_t count = warp.get(pair[first != nullptr ? 1 : 0], lane);
    const auto exact = static_cast<std::uint64_t>(indices.values[lane].exact);
    // A grid's last blocks go a little past the count.
    if (count > state_.huge.largest_buffer || exact > count + count / 8) return refute(use);
    const bool is_order = !op.instruction->has("eq") && !op.instruction->has("ne");
    if (use.cause != nullptr || exact >= count || index <= count || !is_order) return;
    confirm(use, indices.values[lane], warp.site(op, lane),
            fmt::format("takes the index {} to be past the count {}", exact, count));
  });
}

void WrapCheck::refute(Use& use) {
  if (!std::exchange(use.is_refuted, true)) update_explanation();
}

void WrapCheck::confirm(Use& use, const ExactValue& value, const sim::ThreadSite& site, std::string_view effect) {
  use.cause = value.cause().op;
  use.wrap = describe_wrap(value, *site.op);
  use.effect =
      fmt::format("{} {}, at {}", describe(*site.launch, site.thread), effect, describe_position(site.place()));
  update_explanation();
}

void WrapCheck::update_explanation() {
  std::string& text = state_.huge.wrap_before_failure;
  text = of_earlier_launches_;
  for (const auto& [op, use] : uses_) {
    if (text.empty() && use.cause != nullptr && !use.is_refuted)
      text = fmt::format("before that, {}, so {}", use.wrap, use.effect);
  }
}

std::string WrapCheck::describe_wrap(const ExactValue& value, const sim::Op& use) const {
  return fmt::format("a 32-bit value wrapped at {} ({})", describe_position(place_of_wrap(*value.cause().op, use)),
                     describe_change(value));
}

std::string WrapCheck::describe_address(Address address) const {
  const Extent* allocation = state_.allocations.containing(address, 1);
  const Extent& object = allocation != nullptr ? *allocation : *launch_->memory.objects().containing(address, 1);
  return fmt::format("{}+{}", object.name, address - object.begin);
}

std::string WrapCheck::explain(const sim::BadAccess& access) {
  const unsigned lane = access.site.thread.thread % kWarpSize;
  if (launch_ != &access.warp.state() || launch_->sample == nullptr || access.site.op != wrapped_access_ ||
      !sim::has_lane(addresses_.lanes, lane))
    return {};
  const ExactValue& base = addresses_.values[lane];
  const Address exact = sim::generic_address(*wrapped_access_, static_cast<Address>(base.exact));
  if (launch_->memory.objects().containing(exact, 1) == nullptr)
    return is_just_past_object(launch_->memory, exact) ? describe_wrap(base, *wrapped_access_) : "";
  return fmt::format("{}, without which the address would be {}", describe_wrap(base, *wrapped_access_),
                     describe_address(exact));
}

// A wrap that has led to another finding is not reported again.
void WrapCheck::report() {
  if (state_.has_failed()) return;
  for (const auto& [op, use] : uses_) {
    if (use.cause == nullptr || use.is_refuted) continue;
    const Place& place = place_of_wrap(*use.cause, *op);
    if (may_reduce_on_purpose(place) || may_reduce_on_purpose(launch_->kernel.place_of(*op))) continue;
    if (state_.result.has(Kind::wrapped_offset, place)) continue;
    state_.report(
        {.kind = Kind::wrapped_offset, .place = place, .message = fmt::format("{}, so {}", use.wrap, use.effect)});
  }
}

}  // namespace warpdiff::checks::wraps
