// The loads that have read what nothing wrote, and the findings that name them.
#pragma once

#include <map>
#include <unordered_map>

#include "devices/device.hpp"
#include "devices/sim/checks/definedness/marks.hpp"
#include "devices/sim/execute/warp.hpp"

namespace warpdiff::checks::definedness {

class Origins {
 public:
  struct Origin {
    Place place;
    std::string what;  // the case's first such read
    bool is_from_library = false;
    bool is_from_global_memory = false;
    std::uint64_t case_number = 0;
  };

  explicit Origins(devices::CaseState& state) : state_(state) {}

  void begin_case();
  void end_case();
  const Origin& operator[](Source source) const { return origins_[source.origin]; }

  Source of_load(const sim::Accesses& accesses, unsigned lane);
  Source of_shuffle(const sim::Op& op, const sim::Warp& warp, unsigned lane, unsigned absent_lane);

  // `consequence` completes "the value ...".
  void report(Source source, std::string_view consequence);
  bool is_reported(Source source) const { return state_.result.has(Kind::uninitialized_read, (*this)[source].place); }

  // The value may not matter. Other poisons will tell, and then this is the finding.
  void suspect(Source source);
  void accuse(Source source);                                         // in place of any earlier suspect
  void warn_if_untried(Source source, std::string_view consequence);  // a whole program gets no other poisons

  // It has decided a branch that might have led to an effect. A warning, unless the case reports it.
  void doubt(Source source, const sim::Site& branch);

 private:
  template <class Describe>
  Source add(const sim::Site& site, bool is_from_global_memory, Describe describe);
  Finding finding_of(Source source, std::string_view consequence) const;
  void warn(Source source, std::string_view consequence);

  devices::CaseState& state_;
  std::vector<Origin> origins_{1};  // they last as long as marks may, in memory that outlives its case
  std::unordered_map<const sim::Op*, std::uint16_t> by_op_;
  std::uint64_t case_number_ = 1;
  Source suspected_;
  std::map<std::uint16_t, Place> doubted_;  // the first branch of each origin
};

}  // namespace warpdiff::checks::definedness
