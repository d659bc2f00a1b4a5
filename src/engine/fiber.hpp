#pragma once

#include <boost/context/fiber.hpp>

#include <functional>

namespace warpdiff::engine {

// A stack of its own for one case after another, with its own C++ exception state.
class Fiber {
 public:
  explicit Fiber(std::function<void()> body);
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber();

  // Starts the body, or continues it. Returns whether it has ended.
  bool resume();

  // From within the body.
  void suspend();

  // Ends the body without unwinding, for code that must not be returned to. What its frames own is lost.
  [[noreturn]] void abandon();

 private:
  // The Itanium C++ ABI's __cxa_eh_globals.
  struct ExceptionState {
    void* caught = nullptr;
    unsigned uncaught = 0;
  };

  struct Stack {
    const void* bottom = nullptr;
    std::size_t size = 0;
  };

  void create();
  void forget();

  std::function<void()> body_;
  void* mapping_;
  Stack stack_;
  Stack caller_stack_;
  boost::context::fiber fiber_;
  boost::context::fiber caller_;
  ExceptionState exceptions_;
  bool has_ended_ = false;
  bool is_abandoned_ = false;
};

}  // namespace warpdiff::engine
