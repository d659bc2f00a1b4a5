// scripts/build-for-oss-fuzz, with the variables of the builder's container and the checks of its runner.
#include "sandbox.hpp"

namespace warpdiff::test {
namespace {

constexpr const char* kFlags =
    "-O1 -fno-omit-frame-pointer -gline-tables-only -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION -fsanitize=address "
    "-fsanitize-address-use-after-scope -fsanitize=fuzzer-no-link -stdlib=libc++";

class OssFuzz : public Sandbox {
 protected:
  Ran build(Words variables) const {
    variables.insert(variables.begin(),
                     {"OUT=my out", std::string("CXX=") + WARPDIFF_CLANG, std::string("CXXFLAGS=") + kFlags,
                      "SANITIZER=address", "LIB_FUZZING_ENGINE=-fsanitize=fuzzer"});
    variables.insert(variables.end(),
                     {source("scripts/build-for-oss-fuzz"), "--tool", program("warpdiff"), "--corpus", "seeds",
                      source("tests/e2e/integration/targets/host_bugs.cu"), "--", "-arch=compute_75"});
    return run(variables);
  }

  Ran run_fuzzer(const std::string& name, const Words& more) const {
    Words command{"my out/" + name, "--", "-rss_limit_mb=2560", "-timeout=25", "-len_control=0", "-seed=1337"};
    command.insert(command.end(), more.begin(), more.end());
    return run(command);
  }

  int count(const std::string& pipeline) const { return std::stoi(run({"bash", "-c", pipeline}).out); }

  // As the runner counts them: demangled, so that the sanitizer's namespace counts too.
  int calls_to(const std::string& prefix) const {
    return count("objdump -dC 'my out/sound_fuzzer' | grep -cE 'callq?\\s+[0-9a-f]+\\s+<" + prefix + "'");
  }
};

TEST_F(OssFuzz, EachTargetBecomesAFuzzerThatPassesTheRunnersChecks) {
  write("seeds/sound/one.json", R"({"value": 1})");
  const Ran built = build({});
  ASSERT_EQ(built.status, 0) << built;
  EXPECT_THAT(files_starting("my out/"),
              testing::IsSupersetOf({"my out/reads_past_a_vector_fuzzer", "my out/shifts_too_far_fuzzer",
                                     "my out/sound_fuzzer", "my out/sound_fuzzer_seed_corpus.zip"}));

  const Ran started = run_fuzzer("sound_fuzzer", {"-runs=4"});
  ASSERT_EQ(started.status, 0) << started;
  EXPECT_THAT(started.err, HasSubstr("Done 4 runs"));
  EXPECT_THAT(started.err, Not(HasSubstr("GPU")));  // it does not look for one
  EXPECT_THAT(started.err, testing::ContainsRegex("\\([0-9]{3,} inline 8-bit counters\\)"));
  EXPECT_GE(calls_to("__asan"), 1000);
  EXPECT_LE(calls_to("__ubsan"), 200);
  EXPECT_EQ(count("readelf -d 'my out/sound_fuzzer' | grep NEEDED | grep -cvE "
                  "'\\[(ld-linux-x86-64|lib(c|m|dl|rt|pthread|resolv|gcc_s))\\.so'"),
            0);

  make_folder(path("corpus"));
  ASSERT_EQ(
      run({"cmake", "-E", "chdir", "corpus", "cmake", "-E", "tar", "xf", "../my out/sound_fuzzer_seed_corpus.zip"})
          .status,
      0);
  EXPECT_EQ(read("corpus/one.json"), read("seeds/sound/one.json"));
  EXPECT_EQ(run_fuzzer("sound_fuzzer", {"-runs=0", "corpus"}).status, 0);
  const Ran searched = run_fuzzer("sound_fuzzer", {"-runs=3000", "corpus"});
  EXPECT_EQ(searched.status, 0) << searched;

  const Ran crashed = run_fuzzer("reads_past_a_vector_fuzzer", {"-runs=3000", "-exact_artifact_path=crash"});
  EXPECT_NE(crashed.status, 0);
  const Ran reproduced = run_fuzzer("reads_past_a_vector_fuzzer", {"-runs=100", "crash"});
  EXPECT_NE(reproduced.status, 0);
  EXPECT_THAT(reproduced.err, HasSubstr("heap-buffer-overflow"));
}

TEST_F(OssFuzz, WhatCannotWorkIsRefusedByName) {
  make_folder(path("seeds"));
  for (const std::string variable : {"SANITIZER=memory", "FUZZING_ENGINE=afl", "OUT="}) {
    const Ran ran = build({variable});
    EXPECT_EQ(ran.status, 2);
    EXPECT_THAT(ran.err, HasSubstr(variable.substr(0, variable.find('='))));
  }
}

}  // namespace
}  // namespace warpdiff::test
