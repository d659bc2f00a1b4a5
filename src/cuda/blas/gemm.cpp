// The GEMM family: C = alpha * op(A) * op(B) + beta * C.
#include "cuda/blas/gemm.hpp"

#include "cuda/blas/product.hpp"
#include "cuda/blas/stand_ins.hpp"

namespace warpdiff::blas {
namespace {

using Op = cublasOperation_t;

struct Gemm {
  Op op_a;
  Op op_b;
  Size m, n, k;
  Typed alpha;
  Strided a;
  Strided b;
  Typed beta;
  Strided c;
  Size items = 1;
  cublasComputeType_t compute = compute_type_for(alpha.type);
};

// Products of int8 read and write words of four bytes.
bool is_in_words(const Gemm& gemm) {
  Size sizes = gemm.a.step | gemm.b.step;
  if (gemm.op_b != CUBLAS_OP_N) sizes |= gemm.m | gemm.c.step | (gemm.op_a != CUBLAS_OP_N ? gemm.n | gemm.k : 0);
  return (gemm.a.data.address | gemm.b.data.address | sizes) % 4 == 0;
}

cublasStatus_t check_gemm(const Gemm& gemm) {
  const auto& [op_a, op_b, m, n, k, alpha, a, b, beta, c, items, compute] = gemm;
  if (!is_operation(op_a) || !is_operation(op_b) || std::min({m, n, k, items}) < 0 ||
      !a.has_room_for(op_a == CUBLAS_OP_N ? m : k) || !b.has_room_for(op_b == CUBLAS_OP_N ? k : n) ||
      !c.has_room_for(m) || is_fp8(a.data.type))
    return CUBLAS_STATUS_INVALID_VALUE;
  if (a.data.type != b.data.type || !scale_type_for(a.data.type, c.data.type, compute))
    return CUBLAS_STATUS_NOT_SUPPORTED;
  return c.data.type == CUDA_R_32I && !is_in_words(gemm) ? CUBLAS_STATUS_NOT_SUPPORTED : CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t plan_any_gemm(Plan& plan, const Gemm& gemm) {
  if (const cublasStatus_t status = check_gemm(gemm); status != CUBLAS_STATUS_SUCCESS) return status;
  if (gemm.m == 0 || gemm.n == 0 || gemm.items == 0) return CUBLAS_STATUS_SUCCESS;
  const OperandIndex alpha = plan.scalar("alpha", gemm.alpha);
  const OperandIndex beta = plan.scalar("beta", gemm.beta);
  if ((gemm.k == 0 || plan.is_known_to_be(alpha, 0)) && plan.is_known_to_be(beta, 1)) return CUBLAS_STATUS_SUCCESS;
  const OperandIndex a = plan.input(operand_before(gemm.op_a, "A", gemm.a, gemm.m, gemm.k), plan.if_on_host(alpha));
  const OperandIndex b = plan.input(operand_before(gemm.op_b, "B", gemm.b, gemm.k, gemm.n), plan.if_on_host(alpha));
  const OperandIndex c = plan.update(matrix_operand("C", gemm.c, gemm.m, gemm.n), beta);
  plan.use_workspace();
  const Precision precision = precision_of(gemm.a.data.type, gemm.compute, plan.settings().math_mode);
  return plan.compute(gemm.items, operations_of(gemm.m, gemm.n, gemm.k), [=](Values& values) {
    with_number(gemm.c.data.type, [&]<class T>(T) {
      Matrix<T> sums =
          product(applied(gemm.op_a, values.matrix<T>(a)), applied(gemm.op_b, values.matrix<T>(b)), precision);
      values.store(c, scaled_sum(gemm.alpha.type, values.scalar<T>(alpha), std::move(sums), values.scalar<T>(beta),
                                 values.matrix<T>(c)));
    });
  });
}

// The functions whose names give the types.

cublasStatus_t plan_strided_gemm(Plan& plan, Op op_a, Op op_b, Size m, Size n, Size k, Typed alpha, Typed a, Size lda,
                                 Size a_stride, Typed b, Size ldb, Size b_stride, Typed beta, Typed c, Size ldc,
                                 Size c_stride, Size items) {
  return plan_any_gemm(
      plan, {op_a, op_b, m, n, k, alpha, {a, lda, a_stride}, {b, ldb, b_stride}, beta, {c, ldc, c_stride}, items});
}

cublasStatus_t plan_batched_gemm(Plan& plan, Op op_a, Op op_b, Size m, Size n, Size k, Typed alpha, Typed a, Size lda,
                                 Typed b, Size ldb, Typed beta, Typed c, Size ldc, Size items) {
  return plan_any_gemm(plan, {op_a, op_b, m, n, k, alpha, {a, lda}, {b, ldb}, beta, {c, ldc}, items});
}

cublasStatus_t plan_gemm(Plan& plan, Op op_a, Op op_b, Size m, Size n, Size k, Typed alpha, Typed a, Size lda, Typed b,
                         Size ldb, Typed beta, Typed c, Size ldc) {
  return plan_any_gemm(plan, {op_a, op_b, m, n, k, alpha, {a, lda}, {b, ldb}, beta, {c, ldc}});
}

// cublasSgemmEx and cublasCgemmEx.
cublasStatus_t plan_gemm_with_types(Plan& plan, Op op_a, Op op_b, Size m, Size n, Size k, Typed alpha, const void* a,
                                    cudaDataType a_type, Size lda, const void* b, cudaDataType b_type, Size ldb,
                                    Typed beta, void* c, cudaDataType c_type, Size ldc) {
  if (devices::is_complex(alpha.type) != devices::is_complex(c_type)) return CUBLAS_STATUS_NOT_SUPPORTED;
  return plan_gemm(plan, op_a, op_b, m, n, k, alpha, {a, a_type}, lda, {b, b_type}, ldb, beta, {c, c_type}, ldc);
}

// The functions that take all types as arguments. An algorithm changes only the order of the sums.

template <bool kTakesPointers>
cublasStatus_t plan_strided_gemm_ex(Plan& plan, Op op_a, Op op_b, Size m, Size n, Size k, const void* alpha,
                                    const void* a, cudaDataType a_type, Size lda, Size a_stride, const void* b,
                                    cudaDataType b_type, Size ldb, Size b_stride, const void* beta, const void* c,
                                    cudaDataType c_type, Size ldc, Size c_stride, Size items,
                                    cublasComputeType_t compute, cublasGemmAlgo_t /*algorithm*/) {
  const cudaDataType scalars = scale_type_for(a_type, c_type, compute).value_or(CUDA_R_32F);
  return plan_any_gemm(plan, {.op_a = op_a,
                              .op_b = op_b,
                              .m = m,
                              .n = n,
                              .k = k,
                              .alpha = {alpha, scalars},
                              .a = {{a, a_type, kTakesPointers}, lda, a_stride},
                              .b = {{b, b_type, kTakesPointers}, ldb, b_stride},
                              .beta = {beta, scalars},
                              .c = {{c, c_type, kTakesPointers}, ldc, c_stride},
                              .items = items,
                              .compute = compute});
}

cublasStatus_t plan_batched_gemm_ex(Plan& plan, Op op_a, Op op_b, Size m, Size n, Size k, const void* alpha,
                                    const void* a, cudaDataType a_type, Size lda, const void* b, cudaDataType b_type,
                                    Size ldb, const void* beta, const void* c, cudaDataType c_type, Size ldc,
                                    Size items, cublasComputeType_t compute, cublasGemmAlgo_t algorithm) {
  return plan_strided_gemm_ex<true>(plan, op_a, op_b, m, n, k, alpha, a, a_type, lda, 0, b, b_type, ldb, 0, beta, c,
                                    c_type, ldc, 0, items, compute, algorithm);
}

cublasStatus_t plan_gemm_ex(Plan& plan, Op op_a, Op op_b, Size m, Size n, Size k, const void* alpha, const void* a,
                            cudaDataType a_type, Size lda, const void* b, cudaDataType b_type, Size ldb,
                            const void* beta, const void* c, cudaDataType c_type, Size ldc, cublasComputeType_t compute,
                            cublasGemmAlgo_t algorithm) {
  return plan_strided_gemm_ex<false>(plan, op_a, op_b, m, n, k, alpha, a, a_type, lda, 0, b, b_type, ldb, 0, beta, c,
                                     c_type, ldc, 0, 1, compute, algorithm);
}

// The header overloads those three, so their types are made from those of their _64 forms.
template <class... Parameters>
auto with_narrow_sizes(cublasStatus_t (*)(Parameters...))
    -> cublasStatus_t (*)(std::conditional_t<std::is_same_v<Parameters, std::int64_t>, int, Parameters>...);
#define WARPDIFF_PLANNED_OVERLOADED(symbol, plan)                                                    \
  table.add_planned<plan, std::remove_pointer_t<decltype(with_narrow_sizes(symbol##_64))>>(#symbol); \
  table.add_planned<plan, decltype(symbol##_64)>(#symbol "_64")

std::optional<cudaDataType> scale_type_if(bool is_supported, cudaDataType type) {
  return is_supported ? std::optional(type) : std::nullopt;
}

}  // namespace

std::optional<cudaDataType> scale_type_for(cudaDataType inputs, cudaDataType output, cublasComputeType_t compute) {
  // Both of these allow an emulation that is at least as exact. CUDA 12.8 lacks their names.
  constexpr int kEmulated32 = 78;
  constexpr int kEmulated64 = 79;
  const bool is_half = inputs == CUDA_R_16F || inputs == CUDA_R_16BF;
  switch (std::bit_cast<int>(compute)) {
    case CUBLAS_COMPUTE_16F:
    case CUBLAS_COMPUTE_16F_PEDANTIC: return scale_type_if(inputs == CUDA_R_16F && output == inputs, output);
    case CUBLAS_COMPUTE_32I:
    case CUBLAS_COMPUTE_32I_PEDANTIC: return scale_type_if(inputs == CUDA_R_8I && output == CUDA_R_32I, output);
    case CUBLAS_COMPUTE_64F:
    case CUBLAS_COMPUTE_64F_PEDANTIC:
    case kEmulated64: return scale_type_if((inputs == CUDA_R_64F || inputs == CUDA_C_64F) && output == inputs, output);
    case CUBLAS_COMPUTE_32F:
    case CUBLAS_COMPUTE_32F_PEDANTIC:
    case CUBLAS_COMPUTE_32F_FAST_16F:
    case CUBLAS_COMPUTE_32F_FAST_16BF:
    case CUBLAS_COMPUTE_32F_FAST_TF32:
    case kEmulated32:
      if (output == CUDA_C_32F) return scale_type_if(inputs == output || inputs == CUDA_C_8I, output);
      if (output == CUDA_R_32F) return scale_type_if(inputs == output || is_half || inputs == CUDA_R_8I, output);
      return scale_type_if(is_half && output == inputs, CUDA_R_32F);
    default: return std::nullopt;
  }
}

cublasComputeType_t compute_type_for(cudaDataType scalars) {
  if (scalars == CUDA_R_16F) return CUBLAS_COMPUTE_16F;
  return scalars == CUDA_R_64F || scalars == CUDA_C_64F ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F;
}

Operand operand_before(cublasOperation_t operation, const char* name, const Strided& place, Size rows, Size columns) {
  if (operation != CUBLAS_OP_N) std::swap(rows, columns);
  return matrix_operand(name, place, rows, columns);
}

Matrix<double> scaled_sum(cudaDataType scalars, double alpha, Matrix<double> sums, double beta,
                          const Matrix<double>& old) {
  if (scalars != CUDA_R_32I) return weighted_sum(alpha, std::move(sums), beta, old);
  const auto wrapped = [](double value) { return static_cast<std::uint32_t>(static_cast<std::int64_t>(value)); };
  for (std::size_t index = 0; index < sums.values.size(); ++index) {
    sums.values[index] = static_cast<std::int32_t>(wrapped(alpha) * wrapped(sums.values[index]) +
                                                   wrapped(beta) * wrapped(old.values[index]));
  }
  return sums;
}

void add_gemm(StandIns& table) {
  WARPDIFF_PLANNED_FOR_TYPES(gemm_v2, plan_gemm);
  WARPDIFF_PLANNED_FOR_TYPES(gemmBatched, plan_batched_gemm);
  WARPDIFF_PLANNED_FOR_TYPES(gemmStridedBatched, plan_strided_gemm);
  WARPDIFF_PLANNED(cublasHgemm, plan_gemm);
  WARPDIFF_PLANNED(cublasHgemmBatched, plan_batched_gemm);
  WARPDIFF_PLANNED(cublasHgemmStridedBatched, plan_strided_gemm);
  WARPDIFF_PLANNED(cublasSgemmEx, plan_gemm_with_types);
  WARPDIFF_PLANNED(cublasCgemmEx, plan_gemm_with_types);
  WARPDIFF_PLANNED_OVERLOADED(cublasGemmEx, plan_gemm_ex);
  WARPDIFF_PLANNED_OVERLOADED(cublasGemmBatchedEx, plan_batched_gemm_ex);
  WARPDIFF_PLANNED_OVERLOADED(cublasGemmStridedBatchedEx, plan_strided_gemm_ex<false>);
}

}  // namespace warpdiff::blas
