// What the runtime's entry points share.
#pragma once

#include <cuda_runtime_api.h>

#include "cuda/session/session.hpp"

namespace warpdiff::cuda_api {

template <class T>
cudaError_t answer(T* result, std::type_identity_t<T> value) {
  if (result == nullptr) return cudaErrorInvalidValue;
  *result = value;
  return cudaSuccess;
}

// Returns the status, after making it the last error if it is one.
inline cudaError_t fail(const char* call, cudaError_t status) {
  return enter(call, [&](Session&) { return status; });
}

// For a call that has nothing to do but succeed, which it does not once the case has stopped.
inline cudaError_t accept(const char* call) { return fail(call, cudaSuccess); }

inline cudaError_t synchronize(const char* call) {
  return enter(call, [](Session& session) {
    session.synchronize();
    return cudaSuccess;
  });
}

// For a call that destructors make. They run on as a stopped case unwinds, and as the process ends. They must neither
// leak nor see an error, which some die of.
template <class Body>
cudaError_t clean_up(const char* call, Body body) {
  const SessionLock lock;
  Session* session = Session::current();
  if (session == nullptr) return cudaSuccess;
  if (!session->result().stopped) return session->call(call, body);
  try {
    body(*session);
  } catch (const Error& failure) {
    session->result().give_up(failure.what());
  }
  return cudaSuccess;
}

// The runtime's errors have the numbers of the driver's.
template <class DriverResult>
cudaError_t from_driver(DriverResult result) {
  return static_cast<cudaError_t>(result);
}

}  // namespace warpdiff::cuda_api

// For an argument that only the real runtime knows.
#define WARPDIFF_REAL_RUNTIME(session, function) reinterpret_cast<decltype(&(function))>((session).forward(#function))
