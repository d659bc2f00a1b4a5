#include <fmt/format.h>

#include "devices/gpu/instrument/layout.hpp"
#include "devices/gpu/instrument/ptx_template.hpp"
#include "devices/gpu/instrument/touched_ranges.hpp"
#include "ptx/printer.hpp"

namespace warpdiff::batch {
namespace {

constexpr std::string_view kCheckRange =
#include "devices/gpu/instrument/embedded/check_range.ptx.inc"
    ;
constexpr std::string_view kRefuseView =
#include "devices/gpu/instrument/embedded/refuse_view.ptx.inc"
    ;

std::string check_range(const TouchedRange& range, const CheckedAccess& checked, const std::string& next) {
  const unsigned size = range.access.size();
  const std::string locate =
      (range.is_computed ? "" : compute_address(checked)) + fmt::format("mov.u64 %wd_size, {};", size) + range.adjust;
  const std::string move_to_end =
      fmt::format("add.u64 %wd_address, %wd_address, %wd_size; sub.u64 %wd_address, %wd_address, {};", size);
  const std::string refuse_view = checked.may_have_view() ? fill_template(kRefuseView) : "";
  return fill_template(kCheckRange, {{"locate", locate},
                                     {"test_bounds", test_bounds(checked, "%wd_size") + refuse_view},
                                     {"alignment_mask", range.alignment - 1},
                                     {"move_to_end", range.is_reported_at_end ? move_to_end : ""},
                                     {"key_if_misaligned", Fault::key_for(checked.site, /*is_misaligned=*/true)},
                                     {"key_if_outside", Fault::key_for(checked.site)},
                                     {"flags", LaunchResults::kFaulted | LaunchResults::kTainted},
                                     {"give_up", range.is_vital ? only_stop_launch("") : ""},
                                     {"next", next}}) +
         range.afterwards;
}

// A GPU faults on a wgmma that reads past the block's shared memory. So a bad one gets descriptors of zero, which name
// only the first bytes of that memory.
std::string run_with_safe_descriptors(ptx::Instruction wgmma, const TouchingInstruction& touching) {
  std::string text = "vote.sync.all.pred %wd_is_valid, %wd_is_valid, 0xffffffff;";
  for (const std::size_t operand : touching.descriptors) {
    const std::string safe = fmt::format("%wd_descriptor_{}", operand);
    text +=
        fmt::format(".reg .b64 {0}; selp.b64 {0}, {1}, 0, %wd_is_valid;", safe, ptx::print(wgmma.operands[operand]));
    wgmma.operands[operand] = ptx::Operand::named(safe);
  }
  return text + ptx::print(wgmma) + ';';
}

}  // namespace

std::string check_ranges(const TouchingInstruction& touching, const std::vector<CheckedAccess>& checked,
                         std::size_t label_number) {
  const std::string done = fmt::format("wd_done_{}", label_number);
  const bool may_leave_block =
      std::any_of(checked.begin(), checked.end(), [](const CheckedAccess& one) { return one.may_leave_block; });
  ptx::Instruction instruction = checked.front().instruction;
  std::string text = '{' + touching.declarations + skip_unless_it_runs(instruction, may_leave_block, done);
  text += "mov.pred %wd_is_valid, 1;";
  for (std::size_t index = 0; index < checked.size(); ++index)
    text += check_range(touching.ranges[index], checked[index], fmt::format("wd_next_{}_{}", label_number, index));
  if (!touching.descriptors.empty()) return text + run_with_safe_descriptors(instruction, touching) + done + ": }";
  if (touching.is_for_whole_warp) text += "vote.sync.all.pred %wd_is_valid, %wd_is_valid, 0xffffffff;";
  return text + fmt::format("@!%wd_is_valid bra {0}; {1}; bra {2}; {0}: {3} {2}: }}",
                            fmt::format("wd_fault_{}", label_number), ptx::print(instruction), done, touching.fallback);
}

}  // namespace warpdiff::batch
