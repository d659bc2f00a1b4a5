#include "sim/special_registers.hpp"

#include <map>

#include "sim/launch_state.hpp"

namespace warpdiff::sim {

SpecialRegister special_register_named(std::string_view name) {
  using At = const ThreadPosition&;
  using U32 = std::uint32_t;
  constexpr unsigned kMultiprocessors = 4;
  static const auto& kRegisters = *new std::map<std::string_view, SpecialRegister>{
      {"%tid.x", [](At at) { return at.thread.x; }},
      {"%tid.y", [](At at) { return at.thread.y; }},
      {"%tid.z", [](At at) { return at.thread.z; }},
      {"%ntid.x", [](At at) { return at.state.launch.block.x; }},
      {"%ntid.y", [](At at) { return at.state.launch.block.y; }},
      {"%ntid.z", [](At at) { return at.state.launch.block.z; }},
      {"%ctaid.x", [](At at) { return at.block.x; }},
      {"%ctaid.y", [](At at) { return at.block.y; }},
      {"%ctaid.z", [](At at) { return at.block.z; }},
      {"%nctaid.x", [](At at) { return at.state.launch.grid.x; }},
      {"%nctaid.y", [](At at) { return at.state.launch.grid.y; }},
      {"%nctaid.z", [](At at) { return at.state.launch.grid.z; }},
      {"%laneid", [](At at) { return at.lane; }},
      {"%warpid", [](At at) { return at.warp; }},
      {"%nwarpid", [](At) { return 2 * runtime::kMaxBlockThreads / kWarpSize; }},
      {"%smid", [](At at) { return (at.block.x + at.block.y + at.block.z) % kMultiprocessors; }},
      {"%nsmid", [](At) { return kMultiprocessors; }},
      {"%lanemask_eq", [](At at) { return 1U << at.lane; }},
      {"%lanemask_lt", [](At at) { return (1U << at.lane) - 1; }},
      {"%lanemask_le", [](At at) { return (2U << at.lane) - 1; }},
      {"%lanemask_ge", [](At at) { return ~((1U << at.lane) - 1); }},
      {"%lanemask_gt", [](At at) { return ~((2U << at.lane) - 1); }},
      {"%dynamic_smem_size", [](At at) { return static_cast<U32>(at.state.launch.dynamic_shared_bytes); }},
      {"%total_smem_size",
       [](At at) {
         return static_cast<U32>(at.state.program.limits.static_shared_bytes + at.state.launch.dynamic_shared_bytes);
       }},
      {"%envreg1", [](At at) { return static_cast<U32>(at.state.grid_workspace >> 32); }},
      {"%envreg2", [](At at) { return static_cast<U32>(at.state.grid_workspace); }},
      // Without a cluster launch, each block is a cluster.
      {"%cluster_ctarank", [](At) { return 0U; }},
      {"%cluster_nctarank", [](At) { return 1U; }},
  };
  const auto found = kRegisters.find(name);
  return found == kRegisters.end() ? nullptr : found->second;
}

std::uint8_t clock_size(std::string_view name) {
  if (name == "%clock" || name == "%globaltimer_lo") return 4;
  return name == "%clock64" || name == "%globaltimer" ? 8 : 0;
}

}  // namespace warpdiff::sim
