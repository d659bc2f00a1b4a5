#include "devices/sim/checks/definedness/origins.hpp"

#include <fmt/format.h>

#include <utility>

#include "devices/sim/checks/locations.hpp"
#include "results/findings/source_place.hpp"

namespace warpdiff::checks::definedness {

void Origins::begin_case() {
  ++case_number_;
  doubted_.clear();
}

void Origins::end_case() {
  for (const auto& [origin, branch] : std::exchange(doubted_, {})) {
    const Source source{.origin = origin};
    if (is_reported(source)) continue;
    warn(source, fmt::format("decides a branch at {}; what lies behind it has a further condition, and did not run",
                             describe_position(branch)));
  }
}

template <class Describe>
Source Origins::add(const sim::Site& site, bool is_from_global_memory, Describe describe) {
  constexpr std::size_t kMostOrigins = 1 << 14;
  const auto [known, is_new] = by_op_.try_emplace(site.op, std::min(origins_.size(), kMostOrigins - 1));
  if (is_new) {
    origins_.resize(known->second + 1);
    origins_.back() = {.place = site.place(), .is_from_library = site.program->is_from_library(*site.op)};
  }
  Origin& origin = origins_[known->second];
  if (std::exchange(origin.case_number, case_number_) != case_number_) {
    origin.what = describe(warpdiff::describe(*site.launch, site.thread));
    origin.is_from_global_memory = is_from_global_memory;
  }
  return {.origin = known->second};
}

Source Origins::of_load(const sim::Accesses& accesses, unsigned lane) {
  const ptx::Access& access = accesses.op.access;
  const bool is_global = accesses.target.space == ptx::Space::global;
  return add(accesses.warp.site(accesses.op, lane), is_global, [&](const std::string& thread) {
    return fmt::format("{}-byte {} at {}, by {}, reads {} memory that nothing has written", access.size(),
                       access.kind == ptx::Access::kLoad ? "load" : "atomic",
                       describe_location(state_, accesses.target, accesses.offsets[lane]), thread,
                       ptx::name_of(accesses.target.space));
  });
}

Source Origins::of_shuffle(const sim::Op& op, const sim::Warp& warp, unsigned lane, unsigned absent_lane) {
  return add(warp.site(op, lane), /*is_from_global_memory=*/false, [&](const std::string& thread) {
    return fmt::format("a shuffle by {} reads lane {}, which takes no part in it", thread, absent_lane);
  });
}

void Origins::report(Source source, std::string_view consequence) {
  // A made-up value may have become an index.
  if (state_.result.tainted || is_reported(source)) return;
  state_.report(finding_of(source, consequence));
  accuse(source);
}

void Origins::suspect(Source source) {
  const auto weight = [&](Source one) { return ((*this)[one].is_from_library ? 0 : 2) + one.is_computed; };
  if (!state_.result.suspected_read || weight(source) > weight(suspected_)) accuse(source);
}

void Origins::accuse(Source source) {
  suspected_ = source;
  state_.result.may_depend_on_poison = true;
  state_.result.suspected_read = finding_of(source, "changes the result");
}

void Origins::warn_if_untried(Source source, std::string_view consequence) {
  if (state_.is_whole_program) warn(source, consequence);
}

void Origins::doubt(Source source, const sim::Site& branch) {
  if (!doubted_.contains(source.origin)) doubted_[source.origin] = branch.place();
}

void Origins::warn(Source source, std::string_view consequence) {
  const Origin& origin = (*this)[source];
  if (origin.is_from_library || state_.result.tainted ||
      state_.result.has(Kind::uninitialized_read, origin.place, /*is_warning=*/true)) {
    return;
  }
  Finding warning = finding_of(source, consequence);
  warning.is_warning = true;
  state_.report(std::move(warning));
}

Finding Origins::finding_of(Source source, std::string_view consequence) const {
  const Origin& origin = (*this)[source];
  return {.kind = Kind::uninitialized_read,
          .place = origin.place,
          .message = fmt::format("{}; the value {}", origin.what, consequence),
          .is_in_global_memory = origin.is_from_global_memory};
}

}  // namespace warpdiff::checks::definedness
