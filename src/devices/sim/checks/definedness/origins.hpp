// The origins of undefined values, which are the loads that first read unwritten memory, and the findings that name
// them.
#pragma once

#include <map>
#include <set>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "devices/device.hpp"
#include "devices/sim/checks/definedness/shadow.hpp"
#include "devices/sim/execute/warp.hpp"

namespace warpdiff::checks::definedness {

class Origins {
 public:
  struct OriginLoad {
    Place place;
    std::string what;  // describes the load's first such read in this case
    bool is_from_library = false;
    bool is_from_global_memory = false;
    bool is_from_gap = false;  // of a tensor
    std::uint64_t case_number = 0;

    // A library knows better than this check which of its own values are garbage. A gap stands for another tensor's
    // data, which a loop around atomicCAS may compare. So only a result that changes proves such a load wrong.
    bool is_only_possible_cause() const { return is_from_library || is_from_gap; }
  };

  // The reason, for CaseResult::note_unchecked.
  static constexpr std::string_view kUntracked = "untracked-uninitialized-data";

  explicit Origins(devices::CaseState& state) : state_(state) {}

  void begin_case();
  void end_case();
  const OriginLoad& operator[](Provenance provenance) const { return origins_[provenance.origin]; }

  Provenance of_load(const sim::Accesses& accesses, unsigned lane);
  Provenance of_product(const sim::ThreadSite& site, const sim::ResolvedObject& object, std::uint64_t offset);
  Provenance of_unwritten_register(const sim::ThreadSite& product);
  Provenance of_shuffle(const sim::Op& op, const sim::Warp& warp, unsigned lane, unsigned absent_lane);
  Provenance of_library_read(const sim::LibraryAccess& access, Address byte);

  // `consequence` completes "the value ...".
  void report(Provenance provenance, std::string_view consequence);
  // Reports a use at another place than the load. `use` is worded like `consequence`.
  void report_use(Provenance provenance, const sim::ThreadSite& site, std::string_view use);
  bool is_reported(Provenance provenance) const {
    return state_.result.has(Kind::uninitialized_read, (*this)[provenance].place);
  }

  // The value may change the case's result. If running the case with other poisons shows that it does, the cause
  // becomes the finding. `offer_cause` replaces an earlier cause only if this one is likelier, and `set_cause` always
  // does.
  void offer_cause(Provenance provenance);
  void set_cause(Provenance provenance);

  // The value goes where it is not followed, `where` being such as "the stack". It becomes a possible
  // cause. A whole program is not run again with other poisons, so its result says that it was checked less.
  void lose_track(Provenance provenance, std::string_view where);
  // Likewise for a load that has read the poison from `memory` which is not tracked.
  void note_untracked_read(const sim::ThreadSite& site, std::string_view memory);

  // The wrong data of a bad load or copy may have led to a use of the value, which is therefore not reported.
  void silence(Provenance provenance);

  // A whole program is not run again with other poisons, so it gets a warning instead.
  void warn_in_whole_program(Provenance provenance, std::string_view consequence);

  // The value has decided a branch that could lead to a visible effect. That becomes a warning at the end of the case,
  // unless the origin has a finding by then.
  void defer_warning(Provenance provenance, const sim::ThreadSite& branch);

 private:
  using OriginsByOp = std::unordered_map<const sim::Op*, std::uint16_t>;

  static constexpr std::size_t kMaxOrigins = 1 << 14;

  template <class Describe>
  Provenance add(OriginsByOp& known_origins, const sim::ThreadSite& site, bool is_from_global_memory, Describe describe,
                 bool is_from_gap = false);
  Finding finding_of(Provenance provenance, std::string_view consequence) const;
  void warn(Provenance provenance, std::string_view consequence);

  devices::CaseState& state_;
  std::vector<OriginLoad> origins_{1};  // never cleared, since memory and its shadow may outlive a case
  OriginsByOp by_op_;
  OriginsByOp by_product_;  // for its registers; a wgmma also reads memory
  std::map<std::pair<const char*, const char*>, std::uint16_t> by_library_operand_;
  std::uint64_t case_number_ = 1;
  Provenance cause_;
  std::map<std::uint16_t, Place> deferred_warnings_;  // the first branch that each origin decided
  // What a whole program's result has been told of.
  std::set<std::pair<unsigned, std::string_view>> lost_;
  std::set<const sim::Op*> untracked_reads_;
};

}  // namespace warpdiff::checks::definedness
