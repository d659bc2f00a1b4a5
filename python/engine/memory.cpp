// Device memory. The package keeps a copy of each array there, which lasts for the case.
#include "bindings.hpp"
#include "devices/tensors.hpp"
#include "input/values/geometry.hpp"

namespace warpdiff::python {
namespace {

using Bounds = std::tuple<Address, std::uint64_t, std::string>;  // a start, a size and a name

Address allocate(std::string_view name, std::size_t size) {
  running_case("a launch");
  return reinterpret_cast<Address>(detail::make_buffer(name, size, 1, nullptr, 0));
}

void upload(Address to, std::uintptr_t from, std::size_t size) {
  in_session("a launch", [&](cuda_api::Session& session) {
    session.submit(Upload{.to = to, .from = {at_address<const std::uint8_t>(from), size}});
  });
}

// Leaves out the gaps, which then count as unwritten. A GPU keeps no such count, and gets everything in one copy.
void upload_elements(Address to, std::uintptr_t from, const LayoutTuple& given, std::size_t element_size) {
  const TensorLayout layout = layout_from(given);
  if (running_case("a launch").state().device_kind != DeviceKind::sim)
    return upload(to, from, layout.storage_size() * element_size);
  input::for_each_run(input::in_memory_order(layout), [&](std::size_t position, std::size_t count) {
    upload(to + position * element_size, from + position * element_size, count * element_size);
  });
}

// Until `forget_tensors`, a store into the allocation must hit an element of that layout, and reports give coordinates.
// It does nothing for a layout whose elements overlap.
void add_tensor(const std::string& name, Address allocation, std::uint64_t size, const LayoutTuple& given,
                std::size_t element_size) {
  in_session("a launch", [&](cuda_api::Session& session) {
    devices::CaseTensor tensor;
    tensor.layout = layout_from(given);
    if (!input::layout_problem(tensor.layout).empty()) return;
    tensor.begin = allocation;
    tensor.size = size;
    tensor.name = name;
    tensor.ordered = input::in_memory_order(tensor.layout);
    tensor.element_size = element_size;
    tensor.gap_byte = session.device().state().poison;
    session.device().state().tensors.push_back(std::move(tensor));
  });
}

// For a GPU, which does not see the store itself. The gaps held poison before the launch, and `host` has them now.
void check_gaps(Address allocation, std::uintptr_t host) {
  in_session("a launch", [&](cuda_api::Session& session) {
    devices::CaseState& state = session.device().state();
    const PlacedTensor* tensor = devices::tensor_at(state, allocation);
    if (tensor != nullptr && state.device_kind != DeviceKind::sim)
      devices::check_gaps(state, *tensor, allocation, {at_address<const std::uint8_t>(host), tensor->size});
  });
}

void download(std::uintptr_t to, Address from, std::size_t size) {
  running_case("a launch");
  detail::download(at_address(to), at_address(from), size);
}

// Kernels may then access the allocation only inside these parts, or anywhere if there are none.
void set_bounds(Address allocation, std::uint64_t size, const std::vector<Bounds>& parts) {
  in_session("a launch", [&](cuda_api::Session& session) {
    devices::Pieces& pieces = session.device().state().pieces;
    pieces.forget_within({.begin = allocation, .size = size});
    for (const auto& [begin, bytes, name] : parts) pieces.declare({.begin = begin, .size = bytes, .name = name});
  });
}

// What host code computes from such memory is not followed, so only runs with other poisons show whether it matters.
std::uint8_t poison_for_host() {
  devices::CaseState& state = running_case("unwritten memory").state();
  state.result.may_depend_on_poison = true;
  return state.poison;
}

}  // namespace

void bind_memory(nb::module_& module) {
  module.def("allocate", allocate);
  module.def("upload", upload);
  module.def("upload_elements", upload_elements);
  module.def("add_tensor", add_tensor);
  module.def("check_gaps", check_gaps);
  module.def("forget_tensors", [] { running_case("a launch").state().tensors.clear(); });
  module.def("download", download);
  module.def("set_bounds", set_bounds);
  module.def("poison_for_host", poison_for_host);
  module.def("poison", [] { return running_case("a launch").state().poison; });
}

}  // namespace warpdiff::python
