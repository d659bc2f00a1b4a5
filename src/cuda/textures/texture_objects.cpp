#include "cuda/textures/texture_objects.hpp"

#include <cuda_runtime_api.h>

#include <deque>
#include <map>

#include "cuda/driver/contexts.hpp"
#include "cuda/session/real_driver.hpp"
#include "cuda/textures/simulated_textures.hpp"
#include "support/text.hpp"

namespace warpdiff::cuda_api {
namespace {

struct LiveTextureObject {
  TextureObject object;
  CUtexObject handle = 0;
  DeviceKind device = DeviceKind::sim;
  Address memory = 0;  // the first texel

  // What a context knows it by. The handle is not unique.
  void* key() const { return const_cast<LiveTextureObject*>(this); }  // NOLINT(cppcoreguidelines-pro-type-const-cast)
};

// It belongs to the process, since a static variable of the user's may keep a handle from case to case.
struct TextureObjectTable {
  static TextureObjectTable& instance() {
    static auto& table = *new TextureObjectTable;
    return table;
  }

  // A GPU may give the same handle to a texture and to a surface.
  std::map<std::pair<CUtexObject, bool>, std::shared_ptr<const LiveTextureObject>> by_handle;
  std::deque<std::weak_ptr<const LiveTextureObject>> leaked;  // the oldest first
  std::size_t leaked_count = 0;
  std::vector<std::weak_ptr<const LiveTextureObject>> kept;  // they outlived their cases, and so did their memory
};

void destroy_on_device(Session& session, const LiveTextureObject& live) {
  if (live.device == DeviceKind::sim) return sim::TextureTable::instance().erase(live.handle);
  if (session.device().real_cuda() == nullptr) return;  // it is left to the end of the process
  if (live.object.is_surface) {
    WARPDIFF_REAL_DRIVER(session.device(), cuSurfObjectDestroy)(live.handle);
  } else {
    WARPDIFF_REAL_DRIVER(session.device(), cuTexObjectDestroy)(live.handle);
  }
}

// Host code often leaks objects, and a search runs that code millions of times. An object whose memory is gone can only
// be destroyed, and is dropped if that has not happened long after. The first objects of the process always stay.
void settle_texture_object(Session& session, const std::shared_ptr<const LiveTextureObject>& live, bool ran_to_end) {
  constexpr std::size_t kMostLeaked = 1024;
  if (live == nullptr) return;
  std::optional<std::string>& shared_state = session.result().obstacles.shared_state;
  if (ran_to_end && !shared_state)
    shared_state = fmt::format("a {} object outlives a case", live->object.is_surface ? "surface" : "texture");
  TextureObjectTable& table = TextureObjectTable::instance();
  if (ran_to_end && session.device().persistent_allocations().containing(live->memory, 1) != nullptr)
    return table.kept.push_back(live);
  if (++table.leaked_count > kMostLeaked) table.leaked.push_back(live);
  if (table.leaked.size() <= kMostLeaked) return;
  if (const std::shared_ptr<const LiveTextureObject> oldest = table.leaked.front().lock()) {
    destroy_on_device(session, *oldest);
    Contexts::instance().disown(oldest->key());
    table.by_handle.erase({oldest->handle, oldest->object.is_surface});
  }
  table.leaked.pop_front();
}

// A GPU has only so many handles, and would fail a later case for the leaks of earlier ones.
void refuse_too_many_kept_objects(const char* call) {
  constexpr std::size_t kMostKept = 20'000;
  std::vector<std::weak_ptr<const LiveTextureObject>>& kept = TextureObjectTable::instance().kept;
  if (kept.size() < kMostKept) return;
  std::erase_if(kept, [](const std::weak_ptr<const LiveTextureObject>& one) { return one.expired(); });
  if (kept.size() < kMostKept) return;
  throw Error("the target leaks: {} from {} were never destroyed; destroy each, or keep one in a static variable",
              count_of(kMostKept, "object"), call);
}

// A texture over linear memory has at most 2^30 texels, and 4 GiB.
std::size_t most_linear_texels(devices::TexelFormat format) {
  return (std::size_t{1} << 32) / std::max(format.size(), 4U);
}

bool is_within_texture_limits(Device& device, const CUDA_RESOURCE_DESC& resource, const devices::Image& image) {
  const auto limit = [&](cudaDeviceAttr which) { return static_cast<std::size_t>(device.attribute(which)); };
  if (image.begin == 0 || image.begin % limit(cudaDevAttrTextureAlignment) != 0) return false;
  if (resource.resType == CU_RESOURCE_TYPE_LINEAR) return image.width <= most_linear_texels(image.format);
  return image.width <= limit(cudaDevAttrMaxTexture2DLinearWidth) &&
         image.height <= limit(cudaDevAttrMaxTexture2DLinearHeight) &&
         image.pitch <= limit(cudaDevAttrMaxTexture2DLinearPitch) &&
         image.pitch % limit(cudaDevAttrTexturePitchAlignment) == 0;
}

// Fills in the texture's name and levels.
cudaError_t find_texels(Session& session, const char* call, const CUDA_RESOURCE_DESC& resource, sim::Texture& texture) {
  std::vector<Array> arrays;
  switch (resource.resType) {
    case CU_RESOURCE_TYPE_ARRAY:
      if (std::optional<Array> array = find_array(session, call, resource.res.array.hArray)) arrays.push_back(*array);
      break;
    case CU_RESOURCE_TYPE_MIPMAPPED_ARRAY:
      arrays = find_mipmap_levels(session, call, resource.res.mipmap.hMipmappedArray);
      break;
    case CU_RESOURCE_TYPE_LINEAR:
    case CU_RESOURCE_TYPE_PITCH2D: {
      const std::optional<devices::Image> image = devices::image_of_memory(resource);
      if (!image || !is_within_texture_limits(session.device(), resource, *image)) return cudaErrorInvalidValue;
      texture.levels = {*image};
      texture.is_over_linear_memory = resource.resType == CU_RESOURCE_TYPE_LINEAR;
      return cudaSuccess;
    }
    default: return cudaErrorInvalidValue;
  }
  if (arrays.empty()) return cudaErrorInvalidResourceHandle;
  texture.name = arrays.front().name;
  for (const Array& array : arrays) texture.levels.push_back(array.image);
  return cudaSuccess;
}

// A texture that reaches past its allocation is only a warning, since a fetch from that part is a finding of its own.
bool check_memory_under_texture(Session& session, const char* call, const devices::Image& image) {
  const auto* first = reinterpret_cast<const void*>(image.begin);
  if (!session.check_range(call, "is given", first, 1, /*must_be_on_device=*/true)) return false;
  const Allocation* allocation = session.allocation_at(first);
  if (allocation == nullptr) return true;  // a forwarded call has made it
  Address end = allocation->begin + allocation->size;
  while (const Allocation* next = session.device().state().allocations.starting_at(end)) {
    if (next->size == 0) break;
    end += next->size;
  }
  if (image.size() <= end - image.begin) return true;
  Finding finding = host_finding(Kind::out_of_bounds, fmt::format("{} covers too much", call),
                                 fmt::format("{} makes a texture of {} at {}", call, count_of(image.size(), "byte"),
                                             allocation->describe(image.begin)));
  finding.is_warning = true;
  session.device().state().report(std::move(finding));
  return true;
}

cudaError_t create_on_device(Session& session, CUtexObject& handle, const TextureObject& object, sim::Texture texture) {
  if (session.device().real_cuda() != nullptr) {
    if (object.is_surface) return WARPDIFF_CALL_REAL_DRIVER(session, cuSurfObjectCreate, &handle, &object.resource);
    return WARPDIFF_CALL_REAL_DRIVER(session, cuTexObjectCreate, &handle, &object.resource, &object.sampling,
                                     object.view ? &*object.view : nullptr);
  }
  if (const cudaError_t status = prepare_simulated_texture(session, object, texture); status != cudaSuccess)
    return status;
  handle = sim::TextureTable::instance().add(std::move(texture));
  return cudaSuccess;
}

}  // namespace

std::optional<devices::TexelFormat> format_of_resource(Session& session, const char* call,
                                                       const CUDA_RESOURCE_DESC& resource, cudaError_t& status) {
  sim::Texture texture;
  status = find_texels(session, call, resource, texture);
  return status == cudaSuccess ? std::optional(texture.image().format) : std::nullopt;
}

cudaError_t create_texture_object(Session& session, const char* call, CUtexObject* handle, TextureObject object) {
  const CUresourcetype type = object.resource.resType;
  if (handle == nullptr || (object.is_surface && type != CU_RESOURCE_TYPE_ARRAY) || object.resource.flags != 0)
    return cudaErrorInvalidValue;
  if (type == CU_RESOURCE_TYPE_LINEAR || type == CU_RESOURCE_TYPE_PITCH2D)
    object.view.reset();  // the driver ignores it
  refuse_too_many_kept_objects(call);
  sim::Texture texture{.sampling = object.sampling, .is_surface = object.is_surface};
  cudaError_t status = find_texels(session, call, object.resource, texture);
  if (status != cudaSuccess) return status;
  object.format = texture.image().format;
  const bool is_empty = texture.image().width == 0 || (type == CU_RESOURCE_TYPE_PITCH2D && texture.image().height == 0);
  if (!is_empty && !check_memory_under_texture(session, call, texture.image())) return cudaErrorInvalidValue;
  const auto live = std::make_shared<LiveTextureObject>(LiveTextureObject{
      .object = object, .device = session.device().state().device_kind, .memory = texture.image().begin});
  status = create_on_device(session, live->handle, object, std::move(texture));
  if (status != cudaSuccess) return status;
  session.note_unrecorded_call(call);
  TextureObjectTable::instance().by_handle[{live->handle, object.is_surface}] = live;
  session.at_end([&session, weak = std::weak_ptr<const LiveTextureObject>(live)](bool ran_to_end) {
    settle_texture_object(session, weak.lock(), ran_to_end);
  });
  Contexts::instance().adopt(live->key(), [made = live->handle, is_surface = object.is_surface] {
    (is_surface ? cudaDestroySurfaceObject : cudaDestroyTextureObject)(made);
  });
  *handle = live->handle;
  return cudaSuccess;
}

cudaError_t destroy_texture_object(Session& session, const char* call, CUtexObject handle, bool is_surface) {
  if (handle == 0) return cudaSuccess;
  const auto entry = TextureObjectTable::instance().by_handle.extract({handle, is_surface});
  if (entry.empty()) {
    // A finding even if the host collects the error: a GPU may have given the handle to another object.
    const std::string failure = fmt::format("{} is given an object that was destroyed, or never created", call);
    session.device().state().report(host_finding(Kind::cuda_error, failure, failure));
    return cudaErrorInvalidValue;
  }
  Contexts::instance().disown(entry.mapped()->key());
  // Programs destroy an object as soon as they have launched its last kernel, which warpdiff may not have run yet.
  if (session.streams().has_queued_work()) {
    session.result().note_unchecked("texture-lifetime",
                                    "a texture or surface object was destroyed while work was queued behind the host, "
                                    "so a later use of it was not found");
    session.at_end([&session, live = *entry.mapped()](bool /*ran_to_end*/) { destroy_on_device(session, live); });
    return cudaSuccess;
  }
  if (session.device().real_streams() == nullptr) session.device().wait();
  destroy_on_device(session, *entry.mapped());
  return cudaSuccess;
}

const TextureObject* find_texture_object(CUtexObject handle, bool is_surface) {
  const auto found = TextureObjectTable::instance().by_handle.find({handle, is_surface});
  return found != TextureObjectTable::instance().by_handle.end() ? &found->second->object : nullptr;
}

cudaError_t get_most_linear_texels(Session& session, std::size_t* most, CUarray_format format, unsigned channels) {
  const std::optional<devices::TexelFormat> texel = devices::texel_format_of(format, channels);
  if (most == nullptr || !texel) return cudaErrorInvalidValue;
  if (const auto real = WARPDIFF_REAL_DRIVER(session.device(), cuDeviceGetTexture1DLinearMaxWidth))
    return static_cast<cudaError_t>(real(most, format, channels, 0));
  *most = most_linear_texels(*texel);
  return cudaSuccess;
}

}  // namespace warpdiff::cuda_api
