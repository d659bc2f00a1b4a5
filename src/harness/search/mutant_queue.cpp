#include "harness/search/mutant_queue.hpp"

#include <algorithm>

namespace warpdiff::harness {

void MutantQueue::add(std::shared_ptr<Parent> parent, std::shared_ptr<const Parent> mate, std::uint64_t seed,
                      std::size_t share) {
  parent->recent_work /= 2;
  parent->recent_cases /= 2;
  turns_.push_back({std::move(parent), std::move(mate), Random(seed), share});
}

input::Source* MutantQueue::next(std::size_t slot) {
  while (current_ < turns_.size() && is_over(turns_[current_])) ++current_;
  if (current_ == turns_.size()) return nullptr;
  Turn& turn = turns_[current_];
  ++turn.cases;
  if (slot == slots_.size()) slots_.push_back(std::make_unique<Slot>());
  if (turn.left_in_style-- == 0) {
    constexpr std::size_t kStylesInShare = 32;
    constexpr std::size_t kMostOfAStyle = 16;
    turn.left_in_style = std::clamp<std::size_t>(turn.share / kStylesInShare, 1, kMostOfAStyle) - 1;
    turn.style = turn.random.next();
  }
  Slot& taken = *slots_[slot];
  taken.parent = turn.parent.get();
  const bool has_mate = turn.mate != nullptr && !turn.mate->input.values.empty();
  return &taken.source.emplace(turn.parent->input, turn.random.next(), has_mate ? &turn.mate->input : nullptr,
                               turn.parent->operands, turn.style);
}

void MutantQueue::charge(std::size_t slot, std::uint64_t work) {
  slots_[slot]->parent->recent_work += static_cast<double>(work);
  ++slots_[slot]->parent->recent_cases;
}

void MutantQueue::forget_begun() {
  constexpr double kMemory = 32;
  auto turn = turns_.begin();
  for (; turn != turns_.end() && turn->cases > 0; ++turn)
    usual_work_ += (turn->parent->recent_work / turn->parent->recent_cases - usual_work_) / kMemory;
  turns_.erase(turns_.begin(), turn);
  current_ = 0;
}

bool MutantQueue::is_over(const Turn& turn) const {
  constexpr std::size_t kLeastCases = 4;
  constexpr std::size_t kMostShares = 32;
  if (turn.cases < kLeastCases) return false;
  const Parent& parent = *turn.parent;
  // In a batch, a parent's first mutants end only after its turn.
  if (parent.recent_cases < 1 || usual_work_ == 0) return turn.cases >= turn.share;
  return turn.cases >= kMostShares * turn.share ||
         static_cast<double>(turn.cases) * parent.recent_work >=
             static_cast<double>(turn.share) * usual_work_ * parent.recent_cases;
}

}  // namespace warpdiff::harness
