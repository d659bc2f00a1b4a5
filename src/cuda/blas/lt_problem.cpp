#include "cuda/blas/lt_problem.hpp"

#include <numbers>

#include "cuda/blas/gemm.hpp"
#include "cuda/blas/product.hpp"

namespace warpdiff::blas {
namespace {

bool is_in_rows(const LtLayout& layout) { return layout.order == CUBLASLT_ORDER_ROW; }

// The rows and columns of op(X).
std::pair<std::uint64_t, std::uint64_t> shape_after(cublasOperation_t operation, const LtLayout& layout) {
  return operation == CUBLAS_OP_N ? std::pair(layout.rows, layout.columns) : std::pair(layout.columns, layout.rows);
}

std::string unmodelled_part_of(const LtLayout& layout) {
  if (layout.order != CUBLASLT_ORDER_COL && !is_in_rows(layout)) return fmt::format("the order {}", layout.order);
  if (devices::element_size(layout.type) == 0) return fmt::format("the data type {}", static_cast<int>(layout.type));
  if (is_fp8(layout.type) && is_in_rows(layout)) return "an fp8 matrix in row order";
  return layout.plane_offset != 0 ? "a planar complex matrix" : "";
}

bool has_valid_shapes(const LtProblem& problem) {
  const auto& [operation, a, b, c, d] = problem;
  const auto is_valid = [](const LtLayout* layout) {
    const std::uint64_t least = is_in_rows(*layout) ? layout->columns : layout->rows;
    return std::max(layout->rows, layout->columns) <= INT64_MAX &&
           layout->leading_dimension >= static_cast<Size>(least) && layout->batch_count >= 0;
  };
  const auto [m, k] = shape_after(operation.op_a, a);
  const auto [terms, n] = shape_after(operation.op_b, b);
  return is_operation(operation.op_a) && is_operation(operation.op_b) &&
         std::ranges::all_of(std::array{&a, &b, &c, &d}, is_valid) && k == terms && c.rows == m && d.rows == m &&
         c.columns == n && d.columns == n;
}

bool takes_fp8(const LtProblem& problem, unsigned architecture) {
  constexpr unsigned kFirstWithFp8 = 89;
  constexpr unsigned kFirstWithAnyOperation = 100;
  const auto& [operation, a, b, c, d] = problem;
  const auto is_aligned = [](const LtLayout* layout) {
    return layout->leading_dimension * devices::element_size(layout->type) % 16 == 0;
  };
  const bool has_half_c = c.type == CUDA_R_16F || c.type == CUDA_R_16BF;
  const bool has_output_type = is_fp8(d.type) ? has_half_c && (d.type == CUDA_R_8F_E4M3 || a.type != b.type)
                                              : d.type == c.type && (has_half_c || c.type == CUDA_R_32F);
  const bool is_tn = operation.op_a != CUBLAS_OP_N && operation.op_b == CUBLAS_OP_N;
  return architecture >= kFirstWithFp8 && (is_tn || architecture >= kFirstWithAnyOperation) && is_fp8(b.type) &&
         (a.type == CUDA_R_8F_E4M3 || b.type == CUDA_R_8F_E4M3) && has_output_type &&
         operation.compute == CUBLAS_COMPUTE_32F && operation.scale_type == CUDA_R_32F &&
         std::ranges::all_of(std::array{&a, &b, &c, &d}, is_aligned);
}

cublasStatus_t check_other_types(const LtProblem& problem) {
  const auto& [operation, a, b, c, d] = problem;
  if (a.type != b.type || c.type != d.type) return CUBLAS_STATUS_INVALID_VALUE;
  const bool gives_int8 = d.type == CUDA_R_8I;
  const std::optional<cudaDataType> scalars =
      scale_type_for(a.type, gives_int8 ? CUDA_R_32I : d.type, operation.compute);
  if (!scalars) return CUBLAS_STATUS_NOT_SUPPORTED;
  return operation.scale_type == (gives_int8 ? CUDA_R_32F : *scalars) ? CUBLAS_STATUS_SUCCESS
                                                                      : CUBLAS_STATUS_INVALID_VALUE;
}

cudaDataType bias_type_of(const LtProblem& problem) {
  if (problem.operation.bias_type != LtOperation::kDefaultType)
    return static_cast<cudaDataType>(problem.operation.bias_type);
  if (!is_fp8(problem.a.type)) return problem.d.type;
  return problem.c.type == CUDA_R_32F ? CUDA_R_16BF : problem.c.type;
}

// A matrix in row order is its transpose in column order.
Operand lt_operand(const char* name, const void* pointer, const LtLayout& layout) {
  const Strided place{{pointer, layout.type, layout.batch_mode != 0},
                      layout.leading_dimension,
                      layout.batch_count > 1 ? layout.batch_stride : 0};
  return operand_before(is_in_rows(layout) ? CUBLAS_OP_T : CUBLAS_OP_N, name, place, static_cast<Size>(layout.rows),
                        static_cast<Size>(layout.columns));
}

template <class T>
Matrix<T> reordered(const LtLayout& layout, Matrix<T> matrix) {
  return applied(is_in_rows(layout) ? CUBLAS_OP_T : CUBLAS_OP_N, std::move(matrix));
}

double activated(std::uint32_t epilogue, double x) {
  if ((epilogue & CUBLASLT_EPILOGUE_RELU) != 0) return std::max(x, 0.0);
  if ((epilogue & CUBLASLT_EPILOGUE_GELU) == 0) return x;
  return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
}

// The operands that a product need not have.
struct LtExtras {
  static double factor(const Values& values, std::optional<OperandIndex> scale) {
    return scale ? values.scalar<double>(*scale) : 1;
  }

