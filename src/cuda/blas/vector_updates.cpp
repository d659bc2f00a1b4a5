// The calls of level 1 that write vectors: axpy, scal, copy, swap and rot. None of them has an invalid size.
#include "cuda/blas/stand_ins.hpp"
#include "cuda/blas/vector_types.hpp"

namespace warpdiff::blas {
namespace {

cublasStatus_t plan_axpy(Plan& plan, Size n, Typed alpha_at, Typed x_at, Size incx, Typed y_at, Size incy) {
  if (n <= 0) return CUBLAS_STATUS_SUCCESS;
  const OperandIndex alpha = plan.scalar("alpha", alpha_at);
  if (plan.is_known_to_be(alpha, 0)) return CUBLAS_STATUS_SUCCESS;
  const OperandIndex x = plan.input(in_place(vector_operand("x", {x_at, incx}, n)), alpha);
  const OperandIndex y = plan.update(in_place(vector_operand("y", {y_at, incy}, n)));
  return plan.compute(1, operations_of(n), [=](Values& values) {
    with_number(y_at.type, [&]<class T>(T) {
      values.store(y, weighted_sum(values.scalar<T>(alpha), values.matrix<T>(x), T(1), values.matrix<T>(y)));
    });
  });
}

cublasStatus_t plan_scal(Plan& plan, Size n, Typed alpha_at, Typed x_at, Size incx) {
  if (n <= 0 || incx <= 0) return CUBLAS_STATUS_SUCCESS;
  const OperandIndex alpha = plan.scalar("alpha", alpha_at);
  const OperandIndex x = plan.update(vector_operand("x", {x_at, incx}, n));
  return plan.compute(1, operations_of(n), [=](Values& values) {
    with_number(x_at.type, [&]<class T>(T) {
      Matrix<T> vector = values.matrix<T>(x);
      const T factor = values.scalar<T>(alpha);
      for (T& element : vector.values) element *= factor;
      values.store(x, std::move(vector));
    });
  });
}

template <bool kSwaps>
cublasStatus_t plan_move(Plan& plan, Size n, Typed x_at, Size incx, Typed y_at, Size incy) {
  if (n <= 0) return CUBLAS_STATUS_SUCCESS;
  const Operand first = in_place(vector_operand("x", {x_at, incx}, n));
  const Operand second = in_place(vector_operand("y", {y_at, incy}, n));
  const OperandIndex x = kSwaps ? plan.update(first) : plan.input(first);
  const OperandIndex y = kSwaps ? plan.update(second) : plan.output(second);
  return plan.compute(1, operations_of(n), [=](Values& values) { values.bytes(x).swap(values.bytes(y)); });
}

cublasStatus_t plan_rot(Plan& plan, Size n, Typed x_at, Size incx, Typed y_at, Size incy, Typed c_at, Typed s_at) {
  if (n <= 0) return CUBLAS_STATUS_SUCCESS;
  const OperandIndex c = plan.scalar("c", c_at);
  const OperandIndex s = plan.scalar("s", s_at);
  const OperandIndex x = plan.update(vector_operand("x", {x_at, incx}, n));
  const OperandIndex y = plan.update(vector_operand("y", {y_at, incy}, n));
  return plan.compute(1, operations_of(n, 4), [=](Values& values) {
    with_number(x_at.type, [&]<class T>(T) {
      const T cosine = std::real(values.scalar<T>(c));
      const T sine = values.scalar<T>(s);
      const Matrix<T> old_x = values.matrix<T>(x);
      const Matrix<T> old_y = values.matrix<T>(y);
      values.store(x, weighted_sum(cosine, old_x, sine, old_y));
      values.store(y, weighted_sum(cosine, old_y, -conjugate(sine), old_x));
    });
  });
}

cublasStatus_t plan_axpy_ex(Plan& plan, Size n, const void* alpha, cudaDataType alpha_type, const void* x,
                            cudaDataType x_type, Size incx, void* y, cudaDataType y_type, Size incy,
                            cudaDataType execution) {
  if (execution != execution_type_for(x_type) || alpha_type != execution || y_type != x_type)
    return CUBLAS_STATUS_NOT_SUPPORTED;
  return plan_axpy(plan, n, {alpha, alpha_type}, {x, x_type}, incx, {y, y_type}, incy);
}

cublasStatus_t plan_scal_ex(Plan& plan, Size n, const void* alpha, cudaDataType alpha_type, void* x,
                            cudaDataType x_type, Size incx, cudaDataType execution) {
  if (execution != execution_type_for(x_type) || alpha_type != execution) return CUBLAS_STATUS_NOT_SUPPORTED;
  return plan_scal(plan, n, {alpha, alpha_type}, {x, x_type}, incx);
}

// The manual does not say which types these two take.
template <bool kSwaps>
cublasStatus_t plan_move_ex(Plan& plan, Size n, const void* x, cudaDataType x_type, Size incx, void* y,
                            cudaDataType y_type, Size incy) {
  if (x_type != y_type || !execution_type_for(x_type)) return plan.refuse("vectors that are not of one type of float");
  return plan_move<kSwaps>(plan, n, {x, x_type}, incx, {y, y_type}, incy);
}

cublasStatus_t plan_rot_ex(Plan& plan, Size n, void* x, cudaDataType x_type, Size incx, void* y, cudaDataType y_type,
                           Size incy, const void* c, const void* s, cudaDataType scalars, cudaDataType execution) {
  if (execution != execution_type_for(x_type) || y_type != x_type ||
      (scalars != x_type && scalars != real_type_of(x_type)))
    return CUBLAS_STATUS_NOT_SUPPORTED;
  return plan_rot(plan, n, {x, x_type}, incx, {y, y_type}, incy, {c, real_type_of(scalars)}, {s, scalars});
}

}  // namespace

void add_vector_updates(StandIns& table) {
  WARPDIFF_PLANNED_FOR_TYPES(axpy_v2, plan_axpy);
  WARPDIFF_PLANNED(cublasAxpyEx, plan_axpy_ex);
  WARPDIFF_PLANNED_FOR_TYPES(scal_v2, plan_scal);
  WARPDIFF_PLANNED(cublasCsscal_v2, plan_scal);
  WARPDIFF_PLANNED(cublasZdscal_v2, plan_scal);
  WARPDIFF_PLANNED(cublasScalEx, plan_scal_ex);
  WARPDIFF_PLANNED_FOR_TYPES(copy_v2, plan_move<false>);
  WARPDIFF_PLANNED(cublasCopyEx, plan_move_ex<false>);
  WARPDIFF_PLANNED_FOR_TYPES(swap_v2, plan_move<true>);
  WARPDIFF_PLANNED(cublasSwapEx, plan_move_ex<true>);
  WARPDIFF_PLANNED_FOR_TYPES(rot_v2, plan_rot);
  WARPDIFF_PLANNED(cublasCsrot_v2, plan_rot);
  WARPDIFF_PLANNED(cublasZdrot_v2, plan_rot);
  WARPDIFF_PLANNED(cublasRotEx, plan_rot_ex);
}

}  // namespace warpdiff::blas
