// Clang calls a callback before each comparison in host code. libFuzzer defines these callbacks, and would spend time
// on each, so the linker's --wrap sends the calls here instead. Even an empty callback would double an oracle's time.
// So each call is switched off when it is first reached, and is switched on only while a case is traced.
#include "harness/run/host_operands.hpp"

#include "harness/run/call_sites.hpp"
#include "input/mutate/operand_sampler.hpp"

namespace warpdiff::harness {
namespace {

// Clang's callbacks get nothing but the operands, so their state is global.

// False on the target's other threads. Also false within this file's code, which may share an instrumented template
// with the target, and must not call itself.
__attribute__((tls_model("initial-exec"))) thread_local bool is_listening = false;
std::vector<input::Operands>* traced = nullptr;  // null unless a case is being traced
input::OperandSampler operand_sampler;
CallSites& call_sites = *new CallSites;  // never destroyed, since static destructors make comparisons too

__attribute__((noinline)) void add_operands(const void* site, const input::Operands& operands) {
  is_listening = false;
  operand_sampler.add(reinterpret_cast<std::uintptr_t>(site), operands, *traced);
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
  if (operands != nullptr && operands->empty()) operand_sampler.clear();
  // The simulator appends to the vector too. Growing it then could run an instrumented template, which would append to
  // the vector in the middle of that. And if it runs on another thread, the two can then only lose each other's
  // operands.
  if (operands != nullptr) operands->reserve(2 * input::OperandSampler::kMostInAll);
  if (operands != nullptr && traced == nullptr) call_sites.switch_on();
  if (operands == nullptr && traced != nullptr) call_sites.switch_off();
  traced = operands;
  is_listening = operands != nullptr || !call_sites.is_forbidden();
}

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
#define WARPDIFF_TRACE(name, Type)                                                                                 \
  extern "C" void __wrap___sanitizer_cov_trace_##name(Type first, Type second) {                                   \
    if (!is_listening) return;                                                                                     \
    if (traced != nullptr)                                                                                         \
      return add_operands(__builtin_return_address(0), {.first = first, .second = second, .width = sizeof(Type)}); \
    switch_off(__builtin_return_address(0), reinterpret_cast<void*>(__wrap___sanitizer_cov_trace_##name));         \
  }
WARPDIFF_TRACE(cmp1, std::uint8_t)
WARPDIFF_TRACE(cmp2, std::uint16_t)
WARPDIFF_TRACE(cmp4, std::uint32_t)
WARPDIFF_TRACE(cmp8, std::uint64_t)
WARPDIFF_TRACE(const_cmp1, std::uint8_t)
WARPDIFF_TRACE(const_cmp2, std::uint16_t)
WARPDIFF_TRACE(const_cmp4, std::uint32_t)
WARPDIFF_TRACE(const_cmp8, std::uint64_t)

// `cases` holds the number of the switch's labels, their width in bits, and then their values.
extern "C" void __wrap___sanitizer_cov_trace_switch(std::uint64_t value, std::uint64_t* cases) {
  if (!is_listening) return;
  if (traced == nullptr)
    return switch_off(__builtin_return_address(0), reinterpret_cast<void*>(__wrap___sanitizer_cov_trace_switch));
  const auto width = static_cast<std::uint8_t>(cases[1] / 8);
  for (std::uint64_t index = 0; index < cases[0]; ++index)
    add_operands(&cases[2 + index], {.first = value, .second = cases[2 + index], .width = width});
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

}  // namespace warpdiff::harness
