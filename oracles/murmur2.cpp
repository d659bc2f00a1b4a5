#include "oracles/murmur2.hpp"

namespace oracle {
namespace {

constexpr std::uint32_t kMultiplier = 0x5bd1e995;

std::uint32_t little_endian(std::string_view bytes) {
  std::uint32_t number = 0;
  for (std::size_t i = bytes.size(); i > 0; --i) number = number << 8 | static_cast<std::uint8_t>(bytes[i - 1]);
  return number;
}

}  // namespace

std::uint32_t murmur2(std::string_view key, std::uint32_t seed) {
  std::uint32_t hash = seed ^ static_cast<std::uint32_t>(key.size());
  for (; key.size() >= 4; key.remove_prefix(4)) {
    std::uint32_t word = little_endian({key.data(), 4});
    word *= kMultiplier;
    word ^= word >> 24;
    word *= kMultiplier;
    hash *= kMultiplier;
    hash ^= word;
  }
  if (!key.empty()) {
    hash ^= little_endian(key);
    hash *= kMultiplier;
  }
  hash ^= hash >> 13;
  hash *= kMultiplier;
  hash ^= hash >> 15;
  return hash;
}

std::vector<std::uint32_t> murmur2_windows(std::string_view text, std::size_t window) {
  std::vector<std::uint32_t> hashes;
  for (std::size_t start = 0; start + window <= text.size(); ++start)
    hashes.push_back(murmur2(text.substr(start, window)));
  return hashes;
}

}  // namespace oracle
