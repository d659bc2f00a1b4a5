#include "cli/arguments.hpp"

#include <CLI/CLI.hpp>

#include <charconv>
#include <cmath>

#include "support/text.hpp"
#include "toolchain.hpp"

namespace warpdiff::cli {
namespace {

using Kind = Arguments::Command;

double parse_duration(const std::string& option, std::string_view text, bool admits_zero) {
  static const std::map<std::string_view, double> kUnits{{"", 1},   {"ms", 1e-3}, {"s", 1},
                                                         {"m", 60}, {"h", 3600},  {"d", 86400}};
  double count = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), count);
  const auto unit = kUnits.find(text.substr(end - text.data()));
  if (failure != std::errc() || unit == kUnits.end() || !std::isfinite(count) || count < 0 ||
      (count == 0 && !admits_zero)) {
    throw Error("{} is {}, but must be a positive duration such as 90s, 10m or 2h", option, quote(text));
  }
  return count * unit->second;
}

// CLI11 would take -1 for a huge number, and 010 for eight.
std::uint64_t parse_count(const std::string& option, std::string_view text, std::uint64_t least, std::uint64_t most) {
  std::uint64_t count = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (failure != std::errc() || end != text.data() + text.size() || count < least || count > most) {
    throw Error("{} is {}, but must be a whole number from {}{}", option, quote(text), least,
                most == UINT64_MAX ? " up" : fmt::format(" to {}", most));
  }
  return count;
}

template <class T>
void add_duration(CLI::App& app, const std::string& option, T& seconds, const std::string& help,
                  bool admits_zero = false) {
  const auto set = [option, admits_zero, &seconds](const std::string& text) {
    seconds = parse_duration(option, text, admits_zero);
  };
  app.add_option_function<std::string>(option, set, help)->type_name("TIME");
}

template <class T>
void add_count(CLI::App& app, const std::string& option, T& count, std::uint64_t least, std::uint64_t most,
               const std::string& help) {
  const auto set = [option, least, most, &count](const std::string& text) {
    count = parse_count(option, text, least, most);
  };
  app.add_option_function<std::string>(option, set, help)->type_name("N");
}

template <class Take>
void add_repeatable(CLI::App& app, const std::string& option, const std::string& type, const std::string& help,
                    Take take) {
  const auto take_each = [take](const std::vector<std::string>& values) {
    for (const std::string& value : values) take(value);
  };
  app.add_option_function<std::vector<std::string>>(option, take_each, help + "; may be repeated")
      ->allow_extra_args(false)
      ->type_name(type);
}

// Those that also apply to a program with a main of its own.
void add_judging_options(CLI::App& app, campaign::Options& options) {
  protocol::Settings& settings = options.settings;
  Suppressions& suppressions = settings.suppressions;
  app.add_flag("--json", options.json, "Print JSON, and all else to standard error");
  app.add_flag("--strict", settings.strict, "Treat warnings as findings");
  add_repeatable(app, "--disable", "KIND", "Report no finding of this kind",
                 [&suppressions](const std::string& kinds) { suppressions.disable(kinds, "--disable"); });
  add_repeatable(app, "--suppress", "ID", "Do not report this finding or warning",
                 [&suppressions](const std::string& ids) { suppressions.suppress(ids, "--suppress"); });
  add_repeatable(app, "--suppressions", "FILE", "Suppress the ids in this file, one to a line",
                 [&suppressions](const std::string& file) { suppressions.read(file); });
  add_count(app, "--sim-arch", settings.sim_architecture, protocol::kLeastArchitecture, protocol::kGreatestArchitecture,
            "The architecture that the simulator poses as (default: 90)");
  add_count(app, "--max-iterations", settings.max_iterations, 1, INT32_MAX,
            fmt::format("Loop iterations after which a thread hangs (default: {})", settings.max_iterations));
}

