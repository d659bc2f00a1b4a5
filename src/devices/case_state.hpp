// What a device, its checks and the CUDA API all know of the case that is running.
#pragma once

#include <functional>
#include <utility>

#include "devices/allocation.hpp"
#include "devices/multiprocessors.hpp"
#include "devices/pieces.hpp"
#include "devices/taint.hpp"
#include "results/case_result.hpp"
#include "results/commands/placed_tensor.hpp"

namespace warpdiff::devices {

class Device;
class VirtualMemory;
struct Footprint;

// The settings that can differ between two runs of one case.
struct RunOptions {
  std::uint32_t max_iterations = UINT32_MAX;  // applies where it is below the device's own limit
  bool traces_operands = false;               // records the operands of comparisons in CaseCoverage::operands
  bool omits_known_coverage = false;  // hits may be left out if an earlier case with this option had similar ones
  // A search's first run of a mutant. It checks for races between commands only once the process has seen commands
  // overlap, and its reports lack the lines of host code.
  bool is_first_run_of_mutant = false;
  // Protects only the pages of pinned and managed memory that the host has no right to, so that no system call fails.
  bool spares_shared_pages = false;
  bool runs_shipped_code = false;  // runs the shipped cubins even in a batch
  bool has_views = false;          // in a batch, uses its own copies of kept memory: see gpu/batch/views.hpp
  // In a batch, a wait of the program's returns at once if host code cannot see the work that it is for. The case then
  // learns of a kernel's failure only at its next download, or at its end.
  bool defers_waits = false;
};

// What a case's kernels hold from malloc on the simulator.
struct HeapUse {
  bool has_begun = false;
  std::size_t bytes = 0;
  std::size_t allocations = 0;
};

struct CaseTensor : PlacedTensor {
  std::optional<std::uint32_t> checked_after_launches = {};  // when a GPU's gaps were last found unchanged
};

struct CaseState {
  const Device* device = nullptr;
  VirtualMemory* virtual_memory = nullptr;  // the device's
  DeviceKind device_kind = DeviceKind::sim;
  RunOptions options;
  std::uint8_t poison = 0;
  std::uint64_t schedule = 0;
  Multiprocessors multiprocessors;
  bool is_whole_program = false;  // under `warpdiff run`, where no comparison says which results count
  // Whether the program's work may overlap: it has used several streams, pinned or managed memory, or the like. Until
  // then, it cannot tell if a device waits after each launch.
  bool may_overlap = false;
  bool checks_races = false;       // the device is a simulator that can fill in `footprint`
  Footprint* footprint = nullptr;  // unless it is null, the simulator adds to it what a launch touches
  Allocations allocations;         // all memory that the case may touch
  Pieces pieces;                   // where an allocation has pieces, kernels may touch only those
  std::vector<Allocation> freed;   // the most recently freed, so that a use after free can name its allocation
  HeapUse heap;
  CaseResult result;
  std::function<void(Finding&)> before_report;       // may be empty; sets suppressed findings apart
  std::function<void(const Finding&)> after_report;  // may be empty; lets a whole program report findings at once
  Taint taint;
  std::vector<CaseTensor> tensors;  // see tensors.hpp

  void note_freed(Allocation allocation) {
    constexpr std::ptrdiff_t kMostRemembered = 1024;
    if (freed.size() == kMostRemembered) freed.erase(freed.begin(), freed.end() - kMostRemembered / 2);
    freed.push_back(std::move(allocation));
  }

  // Every finding enters a case's result here. Once host code has wrong data, any failure that it sees or causes may
  // come from that.
  void report(Finding finding) {
    const bool may_come_from_taint = result.tainted && (is_symptom(finding) || ends_case(finding.kind));
    report(std::move(finding), may_come_from_taint);
  }

  // For a caller that knows whether the wrong data of a bad load or copy has reached the failure.
  void report(Finding finding, bool may_come_from_taint) {
    finding.device = device_kind;
    if (before_report) before_report(finding);
    if (may_come_from_taint) {
      result.silence(finding.kind);
    } else {
      result.add(finding);
    }
    if (after_report) after_report(finding);
  }
};

}  // namespace warpdiff::devices
