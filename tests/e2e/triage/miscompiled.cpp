// int2_compare, from a fat binary whose cubins are FAULTY ON PURPOSE and whose PTX is right.
#include <filesystem>

#include <warpdiff/warpdiff.hpp>

#include "oracles/int2_compare.hpp"

namespace {

void planted_miscompile(warpdiff::Case& t) {
  constexpr unsigned kBlock = 128;
  const auto pairs = t.array<int2>("pairs", {1, 1024});
  const int2* device_pairs = t.upload("pairs", pairs).data();
  const auto results = t.output<int3>("results", pairs.size());

  const auto path = std::filesystem::read_symlink("/proc/self/exe").replace_filename("miscompiled.fatbin");
  cudaLibrary_t library = nullptr;
  cudaKernel_t kernel = nullptr;
  t.expect_success(cudaLibraryLoadFromFile(&library, path.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0), "load");
  t.expect_success(cudaLibraryGetKernel(&kernel, library, "mark_pairs"), "find");
  auto count = static_cast<unsigned>(pairs.size());
  int3* device_results = results.data();
  void* arguments[] = {&device_pairs, &count, &device_results};
  cudaLaunchKernel(static_cast<const void*>(kernel), (count + kBlock - 1) / kBlock, kBlock, arguments, 0, nullptr);

  t.expect_equal(results, oracle::mark_zero_pairs(pairs));
}

}  // namespace

WARPDIFF_TARGET(planted_miscompile);
