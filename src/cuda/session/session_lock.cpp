#include "cuda/session/session_lock.hpp"

#include "cuda/session/session.hpp"

namespace warpdiff::cuda_api {

__attribute__((weak)) SharedSession* shared_session() { return nullptr; }

void SessionLock::acquire() {
  shared_ = shared_session();
  if (shared_ != nullptr) Session::current() = &shared_->acquire();
}

void SessionLock::release() {
  Session::current() = nullptr;
  shared_->release();
}

}  // namespace warpdiff::cuda_api
