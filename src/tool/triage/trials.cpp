#include "tool/triage/trials.hpp"

#include "input/format/file_format.hpp"
#include "input/values/edit.hpp"
#include "support/random.hpp"
#include "support/scratch_file.hpp"
#include "tool/triage/pattern.hpp"

namespace warpdiff::triage {
namespace {

using diagnosis::Explanation;
using diagnosis::Trial;
using diagnosis::Variant;
using protocol::Executor;

std::optional<Explanation> explain(const protocol::Recording& recording) {
  if (recording.comparisons.empty() || !recording.comparisons.back().has_failed) return std::nullopt;
  Explanation explanation{recording.comparisons.back()};
  const protocol::ComparisonRecord& record = explanation.comparison;
  if (record.knows_all_wrong)
    explanation.pattern =
        diagnosis::describe_pattern(record.wrong, record.actual_elements().count, recording.block_sizes);
  return explanation;
}

// No multiple of a usual block.
constexpr std::size_t kEnoughElements = 1000;

// A search meets most bugs on inputs too small to show a pattern. In these, arrays go on with their own elements, and
// in all but the first one integer is large, since it may be a count. Their draws clamp what is too much.
std::vector<input::Input> enlargements_of(input::Input input) {
  constexpr std::size_t kMostTries = 5;
  for (input::Value& value : input.values) {
    // In order, they would give a period to what depends on values. Parallel arrays get the same rows.
    Random random;
    const std::size_t size = value.shape == input::Shape::array ? value.size() : 0;
    while (size != 0 && value.size() < kEnoughElements)
      input::insert(value, value.size(), input::slice(value, random.below(size), 1));
  }
  std::vector<input::Input> inputs{input};
  for (std::size_t position = 0; position < input.values.size() && inputs.size() < kMostTries; ++position) {
    const input::ElementType type = input.values[position].type;
    if (input.values[position].shape != input::Shape::scalar || !input::is_integer(type.scalar) || type.components != 1)
      continue;
    inputs.emplace_back(input).values[position].set_component(0, input::from_integer(type.scalar, kEnoughElements));
  }
  return inputs;
}

class TriageRuns {
 public:
  TriageRuns(const CommandContext& command, const Reproducer& reproducer, bool has_gpu)
      : program_(command.program()), settings_(command.options().settings), reproducer_(reproducer), has_gpu_(has_gpu) {
    settings_.suppressions.ids.clear();  // a suppressed fault is still a cause
    settings_.as_shipped = false;
    plan_.place_key = reproducer.finding.place.key;
  }

  diagnosis::Diagnosis hold(const DebugProgram& debug_program) {
    const Finding& bug = reproducer_.finding;
    if (bug.side == Side::host || bug.kind == Kind::invalid_launch) return {diagnosis::find_cause(bug, {})};
    try_on_simulator();
    try_on_gpu();
    try_debug_build(debug_program);
    diagnosis::Diagnosis diagnosis;
    explain_mismatch(diagnosis);
    choose_results();
    diagnosis.conclusion = diagnosis::find_cause(bug, trials_);
    // It has failed on this GPU, so that every run passes now is itself a result that moves.
    if (has_gpu_ && reproducer_.is_flaky() &&
        std::none_of(trials_.begin(), trials_.end(), [](const Trial& one) { return !one.findings.empty(); })) {
      diagnosis.conclusion = {
          diagnosis::Cause::order_dependent,
          "order-dependent: it fails in some runs on the GPU and passes in others, though no check fires",
          {"what earlier cases left in a static or a __device__ variable has the same effect"}};
    }
    diagnosis.table = diagnosis::tabulate(bug, trials_);
    return diagnosis;
  }

  // A larger one that the hearing met, on which the same comparison is far off.
  const std::optional<input::Input>& gross_input() const { return gross_input_; }

