#include "devices/sim/checks/definedness/origins.hpp"

#include <fmt/format.h>

#include <utility>

#include "devices/sim/checks/locations.hpp"
#include "devices/sim/checks/taint/reach.hpp"
#include "results/findings/source_place.hpp"

namespace warpdiff::checks::definedness {

void Origins::begin_case() {
  ++case_number_;
  deferred_warnings_.clear();
}

void Origins::end_case() {
  for (const auto& [origin, branch] : deferred_warnings_) {
    const Provenance provenance{.origin = origin};
    if (is_reported(provenance)) continue;
    warn(provenance, fmt::format("decides a branch at {}; a store, atomic, assert or printf under that branch has a "
                                 "further condition, and did not run in this case",
                                 describe_position(branch)));
  }
  deferred_warnings_.clear();
}

template <class Describe>
Provenance Origins::add(OriginsByOp& known_origins, const sim::ThreadSite& site, bool is_from_global_memory,
                        Describe describe, bool is_from_gap) {
  const auto [known, is_new] = known_origins.try_emplace(site.op, std::min(origins_.size(), kMaxOrigins - 1));
  if (is_new) {
    origins_.resize(known->second + 1);
    origins_.back() = {.place = site.place(), .is_from_library = site.kernel->is_from_library(*site.op)};
  }
  OriginLoad& origin = origins_[known->second];
  if (origin.case_number != case_number_) {
    origin.case_number = case_number_;
    origin.what = describe(warpdiff::describe(*site.launch, site.thread));
    origin.is_from_global_memory = is_from_global_memory;
    origin.is_from_gap = is_from_gap;
  }
  origin.is_from_gap &= is_from_gap;
  return {.origin = known->second};
}

Provenance Origins::of_load(const sim::Accesses& accesses, unsigned lane) {
  const ptx::Access& access = accesses.op.access;
  const bool is_global = accesses.object.space == ptx::Space::global;
  const PlacedTensor* tensor = is_global ? devices::tensor_at(state_, accesses.object.begin) : nullptr;
  const bool is_from_gap =
      tensor != nullptr && tensor->first_gap(tensor->begin + accesses.offsets[lane], access.used_size);
  const auto describe_load = [&](const std::string& thread) {
    return fmt::format("{}-byte {} at {}, by {}, reads {} memory that nothing has written", access.size(),
                       access.kind == ptx::Access::kLoad ? "load" : "atomic",
                       describe_location(state_, accesses.object, accesses.offsets[lane]), thread,
                       ptx::name_of(accesses.object.space));
  };
  return add(by_op_, accesses.warp.site(accesses.op, lane), is_global, describe_load, is_from_gap);
}

Provenance Origins::of_product(const sim::ThreadSite& site, const sim::ResolvedObject& object, std::uint64_t offset) {
  return add(by_op_, site, /*is_from_global_memory=*/false, [&](const std::string& thread) {
    return fmt::format("a wgmma by {} reads {}, which is shared memory that nothing has written", thread,
                       describe_location(state_, object, offset));
  });
}

Provenance Origins::of_unwritten_register(const sim::ThreadSite& product) {
  return add(by_product_, product, /*is_from_global_memory=*/false, [&](const std::string& /*thread*/) {
    return fmt::format("an accumulator or a factor of the {} in {} comes from a register that nothing has written",
                       product.op->instruction->opcode, describe(*product.launch));
  });
}

Provenance Origins::of_shuffle(const sim::Op& op, const sim::Warp& warp, unsigned lane, unsigned absent_lane) {
  return add(by_op_, warp.site(op, lane), /*is_from_global_memory=*/false, [&](const std::string& thread) {
    return fmt::format("a shuffle by {} reads lane {}, which takes no part in it", thread, absent_lane);
  });
}

Provenance Origins::of_library_read(const sim::LibraryAccess& access, Address byte) {
  const auto what = [&] { return fmt::format("{} reads {}", access.call, access.operand); };
  const auto [known, is_new] =
      by_library_operand_.try_emplace({access.call, access.operand}, std::min(origins_.size(), kMaxOrigins - 1));
  if (is_new) {
    origins_.resize(known->second + 1);
    origins_.back() = {.place = named_place(what()), .is_from_global_memory = true};
  }
  OriginLoad& origin = origins_[known->second];
  if (std::exchange(origin.case_number, case_number_) != case_number_) {
    const sim::ResolvedObject object{.extent = access.object, .begin = access.object->begin};
    origin.what = fmt::format("{} at {}, which is global memory that nothing has written", what(),
                              describe_location(state_, object, byte - object.begin));
  }
  return {.origin = known->second};
}

void Origins::report(Provenance provenance, std::string_view consequence) {
  if (is_reported(provenance)) return;
  state_.report(finding_of(provenance, consequence));
  set_cause(provenance);
}

void Origins::report_use(Provenance provenance, const sim::ThreadSite& site, std::string_view use) {
  if ((*this)[provenance].is_only_possible_cause()) return offer_cause(provenance);
  if (is_steered_by_taint(state_, site)) return silence(provenance);
  if (!is_reported(provenance)) report(provenance, fmt::format("{} at {}", use, describe_position(site.place())));
}

void Origins::offer_cause(Provenance provenance) {
  const auto weight = [&](Provenance one) { return ((*this)[one].is_from_library ? 0 : 2) + one.is_computed; };
  if (!state_.result.suspected_read || weight(provenance) > weight(cause_)) set_cause(provenance);
}

void Origins::set_cause(Provenance provenance) {
  cause_ = provenance;
  state_.result.may_depend_on_poison = true;
  state_.result.suspected_read = std::make_shared<Finding>(finding_of(provenance, "changes the result"));
}

void Origins::lose_track(Provenance provenance, std::string_view where) {
  offer_cause(provenance);
  if (!state_.is_whole_program || (*this)[provenance].is_from_library || is_reported(provenance)) return;
  if (!lost_.emplace(unsigned{provenance.origin}, where).second) return;
  state_.result.note_unchecked(kUntracked,
                               fmt::format("the uninitialised value that is loaded at {} was not followed through {}",
                                           describe_position((*this)[provenance].place), where));
}

void Origins::note_untracked_read(const sim::ThreadSite& site, std::string_view memory) {
  state_.result.may_depend_on_poison = true;
  if (!state_.is_whole_program || !untracked_reads_.insert(site.op).second || site.kernel->is_from_library(*site.op))
    return;
  state_.result.note_unchecked(
      kUntracked, fmt::format("the load at {} seems to read {} that nothing wrote, whose bytes are not followed",
                              describe_position(site.place()), memory));
}

void Origins::silence(Provenance provenance) {
  if (!(*this)[provenance].is_from_library && !is_reported(provenance)) state_.result.silence(Kind::uninitialized_read);
}

void Origins::warn_in_whole_program(Provenance provenance, std::string_view consequence) {
  if (state_.is_whole_program) warn(provenance, consequence);
}

void Origins::defer_warning(Provenance provenance, const sim::ThreadSite& branch) {
  if (!deferred_warnings_.contains(provenance.origin)) deferred_warnings_[provenance.origin] = branch.place();
}

void Origins::warn(Provenance provenance, std::string_view consequence) {
  const OriginLoad& origin = (*this)[provenance];
  if (origin.is_from_library || state_.result.has(Kind::uninitialized_read, origin.place, /*is_warning=*/true)) {
    return;
  }
  Finding warning = finding_of(provenance, consequence);
  warning.is_warning = true;
  state_.report(std::move(warning));
}

Finding Origins::finding_of(Provenance provenance, std::string_view consequence) const {
  const OriginLoad& origin = (*this)[provenance];
  return {.kind = Kind::uninitialized_read,
          .place = origin.place,
          .message = fmt::format("{}; the value {}", origin.what, consequence),
          .is_in_global_memory = origin.is_from_global_memory};
}

}  // namespace warpdiff::checks::definedness
