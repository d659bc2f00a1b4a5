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

struct CorpusFile {
  // In order of preference, so that a merge changes few files.
  enum class Provenance : std::uint8_t {
    permanent,  // a person named it or placed it, so it is never deleted
    present,    // it is in the corpus already
    offered,    // it is from a source
  };

  Provenance provenance = Provenance::offered;
  std::size_t size = 0;
  std::uint64_t hash = 0;
  fs::path path;
  bool has_passed = false;
  bool is_needed = false;
  std::vector<std::uint32_t> features;  // only while it is needed
};

using Provenance = CorpusFile::Provenance;

// warpdiff names a file by its own hash, and libFuzzer by SHA-1. Any other name was given by a person.
bool is_named_by_hash(const fs::path& file, std::uint64_t hash) {
  const std::string name = file.filename();
  return name == fmt::format("{:016x}", hash) ||
         (name.size() == 40 && name.find_first_not_of("0123456789abcdef") == std::string::npos);
}

class TargetMerge {
 public:
  TargetMerge(CommandContext& context, const std::string& target, const fs::path& into, report::ReplayLog& log)
      : context_(context), result_(context.result(target)), folder_(into / target), log_(log) {}

  void run(const std::vector<fs::path>& sources) {
    make_folder(folder_);
    // Two merges at once could each delete what the other relies on. Not every file system has locks.
    const Descriptor folder(open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    flock(folder.number(), LOCK_EX);

    for (const fs::path& file : list_files(folder_)) consider(file, Provenance::present);
    for (const fs::path& source : sources) {
      for (const fs::path& file : list_files(source)) consider(file, Provenance::offered);
    }
    std::sort(entries_.begin(), entries_.end(), [](const CorpusFile& a, const CorpusFile& b) {
      return std::tie(a.provenance, a.size, a.hash, a.path) < std::tie(b.provenance, b.size, b.hash, b.path);
    });
    keep_what_adds_features();
    drop_what_others_cover();
    if (!has_run_kernels()) return;

    // In this order, an interrupted merge leaves at worst too many files.
    const std::size_t added = add_files();
    if (fsync(folder.number()) != 0 && errno != EINVAL)
      throw Error("cannot write {}: {}", folder_.string(), std::strerror(errno));
    const std::size_t removed = remove_files();
    context_.print(fmt::format("{}: added {}, removed {}; {} with {}\n", printable(folder_.string()), added, removed,
                               count_of(list_files(folder_).size(), "file"), count_of(holders_.size(), "feature")));
  }

 private:
  void consider(const fs::path& file, Provenance provenance) try {
    const input::Seed seed = context_.load_input(file);
    const Bytes contents = read_file(file);
    const std::uint64_t hash = stable_hash(contents);
    const bool is_repeat = !hashes_.insert(hash).second;
    const bool is_raw = seed.form() == input::Seed::Form::raw;
    if (provenance == Provenance::offered) {
      if (is_raw) throw Error("{}: neither a saved input nor a .json file", file.string());
      if (is_repeat) return;
    } else {
      if (is_raw || !seed.saved().reproduces.empty()) return;  // not run: a reproducer may be known to fail
      if (!is_named_by_hash(file, hash) || file.parent_path() != folder_) provenance = Provenance::permanent;
    }
    entries_.push_back({.provenance = provenance, .size = contents.size(), .hash = hash, .path = file});
  } catch (const Error& failure) {
    if (provenance == Provenance::offered && !fs::exists(file)) return;  // a running campaign has replaced it
    context_.add_error(result_, failure.what());
    log_unusable(log_)({result_.name, file}, failure.what());
  }

  void keep_what_adds_features() {
    std::vector<Assignment> assignments;
    assignments.reserve(entries_.size());
    for (const CorpusFile& entry : entries_)
      assignments.push_back({.task = {.target = result_.name, .path = entry.path}});
    protocol::ReplayJob job = context_.replay_job();
    job.reports_features = true;
    const auto receive = [&](const Assignment& assignment, const ReplayedCase& replayed) {
      CorpusFile& entry = entries_[&assignment - assignments.data()];
      launches_ += replayed.result.launches;
      entry.has_passed = report_replayed_case(context_, assignment, replayed, log_) && !replayed.result.is_fatal;
      lacks_device_features_ |= entry.has_passed && replayed.coverage.lacks_device_features;
      const auto is_new = [this](std::uint32_t feature) { return !holders_.contains(feature); };
      entry.is_needed = entry.has_passed &&
                        (entry.provenance == Provenance::permanent ||
                         std::any_of(replayed.coverage.features.begin(), replayed.coverage.features.end(), is_new));
      if (!entry.is_needed) return;
      entry.features = replayed.coverage.features;
      for (const std::uint32_t feature : entry.features) ++holders_[feature];
    };
    run_replay_job(context_, job, assignments, receive, log_unusable(log_));
  }

  // An entry was kept for being the first with some feature, but later entries may have that feature too.
  void drop_what_others_cover() {
    for (auto entry = entries_.rbegin(); entry != entries_.rend(); ++entry) {
      const auto is_shared = [this](std::uint32_t feature) { return holders_.at(feature) > 1; };
      if (entry->provenance == Provenance::permanent ||
          !std::all_of(entry->features.begin(), entry->features.end(), is_shared))
        continue;
      entry->is_needed = false;
      for (const std::uint32_t feature : entry->features) --holders_.at(feature);
    }
  }

  // If no kernel ran, the features say nothing about what the inputs are worth.
  bool has_run_kernels() {
    if (launches_ == 0 && !entries_.empty())
      context_.add_error(result_, fmt::format("no input launched a kernel, so {} is left as it was", folder_.string()));
    return launches_ != 0;
  }

  std::size_t add_files() {
    std::size_t count = 0;
    for (const CorpusFile& entry : entries_) {
      if (entry.provenance != Provenance::offered || !entry.is_needed) continue;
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
      context_.note(result_.name + " ran as shipped, without device coverage, so no file is removed");
      return 0;
    }
    std::size_t count = 0;
    for (const CorpusFile& entry : entries_) {
      if (entry.provenance != Provenance::present || !entry.has_passed || entry.is_needed) continue;
      if (unlink(entry.path.c_str()) != 0)
        throw Error("cannot remove {}: {}", entry.path.string(), std::strerror(errno));
      ++count;
    }
    return count;
  }

  CommandContext& context_;
  TargetResult& result_;
  fs::path folder_;
  report::ReplayLog& log_;
  std::vector<CorpusFile> entries_;
  std::unordered_set<std::uint64_t> hashes_;
  std::unordered_map<std::uint32_t, std::size_t> holders_;  // for each feature, how many needed entries have it
  std::uint64_t launches_ = 0;
  bool lacks_device_features_ = false;
};

}  // namespace

void merge_corpus(CommandContext& context, const std::vector<fs::path>& sources, const fs::path& into,
                  report::ReplayLog& log) {
  const std::vector<std::string> targets = context.program().select(context.options().targets);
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
      TargetMerge(context, target, into, log).run(folders.at(target));
    } else {
      context.note(fmt::format("{} has no inputs to merge", target));
    }
  }
}

}  // namespace warpdiff::tool
