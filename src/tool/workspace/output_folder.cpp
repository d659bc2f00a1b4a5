#include "tool/workspace/output_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "input/format/file_format.hpp"
#include "support/descriptor.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace warpdiff::tool {
namespace {

using Stage = Reproducer::Stage;

constexpr std::string_view kFormatLine = "warpdiff output folder, format 1";
constexpr std::array<std::string_view, 3> kStageLines{"found\n", "partly shrunk\n", "minimal\n"};

// The system releases the lock however its holder ends. On a file system without locks no file is ever half written
// either, and at worst two campaigns both write their result.
Descriptor lock(const fs::path& path) {
  Descriptor file(open(path.c_str(), O_RDWR | O_CLOEXEC));
  if (file.is_open()) TEMP_FAILURE_RETRY(flock(file.number(), LOCK_EX));
  return file;
}

std::optional<input::Input> decode_if_readable(const fs::path& file) try {
  return input::decode(read_file(file));
} catch (const Error&) {
  return std::nullopt;
}

// Leaves a file alone if it already holds this input, so that one in an older format keeps its bytes.
void write_input(const fs::path& file, const input::Input& input) {
  const Bytes contents = input::encode(input);
  const std::optional<input::Input> saved = decode_if_readable(file);
  if (!saved || input::encode(*saved) != contents) write_file_durably(file, contents);
}

// The stage is written last. If the process is killed before that, the next campaign repeats the step.
void write_finding(const fs::path& folder, const Reproducer& reproducer, std::string_view report, bool with_original) {
  if (with_original) write_input(folder / "original", reproducer.original);
  write_input(folder / "input", reproducer.input);
  write_file_durably(folder / "report.txt", as_bytes(report));
  write_file_durably(folder / ".stage", as_bytes(kStageLines.at(static_cast<std::size_t>(reproducer.stage))));
}

// Returns false if another campaign was quicker.
bool create_finding(const fs::path& folder, const Reproducer& reproducer, std::string_view report) {
  const fs::path draft = draft_in(folder.parent_path().parent_path());
  std::error_code ignored;
  try {
    write_finding(draft, reproducer, report, /*with_original=*/true);
  } catch (const Error& failure) {
    fs::remove_all(draft, ignored);
    throw Error("cannot save {}: {}", folder.string(), failure.what());
  }
  if (rename(draft.c_str(), folder.c_str()) == 0) return true;
  const int cause = errno;
  fs::remove_all(draft, ignored);
  if (cause == EEXIST || cause == ENOTEMPTY) return false;
  throw Error("cannot save {}: {}", folder.string(), std::strerror(cause));
}

}  // namespace

bool OutputFolder::exists() const {
  std::error_code ignored;
  if (!fs::exists(marker(), ignored)) return false;
  const Bytes line = read_file(marker());
  if (trim(as_text(line)) == kFormatLine) return true;
  throw Error("{} says {}, and this warpdiff knows only format 1", marker().string(), quote(trim(as_text(line))));
}

std::vector<fs::path> OutputFolder::findings() const {
  std::vector<fs::path> folders;
  for (const fs::path& file : files_below("findings")) {
    if (file.filename() == "input") folders.push_back(file.parent_path());
  }
  return folders;
}

std::vector<fs::path> OutputFolder::statistics_files() const { return files_below("statistics"); }

std::vector<fs::path> OutputFolder::corpus_files(const std::string& target) const {
  return files_below(fs::path("corpus") / target);
}

fs::path OutputFolder::corpus(const std::string& target) const { return subfolder(fs::path("corpus") / target); }

fs::path OutputFolder::log(const std::string& target) const { return subfolder("logs") / (target + ".log"); }

fs::path OutputFolder::mutation_score(const std::string& target) const {
  return subfolder("mutation") / (target + ".json");
}

std::vector<fs::path> OutputFolder::mutation_scores() const { return files_below("mutation"); }

fs::path OutputFolder::new_statistics_file() const {
  const std::time_t now = std::time(nullptr);
  std::array<char, 32> start{};
  std::strftime(start.data(), start.size(), "%Y%m%dT%H%M%SZ", std::gmtime(&now));
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return subfolder("statistics") / fmt::format("{}-{}-{}.jsonl", start.data(), host.data(), getpid());
}

fs::path OutputFolder::input_path(const std::string& target, const std::string& id) const {
  return finding(target, id) / "input";
}

std::vector<std::string> OutputFolder::finding_ids(const std::string& target) const {
  remove_old_drafts(root_ / "findings");
  std::vector<std::string> ids;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(root_ / "findings" / target, ignored)) {
    const std::string id = entry.path().filename();
    if (!id.starts_with('.') && fs::exists(input_path(target, id), ignored)) ids.push_back(id);
  }
  std::sort(ids.begin(), ids.end());
  return ids;
}

Stage OutputFolder::stage(const std::string& target, const std::string& id) const try {
  const Bytes line = read_file(finding(target, id) / ".stage");
  const auto* const known = std::find(kStageLines.begin(), kStageLines.end(), as_text(line));
  return known == kStageLines.end() ? Stage::found : static_cast<Stage>(known - kStageLines.begin());
} catch (const Error&) {
  return Stage::found;
}

std::optional<input::Input> OutputFolder::saved_input(const std::string& target, const std::string& id) const {
  return decode_if_readable(input_path(target, id));
}

std::optional<input::Input> OutputFolder::original(const std::string& target, const std::string& id) const {
  return decode_if_readable(finding(target, id) / "original");
}

void OutputFolder::save(const Reproducer& reproducer, std::string_view report, Replace replace) const {
  const std::string& target = reproducer.input.target;
  const fs::path folder = subfolder(fs::path("findings") / target) / reproducer.id();
  const Descriptor held = lock(marker());
  std::error_code ignored;
  if (!fs::exists(folder, ignored) && create_finding(folder, reproducer, report)) return;
  if (!fs::exists(folder / "input", ignored)) replace = Replace::everything;
  if (replace == Replace::nothing || (replace == Replace::unshrunk && stage(target, reproducer.id()) != Stage::found))
    return;
  remove_old_drafts(folder);
  write_finding(folder, reproducer, report,
                replace == Replace::everything || !fs::exists(folder / "original", ignored));
}

std::vector<fs::path> OutputFolder::files_below(const fs::path& relative) const {
  std::error_code ignored;
  return fs::exists(root_ / relative, ignored) ? list_files(root_ / relative) : std::vector<fs::path>();
}

fs::path OutputFolder::subfolder(const fs::path& relative) const {
  if (!exists()) write_file_durably(marker(), as_bytes(std::string(kFormatLine) + '\n'));
  make_folder(root_ / relative);
  return root_ / relative;
}

}  // namespace warpdiff::tool
