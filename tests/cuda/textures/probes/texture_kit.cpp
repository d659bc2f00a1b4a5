#include "texture_kit.hpp"

#include <algorithm>
#include <cstring>

namespace probes {
namespace {

std::string in_hexadecimal(const Words& words) {
  std::string text;
  for (const Word word : words) {
    std::array<char, 12> digits{};
    std::snprintf(digits.data(), digits.size(), " %x", word);
    text += digits.data();
  }
  return text;
}

bool prints_inputs() { return std::getenv("TEXTURE_PROBE_INPUTS") != nullptr; }

// Of a level, with 1 along the axes that the shape lacks.
cudaExtent extent_of_level(const Shape& shape, unsigned level) {
  const auto shrunk = [](std::size_t size, unsigned times) { return std::max<std::size_t>(size >> times, 1); };
  return {shrunk(shape.extent.width, level), shrunk(shape.extent.height, level),
          shrunk(shape.extent.depth, shape.is_cube() || shape.is_layered() ? 0 : level)};
}

// Appends the level's channels to the image's, and returns their bytes.
std::string make_level(Image& image, unsigned level, const Texels& texels) {
  const auto [width, height, depth] = extent_of_level(image.shape, level);
  std::string bytes;
  for (std::size_t index = 0; index < width * height * depth; ++index) {
    for (int channel = 0; channel < image.format.channels; ++channel) {
      const Word word = texels({index % width, index / width % height, index / width / height, level, channel});
      image.channels.push_back(word & ~0U >> (32 - image.format.width));
      bytes.append(reinterpret_cast<const char*>(&word), image.format.width / 8);
    }
  }
  return bytes;
}

void fill_array(Image& image, cudaArray_t array, unsigned level, const Texels& texels) {
  std::string bytes = make_level(image, level, texels);
  const cudaExtent extent = extent_of_level(image.shape, level);
  const cudaMemcpy3DParms copy{
      .srcPtr = {bytes.data(), extent.width * image.format.size(), extent.width, extent.height},
      .dstArray = array,
      .extent = extent,
      .kind = cudaMemcpyHostToDevice};
  MUST(cudaMemcpy3D(&copy));
}

void make_plain_memory(Image& image, const Texels& texels) {
  const cudaExtent extent = extent_of_level(image.shape, 0);
  const std::size_t row = extent.width * image.format.size();
  void* memory = nullptr;
  std::size_t pitch = 0;
  MUST(cudaMallocPitch(&memory, &pitch, row, extent.height));
  MUST(cudaMemcpy2D(memory, pitch, make_level(image, 0, texels).data(), row, row, extent.height, cudaMemcpyDefault));
  if (image.shape.memory == cudaResourceTypeLinear) {
    image.resource.res.linear = {memory, image.format.description(), row};
  } else {
    image.resource.res.pitch2D = {memory, image.format.description(), extent.width, extent.height, pitch};
  }
}

// On one line.
std::string kernel_around(const std::string& code) {
  return ".version 8.0 .target sm_80 .address_size 64 "
         ".visible .entry experiment(.param .b64 object, .param .b64 operands, .param .b64 results) { "
         ".reg .b64 h, in, out; .reg .b32 t, block, a<12>, r<4>; .reg .b16 narrow; .reg .pred p; "
         "ld.param.b64 h, [object]; ld.param.b64 in, [operands]; ld.param.b64 out, [results]; "
         "mov.u32 t, %tid.x; mov.u32 block, %ctaid.x; mad.lo.u32 t, block, 32, t; "
         "mad.wide.u32 in, t, 48, in; mad.wide.u32 out, t, 16, out; ld.global.v4.b32 {a0, a1, a2, a3}, [in]; "
         "ld.global.v4.b32 {a4, a5, a6, a7}, [in+16]; ld.global.v4.b32 {a8, a9, a10, a11}, [in+32]; "
         "mov.b32 r0, 0; mov.b32 r1, 0; mov.b32 r2, 0; mov.b32 r3, 0; " +
         code + " st.global.v4.b32 [out], {r0, r1, r2, r3}; ret; }";
}

CUfunction function_of(const std::string& code) {
  static std::map<std::string, CUfunction> functions;
  CUfunction& function = functions[code];
  if (function != nullptr) return function;
  std::string text = kernel_around(code);
  for (const char* directive : {" .target", " .address_size", " .visible"}) text[text.find(directive)] = '\n';
  CUmodule module = nullptr;
  MUST(cuModuleLoadData(&module, text.c_str()));
  if (module != nullptr) MUST(cuModuleGetFunction(&function, module, "experiment"));
  return function;
}

// A direction that is not near the edge of a face, or of a texel on it.
void put_random_direction(Operands& operands, int size) {
  const double length = random_real(0.5, 8);
  const int major = random_integer(0, 2);
  for (int axis = 0; axis < 3; ++axis) {
    const double on_face = (random_integer(0, 16 * size - 1) + 0.5) / (8 * size) - 1;
    const double sign = on_face < 0 ? -1 : 1;
    operands[kX + axis] = bits(length * (axis == major ? sign : on_face));
  }
}

}  // namespace

Word random_word() {
  static std::uint64_t state = 1;
  state = state * 6364136223846793005 + 1442695040888963407;
  return state >> 32;
}

int random_integer(int least, int most) {
  return least + static_cast<int>(std::uint64_t{random_word()} * (most - least + 1) >> 32);
}

double random_real(double least, double most) { return least + (most - least) * (random_word() / 0x1p32); }

Word bits_near(double value) { return bits(value) + (value == 0 ? 0 : random_integer(-3, 3)); }

std::vector<int> Shape::sizes() const {
  std::vector<int> sizes{static_cast<int>(extent.width)};
  if (extent.height != 0) sizes.push_back(static_cast<int>(extent.height));
  if (extent.depth != 0 && !is_cube() && !is_layered()) sizes.push_back(static_cast<int>(extent.depth));
  return sizes;
}

Texels random_texels(Format format) {
  return [format](const TexelPlace&) {
    if (!format.is_float()) return random_word();
    if (format.width == 32) return bits(random_real(-1, 1));
    const Word sign_and_fraction = random_word() & 0x83ff;
    return sign_and_fraction | random_integer(9, 14) << 10;
  };
}

Texels numbered_texels() {
  return [count = 0](const TexelPlace&) mutable { return bits(++count); };
}

Image::Image(Shape shape, Format format, const Texels& texels) : shape(shape), format(format) {
  const cudaChannelFormatDesc description = format.description();
  resource.resType = shape.memory;
  if (shape.memory == cudaResourceTypeArray) {
    MUST(cudaMalloc3DArray(&resource.res.array.array, &description, shape.extent, shape.flags));
    fill_array(*this, resource.res.array.array, 0, texels);
  } else if (shape.memory == cudaResourceTypeMipmappedArray) {
    MUST(cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &description, shape.extent, shape.levels, shape.flags));
    for (unsigned level = 0; level < shape.levels; ++level) {
      cudaArray_t array = nullptr;
      MUST(cudaGetMipmappedArrayLevel(&array, resource.res.mipmap.mipmap, level));
      fill_array(*this, array, level, texels);
    }
  } else {
    make_plain_memory(*this, texels);
  }
}

