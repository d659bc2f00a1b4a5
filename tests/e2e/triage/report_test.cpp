// The HTML report as a browser sees it, and LCOV.
#include <unistd.h>

#include "planted_case.hpp"
#include "support/process.hpp"

namespace warpdiff::test {
namespace {

using testing::ContainsRegex;

class Report : public Sandbox {
 protected:
  Ran report(const Words& more = {}) const {
    return tool(Words{"report", program("planted"), "--device", "sim"} + more);
  }

  // The document once it has loaded. Empty if there is no browser.
  std::string load_in_browser(const std::string& page) const {
    if (run({"sh", "-c", "command -v chromium"}).status != 0) return {};
    Words command{"chromium",
                  "--headless",
                  "--disable-gpu",
                  "--disable-quic",
                  "--no-first-run",
                  "--disable-background-networking",
                  "--disable-component-update",
                  "--disable-sync",
                  "--user-data-dir=" + path("profile").string(),
                  "--dump-dom",
                  "file://" + path(page).string()};
    if (geteuid() == 0) command.emplace_back("--no-sandbox");  // it does not start as root otherwise
    const Ran ran = run(command);
    EXPECT_THAT(ran.out, HasSubstr("</html>")) << ran;
    return ran.out;
  }
};

TEST_F(Report, ThePageHasFindingsChartsAndSourceAndHostileTextStaysText) {
  write("seeds/planted_stride/large.json", R"({"count": 1000})");
  write("hostile.json", kHostileValues);
  ASSERT_EQ(fuzz("planted", "planted_stride", 100, {"--corpus", "seeds"}).status, 1);
  ASSERT_EQ(
      tool({"shrink", program("planted"), "hostile.json", "--target", "planted_hostile", "--device", "sim"}).status, 1);
  const Words findings = files_starting("warpdiff-out/findings");
  const Ran ran = report({"-o", "my page.html"});
  ASSERT_EQ(ran.status, 0) << ran;
  EXPECT_EQ(files_starting("warpdiff-out/findings"), findings);
  EXPECT_TRUE(is_plain(read("my page.html")));

  const std::string document = load_in_browser("my page.html");
  if (document.empty() && environment("WARPDIFF_REQUIRE_CHROMIUM").empty()) GTEST_SKIP() << "no chromium";
  EXPECT_THAT(document, Not(ContainsRegex("<(script|b|link|img)[ >]")));
  EXPECT_THAT(document, HasSubstr(R"(&lt;/script&gt;&lt;b id="planted"&gt;]]&gt;)"));
  EXPECT_THAT(document, HasSubstr(R"(<tr class="wrong"><td>1</td><td>-1</td><td>1</td></tr>)"));
  EXPECT_THAT(document, HasSubstr("three of every four"));
  EXPECT_THAT(document, ContainsRegex(R"(<svg class="map".*<path class="wrong" d="M8 0h7)"));
  EXPECT_THAT(document, ContainsRegex("cases a second</text>.*<polyline points=\"[0-9]"));
  EXPECT_THAT(document, ContainsRegex(R"(<tr class="ran"><td>[0-9]+</td><td>  if \(i &gt;= count\) return;)"));
  EXPECT_THAT(document,
              ContainsRegex(R"(<tr class="missed"><td>[0-9]+</td><td>  slots\[threadIdx.x\] = threadIdx.x;)"));
}

TEST_F(Report, LcovHasEachDeviceLineAndWhetherItRan) {
  ASSERT_EQ(fuzz("planted", "planted_tail", 100).status, 1);
  ASSERT_EQ(report({"--lcov", "my lines.info"}).status, 0);
  const std::string text = std::string(as_text(read_file(source("tests/e2e/triage/planted.cu"))));
  const auto record = [&](std::string_view code, int count) {
    return fmt::format("\nDA:{},{}\n", 1 + std::count(text.data(), text.data() + text.find(code), '\n'), count);
  };
  const std::string lcov = read("my lines.info");
  EXPECT_THAT(lcov, HasSubstr("SF:" + source("tests/e2e/triage/planted.cu") + "\n"));
  EXPECT_THAT(lcov, HasSubstr(record("if (i >= count)", 1)));
  EXPECT_THAT(lcov, HasSubstr(record("slots[threadIdx.x] =", 0)));
  EXPECT_THAT(lcov, testing::EndsWith("end_of_record\n"));
  EXPECT_TRUE(fs::exists(path("warpdiff-out/report.html")));
}

TEST_F(Report, AFolderThatIsMissingOrNewerIsRefusedAndADamagedLineIsNamed) {
  EXPECT_THAT(report().err, HasSubstr("warpdiff-out is not an output folder"));
  ASSERT_EQ(fuzz("planted", "planted_tail", 100).status, 1);
  write("warpdiff-out/statistics/cut.jsonl", "{\"format\":1,\"ti");
  const Ran damaged = report();
  EXPECT_EQ(damaged.status, 0);
  EXPECT_THAT(damaged.err, HasSubstr("line 1 of warpdiff-out/statistics/cut.jsonl"));
  write("warpdiff-out/.warpdiff", "warpdiff output folder, format 2\n");
  EXPECT_THAT(report().err, HasSubstr("knows only format 1"));
}

}  // namespace
}  // namespace warpdiff::test
