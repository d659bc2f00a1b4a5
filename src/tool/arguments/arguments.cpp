#include "tool/arguments/arguments.hpp"

#include "results/settings_from_environment.hpp"
#include "tool/arguments/fuzz_options.hpp"
#include "tool/arguments/option_types.hpp"
#include "toolchain.hpp"

namespace warpdiff::tool {
namespace {

using Subcommand = Arguments::Subcommand;
using SlurmPart = SlurmOptions::Part;

void add_simulated_architecture(CLI::App& app, Settings& settings) {
  add_count(app, "--sim-arch", settings.sim_architecture, kLeastArchitecture, kGreatestArchitecture,
            "The GPU architecture to simulate, and to build for (default: 90)");
}

// The options that apply to whole programs as well as to targets.
void add_check_options(CLI::App& app, Options& options) {
  Settings& settings = options.settings;
  Suppressions& suppressions = settings.suppressions;
  app.add_flag("--json", options.json, "Print JSON to standard output, and everything else to standard error");
  app.add_flag("--strict", settings.strict, "Treat warnings as findings");
  add_repeatable(app, "--disable", "KIND", "Report no finding of this kind",
                 [&suppressions](const std::string& kinds) { suppressions.disable(kinds, "--disable"); });
  add_repeatable(app, "--suppress", "WHAT",
                 "Do not report what has this id, or is at [KIND:]FILE[:LINE] or [KIND:]kernel:NAME",
                 [&suppressions](const std::string& ids) { suppressions.suppress(ids, "--suppress"); });
  add_repeatable(app, "--suppressions", "FILE", "Suppress the ids and places in this file, which has one on each line",
                 [&suppressions](const std::string& file) { suppressions.read(file); });
  add_simulated_architecture(app, settings);
  const auto set_multiprocessors = [&settings](const std::string& text) {
    settings.sim_multiprocessors = multiprocessors_named(text, "--sim-multiprocessors");
  };
  app.add_option_function<std::string>(
         "--sim-multiprocessors", set_multiprocessors,
         "The simulator's multiprocessors, or a card such as h100; a saved input keeps its own (default: 4)")
      ->type_name("N|CARD");
  add_count(app, "--max-iterations", settings.max_iterations, 1, INT32_MAX,
            fmt::format("Report a hang if a thread runs more loop iterations than this (default: {})",
                        settings.max_iterations));
  for (std::size_t index = 0; index < kLimitCount; ++index) {
    const auto limit = static_cast<Limit>(index);
    const LimitTraits& traits = kLimitTraits.at(limit);
    const auto set = [&settings, limit](const std::string& text) {
      settings.limits.at(limit) = parse_limit(limit, text, kLimitTraits.at(limit).option);
    };
    app.add_option_function<std::string>(
           traits.option, set,
           fmt::format("{} (default: {})", traits.meaning, describe_limit(limit, default_limits().at(limit))))
        ->type_name(traits.is_size ? "SIZE" : "N")
        ->group("Limits");
  }
}

void add_target_options(CLI::App& app, Options& options) {
  Settings& settings = options.settings;
  const auto set_device = [&settings](const std::string& name) { settings.device = device_named(name, "--device"); };
  app.add_option("--target", options.targets, "Use this target; may be repeated (default: all)")
      ->allow_extra_args(false)
      ->type_name("NAME");
  app.add_option_function<std::string>("--device", set_device, "Where kernels run (default: auto)")
      ->type_name("auto|gpu|sim");
  app.add_option("--out", options.out, "Output folder (default: warpdiff-out)")->type_name("DIR");
  add_check_options(app, options);
  app.add_flag("--as-shipped", settings.as_shipped,
               "On a GPU, run only the unchanged cubins; guard zones are then the only check");
  add_duration(app, "--timeout", settings.timeout_seconds,
               "Report a hang if host code runs longer than this; 0 is no limit (default: 60s)", /*allows_zero=*/true);
}

void add_sanitize_option(CLI::App& app, Sanitizers& sanitizers) {
  const auto take = [&sanitizers](const std::string& list) {
    for (const std::string& name : CLI::detail::split(list, ',')) {
      if (name != "address" && name != "undefined")
        throw Error("--sanitize takes address and undefined, not {}", quote(name));
      sanitizers.insert(name);
    }
  };
  add_repeatable(app, "--sanitize", "address,undefined", "Build host code with these sanitizers", take);
}

void add_nvcc_option(CLI::App& app, Options& options) {
  add_repeatable(app, "--nvcc", "FLAG", "Build the .cu file with this flag for nvcc, as in --nvcc=-Iinclude",
                 [&flags = options.nvcc_flags](const std::string& flag) { flags.push_back(flag); });
}

bool is_cuda_source(const std::string& word) { return word.ends_with(".cu"); }

class CommandLineParser {
 public:
  CommandLineParser() {
    app_.require_subcommand(0, 1);
    app_.set_version_flag("--version", fmt::format("warpdiff {}", kVersion));
    app_.footer(
        "Example: warpdiff fuzz my_target.cu --time 30s\n"
        "Exit status: 0 if nothing was found, 1 if there are findings, 2 on an error.");
    add_fuzz();
    add_replay();
    add_inputs(add_program_command(Subcommand::show, "show", "Print the values of inputs",
                                   "show build/bin/murmur2 crash-1a2b --json"));
    add_shrink();
    add_triage();
    add_export();
    add_report();
    add_mutate();
    add_program_command(Subcommand::list, "list", "Print the names of a program's targets", "list build/bin/murmur2");
    add_merge();
    add_slurm();
    add_run();
    add_build();
    add_new();
    add_command(Subcommand::doctor, "doctor", "Check the compilers, libFuzzer, the driver and the GPU", "doctor");
  }

