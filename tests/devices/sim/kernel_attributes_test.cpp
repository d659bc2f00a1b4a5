// What a kernel's directives and attributes mean for the clusters of its launches.
#include <cuda.h>

#include "simulated_case.hpp"

namespace warpdiff::test {
namespace {

class KernelAttributes : public SimulatedCase {
 protected:
  // Otherwise the next kernel with the same text would keep this one's attributes.
  void unload() {
    if (library_ != nullptr) cudaLibraryUnload(library_);
  }
  void TearDown() override { unload(); }

  // Starts a new case with a kernel that adds the size of its cluster to its output, in each block.
  void load(const std::string& directives) {
    unload();
    next_case();
    const std::string ptx = ".version 9.0\n.target sm_90\n.address_size 64\n.visible .entry k(.param .u64 out)\n" +
                            directives +
                            "\n{ .reg .b64 p; .reg .b32 size; ld.param.u64 p, [out]; mov.u32 size, %cluster_nctarank;"
                            "red.global.add.u32 [p], size; }";
    cudaKernel_t kernel = nullptr;
    EXPECT_EQ(cudaLibraryLoadData(&library_, ptx.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0), cudaSuccess);
    EXPECT_EQ(cudaLibraryGetKernel(&kernel, library_, "k"), cudaSuccess);
    kernel_ = kernel;
    out_ = upload<int>("out", {0});
  }

  // A cluster of zeros is none.
  const cudaLaunchConfig_t* config(dim3 grid, dim3 cluster = {0, 0, 0}) {
    attribute_.val.clusterDim = {cluster.x, cluster.y, cluster.z};
    config_ = {grid, dim3(1), 0, nullptr, &attribute_, cluster.x != 0 ? 1U : 0U};
    return &config_;
  }

  cudaError_t launch(dim3 grid, dim3 cluster = {0, 0, 0}) {
    return cudaLaunchKernelExC(config(grid, cluster), kernel_, &argument_);
  }

  int sum() { return download(out_, 1).front(); }

  cudaFuncAttributes attributes() const {
    cudaFuncAttributes all{};
    EXPECT_EQ(cudaFuncGetAttributes(&all, kernel_), cudaSuccess);
    return all;
  }

