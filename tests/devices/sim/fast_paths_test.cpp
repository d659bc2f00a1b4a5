// Random kernels of loads, stores, atomics and barriers run with the fast paths and without them, where each lane is
// resolved and checked by itself. Memory, coverage, the bytes touched and every word of the reports must be the same.
#include <gtest/gtest.h>

#include <numeric>

#include "lone_launch.hpp"
#include "support/random.hpp"

namespace warpdiff::test {
namespace {

class RandomAccesses {
 public:
  explicit RandomAccesses(std::uint64_t seed) : random_(seed) {}

  LoneLaunch make() {
    LoneLaunch launch{.body = kDeclarations,
                      .words = std::vector<std::uint32_t>(kBytes / 4 + 3 * kMostThreads),
                      .threads = random_.pick(std::array{32U, 40U, 64U, kMostThreads}),
                      .blocks = random_.pick(std::array{1U, 1U, 2U, 3U}),
                      .schedule = random_.below(6),
                      .unwritten_words = random_.one_in(3) ? kBytes / 4 : 0};
    std::iota(launch.words.begin(), launch.words.end(), 0);
    if (!random_.one_in(3)) launch.body += kFillTile;
    // A kernel that keeps to a few forms meets the same bytes again, in ways that are often ordered.
    for (std::string& index : indices_) index = make_index();
    for (unsigned& size : sizes_) size = random_.pick(std::array{1U, 2U, 4U, 4U, 4U, 4U, 8U, 16U});
    const std::uint64_t odds_of_order = 1 + random_.below(4);
    const std::uint64_t odds_of_atomic = random_.pick(std::array{2U, 8U, 100U});
    for (std::uint64_t left = 2 + random_.below(10); left > 0; --left) {
      launch.body += make_access(random_.one_in(odds_of_atomic));
      if (random_.one_in(odds_of_order)) launch.body += make_order();
    }
    launch.body += fmt::format("mad.lo.u32 x, b, {}, t; mad.wide.u32 a, x, 4, out; st.global.u32 [a+{}], sum;\n",
                               kMostThreads, kBytes);
    return launch;
  }

 private:
  static constexpr unsigned kBytes = 8192;  // that the accesses may touch, in each space
  static constexpr unsigned kMostThreads = 96;
  static constexpr const char* kDeclarations = R"(.reg .pred p, q; .reg .b32 x, y, s, sum, r<4>; .reg .b64 a, base;
      .shared .align 16 .b8 tile[8192]; .local .align 16 .b8 own[64]; mov.u32 sum, 1;
      )";
  static constexpr const char* kFillTile = R"(shl.b32 x, t, 4; mov.u32 y, %ntid.x;
      fill: mov.u32 s, tile; add.u32 s, s, x; st.shared.v4.u32 [s], {t, t, t, t};
      mad.lo.u32 x, y, 16, x; setp.lt.u32 p, x, 8192; @p bra fill; bar.sync 0;
      )";

  // Code that sets `x` to the index of a thread's element.
  std::string make_index() {
    const std::uint64_t small = random_.pick(std::array{1, 2, 3, 4, 5, 16, 32, 33});
    switch (random_.below(10)) {
      case 0: return fmt::format("mov.u32 x, {};", small);
      case 1: return fmt::format("mul.lo.u32 x, t, {};", small);
      case 2: return fmt::format("xor.b32 x, t, {};", small);
      case 3: return fmt::format("div.u32 x, t, {};", small);
      case 4: return "shr.u32 y, t, 4; and.b32 x, t, 15; mad.lo.u32 x, y, 40, x;";
      case 5: return fmt::format("mul.lo.u32 x, t, 2654435761; shr.u32 x, x, {};", 20 + random_.below(10));
      case 6: return fmt::format("add.u32 x, t, {};", random_.below(300));
      case 7: return fmt::format("add.u32 x, t, {};", small);
      default: return "mov.u32 x, t;";
    }
  }

