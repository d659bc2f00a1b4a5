// The search, as libFuzzer drives it. libFuzzer keeps the corpus and picks the parent to mutate. A mutant's values
// exist only once the target has drawn them, so cases run inside the custom mutator, a batch at a time. The mutator
// returns a case that is worth keeping, and the test callback then only gives libFuzzer that case's coverage.
#pragma once

#include "harness/search/search.hpp"

namespace warpdiff::harness {

// Without a running FuzzLoop, libFuzzer can only print its help.
int run_libfuzzer(std::vector<std::string> arguments);

class FuzzLoop {
 public:
  explicit FuzzLoop(const Limits& limits) : limits_(limits) {}
  virtual ~FuzzLoop() = default;

  // `arguments` start with the program's name. libFuzzer usually exits instead of returning.
  int run(std::vector<std::string> arguments, bool is_searching);

  // For libFuzzer's hooks.
  std::size_t mutate(std::span<std::uint8_t> buffer, std::size_t size, unsigned seed);
  void test_one(ByteView data);

 protected:
  // This is first called when a case is about to run, since a process that only starts others must not start CUDA.
  virtual Search& search() = 0;

  // Inputs to run before any mutant. By default, those that have been queued.
  virtual std::optional<input::Seed> next_seed();
  virtual CaseResult run_next_seed(const input::Seed& seed) { return search().run_seed(seed, is_searching_); }
  void queue_first_inputs(const Target& target) {
    for (const std::string& json : target.examples) queued_.push_back(input::Seed::example(json, queued_.size() + 1));
    queued_.emplace_front(input::Input{});  // the simplest
  }

  // Queues the inputs that a dying process left in `folder`, which is then removed, and stops batching.
  void queue_suspects(const std::string& folder, CaseChecker& checker);

  // May label an input before libFuzzer gets it.
  virtual void before_handing_over(CaseResult& /*result*/) {}

  // Turns a file that libFuzzer has read into an input. An empty return value skips the file.
  virtual std::optional<input::Seed> interpret(ByteView data) = 0;

  // Called within libFuzzer's callback, so that an abort makes libFuzzer save the input. `seed` is null unless the
  // input is a file that libFuzzer read.
  virtual void on_result(const CaseResult& result, const input::Seed* seed) = 0;

  // Called for each case that libFuzzer is told of, after `on_result`, with the hits that guide the search.
  virtual void on_coverage(const CaseResult& /*result*/) {}

  // Called before each batch of mutants.
  virtual void before_mutating() {}

  // Ends the process, after `report_error`.
  [[noreturn]] void fail(const std::string& why);
  virtual void report_error(const std::string& why) = 0;

 private:
  std::uint64_t key_of_parent(ByteView data);

  Limits limits_;
  std::deque<input::Seed> queued_;
  bool is_searching_ = false;
  bool has_mutated_ = false;  // the next callback is for what `mutate` returned
  std::optional<CaseResult> handed_over_;
  std::unordered_map<std::uint64_t, input::Input>
      converted_;  // the values that each raw or JSON file of the corpus drew
};

}  // namespace warpdiff::harness
