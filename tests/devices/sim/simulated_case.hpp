// A fixture whose test runs as a case on the simulator: the test's CUDA calls and launches go there. The header
// includes little, so that nvcc can compile it.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "assertions.hpp"
#include "results/findings/finding.hpp"

namespace warpdiff::test {

class SimulatedCase : public testing::Test {
 protected:
  static constexpr std::uint8_t kPoison = 0xa5;
  static constexpr int kPoisonedInt = static_cast<int>(0xa5a5a5a5);
  static constexpr std::uint32_t kMaxIterations = 100'000;

  explicit SimulatedCase(const Kinds& disabled = {});
  ~SimulatedCase() override;

  void be_whole_program();
  void end_case();
  void next_case(std::uint64_t schedule = 0);

  template <class T>
  T* upload(const char* name, const std::vector<T>& values) {
    return static_cast<T*>(allocate(name, values.size() * sizeof(T), values.data()));
  }

  template <class T = int>
  T* output(std::size_t count) {
    return static_cast<T*>(allocate("out", count * sizeof(T), nullptr));
  }

  // Works in a stopped case too.
  template <class T>
  std::vector<T> download(const T* buffer, std::size_t count) {
    std::vector<T> values(count);
    read(values.data(), buffer, count * sizeof(T));
    return values;
  }

  // Launches a kernel named "k" with that body, in which the register `out` holds the pointer.
  void run_ptx(const std::string& body, unsigned threads, void* out, const std::string& module_scope = "",
               dim3 grid = 1);

  const std::vector<Finding>& findings() const;
  const std::string& error() const;
  bool is_tainted() const;
  std::vector<std::pair<std::uint32_t, std::uint32_t>> edge_hits() const;

  testing::AssertionResult is_clean() const;
  // It is clean, and these are the reasons of all that was not checked.
  testing::AssertionResult is_clean_apart_from(const std::vector<std::string>& reasons) const;

  // The case has exactly one finding. It has this kind, its source line contains `source`, and its message contains
  // `message`.
  testing::AssertionResult found(Kind kind, std::string_view source, std::string_view message) const;

  // The case has such a finding, and may have others.
  testing::AssertionResult has(Kind kind, std::string_view message) const;

  // For `run_ptx`.
  std::string ptx_target_ = "sm_75";
  std::string kernel_directives_;

 private:
  struct Machine;

  void* allocate(const char* name, std::size_t size, const void* contents);
  void read(void* to, const void* from, std::size_t size);
  testing::AssertionResult describe_result() const;

  std::unique_ptr<Machine> machine_;
};

// Switches the race check off, for tests of other things whose threads all use one address for brevity.
class RacyCase : public SimulatedCase {
 protected:
  RacyCase() : SimulatedCase({Kind::data_race}) {}
};

}  // namespace warpdiff::test
