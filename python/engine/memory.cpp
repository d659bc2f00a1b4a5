// Device memory. The package keeps a copy of each array there, which lasts for the case.
#include "bindings.hpp"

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
  module.def("download", download);
  module.def("set_bounds", set_bounds);
  module.def("poison_for_host", poison_for_host);
  module.def("poison", [] { return running_case("a launch").state().poison; });
}

}  // namespace warpdiff::python
