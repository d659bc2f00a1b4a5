// A recording of one case: the commands that host code gave the device, and what the target compared. A worker makes
// it, and the tool reads it for triage and export.
#pragma once

#include <map>
#include <optional>

#include <warpdiff/detail/comparison.hpp>

#include "input/values/scalar.hpp"
#include "results/commands/command_list.hpp"
#include "results/commands/placed_tensor.hpp"
#include "results/findings/finding.hpp"

namespace warpdiff::protocol {

using input::ElementType;

// How the kernels of a recorded case run.
enum class RecordingMode : std::uint8_t {
  simulator,
  unflushed_simulator,  // it ignores .ftz
  unfused_simulator,    // it rounds each product before adding to it
  shipped,              // on a GPU, as are the next two
  unoptimised,          // the PTX, compiled by the driver at optimisation level 0
  instrumented,
};

constexpr bool is_simulator(RecordingMode mode) { return mode <= RecordingMode::unfused_simulator; }

// What the tool asks a worker to record.
struct RecordingPlan {
  RecordingMode mode = RecordingMode::simulator;
  bool wants_command_log = false;          // all commands and modules, which only export needs
  std::optional<std::uint64_t> place_key;  // the Place::key of the comparisons to record; without it, all are recorded
  std::optional<std::uint64_t> traced;     // a component whose last writer is wanted if the comparison passes
};

// A __device__, __constant__ or __managed__ variable that host code used.
struct VariableRecord {
  std::uint32_t module = 0;
  std::string name;  // mangled
  Address address = 0;
  std::uint64_t size = 0;
  bool is_managed = false;
};

struct ModuleRecord {
  std::string ptx;   // only what the launched kernels need
  Bytes fat_binary;  // if the shipped code ran
};

// A host function's store to pinned or managed memory, or its load from there if that raced.
struct HostFunctionAccess {
  std::uint64_t call = 0;  // the position of its CallHost among the commands
  Address address = 0;
  Bytes stored;  // empty for a load
};

// All that it takes to repeat the device's side of a case.
//
// What host code does to pinned or managed memory is among the commands, on kHost. A store is an Upload. A load is a
// Download: there is one wherever a comparison read such memory, wherever a load raced, and wherever the host had just
// waited for a copy into it.
struct CommandLog {
  CommandList commands;                                    // their addresses are those of the device that ran them
  std::vector<HostFunctionAccess> host_function_accesses;  // in the order in which they were made
  std::map<std::uint64_t, Address> racing_loads;  // for each load by the host that raced, by position, a byte that did
  std::vector<VariableRecord> variables;
  std::vector<ModuleRecord> modules;
  std::string why_incomplete;  // empty if nothing is missing
  bool has_pieces = false;     // the target declared pieces, whose bounds the commands do not show
  // The case does more than a program could that has only the legacy stream, and waits after each command.
  bool needs_streams = false;
  std::vector<PlacedTensor> tensors = {};  // those that have gaps
};

// Which kind of comparison it is. `targets_own` has a comparator that the user wrote.
enum class ComparisonRule : std::uint8_t { same_bits, near, same_elements, text, targets_own };

// What last stored to a byte of device memory.
struct LastWriter {
  enum class Type : std::uint8_t { unknown, nothing, host, kernel };

  Type type = Type::unknown;
  std::string thread;  // "block 0, thread 1 of scale<<<1, 256>>>"
  Place place;
};

// Where a comparison's actual elements lie in a download.
struct DownloadPosition {
  std::uint64_t download = 0;               // the position of that Download among the commands
  std::uint64_t offset = 0;                 // of the first element, in bytes
  std::uint64_t stride = 0;                 // in bytes
  std::optional<TensorLayout> layout = {};  // of a tensor that is not row-major; its positions are `stride` apart

  std::uint64_t offset_of(std::uint64_t index) const {
    return offset + (layout ? input::position_of(*layout, index) : index) * stride;
  }
};

struct ComparisonRecord {
  std::string name;
  ComparisonRule rule = ComparisonRule::targets_own;
  bool has_failed = false;
  ElementType actual_type;
  ElementType expected_type;
  Bytes actual;
  Bytes expected;
  Extents shape;  // it has no dimensions unless a tensor was compared
  Tolerance tolerance;
  std::vector<double> bounds;        // for each element, in place of the tolerance
  std::vector<std::uint64_t> wrong;  // indices of elements, ascending; all of them only if `knows_all_wrong`
  bool knows_all_wrong = false;
  std::optional<std::uint64_t> traced;  // the component that `writer` is about
  LastWriter writer;
  std::optional<DownloadPosition> origin;

  input::Elements actual_elements() const {
    return {.type = actual_type, .data = actual.data(), .count = actual.size() / input::size_of(actual_type)};
  }
  input::Elements expected_elements() const {
    return {.type = expected_type, .data = expected.data(), .count = expected.size() / input::size_of(expected_type)};
  }
};

struct Recording {
  unsigned architecture = 0;
  std::vector<ComparisonRecord> comparisons;  // those that the plan asked for, in order
  std::vector<std::uint64_t> block_sizes;     // in threads, the latest launch's first
  std::string other_source;                   // why the cubin and the PTX may come from different code; or empty
  bool may_overlap = false;  // as shipped, some of its work could run at the same time as other work or host code
  CommandLog command_log;
};

}  // namespace warpdiff::protocol
