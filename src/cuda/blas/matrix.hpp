// The numbers that stand-ins compute with: doubles, or complex doubles, whatever the operands' types are.
#pragma once

#include <cublas_v2.h>

#include <complex>

#include "devices/library/elements.hpp"
#include "devices/library/library_call.hpp"

namespace warpdiff::blas {

using devices::Operand;
using devices::OperandIndex;
using Size = std::int64_t;
using Complex = std::complex<double>;

// Calls `visit` with a zero of the kind of number that suits that type.
template <class Visit>
void with_number(cudaDataType type, Visit visit) {
  return devices::is_complex(type) ? visit(Complex()) : visit(0.0);
}

inline double conjugate(double value) { return value; }
inline Complex conjugate(Complex value) { return std::conj(value); }

// The magnitude that BLAS takes for sums and for choosing an element.
inline double magnitude(double value) { return std::fabs(value); }
inline double magnitude(Complex value) { return std::fabs(value.real()) + std::fabs(value.imag()); }

// a * b + c. A GPU rounds that once.
inline double multiply_add(double a, double b, double c) { return std::fma(a, b, c); }
inline Complex multiply_add(Complex a, Complex b, Complex c) { return a * b + c; }

// In column order.
template <class T>
struct Matrix {
  Matrix(Size row_count, Size column_count) : rows(row_count), columns(column_count), values(rows * columns) {}

  T& operator()(Size row, Size column) { return values[column * rows + row]; }
  const T& operator()(Size row, Size column) const { return values[column * rows + row]; }

  Size rows;
  Size columns;
  std::vector<T> values;
};

// The matrix itself, its transpose, or its conjugate transpose.
template <class T>
Matrix<T> applied(cublasOperation_t operation, Matrix<T> matrix) {
  if (operation == CUBLAS_OP_N) return matrix;
  constexpr Size kColumnsAtOnce = 16;  // so that both matrices are used a cache line at a time
  Matrix<T> result(matrix.columns, matrix.rows);
  for (Size first = 0; first < matrix.columns; first += kColumnsAtOnce) {
    for (Size i = 0; i < matrix.rows; ++i) {
      for (Size j = first; j < std::min(first + kColumnsAtOnce, matrix.columns); ++j)
        result(j, i) = operation == CUBLAS_OP_C ? conjugate(matrix(i, j)) : matrix(i, j);
    }
  }
  return result;
}

// alpha * a + beta * b, for matrices with equally many elements. If beta is zero, b is left out, so that no NaN
// comes of it.
template <class T>
Matrix<T> weighted_sum(T alpha, Matrix<T> a, T beta, const Matrix<T>& b) {
  for (std::size_t index = 0; index < a.values.size(); ++index) {
    const T second = beta == T() ? T() : beta * b.values[index];
    a.values[index] = multiply_add(alpha, a.values[index], second);
  }
  return a;
}

// The operands of one item of a call. T must be complex if the operand is, and only then, except for a scalar.
class Values {
 public:
  Values(std::span<const Operand> operands, std::span<Bytes> elements) : operands_(operands), elements_(elements) {}

  template <class T>
  Matrix<T> matrix(OperandIndex index) const {
    Matrix<T> numbers(operands_[index].rows, operands_[index].columns);
    devices::widen_elements(operands_[index].type, elements_[index], parts_of(std::span(numbers.values)));
    return numbers;
  }

  template <class T>
  T scalar(OperandIndex index) const {
    T number{};
    devices::widen_elements(operands_[index].type, elements_[index], parts_of(std::span(&number, 1)));
    return number;
  }

  // The matrix must have as many elements as the operand.
  template <class T>
  void store(OperandIndex index, Matrix<T> numbers) {
    devices::narrow_elements(operands_[index].type, parts_of(std::span(numbers.values)), elements_[index]);
  }

  template <class T>
  void store_scalar(OperandIndex index, T number) {
    devices::narrow_elements(operands_[index].type, parts_of(std::span(&number, 1)), elements_[index]);
  }

  Bytes& bytes(OperandIndex index) { return elements_[index]; }

 private:
  template <class T>
  static std::span<double> parts_of(std::span<T> numbers) {
    return {reinterpret_cast<double*>(numbers.data()), numbers.size_bytes() / sizeof(double)};
  }

  std::span<const Operand> operands_;
  std::span<Bytes> elements_;
};

}  // namespace warpdiff::blas
