// cuBLASLt's descriptors, heuristics and matmul.
#if __has_include(<cublas_v2.h>)  // scripts/lint reads this file even if the toolkit has no cuBLAS
#include <functional>

#include "probe_kit.hpp"

namespace probes {
namespace {

// D = 2 * transpose(A) * B + beta * C, with 32 by 16 results and sums of 48 terms, until a probe changes that.
struct Matmul {
  Matmul(const Type& a_type, const Type& b_type, const Type& c_type, const Type& d_type, int compute, const Type& scale)
      : a(a_type, 5000, 1),
        b(b_type, 3000, 2),
        c(c_type, 2000, 3),
        d(d_type, 2000, 4),
        alpha(scalar(scale, 2)),
        beta(scalar(scale, 1)) {
    cublasLtCreate(&handle);
    cublasLtMatmulDescCreate(&operation, as<cublasComputeType_t>(compute), scale.id);
    cublasLtMatrixLayoutCreate(&layouts[0], a_type.id, 48, 32, 48);
    cublasLtMatrixLayoutCreate(&layouts[1], b_type.id, 48, 16, 48);
    cublasLtMatrixLayoutCreate(&layouts[2], c_type.id, 32, 16, 32);
    cublasLtMatrixLayoutCreate(&layouts[3], d_type.id, 32, 16, 32);
    set(CUBLASLT_MATMUL_DESC_TRANSA, kT);
  }
  explicit Matmul(const Type& type = kF32) : Matmul(type, type, type, type, CUBLAS_COMPUTE_32F, kF32) {}
  ~Matmul() {
    for (cublasLtMatrixLayout_t layout : layouts) cublasLtMatrixLayoutDestroy(layout);
    cublasLtMatmulDescDestroy(operation);
    cublasLtDestroy(handle);
  }

  template <class T>
  void set(cublasLtMatmulDescAttributes_t attribute, T value) {
    cublasLtMatmulDescSetAttribute(operation, attribute, &value, sizeof value);
  }
  template <class T>
  void set(int layout, cublasLtMatrixLayoutAttribute_t attribute, T value) {
    cublasLtMatrixLayoutSetAttribute(layouts[layout], attribute, &value, sizeof value);
  }

  // The statuses of the heuristic and of the product, and a digest of D.
  std::string run(int digits = 12) {
    cublasLtMatmulPreferenceOpaque_t preference;
    cublasLtMatmulPreferenceInit(&preference);
    cublasLtMatmulHeuristicResult_t found{};
    int count = 0;
    const cublasStatus_t asked = cublasLtMatmulAlgoGetHeuristic(handle, operation, layouts[0], layouts[1], layouts[2],
                                                                layouts[3], &preference, 1, &found, &count);
    status =
        cublasLtMatmul(handle, operation, alpha, a, layouts[0], b, layouts[1], beta, is_in_place ? d.at(0) : c.at(0),
                       layouts[2], d, layouts[3], count != 0 ? &found.algo : nullptr, nullptr, 0, nullptr);
    return std::to_string(asked) + "," + std::to_string(status) + "," + digest(d.numbers(), digits);
  }

  cublasLtHandle_t handle = nullptr;
  cublasLtMatmulDesc_t operation = nullptr;
  cublasLtMatrixLayout_t layouts[4] = {};
  Array a, b, c, d;
  Host alpha, beta;
  bool is_in_place = false;
  cublasStatus_t status = CUBLAS_STATUS_SUCCESS;
};

void ask_matmul(const std::string& name, const std::function<void(Matmul&)>& change, int digits = 12) {
  Matmul matmul;
  change(matmul);
  say(name, matmul.run(digits));
}

PROBE(lt_layouts) {
  ask_matmul("plain", [](Matmul&) {});
  ask_matmul("in_place", [](Matmul& m) { m.is_in_place = true; });
  for (const int rows : {1, 2, 3, 12, 13, 14, 15}) {
    ask_matmul("row_order" + std::to_string(rows), [&](Matmul& m) {
      for (int i = 0; i < 4; ++i) m.set(i, CUBLASLT_MATRIX_LAYOUT_ORDER, rows >> i & 1);
    });
  }
  ask_matmul("batch", [&](Matmul& m) {
    for (int i = 0; i < 4; ++i) {
      m.set(i, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 3);
      m.set(i, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, std::int64_t{i == 0 ? 1536 : 600});
    }
  });
  for (int i = 0; i < 4; ++i) {
    const std::string name = std::to_string(i);
    ask_matmul("other_rows" + name, [&](Matmul& m) { m.set(i, CUBLASLT_MATRIX_LAYOUT_ROWS, std::uint64_t{8}); });
    ask_matmul("short_ld" + name, [&](Matmul& m) { m.set(i, CUBLASLT_MATRIX_LAYOUT_LD, std::int64_t{16}); });
    ask_matmul("long_ld" + name, [&](Matmul& m) { m.set(i, CUBLASLT_MATRIX_LAYOUT_LD, std::int64_t{53}); });
  }
}

PROBE(lt_epilogues) {
  const Array bias(kF32, 64, 5);
  for (const int epilogue : {1, 2, 4, 6, 32, 36}) {
    const auto add_epilogue = [&](Matmul& m) {
      m.set(CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue);
      m.set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias.at(0));
    };
    ask_matmul(std::to_string(epilogue), add_epilogue, /*digits=*/5);
    if ((epilogue & CUBLASLT_EPILOGUE_BIAS) != 0) continue;
    const auto add_only_epilogue = [&](Matmul& m) { m.set(CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue); };
    ask_matmul(std::to_string(epilogue) + "_without_bias", add_only_epilogue, /*digits=*/5);
  }
  const Array half_bias(kF16, 64, 5);
  const Array scales(kF32, {2, 0, 0, 0, 0.25, 0, 0, 0, 0.5, 0, 0, 0, 0.125});
  Matmul half(kF16);
  half.set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
  half.set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, half_bias.at(0));
  say("half_bias", half.run());
  for (const bool is_narrow : {false, true}) {
    Matmul m(kE4m3, kE5m2, kF16, is_narrow ? kE4m3 : kF16, CUBLAS_COMPUTE_32F, kF32);
    Array largest(kF32, Numbers{0});
    m.set(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, scales.at(0));
    m.set(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, scales.at(4));
    m.set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
    m.set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, half_bias.at(0));
    if (is_narrow) {
      m.set(CUBLASLT_MATMUL_DESC_D_SCALE_POINTER, scales.at(12));
      m.set(CUBLASLT_MATMUL_DESC_AMAX_D_POINTER, largest.at(0));
    }
    const std::string answer = m.run();
    say(is_narrow ? "fp8_to_fp8" : "fp8_to_f16", answer + " " + digest(largest.numbers()));
  }
}

