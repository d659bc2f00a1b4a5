#include "input/mutate/large_source.hpp"

#include <cmath>

#include "input/mutate/generate.hpp"

namespace warpdiff::input {

// Most results are round, since targets often assume that a size is a multiple of a tile.
std::uint64_t LargeSource::near(std::uint64_t largest) {
  constexpr unsigned kKeptBits = 6;
  const double share = std::exp2(-halvings_ * random_.fraction());
  if (share >= 1) return largest;
  const auto size = static_cast<std::uint64_t>(static_cast<double>(largest) * share);
  const unsigned width = std::bit_width(size);
  return width <= kKeptBits || random_.one_in(4) ? size : size & ~low_bits(width - kKeptBits);
}

void LargeSource::fill(const Domain& domain, const CaseProgress& /*progress*/, Value& value) {
  if (domain.shape == Shape::array) {
    const Sizes sizes = sizes_of(domain);
    insert_random(domain, 0, sizes.clamp(near(sizes.max)), random_, value);
    return finish_edits(domain, /*was_large=*/false, random_, value);
  }
  // Options are often listed in ascending order.
  const bool takes_largest = halvings_ == 0 || random_.one_in(2);
  if (domain.shape == Shape::choice && takes_largest) return take_option(domain, domain.option_count - 1, value);
  generate(domain, random_, value);
  const bool may_be_size = domain.shape == Shape::scalar && domain.low != nullptr && domain.type.components == 1 &&
                           is_integer(domain.type.scalar);
  if (!may_be_size || !(domain.is_size || takes_largest)) return;
  const Range range(domain, 0);
  value.set_component(0, range.clamp(near(range.high())));
}

}  // namespace warpdiff::input
