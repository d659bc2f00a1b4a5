// Targets that launch graphs.
#include <warpdiff/warpdiff.hpp>

namespace {

constexpr int kCells = 32;

__device__ int offset_on_device;

__global__ void add_scaled(const int* from, int factor, int* to) { to[threadIdx.x] += from[threadIdx.x] * factor; }

__global__ void add_offset(int* to) { to[threadIdx.x] += offset_on_device; }

std::vector<int> scaled(std::vector<int> values, int factor, int offset = 0) {
  for (int& value : values) value = value * factor + offset;
  return values;
}

template <class Body>
cudaGraph_t capture(cudaStream_t stream, Body body) {
  cudaGraph_t graph = nullptr;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  body();
  cudaStreamEndCapture(stream, &graph);
  return graph;
}

// A side stream clears the output, and the kernel must wait for that.
template <bool kWaits>
void clear_on_a_fork(warpdiff::Case& t) {
  const auto values = t.array<int>("values", kCells, -100, 100);
  const auto in = t.upload("values", values), out = t.upload("out", values);
  cudaStream_t stream = t.stream(), side = nullptr;
  cudaEvent_t event = nullptr;
  cudaStreamCreate(&side);
  cudaEventCreate(&event);
  cudaGraph_t graph = capture(stream, [&] {
    cudaEventRecord(event, stream);
    cudaStreamWaitEvent(side, event);
    cudaMemsetAsync(out.data(), 0, kCells * sizeof(int), side);
    cudaEventRecord(event, side);
    if (kWaits) cudaStreamWaitEvent(stream, event);
    add_scaled<<<1, kCells, 0, stream>>>(in.data(), 3, out.data());  // no edge from the memset
    cudaStreamWaitEvent(stream, event);
  });
  cudaGraphExec_t executable = nullptr;
  cudaGraphInstantiate(&executable, graph);
  cudaGraphLaunch(executable, stream);
  cudaGraphExecDestroy(executable);
  cudaGraphDestroy(graph);
  cudaEventDestroy(event);
  cudaStreamDestroy(side);
  t.expect_equal(out, scaled(values, 3));
}

void graph_lacks_an_edge(warpdiff::Case& t) { clear_on_a_fork<false>(t); }
void graph_has_its_edge(warpdiff::Case& t) { clear_on_a_fork<true>(t); }

// One executable graph serves all cases, and each gives it its own buffers.
void graph_is_kept(warpdiff::Case& t) {
  static cudaGraphExec_t executable = nullptr;
  const auto values = t.array<int>("values", kCells, -100, 100);
  const int factor = t.value<int>("factor", 0, 9);
  const auto in = t.upload("values", values), out = t.upload("out", values);
  cudaStream_t stream = t.stream();
  cudaGraph_t graph = capture(stream, [&] { add_scaled<<<1, kCells, 0, stream>>>(in.data(), factor, out.data()); });
  if (executable == nullptr) cudaGraphInstantiate(&executable, graph);
  cudaGraphExecUpdateResultInfo info{};
  cudaGraphExecUpdate(executable, graph, &info);
  cudaGraphDestroy(graph);
  cudaGraphLaunch(executable, stream);
  t.expect_equal(out, scaled(values, 1 + factor));
  // In a batch, other cases have updated it during that comparison.
  cudaGraphLaunch(executable, stream);
  t.expect_equal(out, scaled(values, 1 + 2 * factor));
}

// The graph is captured once, over static buffers, which each case fills.
void graph_is_captured_once(warpdiff::Case& t) {
  constexpr std::size_t kBytes = kCells * sizeof(int);
  static int* in = nullptr;
  static int* out = nullptr;
  static cudaGraphExec_t executable = nullptr;
  cudaStream_t stream = t.stream();
  if (executable == nullptr) {
    cudaMalloc(&in, kBytes);
    cudaMalloc(&out, kBytes);
    cudaGraphInstantiate(&executable, capture(stream, [&] {
      cudaMemsetAsync(out, 0, kBytes, stream);
      add_scaled<<<1, kCells, 0, stream>>>(in, 3, out);
    }));
  }
  const auto values = t.array<int>("values", kCells, -100, 100);
  std::vector<int> result(kCells);
  cudaMemcpyAsync(in, values.data(), kBytes, cudaMemcpyHostToDevice, stream);
  cudaGraphLaunch(executable, stream);
  cudaMemcpyAsync(result.data(), out, kBytes, cudaMemcpyDeviceToHost, stream);
  cudaStreamSynchronize(stream);
  t.expect_equal("out", result, scaled(values, 3));
}

struct Staging {
  const std::vector<int>* values;
  int* pinned = nullptr;
  int offset = 0;
};

void stage(void* data) {
  Staging& staging = *static_cast<Staging*>(data);
  std::copy(staging.values->begin(), staging.values->end(), staging.pinned);
}

void graph_has_every_node(warpdiff::Case& t) {
  constexpr std::size_t kBytes = kCells * sizeof(int);
  const auto values = t.array<int>("values", kCells, -100, 100);
  const int start = t.value<int>("start", 0, 1 << 20);
  Staging staging{&values};
  cudaMallocHost(&staging.pinned, kBytes);
  const auto out = t.output<int>("out", kCells);
  std::vector<int> result(kCells);
  cudaStream_t stream = t.stream();
  cudaEvent_t done = nullptr;
  cudaEventCreate(&done);

  cudaGraph_t child = capture(stream, [&] {
    cudaMemcpyToSymbolAsync(offset_on_device, &staging.offset, sizeof(int), 0, cudaMemcpyHostToDevice, stream);
    add_offset<<<1, kCells, 0, stream>>>(out.data());
  });
  cudaGraph_t graph = capture(stream, [&] {
    int* scratch = nullptr;
    cudaMallocAsync(&scratch, kBytes, stream);
    cudaLaunchHostFunc(stream, stage, &staging);
    cudaMemcpy2DAsync(scratch, kBytes / 2, staging.pinned, kBytes / 2, kBytes / 2, 2, cudaMemcpyDefault, stream);
    add_scaled<<<1, kCells, 0, stream>>>(scratch, 2, out.data());
    cudaFreeAsync(scratch, stream);
  });
  cudaGraphNode_t nodes[5] = {}, fill = nullptr, last = nullptr;
  std::size_t count = 5;
  cudaGraphGetNodes(graph, nodes, &count);
  cudaMemsetParams pattern{out.data(), 0, static_cast<unsigned>(start), sizeof(int), kCells, 1};
  cudaGraphAddMemsetNode(&fill, graph, nullptr, 0, &pattern);
#if CUDART_VERSION >= 13000
  cudaGraphAddDependencies(graph, &fill, &nodes[3], nullptr, 1);
#else
  cudaGraphAddDependencies(graph, &fill, &nodes[3], 1);
#endif
  cudaGraphAddChildGraphNode(&last, graph, &nodes[3], 1, child);
  cudaGraphAddMemcpyNode1D(&last, graph, &last, 1, result.data(), out.data(), kBytes, cudaMemcpyDeviceToHost);
  cudaGraphAddEventRecordNode(&last, graph, &last, 1, done);

  cudaGraphExec_t executable = nullptr;
  cudaGraphInstantiate(&executable, graph);
  std::vector<std::vector<int>> results;
  for (int launch = 0; launch < 2; ++launch) {
    staging.offset = 5 + launch;
    cudaGraphLaunch(executable, stream);
    cudaEventSynchronize(done);
    results.push_back(result);
    cudaGraphNodeSetEnabled(executable, nodes[3], 0);
  }
  cudaGraphExecDestroy(executable);
  cudaGraphDestroy(graph);
  cudaGraphDestroy(child);
  cudaEventDestroy(done);
  cudaFreeHost(staging.pinned);
  t.expect_equal("first", results[0], scaled(values, 2, start + 5));
  t.expect_equal("second", results[1], scaled(values, 0, start + 6));
}

}  // namespace

WARPDIFF_TARGET(graph_lacks_an_edge);
WARPDIFF_TARGET(graph_has_its_edge);
WARPDIFF_TARGET(graph_is_kept);
WARPDIFF_TARGET(graph_is_captured_once);
WARPDIFF_TARGET(graph_has_every_node);
