// The other calls on matrices, and the settings of a handle.
#if __has_include(<cublas_v2.h>)  // scripts/lint reads this file even if the toolkit has no cuBLAS
#include "probe_kit.hpp"

namespace probes {
namespace {

cublasSideMode_t side(int value) { return as<cublasSideMode_t>(value); }
cublasFillMode_t fill(int value) { return as<cublasFillMode_t>(value); }
cublasDiagType_t diagonal(int value) { return as<cublasDiagType_t>(value); }

PROBE(matrix_results) {
  const Blas blas;
  const Array a(kC32, 200, 1);
  const Array x(kC32, 200, 2);
  Host alpha = scalar(kC32, 2, 1);
  Host beta = scalar(kC32, -1, 2);
  const auto ask = [&](const std::string& name, int forms, auto call) {
    for (int form = 0; form < forms; ++form) {
      Array c(kC32, 200, 3);
      say(name + std::to_string(form), call(form, c), c);
    }
  };
  ask("gemv", 3, [&](int f, Array& y) { return cublasCgemv(blas, op(f), 5, 3, alpha, a, 6, x, -2, beta, y, 3); });
  ask("sgemv", 2, [&](int f, Array& y) { return cublasSgemv_64(blas, op(f), 5, 3, alpha, a, 6, x, 1, beta, y, -1); });
  ask("empty_gemv", 2, [&](int f, Array& y) { return cublasSgemv(blas, op(f), 5, 0, alpha, a, 6, x, 1, beta, y, 1); });
  ask("gemv_batched", 2, [&](int f, Array& y) {
    return cublasCgemvBatched(blas, op(f), 5, 3, alpha, Pointers(a, 32), 6, Pointers(x, 16), 2, beta, Pointers(y, 16),
                              1, 3);
  });
  ask("gemv_strided", 2, [&](int f, Array& y) {
    return cublasSgemvStridedBatched(blas, op(f), 5, 3, alpha, a, 6, 20, x, 2, 0, beta, y, 1, 7, 3);
  });
  ask("gemv_half", 2, [&](int f, Array& y) {
    const Array h(kF16, 200, 1);
    return cublasHSSgemvStridedBatched(blas, op(f), 5, 3, alpha, h, 6, 20, h, 2, 0, beta, y, 1, 7, 3);
  });
  ask("ger", 1, [&](int, Array& c) { return cublasSger(blas, 5, 3, alpha, x, 2, a, -1, c, 6); });
  ask("geru", 1, [&](int, Array& c) { return cublasCgeru(blas, 5, 3, alpha, x, 2, a, 1, c, 6); });
  ask("gerc", 1, [&](int, Array& c) { return cublasCgerc(blas, 5, 3, alpha, x, 2, a, 1, c, 6); });
  ask("geam", 9,
      [&](int f, Array& c) { return cublasCgeam(blas, op(f / 3), op(f % 3), 5, 3, alpha, a, 6, beta, x, 7, c, 8); });
  ask("geam_in_place", 2,
      [&](int f, Array& c) { return cublasSgeam(blas, op(f), kN, 5, 5, alpha, c, 8, beta, x, 7, c, 8); });
  ask("geam_in_place_b", 2,
      [&](int f, Array& c) { return cublasSgeam(blas, kN, kN, 5, 5, alpha, x, 8, beta, c, 8 + f, c, 8); });
  ask("transpose", 1,
      [&](int, Array& c) { return cublasSgeam(blas, kT, kN, 5, 3, alpha, a, 6, scalar(kF32, 0), nullptr, 5, c, 8); });
  ask("dgmm", 4, [&](int f, Array& c) { return cublasCdgmm(blas, side(f % 2), 5, 3, a, 6, x, f < 2 ? 2 : -1, c, 7); });
  ask("syrk", 4,
      [&](int f, Array& c) { return cublasCsyrk(blas, fill(f % 2), op(f / 2), 5, 3, alpha, a, 6, beta, c, 7); });
  ask("ssyrk", 3, [&](int f, Array& c) { return cublasSsyrk(blas, fill(0), op(f), 5, 3, alpha, a, 6, beta, c, 7); });
}

PROBE(matrix_solvers) {
  const Blas blas;
  Numbers triangle = pattern(200, 1);
  for (std::size_t i = 0; i < 4; ++i) {
    triangle[12 * i] = i % 2 == 0 ? 2 : -1;
    triangle[12 * i + 1] = 0;
  }
  const Array a(kC64, triangle);
  for (int f = 0; f < 24; ++f) {
    Array b(kC64, 40, 2);
    say("trsm" + std::to_string(f),
        cublasZtrsm(blas, side(f % 2), fill(f / 2 % 2), op(f / 8), diagonal(f / 4 % 2), 4, 3, scalar(kC64, 2, 1), a, 5,
                    b, 6),
        b);
  }
  Array b(kF32, 100, 2);
  const Array units(kF32, 100, 1);
  say("trsm_batched",
      cublasStrsmBatched(blas, side(1), fill(1), kN, diagonal(1), 4, 3, scalar(kF32, 1), Pointers(units, 32), 5,
                         Pointers(b, 32), 6, 3),
      b);
  for (const bool pivots : {true, false}) {
    Array lu(kF64, pattern(100, 4, /*is_dense=*/true));
    Array order(kI32, 16, 1);
    Array info(kI32, 4, 1);
    const std::string name = pivots ? "getrf" : "getrf_without_pivots";
    say(name, cublasDgetrfBatched(blas, 4, Pointers(lu, 32), 5, pivots ? static_cast<int*>(order) : nullptr, info, 3),
        order, info);
    say(name + ".factors", digest(lu.numbers(), 8));
  }
  Array singular(kF32, {1, 2, 2, 4, 0, 0, 0, 1, 1, 0, 0, 1});
  Array order(kI32, 6, 1);
  Array info(kI32, 3, 1);
  say("getrf_singular", cublasSgetrfBatched(blas, 2, Pointers(singular, 4), 2, order, info, 3), order, info, singular);
}

PROBE(matrix_arguments) {
  const Blas blas;
  const Array a(kF32, 200, 1);
  Array c(kF32, 200, 2);
  Array integers(kI32, 200, 2);
  const Pointers as(a, 64);
  const Pointers cs(c, 64);
  const float one = 1;
  sweep("gemv", {{"trans", 0}, {"m", 2}, {"n", 3}, {"lda", 4}, {"incx", 1}, {"incy", 1}}, [&](const Integers& v) {
    return cublasSgemv(blas, op(v[0]), v[1], v[2], &one, a, v[3], a, v[4], &one, c, v[5]);
  });
  sweep("gemv_strided", {{"lda", 4}, {"incx", 1}, {"incy", 1}, {"count", 2}}, [&](const Integers& v) {
    return cublasSgemvStridedBatched(blas, kN, 2, 3, &one, static_cast<const float*>(a) + 16, v[0], 16,
                                     static_cast<const float*>(a) + 16, v[1], 16, &one, static_cast<float*>(c) + 16,
                                     v[2], 16, v[3]);
  });
  sweep("ger", {{"m", 2}, {"n", 3}, {"incx", 1}, {"incy", 1}, {"lda", 4}},
        [&](const Integers& v) { return cublasSger(blas, v[0], v[1], &one, a, v[2], a, v[3], c, v[4]); });
  sweep("geam", {{"transa", 0}, {"transb", 1}, {"m", 2}, {"n", 3}, {"lda", 4}, {"ldb", 4}, {"ldc", 4}},
        [&](const Integers& v) {
          return cublasSgeam(blas, op(v[0]), op(v[1]), v[2], v[3], &one, a, v[4], &one, a, v[5], c, v[6]);
        });
  sweep("dgmm", {{"side", 0}, {"m", 2}, {"n", 3}, {"lda", 4}, {"incx", 1}, {"ldc", 4}},
        [&](const Integers& v) { return cublasSdgmm(blas, side(v[0]), v[1], v[2], a, v[3], a, v[4], c, v[5]); });
  sweep("syrk", {{"fill", 0}, {"trans", 1}, {"n", 2}, {"k", 3}, {"lda", 4}, {"ldc", 4}}, [&](const Integers& v) {
    return cublasSsyrk(blas, fill(v[0]), op(v[1]), v[2], v[3], &one, a, v[4], &one, c, v[5]);
  });
  sweep("trsm", {{"side", 1}, {"fill", 0}, {"trans", 0}, {"diagonal", 1}, {"m", 2}, {"n", 3}, {"lda", 4}, {"ldb", 4}},
        [&](const Integers& v) {
          return cublasStrsm(blas, side(v[0]), fill(v[1]), op(v[2]), diagonal(v[3]), v[4], v[5], &one, a, v[6], c,
                             v[7]);
        });
  sweep("trsm_batched", {{"m", 2}, {"lda", 4}, {"count", 2}}, [&](const Integers& v) {
    return cublasStrsmBatched(blas, side(0), fill(0), kN, diagonal(1), v[0], 2, &one, as, v[1], cs, 4,
                              std::min(v[2], 3));
  });
  sweep("getrf", {{"n", 2}, {"lda", 4}, {"count", 2}}, [&](const Integers& v) {
    return cublasSgetrfBatched(blas, v[0], cs, v[1], integers, static_cast<int*>(integers) + 100, std::min(v[2], 3));
  });
}

PROBE(settings) {
  const Blas blas;
  sweep("set", {{"pointer_mode", 0}},
        [&](const Integers& v) { return cublasSetPointerMode(blas, as<cublasPointerMode_t>(v[0])); });
  sweep("set", {{"atomics_mode", 0}},
        [&](const Integers& v) { return cublasSetAtomicsMode(blas, as<cublasAtomicsMode_t>(v[0])); });
  sweep("set", {{"multiprocessors", 0}}, [&](const Integers& v) { return cublasSetSmCountTarget(blas, v[0]); });
  for (const int mode : {-1, 0, 1, 2, 3, 16, 19, 32})
    say("set.math_mode" + std::to_string(mode), cublasSetMathMode(blas, as<cublasMath_t>(mode)));
  const Blas fresh;
  int values[4] = {7, 7, 7, 7};
  cublasGetPointerMode(fresh, reinterpret_cast<cublasPointerMode_t*>(&values[0]));
  cublasGetAtomicsMode(fresh, reinterpret_cast<cublasAtomicsMode_t*>(&values[1]));
  cublasGetMathMode(fresh, reinterpret_cast<cublasMath_t*>(&values[2]));
  cublasGetSmCountTarget(fresh, &values[3]);
  say("defaults", digest({values, values + 4}));
  const Array workspace(kF32, 1024, 1);
  say("workspace", cublasSetWorkspace(fresh, workspace, 4096));
  for (const int offset : {1, 2, 4, 32})
    say("workspace_at_" + std::to_string(4 * offset), cublasSetWorkspace(fresh, workspace.at(offset), 1024));
  say("no_workspace", cublasSetWorkspace(fresh, nullptr, 0));
  say("get_to_null", cublasGetMathMode(fresh, nullptr));
}

PROBE(capture) {
  const Blas blas;
  cudaStream_t stream = nullptr;
  MUST(cudaStreamCreate(&stream));
  cublasSetStream(blas, stream);
  const Array a(kF32, 64, 1);
  Array c(kF32, 64, 2);
  float alpha = 2;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
  say("gemm", cublasSgemm(blas, kN, kN, 8, 8, 8, &alpha, a, 8, a, 8, &alpha, c, 8));
  MUST(cudaStreamEndCapture(stream, &graph));
  alpha = 5;
  say("before_launch", digest(c.numbers()));
  MUST(cudaGraphInstantiate(&executable, graph));
  for (int launch = 0; launch < 2; ++launch) MUST(cudaGraphLaunch(executable, stream));
  say("after_launches", digest(c.numbers()));
  MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
  say("dot_to_host_fails", cublasSdot(blas, 8, a, 1, a, 1, &alpha) != CUBLAS_STATUS_SUCCESS);
  cudaStreamEndCapture(stream, &graph);
}

}  // namespace
}  // namespace probes
#endif
