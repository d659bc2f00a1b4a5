#include "devices/gpu/instrument/device_code.hpp"

#include <fmt/format.h>

#include "devices/gpu/instrument/layout.hpp"
#include "ptx/parser.hpp"
#include "ptx/printer.hpp"

namespace warpdiff::batch {
namespace {

using namespace fmt::literals;
using ptx::Space;

// The offsets that the text below spells out.
static_assert(sizeof(Entry) == 48 && offsetof(Entry, parameters) == 16 && offsetof(Entry, bounds) == 24 &&
              offsetof(Entry, results) == 32 && offsetof(Entry, bound_count) == 40 &&
              offsetof(Entry, max_iterations) == 44);
static_assert(sizeof(Fault) == 24 && offsetof(Fault, block) == 8 && offsetof(Fault, address) == 16);
static_assert(offsetof(Results, stop) == 8 && offsetof(Results, accesses) == 32 && sizeof(Results) % 8 == 0);

constexpr std::string_view kSupport = R"(
.version 7.0
.target sm_75
.global .align 8 .u64 wd_table;
.global .align 4 .u32 wd_count;

.func (.reg .b32 %inside) wd_in_allocation(.reg .b64 %entry, .reg .b64 %address, .reg .b64 %size) {{
  .reg .pred %p;
  .reg .b32 %count, %half;
  .reg .b64 %bound, %middle, %begin, %end;
  ld.global.nc.u64 %bound, [%entry+24];
  ld.global.nc.u32 %count, [%entry+40];
search:
  setp.le.u32 %p, %count, 1;
  @%p bra found;
  shr.u32 %half, %count, 1;
  mad.wide.u32 %middle, %half, 16, %bound;
  ld.global.nc.u64 %begin, [%middle];
  setp.le.u64 %p, %begin, %address;
  selp.b64 %bound, %middle, %bound, %p;
  sub.u32 %count, %count, %half;
  bra search;
found:
  ld.global.nc.v2.u64 {{%begin, %end}}, [%bound];
  setp.le.u64 %p, %begin, %address;
  setp.lt.and.u64 %p, %address, %end, %p;
  sub.u64 %end, %end, %address;
  setp.le.and.u64 %p, %size, %end, %p;
  selp.b32 %inside, 1, 0, %p;
  ret;
}}

// Fills in the first of the faults from %fault to %end that is free, unless one has the key already.
.func wd_record(.reg .b64 %entry, .reg .b64 %fault, .reg .b64 %end, .reg .b32 %key, .reg .b64 %address) {{
  .reg .pred %p;
  .reg .b32 %old, %a, %b, %c;
claim:
  ld.volatile.global.u32 %old, [%fault];  // spares a billion threads their turn at one atomic
  setp.eq.u32 %p, %old, 0;
  @%p atom.global.cas.b32 %old, [%fault], 0, %key;
  setp.eq.u32 %p, %old, 0;
  @%p bra fill;
  add.u64 %fault, %fault, 24;
  setp.ne.u32 %p, %old, %key;
  setp.lt.and.u64 %p, %fault, %end, %p;
  @%p bra claim;
  ret;
fill:
  mov.u32 %a, %tid.z; mov.u32 %b, %ntid.y; mov.u32 %c, %tid.y;
  mad.lo.u32 %a, %a, %b, %c;
  mov.u32 %b, %ntid.x; mov.u32 %c, %tid.x;
  mad.lo.u32 %a, %a, %b, %c;
  st.global.u32 [%fault+4], %a;
  mov.u32 %a, %ctaid.x;
  ld.global.nc.u32 %b, [%entry];
  sub.u32 %a, %a, %b;
  st.global.u32 [%fault+8], %a;
  st.global.u64 [%fault+16], %address;
  ret;
}}

.func wd_stop(.reg .b64 %entry, .reg .b32 %key) {{
  .reg .b64 %results, %fault;
  ld.global.nc.u64 %results, [%entry+32];
  red.global.or.b32 [%results], {faulted};
  add.u64 %fault, %results, 8;
  call wd_record, (%entry, %fault, %fault, %key, %fault);
  exit;
}}

.func wd_poll(.reg .b64 %entry, .reg .b32 %key, .reg .b32 %iterations) {{
  .reg .pred %p;
  .reg .b32 %stop, %limit;
  .reg .b64 %results;
  ld.global.nc.u64 %results, [%entry+32];
  ld.volatile.global.u32 %stop, [%results+8];
  setp.ne.u32 %p, %stop, 0;
  ld.global.nc.u32 %limit, [%entry+44];
  setp.gt.or.u32 %p, %iterations, %limit, %p;
  @%p call wd_stop, (%entry, %key);
  ret;
}}

// Records a bad access, then copies %size bytes between generic addresses.
.func wd_bad_access(.param .b64 entry, .param .b32 key, .param .b32 flags, .param .b64 address, .param .b64 to,
                    .param .b64 from, .param .b32 size) {{
  .reg .pred %p;
  .reg .b32 %key, %flags, %known, %size, %byte;
  .reg .b64 %entry, %address, %to, %from, %results, %fault, %end;
  ld.param.b64 %entry, [entry]; ld.param.b32 %key, [key]; ld.param.b32 %flags, [flags];
  ld.param.b64 %address, [address]; ld.param.b64 %to, [to]; ld.param.b64 %from, [from]; ld.param.b32 %size, [size];
  ld.global.nc.u64 %results, [%entry+32];
  ld.volatile.global.u32 %known, [%results];
  and.b32 %known, %known, %flags;
  setp.ne.u32 %p, %known, %flags;
  @%p red.global.or.b32 [%results], %flags;
  add.u64 %fault, %results, 32;
  add.u64 %end, %results, {results_size};
  call wd_record, (%entry, %fault, %end, %key, %address);
copy:
  setp.eq.u32 %p, %size, 0;
  @%p ret;
  ld.volatile.u8 %byte, [%from];
  st.volatile.u8 [%to], %byte;
  add.u64 %from, %from, 1;
  add.u64 %to, %to, 1;
  sub.u32 %size, %size, 1;
  bra copy;
}}
)";

constexpr std::string_view kDeclarations = R"(
  .reg .pred %wd_p, %wd_inside;
  .reg .b32 %wd_iterations, %wd_r<4>, %wd_ctaid_x, %wd_ctaid_y, %wd_ctaid_z, %wd_nctaid_x, %wd_nctaid_y, %wd_nctaid_z;
  .reg .b64 %wd_entry, %wd_results, %wd_parameters, %wd_address, %wd_used, %wd_d<3>;
  .local .align 16 .b8 wd_scratch[32];
)";

