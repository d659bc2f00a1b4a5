// PTX ISA, "Control Flow Instructions", except call and ret, which are in calls.cpp.
#include <sstream>

#include "devices/sim/decode/decoder.hpp"
#include "devices/sim/execute/warp.hpp"

namespace warpdiff::sim {
namespace {

void emit_branch(Decoder& d, const std::string& name) {
  const auto label = d.symbols().find_label(name);
  if (!label) throw Error("the label {}", name);
  d.op().target = *label;
  d.emit(nullptr, Flow::branch);
}

void bra(Decoder& d) {
  d.take("uni");
  emit_branch(d, d.operand(0).name);
}

// The labels of the .branchtargets of that name.
std::vector<std::string> branch_targets(const ptx::Function& function, const std::string& name) {
  for (std::size_t index = 1; index < function.body.size(); ++index) {
    const auto* label = std::get_if<ptx::Label>(&function.body[index - 1]);
    const auto* list = std::get_if<ptx::Directive>(&function.body[index]);
    if (label == nullptr || list == nullptr || label->name != name) continue;
    std::string text = list->text;
    std::replace(text.begin(), text.end(), ',', ' ');
    std::istringstream words(text);
    std::vector<std::string> targets;
    for (std::string word; words >> word;) targets.push_back(word);
    if (targets.empty() || targets.front() != ".branchtargets") break;
    return {targets.begin() + 1, targets.end()};
  }
  throw Error("the list of targets {}", name);
}

// registers: a predicate that is set where the index equals Op::mode, and the index.
void match_index(const Op& op, Warp& warp, LaneMask lanes) {
  LaneMask matches = 0;
  for_each_lane(lanes, [&](unsigned lane) { matches |= LaneMask{warp.get(op.registers[1], lane) == op.mode} << lane; });
  warp.set_predicate(op.registers[0], lanes, matches);
}

void brx(Decoder& d) {
  d.expect_one_of({"idx"});
  d.take("uni");
  if (d.op().is_guarded) throw Error("the guarded form");
  const RegisterRef index = d.source(d.operand(0), sizeof(std::uint32_t));
  d.op().guard = d.symbols().new_register(RegisterRef::kPredicateSize);
  for (const std::string& target : branch_targets(d.function(), d.operand(1).name)) {
    d.add_register(as_result(d.op().guard));
    d.add_register(index);
    d.emit(match_index);
    d.op().is_guarded = true;
    emit_branch(d, target);
    d.op().is_guarded = false;
    ++d.op().mode;
  }
  d.emit(
      [](const Op& op, Warp& warp, LaneMask lanes) {
        warp.stop_illegal(op, std::countr_zero(lanes), "an indirect branch whose index is past the end of its table");
      },
      Flow::fallible);
}

}  // namespace

void add_control_opcodes(OpcodeTable& table) {
  table.insert({{"bra", bra},
                {"brx", brx},
                {"exit", [](Decoder& d) { d.emit(nullptr, Flow::exit); }},
                {"trap", [](Decoder& d) { d.emit(nullptr, Flow::assertion); }}});
}

}  // namespace warpdiff::sim
