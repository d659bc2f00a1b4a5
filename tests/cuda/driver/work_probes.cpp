// Launches, streams, graphs and looking functions up, through the driver.
#include <dlfcn.h>

#include "driver_kit.hpp"

namespace probes {
namespace {

PROBE(launches) {
  use_primary_context();
  CUfunction store = store_function();
  StoreArguments given{.to = device_memory(8), .value = 1};
  const auto launch = [&](void** pointers, void** extra, unsigned threads = 2) {
    ++given.value;
    return cuLaunchKernel(store, 1, 1, 1, threads, 1, 1, 0, nullptr, pointers, extra);
  };
  ASK(launch(given.pointers, nullptr));
  ASK(contents(given.to, 8));
  ASK(launch(nullptr, given.extra));
  ASK(contents(given.to, 8));
  ASK(launch(nullptr, nullptr));
  ASK(launch(given.pointers, given.extra));
  ASK(launch(given.pointers, given.extra + 4));
  ASK(launch(nullptr, given.extra + 4));
  ASK(launch(nullptr, given.extra + 2));
  void* unknown[] = {reinterpret_cast<void*>(7), nullptr, nullptr};
  ASK(launch(nullptr, unknown));
  for (const size_t size : {0, 20, 24}) {
    given.size = size;
    say("buffer_of_" + std::to_string(size), launch(nullptr, given.extra));
  }
  ASK(launch(given.pointers, nullptr, 0));
  ASK(launch(given.pointers, nullptr, 2048));
  ASK(cuLaunchKernel(nullptr, 1, 1, 1, 1, 1, 1, 0, nullptr, given.pointers, nullptr));
  ASK(cuLaunchKernel(store, 1, 1, 1, 1, 1, 1, 1 << 20, nullptr, given.pointers, nullptr));
  ASK(cuLaunchCooperativeKernel(store, 1 << 20, 1, 1, 1, 1, 1, 0, nullptr, given.pointers));
  ASK(cuLaunchCooperativeKernel(store, 1, 1, 1, 2, 1, 1, 0, nullptr, given.pointers));
  ASK(contents(given.to, 8));
  CUlaunchAttribute priority{.id = CU_LAUNCH_ATTRIBUTE_PRIORITY, .pad = {}, .value = {}};
  const CUlaunchConfig config{1, 1, 1, 1, 1, 1, 0, nullptr, &priority, 1};
  given.value = 0x40;
  ASK(cuLaunchKernelEx(&config, store, given.pointers, nullptr));
  ASK(cuLaunchKernelEx(nullptr, store, given.pointers, nullptr));
  ASK(contents(given.to, 8));
  ASK(cudaPeekAtLastError());
}

PROBE(streams) {
  use_primary_context();
  CUstream stream = nullptr;
  CUevent event = nullptr;
  float time = 0;
  int calls = 0;
  ASK(cuStreamCreate(&stream, 2));
  ASK(cuEventCreate(&event, 64));
  ASK(cuStreamDestroy(nullptr));
  ASK(cuEventDestroy(nullptr));
  MUST(cuStreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING, -1));
  MUST(cuEventCreate(&event, 0));
  ASK(cuEventElapsedTime(&time, event, event));
  const auto count = [](CUstream, CUresult result, void* data) { *static_cast<int*>(data) += 1 + result; };
  ASK(cuStreamAddCallback(stream, count, &calls, 0));
  ASK(cuEventRecord(event, stream));
  ASK(cuEventSynchronize(event));
  ASK_NUMBER(calls);
  ASK(cuStreamSynchronize(stream));
  ASK(cuStreamQuery(stream));
  size_t size = 0;
  ASK(cuCtxGetLimit(&size, static_cast<CUlimit>(99)));
  ASK(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 2048));
  MUST(cudaDeviceGetLimit(&size, cudaLimitStackSize));
  ASK_NUMBER(size);
}

