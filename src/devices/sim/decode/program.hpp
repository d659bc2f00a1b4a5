// A kernel and the functions that it calls, decoded once. Each function has fixed rows and local storage, which a
// recursive one puts aside around its calls.
#pragma once

#include <unordered_map>

#include "devices/sim/decode/op.hpp"
#include "devices/sim/execute/special_registers.hpp"
#include "devices/sim/memory/memory.hpp"
#include "ptx/edges.hpp"
#include "results/coverage_hits.hpp"
#include "results/findings/finding.hpp"
#include "support/bytes.hpp"

namespace warpdiff::sim {

// What a recursive function keeps while it calls.
struct Frame {
  std::vector<Row> rows;
  std::size_t local_begin = 0;
  std::size_t local_end = 0;
};

using SpecialRows = std::vector<std::pair<Row, SpecialRegister::ValueAt>>;

struct Program {
  static constexpr std::size_t kUncountedEdges = ptx::kEdgesOfDecision;  // for guards that are not an instruction's own

  const ptx::Module* module = nullptr;
  std::vector<Op> ops;         // callees come first, so that lanes in a call catch up with those that skipped it
  std::uint32_t prologue = 0;  // the kernel's first ops, up to `entry`: they yield the same in every block
  std::uint32_t entry = 0;
  std::uint32_t entry_edge = 0;
  std::vector<std::uint32_t> edge_slots;  // the coverage slot of each edge counter
  std::vector<std::string> unsupported;   // what is wrong with each op that could not be decoded
  std::unordered_map<Address, std::uint32_t> function_entries;
  std::vector<Frame> frames;

  std::uint32_t row_count = 1;
  std::size_t register_file_size = 0;
  std::size_t poisoned_size = 0;  // the file begins with the rows that a thread may read before it has written them
  std::vector<std::pair<Row, std::uint64_t>> constants;
  std::array<SpecialRows, 3> special_registers;  // by what they vary by
  std::optional<Row> stack_pointer;

  ptx::ParameterLayout parameters;
  PrivateSpace addressed_parameters{ptx::Space::param};  // their storage is laid out as `parameters` says
  PrivateSpace shared{ptx::Space::shared};               // dynamic shared memory follows it in a block's storage
  PrivateSpace local{ptx::Space::local};
  devices::KernelLimits limits;

  const Place& place_of(const Op& op) const;
  std::size_t index_of(const Op& op) const { return &op - ops.data(); }

  // Whether it was inlined from, or lies in, CUB, Thrust, libcu++ or cooperative groups.
  bool is_from_library(const Op& op) const;

 private:
  mutable std::unordered_map<const Op*, Place> places_;
};

class ModuleVariables;

// An instruction that cannot be decoded becomes an op that fails when it is reached.
Program decode(const ptx::Module& module, const ptx::Function& kernel, ModuleVariables& variables);

}  // namespace warpdiff::sim
