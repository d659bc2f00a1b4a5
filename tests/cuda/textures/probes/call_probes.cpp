// The limits of arrays and textures, and the errors of the calls that make and describe them.
#include <atomic>
#include <chrono>

#include "texture_kit.hpp"

namespace probes {
namespace {

constexpr cudaChannelFormatDesc kFloat{32, 0, 0, 0, cudaChannelFormatKindFloat};

cudaError_t try_array(cudaExtent extent, unsigned flags = 0, cudaChannelFormatDesc format = kFloat) {
  cudaArray_t array = nullptr;
  const cudaError_t status = cudaMalloc3DArray(&array, &format, extent, flags);
  if (status == cudaSuccess) MUST(cudaFreeArray(array));
  return status;
}

cudaError_t try_format(cudaChannelFormatDesc format) { return try_array({4, 0, 0}, 0, format); }

// The extent of each level that it gets.
std::string try_mipmap(cudaExtent extent, unsigned levels, unsigned flags = 0) {
  cudaMipmappedArray_t mipmap = nullptr;
  const cudaError_t status = cudaMallocMipmappedArray(&mipmap, &kFloat, extent, levels, flags);
  if (status != cudaSuccess) return cudaGetErrorName(status);
  std::string text;
  for (unsigned index = 0; index < 32; ++index) {
    cudaArray_t level = nullptr;
    if (const cudaError_t end = cudaGetMipmappedArrayLevel(&level, mipmap, index); end != cudaSuccess)
      return text + cudaGetErrorName(end);
    MUST(cudaArrayGetInfo(nullptr, &extent, nullptr, level));
    text += text_of({extent.width, extent.height, extent.depth}) + ", ";
  }
  return text;
}

cudaError_t try_texture(const cudaResourceDesc& resource, const cudaTextureDesc& sampling = {},
                        const cudaResourceViewDesc* view = nullptr) {
  cudaTextureObject_t texture = 0;
  return cudaCreateTextureObject(&texture, &resource, &sampling, view);
}

cudaError_t try_view(const Shape& shape, const cudaResourceViewDesc& view) {
  return try_texture(Image(shape).resource, {.normalizedCoords = 1}, &view);
}

cudaError_t try_surface(const Shape& shape) {
  cudaSurfaceObject_t surface = 0;
  const Image image(shape);
  return cudaCreateSurfaceObject(&surface, &image.resource);
}

cudaResourceDesc over_bytes(char* memory, std::size_t size, cudaChannelFormatDesc format = kFloat) {
  return {.resType = cudaResourceTypeLinear, .res = {.linear = {memory, format, size}}};
}

cudaResourceDesc over_rows(char* memory, std::size_t width, std::size_t height, std::size_t pitch) {
  return {.resType = cudaResourceTypePitch2D, .res = {.pitch2D = {memory, kFloat, width, height, pitch}}};
}

CUresult try_driver_array(const CUDA_ARRAY3D_DESCRIPTOR& description) {
  CUarray array = nullptr;
  return cuArray3DCreate(&array, &description);
}

CUresult try_driver_texture(CUarray array, const CUDA_TEXTURE_DESC& sampling, unsigned flags = 0) {
  CUtexObject texture = 0;
  const CUDA_RESOURCE_DESC resource{.resType = CU_RESOURCE_TYPE_ARRAY, .res = {.array = {array}}, .flags = flags};
  return cuTexObjectCreate(&texture, &resource, &sampling, nullptr);
}

// What the runtime and the driver say of the texture's modes.
std::string describe_modes(cudaTextureObject_t texture) {
  cudaTextureDesc of_runtime{};
  CUDA_TEXTURE_DESC of_driver{};
  MUST(cudaGetTextureObjectTextureDesc(&of_runtime, texture));
  MUST(cuTexObjectGetTextureDesc(&of_driver, texture));
  return text_of({of_runtime.addressMode[0], of_runtime.filterMode, of_runtime.readMode, of_runtime.maxAnisotropy,
                  of_driver.addressMode[0], of_driver.flags});
}

std::string describe_texture(Format format, const cudaTextureDesc& sampling) {
  return describe_modes(Image(kPlane, format).texture(sampling));
}

std::string describe_view(cudaTextureObject_t texture) {
  cudaResourceViewDesc view{cudaResViewFormatHalf2, 9, 9, 9, 9, 9, 9, 9};
  CUDA_RESOURCE_VIEW_DESC of_driver{};
  const cudaError_t status = cudaGetTextureObjectResourceViewDesc(&view, texture);
  return text_of({status, view.format, view.width, view.height, view.depth, view.firstMipmapLevel, view.lastMipmapLevel,
                  view.firstLayer, view.lastLayer, cuTexObjectGetResourceViewDesc(&of_driver, texture)});
}

}  // namespace

PROBE(limits) {
  // Those from cudaDevAttrMaxTexture1DWidth to cudaDevAttrMaxTexture1DMipmappedWidth that concern textures.
  for (const auto& [first, last] : {std::pair{14, 14}, {21, 30}, {42, 43}, {45, 49}, {51, 74}, {77, 77}}) {
    for (int attribute = first; attribute <= last; ++attribute) {
      int value = 0;
      MUST(cudaDeviceGetAttribute(&value, static_cast<cudaDeviceAttr>(attribute), 0));
      say_number("attribute_" + std::to_string(attribute), value);
    }
  }
  for (const Format& format : {kU8, kU16, kF32, kU8.times(4), kF32.times(2), kF16.times(4), kF32.times(4)}) {
    std::size_t most = 0;
    const cudaChannelFormatDesc description = format.description();
    MUST(cudaDeviceGetTexture1DLinearMaxWidth(&most, &description, 0));
    say("linear_" + format.full_name(), text_of({most}));
  }
}

PROBE(array_calls) {
  ASK(try_format({8, 8, 8, 0, cudaChannelFormatKindUnsigned}));
  ASK(try_format({8, 16, 0, 0, cudaChannelFormatKindSigned}));
  ASK(try_format({8, 0, 8, 0, cudaChannelFormatKindSigned}));
  ASK(try_format({8, 0, 0, 0, cudaChannelFormatKindFloat}));
  ASK(try_format({64, 0, 0, 0, cudaChannelFormatKindFloat}));
  ASK(try_format({32, 0, 0, 0, cudaChannelFormatKindNone}));
  ASK(try_format({}));
  for (const unsigned flags : {0U, 1U, 2U, 4U, 5U, 8U, 0x8000U}) {
    for (const cudaExtent extent : {cudaExtent{0, 0, 0},
                                    {0, 4, 0},
                                    {4, 0, 0},
                                    {4, 0, 6},
                                    {4, 4, 0},
                                    {4, 2, 6},
                                    {4, 4, 6},
                                    {4, 4, 7},
                                    {4, 4, 12},
                                    {32769, 0, 0},
                                    {131073, 0, 0},
                                    {32769, 1, 0},
                                    {1, 65536, 0},
                                    {1, 65537, 0},
                                    {1, 1, 2049},
                                    {1, 1, 16385},
                                    {1, 1, 32769},
                                    {16385, 1, 1}})
      say("array " + text_of({extent.width, extent.height, extent.depth, flags}), try_array(extent, flags));
  }
  ASK(try_mipmap({5, 3, 0}, 0));
  ASK(try_mipmap({5, 3, 0}, 9));
  ASK(try_mipmap({2, 2, 9}, 9));
  ASK(try_mipmap({2, 2, 9}, 9, cudaArrayLayered));
  ASK(try_mipmap({32769, 0, 0}, 1));
  ASK(try_mipmap({4, 4, 0}, 2, cudaArrayTextureGather));
  cudaArray_t array = nullptr;
  ASK(cudaMallocArray(&array, &kFloat, 4, 4, cudaArrayLayered));
  ASK(cudaMallocArray(&array, &kFloat, 0, 0));
  for (const cudaExtent extent : {cudaExtent{5, 3, 2}, {513, 1, 1}, {0, 3, 2}, {5, 0, 2}, {5, 3, 0}}) {
    cudaPitchedPtr box{};
    const cudaError_t status = cudaMalloc3D(&box, extent);
    say("box " + text_of({extent.width, extent.height, extent.depth}),
        cudaGetErrorName(status) + (" " + text_of({box.ptr != nullptr, box.pitch, box.xsize, box.ysize})));
  }
}

PROBE(object_calls) {
  char* memory = zeroed_memory();
  for (const std::size_t offset : {4, 16, 32, 256, 512}) {
    say("linear at " + text_of({offset}), try_texture(over_bytes(memory + offset, 64)));
    say("pitched at " + text_of({offset}), try_texture(over_rows(memory + offset, 4, 4, 64)));
  }
  for (const std::size_t size : {0, 3, 6}) say("linear of " + text_of({size}), try_texture(over_bytes(memory, size)));
  ASK(try_texture(over_bytes(memory, 96, {32, 32, 32, 0, cudaChannelFormatKindFloat})));
  for (const auto& [width, height, pitch] : {cudaExtent{4, 4, 16},
                                             {4, 4, 48},
                                             {9, 4, 32},
                                             {4, 1, 0},
                                             {0, 4, 32},
                                             {4, 0, 32},
                                             {4, 65000, 32},
                                             {4, 65001, 32}})
    say("pitched " + text_of({width, height, pitch}), try_texture(over_rows(memory, width, height, pitch)));
  for (const Shape& shape : {kLinear, kPlane}) {
    for (const Format& format : kFormats) {
      const Image image(shape, format);
      for (const Word choice : {0, 1, 2, 3}) {
        say(shape.name + (" " + format.full_name()) + ", filter and read mode " + text_of({choice % 2, choice / 2}),
            try_texture(image.resource, {.filterMode = static_cast<cudaTextureFilterMode>(choice % 2),
                                         .readMode = static_cast<cudaTextureReadMode>(choice / 2)}));
      }
    }
  }
  const cudaResourceDesc plane = Image(kPlane).resource;
  ASK(try_texture(plane, {.addressMode = {std::bit_cast<cudaTextureAddressMode>(7)}}));
  ASK(try_texture(plane, {.addressMode = {{}, {}, std::bit_cast<cudaTextureAddressMode>(7)}}));
  ASK(try_texture(plane, {.filterMode = std::bit_cast<cudaTextureFilterMode>(7)}));
  ASK(try_texture(plane, {.readMode = std::bit_cast<cudaTextureReadMode>(7)}));
  ASK(try_texture(plane, {.sRGB = 1}));
  ASK(try_texture(plane, {.maxAnisotropy = 99}));
  ASK(try_texture(plane, {.seamlessCubemap = 1}));
  ASK(try_view(kPlane, {cudaResViewFormatFloat1, 5, 3, 0}));
  ASK(try_view(kPlane, {cudaResViewFormatNone, 5, 3, 0}));
  ASK(try_view(kPlane, {cudaResViewFormatFloat1, 4, 3, 0}));
  ASK(try_view(kPlane, {cudaResViewFormatFloat1, 5, 2, 0}));
  ASK(try_view(kPlane, {cudaResViewFormatFloat1, 5, 3, 1}));
  ASK(try_view(kPlane, {cudaResViewFormatFloat1, 5, 3, 0, 0, 1}));
  ASK(try_view(kPlanes, {cudaResViewFormatFloat1, 5, 3, 3, 0, 0, 1, 3}));
  ASK(try_view(kPitched, {cudaResViewFormatFloat1, 5, 3, 0}));
  ASK(try_surface(kPlane));
  ASK(try_surface(kPitched));
  ASK(try_surface(kPlane.with_levels(2).with_flags(cudaArraySurfaceLoadStore)));
  ASK(describe_texture(kF32, {}));
  ASK(describe_texture(kU8, {.maxAnisotropy = 99}));
  ASK(describe_texture(kU8, sampling_of(cudaFilterModeLinear, cudaAddressModeMirror, true, kU8)));
  cudaResourceViewDesc view{};
  ASK(cudaGetTextureObjectResourceViewDesc(&view, Image(kPlane).texture({})));
}

PROBE(mode_calls) {
  constexpr auto kBadMode = std::bit_cast<cudaTextureAddressMode>(7);
  constexpr auto kBadFilter = std::bit_cast<cudaTextureFilterMode>(7);
  for (const Shape& shape : {kLinear, kPitched, kLine, kPlane, kVolume, kLines, kPlanes, kCube, kCubes,
                             kLine.with_levels(2), kPlane.with_levels(2), kVolume.with_levels(2)}) {
    const Image image(shape);
    const std::string name = shape.name + (" " + text_of({shape.levels}));
    for (const std::size_t axis : {0, 1, 2}) {
      cudaTextureDesc sampling{.normalizedCoords = 1};
      sampling.addressMode[axis] = kBadMode;
      say(name + ", bad address mode " + text_of({axis}), try_texture(image.resource, sampling));
    }
    say(name + ", bad filter", try_texture(image.resource, {.filterMode = kBadFilter, .normalizedCoords = 1}));
    say(name + ", bad filter of levels",
        try_texture(image.resource, {.normalizedCoords = 1, .mipmapFilterMode = kBadFilter}));
    say(name + ", seamless", try_texture(image.resource, {.normalizedCoords = 1, .seamlessCubemap = 1}));
    say(name + ", modes",
        describe_modes(image.texture(sampling_of(cudaFilterModeLinear, cudaAddressModeMirror, true))));
    say(name + ", view", describe_view(image.texture({.normalizedCoords = 1})));
  }
  for (const Format& format : kFormats) {
    say(format.name, describe_texture(format, {}));
    say(format.name + std::string(", bad read mode"),
        describe_texture(format, {.readMode = std::bit_cast<cudaTextureReadMode>(7)}));
    const Image image(kPlane, format);
    say(format.name + std::string(", filter of levels"),
        try_texture(image.resource, {.mipmapFilterMode = cudaFilterModeLinear}));
    const CUDA_RESOURCE_DESC resource{.resType = CU_RESOURCE_TYPE_ARRAY,
                                      .res = {.array = {reinterpret_cast<CUarray>(image.resource.res.array.array)}}};
    for (const unsigned flags : {0, CU_TRSF_READ_AS_INTEGER}) {
      const std::string name = format.name + (", driver's flags " + text_of({flags}));
      const CUDA_TEXTURE_DESC sampling{.flags = flags};
      CUtexObject texture = 0;
      MUST(cuTexObjectCreate(&texture, &resource, &sampling, nullptr));
      say(name, describe_modes(texture));
      run(image, texture,
          {name + ", fetch", fetch_from(kPlane), 4, [](int) { return random_point(kPlane, false, 0); }});
    }
  }
  CUarray plane = driver_array_of(kPlane);
  for (unsigned bit = 0; bit < 32; ++bit)
    say("flag " + text_of({bit}), try_driver_texture(plane, {.flags = 1U << bit}));
  CUsurfObject surface = 0;
  const CUDA_RESOURCE_DESC flagged{.resType = CU_RESOURCE_TYPE_ARRAY, .res = {.array = {plane}}, .flags = 1};
  ASK(cuSurfObjectCreate(&surface, &flagged));
  for (const Shape& shape : {kVolume, kLines}) {
    CUDA_ARRAY_DESCRIPTOR description{};
    MUST(cuArrayGetDescriptor(&description, driver_array_of(shape)));
    say(shape.name + std::string(", extent"), text_of({description.Width, description.Height}));
  }
}

// Textures over more memory than there is, which no kernel uses.
PROBE(large_textures) {
  char* memory = zeroed_memory();
  for (const Format& format : {kU8, kF32, kF32.times(2), kF32.times(4)}) {
    std::size_t most = 0;
    const cudaChannelFormatDesc description = format.description();
    MUST(cudaDeviceGetTexture1DLinearMaxWidth(&most, &description, 0));
    for (const std::size_t count : {(std::size_t{1} << 22) + 1, most, most + 1})
      say(format.full_name() + " " + text_of({count}),
          try_texture(over_bytes(memory, count * format.size(), description)));
  }
  for (const auto& [width, height, pitch] :
       {cudaExtent{131072, 1, 524288}, {131073, 1, 524320}, {4, 1, 2097120}, {4, 1, 2097152}, {4, 4, 2097120}})
    say("pitched " + text_of({width, height, pitch}), try_texture(over_rows(memory, width, height, pitch)));
}

// Rows that overlap, and sizes that hold no texel or a part of one. Every fetch stays within the allocation.
PROBE(odd_memory) {
  const Image image(kLinear.with({256, 0, 0}), kF32, numbered_texels());
  char* memory = static_cast<char*>(image.resource.res.linear.devPtr);
  const auto fetch = [&](const std::string& name, const cudaResourceDesc& resource, const std::string& code,
                         const std::function<Operands(int)>& operands) {
    const cudaTextureDesc sampling{};
    cudaTextureObject_t texture = 0;
    say(name, cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    if (texture != 0) run(image, texture, {name + ", fetch", code, 32, operands});
  };
  for (const std::size_t size : {6, 9, 3, 0}) {
    fetch("linear " + text_of({size}), over_bytes(memory, size), fetch_from(kLinear, "tex", "", "s32"), [](int thread) {
      return Operands{0, static_cast<Word>(thread)};
    });
  }
  for (const auto& [width, height, pitch] :
       {cudaExtent{9, 4, 32}, {20, 3, 32}, {4, 1, 0}, {4, 3, 0}, {0, 4, 32}, {4, 0, 32}}) {
    fetch("pitched " + text_of({width, height, pitch}), over_rows(memory, width, height, pitch), fetch_from(kPlane),
          [](int thread) {
            return Operands{0, bits(thread % 8 * 2.5), bits(thread / 8.0)};
          });
  }
}

PROBE(view_calls) {
  constexpr cudaResourceViewFormat kSame = cudaResViewFormatFloat1;
  for (const Shape& shape : {kLinear, kPitched, kLine, kPlane, kVolume, kLines, kPlanes, kPlanes.with_levels(3)}) {
    const Image image(shape);
    const auto [width, height, depth] = shape.extent;
    for (const cudaResourceViewDesc& view : {cudaResourceViewDesc{kSame, width, height, depth},
                                             {cudaResViewFormatNone, width, height, depth},
                                             {kSame, width - 1, height, depth},
                                             {kSame, width, height + 1, depth},
                                             {kSame, width, height, depth + 1},
                                             {kSame, width, height, 2, 0, 0, 1, 2},
                                             {kSame, width, height, depth, 0, 1},
                                             {kSame, width, height, depth, 1, 0},
                                             {kSame, width, height, depth, 1, 3},
                                             {kSame, width, height, depth, 0, 0, 0, 1},
                                             {kSame, width, height, depth, 0, 0, 2, 1},
                                             {kSame, width, height, depth, 0, 0, 1, 9},
                                             {kSame, width, height, depth, 0, 0, 8, 9}}) {
      say(shape.name + (" " + text_of({shape.levels, view.format, view.width, view.height, view.depth,
                                       view.firstMipmapLevel, view.lastMipmapLevel, view.firstLayer, view.lastLayer})),
          try_texture(image.resource, {.normalizedCoords = 1}, &view));
    }
  }
  const cudaResourceViewDesc of_floats{kSame, 5, 3, 0};
  const cudaResourceViewDesc of_integers{cudaResViewFormatUnsignedInt1, 5, 3, 0};
  ASK(describe_view(Image(kPlane).texture({}, &of_floats)));
  ASK(describe_view(Image(kPitched).texture({}, &of_floats)));
  ASK(try_texture(Image(kPlane).resource, {.readMode = cudaReadModeNormalizedFloat}, &of_floats));
  ASK(try_texture(Image(kPlane, kU32).resource, {.filterMode = cudaFilterModeLinear}, &of_integers));
}

// Texels of 4 bytes, seen in each other format.
PROBE(views_of_other_formats) {
  for (const Shape& shape : {kPlane, kPitched}) {
    for (const Format& format : {kU32, kF32, kU8.times(4)}) {
      const Image image(shape, format, random_texels(kF32));
      for (std::size_t index = 0; index < 24 * 3; ++index) {
        const cudaResourceViewDesc view{static_cast<cudaResourceViewFormat>(1 + index / 3), 5, 3, 0};
        const cudaTextureDesc sampling{
            .filterMode = index % 3 == 2 ? cudaFilterModeLinear : cudaFilterModePoint,
            .readMode = index % 3 == 1 ? cudaReadModeNormalizedFloat : cudaReadModeElementType};
        // The simulator refuses to filter integers, and would then answer no more questions.
        const bool has_words =
            view.format == cudaResViewFormatUnsignedInt1 || view.format == cudaResViewFormatSignedInt1;
        if (has_words && format.is_float() && sampling.filterMode == cudaFilterModeLinear) continue;
        const std::string name = shape.name + (" " + format.full_name() + " " + text_of({view.format, index % 3}));
        cudaTextureObject_t texture = 0;
        say(name, cudaCreateTextureObject(&texture, &image.resource, &sampling, &view));
        // One texel, which is within the memory at any size.
        if (texture != 0)
          run(image, texture, {name + ", fetch", fetch_from(shape), 1, [](int) { return Operands{}; }, 4});
      }
    }
  }
}

PROBE(driver_calls) {
  use_primary_context();
  ASK(try_driver_array({4, 4, 0, CU_AD_FORMAT_FLOAT, 3}));
  ASK(try_driver_array({4, 4, 0, CUarray_format{}, 1}));
  ASK(try_driver_array({0, 4, 0, CU_AD_FORMAT_FLOAT, 1}));
  CUDA_ARRAY_DESCRIPTOR description{};
  ASK(cuArrayGetDescriptor(&description, driver_array_of(kVolume)));
  ASK(cuArrayGetDescriptor(&description, driver_array_of(kLines)));
  CUarray line = driver_array_of(kLine);
  CUarray plane = driver_array_of(kPlane);
  ASK(try_driver_texture(plane, {.flags = CU_TRSF_READ_AS_INTEGER}));
  ASK(try_driver_texture(plane, {.flags = 0x8000}));
  ASK(try_driver_texture(plane, {}, 1));
  const std::array<char, 64> host{};
  ASK(cuMemcpyHtoA(line, 4, host.data(), 16));
  ASK(cuMemcpyHtoA(line, 4, host.data(), 20));
  ASK(cuMemcpyHtoA(line, 2, host.data(), 4));
  ASK(cuMemcpyHtoA(plane, 0, host.data(), 60));
  ASK(cuMemcpyHtoA(plane, 24, host.data(), 4));
  MUST(cuCtxSynchronize());
  MUST(cuCtxSetCurrent(nullptr));
  say("no context: array", try_driver_array({4, 4, 0, CU_AD_FORMAT_FLOAT, 1}));
  say("no context: texture", try_driver_texture(plane, {}));
  say("no context: copy", cuMemcpyHtoA(line, 0, host.data(), 4));
  say("no context: copy on the default stream", cuMemcpyHtoAAsync(line, 0, host.data(), 4, nullptr));
  say("no context: describe", cuArrayGetDescriptor(&description, plane));
  say("no context: destroy", cuArrayDestroy(plane));
}

// These come in a process of their own, in case a driver does not check for them.
PROBE(null_arguments) {
  use_primary_context();
  cudaExtent extent{};
  cudaArray_t array = nullptr;
  const std::array<char, 4> host{};
  ASK(cudaFreeArray(nullptr));
  ASK(cudaFreeMipmappedArray(nullptr));
  ASK(cudaDestroyTextureObject(0));
  ASK(cudaDestroySurfaceObject(0));
  ASK(cuTexObjectDestroy(0));
  ASK(cuSurfObjectDestroy(0));
  ASK(cuArrayDestroy(nullptr));
  ASK(cudaArrayGetInfo(nullptr, &extent, nullptr, nullptr));
  ASK(cudaGetMipmappedArrayLevel(&array, nullptr, 0));
  ASK(cudaMemcpy2DToArray(nullptr, 0, 0, host.data(), 4, 4, 1, cudaMemcpyDefault));
  ASK(try_texture(over_bytes(nullptr, 64)));
  ASK(try_texture({.resType = cudaResourceTypeArray}));
  ASK(cudaMallocArray(nullptr, &kFloat, 4, 4));
}

// Whether releasing waits for work that has been issued, which a host function holds up for a while.
PROBE(release_waits) {
  const Image image(kPlane.with_flags(cudaArraySurfaceLoadStore));
  const cudaTextureObject_t texture = image.texture({});
  const cudaSurfaceObject_t surface = image.surface();
  const auto waits = [](const auto& release) {
    static std::atomic<bool> has_run;
    has_run = false;
    const auto hold_up = [](void*) {
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
      has_run = true;
    };
    MUST(cudaLaunchHostFunc(nullptr, hold_up, nullptr));
    MUST(release());
    const bool answer = has_run;
    MUST(cudaDeviceSynchronize());
    return answer;
  };
  say("texture", waits([&] { return cudaDestroyTextureObject(texture); }));
  say("surface", waits([&] { return cudaDestroySurfaceObject(surface); }));
  say("array", waits([&] { return cudaFreeArray(image.resource.res.array.array); }));
}

PROBE(unmodelled_filtered_integers) {
  ASK(try_driver_texture(reinterpret_cast<CUarray>(array_of(kPlane, kU32)), {.filterMode = CU_TR_FILTER_MODE_LINEAR}));
}

}  // namespace probes
