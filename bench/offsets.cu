// Ordinary targets for kernels whose 32-bit offsets wrap: each draws sizes from wide ranges, draws or fills its input,
// and has a plain oracle. NAME_buggy computes its offsets in 32 bits, and NAME_fixed in 64.
#include <warpdiff/warpdiff.hpp>

namespace {

constexpr unsigned kThreads = 256;

unsigned blocks_for(std::size_t count) { return static_cast<unsigned>((count + kThreads - 1) / kThreads); }

// A block for each token, which holds its gates and then its values.
template <class Index>
__global__ void gate_tokens(const std::int8_t* input, int width, std::int8_t* output) {
  const Index token = static_cast<Index>(blockIdx.x);
  const std::int8_t* gates = input + token * 2 * width;
  for (int i = static_cast<int>(threadIdx.x); i < width; i += kThreads)
    output[token * width + i] = gates[i] > 0 ? gates[width + i] : std::int8_t{0};
}

std::vector<std::int8_t> gated(const std::vector<std::int8_t>& input, std::size_t width) {
  std::vector<std::int8_t> output(input.size() / 2);
  for (std::size_t token = 0; token < output.size() / width; ++token) {
    const std::int8_t* gates = &input[token * 2 * width];
    for (std::size_t i = 0; i < width; ++i)
      output[token * width + i] = gates[i] > 0 ? gates[width + i] : std::int8_t{0};
  }
  return output;
}

template <class Index>
void gate(warpdiff::Case& t) {
  const std::size_t tokens = t.size("tokens", {1, 65536});
  const std::size_t width = t.size("width", {1, 32768});
  const auto input = t.array<std::int8_t>("input", tokens * 2 * width);
  const auto device_input = t.upload("input", input);
  const auto output = t.output<std::int8_t>("output", tokens * width);
  gate_tokens<Index>
      <<<static_cast<unsigned>(tokens), kThreads>>>(device_input.data(), static_cast<int>(width), output.data());
  t.expect_equal(output, gated(input, width));
}

// Floats, so that the offset wraps only past 8 GiB. A grid of two dimensions, with a thread for each element.
template <class Index>
__global__ void add_to_columns(const float* matrix, const float* biases, int columns, float* sums) {
  const auto column = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  const Index at = static_cast<Index>(blockIdx.y) * columns + column;
  if (column < columns) sums[at] = matrix[at] + biases[column];
}

template <class Index>
void bias(warpdiff::Case& t) {
  const std::size_t rows = t.size("rows", {1, 65535});
  const std::size_t columns = t.size("columns", {1, 50000});
  const auto matrix = t.array<float>("matrix", rows * columns, -10, 10);
  const auto biases = t.array<float>("biases", columns, -10, 10);
  const auto sums = t.output<float>("sums", matrix.size());
  add_to_columns<Index><<<dim3(blocks_for(columns), static_cast<unsigned>(rows)), kThreads>>>(
      t.upload("matrix", matrix).data(), t.upload("biases", biases).data(), static_cast<int>(columns), sums.data());
  std::vector<float> expected(matrix.size());
  for (std::size_t at = 0; at < expected.size(); ++at) expected[at] = matrix[at] + biases[at % columns];
  t.expect_equal(sums, expected);
}

// An unsigned index wraps to the start of the buffer, so no access is out of bounds.
template <class Index>
__global__ void add_to_each(std::uint16_t* values, std::size_t count, std::uint16_t step) {
  const Index at = static_cast<Index>(blockIdx.x) * blockDim.x + threadIdx.x;
  if (at < count) values[at] += step;
}

// The launcher's exceptions must not matter.
template <class Index>
void launch_add(std::uint16_t* values, std::size_t count, std::uint16_t step) noexcept {
  add_to_each<Index><<<blocks_for(count), kThreads>>>(values, count, step);
  if (cudaGetLastError() != cudaSuccess) std::abort();
}

template <class Index>
void increment(warpdiff::Case& t) {
  const std::size_t count = t.size("count", {1, 5'000'000'000});
  const auto step = t.value<std::uint16_t>("step", 1, 100);
  const auto values = t.output<std::uint16_t>("values", count, 7);
  launch_add<Index>(values.data(), count, step);
  t.expect_equal(values, std::vector<std::uint16_t>(count, static_cast<std::uint16_t>(7 + step)));
}

// A fixed grid, whose threads reach the high offsets only in their last iterations.
template <class Index>
__global__ void invert_each(const std::uint8_t* bytes, std::int64_t count, std::uint8_t* inverted) {
  const auto stride = static_cast<Index>(gridDim.x) * static_cast<Index>(blockDim.x);
  const unsigned first = blockIdx.x * blockDim.x + threadIdx.x;
  for (auto at = static_cast<Index>(first); at < count; at += stride)
    inverted[at] = static_cast<std::uint8_t>(~bytes[at]);
}

template <class Index>
void grid_stride(warpdiff::Case& t) {
  constexpr unsigned kMostBlocks = 4096;
  auto bytes = t.bytes("bytes", {1, 3'000'000'000});
  const auto inverted = t.output<std::uint8_t>("inverted", bytes.size());
  invert_each<Index><<<std::min(blocks_for(bytes.size()), kMostBlocks), kThreads>>>(
      t.upload("bytes", bytes).data(), static_cast<std::int64_t>(bytes.size()), inverted.data());
  for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(~byte);
  t.expect_equal(inverted, bytes);
}

// A small launch on a huge cache, which runs to its end and is compared.
template <class Index>
__global__ void gather_page(const std::uint8_t* cache, unsigned page, std::uint8_t* gathered) {
  gathered[threadIdx.x] = cache[static_cast<Index>(page) * kThreads + threadIdx.x];
}

template <class Index>
void paged_cache(warpdiff::Case& t) {
  const std::size_t pages = t.size("pages", {1, 20'000'000});
  const auto page = t.value<unsigned>("page", 0, static_cast<unsigned>(pages - 1));
  const auto cache = t.bytes("cache", pages * kThreads);
  const auto gathered = t.output<std::uint8_t>("gathered", kThreads);
  gather_page<Index><<<1, kThreads>>>(t.upload("cache", cache).data(), page, gathered.data());
  const std::uint8_t* first = &cache[std::size_t{page} * kThreads];
  t.expect_equal(gathered, std::vector<std::uint8_t>(first, first + kThreads));
}

// It is correct: a ring of 4 GiB lies at the start of a larger arena. The compiler makes a 32-bit sum of its index.
__global__ void read_ring(const std::uint8_t* arena, unsigned head, std::size_t count, std::uint8_t* bytes) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) bytes[i] = arena[(head + i) % (1ULL << 32)];
}

void ring(warpdiff::Case& t) {
  const std::size_t count = t.size("count", {1, 4 << 20});
  const auto head = t.value<unsigned>("head");
  const auto arena = t.bytes("arena", 5ULL << 30);
  const auto bytes = t.output<std::uint8_t>("bytes", count);
  read_ring<<<(count + kThreads - 1) / kThreads, kThreads>>>(t.upload("arena", arena).data(), head, count,
                                                             bytes.data());
  std::vector<std::uint8_t> expected(count);
  for (std::size_t i = 0; i < count; ++i) expected[i] = arena[(head + i) % (1ULL << 32)];
  t.expect_equal(bytes, expected);
}

}  // namespace

WARPDIFF_TARGET(ring).named("ring_fixed");
WARPDIFF_TARGET(gate<int>).named("gate_buggy");
WARPDIFF_TARGET(gate<std::int64_t>).named("gate_fixed");
WARPDIFF_TARGET(bias<int>).named("bias_buggy");
WARPDIFF_TARGET(bias<std::int64_t>).named("bias_fixed");
WARPDIFF_TARGET(increment<unsigned>).named("increment_buggy");
WARPDIFF_TARGET(increment<std::size_t>).named("increment_fixed");
WARPDIFF_TARGET(grid_stride<int>).named("grid_stride_buggy");
WARPDIFF_TARGET(grid_stride<std::int64_t>).named("grid_stride_fixed");
WARPDIFF_TARGET(paged_cache<unsigned>).named("paged_cache_buggy");
WARPDIFF_TARGET(paged_cache<std::size_t>).named("paged_cache_fixed");
