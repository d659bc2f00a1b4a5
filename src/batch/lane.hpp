#pragma once

#include "batch/batch.hpp"
#include "gpu/shipped_device.hpp"

namespace warpdiff::batch {

// One case's view of a batch. It records work, and parks the case when it needs a result. What a batch cannot do, it
// does directly, as the shipped device would.
class Lane : public gpu::ShippedDevice {
 public:
  // `park_case` returns once the batch has been flushed.
  Lane(Batch& batch, void (*park_case)()) : ShippedDevice(batch.context()), batch_(batch), park_(park_case) {}

  void begin_case() override;
  Address address_of(const runtime::Symbol& symbol) override;

  void write(Address to, ByteView from) override;
  void read(std::span<std::uint8_t> to, Address from) override;
  void copy(Address to, Address from, std::size_t size) override;
  void fill(Address to, std::uint8_t byte, std::size_t size) override;

  void launch(const runtime::Launch& launch) override;
  void synchronize() override;

  void* real_runtime_function(const char* name) override;

 private:
  bool is_as_shipped() const { return uses_real_runtime() || !state().outcome.unbatchable.empty(); }
  bool prepare_move(std::size_t size);
  void make_room();
  void park();

  Batch& batch_;
  void (*park_)();
  std::optional<Batch::Cursor> cursor_;  // set while work is pending
  bool names_symbols_ = false;           // __constant__ memory is for the driver to write
};

}  // namespace warpdiff::batch