  std::optional<Arguments> parse(std::vector<std::string> words) {
    if (words.empty()) throw Error("no command given\n\n{}", app_.help());
    take_passed_on(words);
    arguments_.words = words;
    arguments_.options.settings.limits = limits_from_environment();
    arguments_.options.settings.sim_multiprocessors = multiprocessors_from_environment();
    const std::vector<CLI::App*> commands =
        app_.get_subcommands([&](const CLI::App* one) { return one->check_name(words.front()); });
    if (commands.empty() && !words.front().starts_with('-'))
      throw Error("unknown command {}: see warpdiff --help", quote(words.front()));
    const std::string help =
        fmt::format("{}see warpdiff {}--help", words.front() == "run" ? "the program's own arguments follow --; " : "",
                    commands.empty() ? "" : words.front() + " ");
    const bool has_separator = std::count(words.begin(), words.end(), "--") != 0;
    std::reverse(words.begin(), words.end());
    try {
      app_.parse(words);
    } catch (const CLI::ParseError& failure) {
      if (failure.get_exit_code() == 0) {
        app_.exit(failure);  // prints the help or the version
        return std::nullopt;
      }
      // CLI11 reports a missing argument first, even if a mistyped flag is the cause.
      if (const std::optional<std::string> flag = unknown_flag()) {
        throw Error("unknown flag {}: {}{}", printable(*flag),
                    has_separator ? "flags for nvcc need a .cu file, or go to warpdiff build; " : "", help);
      }
      throw Error("{}: {}", printable(failure.what()), help);
    }
    if (commands.empty()) throw Error("no command given: {}", help);
    if (const CLI::App& command = innermost(*commands.front()); command.get_option_no_throw("--target") != nullptr)
      apply_environment(command);
    apply_defaults();
    apply_nvcc_flags();
    return arguments_;
  }

 private:
  // Moves the words after -- out of `words`. With a built program, -- only ends the options.
  void take_passed_on(std::vector<std::string>& words) {
    const auto separator = std::find(words.begin(), words.end(), "--");
    if (separator == words.end() || separator == words.begin()) return;
    if (words.front() != "build" && words.front() != "run" && words.front() != "slurm" &&
        std::none_of(words.begin(), separator, is_cuda_source))
      return;
    arguments_.passed_on.assign(separator + 1, words.end());
    words.erase(separator, words.end());
  }

  void apply_nvcc_flags() {
    std::vector<std::string>& flags = arguments_.options.nvcc_flags;
    if (arguments_.command != Subcommand::run && arguments_.command != Subcommand::slurm) {
      for (std::string& flag : std::exchange(arguments_.passed_on, {})) flags.push_back(std::move(flag));
    }
    if (!flags.empty() && arguments_.command != Subcommand::build && !is_cuda_source(arguments_.program))
      throw Error("flags for nvcc need a .cu file, and {} is built already: give them to warpdiff build",
                  arguments_.program);
  }

  std::optional<std::string> unknown_flag() const {
    for (const std::string& word : app_.remaining(/*recurse=*/true)) {
      if (word.starts_with('-') && word != "--") return word;
    }
    return std::nullopt;
  }

