#if __has_include(<cublas_v2.h>)  // scripts/lint reads this file even if the toolkit has no cuBLAS
#include <cublas_v2.h>

#include <warpdiff/warpdiff.hpp>

namespace {

__global__ void add_one(float* values) { values[threadIdx.x] += 1; }

// The target's own kernel runs first, and the cuBLAS call must wait for it. The oracle wrongly leaves out the negation
// for the elements from `wrong_from` on.
void add_and_negate(warpdiff::Case& t, std::size_t wrong_from, bool adds = true) {
  static cublasHandle_t handle = nullptr;
  if (handle == nullptr) t.expect(cublasCreate(&handle) == CUBLAS_STATUS_SUCCESS, "cuBLAS starts");
  auto values = t.array<float>("values", {1, 64}, 0, 100);
  const auto device_values = t.upload("values", values);
  const float factor = -1;
  if (adds) add_one<<<1, values.size()>>>(device_values.data());
  cublasSscal(handle, static_cast<int>(values.size()), &factor, device_values.data(), 1);
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = (values[i] + (adds ? 1 : 0)) * (i < wrong_from ? factor : 1);
  t.expect_equal(device_values, values);
}

void right(warpdiff::Case& t) { add_and_negate(t, SIZE_MAX); }
void without_own_kernel(warpdiff::Case& t) { add_and_negate(t, SIZE_MAX, /*adds=*/false); }
void planted(warpdiff::Case& t) { add_and_negate(t, 2); }

}  // namespace

WARPDIFF_TARGET(right);
WARPDIFF_TARGET(without_own_kernel);
WARPDIFF_TARGET(planted);
#endif
