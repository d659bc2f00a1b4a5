#include "devices/sim/textures/texture_instructions.hpp"

#include <fmt/format.h>

#include "results/findings/source_place.hpp"

namespace warpdiff::sim {
namespace {

std::string describe_bad_handle(std::uint64_t handle, bool wants_surface) {
  const TextureTable& table = TextureTable::instance();
  const char* wanted = wants_surface ? "surface" : "texture";
  if (table.find(handle) != nullptr)
    return fmt::format("a {} object is used as a {}", wants_surface ? "texture" : "surface", wanted);
  if (table.has_given_out(handle)) return fmt::format("a {} object is used after it was destroyed", wanted);
  return fmt::format("{:#x} is used as a {} object, but no call has created that", handle, wanted);
}

std::string_view describe_kind_of(const Texture& texture) {
  const devices::Image& image = texture.image();
  if (texture.is_over_linear_memory) return "linear memory";
  if (image.is_cubemap()) return image.is_layered() ? "a layered cubemap" : "a cubemap";
  if (image.is_layered()) return image.height != 0 ? "a layered 2D array" : "a layered 1D array";
  if (image.depth != 0) return "a 3D array";
  return image.height != 0 ? "2D memory" : "a 1D array";
}

}  // namespace

Geometry take_geometry(Decoder& decoder) {
  return static_cast<Geometry>(decoder.expect_one_of({"1d", "2d", "3d", "a1d", "a2d", "cube", "acube"}));
}

TextureAddress decode_texture_address(Decoder& decoder, const ptx::Operand& operand, Geometry geometry, bool is_float) {
  if (operand.kind != ptx::Operand::kAddress || operand.items.size() != 2) throw Error("a separate sampler");
  const ptx::Operand& vector = operand.items[1];
  std::span items = vector.kind == ptx::Operand::kVector ? std::span(vector.items) : std::span(&vector, 1);
  const unsigned count = is_cube(geometry) ? 3 : axes_of(geometry);
  if (items.size() < count + (has_layers(geometry) ? 1 : 0)) throw Error("these coordinates");
  if (decoder.symbols().find_storage(operand.items[0].name) != nullptr) throw Error("texture and surface references");
  const RegisterRef zero = decoder.symbols().constant(0, 4);
  TextureAddress address{
      .handle = decoder.source(operand.items[0], 8), .layer = zero, .coordinates = {zero, zero, zero}};
  if (has_layers(geometry)) {
    address.layer = decoder.source(items.front(), 4);
    items = items.subspan(1);
  }
  for (unsigned axis = 0; axis < count; ++axis) address.coordinates[axis] = decoder.source(items[axis], 4, is_float);
  return address;
}

void for_each_texture(const Op& op, Warp& warp, LaneMask lanes, bool is_surface,
                      const std::function<void(const Texture&, LaneMask)>& visit) {
  const auto* handles = warp.values<std::uint64_t>(op.registers[1]);
  while (lanes != 0) {
    const unsigned first = std::countr_zero(lanes);
    const Texture* texture = TextureTable::instance().find(handles[first]);
    if (texture == nullptr || texture->is_surface != is_surface)
      return warp.stop_illegal(op, first, describe_bad_handle(handles[first], is_surface));
    const LaneMask alike = lanes & lanes_where([&](unsigned lane) { return handles[lane] == handles[first]; });
    visit(*texture, alike);
    lanes &= ~alike;
  }
}

void require_geometry(const Op& op, const Warp& warp, const Texture& texture, Geometry geometry) {
  const devices::Image& image = texture.image();
  // A surface sees the faces of cubes as layers.
  const bool is_cube_as_seen = image.is_cubemap() && !texture.is_surface;
  const bool is_layered_as_seen = image.is_layered() || image.is_cubemap() != is_cube_as_seen;
  const bool covers_axes = (axes_of(geometry) >= 2 || image.rows() == 1) &&
                           (axes_of(geometry) == 3 || image.slices() == 1 || image.is_layered() || image.is_cubemap());
  const bool fits_memory =
      !texture.is_over_linear_memory || (geometry == Geometry::line && op.instruction->modifiers.back() == "s32");
  if (is_cube(geometry) == is_cube_as_seen && has_layers(geometry) == is_layered_as_seen && covers_axes && fits_memory)
    return;
  throw Error("unsupported: {} at {} on an object over {}; CUDA does not define its result", op.instruction->spelling(),
              describe_position(warp.state().kernel.place_of(op)), describe_kind_of(texture));
}

void note_unspecified_texture_use(const Warp& warp, std::string_view what) {
  warp.state().case_state->result.note_unchecked(
      "texture-unspecified", fmt::format("{}; CUDA does not say what that gives, and a GPU may differ", what));
}

}  // namespace warpdiff::sim
