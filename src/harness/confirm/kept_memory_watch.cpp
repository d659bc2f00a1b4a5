#include "harness/confirm/kept_memory_watch.hpp"

#include "harness/run/calls.hpp"
#include "support/stopwatch.hpp"

namespace warpdiff::harness {
namespace {

constexpr std::size_t kWatchedWord = sizeof(std::uint32_t);

}  // namespace

bool KeptMemoryWatch::is_active() const {
  const ExecutionPolicy& policy = runner_.policy();
  return policy.mode() == ExecutionPolicy::Mode::batched && policy.views().is_needed() &&
         runner_.devices().pipeline().views().most_slots() != 0;
}

Bytes KeptMemoryWatch::read_kept_memory() const { return runner_.devices().pipeline().views().read_originals(); }

std::optional<CaseResult> KeptMemoryWatch::before_round() {
  constexpr std::size_t kRepeatedCalls = 64;
  ViewSchedule& views = runner_.policy().views();
  if (views.wants_cases_alone() || views.phase() == watched_phase_ || !is_active()) return std::nullopt;
  const Stopwatch stopwatch;
  std::optional<CaseResult> failed = repeat(runner_.history().latest(kRepeatedCalls));
  if (is_active() && has_changed_new_words()) views.begin_cases_alone();
  if (is_active() && !views.wants_cases_alone()) disturb_views();
  views.add_seconds_alone(stopwatch.seconds());
  watched_phase_ = views.phase();
  return failed;
}

std::optional<CaseResult> KeptMemoryWatch::after_new_coverage(const input::Input& input) {
  if (!input.earlier.empty() || !is_active()) return std::nullopt;
  return repeat({input, input});
}

// Also true if there is nothing to compare with yet.
bool KeptMemoryWatch::has_changed_new_words() {
  const Bytes before = std::exchange(contents_, read_kept_memory());
  if (before.size() != contents_.size()) {
    has_changed_.assign(contents_.size() / kWatchedWord, false);
    return true;
  }
  return note_changes(before);
}

// Returns whether some word differs for the first time.
bool KeptMemoryWatch::note_changes(ByteView other_contents) {
  bool is_new = false;
  for (std::size_t word = 0; word < has_changed_.size(); ++word) {
    const std::size_t at = word * kWatchedWord;
    if (std::memcmp(&other_contents[at], &contents_[at], kWatchedWord) == 0 || has_changed_[word]) continue;
    has_changed_[word] = true;
    is_new = true;
  }
  return is_new;
}

// Most calls run with views, so those show most of the rare changes. Each time, it reads some other slots.
void KeptMemoryWatch::disturb_views() {
  constexpr double kMostSeconds = 0.005;
  constexpr std::array<std::uint32_t, 3> kWildWords{0x7f7f7f7f, 0xfffffffe, 0x00010001};
  const batch::ViewStore& store = runner_.devices().pipeline().views();
  const std::vector<const batch::Views*> slots = store.complete_slots();
  const Stopwatch stopwatch;
  for (std::size_t count = 0; count < slots.size() && (count < 2 || stopwatch.seconds() < kMostSeconds); ++count)
    note_changes(store.read(slots[next_slot_++ % slots.size()]));
  // A batch of any size uses the first slots.
  for (std::size_t index = 0; index < std::min(slots.size(), kWildWords.size()); ++index) {
    Bytes contents = store.read(slots[index]);
    for (std::size_t word = 0; word < has_changed_.size(); ++word) {
      if (has_changed_[word]) std::memcpy(&contents[word * kWatchedWord], &kWildWords.at(index), kWatchedWord);
    }
    store.write(*slots[index], contents);
  }
}

// Makes the calls twice over. Their number must be even for a target that alternates between two buffers to end alike.
std::optional<CaseResult> KeptMemoryWatch::repeat(std::vector<input::Input> calls) {
  constexpr double kMostSeconds = 0.01;
  const unsigned allocations_before = runner_.policy().views().changes();
  const Stopwatch stopwatch;
  std::size_t made = 0;
  for (; made + 2 <= calls.size() && stopwatch.seconds() < kMostSeconds; made += 2) {
    if (std::optional<CaseResult> failed = failure_of(calls[made])) return failed;
    if (std::optional<CaseResult> failed = failure_of(calls[made + 1])) return failed;
  }
  calls.resize(made);
  const Bytes after_first = read_kept_memory();
  for (const input::Input& call : calls) {
    if (std::optional<CaseResult> failed = failure_of(call)) return failed;
  }
  if (runner_.policy().views().changes() == allocations_before && read_kept_memory() != after_first)
    runner_.policy().stop_batching("its kept memory builds up from call to call, so its calls must run in a row");
  return std::nullopt;
}

std::optional<CaseResult> KeptMemoryWatch::failure_of(const input::Input& call) {
  CaseResult result = runner_.run_alone(runner_.first_runner(), input::Seed(call), runner_.first_run_options());
  if (result.error.empty() && !has_failure(result, runner_.target().name, runner_.devices().settings()))
    return std::nullopt;
  return result;
}

}  // namespace warpdiff::harness
