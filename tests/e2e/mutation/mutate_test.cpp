#include "sandbox.hpp"

namespace warpdiff::test {
namespace {

using testing::Contains;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

Words changes_in(const Json& mutants) {
  Words changes;
  for (const Json& mutant : mutants) changes.push_back(mutant.at("change"));
  return changes;
}

class Mutate : public Sandbox {
 protected:
  Ran mutate(const std::string& target, const Words& more = {}, const std::string& name = "mutation_targets") const {
    return tool(Words{"mutate", program(name), "--target", target, "--cases", "200", "--seed", "1"} + more);
  }

  Json score(const std::string& target, const Words& more = {}, const std::string& name = "mutation_targets") const {
    const Ran ran = mutate(target, Words{"--json"} + more, name);
    EXPECT_EQ(ran.status, 0) << ran;
    const Json result = ran.target();
    EXPECT_THAT(result.at("unjudged"), IsEmpty());
    EXPECT_EQ(result.at("mutants"), result.at("killed").get<std::size_t>() + result.at("survivors").size());
    return result;
  }
};

TEST_F(Mutate, AStrongTargetKillsEveryMutant) {
  const Json result = score("strong", {"--min-score", "100%"});
  EXPECT_GE(result.at("mutants"), 10);
  EXPECT_EQ(result.at("score"), 1);
  EXPECT_THAT(result.at("survivors"), IsEmpty());
}

TEST_F(Mutate, WholeBlocksLeaveTheTailGuardsMutantsAlive) {
  const Json survivors = score("whole_blocks").at("survivors");
  EXPECT_THAT(changes_in(survivors),
              UnorderedElementsAre("the guard i < n always holds", "the guard i < n becomes i <= n"));
  for (const Json& survivor : survivors) {
    EXPECT_THAT(line_of(survivor), HasSubstr("if (i < n) {"));
    EXPECT_EQ(survivor.at("changed_results"), false);
  }
}

TEST_F(Mutate, ALooseToleranceLeavesTheArithmeticsMutantsAlive) {
  const Json survivors = score("loose").at("survivors");
  EXPECT_THAT(changes_in(survivors), Contains("the constant 0.5 becomes 1"));
  EXPECT_THAT(changes_in(survivors), Contains("the arithmetic has only the precision of a half"));
  for (const Json& survivor : survivors) {
    EXPECT_THAT(line_of(survivor), HasSubstr("// the arithmetic"));
    EXPECT_EQ(survivor.at("changed_results"), true);
  }
}

TEST_F(Mutate, TheTerminalAndTheReportShowSurvivorsAtTheirLines) {
  const Ran ran = mutate("whole_blocks", {"--min-score", "0.99"});
  EXPECT_EQ(ran.status, 1) << ran;
  EXPECT_THAT(ran.out, HasSubstr("which is below --min-score 99%"));
  EXPECT_THAT(ran.out, HasSubstr("   if (i < n) {\n    survived: the guard i < n always holds\n"));
  EXPECT_THAT(ran.err, HasSubstr("mutants tried"));

  const Words report{"report", program("mutation_targets"), "--target", "whole_blocks", "--device", "sim"};
  EXPECT_EQ(tool(report).status, 0);
  EXPECT_THAT(read("warpdiff-out/report.html"),
              HasSubstr("if (i &lt; n) {</td></tr>\n<tr class=\"survivor\"><td></td><td>whole_blocks misses: the guard "
                        "i &lt; n always holds"));
  write("warpdiff-out/mutation/whole_blocks.json", "{}");
  EXPECT_THAT(tool(report).err, HasSubstr("whole_blocks.json is damaged"));
}

TEST_F(Mutate, TheChecksKillMissingSynchronisationAndCodeThatNeverRanIsCountedApart) {
  const Json result = score("synchronised");
  EXPECT_GE(result.at("killed_by").at("data-race"), 2);
  for (const Json& survivor : result.at("survivors")) EXPECT_THAT(line_of(survivor), HasSubstr("if (n > 1000)"));
  ASSERT_THAT(changes_in(result.at("never_run")), Contains("a store is dropped"));
  for (const Json& mutant : result.at("never_run")) EXPECT_THAT(line_of(mutant), HasSubstr("// never runs"));
}

TEST_F(Mutate, MutantsThatHangOrCrashAreKilledAndLeaveNoFinding) {
  const Json result = score("dangerous", {"--jobs", "2"});
  EXPECT_GE(result.at("killed_by").at("hang"), 1);
  EXPECT_GE(result.at("killed_by").at("host-crash"), 1);
  EXPECT_THAT(result.at("findings"), IsEmpty());
  EXPECT_EQ(replay("mutation_targets", {"warpdiff-out/corpus"}).status, 0);
}

TEST_F(Mutate, AKernelThatAProcessLaunchesOnlyOnceIsMutatedToo) {
  const Json result = score("keeps_table");
  EXPECT_GE(result.at("killed"), 3);
  EXPECT_THAT(result.at("survivors"), IsEmpty());
}

TEST_F(Mutate, AProgramWithThreadsGetsTheSameScore) {
  EXPECT_EQ(score("with_thread").at("killed"), score("strong").at("killed"));
}

TEST_F(Mutate, ATargetWithAFindingIsRefusedAndTheOthersAreScored) {
  const Ran ran = mutate("faulty", {"--target", "strong", "--json"});
  expect_refusal(ran, "faulty: it cannot be scored, since it already has the finding out-of-bounds-");
  EXPECT_FALSE(ran.target().contains("mutants"));
  EXPECT_EQ(ran.json().at("targets").at(1).at("score"), 1);
}

TEST_F(Mutate, TheInputsThatItAddsToACorpusPassAndKillWithoutASearch) {
  const Json searched = score("synchronised", {"--into", "kept"});
  const std::size_t kept = list_files(path("kept/synchronised")).size();
  EXPECT_GE(kept, 1);
  EXPECT_LT(kept, list_files(path("warpdiff-out/corpus/synchronised")).size());
  const Ran replayed = replay("mutation_targets", {"kept"});
  EXPECT_EQ(replayed.status, 0) << replayed;
  EXPECT_EQ(replayed.target().at("adapted"), 0);

  const Ran again = tool({"mutate", program("mutation_targets"), "--target", "synchronised", "--corpus", "kept",
                          "--into", "kept", "--cases", "2", "--seed", "1", "--out", "other", "--json"});
  EXPECT_EQ(again.target().at("killed"), searched.at("killed")) << again;
  EXPECT_EQ(list_files(path("kept/synchronised")).size(), kept);
}

TEST_F(Mutate, ADiffHoldsItToTheChangedLines) {
  const Json all = score("whole_blocks");
  const Json guard = all.at("survivors").at(0);
  write("guard.diff", fmt::format("--- a/old\n+++ {0}\n@@ -{1} +{1} @@\n-old\n+new\n",
                                  guard.at("file").get<std::string>(), guard.at("line").get<int>()));
  const Json held = score("whole_blocks", {"--diff", "guard.diff"});
  EXPECT_EQ(held.at("mutants"), 3);
  EXPECT_EQ(held.at("survivors").size(), 2);
  EXPECT_EQ(held.at("outside_diff"), all.at("mutants").get<int>() - 3);

  write("empty.diff", "");
  EXPECT_TRUE(score("whole_blocks", {"--diff", "empty.diff", "--min-score", "100"}).at("score").is_null());
}

TEST_F(Mutate, PtxThatIsLoadedAtRunTimeNeedsNoLineInformation) {
  const Json result = score("from_ptx", {}, "from_ptx");
  EXPECT_GE(result.at("killed"), 5);
}

#ifdef WARPDIFF_HAS_NVRTC
TEST_F(Mutate, NvrtcCodeIsMutatedAtTheLinesOfItsStrings) {
  const Json result = score("cubin_fixed", {}, "nvrtc_targets");
  EXPECT_GE(result.at("killed"), 3);
  ASSERT_THAT(result.at("never_run"), Not(IsEmpty()));
  EXPECT_THAT(result.at("never_run").at(0).at("text").get<std::string>(), HasSubstr("// never runs"));
}
#endif

TEST_F(Mutate, MistakesAreRefusedByName) {
  expect_refusal(mutate("strong", {"--min-score", "150"}), "--min-score is \"150\"");
  expect_refusal(mutate("strong", {"--device", "gpu"}), "uses the simulator only");
  expect_refusal(mutate("strong", {"--diff", "no-such-revision"}), "--diff \"no-such-revision\"");
  write("notes.txt", "some text\n");
  expect_refusal(mutate("strong", {"--diff", "notes.txt"}), "holds no unified diff");
}

}  // namespace
}  // namespace warpdiff::test
