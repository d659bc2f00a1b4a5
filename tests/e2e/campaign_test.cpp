// Campaigns: scheduling, sharing, known findings, resuming, and surviving kills and a full disk.
#include <dlfcn.h>

#include <random>

#include "campaign_fixture.hpp"

namespace warpdiff::test {
namespace {

class Campaigns : public Campaign, public testing::WithParamInterface<std::string> {
  std::string device() const override { return GetParam(); }
};

TEST_P(Campaigns, EachTargetGetsItsTimeAndTheStatisticsAddUp) {
  const Ran ran = run(command({"reads_in_bounds", "odd_grids"}, {"--time", "1.5s", "--jobs", "3"}));
  ASSERT_EQ(ran.status, 0) << ran;
  const Json document = ran.json();
  for (const Json& target : document["targets"]) {
    EXPECT_GE(target["seconds"], 1.5);
    Json last{{"cases", 0}, {"features", 0}, {"elapsed", 0}};
    for (const Json& sample : statistics()) {
      if (sample["target"] != target["name"]) continue;
      for (const char* figure : {"cases", "features", "elapsed"}) EXPECT_GE(sample[figure], last[figure]) << figure;
      EXPECT_LE(sample["workers"], 3);
      last = sample;
    }
    EXPECT_EQ(last["cases"], target["cases"]);
    EXPECT_GT(last["features"], 0);
    EXPECT_EQ(last["corpus"], files_starting("warpdiff-out/corpus/" + target["name"].get<std::string>() + "/").size());
  }
}

TEST_P(Campaigns, WithABudgetATargetGetsAllWorkers) {
  const auto campaign = start(command({"reads_in_bounds", "odd_grids"}, {"--time", "1h", "--jobs", "3"}));
  EXPECT_TRUE(has_sample([](const Json& sample) { return sample["workers"] == 3; }));
}

TEST_P(Campaigns, AKnownBugIsCountedAndSavedOnceByAllWorkersAndLaterRuns) {
  const Words words = command({"global_overrun"}, {"--cases", "3000", "--jobs", "3", "--keep-going"});
  const Ran first = run(words);
  ASSERT_EQ(first.status, 1) << first;
  ASSERT_EQ(first.findings().size(), 1) << first;
  EXPECT_GT(first.findings()[0]["count"], 10);
  EXPECT_EQ(occurrences(first.err, "replay: "), 1) << first;
  const auto saved = saved_findings();

  const Ran second = run(words);
  ASSERT_EQ(second.status, 1) << second;
  EXPECT_THAT(second.err, HasSubstr("was found before, and still fails"));
  for (const char* member : {"id", "input", "values", "minimal"})
    EXPECT_EQ(second.findings()[0][member], first.findings()[0][member]) << member;
  EXPECT_GE(second.target()["cases"], 3000);
  EXPECT_EQ(saved_findings(), saved);
}

TEST_P(Campaigns, AWorkerThatIsKilledIsReplacedAndIsNoFinding) {
  const auto campaign = start(command({"reads_in_bounds"}, {"--jobs", "2"}));
  ASSERT_TRUE(has_sample([](const Json& sample) { return sample["workers"] == 2; }));
  const pid_t victim = workers().at(0);
  kill(victim, SIGKILL);
  EXPECT_TRUE(eventually([&] {
    const std::vector<pid_t> now = workers();
    return now.size() == 2 && std::count(now.begin(), now.end(), victim) == 0;
  }));
  campaign->send_signal(SIGINT);
  const Ran ran = finish(*campaign);
  EXPECT_EQ(ran.status, 0) << ran;
  EXPECT_THAT(ran.err, HasSubstr("killed from outside"));
  EXPECT_THAT(files_starting("warpdiff-out/findings"), IsEmpty());
}

WARPDIFF_ON_EACH_DEVICE(Campaigns);

TEST_F(Campaign, EveryWorkerRunsASeedThatOnlyOneWasGiven) {
  write("seeds/prints_key/key.json", R"({"key": "open, me"})");
  const auto campaign = start(command({"prints_key"}, {"--jobs", "3", "--corpus", "seeds"}));
  EXPECT_TRUE(
      eventually([&] { return occurrences(text_of(path("warpdiff-out/logs/prints_key.log")), "has the key") == 3; }));
}

TEST_F(Campaign, CampaignsInOneFolderShareInputsAndSaveAFindingOnce) {
  const auto waiting = start(command({"needs_key"}, {"--jobs", "2"}), "waiting");
  ASSERT_TRUE(has_sample([](const Json& sample) { return sample["cases"] > 0; }));
  write("seeds/needs_key/key.json", R"({"key": "open, me", "number": 0})");
  const Ran seeded = run(command({"needs_key"}, {"--corpus", "seeds"}));
  ASSERT_EQ(seeded.status, 1) << seeded;
  const auto saved = saved_findings();

  ASSERT_TRUE(eventually([&] { return !read("waiting.out").empty(); }));
  const Ran helped = finish(*waiting, "waiting");
  ASSERT_EQ(helped.status, 1) << helped;
  EXPECT_EQ(helped.findings()[0]["values"], seeded.findings()[0]["values"]);
  EXPECT_EQ(saved_findings(), saved);
  EXPECT_EQ(saved.size(), 3);
}

TEST_F(Campaign, AFixedFindingIsCleanAndAStaleInputIsReplaced) {
  const Json finding = fuzz("test_targets", "before_edit", 1000).findings().at(0);
  fs::create_directory(path("warpdiff-out/findings/after_fix"));
  fs::copy(path("warpdiff-out/findings/before_edit"), path("warpdiff-out/findings/after_fix"),
           fs::copy_options::recursive);
  EXPECT_EQ(fuzz("test_targets", "after_fix", 100).status, 0);

  const std::string failing = read(finding["input"]);
  write(finding["input"], as_text(input::encode({.target = "before_edit"})));
  EXPECT_EQ(replay("test_targets", {finding["input"]}).status, 0);
  EXPECT_EQ(fuzz("test_targets", "before_edit", 1000).status, 1);
  EXPECT_EQ(read(finding["input"]), failing);
}

TEST_F(Campaign, AnInterruptStopsAWorkerThatHangsAndShrinkingResumes) {
  const auto campaign = start(command({"hangs_when_shrunk"}, {}));
  ASSERT_TRUE(eventually([&] { return !files_starting("warpdiff-out/findings/").empty(); }));
  for (const pid_t process : processes()) kill(process, SIGTERM);  // as Slurm does
  const Ran stopped = finish(*campaign);
  ASSERT_EQ(stopped.status, 1) << stopped;
  EXPECT_THAT(stopped.err, HasSubstr("hangs_when_shrunk (sim): 1 finding"));
  EXPECT_THAT(stopped.err, HasSubstr("in the middle of a long case"));
  EXPECT_EQ(stopped.findings()[0]["minimal"], false);
  EXPECT_THAT(processes(), IsEmpty());

  write("go on", "");
  const Ran resumed = run(command({"hangs_when_shrunk"}, {}));
  ASSERT_EQ(resumed.status, 1) << resumed;
  EXPECT_EQ(resumed.findings()[0]["minimal"], true);
  EXPECT_EQ(resumed.findings()[0]["values"]["number"], 500);
}

TEST_F(Campaign, WithoutABudgetOneWorkerVisitsEveryTargetAndALogGetsNoEscapes) {
  const auto campaign = start(command({"reads_in_bounds", "global_overrun", "odd_grids"}, {}));
  ASSERT_TRUE(has_sample([](const Json& sample) { return sample["target"] == "odd_grids" && sample["cases"] > 0; }));
  EXPECT_TRUE(eventually([&] { return read("campaign.err").find("since progress") != std::string::npos; }));
  campaign->send_signal(SIGTERM);
  const Ran ran = finish(*campaign);
  EXPECT_EQ(ran.status, 1) << ran;
  EXPECT_THAT(ran.err, ContainsRegex("warpdiff: [a-z_]+: [0-9,]+ cases in [0-9]+ s, [0-9.kM]+/s, [0-9,]+ features, "));
  EXPECT_THAT(ran.err, HasSubstr("reads_in_bounds (sim): clean"));
  EXPECT_THAT(ran.err, Not(HasSubstr("\033")));
}

TEST_F(Campaign, EveryWorkerRunsAllOfALargeCorpus) {
  constexpr int kFiles = 10'000;
  for (int index = 0; index < kFiles; ++index)
    write("warpdiff-out/corpus/needs_key/" + std::to_string(index), std::to_string(index));
  const Ran ran = fuzz("test_targets", "needs_key", 2, {"--jobs", "2"});
  EXPECT_EQ(ran.status, 0) << ran;
  EXPECT_GE(ran.target()["cases"], 2 * kFiles);
}

TEST_F(Campaign, ASignalEndsAnUnboundedSearchWithItsSummary) {
  const auto campaign =
      start({program("warpdiff"), "fuzz", program("tag_tw"), "--target", "tag_tw", "--device", "sim"});
  ASSERT_TRUE(has_sample([](const Json& sample) { return sample["cases"] > 0; }));
  campaign->send_signal(SIGINT);
  const Ran ran = finish(*campaign);
  EXPECT_EQ(ran.status, 0) << ran;
  EXPECT_THAT(ran.out, HasSubstr("tag_tw (sim): clean"));
}

TEST_F(Campaign, AnEarlierFindingThatCannotBeReplayedIsNamed) {
  const std::string id = fuzz("murmur2", "murmur2_reported", 1000).findings().at(0)["id"];
  const Ran ran = fuzz("murmur2", "murmur2_reported", 10, {"--max-threads", "1"});
  EXPECT_THAT(ran.err, HasSubstr("the earlier finding " + id + " of murmur2_reported could not be replayed")) << ran;
}

TEST_F(Campaign, ADamagedOrDeadlyFileInTheCorpusIsPassedOver) {
  write("warpdiff-out/corpus/oracle_crashes/damaged", "\x89WDIFF\x01 and then nonsense");
  write("warpdiff-out/corpus/oracle_crashes/deadly.json", R"({"number": 777})");
  const Ran ran = fuzz("test_targets", "oracle_crashes", 500, {"--keep-going"});
  EXPECT_EQ(ran.status, 1) << ran;
  EXPECT_THAT(ran.err, ContainsRegex("skipping .*/damaged"));
  EXPECT_GE(ran.target()["cases"], 500);
}

TEST_F(Campaign, FiftyKillsLoseNothingLeaveNothingAndTheCampaignResumes) {
  const Words targets{"global_overrun", "crashes_often", "oracle_throws", "ladder_with_branches", "every_draw"};
  const Words words = command(targets, {"--jobs", "3", "--keep-going"});
  const std::set<std::string> real{"global_overrun out-of-bounds", "crashes_often host-crash", "crashes_often mismatch",
                                   "oracle_throws host-crash", "ladder_with_branches mismatch"};
  const unsigned seed = std::random_device()();
  SCOPED_TRACE("seed " + std::to_string(seed));
  std::mt19937 random(seed);
  std::set<std::string> announced;
  for (int round = 0; round < 25; ++round) {
    if (round % 5 == 0) {  // most is written at the beginning
      fs::remove_all(path("warpdiff-out"));
      announced.clear();
    }
    const auto campaign = start(words + Words{"--time", "0.1s"});
    sleep_for(std::uniform_real_distribution(0.0, 0.3)(random));
    for (bool has_killed = false; !has_killed && read("campaign.out").empty();) {
      const std::vector<pid_t> victims = workers();
      has_killed = !victims.empty() && kill(victims[random() % victims.size()], SIGKILL) == 0;
    }
    sleep_for(std::uniform_real_distribution(0.0, 0.3)(random));
    campaign->send_signal(SIGKILL);
    const Ran killed = finish(*campaign);
    ASSERT_TRUE(eventually([&] { return processes().empty(); }));
    EXPECT_THAT(killed.err, Not(HasSubstr("error:")));
    announced.merge(announced_inputs(killed.err));
    for (const std::string& input : announced) EXPECT_TRUE(fs::exists(path(input))) << input;
    expect_whole_files();
  }

  const Ran resumed = run(words + Words{"--cases", "3000"});
  ASSERT_EQ(resumed.status, 1) << resumed;
  EXPECT_THAT(announced, testing::IsSubsetOf(announced_inputs(resumed.out)));
  EXPECT_THAT(kinds_by_target(resumed), testing::IsSubsetOf(real));
  EXPECT_GE(kinds_by_target(resumed).size(), 3);
  EXPECT_EQ(3 * kinds_by_target(resumed).size(), saved_findings().size());
}

// A small file system of its own, where the system lets anyone mount one. Else a limit on the size of a file, which
// fails the same writes.
TEST_F(Campaign, AFullDiskIsAnErrorThatLosesNothingAndTheCampaignResumes) {
  make_folder(path("warpdiff-out"));
  const bool can_mount = run({"unshare", "-Urm", "mount", "-t", "tmpfs", "none", "warpdiff-out"}).status == 0;
  const Words words = command({"global_overrun", "oracle_throws", "every_draw"}, {"--keep-going", "--cases", "20000"});
  const auto on_small_disk = [&](int kilobytes) -> Words {
    return {"unshare",
            "-Urm",
            "bash",
            "-c",
            "mount -t tmpfs -o size=" + std::to_string(kilobytes) +
                R"(k none warpdiff-out && "$@"; status=$?; cp -a warpdiff-out kept; exit $status)",
            "-"};
  };
  // Pipes spare the tool's own output from the limit.
  const auto with_small_files = [&](int bytes) -> Words {
    return {"bash", "-c",
            "set -o pipefail; exec 3>&1; { prlimit --fsize=" + std::to_string(bytes) +
                R"( "$@" | cat >&3; } 2>&1 | cat >&2)",
            "-"};
  };
  std::vector<Words> disks{with_small_files(200), with_small_files(1000)};
  for (const int kilobytes : {16, 32, 48, 100}) {
    if (can_mount) disks.push_back(on_small_disk(kilobytes));
  }
  for (const Words& disk : disks) {
    SCOPED_TRACE(testing::PrintToString(disk));
    fs::remove_all(path("warpdiff-out"));
    make_folder(path("warpdiff-out"));
    const Ran full = finish(*start(disk + words));
    if (fs::exists(path("kept"))) fs::rename(path("kept"), path("warpdiff-out"));
    ASSERT_EQ(full.status, 2) << full;
    EXPECT_THAT(full.json()["errors"].at(0), ContainsRegex("cannot .*(No space left on device|File too large)"));
    EXPECT_THAT(processes(), IsEmpty());
    for (const std::string& input : announced_inputs(full.err + full.out))
      EXPECT_TRUE(fs::exists(path(input))) << input;
    expect_whole_files();
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path("warpdiff-out")))
      EXPECT_NE(entry.path().extension(), ".draft");

