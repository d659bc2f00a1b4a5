#include "tool/campaign/target_search.hpp"

#include <csignal>

#include "input/format/seed.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace warpdiff::tool {
namespace {

using protocol::Statistics;

constexpr double kSecondsBetweenReports = 0.6;  // of a worker that is searching

void add_to(Statistics& sum, const Statistics& more) {
  sum.cases += more.cases;
  sum.discarded += more.discarded;
  sum.launches += more.launches;
  sum.silenced += more.silenced;
  sum.tolerance_used.raise(more.tolerance_used.share, more.tolerance_used.comparison);
}

}  // namespace

TargetSearch::Desk::Desk(const Context& context, TargetResult& result)
    : log(context.command.out().log(result.name)),
      corpus(context.command.out().corpus(result.name), bulletin),
      findings(context.command, context.crew, result, bulletin, log) {}

TargetSearch::TargetSearch(const Context& context, const std::string& target)
    : context_(context),
      result_(context.command.result(target)),
      random_(stable_hash(target, context.seed)),
      is_unbatched_(context.command.options().settings.as_shipped) {
  if (!context.options.corpus.empty()) find_seeds();
}

void TargetSearch::find_seeds() {
  const fs::path folder = context_.options.corpus / result_.name;
  if (!fs::exists(folder))
    return context_.command.note(fmt::format("{} has no seeds: there is no {}", result_.name, folder.string()));
  for (const fs::path& file : list_files(folder)) {
    try {
      context_.command.load_input(file);
      seeds_.push_back({result_.name, file});
    } catch (const Error& failure) {
      context_.command.add_error(result_, failure.what());
    }
  }
}

bool TargetSearch::is_over() const {
  if (is_halted_ || !result_.errors.empty() || (!result_.findings.empty() && !context_.options.keep_going)) return true;
  return has_given_up_ && !statistics().why_inconclusive().empty();
}

bool TargetSearch::is_time_spent() const {
  constexpr double kRounding = 1e-9;
  return context_.options.budget.seconds && clock_ > 0 && clock_ + kRounding >= *context_.options.budget.seconds;
}

std::uint64_t TargetSearch::cases_ungranted() const {
  if (!context_.options.budget.cases) return UINT64_MAX;
  std::uint64_t left = *context_.options.budget.cases;
  left -= std::min(left, result_.statistics.cases);
  for (const auto& [number, member] : members_)
    left -= std::min(left, std::max(member.cases_granted, member.statistics.cases));
  return left;
}

// Beside those that are going. Seeds and suspects run even if the budget is spent.
std::uint64_t TargetSearch::room_for_workers() const {
  if (is_over()) return 0;
  const bool are_seeds_held =
      std::any_of(members_.begin(), members_.end(), [](const auto& entry) { return entry.second.has_seeds; });
  const bool has_duties = !suspects_.empty() || (!seeds_.empty() && !are_seeds_held);
  return std::max<std::uint64_t>(is_time_spent() ? 0 : cases_ungranted(), has_duties ? 1 : 0);
}

std::size_t TargetSearch::count_members(Member::Phase least, Member::Phase most) const {
  return std::count_if(members_.begin(), members_.end(),
                       [&](const auto& entry) { return entry.second.phase >= least && entry.second.phase <= most; });
}

double TargetSearch::clock_now() const {
  double now = clock_;
  for (const auto& [number, member] : members_) {
    if (member.phase < Member::Phase::running_seeds) continue;
    const double unreported = std::min(member.since_report.seconds(), kSecondsBetweenReports);
    now = std::max(now, member.clock_at_go + member.statistics.seconds + unreported);
  }
  return now;
}

Statistics TargetSearch::statistics() const {
  Statistics sum = result_.statistics;
  for (const auto& [number, member] : members_) add_to(sum, member.statistics);
  sum.seconds = clock_;
  return sum;
}

Demand TargetSearch::demand(WorkerPool::Number without) const {
  const bool wants_worker = (desk_ && desk_->findings.wants_seat()) ||
                            room_for_workers() > count_members(Member::Phase::starting, Member::Phase::ready);
  const protocol::Budget& budget = context_.options.budget;
  if (budget.cases || budget.seconds) return {wants_worker, is_unbatched_};
  if (desk_ && desk_->findings.wants_seat()) return {true, is_unbatched_, -1};
  return {wants_worker, is_unbatched_,
          rank_by_progress(work_, work_ - work_at_progress_, members_.size() - members_.count(without))};
}

