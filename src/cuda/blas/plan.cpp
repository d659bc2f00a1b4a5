#include "cuda/blas/plan.hpp"

#include <cstring>

#include "cuda/graphs/case_graphs.hpp"
#include "devices/faults.hpp"

namespace warpdiff::blas {

Operand matrix_operand(const char* name, const Strided& place, Size rows, Size columns) {
  return {.name = name,
          .type = place.data.type,
          .where = place.data.is_array_of_pointers ? Operand::Where::behind_pointers : Operand::Where::device,
          .address = place.data.address,
          .rows = rows,
          .columns = columns,
          .column_stride = place.step,
          .item_stride = place.item_stride};
}

Operand vector_operand(const char* name, const Strided& place, Size count) {
  Operand vector = matrix_operand(name, place, 1, count);
  if (place.step < 0 && count > 0)
    vector.start = static_cast<Size>((1 - static_cast<std::uint64_t>(count)) * place.step);
  return vector;
}

Operand in_place(Operand operand) {
  operand.overlap = Operand::Overlap::element_for_element;
  return operand;
}

Address Plan::HostScalars::copy_of(Address given) const {
  const auto found = std::find_if(copies.begin(), copies.end(), [&](const Copy& copy) { return copy.given == given; });
  return found != copies.end() ? reinterpret_cast<Address>(found->value.data()) : given;
}

OperandIndex Plan::add(Operand operand) {
  call_.operands.push_back(std::move(operand));
  return call_.operands.size() - 1;
}

// The real library would crash on a pointer to device memory.
bool Plan::check_host_pointer(const char* verb, const char* name, Address address) {
  devices::CaseState& state = session_.device().state();
  const devices::Allocation* allocation = state.allocations.containing(address, 1);
  const bool is_on_host = allocation != nullptr ? allocation->is_host_visible()
                                                : session_.device().region_of(address) == devices::Region::foreign;
  if (is_on_host && address != 0) return true;
  has_bad_host_pointer_ = true;
  if (address == 0) return false;
  const std::string what = fmt::format("{} {} {}", call_.name, verb, name);
  state.report(host_finding(Kind::out_of_bounds, what,
                            fmt::format("{} on the host, as the pointer mode says, but it is in device memory, at {}",
                                        what, describe_address(state, address, allocation))));
  state.result.tainted = true;
  return false;
}

OperandIndex Plan::scalar(const char* name, Typed pointer) {
  Operand scalar = matrix_operand(name, {pointer}, 1, 1);
  if (settings_.pointer_mode == CUBLAS_POINTER_MODE_DEVICE) return input(scalar);
  scalar.where = Operand::Where::in_value;
  scalar.value.resize(devices::element_size(scalar.type));
  if (check_host_pointer("reads", name, pointer.address)) {
    std::memcpy(scalar.value.data(), reinterpret_cast<const void*>(pointer.address), scalar.value.size());
    // Two scalars may be at one address, and differ in size.
    const auto same = std::ranges::find(scalars_.copies, pointer.address, &HostScalars::Copy::given);
    HostScalars::Copy& copy = same != scalars_.copies.end() ? *same : scalars_.copies.emplace_back();
    copy.given = pointer.address;
    std::ranges::copy(scalar.value, copy.value.begin());
  }
  return input(scalar);
}

OperandIndex Plan::result(const char* name, Typed pointer) {
  Operand result = matrix_operand(name, {pointer}, 1, 1);
  result.overlap = Operand::Overlap::anyhow;  // it is written last
  if (settings_.pointer_mode == CUBLAS_POINTER_MODE_HOST) {
    result.where = Operand::Where::host;
    has_host_result_ = true;
    check_host_pointer("writes", name, pointer.address);
  }
  return output(result);
}

bool Plan::is_known_to_be(OperandIndex scalar, double value) const {
  const Operand& operand = call_.operands[scalar];
  std::array<double, 2> parts{};
  devices::widen_elements(operand.type, operand.value, parts);
  return operand.where == Operand::Where::in_value && parts[0] == value && parts[1] == 0;
}

std::optional<OperandIndex> Plan::if_on_host(OperandIndex scalar) const {
  return call_.operands[scalar].where == Operand::Where::in_value ? std::optional(scalar) : std::nullopt;
}

OperandIndex Plan::input(Operand operand, std::optional<OperandIndex> factor) {
  operand.is_read = true;
  operand.factor = factor;
  return add(std::move(operand));
}

OperandIndex Plan::update(Operand operand, std::optional<OperandIndex> factor) {
  operand.is_written = true;
  return input(std::move(operand), factor);
}

OperandIndex Plan::output(Operand operand) {
  operand.is_written = true;
  return add(std::move(operand));
}

void Plan::use_workspace() {
  if (!settings_.has_workspace || settings_.workspace == nullptr) return;
  const auto size = static_cast<Size>(std::min<std::size_t>(settings_.workspace_size, INT64_MAX));
  add(vector_operand("the workspace", {Typed(settings_.workspace, CUDA_R_8I)}, size));
}

cublasStatus_t Plan::compute(Size items, double operations, std::function<void(Values&)> arithmetic) {
  call_.items = items;
  call_.operations = operations;
  call_.stand_in = [arithmetic = std::move(arithmetic)](std::span<const Operand> operands, std::span<Bytes> elements) {
    Values values(operands, elements);
    arithmetic(values);
  };
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t Plan::refuse(std::string what) {
  refused_ = std::move(what);
  return CUBLAS_STATUS_SUCCESS;
}

// On a GPU the real library has the last word on a call that the stand-in rejects or lacks. Such a call declares no
// operands, so it must have been made by the time that this returns.
cublasStatus_t Plan::ask_real_library(const cuda_api::Issue& issue, cublasStatus_t expected) {
  const auto answer = std::make_shared<int>(expected);
  const auto real = [answer, real = std::move(call_.real)](cudaStream_t stream) {
    *answer = real(stream);
    return 0;
  };
  session_.streams().call_library(
      issue, std::make_shared<devices::LibraryCall>(devices::LibraryCall{.name = call_.name, .real = real}));
  if (session_.device().real_streams() == nullptr) session_.streams().finish(issue.stream);
  if (*answer == CUBLAS_STATUS_SUCCESS) {
    session_.result().note_unchecked(
        "library-operands",
        fmt::format("the operands of a call of {} were not checked, since warpdiff does not know that "
                    "use of it",
                    call_.name));
  }
  return static_cast<cublasStatus_t>(*answer);
}

cublasStatus_t Plan::submit(cublasStatus_t status, RealCall real) {
  if (has_bad_host_pointer_) return CUBLAS_STATUS_INVALID_VALUE;
  if (status == CUBLAS_STATUS_SUCCESS && !call_.stand_in && refused_.empty()) return status;
  const bool is_simulated = session_.device().real_cuda() == nullptr;
  if (is_simulated && !refused_.empty())
    throw Error("unsupported cuBLAS call on the simulator: {} with {}", call_.name, refused_);
  const std::optional<StreamId> stream = session_.streams().find(call_.name, settings_.stream);
  if (!stream) return CUBLAS_STATUS_EXECUTION_FAILED;
  const cuda_api::Issue issue{.call = call_.name, .stream = *stream};
  cuda_api::Captures* captures = cuda_api::captures_on(session_, *stream);
  call_.real = [real = std::move(real), scalars = std::move(scalars_)](cudaStream_t on) { return real(on, scalars); };
  if (status != CUBLAS_STATUS_SUCCESS)
    return is_simulated || captures != nullptr ? status : ask_real_library(issue, status);
  if (!refused_.empty()) {
    session_.prepare_to_forward(fmt::format("{} with {}", call_.name, refused_).c_str());
    return ask_real_library(issue, CUBLAS_STATUS_EXECUTION_FAILED);
  }
  if (is_simulated) {
    session_.result().note_unchecked(
        "library-rounding",
        "on the simulator, stand-ins computed the results of cuBLAS. They round as much as "
        "the real library may, but not to the same bits");
  }
  const auto call = std::make_shared<const devices::LibraryCall>(std::move(call_));
  if (captures != nullptr) {
    const cudaError_t error = has_host_result_ ? captures->refuse(*stream) : captures->add_library_call(issue, call);
    if (error != cudaSuccess) captures->note_failure(call->name);
    return error == cudaSuccess ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
  }
  status = static_cast<cublasStatus_t>(session_.streams().call_library(issue, call));
  if (has_host_result_) session_.streams().finish(*stream);
  return status;
}

}  // namespace warpdiff::blas
