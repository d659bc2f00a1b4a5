#include "tool/triage/diagnose.hpp"

#include "input/format/file_format.hpp"
#include "support/scratch_file.hpp"
#include "tool/triage/enlarge.hpp"
#include "tool/triage/pattern.hpp"
#include "tool/triage/tensor_pattern.hpp"

namespace warpdiff::triage {
namespace {

using diagnosis::Explanation;
using diagnosis::TriageRun;
using diagnosis::Variant;
using protocol::RecordingMode;

std::optional<Explanation> explain(const protocol::Recording& recording) {
  if (recording.comparisons.empty() || !recording.comparisons.back().has_failed) return std::nullopt;
  Explanation explanation{recording.comparisons.back()};
  const protocol::ComparisonRecord& record = explanation.comparison;
  if (!record.knows_all_wrong) return explanation;
  explanation.pattern =
      record.shape.rank() > 1
          ? diagnosis::describe_tensor_pattern(record)
          : diagnosis::describe_pattern(record.wrong, record.actual_elements().count, recording.block_sizes);
  return explanation;
}

class Diagnoser {
 public:
  Diagnoser(const CommandContext& context, const Reproducer& reproducer, bool has_gpu)
      : program_(context.program()), settings_(context.options().settings), reproducer_(reproducer), has_gpu_(has_gpu) {
    settings_.as_shipped = false;
    plan_.place_key = reproducer.finding.place.key;
  }

  diagnosis::Diagnosis run_all(const DebugProgram& debug_program) {
    const Finding& bug = reproducer_.finding;
    if (bug.is_between_commands) return diagnose_race();
    if (bug.side == Side::host || bug.kind == Kind::invalid_launch)
      return {.conclusion = diagnosis::find_cause(bug, {})};
    try_on_simulator();
    try_on_gpu();
    try_debug_build(debug_program);
    diagnosis::Diagnosis diagnosis;
    explain_mismatch(diagnosis);
    choose_comparisons();
    diagnosis.conclusion = diagnosis::find_cause(bug, runs_);
    // The input has failed on this GPU before. If every run passes now, that shows that its result varies.
    if (has_gpu_ && reproducer_.is_flaky() &&
        std::none_of(runs_.begin(), runs_.end(), [](const TriageRun& one) { return !one.findings.empty(); })) {
      diagnosis.conclusion = {
          .cause = diagnosis::Cause::order_dependent,
          .text =
              "order-dependent: it fails in some runs on the GPU and passes in others, although no check finds a bug"};
    }
    diagnosis.table = diagnosis::tabulate(bug, runs_);
    return diagnosis;
  }

  // A larger input, if one was met, on which the same comparison is wrong by far more than rounding.
  const std::optional<input::Input>& gross_input() const { return gross_input_; }

 private:
  // Other builds of the kernels cannot tell more about a missing wait. The GPU may show what comes of it.
  diagnosis::Diagnosis diagnose_race() {
    add(Variant::simulator, record(program_, RecordingMode::simulator, reproducer_.input));
    try_as_shipped();
    return {.conclusion = diagnosis::find_cause(reproducer_.finding, runs_),
            .table = diagnosis::tabulate(reproducer_.finding, runs_)};
  }

  void try_on_simulator() {
    constexpr std::array<std::uint64_t, 8> kSchedules{0, 1, 2, 3, 4, 5, 6, 7};
    constexpr std::array<std::uint8_t, 4> kPoisons{input::kDefaultPoison, 0x00, 0xff, 0x7f};
    input::Input input = reproducer_.input;
    add(Variant::simulator, record(program_, RecordingMode::simulator, input));
    if (!runs_.back().has_run()) return;
    // Later runs simulate the same architecture, without the cost of starting CUDA to ask for it.
    if (recordings_.back().architecture != 0) architecture_ = recordings_.back().architecture;
    for (const std::uint64_t schedule : kSchedules) {
      input.schedule = schedule;
      if (schedule != reproducer_.input.schedule)
        add(Variant::schedule, record(program_, RecordingMode::simulator, input));
    }
    try_ascending_blocks();
    input.schedule = reproducer_.input.schedule;
    for (const std::uint8_t poison : kPoisons) {
      input.poison = poison;
      if (poison != reproducer_.input.poison) add(Variant::poison, record(program_, RecordingMode::simulator, input));
    }
    if (reproducer_.finding.kind != Kind::mismatch) return;
    add(Variant::unfused, record(program_, RecordingMode::unfused_simulator, reproducer_.input));
    try_without_flushing();
  }