PROBE(lt_alpha_of_zero) {
  const Array nans(kF32, Numbers(5000, NAN));
  const Array on_device(kF32, Numbers{0, 0, 0, 0, 1});
  const float on_host[] = {0, 0, 0, 0, 1};
  for (const int mode : {CUBLASLT_POINTER_MODE_HOST, CUBLASLT_POINTER_MODE_DEVICE}) {
    Matmul m;
    m.set(CUBLASLT_MATMUL_DESC_POINTER_MODE, mode);
    const float* zero = mode == CUBLASLT_POINTER_MODE_DEVICE ? on_device : on_host;
    say(std::to_string(mode),
        cublasLtMatmul(m.handle, m.operation, zero, nans, m.layouts[0], m.b, m.layouts[1], zero + 4, m.c, m.layouts[2],
                       m.d, m.layouts[3], nullptr, nullptr, 0, nullptr),
        m.d);
  }
}

PROBE(lt_types) {
  struct Arithmetic {
    int compute;
    Type scale;
  };
  for (const Type& in : {kF16, kBf16, kF32, kF64, kC32, kC64, kI8}) {
    for (const Type& out : {kF16, kBf16, kF32, kF64, kC32, kC64, kI8, kI32}) {
      std::string answers;
      for (const auto& [compute, scale] : {Arithmetic{64, kF16},
                                           {64, kF32},
                                           {68, kF32},
                                           {68, kF16},
                                           {68, kC32},
                                           {77, kF32},
                                           {70, kF64},
                                           {70, kC64},
                                           {72, kI32},
                                           {72, kF32}}) {
        if (in.parts != out.parts || scale.parts != in.parts) continue;
        if (in.id == CUDA_R_32F && out.id != in.id && compute == 77) continue;  // cuBLAS 13.0 then gives nonsense
        Matmul matmul(in, in, out, out, compute, scale);
        const std::string answer = matmul.run();
        if (matmul.status == CUBLAS_STATUS_SUCCESS)
          answers += " " + std::to_string(compute) + scale.name + "=" + answer;
      }
      if (!answers.empty()) say(std::string(in.name) + "_to_" + out.name, answers);
    }
  }
  say("other_d", Matmul(kF16, kF16, kF16, kF32, 68, kF32).run());
  say("other_b", Matmul(kF16, kBf16, kF32, kF32, 68, kF32).run());
  say("other_scale", Matmul(kF32, kF32, kF32, kF32, 68, kF64).run());
  say("other_compute", Matmul(kF32, kF32, kF32, kF32, 70, kF64).run());
}

PROBE(lt_fp8) {
  for (const auto& [a, b] : {std::pair{kE4m3, kE4m3}, {kE4m3, kE5m2}, {kE5m2, kE4m3}, {kE5m2, kE5m2}}) {
    std::string answers;
    for (const auto& [c, d] : {std::pair{kF32, kF32},
                               {kF16, kF16},
                               {kBf16, kBf16},
                               {kF16, kE4m3},
                               {kBf16, kE5m2},
                               {kF32, kE4m3},
                               {kE4m3, kE4m3}})
      answers += " " + Matmul(a, b, c, d, 68, kF32).run();
    say(std::string(a.name) + "_by_" + b.name, answers);
  }
  Matmul untransposed(kE4m3, kE4m3, kF32, kF32, 68, kF32);
  untransposed.set(CUBLASLT_MATMUL_DESC_TRANSA, kN);
  untransposed.set(0, CUBLASLT_MATRIX_LAYOUT_ROWS, std::uint64_t{32});
  untransposed.set(0, CUBLASLT_MATRIX_LAYOUT_COLS, std::uint64_t{48});
  say("untransposed", untransposed.run());
  Matmul misaligned(kE4m3, kE4m3, kF32, kF32, 68, kF32);
  misaligned.set(0, CUBLASLT_MATRIX_LAYOUT_LD, std::int64_t{56});
  say("misaligned", misaligned.run());
}

}  // namespace
}  // namespace probes
#endif
