#include "harness/libfuzzer/standalone.hpp"

#include <sys/time.h>

#include <map>
#include <set>

#include "devices/budget_pause.hpp"
#include "harness/libfuzzer/child_errors.hpp"
#include "harness/libfuzzer/crash_state.hpp"
#include "harness/libfuzzer/fuzz_loop.hpp"
#include "harness/run/search_deadline.hpp"
#include "harness/worker/emit.hpp"
#include "input/format/file_format.hpp"
#include "results/report/record_finding.hpp"
#include "results/report/replay_check.hpp"
#include "results/report/text_report.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace warpdiff::harness {
namespace {

constexpr const char* kSuspectsVariable = "WARPDIFF_SUSPECTS";

// Writes the suspects into a new temporary folder, and returns its path.
std::string save(const Suspects& suspects) {
  std::string folder = make_temporary_folder("suspects");
  for (std::size_t index = 0; index < suspects.size(); ++index)
    write_file(fmt::format("{}/{:04}", folder, index), input::encode(suspects[index]));
  return folder;
}

class StandaloneLoop : public FuzzLoop {
 public:
  explicit StandaloneLoop(const CommandLine& command_line)
      : FuzzLoop(command_line.limits()),
        command_line_(command_line),
        settings_(command_line.settings()),
        target_(command_line.target()) {
    for (const std::string& path : command_line.paths()) {
      if (!fs::exists(path) && command_line.number("create_missing_dirs") != 0) continue;
      for (const fs::path& file : list_files(path)) check_file(file);
    }
    if (command_line.starts_children()) child_errors_.emplace(command_line);
    queue_first_inputs(target_);
    settings_.memory_limit = 0;  // libFuzzer has its own limit
    results_.suppressions = settings_.suppressions;
  }

  bool is_searching() const { return !command_line_.only_runs_files() && !command_line_.merges(); }

  bool is_replay() const {
    return !command_line_.merges() && (command_line_.only_runs_files() || command_line_.budget().cases == 0);
  }

  // libFuzzer spends its first runs on placeholders, which would leave none of a small -runs for a case.
  std::vector<std::string> arguments_for_libfuzzer() const {
    constexpr std::uint64_t kPlaceholders = 2;
    std::vector<std::string> arguments = command_line_.arguments();
    const std::uint64_t runs = command_line_.budget().cases.value_or(0);
    if (runs == 0 || runs > kPlaceholders || !is_searching() || command_line_.starts_children()) return arguments;
    arguments.insert(std::find(arguments.begin(), arguments.end(), "-ignore_remaining_args=1"),
                     fmt::format("-runs={}", runs + kPlaceholders));
    return arguments;
  }

  // Call this when libFuzzer is done. It prints the summary, and fails if the cases say nothing about the target.
  void conclude() {
    constexpr std::uint64_t kEnoughCases = 100;
    if (child_errors_ && !child_errors_->first_error().empty()) fail(child_errors_->first_error());
    if (command_line_.starts_children() && (!search_ || command_line_.merges())) return;
    if (!search_) fail("no case ran: there was no input to replay, and -runs left no run for a search");
    Statistics statistics = search_->statistics();
    if (cut_off_case_) {
      statistics.add_unchecked({.what = *cut_off_case_, .first_runs = 1});
      statistics.cut_off_seconds = deadline_.seconds_in_one_case();
    }
    statistics.reproducers = has_passed_reproducer_ ? 1 : 0;
    statistics.is_of_search = is_searching() && command_line_.budget().cases != 0;
    print_note(fmt::format("{} ran {} ({} discarded{})", target_.name, count_of(statistics.cases, "case"),
                           statistics.discarded,
                           statistics.cut_short != 0 ? fmt::format(", {} not judged", statistics.cut_short) : ""));
    results_.target(target_.name).statistics = statistics;
    fmt::print(stderr, "{}{}", report::summarize_unchecked(results_.target(target_.name)),
               report::summarize_suppressions(results_));
    // One short run of a child under -fork proves nothing about the target. A small -runs is the user's own choice.
    const bool has_enough_cases =
        !is_searching() || command_line_.budget().cases || statistics.cases + statistics.discarded >= kEnoughCases;
    if (has_enough_cases && !statistics.why_inconclusive().empty()) fail(statistics.why_inconclusive());
    if (const std::string why = replay_check_.why_inconclusive(); !why.empty()) fail(why);
    if (is_time_up() && !statistics.why_too_few_cases().empty()) fail(statistics.why_too_few_cases());
  }

