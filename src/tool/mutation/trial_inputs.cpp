#include "tool/mutation/trial_inputs.hpp"

#include "input/format/file_format.hpp"
#include "support/hash.hpp"

namespace warpdiff::mutation {
namespace {

fs::path write_named_by_hash(const fs::path& folder, ByteView contents) {
  fs::path file = folder / fmt::format("{:016x}", stable_hash(contents));
  write_file(file, contents);
  return file;
}

std::vector<fs::path> files_if_any(const fs::path& folder) {
  std::error_code ignored;
  return fs::exists(folder, ignored) ? list_files(folder) : std::vector<fs::path>();
}

}  // namespace

TrialInputs::TrialInputs(const tool::CommandContext& context, const std::string& target, const fs::path& seeds) {
  std::set<std::uint64_t> seen;
  // Small inputs go first, since they are quick.
  const auto add = [&](const std::vector<fs::path>& files) {
    std::vector<std::pair<std::size_t, std::string>> by_size;
    for (const fs::path& file : files) try {
        context.load_input(file);
        const Bytes contents = read_file(file);
        if (seen.insert(stable_hash(contents)).second) by_size.emplace_back(contents.size(), fs::absolute(file));
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the search before has said that it skips this file
      }
    std::sort(by_size.begin(), by_size.end());
    for (auto& [size, path] : by_size) paths_.push_back(std::move(path));
  };
  if (!seeds.empty()) add(files_if_any(seeds / target));
  add(context.out().corpus_files(target));
  scratch_ = make_temporary_folder("mutate");
}

TrialInputs::~TrialInputs() {
  std::error_code ignored;
  fs::remove_all(scratch_, ignored);
}

std::string TrialInputs::write(const input::Input& input) const { return save_in_corpus(scratch_, input); }

void TrialInputs::note_killer(const std::string& path, const input::Input& input) {
  killers_.try_emplace(path, input::encode(input));
  if (std::erase(paths_, path) == 0) found_.push_back(path);
  paths_.insert(paths_.begin(), path);
}

std::size_t TrialInputs::save_killers(const fs::path& folder) const {
  std::set<std::uint64_t> there;
  for (const fs::path& file : files_if_any(folder)) there.insert(stable_hash(read_file(file)));
  std::size_t added = 0;
  for (const auto& [path, contents] : killers_) {
    if (there.contains(stable_hash(read_file(path))) || !there.insert(stable_hash(contents)).second) continue;
    write_named_by_hash(folder, contents);
    ++added;
  }
  return added;
}

fs::path save_in_corpus(const fs::path& folder, const input::Input& input) {
  return write_named_by_hash(folder, input::encode(input));
}

}  // namespace warpdiff::mutation
