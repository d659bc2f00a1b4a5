#include "tool/export/gtest_source.hpp"

#include <sstream>

#include "input/format/file_format.hpp"
#include "results/report/results.hpp"
#include "results/report/text_report.hpp"
#include "tool/export/literals.hpp"
#include "tool/export/placeholders.hpp"

namespace warpdiff::exporting {
namespace {

constexpr std::string_view kReplayTest =
#include "tool/export/embedded/replay_test.cpp.inc"
    ;

}  // namespace

std::string gtest_source(const Reproducer& reproducer, bool has_finding, const fs::path& program,
                         const std::string& replay_options) {
  const std::string& target = reproducer.input.target;
  const std::string test_name = identifier(target) + '_' + (has_finding ? identifier(reproducer.id()) : "passes");

  // With the finding's id, the input goes stale when the target's draws change. Without it, it could pass as adapted.
  input::Input saved = reproducer.input;
  saved.reproduces = has_finding ? reproducer.id() : "";

  std::string options = string_literal("--target") + ", " + string_literal(target);
  std::istringstream words(replay_options);
  for (std::string word; words >> word;) options += ", " + string_literal(word);

  const std::string description = has_finding ? report::describe(reproducer, {}, {}) : report::to_json(saved);
  return comment(description +
                 "This test replays those values on the current build of the program, so it fails until the bug is "
                 "fixed.") +
         fill_in(kReplayTest, {{"TEST_NAME", test_name},
                               {R"("TOOL_PATH")", string_literal(own_executable().string())},
                               {R"("PROGRAM_PATH")", string_literal(fs::absolute(program).string())},
                               {R"("SAVED_INPUT")", string_literal(as_text(input::encode(saved)))},
                               {R"("OPTIONS")", options}});
}

}  // namespace warpdiff::exporting