// From the table in %wd_entry and its length in %wd_r0.
constexpr std::string_view kFindEntry = R"(
  mov.u32 %wd_r3, %ctaid.x;
wd_search:
  setp.le.u32 %wd_p, %wd_r0, 1;
  @%wd_p bra wd_found;
  shr.u32 %wd_r1, %wd_r0, 1;
  mad.wide.u32 %wd_d0, %wd_r1, 48, %wd_entry;
  ld.global.nc.u32 %wd_r2, [%wd_d0];
  setp.le.u32 %wd_p, %wd_r2, %wd_r3;
  selp.b64 %wd_entry, %wd_d0, %wd_entry, %wd_p;
  sub.u32 %wd_r0, %wd_r0, %wd_r1;
  bra wd_search;
wd_found:
  ld.global.nc.v4.u32 {%wd_r2, %wd_nctaid_x, %wd_nctaid_y, %wd_nctaid_z}, [%wd_entry];
  sub.u32 %wd_r3, %wd_r3, %wd_r2;
  rem.u32 %wd_ctaid_x, %wd_r3, %wd_nctaid_x;
  div.u32 %wd_r3, %wd_r3, %wd_nctaid_x;
  rem.u32 %wd_ctaid_y, %wd_r3, %wd_nctaid_y;
  div.u32 %wd_ctaid_z, %wd_r3, %wd_nctaid_y;
  ld.global.nc.u64 %wd_parameters, [%wd_entry+16];
  ld.global.nc.u64 %wd_results, [%wd_entry+32];
  mov.u32 %wd_iterations, 0;
)";

constexpr std::uint32_t key_of(std::uint32_t site) { return 2 * (site + 1); }

// Sets %wd_address to the address within the access's state space.
std::string compute_address(const CheckedAccess& checked) {
  const ptx::Operand& base = checked.instruction.operands[checked.access.address_operand].items.front();
  const Space space = checked.access.space;
  if (base.kind != ptx::Operand::kName) return fmt::format("mov.u64 %wd_address, {};", base.value);
  const bool has_32_bits = space == Space::shared || space == Space::local;  // in a register of either size
  std::string load = "mov.u64";
  if (checked.named == nullptr && has_32_bits) load = "cvt.u64.u32";
  if (checked.named != nullptr && space == Space::generic)
    load = fmt::format("cvta.{}.u64", name_of(checked.named->space));
  return fmt::format("{} %wd_address, {}; add.s64 %wd_address, %wd_address, {};{}", load, base.name, base.value,
                     has_32_bits ? "and.b64 %wd_address, %wd_address, 0xffffffff;" : "");
}

