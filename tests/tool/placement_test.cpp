#include "tool/campaign/placement.hpp"

#include <gtest/gtest.h>

#include <array>

namespace warpdiff::tool {
namespace {

using Demands = std::vector<Demand>;
using Slots = std::vector<WorkerSlot>;
using Indices = std::vector<std::size_t>;

constexpr Demand kBatched{.wants_worker = true};
constexpr Demand kUnbatched{.wants_worker = true, .is_unbatched = true};
constexpr Demand kWantsNone{};

Slots fill(const Placement& placement, const Demands& demands, Slots taken = {}) {
  while (const std::optional<WorkerSlot> slot = placement.next(demands, taken)) taken.push_back(*slot);
  return taken;
}

TEST(Placement, TheFirstOfEqualsGetsEveryWorker) {
  EXPECT_EQ(fill({3, 0}, {kWantsNone, kBatched, kBatched}), (Slots{{1}, {1}, {1}}));
  EXPECT_EQ(fill({3, 0}, {kWantsNone}), Slots{});
}

TEST(Placement, WithoutAGpuBatchingDoesNotMatter) {
  const Placement placement(2, 0);
  const Slots slots = fill(placement, {kUnbatched});
  EXPECT_EQ(slots.size(), 2);
  EXPECT_EQ(placement.surplus(Demands{kUnbatched}, slots), Indices{});
  EXPECT_EQ(placement.capacity(/*is_unbatched=*/true), 2);
}

TEST(Placement, BatchedWorkersSpreadOverTheGpus) {
  EXPECT_EQ(fill({5, 2}, {kBatched}), (Slots{{0, 0}, {0, 1}, {0, 0}, {0, 1}, {0, 0}}));
}

TEST(Placement, AnUnbatchedWorkerHasItsGpuToItself) {
  EXPECT_EQ(fill({16, 2}, {kUnbatched, kBatched}), (Slots{{0, 0}, {0, 1}}));
  EXPECT_EQ(Placement(16, 2).capacity(/*is_unbatched=*/true), 2);
  EXPECT_EQ(fill({4, 2}, {{.is_unbatched = true}, kBatched}, {{0, 0}}), (Slots{{0, 0}, {1, 1}, {1, 1}, {1, 1}}));
}

TEST(Placement, AnUnbatchedTargetWhoseTurnHasComeEmptiesTheQuietestGpu) {
  const Placement placement(4, 2);
  const Demands demands{kUnbatched, kBatched};
  EXPECT_EQ(placement.next(demands, Slots{{1, 0}, {1, 0}, {1, 1}}), (WorkerSlot{1, 0}));
  EXPECT_EQ(placement.next(demands, Slots{{1, 0}, {1, 0}, {1, 0}}), (WorkerSlot{0, 1}));
  EXPECT_EQ(Placement(4, 1).next(demands, Slots{{1, 0}}), std::nullopt);
}

TEST(Placement, OneThatHasAGpuDoesNotWaitForAnother) {
  EXPECT_EQ(Placement(4, 2).next(Demands{kUnbatched, kBatched}, Slots{{0, 0}, {1, 1}}), (WorkerSlot{1, 1}));
}

TEST(Placement, ATargetThatTurnsOutUnbatchedKeepsItsOldestWorkerOnEachGpu) {
  const Slots slots{{1, 0}, {0, 0}, {0, 1}, {0, 0}, {0, 1}, {1, 2}, {1, 2}};
  EXPECT_EQ(Placement(7, 3).surplus(Demands{kBatched, kBatched}, slots), Indices{});
  EXPECT_EQ(Placement(7, 3).surplus(Demands{kUnbatched, kBatched}, slots), (Indices{0, 3, 4}));
}

TEST(Placement, TimeGoesToTheTargetThatMakesProgressAndNoneStarves) {
  std::array<double, 3> work{};
  for (int second = 0; second < 1100; ++second) {
    Demands demands;
    for (std::size_t target = 0; target < work.size(); ++target)
      demands.push_back(
          {.wants_worker = true, .rank = rank_by_progress(work[target], target == 1 ? 0 : work[target], 0)});
    ++work.at(Placement(1, 0).next(demands, {}).value().target);
  }
  EXPECT_NEAR(work[0], 100, 2);
  EXPECT_NEAR(work[1], 900, 2);
  EXPECT_NEAR(work[2], 100, 2);
}

TEST(Placement, EqualTargetsShareTheWorkers) { EXPECT_LT(rank_by_progress(5, 1, 1), rank_by_progress(5, 1, 2)); }

TEST(Placement, GpusKeepTheNamesThatTheUserGaveThem) {
  using Names = std::vector<std::string>;
  EXPECT_EQ(name_gpus("", 2), (Names{"0", "1"}));
  EXPECT_EQ(name_gpus("3,GPU-8932f937", 2), (Names{"3", "GPU-8932f937"}));
  EXPECT_EQ(name_gpus("0,2,-1,1", 2), (Names{"0", "2"}));
  EXPECT_EQ(name_gpus("7", 0), Names{});
}

}  // namespace
}  // namespace warpdiff::tool