cudaTextureObject_t Image::texture(const cudaTextureDesc& sampling, const cudaResourceViewDesc* view) const {
  cudaTextureObject_t object = 0;
  MUST(cudaCreateTextureObject(&object, &resource, &sampling, view));
  return object;
}

cudaSurfaceObject_t Image::surface() const {
  cudaSurfaceObject_t object = 0;
  MUST(cudaCreateSurfaceObject(&object, &resource));
  return object;
}

std::string Image::contents() const {
  const cudaExtent extent = extent_of_level(shape, 0);
  const std::size_t row = extent.width * format.size();
  Words words((row * extent.height * extent.depth + 3) / 4);
  const cudaMemcpy3DParms copy{.srcArray = resource.res.array.array,
                               .dstPtr = {words.data(), row, extent.width, extent.height},
                               .extent = extent,
                               .kind = cudaMemcpyDeviceToHost};
  MUST(cudaMemcpy3D(&copy));
  return "bits" + in_hexadecimal(words);
}

char* zeroed_memory() {
  MUST(cudaFree(nullptr));
  return reinterpret_cast<char*>(device_memory(1 << 22));
}

std::string text_of(std::initializer_list<std::size_t> numbers) {
  std::string text;
  for (const std::size_t number : numbers) text += (text.empty() ? "" : " ") + std::to_string(number);
  return text;
}

