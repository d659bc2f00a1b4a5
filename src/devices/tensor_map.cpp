#include "devices/tensor_map.hpp"

#include <fmt/format.h>

#include <cstring>

#include "support/bytes.hpp"

namespace warpdiff::devices {
namespace {

unsigned address_alignment(const TensorMap& map) { return map.interleave == CU_TENSOR_MAP_INTERLEAVE_32B ? 32 : 16; }

std::optional<std::string> fault_of_modes(const TensorMap& map) {
  if (map.last_dimension >= TensorMap::kMaxRank || map.element > TensorElement::tf32_ftz ||
      map.interleave > CU_TENSOR_MAP_INTERLEAVE_32B || map.swizzle > CU_TENSOR_MAP_SWIZZLE_128B ||
      map.fill > CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA) {
    return "it has no valid rank, type or layout";
  }
  if (map.fill != CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE && map.element < TensorElement::f16)
    return "it fills integers with NaN";
  if (map.interleave != CU_TENSOR_MAP_INTERLEAVE_NONE && map.last_dimension < 2)
    return "it interleaves fewer than 3 dimensions";
  if (map.interleave == CU_TENSOR_MAP_INTERLEAVE_32B && map.swizzle != CU_TENSOR_MAP_SWIZZLE_32B)
    return "it interleaves 32 bytes without the swizzle of 32 bytes";
  return std::nullopt;
}

std::optional<std::string> fault_of_dimension(const TensorMap& map, unsigned dimension) {
  constexpr std::uint32_t kLargestBox = 256;
  constexpr std::uint32_t kLargestStep = 8;
  constexpr std::uint64_t kStrideLimit = std::uint64_t{1} << 40;
  if (map.box[dimension] == 0 || map.box[dimension] > kLargestBox)
    return fmt::format("its box has {} elements in dimension {}", map.box[dimension], dimension);
  if (map.steps[dimension] == 0 || map.steps[dimension] > kLargestStep)
    return fmt::format("its element stride in dimension {} is {}", dimension, map.steps[dimension]);
  const std::uint64_t stride = dimension > 0 ? map.strides[dimension - 1] : 0;
  if (stride % address_alignment(map) != 0 || stride >= kStrideLimit) {
    return fmt::format("its stride in dimension {} is {}, which is not a multiple of {} below 2^40", dimension, stride,
                       address_alignment(map));
  }
  return std::nullopt;
}

// It must fit the shared memory of a multiprocessor.
bool has_small_enough_box(const TensorMap& map) {
  constexpr std::uint64_t kMostBytes = 228 << 10;
  std::uint64_t bytes = map.element_bytes();
  for (unsigned dimension = 0; dimension <= map.last_dimension; ++dimension)
    bytes *= map.box[dimension] / map.steps[dimension];
  return bytes <= kMostBytes;
}

CUresult store_if_valid(CUtensorMap* place, const TensorMap& map) {
  if (fault_of(map) || !has_small_enough_box(map)) return CUDA_ERROR_INVALID_VALUE;
  std::memcpy(static_cast<void*>(place), &map, sizeof map);
  return CUDA_SUCCESS;
}

}  // namespace

unsigned TensorMap::element_bytes() const {
  constexpr std::array<unsigned, 13> kBytes{1, 2, 4, 4, 8, 8, 2, 4, 4, 8, 2, 4, 4};
  return kBytes.at(static_cast<std::size_t>(element));
}

std::optional<std::string> fault_of(const TensorMap& map) {
  if (auto fault = fault_of_modes(map)) return fault;
  if (map.address % address_alignment(map) != 0)
    return fmt::format("its address is not a multiple of {}", address_alignment(map));
  for (unsigned dimension = 0; dimension <= map.last_dimension; ++dimension) {
    if (auto fault = fault_of_dimension(map, dimension)) return fault;
  }
  if (map.interleave != CU_TENSOR_MAP_INTERLEAVE_NONE) return std::nullopt;
  const unsigned row = map.box[0] * map.element_bytes();
  if (row % 16 != 0) return fmt::format("a row of its box has {} bytes, which is not a multiple of 16", row);
  if (map.swizzle != CU_TENSOR_MAP_SWIZZLE_NONE && row > map.swizzle_bytes())
    return fmt::format("a row of its box has {} bytes, and its swizzle only {}", row, map.swizzle_bytes());
  return std::nullopt;
}

CUresult encode_tiled(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* address,
                      const cuuint64_t* sizes, const cuuint64_t* strides, const cuuint32_t* box,
                      const cuuint32_t* steps, CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                      CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  using enum TensorElement;
  constexpr std::array kByDriverType{u8, u16, u32, s32, u64, s64, f16, f32, f64, bf16, f32_ftz, tf32, tf32_ftz};
  constexpr std::uint64_t kLargestSize = std::uint64_t{1} << 32;
  if (map == nullptr || static_cast<unsigned>(type) >= kByDriverType.size() || rank == 0 ||
      rank > TensorMap::kMaxRank || sizes == nullptr || strides == nullptr || box == nullptr || steps == nullptr ||
      static_cast<unsigned>(promotion) > CU_TENSOR_MAP_L2_PROMOTION_L2_256B) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  TensorMap encoded{.address = reinterpret_cast<std::uint64_t>(address),
                    .last_dimension = rank - 1,
                    .element = kByDriverType[type],
                    .interleave = interleave,
                    .swizzle = swizzle,
                    .fill = fill};
  encoded.sizes = encoded.box = encoded.steps = {1, 1, 1, 1, 1};  // in case tensormap.replace raises the rank
  for (unsigned dimension = 0; dimension < rank; ++dimension) {
    if (sizes[dimension] == 0 || sizes[dimension] > kLargestSize) return CUDA_ERROR_INVALID_VALUE;
    encoded.sizes[dimension] = static_cast<std::uint32_t>(sizes[dimension]);
    encoded.box[dimension] = box[dimension];
    encoded.steps[dimension] = steps[dimension];
    if (dimension > 0) encoded.strides[dimension - 1] = strides[dimension - 1];
  }
  return store_if_valid(map, encoded);
}

CUresult replace_address(CUtensorMap* map, void* address) {
  if (map == nullptr) return CUDA_ERROR_INVALID_VALUE;
  auto changed = load_unaligned<TensorMap>(map);
  changed.address = reinterpret_cast<std::uint64_t>(address);
  return store_if_valid(map, changed);
}

}  // namespace warpdiff::devices
