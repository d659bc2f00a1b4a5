#include "results/findings/host_stack.hpp"

#include <elf.h>
#include <fcntl.h>
#include <link.h>
#include <unistd.h>
#include <unwind.h>

#include <fstream>
#include <map>
#include <sstream>

#include "results/findings/source_place.hpp"
#include "support/files.hpp"
#include "support/process.hpp"
#include "support/scratch_file.hpp"
#include "support/text.hpp"

namespace warpdiff {
namespace {

// By offset in one module, the calls that were inlined there, innermost first, and then the function itself.
using Calls = std::map<std::uint64_t, std::vector<StackFrame>>;

int find_module(dl_phdr_info* module, std::size_t /*size*/, void* wanted) {
  static const std::string& executable = *new std::string(own_executable());
  StackFrame& frame = *static_cast<StackFrame*>(wanted);
  for (const Elf64_Phdr& segment : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
    if (segment.p_type != PT_LOAD || frame.offset - module->dlpi_addr - segment.p_vaddr >= segment.p_memsz) continue;
    frame.module = *module->dlpi_name != '\0' ? module->dlpi_name : executable;
    frame.offset -= module->dlpi_addr;
    return 1;
  }
  return 0;
}

// Fewer if the file ends early.
template <class T>
std::vector<T> read_table(std::ifstream& file, std::uint64_t offset, std::uint64_t bytes) {
  constexpr std::uint64_t kMostBytes = 1 << 30;
  std::vector<T> table(std::min(bytes, kMostBytes) / sizeof(T));
  file.seekg(static_cast<std::streamoff>(offset));
  file.read(reinterpret_cast<char*>(table.data()), static_cast<std::streamsize>(table.size() * sizeof(T)));
  table.resize(file.gcount() / sizeof(T));
  return table;
}

// From the symbol tables, which needs no tool.
void name_functions(const std::string& module, Calls& calls) {
  std::ifstream file(module, std::ios::binary);
  const auto header = read_table<Elf64_Ehdr>(file, 0, sizeof(Elf64_Ehdr));
  if (header.empty()) return;
  const auto sections = read_table<Elf64_Shdr>(file, header[0].e_shoff, header[0].e_shnum * sizeof(Elf64_Shdr));
  for (const Elf64_Shdr& table : sections) {
    if ((table.sh_type != SHT_SYMTAB && table.sh_type != SHT_DYNSYM) || table.sh_link >= sections.size()) continue;
    auto names = read_table<char>(file, sections[table.sh_link].sh_offset, sections[table.sh_link].sh_size);
    names.push_back('\0');
    for (const Elf64_Sym& symbol : read_table<Elf64_Sym>(file, table.sh_offset, table.sh_size)) {
      if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_name >= names.size()) continue;
      const auto end = calls.lower_bound(symbol.st_value + symbol.st_size);
      for (auto call = calls.lower_bound(symbol.st_value); call != end; ++call)
        call->second.back().function = short_function_name(&names[symbol.st_name]);
    }
  }
}

// For each address a line with it, and then two for each call: the function, and "file:line". Empty without a tool.
std::string ask_symbolizer(const std::string& module, const Calls& calls) {
  for (std::vector<std::string> command :
       {std::vector<std::string>{"llvm-symbolizer", "--output-style=GNU"}, {"addr2line"}}) {
    command.insert(command.end(), {"-a", "-f", "-i", "-C", "-e", module});
    for (const auto& [offset, frames] : calls) command.push_back(fmt::format("{:#x}", offset));
    const ScratchFile answer;
    const std::string path = answer.path();
    Child child([&]() -> int {
      dup2(open(path.c_str(), O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
      dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);
      unsetenv("DEBUGINFOD_URLS");  // a report does not wait for the network
      exec(command);
    });
    if (child.wait().succeeded()) return std::string(as_text(read_file(path)));
  }
  return {};
}

void find_lines(const std::string& module, Calls& calls) {
  std::istringstream answer(ask_symbolizer(module, calls));
  Calls found;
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
  static auto& known = *new std::map<std::string, Calls>;
  std::map<std::string, Calls> missing;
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

void HostStack::capture(const void* return_address) {
  struct Walk {
    HostStack& stack;
    std::uintptr_t first;
  } walk{*this, reinterpret_cast<std::uintptr_t>(return_address)};
  const auto visit = [](_Unwind_Context* context, void* state) {
    auto& [stack, first] = *static_cast<Walk*>(state);
    int was_interrupted = 0;
    const std::uintptr_t address = _Unwind_GetIPInfo(context, &was_interrupted);
    if (address == 0 || stack.size_ == stack.addresses_.size()) return _URC_END_OF_STACK;
    if (was_interrupted != 0 || address == first) stack.size_ = first = 0;
    stack.addresses_[stack.size_++] = was_interrupted != 0 ? address : address - 1;  // the call, not what follows it
    return _URC_NO_REASON;
  };
  size_ = 0;
  _Unwind_Backtrace(visit, &walk);
}

std::vector<StackFrame> HostStack::frames() const {
  std::vector<StackFrame> frames(size_);
  for (std::size_t index = 0; index < size_; ++index) {
    frames[index].offset = addresses_[index];
    dl_iterate_phdr(find_module, &frames[index]);
  }
  return frames;
}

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