 private:
  void try_on_simulator() {
    constexpr std::array<std::uint64_t, 8> kSchedules{0, 1, 2, 3, 4, 5, 6, 7};
    constexpr std::array<std::uint8_t, 4> kPoisons{input::kDefaultPoison, 0x00, 0xff, 0x7f};
    input::Input input = reproducer_.input;
    add(Variant::simulator, run(program_, Executor::simulator, input));
    if (!trials_.back().has_run()) return;
    // Later runs pose as the same GPU, without the cost of starting CUDA.
    if (recordings_.back().architecture != 0) architecture_ = recordings_.back().architecture;
    for (const std::uint64_t schedule : kSchedules) {
      if ((input.schedule = schedule) != reproducer_.input.schedule)
        add(Variant::schedule, run(program_, Executor::simulator, input));
    }
    input.schedule = reproducer_.input.schedule;
    for (const std::uint8_t poison : kPoisons) {
      if ((input.poison = poison) != reproducer_.input.poison)
        add(Variant::poison, run(program_, Executor::simulator, input));
    }
    if (reproducer_.finding.kind == Kind::mismatch)
      add(Variant::unfused, run(program_, Executor::unfused_simulator, reproducer_.input));
  }

  // Empty if it may.
  std::string why_not_on_gpu() const {
    if (!has_gpu_) return "no GPU is in use";
    const bool may_fault = !may_run_unguarded({reproducer_.finding}) ||
                           !std::all_of(trials_.begin(), trials_.end(),
                                        [](const Trial& trial) { return may_run_unguarded(trial.findings); });
    return may_fault ? "it could fault or hang there" : "";
  }

  void try_on_gpu() {
    constexpr int kShippedRuns = 5;
    if (has_gpu_ && !trials_.front().has_run())
      add(Variant::instrumented, run(program_, Executor::instrumented, reproducer_.input));
    if (const std::string why = why_not_on_gpu(); !why.empty()) {
      for (const Variant variant : {Variant::shipped, Variant::unoptimised}) add(variant, {.verdict = {.error = why}});
      return;
    }
    for (int count = 0; count < kShippedRuns; ++count)
      add(Variant::shipped, run(program_, Executor::shipped, reproducer_.input));
    add(Variant::unoptimised, run(program_, Executor::unoptimised, reproducer_.input));
  }

  void try_debug_build(const DebugProgram& debug_program) try {
    RecordedRun recorded =
        run(debug_program(), why_not_on_gpu().empty() ? Executor::shipped : Executor::simulator, reproducer_.input);
    if (recorded.verdict.adapted) throw Error("that program's target draws other values");
    // Nothing is inlined there, so a line's finding has another identity.
    for (Finding& finding : recorded.verdict.findings) {
      if (finding.kind == reproducer_.finding.kind && !finding.place.file.empty())
        finding.place.key = reproducer_.finding.place.key;
    }
    add(Variant::debug, std::move(recorded));
  } catch (const Error& failure) {
    add(Variant::debug, {.verdict = {.error = failure.what()}});
  }

  RecordedRun run(const tool::Program& program, Executor executor, const input::Input& input) {
    protocol::Settings settings = settings_;
    if (is_simulator(executor) && architecture_) {
      settings.device = protocol::DeviceChoice::sim;
      settings.sim_architecture = *architecture_;
    }
    plan_.executor = executor;
    return record_case(program, settings, input, plan_);
  }

  void add(Variant variant, RecordedRun recorded) {
    CaseResult& verdict = recorded.verdict;
    if (!verdict.error.empty()) recorded.recording = {}, verdict.findings.clear();
    std::erase_if(verdict.findings,
                  [this](const Finding& one) { return one.is_warning && !one.is_same_bug(reproducer_.finding); });
    trials_.push_back({variant,
                       verdict.error,
                       recorded.device,
                       verdict.input.poison,
                       std::move(verdict.findings),
                       {},
                       recorded.recording.other_source});
    recordings_.push_back(std::move(recorded.recording));
  }

  // A name may be compared several times in a case. The one that counts is the first that any run fails.
  void choose_results() {
    std::size_t turn = SIZE_MAX;
    for (const protocol::Recording& recording : recordings_) {
      const auto& all = recording.comparisons;
      if (!all.empty() && all.back().has_failed) turn = std::min(turn, all.size() - 1);
    }
    for (std::size_t index = 0; index < trials_.size(); ++index) {
      if (turn < recordings_[index].comparisons.size())
        trials_[index].result = std::move(recordings_[index].comparisons[turn]);
    }
  }

