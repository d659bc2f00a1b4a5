// Decides how a target's cases run, and what counts as found. On a GPU the shipped binary is the truth for results, the
// instrumented one for faults, and the simulator adds what hardware passes in silence.
#pragma once

#include "engine/devices.hpp"
#include "engine/examination.hpp"
#include "input/seed.hpp"

namespace warpdiff::engine {

class Judge {
 public:
  enum class Depth : std::uint8_t {
    hasty,  // on the chosen device, and any long loop counts as a hang
    chosen_device,
    with_simulator,
  };

  Judge(Devices& devices, const Target& target);

  const protocol::Settings& settings() const { return devices_.settings(); }
  const Target& target() const { return target_; }

  // Runs one input alone. What it finds is confirmed.
  Examination examine(const input::Seed& seed, Depth depth = Depth::with_simulator);

  // Runs cases as quickly as the target allows. Give it at most `batch_size()`.
  CaseRuns screen(std::span<input::Source* const> sources);
  std::size_t batch_size() const { return batch_size_; }

  // Whether what `screen` finds needs no confirming.
  bool screening_is_final() const { return !devices_.has_gpu() || as_shipped_; }

  // For a case from `screen` whose verdict is final. On the simulator, it finds out whether poison matters.
  void settle(Examination& examination);

  // For a case that failed in `screen`, in a batch of that size.
  Examination confirm(Examination suspect, std::size_t batch_size);

  // What the case's comparisons compare: on the host, and on the device if the simulator can run it.
  std::vector<input::Operands> trace(const Examination& examination);

  void stop_batching(std::string_view why);

 private:
  Runner& main_runner() const;
  Examination run_alone(Runner& runner, const input::Seed& seed, const runtime::RunOptions& options = {});
  runtime::RunOptions screening_options() const;
  void confirm_hang(Examination& examination);
  bool can_simulate(const Examination& examination);
  void learn_from(const runtime::Outcome& outcome);
  void complete(Examination& instrumented, Depth depth, bool is_suspect);
  void confirm_as_shipped(Verdict& verdict, bool is_suspect);
  void cross_check(Examination& examination);

  Devices& devices_;
  const Target& target_;
  bool as_shipped_;
  bool may_batch_;
  bool may_cross_check_;
  std::size_t batch_size_ = 1;  // the first case runs alone, and so do the static initialisers that it meets
  unsigned unconfirmed_ = 0;    // failures of instrumented code that the shipped code did not repeat
  std::uint32_t gpu_iterations_ = 1 << 15;  // a GPU thread takes seconds to reach the real limit
  bool has_skipped_cross_check_ = false;
};

}  // namespace warpdiff::engine
