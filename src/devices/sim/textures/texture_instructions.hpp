// What the instructions on textures and those on surfaces share.
#pragma once

#include "devices/sim/decode/decoder.hpp"
#include "devices/sim/execute/warp.hpp"
#include "devices/sim/textures/sampling.hpp"

namespace warpdiff::sim {

void add_texture_opcodes(OpcodeTable& table);
void add_surface_opcodes(OpcodeTable& table);

// The registers of an operand such as [handle, {layer, x, y}]. Those that the geometry lacks hold 0.
struct TextureAddress {
  RegisterRef handle;
  RegisterRef layer;
  std::array<RegisterRef, 3> coordinates;
};

Geometry take_geometry(Decoder& decoder);
TextureAddress decode_texture_address(Decoder& decoder, const ptx::Operand& operand, Geometry geometry, bool is_float);

// Calls `visit(texture, lanes)` for each object that the lanes hold in op.registers[1]. A bad handle ends the launch.
void for_each_texture(const Op& op, Warp& warp, LaneMask lanes, bool is_surface,
                      const std::function<void(const Texture&, LaneMask)>& visit);

// Throws an Error unless CUDA defines an access of that geometry to the texture.
void require_geometry(const Op& op, const Warp& warp, const Texture& texture, Geometry geometry);

// For a case that may depend on what CUDA's manuals leave open.
void note_unspecified_texture_use(const Warp& warp, std::string_view what);

}  // namespace warpdiff::sim