void add_shared_options(CLI::App& app, campaign::Options& options) {
  protocol::Settings& settings = options.settings;
  const auto set_device = [&settings](const std::string& name) {
    settings.device = protocol::device_named(name, "--device");
  };
  app.add_option("--target", options.targets, "Use this target; may be repeated (default: all)")
      ->allow_extra_args(false)
      ->type_name("NAME");
  app.add_option_function<std::string>("--device", set_device, "Where kernels run (default: auto)")
      ->type_name("auto|gpu|sim");
  app.add_option("--out", options.out, "Output folder (default: warpdiff-out)")->type_name("DIR");
  add_judging_options(app, options);
  app.add_flag("--as-shipped", settings.as_shipped, "On the GPU, run only the untouched cubins, between guard zones");
  add_duration(app, "--timeout", settings.timeout_seconds,
               "Time after which host code hangs; 0 is never (default: 60s)", /*admits_zero=*/true);
}

class Parser {
 public:
  Parser() {
    app_.require_subcommand(0, 1);
    app_.set_version_flag("--version", fmt::format("warpdiff {}", kVersion));
    app_.footer("Exit status: 0 nothing found, 1 findings, 2 could not do the job.");
    add_fuzz();
    add_inputs(
        add_program_command(Kind::replay, "replay", "Run saved inputs", "replay build/bin/murmur2 corpus/murmur2"));
    add_inputs(add_program_command(Kind::show, "show", "Print inputs", "show build/bin/murmur2 crash-1a2b --json"));
    CLI::App& shrink =
        add_program_command(Kind::shrink, "shrink", "Minimise failing inputs", "shrink build/bin/murmur2 crash-1a2b");
    add_inputs(shrink);
    add_shrink_time(shrink);
    shrink.add_option("-o,--output", arguments_.output, "Also write the result here")->type_name("FILE");
    add_program_command(Kind::list, "list", "Name a program's targets", "list build/bin/murmur2");
    add_run();
    CLI::App& build = add_command(Kind::build, "build", "Build a program without CMake",
                                  "build target.cu kernel.cu -o program -- -Iinclude -arch=sm_90");
    build.add_option("SOURCE", arguments_.paths, "Sources, objects and libraries; flags for nvcc follow --")
        ->required();
    build.add_option("-o,--output", arguments_.output, "The program to write")->type_name("PROGRAM")->required();
  }

  std::optional<Arguments> parse(std::vector<std::string> words) {
    if (words.empty()) throw Error("no command given\n\n{}", app_.help());
    const auto separator = std::find(words.begin(), words.end(), "--");
    if ((words.front() == "build" || words.front() == "run") && separator != words.end()) {
      arguments_.passed_on.assign(separator + 1, words.end());
      words.erase(separator, words.end());
    }
    const std::vector<CLI::App*> commands =
        app_.get_subcommands([&](const CLI::App* one) { return one->check_name(words.front()); });
    if (commands.empty() && !words.front().starts_with('-'))
      throw Error("unknown command {}: see warpdiff --help", quote(words.front()));
    const std::string help =
        fmt::format("{}see warpdiff {}--help", words.front() == "run" ? "the program's own arguments follow --; " : "",
                    commands.empty() ? "" : words.front() + " ");
    std::reverse(words.begin(), words.end());
    try {
      app_.parse(words);
    } catch (const CLI::ParseError& failure) {
      if (failure.get_exit_code() == 0) return app_.exit(failure), std::nullopt;
      // CLI11 complains of a missing argument first, even if a mistyped flag is the reason.
      for (const std::string& word : app_.remaining(/*recurse=*/true)) {
        if (word.starts_with('-') && word != "--") throw Error("unknown flag {}: {}", printable(word), help);
      }
      throw Error("{}: {}", printable(failure.what()), help);
    }
    if (commands.empty()) throw Error("no command given: {}", help);
    if (arguments_.command != Kind::build && arguments_.command != Kind::run) apply_environment(*commands.front());
    return arguments_;
  }

