// What the matrix products of cuBLAS and of cuBLASLt share.
#pragma once

#include "cuda/blas/plan.hpp"

namespace warpdiff::blas {

inline bool is_fp8(cudaDataType type) { return type == CUDA_R_8F_E4M3 || type == CUDA_R_8F_E5M2; }

// The type of alpha and beta, or nothing if cuBLAS does not multiply those types.
std::optional<cudaDataType> scale_type_for(cudaDataType inputs, cudaDataType output, cublasComputeType_t compute);

// The arithmetic of a function whose name gives only the type of its scalars.
cublasComputeType_t compute_type_for(cudaDataType scalars);

// The operand from which `operation` makes a matrix of that size.
Operand operand_before(cublasOperation_t operation, const char* name, const Strided& place, Size rows, Size columns);

// alpha * sums + beta * old. Integers of 32 bits wrap around.
Matrix<double> scaled_sum(cudaDataType scalars, double alpha, Matrix<double> sums, double beta,
                          const Matrix<double>& old);
inline Matrix<Complex> scaled_sum(cudaDataType /*scalars*/, Complex alpha, Matrix<Complex> sums, Complex beta,
                                  const Matrix<Complex>& old) {
  return weighted_sum(alpha, std::move(sums), beta, old);
}

}  // namespace warpdiff::blas
