// The tests that warpdiff_add_fuzzer registers, in a project that imports the built programs instead of building them.
#include "corpus_sandbox.hpp"

namespace warpdiff::test {
namespace {

constexpr std::string_view kProject = R"(
cmake_minimum_required(VERSION 3.22)
project(user NONE)
enable_testing()
include("{source}/AddFuzzer.cmake")
include("{source}/AddReplay.cmake")
add_executable(warpdiff::tool IMPORTED)
set_target_properties(warpdiff::tool PROPERTIES IMPORTED_LOCATION "{tool}")
function(warpdiff_add_executable name)
  add_executable(${{name}} IMPORTED)
  set_target_properties(${{name}} PROPERTIES IMPORTED_LOCATION "{program}")
endfunction()
# An imported program takes no flags.
function(target_link_libraries)
endfunction()
function(target_compile_options)
endfunction()
warpdiff_add_fuzzer(mine target.cu {keywords})
)";

class CTestReplay : public CorpusSandbox {
 protected:
  void configure(const std::string& keywords, const std::string& built = program("corpus_targets"),
                 const std::string& generator = "Ninja") const {
    write("my project/CMakeLists.txt", fmt::format(fmt::runtime(kProject), fmt::arg("source", source("cmake")),
                                                   fmt::arg("tool", program("warpdiff")), fmt::arg("program", built),
                                                   fmt::arg("keywords", keywords)));
    const Ran ran = run({"cmake", "-S", "my project", "-B", "my build", "-G", generator});
    ASSERT_EQ(ran.status, 0) << ran;
  }

  // With variables that would change what the tool does.
  Ran ctest() const {
    return run({"WARPDIFF_DEVICE=gpu", "WARPDIFF_TARGET=echoes", "ctest", "--test-dir", "my build", "-C", "Release",
                "--output-on-failure", "--no-tests=ignore"});
  }
};

TEST_F(CTestReplay, WithoutKeywordsOnlyTheFoldersThatExistAreTests) {
  configure("");
  EXPECT_THAT(ctest().out, Not(HasSubstr("mine.corpus")));
  save("my project/corpus/of_another_program/input", kFailing);
  EXPECT_THAT(ctest().out, Not(HasSubstr("mine.corpus")));

  save("my project/corpus/branches/input", 1);
  const Ran passing = ctest();
  EXPECT_EQ(passing.status, 0) << passing;
  EXPECT_THAT(passing.out, HasSubstr("mine.corpus.branches"));
  EXPECT_THAT(passing.out, HasSubstr("0 tests failed out of 1"));
  EXPECT_THAT(read("my build/warpdiff-reports/mine.branches.xml"), HasSubstr("corpus/branches/input"));

  save("my project/corpus/branches/input", kFailing);
  EXPECT_THAT(ctest().out, HasSubstr("1 tests failed out of 1"));
  configure("NO_REPLAY");
  EXPECT_THAT(ctest().out, Not(HasSubstr("mine.corpus")));
}

TEST_F(CTestReplay, ACorpusThatWasAskedForMustBeThere) {
  configure("CORPUS \"my inputs\"");
  EXPECT_THAT(ctest().out, HasSubstr("2 tests failed out of 2"));
  save("my project/my inputs/branches/input", 1);
  const Ran one_missing = ctest();
  EXPECT_THAT(one_missing.out, HasSubstr("1 tests failed out of 2"));
  EXPECT_THAT(one_missing.out, HasSubstr("my inputs/echoes: No such file"));
  configure("CORPUS \"my inputs\" REPLAY_TARGETS branches");
  EXPECT_THAT(ctest().out, HasSubstr("0 tests failed out of 1"));
}

TEST_F(CTestReplay, AnExpectedFailureFailsTheTestOnceItPasses) {
  configure("EXPECT_FAILURE \"branches/known bug\"", program("corpus_targets"), "Ninja Multi-Config");
  save("my project/corpus/branches/known bug", kFailing);
  EXPECT_THAT(ctest().out, HasSubstr("0 tests failed out of 1"));
  save("my project/corpus/branches/known bug", 1);
  EXPECT_THAT(ctest().out, HasSubstr("expected to fail, but does not"));
  configure("EXPECT_FAILURE mistyped", program("corpus_targets"), "Ninja Multi-Config");
  EXPECT_THAT(ctest().out, HasSubstr("1 tests failed out of 2"));
}

TEST_F(CTestReplay, AProgramThatIsNotBuiltFailsOnlyIfItsCorpusWasAskedFor) {
  save("my project/corpus/branches/input", 1);
  configure("", path("absent"));
  const Ran unasked = ctest();
  EXPECT_EQ(unasked.status, 0) << unasked;
  EXPECT_THAT(unasked.out, HasSubstr("Disabled"));
  configure("CORPUS corpus", path("absent"));
  EXPECT_THAT(ctest().out, HasSubstr("1 tests failed out of 1"));
}

}  // namespace
}  // namespace warpdiff::test
