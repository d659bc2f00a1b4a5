// Which target gets a free worker, and on which GPU. It only decides, and knows nothing of processes or clocks.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace warpdiff::tool {

// Whether a target wants another worker, and how urgently.
struct Demand {
  bool wants_worker = false;
  bool is_unbatched = false;  // its workers wait for the GPU in every case, which slows all others there
  double rank = 0;            // the lowest rank goes first; of equal ranks, the earlier target
};

// A worker's place: indices of its target and its GPU.
struct WorkerSlot {
  std::size_t target = 0;
  std::size_t gpu = 0;

  bool operator==(const WorkerSlot&) const = default;
};

class Placement {
 public:
  // `gpus` is 0 if there are none to share out.
  Placement(std::size_t jobs, std::size_t gpus) : jobs_(jobs), gpus_(gpus) {}

  // How many workers such a target can have at once.
  std::size_t capacity(bool is_unbatched) const;

  // The slot for one more worker, if any. If an unbatched target is next and finds no GPU free, other targets are kept
  // off one GPU until it is free.
  std::optional<WorkerSlot> next(std::span<const Demand> demands, std::span<const WorkerSlot> taken) const;

  // The indices of the slots that must be given up, since a target has turned out to be unbatched.
  std::vector<std::size_t> surplus(std::span<const Demand> demands, std::span<const WorkerSlot> taken) const;

 private:
  std::size_t jobs_;
  std::size_t gpus_;
};

// A target's rank in a campaign without a budget. Work is in seconds of one worker. A target that keeps making progress
// gets about nine times the work of one that makes none, and no target starves.
double rank_by_progress(double work, double work_since_progress, std::size_t workers);

// A value of CUDA_VISIBLE_DEVICES for each of the `count` GPUs that CUDA finds under `visible`, which is empty if
// unset.
std::vector<std::string> name_gpus(const std::string& visible, std::size_t count);

}  // namespace warpdiff::tool
