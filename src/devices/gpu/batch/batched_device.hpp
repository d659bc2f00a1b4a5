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

  void write(Address to, ByteView from) override;
  void read(std::span<std::uint8_t> to, Address from) override;
  void copy(Address to, Address from, std::size_t size) override;
  void fill(Address to, std::uint8_t byte, std::size_t size) override;

  void launch(const Launch& launch) override;
  void synchronize() override;

  void* real_runtime_function(const char* name) override;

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

  bool is_direct() const { return context().uses_real_runtime() || !state().outcome.unbatchable.empty(); }
  const FusedKernel* twin_for(const Launch& launch);
  void record_instrumented(const FusedKernel& kernel, const Launch& launch);
  void record_shipped(const FusedKernel& kernel, const Launch& launch);
  std::span<const Bound> bounds() const;
  bool prepare_move(std::size_t size);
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