    const Ran resumed = run(command({"global_overrun", "oracle_throws"}, {"--cases", "1000"}));
    EXPECT_EQ(resumed.status, 1) << resumed;
    EXPECT_THAT(kinds_by_target(resumed),
                testing::ElementsAre("global_overrun out-of-bounds", "oracle_throws host-crash"));
  }
}

class CampaignOnGpu : public Campaign, public testing::WithParamInterface<std::string> {
  std::string device() const override { return GetParam(); }
};

TEST_P(CampaignOnGpu, AnUnbatchedTargetIsLeftWithOneWorker) {
  const std::string visible = environment("CUDA_VISIBLE_DEVICES");
  const Words one_gpu{"CUDA_VISIBLE_DEVICES=" + (visible.empty() ? "0" : visible.substr(0, visible.find(',')))};
  const auto campaign = start(one_gpu + command({"asks_to_run_alone"}, {"--jobs", "4"}));
  ASSERT_TRUE(has_sample([](const Json& sample) { return sample["workers"] == 1 && sample["seconds"] > 2; }));
  EXPECT_EQ(workers().size(), 1);
  campaign->send_signal(SIGINT);
  EXPECT_EQ(finish(*campaign).status, 0);
}

TEST_P(CampaignOnGpu, AWorkerThatLosesItsContextIsReplaced) {
  const Ran ran = fuzz("test_targets", "ruins_context", 1000, {"--keep-going", "--jobs", "2", "--shrink-time", "1s"});
  ASSERT_EQ(ran.status, 1) << ran;
  EXPECT_EQ(ran.findings().size(), 1) << ran;
  EXPECT_GE(ran.target()["cases"], 1000);
}

