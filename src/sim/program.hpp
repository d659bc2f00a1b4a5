// A kernel and the functions that it calls, decoded once. Each function has fixed rows and local storage.
#pragma once

#include <unordered_map>

#include "findings/finding.hpp"
#include "sim/memory.hpp"
#include "sim/op.hpp"
#include "support/bytes.hpp"

namespace warpdiff::sim {

// Where a thread is, which is all that special registers tell.
struct ThreadPosition {
  const runtime::Launch& launch;
  uint3 block;
  uint3 thread;
  unsigned lane;
  unsigned warp;
};
using SpecialRegister = std::uint32_t (*)(const ThreadPosition&);

// Null if the name is no special register that the simulator has.
SpecialRegister special_register_named(std::string_view name);

struct Program {
  const ptx::Module* module = nullptr;
  std::vector<Op> ops;  // callees come first, so that lanes in a call catch up with those that skipped it
  std::uint32_t entry = 0;
  std::uint32_t entry_edge = 0;
  std::vector<std::uint32_t> edge_slots;  // the coverage slot of each edge counter
  std::vector<std::string> unsupported;   // what is wrong with each op that could not be decoded

  std::size_t register_file_size = 0;
  std::vector<std::pair<Row, std::uint64_t>> constants;
  std::vector<std::pair<Row, SpecialRegister>> special_registers;

  ptx::ParameterLayout parameters;
  PrivateSpace addressed_parameters{ptx::Space::param};  // their storage is laid out as `parameters` says
  PrivateSpace shared{ptx::Space::shared};               // dynamic shared memory follows it in a block's storage
  PrivateSpace local{ptx::Space::local};
  runtime::KernelLimits limits;

  const Place& place_of(const Op& op) const;

 private:
  mutable std::unordered_map<const Op*, Place> places_;
};

class ModuleVariables;

// An instruction that cannot be decoded becomes an op that fails when it is reached.
Program decode(const ptx::Module& module, const ptx::Function& kernel, ModuleVariables& variables);

}  // namespace warpdiff::sim
