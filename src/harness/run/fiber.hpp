// Lets a case stop in the middle of the target's code while it waits for its batch, and go on later.
#pragma once

#include <functional>

namespace warpdiff::harness {

// A stack of its own, with its own C++ exception state and floating-point modes. All fibers belong to one thread.
class Fiber {
 public:
  // `body` must not return.
  explicit Fiber(std::function<void()> body);
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber();

  // Starts that fiber's body, or continues it. Null is the thread's own stack. Returns when someone switches back.
  static void switch_to(Fiber* next);

  // Goes to the thread's own stack without unwinding, for code that must not be returned to. What the running fiber's
  // frames own is lost, and its body starts afresh next time.
  [[noreturn]] static void abandon();

  // For one that is about to be continued.
  void prefetch() const;

 private:
  // The Itanium C++ ABI's __cxa_eh_globals.
  struct ExceptionState {
    void* caught = nullptr;
    unsigned uncaught = 0;
  };

  struct Context {
    void* stack_pointer = nullptr;
    ExceptionState exceptions;
    const void* stack_bottom = nullptr;
    std::size_t stack_size = 0;
  };

  static void switch_context(Context& from, Context& to);
  static void arrive(void* fake_stack);
  static void begin();
  void prepare_stack();

  static Context thread_context_;
  static inline Fiber* running_ = nullptr;

  Context context_;
  std::function<void()> body_;
  void* mapping_;
};

}  // namespace warpdiff::harness
