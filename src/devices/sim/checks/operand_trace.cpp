#include "devices/sim/checks/checks.hpp"
#include "devices/sim/execute/warp.hpp"
#include "input/mutate/operand_sampler.hpp"

namespace warpdiff::checks {
namespace {

class OperandTrace : public sim::Observer {
 public:
  explicit OperandTrace(devices::CaseState& state) : state_(state) {}

  void on_case_begin() override { sampler_.clear(); }

  bool follows_threads() const override { return false; }

  void on_comparison(const sim::Op& op, sim::Warp& warp, sim::LaneMask lanes) override {
    const sim::RegisterRef* end = op.registers.data() + op.register_count;
    const sim::RegisterRef* first = std::find_if(
        op.registers.data(), end, [](sim::RegisterRef reg) { return reg.size != sim::RegisterRef::kPredicateSize; });
    if (end - first < 2) return;
    const bool is_float = op.instruction->has("f32") || op.instruction->has("f64") || op.instruction->has("f16");
    sim::for_each_lane(lanes, [&](unsigned lane) {
      sampler_.add(reinterpret_cast<std::uintptr_t>(&op),
                   {.first = warp.get(first[0], lane),
                    .second = warp.get(first[1], lane),
                    .width = first->size,
                    .is_float = is_float},
                   state_.result.coverage.operands);
    });
  }

 private:
  devices::CaseState& state_;
  input::OperandSampler sampler_;
};

}  // namespace

std::unique_ptr<sim::Observer> make_operand_trace(devices::CaseState& state) {
  return std::make_unique<OperandTrace>(state);
}

}  // namespace warpdiff::checks