  cudaLibrary_t library_ = nullptr;
  const void* kernel_ = nullptr;
  int* out_ = nullptr;
  void* argument_ = &out_;
  cudaLaunchAttribute attribute_{.id = cudaLaunchAttributeClusterDimension};
  cudaLaunchConfig_t config_{};
};

struct ClusterLaunch {
  const char* directives;
  dim3 grid;
  dim3 cluster{0, 0, 0};
};

TEST_F(KernelAttributes, TheClusterComesFromTheLaunchOrElseFromTheKernel) {
  for (const auto& [given, expected] :
       std::vector<std::pair<ClusterLaunch, int>>{{{"", 4}, 4},
                                                  {{"", 3, 1}, 3},
                                                  {{"", 6, 3}, 18},
                                                  {{".explicitcluster", {2, 4}, {2, 2}}, 32},
                                                  {{".explicitcluster .reqnctapercluster 2, 1, 1", 4}, 8},
                                                  {{".reqnctapercluster 1, 2", {3, 2}, {1, 2}}, 12},
                                                  {{".maxclusterrank 4", 4, 4}, 16},
                                                  {{".reqntid 1 .reqnctapercluster 2 .blocksareclusters", 3}, 12}}) {
    load(given.directives);
    EXPECT_EQ(launch(given.grid, given.cluster), cudaSuccess) << given.directives;
    EXPECT_EQ(sum(), expected) << given.directives;
    EXPECT_TRUE(is_clean()) << given.directives;
  }
}

TEST_F(KernelAttributes, AnInvalidClusterIsAnInvalidLaunch) {
  for (const auto& [given, why] : std::vector<std::pair<ClusterLaunch, const char*>>{
           {{"", 3, 2}, "k<<<3, 1>>> in clusters of 2: the grid must be a whole number of clusters"},
           {{".reqnctapercluster 1, 2", 2}, "a whole number of clusters"},
           {{"", 2, {2, 0, 1}}, "a cluster of (2, 0, 1) is empty"},
           {{"", 9, 9}, "allows 8 without cudaFuncAttributeNonPortableClusterSizeAllowed"},
           {{".maxclusterrank 2", 4, 4}, "a cluster has 4 blocks, and this kernel allows 2"},
           {{".reqnctapercluster 2", 4, 4}, "requires clusters of (2, 1, 1)"},
           {{".explicitcluster", 2}, "must be launched with cudaLaunchAttributeClusterDimension"}}) {
    load(given.directives);
    EXPECT_EQ(launch(given.grid, given.cluster), cudaErrorInvalidClusterSize) << why;
    EXPECT_TRUE(has(Kind::invalid_launch, why));
    EXPECT_EQ(sum(), 0) << why;
  }
}

TEST_F(KernelAttributes, AProgramMayAllowSixteenBlocksAndRequireASize) {
  load("");
  ASSERT_EQ(cudaFuncSetAttribute(kernel_, cudaFuncAttributeNonPortableClusterSizeAllowed, 1), cudaSuccess);
  EXPECT_EQ(launch(16, 16), cudaSuccess);
  EXPECT_EQ(sum(), 256);
  for (const auto& [which, extent] :
       {std::pair(cudaFuncAttributeRequiredClusterWidth, 2), std::pair(cudaFuncAttributeRequiredClusterHeight, 1),
        std::pair(cudaFuncAttributeRequiredClusterDepth, 1)}) {
    EXPECT_EQ(cudaFuncSetAttribute(kernel_, which, extent), cudaSuccess);
  }
  EXPECT_EQ(std::pair(attributes().requiredClusterWidth, attributes().nonPortableClusterSizeAllowed), std::pair(2, 1));
  EXPECT_EQ(launch(2), cudaSuccess);
  EXPECT_EQ(sum(), 260);

  load(".explicitcluster .reqnctapercluster 17");
  EXPECT_EQ(std::pair(attributes().requiredClusterWidth, attributes().clusterDimMustBeSet), std::pair(17, 1));
  EXPECT_EQ(cudaFuncSetAttribute(kernel_, cudaFuncAttributeRequiredClusterWidth, 2), cudaErrorInvalidValue);
  cudaFuncSetAttribute(kernel_, cudaFuncAttributeNonPortableClusterSizeAllowed, 1);
  EXPECT_EQ(launch(17), cudaErrorInvalidClusterSize);
}

TEST_F(KernelAttributes, TheOccupancyCallsCountClusters) {
  load("");
  int answer = 0;
  EXPECT_EQ(cudaOccupancyMaxActiveClusters(&answer, kernel_, config(8, 4)), cudaSuccess);
  EXPECT_EQ(answer, 32);  // four multiprocessors of 32 blocks each
  EXPECT_EQ(cudaOccupancyMaxActiveClusters(&answer, kernel_, config(8)), cudaSuccess);
  EXPECT_EQ(answer, 0);
  EXPECT_EQ(cudaOccupancyMaxActiveClusters(&answer, kernel_, config(16, 16)), cudaErrorInvalidClusterSize);
  EXPECT_EQ(cudaOccupancyMaxPotentialClusterSize(&answer, kernel_, config(16, 2)), cudaSuccess);
  EXPECT_EQ(answer, 8);
  cudaFuncSetAttribute(kernel_, cudaFuncAttributeNonPortableClusterSizeAllowed, 1);
  const CUlaunchConfig for_driver{16, 1, 1, 1, 1, 1, 0, nullptr, nullptr, 0};
  ASSERT_EQ(cuInit(0), CUDA_SUCCESS);
  EXPECT_EQ(
      cuOccupancyMaxPotentialClusterSize(&answer, static_cast<CUfunction>(const_cast<void*>(kernel_)), &for_driver),
      CUDA_SUCCESS);
  EXPECT_EQ(answer, 16);

  load(".reqnctapercluster 2");
  EXPECT_EQ(cudaOccupancyMaxPotentialClusterSize(&answer, kernel_, config(16)), cudaSuccess);
  EXPECT_EQ(answer, 8);
  EXPECT_EQ(cudaOccupancyMaxActiveClusters(&answer, kernel_, config(8)), cudaSuccess);
  EXPECT_EQ(answer, 64);
}

TEST_F(KernelAttributes, AnEmptyGridThatTheSmallSimulatedGpuCausedIsNoFinding) {
  load("");
  int multiprocessors = 0;
  cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0);
  launch(multiprocessors / 8 * 8, 8);
  EXPECT_TRUE(contains(error(), "raise --sim-multiprocessors"));
  EXPECT_TRUE(findings().empty());
  load("");
  launch(0, 8);
  EXPECT_TRUE(has(Kind::invalid_launch, "the grid is empty"));
}

TEST_F(KernelAttributes, AKernelNodeKeepsItsCluster) {
  const auto run_graph = [](cudaGraph_t graph) {
    cudaGraphExec_t executable = nullptr;
    EXPECT_EQ(cudaGraphInstantiate(&executable, graph, 0), cudaSuccess);
    return cudaGraphLaunch(executable, nullptr);
  };
  const auto add_node = [&](cudaGraph_t& graph, unsigned grid) {
    cudaGraphNode_t node = nullptr;
    const cudaKernelNodeParams params{const_cast<void*>(kernel_), dim3(grid), dim3(1), 0, &argument_, nullptr};
    cudaGraphCreate(&graph, 0);
    EXPECT_EQ(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &params), cudaSuccess);
    return node;
  };
  cudaGraph_t graph = nullptr;
  load(".explicitcluster");
  config(6, 3);
  EXPECT_EQ(cudaGraphKernelNodeSetAttribute(add_node(graph, 6), attribute_.id, &attribute_.val), cudaSuccess);
  EXPECT_EQ(run_graph(graph), cudaSuccess);
  EXPECT_EQ(sum(), 18);

  load(".explicitcluster");
  add_node(graph, 6);
  run_graph(graph);
  EXPECT_TRUE(has(Kind::invalid_launch, "must be launched with"));

  load(".reqntid 1 .reqnctapercluster 2 .blocksareclusters");
  cudaKernelNodeParams shown{};
  EXPECT_EQ(cudaGraphKernelNodeGetParams(add_node(graph, 3), &shown), cudaSuccess);
  EXPECT_EQ(shown.gridDim.x, 3U);
  EXPECT_EQ(run_graph(graph), cudaSuccess);
  EXPECT_EQ(sum(), 12);

  load("");
  config(4, 2);
  cudaStreamCreate(&config_.stream);
  cudaStreamBeginCapture(config_.stream, cudaStreamCaptureModeGlobal);
  cudaLaunchKernelExC(&config_, kernel_, &argument_);
  ASSERT_EQ(cudaStreamEndCapture(config_.stream, &graph), cudaSuccess);
  EXPECT_EQ(run_graph(graph), cudaSuccess);
  EXPECT_EQ(sum(), 8);
  EXPECT_TRUE(is_clean());
}

}  // namespace
}  // namespace warpdiff::test
