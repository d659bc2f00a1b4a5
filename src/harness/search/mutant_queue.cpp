#include "harness/search/mutant_queue.hpp"

#include <algorithm>

namespace warpdiff::harness {

void MutantQueue::add(std::shared_ptr<Parent> parent, std::shared_ptr<const Parent> second_parent, std::uint64_t seed,
                      std::size_t quota) {
  parent->recent_cost /= 2;
  parent->recent_cases /= 2;
  entries_.push_back(
      {.parent = std::move(parent), .second_parent = std::move(second_parent), .random = Random(seed), .quota = quota});
}

input::Source* MutantQueue::next(std::size_t slot) {
  while (current_ < entries_.size() && has_used_quota(entries_[current_])) ++current_;
  if (current_ == entries_.size()) return nullptr;
  Entry& entry = entries_[current_];
  ++entry.mutants;
  if (slot == slots_.size()) slots_.push_back(std::make_unique<Slot>());
  if (entry.mutator_seed_uses_left == 0) {
    constexpr std::size_t kSeedsInQuota = 32;
    constexpr std::size_t kMostUsesOfSeed = 16;
    entry.mutator_seed_uses_left = std::clamp<std::size_t>(entry.quota / kSeedsInQuota, 1, kMostUsesOfSeed);
    entry.mutator_seed = entry.random.next();
  }
  --entry.mutator_seed_uses_left;
  Slot& taken = *slots_[slot];
  taken.parent = entry.parent.get();
  const bool has_second_parent = entry.second_parent != nullptr && !entry.second_parent->input.values.empty();
  return &taken.source.emplace(entry.parent->input, entry.random.next(),
                               has_second_parent ? &entry.second_parent->input : nullptr, entry.parent->operands,
                               entry.mutator_seed);
}

void MutantQueue::record_cost(std::size_t slot, std::uint64_t cost) {
  slots_[slot]->parent->recent_cost += static_cast<double>(cost);
  ++slots_[slot]->parent->recent_cases;
}

void MutantQueue::remove_started() {
  constexpr double kAveragedParents = 32;
  auto entry = entries_.begin();
  for (; entry != entries_.end() && entry->mutants > 0; ++entry)
    usual_cost_ += (entry->parent->recent_cost / entry->parent->recent_cases - usual_cost_) / kAveragedParents;
  entries_.erase(entries_.begin(), entry);
  current_ = 0;
}

bool MutantQueue::has_used_quota(const Entry& entry) const {
  constexpr std::size_t kLeastMutants = 4;
  constexpr std::size_t kMostQuotas = 32;
  if (entry.mutants < kLeastMutants) return false;
  const Parent& parent = *entry.parent;
  // The cost may be unknown: in a batch, all of a new parent's mutants start before the first has ended.
  if (parent.recent_cases < 1 || usual_cost_ == 0) return entry.mutants >= entry.quota;
  return entry.mutants >= kMostQuotas * entry.quota ||
         static_cast<double>(entry.mutants) * parent.recent_cost >=
             static_cast<double>(entry.quota) * usual_cost_ * parent.recent_cases;
}

}  // namespace warpdiff::harness
