// Runs the built programs in a folder of the test's own.
#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "has_gpu.hpp"
#include "support/files.hpp"

namespace warpdiff::test {

using Json = nlohmann::json;
using Words = std::vector<std::string>;
using testing::HasSubstr;
using testing::Not;

struct Ran {
  int status = 0;  // 128 + the signal, if one killed it
  std::string out;
  std::string err;

  Json json() const { return Json::parse(out); }
  Json target() const { return json().at("targets").at(0); }
  Json findings() const { return target().at("findings"); }
};

std::ostream& operator<<(std::ostream& stream, const Ran& ran);

// Beside this executable, so that the tests can be copied to a machine with a GPU.
std::string program(const std::string& name);
std::string source(const std::string& relative_path);

// The command that compiles CUDA here, which need not be where these tests were built.
Words nvcc();

Words operator+(Words words, const Words& more);

// The text of the source line that a finding names.
std::string line_of(const Json& finding);

std::vector<Json> of_kind(const Json& findings, const std::string& kind);

// Status 2, and a message that names the cause.
void expect_refusal(const Ran& ran, const std::string& cause);

class Sandbox : public testing::Test {
 protected:
  Sandbox();
  ~Sandbox() override;

  // Leading words of the form NAME=value go into the environment.
  Ran run(Words command) const;
  Ran tool(Words arguments) const;

  // With --json, --seed 1 and this test's device.
  Ran fuzz(const std::string& program_name, const std::string& target, std::uint64_t cases,
           const Words& more = {}) const;
  Ran replay(const std::string& program_name, const Words& more) const;

  fs::path path(const std::string& name) const { return folder_ / name; }
  void write(const std::string& name, std::string_view text) const { write_file(path(name), as_bytes(text)); }
  std::string read(const std::string& name) const { return std::string(as_text(read_file(path(name)))); }
  Words files_starting(const std::string& prefix) const;

  virtual std::string device() const { return "sim"; }

  // Skips the test if its device is a GPU and there is none.
  void SetUp() override;

  // The tests for a GPU may run from stripped copies. Those for the simulator check the lines of host code.
  bool has_host_lines() const { return device() == "sim"; }

 private:
  fs::path folder_;
};

class GpuOnly : public Sandbox {
  std::string device() const override { return "gpu"; }
};

class OnEachDevice : public Sandbox, public testing::WithParamInterface<std::string> {
 protected:
  std::string device() const override { return GetParam(); }
};

}  // namespace warpdiff::test

#define WARPDIFF_ON_EACH_DEVICE(suite) \
  INSTANTIATE_TEST_SUITE_P(On, suite, testing::Values("sim", "gpu"), [](const auto& device) { return device.param; })
