// The sum of squares of each head of a strided view of tokens x heads x width, as a norm of queries needs.
// fault: tokens and heads are flattened into rows with one stride, though tokens may lie further apart.
// kind: mismatch
// smallest: 2 tokens of 1 head of width 1, with a gap of 1 between tokens
// origin: vLLM
#include <warpdiff/warpdiff.hpp>

namespace {

struct View {
  const std::int8_t* data;
  int heads, width, token_stride, head_stride;
};

template <bool kBug>
__global__ void head_squares(View view, int* squares) {
  const int row = blockIdx.x;
  const int apart = row / view.heads * view.token_stride + row % view.heads * view.head_stride;
  const std::int8_t* head = view.data + (kBug ? row * view.head_stride : apart);  // FAULT
  int sum = 0;
  for (int i = threadIdx.x; i < view.width; i += 32) sum += head[i] * head[i];
  sum = __reduce_add_sync(~0u, sum);
  if (threadIdx.x == 0) squares[row] = sum;
}

template <bool kBug>
void check(warpdiff::Case& t) {
  const int tokens = t.value<int>("tokens", 1, 32);
  const int heads = t.value<int>("heads", 1, 16);
  const int width = t.value<int>("width", 1, 128);
  const int head_stride = t.value<int>("head_stride", width, 2 * width);
  const int token_stride = t.value<int>("token_stride", heads * head_stride, 3 * heads * head_stride);
  const auto storage = t.array<std::int8_t>("storage", (tokens - 1) * token_stride + (heads - 1) * head_stride + width);

  const auto device_storage = t.upload("storage", storage);
  const auto squares = t.output<int>("squares", tokens * heads);
  head_squares<kBug>
      <<<tokens * heads, 32>>>({device_storage.data(), heads, width, token_stride, head_stride}, squares.data());

  std::vector<int> expected;
  for (int token = 0; token < tokens; ++token) {
    for (int head = 0; head < heads; ++head) {
      const std::int8_t* values = &storage[token * token_stride + head * head_stride];
      expected.push_back(0);
      for (int i = 0; i < width; ++i) expected.back() += values[i] * values[i];
    }
  }
  t.expect_equal(squares, expected);
}

void head_strides_buggy(warpdiff::Case& t) { check<true>(t); }
void head_strides_fixed(warpdiff::Case& t) { check<false>(t); }

}  // namespace

WARPDIFF_TARGET(head_strides_buggy);
WARPDIFF_TARGET(head_strides_fixed);

#if __has_include(<warpdiff/detail/tensor.hpp>)  // the benchmark's baseline harness has no tensors
namespace {

// The same with the tensor draw. Its gaps count as unwritten, so the simulator names the load that reads one.
template <bool kBug>
void check_tensor(warpdiff::Case& t) {
  const int tokens = t.value<int>("tokens", 1, 32);
  const int heads = t.value<int>("heads", 1, 16);
  const int width = t.value<int>("width", 1, 128);
  const auto values = t.tensor<std::int8_t>("values", {tokens, heads, width}, warpdiff::layouts::padded);

  const auto device_values = t.upload(values);
  const auto squares = t.output_tensor<int>("squares", {tokens, heads});
  const View view{device_values.data(), heads, width, static_cast<int>(device_values.stride(0)),
                  static_cast<int>(device_values.stride(1))};
  head_squares<kBug><<<tokens * heads, 32>>>(view, squares.data());

  warpdiff::Tensor<int> expected({tokens, heads});
  for (std::size_t i = 0; i < values.size(); ++i) expected[i / width] += values[i] * values[i];
  t.expect_equal(squares, expected);
}

void head_strides_tensor_buggy(warpdiff::Case& t) { check_tensor<true>(t); }
void head_strides_tensor_fixed(warpdiff::Case& t) { check_tensor<false>(t); }

}  // namespace

WARPDIFF_TARGET(head_strides_tensor_buggy);
WARPDIFF_TARGET(head_strides_tensor_fixed);
#endif
