// The simulator must give the probes of tests/cuda/textures/probes/ the answers that a GPU gave. scripts/record-probes
// records those.
#include <zstd.h>

#include <set>
#include <sstream>

#include "sandbox.hpp"

namespace warpdiff::test {
namespace {

// By question.
using Answers = std::map<std::string, std::string>;

// Where the simulator answers in another way than the GPU did. Each entry must still cover a difference.
struct Deviation {
  const char* questions;   // a regular expression
  std::size_t most_words;  // how many words of one answer may differ
};
constexpr std::array<Deviation, 2> kDeviations{{
    // For an object without a view, NVIDIA's runtime succeeds and returns eight uninitialised fields.
    {R"(mode_calls\..*, view|view_calls\.describe_view\(Image\(kPitched\).*)", 8},
    // With a maxAnisotropy of 2, a level may be a few steps away. The run says so.
    {R"(random_anisotropy\.24\.volume\.f16x1)", 1},
}};

Words words_in(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

std::string decompressed(const Bytes& packed) {
  std::string text(ZSTD_getFrameContentSize(packed.data(), packed.size()), '\0');
  const std::size_t status = ZSTD_decompress(text.data(), text.size(), packed.data(), packed.size());
  if (ZSTD_isError(status) != 0) throw std::runtime_error(ZSTD_getErrorName(status));
  return text;
}

// A question that is asked twice gets both answers.
void add_answers(const std::string& text, Answers& answers) {
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    const std::size_t colon = line.rfind(": ");
    if (!line.starts_with('#')) answers[line.substr(0, colon)] += line.substr(colon + 1);
  }
}

// The simulator reports a finding for these probes, or refuses them by name, where a GPU faults or answers.
bool is_stopped(const std::string& name) { return name.starts_with("fault_") || name.starts_with("unmodelled_"); }

// Returns the deviation that covers the difference, if there is one.
const Deviation* expect_deviation(const std::string& question, const Words& simulated, const Words& recorded) {
  const auto* deviation = std::ranges::find_if(kDeviations, [&](const Deviation& one) {
    return testing::Value(question, testing::MatchesRegex(one.questions));
  });
  EXPECT_EQ(simulated.size(), recorded.size()) << question;
  Words differences;
  for (std::size_t index = 0; index < std::min(simulated.size(), recorded.size()); ++index) {
    if (simulated[index] != recorded[index])
      differences.push_back(fmt::format("word {} is {}, not {}", index, simulated[index], recorded[index]));
  }
  const bool is_listed = deviation != kDeviations.end();
  EXPECT_LE(differences.size(), is_listed ? deviation->most_words : 0) << question << ": " << differences.front();
  return is_listed ? deviation : nullptr;
}

class TextureProbes : public Sandbox {
 protected:
  Ran simulate(const Words& name) const { return tool(Words{"run", program("texture_probes"), "--"} + name); }

  Answers simulate_each() const {
    // These ask what a copy past the end of an array returns, which is also a finding.
    const std::set<std::string> leave_an_array{"copies_across_rows", "copy_calls", "driver_calls"};
    Answers answers;
    for (const std::string& name : words_in(simulate({}).out)) {
      SCOPED_TRACE(name);
      const Ran ran = simulate({name});
      if (name.starts_with("unmodelled_")) {
        expect_refusal(ran, "unsupported");
      } else {
        EXPECT_EQ(ran.status, name.starts_with("fault_") || leave_an_array.contains(name) ? 1 : 0) << ran.err;
      }
      if (!is_stopped(name)) add_answers(ran.out, answers);
    }
    return answers;
  }
};

TEST_F(TextureProbes, TheSimulatorMatchesTheRecording) {
  if (!fs::exists(program("texture_probes"))) GTEST_SKIP() << "they need the toolkit's stub of the driver";
  Answers simulated = simulate_each();
  Answers recorded;
  add_answers(decompressed(read_file(source("tests/e2e/textures/recording.txt.zst"))), recorded);
  std::set<const Deviation*> used;
  for (const auto& [question, answer] : recorded) {
    if (question.starts_with("fault_")) EXPECT_THAT(answer, HasSubstr("cudaError")) << question;
    if (is_stopped(question)) continue;
    if (simulated[question] != answer)
      used.insert(expect_deviation(question, words_in(simulated[question]), words_in(answer)));
    simulated.erase(question);
  }
  EXPECT_THAT(simulated, testing::IsEmpty()) << "these questions are not recorded";
  for (const Deviation& deviation : kDeviations) EXPECT_TRUE(used.contains(&deviation)) << deviation.questions;
}

}  // namespace
}  // namespace warpdiff::test