void TargetSearch::start(WorkerSlot seat) {
  if (!desk_) desk_.emplace(context_, result_);
  if (desk_->findings.wants_seat()) return desk_->findings.start(seat);
  const WorkerPool::Number number = context_.crew.start(
      context_.command.make_job(Job::Command::fuzz), desk_->log, seat,
      {[this](WorkerPool::Number from, const Event& event) { receive(from, event); },
       [this](WorkerPool::Number from, const std::optional<Event>& last) { receive_end(from, last); }});
  members_[number].clock_at_start = clock_now();
}

void TargetSearch::tend() {
  using Phase = Member::Phase;
  if (members_.empty()) return;
  desk_->corpus.refresh();
  limit_log();
  for (protocol::Task& seed : desk_->findings.take_seeds()) seeds_.push_back(std::move(seed));
  const bool may_go = !desk_->findings.is_replaying() && (count_members(Phase::starting, Phase::starting) == 0 ||
                                                          count_members(Phase::running_seeds, Phase::searching) > 0);
  std::vector<WorkerPool::Number> idle;
  for (auto& [number, member] : members_) {
    const bool has_work = member.phase <= Phase::ready
                              ? room_for_workers() > 0
                              : !is_over() && (member.phase != Phase::searching || !is_time_spent());
    if (!has_work) {
      idle.push_back(number);
    } else if (member.phase == Phase::ready && may_go) {
      set_going(number, member);
    }
  }
  for (const WorkerPool::Number number : idle) dismiss(number);
}

void TargetSearch::set_going(WorkerPool::Number number, Member& member) {
  const FuzzOptions& options = context_.options;
  Job job = context_.command.make_job(Job::Command::fuzz);
  job.target = result_.name;
  job.seed = 1 + random_.below(INT32_MAX);  // libFuzzer takes 0 for "choose one"
  job.keep_going = options.keep_going;
  job.worker = number;
  job.bulletin = desk_->bulletin.path();
  job.skipped = skipped_;
  job.suspects = member.suspects = std::exchange(suspects_, {});
  job.may_batch = !std::exchange(suspects_killed_batch_, false) && !(is_unbatched_ && has_lost_batch_);
  job.may_survive_crashes = may_survive_crashes_;
  member.has_seeds =
      std::none_of(members_.begin(), members_.end(), [](const auto& one) { return one.second.has_seeds; });
  if (member.has_seeds) job.tasks.assign(seeds_.begin(), seeds_.end());

  const std::size_t going = count_members(Member::Phase::running_seeds, Member::Phase::searching);
  if (options.budget.cases) {
    const std::uint64_t shares = std::max(context_.placement.capacity(is_unbatched_), going + 1) - going;
    const std::uint64_t cases = cases_ungranted();
    job.budget.cases = member.cases_granted = cases / shares + (cases % shares != 0 ? 1 : 0);
  }
  member.clock_at_go = clock_now();
  if (options.budget.seconds) job.budget.seconds = *options.budget.seconds - member.clock_at_go;
  member.phase = Member::Phase::running_seeds;
  member.owes_footprints = true;
  member.seconds_to_go = member.age.seconds();
  member.since_report = {};
  context_.crew.send(number, job);
}

std::vector<WorkerPool::Number> TargetSearch::take_ended_turns() {
  constexpr double kSecondsOfRenewal = 1;
  std::vector<WorkerPool::Number> ended;
  for (auto& [number, member] : members_) {
    if (member.phase != Member::Phase::searching || member.is_dismissed || member.age.seconds() < member.end_of_turn)
      continue;
    member.end_of_turn = member.age.seconds() + kSecondsOfRenewal;
    ended.push_back(number);
  }
  return ended;
}

