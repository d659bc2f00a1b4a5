#include "devices/sim/textures/mipmap_levels.hpp"

#include <bit>
#include <cmath>

#include "support/error.hpp"

namespace warpdiff::sim {
namespace {

int steps_of_level(float level) {
  constexpr float kPastAllLevels = 1 << 10;
  return std::isnan(level) ? 0 : static_cast<int>(std::clamp(level, -kPastAllLevels, kPastAllLevels) * kWeightSteps);
}

// With anisotropy, a GPU blends two levels only near the middle between them, unless the texture forbids that. How
// near depends on maxAnisotropy, and is recorded for two of its values.
MipmapLevel with_trilinear_optimization(const Texture& texture, int steps) {
  const unsigned anisotropy = texture.sampling.maxAnisotropy;
  const int fraction = steps % kWeightSteps;
  if (fraction <= 0 || anisotropy <= 1 || texture.has(CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION)) return {steps};
  if (anisotropy != 2 && anisotropy != 8) {
    throw Error(
        "unsupported on the simulator: a fetch between two levels with a maxAnisotropy of {}, unless the texture sets "
        "disableTrilinearOptimization",
        anisotropy);
  }
  const int steeper = anisotropy == 2 ? fraction * 3 / 2 - 63 : fraction * 2 - 128;
  return {.steps = steps - fraction + std::clamp(steeper, 0, kWeightSteps), .is_approximate = anisotropy == 2};
}

}  // namespace

MipmapLevel mipmap_level_of(const Texture& texture, FetchForm form, const FetchOperands& operands) {
  const CUDA_TEXTURE_DESC& sampling = texture.sampling;
  if (form.kind == FetchForm::kWithGradients && (texture.levels.size() > 1 || sampling.maxAnisotropy > 1))
    throw Error("unsupported on the simulator: a fetch with gradients from a mipmapped or anisotropic texture");
  if (texture.levels.size() == 1 || form.kind == FetchForm::kGather) return {};
  // ptxas gives a fetch without a level one that is far below the first.
  const float wanted = form.kind == FetchForm::kAtLevel ? std::bit_cast<float>(operands.level) : -32;
  constexpr float kLargestBias = 15;
  const float bias = std::clamp(sampling.mipmapLevelBias, -kLargestBias, kLargestBias);
  const bool blends = sampling.mipmapFilterMode == CU_TR_FILTER_MODE_LINEAR;
  MipmapLevel level{steps_of_level(wanted) + steps_of_level(bias)};
  if (blends) level = with_trilinear_optimization(texture, level.steps);
  level.steps = std::min(level.steps, steps_of_level(sampling.maxMipmapLevelClamp));
  level.steps = std::max(level.steps, steps_of_level(sampling.minMipmapLevelClamp));
  level.steps = std::clamp(level.steps, 0, static_cast<int>(texture.levels.size() - 1) * kWeightSteps);
  if (!blends) level.steps = (level.steps + kWeightSteps / 2) / kWeightSteps * kWeightSteps;
  return level;
}

}  // namespace warpdiff::sim
