// PTX ISA, "Control Flow Instructions".
#include "sim/decoder.hpp"
#include "sim/warp.hpp"
#include "support/text.hpp"

namespace warpdiff::sim {
namespace {

void bra(Decoder& d) {
  d.take("uni");
  const auto label = d.symbols().find_label(d.operand(0).name);
  if (!label) throw Error("the label {}", d.operand(0).name);
  d.op().target = *label;
  d.emit(nullptr, Flow::branch);
}

void ret(Decoder& d) {
  d.take("uni");
  d.add_row(d.symbols().functions().at(d.function().name).return_address);
  d.emit(nullptr, d.function().is_kernel ? Flow::exit : Flow::ret);
}

// Op::mode bytes, from Op::offset to Op::target in each thread's local storage.
void copy_parameter(const Op& op, Warp& warp, LaneMask lanes) {
  for_each_lane(
      lanes, [&](unsigned lane) { std::memmove(warp.local(lane) + op.target, warp.local(lane) + op.offset, op.mode); });
}

void pass_parameters(Decoder& d, const ptx::Operand* actuals, const std::vector<Storage>& formals, bool inward) {
  if ((actuals != nullptr ? actuals->items.size() : 0) != formals.size())
    throw Error("calls that do not fit their callee");
  for (std::size_t index = 0; index < formals.size(); ++index) {
    const Storage* actual = d.symbols().find_storage(actuals->items[index].name);
    const Storage& formal = formals[index];
    if (actual == nullptr || actual->is_kernel_parameter || actual->variable->space != ptx::Space::param ||
        formal.variable->space != ptx::Space::param) {
      throw Error("arguments other than .param variables");
    }
    d.op().offset = static_cast<std::int64_t>(inward ? actual->offset : formal.offset);
    d.op().target = inward ? formal.offset : actual->offset;
    d.op().mode = std::min(actual->variable->size(), formal.variable->size());
    d.emit(copy_parameter);
  }
}

void call(Decoder& d) {
  d.take("uni");
  const ptx::Operand* callee = ptx::callee_of(d.instruction());
  const auto found = callee != nullptr ? d.symbols().functions().find(callee->name) : d.symbols().functions().end();
  if (found == d.symbols().functions().end()) throw Error("indirect calls");
  const Signature& signature = found->second;
  if (callee->name == "__assertfail") return d.emit(nullptr, Flow::assertion);
  if (!signature.function->is_defined || signature.function->is_kernel) {
    throw Error("the function {}", short_function_name(callee->name));
  }
  const std::vector<ptx::Operand>& operands = d.instruction().operands;
  pass_parameters(d, callee != &operands.back() ? callee + 1 : nullptr, signature.parameters, /*inward=*/true);
  d.add_row(signature.return_address);
  d.op().target = signature.label;
  d.emit(nullptr, Flow::call);
  pass_parameters(d, callee != &operands.front() ? callee - 1 : nullptr, signature.results, /*inward=*/false);
}

}  // namespace

void add_control_opcodes(OpcodeTable& table) {
  table.insert({{"bra", bra},
                {"ret", ret},
                {"call", call},
                {"exit", [](Decoder& d) { d.emit(nullptr, Flow::exit); }},
                {"trap", [](Decoder& d) { d.emit(nullptr, Flow::assertion); }}});
}

}  // namespace warpdiff::sim