  void explain_mismatch(diagnosis::Diagnosis& diagnosis) {
    std::size_t index = 0;
    while (index < trials_.size() && !(diagnosis.smallest = explain(recordings_[index]))) ++index;
    if (!diagnosis.smallest) return;
    const bool was_on_gpu = trials_[index].device == "gpu";
    if (was_on_gpu && trials_.front().has_run())
      ask_simulator_for_writer(*diagnosis.smallest, recordings_[index].comparisons.size());
    std::size_t most_elements = diagnosis.smallest->comparison.actual_elements().count;
    const auto try_larger = [&](const input::Input& input) {
      std::optional<Explanation> larger = explain_guarded(input, was_on_gpu);
      if (larger && !gross_input_ && diagnosis::has_gross_error(larger->comparison)) gross_input_ = input;
      if (!larger || !larger->comparison.knows_all_wrong || larger->comparison.actual_elements().count <= most_elements)
        return;
      most_elements = larger->comparison.actual_elements().count;
      diagnosis.largest = std::move(larger);
    };
    try_larger(reproducer_.original);
    for (const input::Input& input : enlargements_of(reproducer_.original)) {
      if (most_elements < kEnoughElements / 4) try_larger(input);
    }
  }

  // As shipped only once a guarded run has shown that to be safe.
  std::optional<Explanation> explain_guarded(const input::Input& input, bool as_shipped) {
    const RecordedRun guarded =
        run(program_, trials_.front().has_run() ? Executor::simulator : Executor::instrumented, input);
    const std::vector<Finding>& findings = guarded.verdict.findings;
    if (!guarded.verdict.error.empty() || !may_run_unguarded(findings)) return std::nullopt;
    return explain(as_shipped ? run(program_, Executor::shipped, input).recording : guarded.recording);
  }

  void ask_simulator_for_writer(Explanation& explanation, std::size_t turns) {
    plan_.traced = explanation.comparison.traced;
    const std::vector<protocol::ComparisonRecord> records =
        run(program_, Executor::simulator, reproducer_.input).recording.comparisons;
    plan_.traced.reset();
    if (records.size() < turns) return;
    explanation.comparison.writer = records[turns - 1].writer;
    explanation.is_writer_from_other_run = true;
  }

  const tool::Program& program_;
  protocol::Settings settings_;
  const Reproducer& reproducer_;
  bool has_gpu_;
  protocol::RecordingPlan plan_;
  std::optional<unsigned> architecture_;
  std::optional<input::Input> gross_input_;
  std::vector<Trial> trials_;
  std::vector<protocol::Recording> recordings_;  // of each trial
};

}  // namespace

RecordedRun record_case(const tool::Program& program, protocol::Settings settings, const input::Input& input,
                        const protocol::RecordingPlan& plan) {
  const ScratchFile file(input::encode(input));
  const protocol::Job job{.command = protocol::Job::Command::record_case,
                          .settings = std::move(settings),
                          .tasks = {{input.target, file.path()}},
                          .plan = plan};
  std::optional<RecordedRun> recorded;
  const auto receive = [&](const protocol::Event& event) {
    if (event.type != protocol::Event::Type::verdict) return;
    recorded = {is_simulator(plan.executor) ? "sim" : "gpu", event.verdict,
                event.recording.value_or(protocol::Recording())};
    if (!event.recording) recorded->recording.transcript.why_incomplete = "the case ended its process";
  };
  const std::optional<std::string> failure = program.run(job, receive, "/dev/null");
  return recorded ? std::move(*recorded) : RecordedRun{.verdict = {.error = failure.value_or("no verdict came")}};
}

diagnosis::Diagnosis diagnose(const CommandContext& command, const Reproducer& reproducer, const std::string& device,
                              const DebugProgram& debug_program) {
  TriageRuns hearing(command, reproducer, device == "gpu");
  diagnosis::Diagnosis first = hearing.hold(debug_program);
  if (!first.conclusion.blames_rounding || !hearing.gross_input()) return first;

  // One comparison may fail for two reasons, and shrinking ends at the one that needs less.
  const Reproducer gross{reproducer.finding, *hearing.gross_input(), *hearing.gross_input()};
  diagnosis::Diagnosis second = TriageRuns(command, gross, device == "gpu").hold(debug_program);
  if (second.conclusion.blames_rounding || !second.smallest) return first;
  second.largest = std::exchange(second.smallest, first.smallest);
  second.conclusion.remarks.push_back(
      fmt::format("the table and the verdict are about the larger input, where {}; the smallest fails only by rounding",
                  diagnosis::describe_writer(*second.largest)));
  return second;
}

}  // namespace warpdiff::triage
