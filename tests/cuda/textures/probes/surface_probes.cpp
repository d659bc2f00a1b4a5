// Loads, stores and reductions on surfaces, inside and outside.
#include "texture_kit.hpp"

namespace probes {
namespace {

constexpr std::array kSurfaceShapes{kLine, kPlane, kVolume, kLines, kPlanes};

Image for_surface(const Shape& shape, Format format = kU32) {
  return Image(shape.with_flags(cudaArraySurfaceLoadStore), format);
}

// Up to one step outside along each axis, and in a layer that exists.
Operands random_place(const Shape& shape, int row_size, int access_size) {
  Operands operands = random_point(shape, /*is_normalised=*/false, 0);
  const std::vector<int> sizes = shape.sizes();
  operands[kX] = random_integer(-1, row_size / access_size + 1) * access_size;
  for (std::size_t axis = 1; axis < sizes.size(); ++axis) operands[kX + axis] = random_integer(-1, sizes[axis]);
  return operands;
}

std::string load_from(const Shape& shape, int size, const std::string& boundary) {
  const std::string start = "suld.b." + std::string(shape.geometry);
  const std::string address = ", " + address_in(shape) + ";";
  if (size < 4) {
    return start + (size == 1 ? ".b8." : ".b16.") + boundary + " {narrow}" + address + " cvt.u32.u16 r0, narrow;" +
           (size == 1 ? " and.b32 r0, r0, 255;" : "");
  }
  if (size == 4) return start + ".b32." + boundary + " {r0}" + address;
  return start + (size == 8 ? ".v2.b32." + boundary + " {r0, r1}" : ".v4.b32." + boundary + " {r0, r1, r2, r3}") +
         address;
}

void load_around(const std::string& name, const Image& image, const Shape& as, int size) {
  const auto row_size = static_cast<int>(image.shape.extent.width * image.format.size());
  for (const char* boundary : {"clamp", "zero"}) {
    run(image, image.surface(),
        {name + "." + std::to_string(size) + "." + boundary, load_from(as, size, boundary), 48,
         [&](int) { return random_place(as, row_size, size); }, (size + 3) / 4});
  }
}

// One thread, so that no two stores race.
void store_around(const Shape& shape, const std::string& name, const std::string& instruction) {
  const Image image = for_surface(shape);
  const cudaSurfaceObject_t surface = image.surface();
  const std::string code = "setp.ne.u32 p, t, 0; @p ret; " + instruction;
  for (int round = 0; round < 12; ++round) {
    const auto operands = [&](int) {
      Operands own = random_place(shape, 4 * static_cast<int>(shape.extent.width), 4);
      own[kOffsets] = random_word();
      return own;
    };
    run(image, surface, {name + "." + std::to_string(round), code, 1, operands, 0});
  }
  say(name, image.contents());
}

void load_at_byte(Word x, const std::string& boundary) {
  const Image image = for_surface(kPlane);
  run(image, image.surface(), {"load", load_from(kPlane, 4, boundary), 1, [&](int) { return Operands{0, x, 1}; }});
}

}  // namespace

PROBE(surface_loads) {
  for (const Shape& shape : kSurfaceShapes) load_around(shape.name, for_surface(shape), shape, 4);
  load_around("cube", for_surface(kCube), kPlanes.with(kCube.extent), 4);
  // The size of an access need not be that of a texel, nor divide a row.
  for (const Format& format : {kU8, kU16.times(2), kF32.times(4)}) {
    for (const int size : {1, 2, 4, 8, 16})
      load_around(format.full_name(), for_surface(kPlane.with({19, 2, 0}), format), kPlane.with({19, 2, 0}), size);
  }
  const Image layers = for_surface(kPlanes);
  for (const char* boundary : {"clamp", "zero"}) {
    run(layers, layers.surface(),
        {"missing_layers." + std::string(boundary), load_from(kPlanes, 4, boundary), 5, [](int thread) {
           return Operands{std::array<Word, 5>{2, 3, 0xffff, 0x1'0000, ~0U}[thread], 4, 1};
         }});
  }
}

// Whether a GPU reads all the bits of each coordinate.
PROBE(surface_far_loads) {
  const std::array<Word, 8> far{0x8000,     0x1'0000,    0x2'0000,    0x10'0000,
                                0x100'0000, 0x4000'0000, 0x8000'0000, 0xffff'0000};
  for (const Shape& shape : kSurfaceShapes) {
    const Image image = for_surface(shape);
    for (const std::string boundary : {"clamp", "zero"}) {
      run(image, image.surface(), {shape.name + ("." + boundary), load_from(shape, 4, boundary), 32, [&](int thread) {
                                     Operands own{1, 4, 1, 1};
                                     own[thread / 8] += far[thread % 8];
                                     return own;
                                   }});
    }
  }
}

PROBE(surface_stores) {
  for (const Shape& shape : kSurfaceShapes) {
    for (const std::string boundary : {"clamp", "zero"}) {
      store_around(shape, shape.name + ("." + boundary),
                   "sust.b." + (shape.geometry + (".b32." + boundary)) + " " + address_in(shape) + ", {a5};");
    }
  }
  for (const std::string form : {"add.1d.u32", "min.1d.s32", "max.1d.u32", "and.1d.b32", "or.1d.b32"})
    store_around(kLine, form, "sured.b." + form + ".clamp [h, {a1}], a5;");
}

PROBE(surface_without_its_flag) { load_around("plane", Image(kPlane, kU32), kPlane, 4); }

PROBE(fault_outside_a_surface) { load_at_byte(20, "trap"); }
PROBE(fault_misaligned_with_trap) { load_at_byte(6, "trap"); }
PROBE(fault_misaligned_with_clamp) { load_at_byte(6, "clamp"); }
PROBE(fault_misaligned_with_zero) { load_at_byte(6, "zero"); }

}  // namespace probes
