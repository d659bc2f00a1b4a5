#include "harness/libfuzzer/fuzz_loop.hpp"

#include <unistd.h>

#include <atomic>

#include "harness/run/host_coverage.hpp"
#include "harness/worker/emit.hpp"
#include "input/format/file_format.hpp"
#include "support/text.hpp"

namespace warpdiff::harness {
namespace {

// libFuzzer zeroes these counters before each callback, and reads them after it. The last counter says only that
// something ran, since libFuzzer gives up on a corpus without features.
alignas(64) __attribute__((
    used, section("__libfuzzer_extra_counters"))) std::array<std::uint8_t, ptx::kDeviceSlots + 64> device_counters;

FuzzLoop* active_loop = nullptr;

void publish(const CaseResult& result) {
  // Mutants of a hang are mostly hangs, and each takes seconds.
  if (result.hang() != nullptr) return;
  for (const auto& [slot, count] : result.coverage.device_hits) {
    device_counters[slot] = std::max(device_counters[slot], device_counter_value(count));
  }
  device_counters[ptx::kDeviceSlots + tolerance_level(result.coverage.tolerance_share)] = 1;
  const std::span<std::uint8_t> host = host_counters();
  for (const auto& [slot, count] : result.coverage.host_hits) host[slot] = std::max<std::uint32_t>(host[slot], count);
}

// What libFuzzer runs before any real input.
bool is_placeholder(ByteView data) { return data.empty() || as_text(data) == "\n"; }

}  // namespace
}  // namespace warpdiff::harness

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {

int LLVMFuzzerRunDriver(int* argc, char*** argv, int (*callback)(const std::uint8_t*, std::size_t));

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  warpdiff::harness::active_loop->test_one({data, size});
  return 0;
}

std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t capacity, unsigned seed) {
  return warpdiff::harness::active_loop->mutate({data, capacity}, size, seed);
}

// libFuzzer takes these from a sanitizer's runtime, and warns if there is none. One that is linked overrides them.
__attribute__((weak)) int __sanitizer_acquire_crash_state() {
  static std::atomic<bool> is_taken = false;
  return is_taken.exchange(true) ? 0 : 1;
}
__attribute__((weak)) void __sanitizer_print_stack_trace() {}  // warpdiff's report has the stack
__attribute__((weak)) void __sanitizer_set_death_callback(void (* /*callback*/)()) {}  // only a sanitizer would call it

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace warpdiff::harness {

int run_libfuzzer(std::vector<std::string> arguments) {
  std::vector<char*> pointers;
  pointers.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) pointers.push_back(argument.data());
  pointers.push_back(nullptr);
  int count = static_cast<int>(arguments.size());
  char** first = pointers.data();
  return LLVMFuzzerRunDriver(&count, &first, LLVMFuzzerTestOneInput);
}

int FuzzLoop::run(std::vector<std::string> arguments, bool is_searching) {
  active_loop = this;
  is_searching_ = is_searching;
  // libFuzzer's entropic schedule learns from the features of every run, and nearly all runs here report none. A chain
  // of mutations would gain nothing either, since most calls of the mutator return the parent unchanged.
  arguments.insert(arguments.begin() + 1, {"-entropic=0", "-mutate_depth=1"});
  const auto end_of_flags = std::find(arguments.begin(), arguments.end(), "-ignore_remaining_args=1");
  arguments.insert(end_of_flags, fmt::format("-max_len={}", limits_[kMaxInputSize]));
  return run_libfuzzer(std::move(arguments));
}

std::size_t FuzzLoop::mutate(std::span<std::uint8_t> buffer, std::size_t size, unsigned seed) try {
  has_mutated_ = true;
  Search& searcher = search();
  if (const std::optional<input::Seed> next = next_seed()) {
    handed_over_ = run_next_seed(*next);
  } else {
    before_mutating();
    searcher.queue_mutants_of(key_of_parent(buffer.first(size)), seed);
    handed_over_ = searcher.take_interesting();
  }
  if (!handed_over_) return size;
  before_handing_over(*handed_over_);
  const Bytes encoded = input::encode(handed_over_->input);
  if (encoded.size() > buffer.size())
    refuse_past(limits_, kMaxInputSize, "a case's input has " + count_of(encoded.size(), "byte"));
  std::copy(encoded.begin(), encoded.end(), buffer.begin());
  return encoded.size();
} catch (const Error& failure) {
  fail(failure.what());
}

void FuzzLoop::test_one(ByteView data) try {
  std::optional<CaseResult> result = std::exchange(handed_over_, std::nullopt);
  std::optional<input::Seed> seed;
  if (!has_mutated_ && !(is_searching_ && is_placeholder(data))) seed = interpret(data);
  has_mutated_ = false;
  if (seed) {
    result = search().run_seed(*seed, is_searching_);
    if (seed->form() != input::Seed::Form::saved) converted_[stable_hash(data)] = result->input;
  }
  if (result) {
    on_result(*result, seed ? &*seed : nullptr);
    if (is_searching_) search().add_parent(*result, stable_hash(data));
    if (is_searching_ && !search().uses(Guide::device_coverage)) result->coverage.device_hits.clear();
    on_coverage(*result);
  }
  clear_host_counters();
  device_counters.back() = 1;
  if (result) publish(*result);
} catch (const Error& failure) {
  fail(failure.what());
}

void FuzzLoop::fail(const std::string& why) {
  report_error(why);
  end_process(kExitError);
}

std::uint64_t FuzzLoop::key_of_parent(ByteView data) {
  const std::uint64_t key = stable_hash(data);
  if (!search().lacks_parent(key)) return key;
  input::Input parent;
  try {
    const auto converted = converted_.find(key);
    parent = converted != converted_.end() ? converted->second : input::decode(data);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a placeholder or a skipped file, so mutants start afresh
  }
  search().keep_parent(key, std::move(parent));
  return key;
}

std::optional<input::Seed> FuzzLoop::next_seed() {
  if (queued_.empty()) return std::nullopt;
  std::optional<input::Seed> next = std::move(queued_.front());
  queued_.pop_front();
  return next;
}

void FuzzLoop::queue_suspects(const std::string& folder, CaseChecker& checker) {
  for (const fs::path& file : list_files(folder)) {
    queued_.push_back(input::Seed::load(file, limits_));
    unlink(file.c_str());
  }
  rmdir(folder.c_str());
  checker.stop_batching("a batch ended its process, so its cases now run one at a time");
}

}  // namespace warpdiff::harness
