#include "harness/run/fiber.hpp"

#include <cxxabi.h>
#include <sys/mman.h>

#include <array>
#include <cstring>
#include <utility>

#include "support/bytes.hpp"
#include "support/error.hpp"

// Defined only under AddressSanitizer, which must be told of every change of stack.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {
__attribute__((weak)) void __asan_handle_no_return();
__attribute__((weak)) void __sanitizer_start_switch_fiber(void** fake_stack, const void* bottom, size_t size);
__attribute__((weak)) void __sanitizer_finish_switch_fiber(void* fake_stack, const void** old_bottom, size_t* old_size);
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace warpdiff::harness {
namespace {

// As large as a main thread's. Only the pages that are touched cost memory.
constexpr std::size_t kStackBytes = 8 << 20;
constexpr std::size_t kGuardBytes = 1 << 20;

// What `warpdiff_switch_stack` leaves on a stack, from its lowest address.
struct SavedFrame {
  std::uint32_t sse_modes;
  std::uint32_t x87_modes;
  std::array<std::uint64_t, 6> registers;
  void (*return_address)();
  void* end_of_trace;  // where the first function finds its return address
};

}  // namespace

// Boost.Context leaves its switch by a jump, after which the processor mispredicts each return of the fiber. This one
// returns, and between cases that wait at the same place every prediction holds: a sixth of a small case's time.
extern "C" void warpdiff_switch_stack(void** saved_stack_pointer, void* stack_pointer);
asm(R"(
  .pushsection .text
  .p2align 4
  .type warpdiff_switch_stack, @function
warpdiff_switch_stack:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  sub $8, %rsp
  stmxcsr (%rsp)
  fnstcw 4(%rsp)
  mov (%rsp), %eax
  movzwl 4(%rsp), %ecx
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  cmp (%rsp), %eax
  je 1f
  ldmxcsr (%rsp)
1:cmp 4(%rsp), %cx
  je 2f
  fldcw 4(%rsp)
2:add $8, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  ret
  .size warpdiff_switch_stack, . - warpdiff_switch_stack
  .popsection
)");

Fiber::Context Fiber::thread_context_;

Fiber::Fiber(std::function<void()> body)
    : body_(std::move(body)),
      mapping_(mmap(nullptr, kGuardBytes + kStackBytes, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0)) {
  if (mapping_ == MAP_FAILED || mprotect(mapping_, kGuardBytes, PROT_NONE) != 0) {
    throw Error("cannot allocate a stack for a case: {}", std::strerror(errno));
  }
  madvise(mapping_, kGuardBytes + kStackBytes, MADV_NOHUGEPAGE);
  // Stacks whose tops all lay at one offset would compete for the same few cache sets.
  static std::size_t count = 0;
  context_.stack_bottom = static_cast<char*>(mapping_) + kGuardBytes;
  context_.stack_size = kStackBytes - count++ % 256 * 1280;
}

Fiber::~Fiber() { munmap(mapping_, kGuardBytes + kStackBytes); }

void Fiber::switch_to(Fiber* next) {
  if (next != nullptr && next->context_.stack_pointer == nullptr) next->prepare_stack();
  Fiber* previous = std::exchange(running_, next);
  switch_context(previous != nullptr ? previous->context_ : thread_context_,
                 next != nullptr ? next->context_ : thread_context_);
}

void Fiber::abandon() {
  std::exchange(running_, nullptr)->context_.stack_pointer = nullptr;
  if (__asan_handle_no_return != nullptr) __asan_handle_no_return();
  Context lost;
  switch_context(lost, thread_context_);
  std::abort();  // never continued
}

void Fiber::prefetch() const {
  constexpr std::size_t kLikelyFrames = 640;
  const auto* top = static_cast<const char*>(context_.stack_pointer);
  for (std::size_t offset = 0; offset < kLikelyFrames; offset += kCacheLine) __builtin_prefetch(top + offset);
}

void Fiber::switch_context(Context& from, Context& to) {
  static auto& thread_exceptions = *reinterpret_cast<ExceptionState*>(abi::__cxa_get_globals());
  from.exceptions = std::exchange(thread_exceptions, to.exceptions);
  void* fake_stack = nullptr;
  if (__sanitizer_start_switch_fiber != nullptr) {
    const bool is_lost = &from != &thread_context_ && from.stack_bottom == nullptr;
    __sanitizer_start_switch_fiber(is_lost ? nullptr : &fake_stack, to.stack_bottom, to.stack_size);
  }
  warpdiff_switch_stack(&from.stack_pointer, to.stack_pointer);
  arrive(fake_stack);
}

void Fiber::arrive(void* fake_stack) {
  if (__sanitizer_finish_switch_fiber == nullptr) return;
  const bool is_first = thread_context_.stack_bottom == nullptr;  // and so from the thread's own stack
  __sanitizer_finish_switch_fiber(fake_stack, is_first ? &thread_context_.stack_bottom : nullptr,
                                  is_first ? &thread_context_.stack_size : nullptr);
}

void Fiber::begin() {
  arrive(nullptr);
  running_->body_();
  std::abort();
}

void Fiber::prepare_stack() {
  constexpr std::uint32_t kDefaultSseModes = 0x1f80;
  constexpr std::uint32_t kDefaultX87Modes = 0x037f;
  char* end = static_cast<char*>(const_cast<void*>(context_.stack_bottom)) + context_.stack_size;
  context_.exceptions = {};
  context_.stack_pointer =
      new (end - sizeof(SavedFrame)) SavedFrame{kDefaultSseModes, kDefaultX87Modes, {}, begin, nullptr};
}

}  // namespace warpdiff::harness
