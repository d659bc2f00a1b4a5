#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "ptx/analysis.hpp"
#include "ptx/mutation/edits.hpp"
#include "ptx/mutation/statement_text.hpp"
#include "ptx/parser.hpp"
#include "ptx/printer.hpp"

namespace warpdiff::ptx {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::UnorderedElementsAre;

// The PTX of one statement. Other code then uses %p0, %r0 and %f0.
class OneStatement {
 public:
  OneStatement(std::string source, std::string_view code, const std::string& file = "kernel.cu",
               Origin::Author author = Origin::Author::user)
      : module_(parse_module(fmt::format(R"(.version 8.0
          .target sm_90
          .entry kernel() {{
            .reg .pred %p<9>; .reg .b32 %r<9>; .reg .f32 %f<9>; .reg .b64 %rd<9>;
            .loc 1 1 3
            {}
            .loc 1 2 3
            @%p0 st.global.v2.b32 [%rd0], {{%r0, %f0}};
          }})",
                                         code))) {
    const Function& kernel = module_.functions.front();
    edits_ = find_edits(kernel, [&](LocationId id) -> std::optional<Origin> {
      if (kernel.body.locations()[id].line != 1) return std::nullopt;
      return Origin{.file = file, .line = 1, .statement = source, .author = author};
    });
  }

  // The words of each mutant that may change something.
  std::vector<std::string> mutants() const {
    std::map<std::uint64_t, std::string> by_key;
    for (const Edit& edit : edits_) {
      if (!edit.is_equivalent) by_key[edit.key] = edit.change;
    }
    std::vector<std::string> words;
    for (const auto& [key, change] : by_key) words.push_back(change);
    return words;
  }

  // The statement's instructions with the first such mutant planted.
  std::string with(std::string_view change) const {
    const auto edit = std::ranges::find(edits_, change, &Edit::change);
    if (edit == edits_.end()) return fmt::format("none of: {}", fmt::join(mutants(), "; "));
    Function kernel = module_.functions.front();
    apply_edits(kernel, edits_, edit->key);
    std::vector<std::string> lines;
    for_each_instruction(kernel, [&](const Instruction& one) { lines.push_back(print(one)); });
    lines.pop_back();
    return fmt::format("{}", fmt::join(lines, "; "));
  }

 private:
  Module module_;
  std::vector<Edit> edits_;
};

TEST(KernelMutants, AGuardIsNamedAsItIsWrittenWhateverTheCompilerTests) {
  const OneStatement negated("if (i < n) {", "setp.ge.s32 %p0, %r1, %r2;");
  EXPECT_EQ(negated.with("the guard i < n always holds"), "mov.pred %p0, 0");
  EXPECT_EQ(negated.with("the guard i < n never holds"), "mov.pred %p0, -1");
  EXPECT_EQ(negated.with("the guard i < n becomes i <= n"), "setp.gt.s32 %p0, %r1, %r2");
  EXPECT_EQ(OneStatement("if (n > i)", "setp.lt.s32 %p0, %r1, %r2;").with("the guard n > i always holds"),
            "mov.pred %p0, -1");
  EXPECT_EQ(OneStatement("if (i <= 5)", "setp.lt.s32 %p0, %r1, 6;").with("the guard i <= 5 always holds"),
            "mov.pred %p0, -1");
  EXPECT_EQ(OneStatement("if (0 < i)", "setp.lt.s32 %p0, %r1, 1;").with("the guard 0 < i always holds"),
            "mov.pred %p0, 0");
  EXPECT_EQ(OneStatement("mask = offsets < n  # a < b", "setp.lt.s32 %p0, %r1, %r2;", "kernel.py")
                .with("the guard offsets < n always holds"),
            "mov.pred %p0, -1");
}

TEST(KernelMutants, UnrolledCopiesAreOneMutantAndTwoOperatorsAreTwo) {
  constexpr std::string_view kSums =
      "add.f32 %f1, %f8, %f7; add.f32 %f2, %f1, %f6; add.f32 %f3, %f2, %f5; add.f32 %f0, %f3, %f4;";
  constexpr std::string_view kChange = "an addition becomes a subtraction";
  EXPECT_THAT(OneStatement("sum += x[i];", kSums).with(kChange), Not(HasSubstr("add")));
  EXPECT_EQ(OneStatement("sum = sum + x[i] + y[i];", kSums).with(kChange),
            "sub.f32 %f1, %f8, %f7; add.f32 %f2, %f1, %f6; sub.f32 %f3, %f2, %f5; add.f32 %f0, %f3, %f4");
}

