#pragma once

#include "devices/gpu/batch/pipeline.hpp"
#include "harness/run/batch_sizer.hpp"
#include "harness/run/case_run.hpp"

namespace warpdiff::harness {

// Gives a runner its cases, and takes them back in any order. A slot holds one case at a time, and slots are numbered
// from 0 without gaps.
class Feed {
 public:
  virtual ~Feed() = default;

  // Null once there is no more. The source must last until the slot's case has been taken.
  virtual input::Source* next(std::size_t slot) = 0;
  virtual void take(std::size_t slot, const CaseRun& run) = 0;
};

// Runs cases side by side on devices of one kind. When a batch of them has parked, it starts their recorded work, and
// turns to another batch meanwhile. A fiber whose case ends takes the next at once, while its memory is in the cache.
class Runner {
 public:
  using MakeDevice = std::function<std::unique_ptr<devices::Device>()>;
  using GetPipeline = std::function<batch::Pipeline&()>;

  // Only devices that park their cases have a pipeline. `observer` may be null.
  Runner(const protocol::Settings& settings, MakeDevice make_device, GetPipeline get_pipeline = {},
         CaseObserver* observer = nullptr)
      : settings_(settings),
        make_device_(std::move(make_device)),
        get_pipeline_(std::move(get_pipeline)),
        observer_(observer) {}

  // With a `batch_size` of 1, each case ends before the next starts.
  BatchCounts run(const Target& target, Feed& feed, std::size_t batch_size, const devices::RunOptions& options);

  // The result is valid until the next call.
  const CaseRun& run(const Target& target, input::Source& source, const devices::RunOptions& options = {});

 private:
  class BatchScheduler;

  const protocol::Settings& settings_;
  MakeDevice make_device_;
  GetPipeline get_pipeline_;
  CaseObserver* observer_;
  std::vector<std::unique_ptr<CaseRun>> runs_;  // by slot
};

}  // namespace warpdiff::harness
