#include "tool/campaign/finding_keeper.hpp"

#include "input/format/file_format.hpp"
#include "input/format/seed.hpp"

namespace warpdiff::tool {
namespace {

using Replace = OutputFolder::Replace;
using Stage = Reproducer::Stage;

}  // namespace

FindingKeeper::FindingKeeper(CommandContext& command, WorkerPool& crew, TargetResult& result,
                             const protocol::BroadcastLog& bulletin, fs::path log)
    : command_(command), crew_(crew), result_(result), bulletin_(bulletin), log_(std::move(log)) {
  for (const std::string& id : command.out().finding_ids(result.name)) {
    try {
      command.load_input(command.out().input_path(result.name, id));
      earlier_.push_back(id);
    } catch (const Error& failure) {
      command.note(fmt::format("skipping {}", failure.what()));
      stale_.insert(id);
    }
  }
}

bool FindingKeeper::wants_seat() const {
  return !is_halted_ && (is_replaying() ? !is_replay_running_ : next_to_shrink() != nullptr);
}

void FindingKeeper::start(WorkerSlot seat) {
  is_replaying() ? start_replay(seat) : start_shrinking(*next_to_shrink(), seat);
}

void FindingKeeper::receive(WorkerPool::Number from, const Event& event) {
  if (event.type == Event::Type::reproducer) return receive_reproducer(from, event.reproducer);
  command_.receive(result_, event);
  if (event.type == Event::Type::suppressed ||
      (event.type == Event::Type::warning && !command_.options().settings.strict))
    announce(event.reproducer.finding.id(result_.name));
}

void FindingKeeper::count(const std::map<std::string, std::uint64_t>& cases_by_id) {
  for (report::SavedFinding& finding : result_.findings) {
    const auto cases = cases_by_id.find(finding.reproducer.id());
    if (cases != cases_by_id.end()) finding.input_count += cases->second;
  }
}

void FindingKeeper::forget(WorkerPool::Number ended) {
  for (auto& [id, finding] : unsettled_) {
    if (finding.shrinker == ended) finding.shrinker = 0;
  }
}

void FindingKeeper::halt() {
  is_halted_ = true;
  while (!errands_.empty()) crew_.kill(*errands_.begin());
}

void FindingKeeper::settle_all() {
  for (const auto& [id, state] : std::exchange(unsettled_, {})) {
    report::SavedFinding& finding = saved(id);
    if (finding.reproducer.stage == Stage::found) finding.reproducer.stage = Stage::partly_shrunk;
    command_.print(command_.describe(finding) + '\n');  // on disk it still waits to be shrunk
  }
}

report::SavedFinding& FindingKeeper::saved(const std::string& id) const {
  return *std::find_if(result_.findings.begin(), result_.findings.end(),
                       [&](const report::SavedFinding& one) { return one.reproducer.id() == id; });
}

const std::string* FindingKeeper::next_to_shrink() const {
  for (const auto& [id, finding] : unsettled_) {
    if (finding.shrinker == 0 && !finding.is_on_trial) return &id;
  }
  return nullptr;
}

void FindingKeeper::announce(const std::string& id, WorkerPool::Number shrinker) {
  if (known_.insert(id).second) bulletin_.post({protocol::Broadcast::Type::finding, id, shrinker});
}

void FindingKeeper::receive_reproducer(WorkerPool::Number from, Reproducer reproducer) {
  const std::string id = reproducer.id();
  report::SavedFinding* earlier = result_.find(reproducer.finding);
  if (earlier == nullptr) {
    unsettled_[id].shrinker = from;
    save(result_.findings.emplace_back(report::SavedFinding{std::move(reproducer)}),
         stale_.erase(id) != 0 ? Replace::everything : Replace::nothing);
    return announce(id, from);
  }
  const auto unsettled = unsettled_.find(id);
  if (unsettled == unsettled_.end() || unsettled->second.shrinker != from) return;
  reproducer.original = earlier->reproducer.original;
  reproducer.cases = earlier->reproducer.cases;
  earlier->reproducer = std::move(reproducer);
  if (earlier->reproducer.stage == Stage::found) {
    if (!errands_.contains(from)) save(*earlier, Replace::unshrunk);  // as far as it got before an interrupt
    return;
  }
  const bool is_tried = errands_.contains(from) || earlier->reproducer.is_flaky();
  const bool has_rival = command_.out().stage(result_.name, id) != Stage::found;
  is_halted_ || (is_tried && !has_rival) ? settle(id) : start_trial(id, crew_.seat_of(from));
}

void FindingKeeper::start_errand(const Job& job, WorkerSlot seat, WorkerPool::Handlers handlers, bool is_guest) {
  handlers.on_end = [this, on_end = std::move(handlers.on_end)](WorkerPool::Number number, std::optional<Event> last) {
    errands_.erase(number);
    forget(number);
    kills_ = last ? 0 : kills_ + 1;
    if (kills_ >= kMostKills)
      last = {Event::Type::error, fmt::format("the program's process was killed {} times in a row", kills_)};
    on_end(number, last);
  };
  errands_.insert(crew_.start(job, log_, seat, std::move(handlers), is_guest));
}

void FindingKeeper::start_replay(WorkerSlot seat) {
  Job job = command_.make_job(Job::Command::replay);
  for (const std::string& id : earlier_)
    job.tasks.push_back({result_.name, command_.out().input_path(result_.name, id)});
  job.may_batch = may_batch_replay_;
  const auto was_fatal = std::make_shared<bool>(false);
  const auto on_event = [this, was_fatal](WorkerPool::Number from, const Event& event) {
    if (event.type != Event::Type::verdict) return receive(from, event);
    *was_fatal = event.verdict.is_fatal;
    if (earlier_.empty()) return;
    const std::string id = earlier_.front();
    earlier_.pop_front();
    if (adopt(id, event.verdict)) return result_.statistics.count(event.verdict);
    stale_.insert(id);
    if (event.verdict.error.empty())
      return seeds_.push_back({result_.name, command_.out().input_path(result_.name, id)});
    command_.note(
        fmt::format("the earlier finding {} of {} could not be replayed: {}", id, result_.name, event.verdict.error));
  };
  const auto on_end = [this, was_fatal](WorkerPool::Number /*number*/, const std::optional<Event>& last) {
    is_replay_running_ = false;
    if (!last || last->type == Event::Type::done || *was_fatal) return;
    if (last->type == Event::Type::suspects) {
      may_batch_replay_ = false;
      return;
    }
    command_.add_error(result_, last->text);
    earlier_.clear();
  };
  start_errand(job, seat, {on_event, on_end});
  is_replay_running_ = true;
}

// Returns whether the verdict shows it.
bool FindingKeeper::adopt(const std::string& id, const CaseResult& verdict) {
  const auto same = std::find_if(verdict.findings.begin(), verdict.findings.end(),
                                 [&](const Finding& finding) { return finding.id(result_.name) == id; });
  if (same == verdict.findings.end()) return false;
  if (!command_.sort_out(result_, {*same}).empty()) {
    const OutputFolder& out = command_.out();
    Reproducer reproducer{*same, verdict.input, out.original(result_.name, id).value_or(verdict.input),
                          out.stage(result_.name, id)};
    reproducer.input.reproduces = id;
    const report::SavedFinding& finding =
        result_.findings.emplace_back(report::SavedFinding{std::move(reproducer), out.input_path(result_.name, id)});
    command_.note(fmt::format("{} in {} was found before, and still fails", id, result_.name));
    if (finding.reproducer.stage == Stage::found) {
      unsettled_[id] = {};
    } else {
      command_.print(command_.describe(finding) + '\n');
    }
  }
  announce(id);
  return true;
}

void FindingKeeper::start_shrinking(const std::string& id, WorkerSlot seat) {
  const auto file = std::make_shared<ScratchFile>(input::encode(saved(id).reproducer.input));
  Job job = command_.make_job(Job::Command::shrink);
  job.tasks = {{result_.name, file->path()}};
  std::remove_copy(known_.begin(), known_.end(), std::back_inserter(job.known), id);
  const auto on_end = [this, id, file](WorkerPool::Number /*number*/, const std::optional<Event>& last) {
    if (!last || !unsettled_.contains(id) || unsettled_.at(id).is_on_trial) return;
    Reproducer& reproducer = saved(id).reproducer;
    reproducer.stage = Stage::partly_shrunk;
    last->type == Event::Type::done ? reproducer.note_pass_in_new_process() : command_.add_error(result_, last->text);
    settle(id);
  };
  start_errand(job, seat, {[this](WorkerPool::Number from, const Event& event) { receive(from, event); }, on_end});
  unsettled_.at(id).shrinker = *errands_.rbegin();
}

// A worker's own reruns share whatever earlier cases left in it, such as a __device__ counter. And if another campaign
// has shrunk the finding meanwhile, its input is the one to report, provided that it fails here too.
void FindingKeeper::start_trial(const std::string& id, WorkerSlot seat) {
  const Stage stage_of_rival = command_.out().stage(result_.name, id);
  const bool has_rival = stage_of_rival != Stage::found;
  const auto file = std::make_shared<ScratchFile>(input::encode(saved(id).reproducer.input));
  Job job = command_.make_job(Job::Command::replay);
  job.tasks = {{result_.name, has_rival ? command_.out().input_path(result_.name, id).string() : file->path()}};
  const auto on_event = [this, id, has_rival, stage_of_rival](WorkerPool::Number /*from*/, const Event& event) {
    if (event.type != Event::Type::verdict || !unsettled_.contains(id)) return;
    Reproducer& reproducer = saved(id).reproducer;
    const Finding* same = find_same_bug(event.verdict.findings, reproducer.finding);
    if (same == nullptr && !has_rival) reproducer.note_pass_in_new_process();
    if (same == nullptr && has_rival && !reproducer.is_flaky()) stale_.insert(id);
    if (same != nullptr && has_rival)
      reproducer = {*same, event.verdict.input, reproducer.original, stage_of_rival, reproducer.cases};
    settle(id);
  };
  const auto on_end = [this, id, seat, file](WorkerPool::Number /*number*/, const std::optional<Event>& last) {
    if (unsettled_.contains(id)) last || is_halted_ ? settle(id) : start_trial(id, seat);
  };
  start_errand(job, seat, {on_event, on_end}, /*is_guest=*/true);
  unsettled_.at(id) = {.is_on_trial = true};
}

void FindingKeeper::save(report::SavedFinding& finding, Replace replace) try {
  command_.save(finding, replace);
} catch (const Error& failure) {
  command_.abort(failure.what());  // the report and the JSON still have its values
}

void FindingKeeper::settle(const std::string& id) {
  report::SavedFinding& finding = saved(id);
  save(finding, stale_.erase(id) != 0 ? Replace::everything : Replace::unshrunk);
  command_.print(command_.describe(finding) + '\n');
  unsettled_.erase(id);
}

}  // namespace warpdiff::tool
