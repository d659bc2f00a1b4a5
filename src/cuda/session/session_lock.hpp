// How a CUDA call finds its session in a whole program, which has no cases, and one session for all its threads.
#pragma once

namespace warpdiff::cuda_api {

class Session;

// See Session::current. It is global, since the CUDA API's functions take no context.
__attribute__((tls_model("initial-exec"))) inline thread_local constinit Session* current_session_of_thread = nullptr;

// A session that several threads use, one at a time.
class SharedSession {
 public:
  virtual ~SharedSession() = default;

  // Waits until no other thread holds the session.
  virtual Session& acquire() = 0;
  virtual void release() = 0;
};

// Null, except in a whole program, which links a definition that overrides this weak one.
SharedSession* shared_session();

// In a whole program, this acquires the shared session and makes it the thread's `Session::current()`. Elsewhere it
// does nothing. Every entry point that uses the session holds one, most of them through `enter`. Locks may nest.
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
