#include "engine/runner.hpp"

#include "engine/host_coverage.hpp"

namespace warpdiff::engine {

CaseRuns Runner::run(const Target& target, std::span<input::Source* const> sources,
                     const runtime::RunOptions& options) {
  while (runs_.size() < sources.size()) runs_.push_back(std::make_unique<CaseRun>(make_device_(), suppressions_));
  parked_.clear();
  for (std::size_t index = 0; index < sources.size(); ++index) {
    runs_[index]->state().options = options;
    runs_[index]->start(target, *sources[index]);
    parked_.push_back(runs_[index].get());
  }
  in_flight_ = {runs_.data(), sources.size()};
  for (;;) {
    clear_host_counters();  // warpdiff's own code shares instantiated templates with the target
    std::erase_if(parked_, [](CaseRun* run) { return run->resume(); });
    if (parked_.empty()) return std::exchange(in_flight_, {});
    try {
      flush_();
    } catch (const Error& failure) {
      for (CaseRun* run : parked_) run->state().outcome.give_up(failure.what());
    }
  }
}

const CaseRun& Runner::run(const Target& target, input::Source& source, const runtime::RunOptions& options) {
  input::Source* const only = &source;
  return *run(target, std::span(&only, 1), options).front();
}

}  // namespace warpdiff::engine
