// The untyped calls that move a tensor between the host and the device (include/warpdiff/detail/bridge.hpp).
#include <warpdiff/detail/bridge.hpp>
#include <warpdiff/detail/host_view.hpp>

#include "devices/tensors.hpp"
#include "harness/target/in_case.hpp"
#include "harness/target/tensor_rules.hpp"
#include "input/values/domain.hpp"
#include "input/values/edit.hpp"
#include "input/values/layout.hpp"
#include "support/text.hpp"

namespace warpdiff::detail {
namespace {

using harness::CaseRun;
using harness::in_case;

PlacedTensor unplaced_tensor(std::string_view name, const TensorLayout& layout, std::size_t element_size) {
  PlacedTensor tensor;
  in_case([&](CaseRun& run) {
    harness::require_valid_layout(name, layout);
    tensor.name = name;
    tensor.size = layout.storage_size() * element_size;
    tensor.layout = layout;
    tensor.ordered = input::in_memory_order(layout);
    tensor.element_size = element_size;
    tensor.gap_byte = run.state().poison;
  });
  return tensor;
}

void allocate(std::string_view name, PlacedTensor& tensor, const void* contents) {
  tensor.begin = reinterpret_cast<Address>(
      make_buffer(name, tensor.layout.storage_size(), tensor.element_size, contents, /*offset=*/0));
}

// Call it last, since the tensor's own upload is no store into its gaps.
void* start_checking(PlacedTensor tensor) {
  const Address first = tensor.begin + tensor.layout.offset * tensor.element_size;
  in_case([&](CaseRun& run) { run.state().tensors.push_back({std::move(tensor)}); });
  return reinterpret_cast<void*>(first);
}

bool is_broadcast(const TensorLayout& layout) { return input::drawn_shape(layout) != layout.shape; }

void require_not_broadcast(const PlacedTensor& tensor) {
  if (!is_broadcast(tensor.layout)) return;
  in_case([&](CaseRun&) {
    throw Error("the output {} cannot have a broadcast layout, whose elements share memory: {}", quote(tensor.name),
                tensor.describe_layout());
  });
}

Bytes storage_of(CaseRun& run, const PlacedTensor& tensor, const void* elements) {
  harness::require_host_tensor(run, tensor.name, tensor.size);
  Bytes storage(tensor.size, tensor.gap_byte);
  input::spread(storage.data(), elements, tensor.layout, tensor.element_size);
  if (!is_broadcast(tensor.layout)) return storage;
  Bytes uploaded(tensor.layout.shape.count() * tensor.element_size);
  input::gather(uploaded.data(), storage.data(), tensor.layout, tensor.element_size);
  if (std::equal(uploaded.begin(), uploaded.end(), static_cast<const std::uint8_t*>(elements))) return storage;
  throw Error("the tensor {} has elements that differ along a dimension which its layout broadcasts: {}",
              quote(tensor.name), tensor.describe_layout());
}

bool is_simulated() { return CaseRun::current()->state().device_kind == DeviceKind::sim; }

// The simulator gets only the elements, so that it counts the gaps as unwritten. A GPU gets everything in one copy.
void allocate_with(std::string_view name, PlacedTensor& tensor, const void* elements) {
  if (tensor.layout.offset == 0 && input::is_row_major(tensor.layout)) return allocate(name, tensor, elements);
  Bytes storage;
  in_case([&](CaseRun& run) { storage = storage_of(run, tensor, elements); });
  if (!is_simulated() || !tensor.has_gaps()) return allocate(name, tensor, storage.data());
  allocate(name, tensor, nullptr);
  in_case([&](CaseRun& run) {
    input::for_each_run(tensor.ordered, [&](std::size_t position, std::size_t count) {
      const std::size_t offset = position * tensor.element_size;
      run.session().submit(
          Upload{.to = tensor.begin + offset, .from = {&storage[offset], count * tensor.element_size}});
    });
  });
}

// A kernel that ignores strides copies the poison in an input's gaps to those of an output. A GPU shows that only if
// the output's gaps hold another byte.
void choose_gap_byte_of_output(PlacedTensor& tensor) {
  if (!is_simulated() && tensor.has_gaps() && tensor.size <= input::kMaxListedBytes) tensor.gap_byte ^= 0x5a;
}

void download_bytes(CaseRun& run, void* host, Address device, std::size_t size) {
  run.session().report_uncollected_error();
  if (run.session().download(host, reinterpret_cast<const void*>(device), size) != cudaSuccess) harness::end_case();
}

// Whether a few long runs lie far apart, as the first columns of a huge tensor do.
bool is_sparse(const TensorLayout& view, std::size_t element_size) {
  constexpr std::size_t kBytesWorthACopy = 1 << 16;
  const TensorLayout rows = input::merged(view);
  const std::size_t last = rows.shape.rank() - 1;
  const std::size_t runs = rows.shape.count() / (rows.strides[last] == 1 ? rows.shape[last] : 1);
  const std::size_t span = view.storage_size() * element_size;
  return span > input::kMaxListedBytes && span / runs > kBytesWorthACopy;
}

void download_runs(CaseRun& run, void* elements, Address first, const TensorLayout& view, std::size_t element_size) {
  auto* next = static_cast<std::uint8_t*>(elements);
  input::for_each_run(view, [&](std::size_t position, std::size_t count) {
    download_bytes(run, next, first + position * element_size, count * element_size);
    next += count * element_size;
  });
}

// On a GPU, the tensor with gaps of which the view spans all elements; or else null.
devices::CaseTensor* whole_tensor_to_check(devices::CaseState& state, Address first, std::size_t span) {
  if (state.device_kind == DeviceKind::sim) return nullptr;
  for (devices::CaseTensor& tensor : state.tensors) {
    const bool is_whole = tensor.begin + tensor.layout.offset * tensor.element_size == first &&
                          tensor.begin + tensor.size == first + span;
    if (is_whole && tensor.has_gaps() && devices::tensor_at(state, tensor.begin) == &tensor) return &tensor;
  }
  return nullptr;
}

}  // namespace

void* make_tensor(std::string_view name, const TensorLayout& layout, std::size_t element_size, const void* elements) {
  PlacedTensor tensor = unplaced_tensor(name, layout, element_size);
  if (elements != nullptr || layout.shape.count() == 0) {
    allocate_with(name, tensor, elements);
    return start_checking(std::move(tensor));
  }
  require_not_broadcast(tensor);
  const std::uint8_t poison = tensor.gap_byte;
  choose_gap_byte_of_output(tensor);
  if (tensor.gap_byte == poison) {
    allocate(name, tensor, nullptr);
  } else {
    allocate_with(name, tensor, Bytes(layout.shape.count() * element_size, poison).data());
  }
  return start_checking(std::move(tensor));
}

void* make_filled_tensor(std::string_view name, const TensorLayout& layout, std::size_t element_size,
                         const void* element) {
  PlacedTensor tensor = unplaced_tensor(name, layout, element_size);
  if (!tensor.has_gaps()) {
    allocate(name, tensor, nullptr);
    fill_buffer(reinterpret_cast<void*>(tensor.begin), layout.storage_size(), element_size, element);
    return start_checking(std::move(tensor));
  }
  choose_gap_byte_of_output(tensor);
  Bytes elements(checked_count(name, layout.shape, element_size) * element_size);
  if (!elements.empty()) std::memcpy(elements.data(), element, element_size);
  input::repeat_start(elements, element_size);
  allocate_with(name, tensor, elements.data());
  return start_checking(std::move(tensor));
}

void download_tensor(void* elements, const void* device, const TensorLayout& layout, std::size_t element_size) {
  in_case([&](CaseRun& run) {
    harness::require_valid_layout({}, layout);
    const auto first = reinterpret_cast<Address>(device);
    TensorLayout view{.shape = layout.shape, .strides = layout.strides};
    const std::size_t span = view.storage_size() * element_size;
    devices::CaseTensor* checked = whole_tensor_to_check(run.state(), first, span);
    if (span == 0 || (checked == nullptr && input::is_row_major(view)))
      return download_bytes(run, elements, first, span);
    if (is_sparse(view, element_size)) return download_runs(run, elements, first, view, element_size);

    if (checked != nullptr) view.offset = checked->layout.offset * checked->element_size / element_size;
    const Address from = first - view.offset * element_size;
    // The simulator may cut a huge case short at its download, and then no page should have been touched.
    const std::size_t size = view.storage_size() * element_size;
    Bytes storage = checked != nullptr ? Bytes(size, checked->gap_byte) : unwritten_vector<std::uint8_t>(size);
    download_bytes(run, storage.data(), from, storage.size());
    if (checked != nullptr) {
      devices::check_gaps(run.state(), *checked, from, storage);
      checked->checked_after_launches = run.result().launches;
    }
    input::gather(elements, storage.data(), view, element_size);
    if (run.state().device_kind == DeviceKind::sim || run.observer() != nullptr)
      run.tensor_downloads().keep({.storage = std::move(storage), .layout = view, .element_size = element_size});
  });
}

void spread_tensor(void* storage, const void* elements, const TensorLayout& layout, std::size_t element_size) {
  in_case([&](CaseRun& run) {
    harness::require_valid_layout({}, layout);
    if (layout.storage_size() != 0) std::memset(storage, run.state().poison, layout.storage_size() * element_size);
    input::spread(storage, elements, layout, element_size);
  });
}

void gather_tensor(void* elements, const void* storage, const TensorLayout& layout, std::size_t element_size) {
  in_case([&](CaseRun&) {
    harness::require_valid_layout({}, layout);
    input::gather(elements, storage, layout, element_size);
  });
}

}  // namespace warpdiff::detail
