// Decides how a target's cases run, and what counts as found. On a GPU the shipped binary is the truth for results, the
// instrumented one for faults, and the simulator adds what hardware passes in silence.
#pragma once

#include "harness/confirm/examination.hpp"
#include "harness/run/devices.hpp"
#include "input/format/seed.hpp"

namespace warpdiff::harness {

class CaseChecker {
 public:
  enum class Depth : std::uint8_t {
    hasty,  // on the chosen device, and any long loop counts as a hang
    chosen_device,
    with_simulator,
    for_study,  // and the simulator's run, if there is one, records the operands of comparisons
  };

  CaseChecker(Devices& devices, const Target& target);

  const protocol::Settings& settings() const { return devices_.settings(); }
  const Target& target() const { return target_; }

  // Runs one input alone. What it finds is confirmed.
  Examination run_checked(const input::Seed& seed, Depth depth = Depth::with_simulator);

  // The same verdicts as `run_checked` gives, in order. Those that pass in a batch are spared their runs alone on the
  // GPU.
  void run_all_checked(std::span<const input::Seed> seeds, const std::function<void(const Examination&)>& receive);

  // Runs cases as quickly as the target allows. It may stop before the feed has ended.
  void screen(Feed& feed);
  std::size_t batch_size() const { return batch_size_; }

  // False on the simulator, and once the target has turned out to need the GPU to itself.
  bool is_batched() const { return may_batch_; }

  // Whether what `screen` finds needs no confirming.
  bool screening_is_final() const { return !devices_.has_gpu() || as_shipped_; }

  // For a case from `screen` whose verdict is final. On the simulator, it finds out whether poison matters.
  void settle(Examination& examination);

  // For a case that failed in `screen`.
  Examination confirm(Examination suspect, bool was_alone);

  // What the case's comparisons compare: on the host, and on the device if the simulator can run it.
  std::vector<input::Operands> trace(const Examination& examination);

  void stop_batching(std::string_view why);

 private:
  class LearningFeed;

  Runner& main_runner() const;
  void adapt_batch_size(const Runner::Effort& effort, double seconds);
  void keep_passing(std::span<const input::Seed> seeds, std::vector<std::optional<Examination>>& passed,
                    bool runs_shipped_code);
  Examination run_alone(Runner& runner, const input::Seed& seed, const devices::RunOptions& options = {});
  devices::RunOptions screening_options() const;
  void confirm_hang(Examination& examination);
  bool simulator_is_faithful() const {
    return may_cross_check_ && devices_.gpu().persistent_allocations().all().empty();
  }
  void stop_cross_checking(std::string_view why);
  bool can_simulate(const Examination& examination);
  void learn_from(const Outcome& outcome);
  void complete(Examination& instrumented, Depth depth, bool is_suspect);
  void confirm_as_shipped(Verdict& verdict, bool is_suspect);
  bool cross_check(Examination& examination, bool traces);

  Devices& devices_;
  const Target& target_;
  bool as_shipped_;
  bool may_batch_;
  bool may_cross_check_;
  std::size_t batch_size_ = 1;  // the first case runs alone, and so do the static initialisers that it meets
  unsigned unconfirmed_ = 0;    // failures of instrumented code that the shipped code did not repeat
  std::uint32_t gpu_iterations_ = 1 << 15;  // a GPU thread takes seconds to reach the real limit
  bool has_skipped_cross_check_ = false;
  bool has_named_survivors_ = false;
};

}  // namespace warpdiff::harness
