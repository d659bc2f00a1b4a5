// Runs the targets of tensor_targets.cu.
#include "sandbox.hpp"

namespace warpdiff::test {
namespace {

constexpr std::string_view kPaddedOutput = R"({"rows": 2, "columns": 3, "out.layout": {"strides": [4, 1]}})";

template <class Fixture>
class WithTensorTargets : public Fixture {
 protected:
  Ran search(const std::string& target, std::uint64_t cases = 2000, const Words& more = {}) const {
    return this->fuzz("tensor_targets", target, cases, more);
  }

  Ran command(const std::string& name, const std::string& target, std::string_view values,
              const Words& more = {"--json"}) const {
    this->write("input.json", values);
    return this->tool(
        Words{name, program("tensor_targets"), "input.json", "--target", target, "--device", this->device()} + more);
  }

  static Json only_finding(const Ran& ran, const std::string& kind) {
    const std::vector<Json> findings = of_kind(ran.findings(), kind);
    EXPECT_EQ(findings.size(), 1) << ran;
    return findings.at(0);
  }

  static std::string message_of(const Ran& ran, const std::string& kind) { return only_finding(ran, kind)["message"]; }
};

using Tensors = WithTensorTargets<OnEachDevice>;
using TensorsOnSimulator = WithTensorTargets<Sandbox>;
using TensorsAsShipped = WithTensorTargets<OnEachDevice>;

TEST_P(Tensors, CorrectCodeIsCleanUnderEveryLayout) {
  for (const char* target : {"any_layout", "every_type_and_rank", "copies_rows", "word_atomics", "row_sums"}) {
    const Ran ran = search(target, 150);
    EXPECT_EQ(ran.status, 0) << ran;
  }
}

TEST_P(Tensors, AStoreIntoAGapIsOneFindingAtItsLine) {
  const Ran ran = search("stores_past_row");
  ASSERT_EQ(ran.findings().size(), 1) << ran;
  const Json finding = only_finding(ran, "out-of-bounds");
  EXPECT_THAT(line_of(finding), HasSubstr("// past the row"));
  EXPECT_THAT(finding["message"].get<std::string>(),
              HasSubstr("store at out+4, in the gap after out[0, 0] (shape (2, 1), strides (2, 1))"));
  EXPECT_EQ(finding["values"], Json::parse(R"({"rows": 2, "columns": 1, "x": [[0], [0]],
      "x.layout": {"strides": [1, 1], "offset": 0}, "out.layout": {"strides": [2, 1], "offset": 0}})"));
}

TEST_P(Tensors, TheGapsOfInputsAndOffsetsAreCheckedToo) {
  EXPECT_THAT(message_of(search("stores_to_input"), "out-of-bounds"), HasSubstr("in the gap after x[0, 0]"));
  EXPECT_THAT(message_of(search("stores_before_start"), "out-of-bounds"), HasSubstr("in the gap before out[0, 0]"));
  EXPECT_THAT(message_of(search("copies_gaps"), "out-of-bounds"), HasSubstr("in the gap after out[0, 2]"));
}

TEST_P(Tensors, ALoadFromAGapIsUninitialised) {
  EXPECT_THAT(message_of(search("ignores_input_stride"), "uninitialized-read"),
              testing::AllOf(HasSubstr("load at x+4, in the gap after x[0, 0]"), HasSubstr("out[1, 0] is")));
}

TEST_P(Tensors, ShrinkingDeletesRowsAndColumnsAndStraightensLayouts) {
  const Ran ran = command("shrink", "wrong_for_one_value", R"({"rows": 3, "columns": 4,
      "x.layout": {"strides": [2, 9], "offset": 3}, "x": [[1, 2, 3, 4], [5, 6, 77, 8], [9, 8, 7, 6]],
      "out.layout": {"strides": [20, 3]}})");
  EXPECT_EQ(only_finding(ran, "mismatch")["values"], Json::parse(R"({"rows": 1, "columns": 1, "x": [[77]],
      "x.layout": {"strides": [1, 1], "offset": 0}, "out.layout": {"strides": [1, 1], "offset": 0}})"));
}

WARPDIFF_ON_EACH_DEVICE(Tensors);

TEST_P(TensorsAsShipped, AChangedGapIsAFinding) {
  const Words as_shipped{"--json", "--as-shipped"};
  EXPECT_THAT(message_of(command("replay", "stores_past_row", kPaddedOutput, as_shipped), "out-of-bounds"),
              HasSubstr("a store changed out+12, in the gap after out[0, 2]"));
  const char* padded = R"({"rows": 2, "columns": 3, "x.layout": {"strides": [4, 1]}})";
  EXPECT_THAT(message_of(command("replay", "stores_to_input", padded, as_shipped), "out-of-bounds"),
              HasSubstr("a store changed x+12"));
  EXPECT_EQ(command("replay", "any_layout", padded, as_shipped).status, 0);
}

TEST_P(TensorsAsShipped, PoisonThatIsCopiedFromGapToGapShows) {
  const Ran ran = command("replay", "copies_gaps", R"({"x.layout": {"strides": [4, 1]}})", {"--json", "--as-shipped"});
  EXPECT_THAT(message_of(ran, "out-of-bounds"), HasSubstr("a store changed out+12"));
}

INSTANTIATE_TEST_SUITE_P(On, TensorsAsShipped, testing::Values("gpu"), [](const auto& device) { return device.param; });

TEST_F(TensorsOnSimulator, ReportsGiveCoordinates) {
  EXPECT_THAT(message_of(command("replay", "skips_last_column", kPaddedOutput), "mismatch"),
              testing::AllOf(testing::StartsWith("out[0, 2] is"), HasSubstr("nothing wrote that element")));
  EXPECT_THAT(message_of(command("replay", "reads_past_end", R"({"rows": 2, "columns": 3})"), "out-of-bounds"),
              HasSubstr("x+24 (x has 24 bytes), past x[1, 2] (shape (2, 3), strides (3, 1))"));
}

TEST_F(TensorsOnSimulator, TriageAndTheReportNameThePattern) {
  const Ran ran = command("triage", "shifts_later_rows", R"({"rows": 2, "columns": 2, "x": [[0, 0], [0, 1]]})");
  const Json triage = only_finding(ran, "mismatch")["triage"];
  EXPECT_EQ(triage["smallest"]["coordinates"], Json({1, 0}));
  EXPECT_EQ(triage["largest"]["pattern"], "every row after the first is shifted by one, to the left");
  const Ran reported =
      tool({"report", program("tensor_targets"), "warpdiff-out", "-o", "page.html", "--device", "sim"});
  ASSERT_EQ(reported.status, 0) << reported;
  EXPECT_THAT(read("page.html"), testing::AllOf(HasSubstr("<td>[1, 0]</td>"), HasSubstr(">out[:, :]<")));
}

TEST_F(TensorsOnSimulator, TriageNamesThePatternOfAWrongStride) {
  const Ran ran = command("triage", "ignores_input_stride", R"({"rows": 2, "x.layout": {"strides": [2, 1]}})");
  EXPECT_THAT(only_finding(ran, "uninitialized-read")["triage"]["largest"]["pattern"].get<std::string>(),
              HasSubstr("every row after the first is shifted by one more than the row before it, to the right"));
}

TEST_F(TensorsOnSimulator, ExportsShowAMismatchAndAChangedGap) {
  const auto run_export = [&](const std::string& target, std::string_view values) {
    EXPECT_EQ(command("export", target, values, {"-o", "reproducer.cu"}).status, 0);
    const Ran built = run(nvcc() + Words{"-x", "c++", "reproducer.cu", "-o", "reproducer", "-cudart=shared"});
    EXPECT_EQ(built.status, 0) << built;
    return tool({"run", "reproducer"}).out;
  };
  EXPECT_THAT(run_export("wrong_for_one_value", R"({"rows": 2, "columns": 3, "x": [[0, 0, 0], [0, 77, 0]],
                                                   "out.layout": {"strides": [1, 5], "offset": 1}})"),
              HasSubstr("out[1, 1] is 0, expected 78\nFAILED: 1 of 6"));
  EXPECT_THAT(run_export("stores_past_row", kPaddedOutput), HasSubstr("FAILED: a store changed out+12"));
}

