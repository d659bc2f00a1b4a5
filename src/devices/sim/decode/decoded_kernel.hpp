// A kernel and the functions that it calls, decoded once for all launches. Each function has fixed registers and fixed
// local storage. A recursive function saves them before each call, and restores them afterwards.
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

// What a recursive function saves around each of its calls.
struct FrameLayout {
  std::vector<RegisterRef> registers;
  std::size_t local_begin = 0;
  std::size_t local_end = 0;
};

using SpecialRegisters = std::vector<std::pair<RegisterRef, SpecialRegister::ValueAt>>;

struct DecodedKernel {
  // The first edge counters are not reported. They serve guards that the decoder adds, which are not in the PTX.
  static constexpr std::size_t kUncountedEdges = ptx::kEdgesOfDecision;

  const ptx::Module* module = nullptr;
  // Callees come first. A warp runs its lowest pc first, so lanes in a call catch up with the lanes that skipped it.
  std::vector<Op> ops;
  // The ops from `prologue` up to `entry` give the same results in every block, and come in three parts.
  std::uint32_t prologue = 0;         // these depend only on the thread, and run when the block's shape changes
  std::uint32_t launch_prologue = 0;  // these only on the launch: a block's first warp runs them, and the others copy
  std::uint32_t warp_prologue = 0;    // these on both: each warp runs them once per launch
  std::uint32_t entry = 0;
  std::uint32_t entry_edge = 0;
  std::vector<std::uint32_t> edge_slots;  // the coverage slot of each edge counter
  std::vector<std::string> unsupported;   // what is wrong with each op that could not be decoded
  std::unordered_map<Address, std::uint32_t> function_entries;
  std::vector<FrameLayout> frames;
  // For each op other than a wgmma: whether it names an accumulator of one, a copy of that, or a register of its A.
  // Empty in a kernel without wgmma.
  std::vector<bool> uses_product_registers;
  bool may_poll_host = false;           // some op may
  bool uses_cluster = false;            // as ptx::uses_cluster says; its shared addresses then include a rank
  bool has_unplaced_variables = false;  // a variable may be less aligned on a GPU than it is here

  std::uint32_t register_count = 1;
  std::size_t register_file_size = 0;
  // The register file begins with this many bytes of registers that a thread may read before it writes them.
  std::size_t poisoned_size = 0;
  std::size_t from_clock_size = 0;  // the first of those bytes hold the registers of `find_clock_registers`
  // The bytes of the register file that warps copy from the first of their block. See `launch_prologue`.
  std::size_t copied_begin = 0;
  std::size_t copied_end = 0;
  std::vector<std::pair<RegisterRef, std::uint64_t>> constants;
  std::array<SpecialRegisters, 3> special_registers;  // indexed by SpecialRegister::VariesBy
  std::optional<RegisterRef> stack_pointer;

  ptx::ParameterLayout parameters;
  PrivateSpace addressed_parameters{ptx::Space::param};  // their storage is laid out as `parameters` says
  PrivateSpace shared{ptx::Space::shared};               // dynamic shared memory follows it in a block's storage
  std::uint32_t reserved_shared_address = 0;             // of the part that a GPU reserves, if the kernel uses that
  PrivateSpace local{ptx::Space::local};
  devices::KernelLimits limits;  // only the static shared memory; KernelModel adds the rest

  const Place& place_of(const Op& op) const;
  std::size_t index_of(const Op& op) const { return &op - ops.data(); }

  // Whether the op lies in CUB, Thrust, libcu++ or cooperative groups, or was inlined from there.
  bool is_from_library(const Op& op) const;

 private:
  mutable std::unordered_map<const Op*, Place> places_;
};

// Whether the name is in the namespace of CUB or Thrust.
bool is_library_function(const std::string& mangled);

class ModuleVariables;

// An instruction that cannot be decoded becomes an op that fails when it is reached.
DecodedKernel decode(const ptx::Module& module, const ptx::Function& kernel_function, ModuleVariables& variables);

}  // namespace warpdiff::sim