TEST(KernelMutants, WhatProvablyChangesNothingIsLeftOut) {
  EXPECT_THAT(OneStatement("unused = a + b;", "add.s32 %r1, %r2, %r3; neg.s32 %r4, %r1;").mutants(), IsEmpty());
  EXPECT_THAT(OneStatement("x = a + b;", "add.s32 %r0, %r2, %r3;").mutants(), Not(IsEmpty()));

  const std::string swapped = "the operands of a subtraction are swapped";
  EXPECT_THAT(OneStatement("x = square(a - b);", "sub.s32 %r1, %r2, %r3; mul.lo.s32 %r0, %r1, %r1;").mutants(),
              Not(Contains(swapped)));
  EXPECT_THAT(OneStatement("x = times(a - b, c);", "sub.s32 %r1, %r2, %r3; mul.lo.s32 %r0, %r1, %r4;").mutants(),
              Contains(swapped));

  const std::string off_by_one = "the guard a < b becomes a <= b";
  EXPECT_THAT(OneStatement("x = a < b ? a : b;", "setp.lt.s32 %p1, %r1, %r2; selp.b32 %r0, %r1, %r2, %p1;").mutants(),
              Not(Contains(off_by_one)));
  EXPECT_THAT(OneStatement("x = a < b ? a : c;", "setp.lt.s32 %p1, %r1, %r2; selp.b32 %r0, %r1, %r3, %p1;").mutants(),
              Contains(off_by_one));

  EXPECT_THAT(OneStatement("assert(i < n);", "setp.lt.s32 %p0, %r1, %r2;").mutants(), IsEmpty());
  EXPECT_THAT(OneStatement("tile[i] = x;", "st.shared.b32 [%r1], %r2;").mutants(), IsEmpty());
  EXPECT_THAT(OneStatement("tile[i] = x;", "st.shared.b32 [%r1], %r2; ld.shared.b32 %r0, [%r3];").mutants(),
              ElementsAre("a store is dropped"));
  EXPECT_THAT(OneStatement("__syncthreads();", "bar.sync 0; .loc 1 2 3\n bar.sync 0;").mutants(), IsEmpty());
  EXPECT_THAT(
      OneStatement("__syncthreads();", "bar.sync 0; .loc 1 2 3\n ld.shared.b32 %r0, [%r1]; bar.sync 0;").mutants(),
      ElementsAre("the block's barrier is dropped"));
}

TEST(KernelMutants, TheCompilersOwnCodeIsLeftAlone) {
  EXPECT_THAT(
      OneStatement("x = in[i * n + j];", "shl.b64 %rd1, %rd2, 2; add.s64 %rd3, %rd4, %rd1; ld.global.b32 %r0, [%rd3];")
          .mutants(),
      IsEmpty());
  EXPECT_THAT(
      OneStatement("y = expf(x) * scale;",
                   "mul.f32 %f1, %f8, 0f3FB8AA3B; ex2.approx.f32 %f2, %f1; mul.f32 %f0, %f2, %f7;")
          .mutants(),
      UnorderedElementsAre("a multiplication becomes an addition", "the arithmetic has only the precision of a half"));
  EXPECT_THAT(
      OneStatement("total = tl.sum(x)", "st.shared.b32 [%r1], %r2; bar.sync 0; ld.shared.b32 %r0, [%r3];", "k.py")
          .mutants(),
      IsEmpty());
  EXPECT_THAT(OneStatement("grid.sync();", "add.s32 %r0, %r1, %r2; bar.sync 0;", "kernel.cu", Origin::Author::library)
                  .mutants(),
              ElementsAre("the block's barrier is dropped"));
}

TEST(KernelMutants, ALoopStopsEarlyOrHasAnotherBound) {
  const OneStatement loop("for (int i = 0; i < n; ++i)",
                          "again: add.s32 %r0, %r0, 1; setp.lt.s32 %p1, %r0, %r1; @%p1 bra again;");
  EXPECT_THAT(loop.mutants(),
              UnorderedElementsAre("the loop stops after its first pass", "the loop's bound is off by one"));
  EXPECT_THAT(loop.with("the loop stops after its first pass"), HasSubstr("mov.pred %p1, 0"));
}

