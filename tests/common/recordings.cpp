#include "recordings.hpp"

#include <sstream>

namespace warpdiff::test {
namespace {

// The lines of answers, by the deviation that covers them. The others have an empty key.
std::map<std::string, std::string> lines_by_deviation(std::string_view text, const Words& deviations) {
  std::map<std::string, std::string> lines;
  std::istringstream stream{std::string(text)};
  for (std::string line; std::getline(stream, line);) {
    const auto found = std::ranges::find_if(deviations, [&](const std::string& one) { return line.starts_with(one); });
    if (!line.starts_with('#')) lines[found != deviations.end() ? *found : ""] += line + '\n';
  }
  return lines;
}

}  // namespace

void expect_recorded_answers(const std::string& answers, const std::string& recording, const Words& deviations) {
  auto simulated = lines_by_deviation(answers, deviations);
  auto recorded = lines_by_deviation(as_text(read_file(source(recording))), deviations);
  EXPECT_FALSE(recorded[""].empty());
  EXPECT_EQ(simulated[""], recorded[""]);
  for (const std::string& deviation : deviations) EXPECT_NE(simulated[deviation], recorded[deviation]) << deviation;
}

std::string Probes::simulate_each(const std::string& program_name, const Words& options) const {
  const Words command = Words{"run", program(program_name)} + options + Words{"--"};
  std::istringstream names(tool(command).out);
  std::string answers;
  for (std::string name; names >> name;) {
    const Ran ran = tool(command + Words{name});
    EXPECT_EQ(ran.status, name.starts_with("fault_") ? 1 : 0) << name << ran;
    answers += ran.out;
  }
  return answers;
}

}  // namespace warpdiff::test