 private:
  // libFuzzer itself stops a second later, but looks at the time only between rounds.
  bool is_time_up() const { return most_seconds_ > 0 && age_.seconds() >= most_seconds_; }

  [[noreturn]] void cut_off(const Suspects& inputs) try {
    std::string path;
    if (inputs.size() == 1) {
      path = command_line_.text("artifact_prefix") + "unfinished-" + target_.name;
      write_file(path, input::encode(inputs.front()));
    }
    cut_off_case_ = cut_off_case(path);
    conclude();
    end_process(kExitClean);
  } catch (const Error& failure) {
    fail(failure.what());
  }

  // libFuzzer passes only a file's contents, so each file is checked here, where a message can name it. A fuzzing
  // service may put mutated copies of files into the corpus, so only a replay refuses a damaged one.
  void check_file(const fs::path& file) try {
    const bool is_json = input::Seed::load(file, command_line_.limits()).form() == input::Seed::Form::json;
    if (is_json) json_files_.insert(stable_hash(read_file(file)));
    if (is_json || is_replay()) paths_[stable_hash(read_file(file))] = file;
  } catch (const Error& failure) {
    if (is_replay()) throw;
    print_note(printable(failure.what()) + "; the file is skipped");
  }

  Search& search() override {
    if (search_) return *search_;
    start_watchdog(
        {.on_result =
             [this](const CaseResult& result) { die(is_searching() ? search_->fresh().with_history(result) : result); },
         .on_suspects = [this](const Suspects& suspects) { start_again(save(suspects)); }},
        settings_);
    checker_.emplace(*new Devices(settings_, print_note, kThisProgram), target_);
    if (const std::string folder = environment(kSuspectsVariable); !folder.empty()) {
      unsetenv(kSuspectsVariable);
      queue_suspects(folder, *checker_);
    }
    search_.emplace(*checker_, command_line_.budget(), known_);
    search_->ask_before_each_case([this] { return !deadline_.take_tick() || !is_time_up(); });
    deadline_.start();
    return *search_;
  }

  // A failing input is about to become libFuzzer's crash file, so it is labelled with its finding's id.
  void before_handing_over(CaseResult& result) override {
    const auto fails = [this](const Finding& finding) { return report::is_failure(finding, target_.name, settings_); };
    const auto first = std::find_if(result.findings.begin(), result.findings.end(), fails);
    if (first != result.findings.end()) result.input.reproduces = first->id(target_.name);
  }

  std::optional<input::Seed> interpret(ByteView data) override {
    const std::uint64_t hash = stable_hash(data);
    const auto known = paths_.find(hash);
    path_ = known != paths_.end() ? printable(known->second) : "a file";
    try {
      return input::Seed(Bytes(data.begin(), data.end()), json_files_.contains(hash) ? "input.json" : "");
    } catch (const Error&) {
      if (is_replay()) throw;
      return std::nullopt;
    }
  }

