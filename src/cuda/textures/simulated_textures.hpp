// What a GPU's driver does with the modes and the view of a new texture object, for the simulator.
#pragma once

#include "cuda/textures/texture_objects.hpp"
#include "devices/sim/textures/texture_table.hpp"

namespace warpdiff::cuda_api {

// `texture` has the levels of the object's resource, and is restricted to its view. Returns the driver's error.
// Throws an Error for what the simulator does not model.
cudaError_t prepare_simulated_texture(Session& session, const TextureObject& object, sim::Texture& texture);

}  // namespace warpdiff::cuda_api
