// Every draw and comparison of the target API, compiled as C++17.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <array>

#include <warpdiff/warpdiff.hpp>

namespace {

enum class Colour : std::uint8_t { red, green };

struct Opaque {
  std::uint16_t first, second;
};

__global__ void copy_bytes(const void* from, void* to, std::size_t bytes) {
  for (std::size_t i = threadIdx.x; i < bytes; i += blockDim.x)
    static_cast<char*>(to)[i] = static_cast<const char*>(from)[i];
}

template <class Range>
auto through_device(warpdiff::Case& t, const Range& host) {
  using Element = typename Range::value_type;
  const auto from = t.upload("from", host);
  auto to = t.output<Element>("to", host.size());
  t.expect(reinterpret_cast<std::uintptr_t>(to.data()) % 256 == 0, "aligned as cudaMalloc aligns");
  copy_bytes<<<1, 32>>>(from.data(), to.data(), host.size() * sizeof(Element));
  return to;
}

template <class Range>
void expect_unchanged(warpdiff::Case& t, const Range& host) {
  t.expect_equal(through_device(t, host), host);
}

void every_draw(warpdiff::Case& t) {
  expect_unchanged(t, t.string("any text", {0, 9}));
  expect_unchanged(t, t.bytes("bytes", {0, 9}));
  expect_unchanged(t, t.array<bool>("flags", {0, 9}));
  expect_unchanged(t, t.array<std::uint64_t>("wide", {0, 3}));
  expect_unchanged(t, t.array<double>("doubles", {0, 3}));
  expect_unchanged(t, t.array<float4>("vectors", {0, 3}));
  expect_unchanged(t, t.array<__half>("halves", {0, 3}));
  expect_unchanged(t, t.array<__nv_bfloat16>("bfloats", {0, 3}));
  expect_unchanged(t, t.array<Opaque>("structs", {0, 3}));
  expect_unchanged(t, std::array<Colour, 1>{t.pick("colour", {Colour::green, Colour::red})});

  const std::string letters = t.string("letters", {2, 5}, "xyz");
  t.expect(letters.size() >= 2 && letters.size() <= 5 && letters.find_first_not_of("xyz") == std::string::npos,
           "alphabet");
  const float share = t.value<float>("share", 0.25F, 0.75F);
  t.expect(share >= 0.25F && share <= 0.75F, "float range");
  const long double precise = t.value<long double>("precise", -1, 1);
  t.expect(precise >= -1 && precise <= 1, "range of another type");
  for (const int number : t.array<int>("numbers", {1, 4}, -7, -3)) t.expect(number >= -7 && number <= -3, "int range");
  t.expect(std::strlen(t.pick<const char*>("mode", {"sum", "max"})) == 3, "text option");
  t.expect_near<int, double>(through_device(t, std::vector<int>{1}), {1.25}, {0.25, 0});
  t.expect_equal<int>(through_device(t, std::vector<int>{1}), std::initializer_list<int>{1});
  t.assume(t.value<int>("kept", 0, 3) != 2);
}

// JSON inputs choose what these compare.

void compares_equal(warpdiff::Case& t) {
  const auto actual = through_device(t, t.array<float>("actual", {0, 9}));
  t.expect_equal(actual, t.array<float>("expected", {0, 9}));
}

void compares_near(warpdiff::Case& t) {
  const auto actual = through_device(t, t.array<__half>("actual", {0, 9}));
  t.expect_near(actual, t.array<double>("expected", {0, 9}), {0.5, 0.25});
}

void compares_unordered(warpdiff::Case& t) {
  const auto actual = through_device(t, t.array<float>("actual", {0, 9}));
  t.expect_same_elements(actual, t.array<float>("expected", {0, 9}));
}

void leaves_output_unwritten(warpdiff::Case& t) {
  const auto out = t.output<std::uint32_t>("out", 2);
  copy_bytes<<<1, 32>>>(t.upload("one", std::vector<std::uint32_t>{1}).data(), out.data(), sizeof(std::uint32_t));
  t.expect_equal(out, {1, 0});
}

// One target before and after an edit of its draws.

void before_edit(warpdiff::Case& t) {
  t.expect_equal(through_device(t, std::vector<int>{t.value<int>("number", 0, 100) / 50}), {0});
}

void after_fix(warpdiff::Case& t) { expect_unchanged(t, std::vector<int>{t.value<int>("number", 0, 100)}); }

void after_narrowing(warpdiff::Case& t) { expect_unchanged(t, std::vector<int>{t.value<int>("number", 0, 10)}); }

template <bool kSkipsEmpty>
void copy_in_blocks(warpdiff::Case& t) {
  const auto bytes = t.upload("bytes", t.bytes("bytes", {0, 4}));
  if (kSkipsEmpty && bytes.size() == 0) return;
  copy_bytes<<<bytes.size(), 1>>>(bytes.data(), bytes.data(), 0);
}

void launches_empty_grid(warpdiff::Case& t) { copy_in_blocks<false>(t); }
void skips_empty_grid(warpdiff::Case& t) { copy_in_blocks<true>(t); }

}  // namespace

WARPDIFF_TARGET(launches_empty_grid);
WARPDIFF_TARGET(skips_empty_grid);
WARPDIFF_TARGET(every_draw);
WARPDIFF_TARGET(compares_equal);
WARPDIFF_TARGET(compares_near);
WARPDIFF_TARGET(compares_unordered);
WARPDIFF_TARGET(leaves_output_unwritten);
WARPDIFF_TARGET(before_edit);
WARPDIFF_TARGET(after_fix);
WARPDIFF_TARGET(after_narrowing);