  void on_result(const CaseResult& result, const input::Seed* seed) override {
    // Its values do not fit the draws. An error of the target itself will come again with the first mutants.
    if (!is_replay() && seed != nullptr && seed->form() == input::Seed::Form::json && !result.error.empty())
      return print_note(fmt::format("{}: {}; the file is skipped", path_, result.error));
    report::TargetResult& target_result = results_.target(target_.name);
    std::optional<Reproducer> first_shrunk;
    const auto on_reproducer = [&](const Reproducer& reproducer) {
      if (reproducer.stage != Reproducer::Stage::found && !first_shrunk) first_shrunk = reproducer;
      report::record_finding(target_result, settings_, {.reproducer = reproducer});
      if (reproducer.stage != Reproducer::Stage::found) return save_and_print(reproducer);
      if (!is_searching()) return print(reproducer, {});
      unshrunk_.push_back(reproducer);
    };
    const auto on_finding = [&](const Finding& finding) {
      if (report::record_unless_failure(target_result, settings_, finding).severity != report::Severity::suppressed)
        fmt::print(stderr, "{}", report::describe_warning(finding, target_.name));
    };
    // libFuzzer's own time limit applies to this callback.
    const double shrink_seconds =
        command_line_.number("timeout") > 0 ? settings_.timeout_seconds / 4 : kDefaultShrinkSeconds;
    FindingShrinker shrinker(running_with(*checker_),
                             {.on_reproducer = on_reproducer, .on_warning = on_finding, .on_suppressed = on_finding},
                             known_, settings_, shrink_seconds, &search_->fresh());
    const BudgetPause pause;
    shrinker.add_findings(result, is_searching() ? search_->statistics().cases : 0);
    if (is_searching()) shrinker.shrink_all();
    if (!result.error.empty()) fail(result.error);
    // libFuzzer would save an input that passes, since it lacks the earlier calls.
    if (first_shrunk && !first_shrunk->input.earlier.empty() && result.input.earlier.empty()) {
      announce_crash(*first_shrunk, save_as_crash(*first_shrunk));
      exit_as_crashed(&first_shrunk->finding);
    }
    if (!target_result.findings.empty()) {
      // libFuzzer would save the corpus file as it is, without the number of multiprocessors that it failed with.
      if (is_searching() && seed != nullptr && seed->multiprocessors() == 0 && result.input.multiprocessors != 0)
        die(result);
      print_crash_state(target_result.findings.front().reproducer.finding, target_.name);
      abort_with_original_handler();
    }
    if (seed != nullptr && is_replay()) check_replayed(result, seed->saved());
  }

  void check_replayed(const CaseResult& result, const input::Input& saved) {
    if (!saved.target.empty() && saved.target != target_.name && other_targets_.insert(saved.target).second)
      print_note(
          fmt::format("{} is saved for the target {}, and runs on {}", path_, quote(saved.target), target_.name));
    replay_check_.count(path_, result, [&] { return saved; });
    if (saved.reproduces.empty()) return;
    if (const std::string why = report::why_stale(result, saved.reproduces); !why.empty())
      fail(fmt::format("{}: stale reproducer: {}", path_, why));
    has_passed_reproducer_ = true;
  }

  void before_mutating() override {
    if (search_->is_exhausted() && !command_line_.budget().cases) conclude();
  }

  void report_error(const std::string& why) override {
    print_note("error: " + why);
    ChildErrors::tell_parent(why);
  }

  void print(const Reproducer& reproducer, const std::string& path) {
    Settings given = settings_;
    given.memory_limit.reset();  // warpdiff switched the limit off, and not the user
    const std::string options =
        report::replay_options(given, reproducer.finding, target_.name, results_.target(target_.name).suppressed);
    fmt::print(stderr, "\n{}\n", report::describe(reproducer, command_line_.arguments().front(), path, options));
  }

  // libFuzzer saves the input as it was found. This saves the shrunk input beside it.
  void save_and_print(const Reproducer& reproducer) {
    const std::string exact = command_line_.text("exact_artifact_path");
    const std::string path =
        exact.empty() ? command_line_.artifact_path("minimized-" + reproducer.id()) : exact + "." + reproducer.id();
    write_file(path, input::encode(reproducer.input));
    print(reproducer, path);
    std::erase_if(unshrunk_, [&](const Reproducer& other) { return other.id() == reproducer.id(); });
  }

  // Returns the file's path.
  std::string save_as_crash(const Reproducer& reproducer) const {
    std::string path = command_line_.artifact_path("crash-" + reproducer.id());
    write_file(path, input::encode(reproducer.input));
    return path;
  }