void TargetSearch::dismiss(WorkerPool::Number number) {
  const auto member = members_.find(number);
  if (member == members_.end() || std::exchange(member->second.is_dismissed, true)) return;
  member->second.phase <= Member::Phase::ready ? context_.crew.kill(number)
                                               : context_.crew.send_signal(number, SIGUSR1);
}

void TargetSearch::halt() {
  if (std::exchange(is_halted_, true) || !desk_) return;
  desk_->findings.halt();
  for (const auto& [number, member] : std::map(members_))
    member.phase <= Member::Phase::ready ? context_.crew.kill(number) : context_.crew.send_signal(number, SIGTERM);
}

void TargetSearch::conclude() {
  if (desk_) desk_->findings.settle_all();
  if (has_lost_footprints_) context_.footprints.note_loss();
  result_.statistics.seconds = clock_;
  context_.command.require_conclusive(result_);
}

void TargetSearch::receive(WorkerPool::Number number, const Event& event) {
  Member& member = members_.at(number);
  const std::size_t known = desk_->findings.known_count();
  if (event.type == Event::Type::reproducer) {
    Event counted = event;
    counted.reproducer.cases += statistics().cases - member.statistics.cases;
    desk_->findings.receive(number, counted);
  } else {
    desk_->findings.receive(number, event);
  }
  if (desk_->findings.known_count() != known) note_progress();
  switch (event.type) {
    case Event::Type::device: member.phase = Member::Phase::ready; break;
    case Event::Type::progress: receive_progress(member, event); break;
    case Event::Type::input:
      if (desk_->corpus.offer(event.inputs.at(0), event.features)) note_progress();
      break;
    case Event::Type::footprints:
      context_.footprints.add(event.footprints);
      member.owes_footprints = false;
      if (member.phase == Member::Phase::searching) has_lost_footprints_ = false;  // it has run all that was kept
      break;
    case Event::Type::seed_taken:
      seed_in_hand_ = std::move(seeds_.front());
      seeds_.pop_front();
      break;
    default: break;
  }
}

void TargetSearch::receive_progress(Member& member, const Event& event) {
  const double seconds = event.statistics.seconds - member.statistics.seconds;
  if (seconds > 0) member.rate = static_cast<double>(event.statistics.cases - member.statistics.cases) / seconds;
  member.statistics = event.statistics;
  member.since_report = {};
  clock_ = std::max(clock_, member.clock_at_go + member.statistics.seconds);
  add_work(seconds);
  kills_ = 0;
  is_unbatched_ |= event.pace.is_unbatched;
  may_survive_crashes_ |= event.pace.suspect_failed_alone;  // so an earlier crash was not what made it fail
  desk_->corpus.add_features(event.features);
  desk_->findings.count(event.pace.known_counts);
  if (!event.pace.has_run_seeds || member.phase == Member::Phase::searching) return;

  // First turns are short, to find shallow bugs in all targets soon, but never so short that starting takes much of
  // them.
  member.phase = Member::Phase::searching;
  member.end_of_turn = std::max({2.0, 10 * member.age.seconds(), std::min(clock_ / 4, 60.0)});
  member.suspects.clear();
  if (std::exchange(member.has_seeds, false)) seed_in_hand_.reset();
}

void TargetSearch::receive_end(WorkerPool::Number number, const std::optional<Event>& last) {
  const Member member = std::move(members_.extract(number).mapped());
  desk_->findings.forget(number);
  account_for(member, last);
  if (member.has_seeds && seed_in_hand_ && !last) seeds_.push_front(*seed_in_hand_);
  if (member.has_seeds) seed_in_hand_.reset();
  if (last) return receive_last(*last);
  suspects_.insert(suspects_.end(), member.suspects.begin(), member.suspects.end());
  if (is_halted_ && member.phase >= Member::Phase::running_seeds) {
    context_.command.note(
        fmt::format("a worker of {} was stopped in the middle of a long case, which is not judged; if it hangs, "
                    "--timeout finds that",
                    result_.name));
  }
  if (member.is_dismissed || is_halted_) return;
  context_.command.note(fmt::format(
      "a worker of {} was killed from outside, and is replaced; if the system ran out of memory, set --memory-limit",
      result_.name));
  if (++kills_ == kMostKills)
    context_.command.add_error(result_, fmt::format("the program's process was killed {} times in a row", kills_));
}

