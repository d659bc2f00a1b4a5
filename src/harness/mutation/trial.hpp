#pragma once

#include "harness/mutation/mutant_planter.hpp"
#include "harness/worker/emit.hpp"

namespace warpdiff::harness {

// The simulator of a process that runs trials. Its forks inherit what it has loaded and decoded.
struct TrialDevices {
  explicit TrialDevices(const Settings& settings) : devices(settings, [](const std::string& /*note*/) {}) {
    devices.edit_simulated_kernels_with(planter);
  }

  MutantPlanter planter;
  Devices devices;
};

// Runs the job's inputs on the unchanged kernels, and ignores their results. It starts no thread.
void warm_up(const protocol::TrialJob& job, TrialDevices& trial_devices);

// Emits the job's events, up to its TrialFinished, and ends the process.
[[noreturn]] void run_trial(const protocol::TrialJob& job, TrialDevices& trial_devices, const Emit& emit);

}  // namespace warpdiff::harness