TEST_F(TensorsOnSimulator, DerivedTolerancesLetAWrongResultFail) {
  EXPECT_THAT(message_of(search("row_sums_without_last"), "mismatch"), testing::StartsWith("sums[0] is 0"));
  EXPECT_EQ(command("replay", "usual_tolerances", R"({"error": 1e-5})").status, 0);
  EXPECT_THAT(message_of(command("replay", "usual_tolerances", R"({"error": 2e-5})"), "mismatch"),
              testing::StartsWith("float is 1"));
  EXPECT_THAT(message_of(command("replay", "usual_tolerances", R"({"error": 2e-3})"), "mismatch"),
              testing::StartsWith("half is 1"));
}

TEST_F(TensorsOnSimulator, HugeOnesCostOnlyThePagesThatAreTouched) {
  const Words in_little_memory{"--json", "--memory-limit", "1G"};
  const char* values = R"({"rows": 2100, "columns": 1048576, "out.layout": {"strides": [1048579, 1], "offset": 5}})";
  EXPECT_THAT(command("replay", "huge_rows_int", values, in_little_memory).out, HasSubstr("wrapped"));
  const Ran fixed = command("replay", "huge_rows_fixed", values, in_little_memory + Words{"--max-draw-size", "4G"});
  EXPECT_EQ(fixed.status, 0) << fixed;
  EXPECT_EQ(fixed.target()["cases"], 1) << fixed;
}

