#include <algorithm>
#include <array>
#include <map>

#include "float_layout.hpp"
#include "forms.hpp"
#include "support/random.hpp"

namespace warpdiff::hardware {
namespace {

Words float_edges(FloatLayout layout) {
  const std::uint64_t normal = 1ULL << layout.fraction_bits;
  const std::uint64_t one = layout.power_of_two(0);
  const std::uint64_t infinity = layout.infinity();
  Words edges;
  for (const std::uint64_t magnitude : Words{0, 1, normal / 2, normal - 1, normal, normal + 1, one - normal, one - 2,
                                             one - 1, one, one + 1, one + normal / 2, one + normal + normal / 4,
                                             layout.power_of_two(-1 - static_cast<int>(layout.fraction_bits)),
                                             infinity - normal, infinity - 1, infinity}) {
    edges.insert(edges.end(), {magnitude, magnitude | layout.sign()});
  }
  // Quiet and signalling NaNs, with payloads that tell them apart.
  edges.insert(edges.end(), {infinity + normal / 2, infinity + 1, (infinity + normal / 2 + normal / 8) | layout.sign(),
                             (infinity + normal / 4 + 2) | layout.sign(), layout.sign() - 1});
  return edges;
}

Words edges_of(std::string_view type) {
  if (type == "pred") return {0, 1};
  if (type == "count") return {0, 1, 7, 15, 16, 17, 31, 32, 33, 63, 64, 65, 255, 256, 260, 0x80000000, 0xffffffff};
  if (type == "offset") return {0, 1, 2, 31, 32, 33, ~0ULL, -2ULL, -32ULL, -33ULL, 0x7fffffff, 0x80000001};
  if (const auto layout = layout_of(type)) return float_edges(*layout);
  Words edges{0, 1, 2, 3, ~0ULL, ~1ULL};
  for (const unsigned width : {8, 16, 24, 32, 64}) {
    if (width > register_width(type)) break;
    edges.insert(edges.end(), {low_bits(width - 1), 1ULL << (width - 1), ~low_bits(width - 1), low_bits(width)});
  }
  return edges;
}

// Runs of zeros or ones at the low end make exact results, ties and near-ties common.
std::uint64_t random_bits(Random& random, unsigned width) {
  const std::uint64_t bits = random.next() & low_bits(width);
  const std::uint64_t tail = low_bits(random.up_to(width));
  switch (random.below(6)) {
    case 0: return bits | tail;
    case 1: return (bits & ~tail) | 1;
    case 2:
    case 3: return bits & ~tail;
    default: return bits;
  }
}

// Most values are near 1, where sums cancel and round, or near the end of the range of an integer type or a narrower
// float type.
std::uint64_t random_float(Random& random, FloatLayout layout) {
  constexpr std::array kLimits{-149, -133, -126, -24, -16, -14, -9, -6, 7, 8, 15, 16, 31, 32, 63, 64, 127};
  const auto near = [&](int center, int reach) {
    return center - reach + static_cast<int>(random.up_to(2ULL * reach));
  };
  const std::uint64_t kind = random.below(8);
  int exponent = 0;
  if (kind < 4) {
    exponent = near(0, 3);
  } else if (kind < 7) {
    exponent = near(random.pick(kLimits), 1);
  } else {
    exponent = near(0, layout.bias());
  }
  const std::uint64_t sign = random.one_in(2) ? layout.sign() : 0;
  return sign | layout.power_of_two(std::clamp(exponent, -layout.bias(), layout.bias())) |
         random_bits(random, layout.fraction_bits);
}

std::uint64_t random_value(Random& random, std::string_view type) {
  if (type == "pred") return random.below(2);
  if (type == "count") return random.below(70);
  if (type == "offset") return random.below(41) - 20;
  if (const auto layout = layout_of(type)) return random_float(random, *layout);
  const std::uint64_t bits = random_bits(random, register_width(type));
  const std::uint64_t value = random.one_in(2) ? bits : bits >> random.below(register_width(type));
  return random.one_in(4) ? -value : value;
}

Words generate(const Form& form) {
  const std::vector<std::string>& types = form.operand_types;
  const unsigned threads = form.threads();
  std::size_t combinations = 1;
  for (const std::string& type : types) combinations *= edges_of(type).size();
  const std::size_t edge_threads =
      std::min<std::size_t>(combinations, threads * 3 / 4 - (types.size() > 2 ? threads / 4 : 0));

  Random random;
  Words words(std::size_t{threads} * form.operand_words());
  std::size_t stride = 1;
  for (std::size_t operand = 0; operand < types.size(); ++operand) {
    const Words edges = edges_of(types[operand]);
    const auto layout = layout_of(types[operand]);
    const auto any = [&] { return random.one_in(16) ? random.pick(edges) : random_value(random, types[operand]); };
    for (std::size_t index = 0; index < threads; ++index) {
      std::uint64_t& word = words[index * form.operand_words() + operand];
      if (index >= edge_threads) {
        word = any();
      } else {
        word = edge_threads == combinations ? edges[index / stride % edges.size()] : random.pick(edges);
      }
      if (layout && layout->count == 2) word |= any() << layout->width();
      // The last two warps are uniform, for votes and matches.
      if (index + 64 >= threads && index % 32 != 0) word = words[(index - 1) * form.operand_words() + operand];
    }
    stride *= edges.size();
  }
  return words;
}

}  // namespace

const Words& operands_of(const Form& form) {
  static std::map<std::tuple<std::vector<std::string>, unsigned, unsigned>, Words> known;
  Words& words = known[{form.operand_types, form.factor_words, form.threads()}];
  if (words.empty()) words = form.is_matrix() ? matrix_operands(form) : generate(form);
  return words;
}

}  // namespace warpdiff::hardware
