// libFuzzer defines Clang's callbacks for comparisons itself, and would spend time on each. The linker's --wrap brings
// them here instead.
#include "engine/host_operands.hpp"

#include <utility>

#include "input/operand_sampler.hpp"

namespace warpdiff::engine {
namespace {

// The target's other threads are not traced.
__attribute__((tls_model("initial-exec"))) thread_local std::vector<input::Operands>* traced = nullptr;
input::OperandSampler sampler;

__attribute__((noinline)) void note(void* site, std::uint64_t first, std::uint64_t second, std::uint8_t width) {
  // The sampler may share an instrumented template with the target.
  std::vector<input::Operands>* operands = std::exchange(traced, nullptr);
  sampler.add(reinterpret_cast<std::uintptr_t>(site), {first, second, width, false}, *operands);
  traced = operands;
}

}  // namespace

void trace_host_operands(std::vector<input::Operands>* operands) {
  if (operands != nullptr && operands->empty()) sampler.clear();
  traced = operands;
}

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
#define WARPDIFF_TRACE(name, Type)                                               \
  extern "C" void __wrap___sanitizer_cov_trace_##name(Type first, Type second) { \
    if (traced != nullptr) [[unlikely]]                                          \
      note(__builtin_return_address(0), first, second, sizeof(Type));            \
  }
WARPDIFF_TRACE(cmp1, std::uint8_t)
WARPDIFF_TRACE(cmp2, std::uint16_t)
WARPDIFF_TRACE(cmp4, std::uint32_t)
WARPDIFF_TRACE(cmp8, std::uint64_t)
WARPDIFF_TRACE(const_cmp1, std::uint8_t)
WARPDIFF_TRACE(const_cmp2, std::uint16_t)
WARPDIFF_TRACE(const_cmp4, std::uint32_t)
WARPDIFF_TRACE(const_cmp8, std::uint64_t)

// `cases` holds their count, their width in bits, and then the values.
extern "C" void __wrap___sanitizer_cov_trace_switch(std::uint64_t value, std::uint64_t* cases) {
  for (std::uint64_t index = 0; traced != nullptr && index < cases[0]; ++index) {
    note(&cases[2 + index], value, cases[2 + index], cases[1] / 8);
  }
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

}  // namespace warpdiff::engine
