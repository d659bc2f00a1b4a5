// Many forms of floating-point instructions have a handler for all lanes at once. On random operands, it must give the
// bits of the definition for one lane.
#include <gtest/gtest.h>

#include "devices/sim/instructions/min_max.hpp"
#include "devices/sim/instructions/narrow_floats.hpp"
#include "devices/sim/instructions/transcendental.hpp"
#include "lone_launch.hpp"
#include "support/random.hpp"

namespace warpdiff::test {
namespace {

using sim::Mode;

class VectorForms : public testing::Test {
 protected:
  using Word = std::uint32_t;
  using Definition = std::function<Word(Word, Word, Word)>;

  // The code sets `r` from `x`, `y` and `z`. In every other block, every fifth thread skips it.
  void expect_same(const std::string& code, const Definition& definition, const std::function<Word()>& operand,
                   unsigned blocks = 8) {
    constexpr unsigned kThreads = 256;
    LoneLaunch launch{.body = fmt::format(R"(.reg .pred p; .reg .b16 h<4>; .reg .b32 x, y, z, r, i; .reg .b64 a;
                                  mad.lo.u32 i, b, {}, t; mad.wide.u32 a, i, 16, out; ld.global.v4.u32 {{x, y, z, r}}, [a];
                                  rem.u32 i, i, 5; and.b32 b, b, 1; or.b32 i, i, b; setp.eq.u32 p, i, 0; @p bra over; {};
                                  over: st.global.u32 [a+12], r;)",
                                          kThreads, code),
                      .words = std::vector<Word>(std::size_t{4} * kThreads * blocks),
                      .threads = kThreads,
                      .blocks = blocks};
    const auto skips = [](std::size_t thread) { return thread % 5 == 0 && thread / kThreads % 2 == 0; };
    std::generate(launch.words.begin(), launch.words.end(), operand);
    const std::vector<Word> words = launch.run(/*has_fast_paths=*/true).words;
    for (std::size_t at = 0; at < words.size(); at += 4) {
      const Word expected = skips(at / 4) ? launch.words[at + 3] : definition(words[at], words[at + 1], words[at + 2]);
      ASSERT_EQ(words[at + 3], expected) << fmt::format("{} of {:#x}, {:#x}, {:#x}", code, words[at], words[at + 1],
                                                        words[at + 2]);
    }
  }

  // The bits of a float of that format. Its exponent is often near an end of the range or near 0, and its fraction
  // often has few bits set or few clear, which makes ties.
  Word any_float(unsigned exponent_bits, unsigned fraction_bits) {
    const std::uint64_t top = low_bits(exponent_bits);
    const std::array exponents{random_.up_to(top),
                               random_.below(2),
                               top - random_.below(2),
                               top / 2 - random_.below(3),
                               top / 2 - 8 + random_.below(16),
                               top / 2 - 8 + random_.below(16)};
    const std::uint64_t few = random_.skewed_up_to(low_bits(fraction_bits));
    const std::array fractions{random_.next(), random_.next(), few, ~few,
                               random_.next() << random_.up_to(fraction_bits)};
    return (random_.below(2) << exponent_bits | random_.pick(exponents)) << fraction_bits |
           (random_.pick(fractions) & low_bits(fraction_bits));
  }

  template <class Function>
  void expect_same_floats(const std::string& code, Function function, unsigned blocks = 8) {
    const auto definition = [=](Word x, Word y, Word z) {
      return std::bit_cast<Word>(function(std::bit_cast<float>(x), std::bit_cast<float>(y), std::bit_cast<float>(z)));
    };
    expect_same(
        code, definition, [this] { return any_float(8, 23); }, blocks);
  }

  struct ProductForm {
    const char* instruction;
    unsigned exponent_bits;  // of A and B
    unsigned fraction_bits;
    bool has_half_sums;
  };

  // One float, or two halves.
  Word word_of_matrix(unsigned exponent_bits, unsigned fraction_bits, bool is_near_one) {
    const auto element = [&] {
      const Word bits = any_float(exponent_bits, fraction_bits);
      if (!is_near_one) return bits;
      return static_cast<Word>((bits & ~(low_bits(exponent_bits) << fraction_bits)) |
                               (low_bits(exponent_bits - 1) - random_.below(12)) << fraction_bits);
    };
    const Word low = element();
    return fraction_bits == 23 ? low : element() << 16 | low;
  }

