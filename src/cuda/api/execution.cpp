// Kernel launches.
#include "cuda/api/device_reset.hpp"
#include "cuda/api/entry.hpp"
#include "cuda/api/launch_attributes.hpp"
#include "cuda/graphs/case_graphs.hpp"
#include "cuda/modules/required_block.hpp"

using namespace warpdiff;
using namespace warpdiff::cuda_api;

namespace {

// As `enter`, for a call that launches a kernel.
template <class Body>
cudaError_t enter_launch(const char* call, Body body) {
  if (is_in_host_function) return refuse_in_host_function();
  const cudaError_t status = [&] {
    const SessionLock lock;
    Session& session = current_session(call);
    session.note_launch_attempt();
    return session.call(call, body);
  }();
  if (status != cudaSuccess && after_failed_launch != nullptr) after_failed_launch();
  return status;
}

// `launch` lacks only its kernel, and what its attributes ask for. `has_chevrons` says that nvcc's code for <<<...>>>
// makes the call.
[[gnu::always_inline]] inline cudaError_t launch(const void* function, Launch launch, cudaStream_t stream,
                                                 bool has_chevrons = false) {
  constexpr const char* kCall = "a kernel launch";
  return enter_launch(kCall, [&](Session& caller) {
    if (launch.attribute_count != 0) {
      if (const cudaError_t status = apply_launch_attributes(launch, caller.device()); status != cudaSuccess)
        return status;
    }
    launch.kernel = Registry::instance().find_kernel(function);
    if (launch.kernel == nullptr) return unknown_kernel_error(function);
    take_required_block(launch, caller.device());
    if (has_reset_device) note_variables_kept(caller, *launch.kernel);
    return with_issue(caller, kCall, stream, Timing::asynchronous, [&](Session& session, Issue issue) {
      if (has_chevrons && session.streams().checks_races())
        issue.site = session.streams().call_site(session.launched_from());
      if (Captures* captures = captures_on(session, issue.stream)) return captures->add_launch(issue, launch);
      return session.launch(issue, launch);
    });
  });
}

cudaError_t launch_configured(const cudaLaunchConfig_t& config, cudaStream_t stream, const void* function,
                              void** arguments) {
  return launch(function,
                {.grid = config.gridDim,
                 .block = config.blockDim,
                 .dynamic_shared_bytes = config.dynamicSmemBytes,
                 .arguments = arguments,
                 .attribute_count = config.numAttrs,
                 .attributes = config.attrs},
                stream);
}

}  // namespace

extern "C" {

// nvcc's code skips the launch unless this returns 0.
unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, CUstream_st* stream) {
  if (is_in_host_function) return refuse_in_host_function();
  const SessionLock lock(SessionLock::WithoutFloats{});
  current_session("a kernel launch")
      .push_configuration({.grid = grid,
                           .block = block,
                           .dynamic_shared_bytes = shared_bytes,
                           .stream = stream,
                           .return_address = __builtin_return_address(0)});
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes, void* stream) {
  const SessionLock lock(SessionLock::WithoutFloats{});
  Session& session = current_session("a kernel launch");
  if (session.configurations().empty()) return cudaErrorMissingConfiguration;
  const LaunchConfiguration& configuration = session.configurations().back();
  *grid = configuration.grid;
  *block = configuration.block;
  *shared_bytes = configuration.dynamic_shared_bytes;
  *static_cast<cudaStream_t*>(stream) = configuration.stream;
  session.launched_from() = configuration.return_address;
  session.configurations().pop_back();
  return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                               cudaStream_t stream) {
  return launch(kernel, {.grid = grid, .block = block, .dynamic_shared_bytes = shared_bytes, .arguments = arguments},
                stream, /*has_chevrons=*/true);
}
WARPDIFF_PER_THREAD_FORM(__cudaLaunchKernel);

cudaError_t cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                             cudaStream_t stream) {
  return launch(function, {.grid = grid, .block = block, .dynamic_shared_bytes = shared_bytes, .arguments = arguments},
                stream);
}
WARPDIFF_PER_THREAD_FORM(cudaLaunchKernel);

cudaError_t cudaLaunchCooperativeKernel(const void* function, dim3 grid, dim3 block, void** arguments,
                                        size_t shared_bytes, cudaStream_t stream) {
  return launch(function,
                {.grid = grid,
                 .block = block,
                 .dynamic_shared_bytes = shared_bytes,
                 .arguments = arguments,
                 .is_cooperative = true},
                stream);
}
WARPDIFF_PER_THREAD_FORM(cudaLaunchCooperativeKernel);

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* function, void** arguments) {
  return launch_configured(*config, config->stream, function, arguments);
}
cudaError_t cudaLaunchKernelExC_ptsz(const cudaLaunchConfig_t* config, const void* function, void** arguments) {
  return launch_configured(*config, config->stream != nullptr ? config->stream : cudaStreamPerThread, function,
                           arguments);
}

}  // extern "C"
