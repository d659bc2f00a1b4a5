// The calls of level 1 that give one number: dot, nrm2, asum, amax and amin. It is zero for an empty vector.
#include "cuda/blas/stand_ins.hpp"
#include "cuda/blas/vector_types.hpp"

namespace warpdiff::blas {
namespace {

// In a tree, as on a GPU.
template <class T>
T sum_in_pairs(std::span<const T> terms) {
  if (terms.size() <= 1) return terms.empty() ? T() : terms[0];
  return sum_in_pairs(terms.first(terms.size() / 2)) + sum_in_pairs(terms.subspan(terms.size() / 2));
}

template <bool kConjugates>
cublasStatus_t plan_dot(Plan& plan, Size n, Typed x_at, Size incx, Typed y_at, Size incy, Typed result_at) {
  n = std::max<Size>(n, 0);
  const OperandIndex x = plan.input(vector_operand("x", {x_at, incx}, n));
  const OperandIndex y = plan.input(vector_operand("y", {y_at, incy}, n));
  const OperandIndex result = plan.result("result", result_at);
  return plan.compute(1, operations_of(n), [=](Values& values) {
    with_number(x_at.type, [&]<class T>(T) {
      std::vector<T> terms = values.matrix<T>(x).values;
      const std::vector<T> factors = values.matrix<T>(y).values;
      for (Size i = 0; i < n; ++i) terms[i] = (kConjugates ? conjugate(terms[i]) : terms[i]) * factors[i];
      values.store_scalar(result, sum_in_pairs<T>(terms));
    });
  });
}

// These take the magnitudes of the elements, or for `norm_of` their absolute values.
using Reduction = double (*)(std::vector<double> sizes);

double sum_of_sizes(std::vector<double> sizes) { return sum_in_pairs<double>(sizes); }  // NOLINT(*-value-param)

// Scales the elements by a power of two, so that no square overflows or underflows.
double norm_of(std::vector<double> sizes) {
  double largest = 0;
  for (const double size : sizes) largest = std::max(largest, size);
  const int exponent = largest != 0 && std::isfinite(largest) ? std::ilogb(largest) : 0;
  for (double& size : sizes) size = std::pow(std::ldexp(size, -exponent), 2);
  return std::ldexp(std::sqrt(sum_in_pairs<double>(sizes)), exponent);
}

// The first such element, counting from 1.
template <bool kLargest>
double position_of(std::vector<double> sizes) {  // NOLINT(*-value-param)
  const auto found =
      kLargest ? std::max_element(sizes.begin(), sizes.end()) : std::min_element(sizes.begin(), sizes.end());
  return sizes.empty() ? 0 : static_cast<double>(found - sizes.begin() + 1);
}

template <Reduction kReduce>
cublasStatus_t plan_reduction(Plan& plan, Size n, Typed x_at, Size incx, Typed result_at) {
  if (n < 0 || incx <= 0) n = 0;
  const OperandIndex x = plan.input(vector_operand("x", {x_at, incx}, n));
  const OperandIndex result = plan.result("result", result_at);
  return plan.compute(1, operations_of(n), [=](Values& values) {
    std::vector<double> sizes;
    with_number(x_at.type, [&]<class T>(T) {
      const Matrix<T> vector = values.matrix<T>(x);
      for (const T element : vector.values)
        sizes.push_back(kReduce == norm_of ? std::abs(element) : magnitude(element));
    });
    values.store_scalar(result, kReduce(std::move(sizes)));
  });
}

template <bool kConjugates>
cublasStatus_t plan_dot_ex(Plan& plan, Size n, const void* x, cudaDataType x_type, Size incx, const void* y,
                           cudaDataType y_type, Size incy, void* result, cudaDataType result_type,
                           cudaDataType execution) {
  if (execution != execution_type_for(x_type) || y_type != x_type || result_type != x_type)
    return CUBLAS_STATUS_NOT_SUPPORTED;
  return plan_dot<kConjugates>(plan, n, {x, x_type}, incx, {y, y_type}, incy, {result, result_type});
}

cublasStatus_t plan_norm_ex(Plan& plan, Size n, const void* x, cudaDataType x_type, Size incx, void* result,
                            cudaDataType result_type, cudaDataType execution) {
  if (result_type != real_type_of(x_type) || execution != execution_type_for(result_type))
    return CUBLAS_STATUS_NOT_SUPPORTED;
  return plan_reduction<norm_of>(plan, n, {x, x_type}, incx, {result, result_type});
}

cublasStatus_t plan_sum_of_sizes_ex(Plan& plan, Size n, const void* x, cudaDataType x_type, Size incx, void* result,
                                    cudaDataType result_type, cudaDataType execution) {
  if (execution != execution_type_for(x_type) || result_type != real_type_of(execution))
    return CUBLAS_STATUS_NOT_SUPPORTED;
  return plan_reduction<sum_of_sizes>(plan, n, {x, x_type}, incx, {result, result_type});
}

template <bool kLargest>
cublasStatus_t plan_position_ex(Plan& plan, Size n, const void* x, cudaDataType x_type, Size incx, Typed result) {
  if (!execution_type_for(x_type)) return plan.refuse("a vector that is not of floats");
  return plan_reduction<position_of<kLargest>>(plan, n, {x, x_type}, incx, result);
}

}  // namespace

void add_vector_reductions(StandIns& table) {
  WARPDIFF_PLANNED(cublasSdot_v2, plan_dot<false>);
  WARPDIFF_PLANNED(cublasDdot_v2, plan_dot<false>);
  WARPDIFF_PLANNED(cublasCdotu_v2, plan_dot<false>);
  WARPDIFF_PLANNED(cublasZdotu_v2, plan_dot<false>);
  WARPDIFF_PLANNED(cublasDotEx, plan_dot_ex<false>);
  WARPDIFF_PLANNED(cublasCdotc_v2, plan_dot<true>);
  WARPDIFF_PLANNED(cublasZdotc_v2, plan_dot<true>);
  WARPDIFF_PLANNED(cublasDotcEx, plan_dot_ex<true>);
  WARPDIFF_PLANNED(cublasSnrm2_v2, plan_reduction<norm_of>);
  WARPDIFF_PLANNED(cublasDnrm2_v2, plan_reduction<norm_of>);
  WARPDIFF_PLANNED(cublasScnrm2_v2, plan_reduction<norm_of>);
  WARPDIFF_PLANNED(cublasDznrm2_v2, plan_reduction<norm_of>);
  WARPDIFF_PLANNED(cublasNrm2Ex, plan_norm_ex);
  WARPDIFF_PLANNED(cublasSasum_v2, plan_reduction<sum_of_sizes>);
  WARPDIFF_PLANNED(cublasDasum_v2, plan_reduction<sum_of_sizes>);
  WARPDIFF_PLANNED(cublasScasum_v2, plan_reduction<sum_of_sizes>);
  WARPDIFF_PLANNED(cublasDzasum_v2, plan_reduction<sum_of_sizes>);
  WARPDIFF_PLANNED(cublasAsumEx, plan_sum_of_sizes_ex);
  WARPDIFF_PLANNED(cublasIsamax_v2, plan_reduction<position_of<true>>);
  WARPDIFF_PLANNED(cublasIdamax_v2, plan_reduction<position_of<true>>);
  WARPDIFF_PLANNED(cublasIcamax_v2, plan_reduction<position_of<true>>);
  WARPDIFF_PLANNED(cublasIzamax_v2, plan_reduction<position_of<true>>);
  WARPDIFF_PLANNED(cublasIamaxEx, plan_position_ex<true>);
  WARPDIFF_PLANNED(cublasIsamin_v2, plan_reduction<position_of<false>>);
  WARPDIFF_PLANNED(cublasIdamin_v2, plan_reduction<position_of<false>>);
  WARPDIFF_PLANNED(cublasIcamin_v2, plan_reduction<position_of<false>>);
  WARPDIFF_PLANNED(cublasIzamin_v2, plan_reduction<position_of<false>>);
  WARPDIFF_PLANNED(cublasIaminEx, plan_position_ex<false>);
}

}  // namespace warpdiff::blas
