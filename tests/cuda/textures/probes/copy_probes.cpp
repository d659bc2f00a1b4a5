// The errors of copies to and from arrays, and which bytes they move.
#include <numeric>
#include <utility>

#include "texture_kit.hpp"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"  // the copies of bytes to and from arrays

namespace probes {
namespace {

// Between the host and an array.
cudaError_t try_box(cudaArray_t array, cudaPos position, cudaExtent extent, std::size_t pitch, std::size_t rows,
                    cudaMemcpyKind kind = cudaMemcpyHostToDevice) {
  static std::array<char, 4096> host;
  const cudaMemcpy3DParms copy{
      .srcPtr = {host.data(), pitch, 0, rows}, .dstArray = array, .dstPos = position, .extent = extent, .kind = kind};
  return cudaMemcpy3D(&copy);
}

CUresult try_driver_rows(CUarray array, std::size_t x, std::size_t width, std::size_t height, std::size_t pitch) {
  static std::array<char, 4096> host;
  const CUDA_MEMCPY2D copy{.srcMemoryType = CU_MEMORYTYPE_HOST,
                           .srcHost = host.data(),
                           .srcPitch = pitch,
                           .dstXInBytes = x,
                           .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                           .dstArray = array,
                           .WidthInBytes = width,
                           .Height = height};
  return cuMemcpy2D(&copy);
}

// Gives `copy` an array of zeros and bytes that count from 1. Returns its answer, and what the array then holds.
template <class Copy>
std::string after_copy_to(const Shape& shape, Copy copy) {
  const Image image(shape, kU32, [](const TexelPlace&) { return 0; });
  std::array<unsigned char, 255> host{};
  std::iota(host.begin(), host.end(), 1);
  const int status = copy(image.resource.res.array.array, host.data());
  return std::to_string(status) + " " + image.contents();
}

// Gives `copy` an array whose bytes count from 1, and device memory of zeros. Returns its answer, and that memory.
template <class Copy>
std::string after_copy_from(const Shape& shape, Copy copy) {
  const Image image(shape, kU32, [word = Word{0x0403'0201}](const TexelPlace&) mutable {
    return std::exchange(word, word + 0x0404'0404);
  });
  const CUdeviceptr memory = device_memory(64);
  const int status = copy(image.resource.res.array.array, reinterpret_cast<void*>(memory));
  return std::to_string(status) + " " + contents(memory, 64);
}

CUarray of_driver(cudaArray_t array) { return reinterpret_cast<CUarray>(array); }

}  // namespace

// No question gives cudaMemcpy2DToArray bytes to copy and a pitch of 0, since NVIDIA's runtime divides by that.
PROBE(copy_calls) {
  char* memory = zeroed_memory();
  std::array<char, 4096> host{};
  cudaArray_t plane = array_of(kPlane);
  cudaArray_t bytes = array_of(kPlane.with({20, 3, 0}), kU8);
  for (const std::array<std::size_t, 5>& copy : {std::array<std::size_t, 5>{0, 0, 20, 20, 3},
                                                 {4, 0, 20, 20, 1},
                                                 {0, 1, 20, 20, 3},
                                                 {2, 0, 4, 4, 1},
                                                 {0, 0, 6, 6, 1},
                                                 {0, 0, 4, 8, 2},
                                                 {0, 0, 4, 8, 1},
                                                 {99, 99, 4, 0, 0},
                                                 {99, 99, 4, 4, 0},
                                                 {99, 99, 4, 0, 1}}) {
    const auto [x, y, pitch, width, height] = copy;
    const std::string name = text_of({x, y, pitch, width, height});
    say("to " + name, cudaMemcpy2DToArray(plane, x, y, host.data(), pitch, width, height, cudaMemcpyDefault));
    say("from " + name, cudaMemcpy2DFromArray(host.data(), pitch, plane, x, y, width, height, cudaMemcpyDefault));
    say("driver " + name, try_driver_rows(reinterpret_cast<CUarray>(plane), x, width, height, pitch));
  }
  ASK(cudaMemcpy2DToArray(plane, 0, 0, memory, 4, 4, 1, cudaMemcpyDeviceToHost));
  ASK(cudaMemcpy2DFromArray(memory, 4, plane, 0, 0, 4, 1, cudaMemcpyHostToDevice));
  ASK(cudaMemcpy2DArrayToArray(plane, 0, 0, bytes, 0, 0, 20, 3, cudaMemcpyDeviceToDevice));
  ASK(cudaMemcpy2DArrayToArray(plane, 0, 0, bytes, 0, 0, 20, 3, cudaMemcpyHostToDevice));
  ASK(cudaMemcpy2DToArray(array_of(kVolume), 0, 0, host.data(), 20, 20, 3, cudaMemcpyDefault));
  ASK(cudaMemcpy2DToArray(array_of(kLine), 0, 0, host.data(), 20, 20, 0, cudaMemcpyDefault));
  ASK(cudaMemcpyToArray(plane, 8, 0, host.data(), 52, cudaMemcpyDefault));
  ASK(cudaMemcpyToArray(plane, 8, 0, host.data(), 56, cudaMemcpyDefault));
  ASK(cudaMemcpyToArray(plane, 24, 0, host.data(), 4, cudaMemcpyDefault));
  ASK(cudaMemcpyToArray(plane, 0, 0, host.data(), 6, cudaMemcpyDefault));
  cudaArray_t volume = array_of(kVolume);
  ASK(try_box(volume, {}, {5, 3, 7}, 20, 3, cudaMemcpyHostToHost));
  ASK(try_box(volume, {}, {5, 3, 7}, 16, 3));
  ASK(try_box(volume, {}, {5, 3, 7}, 20, 2));
  ASK(try_box(volume, {}, {5, 3, 7}, 20, 0));
  ASK(try_box(volume, {}, {5, 3, 1}, 20, 0));
  ASK(try_box(volume, {}, {20, 3, 7}, 80, 3));
  ASK(try_box(volume, {0, 0, 1}, {5, 3, 7}, 20, 3));
  ASK(try_box(plane, {}, {5, 3, 0}, 20, 3));
  const cudaMemcpy3DParms other_texels{
      .srcArray = plane, .dstArray = bytes, .extent = {5, 3, 1}, .kind = cudaMemcpyDefault};
  ASK(cudaMemcpy3D(&other_texels));
  ASK(cudaMemset3D({memory, 8, 8, 2}, 0, {16, 2, 2}));
  ASK(cudaMemset3D({memory, 8, 8, 2}, 0, {8, 3, 2}));
}

// Copies that begin or end inside a texel.
PROBE(copies_of_parts) {
  for (const auto& [first, count] : {std::pair{2, 4}, {0, 6}, {1, 2}, {3, 17}, {4, 8}}) {
    const std::size_t x = first;
    const std::size_t size = count;
    const std::string name = text_of({x, size});
    say("rows to " + name, after_copy_to(kPlane, [&](cudaArray_t array, void* host) {
          return cudaMemcpy2DToArray(array, x, 1, host, 21, size, 2, cudaMemcpyDefault);
        }));
    say("rows from " + name, after_copy_from(kPlane, [&](cudaArray_t array, void* memory) {
          return cudaMemcpy2DFromArray(memory, 21, array, x, 1, size, 2, cudaMemcpyDefault);
        }));
    say("rows between " + name, after_copy_to(kPlane, [&](cudaArray_t array, void*) {
          return cudaMemcpy2DArrayToArray(array, x, 1, array_of(kPlane), 1, 0, size, 2, cudaMemcpyDefault);
        }));
    say("bytes to " + name, after_copy_to(kPlane, [&](cudaArray_t array, void* host) {
          return cudaMemcpyToArray(array, x, 0, host, size + 20, cudaMemcpyDefault);
        }));
    say("bytes from " + name, after_copy_from(kPlane, [&](cudaArray_t array, void* memory) {
          return cudaMemcpyFromArray(memory, array, x, 0, size + 20, cudaMemcpyDefault);
        }));
    for (const Shape& shape : {kLine, kPlane, kLines, kVolume.with({5, 2, 2})}) {
      say(shape.name + (" driver to " + name), after_copy_to(shape, [&](cudaArray_t array, void* host) {
            return cuMemcpyHtoA(of_driver(array), x, host, size);
          }));
      say(shape.name + (" driver from " + name), after_copy_from(shape, [&](cudaArray_t array, void* memory) {
            return cuMemcpyAtoD(reinterpret_cast<CUdeviceptr>(memory), of_driver(array), x, size);
          }));
      say(shape.name + (" driver between " + name), after_copy_to(shape, [&](cudaArray_t array, void*) {
            return cuMemcpyAtoA(of_driver(array), x, driver_array_of(shape), 0, size);
          }));
    }
  }
}

// Copies of bytes that pass the end of a row.
PROBE(copies_across_rows) {
  const auto memory = reinterpret_cast<CUdeviceptr>(zeroed_memory());
  std::array<char, 64> host{};
  CUarray plane = driver_array_of(kPlane);
  ASK(cuMemcpyAtoH(host.data(), plane, 0, 24));
  ASK(cuMemcpyAtoD(memory, plane, 0, 24));
  ASK(cuMemcpyDtoA(plane, 0, memory, 24));
  ASK(cuMemcpyAtoA(plane, 0, driver_array_of(kPlane), 0, 24));
  ASK(cuMemcpyHtoA(plane, 99, host.data(), 0));
  for (const Shape& shape : {kLine, kPlane, kLines, kVolume.with({5, 2, 2})}) {
    for (const auto& [first, count] : {std::pair{0, 20}, {8, 32}, {0, 60}, {20, 4}, {24, 4}, {24, 24}}) {
      const std::size_t x = first;
      const std::size_t size = count;
      say(shape.name + (" " + text_of({x, size})), after_copy_to(shape, [&](cudaArray_t array, void* from) {
            return cudaMemcpyToArray(array, x, 0, from, size, cudaMemcpyDefault);
          }));
    }
  }
  say("between arrays", after_copy_to(kPlane, [&](cudaArray_t array, void*) {
        return cudaMemcpyArrayToArray(array, 4, 0, array_of(kPlane.with({3, 6, 0})), 8, 1, 44, cudaMemcpyDefault);
      }));
}

// These three have processes of their own, in case the runtime does not expect a pitch of 0.
PROBE(pitchless_driver_copies) {
  CUarray plane = driver_array_of(kPlane);
  ASK(try_driver_rows(plane, 99, 0, 0, 0));
  ASK(try_driver_rows(plane, 0, 8, 1, 0));
  ASK(try_driver_rows(plane, 0, 8, 2, 0));
}

PROBE(pitchless_empty_copies) {
  std::array<char, 4> host{};
  cudaArray_t plane = array_of(kPlane);
  ASK(cudaMemcpy2DToArray(plane, 0, 0, host.data(), 0, 0, 0, cudaMemcpyDefault));
  ASK(cudaMemcpy2DFromArray(host.data(), 0, plane, 0, 0, 0, 1, cudaMemcpyDefault));
}

PROBE(pitchless_boxes) {
  ASK(cudaMemset3D({zeroed_memory(), 0, 0, 0}, 0, {8, 1, 1}));
  ASK(try_box(array_of(kVolume), {}, {5, 1, 1}, 0, 0));
}

}  // namespace probes
