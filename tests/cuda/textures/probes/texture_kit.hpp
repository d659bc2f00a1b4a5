// What the probes of textures share. See ../../probes/probes.hpp. Each of these probes has a process of its own.
//
// An *experiment* runs one instruction in many threads, and prints every result in hexadecimal. Its texels and operands
// are the same on every machine. If TEXTURE_PROBE_INPUTS is set, the program prints those too, and the kernel.
//
// The simulator must report a finding for a probe whose name begins with `fault_`, and must refuse one whose name
// begins with `unmodelled_`. tests/e2e/textures/probes_test.cpp says how to record the answers after a change.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <functional>
#include <vector>

#include "../../driver/driver_kit.hpp"

namespace probes {

using Word = std::uint32_t;
using Words = std::vector<Word>;

inline Word bits(double value) { return std::bit_cast<Word>(static_cast<float>(value)); }

// A few floats away from `value`.
Word bits_near(double value);

// The next of a fixed sequence. Each call needs a statement of its own, since compilers order operands differently.
Word random_word();
// From `least` to `most`, inclusive.
int random_integer(int least, int most);
// From `least` up to `most`.
double random_real(double least, double most);

struct Format {
  const char* name;
  cudaChannelFormatKind kind;
  int width;  // of a channel, in bits
  int channels = 1;

  Format times(int count) const { return {name, kind, width, count}; }
  std::string full_name() const { return name + ("x" + std::to_string(channels)); }
  std::size_t size() const { return static_cast<std::size_t>(width / 8) * channels; }
  cudaChannelFormatDesc description() const {
    return {width, channels > 1 ? width : 0, channels > 2 ? width : 0, channels > 3 ? width : 0, kind};
  }
  bool is_float() const { return kind == cudaChannelFormatKindFloat; }
  bool is_narrow_integer() const { return !is_float() && width < 32; }
};
constexpr Format kU8{"u8", cudaChannelFormatKindUnsigned, 8};
constexpr Format kS8{"s8", cudaChannelFormatKindSigned, 8};
constexpr Format kU16{"u16", cudaChannelFormatKindUnsigned, 16};
constexpr Format kS16{"s16", cudaChannelFormatKindSigned, 16};
constexpr Format kU32{"u32", cudaChannelFormatKindUnsigned, 32};
constexpr Format kS32{"s32", cudaChannelFormatKindSigned, 32};
constexpr Format kF16{"f16", cudaChannelFormatKindFloat, 16};
constexpr Format kF32{"f32", cudaChannelFormatKindFloat, 32};
constexpr std::array kFormats{kU8, kS8, kU16, kS16, kU32, kS32, kF16, kF32};

struct Shape {
  const char* name;
  const char* geometry;  // the modifier of an instruction
  cudaExtent extent;
  unsigned flags = 0;
  cudaResourceType memory = cudaResourceTypeArray;
  unsigned levels = 1;

  Shape with(cudaExtent other) const { return {name, geometry, other, flags, memory, levels}; }
  Shape with_flags(unsigned more) const { return {name, geometry, extent, flags | more, memory, levels}; }
  Shape with_levels(unsigned count) const {
    return {name, geometry, extent, flags, cudaResourceTypeMipmappedArray, count};
  }
  bool is_cube() const { return (flags & cudaArrayCubemap) != 0; }
  bool is_layered() const { return (flags & cudaArrayLayered) != 0; }
  int layers() const { return static_cast<int>(extent.depth / (is_cube() ? 6 : 1)); }
  // The sizes along which a fetch has coordinates.
  std::vector<int> sizes() const;
};
constexpr Shape kLinear{"linear", "1d", {37, 0, 0}, 0, cudaResourceTypeLinear};
constexpr Shape kPitched{"pitched", "2d", {5, 3, 0}, 0, cudaResourceTypePitch2D};
constexpr Shape kLine{"line", "1d", {5, 0, 0}};
constexpr Shape kPlane{"plane", "2d", {5, 3, 0}};
constexpr Shape kVolume{"volume", "3d", {5, 3, 7}};
constexpr Shape kLines{"lines", "a1d", {5, 0, 3}, cudaArrayLayered};
constexpr Shape kPlanes{"planes", "a2d", {5, 3, 3}, cudaArrayLayered};
constexpr Shape kCube{"cube", "cube", {4, 4, 6}, cudaArrayCubemap};
constexpr Shape kCubes{"cubes", "acube", {4, 4, 12}, cudaArrayCubemap | cudaArrayLayered};

struct TexelPlace {
  std::size_t x, y, z;
  unsigned level;
  int channel;
};
// Gives the bits of one channel.
using Texels = std::function<Word(const TexelPlace&)>;

// Any integers, or floats from -1 to 1.
Texels random_texels(Format format);

// Each texel is 1 more than its index.
Texels numbered_texels();

// Memory with texels in it. It lasts until the process ends.
struct Image {
  Image(Shape shape, Format format, const Texels& texels);
  explicit Image(Shape shape, Format format = kF32) : Image(shape, format, random_texels(format)) {}

  cudaTextureObject_t texture(const cudaTextureDesc& sampling, const cudaResourceViewDesc* view = nullptr) const;
  cudaSurfaceObject_t surface() const;
  // What the array holds now, in hexadecimal.
  std::string contents() const;

  Shape shape;
  Format format;
  cudaResourceDesc resource{};
  Words channels;  // as they were written: level by level, and in the order of memory
};

inline cudaArray_t array_of(const Shape& shape, Format format = kF32) {
  return Image(shape, format).resource.res.array.array;
}
inline CUarray driver_array_of(const Shape& shape) { return reinterpret_cast<CUarray>(array_of(shape)); }
// 4 MiB of device memory.
char* zeroed_memory();

// In decimal, with spaces between them.
std::string text_of(std::initializer_list<std::size_t> numbers);

// Narrow integers are read as floats if the filter needs that.
cudaTextureDesc sampling_of(cudaTextureFilterMode filter, cudaTextureAddressMode mode = cudaAddressModeClamp,
                            bool is_normalised = false, Format format = kF32);

// The registers a0 to a11 of one thread. A layer is in a0, coordinates from a1, a level in a4, offsets or data from a5.
using Operands = std::array<Word, 12>;
constexpr int kLayer = 0, kX = 1, kLevel = 4, kOffsets = 5;

struct Experiment {
  std::string name;
  std::string code;  // PTX, which has the handle in h and leaves its results in r0 to r3
  int threads;
  std::function<Operands(int thread)> operands;
  int results = 1;  // how many of the four are printed
};

// Prints what an experiment starts from, if TEXTURE_PROBE_INPUTS is set.
void say_input(const std::string& name, const Words& words);

void run(const Image& image, unsigned long long object, const Experiment& experiment);

// "[h, {a0, a1}]", for example.
std::string address_in(const Shape& shape);
// `opcode` may have modifiers, such as "tex.level". `more` holds the operands after the address.
std::string fetch_from(const Shape& shape, const std::string& opcode = "tex", const std::string& more = "",
                       const char* coordinates = "f32");

// The operand of offsets, for `more`.
const char* offsets_in(const Shape& shape);

// A layer, and a point up to `reach` times the size outside the image, but not near the edge of a texel.
Operands random_point(const Shape& shape, bool is_normalised, int reach);

}  // namespace probes
