#include "runtime/turn.hpp"

#include "runtime/session.hpp"

namespace warpdiff::runtime {

__attribute__((weak)) SharedSession* shared_session() { return nullptr; }

Turn::Turn(const char* call) : shared_(Session::current() == nullptr ? shared_session() : nullptr) {
  if (shared_ != nullptr) Session::current() = &shared_->acquire(call);
}

Turn::~Turn() {
  if (shared_ == nullptr) return;
  Session::current() = nullptr;
  shared_->release();
}

}  // namespace warpdiff::runtime
