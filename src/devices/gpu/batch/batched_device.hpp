#pragma once

#include "devices/gpu/batch/pipeline.hpp"
#include "devices/gpu/gpu_device.hpp"

namespace warpdiff::batch {

// The device of one case in a batch. It records the case's commands into the current batch. When the case needs a
// result, the device parks it: the case is suspended, and others run, until the GPU has finished that batch. A command
// that cannot be recorded goes straight to the driver. Either way, commands run in order on the legacy stream.
class BatchedDevice : public gpu::GpuDevice {
 public:
  // `park_case` returns once the GPU has finished the current batch, and that batch is current again.
  BatchedDevice(Pipeline& pipeline, void (*park_case)())
      : GpuDevice(pipeline.context()), pipeline_(pipeline), park_(park_case), views_(pipeline.views().add_slot()) {}

  void begin_case() override;
  void end_case() override;
  Address address_of(const ptx::Symbol& symbol) override;

  void wait() override;
  int call_library(StreamId stream, const devices::LibraryCall& call) override;

  // For a parked case that is about to go on: prefetches what this object points to, and it will use first.
  void prefetch() const;

 private:
  struct PendingLaunch {
    const InstrumentedKernel* kernel;
    Launch launch;
    Batch::Output results;
  };

  struct PendingGuardZone {
    Launch launch;
    Extent allocation;
    Address zone;
    Batch::Output contents;
  };

  // Whether commands go straight to the driver, as they do once the case is known to need its shipped code.
  bool is_direct() const { return real_cuda()->has_forwarded() || state().result.obstacles.needs_shipped_code; }

  bool has_views() const { return state().options.has_views; }
  // The address at which the case's commands find the bytes that the program knows by that address.
  Address locate(Address address) const { return has_views() ? views_.locate(address, state().allocations) : address; }

  using GpuDevice::run;
  void run(const Free& free) override;
  void run(const Upload& upload) override;
  void run(const Download& download) override;
  void run(const Copy& copy) override;
  void run(const Fill& fill) override;
  void run(const Launch& launch) override;

  template <class Transfer>
  void record_or_run(const Transfer& transfer, std::size_t size);
  void prepare_for_driver();
  void run_in_driver(const Upload& upload);
  void run_in_driver(const Download& download);
  void run_in_driver(const Copy& copy);
  void run_in_driver(const Fill& fill);
  void run_in_driver(const Launch& launch);
  void check_guard_zone(const Launch& launch, const Extent& allocation, Address zone, const std::uint8_t* contents);
  const InstrumentedKernel* instrumented_kernel_for(const Launch& launch, std::optional<std::string>& why_not);
  void run_uninstrumented(const Launch& launch, const std::optional<std::string>& why);
  void note_variables_of(const InstrumentedKernel& kernel);
  void record_instrumented(const InstrumentedKernel& kernel, const Launch& launch);
  void record_shipped(const InstrumentedKernel& kernel, const Launch& launch);
  Batch::Bounds bounds();
  bool can_record_transfer(std::size_t size) const;
  Batch& batch_with_room();
  bool park();

  Pipeline& pipeline_;
  void (*park_)();
  Views& views_;
  std::vector<PendingLaunch> launches_;
  std::vector<PendingGuardZone> guard_zones_;
  std::optional<Batch::Cursor> cursor_;  // set while the case has commands in the current batch
  // Then no copy is recorded, unless the case has views, since only the driver can write __constant__ memory.
  bool host_uses_variables_ = false;
  bool has_driver_work_ = false;    // a copy or fill that went straight to the driver may be unfinished
  bool has_damaged_views_ = false;  // the last case that used them failed, and may have left anything there
};

}  // namespace warpdiff::batch