// Adds to %wd_inside whether the used bytes lie in the range that starts at %wd_d0 and has %wd_d1 bytes.
std::string test_range(unsigned used_size) {
  return fmt::format(R"(
    sub.u64 %wd_d0, %wd_used, %wd_d0; setp.lt.u64 %wd_p, %wd_d0, %wd_d1;
    sub.u64 %wd_d1, %wd_d1, %wd_d0; setp.ge.and.u64 %wd_p, %wd_d1, {}, %wd_p;
    or.pred %wd_inside, %wd_inside, %wd_p;)",
                     used_size);
}

// Sets %wd_inside.
std::string test_bounds(const CheckedAccess& checked) {
  const ptx::Access& access = checked.access;
  const bool is_generic = access.space == Space::generic;
  const bool only_reads = access.kind == ptx::Access::kLoad;
  std::string text = fmt::format("add.u64 %wd_used, %wd_address, {}; mov.pred %wd_inside, 0;", access.used_offset);
  if (is_generic || access.space == Space::global) {
    text += fmt::format(
        "mov.u64 %wd_d0, {}; call (%wd_r0), wd_in_allocation, (%wd_entry, %wd_used, %wd_d0);"
        "setp.ne.u32 %wd_inside, %wd_r0, 0;",
        access.used_size);
  }
  // It may be a local of any function up the stack, which only the simulator can tell apart.
  if (is_generic) text += "isspacep.local %wd_p, %wd_used; or.pred %wd_inside, %wd_inside, %wd_p;";
  if ((is_generic && only_reads) || access.space == Space::param) {
    text += fmt::format("mov.u64 %wd_d0, %wd_parameters; mov.u64 %wd_d1, {};", checked.parameter_bytes);
    text += test_range(access.used_size);
  }
  for (const ptx::Variable* variable : checked.variables) {
    const bool generic_may = variable->space != Space::local && (only_reads || variable->space != Space::constant);
    if (is_generic ? !generic_may : variable->space != access.space) continue;
    const std::string load = is_generic ? fmt::format("cvta.{}.u64", name_of(variable->space)) : "mov.u64";
    text += fmt::format("{} %wd_d0, {};", load, variable->name);
    if (access.space == Space::shared || access.space == Space::local) text += "and.b64 %wd_d0, %wd_d0, 0xffffffff;";
    text += variable->is_dynamic_shared() ? "mov.u32 %wd_r0, %dynamic_smem_size; cvt.u64.u32 %wd_d1, %wd_r0;"
                                          : fmt::format("mov.u64 %wd_d1, {};", variable->size());
    text += test_range(access.used_size);
  }
  return text;
}

// Goes through wd_scratch: a misaligned access is copied bytewise, and a load out of bounds reads zeros.
std::string handle_fault(const CheckedAccess& checked) {
  const ptx::Access& access = checked.access;
  const std::vector<ptx::Operand>& operands = checked.instruction.operands;
  const bool is_store = access.kind == ptx::Access::kStore;
  const bool is_atomic = access.kind == ptx::Access::kAtomic;  // has no bytewise form, so it is dropped
  const bool has_result = access.address_operand == 1 && operands[0].name != "_";
  const std::string form =
      fmt::format("local{}.{}", access.vector_size > 1 ? fmt::format(".v{}", access.vector_size) : "",
                  is_atomic ? fmt::format("b{}", 8 * access.type.size) : std::string(access.type.name));
  const Space space = access.space == Space::param ? Space::global : access.space;
  const std::uint32_t tainted = Results::kFaulted | Results::kTainted;
  return fmt::format(
      R"(
    {before}
    {to_generic} %wd_d0, %wd_used;
    cvta.local.u64 %wd_d1, wd_scratch; add.u64 %wd_d1, %wd_d1, {used_offset};
    selp.b32 %wd_r0, {key} + 1, {key}, %wd_inside;
    selp.b32 %wd_r1, {flags_inside}, {flags_outside}, %wd_inside;
    selp.b32 %wd_r2, {copied}, 0, %wd_inside;
    call wd_bad_access, (%wd_entry, %wd_r0, %wd_r1, %wd_address, {to}, {from}, %wd_r2);
    {after})",
      "before"_a = is_store ? fmt::format("st.{} [wd_scratch], {};", form, ptx::print(operands[1]))
                            : "st.local.v2.u64 [wd_scratch], {0, 0}; st.local.v2.u64 [wd_scratch+16], {0, 0};",
      "to_generic"_a = space == Space::generic ? "mov.u64" : fmt::format("cvta.{}.u64", name_of(space)),
      "used_offset"_a = access.used_offset, "key"_a = key_of(checked.site),
      "flags_inside"_a = is_atomic ? tainted : Results::kFaulted,
      "flags_outside"_a = is_store ? Results::kFaulted : tainted, "copied"_a = is_atomic ? 0 : access.used_size,
      "to"_a = is_store ? "%wd_d0" : "%wd_d1", "from"_a = is_store ? "%wd_d1" : "%wd_d0",
      "after"_a = has_result ? fmt::format("ld.{} {}, [wd_scratch];", form, ptx::print(operands[0])) : "");
}

}  // namespace