  // Each thread has eight words of factors, and then eight of sums.
  std::vector<Word> operands_of(const ProductForm& form, unsigned warps) {
    std::vector<Word> words;
    for (unsigned thread = 0; thread < warps * kWarpSize; ++thread) {
      const bool is_near_one = thread / kWarpSize % 4 != 0;  // in most warps, since one infinity decides a whole row
      for (unsigned word = 0; word < 8; ++word)
        words.push_back(word_of_matrix(form.exponent_bits, form.fraction_bits, is_near_one));
      for (unsigned word = 0; word < 8; ++word)
        words.push_back(form.has_half_sums ? word_of_matrix(5, 10, is_near_one) : word_of_matrix(8, 23, is_near_one));
    }
    return words;
  }

  Random random_;
};

// The operands and the result are volatile, so that the compiler computes while the rounding holds.
template <class Operation, class... Floats>
float with_mode(Mode mode, Operation operation, Floats... operands) {
  const sim::HostRounding rounding(mode);
  const auto opaque = [](float value) {
    const volatile float copy = value;
    return copy;
  };
  return opaque(sim::calculate(mode, operation, opaque(operands)...));
}

constexpr auto kFused = [](auto x, auto y, auto z) { return std::fma(x, y, z); };

TEST_F(VectorForms, ArithmeticWithEachRoundingFlushingAndSaturation) {
  for (Word bits = 0; bits < 16; ++bits) {
    const Mode mode{bits % 4 | (bits / 4 % 2 * sim::kFlushToZero) | (bits / 8 * sim::kSaturate)};
    const std::string form = std::string(std::array{"rn", "rz", "rm", "rp"}.at(bits % 4)) +
                             (mode.has(sim::kFlushToZero) ? ".ftz" : "") + (mode.has(sim::kSaturate) ? ".sat" : "");
    expect_same_floats("add." + form + ".f32 r, x, y",
                       [=](float x, float y, float) { return with_mode(mode, std::plus{}, x, y); });
    expect_same_floats("mul." + form + ".f32 r, x, y",
                       [=](float x, float y, float) { return with_mode(mode, std::multiplies{}, x, y); });
    expect_same_floats("fma." + form + ".f32 r, x, y, z",
                       [=](float x, float y, float z) { return with_mode(mode, kFused, x, y, z); });
    if (mode.has(sim::kSaturate)) continue;
    expect_same_floats("div." + form + ".f32 r, x, y",
                       [=](float x, float y, float) { return with_mode(mode, std::divides{}, x, y); });
    expect_same_floats("sqrt." + form + ".f32 r, x", [=](float x, float, float) {
      return with_mode(
          mode, [](auto value) { return std::sqrt(value); }, x);
    });
  }
}

TEST_F(VectorForms, FusedProductsAndExtremesThatFlush) {
  constexpr Mode kFlushes{sim::kFlushToZero};
  expect_same_floats(".reg .b32 m; mul.ftz.f32 m, x, y; sub.ftz.f32 r, z, m",
                     [=](float x, float y, float z) { return with_mode(kFlushes, kFused, -x, y, z); });
  for (const Mode mode : {kFlushes, Mode{sim::kFlushToZero | sim::kGreatest}}) {
    expect_same_floats(mode.has(sim::kGreatest) ? "max.ftz.f32 r, x, y" : "min.ftz.f32 r, x, y",
                       [=](float x, float y, float) {
                         return with_mode(
                             mode, [=](auto one, auto other) { return sim::min_or_max_of(mode, one, other); }, x, y);
                       });
  }
}

TEST_F(VectorForms, Transcendentals) {
  const std::array names{"ex2", "lg2", "sin", "cos", "tanh", "rsqrt"};
  for (std::size_t index = 0; index < 2 * names.size(); ++index) {
    const auto function = static_cast<sim::Transcendental>(index / 2);
    const Mode mode{index % 2 != 0 ? sim::kFlushToZero : 0};
    expect_same_floats(
        fmt::format("{}.approx{}.f32 r, x", names.at(index / 2), index % 2 != 0 ? ".ftz" : ""),
        [=](float x, float, float) { return sim::transcendental_of(function, mode, x); }, 100);
  }
}

TEST_F(VectorForms, Halves) {
  using Operation = double (*)(double, double, double);
  const std::array<std::pair<const char*, Operation>, 6> forms{{
      {"add.{0} {1}, {2}, {3}", [](double x, double y, double) { return x + y; }},
      {"sub.{0} {1}, {2}, {3}", [](double x, double y, double) { return x - y; }},
      {"mul.{0} {1}, {2}, {3}", [](double x, double y, double) { return x * y; }},
      {"fma.rn.{0} {1}, {2}, {3}, {4}", sim::narrow_fma},
      {"mul.{0} {5}, {2}, {3}; sub.{0} {1}, {5}, {4}",
       [](double x, double y, double z) { return sim::narrow_fma(x, y, -z); }},
      {"mul.{0} {5}, {2}, {3}; sub.{0} {1}, {4}, {5}",
       [](double x, double y, double z) { return sim::narrow_fma(-x, y, z); }},
  }};
  for (const Mode mode : {Mode{0}, Mode{sim::kBfloat}}) {
    const std::string type = mode.has(sim::kBfloat) ? "bf16" : "f16";
    const auto half = [&] { return mode.has(sim::kBfloat) ? any_float(8, 7) : any_float(5, 10); };
    const auto pair = [&] { return half() << 16 | half(); };
    for (const auto& form : forms) {
      const auto on_pairs = [&](Word x, Word y, Word z) { return sim::on_halves<Word>(mode, form.second, x, y, z); };
      expect_same(".reg .b32 m;" + fmt::format(fmt::runtime(form.first), type + "x2", "r", "x", "y", "z", "m"),
                  on_pairs, pair, 32);
      expect_same(
          ".reg .b16 m; mov.b32 {h1, _}, x; mov.b32 {h2, _}, y; mov.b32 {_, h3}, z;" +
              fmt::format(fmt::runtime(form.first), type, "h0", "h1", "h2", "h3", "m") + "; mov.b32 r, {h0, h3}",
          [&](Word x, Word y, Word z) { return (on_pairs(x, y, z >> 16) & 0xffff) | (z & 0xffff'0000); }, pair);
    }
    const auto narrowed = [&](Word bits) { return sim::half_result(mode, std::bit_cast<float>(bits)); };
    expect_same(
        "cvt.rn." + type + "x2.f32 r, x, y", [&](Word x, Word y, Word) { return narrowed(x) << 16 | narrowed(y); },
        [&] { return any_float(8, 23); });
  }
}

TEST_F(VectorForms, MatrixProducts) {
  constexpr const char* kWmmaOperands =
      "{d0, d1, d2, d3, d4, d5, d6, d7}, {a0, a1, a2, a3, a4, a5, a6, a7}, "
      "{a7, a6, a5, a4, a3, a2, a1, a0}, {c0, c1, c2, c3, c4, c5, c6, c7}";
  const std::array<ProductForm, 8> forms{{
      {"mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {d0, d1, d2, d3}, {a0, a1, a2, a3}, {a4, a5}, {c0, c1, c2, "
       "c3}",
       5, 10, false},
      {"mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {d0, d1}, {a0, a1}, {a4}, {c0, c1}", 5, 10, true},
      {"mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {d0, d1}, {a0, a1, a2, a3}, {a4, a5}, {c0, c1}", 5, 10, true},
      {"mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {d0, d1, d2, d3}, {a0, a1, a2, a3}, {a4, a5}, {c0, c1, c2, "
       "c3}",
       8, 7, false},
      {"mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {d0, d1, d2, d3}, {a0, a1, a2, a3}, {a4, a5}, {c0, c1, c2, "
       "c3}",
       8, 23, false},
      {"wmma.mma.sync.aligned.row.col.m16n16k16.f32.f32 ", 5, 10, false},
      {"wmma.mma.sync.aligned.row.row.m8n32k16.f32.f32 ", 5, 10, false},
      {"wmma.mma.sync.aligned.col.col.m32n8k16.f32.f32 ", 5, 10, false},
  }};
  for (const ProductForm& form : forms) {
    const std::string instruction = form.instruction + std::string(form.instruction[0] == 'w' ? kWmmaOperands : "");
    LoneLaunch launch{
        .body = R"(.reg .b32 i, a<8>, c<8>, d<8>; .reg .b64 g; mad.lo.u32 i, b, 32, t; mad.wide.u32 g, i, 64, out;
                          ld.global.v4.u32 {a0, a1, a2, a3}, [g]; ld.global.v4.u32 {a4, a5, a6, a7}, [g+16];
                          ld.global.v4.u32 {c0, c1, c2, c3}, [g+32]; ld.global.v4.u32 {c4, c5, c6, c7}, [g+48];)" +
                instruction + "; st.global.v4.u32 [g], {d0, d1, d2, d3}; st.global.v4.u32 [g+16], {d4, d5, d6, d7};",
        .blocks = 24};
    launch.words = operands_of(form, launch.blocks);
    const std::vector<Word> fast = launch.run(/*has_fast_paths=*/true).words;
    EXPECT_TRUE(fast == launch.run(/*has_fast_paths=*/false).words) << instruction;
    EXPECT_FALSE(fast == launch.words);
  }
}

}  // namespace
}  // namespace warpdiff::test
