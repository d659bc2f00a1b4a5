#include "tool/build/dependencies.hpp"

#include <algorithm>

#include "support/hash.hpp"
#include "tool/build/installation.hpp"

namespace warpdiff::tool {
namespace {

// The prerequisites in a makefile rule.
std::vector<std::string> read_dependencies(const fs::path& rule_file) {
  const Bytes bytes = read_file(rule_file);
  std::string_view rule = as_text(bytes);
  rule.remove_prefix(std::min(rule.find(": ") + 1, rule.size()));
  std::vector<std::string> files(1);
  for (std::size_t at = 0; at < rule.size(); ++at) {
    const bool is_escaped = rule[at] == '\\' && at + 1 < rule.size();
    if (is_escaped) ++at;
    const char letter = rule[at];
    if (letter != '\n' && (letter != ' ' || is_escaped)) {
      files.back() += letter;
    } else if (!files.back().empty()) {
      files.emplace_back();
    }
  }
  files.pop_back();
  return files;
}

}  // namespace

std::string hash_dependencies(const fs::path& rule_file) {
  std::vector<std::string> files = read_dependencies(rule_file);
  for (std::string& file : installation().linked_files()) files.push_back(std::move(file));
  std::uint64_t hash = 0;
  for (const std::string& file : files) hash = fs::exists(file) ? stable_hash(read_file(file), hash) : hash + 1;
  return std::to_string(hash);
}

bool has_dependency_newer_than(const fs::path& rule_file, fs::file_time_type time) {
  const std::vector<std::string> files = read_dependencies(rule_file);
  std::error_code ignored;
  return std::any_of(files.begin(), files.end(),
                     [&](const std::string& file) { return fs::last_write_time(file, ignored) > time; });
}

}  // namespace warpdiff::tool