  // For `corpus merge`, that is `merge`.
  static const CLI::App& innermost(const CLI::App& command) {
    return command.get_subcommands().empty() ? command : *command.get_subcommands().front();
  }

  void apply_defaults() {
    ReportFiles& reports = arguments_.reports;
    if (!reports.junit.empty() && reports.junit == reports.sarif)
      throw Error("--junit and --sarif both name {}", reports.junit.string());
    if (arguments_.paths.empty()) arguments_.paths = {arguments_.options.out};  // for commands whose paths are optional
    arguments_.options.takes_raw_crashes = arguments_.command == Subcommand::triage;
    arguments_.options.names_repeats = arguments_.command == Subcommand::replay;
    arguments_.options.gathers_coverage = arguments_.command == Subcommand::report;
    if (arguments_.command == Subcommand::run || arguments_.command == Subcommand::mutate)
      arguments_.options.settings.device = DeviceChoice::sim;
    if (arguments_.command == Subcommand::merge && arguments_.output.empty()) arguments_.output = "corpus";
    if (arguments_.slurm.part != SlurmPart::report) return;
    const fs::path& folder = arguments_.slurm.folder;
    reports = {.junit = folder / "junit.xml", .sarif = folder / "findings.sarif", .json = folder / "results.json"};
    if (arguments_.output.empty()) arguments_.output = folder / "corpus";
  }

  // CLI11's `envname` is no use here. All commands store into the same options, so a command that was not given would
  // read the variable and override this command's flag.
  void apply_environment(const CLI::App& command) {
    if (arguments_.command == Subcommand::mutate && arguments_.options.settings.device == DeviceChoice::gpu)
      throw Error("--device is gpu, but warpdiff mutate uses the simulator only, where a mutant can harm nothing");
    const std::string target = environment("WARPDIFF_TARGET");
    const std::string device = environment("WARPDIFF_DEVICE");
    arguments_.options.is_target_from_environment = command.count("--target") == 0 && !target.empty();
    if (arguments_.options.is_target_from_environment) arguments_.options.targets = {target};
    if (command.count("--device") == 0 && !device.empty())
      arguments_.options.settings.device = device_named(device, "WARPDIFF_DEVICE");
  }

  CLI::App& add_command(Subcommand subcommand, const std::string& name, const std::string& description,
                        const std::string& example, CLI::App* group = nullptr) {
    CLI::App* command = (group != nullptr ? *group : app_).add_subcommand(name, description);
    command->footer("Example: warpdiff " + example)->callback([this, subcommand] { arguments_.command = subcommand; });
    return *command;
  }

  CLI::App& add_program_command(Subcommand subcommand, const std::string& name, const std::string& description,
                                const std::string& example, CLI::App* group = nullptr) {
    CLI::App& command = add_command(subcommand, name, description, example, group);
    command
        .add_option("PROGRAM", arguments_.program,
                    name == "slurm"
                        ? "A built program, a .py file, or a .cu file to build"
                        : "A built program, a .py file, or a .cu file to build and cache; flags for nvcc follow --")
        ->required();
    add_target_options(command, arguments_.options);
    add_sanitize_option(command, arguments_.options.sanitizers);
    add_nvcc_option(command, arguments_.options);
    return command;
  }

  void add_inputs(CLI::App& command) {
    command.add_option("PATH", arguments_.paths, "Saved inputs, .json files, or folders of them")->required();
    command.add_flag("--raw", arguments_.options.raw,
                     "Accept any other file, and use its bytes as the first string or array");
    add_memory_limit(command, arguments_.options.settings);
  }

  void add_shrink_time(CLI::App& command) {
    add_duration(command, "--shrink-time", arguments_.options.shrink_seconds,
                 "Longest time to spend on shrinking one finding (default: 60s)");
  }

  void add_fuzz() {
    CLI::App& fuzz = add_program_command(Subcommand::fuzz, "fuzz", "Search for findings, then shrink and save them",
                                         "fuzz build/bin/murmur2 --time 90s");
    add_fuzz_options(fuzz, arguments_.fuzz, arguments_.options.settings);
    add_shrink_time(fuzz);
  }

  void add_replay() {
    CLI::App& replay = add_program_command(Subcommand::replay, "replay", "Run saved inputs",
                                           "replay build/bin/murmur2 corpus/murmur2");
    add_inputs(replay);
    add_repeatable(replay, "--expect-failure", "PATH", "This input, or each in this folder, must fail",
                   [this](const std::string& path) { arguments_.expected_failures.push_back(path); });
    replay.add_option("--junit", arguments_.reports.junit, "Write JUnit XML here")->type_name("FILE");
    replay.add_option("--sarif", arguments_.reports.sarif, "Write SARIF 2.1.0 here")->type_name("FILE");
  }