ptx::Module support_module() {
  return ptx::parse_module(fmt::format(kSupport, "faulted"_a = Results::kFaulted, "results_size"_a = sizeof(Results)));
}

std::vector<ptx::Variable> table_parameters() {
  return {{.space = Space::param, .type = *ptx::type_named("u64"), .name = "wd_table_parameter"},
          {.space = Space::param, .type = *ptx::type_named("u32"), .name = "wd_count_parameter"}};
}

std::string prologue(bool is_kernel, bool has_callees) {
  std::string text(kDeclarations);
  if (!is_kernel)
    return text + "ld.global.u64 %wd_entry, [wd_table]; ld.global.u32 %wd_r0, [wd_count];" + std::string(kFindEntry);
  text += "ld.param.u64 %wd_entry, [wd_table_parameter]; ld.param.u32 %wd_r0, [wd_count_parameter];";
  // All threads of a launch store the same, and launches do not overlap. Signatures stay as they are that way.
  if (has_callees) text += "st.global.u64 [wd_table], %wd_entry; st.global.u32 [wd_count], %wd_r0;";
  return text + std::string(kFindEntry) +
         "ld.volatile.global.u32 %wd_r0, [%wd_results+8]; setp.ne.u32 %wd_p, %wd_r0, 0; @%wd_p exit;";
}

// One thread adds both counts for its warp.
std::string count_edge(const ptx::Operand& guard, std::size_t index) {
  return fmt::format(R"(
    activemask.b32 %wd_r0;
    vote.sync.ballot.b32 %wd_r1, {0}, %wd_r0;
    xor.b32 %wd_r2, %wd_r0, %wd_r1;
    popc.b32 %wd_r1, %wd_r1; popc.b32 %wd_r2, %wd_r2;
    mov.b64 %wd_d0, {{%wd_r2, %wd_r1}};
    mov.u32 %wd_r3, %lanemask_lt; and.b32 %wd_r3, %wd_r3, %wd_r0; setp.eq.u32 %wd_p, %wd_r3, 0;
    @%wd_p red.global.add.u64 [%wd_results+{1}], %wd_d0;
    min.u32 %wd_r1, %wd_r1, %wd_r2; setp.ne.and.u32 %wd_p, %wd_r1, 0, %wd_p;
    @%wd_p red.global.or.b64 [%wd_results+{1}], 0x8000000000000000;)",
                     ptx::print(guard), sizeof(Results) + index * sizeof(EdgeCounts));
}

std::string guard_loop(std::uint32_t site) {
  return fmt::format(R"(
    add.u32 %wd_iterations, %wd_iterations, 1;
    and.b32 %wd_r0, %wd_iterations, 1023; setp.eq.u32 %wd_p, %wd_r0, 0;
    mov.u32 %wd_r0, {};
    @%wd_p call wd_poll, (%wd_entry, %wd_r0, %wd_iterations);)",
                     key_of(site));
}

std::string stop_launch(std::string_view guard, std::uint32_t site) {
  return fmt::format("mov.u32 %wd_r0, {}; {}call wd_stop, (%wd_entry, %wd_r0);", key_of(site), guard);
}

std::string check_access(const CheckedAccess& checked, std::size_t label_number) {
  ptx::Instruction access = checked.instruction;
  std::string skip;
  if (access.guard) {
    access.guard->negated = !access.guard->negated;
    skip = fmt::format("@{} bra wd_done_{};", ptx::print(*access.guard), label_number);
    access.guard.reset();
  }
  return fmt::format(R"(
    {skip} {address} {bounds}
    and.b64 %wd_d0, %wd_address, {alignment_mask}; setp.eq.and.u64 %wd_p, %wd_d0, 0, %wd_inside;
    @!%wd_p bra wd_fault_{label};
    {access};
    bra wd_done_{label};
  wd_fault_{label}: {fault}
  wd_done_{label}:)",
                     "skip"_a = skip, "address"_a = compute_address(checked), "bounds"_a = test_bounds(checked),
                     "alignment_mask"_a = checked.access.size() - 1, "label"_a = label_number,
                     "access"_a = ptx::print(access), "fault"_a = handle_fault(checked));
}

}  // namespace warpdiff::batch