cudaTextureDesc sampling_of(cudaTextureFilterMode filter, cudaTextureAddressMode mode, bool is_normalised,
                            Format format) {
  const bool needs_floats = filter == cudaFilterModeLinear && format.is_narrow_integer();
  return {.addressMode = {mode, mode, mode},
          .filterMode = filter,
          .readMode = needs_floats ? cudaReadModeNormalizedFloat : cudaReadModeElementType,
          .normalizedCoords = is_normalised ? 1 : 0};
}

void say_input(const std::string& name, const Words& words) {
  if (prints_inputs()) say(name, "input" + in_hexadecimal(words));
}

void run(const Image& image, unsigned long long object, const Experiment& experiment) {
  constexpr std::size_t kBlock = 32;
  const std::size_t threads = (experiment.threads + kBlock - 1) / kBlock * kBlock;
  Words operands;
  for (int thread = 0; thread < experiment.threads; ++thread) {
    const Operands own = experiment.operands(thread);
    operands.insert(operands.end(), own.begin(), own.end());
  }
  if (prints_inputs()) say(experiment.name + ".kernel", "input " + kernel_around(experiment.code));
  say_input(experiment.name + ".texels", image.channels);
  say_input(experiment.name + ".operands", operands);
  operands.resize(threads * std::tuple_size_v<Operands>);
  CUfunction function = function_of(experiment.code);
  // A launch without its object could fault, and the later experiments would be lost.
  if (object == 0 || function == nullptr) return say(experiment.name, "failed to start");
  Words all(4 * threads);
  void* in = nullptr;
  void* out = nullptr;
  MUST(cudaMalloc(&in, operands.size() * sizeof(Word)));
  MUST(cudaMalloc(&out, all.size() * sizeof(Word)));
  MUST(cudaMemcpy(in, operands.data(), operands.size() * sizeof(Word), cudaMemcpyDefault));
  std::array<void*, 3> arguments{&object, &in, &out};
  MUST(cuLaunchKernel(function, threads / kBlock, 1, 1, kBlock, 1, 1, 0, nullptr, arguments.data(), nullptr));
  if (const cudaError_t error = cudaDeviceSynchronize(); error != cudaSuccess) return say(experiment.name, error);
  MUST(cudaMemcpy(all.data(), out, all.size() * sizeof(Word), cudaMemcpyDefault));
  MUST(cudaFree(in));
  MUST(cudaFree(out));
  Words kept;
  for (auto first = all.begin(); first != all.begin() + 4L * experiment.threads; first += 4)
    kept.insert(kept.end(), first, first + experiment.results);
  say(experiment.name, "bits" + in_hexadecimal(kept));
}

std::string address_in(const Shape& shape) {
  const std::size_t axes = shape.is_cube() ? 3 : shape.sizes().size();
  std::string vector = shape.is_layered() ? "a0, a1" : "a1";
  if (axes > 1) vector += ", a2";
  if (axes > 2) vector += ", a3";
  if (axes + (shape.is_layered() ? 1 : 0) == 3) vector += ", a1";  // a vector has four elements, and this is ignored
  return "[h, {" + vector + "}]";
}

std::string fetch_from(const Shape& shape, const std::string& opcode, const std::string& more,
                       const char* coordinates) {
  return opcode + "." + shape.geometry + ".v4.f32." + coordinates + " {r0, r1, r2, r3}, " + address_in(shape) + more +
         ";";
}

const char* offsets_in(const Shape& shape) {
  return std::array{", {a5}", ", {a5, a6}", ", {a5, a6, a7, a7}"}[shape.sizes().size() - 1];
}

Operands random_point(const Shape& shape, bool is_normalised, int reach) {
  Operands operands{};
  if (shape.is_layered()) operands[kLayer] = random_integer(0, shape.layers() - 1);
  const std::vector<int> sizes = shape.sizes();
  if (shape.is_cube()) {
    put_random_direction(operands, sizes[0]);
    return operands;
  }
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    // Most coordinates lie inside, or few points would have all of theirs there.
    const int outside = random_integer(0, 2) == 0 ? reach * sizes[axis] : 0;
    const int texel = random_integer(-outside, sizes[axis] + outside - 1);
    const double position = texel + random_real(0.02, 0.98);
    operands[kX + axis] = bits(is_normalised ? position / sizes[axis] : position);
  }
  return operands;
}

}  // namespace probes
