#include "tool/build/builder.hpp"

#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>

#include "support/error.hpp"
#include "support/hash.hpp"
#include "support/process.hpp"
#include "tool/build/installation.hpp"
#include "toolchain.hpp"

namespace warpdiff::tool {
namespace {

using Words = std::vector<std::string>;

// One PTX for both devices, and cubins of that same PTX for the common data-centre GPUs; others compile the PTX.
constexpr const char* kDefaultArchitectures = "-gencode=arch=compute_80,code=[compute_80,sm_80,sm_90]";

bool has_flag(const Words& flags, std::initializer_list<std::string_view> prefixes) {
  return std::any_of(flags.begin(), flags.end(), [&](const std::string& flag) {
    return std::any_of(prefixes.begin(), prefixes.end(),
                       [&](std::string_view prefix) { return flag.starts_with(prefix); });
  });
}

// Otherwise it is the user's choice or nvcc's, and host code counts no coverage.
bool uses_own_clang(const Words& flags) {
  return !has_flag(flags, {"-ccbin", "--compiler-bindir"}) && !find_clang().empty();
}

Words compile_command(const Words& user_flags) {
  Words command{find_nvcc(), "-I", installation().include_folder};
  // Told to link no runtime, nvcc skips the device link too. Nothing is taken from the one that it links.
  if (!has_flag(user_flags, {"-rdc", "--relocatable-device-code"})) command.emplace_back("-cudart=none");
  if (!has_flag(user_flags, {"-std", "--std"})) command.emplace_back("-std=c++20");
  if (!has_flag(user_flags, {"-O", "--optimize"})) command.emplace_back("-O2");
  if (!has_flag(user_flags, {"-G", "--device-debug"})) command.emplace_back("-lineinfo");
  if (!has_flag(user_flags, {"-arch", "--gpu-architecture", "-gencode", "--generate-code"}))
    command.emplace_back(kDefaultArchitectures);
  if (uses_own_clang(user_flags)) command.insert(command.end(), {"-ccbin", find_clang()});
  return command;
}

Words build_command(const Words& user_flags, bool is_fuzzer) {
  const Installation& own = installation();
  Words command = compile_command(user_flags);
  if (is_fuzzer && uses_own_clang(user_flags)) command.push_back(fmt::format("-Xcompiler={}", kCoverageFlags));
  if (is_fuzzer && std::count(user_flags.begin(), user_flags.end(), "-g") == 0)
    command.emplace_back("-Xcompiler=-g1");  // lines for host stack traces
  if (is_fuzzer) command.push_back(fmt::format("-Xlinker={}", kCoverageLinkFlags));
  // nvcc puts these before every -l, so the runtime's symbols are taken by the time -lcudart_static is searched.
  // The quotes are for the shell that nvcc runs the linker through.
  // A whole program takes from the harness only what its entry point needs.
  Words whole{is_fuzzer ? own.fuzzer_archive : own.whole_program_archive, own.cuda_archive};
  Words searched = own.other_archives;
  if (is_fuzzer) {
    whole.push_back(own.harness_archive);
  } else {
    searched.insert(searched.begin(), own.harness_archive);
  }
  command.push_back(fmt::format(R"(-Xlinker=--whole-archive,"{}",--no-whole-archive,"{}")", fmt::join(whole, R"(",")"),
                                fmt::join(searched, R"(",")")));
  command.insert(command.end(), {"-lpthread", "-ldl"});
  command.insert(command.end(), user_flags.begin(), user_flags.end());
  std::erase(command, "-lcuda");  // warpdiff stands in for the driver, so the simulator needs none
  return command;
}

Words sanitizer_flags(const Sanitizers& sanitizers) {
  if (sanitizers.empty()) return {};
  return {fmt::format("-Xcompiler=-fsanitize={},{}", fmt::join(sanitizers, ",-fsanitize="), kSanitizerFlags),
          fmt::format(R"(-Xlinker="{}")", installation().sanitizer_defaults)};
}

fs::path cache_folder() {
  if (const fs::path cache = environment("XDG_CACHE_HOME"); !cache.empty()) return cache / "warpdiff";
  if (const fs::path home = environment("HOME"); !home.empty()) return home / ".cache" / "warpdiff";
  throw Error("neither XDG_CACHE_HOME nor HOME is set, so there is nowhere to cache a build: use warpdiff build");
}

// The prerequisites in a makefile rule.
Words read_dependencies(const fs::path& rule_file) {
  const Bytes bytes = read_file(rule_file);
  std::string_view rule = as_text(bytes);
  rule.remove_prefix(std::min(rule.find(": ") + 1, rule.size()));
  Words files(1);
  for (std::size_t at = 0; at < rule.size(); ++at) {
    const bool is_escaped = rule[at] == '\\' && at + 1 < rule.size();
    const char letter = rule[is_escaped ? ++at : at];
    if (letter != '\n' && (letter != ' ' || is_escaped)) {
      files.back() += letter;
    } else if (!files.back().empty()) {
      files.emplace_back();
    }
  }
  files.pop_back();
  return files;
}

// Contents, not times: an edit within the clock's tick, or a checkout of an older file, must count.
std::string fingerprint(const fs::path& rule_file) {
  Words files = read_dependencies(rule_file);
  for (std::string& file : installation().linked_files()) files.push_back(std::move(file));
  std::uint64_t hash = 0;
  for (const std::string& file : files) hash = fs::exists(file) ? stable_hash(read_file(file), hash) : hash + 1;
  return std::to_string(hash);
}

bool has_changed_since(const fs::path& rule_file, fs::file_time_type time) {
  const Words files = read_dependencies(rule_file);
  std::error_code ignored;
  return std::any_of(files.begin(), files.end(),
                     [&](const std::string& file) { return fs::last_write_time(file, ignored) > time; });
}

bool holds(const fs::path& file, std::string_view text) {
  const Bytes contents = read_file(file);
  return as_text(contents).find(text) != std::string_view::npos;
}

bool is_compiled(const fs::path& file) {
  return file.extension() == ".o" || file.extension() == ".a" || file.extension() == ".so";
}

// Targets, or a main of its own? Only a fuzzer's host code counts coverage, so this is needed before compiling.
bool uses_target_api(const Words& sources, const Words& nvcc_flags) {
  Words texts;
  for (const std::string& source : sources) {
    if (is_compiled(source) ? holds(source, "N8warpdiff6detail")
                            : holds(source, "WARPDIFF_TARGET") && !holds(source, "main"))
      return true;
    if (!is_compiled(source)) texts.push_back(source);
  }
  if (texts.empty()) return false;

  Words command = compile_command(nvcc_flags);
  for (const Words& words : {Words{"-M"}, nvcc_flags, texts}) command.insert(command.end(), words.begin(), words.end());
  return run_captured(command).output.find("warpdiff/warpdiff.hpp") != std::string::npos;  // the build will show errors
}

void build(const Words& sources, const fs::path& output, const Words& nvcc_flags, const Words& more_flags) {
  for (const std::string& source : sources) {
    if (!fs::is_regular_file(source)) throw Error("cannot read {}: no such file", source);
    if (fs::exists(output) && fs::equivalent(source, output)) throw Error("-o {} would overwrite a source", source);
  }
  for (const std::string& file : installation().linked_files()) {
    if (!fs::exists(file)) throw Error("warpdiff's library {} is missing: build or install warpdiff again", file);
  }
  if (const std::string problem = nvcc_problem(find_nvcc()); !problem.empty()) throw Error("{}", problem);
  if (output.has_parent_path()) make_folder(output.parent_path());
  Words command = build_command(nvcc_flags, uses_target_api(sources, nvcc_flags));
  command.insert(command.end(), more_flags.begin(), more_flags.end());
  command.insert(command.end(), sources.begin(), sources.end());
  command.insert(command.end(), {"-o", output});
  const Termination end = run_command(command);
  if (!end.succeeded()) throw Error("cannot build {}: nvcc {}", fmt::join(sources, ", "), end.describe());
}

}  // namespace

void build_program(const Words& sources, const fs::path& output, const Words& nvcc_flags,
                   const Sanitizers& sanitizers) {
  build(sources, output, nvcc_flags, sanitizer_flags(sanitizers));
}

fs::path cached_program(const fs::path& source, const Sanitizers& sanitizers, const Words& nvcc_flags) {
  if (!fs::is_regular_file(source)) throw Error("cannot read {}: no such file", source.string());
  const std::string absolute = fs::canonical(source);
  Words flags = sanitizer_flags(sanitizers);
  const std::uint64_t key = stable_hash(fmt::format(
      "{} {} {}", fmt::join(build_command(nvcc_flags, /*is_fuzzer=*/true), " "), fmt::join(flags, " "), absolute));
  const fs::path folder = cache_folder() / fmt::format("{:016x}", key);
  fs::path program = folder / "program";
  const fs::path rule_file = folder / "dependencies";
  const fs::path stamp = folder / "fingerprint";
  if (fs::exists(program) && fs::exists(rule_file) && fs::exists(stamp) &&
      as_text(read_file(stamp)) == fingerprint(rule_file))
    return program;

  // Another warpdiff may be building or running it too.
  fmt::print(stderr, "warpdiff: building {}{}\n", source.string(),
             nvcc_flags.empty() ? "" : fmt::format(" with {}", fmt::join(nvcc_flags, " ")));
  const fs::path draft = folder / fmt::format("draft-{}", getpid());
  const fs::path draft_rule = draft.string() + ".d";
  flags.insert(flags.end(), {"-MD", "-MF", draft_rule});
  const fs::file_time_type began = fs::file_time_type::clock::now();
  build({absolute}, draft, nvcc_flags, flags);
  fs::remove(stamp);
  fs::rename(draft, program);
  fs::rename(draft_rule, rule_file);
  // The program may lack an edit that was saved during the build.
  const std::string built_from = fingerprint(rule_file);
  if (!has_changed_since(rule_file, began)) write_file(stamp, as_bytes(built_from));
  return program;
}

}  // namespace warpdiff::tool
