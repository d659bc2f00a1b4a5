// What can be tested of instrumentation without a GPU: that its PTX assembles, and which kernels it refuses.
#include "devices/gpu/instrument/instrument.hpp"

#include <set>

#include "assertions.hpp"
#include "devices/gpu/batch/copy_kernels.hpp"
#include "devices/gpu/instrument/ptx_template.hpp"
#include "ptx/fat_binary.hpp"
#include "ptx/parser.hpp"
#include "ptx/printer.hpp"
#include "samples.hpp"

namespace warpdiff::test {
namespace {

ptx::Module sample(const std::string& name) { return ptx::parse_module(ptx_text(name)); }

batch::InstrumentedCode instrumented(const ptx::Module& module, const std::string& kernel,
                                     batch::Variant variant = {}) {
  return batch::instrument(module, *module.find_function(kernel), {{"total", 0x7f0000001000}}, variant);
}

bool assembles_for_a_batch(const std::string& name, std::string_view text) {
  return assembles(name, text, "-maxrregcount=64");
}

TEST(Instrument, OptimisedAndDebugCodeAssembles) {
  for (const std::string name : {"plain", "debug"}) {
    EXPECT_TRUE(
        assembles_for_a_batch(name + ".instrumented", ptx::print(instrumented(sample(name), "batchable").module)));
    EXPECT_TRUE(assembles_for_a_batch(name + ".viewed",
                                      ptx::print(instrumented(sample(name), "batchable", {.has_views = true}).module)));
  }
  EXPECT_TRUE(assembles_for_a_batch("copy_kernels", batch::copy_kernels_ptx()));
}

TEST(PtxTemplate, FillsInValuesAndLayoutAndLeavesOtherBracesAndDollarsAlone) {
  EXPECT_EQ(batch::fill_template("$L1: ld.v2.u64 {${low}, %b}, [%a+${sizeof(Fault)}];", {{"low", "%c"}}),
            "$L1: ld.v2.u64 {%c, %b}, [%a+24];");
  EXPECT_TRUE(contains(error_of([] { batch::fill_template("bra ${label};"); }), "'label'"));
  EXPECT_TRUE(contains(error_of([] { batch::fill_template("bra ${label;"); }), "not closed"));
}

TEST(Instrument, EveryStateSpaceLoopAndAssertionGetsASiteWithItsLine) {
  std::set<ptx::Space> spaces;
  std::set<batch::FaultSite::Cause> causes;
  for (const batch::FaultSite& site : instrumented(sample("plain"), "batchable").fault_sites) {
    if (site.cause == batch::FaultSite::kAccess) spaces.insert(site.access.space);
    causes.insert(site.cause);
    EXPECT_TRUE(site.place.file.ends_with("sample.cu"));
  }
  using ptx::Space;
  EXPECT_EQ(spaces, (std::set{Space::generic, Space::global, Space::shared, Space::local, Space::constant}));
  EXPECT_EQ(causes.size(), 3U);
}

TEST(Instrument, WhatABatchWouldGetWrongIsRefusedWithTheReason) {
  EXPECT_TRUE(contains(error_of([] { instrumented(sample("plain"), "everything"); }), "holds an address"));
  const auto refusal = [](const std::string& body) {
    const std::string head = ".version 8.0 .target sm_90 .extern .func malloc(); .entry k() { .reg .b64 %r;";
    return error_of([&] { instrumented(ptx::parse_module(head + body + "}"), "k"); });
  };
  EXPECT_TRUE(contains(refusal("call malloc;"), "calls malloc"));
  EXPECT_TRUE(contains(refusal("ld.u64 %r, table[1];"), "cannot be parsed"));
  EXPECT_TRUE(contains(refusal("call %r, (), prototype;"), "indirect call"));
  EXPECT_TRUE(contains(refusal("mov.u32 %r, %envreg1;"), "synchronises its grid"));
  EXPECT_TRUE(contains(refusal("mov.v4.u32 {%r, %r, %r, %r}, %clusterid;"), "%clusterid as a whole vector"));
}

batch::InstrumentedCode instrument_body(const std::string& body, const std::string& functions = "") {
  return instrumented(ptx::parse_module(".version 8.0 .target sm_90 .address_size 64 " + functions +
                                        ".entry k() { .reg .pred p; .reg .b32 r; .reg .b64 a;" + body + "}"),
                      "k");
}

TEST(Instrument, RecursionIsRefusedSinceItsFramesWouldGrow) {
  EXPECT_TRUE(
      contains(error_of([] { instrument_body("call f;", ".func f() { call f; ret; }"); }), "f, which is recursive"));
  EXPECT_NO_THROW(instrument_body("call f;", ".func f() { ret; }"));
}

TEST(Instrument, EachAsynchronousMatrixAndClusterAccessIsCheckedAndAssembles) {
  const std::string to_mbarrier = ".mbarrier::complete_tx::bytes";
  std::string body;
  for (const std::string& instruction : std::vector<std::string>{
           "ld.shared::cluster.u32 r, [r+4]",
           "@p atom.shared::cluster.add.u32 r, [a], 1",
           "st.async" + to_mbarrier + ".u32 [a], r, [a+8]",
           "red.async.relaxed.cluster.shared::cluster" + to_mbarrier + ".add.u32 [r], 1, [r+8]",
           "mbarrier.init.shared.b64 [tile+8], 1",
           "mbarrier.arrive.release.cluster.shared::cluster.b64 _, [r]",
           "mbarrier.try_wait.parity.b64 p, [a], 0",
           "mbarrier.try_wait.acquire.cluster.shared::cta.b64 p, [r], a, 10000000",
           "cp.async.mbarrier.arrive.noinc.shared.b64 [r]",
           "cp.async.ca.shared.global [tile], [a], 4",
           "@!p cp.async.cg.shared.global.L2::cache_hint [r], [a+16], 16, r, a",
           "cp.async.cg.shared.global [r], [a], 16, p",
           "cp.async.bulk.shared::cluster.global" + to_mbarrier +
               ".multicast::cluster.L2::cache_hint [r], [a], r, [r], h, a",
           "cp.async.bulk.shared::cluster.shared::cta" + to_mbarrier + " [r], [tile], 64, [r]",
           "cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [a], [r], r",
           "cp.async.bulk.tensor.1d.shared::cluster.global" + to_mbarrier + " [r], [a, {r}], [r]",
           "cp.async.bulk.tensor.5d.shared::cluster.global.tile" + to_mbarrier +
               ".multicast::cluster [r], [a, {r, 0, r, r, r}], [r], 3",
           "cp.reduce.async.bulk.tensor.2d.global.shared::cta.add.bulk_group [a, {r, r}], [r]",
           "tensormap.replace.tile.global_address.shared::cta.b1024.b64 [r], a",
           "tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [a], [r], 128",
           "ldmatrix.sync.aligned.m8n8.x2.trans.b16 {r, r2}, [a]",
           "stmatrix.sync.aligned.m8n8.x1.shared.b16 [r], {r}",
           "wmma.load.b.sync.aligned.col.m8n8k32.global.s4 {r}, [a], r",
           "wmma.load.a.sync.aligned.row.m8n8k4.f64 {a}, [a]",
           "wgmma.mma_async.sync.aligned.m64n8k16.f16.f16.f16 {r, r2}, a, a, p, 1, 1, 1, 0"}) {
    const std::string text = instruction + ';';
    EXPECT_FALSE(instrument_body(text).fault_sites.empty()) << text;
    body += text;
  }
  const ptx::Module module = ptx::parse_module(
      ".version 8.3 .target sm_90a .address_size 64 .shared .align 128 .b8 tile[256]; .entry k() .reqnctapercluster 2 {"
      ".reg .pred p; .reg .b16 h; .reg .b32 r, r2; .reg .b64 a; mov.u32 r, %nclusterid.y;" +
      body + '}');
  EXPECT_TRUE(assembles_for_a_batch("hopper.instrumented", ptx::print(instrumented(module, "k").module)));
  EXPECT_TRUE(
      assembles_for_a_batch("hopper.viewed", ptx::print(instrumented(module, "k", {.has_views = true}).module)));
}

TEST(Instrument, WithViewsEachFormOfAccessToAVariableAssemblesAndNoneIsToConstantMemory) {
  const ptx::Module module = ptx::parse_module(
      ".version 8.3 .target sm_90 .address_size 64 .const .align 16 .b8 taps[32]; .const .u32 own[2] = {1, 2};"
      ".global .u32 total; .entry k() { .reg .pred p; .reg .b32 r, r2; .reg .b64 a;"
      "ld.const.u32 r, [taps+4]; ld.const.v2.u32 {r, r2}, [own]; mov.u64 a, taps+8; @p ld.const.u32 r, [a+4];"
      "cvta.const.u64 a, a; ld.u32 r, [a]; cvta.to.const.u64 a, a; cvta.const.u64 a, own; ld.u32 r, [own+8];"
      "ldu.global.u32 r, [total]; st.global.L2::cache_hint.u32 [total], r, a; atom.cas.b32 r, [a+4], r, r2;"
      "red.global.add.u32 [total], r; ld.global.nc.u32 r, [a+-4]; ld.global.u32 r, [256]; }");
  const batch::VariableAddresses shipped{{"taps", 0x7f0000002000}, {"total", 0x7f0000001000}};
  const std::string text =
      ptx::print(batch::instrument(module, *module.find_function("k"), shipped, {.has_views = true}).module);
  EXPECT_TRUE(assembles_for_a_batch("variables.viewed", text));
  EXPECT_EQ(text.find(".const"), std::string::npos);
}

TEST(Instrument, WithViewsAnInstructionThatReachesMemoryUncheckedIsRefused) {
  for (const std::string instruction : {"tex.1d.v4.u32.s32 {r, r, r, r}, [a, {r}]", "discard.global.L2 [a], 128"}) {
    const ptx::Module module = ptx::parse_module(
        ".version 8.0 .target sm_90 .address_size 64 .entry k() { .reg .b32 r; .reg .b64 a;" + instruction + ";}");
    EXPECT_NO_THROW(instrumented(module, "k"));
    EXPECT_TRUE(contains(error_of([&] { instrumented(module, "k", {.has_views = true}); }), "has the instruction"));
  }
}

TEST(Instrument, AWaitAtAnMbarrierNeverSuspendsSoThatTheLimitOnLoopsEndsIt) {
  const std::string text = ptx::print(instrument_body("mbarrier.try_wait.parity.b64 p, [a], 0, 10000000;").module);
  EXPECT_TRUE(contains(text, "mbarrier.test_wait.parity"));
  EXPECT_FALSE(contains(text, "try_wait") || contains(text, "10000000"));
}

TEST(Instrument, AWgmmaNeverRunsWithADescriptorThatIsOutOfBounds) {
  const std::string text = ptx::print(
      instrument_body("wgmma.mma_async.sync.aligned.m64n8k16.f16.f16.f16 {r, r}, a, a, p, 1, 1, 0, 0;").module);
  EXPECT_TRUE(contains(text, "selp.b64 %wd_descriptor_1, a, 0, %wd_is_valid"));
  EXPECT_TRUE(contains(text, "{r, r}, %wd_descriptor_1, %wd_descriptor_2"));
}

TEST(Instrument, AKernelForAnOlderGpuCanKeepTheShapeOfItsClusters) {
  const ptx::Module module = ptx::parse_module(".version 7.0 .target sm_75 .address_size 64 .entry k() { ret; }");
  const batch::InstrumentedCode code =
      batch::instrument(module, module.functions[0], {}, {.keeps_cluster_shape = true});
  EXPECT_TRUE(assembles_for_a_batch("clusters.instrumented", ptx::print(code.module)));
}

TEST(Instrument, OnlyAKernelThatLoopsAndPollsGlobalMemoryMayWaitForOtherBlocks) {
  const auto may_wait = [](const std::string& poll) {
    return instrument_body("again: " + poll + "; setp.eq.u32 p, r, 0; @p bra again;").may_wait_for_blocks;
  };
  for (const char* poll : {"atom.global.add.u32 r, [a], 0", "ld.volatile.u32 r, [a]",
                           "ld.acquire.gpu.global.u32 r, [a]", "membar.gl; ld.global.u32 r, [a]"}) {
    EXPECT_TRUE(may_wait(poll)) << poll;
  }
  EXPECT_FALSE(may_wait("ld.global.u32 r, [a]"));
  EXPECT_FALSE(may_wait("fence.proxy.async; fence.mbarrier_init.release.cluster; ld.global.u32 r, [a]"));
  EXPECT_FALSE(may_wait("ld.volatile.shared.u32 r, [a]"));
  EXPECT_FALSE(instrument_body("atom.global.add.u32 r, [a], 1;").may_wait_for_blocks);
}

}  // namespace
}  // namespace warpdiff::test
