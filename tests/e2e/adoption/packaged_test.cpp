// The tool as it is installed: its files, doctor, new and help.
#include <regex>

#include "adopted.hpp"

namespace warpdiff::test {
namespace {

using Installed = Sandbox;

TEST_F(Installed, TheDebianPackageHasTheSameFilesAndItsDependencies) {
  const std::string dpkg_deb = "dpkg-deb $0 \"$1\"/*.deb";
  const Ran files = run({"sh", "-c", dpkg_deb, "--contents", adopted("packaged/packages")});
  const fs::path prefix = adopted("packaged/moved prefix");
  ASSERT_TRUE(fs::exists(prefix / "share/doc/warpdiff/LICENSE"));
  for (const fs::path& file : list_files(prefix))
    EXPECT_THAT(files.out, HasSubstr("./usr/" + file.lexically_relative(prefix).string() + '\n'));
  const Ran control = run({"sh", "-c", dpkg_deb, "--field", adopted("packaged/packages")});
  EXPECT_THAT(control.out, HasSubstr("Package: warpdiff\n"));
  EXPECT_THAT(control.out, HasSubstr("libstdc++6"));
}

TEST_F(Installed, NoCMakeFileNamesWhereItWasBuilt) {
  for (const fs::path& file : list_files(adopted("packaged/moved prefix/lib/cmake")))
    EXPECT_THAT(as_text(read_file(file)), Not(HasSubstr(WARPDIFF_SOURCE_FOLDER))) << file;
}

TEST_F(Installed, ANewTargetBuildsAndPassesAndTheBugThatItSuggestsIsFound) {
  const Ran made = run({installed_tool(), "new", "scale"});
  ASSERT_EQ(made.status, 0) << made;
  const std::string steps = made.out.substr(made.out.find("  warpdiff build"));
  const auto follow_steps = [&] {
    const std::string folder = fs::path(installed_tool()).parent_path();
    return run({"sh", "-c", R"(PATH="$0:$PATH"; )" + steps.substr(0, steps.find(" --time")) + " --cases 200", folder});
  };
  const Ran passing = follow_steps();
  EXPECT_EQ(passing.status, 0) << passing;

  write("kernels/scale.cu",
        std::regex_replace(read("kernels/scale.cu"), std::regex("index < count"), "index <= count"));
  const Ran again = run({installed_tool(), "new", "scale"});
  EXPECT_EQ(again.status, 2);
  EXPECT_THAT(again.err, HasSubstr("fuzz/scale.cu is there already"));
  const Ran failing = follow_steps();
  EXPECT_EQ(failing.status, 1) << failing;
  EXPECT_THAT(failing.out, HasSubstr("kernels/scale.cu:7"));
}

TEST_F(Installed, ANameThatIsNotAnIdentifierWritesNothing) {
  const Ran ran = run({installed_tool(), "new", "../my kernel"});
  EXPECT_EQ(ran.status, 2);
  EXPECT_THAT(ran.err, HasSubstr("letters, digits and underscores"));
  EXPECT_THAT(files_starting(""), testing::IsEmpty());
}

class Doctor : public OnEachDevice {};

TEST_P(Doctor, ItFindsTheInstalledFilesAndRunsASample) {
  const Ran ran =
      run((device() == "sim" ? Words{"CUDA_VISIBLE_DEVICES="} : Words{}) + Words{installed_tool(), "doctor"});
  EXPECT_EQ(ran.status, 0) << ran;
  EXPECT_THAT(ran.out, HasSubstr("moved prefix/lib/warpdiff/libfuzzer.a"));
  EXPECT_THAT(ran.out, testing::ContainsRegex(device() == "sim" ? "ok +simulator +the sample" : "ok +GPU +the sample"));
}

WARPDIFF_ON_EACH_DEVICE(Doctor);

TEST_F(Installed, DoctorSaysHowToFixEachProblem) {
  write("nvcc", "#!/bin/sh\necho 'Cuda compilation tools, release 11.8, V11.8.89'\n");
  fs::permissions(path("nvcc"), fs::perms::owner_exec, fs::perm_options::add);
  fs::copy(adopted("packaged/moved prefix"), path("prefix"), fs::copy_options::recursive);
  fs::remove(path("prefix/lib/warpdiff/libfuzzer.a"));
  const Ran ran = run({"CUDACXX=./nvcc", "WARPDIFF_CLANG=./absent", "prefix/bin/warpdiff", "doctor"});
  EXPECT_EQ(ran.status, 2);
  EXPECT_THAT(ran.out, testing::ContainsRegex("FAILED +nvcc .*is CUDA 11.8.*set CUDACXX"));
  EXPECT_THAT(ran.out, testing::ContainsRegex("FAILED +host compiler .*WARPDIFF_CLANG"));
  EXPECT_THAT(ran.out, testing::ContainsRegex("FAILED +libFuzzer .*libclang-rt-dev"));
  EXPECT_THAT(ran.err, HasSubstr("found 3 problems"));
}

TEST_F(Installed, EveryCommandHasHelpWithAnExample) {
  EXPECT_THAT(run({installed_tool(), "--version"}).out, testing::MatchesRegex("warpdiff [0-9]+[.][0-9]+[.][0-9]+\n"));
  const std::string help = run({installed_tool(), "--help"}).out;
  const std::regex command_line("\n  ([a-z]+)  ");
  int commands = 0;
  for (std::sregex_iterator line(help.begin(), help.end(), command_line); line != std::sregex_iterator(); ++line) {
    const Ran ran = run({installed_tool(), line->str(1), "--help"});
    EXPECT_EQ(ran.status, 0);
    EXPECT_THAT(ran.out, HasSubstr("Example: warpdiff " + line->str(1)));
    ++commands;
  }
  EXPECT_GE(commands, 14);
}

}  // namespace
}  // namespace warpdiff::test
