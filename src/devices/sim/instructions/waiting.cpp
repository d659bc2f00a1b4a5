// Fences, sleep and clocks. Threads run one at a time, so every order holds already, and a fence matters only to the
// checks. Any of them in a loop marks it as waiting.
#include "devices/sim/decode/decoder.hpp"
#include "devices/sim/memory/memory_access.hpp"

namespace warpdiff::sim {
namespace {

void do_nothing(const Op& /*op*/, Warp& /*warp*/, LaneMask /*lanes*/) {}

void fence(Decoder& d) {
  d.op().polls = true;
  if (d.take("proxy")) {  // all proxies are one here
    d.take_one_of({"alias", "async"});
    d.take_one_of({"global", "shared::cta", "shared::cluster"});
    return d.emit(do_nothing);
  }
  d.take("mbarrier_init");
  Ordering& ordering = d.op().ordering = decode_ordering(d, /*is_atomic=*/true);
  if (!ordering.acquires && !ordering.releases) ordering.acquires = ordering.releases = true;
  d.op().role = Role::fence;
  d.emit(announce_ordering);
}

void nanosleep(Decoder& d) {
  d.expect_one_of({"u32"});
  d.op().polls = true;
  d.add_row(d.source(d.operand(0), sizeof(std::uint32_t)));
  d.emit([](const Op& op, Warp& warp, LaneMask lanes) {
    constexpr std::uint64_t kLongest = 1'000'000;  // PTX ISA, "nanosleep"
    warp.state().time += std::min(warp.get(op.rows[0], std::countr_zero(lanes)), kLongest);
  });
}

// Kernels never overlap here.
void griddepcontrol(Decoder& d) {
  d.expect_one_of({"launch_dependents", "wait"});
  d.emit(do_nothing);
}

// Time depends on steps alone, so that a verdict is the same on every machine.
void read_clock(const Op& op, Warp& warp, LaneMask lanes) {
  constexpr std::uint64_t kTicksPerReading = 1000;
  warp.broadcast(op.rows[0], lanes, warp.state().time += kTicksPerReading);
  ++warp.state().changes;
}

}  // namespace

void announce_ordering(const Op& op, Warp& warp, LaneMask lanes) {
  warp.state().announce(&Observer::on_ordering, op, warp, lanes);
}

void emit_clock_readings(Decoder& decoder) {
  for (const ptx::Operand& operand : decoder.instruction().operands) {
    const std::uint8_t size = clock_size(operand.name);
    if (size == 0) continue;
    decoder.add_row(decoder.destination(operand, size));
    decoder.op().polls = true;
    decoder.emit(read_clock);
  }
}

void add_waiting_opcodes(OpcodeTable& table) {
  table.insert({{"membar", fence}, {"fence", fence}, {"nanosleep", nanosleep}, {"griddepcontrol", griddepcontrol}});
}

}  // namespace warpdiff::sim