  // Code that sets `p` in the threads that take part.
  std::string make_guard() {
    switch (random_.below(10)) {
      case 0: return fmt::format("setp.lt.u32 p, t, {};", random_.below(50));
      case 1: return fmt::format("setp.ge.u32 p, t, {};", random_.below(50));
      case 2: return fmt::format("setp.eq.u32 p, t, {};", random_.below(50));
      case 3: return fmt::format("and.b32 y, t, {}; setp.eq.u32 p, y, 0;", 1 + random_.below(5));
      default: return "setp.eq.u32 p, t, t;";
    }
  }

  std::string make_order() {
    switch (random_.below(9)) {
      case 0:
      case 1: return "bar.warp.sync -1;\n";
      case 2: return "shfl.sync.bfly.b32 y, t, 1, 31, -1;\n";
      case 3: return "and.b32 y, t, 16; setp.eq.u32 p, y, 0; @p bar.warp.sync 0xffff;\n";
      case 4: return "setp.lt.u32 p, t, 32; @p bar.sync 1, 32;\n";
      case 5: return "fence.sc.gpu;\n";
      default: return "bar.sync 0;\n";
    }
  }

  // Sets `operand` to the address, and returns the code for it and the state space.
  std::pair<std::string, std::string> make_address(unsigned size, bool is_atomic, std::string& operand) {
    const std::uint64_t space = random_.below(is_atomic ? 9 : 10);
    const bool is_global = space < 3;
    std::string code = random_.pick(indices_);
    if (is_global && !random_.one_in(4)) code += "mad.lo.u32 x, b, 128, x;";
    code += fmt::format("mul.lo.u32 x, x, {}; and.b32 x, x, {};", size, space == 9 ? 63 : kBytes - 1);
    if (random_.one_in(60))
      code += fmt::format("setp.eq.u32 q, t, 7; @q add.u32 x, x, {};", random_.pick(std::array{1, -65536}));
    operand = "[a]";
    code += "cvt.s64.s32 a, x;";
    if (is_global) return {code + "add.u64 a, a, out;", space == 0 ? "" : ".global"};
    if (space == 9) return {code + "mov.u64 base, own; add.u64 a, a, base;", ".local"};
    if (space == 8) return {code + "mov.u64 base, tile; cvta.shared.u64 base, base; add.u64 a, a, base;", ""};
    operand = "[s]";
    return {code + "mov.u32 s, tile; add.u32 s, s, x;", ".shared"};
  }

  std::string make_access(bool is_atomic) {
    const unsigned size = is_atomic ? 4 : random_.pick(sizes_);
    std::string address;
    auto [code, space] = make_address(size, is_atomic, address);
    code += make_guard();
    const char* value = random_.pick(std::array{"sum", "t", "t", "1", "0"});
    if (is_atomic) {
      const char* operation =
          random_.pick(std::array{"add.u32", "add.u32", "max.s32", "or.b32", "exch.b32", "add.f32"});
      code += fmt::format("mov.u32 r1, {}; @p atom{}{}.{} {}, {}, r1;", value, random_.one_in(8) ? ".cta" : "", space,
                          operation, random_.one_in(3) ? "sum" : "_", address);
      return code + "\n";
    }
    const char* strength = space != ".local" && random_.one_in(20) ? ".volatile" : "";
    const std::string type = size <= 4 ? fmt::format("u{}", 8 * size) : fmt::format("v{}.u32", size / 4);
    const char* registers = std::array{"r0", "{r0, r1}", "{r0, r2, r3, r1}"}.at(size / 8);
    code += fmt::format("mov.u32 r0, {0}; mov.u32 r1, {0}; mov.u32 r2, 2; mov.u32 r3, b;", value);
    if (random_.one_in(2))
      return code + fmt::format("@p st{}{}.{} {}, {};\n", strength, space, type, address, registers);
    return code + fmt::format("@p ld{}{}.{} {}, {}; mad.lo.u32 sum, sum, 3, r0; add.u32 sum, sum, r1;\n", strength,
                              space, type, registers, address);
  }

  Random random_;
  std::array<std::string, 2> indices_;
  std::array<unsigned, 2> sizes_{};
};

