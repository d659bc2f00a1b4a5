// Targets that call cuBLAS and other libraries. They use only those calls that fake_cublas.c has too.
#if __has_include(<cublas_v2.h>)  // scripts/lint reads this file even if the toolkit has no cuBLAS
#include <cublas_v2.h>
#include <dlfcn.h>

#include <warpdiff/warpdiff.hpp>

extern "C" int cudnnCreate(void** handle);
extern "C" int cudnnGetVersion();
extern "C" int nppsSet_32s_Ctx(int value, int* to);

namespace {

enum class Fault { none, kernel_overrun, operand_overrun, wrong_stream, wrong_oracle };

__global__ void add_one(float* values) { values[threadIdx.x] += 1; }

cublasHandle_t make_handle() {
  cublasHandle_t handle = nullptr;
  cublasCreate(&handle);
  return handle;
}

cublasHandle_t kept_handle = make_handle();

// The call of cuBLAS is between two kernels, so any other order gives another result.
template <Fault kFault, bool kInGraph = false>
void negate_between_kernels(warpdiff::Case& t) {
  auto values = t.array<float>("values", {1, 16}, 0, 100);
  const auto buffer = t.upload("values", values);
  const int count = static_cast<int>(values.size());
  float factor = -1;
  cublasSetStream(kept_handle, kFault == Fault::wrong_stream ? nullptr : t.stream());
  if (kInGraph) cudaStreamBeginCapture(t.stream(), cudaStreamCaptureModeGlobal);
  add_one<<<1, count + (kFault == Fault::kernel_overrun), 0, t.stream()>>>(buffer.data());
  const cublasStatus_t status =
      cublasSscal(kept_handle, count + (kFault == Fault::operand_overrun), &factor, buffer.data(), 1);
  add_one<<<1, count, 0, t.stream()>>>(buffer.data());
  if (kInGraph) {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    factor = 7;  // the graph has the value from the time of the call
    cudaStreamEndCapture(t.stream(), &graph);
    cudaGraphInstantiate(&executable, graph);
    cudaGraphLaunch(executable, t.stream());
    cudaGraphExecDestroy(executable);
    cudaGraphDestroy(graph);
  }
  t.expect(status == CUBLAS_STATUS_SUCCESS, "cuBLAS succeeds");
  for (float& value : values) value = (kFault == Fault::wrong_oracle ? 2 : 1) - (value + 1);
  t.expect_equal(buffer, values);
}

// Large counts rely on the pointer mode that a small one has left in the handle.
void relies_on_kept_mode(warpdiff::Case& t) {
  const int count = t.value<int>("count", 1, 300);
  const auto values = t.upload("values", std::vector<float>(count, 1));
  const auto factor = t.upload("factor", std::vector<float>{2});
  if (count <= 200) cublasSetPointerMode(kept_handle, CUBLAS_POINTER_MODE_DEVICE);
  cublasSscal(kept_handle, count, factor.data(), values.data(), 1);
  t.expect_equal(values, std::vector<float>(count, 2));
}

// Runs `between` between a kernel and the comparison of its result.
template <class Between>
void add_one_and(warpdiff::Case& t, float factor, Between between) {
  const float value = t.value<int>("value", 0, 100);
  const auto buffer = t.upload("value", std::vector{value});
  add_one<<<1, 1>>>(buffer.data());
  between(buffer.data());
  t.expect_equal(buffer, std::vector{(value + 1) * factor});
}

void only_links(warpdiff::Case& t) {
  add_one_and(t, 1, [&](float*) {
    cublasHandle_t handle = make_handle();
    cublasSetMathMode(handle, CUBLAS_TF32_TENSOR_OP_MATH);
    cublasDestroy(handle);
    t.expect(cudnnGetVersion() == 9, "cuDNN is linked");
  });
}

void scalar_on_device(warpdiff::Case& t) {
  add_one_and(t, 3, [&](float* x) {
    cublasHandle_t handle = make_handle();
    cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE);
    cublasSscal(handle, 1, t.upload("factor", std::vector{3.0F}).data(), x, 1);
    cublasDestroy(handle);
  });
}

void without_stand_in(warpdiff::Case& t) {
  add_one_and(t, 3, [&](float* x) {
    cublasSetStream(kept_handle, nullptr);
    cublasStrmv(kept_handle, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT, 1,
                t.upload("A", std::vector{3.0F}).data(), 1, x, 1);
  });
}

void opens_cudnn(warpdiff::Case& t) {
  void* handle = nullptr;
  add_one_and(t, 1, [&](float*) { t.expect(cudnnCreate(&handle) == 0 && handle != nullptr, "cuDNN starts"); });
}

void calls_npp(warpdiff::Case& t) {
  int result = 0;
  add_one_and(t, 1, [&](float*) { t.expect(nppsSet_32s_Ctx(5, &result) == 0 && result == 5, "NPP works"); });
}

void opens_private_runtime(warpdiff::Case& t) {
  add_one_and(t, 1, [&](float*) { t.expect(dlopen("libhidden_kernels.so", RTLD_NOW) != nullptr, "it opens"); });
}

}  // namespace

WARPDIFF_TARGET(relies_on_kept_mode);
WARPDIFF_TARGET(negate_between_kernels<Fault::none>).named("right");
WARPDIFF_TARGET(negate_between_kernels<Fault::none, true>).named("in_graph");
WARPDIFF_TARGET(negate_between_kernels<Fault::kernel_overrun>).named("kernel_overrun");
WARPDIFF_TARGET(negate_between_kernels<Fault::operand_overrun>).named("operand_overrun");
WARPDIFF_TARGET(negate_between_kernels<Fault::wrong_stream>).named("wrong_stream");
WARPDIFF_TARGET(negate_between_kernels<Fault::wrong_oracle>).named("wrong_oracle");
WARPDIFF_TARGET(only_links);
WARPDIFF_TARGET(scalar_on_device);
WARPDIFF_TARGET(without_stand_in);
WARPDIFF_TARGET(opens_cudnn);
WARPDIFF_TARGET(calls_npp);
WARPDIFF_TARGET(opens_private_runtime);
#endif
