#include "engine/fiber.hpp"

#include <cxxabi.h>
#include <sys/mman.h>

#include <cstring>

#include "support/error.hpp"

// Defined only under AddressSanitizer, which must be told of every change of stack.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {
__attribute__((weak)) void __sanitizer_start_switch_fiber(void** fake_stack, const void* bottom, size_t size);
__attribute__((weak)) void __sanitizer_finish_switch_fiber(void* fake_stack, const void** old_bottom, size_t* old_size);
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace warpdiff::engine {
namespace {

// As large as a main thread's. Only the pages that are touched cost memory.
constexpr std::size_t kStackBytes = 8 << 20;
constexpr std::size_t kGuardBytes = 1 << 20;

struct BorrowedStack {
  boost::context::stack_context stack;
  boost::context::stack_context allocate() const { return stack; }
  void deallocate(boost::context::stack_context& /*unused*/) const noexcept {}
};

void announce_switch(void** fake_stack, const void* bottom, std::size_t size) {
  if (__sanitizer_start_switch_fiber != nullptr) __sanitizer_start_switch_fiber(fake_stack, bottom, size);
}

void announce_arrival(void* fake_stack, const void** old_bottom, std::size_t* old_size) {
  if (__sanitizer_finish_switch_fiber != nullptr) __sanitizer_finish_switch_fiber(fake_stack, old_bottom, old_size);
}

}  // namespace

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
  stack_ = {static_cast<char*>(mapping_) + kGuardBytes, kStackBytes - count++ % 256 * 1280};
}

Fiber::~Fiber() {
  forget();
  munmap(mapping_, kGuardBytes + kStackBytes);
}

bool Fiber::resume() {
  if (!fiber_) create();
  has_ended_ = false;
  auto& thread_exceptions = *reinterpret_cast<ExceptionState*>(abi::__cxa_get_globals());
  std::swap(thread_exceptions, exceptions_);
  void* fake_stack = nullptr;
  announce_switch(&fake_stack, stack_.bottom, stack_.size);
  fiber_ = std::move(fiber_).resume();
  announce_arrival(fake_stack, nullptr, nullptr);
  std::swap(thread_exceptions, exceptions_);
  if (std::exchange(is_abandoned_, false)) forget();
  return has_ended_;
}

void Fiber::suspend() {
  void* fake_stack = nullptr;
  announce_switch(is_abandoned_ ? nullptr : &fake_stack, caller_stack_.bottom, caller_stack_.size);
  caller_ = std::move(caller_).resume();
  announce_arrival(fake_stack, &caller_stack_.bottom, &caller_stack_.size);
}

void Fiber::abandon() {
  has_ended_ = is_abandoned_ = true;
  suspend();
  std::abort();  // never resumed
}

void Fiber::create() {
  BorrowedStack borrowed;
  borrowed.stack.size = stack_.size;
  borrowed.stack.sp = static_cast<char*>(const_cast<void*>(stack_.bottom)) + stack_.size;
  fiber_ = {std::allocator_arg, borrowed, [this](boost::context::fiber&& caller) -> boost::context::fiber {
              announce_arrival(nullptr, &caller_stack_.bottom, &caller_stack_.size);
              caller_ = std::move(caller);
              for (;;) {
                body_();
                has_ended_ = true;
                suspend();
              }
            }};
}

// Destroying a boost fiber would unwind its stack, and all that it owns lies on that stack anyway.
void Fiber::forget() {
  new (&fiber_) boost::context::fiber();
  exceptions_ = {};
}

}  // namespace warpdiff::engine
