#include "devices/gpu/instrument/ptx_template.hpp"

#include "devices/gpu/instrument/layout.hpp"
#include "support/error.hpp"

namespace warpdiff::batch {
namespace {

struct LayoutConstant {
  std::string_view name;
  std::size_t value;
};

#define WARPDIFF_NAMED(expression) \
  LayoutConstant { #expression, (expression) }
constexpr std::array kLayoutConstants{
    WARPDIFF_NAMED(offsetof(LaunchEntry, first_block)),
    WARPDIFF_NAMED(offsetof(LaunchEntry, parameters)),
    WARPDIFF_NAMED(offsetof(LaunchEntry, bounds)),
    WARPDIFF_NAMED(offsetof(LaunchEntry, results)),
    WARPDIFF_NAMED(offsetof(LaunchEntry, bound_count)),
    WARPDIFF_NAMED(offsetof(LaunchEntry, max_iterations)),
    WARPDIFF_NAMED(offsetof(Bound, begin)),
    WARPDIFF_NAMED(offsetof(ViewedBound, offset)),
    WARPDIFF_NAMED(ViewedBound::kOutside),
    WARPDIFF_NAMED(sizeof(Fault)),
    WARPDIFF_NAMED(offsetof(Fault, key)),
    WARPDIFF_NAMED(offsetof(Fault, thread)),
    WARPDIFF_NAMED(offsetof(Fault, block)),
    WARPDIFF_NAMED(offsetof(Fault, address)),
    WARPDIFF_NAMED(sizeof(LaunchResults)),
    WARPDIFF_NAMED(offsetof(LaunchResults, flags)),
    WARPDIFF_NAMED(offsetof(LaunchResults, stop)),
    WARPDIFF_NAMED(offsetof(LaunchResults, stop.key)),
    WARPDIFF_NAMED(offsetof(LaunchResults, accesses)),
    WARPDIFF_NAMED(LaunchResults::kFaulted),
    WARPDIFF_NAMED(LaunchResults::kHasUnknownTensorMap),
    WARPDIFF_NAMED(LaunchResults::kMissedView),
    WARPDIFF_NAMED(offsetof(TensorShape, element_bytes)),
    WARPDIFF_NAMED(offsetof(TensorShape, box_bytes)),
    WARPDIFF_NAMED(sizeof(Move)),
    WARPDIFF_NAMED(offsetof(Move, to)),
    WARPDIFF_NAMED(offsetof(Move, from)),
    WARPDIFF_NAMED(offsetof(Move, size)),
    WARPDIFF_NAMED(sizeof(MoveRun)),
    WARPDIFF_NAMED(offsetof(MoveRun, first)),
};
#undef WARPDIFF_NAMED

std::string text_for(std::string_view name, std::initializer_list<Placeholder> placeholders) {
  for (const Placeholder& placeholder : placeholders) {
    if (placeholder.name == name) return placeholder.text;
  }
  for (const LayoutConstant& constant : kLayoutConstants) {
    if (constant.name == name) return std::to_string(constant.value);
  }
  throw Error("a PTX template has no value for its placeholder '{}'", name);
}

}  // namespace

std::string fill_template(std::string_view ptx, std::initializer_list<Placeholder> placeholders) {
  constexpr std::string_view kOpening = "${";
  std::string filled;
  for (std::size_t start = ptx.find(kOpening); start != std::string_view::npos; start = ptx.find(kOpening)) {
    filled += ptx.substr(0, start);
    ptx.remove_prefix(start + kOpening.size());
    const std::size_t end = ptx.find('}');
    if (end == std::string_view::npos) throw Error("a PTX template has a placeholder that is not closed");
    filled += text_for(ptx.substr(0, end), placeholders);
    ptx.remove_prefix(end + 1);
  }
  filled += ptx;
  return filled;
}

}  // namespace warpdiff::batch
