// Checks the model of the reporter's GPU against the wrong values that the reporter saw.
#include <warpdiff/warpdiff.hpp>

#include "kernels/murmur2_faulty.cuh"

namespace {

void murmur2_as_the_reporter_saw_it(warpdiff::Case& t) {
  const std::string text = t.string("text", 58);
  const int window = t.value<int>("window", 52, 52);
  const auto hashes = t.output<std::uint32_t>("hashes", 7);
  faulty::murmur2_windows_rounded(t.upload("text", text).data(), static_cast<int>(text.size()), window, hashes.data());
  t.expect_equal(hashes, {3436920429, 3436920429, 3436920429, 3436920429, 3183232068, 3183232068, 3183232068});
}

}  // namespace

WARPDIFF_TARGET(murmur2_as_the_reporter_saw_it);