// `--gtest_random_seed=N` gives other kernels.
TEST(FastPaths, ChangeNothingInRandomKernels) {
  constexpr unsigned kKernels = 400;
  const auto first_seed = std::uint64_t{kKernels} * GTEST_FLAG_GET(random_seed);
  unsigned with_races = 0;
  unsigned with_uninitialised_reads = 0;
  for (std::uint64_t seed = first_seed; seed < first_seed + kKernels; ++seed) {
    const LoneLaunch launch = RandomAccesses(seed).make();
    const LoneLaunch::Outcome fast = launch.run(/*has_fast_paths=*/true);
    const LoneLaunch::Outcome slow = launch.run(/*has_fast_paths=*/false);
    SCOPED_TRACE(fmt::format("{} blocks of {} threads:\n{}", launch.blocks, launch.threads, launch.body));
    ASSERT_EQ(fast.reports, slow.reports);
    ASSERT_TRUE(fast.words == slow.words);
    ASSERT_EQ(fast.edge_hits, slow.edge_hits);
    ASSERT_EQ(fast.touches, slow.touches);
    with_races += fast.races != 0 ? 1 : 0;
    with_uninitialised_reads += fast.uninitialised_reads != 0 ? 1 : 0;
  }
  // The comparison shows little unless both verdicts are common.
  for (const unsigned count : {with_races, with_uninitialised_reads}) {
    EXPECT_GT(count, kKernels / 10);
    EXPECT_LT(count, kKernels * 9 / 10);
  }
}

// The barrier at which a block's atomics are dropped must be one that orders them all.
TEST(FastPaths, AtomicsOnSharedMemoryRaceUntilABarrierOfTheBlock) {
  const auto races_with = [](const std::string& order, const std::string& access) {
    const LoneLaunch launch{.body = fmt::format(R"(.reg .pred p; .reg .b32 x; .shared .b32 count; setp.eq.u32 p, t, 63;
                                                   @p st.shared.u32 [count], 0; bar.sync 0;
                                                   red.shared.add.u32 [count], 1; {}
                                                   @p {};)",
                                                order, access),
                            .words = {0},
                            .threads = 64};
    return launch.run(/*has_fast_paths=*/true).races;
  };
  for (const char* access : {"ld.shared.u32 x, [count]", "st.shared.u32 [count], 7"}) {
    EXPECT_EQ(races_with("bar.sync 0;", access), 0);
    for (const char* order : {"", "bar.warp.sync -1;", "bar.sync 1, 32;"})
      EXPECT_EQ(races_with(order, access), 1) << order;
  }
}

// The lanes of a warp that read one address are not all entered, but the cell must still know that it lacks some.
TEST(FastPaths, ReadersThatACellCannotHoldCountUntilABarrierOfTheBlock) {
  const auto reports_with = [](const std::string& before, const std::string& order) {
    const LoneLaunch launch{.body = fmt::format(R"(.reg .pred p, q; .reg .b32 x; .shared .b32 word, other;
                                                   setp.eq.u32 p, t, 0; setp.lt.u32 q, t, 16;
                                                   @p st.shared.u32 [word], 0; bar.sync 0; {}
                                                   @q ld.shared.u32 x, [word]; {} @p st.shared.u32 [word], 1;)",
                                                before, order),
                            .words = {0}};
    return launch.run(/*has_fast_paths=*/true).reports;
  };
  for (const char* before : {"", "@p st.shared.u32 [other], 0;"}) {  // after a write, reads are not deferred
    EXPECT_EQ(reports_with(before, "@q bar.warp.sync 0xffff;"), std::vector<std::string>{"many-accesses"}) << before;
    EXPECT_EQ(reports_with(before, "bar.sync 0;"), std::vector<std::string>{}) << before;
  }
}

TEST(FastPaths, ReadersFromBeforeABarrierLeaveNoLaterAtomicUnchecked) {
  const LoneLaunch launch{.body = R"(.reg .pred p; .reg .b32 x; .shared .b32 word, other; setp.eq.u32 p, t, 0;
                                     @p st.shared.u32 [word], 0; bar.sync 0;
                                     @p st.shared.u32 [other], 0; ld.shared.u32 x, [word]; bar.sync 0;
                                     selp.u32 x, 0, 1, p; red.shared.add.u32 [word], x;)",
                          .words = {0}};
  for (const bool has_fast_paths : {false, true})
    EXPECT_EQ(launch.run(has_fast_paths).reports, std::vector<std::string>{});
}

}  // namespace
}  // namespace warpdiff::test
