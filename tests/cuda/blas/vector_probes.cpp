// The calls of level 1, and the copies.
#if __has_include(<cublas_v2.h>)  // scripts/lint reads this file even if the toolkit has no cuBLAS
#include "probe_kit.hpp"

namespace probes {
namespace {

// `call` takes n, x, incx, y, incy and a result on the host.
template <class Call>
void ask_vector_call(const std::string& name, const Type& type, const Type& result_type, Call call) {
  for (const auto& [n, incx, incy] :
       {std::tuple{9, 1, 1}, {9, 2, 3}, {9, -2, 1}, {9, 1, -3}, {0, 1, 1}, {-1, 1, 1}, {1, 0, 0}}) {
    Array x(type, 40, 1);
    Array y(type, 40, 2);
    Host result = scalar(result_type, 77);
    const cublasStatus_t status = call(n, x, incx, y, incy, result);
    say(name + "." + std::to_string(n) + "," + std::to_string(incx) + "," + std::to_string(incy),
        name_of(status) + " " + digest(x.numbers()) + " " + digest(y.numbers()) + " " + digest(result.numbers(), 5));
  }
}

#define ASK(function, type, result_type, ...)                                                          \
  ask_vector_call(#function, type, result_type,                                                        \
                  [&](int n, Array& x, int incx, [[maybe_unused]] Array& y, [[maybe_unused]] int incy, \
                      [[maybe_unused]] Host& result) { return function(blas, n, __VA_ARGS__); })

PROBE(vector_results) {
  const Blas blas;
  ASK(cublasSaxpy, kF32, kF32, scalar(kF32, 2), x, incx, y, incy);
  ASK(cublasZaxpy_64, kC64, kC64, scalar(kC64, 2, 1), x, incx, y, incy);
  ASK(cublasDscal, kF64, kF64, scalar(kF64, 2), x, incx);
  ASK(cublasCscal, kC32, kC32, scalar(kC32, 2, 1), x, incx);
  ASK(cublasZdscal, kC64, kC64, scalar(kF64, 2), x, incx);
  ASK(cublasScopy, kF32, kF32, x, incx, y, incy);
  ASK(cublasCswap, kC32, kC32, x, incx, y, incy);
  ASK(cublasSdot, kF32, kF32, x, incx, y, incy, result);
  ASK(cublasCdotu, kC32, kC32, x, incx, y, incy, result);
  ASK(cublasZdotc, kC64, kC64, x, incx, y, incy, result);
  ASK(cublasSnrm2, kF32, kF32, x, incx, result);
  ASK(cublasDznrm2, kC64, kF64, x, incx, result);
  ASK(cublasDasum, kF64, kF64, x, incx, result);
  ASK(cublasScasum, kC32, kF32, x, incx, result);
  ASK(cublasIsamax, kF32, kI32, x, incx, result);
  ASK(cublasIcamax_64, kC32, kI32, x, incx, result);
  ASK(cublasIdamin, kF64, kI32, x, incx, result);
  ASK(cublasSrot, kF32, kF32, x, incx, y, incy, scalar(kF32, 2), scalar(kF32, 3));
  ASK(cublasCrot, kC32, kC32, x, incx, y, incy, scalar(kF32, 2), scalar(kC32, 3, 1));
  ASK(cublasZdrot, kC64, kC64, x, incx, y, incy, scalar(kF64, 2), scalar(kF64, 3));
}

PROBE(vector_special_values) {
  const Blas blas;
  Array nans(kF32, Numbers(8, NAN));
  Array x(kF32, 8, 1);
  Array y(kF32, 8, 2);
  Host result = scalar(kF32, 77);
  Host index = scalar(kI32, 77);
  say("axpy_of_zero", cublasSaxpy(blas, 8, scalar(kF32, 0), nans, 1, y, 1), y);
  say("axpy_of_one_element", cublasSaxpy(blas, 8, scalar(kF32, 2), x, 0, y, 1), y);
  say("axpy_in_place", cublasSaxpy(blas, 8, scalar(kF32, 2), y, 1, y, 1), y);
  say("copy_of_one_element", cublasScopy(blas, 8, x, 0, y, 1), y);
  say("dot_with_one_element", cublasSdot(blas, 8, x, 1, y, 0, result), result);
  say("scal_by_zero", cublasSscal(blas, 8, scalar(kF32, 0), nans, 1), nans);
  say("amax_with_nan", cublasIsamax(blas, 4, Array(kF32, {1, NAN, 3, 2}), 1, index), index);
  say_roughly("nrm2_of_huge", cublasDnrm2(blas, 2, Array(kF64, {3e200, 4e200}), 1, index = scalar(kF64, 0)), index);
  cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_DEVICE);
  Array on_device(kF32, 4, 3);
  say("dot_to_device", cublasSdot(blas, 8, x, 1, x, 1, on_device), on_device);
  say("axpy_from_device", cublasSaxpy(blas, 8, on_device, x, 1, y, 1), y);
  say("empty_dot_to_device", cublasSdot(blas, 0, x, 1, x, 1, on_device), on_device);
}

// A line has each type of the vectors, of the scalar or result, and of the arithmetic that is not NOT_SUPPORTED.
template <class Call>
void ask_vector_types(const std::string& name, Call call) {
  std::string answers;
  for (const Type& type : {kF16, kBf16, kF32, kF64, kC32, kC64}) {
    for (const Type& other : {kF16, kBf16, kF32, kF64, kC32, kC64}) {
      for (const Type& execution : {kF16, kF32, kF64, kC32, kC64}) {
        Array x(type, 8, 1);
        Array y(type, 8, 2);
        Host number = scalar(other, 2, 1);
        const cublasStatus_t status = call(x, y, type.id, number, other.id, execution.id);
        if (status == CUBLAS_STATUS_NOT_SUPPORTED) continue;
        answers += std::string(" ") + type.name + "," + other.name + "," + execution.name + "=" +
                   std::to_string(status) + "," +
                   digest({std::stod(digest(x.numbers())), std::stod(digest(y.numbers())),
                           std::stod(digest(number.numbers(), 3))});
      }
    }
  }
  say(name, answers);
}

#define ASK_TYPES(function, ...)                                                                                 \
  ask_vector_types(#function,                                                                                    \
                   [&](Array& x, [[maybe_unused]] Array& y, cudaDataType type, Host& number, cudaDataType other, \
                       cudaDataType execution) { return function(blas, 8, __VA_ARGS__); })

PROBE(vector_types) {
  const Blas blas;
  ASK_TYPES(cublasAxpyEx, number, other, x, type, 1, y, type, 1, execution);
  ASK_TYPES(cublasScalEx, number, other, x, type, 1, execution);
  ASK_TYPES(cublasDotEx, x, type, 1, y, type, 1, number, other, execution);
  ASK_TYPES(cublasDotcEx, x, type, 1, y, type, 1, number, other, execution);
  ASK_TYPES(cublasNrm2Ex, x, type, 1, number, other, execution);
  ASK_TYPES(cublasAsumEx, x, type, 1, number, other, execution);
  ASK_TYPES(cublasRotEx, x, type, 1, y, type, 1, number, number, other, execution);
  for (const Type& type : {kF16, kBf16, kF32, kF64, kC32, kC64}) {
    Array x(type, 16, 1);
    Array y(type, 16, 2);
    Host index = scalar(kI32, 77);
    const std::string name = type.name;
    say("amax." + name, cublasIamaxEx(blas, 8, x, type.id, 1, index), index);
    say("amin." + name, cublasIaminEx(blas, 8, x, type.id, 1, index), index);
    say("swap." + name, cublasSwapEx(blas, 8, x, type.id, 1, y, type.id, 2), x, y);
    say("copy." + name, cublasCopyEx(blas, 8, x, type.id, 2, y, type.id, 1), y);
  }
}

PROBE(copies) {
  Host host(kF32, pattern(100, 1));
  Array device(kF32, 100, 2);
  say("set_vector", cublasSetVector(9, 4, host, 2, device, 3), device);
  say("get_vector", cublasGetVector_64(9, 4, device, 1, host, 4), host);
  say("set_matrix", cublasSetMatrixAsync(3, 4, 4, host, 5, device, 7, nullptr), device);
  say("set_matrix_again", cublasSetMatrixAsync(3, 4, 4, host, 5, device, 7, nullptr), device);
  say("set_matrix_and_wait", cublasSetMatrix(3, 4, 4, host, 5, device, 7), device);
  say("set_dense_matrix", cublasSetMatrixAsync(3, 4, 4, host, 3, device, 3, nullptr), device);
  say("set_vector_later", cublasSetVectorAsync(9, 4, host, 2, device, 3, nullptr), device);
  const Blas blas;
  say("set_matrix_with_a_handle", cublasSetMatrixAsync(3, 4, 4, host, 5, device, 7, nullptr), device);
  say("get_matrix", cublasGetMatrix(3, 4, 4, device, 4, host, 3), host);
  sweep("vector", {{"n", 3}, {"size", 4}, {"incx", 1}, {"incy", 1}},
        [&](const Integers& v) { return cublasSetVector(v[0], v[1], host, v[2], device, v[3]); });
  sweep("matrix", {{"rows", 3}, {"columns", 2}, {"size", 4}, {"lda", 4}, {"ldb", 4}},
        [&](const Integers& v) { return cublasGetMatrix(v[0], v[1], v[2], device, v[3], host, v[4]); });
}

}  // namespace
}  // namespace probes
#endif
