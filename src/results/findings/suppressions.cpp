#include "results/findings/suppressions.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <optional>

#include "support/error.hpp"
#include "support/text.hpp"

namespace warpdiff {
namespace {

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> items;
  for (;;) {
    const std::size_t end = text.find_first_of(separators);
    items.push_back(trim(text.substr(0, end)));
    if (end == std::string_view::npos) return items;
    text.remove_prefix(end + (text.substr(end).starts_with("\r\n") ? 2 : 1));
  }
}

std::optional<Kind> kind_named(std::string_view name) {
  const auto* const found = std::find(kKindNames.begin(), kKindNames.end(), name);
  return found == kKindNames.end() ? std::nullopt : std::optional(static_cast<Kind>(found - kKindNames.begin()));
}

bool is_id(std::string_view text) {
  constexpr std::size_t kDigits = 6;
  const std::size_t dash = text.find_last_not_of("0123456789abcdef");
  return dash != std::string_view::npos && text[dash] == '-' && text.size() - dash == kDigits + 1 &&
         kind_named(text.substr(0, dash));
}

std::string checked_id(std::string_view text, std::string_view origin) {
  constexpr std::size_t kMostShown = 80;
  if (is_id(text)) return std::string(text);
  throw Error("{}: {} is not a finding's id, such as data-race-3f9a1c{}", origin, quote(text.substr(0, kMostShown)),
              kind_named(text) ? "; use --disable to turn off a whole kind" : "");
}

}  // namespace

void Suppressions::disable(std::string_view kinds, std::string_view origin) {
  for (const std::string_view name : split(kinds, ",")) {
    const std::optional<Kind> kind = kind_named(name);
    if (!kind && is_id(name)) throw Error("{}: {} is an id, not a kind: use --suppress", origin, quote(name));
    if (!kind) throw Error("{}: {} is not a kind; they are {}", origin, quote(name), fmt::join(kKindNames, ", "));
    disabled.insert(*kind);
  }
}

void Suppressions::suppress(std::string_view listed_ids, std::string_view origin) {
  for (const std::string_view id : split(listed_ids, ",")) ids.insert(checked_id(id, origin));
}

void Suppressions::read(const fs::path& file) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  const Bytes bytes = read_file(file);
  std::string_view text = as_text(bytes);
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  if (text.find('\0') != std::string_view::npos) throw Error("{} is not UTF-8 text: save it as UTF-8", file.string());
  unsigned number = 0;
  for (const std::string_view line : split(text, "\r\n")) {
    ++number;
    const std::string_view id = trim(line.substr(0, line.find('#')));
    if (!id.empty()) ids.insert(checked_id(id, fmt::format("{}:{}", file.string(), number)));
  }
}

}  // namespace warpdiff
