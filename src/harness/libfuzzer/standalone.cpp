#include "harness/libfuzzer/standalone.hpp"

#include <sys/time.h>

#include "harness/libfuzzer/children.hpp"
#include "harness/libfuzzer/fuzz_loop.hpp"
#include "harness/worker/events.hpp"
#include "input/format/file_format.hpp"
#include "results/report/results.hpp"
#include "results/report/text_report.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace warpdiff::harness {
namespace {

constexpr const char* kSuspectsVariable = "WARPDIFF_SUSPECTS";

// Returns the folder.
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
    // libFuzzer passes only contents, and its messages would not name a damaged file.
    for (const std::string& path : command_line.paths()) {
      if (!fs::exists(path) && command_line.number("create_missing_dirs") != 0) continue;
      for (const fs::path& file : list_files(path)) {
        if (input::Seed::load(file, command_line.limits()).form() == input::Seed::Form::json)
          json_files_.insert(stable_hash(read_file(file)));
      }
    }
    if (command_line.starts_children()) children_.emplace(command_line);
    queue_first_inputs(target_);
    settings_.memory_limit = 0;  // libFuzzer has its own
    results_.suppressions = settings_.suppressions;
  }

  bool is_searching() const { return !command_line_.only_runs_files() && !command_line_.merges(); }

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

  // When libFuzzer is done.
  void conclude() {
    constexpr std::uint64_t kEnoughToJudge = 100;
    if (children_ && !children_->first_error().empty()) fail(children_->first_error());
    if (command_line_.starts_children() && (!search_ || command_line_.merges())) return;
    if (!search_) fail("no case ran: there was no input to replay, and no run to spare for a search");
    protocol::Statistics statistics = search_->statistics();
    statistics.reproducers = has_passed_reproducer_ ? 1 : 0;
    print_note(fmt::format("{} ran {} ({} discarded)", target_.name, count_of(statistics.cases, "case"),
                           statistics.discarded));
    results_.target(target_.name).statistics = statistics;
    fmt::print(stderr, "{}", report::summarize_suppressions(results_));
    // One short turn under -fork proves nothing about the target. A count of runs is the user's own choice.
    const bool can_judge =
        !is_searching() || command_line_.budget().cases || statistics.cases + statistics.discarded >= kEnoughToJudge;
    if (can_judge && !statistics.why_inconclusive().empty()) fail(statistics.why_inconclusive());
  }

 private:
  Search& search() override {
    if (search_) return *search_;
    start_watchdog({[this](const CaseResult& verdict) { die(verdict); },
                    [this](const Suspects& suspects) { start_again(save(suspects)); }},
                   settings_);
    checker_.emplace(*new Devices(settings_, print_note), target_);
    if (const std::string folder = environment(kSuspectsVariable); !folder.empty()) {
      unsetenv(kSuspectsVariable);
      queue_suspects(folder, *checker_);
    }
    return search_.emplace(*checker_, command_line_.budget(), known_);
  }

  // It is about to become libFuzzer's crash file.
  void before_handing_over(CaseResult& verdict) override {
    const auto fails = [this](const Finding& finding) { return settings_.fails_on(finding, target_.name); };
    const auto first = std::find_if(verdict.findings.begin(), verdict.findings.end(), fails);
    if (first != verdict.findings.end()) verdict.input.reproduces = first->id(target_.name);
  }

  std::optional<input::Seed> interpret(ByteView data) override {
    return input::Seed(Bytes(data.begin(), data.end()), json_files_.contains(stable_hash(data)) ? "input.json" : "");
  }

  void on_verdict(const CaseResult& verdict, const input::Seed* seed) override {
    bool has_found = false;
    const auto on_reproducer = [&](const Reproducer& reproducer) {
      has_found = true;
      if (reproducer.stage != Reproducer::Stage::found) return save_and_print(reproducer);
      if (!is_searching()) return print(reproducer, {});
      unshrunk_.push_back(reproducer);
    };
    const auto on_suppressed = [this](const Finding& finding) {
      results_.target(target_.name).suppressed.push_back(finding);
    };
    // libFuzzer's own time limit applies to this callback.
    const double shrink_seconds =
        command_line_.number("timeout") > 0 ? settings_.timeout_seconds / 4 : protocol::Job().shrink_seconds;
    Reducer reducer(examining_with(*checker_),
                    {on_reproducer, [this](const Finding& warning) { warn(warning); }, on_suppressed}, known_,
                    settings_, shrink_seconds);
    reducer.note(verdict, is_searching() ? search_->statistics().cases : 0);
    if (is_searching()) reducer.shrink_all();
    if (!verdict.error.empty()) fail(verdict.error);
    if (has_found) abort_with_original_handler();
    if (seed == nullptr || seed->saved().reproduces.empty()) return;
    const bool is_stale = verdict.adapted || verdict.discarded;
    if (is_stale && command_line_.only_runs_files()) fail(std::string(report::kStaleReproducer));
    has_passed_reproducer_ |= !is_stale && (command_line_.only_runs_files() || command_line_.budget().cases == 0);
  }

  void before_turn() override {
    if (search_->is_exhausted() && !command_line_.budget().cases) conclude();
  }

  void report_error(const std::string& why) override {
    print_note("error: " + why);
    Children::tell_parent(why);
  }

  void warn(const Finding& warning) const { fmt::print(stderr, "{}", report::describe_warning(warning, target_.name)); }

  void print(const Reproducer& reproducer, const std::string& path) {
    protocol::Settings given = settings_;
    given.memory_limit.reset();  // the user did not switch it off
    const std::string options =
        report::replay_options(given, reproducer.finding, target_.name, results_.target(target_.name).suppressed);
    fmt::print(stderr, "\n{}\n", report::describe(reproducer, command_line_.arguments().front(), path, options));
  }

  // libFuzzer saves the input as found. This is the shrunk one, beside it.
  void save_and_print(const Reproducer& reproducer) {
    const std::string exact = command_line_.text("exact_artifact_path");
    const std::string path =
        exact.empty() ? command_line_.artifact_path("minimized-" + reproducer.id()) : exact + "." + reproducer.id();
    write_file(path, input::encode(reproducer.input));
    print(reproducer, path);
    std::erase_if(unshrunk_, [&](const Reproducer& other) { return other.id() == reproducer.id(); });
  }

  // Within the mutator, libFuzzer would save the wrong input.
  [[noreturn]] void die(const CaseResult& verdict) try {
    constexpr long kCrashStatus = 77;
    for (const Finding& finding : verdict.findings) {
      if (settings_.fails_on(finding, target_.name)) unshrunk_.push_back({finding, verdict.input, verdict.input});
    }
    for (Reproducer& reproducer : unshrunk_) {
      reproducer.input.reproduces = reproducer.id();
      const std::string path = is_searching() ? command_line_.artifact_path("crash-" + reproducer.id()) : "";
      if (is_searching()) write_file(path, input::encode(reproducer.input));
      print(reproducer, path);
      fmt::print(stderr, "=={}== ERROR: warpdiff: {}\n", getpid(), reproducer.id());
      if (is_searching()) fmt::print(stderr, "Test unit written to {}\n", path);
    }
    if (!verdict.error.empty()) fail(verdict.error);
    if (unshrunk_.empty() && !verdict.findings.empty()) {
      fail(fmt::format("{} is suppressed, but it ended the process, and libFuzzer cannot go on; warpdiff fuzz can",
                       verdict.findings.back().id(target_.name)));
    }
    _exit(static_cast<int>(command_line_.number("error_exitcode", kCrashStatus)));
  } catch (const Error& failure) {
    fail(failure.what());
  }

  [[noreturn]] void start_again(const std::string& suspects_folder) const {
    setenv(kSuspectsVariable, suspects_folder.c_str(), 1);
    const itimerval no_timer{};  // libFuzzer's would outlive its handler
    setitimer(ITIMER_REAL, &no_timer, nullptr);
    std::vector<std::string> command = command_line_.arguments();
    command.front() = own_executable();
    exec(command);
  }

  const CommandLine& command_line_;
  protocol::Settings settings_;
  const Target& target_;
  std::optional<Children> children_;
  std::set<std::uint64_t> json_files_;  // hashes of their contents
  KnownIds known_;
  report::Results results_;  // for the summary of suppressions
  std::optional<CaseChecker> checker_;
  std::optional<Search> search_;
  std::vector<Reproducer> unshrunk_;
  bool has_passed_reproducer_ = false;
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
