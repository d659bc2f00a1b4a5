#include "cuda/textures/arrays.hpp"

#include <cuda_runtime_api.h>

#include <unordered_map>

#include "cuda/driver/contexts.hpp"
#include "cuda/graphs/case_graphs.hpp"
#include "cuda/session/real_driver.hpp"
#include "devices/gpu/batch/views.hpp"
#include "devices/gpu/shipped_device.hpp"

namespace warpdiff::cuda_api {
namespace {

// An array, or a mipmapped array. The levels of the latter share one allocation.
struct ArrayStorage {
  void* handle = nullptr;
  std::vector<Array> levels;
  bool is_mipmapped = false;
  DeviceKind device = DeviceKind::sim;

  Address begin() const { return levels.front().image.begin; }
  bool is_in(const Allocations& allocations) const {
    const Allocation* allocation = allocations.starting_at(begin());
    return allocation != nullptr && allocation->name == levels.front().name;
  }
};

// It belongs to the process, since a static variable of the user's may keep a handle from case to case.
struct ArrayTable {
  static ArrayTable& instance() {
    static auto& table = *new ArrayTable;
    return table;
  }

  // No address has the high bits of these handles, and none is made twice.
  template <class Handle>
  Handle make_up_handle() {
    return reinterpret_cast<Handle>(0x7a77'0000'0000'0000 + 16 * ++made_up);
  }

  std::unordered_map<const void*, std::shared_ptr<const ArrayStorage>> by_handle;  // the handles of levels too
  std::vector<std::weak_ptr<const ArrayStorage>> kept;                             // those that outlived their cases
  std::uintptr_t made_up = 0;
};

bool is_on_gpu(const Session& session) { return session.device().real_cuda() != nullptr; }

// It leaves the allocation as it is.
void forget_array(Session& session, const ArrayStorage& storage) {
  if (is_on_gpu(session) && storage.is_mipmapped)
    WARPDIFF_REAL_DRIVER(session.device(), cuMipmappedArrayDestroy)(static_cast<CUmipmappedArray>(storage.handle));
  if (is_on_gpu(session) && !storage.is_mipmapped)
    WARPDIFF_REAL_DRIVER(session.device(), cuArrayDestroy)(static_cast<CUarray>(storage.handle));
  for (const Array& level : storage.levels) ArrayTable::instance().by_handle.erase(level.handle);
  ArrayTable::instance().by_handle.erase(storage.handle);
  Contexts::instance().disown(storage.handle);
}

// For cuCtxDestroy. cudaDeviceReset may have freed the array's allocation already.
void release_array_with_context(const std::shared_ptr<const ArrayStorage>& storage) {
  if (storage == nullptr || !storage->is_in(Session::current()->device().state().allocations)) return;
  if (storage->is_mipmapped) {
    cudaFreeMipmappedArray(static_cast<cudaMipmappedArray_t>(storage->handle));
  } else {
    cudaFreeArray(static_cast<cudaArray_t>(storage->handle));
  }
}

// cudaDeviceReset frees an array's allocation, and so may a search, if the array's case ended early.
void forget_released_arrays(Session& session, const std::weak_ptr<const ArrayStorage>& of_this_case) {
  if (of_this_case.expired()) return;
  ArrayTable::instance().kept.push_back(of_this_case);
  std::erase_if(ArrayTable::instance().kept, [&](const std::weak_ptr<const ArrayStorage>& kept) {
    const std::shared_ptr<const ArrayStorage> storage = kept.lock();
    if (storage == nullptr) return true;
    if (storage->device != session.device().state().device_kind) return false;
    if (storage->is_in(session.device().persistent_allocations())) return false;
    forget_array(session, *storage);
    return true;
  });
}

cudaError_t create_real_array(Session& session, ArrayStorage& storage) {
  Array& first = storage.levels.front();
  if (!storage.is_mipmapped) {
    const cudaError_t status = WARPDIFF_CALL_REAL_DRIVER(session, cuArray3DCreate, &first.handle, &first.description);
    storage.handle = first.handle;
    return status;
  }
  CUmipmappedArray mipmap = nullptr;
  cudaError_t status =
      WARPDIFF_CALL_REAL_DRIVER(session, cuMipmappedArrayCreate, &mipmap, &first.description, storage.levels.size());
  storage.handle = mipmap;
  for (unsigned index = 0; index < storage.levels.size() && status == cudaSuccess; ++index)
    status = WARPDIFF_CALL_REAL_DRIVER(session, cuMipmappedArrayGetLevel, &storage.levels[index].handle, mipmap, index);
  return status;
}

// `levels` is 0 for an array that is not mipmapped.
template <class Handle>
cudaError_t create_array_storage(Session& session, const char* call, Handle* handle,
                                 const CUDA_ARRAY3D_DESCRIPTOR& description, unsigned levels) {
  ArrayTable& table = ArrayTable::instance();
  const auto storage = std::make_shared<ArrayStorage>(
      ArrayStorage{.is_mipmapped = levels != 0, .device = session.device().state().device_kind});
  std::size_t size = 0;
  for (unsigned index = 0; index < std::max(levels, 1U); ++index) {
    Array& level = storage->levels.emplace_back(Array{.handle = table.make_up_handle<CUarray>(),
                                                      .description = description,
                                                      .image = devices::image_of_array(description, index)});
    level.description.Width = level.image.width;
    level.description.Height = level.image.height;
    level.description.Depth = level.image.depth;
    level.image.begin = align_up(size, 16);
    size = level.image.begin + level.image.size();
  }
  storage->handle = storage->is_mipmapped ? table.make_up_handle<void*>() : storage->levels.front().handle;
  void* memory = nullptr;
  if (const cudaError_t status = session.allocate_for_user(call, &memory, size); status != cudaSuccess) return status;
  if (const cudaError_t status = is_on_gpu(session) ? create_real_array(session, *storage) : cudaSuccess;
      status != cudaSuccess) {
    session.free(call, memory, {MemoryKind::device});
    return status;
  }
  for (Array& level : storage->levels) {
    level.name = session.allocation_at(memory)->name;
    level.image.begin += reinterpret_cast<Address>(memory);
    table.by_handle[level.handle] = storage;
  }
  table.by_handle[storage->handle] = storage;
  const std::weak_ptr<const ArrayStorage> weak = storage;
  session.at_end([&session, weak](bool /*ran_to_end*/) { forget_released_arrays(session, weak); });
  Contexts::instance().adopt(storage->handle, [weak] { release_array_with_context(weak.lock()); });
  *handle = static_cast<Handle>(storage->handle);
  cudaError_t status = cudaSuccess;
  for (const Array& level : storage->levels) {  // the driver's array gets the poison
    const cudaExtent whole{level.image.row_size(), level.image.rows(), level.image.slices()};
    if (status == cudaSuccess) status = store_to_real_array(session, kHost, level, {}, whole);
  }
  return status;
}

// A bad handle is a finding even if the host collects the error, since on a GPU it may crash, or name another array.
void report_bad_array(Session& session, const char* call, const void* handle) {
  if (handle == nullptr) return;
  if (session.has_forwarded())
    throw Error("unsupported: {} on an array that came from a call which warpdiff does not model", call);
  const std::string failure = fmt::format("{} is given an array that was freed, or never allocated", call);
  session.device().state().report(host_finding(Kind::cuda_error, failure, failure));
}

std::shared_ptr<const ArrayStorage> find_array_storage(Session& session, const char* call, const void* handle,
                                                       bool wants_mipmap) {
  const auto found = ArrayTable::instance().by_handle.find(handle);
  if (found != ArrayTable::instance().by_handle.end()) {
    const ArrayStorage& storage = *found->second;
    const bool is_mipmap = storage.is_mipmapped && storage.handle == handle;
    if (is_mipmap == wants_mipmap && storage.is_in(session.device().state().allocations)) return found->second;
  }
  report_bad_array(session, call, handle);
  return nullptr;
}

cudaError_t destroy_array_storage(Session& session, const char* call, const void* handle, bool is_mipmap) {
  if (const std::optional<cudaError_t> refusal = refuse_if_unsafe(session)) return *refusal;
  const std::shared_ptr<const ArrayStorage> storage = find_array_storage(session, call, handle, is_mipmap);
  if (storage == nullptr) return cudaErrorInvalidResourceHandle;
  if (storage->handle != handle) {
    throw Error("unsupported: {} on a level of a mipmapped array, which CUDA does not define; free the whole array",
                call);
  }
  const cudaError_t status = session.free(call, reinterpret_cast<void*>(storage->begin()), {MemoryKind::device});
  forget_array(session, *storage);
  return status;
}

cudaError_t copy_real_array(Session& session, StreamId stream, const CUDA_MEMCPY3D& copy) {
  if (auto* shipped = dynamic_cast<gpu::ShippedDevice*>(&session.device())) {
    cudaError_t status = cudaSuccess;
    shipped->start_driver_work(
        stream, [&](CUstream real) { status = WARPDIFF_CALL_REAL_DRIVER(session, cuMemcpy3DAsync, &copy, real); });
    return status;
  }
  if (session.device().state().options.has_views) {
    batch::give_up_views(session.result(), "it copies to or from a CUDA array");
    return cudaErrorNotSupported;
  }
  // A batch cannot record this copy, so the case waits until its earlier commands have run.
  if (stream != kHost) session.streams().finish_earlier_work(stream);
  session.device().wait();
  const cudaError_t status = WARPDIFF_CALL_REAL_DRIVER(session, cuMemcpy3DAsync, &copy, nullptr);
  return status != cudaSuccess ? status : WARPDIFF_CALL_REAL_DRIVER(session, cuStreamSynchronize, nullptr);
}

// The box lies at the same position in the array and in its allocation. The caller says which side is which.
CUDA_MEMCPY3D copy_within_array(const Array& array, cudaPos first, cudaExtent extent) {
  CUDA_MEMCPY3D copy{};
  copy.srcXInBytes = copy.dstXInBytes = first.x;
  copy.srcY = copy.dstY = first.y;
  copy.srcZ = copy.dstZ = first.z;
  copy.srcMemoryType = copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
  copy.srcDevice = copy.dstDevice = array.image.begin;
  copy.srcArray = copy.dstArray = array.handle;
  copy.srcPitch = copy.dstPitch = array.image.pitch;
  copy.srcHeight = copy.dstHeight = array.image.rows();
  copy.WidthInBytes = extent.width;
  copy.Height = extent.height;
  copy.Depth = extent.depth;
  return copy;
}

}  // namespace

cudaError_t create_array(Session& session, const char* call, CUarray* handle,
                         const CUDA_ARRAY3D_DESCRIPTOR* description) {
  if (handle == nullptr || description == nullptr ||
      !is_valid_array(session.device(), *description, /*is_mipmapped=*/false))
    return cudaErrorInvalidValue;
  return create_array_storage(session, call, handle, *description, 0);
}

cudaError_t destroy_array(Session& session, const char* call, CUarray handle) {
  return destroy_array_storage(session, call, handle, /*is_mipmap=*/false);
}

cudaError_t create_mipmap(Session& session, const char* call, CUmipmappedArray* handle,
                          const CUDA_ARRAY3D_DESCRIPTOR* description, unsigned levels) {
  if (handle == nullptr || description == nullptr ||
      !is_valid_array(session.device(), *description, /*is_mipmapped=*/true))
    return cudaErrorInvalidValue;
  return create_array_storage(session, call, handle, *description, devices::levels_of_mipmap(*description, levels));
}

cudaError_t destroy_mipmap(Session& session, const char* call, CUmipmappedArray handle) {
  return destroy_array_storage(session, call, handle, /*is_mipmap=*/true);
}

cudaError_t get_mipmap_level(Session& session, const char* call, CUarray* level, CUmipmappedArray handle,
                             unsigned index) {
  const std::vector<Array> levels = find_mipmap_levels(session, call, handle);
  if (levels.empty()) return cudaErrorInvalidResourceHandle;
  if (level == nullptr || index >= levels.size()) return cudaErrorInvalidValue;
  *level = levels[index].handle;
  return cudaSuccess;
}

std::optional<Array> find_array(Session& session, const char* call, CUarray handle) {
  const std::shared_ptr<const ArrayStorage> storage = find_array_storage(session, call, handle, /*wants_mipmap=*/false);
  if (storage == nullptr) return std::nullopt;
  return *std::ranges::find(storage->levels, handle, &Array::handle);
}

std::vector<Array> find_mipmap_levels(Session& session, const char* call, CUmipmappedArray handle) {
  const std::shared_ptr<const ArrayStorage> storage = find_array_storage(session, call, handle, /*wants_mipmap=*/true);
  return storage != nullptr ? storage->levels : std::vector<Array>();
}

cudaError_t store_to_real_array(Session& session, StreamId stream, const Array& array, cudaPos first,
                                cudaExtent extent) {
  if (!is_on_gpu(session)) return cudaSuccess;
  CUDA_MEMCPY3D copy = copy_within_array(array, first, extent);
  copy.dstMemoryType = CU_MEMORYTYPE_ARRAY;
  return copy_real_array(session, stream, copy);
}

cudaError_t load_from_real_array(Session& session, StreamId stream, const Array& array, cudaPos first,
                                 cudaExtent extent) {
  if (!is_on_gpu(session)) return cudaSuccess;
  CUDA_MEMCPY3D copy = copy_within_array(array, first, extent);
  copy.srcMemoryType = CU_MEMORYTYPE_ARRAY;
  return copy_real_array(session, stream, copy);
}

}  // namespace warpdiff::cuda_api