TEST_F(TensorsOnSimulator, AMisuseIsNamed) {
  const auto misuse = [&](int number, std::string_view strides = "3, 1") {
    return command("replay", "misuses",
                   fmt::format(R"({{"misuse": {}, "x.layout": {{"strides": [{}]}}}})", number, strides));
  };
  expect_refusal(misuse(1), R"(the tensor "y" has a negative size in its shape (2, -1))");
  expect_refusal(misuse(2), "9 dimensions, and the most is 8");
  expect_refusal(misuse(3), "--max-draw-size");
  expect_refusal(misuse(4), "whose dimensions overlap");
  expect_refusal(misuse(5), "cannot have a broadcast layout");
  expect_refusal(misuse(6, "0, 1"), "differ along a dimension which its layout broadcasts");
  expect_refusal(misuse(7, "0, 1"), "an mdspan may not have the stride 0");
  expect_refusal(misuse(8, "4, 1"), "the mdspan's layout has the strides (3, 1)");
  expect_refusal(misuse(9), "the mdspan has the rank 3");
  expect_refusal(misuse(10), "aligned to 0 elements");
  expect_refusal(misuse(11), "has no value from -1 to 1 with a magnitude of at least 2");
  expect_refusal(misuse(12), "6 numbers from the plain reference, and 5 from the exact one");
  EXPECT_THAT(message_of(misuse(13), "host-crash"), HasSubstr("of shape (2, 3) has no element at (2, 0)"));
  EXPECT_EQ(message_of(misuse(14), "mismatch"), "x has the shape (2, 3), expected (3, 2)");
  EXPECT_EQ(message_of(misuse(15), "mismatch"), "x has the shape (2, 3), and so no part x[:, 2:4]");
  for (const int harmless : {6, 7, 8}) EXPECT_EQ(misuse(harmless).status, 0);
}

}  // namespace
}  // namespace warpdiff::test