TEST(KernelMutants, ConstantsChangeWhereverTheCompilerKeepsThem) {
  EXPECT_EQ(OneStatement("y = x * 0.5f;", "mov.f32 %f1, 0f3F000000; mul.f32 %f0, %f2, %f1;")
                .with("the constant 0.5 becomes 1"),
            "mov.f32 %f1, 0f3F000000; mul.f32 %f0, %f2, 0f3F800000");
  EXPECT_EQ(OneStatement("y = x - 1;", "add.s32 %r0, %r1, -1;").with("the constant 1 becomes 2"),
            "add.s32 %r0, %r1, -2");
  EXPECT_EQ(OneStatement("peak = fmaxf(peak, x);", "mov.f32 %f0, 0fFF800000; max.f32 %f0, %f0, %f1;")
                .with("the first value of a variable is 0, and not -inf"),
            "mov.f32 %f0, 0f00000000; max.f32 %f0, %f0, %f1");
}

TEST(KernelMutants, SynchronisationIsDroppedOrWeakened) {
  EXPECT_EQ(OneStatement("x = atomicAdd(p, v);", "@%p1 atom.global.add.u32 %r0, [%rd1], %r1;")
                .with("an atomic becomes a plain load and store"),
            "@%p1 ld.global.b32 %warpdiff_old, [%rd1]; @%p1 add.u32 %warpdiff_updated, %warpdiff_old, %r1; "
            "@%p1 st.global.b32 [%rd1], %warpdiff_updated; @%p1 mov.b32 %r0, %warpdiff_old");
  const OneStatement fence("__threadfence();", "membar.gl;");
  EXPECT_EQ(fence.with("the fence is dropped"), "");
  EXPECT_EQ(fence.with("the fence covers only its own block"), "membar.cta");
  EXPECT_EQ(OneStatement("__pipeline_wait_prior(1);", "cp.async.wait_group 1;")
                .with("the wait for asynchronous copies leaves one more group in flight"),
            "cp.async.wait_group 2");
}

TEST(KernelMutants, InstructionsWithTooFewOperandsDoNoHarm) {
  for (const char* code : {"setp;", "setp.lt.s32 %p0;", "add.f32 %f0;", "fma.rn.f32 %f0, %f1;", "atom.add.u32;", "st;",
                           "atom.cas.b32 %r0, [%rd1];", "shfl.sync.idx.b32 %r0;", "mov.b32;", "cp.async.wait_group;",
                           "shr.s32 %r1, %r2, 31; shr.u32;", "mbarrier.try_wait;", "bra;", "ld.b32 %r0, [];"}) {
    EXPECT_NO_THROW(OneStatement("", code).mutants()) << code;
  }
}

TEST(StatementText, TemplatesShiftsAndCommentsAreNoComparisons) {
  const StatementText text("if (static_cast<int>(p->x >> 1)<size<T, 4>() && a[i + 1] != 'x') // b > c", false);
  ASSERT_EQ(text.comparisons().size(), 2);
  EXPECT_EQ(text.comparisons()[0].left, "static_cast<int>(p->x >> 1)");
  EXPECT_EQ(text.comparisons()[0].right, "size<T, 4>()");
  EXPECT_EQ(text.comparisons()[1].left, "a[i + 1]");
  EXPECT_EQ(text.comparisons()[1].number, 'x');
  EXPECT_EQ(text.count({"-"}), 0);
  EXPECT_EQ(StatementText("if (i<n && j>m)", false).comparisons().size(), 2);
}

TEST(StatementText, AStatementMayHaveSeveralLines) {
  EXPECT_TRUE(is_unfinished_statement("y[i] = a * x[i] +  // more;"));
  EXPECT_TRUE(is_unfinished_statement("if (row < rows &&"));
  EXPECT_FALSE(is_unfinished_statement("if (row < rows &&\ncolumn < columns)"));
  EXPECT_FALSE(is_unfinished_statement("y[i] = x[i];  // a + "));
}

}  // namespace
}  // namespace warpdiff::ptx