  void try_without_flushing() {
    if (find_same_bug(runs_.front().findings, reproducer_.finding) == nullptr) return;
    RecordedRun recorded = record(program_, RecordingMode::unflushed_simulator, reproducer_.input);
    const std::vector<Finding>& findings = recorded.result.findings;
    const bool fails = std::any_of(findings.begin(), findings.end(), [this](const Finding& one) {
      return one.kind == Kind::mismatch && one.place.key == reproducer_.finding.place.key;
    });
    if (!fails && recorded.result.error.empty()) add(Variant::unflushed, std::move(recorded));
  }

  // The same fault may show as another sort of mismatch in another run, such as a NaN in place of a wrong number.
  void ignore_sort(std::vector<Finding>& findings) const {
    const Finding& bug = reproducer_.finding;
    if (bug.kind != Kind::mismatch || find_same_bug(findings, bug) != nullptr) return;
    const auto other = std::find_if(findings.begin(), findings.end(), [&](const Finding& one) {
      return one.kind == bug.kind && one.place.key == bug.place.key &&
             !settings_.suppressions.covers(one, reproducer_.input.target);
    });
    if (other != findings.end()) other->sort = bug.sort;
  }

  // If a schedule decides whether the bug shows, this tells whether its order of blocks does.
  void try_ascending_blocks() {
    // Added to a lower schedule, this makes the simulator keep that schedule's order of warps, and let the blocks
    // ascend.
    constexpr std::uint64_t kOnlyWarps = std::uint64_t{1} << 32;
    const auto shows_bug = [&](const TriageRun& run) {
      return find_same_bug(run.findings, reproducer_.finding) != nullptr;
    };
    const auto in_order = std::find_if(runs_.begin(), runs_.end(),
                                       [](const TriageRun& run) { return run.has_run() && run.schedule == 0; });
    if (in_order == runs_.end()) return;
    const auto other = std::find_if(runs_.begin(), runs_.end(), [&](const TriageRun& run) {
      return run.has_run() && run.schedule < kOnlyWarps && shows_bug(run) != shows_bug(*in_order);
    });
    if (other == runs_.end()) return;
    input::Input input = reproducer_.input;
    input.schedule = other->schedule + kOnlyWarps;
    add(Variant::ascending_blocks, record(program_, RecordingMode::simulator, input));
  }

  // Empty if the input may run on the GPU as shipped.
  std::string why_not_on_gpu() const {
    if (!has_gpu_) return "no GPU is in use";
    const bool may_fault =
        !may_run_unguarded({reproducer_.finding}) ||
        !std::all_of(runs_.begin(), runs_.end(), [](const TriageRun& run) { return may_run_unguarded(run.findings); });
    return may_fault ? "it could fault or hang there" : "";
  }

  // Returns whether it could.
  bool try_as_shipped() {
    constexpr int kShippedRuns = 5;
    if (const std::string why = why_not_on_gpu(); !why.empty()) {
      add(Variant::shipped, {.result = {.error = why}});
      return false;
    }
    for (int count = 0; count < kShippedRuns; ++count)
      add(Variant::shipped, record(program_, RecordingMode::shipped, reproducer_.input));
    return true;
  }

