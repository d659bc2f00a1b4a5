#include "cuda/driver/entry.hpp"

#include "cuda/driver/contexts.hpp"
#include "support/prefixes.hpp"

namespace warpdiff::cuda_api {
namespace {

// These make something in the current context, or use its default stream. Other calls find their context through the
// handles that they are given, or have none.
bool uses_current_context(std::string_view call) {
  const auto contains = [&](std::string_view part) { return call.find(part) != std::string_view::npos; };
  if (contains("Async") || contains("Peer")) return false;
  return starts_with_any(call, {"cuMemAlloc",
                                "cuMemHostAlloc",
                                "cuMemHostRegister",
                                "cuMemHostGet",
                                "cuMemGetAddressRange",
                                "cuGraphInstantiate",
                                "cuMemGetInfo",
                                "cuMemcpy",
                                "cuMemset",
                                "cuStreamCreate",
                                "cuEventCreate",
                                "cuModuleLoad",
                                "cuLinkCreate",
                                "cuArrayCreate",
                                "cuArray3DCreate",
                                "cuMipmappedArrayCreate",
                                "cuTexObjectCreate",
                                "cuSurfObjectCreate",
                                "cuKernelGetFunction",
                                "cuLibraryGetModule",
                                "cuLibraryGetGlobal",
                                "cuTensorMap",
                                "cuCtx"});
}

}  // namespace

DriverCall::DriverCall(const char* call, Needs needs) : call_(call), needs_(needs), session_(Session::current()) {
  if (session_ == nullptr && needs != Needs::no_case && !is_cleanup_call(call)) session_ = &session_of_next_case(call);
  if (session_ != nullptr && session_->driver_call() != nullptr) session_ = nullptr;
  if (session_ == nullptr) return;
  session_->driver_call() = call;
  had_error_ = !session_->result().error.empty();
  // The target API is a user of the runtime.
  if (!session_->device().state().is_whole_program) hold_primary_context_for_runtime();
}

DriverCall::~DriverCall() {
  if (session_ == nullptr) return;
  session_->driver_call() = nullptr;
  // What the runtime's entry points refuse, they describe in their own terms.
  std::string& error = session_->result().error;
  if (!had_error_ && !error.empty() && error.find(call_) == std::string::npos) error += fmt::format(" (in {})", call_);
}

CUresult DriverCall::refusal() const {
  if (!driver_state.is_initialised) return CUDA_ERROR_NOT_INITIALIZED;
  if (needs_ == Needs::no_case || session_ == nullptr || session_->result().stopped) return CUDA_SUCCESS;
  const CUresult problem = Contexts::instance().check(current_context());
  if (problem == CUDA_SUCCESS) return CUDA_SUCCESS;
  return needs_ == Needs::a_context || uses_current_context(call_) ? problem : CUDA_SUCCESS;
}

CUresult DriverCall::finish(CUresult result) const {
  if (result != CUDA_SUCCESS && session_ != nullptr && !session_->result().stopped)
    finish_call(call_, from_driver(result));
  return result;
}

}  // namespace warpdiff::cuda_api
