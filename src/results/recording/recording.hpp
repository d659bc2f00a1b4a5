// One run of one input, taken apart: what the host had the device do, and what the target compared.
#pragma once

#include <optional>

#include <warpdiff/detail/comparison.hpp>

#include "input/values/scalar.hpp"
#include "results/commands/command_list.hpp"
#include "results/findings/finding.hpp"

namespace warpdiff::protocol {

using input::ElementType;

// What runs the kernels.
enum class Executor : std::uint8_t {
  simulator,
  unfused_simulator,  // it rounds each product before adding to it
  shipped,
  unoptimised,  // the PTX, assembled at level 0
  instrumented,
};

constexpr bool is_simulator(Executor executor) { return executor <= Executor::unfused_simulator; }

struct RecordingPlan {
  Executor executor = Executor::simulator;
  bool wants_transcript = false;
  std::uint64_t place_key = 0;          // of the comparisons to record
  std::optional<std::uint64_t> traced;  // a component of theirs whose writer is wanted even if it is right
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

struct Transcript {
  CommandList commands;  // their addresses are those of the device that ran them
  std::vector<VariableRecord> variables;
  std::vector<ModuleRecord> modules;
  std::string why_incomplete;
  bool has_pieces = false;  // which narrowed its allocations down
};

// When a comparison passes.
enum class Rule : std::uint8_t { same_bits, near, same_elements, text, targets_own };

// What last stored to a byte of device memory.
struct Writer {
  enum class Type : std::uint8_t { unknown, nothing, host, kernel };

  Type type = Type::unknown;
  std::string thread;  // "block 0, thread 1 of scale<<<1, 256>>>"
  Place place;
};

// Where a comparison's actual elements lie in what was downloaded.
struct Origin {
  std::uint64_t download = 0;  // the position of that command in the transcript
  std::uint64_t offset = 0;
  std::uint64_t stride = 0;
};

struct ComparisonRecord {
  std::string name;
  Rule rule = Rule::targets_own;
  bool has_failed = false;
  ElementType actual_type;
  ElementType expected_type;
  Bytes actual;
  Bytes expected;
  Tolerance tolerance;
  std::vector<double> bounds;        // for each element, in place of the tolerance
  std::vector<std::uint64_t> wrong;  // indices of elements, ascending; all of them only if `knows_all_wrong`
  bool knows_all_wrong = false;
  std::optional<std::uint64_t> traced;  // the component that `writer` is about
  Writer writer;
  std::optional<Origin> origin;

  input::Elements actual_elements() const {
    return {actual_type, actual.data(), actual.size() / input::size_of(actual_type)};
  }
  input::Elements expected_elements() const {
    return {expected_type, expected.data(), expected.size() / input::size_of(expected_type)};
  }
};

struct Recording {
  unsigned architecture = 0;
  std::vector<ComparisonRecord> comparisons;  // those of the plan's name, in order
  std::vector<std::uint64_t> block_sizes;     // in threads, the latest launch's first
  std::string other_source;                   // why the cubin may come from other code than the PTX, if it may
  Transcript transcript;
};

}  // namespace warpdiff::protocol
