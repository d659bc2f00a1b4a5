// A program as a plain libFuzzer binary.
#include "sandbox.hpp"

namespace warpdiff::test {
namespace {

constexpr int kCrashStatus = 77;

class LibFuzzer : public OnEachDevice {
 protected:
  Ran start(const std::string& program_name, const std::string& target, const Words& arguments) const {
    Words command{"WARPDIFF_DEVICE=" + device(), "WARPDIFF_TARGET=" + target, program(program_name)};
    command.insert(command.end(), arguments.begin(), arguments.end());
    return run(std::move(command));
  }

  Json values_of(const std::string& program_name, const std::string& file) const {
    return tool({"show", program(program_name), file, "--json"}).json();
  }
};

TEST_P(LibFuzzer, ItPrintsTheReportAbortsAndItsArtifactReplays) {
  const Ran ran = start("murmur2", "murmur2_reported", {"-seed=1", "-runs=10000"});
  EXPECT_EQ(ran.status, kCrashStatus) << ran;
  EXPECT_THAT(ran.err, HasSubstr("misaligned-access in murmur2_reported (" + device() + ")"));
  EXPECT_THAT(ran.err, HasSubstr("text   = \"aaaaa\""));
  const Words crashes = files_starting("crash-");
  ASSERT_EQ(crashes.size(), 1);
  EXPECT_EQ(start("murmur2", "", crashes).status, kCrashStatus);  // the file names its target
  EXPECT_EQ(start("murmur2", "murmur2", crashes).status, 0);
  EXPECT_EQ(replay("murmur2", crashes).status, 1);
}

TEST_P(LibFuzzer, MinimizeCrashEndsWhereShrinkDoes) {
  write("long.json", R"({"pairs": [[5, 5], [0, -77], [0, 0], [9, 1]]})");
  const Ran ran = start("int2_compare", "int2_compare_modelled",
                        {"-minimize_crash=1", "-exact_artifact_path=minimal", "long.json"});
  ASSERT_EQ(ran.status, 0) << ran;
  EXPECT_EQ(values_of("int2_compare", "minimal"), Json::parse(R"({"pairs": [[0, 1]]})"));
  tool({"shrink", program("int2_compare"), "long.json", "--target", "int2_compare_modelled", "--device", device(), "-o",
        "shrunk"});
  EXPECT_EQ(read("minimal"), read("shrunk"));
  EXPECT_EQ(start("int2_compare", "int2_compare", {"-minimize_crash=1", "long.json"}).status, 1);
}

TEST_P(LibFuzzer, MergeKeepsWhatAddsDeviceCoverageAndDropsTheRest) {
  for (const char* text : {"xxxxxx", "yyyyyy", "lxxxxx", "lyyyyy", "laxxxx"}) write(std::string("all/") + text, text);
  make_folder(path("merged"));
  const Ran ran = start("test_targets", "ladder_with_branches", {"-merge=1", "merged", "all"});
  ASSERT_EQ(ran.status, 0) << ran;
  std::multiset<std::size_t> rungs;
  for (const std::string& file : files_starting("merged/")) rungs.insert(read(file).find_first_of("xy"));
  EXPECT_THAT(rungs, testing::ElementsAre(0, 1, 2));
}

TEST_P(LibFuzzer, ForkFindsAFaultAndGrowsACorpus) {
  const Ran faulty = start("int2_compare", "int2_compare_modelled", {"-fork=1", "-max_total_time=60"});
  EXPECT_EQ(faulty.status, kCrashStatus) << faulty;
  ASSERT_FALSE(files_starting("crash-").empty());
  EXPECT_EQ(replay("int2_compare", files_starting("crash-")).status, 1);

  make_folder(path("corpus"));
  const Ran correct = start("int2_compare", "int2_compare", {"-fork=1", "-max_total_time=1", "corpus"});
  EXPECT_EQ(correct.status, 0) << correct;
  EXPECT_EQ(replay("int2_compare", {"corpus"}).status, 0);
}

TEST_P(LibFuzzer, ASignalInTheTargetSavesTheInputThatCausedIt) {
  const Ran ran = start("test_targets", "oracle_crashes", {"-seed=1", "-runs=10000"});
  EXPECT_EQ(ran.status, kCrashStatus) << ran;
  ASSERT_EQ(files_starting("crash-").size(), 1) << ran;
  EXPECT_GE(values_of("test_targets", files_starting("crash-")[0])["number"], 500);
}

TEST_P(LibFuzzer, NoInputIsCutShortAndRunsBoundsTheCases) {
  make_folder(path("corpus"));
  const Ran ran = start("tag_tw", "tag_tw", {"-seed=1", "-runs=2000", "-max_len=16", "corpus"});
  EXPECT_EQ(ran.status, 0) << ran;
  EXPECT_THAT(ran.err, HasSubstr("Done 2000 runs"));
  EXPECT_THAT(ran.err, HasSubstr("ran 2,000 cases"));
  const Words files = files_starting("corpus/");
  EXPECT_TRUE(
      std::any_of(files.begin(), files.end(), [&](const std::string& file) { return read(file).size() > 4096; }));
  EXPECT_EQ(replay("tag_tw", {"corpus"}).status, 0);
}

TEST_P(LibFuzzer, TheFewestRunsStillRunACaseAndNoneReplayTheCorpus) {
  const Ran one = start("tag_tw", "tag_tw", {"-runs=1"});
  EXPECT_EQ(one.status, 0) << one;
  EXPECT_THAT(one.err, HasSubstr("ran 1 case"));
  EXPECT_THAT(start("tag_tw", "tag_tw", {"-runs=2"}).err, HasSubstr("ran 2 cases"));
  EXPECT_EQ(start("test_targets", "leaves_output_unwritten", {"-runs=1"}).status, kCrashStatus);

  write("corpus/one", "xxxxxx");
  const Ran replayed = start("test_targets", "ladder_with_branches", {"-runs=0", "corpus"});
  EXPECT_EQ(replayed.status, 0) << replayed;
  EXPECT_THAT(replayed.err, HasSubstr("ran 1 case"));
  write("corpus/two", "ladder");
  EXPECT_EQ(start("test_targets", "ladder_with_branches", {"-runs=0", "corpus"}).status, kCrashStatus);
}

TEST_P(LibFuzzer, WhatCannotBeDoneIsStatusTwo) {
  write("seeds/one", "anything");
  make_folder(path("merged"));
  make_folder(path("two words"));
  write("damaged", "\x89WDIFF\x01 and then nonsense");
  for (const auto& [ran, cause] :
       {std::pair{start("murmur2", "murmur2", {"-max_totl_time=1"}), "unknown flag -max_totl_time"},
        {start("murmur2", "murmur2", {"--device", "gpu"}), "unknown flag --device"},
        {start("murmur2", "", {"-runs=1"}), "set WARPDIFF_TARGET"},
        {start("murmur2", "murmur2", {"damaged"}), "damaged: damaged input"},
        {start("test_targets", "impossible_range", {"-runs=10"}), "impossible range"},
        {start("test_targets", "impossible_range", {"-merge=1", "merged", "seeds"}), "impossible range"},
        {start("test_targets", "impossible_range", {"-jobs=1", "-workers=1", "-runs=10"}), "impossible range"},
        {start("murmur2", "murmur2", {"-merge=1", "two words", "seeds"}), "through a shell"},
        {start("murmur2", "murmur2", {"-runs=0", "merged"}), "no case ran"},
        {start("test_targets", "discards_all", {"-runs=0", "seeds"}), "discarded all"},
        {start("test_targets", "never_launches", {"-runs=1"}), "never launched"},
        {start("test_targets", "never_launches", {"-runs=1000"}), "never launched"}}) {
    EXPECT_EQ(ran.status, 2) << ran;
    EXPECT_THAT(ran.err, HasSubstr(cause));
  }
}

WARPDIFF_ON_EACH_DEVICE(LibFuzzer);

}  // namespace
}  // namespace warpdiff::test
