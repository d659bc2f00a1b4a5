#include "harness/libfuzzer/command_line.hpp"

#include <set>

#include "input/format/seed.hpp"
#include "results/settings_from_environment.hpp"
#include "support/error.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace warpdiff::harness {
namespace {

void require_known(const std::map<std::string, std::string>& flags) {
  // libFuzzer passes these to its own children, and leaves them out of its help.
  const std::set<std::string> internal{"merge_inner", "features_dir", "mutation_graph_file", "stop_file",
                                       "use_clang_coverage"};
  // The flags differ between versions, and libFuzzer lists them only in its help.
  const std::string help = run_captured({own_executable(), "-help=1"}).output;
  for (const auto& [name, value] : flags) {
    if (internal.contains(name) || help.find("\n " + name + " ") != std::string::npos ||
        help.find("\n " + name + "\t") != std::string::npos)
      continue;
    throw Error("unknown flag -{}: -help=1 lists libFuzzer's flags", printable(name));
  }
}

}  // namespace

CommandLine::CommandLine(std::vector<std::string> arguments)
    : arguments_(std::move(arguments)), limits_(limits_from_environment()) {
  for (std::string& argument : std::span(arguments_).subspan(1)) {
    if (argument == "--help" || argument == "-h" || argument == "-help") argument = "-help=1";
    if (argument == "-ignore_remaining_args=1") break;
    if (argument == "--") continue;  // OSS-Fuzz passes it, and libFuzzer ignores it
    const std::size_t equals = argument.find('=');
    if (!argument.starts_with('-')) {
      paths_.push_back(argument);
    } else if (argument.starts_with("--") || equals == std::string::npos) {
      throw Error(
          "unknown flag {}: this program takes libFuzzer's -name=value flags (-help=1), and WARPDIFF_TARGET and "
          "WARPDIFF_DEVICE from the environment; the warpdiff tool has the other options",
          printable(argument));
    } else {
      flags_[argument.substr(1, equals - 1)] = argument.substr(equals + 1);
    }
  }
  if (!flags_.empty() && number("help") == 0) require_known(flags_);
  for (const char* flag : {"cleanse_crash", "only_ascii", "dict"}) {
    if (!text(flag).empty() && text(flag) != "0")
      throw Error("unsupported flag -{}: it works on a file's bytes, and an input holds typed values", flag);
  }
}

std::string CommandLine::text(const std::string& flag) const { return flags_.contains(flag) ? flags_.at(flag) : ""; }

long CommandLine::number(const std::string& flag, long otherwise) const {
  return flags_.contains(flag) ? whole_number(flags_.at(flag), "-" + flag) : otherwise;
}

bool CommandLine::only_runs_files() const {
  std::error_code ignored;
  return !paths_.empty() && std::all_of(paths_.begin(), paths_.end(),
                                        [&](const std::string& path) { return fs::is_regular_file(path, ignored); });
}

Settings CommandLine::settings() const {
  Settings settings = settings_from_environment();
  if (!pinned_target().empty() && environment("WARPDIFF_DEVICE").empty()) settings.device = DeviceChoice::sim;
  settings.timeout_seconds = static_cast<double>(number("timeout", static_cast<long>(settings.timeout_seconds)));
  return settings;
}

// The search enforces -runs itself, since libFuzzer counts its own iterations, and each of those runs many cases.
Budget CommandLine::budget() const {
  Budget budget;
  if (number("runs", -1) >= 0) budget.cases = number("runs");
  return budget;
}

const Target& CommandLine::target() const {
  if (const std::string name = environment("WARPDIFF_TARGET"); !name.empty()) return target_named(name);
  if (targets().size() == 1) return targets().front();
  std::set<std::string> named;
  if (only_runs_files()) {
    for (const std::string& path : paths_) named.insert(input::Seed::load(path, limits_).saved().target);
  }
  if (named.size() == 1 && !named.begin()->empty()) return target_named(*named.begin());
  throw Error("the program has several targets: set WARPDIFF_TARGET to one of {}", target_names());
}

std::string CommandLine::artifact_path(std::string_view name) const {
  if (!text("exact_artifact_path").empty()) return text("exact_artifact_path");
  return (flags_.contains("artifact_prefix") ? text("artifact_prefix") : "./") + std::string(name);
}

}  // namespace warpdiff::harness
