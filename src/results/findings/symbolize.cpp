// Turns the addresses of a host stack into functions and source lines.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "results/findings/host_stack.hpp"
#include "results/findings/source_place.hpp"
#include "support/elf_file.hpp"
#include "support/files.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace warpdiff {
namespace {

// By offset in one module, the calls that were inlined there, innermost first, and then the function itself.
using FramesByOffset = std::map<std::uint64_t, std::vector<StackFrame>>;

// Reads the module's symbol tables, so it works without a symbolizer.
void name_functions(const std::string& module, FramesByOffset& calls) {
  ElfFile(module).for_each_function([&](const ElfFunction& function) {
    for (auto call = calls.lower_bound(function.address);
         call != calls.end() && call->first - function.address < function.size; ++call)
      call->second.back().function = short_function_name(std::string(function.name));
  });
}

// For each address a line with it, and then two for each call: the function, and "file:line". Empty without a tool.
std::string ask_symbolizer(const std::string& module, const FramesByOffset& calls) {
  for (std::vector<std::string> command :
       {std::vector<std::string>{"llvm-symbolizer", "--output-style=GNU"}, {"addr2line"}}) {
    command.insert(command.end(), {"-a", "-f", "-i", "-C", "-e", module});
    for (const auto& [offset, frames] : calls) command.push_back(fmt::format("{:#x}", offset));
    // Without DEBUGINFOD_URLS, so that a report does not wait for the network.
    Captured ran =
        run_captured(command, {.standard_error = StandardError::discarded, .unset_variables = {"DEBUGINFOD_URLS"}});
    if (ran.end.succeeded()) return std::move(ran.output);
  }
  return {};
}

void find_lines(const std::string& module, FramesByOffset& calls) {
  std::istringstream answer(ask_symbolizer(module, calls));
  FramesByOffset found;
  std::uint64_t offset = 0;
  for (std::string function, position; std::getline(answer, function);) {
    if (function.starts_with("0x")) {
      offset = std::strtoull(function.c_str(), nullptr, 16);
    } else if (std::getline(answer, position)) {
      const std::size_t colon = position.rfind(':');
      const auto line = static_cast<unsigned>(std::atoi(position.c_str() + colon + 1));
      if (line != 0)
        found[offset].push_back({module, offset, short_function_name(function), position.substr(0, colon), line});
    }
  }
  for (auto& [at, frames] : found) calls[at] = std::move(frames);
}

std::vector<StackFrame> expand(const std::vector<StackFrame>& stack) {
  static auto& known = *new std::map<std::string, FramesByOffset>;
  std::map<std::string, FramesByOffset> missing;
  for (const StackFrame& frame : stack) {
    if (!known[frame.module].contains(frame.offset)) missing[frame.module][frame.offset] = {frame};
  }
  for (auto& [module, calls] : missing) {
    if (!module.empty()) find_lines(module, calls);
    name_functions(module, calls);
    known[module].merge(calls);
  }
  std::vector<StackFrame> expanded;
  for (const StackFrame& frame : stack) {
    const std::vector<StackFrame>& calls = known[frame.module][frame.offset];
    expanded.insert(expanded.end(), calls.begin(), calls.end());
  }
  return expanded;
}

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  return std::any_of(prefixes.begin(), prefixes.end(), [&](std::string_view one) { return text.starts_with(one); });
}

// Below the target is the engine, and above the fault may be a sanitizer that reports it.
void drop_machinery(std::vector<StackFrame>& stack) {
  const auto runs_case = [](const StackFrame& frame) {
    return starts_with_any(frame.function, {"warpdiff::harness::Target::run", "warpdiff::harness::CaseRun::run_case"});
  };
  const auto reports = [](const StackFrame& frame) {
    return starts_with_any(frame.function, {"__sanitizer", "__asan::", "__asan_report", "__ubsan"});
  };
  stack.erase(std::find_if(stack.begin(), stack.end(), runs_case), stack.end());
  stack.erase(stack.begin(), std::find_if(stack.rbegin(), stack.rend(), reports).base());
}

}  // namespace

void symbolize(Finding& finding) {
  std::vector<StackFrame>& stack = finding.stack;
  if (std::any_of(stack.begin(), stack.end(), [](const StackFrame& frame) { return !frame.function.empty(); })) return;
  stack = expand(stack);
  drop_machinery(stack);
  for (StackFrame& frame : stack) {
    frame.file = fs::path(frame.file).lexically_normal();
    // The C library's debug information has relative paths.
    if (!frame.file.starts_with('/') || is_library_file(frame.file)) continue;
    Place place = source_place({{frame.function, frame.file, frame.line}});
    frame.file = place.file;
    const bool is_ours =
        frame.function.starts_with("warpdiff::") || place.file.find("include/warpdiff/") != std::string::npos;
    if (finding.kind != Kind::host_crash || !finding.place.file.empty() || is_ours) continue;
    place.key = finding.place.key;
    finding.place = std::move(place);
  }
}

}  // namespace warpdiff
