#include "tool/mutation/changed_lines.hpp"

#include <charconv>
#include <fstream>
#include <sstream>

#include "results/findings/generated_sources.hpp"
#include "support/error.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace warpdiff::mutation {
namespace {

fs::path resolved(const fs::path& path) {
  std::error_code ignored;
  return fs::weakly_canonical(fs::absolute(path, ignored), ignored);
}

// Git's own complaints go to standard error.
std::optional<std::string> ask_git(std::vector<std::string> words, StandardError errors = StandardError::inherited) {
  words.insert(words.begin(), {"git", "-c", "core.quotePath=false"});
  Captured captured = run_captured(words, {.standard_error = errors});
  return captured.end.succeeded() ? std::optional(std::move(captured.output)) : std::nullopt;
}

// `name` follows "+++ ". Git puts it in quotes if it has a quote or a backslash.
fs::path new_file_in(std::string_view name) {
  name = name.substr(0, name.find_first_of("\t\r"));
  std::string path(name);
  if (name.size() >= 2 && name.starts_with('"') && name.ends_with('"')) {
    path.clear();
    for (std::size_t at = 1; at + 1 < name.size(); ++at) path += name[name[at] == '\\' ? ++at : at];
  }
  return path.starts_with("b/") ? path.substr(2) : path;
}

struct NewLines {
  unsigned next = 0;
  unsigned left = 0;
};

// For a line such as "@@ -3,2 +4,5 @@".
NewLines new_lines_of_hunk(std::string_view heading) {
  heading.remove_prefix(std::min(heading.find('+'), heading.size() - 1) + 1);
  NewLines lines{.left = 1};
  heading.remove_prefix(std::from_chars(heading.begin(), heading.end(), lines.next).ptr - heading.begin());
  if (heading.starts_with(',')) std::from_chars(heading.begin() + 1, heading.end(), lines.left);
  return lines;
}

}  // namespace

ChangedLines ChangedLines::from(const std::string& what) {
  std::error_code ignored;
  const bool is_file = fs::exists(what, ignored) && !fs::is_directory(what, ignored);
  const std::optional<std::string> top =
      ask_git({"rev-parse", "--show-toplevel"}, is_file ? StandardError::discarded : StandardError::inherited);
  const fs::path root = top ? fs::path(top->substr(0, top->rfind('\n'))) : fs::current_path();
  if (is_file) {
    std::stringstream text;
    text << std::ifstream(what).rdbuf();  // it may be a pipe
    const std::string diff = "\n" + text.str();
    if (!trim(diff).empty() && diff.find("\n+++ ") == std::string::npos && !diff.starts_with("\ndiff "))
      throw Error("--diff {} is a file, but holds no unified diff", what);
    return {diff, root};
  }
  if (!top) throw Error("--diff {} is no file, and Git finds no repository here", quote(what));
  const std::optional<std::string> diff = ask_git({"-C", root, "diff", "--unified=0", "--no-color", "--no-ext-diff",
                                                   "--no-textconv", "--dst-prefix=b/", "--end-of-options", what, "--"});
  if (!diff) throw Error("--diff {} is neither a file nor a revision that Git knows", quote(what));
  ChangedLines changed(*diff, root);
  if (what.find("..") != std::string::npos) return changed;
  const std::string untracked = ask_git({"-C", root, "ls-files", "--others", "--exclude-standard"}).value_or("");
  for (const std::string_view name : lines_of_text(untracked)) changed.new_files_.insert(resolved(root / name));
  return changed;
}

ChangedLines::ChangedLines(std::string_view unified_diff, const fs::path& root) {
  fs::path file;
  NewLines hunk;
  for (const std::string_view line : lines_of_text(unified_diff)) {
    if (hunk.left != 0) {
      if (line.starts_with('-') || line.starts_with('\\')) continue;
      if (line.starts_with('+')) lines_[file].insert(hunk.next);
      hunk = {.next = hunk.next + 1, .left = hunk.left - 1};
    } else if (line.starts_with("+++ ")) {
      file = resolved(root / new_file_in(line.substr(4)));
    } else if (line.starts_with("@@ ")) {
      hunk = new_lines_of_hunk(line);
    }
  }
}

bool ChangedLines::has_any_of(const fs::path& file, unsigned first_line, unsigned last_line) const {
  if (file.empty()) return false;
  const fs::path path = resolved(file);
  const auto found = lines_.find(path);
  if (found == lines_.end()) return new_files_.contains(path);
  const auto line = found->second.lower_bound(first_line);
  return line != found->second.end() && *line <= last_line;
}

}  // namespace warpdiff::mutation
