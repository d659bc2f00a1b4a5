// Measures warpdiff's own cost on the host: for each case, apart from the target's work, and for loading a module.
#include <benchmark/benchmark.h>

#include "input/format/file_format.hpp"
#include "input/mutate/mutant_source.hpp"
#include "ptx/parser.hpp"
#include "support/files.hpp"

namespace warpdiff {
namespace {

// The draws of throughput.cu: `length` bytes and a ranged integer.
void draw_case(std::size_t length, input::Source& source, input::Recorder& recorder) {
  static constexpr int kLow = 1;
  static constexpr int kHigh = 16;
  recorder.begin("micro", source);
  recorder.draw({.name = "text",
                 .shape = input::Shape::array,
                 .type = detail::element_type<std::uint8_t>(),
                 .min_size = length,
                 .max_size = length});
  recorder.draw({.name = "window",
                 .shape = input::Shape::scalar,
                 .type = detail::element_type<int>(),
                 .low = &kLow,
                 .high = &kHigh});
  recorder.end();
}

// Its bytes are random, so that no encoding can shorten them.
input::Input sample_input(std::size_t length) {
  Random random;
  Bytes text(length);
  for (auto& byte : text) byte = static_cast<Bytes::value_type>(random.next());
  input::RawSource source(text);
  input::Recorder recorder;
  draw_case(length, source, recorder);
  return recorder.record();
}

void mutate_input(benchmark::State& state) {
  const input::Input parent = sample_input(state.range());
  input::Recorder recorder;
  std::uint64_t seed = 0;
  for ([[maybe_unused]] auto iteration : state) {
    input::MutantSource source(parent, ++seed);
    draw_case(state.range(), source, recorder);
    benchmark::DoNotOptimize(recorder);
  }
}

void encode_input(benchmark::State& state) {
  const input::Input sample = sample_input(state.range());
  for ([[maybe_unused]] auto iteration : state) benchmark::DoNotOptimize(input::encode(sample));
}

void decode_input(benchmark::State& state) {
  const Bytes file = input::encode(sample_input(state.range()));
  for ([[maybe_unused]] auto iteration : state) benchmark::DoNotOptimize(input::decode(file));
}

void parse_ptx(benchmark::State& state) {
  const Bytes file = read_file(WARPDIFF_SAMPLE_PTX);
  const std::string text(file.begin(), file.end());
  for ([[maybe_unused]] auto iteration : state) benchmark::DoNotOptimize(ptx::parse_module(text));
  state.SetBytesProcessed(static_cast<std::int64_t>(state.iterations() * text.size()));
}

BENCHMARK(mutate_input)->Arg(32)->Arg(1024);
BENCHMARK(encode_input)->Arg(32)->Arg(1024);
BENCHMARK(decode_input)->Arg(32)->Arg(1024);
BENCHMARK(parse_ptx)->Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace warpdiff
