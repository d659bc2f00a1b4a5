// The other calls that compute a matrix from products and sums: ger, geam, dgmm and syrk.
#include "cuda/blas/gemm.hpp"
#include "cuda/blas/product.hpp"
#include "cuda/blas/stand_ins.hpp"

namespace warpdiff::blas {
namespace {

// A += alpha * x * transpose(y), with y conjugated or not.
template <bool kConjugates>
cublasStatus_t plan_ger(Plan& plan, Size m, Size n, Typed alpha_at, Typed x_at, Size incx, Typed y_at, Size incy,
                        Typed a_at, Size lda) {
  const Strided a_place{a_at, lda};
  if (m < 0 || n < 0 || incx == 0 || incy == 0 || !a_place.has_room_for(m)) return CUBLAS_STATUS_INVALID_VALUE;
  if (m == 0 || n == 0) return CUBLAS_STATUS_SUCCESS;
  const OperandIndex alpha = plan.scalar("alpha", alpha_at);
  if (plan.is_known_to_be(alpha, 0)) return CUBLAS_STATUS_SUCCESS;
  const OperandIndex x = plan.input(vector_operand("x", {x_at, incx}, m), alpha);
  const OperandIndex y = plan.input(vector_operand("y", {y_at, incy}, n), alpha);
  const OperandIndex a = plan.update(matrix_operand("A", a_place, m, n));
  return plan.compute(1, operations_of(m, n), [=](Values& values) {
    with_number(a_at.type, [&]<class T>(T) {
      Matrix<T> row = values.matrix<T>(y);
      for (T& element : row.values) element = kConjugates ? conjugate(element) : element;
      Matrix<T> products = product(applied(CUBLAS_OP_T, values.matrix<T>(x)), std::move(row), {});
      values.store(a, weighted_sum(values.scalar<T>(alpha), std::move(products), T(1), values.matrix<T>(a)));
    });
  });
}

// C = alpha * op(A) + beta * op(B).
cublasStatus_t plan_geam(Plan& plan, cublasOperation_t op_a, cublasOperation_t op_b, Size m, Size n, Typed alpha_at,
                         Typed a_at, Size lda, Typed beta_at, Typed b_at, Size ldb, Typed c_at, Size ldc) {
  const auto is_valid = [&](cublasOperation_t operation, const Strided& place) {
    const bool is_plain = operation == CUBLAS_OP_N;
    const bool is_output = place.data.address == c_at.address && c_at.address != 0;
    return is_operation(operation) && place.has_room_for(is_plain ? m : n) &&
           (!is_output || (is_plain && place.step == ldc));
  };
  if (m < 0 || n < 0 || !is_valid(op_a, {a_at, lda}) || !is_valid(op_b, {b_at, ldb}) ||
      !is_valid(CUBLAS_OP_N, {c_at, ldc}))
    return CUBLAS_STATUS_INVALID_VALUE;
  if (m == 0 || n == 0) return CUBLAS_STATUS_SUCCESS;
  const OperandIndex alpha = plan.scalar("alpha", alpha_at);
  const OperandIndex beta = plan.scalar("beta", beta_at);
  const OperandIndex a = plan.input(in_place(operand_before(op_a, "A", {a_at, lda}, m, n)), alpha);
  const OperandIndex b = plan.input(in_place(operand_before(op_b, "B", {b_at, ldb}, m, n)), beta);
  const OperandIndex c = plan.output(in_place(matrix_operand("C", {c_at, ldc}, m, n)));
  return plan.compute(1, operations_of(m, n), [=](Values& values) {
    with_number(c_at.type, [&]<class T>(T) {
      values.store(c, weighted_sum(values.scalar<T>(alpha), applied(op_a, values.matrix<T>(a)), values.scalar<T>(beta),
                                   applied(op_b, values.matrix<T>(b))));
    });
  });
}

// C = diagonal(x) * A, or A * diagonal(x).
cublasStatus_t plan_dgmm(Plan& plan, cublasSideMode_t side, Size m, Size n, Typed a_at, Size lda, Typed x_at, Size incx,
                         Typed c_at, Size ldc) {
  if (!is_among_first(2, side) || m < 0 || n < 0 || std::min(lda, ldc) < std::max<Size>(m, 1))
    return CUBLAS_STATUS_INVALID_VALUE;
  if (m == 0 || n == 0) return CUBLAS_STATUS_SUCCESS;
  const bool is_left = side == CUBLAS_SIDE_LEFT;
  const OperandIndex a = plan.input(in_place(matrix_operand("A", {a_at, lda}, m, n)));
  const OperandIndex x = plan.input(vector_operand("x", {x_at, incx}, is_left ? m : n));
  const OperandIndex c = plan.output(in_place(matrix_operand("C", {c_at, ldc}, m, n)));
  return plan.compute(1, operations_of(m, n), [=](Values& values) {
    with_number(c_at.type, [&]<class T>(T) {
      Matrix<T> scaled = values.matrix<T>(a);
      const std::vector<T> factors = values.matrix<T>(x).values;
      for (Size at = 0; at < m * n; ++at) scaled.values[at] *= factors[is_left ? at % m : at / m];
      values.store(c, std::move(scaled));
    });
  });
}

// One triangle of C = alpha * op(A) * transpose(op(A)) + beta * C.
cublasStatus_t plan_syrk(Plan& plan, cublasFillMode_t fill, cublasOperation_t operation, Size n, Size k, Typed alpha_at,
                         Typed a_at, Size lda, Typed beta_at, Typed c_at, Size ldc) {
  const Strided a_place{a_at, lda};
  const Strided c_place{c_at, ldc};
  if (!is_among_first(2, fill) || !is_operation(operation) || n < 0 || k < 0 ||
      !a_place.has_room_for(operation == CUBLAS_OP_N ? n : k) || !c_place.has_room_for(n))
    return CUBLAS_STATUS_INVALID_VALUE;
  if (operation == CUBLAS_OP_C && devices::is_complex(a_at.type)) return plan.refuse("CUBLAS_OP_C");
  if (n == 0) return CUBLAS_STATUS_SUCCESS;
  const OperandIndex alpha = plan.scalar("alpha", alpha_at);
  const OperandIndex beta = plan.scalar("beta", beta_at);
  const OperandIndex a = plan.input(operand_before(operation, "A", a_place, n, k));  // even if alpha is zero
  Operand triangle = matrix_operand("C", c_place, n, n);
  triangle.part = fill == CUBLAS_FILL_MODE_LOWER ? Operand::Part::lower : Operand::Part::upper;
  const OperandIndex c = plan.update(triangle, beta);
  const Precision precision = precision_of(a_at.type, compute_type_for(a_at.type), plan.settings().math_mode);
  return plan.compute(1, operations_of(n, n, k), [=](Values& values) {
    with_number(c_at.type, [&]<class T>(T) {
      const Matrix<T> left = applied(operation, values.matrix<T>(a));
      values.store(c, weighted_sum(values.scalar<T>(alpha), product(left, applied(CUBLAS_OP_T, left), precision),
                                   values.scalar<T>(beta), values.matrix<T>(c)));
    });
  });
}

}  // namespace

void add_matrix_updates(StandIns& table) {
  WARPDIFF_PLANNED(cublasSger_v2, plan_ger<false>);
  WARPDIFF_PLANNED(cublasDger_v2, plan_ger<false>);
  WARPDIFF_PLANNED(cublasCgeru_v2, plan_ger<false>);
  WARPDIFF_PLANNED(cublasZgeru_v2, plan_ger<false>);
  WARPDIFF_PLANNED(cublasCgerc_v2, plan_ger<true>);
  WARPDIFF_PLANNED(cublasZgerc_v2, plan_ger<true>);
  WARPDIFF_PLANNED_FOR_TYPES(geam, plan_geam);
  WARPDIFF_PLANNED_FOR_TYPES(dgmm, plan_dgmm);
  WARPDIFF_PLANNED_FOR_TYPES(syrk_v2, plan_syrk);
}

}  // namespace warpdiff::blas
