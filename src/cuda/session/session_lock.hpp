// How a CUDA call finds its session when no case is running: an ordinary program has one for all its threads.
#pragma once

namespace warpdiff::cuda_api {

class Session;

// See Session::current.
__attribute__((tls_model("initial-exec"))) inline thread_local constinit Session* current_session_of_thread = nullptr;

class SharedSession {
 public:
  virtual ~SharedSession() = default;

  // Waits until no other thread has it.
  virtual Session& acquire() = 0;
  virtual void release() = 0;
};

// Null, unless the program has a main of its own and so links another definition.
SharedSession* shared_session();

// While it lives, `Session::current()` is set on any thread of an ordinary program. Elsewhere it does nothing. Every
// entry point that uses the session holds one, most of them through `enter`. Turns may nest.
class SessionLock {
 public:
  SessionLock() {
    if (current_session_of_thread == nullptr) acquire();
  }
  SessionLock(const SessionLock&) = delete;
  SessionLock& operator=(const SessionLock&) = delete;
  ~SessionLock() {
    if (shared_ != nullptr) release();
  }

 private:
  void acquire();
  void release();

  SharedSession* shared_ = nullptr;
};

}  // namespace warpdiff::cuda_api
