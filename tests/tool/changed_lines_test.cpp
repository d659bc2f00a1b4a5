#include "tool/mutation/changed_lines.hpp"

#include <gtest/gtest.h>

#include "support/error.hpp"
#include "support/process.hpp"

namespace warpdiff::mutation {
namespace {

TEST(ChangedLines, OnlyAddedLinesCountAndNotTheirContext) {
  const ChangedLines changed(
      "--- a/k.cu\n+++ b/k.cu\n@@ -3,3 +3,4 @@ void f(int a+b)\n same\n-old\n+new\n+++ i;\n same\n@@ -20 +20,0 "
      "@@\n-gone\n"
      "--- a/with space.cu\t\n+++ b/with space.cu\t\n@@ -1 +1 @@\n-a\n\\ No newline at end of file\n+b\n",
      "/project");
  std::vector<unsigned> lines;
  for (unsigned line = 1; line < 30; ++line) {
    if (changed.has_any_of("/project/k.cu", line, line)) lines.push_back(line);
  }
  EXPECT_EQ(lines, (std::vector<unsigned>{4, 5}));
  EXPECT_TRUE(changed.has_any_of("/project/src/../k.cu", 2, 4));
  EXPECT_TRUE(changed.has_any_of("/project/with space.cu", 1, 1));
  EXPECT_FALSE(changed.has_any_of("/other/k.cu", 4, 4));
}

TEST(ChangedLines, ARevisionIsComparedWithTheWorkingTreeFromAnyFolder) {
  if (!run_captured({"git", "--version"}).end.succeeded()) GTEST_SKIP() << "there is no Git";
  const fs::path before = fs::current_path();
  const fs::path folder = make_temporary_folder("test");
  write_file(folder / "kernels/k.cu", as_bytes(std::string_view("a\nb\nc\n")));
  fs::current_path(folder);
  const Captured made =
      run_captured({"sh", "-ec",
                    "git init -q; git add .; git -c user.name=test -c user.email=test@example.com "
                    "-c commit.gpgsign=false commit -qm first; sed -i s/b/B/ kernels/k.cu; echo new > new.cu"});
  EXPECT_TRUE(made.end.succeeded()) << made.output;
  fs::current_path(folder / "kernels");
  const ChangedLines changed = ChangedLines::from("HEAD");
  EXPECT_TRUE(changed.has_any_of("k.cu", 2, 2));
  EXPECT_FALSE(changed.has_any_of("k.cu", 3, 3));
  EXPECT_TRUE(changed.has_any_of("../new.cu", 1, 1));
  EXPECT_FALSE(ChangedLines::from("HEAD...HEAD").has_any_of("../new.cu", 1, 1));
  EXPECT_THROW(ChangedLines::from("no-such-revision"), Error);
  fs::current_path(before);
  fs::remove_all(folder);
}

}  // namespace
}  // namespace warpdiff::mutation
