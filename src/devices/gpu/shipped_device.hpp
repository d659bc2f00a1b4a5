#pragma once

#include "devices/gpu/case_streams.hpp"
#include "devices/gpu/gpu_device.hpp"
#include "devices/gpu/loaded_graphs.hpp"

namespace warpdiff::gpu {

// Runs the program as a plain test does: its own cubins, unchanged, on real streams and with their launch attributes.
//
// Its only check is the guard zones around allocations, which it reads whenever the GPU is known to be idle. While the
// program's work cannot overlap, it also waits after each launch, so that a finding names the very kernel. Once the
// work may overlap, it adds no wait to the program's own.
class ShippedDevice : public GpuDevice, public devices::RealStreams, public devices::RealGraphs {
 public:
  explicit ShippedDevice(Context& context) : GpuDevice(context), streams_(context) {}

  void begin_case() override;
  void end_case() override;
  void wait() override { take(WaitForDevice{}); }
  int call_library(StreamId stream, const devices::LibraryCall& call) override;
  devices::RealStreams* real_streams() override { return this; }

  void start(StreamId stream, const Command& command) override;
  void take(const StreamStep& step) override;
  bool is_over(const WaitForStream& wait) override { return streams_.is_over(wait); }
  bool is_over(const WaitForEvent& wait) override { return streams_.is_over(wait); }

  // For work that no command describes. `start` gives it to the driver. On kHost, it is complete when this returns.
  void start_driver_work(StreamId stream, const std::function<void(CUstream)>& start);

  void load_graph(std::uint64_t number, const devices::RealGraph& graph) override;
  void start_graph(StreamId stream, std::uint64_t number) override;
  void unload_graph(std::uint64_t number) override { graphs_.unload(number); }

 private:
  // The commands of kHost.
  void run(const Allocate& allocate) override;
  void run(const Free& free) override;
  void run(const Upload& upload) override;
  void run(const Download& download) override;
  void run(const Copy& copy) override;
  void run(const Fill& fill) override;
  void run(const Launch& launch) override;

  void start_on(StreamId stream, const Allocate& allocate);
  void start_on(StreamId stream, const Free& free);
  void start_on(StreamId stream, const Download& download);
  void start_on(StreamId stream, const Launch& launch);
  template <class Transfer>
  void start_on(StreamId stream, const Transfer& transfer);

  template <class Transfer>
  void run_for_host(const Transfer& transfer);
  CUstream own_stream();
  void finish_own_work();

  void guard(const devices::Allocation& allocation);
  void fill_guard_zones(const Extent& allocation);
  const std::uint8_t* read_guard_zones();
  void check_guard_zones(const Blame& blame);
  void hold_back(const Free& free);
  void release(const Free& free);
  bool may_be_busy() const { return !streams_.are_idle() || !context().started_kernels().is_empty(); }
  void on_idle();

  CaseStreams streams_;
  LoadedGraphs graphs_{context(), streams_};
  devices::Allocations guarded_;         // the allocations whose zones are filled, with those that are held back
  std::span<std::uint8_t> zone_copies_;  // pinned
  std::vector<Free> held_back_;          // freed, but perhaps still in use by work that has been started
  std::size_t held_back_bytes_ = 0;
  bool has_own_work_ = false;  // the pool's own stream may be busy
  bool is_in_case_ = false;
};

}  // namespace warpdiff::gpu
