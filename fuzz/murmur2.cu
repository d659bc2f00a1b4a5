#include <warpdiff/warpdiff.hpp>

#include "kernels/murmur2.cuh"
#include "kernels/murmur2_faulty.cuh"
#include "oracles/murmur2.hpp"

namespace {

void check(warpdiff::Case& t, decltype(murmur2_windows)& launch) {
  const std::string text = t.string("text", {1, 1024});
  const int length = static_cast<int>(text.size());
  const int window = t.value<int>("window", 1, length);

  const auto device_text = t.upload("text", text);
  const auto hashes = t.output<std::uint32_t>("hashes", length - window + 1);
  launch(device_text.data(), length, window, hashes.data());

  t.expect_equal(hashes, oracle::murmur2_windows(text, window));
}

void murmur2(warpdiff::Case& t) { check(t, murmur2_windows); }
void murmur2_reported(warpdiff::Case& t) { check(t, faulty::murmur2_windows_reported); }
void murmur2_rounded(warpdiff::Case& t) { check(t, faulty::murmur2_windows_rounded); }

}  // namespace

WARPDIFF_TARGET(murmur2);
WARPDIFF_TARGET(murmur2_reported);
WARPDIFF_TARGET(murmur2_rounded);
