// Which cases may run on a GPU as shipped, where a fault or a hang would end the process.
#include <gtest/gtest.h>

#include "results/findings/finding.hpp"

namespace warpdiff::test {
namespace {

TEST(MayRunUnguarded, OnlyAfterKindsThatCannotFaultOrHang) {
  EXPECT_TRUE(may_run_unguarded({}));
  const Kinds harmless{Kind::mismatch, Kind::uninitialized_read, Kind::data_race, Kind::host_crash};
  for (std::size_t index = 0; index < kKindNames.size(); ++index) {
    const auto kind = static_cast<Kind>(index);
    EXPECT_EQ(may_run_unguarded({Finding{.kind = kind}}), harmless.contains(kind)) << name_of(kind);
  }
}

TEST(MayRunUnguarded, AfterACudaErrorOfTheHostButNotAfterItsStrayCopy) {
  EXPECT_TRUE(may_run_unguarded({Finding{.kind = Kind::cuda_error, .side = Side::host}}));
  EXPECT_FALSE(may_run_unguarded({Finding{.kind = Kind::out_of_bounds, .side = Side::host}}));
}

TEST(MayRunUnguarded, AfterAWarning) {
  EXPECT_TRUE(may_run_unguarded({Finding{.kind = Kind::barrier_divergence, .is_warning = true}}));
}

TEST(MayRunUnguarded, NotIfAnyOneFindingForbidsIt) {
  const Finding harmless{.kind = Kind::mismatch};
  const Finding fault{.kind = Kind::misaligned_access};
  EXPECT_TRUE(may_run_unguarded({harmless, harmless}));
  EXPECT_FALSE(may_run_unguarded({harmless, fault}));
  EXPECT_FALSE(may_run_unguarded({fault, harmless}));
}

}  // namespace
}  // namespace warpdiff::test
