#include "recording.hpp"

#include <nlohmann/json.hpp>
#include <zstd.h>

#include "support/error.hpp"
#include "support/hash.hpp"

namespace warpdiff::hardware {
namespace {

using nlohmann::json;

ByteView bytes_of(const Words& words) {
  return {reinterpret_cast<const std::uint8_t*>(words.data()), words.size() * sizeof(std::uint64_t)};
}

std::size_t checked(std::size_t zstd_result, const fs::path& path) {
  if (ZSTD_isError(zstd_result) != 0) throw Error("{}: {}", path.string(), ZSTD_getErrorName(zstd_result));
  return zstd_result;
}

}  // namespace

std::uint64_t hash_of(const Words& results) { return stable_hash(bytes_of(results)); }

void save(const GpuRecording& recording, const fs::path& path) {
  constexpr int kLevel = 12;
  json document{{"gpu", recording.gpu}};
  for (const auto& [code, recorded] : recording.forms) {
    const ByteView results = bytes_of(recorded.results);
    document["forms"][code] = {recorded.hash, json::binary(Bytes(results.begin(), results.end()))};
  }
  const Bytes plain = json::to_msgpack(document);
  Bytes packed(ZSTD_compressBound(plain.size()));
  packed.resize(checked(ZSTD_compress(packed.data(), packed.size(), plain.data(), plain.size(), kLevel), path));
  write_file(path, packed);
}

GpuRecording load_recording(const fs::path& path) {
  const Bytes packed = read_file(path);
  Bytes plain(checked(ZSTD_getFrameContentSize(packed.data(), packed.size()), path));
  checked(ZSTD_decompress(plain.data(), plain.size(), packed.data(), packed.size()), path);
  const json document = json::from_msgpack(plain);
  GpuRecording recording{document.at("gpu")};
  for (const auto& item : document.at("forms").items()) {
    const Bytes& bytes = item.value().at(1).get_binary();
    Words results(bytes.size() / sizeof(std::uint64_t));
    std::copy_n(bytes.begin(), bytes_of(results).size(), reinterpret_cast<std::uint8_t*>(results.data()));
    recording.forms[item.key()] = {item.value().at(0), std::move(results)};
  }
  return recording;
}

}  // namespace warpdiff::hardware