TEST_P(CampaignOnGpu, AKernelPastTheTimeoutIsStoppedEvenAsShipped) {
  const Ran ran =
      fuzz("test_targets", "slow_kernel", 1000, {"--as-shipped", "--timeout", "1s", "--shrink-time", "1ms"});
  ASSERT_EQ(ran.status, 1) << ran;
  EXPECT_EQ(ran.findings()[0]["kind"], "hang");
}

TEST_P(CampaignOnGpu, AFullGpuIsAnErrorAndNoFinding) {
  const Child hog([&] {
    void* driver = dlopen("libcuda.so.1", RTLD_NOW);
    const auto call = [&](const char* name, auto... arguments) {
      return reinterpret_cast<int (*)(decltype(arguments)...)>(dlsym(driver, name))(arguments...) == 0;
    };
    void* context = nullptr;
    if (!call("cuInit", 0U) || !call("cuDevicePrimaryCtxRetain", &context, 0) || !call("cuCtxSetCurrent", context))
      return 1;
    for (std::uint64_t address = 0, bytes = 1ULL << 36; bytes >= 1 << 20;) {
      if (!call("cuMemAlloc_v2", &address, bytes)) bytes /= 2;
    }
    write("full", "");
    return pause();
  });
  ASSERT_TRUE(eventually([&] { return fs::exists(path("full")); }));
  const Ran ran = fuzz("test_targets", "reads_in_bounds", 1000, {"--jobs", "2"});
  EXPECT_EQ(ran.status, 2) << ran;
  EXPECT_THAT(ran.target()["error"], HasSubstr("out of memory"));
  EXPECT_THAT(ran.findings(), IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(On, CampaignOnGpu, testing::Values("gpu"), [](const auto& device) { return device.param; });

}  // namespace
}  // namespace warpdiff::test
