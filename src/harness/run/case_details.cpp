#include "harness/run/case_details.hpp"

#include <cstring>
#include <type_traits>
#include <utility>

namespace warpdiff::harness {
namespace {

// Calls `visit` on each member that is a number, and `visit_vector` on each vector. Both travel as their bytes, since
// a search starts hundreds of fresh processes a second.
template <class Result, class Visit, class VisitVector>
void for_each_number(Result& result, Visit visit, VisitVector visit_vector) {
  auto& coverage = result.coverage;
  auto& obstacles = result.obstacles;
  for (auto* flag : {&result.stopped, &result.tainted, &result.is_hang_proven, &result.ran_instrumented,
                     &result.has_unchecked_overlap, &result.has_hidden_overlap, &result.has_protected_shared_page,
                     &result.may_depend_on_poison, &obstacles.may_draw_huge_array, &obstacles.has_huge_buffer,
                     &obstacles.has_changed_state, &obstacles.has_left_memory, &obstacles.has_kept_memory,
                     &obstacles.uses_variable, &result.is_left_early}) {
    visit(*flag);
  }
  visit(result.huge_work);
  visit(coverage.tolerance_share);
  visit_vector(coverage.device_hits);
  visit_vector(coverage.host_hits);
  visit_vector(coverage.operands);
}

}  // namespace

protocol::CaseDetails details_of(const CaseResult& result) {
  protocol::CaseDetails details{.shared_state = result.obstacles.shared_state,
                                .needs_shipped_code = result.obstacles.needs_shipped_code};
  if (result.suspected_read) details.suspected_read = *result.suspected_read;
  const auto write = [&]<class T>(const T& number) {
    static_assert(std::is_trivially_copyable_v<T>);
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(&number);
    details.numbers.insert(details.numbers.end(), bytes, bytes + sizeof number);
  };
  for_each_number(result, write, [&](const auto& items) {
    write(items.size());
    for (const auto& item : items) write(item);
  });
  return details;
}

void add_details(protocol::CaseDetails details, CaseResult& result) {
  result.obstacles.shared_state = std::move(details.shared_state);
  result.obstacles.needs_shipped_code = std::move(details.needs_shipped_code);
  if (details.suspected_read) result.suspected_read = std::make_shared<Finding>(std::move(*details.suspected_read));
  const std::uint8_t* next = details.numbers.data();
  const auto read = [&](auto& number) {
    std::memcpy(&number, next, sizeof number);
    next += sizeof number;
  };
  for_each_number(result, read, [&](auto& items) {
    std::size_t size = 0;
    read(size);
    items.resize(size);
    for (auto& item : items) read(item);
  });
}

}  // namespace warpdiff::harness
