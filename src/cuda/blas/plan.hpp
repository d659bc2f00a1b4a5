// How a stand-in describes a call that computes: it declares the operands, and gives the arithmetic. The plan then
// becomes a devices::LibraryCall on the handle's stream.
#pragma once

#include "cuda/blas/handles.hpp"
#include "cuda/blas/matrix.hpp"

namespace warpdiff::blas {

// A pointer to elements, or to an array of such pointers.
struct Typed {
  Typed(const void* pointer, cudaDataType of_type, bool is_array = false)
      : address(reinterpret_cast<Address>(pointer)), type(of_type), is_array_of_pointers(is_array) {}
  template <class T>
  Typed(const T* pointer) : Typed(pointer, type_of(pointer)) {}  // NOLINT(google-explicit-constructor)
  template <class T>
  Typed(T* const* pointers)  // NOLINT(google-explicit-constructor)
      : Typed(pointers, type_of(static_cast<const T*>(nullptr)), /*is_array=*/true) {}

  static cudaDataType type_of(const __half* /*element*/) { return CUDA_R_16F; }
  static cudaDataType type_of(const __nv_bfloat16* /*element*/) { return CUDA_R_16BF; }
  static cudaDataType type_of(const float* /*element*/) { return CUDA_R_32F; }
  static cudaDataType type_of(const double* /*element*/) { return CUDA_R_64F; }
  static cudaDataType type_of(const cuComplex* /*element*/) { return CUDA_C_32F; }
  static cudaDataType type_of(const cuDoubleComplex* /*element*/) { return CUDA_C_64F; }
  static cudaDataType type_of(const std::int32_t* /*element*/) { return CUDA_R_32I; }
  static cudaDataType type_of(const std::int64_t* /*element*/) { return CUDA_R_64I; }

  Address address;
  cudaDataType type;
  bool is_array_of_pointers;
};

// Where the elements of a matrix or a vector lie.
struct Strided {
  Typed data;
  Size step = 1;  // a matrix's leading dimension, or a vector's increment
  Size item_stride = 0;

  bool has_room_for(Size rows) const { return step >= std::max<Size>(rows, 1); }
};

Operand matrix_operand(const char* name, const Strided& place, Size rows, Size columns);
// With a negative increment, the first element has the highest address.
Operand vector_operand(const char* name, const Strided& place, Size count);
// Lets an output have the same elements as another operand, if both are marked so.
Operand in_place(Operand operand);

// Whether an enumerator that the program gave is one of the first `count`.
template <class Enum>
bool is_among_first(unsigned count, Enum value) {
  return std::bit_cast<unsigned>(value) < count;
}
inline bool is_operation(cublasOperation_t operation) { return is_among_first(3, operation); }

// The product of the sizes, for Plan::compute.
template <class... Sizes>
double operations_of(Sizes... sizes) {
  return (static_cast<double>(sizes) * ...);
}

class Plan {
 public:
  // The values that the scalars on the host had when the call was made. A graph makes the real call much later.
  struct HostScalars {
    // The address of the copy of the scalar at that address. Any other value is returned as it is.
    Address copy_of(Address given) const;

    struct alignas(16) Copy {
      std::array<std::uint8_t, 16> value{};
      Address given = 0;
    };
    std::vector<Copy> copies;
  };
  using RealCall = std::function<cublasStatus_t(cudaStream_t stream, const HostScalars& scalars)>;

  Plan(Session& session, const char* name, Handle settings)
      : session_(session), settings_(std::move(settings)), call_{.name = name} {}

  const Handle& settings() const { return settings_; }

  // These two are on the host or on the device, as the pointer mode says.
  OperandIndex scalar(const char* name, Typed pointer);
  OperandIndex result(const char* name, Typed pointer);
  // Whether the scalar is on the host, and has that value.
  bool is_known_to_be(OperandIndex scalar, double value) const;
  // As a factor, for a call whose kernel multiplies by the scalar even if that is zero.
  std::optional<OperandIndex> if_on_host(OperandIndex scalar) const;

  // The operand is not read if the scalar `factor` is zero.
  OperandIndex input(Operand operand, std::optional<OperandIndex> factor = {});
  OperandIndex update(Operand operand, std::optional<OperandIndex> factor = {});
  OperandIndex output(Operand operand);
  // For a call that may use the handle's workspace, which must then be in bounds.
  void use_workspace();

  // A plan without this call returns at once. `operations` is about how many multiplications one item takes.
  cublasStatus_t compute(Size items, double operations, std::function<void(Values&)> arithmetic);
  // In place of `compute`, for a valid use that the stand-in lacks, such as "the epilogue 130".
  cublasStatus_t refuse(std::string what);

  // Takes the status that the stand-in has returned, and returns that of the call.
  cublasStatus_t submit(cublasStatus_t status, RealCall real);

 private:
  OperandIndex add(Operand operand);
  bool check_host_pointer(const char* verb, const char* name, Address address);
  cublasStatus_t ask_real_library(const cuda_api::Issue& issue, cublasStatus_t expected);

  Session& session_;
  Handle settings_;
  devices::LibraryCall call_;
  HostScalars scalars_;
  std::string refused_;
  bool has_host_result_ = false;
  bool has_bad_host_pointer_ = false;
};

}  // namespace warpdiff::blas
