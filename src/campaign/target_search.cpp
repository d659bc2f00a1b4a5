#include "campaign/target_search.hpp"

#include <poll.h>

#include <fstream>

#include "campaign/inputs.hpp"
#include "input/file_format.hpp"
#include "input/seed.hpp"
#include "support/hash.hpp"
#include "support/scratch_file.hpp"
#include "support/text.hpp"

namespace warpdiff::campaign {
namespace {

using protocol::Statistics;

Statistics one_after_another(const Statistics& a, const Statistics& b) {
  return {.cases = a.cases + b.cases,
          .discarded = a.discarded + b.discarded,
          .launches = a.launches + b.launches,
          .seconds = a.seconds + b.seconds,
          .silenced = a.silenced + b.silenced,
          .tolerance_used = b.tolerance_used.share > a.tolerance_used.share ? b.tolerance_used : a.tolerance_used};
}

Statistics side_by_side(const Statistics& a, const Statistics& b) {
  Statistics sum = one_after_another(a, b);
  sum.seconds = std::max(a.seconds, b.seconds);
  return sum;
}

std::string last_line(const fs::path& log) {
  std::ifstream stream(log);
  std::string last;
  for (std::string line; std::getline(stream, line);) last = line;
  return printable(last);
}

}  // namespace

TargetSearch::TargetSearch(Command& command, Footprints& footprints, const FuzzOptions& options,
                           const std::string& target, std::uint64_t seed, bool (*is_interrupted)())
    : command_(command),
      footprints_(footprints),
      options_(options),
      result_(command.result(target)),
      random_(stable_hash(target, seed)),
      is_interrupted_(is_interrupted) {
  if (!options.corpus.empty()) find_seeds();
}

void TargetSearch::find_seeds() {
  const fs::path folder = options_.corpus / result_.name;
  if (!fs::exists(folder))
    return command_.note(fmt::format("{} has no seeds: there is no {}", result_.name, folder.string()));
  for (const fs::path& file : list_files(folder)) {
    try {
      input::Seed::load(file);
      seeds_.push_back({result_.name, file});
    } catch (const Error& failure) {
      command_.add_error(result_, failure.what());
    }
  }
}

void TargetSearch::run(const protocol::Budget& budget) {
  constexpr double kSecondsBetweenLines = 10;
  for (unsigned index = 0; index < options_.jobs; ++index) {
    Slot& slot = slots_.emplace_back();
    slot.budget = budget;
    if (budget.cases)
      slot.budget.cases = *budget.cases / options_.jobs + (index < *budget.cases % options_.jobs ? 1 : 0);
    slot.has_seeds = index == 0;
    start(slot);
  }
  for (Stopwatch since_line; wait_for_events();) {
    if (since_line.seconds() < kSecondsBetweenLines) continue;
    since_line = {};
    const Statistics now = statistics();
    command_.note(fmt::format("{}: {} in {:.0f} s, {}", result_.name, count_of(now.cases, "case"), now.seconds,
                              count_of(result_.findings.size(), "finding")));
  }
  result_.statistics = statistics();
  slots_.clear();
  shrink_the_unshrunk();
  if (!is_interrupted_()) command_.require_conclusive(result_);
}

// Returns false once no worker is left.
bool TargetSearch::wait_for_events() {
  constexpr int kLongestWaitMilliseconds = 200;
  std::vector<pollfd> waits;
  std::vector<Slot*> active;
  for (Slot& slot : slots_) {
    if (!slot.worker) continue;
    if (is_stopping_ || is_interrupted_()) slot.worker->ask_to_stop();
    waits.push_back({slot.worker->descriptor(), POLLIN, 0});
    active.push_back(&slot);
  }
  if (active.empty()) return false;
  poll(waits.data(), waits.size(), kLongestWaitMilliseconds);
  for (std::size_t index = 0; index < active.size(); ++index) {
    if (waits[index].revents != 0) receive(*active[index]);
  }
  return true;
}

void TargetSearch::start(Slot& slot) {
  Job job = command_.make_job(Job::Command::fuzz);
  job.budget = slot.budget;
  if (job.budget.cases) *job.budget.cases -= std::min(*job.budget.cases, slot.earlier.cases);
  if (job.budget.seconds) *job.budget.seconds -= slot.earlier.seconds;
  const bool is_spent = job.budget.cases == 0 || job.budget.seconds.value_or(1) <= 0;
  if (is_spent && slot.suspects_folder.empty()) return;

  job.target = result_.name;
  job.seed = 1 + random_.below(INT32_MAX);  // libFuzzer takes 0 for "choose one"
  job.keep_going = options_.keep_going;
  job.shares_corpus = options_.jobs > 1;
  job.corpus_folder = command_.out().corpus(result_.name);
  job.suspects_folder = std::exchange(slot.suspects_folder, {});
  if (slot.has_seeds) job.tasks.assign(seeds_.begin(), seeds_.end());
  for (const report::SavedFinding& saved : result_.findings) job.known.push_back(saved.reproducer.id());
  for (const Finding& finding : result_.suppressed) job.known.push_back(finding.id(result_.name));
  slot.age = {};
  slot.worker.emplace(command_.program(), job, command_.out().log(result_.name));
}

void TargetSearch::receive(Slot& slot) {
  std::optional<Event> event = slot.worker->receive();
  if (!event) {
    const std::string why = slot.worker->describe_end();
    if (!is_stopping_ && !is_interrupted_()) {
      const fs::path log = command_.out().log(result_.name);
      command_.add_error(result_, fmt::format("{}; its output, in {}, ends: {}", why, log.string(), last_line(log)));
    }
    return replace(slot, {Event::Type::error});
  }
  if (event->type == Event::Type::reproducer && event->reproducer.stage != Reproducer::Stage::found)
    try_in_new_process(event->reproducer);
  command_.receive(result_, *event);
  switch (event->type) {
    case Event::Type::progress: slot.current = event->statistics; break;
    case Event::Type::device: slot.owes_footprints = true; break;
    case Event::Type::footprints:
      footprints_.add(event->footprints);
      slot.owes_footprints = false;
      break;
    case Event::Type::seed_taken: seeds_.pop_front(); break;
    case Event::Type::error: command_.add_error(result_, event->text); [[fallthrough]];
    case Event::Type::done:
    case Event::Type::died:
    case Event::Type::suspects: replace(slot, *event); break;
    default: break;
  }
}

void TargetSearch::replace(Slot& slot, const Event& last) {
  slot.worker.reset();
  if (std::exchange(slot.owes_footprints, false)) footprints_.note_loss();
  const bool was_killed = last.type == Event::Type::died || last.type == Event::Type::suspects;
  if (was_killed) slot.current.seconds = slot.age.seconds();  // or restarts could outlast any --time
  if (last.type == Event::Type::died) ++slot.current.cases;
  if (last.type == Event::Type::suspects) slot.suspects_folder = last.text;
  slot.earlier = one_after_another(slot.earlier, std::exchange(slot.current, {}));
  is_stopping_ |= is_over();
  if (was_killed && !is_stopping_ && !is_interrupted_()) start(slot);
  std::error_code ignored;
  if (!slot.suspects_folder.empty()) fs::remove_all(slot.suspects_folder, ignored);
}

// The worker's own reruns share whatever earlier cases left in it, such as a __device__ counter.
void TargetSearch::try_in_new_process(Reproducer& reproducer) {
  if (reproducer.is_flaky() || is_interrupted_()) return;
  const ScratchFile file(input::encode(reproducer.input));
  Job job = command_.make_job(Job::Command::replay);
  job.tasks = {{result_.name, file.path()}};
  const auto receive_verdict = [&](const Event& event) {
    if (event.type == Event::Type::verdict && find_same_bug(event.verdict.findings, reproducer.finding) == nullptr) {
      reproducer.note_pass_in_new_process();
    }
  };
  command_.program().run(job, receive_verdict, command_.out().log(result_.name));
}

// Those that killed their worker, or whose worker was killed before their turn.
void TargetSearch::shrink_the_unshrunk() {
  // NOLINTNEXTLINE(modernize-loop-convert): shrinking may add findings
  for (std::size_t index = 0; index < result_.findings.size(); ++index) {
    if (result_.findings[index].reproducer.stage != Reproducer::Stage::found) continue;
    const protocol::Task task{result_.name, result_.findings[index].input_path};
    const bool was_run =
        !is_interrupted_() && run_shrink_job(command_, task, settled_ids(result_, command_.options().settings.strict));
    Reproducer reproducer = result_.findings[index].reproducer;
    if (reproducer.stage != Reproducer::Stage::found) continue;
    reproducer.stage = Reproducer::Stage::partly_shrunk;
    if (was_run) reproducer.note_pass_in_new_process();
    command_.add_reproducer(result_, std::move(reproducer));
  }
}

Statistics TargetSearch::statistics() const {
  Statistics turn;
  for (const Slot& slot : slots_) turn = side_by_side(turn, one_after_another(slot.earlier, slot.current));
  return one_after_another(result_.statistics, turn);
}

}  // namespace warpdiff::campaign