void TargetSearch::account_for(const Member& member, const std::optional<Event>& last) {
  add_to(result_.statistics, member.statistics);
  has_lost_footprints_ |= member.owes_footprints;
  if (member.phase < Member::Phase::running_seeds || (last && last->type == Event::Type::done)) return;
  // Its start counts too, or restarts could outlast any --time.
  const double unreported = last ? 0 : std::min(member.since_report.seconds(), kSecondsBetweenReports);
  clock_ = std::max(clock_, member.clock_at_start + member.seconds_to_go + member.statistics.seconds + unreported);
  add_work(member.seconds_to_go + unreported);
}

void TargetSearch::receive_last(const Event& last) {
  constexpr double kSecondsToJudge = 10;
  constexpr std::uint64_t kCasesToJudge = 100;
  if (last.type == Event::Type::error) return context_.command.add_error(result_, last.text);
  if (last.type == Event::Type::done) {
    const Statistics& all = result_.statistics;
    const bool has_had_its_chance = clock_ >= kSecondsToJudge && all.cases + all.discarded >= kCasesToJudge;
    has_given_up_ |= !last.text.empty() ||
                     (has_had_its_chance && !context_.options.budget.cases && !context_.options.budget.seconds);
    return;
  }
  if (!last.text.empty()) skipped_.insert(last.text);
  suspects_.insert(suspects_.end(), last.inputs.begin(), last.inputs.end());
  desk_->findings.count(last.pace.known_counts);
  if (last.type == Event::Type::died) ++result_.statistics.cases;
  if (last.type == Event::Type::suspects) suspects_killed_batch_ = has_lost_batch_ = true;
  if (last.type == Event::Type::doubt) may_survive_crashes_ = false;
  if (last.type == Event::Type::out_of_memory) {
    context_.command.note(
        fmt::format("a worker of {} passed the memory limit, and is replaced; unless a finding "
                    "follows, no one case is to blame, and the target may leak",
                    result_.name));
  }
}

void TargetSearch::note_progress() {
  clock_at_progress_ = clock_now();
  work_at_progress_ = work_;
}

// An unbatched worker keeps others from its GPU, and is charged for them.
void TargetSearch::add_work(double seconds) {
  const Placement& placement = context_.placement;
  work_ +=
      seconds * static_cast<double>(placement.capacity(false)) / static_cast<double>(placement.capacity(is_unbatched_));
}

// A target that prints in every case would fill the disk within a long campaign.
void TargetSearch::limit_log() {
  constexpr std::uintmax_t kMostBytes = 64 << 20;
  if (since_log_check_.seconds() < 1) return;
  since_log_check_ = {};
  std::error_code failure;
  if (fs::file_size(desk_->log, failure) <= kMostBytes || failure) return;
  fs::resize_file(desk_->log, 0, failure);
  context_.command.note(fmt::format("{} is emptied whenever it passes {} MiB", desk_->log.string(), kMostBytes >> 20));
}

report::Progress TargetSearch::progress() const {
  using State = report::Progress::State;
  const std::size_t going = count_members(Member::Phase::running_seeds, Member::Phase::searching);
  report::Progress now{.target = result_.name,
                       .device = result_.device,
                       .workers = static_cast<unsigned>(going),
                       .cases = statistics().cases,
                       .seconds = clock_,
                       .features = desk_ ? desk_->corpus.feature_count() : 0,
                       .corpus = desk_ ? desk_->corpus.size() : 0,
                       .findings = result_.findings.size(),
                       .seconds_since_progress = std::max(clock_ - clock_at_progress_, 0.0)};
  for (const auto& [number, member] : members_) {
    if (member.since_report.seconds() < 5 * kSecondsBetweenReports) now.rate += member.rate;
  }
  if (!result_.errors.empty()) {
    now.state = State::failed;
  } else if (desk_ && desk_->findings.is_shrinking()) {
    now.state = State::shrinking;
  } else if (!members_.empty()) {
    now.state = going > 0 ? State::searching : State::starting;
  } else if (room_for_workers() == 0) {
    now.state = State::done;
  }
  return now;
}

}  // namespace warpdiff::tool
