#pragma once

#include "engine/case_run.hpp"

namespace warpdiff::engine {

using CaseRuns = std::span<const std::unique_ptr<CaseRun>>;

// Runs cases side by side on devices of one kind. When all have parked, it has their recorded work done.
class Runner {
 public:
  using MakeDevice = std::function<std::unique_ptr<runtime::Device>()>;

  Runner(const Suppressions& suppressions, MakeDevice make_device, std::function<void()> flush = {})
      : suppressions_(suppressions), make_device_(std::move(make_device)), flush_(std::move(flush)) {}

  // The results are valid until the next call.
  CaseRuns run(const Target& target, std::span<input::Source* const> sources, const runtime::RunOptions& options = {});
  const CaseRun& run(const Target& target, input::Source& source, const runtime::RunOptions& options = {});

  // The cases of the call that is under way, in any runner, for the last words of a dying process.
  static CaseRuns in_flight() { return in_flight_; }

 private:
  static inline CaseRuns in_flight_;

  const Suppressions& suppressions_;
  MakeDevice make_device_;
  std::function<void()> flush_;
  std::vector<std::unique_ptr<CaseRun>> runs_;
  std::vector<CaseRun*> parked_;
};

}  // namespace warpdiff::engine
