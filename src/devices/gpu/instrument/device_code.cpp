#include "devices/gpu/instrument/device_code.hpp"

#include <fmt/format.h>

#include <utility>

#include "devices/gpu/instrument/layout.hpp"
#include "devices/gpu/instrument/ptx_template.hpp"
#include "ptx/parser.hpp"
#include "ptx/printer.hpp"

namespace warpdiff::batch {
namespace {

using ptx::Space;

constexpr std::string_view kBinarySearch =
#include "devices/gpu/instrument/embedded/binary_search.ptx.inc"
    ;
constexpr std::string_view kCheckAccess =
#include "devices/gpu/instrument/embedded/check_access.ptx.inc"
    ;
constexpr std::string_view kCountEdges =
#include "devices/gpu/instrument/embedded/count_edges.ptx.inc"
    ;
constexpr std::string_view kExitIfStopped =
#include "devices/gpu/instrument/embedded/exit_if_stopped.ptx.inc"
    ;
constexpr std::string_view kHandleBadAccess =
#include "devices/gpu/instrument/embedded/handle_bad_access.ptx.inc"
    ;
constexpr std::string_view kInAllocation =
#include "devices/gpu/instrument/embedded/in_allocation.ptx.inc"
    ;
constexpr std::string_view kInView =
#include "devices/gpu/instrument/embedded/in_view.ptx.inc"
    ;
constexpr std::string_view kLimitLoop =
#include "devices/gpu/instrument/embedded/limit_loop.ptx.inc"
    ;
constexpr std::string_view kMapToOwnBlock =
#include "devices/gpu/instrument/embedded/map_to_own_block.ptx.inc"
    ;
constexpr std::string_view kPlaceBlock =
#include "devices/gpu/instrument/embedded/place_block.ptx.inc"
    ;
constexpr std::string_view kPlaceBlockInCluster =
#include "devices/gpu/instrument/embedded/place_block_in_cluster.ptx.inc"
    ;
constexpr std::string_view kPrologue =
#include "devices/gpu/instrument/embedded/prologue.ptx.inc"
    ;
constexpr std::string_view kSkipIfStopped =
#include "devices/gpu/instrument/embedded/skip_if_stopped.ptx.inc"
    ;
constexpr std::string_view kSupport =
#include "devices/gpu/instrument/embedded/support.ptx.inc"
    ;
constexpr std::string_view kTestAllocations =
#include "devices/gpu/instrument/embedded/test_allocations.ptx.inc"
    ;
constexpr std::string_view kTestRange =
#include "devices/gpu/instrument/embedded/test_range.ptx.inc"
    ;
constexpr std::string_view kTestViews =
#include "devices/gpu/instrument/embedded/test_views.ptx.inc"
    ;

// In the registers of in_allocation.ptx.
std::string search_bounds(bool has_views) {
  return fill_template(kBinarySearch, {{"element", "%bound"},
                                       {"count", "%count"},
                                       {"wanted", "%address"},
                                       {"element_size", has_views ? sizeof(ViewedBound) : sizeof(Bound)},
                                       {"key_offset", offsetof(Bound, begin)},
                                       {"key_type", "u64"},
                                       {"half", "%half"},
                                       {"middle", "%middle"},
                                       {"key", "%begin"},
                                       {"predicate", "%p"},
                                       {"loop", "search"},
                                       {"done", "found"}});
}

// In the registers of the prologue.
std::string search_table() {
  return fill_template(kBinarySearch, {{"element", "%wd_entry"},
                                       {"count", "%wd_r0"},
                                       {"wanted", "%wd_r3"},
                                       {"element_size", sizeof(LaunchEntry)},
                                       {"key_offset", offsetof(LaunchEntry, first_block)},
                                       {"key_type", "u32"},
                                       {"half", "%wd_r1"},
                                       {"middle", "%wd_d0"},
                                       {"key", "%wd_r2"},
                                       {"predicate", "%wd_p"},
                                       {"loop", "wd_search"},
                                       {"done", "wd_found"}});
}

// A kernel passes the table to its callees in two global variables, so that their signatures need not change. That is
// safe, since all threads of a launch store the same values, and launches do not overlap.
std::string load_table(bool is_kernel, bool has_callees) {
  if (!is_kernel) return "ld.global.u64 %wd_entry, [wd_table]; ld.global.u32 %wd_r0, [wd_count];";
  std::string text = "ld.param.u64 %wd_entry, [wd_table_parameter]; ld.param.u32 %wd_r0, [wd_count_parameter];";
  if (has_callees) text += "st.global.u64 [wd_table], %wd_entry; st.global.u32 [wd_count], %wd_r0;";
  return text;
}

// Sets the register `to` to the block's position in the fused launch. It overwrites the other two.
std::string fused_block(const KernelFeatures& features, const char* to, const char* size, const char* rank) {
  if (!features.observes_cluster) return fmt::format("mov.u32 {}, %ctaid.x;", to);
  return fmt::format(
      "mov.u32 {0}, %clusterid.x; mov.u32 {1}, %cluster_nctarank; mov.u32 {2}, %cluster_ctarank;"
      "mad.lo.u32 {0}, {0}, {1}, {2};",
      to, size, rank);
}

// Such an address may be held in a register of either size, whose upper half does not count.
bool has_32_bit_addresses(Space space) { return space == Space::shared || space == Space::local; }

// The opcode that makes a generic address from one in that space.
std::string to_generic(Space space) {
  return space == Space::generic ? "mov.u64" : fmt::format("cvta.{}.u64", name_of(space));
}

// Whether test_variable applies. Generic accesses to locals have a test of their own.
bool may_reach(const ptx::Access& access, const ptx::Variable& variable) {
  if (access.space != Space::generic) return variable.space == access.space;
  return variable.space != Space::local && (variable.space != Space::constant || access.kind == ptx::Access::kLoad);
}

// Makes %wd_inside true if the access lies within the variable.
std::string test_variable(const ptx::Access& access, const ptx::Variable& variable, const std::string& size) {
  const std::string load = access.space == Space::generic ? to_generic(variable.space) : "mov.u64";
  std::string text = fmt::format("{} %wd_d0, {};", load, variable.name);
  if (has_32_bit_addresses(access.space)) text += "and.b64 %wd_d0, %wd_d0, 0xffffffff;";
  text += variable.is_dynamic_shared() ? "mov.u32 %wd_r0, %dynamic_smem_size; cvt.u64.u32 %wd_d1, %wd_r0;"
                                       : fmt::format("mov.u64 %wd_d1, {};", variable.size());
  return text + fill_template(kTestRange, {{"size", size}});
}

// Makes %wd_inside true if the access lies in the part of a block's reserved shared memory that starts at the offset in
// that special register. Cooperative groups keeps the scratch space of large tiles there, which has 288 bytes.
std::string test_reserved_shared(const ptx::Access& access, const std::string& offset_register,
                                 const std::string& size) {
  constexpr unsigned kPartSize = 512;
  std::string text = fmt::format("mov.u32 %wd_r0, {}; cvt.u64.u32 %wd_d0, %wd_r0;", offset_register);
  if (access.space == Space::generic) text += "cvta.shared.u64 %wd_d0, %wd_d0;";
  return text + fmt::format("mov.u64 %wd_d1, {};", kPartSize) + fill_template(kTestRange, {{"size", size}});
}

std::string map_to_own_block(const ptx::Access& access) {
  const bool is_generic = access.space == Space::generic;
  return fill_template(kMapToOwnBlock,
                       {{"test_space", is_generic ? "isspacep.shared::cluster %wd_p, %wd_used;" : "mov.pred %wd_p, 1;"},
                        {"space", is_generic ? "" : ".shared::cluster"}});
}

// The modifiers of an ld or st of the access's data in wd_scratch, such as "local.v2.f32".
std::string scratch_modifiers(const ptx::Access& access) {
  const std::string vector = access.vector_size > 1 ? fmt::format(".v{}", access.vector_size) : "";
  if (access.kind == ptx::Access::kAtomic) return fmt::format("local{}.b{}", vector, 8 * access.type.size);
  return fmt::format("local{}.{}", vector, access.type.name);
}

std::string handle_bad_access(const CheckedAccess& checked) {
  constexpr std::uint32_t kFaulted = LaunchResults::kFaulted;
  constexpr std::uint32_t kFaultedAndTainted = kFaulted | LaunchResults::kTainted;
  const ptx::Access& access = checked.access;
  const std::vector<ptx::Operand>& operands = checked.instruction.operands;
  const bool is_store = access.kind == ptx::Access::kStore;
  const bool is_atomic = access.kind == ptx::Access::kAtomic;  // cannot be done byte by byte, so it is always dropped
  const bool has_result = access.address_operand == 1 && operands[0].name != "_";
  const std::string modifiers = scratch_modifiers(access);
  const std::string fill_scratch =
      is_store ? fmt::format("st.{} [wd_scratch], {};", modifiers, ptx::print(operands[1]))
               : "st.local.v2.u64 [wd_scratch], {0, 0}; st.local.v2.u64 [wd_scratch+16], {0, 0};";
  const std::string load_result =
      has_result ? fmt::format("ld.{} {}, [wd_scratch];", modifiers, ptx::print(operands[0])) : "";
  return fill_template(
      kHandleBadAccess,
      {{"fill_scratch", fill_scratch},
       {"to_generic", access.reaches_cluster ? "cvta.shared::cluster.u64"
                                             : to_generic(access.space == Space::param ? Space::global : access.space)},
       {"used_offset", access.used_offset},
       {"key_if_misaligned", Fault::key_for(checked.site, /*is_misaligned=*/true)},
       {"key_if_outside", Fault::key_for(checked.site)},
       {"flags_if_misaligned", is_atomic ? kFaultedAndTainted : kFaulted},
       {"flags_if_outside", is_store ? kFaulted : kFaultedAndTainted},
       {"bytes_if_misaligned", is_atomic ? 0 : access.used_size},
       {"to", is_store ? "%wd_d0" : "%wd_d1"},
       {"from", is_store ? "%wd_d1" : "%wd_d0"},
       {"load_result", load_result}});
}

}  // namespace

KernelFeatures features_of(const ptx::Reach& reach) {
  KernelFeatures features{.reaches_cluster = ptx::uses_cluster(reach)};
  features.observes_cluster = features.reaches_cluster;
  const auto note = [&](const ptx::Instruction& instruction) {
    const bool is_bulk_copy = instruction.opcode == "cp" && instruction.has("bulk");
    features.has_bulk_copies |= is_bulk_copy;
    features.has_tensor_copies |= is_bulk_copy && instruction.has("tensor");
    features.has_warpgroups |= instruction.opcode == "wgmma" || instruction.opcode == "setmaxnreg";
    for (const ptx::Operand& operand : instruction.operands)
      features.observes_cluster |= operand.name.starts_with("%cluster") || operand.name.starts_with("%ncluster");
  };
  for (const ptx::Function* function : reach.functions) ptx::for_each_instruction(*function, note);
  return features;
}

ptx::Module support_module(const KernelFeatures& features) {
  const auto in_allocation = [&](const char* name, std::uint64_t end_mask) {
    return fill_template(features.has_views ? kInView : kInAllocation,
                         {{"name", name},
                          {"end_mask", fmt::format("{:#x}", end_mask)},
                          {"search_bounds", search_bounds(features.has_views)}});
  };
  return ptx::parse_module(fill_template(
      kSupport, {{"may_load", in_allocation("wd_may_load", ~Bound::kReadOnly)},
                 {"may_store", in_allocation("wd_may_store", UINT64_MAX)},
                 {"fused_block", fused_block(features, "%a", "%b", "%c")},
                 {"linger", features.reaches_cluster || features.has_bulk_copies ? "nanosleep.u32 100000;" : ""}}));
}

std::vector<ptx::Variable> table_parameters() {
  return {{.space = Space::param, .type = *ptx::type_named("u64"), .name = "wd_table_parameter"},
          {.space = Space::param, .type = *ptx::type_named("u32"), .name = "wd_count_parameter"}};
}

std::string prologue(bool is_kernel, bool has_callees, const KernelFeatures& features) {
  std::string text = fill_template(
      kPrologue, {{"load_table", load_table(is_kernel, has_callees)},
                  {"fused_block", fused_block(features, "%wd_r3", "%wd_r1", "%wd_r2")},
                  {"search_table", search_table()},
                  {"place_block", fill_template(features.observes_cluster ? kPlaceBlockInCluster : kPlaceBlock)}});
  if (features.has_views) text += ".reg .b64 %wd_offset, %wd_in_view;";
  if (is_kernel) text += fill_template(kExitIfStopped);
  return text;
}

std::string count_edges(const ptx::Operand& predicate, std::size_t decision) {
  return fill_template(kCountEdges, {{"predicate", ptx::print(predicate)},
                                     {"counts_offset", sizeof(LaunchResults) + decision * sizeof(EdgeCounts)}});
}

std::string limit_loop(std::uint32_t site) { return fill_template(kLimitLoop, {{"key", Fault::key_for(site)}}); }

std::string stop_launch(std::string_view guard, std::uint32_t site) {
  return fmt::format("mov.u32 %wd_r0, {}; {}call wd_stop, (%wd_entry, %wd_r0);", Fault::key_for(site), guard);
}

std::string only_stop_launch(std::string_view guard) {
  return fmt::format("mov.u32 %wd_r0, {}; {}call wd_stop, (%wd_entry, %wd_r0);", Fault::kOnlyStops, guard);
}

std::string compute_address(const CheckedAccess& checked) {
  const ptx::Operand& base = checked.instruction.operands[checked.access.address_operand].items.front();
  const Space space = checked.access.space;
  if (base.kind != ptx::Operand::kName) return fmt::format("mov.u64 %wd_address, {};", base.value);
  std::string load = "mov.u64";
  if (checked.named_variable == nullptr && has_32_bit_addresses(space)) load = "cvt.u64.u32";
  if (checked.named_variable != nullptr && space == Space::generic) load = to_generic(checked.named_variable->space);
  std::string text =
      fmt::format("{} %wd_address, {}; add.s64 %wd_address, %wd_address, {};", load, base.name, base.value);
  if (has_32_bit_addresses(space)) text += "and.b64 %wd_address, %wd_address, 0xffffffff;";
  return text;
}

std::string test_bounds(const CheckedAccess& checked, const std::string& size) {
  const ptx::Access& access = checked.access;
  const bool is_generic = access.space == Space::generic;
  const std::string set_used = fmt::format("add.u64 %wd_used, %wd_address, {};", access.used_offset);
  std::string text = set_used + "mov.pred %wd_inside, 0;";
  if (checked.may_be_global())
    text += fill_template(
        checked.has_views ? kTestViews : kTestAllocations,
        {{"size", size}, {"function", access.kind == ptx::Access::kLoad ? "wd_may_load" : "wd_may_store"}});
  // Any local address passes: it may be in the frame of any caller, and only the simulator knows those frames.
  if (is_generic) text += "isspacep.local %wd_p, %wd_used; or.pred %wd_inside, %wd_inside, %wd_p;";
  if ((is_generic && access.kind == ptx::Access::kLoad) || access.space == Space::param) {
    text += fmt::format("mov.u64 %wd_d0, %wd_parameters; mov.u64 %wd_d1, {};", checked.parameter_bytes);
    text += fill_template(kTestRange, {{"size", size}});
  }
  if (checked.may_leave_block) text += map_to_own_block(access);
  for (const ptx::Variable* variable : checked.variables) {
    if (may_reach(access, *variable)) text += test_variable(access, *variable, size);
  }
  if (is_generic || access.space == Space::shared) {
    for (const std::string& offset : checked.reserved_offsets) text += test_reserved_shared(access, offset, size);
  }
  return checked.may_leave_block ? text + set_used : text;
}

std::string skip_unless_it_runs(ptx::Instruction& instruction, bool may_leave_block, const std::string& done) {
  std::string text;
  if (std::optional<ptx::Operand> guard = std::exchange(instruction.guard, std::nullopt)) {
    guard->negated = !guard->negated;
    text = fmt::format("@{} bra {};", ptx::print(*guard), done);
  }
  return may_leave_block ? text + fill_template(kSkipIfStopped, {{"done", done}}) : text;
}

std::string check_access(const CheckedAccess& checked, std::size_t label_number) {
  const std::string done = fmt::format("wd_done_{}", label_number);
  ptx::Instruction access = checked.instruction;
  const std::string skip = skip_unless_it_runs(access, checked.may_leave_block, done);
  std::string test = test_bounds(checked, std::to_string(checked.access.used_size));
  if (checked.may_have_view()) {
    // A Fault still gets %wd_address, which is the address that the program knows.
    test += "add.u64 %wd_in_view, %wd_address, %wd_offset; add.u64 %wd_used, %wd_used, %wd_offset;";
    access.operands[checked.access.address_operand].items.front() = ptx::Operand::named("%wd_in_view");
  }
  return fill_template(kCheckAccess, {{"skip_if_predicated_off", skip},
                                      {"compute_address", compute_address(checked)},
                                      {"test_bounds", test},
                                      {"alignment_mask", checked.access.size() - 1},
                                      {"access", ptx::print(access)},
                                      {"handle_bad_access", handle_bad_access(checked)},
                                      {"fault", fmt::format("wd_fault_{}", label_number)},
                                      {"done", done}});
}

}  // namespace warpdiff::batch
