// libFuzzer defines Clang's callbacks for comparisons itself, and would spend time on each. The linker's --wrap brings
// them here instead. Even an empty call would double an oracle's time, so each is switched off until a case is traced.
#include "harness/run/host_operands.hpp"

#include "harness/run/call_sites.hpp"
#include "input/mutate/operand_sampler.hpp"

namespace warpdiff::harness {
namespace {

// The target's other threads are left alone. So is this code, which may share an instrumented template with the target.
__attribute__((tls_model("initial-exec"))) thread_local bool is_listening = false;
std::vector<input::Operands>* traced = nullptr;
input::OperandSampler sampler;
CallSites& call_sites = *new CallSites;

__attribute__((noinline)) void note(const void* site, const input::Operands& operands) {
  is_listening = false;
  sampler.add(reinterpret_cast<std::uintptr_t>(site), operands, *traced);
  is_listening = true;
}

__attribute__((noinline)) void switch_off(void* return_address, const void* callback) {
  is_listening = false;
  call_sites.add(return_address, callback);
  is_listening = !call_sites.is_forbidden();
}

}  // namespace

void trace_host_operands(std::vector<input::Operands>* operands) {
  is_listening = false;
  if (operands != nullptr && operands->empty()) sampler.clear();
  // The simulator adds to them too. If they grew then, a template that is shared with the target could come here.
  if (operands != nullptr) operands->reserve(2 * input::OperandSampler::kMostInAll);
  if ((operands != nullptr) != (traced != nullptr))
    operands != nullptr ? call_sites.switch_on() : call_sites.switch_off();
  traced = operands;
  is_listening = operands != nullptr || !call_sites.is_forbidden();
}

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
#define WARPDIFF_TRACE(name, Type)                                                                         \
  extern "C" void __wrap___sanitizer_cov_trace_##name(Type first, Type second) {                           \
    if (!is_listening) return;                                                                             \
    if (traced != nullptr) return note(__builtin_return_address(0), {first, second, sizeof(Type), false}); \
    switch_off(__builtin_return_address(0), reinterpret_cast<void*>(__wrap___sanitizer_cov_trace_##name)); \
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
  if (!is_listening) return;
  if (traced == nullptr)
    return switch_off(__builtin_return_address(0), reinterpret_cast<void*>(__wrap___sanitizer_cov_trace_switch));
  for (std::uint64_t index = 0; index < cases[0]; ++index)
    note(&cases[2 + index], {value, cases[2 + index], static_cast<std::uint8_t>(cases[1] / 8), false});
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

}  // namespace warpdiff::harness