  void add_shrink() {
    CLI::App& shrink = add_program_command(Subcommand::shrink, "shrink", "Make failing inputs as simple as possible",
                                           "shrink build/bin/murmur2 crash-1a2b");
    add_inputs(shrink);
    add_shrink_time(shrink);
    shrink.add_option("-o,--output", arguments_.output, "Also write the shrunk input to this file")->type_name("FILE");
  }

  void add_debug_program(CLI::App& command) {
    command
        .add_option("--debug-program", arguments_.debug_program,
                    "The same targets compiled with -G; not needed if PROGRAM is a .cu file")
        ->type_name("PROGRAM");
  }

  void add_triage() {
    CLI::App& triage =
        add_program_command(Subcommand::triage, "triage", "Group failing inputs by finding, and say what is at fault",
                            "triage build/bin/murmur2 warpdiff-out crashes/");
    add_inputs(triage);
    triage.get_option("PATH")->required(false)->description(
        "Output folders, inputs, or folders of them (default: --out)");
    add_shrink_time(triage);
    add_debug_program(triage);
  }

  void add_export() {
    CLI::App& command =
        add_program_command(Subcommand::export_input, "export", "Write a stand-alone program that shows a finding",
                            "export build/bin/murmur2 crash-1a2b -o reproducer.cu");
    add_inputs(command);
    command.get_option("PATH")->description("One input, or a finding's folder");
    command.add_option("-o,--output", arguments_.output, "The file to write (default: named after the finding)")
        ->type_name("FILE");
    command.add_flag("--gtest", arguments_.wants_gtest, "Write a regression test for GoogleTest instead");
  }

  void add_report() {
    CLI::App& report = add_program_command(Subcommand::report, "report", "Write an HTML page about an output folder",
                                           "report build/bin/murmur2 warpdiff-out --lcov device.info");
    report.add_option("FOLDER", arguments_.paths, "The output folder (default: --out)")->expected(1);
    report.add_option("-o,--output", arguments_.output, "The page to write (default: report.html in the folder)")
        ->type_name("FILE");
    report.add_option("--lcov", arguments_.lcov, "Also write the kernels' line coverage to this file")
        ->type_name("FILE");
    add_memory_limit(report, arguments_.options.settings);
    add_debug_program(report);
  }

  void add_mutate() {
    CLI::App& mutate = add_program_command(Subcommand::mutate, "mutate",
                                           "Plant faults in the kernels, and list those that a target misses",
                                           "mutate build/bin/murmur2 --corpus corpus --diff main --min-score 90%");
    add_fuzz_options(mutate, arguments_.fuzz, arguments_.options.settings);
    add_shrink_time(mutate);
    mutate.get_option("--time")->description("Search for this long with each mutant (default: 1s, or 20,000 cases)");
    mutate.get_option("--cases")->description("Search this many cases with each mutant");
    mutate.get_option("--device")->description("Mutants always run on the simulator")->type_name("auto|sim");
    const auto set_score = [this](const std::string& text) {
      arguments_.mutate.least_score = parse_share("--min-score", text);
    };
    mutate
        .add_option_function<std::string>("--min-score", set_score,
                                          "Exit with 1 if a target kills fewer, as in 90% or 0.9")
        ->type_name("SHARE");
    const auto set_diff = [this](const std::string& text) {
      if (text.empty()) throw Error("--diff is empty, but must name a Git revision or a file");
      arguments_.mutate.diff = text;
    };
    mutate
        .add_option_function<std::string>("--diff", set_diff,
                                          "Mutate only the lines that changed since this Git revision, or in this diff")
        ->type_name("REVISION|FILE");
    mutate.add_option("--into", arguments_.mutate.into, "Add the inputs that kill a mutant to DIR/<target>/")
        ->type_name("DIR");
  }

  void add_merge() {
    CLI::App* corpus = app_.add_subcommand("corpus", "Keep a corpus small: corpus merge")->require_subcommand(1);
    corpus->footer("Example: warpdiff corpus merge build/bin/murmur2 warpdiff-out --into corpus");
    CLI::App& merge = add_program_command(Subcommand::merge, "merge",
                                          "Keep a small set of inputs that has all the coverage of the given ones",
                                          "corpus merge build/bin/murmur2 warpdiff-out --into corpus", corpus);
    add_memory_limit(merge, arguments_.options.settings);
    merge.add_option("SOURCE", arguments_.paths,
                     "Output folders, or folders with a subfolder for each target (default: --out)");
    merge.add_option("--into", arguments_.output, "Keep the inputs in DIR/<target>/ (default: corpus)")
        ->type_name("DIR");
  }

