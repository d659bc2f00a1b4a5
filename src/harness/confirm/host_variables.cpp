#include "harness/confirm/host_variables.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <span>
#include <string_view>
#include <utility>

#include "harness/run/fresh_processes.hpp"
#include "harness/run/front_end.hpp"
#include "support/elf_file.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace warpdiff::harness {
namespace {

// The program itself comes first.
std::vector<dl_phdr_info> loaded_modules() {
  std::vector<dl_phdr_info> modules;
  const auto add = [](dl_phdr_info* module, std::size_t /*size*/, void* all) {
    static_cast<std::vector<dl_phdr_info>*>(all)->push_back(*module);
    return 0;
  };
  dl_iterate_phdr(add, &modules);
  return modules;
}

// The first name in a mangled symbol: its outermost namespace, or else the variable, or the function that holds it.
std::string_view outermost_name(std::string_view symbol) {
  if (!symbol.starts_with("_Z")) return symbol.substr(0, symbol.find('@'));
  symbol.remove_prefix(std::min(symbol.find_first_not_of("_ZNKL"), symbol.size()));
  if (symbol.starts_with('S')) return "std";
  std::size_t length = 0;
  for (; !symbol.empty() && symbol.front() >= '0' && symbol.front() <= '9'; symbol.remove_prefix(1))
    length = 10 * length + (symbol.front() - '0');
  return symbol.substr(0, length);
}

// It is not if warpdiff, a library that warpdiff or CUDA brings, or the compiler made it.
bool is_users_variable(std::string_view symbol) {
  constexpr std::array<std::string_view, 12> kLibraries{"warpdiff", "fuzzer", "fmt",    "nlohmann",           "std",
                                                        "cuda",     "cub",    "thrust", "cooperative_groups", "environ",
                                                        "_environ", "optind"};
  const std::string_view name = outermost_name(symbol);
  // The name is empty for the compiler's guards and tables.
  return !name.empty() && !name.starts_with("__") && symbol.find("__device_stub_") == std::string_view::npos &&
         std::find(kLibraries.begin(), kLibraries.end(), name) == kLibraries.end();
}

// Null if the variable is constant, or if this thread has no copy of it yet.
const std::uint8_t* writable_address(const dl_phdr_info& module, const ElfFunction& variable) {
  if (variable.is_thread_local) {
    const auto* block = static_cast<const std::uint8_t*>(module.dlpi_tls_data);
    return block != nullptr ? block + variable.address : nullptr;
  }
  const auto holds_it = [&](const Elf64_Phdr& segment) {
    return segment.p_type == PT_LOAD && (segment.p_flags & PF_W) != 0 && variable.address >= segment.p_vaddr &&
           variable.address + variable.size <= segment.p_vaddr + segment.p_memsz;
  };
  if (std::ranges::none_of(std::span(module.dlpi_phdr, module.dlpi_phnum), holds_it)) return nullptr;
  return reinterpret_cast<const std::uint8_t*>(module.dlpi_addr +
                                               variable.address);  // NOLINT(performance-no-int-to-ptr)
}

// "capacity" for a static variable of a function, since the function's name may be very long.
std::string short_variable_name(const std::string& symbol) {
  const std::string whole = demangle(symbol);
  const std::size_t scope = whole.rfind("::");
  return scope == std::string::npos ? whole : whole.substr(scope + 2);
}

}  // namespace

HostVariables::HostVariables() {
  constexpr std::uint64_t kMostBytes = 64 << 10;  // of each variable
  if (front_end != nullptr) return;               // an interpreter keeps the user's variables on the heap
  const std::vector<dl_phdr_info> modules = loaded_modules();
  for (const dl_phdr_info& module : modules) {
    const bool is_program = &module == modules.data();
    ElfFile file(is_program ? kThisProgram : module.dlpi_name);
    if (!file.has_section(".symtab")) {
      if (is_program) use_ = Use::unknown;
      continue;
    }
    // Opening a library once more keeps it loaded.
    if (!is_program &&
        (!file.has_section(".nv_fatbin") || dlopen(module.dlpi_name, RTLD_LAZY | RTLD_NOLOAD) == nullptr))
      continue;
    file.for_each_variable([&](const ElfFunction& variable) {
      const std::uint8_t* address = writable_address(module, variable);
      if (address == nullptr || !is_users_variable(variable.name)) return;
      const ByteView bytes(address, std::min(variable.size, kMostBytes));
      variables_.push_back({.symbol = std::string(variable.name), .bytes = bytes, .hash = stable_hash(bytes)});
    });
  }
}

bool HostVariables::look() {
  if (use_ == Use::changing) return false;
  bool has_any_changed = false;
  for (Variable& variable : variables_) {
    const std::uint64_t hash = stable_hash(variable.bytes);
    if (std::exchange(variable.hash, hash) == hash) continue;
    has_any_changed = true;
    const Use use = std::exchange(variable.has_changed, true) ? Use::changing : Use::set_once;
    if (use <= use_) continue;
    use_ = use;
    example_ = short_variable_name(variable.symbol);
  }
  return has_any_changed;
}

}  // namespace warpdiff::harness
