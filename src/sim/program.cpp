#include "sim/program.hpp"

#include <map>

#include "findings/source_place.hpp"

namespace warpdiff::sim {

const Place& Program::place_of(const Op& op) const {
  const auto [known, is_new] = places_.try_emplace(&op);
  if (is_new) known->second = source_place(*module, *op.function, *op.instruction);
  return known->second;
}

SpecialRegister special_register_named(std::string_view name) {
  using At = const ThreadPosition&;
  static const std::map<std::string_view, SpecialRegister> kRegisters{
      {"%tid.x", [](At at) { return at.thread.x; }},
      {"%tid.y", [](At at) { return at.thread.y; }},
      {"%tid.z", [](At at) { return at.thread.z; }},
      {"%ntid.x", [](At at) { return at.launch.block.x; }},
      {"%ntid.y", [](At at) { return at.launch.block.y; }},
      {"%ntid.z", [](At at) { return at.launch.block.z; }},
      {"%ctaid.x", [](At at) { return at.block.x; }},
      {"%ctaid.y", [](At at) { return at.block.y; }},
      {"%ctaid.z", [](At at) { return at.block.z; }},
      {"%nctaid.x", [](At at) { return at.launch.grid.x; }},
      {"%nctaid.y", [](At at) { return at.launch.grid.y; }},
      {"%nctaid.z", [](At at) { return at.launch.grid.z; }},
      {"%laneid", [](At at) { return at.lane; }},
      {"%warpid", [](At at) { return at.warp; }},
      {"%lanemask_eq", [](At at) { return 1U << at.lane; }},
      {"%lanemask_lt", [](At at) { return (1U << at.lane) - 1; }},
      {"%lanemask_le", [](At at) { return (2U << at.lane) - 1; }},
      {"%lanemask_ge", [](At at) { return ~((1U << at.lane) - 1); }},
      {"%lanemask_gt", [](At at) { return ~((2U << at.lane) - 1); }},
      {"%dynamic_smem_size", [](At at) { return static_cast<std::uint32_t>(at.launch.dynamic_shared_bytes); }},
  };
  const auto found = kRegisters.find(name);
  return found == kRegisters.end() ? nullptr : found->second;
}

}  // namespace warpdiff::sim
