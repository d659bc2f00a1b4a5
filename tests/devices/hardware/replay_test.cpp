// Runs every form on the simulator, and compares the results with those recorded on a GPU.
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <set>

#include "bounds.hpp"
#include "devices/sim/execute/grid.hpp"
#include "devices/sim/memory/module_variables.hpp"
#include "ptx/parser.hpp"
#include "recording.hpp"

namespace warpdiff::hardware {
namespace {

GpuRecording chosen_recording() {
  const char* other = std::getenv("WARPDIFF_RECORDING");
  return load_recording(other != nullptr ? other : WARPDIFF_DEFAULT_RECORDING);
}

Words simulate(const Form& form, std::string_view header = kModuleHeader) {
  const ptx::Module module = ptx::parse_module(std::string(header) + kernel_of(form, "form"));
  sim::GlobalMemory memory;
  const auto upload = [&](const Words& words) {
    const std::size_t size = words.size() * sizeof words[0];
    const Address address = memory.allocate(size);
    std::memcpy(memory.host_pointer(address, size), words.data(), size);
    return address;
  };
  Words results(std::size_t{form.threads()} * form.result_words);
  Address in = upload(operands_of(form));
  Address out = upload(results);
  std::array<void*, 2> arguments{&in, &out};

  sim::ModuleVariables variables(memory);
  const sim::Observers observers;
  devices::CaseState state;
  devices::KernelEdges edges;
  sim::Grid grid(sim::decode(module, module.functions.front(), variables), memory, observers, edges,
                 {.max_iterations = 1});
  const ptx::Kernel kernel;
  grid.run({.kernel = &kernel,
            .grid = form.threads() / kBlockThreads,
            .block = kBlockThreads,
            .arguments = arguments.data()},
           state);
  const std::size_t size = results.size() * sizeof results[0];
  std::memcpy(results.data(), memory.host_pointer(out, size), size);
  return results;
}

// Describes where the simulator differs from the recording. Empty if it does not.
std::string differences(const Form& form, const RecordedForm& recorded) {
  constexpr unsigned kMaxShown = 4;
  const Words results = simulate(form);
  if (hash_of(results) == recorded.hash) return "";
  if (recorded.results.size() != results.size()) return "the hashes differ; a --full recording shows where";
  std::string shown;
  unsigned count = 0;
  for (std::size_t index = 0; index < results.size(); ++index) {
    const std::size_t thread = index / form.result_words;
    const std::span operands(&operands_of(form)[thread * form.operand_words()], form.operand_types.size());
    const std::uint64_t expected = recorded.results[index];
    if (results[index] == expected) continue;
    if (form.is_approximate() && is_within_bound(form, operands[0], expected, results[index])) continue;
    ++count;
    if (count > kMaxShown) continue;
    const std::string where = form.is_matrix() ? fmt::format("thread {}, word {}", thread, index % form.result_words)
                                               : fmt::format("{:x}", fmt::join(operands, " "));
    shown += fmt::format("\n  {}: GPU {:x}, simulator {:x}", where, expected, results[index]);
  }
  return count == 0 ? "" : fmt::format("{} of {} results differ{}", count, results.size(), shown);
}

std::set<std::string> all_groups() {
  std::set<std::string> groups;
  for (const Form& form : all_forms()) groups.insert(form.group);
  return groups;
}

class Replay : public testing::TestWithParam<std::string> {};

TEST_P(Replay, MatchesTheGpu) {
  const GpuRecording recording = chosen_recording();
  for (const Form& form : all_forms()) {
    if (form.group != GetParam()) continue;
    const auto recorded = recording.forms.find(form.code);
    const std::string problem = recorded == recording.forms.end() ? "not recorded; see docs/instructions.md"
                                                                  : differences(form, recorded->second);
    if (!problem.empty()) ADD_FAILURE() << form.code << ": " << problem;
  }
}

INSTANTIATE_TEST_SUITE_P(Hardware, Replay, testing::ValuesIn(all_groups()),
                         [](const auto& test) { return test.param; });

// The docs give the number of forms. A form that is in the table twice, or only in the recording, would make it wrong.
TEST(Hardware, TheRecordingHasAsManyFormsAsTheTable) { EXPECT_EQ(chosen_recording().forms.size(), all_forms().size()); }

TEST(Hardware, ADebugBuildRoundsTheProductAsRnDoes) {
  const Form form{.group = "fusion",
                  .code = "mul.f32 t, a, b; sub.f32 d, t, c",
                  .result_type = "f32",
                  .operand_types = {"f32", "f32", "f32"}};
  const std::uint64_t unfused = chosen_recording().forms.at("mul.rn.f32 t, a, b; sub.rn.f32 d, t, c").hash;
  EXPECT_EQ(hash_of(simulate(form, ".version 8.1\n.target sm_90, debug\n.address_size 64\n")), unfused);
  EXPECT_NE(hash_of(simulate(form)), unfused);
}

TEST(Hardware, BoundsRefuseWhatIsTooFar) {
  const Form form{
      .group = "approximate", .code = "ex2.approx.f32 d, a", .result_type = "f32", .operand_types = {"f32"}};
  EXPECT_TRUE(is_within_bound(form, 0, 0x3f800002, 0x3f800000));
  EXPECT_FALSE(is_within_bound(form, 0, 0x3f800003, 0x3f800000));
  EXPECT_FALSE(is_within_bound(form, 0, 0x7f800000, 0x7f7fffff));
  EXPECT_FALSE(is_within_bound(form, 0, 0x7fffffff, 0x7fc00000));
  EXPECT_FALSE(is_within_bound(form, 0, 0x80000000, 0));
  const Form pair{
      .group = "approximate", .code = "tanh.approx.f16x2 d, a", .result_type = "f16x2", .operand_types = {"f16x2"}};
  EXPECT_TRUE(is_within_bound(pair, 0, 0x38013800, 0x38003800));
  EXPECT_FALSE(is_within_bound(pair, 0, 0x38023800, 0x38003800));
}

}  // namespace
}  // namespace warpdiff::hardware
