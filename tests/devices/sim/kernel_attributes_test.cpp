#include "simulated_case.hpp"

namespace warpdiff::test {
namespace {

class KernelAttributes : public SimulatedCase {
 protected:
  // Launches two blocks of a kernel that stores 7, and returns what its output holds then.
  int launch_with(const std::string& attributes) {
    const std::string ptx =
        ".version 8.0\n.target sm_90\n.address_size 64\n.visible .entry k(.param .u64 out)\n" + attributes +
        "\n{ .reg .b64 p; .reg .b32 old; ld.param.u64 p, [out]; atom.global.exch.b32 old, [p], 7; }";
    cudaLibrary_t library = nullptr;
    cudaKernel_t kernel = nullptr;
    EXPECT_EQ(cudaLibraryLoadData(&library, ptx.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0), cudaSuccess);
    EXPECT_EQ(cudaLibraryGetKernel(&kernel, library, "k"), cudaSuccess);
    int* out = upload<int>("out", {0});
    void* argument = &out;
    cudaLaunchKernel(static_cast<const void*>(kernel), dim3(2), dim3(1), &argument, 0, nullptr);
    return download(out, 1).front();
  }
};

TEST_F(KernelAttributes, AKernelThatRequiresClustersIsRefusedByName) {
  for (const char* attributes :
       {".explicitcluster .reqnctapercluster 2, 1, 1", ".reqnctapercluster 1, 2", ".explicitcluster"}) {
    next_case();
    EXPECT_EQ(launch_with(attributes), 0) << attributes;
    EXPECT_TRUE(contains(error(), "thread block clusters, which the kernel k requires")) << attributes;
  }
}

TEST_F(KernelAttributes, AKernelThatClustersOfOneBlockSuitRuns) {
  for (const char* attributes : {"", ".explicitcluster .reqnctapercluster 1, 1, 1", ".maxclusterrank 8"}) {
    next_case();
    EXPECT_EQ(launch_with(attributes), 7) << attributes;
    EXPECT_TRUE(is_clean()) << attributes;
  }
}

}  // namespace
}  // namespace warpdiff::test
