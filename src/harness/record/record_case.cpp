#include "harness/record/record_case.hpp"

#include "devices/gpu/batch/batched_device.hpp"
#include "devices/gpu/shipped_device.hpp"
#include "devices/sim/checks/checks.hpp"
#include "devices/sim/simulator.hpp"
#include "harness/confirm/other_poisons.hpp"
#include "harness/confirm/special_inputs.hpp"
#include "harness/record/comparison_record.hpp"
#include "harness/run/calls.hpp"
#include "harness/run/other_threads.hpp"
#include "harness/target/comparison_place.hpp"

namespace warpdiff::harness {
namespace {

using protocol::RecordingMode;

struct RecordedDevice {
  std::unique_ptr<devices::Device> device;
  WriterTracker* writers = nullptr;  // one of the simulator's observers; null on a GPU
};

RecordedDevice make_device(Devices& devices, RecordingMode mode) {
  RecordedDevice made;
  if (is_simulator(mode)) {
    sim::Options options = devices.simulator_options();
    options.fuses = mode != RecordingMode::unfused_simulator;
    options.flushes = mode != RecordingMode::unflushed_simulator;
    made.device = std::make_unique<sim::Simulator>(options, devices.edges(), [&](devices::CaseState& state) {
      sim::Observers observers = checks::make_all(state, devices.settings().suppressions.disabled);
      auto writers = std::make_unique<WriterTracker>();
      made.writers = writers.get();
      observers.push_back(std::move(writers));
      return observers;
    });
    return made;
  }
  if (!devices.has_gpu()) throw Error("there is no GPU");
  if (mode == RecordingMode::instrumented) {
    made.device = std::make_unique<batch::BatchedDevice>(devices.pipeline(), CaseRun::park);
    return made;
  }
  if (mode == RecordingMode::unoptimised) devices.gpu().stop_optimising();
  made.device = std::make_unique<gpu::ShippedDevice>(devices.gpu());
  return made;
}

// Records the commands of a case, and those of its comparisons that the plan asks for.
class CaseRecorder : public CaseObserver {
 public:
  CaseRecorder(const RecordedDevice& recorded, const protocol::RecordingPlan& plan)
      : plan_(plan),
        commands_(*recorded.device, recorded.writers, plan.wants_command_log),
        recording_{.architecture = recorded.device->architecture()} {}

  void before(StreamId stream, const Command& command) override { commands_.before(stream, command); }
  void after(StreamId stream, const Command& command) override { commands_.after(stream, command); }
  void on_step(const StreamStep& step) override { commands_.on_step(step); }
  void before_late_work(bool is_host_function) override { commands_.before_late_work(is_host_function); }
  void after_late_work(bool is_host_function) override { commands_.after_late_work(is_host_function); }
  void on_racing_access(StreamId accessor, Address address, bool writes) override {
    commands_.on_racing_access(accessor, address, writes);
  }
  void on_variable(const ptx::Symbol& symbol, Address address) override { commands_.on_variable(symbol, address); }
  void on_mapping_change(const devices::Mapping& before, const devices::Mapping& after, bool is_new_memory) override {
    commands_.on_mapping_change(before, after, is_new_memory);
  }
  void on_forwarded_call(const char* name) override { commands_.on_forwarded_call(name); }

  void on_comparison(const Comparison& comparison, const Criterion& criterion, const Difference* difference) override {
    if (is_finished_) return;
    if (plan_.place_key &&
        comparison_place({comparison.name}, case_holding_session()->recorder()).key != *plan_.place_key)
      return;
    for (const input::Elements& side : {comparison.actual, comparison.expected})
      compared_bytes_ += side.count * input::size_of(side.type);
    if (compared_bytes_ <= kMostComparedBytes)
      recording_.comparisons.push_back(record_of(comparison, criterion, difference, commands_, plan_.traced));
  }

  void forget_comparisons() {
    recording_.comparisons.clear();
    compared_bytes_ = 0;
  }

  // Call it once, when the case has ended.
  protocol::Recording finish() {
    is_finished_ = true;
    if (compared_bytes_ > kMostComparedBytes) recording_.comparisons.clear();
    commands_.fill_in(recording_, /*has_run_shipped_code=*/plan_.mode == RecordingMode::shipped);
    return std::move(recording_);
  }

 private:
  static constexpr std::size_t kMostComparedBytes = 128 << 20;

  protocol::RecordingPlan plan_;
  CommandRecorder commands_;
  protocol::Recording recording_;
  std::size_t compared_bytes_ = 0;
  bool is_finished_ = false;
};

}  // namespace

std::pair<CaseResult, protocol::Recording> record_case(Devices& devices, const Target& target, const input::Seed& seed,
                                                       const protocol::RecordingPlan& plan) {
  RecordedDevice recorded = make_device(devices, plan.mode);
  Runner::GetPipeline get_pipeline;
  if (plan.mode == RecordingMode::instrumented) get_pipeline = [&]() -> batch::Pipeline& { return devices.pipeline(); };
  // These are never destroyed, since what the target keeps in statics may point into the device.
  auto& recorder = *new CaseRecorder(recorded, plan);
  auto& runner = *new Runner(
      devices.settings(), [&] { return std::move(recorded.device); }, get_pipeline, &recorder);

  // The commands of earlier calls are recorded too, since an exported program must repeat them.
  CaseResult result = CallSequence().run(runner, target, seed, {}, [&] { recorder.forget_comparisons(); });
  protocol::Recording recording = recorder.finish();
  const BatchingObstacles& left = result.obstacles;
  const bool has_left_state = left.shared_state || left.has_changed_state || left.has_left_memory ||
                              left.uses_variable || seed.has_earlier_calls();
  const auto run_again = [&](const input::Input& varied) {
    using Mode = FreshProcesses::Mode;
    if (!has_left_state) return CallSequence().run(runner, target, input::Seed(varied), {});
    return devices.fresh_processes().run(target.name, input::Seed(varied),
                                         is_simulator(plan.mode) ? Mode::simulator : Mode::instrumented);
  };
  if (plan.mode == RecordingMode::simulator) try_other_poisons(result, run_again);
  if (is_simulator(plan.mode) || plan.mode == RecordingMode::instrumented)  // other values may fault as shipped
    sort_by_inputs(result, run_again);
  return {std::move(result), std::move(recording)};
}

}  // namespace warpdiff::harness
