// Lets a case stop in the middle of the target's code while it waits for its batch, and go on later.
#pragma once

#include <functional>

namespace warpdiff::harness {

// A stack, with its own C++ exception state and floating-point modes. All fibers belong to one thread.
class Fiber {
 public:
  // Stands for the thread's own stack, so that other fibers can switch back to it.
  Fiber() = default;
  // `body` must not return. Fibers that run side by side should differ in `index`, which spreads them over the cache.
  Fiber(std::function<void()> body, std::size_t index);
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber();

  // Call it on the fiber that is running. Starts or continues `next`, and returns when some fiber switches back.
  void switch_to(Fiber& next);

  // The same, for code that must not be returned to. The stack is not unwound, so whatever its frames own is leaked.
  // The next switch to this fiber starts its body afresh.
  [[noreturn]] void abandon_for(Fiber& next);

  // Call it shortly before switching to this fiber.
  void prefetch() const;

 private:
  // The Itanium C++ ABI's __cxa_eh_globals.
  struct ExceptionState {
    void* caught = nullptr;
    unsigned uncaught = 0;
  };

  void finish_switch(void* fake_stack);
  static void start(void** saved_stack_pointer, void* stack_pointer, Fiber* self);
  void prepare_stack();

  void* stack_pointer_ = nullptr;  // saved by the latest switch away from this fiber
  bool starts_afresh_ = false;     // the next switch to this fiber starts its body
  ExceptionState exceptions_;
  const void* stack_bottom_ = nullptr;
  std::size_t stack_size_ = 0;
  Fiber* previous_ = nullptr;  // the fiber that switched to this one; set only under AddressSanitizer
  std::function<void()> body_;
  void* mapping_ = nullptr;
};

}  // namespace warpdiff::harness
