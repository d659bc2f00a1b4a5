#include "cuda/blas/handles.hpp"

#include "cuda/api/entry.hpp"
#include "cuda/blas/stand_ins.hpp"
#include "cuda/graphs/captures.hpp"
#include "cuda/streams/handles.hpp"

namespace warpdiff::blas {
namespace {

constexpr std::uintptr_t kFirstBlasHandle = 0x5742'0000'0000'0000;

auto& handle_table() {
  static auto& table = *new cuda_api::HandleTable<void*, Handle, 1 << 10>(kFirstBlasHandle);
  return table;
}

// Programs make and set up handles in static initialisers too, so these need no case.
template <class Body>
cublasStatus_t with_settings(void* handle, Body body) {
  const cuda_api::SessionLock lock;
  if (Handle* found = find_handle(handle)) return body(*found);
  if (handle != nullptr && Session::current() != nullptr) report_dead_handle(*Session::current(), called_name());
  return CUBLAS_STATUS_NOT_INITIALIZED;
}

template <class Pointer>
cublasStatus_t create_handle(Pointer* handle) {
  if (handle == nullptr) return CUBLAS_STATUS_INVALID_VALUE;
  const cuda_api::SessionLock lock;
  const Session* session = Session::current();
  if (session != nullptr && !session->device().state().is_whole_program) handle_table().erase_leaked([](void*) {});
  *handle = static_cast<Pointer>(handle_table().add(nullptr, {}));
  return CUBLAS_STATUS_SUCCESS;
}

template <class Pointer>
cublasStatus_t destroy_handle(Pointer handle) {
  if (std::is_same_v<Pointer, cublasLtHandle_t> && handle == nullptr) return CUBLAS_STATUS_INVALID_VALUE;
  return with_settings(handle, [&](Handle&) {
    handle_table().erase(handle);
    // cuBLAS's manual says that cublasDestroy waits for the device.
    if (std::is_same_v<Pointer, cublasHandle_t> && Session::current() != nullptr) {
      cuda_api::enter_cleanup(called_name(), [](Session& session) {
        if (session.captures() == nullptr || !session.captures()->has_any()) session.synchronize();
        return cudaSuccess;
      });
    }
    return CUBLAS_STATUS_SUCCESS;
  });
}

template <auto kMember, class Value>
cublasStatus_t get_setting(cublasHandle_t handle, Value* value) {
  return with_settings(handle, [&](const Handle& settings) {
    if (value == nullptr) return CUBLAS_STATUS_INVALID_VALUE;
    *value = static_cast<Value>(settings.*kMember);
    return CUBLAS_STATUS_SUCCESS;
  });
}

// `kAllowedBits` has each bit that a valid value may have.
template <auto kMember, unsigned kAllowedBits, class Value>
cublasStatus_t set_setting(cublasHandle_t handle, Value value) {
  return with_settings(handle, [&](Handle& settings) {
    if ((std::bit_cast<unsigned>(value) & ~kAllowedBits) != 0) return CUBLAS_STATUS_INVALID_VALUE;
    // The handle may outlive the case, and a later case may then rely on this setting without making it.
    if (Session* session = Session::current(); session != nullptr && settings.*kMember != value)
      session->result().obstacles.has_changed_state = true;
    settings.*kMember = value;
    return CUBLAS_STATUS_SUCCESS;
  });
}

cublasStatus_t set_stream(cublasHandle_t handle, cudaStream_t stream) {
  return with_settings(handle, [&](Handle& settings) {
    settings.stream = stream;
    settings.has_workspace = false;
    return CUBLAS_STATUS_SUCCESS;
  });
}

cublasStatus_t set_workspace(cublasHandle_t handle, void* workspace, std::size_t size) {
  return with_settings(handle, [&](Handle& settings) {
    settings.has_workspace = true;
    settings.workspace = workspace;
    settings.workspace_size = size;
    return CUBLAS_STATUS_SUCCESS;
  });
}

}  // namespace

Handle* find_handle(void* handle) { return handle_table().find(handle); }

bool is_made_up_handle(const void* handle) {
  return reinterpret_cast<std::uintptr_t>(handle) >> 48 == kFirstBlasHandle >> 48;
}

void report_dead_handle(Session& session, const char* call) {
  const std::string failure = fmt::format("{} uses a handle that was destroyed or never created", call);
  session.device().state().report(
      host_finding(Kind::cuda_error, failure, failure + ", which is undefined, and may crash"));
}

cublasStatus_t enter_blas(const char* call, const std::function<cublasStatus_t(Session&)>& body) {
  cublasStatus_t status = CUBLAS_STATUS_EXECUTION_FAILED;
  const cudaError_t error = cuda_api::enter(call, [&](Session& session) {
    status = body(session);
    return cudaSuccess;
  });
  return error == cudaSuccess ? status : CUBLAS_STATUS_EXECUTION_FAILED;
}

cublasStatus_t enter_with_handle(const char* call, void* handle,
                                 const std::function<cublasStatus_t(Session&, Handle&)>& body) {
  if (handle == nullptr) return CUBLAS_STATUS_NOT_INITIALIZED;
  return enter_blas(call, [&](Session& session) {
    if (Handle* found = find_handle(handle)) return body(session, *found);
    report_dead_handle(session, call);
    return CUBLAS_STATUS_NOT_INITIALIZED;
  });
}

void add_settings(StandIns& table) {
  WARPDIFF_STAND_IN(cublasCreate_v2, create_handle);
  WARPDIFF_STAND_IN(cublasDestroy_v2, destroy_handle);
  WARPDIFF_STAND_IN(cublasLtCreate, create_handle);
  WARPDIFF_STAND_IN(cublasLtDestroy, destroy_handle);
  WARPDIFF_STAND_IN(cublasSetWorkspace_v2, set_workspace);
  WARPDIFF_STAND_IN(cublasSetStream_v2, set_stream);
  WARPDIFF_STAND_IN(cublasGetStream_v2, get_setting<&Handle::stream>);
  WARPDIFF_STAND_IN(cublasSetPointerMode_v2, set_setting<&Handle::pointer_mode, 1>);
  WARPDIFF_STAND_IN(cublasGetPointerMode_v2, get_setting<&Handle::pointer_mode>);
  WARPDIFF_STAND_IN(cublasSetAtomicsMode, set_setting<&Handle::atomics_mode, 1>);
  WARPDIFF_STAND_IN(cublasGetAtomicsMode, get_setting<&Handle::atomics_mode>);
  WARPDIFF_STAND_IN(cublasSetMathMode, set_setting<&Handle::math_mode, 31>);
  WARPDIFF_STAND_IN(cublasGetMathMode, get_setting<&Handle::math_mode>);
  WARPDIFF_STAND_IN(cublasSetSmCountTarget, set_setting<&Handle::multiprocessors, INT32_MAX>);
  WARPDIFF_STAND_IN(cublasGetSmCountTarget, get_setting<&Handle::multiprocessors>);
}

}  // namespace warpdiff::blas
