#include "devices/sim/decode/clock_registers.hpp"

#include <algorithm>
#include <unordered_set>

namespace warpdiff::sim {
namespace {

bool names_clock(const Op& op) {
  return std::ranges::any_of(op.instruction->operands,
                             [](const ptx::Operand& operand) { return clock_size(operand.name) != 0; });
}

void add_result_ids(const Op& op, std::vector<std::uint32_t>& ids) {
  for_each_register(op, [&](RegisterRef reg) {
    if (reg.is_result && reg.id != RegisterRef{}.id) ids.push_back(reg.id);
  });
}

// Which registers are computed from which, regardless of the order of the ops. A load computes from its address.
class RegisterUses {
 public:
  explicit RegisterUses(const DecodedKernel& kernel) : results_(kernel.register_count) {
    for (const Op& op : kernel.ops) {
      for_each_register(op, [&](RegisterRef source) {
        if (!source.is_result) add_result_ids(op, results_[source.id]);
      });
    }
  }

  const std::vector<std::uint32_t>& results_of(std::uint32_t id) const { return results_[id]; }

  // These registers, and all that are computed from them.
  std::unordered_set<std::uint32_t> reached_from(std::vector<std::uint32_t> pending) const {
    std::unordered_set<std::uint32_t> reached;
    while (!pending.empty()) {
      const std::uint32_t id = pending.back();
      pending.pop_back();
      if (reached.insert(id).second) pending.insert(pending.end(), results_[id].begin(), results_[id].end());
    }
    return reached;
  }

 private:
  std::vector<std::vector<std::uint32_t>> results_;  // by the id of a source
};

}  // namespace

std::vector<std::uint32_t> find_clock_registers(const DecodedKernel& kernel) {
  std::vector<std::uint32_t> readings;
  for (const Op& op : kernel.ops) {
    if (op.polls && op.role != Role::access && names_clock(op)) add_result_ids(op, readings);
  }
  if (readings.empty()) return {};
  const RegisterUses uses(kernel);
  std::vector<std::uint32_t> found;
  for (const std::uint32_t id : uses.reached_from(std::move(readings))) {
    if (!uses.reached_from(uses.results_of(id)).contains(id)) found.push_back(id);
  }
  return found;
}

}  // namespace warpdiff::sim