  void finish(Values& values, Matrix<double>& result) const {
    const std::vector<double> added = bias ? values.matrix<double>(*bias).values : std::vector<double>(result.rows);
    const double scale = factor(values, d_scale);
    double largest = 0;
    for (Size j = 0; j < result.columns; ++j) {
      for (Size i = 0; i < result.rows; ++i) {
        const double value = activated(epilogue, result(i, j) + added[i]);
        largest = std::max(largest, std::fabs(value));
        result(i, j) = value * scale;
      }
    }
    if (d_largest) values.store_scalar(*d_largest, largest);
  }

  std::uint32_t epilogue = 0;
  std::optional<OperandIndex> a_scale, b_scale, d_scale, bias, d_largest;
};

LtExtras plan_extras(Plan& plan, const LtProblem& problem) {
  const LtOperation& operation = problem.operation;
  const auto scale = [&](const char* name, const float* pointer) {
    return pointer != nullptr ? std::optional(plan.input(vector_operand(name, {pointer}, 1))) : std::nullopt;
  };
  LtExtras extras{.epilogue = operation.epilogue,
                  .a_scale = scale("the scale of A", operation.a_scale),
                  .b_scale = scale("the scale of B", operation.b_scale),
                  .d_scale = scale("the scale of D", operation.d_scale)};
  if ((operation.epilogue & CUBLASLT_EPILOGUE_BIAS) != 0) {
    const Strided place{{operation.bias, bias_type_of(problem)}, 1, operation.bias_stride};
    extras.bias = plan.input(vector_operand("the bias", place, static_cast<Size>(problem.d.rows)));
  }
  if (operation.d_largest != nullptr)
    extras.d_largest = plan.output(vector_operand("the amax of D", {operation.d_largest}, 1));
  return extras;
}

std::string unmodelled_epilogue_of(const LtProblem& problem) {
  const std::uint32_t epilogue = problem.operation.epilogue;
  if (epilogue == CUBLASLT_EPILOGUE_DEFAULT) return {};
  constexpr std::array<std::uint32_t, 5> kModelled{CUBLASLT_EPILOGUE_RELU, CUBLASLT_EPILOGUE_BIAS,
                                                   CUBLASLT_EPILOGUE_RELU_BIAS, CUBLASLT_EPILOGUE_GELU,
                                                   CUBLASLT_EPILOGUE_GELU_BIAS};
  if (std::ranges::count(kModelled, epilogue) == 0) return fmt::format("the epilogue {}", epilogue);
  if (is_in_rows(problem.d)) return "an epilogue on a matrix in row order";
  const cudaDataType bias = bias_type_of(problem);
  if (devices::is_complex(problem.d.type) || problem.a.type == CUDA_R_8I)
    return "an epilogue on integers or complex numbers";
  if (devices::element_size(bias) == 0 || devices::is_complex(bias))
    return fmt::format("a bias of data type {}", static_cast<int>(bias));
  return (epilogue & CUBLASLT_EPILOGUE_BIAS) != 0 && problem.d.batch_mode != 0 ? "a bias and arrays of pointers" : "";
}

std::string unmodelled_scale_of(const LtProblem& problem) {
  const LtOperation& of = problem.operation;
  if ((of.a_scale_mode | of.b_scale_mode | of.c_scale_mode | of.d_scale_mode) != 0 || of.d_out_scale != nullptr)
    return "scales for blocks or for vectors";
  if (of.c_scale != nullptr) return "a scale of C";
  if (!is_fp8(problem.a.type) && (of.a_scale != nullptr || of.b_scale != nullptr))
    return "scales of inputs that are not fp8";
  if (!is_fp8(problem.d.type) && (of.d_scale != nullptr || of.d_largest != nullptr))
    return "a scale or the amax of a D that is not fp8";
  return of.d_largest != nullptr && problem.d.batch_count > 1 ? "the amax of a batch" : "";
}

}  // namespace

std::string LtProblem::unmodelled_part() const {
  if (operation.pointer_mode != CUBLASLT_POINTER_MODE_HOST && operation.pointer_mode != CUBLASLT_POINTER_MODE_DEVICE)
    return "a vector of alphas";
  if (operation.op_c != CUBLAS_OP_N) return "a transposed C";
  if (operation.fill_mode != CUBLAS_FILL_MODE_FULL) return "a fill mode";
  if (c.order != d.order) return "C and D in different orders";
  if (a.batch_count != d.batch_count || b.batch_count != d.batch_count || c.batch_count != d.batch_count)
    return "different batch counts";
  for (const std::string& part : {unmodelled_part_of(a), unmodelled_part_of(b), unmodelled_part_of(c),
                                  unmodelled_part_of(d), unmodelled_epilogue_of(*this), unmodelled_scale_of(*this)}) {
    if (!part.empty()) return part;
  }
  return {};
}

cublasStatus_t LtProblem::check(unsigned architecture) const {
  if (!has_valid_shapes(*this)) return CUBLAS_STATUS_INVALID_VALUE;
  if (!is_fp8(a.type)) return check_other_types(*this);
  return takes_fp8(*this, architecture) ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_SUPPORTED;
}

cublasStatus_t plan_lt_product(Plan& plan, const LtProblem& problem, const LtPointers& pointers) {
  const LtOperation& operation = problem.operation;
  if (operation.bias != nullptr && (operation.epilogue & CUBLASLT_EPILOGUE_BIAS) == 0)
    return CUBLAS_STATUS_INVALID_VALUE;
  if (problem.d.rows == 0 || problem.d.columns == 0 || problem.d.batch_count == 0) return CUBLAS_STATUS_SUCCESS;
  const OperandIndex alpha = plan.scalar("alpha", {pointers.alpha, operation.scale_type});
  const OperandIndex beta = plan.scalar("beta", {pointers.beta, operation.scale_type});
  const OperandIndex a = plan.input(lt_operand("A", pointers.a, problem.a));  // even if alpha is zero
  const OperandIndex b = plan.input(lt_operand("B", pointers.b, problem.b));
  const OperandIndex c = plan.input(in_place(lt_operand("C", pointers.c, problem.c)), beta);
  const OperandIndex d = plan.output(in_place(lt_operand("D", pointers.d, problem.d)));
  const LtExtras extras = plan_extras(plan, problem);
  plan.use_workspace();
  const Precision precision = precision_of(problem.a.type, operation.compute, CUBLAS_DEFAULT_MATH);
  const double operations = operations_of(problem.a.rows, problem.a.columns, problem.d.columns);
  return plan.compute(problem.d.batch_count, operations, [=](Values& values) {
    with_number(problem.d.type, [&]<class T>(T) {
      const double scale = LtExtras::factor(values, extras.a_scale) * LtExtras::factor(values, extras.b_scale);
      Matrix<T> sums = product(applied(operation.op_a, reordered(problem.a, values.matrix<T>(a))),
                               applied(operation.op_b, reordered(problem.b, values.matrix<T>(b))), precision);
      Matrix<T> result = scaled_sum(operation.scale_type, values.scalar<T>(alpha) * scale, std::move(sums),
                                    values.scalar<T>(beta), reordered(problem.c, values.matrix<T>(c)));
      if constexpr (std::is_same_v<T, double>) extras.finish(values, result);
      values.store(d, reordered(problem.d, std::move(result)));
    });
  });
}

}  // namespace warpdiff::blas
