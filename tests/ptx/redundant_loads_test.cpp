#include <fmt/format.h>

#include "assertions.hpp"
#include "ptx/analysis.hpp"
#include "ptx/parser.hpp"
#include "ptx/passes/skip_redundant_loads.hpp"

namespace warpdiff::test {
namespace {

// The bits of threadIdx.x that must be zero for a thread to make the kernel's first load. The block has 128 threads.
// `%x` is loaded from the element `threadIdx.x & element_bits`, and `%first` holds in the first 16 threads.
unsigned skipped_thread_bits(unsigned element_bits, std::string_view use) {
  ptx::Module module =
      ptx::parse_module(fmt::format(R"(.version 8.0 .target sm_90 .entry k(.param .u64 data) .reqntid 128 {{
      .reg .b32 %t, %i, %j, %x, %y; .reg .b64 %base, %at; .reg .pred %first, %p, %q;
      ld.param.u64 %base, [data]; mov.u32 %t, %tid.x; and.b32 %i, %t, {}; mad.wide.u32 %at, %i, 4, %base;
      and.b32 %j, %t, 112; setp.eq.b32 %first, %j, 0;
      ld.global.b32 %x, [%at]; {} }})",
                                    element_bits, use));
  ptx::Function& kernel = module.functions.front();
  if (!ptx::skip_redundant_loads(kernel)) return 0;
  std::string guard;
  ptx::for_each_instruction(kernel, [&](const ptx::Instruction& one) {
    if (one.opcode == "ld" && one.guard && guard.empty()) guard = one.guard->name;
  });
  return std::stoul(guard.substr(guard.rfind('_') + 1));
}

TEST(RedundantLoads, ThreadsThatDropTheValueDoNotLoad) {
  EXPECT_EQ(skipped_thread_bits(15, "add.s32 %y, %x, 1; @%first st.global.b32 [%at], %y;"), 112);
  EXPECT_EQ(skipped_thread_bits(15, "setp.gt.u64 %p, %at, 9; and.pred %q, %p, %first; @%q st.global.b32 [%at], %x;"),
            112);
}

TEST(RedundantLoads, AGuardMayHaveSeveralEqualDefinitions) {
  EXPECT_EQ(skipped_thread_bits(15, "again: @%first st.global.b32 [%at], %x; setp.lt.u32 %first, %t, 16;"), 112);
  EXPECT_EQ(skipped_thread_bits(15, "again: @%first st.global.b32 [%at], %x; setp.lt.u32 %first, %t, 99; bra again;"),
            0);
  EXPECT_EQ(skipped_thread_bits(15, "setp.lt.u32 %first, %t, 16; @%first st.global.b32 [%at], %x;"), 112);
}

TEST(RedundantLoads, AShuffleMakesItsSourcesNeeded) {
  EXPECT_EQ(skipped_thread_bits(15, "shfl.sync.bfly.b32 %y, %x, 8, 31, -1; @%first st.global.b32 [%at], %y;"), 112);
  EXPECT_EQ(skipped_thread_bits(15, "shfl.sync.bfly.b32 %y, %x, 16, 31, -1; @%first st.global.b32 [%at], %y;"), 96);
  EXPECT_EQ(skipped_thread_bits(15, "shfl.sync.idx.b32 %y, %x, %i, 31, -1; @%first st.global.b32 [%at], %y;"), 96);
}

TEST(RedundantLoads, AValueThatAnyThreadMayUseIsLoadedByAll) {
  EXPECT_EQ(skipped_thread_bits(15, "st.global.b32 [%at], %x;"), 0);
  EXPECT_EQ(skipped_thread_bits(15, "@!%first st.global.b32 [%at], %x;"), 0);
  EXPECT_EQ(skipped_thread_bits(15, "setp.eq.b32 %p, %x, 0; @%p ret; @%first st.global.b32 [%at], %x;"), 0);
  EXPECT_EQ(skipped_thread_bits(15, "setp.ne.b32 %first, %t, %i; @%first st.global.b32 [%at], %x;"), 0);
  EXPECT_EQ(skipped_thread_bits(15, "again: st.global.b32 [%at], %y; mov.b32 %y, %x; bra again;"), 0);
}

TEST(RedundantLoads, ABranchNeedsTheValueWhereWhatItChoosesIsNeeded) {
  const auto with_branch = [](std::string_view on_one_side, std::string_view after_join) {
    return skipped_thread_bits(15, fmt::format("setp.eq.b32 %p, %x, 0; @%p bra other; mov.b32 %y, 1; bra join; "
                                               "other: mov.b32 %y, 2; {} join: {}",
                                               on_one_side, after_join));
  };
  EXPECT_EQ(with_branch("", "@%first st.global.b32 [%at], %y;"), 112);
  EXPECT_EQ(with_branch("", "st.global.b32 [%at], %y;"), 0);
  EXPECT_EQ(with_branch("st.global.b32 [%at], 0;", "@%first st.global.b32 [%at], %y;"), 0);
}

TEST(RedundantLoads, EveryAddressIsStillLoaded) {
  EXPECT_EQ(skipped_thread_bits(127, "@%first st.global.b32 [%at], %x;"), 0);
  EXPECT_EQ(skipped_thread_bits(63, "@%first st.global.b32 [%at], %x;"), 64);
}

}  // namespace
}  // namespace warpdiff::test
