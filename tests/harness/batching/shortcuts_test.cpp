// What exists only for speed changes no result.
#include <gtest/gtest.h>

#include <cfenv>
#include <cmath>

#include "devices/gpu/batch/new_coverage_filter.hpp"
#include "harness/run/fiber.hpp"
#include "harness/run/host_operands.hpp"
#include "harness/search/mutant_queue.hpp"
#include "harness/target/compare.hpp"
#include "input/mutate/generate.hpp"
#include "input/mutate/operand_sampler.hpp"

namespace warpdiff::test {
namespace {

using input::Bits;
using input::Scalar;

TEST(HostOperands, TheListNeverMovesWhileACallbackCouldAddToIt) {
  std::vector<input::Operands> operands;
  harness::trace_host_operands(&operands);
  const input::Operands* place = operands.data();
  input::OperandSampler of_simulator;
  for (std::uint64_t site = 1; site < 2000; ++site) of_simulator.add(site, {site, 0, 4, false}, operands);
  harness::trace_host_operands(nullptr);
  EXPECT_EQ(operands.size(), input::OperandSampler::kMostInAll);
  EXPECT_EQ(operands.data(), place);
}

TEST(NewCoverageFilter, LetsThroughEachNewBitLengthAndSplitOnce) {
  batch::NewCoverageFilter filter(3);
  std::array<batch::EdgeCounts, 4> counts{};
  ASSERT_EQ(filter.bytes(), sizeof(counts));
  const auto observe = [&] { return filter.observe(reinterpret_cast<const std::uint8_t*>(counts.data())); };
  EXPECT_FALSE(observe().is_new);
  for (unsigned length = 1; length <= 24; ++length) {
    counts[2].true_count = 1U << (length - 1);
    EXPECT_TRUE(observe().is_new) << length;
    counts[2].true_count = low_bits(length);
    EXPECT_FALSE(observe().is_new) << length;
  }
  counts[0].false_count = 5;
  EXPECT_TRUE(observe().is_new);
  counts[1].has_split = 1;
  EXPECT_TRUE(observe().is_new);
  EXPECT_FALSE(observe().is_new);
  EXPECT_EQ(observe().total, 5 + low_bits(24));
}

TEST(Numbers, IntegersSaturateAndRoundToEven) {
  for (const Scalar scalar :
       {Scalar::boolean, Scalar::i8, Scalar::u8, Scalar::i32, Scalar::u32, Scalar::i64, Scalar::u64}) {
    const input::Number lowest = input::to_number(scalar, input::from_ordinal(scalar, 0));
    const Bits mask = scalar == Scalar::boolean ? 1 : low_bits(input::width_of(scalar));
    const input::Number highest = input::to_number(scalar, input::from_ordinal(scalar, mask));
    for (const double size : {0.0, 0.5, 1.5, 2.5, 127.5, 128.0, 255.5, 0x1p31, 0x1p32, 0x1p61, 0x1p63, 0x1p64, 1e300}) {
      for (const double number : {size, -size}) {
        const input::Number wanted = std::clamp<input::Number>(std::rint(number), lowest, highest);
        EXPECT_EQ(input::to_number(scalar, input::from_double(scalar, number)), wanted) << number;
        EXPECT_EQ(input::to_number(scalar, input::from_number(scalar, number)), wanted) << number;
      }
    }
  }
}

TEST(Numbers, EveryNarrowFloatIsTheNearestToItsNeighbourhood) {
  for (const Scalar scalar : {Scalar::f16, Scalar::bf16, Scalar::e4m3, Scalar::e5m2}) {
    for (Bits bits = 0; std::isfinite(input::to_number(scalar, bits + 1)); ++bits) {
      const auto low = static_cast<double>(input::to_number(scalar, bits));
      const double middle = (low + static_cast<double>(input::to_number(scalar, bits + 1))) / 2;
      ASSERT_EQ(input::from_double(scalar, low), bits);
      ASSERT_EQ(input::from_double(scalar, std::nextafter(middle, 0)), bits);
      ASSERT_EQ(input::from_double(scalar, middle), bits + bits % 2);
      ASSERT_EQ(input::from_double(scalar, std::nextafter(middle, INFINITY)), bits + 1);
    }
    EXPECT_EQ(input::from_double(scalar, 1e300), input::from_double(scalar, INFINITY));
  }
}

TEST(Ranges, ABlockIsPlainlyHeldJustIfEachComponentIs) {
  Random random(1);
  for (const Scalar scalar :
       {Scalar::i8, Scalar::u16, Scalar::f16, Scalar::i32, Scalar::f32, Scalar::u64, Scalar::f64}) {
    for (int round = 0; round < 500; ++round) {
      const std::array<Bits, 2> bounds{random.next(), random.next()};
      const input::Domain domain{.type = {scalar, 1}, .low = bounds.data(), .high = &bounds[1]};
      const input::Range range(domain, 0);
      const std::size_t count = 1 + random.below(70);
      Bytes block(count * input::size_of(scalar));
      for (std::size_t index = 0; index < count; ++index)
        input::store(scalar, block.data(), index, range.nth(random.up_to(range.span())));
      ASSERT_TRUE(range.surely_contains(block));
      const std::array<Bits, 4> edges{range.low() - 1, range.low() + 1, range.high() - 1, range.high() + 1};
      const Bits edge = random.pick(edges) & low_bits(input::width_of(scalar));
      input::store(scalar, block.data(), random.below(count), edge);
      ASSERT_EQ(range.surely_contains(block), range.contains(edge));
    }
  }
}

input::Segment random_segment_of(Scalar scalar, input::Pattern pattern, Random& random) {
  input::Segment segment{.pattern = pattern,
                         .count = 1 + random.below(600),
                         .seed = 1 + random.skewed_up_to(low_bits(48)),
                         .skip = random.skewed_up_to(low_bits(48))};
  const std::uint64_t last = low_bits(input::width_of(scalar));
  std::vector<std::uint64_t> ordinals(input::has_bounds(pattern) ? 2 : 1 + random.below(70));
  // Near the ends of a float's ordinals are the NaNs, and near their middle the zeros.
  const std::array<std::uint64_t, 4> origins{0, last, last / 2, random.next()};
  for (std::uint64_t& one : ordinals) one = (random.pick(origins) ^ random.skewed_up_to(last)) & last;
  if (random.one_in(16)) ordinals = {0, last};
  std::sort(ordinals.begin(), ordinals.end());
  segment.elements.resize(ordinals.size() * input::size_of(scalar));
  for (std::size_t index = 0; index < ordinals.size(); ++index)
    input::store(scalar, segment.elements.data(), index, input::from_ordinal(scalar, ordinals[index]));
  return segment;
}

TEST(Recipes, ALoopOverASegmentGivesTheElementsThatItsPatternDefines) {
  using input::Pattern;
  Random random(1);
  for (const Scalar scalar : {Scalar::i8, Scalar::u8, Scalar::i16, Scalar::f16, Scalar::i32, Scalar::u32, Scalar::f32,
                              Scalar::i64, Scalar::u64, Scalar::f64}) {
    for (int round = 0; round < 400; ++round) {
      const std::array patterns{Pattern::choose, Pattern::uniform, Pattern::ramp, Pattern::scatter};
      const input::Recipe recipe{random_segment_of(scalar, patterns.at(round % patterns.size()), random)};
      ASSERT_EQ(input::recipe_problem({scalar, 1}, recipe), "");
      Bytes elements(recipe[0].count * input::size_of(scalar));
      input::expand({scalar, 1}, recipe, elements.data());
      for (std::size_t index = 0; index < recipe[0].count; ++index) {
        ASSERT_EQ(input::load(scalar, elements.data(), index), input::component_of({scalar, 1}, recipe, index))
            << input::traits(scalar).name << ", round " << round << ", element " << index;
      }
    }
  }
}

// A tiny `ulps` allows nothing more, and takes the exact way.
TEST(Tolerances, DoublesDecideAsExactArithmeticDoes) {
  const std::array<double, 12> numbers{0, -0.0, 5e-324, 1e-310, 1, 1 + 1e-7, 1.001, -1, 1e308, -1e308, INFINITY, NAN};
  const std::array<double, 5> allowances{0, 5e-324, 1e-3, 3, INFINITY};
  for (std::size_t index = 0; index < numbers.size() * numbers.size() * allowances.size() * allowances.size();
       ++index) {
    std::size_t rest = index;
    const auto take = [&](const auto& all) { return all[std::exchange(rest, rest / all.size()) % all.size()]; };
    const std::array<double, 2> actual{2.0, take(numbers)};
    const std::array<double, 2> expected{2.0, take(numbers)};
    Tolerance tolerance{take(allowances), take(allowances)};
    const detail::Compared compared{"x", {{Scalar::f64, 1}, actual.data(), 2}, {{Scalar::f64, 1}, expected.data(), 2}};
    std::array<double, 2> shares{};
    const bool fails = harness::compare_near({compared, 0}, tolerance, shares[0]).has_value();
    tolerance.ulps = 1e-300;
    ASSERT_EQ(fails, harness::compare_near({compared, 0}, tolerance, shares[1]).has_value()) << index;
    if (std::isnormal(tolerance.rel * expected[1])) {
      ASSERT_NEAR(shares[0], shares[1], 1e-9) << index;
    }
  }
}

TEST(Tolerances, ALongArrayHasTheShareOfItsWorstElementWhereverThatIs) {
  constexpr std::size_t kCount = 70;
  const std::vector<double> expected(kCount, 2);
  for (std::size_t worst = 0; worst < kCount; ++worst) {
    std::vector<float> actual(kCount, 2.25);
    const detail::Compared compared{
        "x", {{Scalar::f32, 1}, actual.data(), kCount}, {{Scalar::f64, 1}, expected.data(), kCount}};
    double share = 0;
    actual[worst] = 1.5;
    EXPECT_FALSE(harness::compare_near({compared, 0}, {.abs = 1}, share).has_value());
    EXPECT_EQ(share, 0.5) << worst;
    for (const float wrong : {3.5F, NAN, INFINITY}) {
      actual[worst] = wrong;
      EXPECT_TRUE(harness::compare_near({compared, 0}, {.abs = 1}, share).has_value()) << worst;
    }
  }
}

TEST(Fibers, KeepTheirOwnRoundingAndStartAfreshOnceAbandoned) {
  std::vector<int> seen;
  harness::Fiber thread;
  harness::Fiber second(
      [&] {
        seen.push_back(std::fegetround());
        second.abandon_for(thread);
      },
      /*index=*/1);
  harness::Fiber first(
      [&] {
        std::fesetround(FE_UPWARD);
        first.switch_to(second);
        seen.push_back(std::fegetround());
        first.switch_to(thread);
      },
      /*index=*/0);
  for (harness::Fiber* next : {&first, &second, &first}) {
    thread.switch_to(*next);
    EXPECT_EQ(std::fegetround(), FE_TONEAREST);
  }
  EXPECT_EQ(seen, (std::vector<int>{FE_TONEAREST, FE_TONEAREST, FE_UPWARD}));
}

TEST(MutantQueue, GivesParentsAboutEqualWork) {
  const std::array<std::uint64_t, 2> costs{100, 1000};
  const std::array parents{std::make_shared<harness::Parent>(), std::make_shared<harness::Parent>()};
  std::array<double, 2> work{};
  harness::MutantQueue queue;
  for (std::size_t turn = 0; turn < 1000; ++turn) {
    queue.add(parents.at(turn % 2), nullptr, turn, 16);
    while (queue.next(0) != nullptr) {
      queue.record_cost(0, costs.at(turn % 2));
      work.at(turn % 2) += static_cast<double>(costs.at(turn % 2));
    }
    queue.remove_started();
  }
  EXPECT_NEAR(work[0] / work[1], 1, 0.15);
}

}  // namespace
}  // namespace warpdiff::test