  void add_slurm() {
    constexpr std::uint64_t kMostTasks = 100'000;
    CLI::App& slurm =
        add_program_command(Subcommand::slurm, "slurm", "Submit a campaign to Slurm; flags for sbatch follow --",
                            "slurm build/bin/murmur2 --tasks 16 --time 4h -- --partition=gpu --gpus=1");
    add_count(slurm, "--tasks", arguments_.slurm.tasks, 1, kMostTasks,
              "Number of tasks in the job array; each searches for the whole --time");
    slurm.get_option("--tasks")->required();
    add_fuzz_options(slurm, arguments_.fuzz, arguments_.options.settings);
    add_shrink_time(slurm);
    slurm.add_option("--into", arguments_.output, "Merge the corpus into DIR/<target>/ (default: beside the report)")
        ->type_name("DIR");

    // Only the job scripts use these options, so the help leaves them out.
    const auto set_part = [this](const std::string& name) {
      arguments_.slurm.part = name == "search" ? SlurmPart::search : SlurmPart::report;
    };
    CLI::Option* folder = slurm.add_option("--job-folder", arguments_.slurm.folder)->group("");
    slurm.add_option_function<std::string>("--job-part", set_part)->group("")->needs(folder);
  }

  void add_run() {
    CLI::App& run = add_command(Subcommand::run, "run", "Run a whole program on the simulator, with every check",
                                "run prog.cu --strict -- input.txt");
    run.add_option("PROGRAM", arguments_.program,
                   "A built CUDA program with its own main, or a .cu file; its arguments follow --")
        ->required();
    add_check_options(run, arguments_.options);
    add_sanitize_option(run, arguments_.options.sanitizers);
    add_nvcc_option(run, arguments_.options);
    add_count(run, "--schedule", arguments_.options.settings.schedule, 0, UINT64_MAX,
              "Choose the order in which warps and blocks run (default: 0)");
    const auto require_simulator = [](const std::string& name) {
      if (device_named(name, "--device") == DeviceChoice::gpu)
        throw Error("--device is gpu, but warpdiff run uses the simulator only");
    };
    run.add_option_function<std::string>("--device", require_simulator, "Kernels always run on the simulator")
        ->type_name("auto|sim");
  }

  void add_build() {
    CLI::App& build = add_command(Subcommand::build, "build", "Build a program without CMake",
                                  "build target.cu kernel.cu -o program -- -Iinclude -arch=sm_90");
    build.add_option("SOURCE", arguments_.paths, "Sources, objects and libraries; flags for nvcc follow --")
        ->required();
    build.add_option("-o,--output", arguments_.output, "The program to write")->type_name("PROGRAM")->required();
    add_sanitize_option(build, arguments_.options.sanitizers);
    add_simulated_architecture(build, arguments_.options.settings);
  }

  void add_new() {
    add_command(Subcommand::new_target, "new", "Write a kernel, an oracle and a target to start from", "new scale")
        .add_option("NAME", arguments_.paths,
                    "The name of the target, and of its files in kernels/, oracles/ and fuzz/")
        ->required()
        ->expected(1);
  }

  CLI::App app_{"Finds the inputs on which a CUDA kernel disagrees with its host oracle, and shrinks them.",
                "warpdiff"};
  Arguments arguments_;
};

}  // namespace

std::optional<Arguments> parse_arguments(std::vector<std::string> words) {
  return CommandLineParser().parse(std::move(words));
}

ReportFiles guess_report_files(const std::vector<std::string>& words) {
  if (words.empty() || words.front() != "replay") return {};
  const auto value_of = [&](const std::string& flag, std::string_view ending) {
    for (std::size_t at = 1; at < words.size(); ++at) {
      const std::string joined = words[at - 1] == flag ? flag + '=' + words[at] : words[at];
      if (joined.starts_with(flag + '=') && joined.ends_with(ending)) return joined.substr(flag.size() + 1);
    }
    return std::string();
  };
  return {.junit = value_of("--junit", ".xml"), .sarif = value_of("--sarif", ".sarif")};
}

}  // namespace warpdiff::tool
