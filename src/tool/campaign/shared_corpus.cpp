#include "tool/campaign/shared_corpus.hpp"

#include <algorithm>

#include "input/format/file_format.hpp"
#include "support/hash.hpp"

namespace warpdiff::tool {

SharedCorpus::SharedCorpus(fs::path folder, const protocol::BroadcastLog& broadcasts)
    : folder_(std::move(folder)), broadcasts_(broadcasts) {
  remove_old_drafts(folder_);
  scan();
}

bool SharedCorpus::offer(const input::Input& input, const std::vector<std::uint32_t>& features) {
  std::vector<std::uint32_t> fresh = add_features(features);
  if (fresh.empty()) return false;
  const Bytes contents = input::encode(input);
  const std::string name = fmt::format("{:016x}", stable_hash(contents));
  if (names_.contains(name)) return false;
  write_file(folder_ / name, contents);
  names_.insert(name);
  broadcasts_.post(protocol::CorpusEntry{.path = fs::absolute(folder_ / name), .features = std::move(fresh)});
  return true;
}

std::vector<std::uint32_t> SharedCorpus::add_features(const std::vector<std::uint32_t>& features) {
  std::vector<std::uint32_t> fresh;
  for (const std::uint32_t feature : features) {
    if (features_.insert(feature).second) fresh.push_back(feature);
  }
  return fresh;
}

void SharedCorpus::refresh() {
  if (since_scan_.seconds() >= std::max(1.0, 200 * scan_seconds_)) scan();
}

// Small inputs go first, so that a larger one is kept in memory only for what it adds.
void SharedCorpus::scan() {
  const Stopwatch stopwatch;
  make_folder(folder_);
  const fs::path folder = fs::absolute(folder_);
  std::vector<std::pair<std::uintmax_t, std::string>> added;
  for (const fs::path& file : list_files(folder)) {
    std::error_code ignored;
    if (names_.insert(file.native().substr(folder.native().size() + 1)).second)
      added.emplace_back(fs::file_size(file, ignored), file);
  }
  std::sort(added.begin(), added.end());
  for (const auto& [size, path] : added) broadcasts_.post(protocol::CorpusEntry{.path = path});
  scan_seconds_ = stopwatch.seconds();
  since_scan_ = {};
}

}  // namespace warpdiff::tool