  void try_on_gpu() {
    if (has_gpu_ && !runs_.front().has_run())
      add(Variant::instrumented, record(program_, RecordingMode::instrumented, reproducer_.input));
    if (try_as_shipped()) {
      add(Variant::unoptimised, record(program_, RecordingMode::unoptimised, reproducer_.input));
    } else {
      add(Variant::unoptimised, {.result = {.error = why_not_on_gpu()}});
    }
  }

  void try_debug_build(const DebugProgram& debug_program) try {
    RecordedRun recorded =
        record(debug_program(), why_not_on_gpu().empty() ? RecordingMode::shipped : RecordingMode::simulator,
               reproducer_.input);
    if (recorded.result.is_adapted()) throw Error("that program's target draws other values");
    // A -G build inlines nothing, so the same bug may have another key there.
    for (Finding& finding : recorded.result.findings) {
      if (finding.kind == reproducer_.finding.kind && finding.kind != Kind::mismatch && !finding.place.file.empty())
        finding.place.key = reproducer_.finding.place.key;
    }
    add(Variant::debug, std::move(recorded));
  } catch (const Error& failure) {
    add(Variant::debug, {.result = {.error = failure.what()}});
  }

  RecordedRun record(const tool::Program& program, RecordingMode mode, const input::Input& input) {
    Settings settings = settings_;
    if (is_simulator(mode) && architecture_) {
      settings.device = DeviceChoice::sim;
      settings.sim_architecture = *architecture_;
    }
    plan_.mode = mode;
    return record_case(program, settings, input, plan_);
  }

  void add(Variant variant, RecordedRun recorded) {
    CaseResult& result = recorded.result;
    if (!result.error.empty()) {
      recorded.recording = {};
      result.findings.clear();
    }
    std::erase_if(result.findings,
                  [this](const Finding& one) { return one.is_warning && !one.is_same_bug(reproducer_.finding); });
    ignore_sort(result.findings);
    runs_.push_back({.variant = variant,
                     .why_not_run = result.error,
                     .device = recorded.device,
                     .poison = result.input.poison,
                     .schedule = result.input.schedule,
                     .findings = std::move(result.findings),
                     .other_source = recorded.recording.other_source,
                     .may_overlap = recorded.recording.may_overlap});
    recordings_.push_back(std::move(recorded.recording));
  }

  // A name may be compared several times in a case. The one that counts is the first that any run fails.
  void choose_comparisons() {
    std::size_t position = SIZE_MAX;
    for (const protocol::Recording& recording : recordings_) {
      const auto& all = recording.comparisons;
      if (!all.empty() && all.back().has_failed) position = std::min(position, all.size() - 1);
    }
    for (std::size_t index = 0; index < runs_.size(); ++index) {
      if (position < recordings_[index].comparisons.size())
        runs_[index].comparison = std::move(recordings_[index].comparisons[position]);
    }
  }

  void explain_mismatch(diagnosis::Diagnosis& diagnosis) {
    std::size_t index = 0;
    for (; index < runs_.size(); ++index) {
      diagnosis.smallest = explain(recordings_[index]);
      if (diagnosis.smallest) break;
    }
    if (!diagnosis.smallest) return;
    const bool was_on_gpu = runs_[index].device == DeviceKind::gpu;
    if (was_on_gpu && runs_.front().has_run())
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
    if (diagnosis.smallest->comparison.shape.rank() > 1) {
      for (const input::Input& input : enlarged_tensors(reproducer_.input))
        try_for_pattern(input, was_on_gpu, diagnosis);
    }
    const std::optional<Explanation> with_pattern = diagnosis.largest;
    try_larger(reproducer_.original);
    if (with_pattern) {
      diagnosis.largest = with_pattern;
      return;
    }
    for (const input::Input& input : enlargements_of(reproducer_.original)) {
      if (most_elements < kEnoughElements / 4) try_larger(input);
    }
  }

  void try_for_pattern(const input::Input& input, bool as_shipped, diagnosis::Diagnosis& diagnosis) {
    if (diagnosis.largest) return;
    std::optional<Explanation> larger = explain_guarded(input, as_shipped);
    if (!larger || larger->pattern.empty()) return;
    if (!gross_input_ && diagnosis::has_gross_error(larger->comparison)) gross_input_ = input;
    if (larger->comparison.shape.count() > diagnosis.smallest->comparison.shape.count())
      diagnosis.largest = std::move(larger);
  }

