// The GEMM family: its results, its arguments, its types and its precision.
#if __has_include(<cublas_v2.h>)  // scripts/lint reads this file even if the toolkit has no cuBLAS
#include "probe_kit.hpp"

namespace probes {
namespace {

template <class Gemm, class Batched, class Strided>
void ask_typed_gemm(const Type& type, Gemm gemm, Batched batched, Strided strided) {
  const Blas blas;
  Host alpha = scalar(type, 2, 1);
  Host beta = scalar(type, -1, 2);
  const Array a(type, 300, 1);
  const Array b(type, 300, 2);
  const std::string name = type.name;
  for (int ops = 0; ops < 9; ++ops) {
    Array c(type, 300, 3);
    say(name + ".ops" + std::to_string(ops),
        gemm(blas, op(ops / 3), op(ops % 3), 5, 3, 7, alpha, a, 8, b, 9, beta, c, 6), c);
  }
  Array c(type, 300, 3);
  say(name + ".batched",
      batched(blas, kN, kT, 5, 3, 7, alpha, Pointers(a, 96), 8, Pointers(b, 80), 9, beta, Pointers(c, 32), 6, 3), c);
  say(name + ".strided", strided(blas, kT, kN, 5, 3, 7, alpha, a, 8, 50, b, 9, 0, beta, c, 6, 20, 3), c);
}

PROBE(gemm_results) {
  ask_typed_gemm(kF16, cublasHgemm, cublasHgemmBatched, cublasHgemmStridedBatched);
  ask_typed_gemm(kF32, cublasSgemm, cublasSgemmBatched_64, cublasSgemmStridedBatched);
  ask_typed_gemm(kF64, cublasDgemm_64, cublasDgemmBatched, cublasDgemmStridedBatched_64);
  ask_typed_gemm(kC32, cublasCgemm, cublasCgemmBatched, cublasCgemmStridedBatched);
  ask_typed_gemm(kC64, cublasZgemm, cublasZgemmBatched, cublasZgemmStridedBatched);
}

PROBE(gemm_special_values) {
  const Blas blas;
  const Array nans(kF32, Numbers(64, NAN));
  const Array a(kF32, 64, 1);
  for (const bool is_on_device : {false, true}) {
    cublasSetPointerMode(blas, is_on_device ? CUBLAS_POINTER_MODE_DEVICE : CUBLAS_POINTER_MODE_HOST);
    const auto ask = [&](const std::string& name, float alpha, const float* in, int k, float beta, const Numbers& old) {
      Array c(kF32, old);
      const Array alphas(kF32, Numbers{alpha});
      const Array betas(kF32, Numbers{beta});
      say(name + (is_on_device ? ".device" : ".host"),
          cublasSgemm(blas, kN, kN, 8, 8, k, is_on_device ? alphas : &alpha, in, 8, in, 8, is_on_device ? betas : &beta,
                      c, 8),
          c);
    };
    ask("plain", 2, a, 8, 3, pattern(64, 2));
    ask("beta_zero", 2, a, 8, 0, Numbers(64, NAN));
    ask("alpha_zero", 0, nans, 8, 2, pattern(64, 2));
    ask("both_zero", 0, nans, 8, 0, Numbers(64, NAN));
    ask("k_zero", 1, nans, 0, 2, pattern(64, 2));
    ask("k_zero_beta_zero", 1, nans, 0, 0, Numbers(64, NAN));
  }
}

// Whether a factor of zero keeps NaNs out of the result.
PROBE(factors_of_zero) {
  const Blas blas;
  const Array nans(kF32, Numbers(4096, NAN));
  const Array a(kF32, 4096, 1);
  const Array on_device(kF32, Numbers{0, 2});
  const float on_host[] = {0, 2};
  for (const bool is_on_device : {false, true}) {
    cublasSetPointerMode(blas, is_on_device ? CUBLAS_POINTER_MODE_DEVICE : CUBLAS_POINTER_MODE_HOST);
    const float* zero = is_on_device ? on_device : on_host;
    const float* two = zero + 1;
    const auto ask = [&](const std::string& name, bool has_nans, auto call) {
      Array c(kF32, has_nans ? Numbers(4096, NAN) : pattern(4096, 2));
      say(name + (is_on_device ? ".device" : ".host"), call(c), c);
    };
    ask("gemm_alpha", false,
        [&](float* c) { return cublasSgemm(blas, kT, kN, 64, 64, 64, zero, nans, 64, a, 64, two, c, 64); });
    ask("gemv_alpha", false, [&](float* c) { return cublasSgemv(blas, kN, 64, 64, zero, nans, 64, a, 1, two, c, 1); });
    ask("gemv_beta", true, [&](float* c) { return cublasSgemv(blas, kN, 4096, 1, two, a, 4096, a, 1, zero, c, 1); });
    ask("geam_alpha", false,
        [&](float* c) { return cublasSgeam(blas, kN, kN, 64, 64, zero, nans, 64, two, a, 64, c, 64); });
    ask("geam_beta", false,
        [&](float* c) { return cublasSgeam(blas, kN, kN, 64, 64, two, a, 64, zero, nans, 64, c, 64); });
    ask("ger_alpha", false, [&](float* c) { return cublasSger(blas, 64, 64, zero, nans, 1, a, 1, c, 64); });
    ask("syrk_alpha", false,
        [&](float* c) { return cublasSsyrk(blas, CUBLAS_FILL_MODE_LOWER, kN, 64, 64, zero, nans, 64, two, c, 64); });
    ask("axpy_alpha", false, [&](float* c) { return cublasSaxpy(blas, 64, zero, nans, 1, c, 1); });
    ask("scal_alpha", true, [&](float* c) { return cublasSscal(blas, 4096, zero, c, 1); });
  }
}

PROBE(gemm_arguments) {
  const Blas blas;
  const Array a(kF32, 300, 1);
  Array c(kF32, 300, 2);
  const Pointers as(a, 64);
  const Pointers cs(c, 64);
  const float one = 1;
  for (const int t : {0, 1}) {
    sweep("plain" + std::to_string(t),
          {{"transa", t}, {"transb", t}, {"m", 2}, {"n", 3}, {"k", 4}, {"lda", 4}, {"ldb", 4}, {"ldc", 4}},
          [&](const Integers& v) {
            return cublasSgemm(blas, op(v[0]), op(v[1]), v[2], v[3], v[4], &one, a, v[5], a, v[6], &one, c, v[7]);
          });
  }
  sweep("empty", {{"lda", 1}, {"ldb", 1}, {"ldc", 1}},
        [&](const Integers& v) { return cublasSgemm(blas, kN, kN, 0, 0, 0, &one, a, v[0], a, v[1], &one, c, v[2]); });
  sweep("strided", {{"transa", 0}, {"m", 2}, {"k", 3}, {"lda", 4}, {"ldb", 4}, {"ldc", 4}, {"count", 2}},
        [&](const Integers& v) {
          return cublasSgemmStridedBatched(blas, op(v[0]), kN, v[1], 2, v[2], &one, a, v[3], 16, a, v[4], 16, &one, c,
                                           v[5], 16, v[6]);
        });
  sweep("batched", {{"transa", 0}, {"m", 2}, {"lda", 4}, {"ldc", 4}, {"count", 2}}, [&](const Integers& v) {
    return cublasSgemmBatched(blas, op(v[0]), kN, v[1], 2, 2, &one, as, v[2], as, 4, &one, cs, v[3], std::min(v[4], 3));
  });
  say("no_handle", cublasSgemm(nullptr, kN, kN, 4, 4, 4, &one, a, 4, a, 4, &one, c, 4));
  say("no_alpha", cublasSgemm(blas, kN, kN, 4, 4, 4, nullptr, a, 4, a, 4, &one, c, 4));
  say("no_beta", cublasSgemm(blas, kN, kN, 4, 4, 4, &one, a, 4, a, 4, nullptr, c, 4));
  say("empty_without_anything",
      cublasSgemm(blas, kN, kN, 0, 4, 4, nullptr, nullptr, 4, nullptr, 4, nullptr, nullptr, 4));
}

const Type& scale_type_for(int compute, const Type& c) {
  if (compute == CUBLAS_COMPUTE_16F || compute == CUBLAS_COMPUTE_16F_PEDANTIC) return kF16;
  if (compute == CUBLAS_COMPUTE_32I || compute == CUBLAS_COMPUTE_32I_PEDANTIC) return kI32;
  if (compute == CUBLAS_COMPUTE_64F || compute == CUBLAS_COMPUTE_64F_PEDANTIC) return c.parts == 2 ? kC64 : kF64;
  return c.parts == 2 ? kC32 : kF32;
}

// A line has the compute types that give anything but NOT_SUPPORTED, each with its status and its result.
PROBE(gemm_types) {
  const Blas blas;
  for (const Type& in : {kF16, kBf16, kF32, kF64, kC32, kC64, kI8, kCi8, kE4m3}) {
    const Array a(in, 512, 1);
    for (const Type& out : {kF16, kBf16, kF32, kF64, kC32, kC64, kI8, kI32}) {
      std::string answers;
      for (const int compute : {64, 65, 68, 69, 74, 75, 77, 70, 71, 72, 73}) {
        Array c(out, 256, 2);
        const Type& scale = scale_type_for(compute, out);
        const cublasStatus_t status =
            cublasGemmEx(blas, kT, kN, 16, 16, 16, scalar(scale, 2, 1), a, in.id, 16, a.at(256), in.id, 16,
                         scalar(scale, 1), c, out.id, 16, as<cublasComputeType_t>(compute), CUBLAS_GEMM_DEFAULT);
        if (status != CUBLAS_STATUS_NOT_SUPPORTED)
          answers += " " + std::to_string(compute) + "=" + std::to_string(status) + "," + digest(c.numbers());
      }
      if (!answers.empty()) say(std::string(in.name) + "_to_" + out.name, answers);
    }
  }
  const Array a(kF16, 512, 1);
  Array c(kF32, 512, 2);
  const float one = 1;
  say("mixed_inputs",
      cublasSgemmEx(blas, kN, kN, 4, 4, 4, &one, a, CUDA_R_16F, 4, a, CUDA_R_32F, 4, &one, c, CUDA_R_32F, 4));
  say("sgemm_ex",
      cublasSgemmEx(blas, kN, kT, 5, 3, 7, &one, a, CUDA_R_16F, 5, a, CUDA_R_16F, 3, &one, c, CUDA_R_32F, 5), c);
  say("batched_ex",
      cublasGemmBatchedEx(blas, kT, kN, 5, 3, 7, &one, Pointers(a, 64), CUDA_R_16F, 8, Pointers(a, 32), CUDA_R_16F, 8,
                          &one, Pointers(c, 32), CUDA_R_32F, 6, 3, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT_TENSOR_OP),
      c);
  say("strided_ex",
      cublasGemmStridedBatchedEx_64(blas, kT, kN, 5, 3, 7, &one, a, CUDA_R_16F, 7, 35, a, CUDA_R_16F, 9, 1, &one, c,
                                    CUDA_R_32F, 6, 19, 3, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT),
      c);
}

PROBE(gemm_int8_alignment) {
  const Blas blas;
  const Array a(kI8, 512, 1);
  Array c(kI32, 512, 2);
  for (int ops = 0; ops < 4; ++ops) {
    sweep("ops" + std::to_string(ops),
          {{"m", 4}, {"n", 4}, {"k", 4}, {"lda", 4}, {"ldb", 4}, {"ldc", 4}, {"a", 3}, {"alpha", 1}},
          [&](const Integers& v) {
            const int beta = 0;
            return cublasGemmEx(blas, op(ops / 2), op(ops % 2), v[0], v[1], v[2], &v[7], a.at(v[6] + 1), CUDA_R_8I,
                                v[3] + 4, a, CUDA_R_8I, v[4] + 4, &beta, c, CUDA_R_32I, v[5] + 4, CUBLAS_COMPUTE_32I,
                                CUBLAS_GEMM_DEFAULT);
          });
  }
}

struct Shape {
  int m, n, k;
};

// Prints how many bits of the result are right, from the error of a sample of its elements.
void ask_precision(const std::string& name, const Type& in, const Type& out, cublasComputeType_t compute,
                   cublasMath_t math) {
  const Blas blas;
  cublasSetMathMode(blas, math);
  for (const auto [m, n, k] : {Shape{64, 64, 64}, Shape{32, 32, 1024}}) {
    Array a(in, pattern(std::size_t{1} * m * k, 1, /*is_dense=*/true));
    Array b(in, pattern(std::size_t{1} * n * k, 2, /*is_dense=*/true));
    Array c(out, std::size_t{1} * m * n, 3);
    const Type& scale = scale_type_for(compute, out);
    cublasGemmEx(blas, kT, kN, m, n, k, scalar(scale, 1), a, in.id, k, b, in.id, k, scalar(scale, 0), c, out.id, m,
                 compute, CUBLAS_GEMM_DEFAULT);
    const Numbers as = a.numbers();
    const Numbers bs = b.numbers();
    const Numbers cs = c.numbers();
    long double errors = 0;
    long double squares = 0;
    for (int at = 0; at < m * n; at += 1 + m * n / 200) {
      long double exact = 0;
      for (int i = 0; i < k; ++i) exact += static_cast<long double>(as[at % m * k + i]) * bs[at / m * k + i];
      errors += (exact - cs[at]) * (exact - cs[at]);
      squares += exact * exact;
    }
    char text[40];
    std::snprintf(text, sizeof text, "%.1f bits", static_cast<double>(std::log2(squares / errors) / 2));
    say(name + "." + std::to_string(m) + "x" + std::to_string(n) + "x" + std::to_string(k), text);
  }
}

PROBE(precision) {
  ask_precision("f64", kF64, kF64, CUBLAS_COMPUTE_64F, CUBLAS_DEFAULT_MATH);
  ask_precision("f32", kF32, kF32, CUBLAS_COMPUTE_32F, CUBLAS_DEFAULT_MATH);
  ask_precision("tf32_mode", kF32, kF32, CUBLAS_COMPUTE_32F, CUBLAS_TF32_TENSOR_OP_MATH);
  ask_precision("tf32_mode_pedantic", kF32, kF32, CUBLAS_COMPUTE_32F_PEDANTIC, CUBLAS_TF32_TENSOR_OP_MATH);
  ask_precision("fast_tf32", kF32, kF32, CUBLAS_COMPUTE_32F_FAST_TF32, CUBLAS_DEFAULT_MATH);
  ask_precision("fast_f16", kF32, kF32, CUBLAS_COMPUTE_32F_FAST_16F, CUBLAS_DEFAULT_MATH);
  ask_precision("fast_bf16", kF32, kF32, CUBLAS_COMPUTE_32F_FAST_16BF, CUBLAS_DEFAULT_MATH);
  ask_precision("f16_to_f32", kF16, kF32, CUBLAS_COMPUTE_32F, CUBLAS_DEFAULT_MATH);
  ask_precision("f16_in_f32", kF16, kF16, CUBLAS_COMPUTE_32F, CUBLAS_DEFAULT_MATH);
  ask_precision("f16", kF16, kF16, CUBLAS_COMPUTE_16F, CUBLAS_DEFAULT_MATH);
  ask_precision("bf16", kBf16, kBf16, CUBLAS_COMPUTE_32F, CUBLAS_DEFAULT_MATH);
}

}  // namespace
}  // namespace probes
#endif
