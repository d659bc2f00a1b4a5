#pragma once

#include "devices/gpu/batch/pipeline.hpp"
#include "harness/run/batch_sizer.hpp"
#include "harness/run/case_run.hpp"

namespace warpdiff::harness {

// Gives a runner its inputs, and takes each case back when it has ended, in any order. Each running case is in a slot.
// Slots are numbered from 0 without gaps, and are used again.
class Feed {
 public:
  virtual ~Feed() = default;

  // The next input, or null if there is none. The source must last until the slot's case has been taken.
  virtual input::Source* next(std::size_t slot) = 0;
  virtual void take(std::size_t slot, const CaseRun& run) = 0;
};

// Runs cases side by side on devices of one kind. When all cases of a batch have parked, it sends their commands to the
// GPU, and meanwhile runs the host code of another batch. When a case ends, its slot takes the next input at once,
// while the slot's memory is still in the cache.
class Runner {
 public:
  using MakeDevice = std::function<std::unique_ptr<devices::Device>()>;
  using GetPipeline = std::function<batch::Pipeline&()>;

  // Only devices that park their cases have a pipeline. `observer` may be null.
  Runner(const Settings& settings, MakeDevice make_device, GetPipeline get_pipeline = {},
         CaseObserver* observer = nullptr)
      : settings_(settings),
        make_device_(std::move(make_device)),
        get_pipeline_(std::move(get_pipeline)),
        observer_(observer) {}

  // With a `batch_size` of 1, each case ends before the next starts.
  BatchCounts run(const Target& target, Feed& feed, std::size_t batch_size, const devices::RunOptions& options);

  // Runs one case. What it returns is valid until the next call.
  const CaseRun& run(const Target& target, input::Source& source, const devices::RunOptions& options = {});

 private:
  class BatchScheduler;

  const Settings& settings_;
  MakeDevice make_device_;
  GetPipeline get_pipeline_;
  CaseObserver* observer_;
  HostCoverageFilter host_filter_;
  std::vector<std::unique_ptr<CaseRun>> runs_;  // by slot
};

}  // namespace warpdiff::harness