  // In libFuzzer's words, which fuzzing services look for. `path` is empty if no file was saved.
  static void announce_crash(const Reproducer& reproducer, const std::string& path) {
    fmt::print(stderr, "=={}== ERROR: warpdiff: {}\n", getpid(), reproducer.id());
    if (!path.empty()) fmt::print(stderr, "Test unit written to {}\n", path);
  }

  [[noreturn]] void exit_as_crashed(const Finding* finding) const {
    constexpr long kCrashStatus = 77;
    if (finding != nullptr) print_crash_state(*finding, target_.name);
    _exit(static_cast<int>(command_line_.number("error_exitcode", kCrashStatus)));
  }

  // Saves and reports a case that killed the process. libFuzzer would save the wrong input, since the case ran inside
  // the mutator.
  [[noreturn]] void die(const CaseResult& result) try {
    for (const Finding& finding : result.findings) {
      if (report::is_failure(finding, target_.name, settings_))
        unshrunk_.push_back({.finding = finding, .input = result.input, .original = result.input});
    }
    for (Reproducer& reproducer : unshrunk_) {
      reproducer.input.reproduces = reproducer.id();
      const std::string path = is_searching() ? save_as_crash(reproducer) : "";
      print(reproducer, path);
      announce_crash(reproducer, path);
    }
    if (!result.error.empty()) fail(result.error);
    if (unshrunk_.empty() && !result.findings.empty()) {
      fail(fmt::format("{} is suppressed, but it ended the process, and libFuzzer cannot go on; warpdiff fuzz can",
                       result.findings.back().id(target_.name)));
    }
    exit_as_crashed(unshrunk_.empty() ? nullptr : &unshrunk_.back().finding);
  } catch (const Error& failure) {
    fail(failure.what());
  }

  [[noreturn]] void start_again(const std::string& suspects_folder) const {
    setenv(kSuspectsVariable, suspects_folder.c_str(), 1);
    const itimerval no_timer{};  // libFuzzer's timer would survive the exec, but its handler would not
    setitimer(ITIMER_REAL, &no_timer, nullptr);
    std::vector<std::string> command = command_line_.arguments();
    command.front() = own_executable();
    exec_file(kThisProgram, command);  // the same build, even if the program has been rebuilt
  }

  const CommandLine& command_line_;
  Settings settings_;
  const Target& target_;
  std::optional<ChildErrors> child_errors_;
  std::set<std::uint64_t> json_files_;          // hashes of their contents
  std::map<std::uint64_t, std::string> paths_;  // by those hashes too
  std::string path_;                            // of the file that is running
  std::set<std::string> other_targets_;         // that replayed files are saved for
  report::ReplayCheck replay_check_;
  KnownIds known_;
  report::Results results_;  // for the summary of suppressions
  std::optional<CaseChecker> checker_;
  std::optional<Search> search_;
  std::vector<Reproducer> unshrunk_;
  bool has_passed_reproducer_ = false;
  // A child of -fork has only a slice of the time, and libFuzzer gives it a -stop_file.
  double most_seconds_ = is_searching() && command_line_.text("stop_file").empty()
                             ? static_cast<double>(command_line_.number("max_total_time"))
                             : 0;
  Stopwatch age_;
  SearchDeadline deadline_{[this] { return is_time_up(); }, [this](const Suspects& inputs) { cut_off(inputs); }};
  std::optional<Unchecked> cut_off_case_;
};

}  // namespace

void print_note(const std::string& text) { fmt::print(stderr, "warpdiff: {}\n", text); }

int run_standalone(const CommandLine& command_line) {
  if (command_line.number("help") != 0) return run_libfuzzer(command_line.arguments());
  static StandaloneLoop& loop = *new StandaloneLoop(command_line);
  std::atexit([] { loop.conclude(); });
  return loop.run(loop.arguments_for_libfuzzer(), loop.is_searching());
}

}  // namespace warpdiff::harness
