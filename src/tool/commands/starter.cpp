#include "tool/commands/starter.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "support/error.hpp"
#include "support/text.hpp"

namespace warpdiff::tool {
namespace {

struct Template {
  std::string_view path;
  std::string_view text;
  bool is_source;
};

// @ stands for the name. Each identifier has an affix, so that any name will do.
constexpr std::array kTemplates{
    Template{"fuzz/@.cu", R"(// Draws inputs, runs the kernel, and compares its result with the oracle's.
#include <warpdiff/warpdiff.hpp>

#include "../kernels/@.cuh"
#include "../oracles/@.hpp"

namespace {

void check_@(warpdiff::Case& t) {
  const std::vector<int> values = t.array<int>("values", {0, 2000}, -1000, 1000);
  const int factor = t.value<int>("factor", -100, 100);

  const auto device_values = t.upload("values", values);
  const auto results = t.output<int>("results", values.size());
  launch_@(device_values.data(), static_cast<int>(values.size()), factor, results.data());

  t.expect_equal(results, expected_@(values, factor));
}

}  // namespace

WARPDIFF_TARGET(check_@).named("@");
)",
             true},
    Template{"kernels/@.cu", R"(#include "@.cuh"

namespace {

__global__ void scale_each(const int* values, int count, int factor, int* results) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < count) results[index] = factor * values[index];  // try <= here, to see a finding
}

}  // namespace

void launch_@(const int* values, int count, int factor, int* results) {
  constexpr int kBlock = 256;
  if (count > 0) scale_each<<<(count + kBlock - 1) / kBlock, kBlock>>>(values, count, factor, results);
}
)",
             true},
    Template{"kernels/@.cuh", R"(#pragma once

// Multiplies each value by the factor. Both pointers are to device memory.
void launch_@(const int* values, int count, int factor, int* results);
)",
             false},
    Template{"oracles/@.cpp", R"(#include "@.hpp"

std::vector<int> expected_@(std::vector<int> values, int factor) {
  for (int& value : values) value *= factor;
  return values;
}
)",
             true},
    Template{"oracles/@.hpp", R"(#pragma once

#include <vector>

// The reference. Write it to be plainly right, not fast.
std::vector<int> expected_@(std::vector<int> values, int factor);
)",
             false},
};

std::string with_name(std::string_view text, const std::string& name) {
  std::string filled;
  for (const char letter : text) filled += letter == '@' ? name : std::string(1, letter);
  return filled;
}

}  // namespace

std::vector<std::string> write_starter(const std::string& name, const fs::path& folder) {
  const auto fits = [](char letter) { return letter == '_' || (letter > 0 && std::isalnum(letter) != 0); };
  if (name.empty() || !std::all_of(name.begin(), name.end(), fits))
    throw Error("{} cannot name a target: use letters, digits and underscores", quote(name));
  for (const Template& file : kTemplates) {
    const fs::path path = folder / with_name(file.path, name);
    if (fs::exists(fs::symlink_status(path))) throw Error("{} is there already: choose another name", path.string());
  }
  std::vector<std::string> sources;
  for (const Template& file : kTemplates) {
    const fs::path path = folder / with_name(file.path, name);
    write_file(path, as_bytes(with_name(file.text, name)));
    if (file.is_source) sources.push_back(path);
  }
  return sources;
}

std::string next_steps(const std::string& name, const std::vector<std::string>& sources) {
  return fmt::format(R"(wrote {1} and their headers. To build and search:
  warpdiff build {1} -o {0}_fuzzer
  warpdiff fuzz ./{0}_fuzzer --time 10s
Or in CMake:
  find_package(warpdiff REQUIRED)
  warpdiff_add_fuzzer({0}_fuzzer SOURCES {1})
)",
                     name, fmt::join(sources, " "));
}

}  // namespace warpdiff::tool