  // The input runs as shipped only after a guarded run has shown that to be safe.
  std::optional<Explanation> explain_guarded(const input::Input& input, bool as_shipped) {
    const RecordedRun guarded =
        record(program_, runs_.front().has_run() ? RecordingMode::simulator : RecordingMode::instrumented, input);
    const std::vector<Finding>& findings = guarded.result.findings;
    if (!guarded.result.error.empty() || !may_run_unguarded(findings)) return std::nullopt;
    return explain(as_shipped ? record(program_, RecordingMode::shipped, input).recording : guarded.recording);
  }

  void ask_simulator_for_writer(Explanation& explanation, std::size_t comparison_count) {
    plan_.traced = explanation.comparison.traced;
    const std::vector<protocol::ComparisonRecord> records =
        record(program_, RecordingMode::simulator, reproducer_.input).recording.comparisons;
    plan_.traced.reset();
    if (records.size() < comparison_count) return;
    explanation.comparison.writer = records[comparison_count - 1].writer;
    explanation.is_writer_from_other_run = true;
  }

  const tool::Program& program_;
  Settings settings_;
  const Reproducer& reproducer_;
  bool has_gpu_;
  protocol::RecordingPlan plan_;
  std::optional<unsigned> architecture_;
  std::optional<input::Input> gross_input_;
  std::vector<TriageRun> runs_;
  std::vector<protocol::Recording> recordings_;  // one for each run
};

}  // namespace

RecordedRun record_case(const tool::Program& program, Settings settings, const input::Input& input,
                        const protocol::RecordingPlan& plan) {
  const ScratchFile file(input::encode(input));
  const protocol::RecordJob job{
      .settings = std::move(settings), .task = {.target = input.target, .path = file.path()}, .plan = plan};
  protocol::Recording recording{.command_log = {.why_incomplete = "the case ended its process"}};
  std::optional<RecordedRun> recorded;
  const auto receive = [&](const protocol::Event& event) {
    if (const auto* sent = std::get_if<protocol::CaseRecorded>(&event)) recording = sent->recording;
    if (const auto* finished = std::get_if<protocol::CaseFinished>(&event)) {
      recorded = {.device = is_simulator(plan.mode) ? DeviceKind::sim : DeviceKind::gpu,
                  .result = finished->result,
                  .recording = std::move(recording)};
    }
  };
  const std::optional<std::string> failure = program.run(job, receive, "/dev/null");
  return recorded ? std::move(*recorded)
                  : RecordedRun{.result = {.error = failure.value_or("the program sent no result")}};
}

diagnosis::Diagnosis diagnose(const CommandContext& context, const Reproducer& reproducer,
                              std::optional<DeviceKind> device, const DebugProgram& debug_program) {
  Diagnoser diagnoser(context, reproducer, device == DeviceKind::gpu);
  diagnosis::Diagnosis first = diagnoser.run_all(debug_program);
  if (!first.conclusion.blames_rounding || !diagnoser.gross_input()) return first;

  // One comparison may fail for two reasons, and shrinking ends at the one that needs the smaller input.
  const Reproducer gross{
      .finding = reproducer.finding, .input = *diagnoser.gross_input(), .original = *diagnoser.gross_input()};
  diagnosis::Diagnosis second = Diagnoser(context, gross, device == DeviceKind::gpu).run_all(debug_program);
  if (second.conclusion.blames_rounding || !second.smallest) return first;
  second.largest = std::exchange(second.smallest, first.smallest);
  second.conclusion.remarks.push_back(
      fmt::format("the table and the verdict are about the larger input, where {}; the smallest fails only by rounding",
                  diagnosis::describe_writer(*second.largest)));
  return second;
}

}  // namespace warpdiff::triage
