#pragma once

#include "devices/sim/options.hpp"
#include "harness/run/fresh_processes.hpp"
#include "harness/run/runner.hpp"

namespace warpdiff::harness {

// Shows the user one line.
using Notify = std::function<void(const std::string&)>;

// A runner for each way to run a case. A process has one, and keeps it to its end.
class Devices {
 public:
  // Throws an Error if the settings ask for a GPU and there is none.
  // `program` is as for FreshProcesses.
  Devices(const Settings& settings, Notify notify, std::string program = {});

  const Settings& settings() const { return settings_; }
  void notify(const std::string& text) const { notify_(text); }

  DeviceKind kind() const { return has_gpu() ? DeviceKind::gpu : DeviceKind::sim; }
  bool has_gpu() const { return gpu_ != nullptr; }
  gpu::Context& gpu() const { return *gpu_; }

  devices::EdgesByKernel& edges() { return edges_; }

  Runner& simulator() { return simulator_; }
  Runner& shipped() { return shipped_; }
  Runner& instrumented() { return instrumented_; }

  FreshProcesses& fresh_processes();

  // Whether the simulator would tell this seed's case another number of multiprocessors than the other cases of this
  // process are told. It then needs a fresh process, since programs keep that number in static variables.
  bool needs_other_multiprocessors(const input::Seed& seed) const;

  // Whether a case of any target has left something in this process that a later case might use.
  bool may_hold_state() const { return may_hold_state_; }
  void note_state() { may_hold_state_ = true; }

  // These two are for a caller that makes a runner of its own.
  sim::Options simulator_options() const {
    return {.architecture = has_gpu() ? gpu_->architecture() : settings_.sim_architecture,
            .max_iterations = settings_.max_iterations,
            .limits = settings_.limits,
            .editor = editor_};
  }
  batch::Pipeline& pipeline();

  // Call it before any case runs. The editor must live as long as this object.
  void edit_simulated_kernels_with(sim::KernelEditor& editor) { editor_ = &editor; }

 private:
  Settings settings_;
  Notify notify_;
  std::string program_;
  std::optional<FreshProcesses> fresh_processes_;
  bool may_hold_state_ = false;
  sim::KernelEditor* editor_ = nullptr;
  devices::EdgesByKernel edges_;
  std::unique_ptr<gpu::Context> gpu_;
  std::unique_ptr<batch::Pipeline> pipeline_;
  Runner simulator_;
  Runner shipped_;
  Runner instrumented_;
};

}  // namespace warpdiff::harness
