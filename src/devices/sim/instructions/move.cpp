// mov, and the conversions between state spaces and generic addresses.
#include "devices/sim/instructions/move.hpp"

#include "devices/sim/execute/special_registers.hpp"
#include "devices/sim/instructions/lanewise.hpp"
#include "devices/sim/memory/cluster_addresses.hpp"

namespace warpdiff::sim {
namespace {

// registers[0] is the whole, and the rest are its parts from the lowest up.
void pack(const Op& op, Warp& warp, LaneMask lanes) {
  for_each_lane(lanes, [&](unsigned lane) {
    std::uint64_t whole = 0;
    for (unsigned part = 1; part < op.register_count; ++part)
      whole |= warp.get(op.registers[part], lane) << 8 * op.registers[1].size * (part - 1);
    warp.set(op.registers[0], lane, whole);
  });
}

void unpack(const Op& op, Warp& warp, LaneMask lanes) {
  for_each_lane(lanes, [&](unsigned lane) {
    const std::uint64_t whole = warp.get(op.registers[0], lane);
    for (unsigned part = 1; part < op.register_count; ++part)
      warp.set(op.registers[part], lane, whole >> 8 * op.registers[1].size * (part - 1));
  });
}

template <class Whole, class Part>
void pack_pair(const Op& op, Warp& warp, LaneMask lanes) {
  const Part* low = warp.values<Part>(op.registers[1]);
  const Part* high = warp.values<Part>(op.registers[2]);
  write_each_lane<Whole>(warp, op.registers[0], lanes,
                         [=](unsigned lane) { return Whole{high[lane]} << kWidth<Part> | low[lane]; });
}

template <class Whole, class Part>
void unpack_pair(const Op& op, Warp& warp, LaneMask lanes) {
  const Whole* whole = warp.values<Whole>(op.registers[0]);
  write_each_lane<Part>(warp, op.registers[1], lanes, [=](unsigned lane) { return static_cast<Part>(whole[lane]); });
  write_each_lane<Part>(warp, op.registers[2], lanes,
                        [=](unsigned lane) { return static_cast<Part>(whole[lane] >> kWidth<Part>); });
}

bool is_pair_in(RegisterRef whole, std::span<const RegisterRef> parts, unsigned size) {
  return whole.size == size && parts.size() == 2 && parts[0].size == size / 2 && parts[1].size == size / 2;
}

void add_registers(Decoder& d, RegisterRef whole, std::span<const RegisterRef> parts, bool writes_whole) {
  whole.is_result = writes_whole;
  d.add_register(whole);
  for (RegisterRef part : parts) {
    part.is_result = !writes_whole;
    d.add_register(part);
  }
}

// The source and the destination may each be a vector, with different numbers of elements. `size` is the total size of
// each.
void move_vector(Decoder& d, ptx::Type type, unsigned size) {
  d.expect_operands(2);
  std::array<std::vector<RegisterRef>, 2> sides;
  for (const std::size_t side : {1, 0}) {
    const std::size_t count = std::max<std::size_t>(d.operand(side).items.size(), 1);
    if (!std::has_single_bit(count) || count > size || size / count > 8) throw unknown_type(type);
    const auto each = static_cast<std::uint8_t>(size / count);
    for (const ptx::Operand& element : d.elements(side, count)) {
      const bool is_float = type.kind == ptx::Type::kFloat && each == type.size;
      sides[side].push_back(side == 0 ? d.destination(element, each) : d.source(element, each, is_float));
    }
  }
  auto& [to, from] = sides;
  if (to.size() == from.size()) {  // through temporaries, since the mov may permute a vector in place
    for (RegisterRef& source : from) {
      const RegisterRef original = source;
      source = d.symbols().new_register(original.size);
      emit_pack(d, source, {&original, 1});
    }
  }
  const bool packs = to.size() <= from.size();
  const std::span<const RegisterRef> wholes = packs ? to : from;
  const std::span<const RegisterRef> parts = packs ? from : to;
  const std::size_t each = parts.size() / wholes.size();
  for (std::size_t index = 0; index < wholes.size(); ++index) {
    const auto emit = packs ? emit_pack : emit_unpack;
    emit(d, wholes[index], parts.subspan(index * each, each));
  }
}

void mov(Decoder& d) {
  const ptx::Type type = d.take_type();
  const std::optional<std::size_t> vector = d.take_one_of({"v2", "v4"});
  if (d.operand(0).kind == ptx::Operand::kVector || d.operand(1).kind == ptx::Operand::kVector)
    return move_vector(d, type, vector ? type.size << (*vector + 1) : type.size);
  if (vector) throw Error("this form");
  if (type.size == 2 && special_register_named(d.operand(1).name) != nullptr) {  // old PTX reads them as 16 bits
    const RegisterRef special = d.source(d.operand(1), 4);
    return emit_pack(d, d.destination(d.operand(0), type.size), {&special, 1});
  }
  if (type.kind == ptx::Type::kPredicate) return maskwise<std::identity, bool>(d);
  const auto copy = [&]<class T>(T) { vectorwise(d, [](T a) { return a; }); };
  if (type.kind == ptx::Type::kFloat) return with_float(type, copy);
  with_bits(type, copy);
}

// The Mode is the upper 32 bits of the address of the state space's window.
void cvta(Decoder& d) {
  d.expect_one_of({"u64"});
  d.op().mode = window_of(d.take_space()) / kWindowSize;
  const bool leaves_generic = d.take("to");
  if (d.op().mode == 0) return vectorwise(d, [](Address address) { return address; });
  if (leaves_generic)
    return vectorwise(d, [](Mode window, Address generic) { return generic - window.bits * kWindowSize; });
  vectorwise(d, [](Mode window, Address address) { return window.bits * kWindowSize + address % kWindowSize; });
}

// registers: the result and the generic address. Op::mode is the space. Kernel parameters count as global memory too
// (PTX ISA, "isspacep"), and constants lie among the simulator's global objects.
void test_space(const Op& op, Warp& warp, LaneMask lanes) {
  using ptx::Space;
  LaneMask inside = 0;
  for_each_lane(lanes, [&](unsigned lane) {
    const Address address = warp.get(op.registers[1], lane);
    const GlobalObject* object = warp.state().memory.objects().containing(address, 1);
    Space space = object != nullptr && object->is_constant ? Space::constant : Space::global;
    for (const Space other : {Space::shared, Space::local, Space::param}) {
      if (address - window_of(other) < kWindowSize) space = other;
    }
    const auto asked = static_cast<Space>(op.mode);
    const DecodedKernel& kernel = warp.state().kernel;
    if (space == Space::shared && kernel.uses_cluster && !op.access.reaches_cluster &&
        rank_of_address(kernel, address) != warp.cluster_rank()) {
      return;
    }
    inside |= LaneMask{space == asked || (space == Space::param && asked == Space::global)} << lane;
  });
  warp.set_predicate(op.registers[0], lanes, inside);
}

void isspacep(Decoder& d) {
  d.op().access.reaches_cluster = d.instruction().has("shared::cluster");
  const ptx::Space space = d.take_space();
  if (space == ptx::Space::generic) throw Error("the form without a state space");
  d.op().mode = static_cast<std::uint32_t>(space);
  d.expect_operands(2);
  d.add_register(d.destination(d.operand(0), RegisterRef::kPredicateSize));
  d.add_register(d.source(d.operand(1), sizeof(Address)));
  d.emit(test_space);
}

}  // namespace

void emit_pack(Decoder& d, RegisterRef whole, std::span<const RegisterRef> parts) {
  add_registers(d, whole, parts, /*writes_whole=*/true);
  if (parts.size() == 1 && whole.size == 4 && parts[0].size == 4)
    return d.emit(vector_handler_of([](std::uint32_t word) { return word; }));
  if (is_pair_in(whole, parts, 4)) return d.emit(vectorised<pack_pair<std::uint32_t, std::uint16_t>>());
  if (is_pair_in(whole, parts, 8)) return d.emit(vectorised<pack_pair<std::uint64_t, std::uint32_t>>());
  d.emit(pack);
}

void emit_unpack(Decoder& d, RegisterRef whole, std::span<const RegisterRef> parts) {
  add_registers(d, whole, parts, /*writes_whole=*/false);
  if (is_pair_in(whole, parts, 4)) return d.emit(vectorised<unpack_pair<std::uint32_t, std::uint16_t>>());
  if (is_pair_in(whole, parts, 8)) return d.emit(vectorised<unpack_pair<std::uint64_t, std::uint32_t>>());
  d.emit(unpack);
}

void add_move_opcodes(OpcodeTable& table) { table.insert({{"mov", mov}, {"cvta", cvta}, {"isspacep", isspacep}}); }

}  // namespace warpdiff::sim
