// warpdiff corpus merge.
#include "corpus_sandbox.hpp"

namespace warpdiff::test {
namespace {

using testing::Contains;

class Merge : public CorpusSandbox {
 protected:
  static std::string hashed(const std::string& folder, int number) {
    return fmt::format("{}/branches/{:040x}", folder, number);
  }

  static Words merge_command(const std::string& from = "found") {
    return {program("warpdiff"), "corpus",   "merge", program("corpus_targets"), from, "--into",
            "my corpus",         "--device", "sim"};
  }

  Words kept() const { return files_starting("my corpus/"); }

  std::multiset<int> kept_bits() const {
    std::multiset<int> bits;
    for (const std::string& name : kept()) bits.insert(input::decode(read_file(path(name))).values.at(0).data.at(0));
    return bits;
  }

  // The features as libFuzzer counts them, since it shares no code with the merge.
  std::string features_of(const std::string& folder) const {
    const Ran ran = run({"WARPDIFF_TARGET=murmur2", "WARPDIFF_DEVICE=sim", program("murmur2"), "-runs=0", folder});
    const std::size_t start = ran.err.find("cov:", ran.err.find("INITED"));
    return ran.err.substr(start, ran.err.find(" corp:", start) - start);
  }
};

TEST_F(Merge, ACampaignsCorpusShrinksAndKeepsItsCoverage) {
  ASSERT_EQ(fuzz("murmur2", "murmur2", 3000).status, 0);
  const Words found = files_starting("warpdiff-out/corpus/");
  const Words merge{"corpus", "merge", program("murmur2"), "--device", "sim"};
  const Ran ran = tool(merge);
  ASSERT_EQ(ran.status, 0) << ran;
  const Words merged = files_starting("corpus/");
  EXPECT_LT(merged.size(), found.size());
  EXPECT_EQ(features_of("corpus/murmur2"), features_of("warpdiff-out/corpus/murmur2"));
  EXPECT_EQ(files_starting("warpdiff-out/corpus/"), found);

  EXPECT_THAT(tool(merge).out, HasSubstr("added 0, removed 0"));
  EXPECT_THAT(tool({"corpus", "merge", program("murmur2"), "corpus", "--target", "murmur2", "--device", "sim"}).out,
              HasSubstr("added 0, removed 0"));
  EXPECT_EQ(files_starting("corpus/"), merged);
}

TEST_F(Merge, OnlyRedundantInputsThatAreNamedByAHashAreDeleted) {
  save(hashed("my corpus", 1), 1, 1, "mismatch-000000");  // fixed since
  save(hashed("my corpus", 2), kFailing, 2, "mismatch-000000");
  save("my corpus/branches/named", 1, 3);
  write("my corpus/branches/typed.json", R"({"bits": 1, "salt": 4})");
  save("my corpus/branches/2024010112345678", 1, 7);
  write("my corpus/branches/README", "notes");
  const Words lasting = kept();
  save(hashed("my corpus", 5), 1, 5);
  save(hashed("found", 6), 1, 6);
  const Ran ran = run(merge_command());
  EXPECT_EQ(ran.status, 0) << ran;
  EXPECT_EQ(kept(), lasting);
}

TEST_F(Merge, AFailingOrDamagedInputIsReportedAndNeitherAddedNorDeleted) {
  save(hashed("my corpus", 1), kFailing, 1);
  save(hashed("found", 2), kFailing, 2);
  save(hashed("found", 3), 3);
  EXPECT_EQ(run(merge_command()).status, 1);
  EXPECT_THAT(kept_bits(), testing::ElementsAre(3, kFailing));

  const std::string damaged = read(hashed("found", 3)).substr(0, 12);
  write(hashed("my corpus", 4), damaged);
  write(hashed("found", 5), damaged + "x");
  save(hashed("found", 6), 0);
  const Ran ran = run(merge_command());
  EXPECT_EQ(ran.status, 2);
  EXPECT_THAT(ran.err, HasSubstr(hashed("my corpus", 4)));
  EXPECT_THAT(ran.err, HasSubstr(hashed("found", 5)));
  EXPECT_THAT(ran.out, HasSubstr("added 1, removed 0"));
  EXPECT_THAT(kept(), Contains(hashed("my corpus", 4)));
}

TEST_F(Merge, NothingIsDeletedBeforeEverythingIsAdded) {
  save(hashed("my corpus", 1), 0, 1);
  save(hashed("my corpus", 2), 0, 2);
  save(hashed("found", 3), 3);
  const Words before = kept();
  Words cannot_write = merge_command();
  cannot_write.insert(cannot_write.begin(),
                      {"bash", "-c", "(ulimit -f 0; exec \"$@\") 2>&1 | cat; exit $PIPESTATUS", "-"});
  EXPECT_NE(run(cannot_write).status, 0);
  EXPECT_EQ(kept(), before);
  EXPECT_EQ(run(merge_command()).status, 0);
  EXPECT_THAT(kept_bits(), testing::ElementsAre(0, 3));
}

TEST_F(Merge, TenThousandInputsComeDownToAFew) {
  for (int number = 0; number < 10'000; ++number)
    save(hashed(number % 2 == 0 ? "found" : "my corpus", number), number % 4, number);
  const Ran ran = run(merge_command());
  EXPECT_EQ(ran.status, 0) << ran;
  EXPECT_THAT(ran.out, HasSubstr("10,000 cases"));
  EXPECT_LE(kept().size(), 4);
  for (const int bit : {1, 2}) {
    EXPECT_THAT(kept_bits(), Contains(testing::Truly([bit](int bits) { return (bits & bit) != 0; })));
    EXPECT_THAT(kept_bits(), Contains(testing::Truly([bit](int bits) { return (bits & bit) == 0; })));
  }
}

TEST_F(GpuOnly, AMergeWithoutDeviceCoverageDeletesNothing) {
  ASSERT_EQ(fuzz("murmur2", "murmur2", 3000, {"--out", "."}).status, 0);
  const Words found = files_starting("corpus/");
  const Words merge{"corpus", "merge", program("murmur2"), "corpus", "--target", "murmur2", "--device", "gpu"};
  const Ran as_shipped = tool(merge + Words{"--as-shipped"});
  EXPECT_EQ(as_shipped.status, 0) << as_shipped;
  EXPECT_THAT(as_shipped.err, HasSubstr("no file is removed"));
  EXPECT_EQ(files_starting("corpus/"), found);
  EXPECT_EQ(tool(merge).status, 0);
  EXPECT_LT(files_starting("corpus/").size(), found.size());
}

TEST_F(Merge, AMissingOrEmptySourceIsAnError) {
  make_folder(path("empty/branches"));
  for (const std::string name : {"missing", "empty"}) {
    const Ran ran = run(merge_command(name));
    EXPECT_EQ(ran.status, 2);
    EXPECT_THAT(ran.err, HasSubstr(name));
  }
  EXPECT_FALSE(fs::exists(path("my corpus")));
}

}  // namespace
}  // namespace warpdiff::test
