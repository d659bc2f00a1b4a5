// Runs one launch on a simulator of its own, with every check. So two runs can be compared in all that they leave.
#pragma once

#include <fmt/format.h>

#include <tuple>

#include "devices/footprint.hpp"
#include "devices/sim/checks/checks.hpp"
#include "devices/sim/execute/grid.hpp"
#include "devices/sim/memory/module_variables.hpp"
#include "devices/sim/simulator.hpp"
#include "ptx/parser.hpp"

namespace warpdiff::test {

struct LoneLaunch {
  struct Outcome {
    std::vector<std::uint32_t> words;
    std::vector<std::string> reports;  // the findings, and what was not checked
    std::vector<std::pair<std::uint32_t, std::uint32_t>> edge_hits;
    std::vector<std::tuple<Address, Address, bool>> touches;  // for races between commands; true for a write
    std::size_t races = 0;                                    // findings that are no warnings
    std::size_t uninitialised_reads = 0;
  };

  std::string body;                  // `t` is the thread's index, `b` the block's, and `out` points to the words
  std::vector<std::uint32_t> words;  // the contents of the one buffer
  unsigned threads = kWarpSize;
  unsigned blocks = 1;
  std::uint64_t schedule = 0;
  std::size_t unwritten_words = 0;  // so many at the buffer's end count as uninitialised

  Outcome run(bool has_fast_paths) const {
    const ptx::Module module = ptx::parse_module(
        ".version 9.0\n.target sm_90\n.address_size 64\n"
        ".entry k(.param .u64 k_param_0) { .reg .b32 t, b; .reg .b64 out;"
        "ld.param.u64 out, [k_param_0]; mov.u32 t, %tid.x; mov.u32 b, %ctaid.x;\n" +
        body + "ret;\n}");
    devices::EdgesByKernel no_edges;
    sim::Simulator device({}, no_edges, [](auto&) { return sim::Observers(); });  // reports ask it about bad addresses
    devices::CaseState& state = device.state();
    state.poison = 0xa5;
    state.schedule = schedule;
    state.is_whole_program = true;
    devices::Footprint footprint;
    state.footprint = &footprint;
    const sim::Observers observers = checks::make_all(state);
    sim::GlobalMemory memory;
    sim::ModuleVariables variables(memory);
    devices::KernelEdges edges;
    sim::Grid grid(sim::decode(module, *module.find_function("k"), variables), memory, observers, edges,
                   {.has_fast_paths = has_fast_paths});

    const std::size_t size = 4 * words.size();
    Address out = memory.allocate(size);
    std::uint8_t* bytes = memory.host_pointer(out, size);
    std::memcpy(bytes, words.data(), size);
    sim::announce(observers, &sim::Observer::on_case_begin);
    sim::announce(observers, &sim::Observer::on_fresh_memory, out, size);
    sim::announce(observers, &sim::Observer::on_upload, out, size - 4 * unwritten_words);
    const ptx::Kernel kernel{.name = "k"};
    void* argument = &out;
    grid.run({.kernel = &kernel, .grid = blocks, .block = threads, .arguments = &argument}, state);
    sim::announce(observers, &sim::Observer::on_download, ByteView(bytes, size), out);
    sim::announce(observers, &sim::Observer::on_case_end);

    Outcome outcome{.words = words};
    std::memcpy(outcome.words.data(), bytes, size);
    for (const Finding& finding : state.result.findings) {
      outcome.reports.push_back(fmt::format("{} {}: {}", name_of(finding.kind), finding.is_warning, finding.message));
      outcome.races += finding.kind == Kind::data_race && !finding.is_warning ? 1 : 0;
      outcome.uninitialised_reads += finding.kind == Kind::uninitialized_read ? 1 : 0;
    }
    for (const Unchecked& unchecked : state.result.unchecked) outcome.reports.push_back(unchecked.reason);
    for (const Hit& hit : state.result.coverage.device_hits) outcome.edge_hits.emplace_back(hit.slot, hit.count);
    for (const devices::Touch& touch : footprint.touches)
      outcome.touches.emplace_back(touch.begin, touch.end, touch.writes);
    return outcome;
  }
};

}  // namespace warpdiff::test
