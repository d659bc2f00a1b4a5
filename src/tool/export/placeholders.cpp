#include "tool/export/placeholders.hpp"

#include <algorithm>

namespace warpdiff::exporting {

std::string fill_in(std::string_view source, std::initializer_list<Replacement> replacements) {
  std::string filled;
  while (!source.empty()) {
    const auto* found = std::find_if(replacements.begin(), replacements.end(),
                                     [&](const Replacement& one) { return source.starts_with(one.placeholder); });
    if (found != replacements.end()) {
      filled += found->text;
      source.remove_prefix(found->placeholder.size());
    } else {
      filled += source.front();
      source.remove_prefix(1);
    }
  }
  return filled;
}

}  // namespace warpdiff::exporting
