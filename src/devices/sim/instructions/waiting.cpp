// Fences, sleep and clocks. The simulator runs one access at a time, so memory is always ordered, and a fence matters
// only to the checks. A loop that contains any of these instructions may be waiting for another thread.
#include "devices/sim/instructions/async_operation.hpp"
#include "devices/sim/memory/memory_access.hpp"

namespace warpdiff::sim {
namespace {

void do_nothing(const Op& /*op*/, Warp& /*warp*/, LaneMask /*lanes*/) {}

void proxy_fence(Decoder& d) {
  enum : std::uint8_t { kAlias, kAsync, kToAsync, kToTensorMap };
  const std::size_t kind = d.expect_one_of({"alias", "async", "async::generic", "tensormap::generic"});
  if (kind == kAlias) return d.emit(do_nothing);  // nothing checks that it is there
  if (kind == kAsync) return emit_proxy_fence(d, {.proxy = Proxy::async}, d.take_space());
  const Ordering given = decode_ordering(d, /*is_atomic=*/true);
  if (kind == kToAsync) {
    d.expect_one_of({"sync_restrict::shared::cta", "sync_restrict::shared::cluster"});
    return emit_proxy_fence(d, {.proxy = Proxy::async}, ptx::Space::shared);
  }
  if (given.acquires) d.op().offset = decode_address(d, d.operand(0), ptx::Space::generic);
  emit_proxy_fence(d, {.scope = given.scope, .proxy = Proxy::tensor_map}, ptx::Space::global);
}

void fence(Decoder& d) {
  d.op().polls = true;
  if (d.take("proxy")) return proxy_fence(d);
  Ordering& ordering = d.op().ordering;
  ordering = decode_ordering(d, /*is_atomic=*/true);
  ordering.is_restricted =
      d.take_one_of({"mbarrier_init", "sync_restrict::shared::cta", "sync_restrict::shared::cluster"}).has_value();
  if (!ordering.acquires && !ordering.releases) ordering.acquires = ordering.releases = true;
  d.op().role = Role::fence;
  d.emit(announce_ordering);
}

void nanosleep(Decoder& d) {
  d.expect_one_of({"u32"});
  d.op().polls = true;
  d.add_register(d.source(d.operand(0), sizeof(std::uint32_t)));
  d.emit([](const Op& op, Warp& warp, LaneMask lanes) {
    constexpr std::uint64_t kLongest = 1'000'000;  // PTX ISA, "nanosleep"
    warp.sleep(std::min(warp.get(op.registers[0], std::countr_zero(lanes)), kLongest));
  });
}

// Simulated kernels run one after the other, so these too matter only to the checks.
void griddepcontrol(Decoder& d) {
  d.op().mode = d.expect_one_of({"launch_dependents", "wait"});
  d.emit([](const Op& op, Warp& warp, LaneMask lanes) {
    warp.state().announce(op.mode == 0 ? &Observer::on_dependency_trigger : &Observer::on_dependency_wait, warp, lanes);
  });
}

// A reading is no change that another thread could notice. So a loop that waits with a timeout yields at once, and does
// not use up its time before the threads that it waits for have had a turn.
void read_clock(const Op& op, Warp& warp, LaneMask lanes) { warp.broadcast(op.registers[0], lanes, warp.read_clock()); }

}  // namespace

void announce_ordering(const Op& op, Warp& warp, LaneMask lanes) {
  warp.state().announce(&Observer::on_ordering, op, warp, lanes);
}

void emit_clock_readings(Decoder& decoder) {
  for (const ptx::Operand& operand : decoder.instruction().operands) {
    const std::uint8_t size = clock_size(operand.name);
    if (size == 0) continue;
    decoder.add_register(decoder.destination(operand, size));
    decoder.op().polls = true;
    decoder.emit(read_clock);
  }
}

void add_waiting_opcodes(OpcodeTable& table) {
  table.insert({{"membar", fence}, {"fence", fence}, {"nanosleep", nanosleep}, {"griddepcontrol", griddepcontrol}});
}

}  // namespace warpdiff::sim
