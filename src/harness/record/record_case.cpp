#include "harness/record/record_case.hpp"

#include "devices/gpu/batch/batched_device.hpp"
#include "devices/sim/checks/checks.hpp"
#include "devices/sim/simulator.hpp"
#include "harness/confirm/other_poisons.hpp"
#include "harness/record/comparisons.hpp"

namespace warpdiff::harness {
namespace {

using protocol::Executor;

struct Table {
  std::unique_ptr<devices::Device> device;
  CommandRecorder* scribe;
};

template <class Base, class... Arguments>
Table make_table(const protocol::RecordingPlan& plan, Writers* const& writers, Arguments&&... arguments) {
  auto device = std::make_unique<Transcribed<Base>>(std::forward<Arguments>(arguments)...);
  CommandRecorder* scribe = &device->hire_scribe(writers, plan.wants_transcript);
  return {std::move(device), scribe};
}

Table table_for(Devices& devices, const protocol::RecordingPlan& plan) {
  Writers* writers = nullptr;
  if (is_simulator(plan.executor)) {
    sim::Options options = devices.simulator_options();
    options.fuses = plan.executor == Executor::simulator;
    return make_table<sim::Simulator>(plan, writers, options, devices.edges(), [&](devices::CaseState& state) {
      sim::Observers observers = checks::make_all(state, devices.settings().suppressions.disabled);
      writers = static_cast<Writers*>(observers.emplace_back(std::make_unique<Writers>()).get());
      return observers;
    });
  }
  if (!devices.has_gpu()) throw Error("there is no GPU");
  if (plan.executor == Executor::instrumented)
    return make_table<batch::BatchedDevice>(plan, writers, devices.pipeline(), CaseRun::park);
  if (plan.executor == Executor::unoptimised) devices.gpu().stop_optimising();
  return make_table<gpu::ShippedDevice>(plan, writers, devices.gpu());
}

Examination run_once(Runner& runner, const Target& target, const input::Seed& seed) {
  const std::unique_ptr<input::Source> source = seed.make_source();
  return Examination::of(runner.run(target, *source));
}

}  // namespace

std::pair<protocol::Verdict, protocol::Recording> record_case(Devices& devices, const Target& target,
                                                              const input::Seed& seed,
                                                              const protocol::RecordingPlan& plan) {
  constexpr std::size_t kMostComparedBytes = 128 << 20;
  Table table = table_for(devices, plan);
  protocol::Recording recording{table.device->architecture()};
  Runner::GetPipeline get_pipeline;
  if (plan.executor == Executor::instrumented) get_pipeline = [&]() -> batch::Pipeline& { return devices.pipeline(); };
  // Never destroyed: what the target keeps in statics may point into its device.
  auto& runner = *new Runner(
      devices.settings().suppressions, [&] { return std::move(table.device); }, get_pipeline);

  std::size_t compared_bytes = 0;
  const ComparisonWatcher watch = [&](const Comparison& comparison, const Standard& standard,
                                      const Difference* difference) {
    if (named_place(comparison.name).key != plan.place_key) return;
    for (const input::Elements& side : {comparison.actual, comparison.expected})
      compared_bytes += side.count * input::size_of(side.type);
    if (compared_bytes <= kMostComparedBytes)
      recording.comparisons.push_back(record_of(comparison, standard, difference, *table.scribe, plan.traced));
  };
  comparison_watcher = &watch;
  Examination examination = run_once(runner, target, seed);
  comparison_watcher = nullptr;
  if (compared_bytes > kMostComparedBytes) recording.comparisons.clear();
  table.scribe->fill_in(recording, /*has_run_shipped_code=*/plan.executor == Executor::shipped);

  if (plan.executor == Executor::simulator) {
    try_other_poisons(examination,
                      [&](const input::Input& varied) { return run_once(runner, target, input::Seed(varied)); });
  }
  return {std::move(examination.verdict), std::move(recording)};
}

}  // namespace warpdiff::harness
