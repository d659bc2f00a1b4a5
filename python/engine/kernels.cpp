// Loading and launching kernels. A handle is the address of a Library or of a Kernel, which last as long as the
// process.
#include <cuda.h>

#include "bindings.hpp"
#include "cuda/compilers/nvrtc_compilation.hpp"
#include "cuda/compilers/real_compilers.hpp"
#include "cuda/modules/image.hpp"
#include "cuda/modules/library.hpp"
#include "ptx/analysis.hpp"
#include "ptx/parser.hpp"
#include "ptx/passes/skip_redundant_loads.hpp"
#include "ptx/printer.hpp"
#include "support/text.hpp"

namespace warpdiff::python {
namespace {

using cuda_api::Library;
using cuda_api::Session;
using Dimensions = std::array<unsigned, 3>;

// Ends the case if the call has failed, or has stopped it.
void require_success(cudaError_t status, std::string_view what) {
  if (status != cudaSuccess) detail::expect_success(status, what);
}

// `image` is PTX text or a cubin. If `ptx_of_cubin` is not empty, the simulator and the instrumented kernels run that.
std::uintptr_t load_module(const nb::bytes& image, const std::string& ptx_of_cubin) {
  return in_session("loading a kernel", [&](Session& session) {
    if (!ptx_of_cubin.empty())
      cuda_api::note_source_of_cubin(view_of(image), [ptx_of_cubin](Session&) { return ptx_of_cubin; });
    return reinterpret_cast<std::uintptr_t>(
        &Library::load(session, cuda_api::image_at(image.c_str(), image.size()), {}, cuda_api::ContextId::none));
  });
}

std::string without_redundant_loads(const std::string& text) {
  ptx::Module module = ptx::parse_module(text);
  bool has_changed = false;
  for (ptx::Function& function : module.functions)
    has_changed |= function.is_kernel && ptx::skip_redundant_loads(function);
  return has_changed ? ptx::print(module) : text;
}

nb::dict kernels_in(std::uintptr_t library) {
  nb::dict by_name;
  for (const ptx::Kernel* kernel : at_address<Library>(library)->kernels())
    by_name[kernel->name.c_str()] = reinterpret_cast<std::uintptr_t>(kernel);
  return by_name;
}

// The size of each, and whether the PTX declares it as a float.
std::vector<std::pair<std::uint64_t, bool>> parameters_of(std::uintptr_t handle) {
  return in_session("a launch", [&](Session& session) {
    const ptx::Kernel& kernel = *at_address<ptx::Kernel>(handle);
    std::vector<std::pair<std::uint64_t, bool>> parameters;
    for (const ptx::Variable& one :
         ptx::definition_of(kernel, kernel.binary->ptx(session.device().architecture())).parameters)
      parameters.emplace_back(one.size(), one.type.is_float());
    return parameters;
  });
}

// Its registers for each thread, its local bytes for each thread, and the most threads that a block may have.
std::array<std::size_t, 3> resources_of(std::uintptr_t kernel) {
  running_case("loading a kernel");
  cudaFuncAttributes attributes{};
  require_success(cudaFuncGetAttributes(&attributes, at_address(kernel)), "cudaFuncGetAttributes");
  return {static_cast<std::size_t>(attributes.numRegs), attributes.localSizeBytes,
          static_cast<std::size_t>(attributes.maxThreadsPerBlock)};
}

// For attributes that are set once, as the kernel is loaded. No case can then tell whether an earlier one has set them,
// so they do not count as kept state.
void allow_resources(std::uintptr_t kernel, int shared_bytes, bool allows_large_clusters) {
  in_session("loading a kernel", [&](Session& session) {
    const bool had_changed_state = session.result().obstacles.has_changed_state;
    if (shared_bytes != 0) {
      require_success(
          cudaFuncSetAttribute(at_address(kernel), cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes),
          "raising the limit on dynamic shared memory");
    }
    if (allows_large_clusters) {
      require_success(cudaFuncSetAttribute(at_address(kernel), cudaFuncAttributeNonPortableClusterSizeAllowed, 1),
                      "allowing large clusters");
    }
    session.result().obstacles.has_changed_state = had_changed_state;
  });
}

void launch_kernel(std::uintptr_t kernel, const Dimensions& grid, const Dimensions& block, std::size_t shared_bytes,
                   const std::optional<Dimensions>& cluster, bool is_cooperative,
                   const std::vector<nb::bytes>& arguments) {
  running_case("a launch");
  std::vector<cudaLaunchAttribute> attributes;
  if (cluster) {
    attributes.push_back({.id = cudaLaunchAttributeClusterDimension});
    attributes.back().val.clusterDim = {(*cluster)[0], (*cluster)[1], (*cluster)[2]};
  }
  if (is_cooperative) {
    attributes.push_back({.id = cudaLaunchAttributeCooperative});
    attributes.back().val.cooperative = 1;
  }
  const cudaLaunchConfig_t config{.gridDim = {grid[0], grid[1], grid[2]},
                                  .blockDim = {block[0], block[1], block[2]},
                                  .dynamicSmemBytes = shared_bytes,
                                  .attrs = attributes.data(),
                                  .numAttrs = static_cast<unsigned>(attributes.size())};
  std::vector<void*> pointers;
  pointers.reserve(arguments.size());
  for (const nb::bytes& argument : arguments) pointers.push_back(const_cast<char*>(argument.c_str()));
  require_success(cudaLaunchKernelExC(&config, at_address(kernel), pointers.data()), "a launch");
}

// The lists start with the innermost dimension, and `strides` leaves that one out. None if CUDA refuses the map.
std::optional<nb::bytes> encode_tensor_map(unsigned type, Address address, const std::vector<cuuint64_t>& sizes,
                                           std::vector<cuuint64_t> strides, const std::vector<cuuint32_t>& box,
                                           unsigned swizzle, bool fills_with_nan) {
  running_case("a launch");
  require_success(cudaSetDevice(0), "cudaSetDevice");  // the driver needs a current context
  strides.resize(sizes.size());
  const std::vector<cuuint32_t> steps(sizes.size(), 1);
  CUtensorMap map;
  const CUresult status = cuTensorMapEncodeTiled(
      &map, static_cast<CUtensorMapDataType>(type), sizes.size(), at_address(address), sizes.data(), strides.data(),
      box.data(), steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE, static_cast<CUtensorMapSwizzle>(swizzle),
      CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
      fills_with_nan ? CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA : CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  if (status != CUDA_SUCCESS) return std::nullopt;
  return nb::bytes(&map, sizeof map);
}

// Returns the cubin, and the mangled name of each expression. The caller has loaded NVRTC.
std::pair<nb::bytes, std::vector<std::string>> compile_source(const std::string& name, const std::string& source,
                                                              const std::vector<std::string>& options,
                                                              const std::vector<std::string>& expressions) {
  using cuda_api::call_compiler;
  using cuda_api::kNvrtcLibrary;
  running_case("compiling a kernel");
  const cuda_api::SessionLock lock;
  void* program = nullptr;
  if (call_compiler(kNvrtcLibrary, "nvrtcCreateProgram", &program, source.c_str(), name.c_str(), 0,
                    static_cast<const char* const*>(nullptr), static_cast<const char* const*>(nullptr)) != 0)
    throw Error("NVRTC cannot take the source {}", name);
  for (const std::string& one : expressions)
    call_compiler(kNvrtcLibrary, "nvrtcAddNameExpression", program, one.c_str());
  const cuda_api::NvrtcResult result = cuda_api::compile_with_nvrtc(
      program, {.name = name, .source = source, .name_expressions = expressions, .options = options});
  const std::string log =
      cuda_api::compiler_output(kNvrtcLibrary, "nvrtcGetProgramLogSize", "nvrtcGetProgramLog", program);
  call_compiler(kNvrtcLibrary, "nvrtcDestroyProgram", &program);
  if (result.status != 0) throw Error("cannot compile {}:\n{}", name, trim(log.substr(0, log.find('\0'))));
  const cuda_api::NvrtcCompilation& compiled = *result.compilation;
  std::vector<std::string> mangled;
  mangled.reserve(expressions.size());
  for (const std::string& one : expressions) mangled.push_back(compiled.lowered_names.at(one));
  const std::string& image = compiled.cubin.empty() ? compiled.ptx : compiled.cubin;
  return {nb::bytes(image.data(), image.size()), mangled};
}

}  // namespace

void bind_kernels(nb::module_& module) {
  module.def("load_module", load_module);
  module.def("without_redundant_loads", without_redundant_loads);
  module.def("kernels_in", kernels_in);
  module.def("parameters_of", parameters_of);
  module.def("resources_of", resources_of);
  module.def("allow_resources", allow_resources);
  module.def("launch", launch_kernel, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(),
             nb::arg());
  module.def("encode_tensor_map", encode_tensor_map);
  module.def("compile_source", compile_source);
}

}  // namespace warpdiff::python