 private:
  // Not CLI11's envname, with which the commands that were not given would override this one's flags.
  void apply_environment(const CLI::App& command) {
    const std::string target = environment("WARPDIFF_TARGET");
    const std::string device = environment("WARPDIFF_DEVICE");
    if (command.count("--target") == 0 && !target.empty()) arguments_.options.targets = {target};
    if (command.count("--device") == 0 && !device.empty())
      arguments_.options.settings.device = protocol::device_named(device, "WARPDIFF_DEVICE");
  }

  CLI::App& add_command(Kind kind, const std::string& name, const std::string& job, const std::string& example) {
    CLI::App* command = app_.add_subcommand(name, job);
    command->footer("Example: warpdiff " + example)->callback([this, kind] { arguments_.command = kind; });
    return *command;
  }

  CLI::App& add_program_command(Kind kind, const std::string& name, const std::string& job,
                                const std::string& example) {
    CLI::App& command = add_command(kind, name, job, example);
    command.add_option("PROGRAM", arguments_.program, "A built program, or a .cu file to build and cache")->required();
    add_shared_options(command, arguments_.options);
    return command;
  }

  void add_inputs(CLI::App& command) {
    command.add_option("PATH", arguments_.paths, "Saved inputs, .json files, or folders of them")->required();
    command.add_flag("--raw", arguments_.options.raw, "Take any other file's bytes as the first string or array");
  }

  void add_shrink_time(CLI::App& command) {
    add_duration(command, "--shrink-time", arguments_.options.shrink_seconds,
                 "Longest time to shrink one finding (default: 60s)");
  }

  void add_fuzz() {
    constexpr std::uint64_t kMostJobs = 1024;
    campaign::FuzzOptions& options = arguments_.fuzz;
    CLI::App& fuzz = add_program_command(Kind::fuzz, "fuzz", "Search for findings, then shrink and save them",
                                         "fuzz build/bin/murmur2 --time 90s");
    add_duration(fuzz, "--time", options.budget.seconds, "Time for each target, such as 90s, 10m or 2h");
    add_count(fuzz, "--cases", options.budget.cases, 1, UINT64_MAX, "Cases for each target");
    add_count(fuzz, "--seed", options.seed, 0, UINT64_MAX, "Makes a search on the simulator repeatable");
    add_count(fuzz, "--jobs", options.jobs, 1, kMostJobs, "Worker processes (default: 1)");
    fuzz.add_flag("--keep-going", options.keep_going, "Go on after a target's first finding");
    add_repeatable(fuzz, "--without", "GUIDE", "Search without device-coverage or operands, to see what they add",
                   [&guides = arguments_.options.settings.unused_guides](const std::string& guide) {
                     if (guide != "device-coverage" && guide != "operands") {
                       throw Error("--without takes device-coverage or operands, not {}", quote(guide));
                     }
                     guides.insert(guide == "operands" ? protocol::Guide::operands : protocol::Guide::device_coverage);
                   });
    fuzz.add_option("--corpus", options.corpus, "Take seeds from DIR/<target>/")->type_name("DIR");
    add_shrink_time(fuzz);
  }

  void add_run() {
    CLI::App& run = add_command(Kind::run, "run", "Run an ordinary CUDA program on the simulator, with every check",
                                "run prog.cu --strict -- input.txt");
    run.add_option("PROGRAM", arguments_.program, "A built program with a main, or a .cu file; its arguments follow --")
        ->required();
    add_judging_options(run, arguments_.options);
    const auto require_simulator = [](const std::string& name) {
      if (protocol::device_named(name, "--device") == protocol::DeviceChoice::gpu)
        throw Error("--device is gpu, but warpdiff run uses the simulator only");
    };
    run.add_option_function<std::string>("--device", require_simulator, "Always the simulator")->type_name("auto|sim");
  }

  CLI::App app_{"Finds the inputs on which a CUDA kernel disagrees with its host oracle, and shrinks them.",
                "warpdiff"};
  Arguments arguments_;
};

}  // namespace

std::optional<Arguments> parse_arguments(std::vector<std::string> words) { return Parser().parse(std::move(words)); }

}  // namespace warpdiff::cli
