// What a summary says beyond findings, through the targets of targets/gaps/.
#include <fstream>
#include <set>

#include "sandbox.hpp"

namespace warpdiff::test {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

std::set<int> lines_marked(std::initializer_list<std::string> comments) {
  std::ifstream file(source("tests/e2e/targets/gaps/targets.cu"));
  std::set<int> lines;
  int number = 1;
  for (std::string line; std::getline(file, line); ++number) {
    for (const std::string& comment : comments) {
      if (line.ends_with("// " + comment)) lines.insert(number);
    }
  }
  return lines;
}

std::set<int> lines_never_run(const Ran& ran) {
  std::set<int> lines;
  const Json files = ran.json().at("coverage").at("lines_never_run");
  for (const Json& file : files) {
    EXPECT_THAT(file["file"], testing::EndsWith("gaps/targets.cu"));
    for (const Json& range : file["ranges"]) {
      for (int line = range[0]; line <= range[1]; ++line) lines.insert(line);
    }
  }
  return lines;
}

Words names_in(const Ran& ran, const std::string& list) {
  Words names;
  const Json kernels = ran.json().at("coverage").at(list);
  for (const Json& kernel : kernels) names.push_back(kernel["name"]);
  return names;
}

class Summary : public OnEachDevice {};

TEST_P(Summary, ItNamesTheUsersLinesThatNeverRanAndCountsOtherTargetsKernels) {
  const Ran ran = fuzz("gap_targets", "low_numbers", 300);
  ASSERT_EQ(ran.status, 0) << ran;
  EXPECT_EQ(lines_never_run(ran), lines_marked({"never", "only for high numbers"})) << ran;
  EXPECT_THAT(names_in(ran, "kernels_never_run"),
              UnorderedElementsAre("instantiated<6>", "only_for_high_numbers", "lacks_lines", "lacks_ptx"));
  EXPECT_THAT(names_in(ran, "not_collected"), IsEmpty());
  EXPECT_THAT(ran.err, HasSubstr("4 of 7 kernels never ran, counting those of other targets\n"));
  EXPECT_THAT(ran.err, Not(HasSubstr("only_for_high_numbers")));
  EXPECT_THAT(ran.err, HasSubstr("gaps/targets.cu:14, 21-22, "));
}

TEST_P(Summary, ItJoinsAllWorkersAndTargets) {
  const Ran ran = fuzz("gap_targets", "low_numbers", 600, {"--target", "high_numbers", "--jobs", "2"});
  ASSERT_EQ(ran.status, 0) << ran;
  EXPECT_EQ(lines_never_run(ran), lines_marked({"never"})) << ran;
  EXPECT_THAT(names_in(ran, "kernels_never_run"), UnorderedElementsAre("instantiated<6>", "lacks_lines", "lacks_ptx"));
}

TEST_P(Summary, WithoutLineInformationItSaysSo) {
  const Ran ran = fuzz("gap_targets", "without_lines", 10);
  ASSERT_EQ(ran.status, 0) << ran;
  EXPECT_THAT(names_in(ran, "not_collected"), ElementsAre("lacks_lines"));
  EXPECT_EQ(ran.json()["coverage"]["lines"], 0);
  EXPECT_THAT(ran.err, HasSubstr("line coverage was not collected for lacks_lines: compiled without -lineinfo"));
}

TEST_P(Summary, ItGivesTheSharesOfDiscardsAndOfTheTolerance) {
  const Json fine = Json::parse(R"({"share": 0.75, "comparison": "fine"})");
  const Ran searched = fuzz("gap_targets", "discards_and_errs", 200, {"--jobs", "2"});
  ASSERT_EQ(searched.status, 0) << searched;
  const double discarded = searched.target()["discarded"];
  EXPECT_GT(discarded, 0);
  EXPECT_DOUBLE_EQ(searched.target()["discarded_share"],
                   discarded / (discarded + searched.target()["cases"].get<double>()));
  EXPECT_EQ(searched.target()["tolerance_used"], fine);
  EXPECT_THAT(searched.err, HasSubstr("; fine used 75% of its tolerance"));

  for (const int number : {0, 1, 3, 4})
    write("inputs/" + std::to_string(number) + ".json", Json{{"number", number}}.dump());
  const Ran replayed = replay("gap_targets", {"inputs", "--target", "discards_and_errs"});
  EXPECT_EQ(replayed.target()["tolerance_used"], fine);
  EXPECT_THAT(replayed.err, HasSubstr("1 case discarded (25%); fine used 75% of its tolerance"));
  EXPECT_EQ(replay("gap_targets", {"inputs/0.json", "--target", "discards_and_errs"}).target()["tolerance_used"],
            Json());
}

WARPDIFF_ON_EACH_DEVICE(Summary);

TEST_F(Sandbox, ASearchOfAllTargetsNamesTheKernelsThatNeverRan) {
  const Ran ran = tool({"fuzz", program("gap_targets"), "--cases", "20", "--device", "sim"});
  EXPECT_EQ(ran.status, 2) << ran;  // one target has no PTX
  EXPECT_THAT(ran.out, ContainsRegex("2 of 7 kernels never ran:\n  lacks_ptx\n  .*targets.cu:44   instantiated<6>\n"));
}

TEST_F(GpuOnly, NoLineIsSaidNeverToRunInAKernelThatAlsoRanUncounted) {
  const Ran shipped = fuzz("gap_targets", "low_numbers", 50, {"--as-shipped"});
  ASSERT_EQ(shipped.status, 0) << shipped;
  EXPECT_THAT(lines_never_run(shipped), IsEmpty());
  EXPECT_THAT(shipped.err, ContainsRegex("line coverage was not collected for .*branches.*: run as shipped"));
  EXPECT_THAT(shipped.err, HasSubstr("4 of 7 kernels never ran"));

  const Ran mixed = fuzz("gap_targets", "high_numbers", 50, {"--target", "without_ptx"});
  ASSERT_EQ(mixed.status, 0) << mixed;
  EXPECT_THAT(lines_never_run(mixed), IsEmpty());
  EXPECT_THAT(names_in(mixed, "not_collected"), UnorderedElementsAre("branches", "lacks_ptx"));
}

}  // namespace
}  // namespace warpdiff::test