PROBE(graphs) {
  CUcontext context = use_primary_context();
  const CUdeviceptr memory = device_memory(16);
  StoreArguments given{.to = memory + 4, .value = 8};
  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  CUgraphNode fill = nullptr;
  CUgraphNode kernel = nullptr;
  CUgraphNode copy = nullptr;
  MUST(cuGraphCreate(&graph, 0));
  const CUDA_MEMSET_NODE_PARAMS rows{memory, 0, 0x1234, 2, 4, 1};
  ASK(cuGraphAddMemsetNode(&fill, graph, nullptr, 0, &rows, context));
  CUDA_KERNEL_NODE_PARAMS launch{nullptr, 1, 1, 1, 1, 1, 1, 0, nullptr, given.extra, nullptr, nullptr};
  ASK(cuGraphAddKernelNode(&kernel, graph, &fill, 1, &launch));
  launch.kern = reinterpret_cast<CUkernel>(store_function());
  ASK(cuGraphAddKernelNode(&kernel, graph, &fill, 1, &launch));
  CUDA_MEMCPY3D box{};
  box.srcMemoryType = box.dstMemoryType = CU_MEMORYTYPE_DEVICE;
  box.srcDevice = box.dstDevice = memory;
  box.srcXInBytes = 2;
  box.dstXInBytes = 10;
  box.WidthInBytes = 4;
  box.Height = box.Depth = 1;
  ASK(cuGraphAddMemcpyNode(&copy, graph, &kernel, 1, &box, context));
  box = {};
  MUST(cuGraphMemcpyNodeGetParams(copy, &box));
  ASK(box.srcMemoryType == CU_MEMORYTYPE_DEVICE && box.dstDevice + box.dstXInBytes == memory + 10);
  MUST(cuGraphInstantiate(&executable, graph, 0));
  MUST(cuGraphLaunch(executable, nullptr));
  ASK(contents(memory, 16));

  given.value = 0x20;
  launch.extra = nullptr;
  launch.kernelParams = given.pointers;
  ASK(cuGraphExecKernelNodeSetParams(executable, kernel, &launch));
  MUST(cuGraphLaunch(executable, nullptr));
  ASK(contents(memory, 16));
  MUST(cuGraphKernelNodeSetParams(kernel, &launch));
  MUST(cuGraphKernelNodeGetParams(kernel, &launch));
  ASK_NUMBER(*static_cast<int*>(launch.kernelParams[2]));

  CUstream stream = nullptr;
  MUST(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  MUST(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  MUST(cuMemsetD32Async(memory, 0xa1a2a3a4, 4, stream));
  MUST(cuLaunchKernel(launch.func, 1, 1, 1, 1, 1, 1, 0, stream, nullptr, given.extra));
  MUST(cuStreamEndCapture(stream, &graph));
  ASK(contents(memory, 16));
  CUgraphNodeParams general{};
  general.type = CU_GRAPH_NODE_TYPE_KERNEL;
  given.to = device_memory(4);
  general.kernel = {launch.func, 1, 1, 1, 1, 1, 1, 0, given.pointers, nullptr, nullptr, nullptr};
  ASK(cuGraphAddNode_v2(&kernel, graph, nullptr, nullptr, 0, &general));
  MUST(cuCtxSynchronize());
  MUST(cuGraphInstantiate(&executable, graph, 0));
  MUST(cuGraphLaunch(executable, stream));
  ASK(contents(memory, 16));
  ASK(contents(given.to, 4));
}

PROBE(lookups) {
  MUST(cuInit(0));
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  const auto ask = [&](const std::string& name, int version, cuuint64_t flags = 0) {
    void* function = &driver;
    auto found = static_cast<CUdriverProcAddressQueryResult>(3);
    const CUresult result = cuGetProcAddress(name.c_str(), &function, version, flags, &found);
    std::string answer = std::to_string(result) + ", " + std::to_string(found) + (function == nullptr ? ", null" : "");
    for (const char* form : {"", "_v2", "_v3", "_v4", "_ptsz", "_ptds", "_v2_ptsz", "_v2_ptds", "_v3_ptsz"}) {
      if (function != nullptr && function == dlsym(driver, (name + form).c_str())) answer += ", " + name + form;
    }
    say(name + "." + std::to_string(version) + "." + std::to_string(flags), answer);
  };
  for (const int version : {3020, 11040, 12050}) ask("cuCtxCreate", version);
  for (const cuuint64_t flags : {0, 1, 2, 4}) ask("cuMemcpyHtoD", 12000, flags);
  for (const int version : {10000, 10010, 11030, 12030}) ask("cuStreamGetCaptureInfo", version, 2);
  for (const int version : {4000, 12000}) ask("cuLaunchKernel", version, 2);
  ask("cuMemAlloc", 12000, 2);
  ask("cuMemAlloc_v2", 12000);
  ask("cuGetProcAddress", 11030);
  ask("cuGetProcAddress", 12000);
  ask("cuNoSuchFunction", 12000);
  for (const int error : {0, 1, 2, 201, 700, 998}) {
    const char* text = "unset";
    const CUresult result = cuGetErrorString(static_cast<CUresult>(error), &text);
    say("error_" + std::to_string(error), std::to_string(result) + ", " + (text != nullptr ? text : "null"));
  }
}

}  // namespace
}  // namespace probes
