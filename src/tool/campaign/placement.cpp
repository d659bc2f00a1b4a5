#include "tool/campaign/placement.hpp"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <sstream>

namespace warpdiff::tool {

std::size_t Placement::capacity(bool is_unbatched) const {
  return is_unbatched && gpus_ != 0 ? std::min(jobs_, gpus_) : jobs_;
}

std::optional<WorkerSlot> Placement::next(std::span<const Demand> demands, std::span<const WorkerSlot> taken) const {
  constexpr std::size_t kClosed = SIZE_MAX;
  if (taken.size() >= jobs_) return std::nullopt;
  std::vector<std::size_t> loads(gpus_);
  for (const WorkerSlot& slot : taken) {
    if (gpus_ == 0 || loads[slot.gpu] == kClosed) continue;
    loads[slot.gpu] = demands[slot.target].is_unbatched ? kClosed : loads[slot.gpu] + 1;
  }
  std::vector<std::size_t> order(demands.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](std::size_t a, std::size_t b) { return demands[a].rank < demands[b].rank; });
  for (const std::size_t target : order) {
    if (!demands[target].wants_worker) continue;
    if (gpus_ == 0) return WorkerSlot{.target = target};
    const auto least = std::min_element(loads.begin(), loads.end());
    if (*least == kClosed) break;
    if (*least == 0 || !demands[target].is_unbatched)
      return WorkerSlot{.target = target, .gpu = static_cast<std::size_t>(least - loads.begin())};
    if (std::none_of(taken.begin(), taken.end(), [&](const WorkerSlot& slot) { return slot.target == target; }))
      *least = kClosed;
  }
  return std::nullopt;
}

std::vector<std::size_t> Placement::surplus(std::span<const Demand> demands, std::span<const WorkerSlot> taken) const {
  if (gpus_ == 0) return {};
  std::vector<std::optional<std::size_t>> owners(gpus_);
  for (std::size_t index = 0; index < taken.size(); ++index) {
    if (demands[taken[index].target].is_unbatched && !owners[taken[index].gpu]) owners[taken[index].gpu] = index;
  }
  std::vector<std::size_t> indices;
  for (std::size_t index = 0; index < taken.size(); ++index) {
    if (owners[taken[index].gpu].value_or(index) != index) indices.push_back(index);
  }
  return indices;
}

double rank_by_progress(double work, double work_since_progress, std::size_t workers) {
  constexpr double kWorkAhead = 2;  // counted for each worker that the target has, so that equal targets share
  return work_since_progress + work / 8 + kWorkAhead * static_cast<double>(workers);
}

// CUDA numbers the devices in the order of the list, and ignores all from the first that is invalid.
std::vector<std::string> name_gpus(const std::string& visible, std::size_t count) {
  std::vector<std::string> names;
  std::istringstream list(visible);
  for (std::string name; names.size() < count;)
    names.push_back(std::getline(list, name, ',') ? name : std::to_string(names.size()));
  return names;
}

}  // namespace warpdiff::tool
