#include "tool/commands/merge.hpp"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <sys/file.h>
#include <unistd.h>

#include <unordered_set>

#include "input/format/seed.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"
#include "tool/commands/replay.hpp"

namespace warpdiff::tool {
namespace {

struct Entry {
  // Earlier ones are preferred, so that a merge changes few files.
  enum class Standing : std::uint8_t { permanent, present, offered };

  Standing standing = Standing::offered;
  std::size_t size = 0;
  std::uint64_t hash = 0;
  fs::path path;
  bool has_passed = false;
  bool is_needed = false;
  std::vector<std::uint32_t> features;  // only while it is needed
};

using Standing = Entry::Standing;

// By warpdiff, or by libFuzzer with SHA-1. Any other name was given by a person.
bool is_named_by_hash(const fs::path& file, std::uint64_t hash) {
  const std::string name = file.filename();
  return name == fmt::format("{:016x}", hash) ||
         (name.size() == 40 && name.find_first_not_of("0123456789abcdef") == std::string::npos);
}

class TargetMerge {
 public:
  TargetMerge(CommandContext& command, const std::string& target, const fs::path& into, report::ReplayLog& log)
      : command_(command), result_(command.result(target)), folder_(into / target), log_(log) {}

  void run(const std::vector<fs::path>& sources) {
    make_folder(folder_);
    // Two merges at once could each delete what the other relies on. Not every file system has locks.
    const Descriptor folder(open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    flock(folder.number(), LOCK_EX);

    for (const fs::path& file : list_files(folder_)) consider(file, Standing::present);
    for (const fs::path& source : sources) {
      for (const fs::path& file : list_files(source)) consider(file, Standing::offered);
    }
    std::sort(entries_.begin(), entries_.end(), [](const Entry& a, const Entry& b) {
      return std::tie(a.standing, a.size, a.hash, a.path) < std::tie(b.standing, b.size, b.hash, b.path);
    });
    keep_what_adds_features();
    drop_what_others_cover();
    if (!has_run_kernels()) return;

    // In this order, an interrupted merge leaves at worst too many files.
    const std::size_t added = add_files();
    if (fsync(folder.number()) != 0 && errno != EINVAL)
      throw Error("cannot write {}: {}", folder_.string(), std::strerror(errno));
    const std::size_t removed = remove_files();
    command_.print(fmt::format("{}: added {}, removed {}; {} with {}\n", printable(folder_.string()), added, removed,
                               count_of(list_files(folder_).size(), "file"), count_of(holders_.size(), "feature")));
  }

 private:
  void consider(const fs::path& file, Standing standing) try {
    const input::Seed seed = command_.load_input(file);
    const Bytes contents = read_file(file);
    const std::uint64_t hash = stable_hash(contents);
    const bool is_repeat = !hashes_.insert(hash).second;
    const bool is_raw = seed.form() == input::Seed::Form::raw;
    if (standing == Standing::offered) {
      if (is_raw) throw Error("{}: neither a saved input nor a .json file", file.string());
      if (is_repeat) return;
    } else {
      if (is_raw || !seed.saved().reproduces.empty()) return;  // not run: a reproducer may be known to fail
      if (!is_named_by_hash(file, hash) || file.parent_path() != folder_) standing = Standing::permanent;
    }
    entries_.push_back({standing, contents.size(), hash, file});
  } catch (const Error& failure) {
    if (standing == Standing::offered && !fs::exists(file)) return;  // a running campaign has replaced it
    command_.add_error(result_, failure.what());
    log_unusable(log_)({result_.name, file}, failure.what());
  }

  void keep_what_adds_features() {
    std::vector<Assignment> assignments;
    assignments.reserve(entries_.size());
    for (const Entry& entry : entries_) assignments.push_back({{result_.name, entry.path}});
    Job job = command_.make_job(Job::Command::replay);
    job.reports_features = true;
    const auto receive = [&](const Assignment& assignment, const Event& event) {
      Entry& entry = entries_[&assignment - assignments.data()];
      launches_ += event.verdict.launches;
      entry.has_passed = judge_input(command_, assignment, event, log_) && !event.verdict.is_fatal;
      lacks_device_features_ |= entry.has_passed && event.lacks_device_features;
      const auto is_new = [this](std::uint32_t feature) { return !holders_.contains(feature); };
      entry.is_needed = entry.has_passed && (entry.standing == Standing::permanent ||
                                             std::any_of(event.features.begin(), event.features.end(), is_new));
      if (!entry.is_needed) return;
      entry.features = event.features;
      for (const std::uint32_t feature : entry.features) ++holders_[feature];
    };
    run_replay_job(command_, job, assignments, receive, log_unusable(log_));
  }

  // An entry that was the first with a feature may have been overtaken by later ones.
  void drop_what_others_cover() {
    for (auto entry = entries_.rbegin(); entry != entries_.rend(); ++entry) {
      const auto is_shared = [this](std::uint32_t feature) { return holders_.at(feature) > 1; };
      if (entry->standing == Standing::permanent ||
          !std::all_of(entry->features.begin(), entry->features.end(), is_shared))
        continue;
      entry->is_needed = false;
      for (const std::uint32_t feature : entry->features) --holders_.at(feature);
    }
  }

  // Otherwise the features say nothing about what the inputs are worth.
  bool has_run_kernels() {
    if (launches_ == 0 && !entries_.empty())
      command_.add_error(result_, fmt::format("no input launched a kernel, so {} is left as it was", folder_.string()));
    return launches_ != 0;
  }

  std::size_t add_files() {
    std::size_t count = 0;
    for (const Entry& entry : entries_) {
      if (entry.standing != Standing::offered || !entry.is_needed) continue;
      const Bytes contents = read_file(entry.path);
      const bool is_json = input::Seed(contents, entry.path).form() == input::Seed::Form::json;
      const fs::path copy = folder_ / fmt::format("{:016x}{}", entry.hash, is_json ? ".json" : "");
      if (stable_hash(contents) != entry.hash) throw Error("{} changed during the merge", entry.path.string());
      if (fs::exists(copy))
        throw Error("{} is in the way of {}, which has other contents: rename it", copy.string(), entry.path.string());
      write_file_durably(copy, contents);
      ++count;
    }
    return count;
  }

  std::size_t remove_files() {
    if (lacks_device_features_) {
      command_.note(result_.name + " ran as shipped, without device coverage, so no file is removed");
      return 0;
    }
    std::size_t count = 0;
    for (const Entry& entry : entries_) {
      if (entry.standing != Standing::present || !entry.has_passed || entry.is_needed) continue;
      if (unlink(entry.path.c_str()) != 0)
        throw Error("cannot remove {}: {}", entry.path.string(), std::strerror(errno));
      ++count;
    }
    return count;
  }

  CommandContext& command_;
  TargetResult& result_;
  fs::path folder_;
  report::ReplayLog& log_;
  std::vector<Entry> entries_;
  std::unordered_set<std::uint64_t> hashes_;
  std::unordered_map<std::uint32_t, std::size_t> holders_;  // for each feature, how many needed entries have it
  std::uint64_t launches_ = 0;
  bool lacks_device_features_ = false;
};

}  // namespace

void merge_corpus(CommandContext& command, const std::vector<fs::path>& sources, const fs::path& into,
                  report::ReplayLog& log) {
  const std::vector<std::string> targets = command.program().select(command.options().targets);
  std::map<std::string, std::vector<fs::path>> folders;
  for (const fs::path& source : sources) {
    if (!fs::is_directory(source)) throw Error("cannot merge {}: no such folder", source.string());
    const fs::path root = OutputFolder(source).exists() ? source / "corpus" : source;
    bool has_inputs = false;
    for (const std::string& target : targets) {
      if (!fs::is_directory(root / target) || list_files(root / target).empty()) continue;
      folders[target].push_back(root / target);
      has_inputs = true;
    }
    if (!has_inputs && root != source)
      throw Error("{} has no corpus to merge: no case has passed there yet", source.string());
    if (!has_inputs)
      throw Error("{} has no inputs in a folder named after a target: {}", root.string(), fmt::join(targets, ", "));
  }
  for (const std::string& target : targets) {
    if (folders.contains(target)) {
      TargetMerge(command, target, into, log).run(folders.at(target));
    } else {
      command.note(fmt::format("{} has no inputs to merge", target));
    }
  }
}

}  // namespace warpdiff::tool
