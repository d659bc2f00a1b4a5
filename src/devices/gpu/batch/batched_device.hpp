#pragma once

#include "devices/gpu/batch/pipeline.hpp"
#include "devices/gpu/shipped_device.hpp"

namespace warpdiff::batch {

// One case's view of a batch. It records work, and parks the case when it needs a result. What a batch cannot do, it
// does directly, as the shipped device would.
class BatchedDevice : public gpu::ShippedDevice {
 public:
  // `park_case` returns once the current batch's work is done, and that batch is current again.
  BatchedDevice(Pipeline& pipeline, void (*park_case)())
      : ShippedDevice(pipeline.context()), pipeline_(pipeline), park_(park_case) {}

  void begin_case() override;
  Address address_of(const ptx::Symbol& symbol) override;

  void submit(StreamId stream, const Command& command) override;
  void wait(StreamId stream) override;

 private:
  struct PendingLaunch {
    const FusedKernel* kernel;
    Launch launch;
    Batch::Result results;
  };

  struct PendingGuardZone {
    Launch launch;
    Extent allocation;
    Address zone;
    Batch::Result contents;
  };

  // Whether commands go straight to the driver, as they do once the case is known to need its shipped code.
  bool is_direct() const { return real_cuda()->has_forwarded() || state().result.obstacles.needs_shipped_code; }

  template <class Transfer>
  void record_or_run(const Transfer& transfer, std::size_t size);
  void record_or_run(const Download& download);
  void record_or_run(const Launch& launch);
  const FusedKernel* twin_for(const Launch& launch);
  void record_instrumented(const FusedKernel& kernel, const Launch& launch);
  void record_shipped(const FusedKernel& kernel, const Launch& launch);
  std::span<const Bound> bounds();
  bool can_record_transfer(std::size_t size) const;
  Batch& batch_with_room();
  bool park();

  Pipeline& pipeline_;
  void (*park_)();
  std::vector<PendingLaunch> launches_;
  std::vector<PendingGuardZone> guard_zones_;
  std::optional<Batch::Cursor> cursor_;  // set while work is pending
  bool names_symbols_ = false;           // __constant__ memory is for the driver to write
};

}  // namespace warpdiff::batch
