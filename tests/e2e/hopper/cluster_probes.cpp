// Probes of thread block clusters: see ../../cuda/probes/probes.hpp. Each has a process of its own, since an invalid
// launch ends a run on the simulator.
#include "../../cuda/driver/driver_kit.hpp"

namespace probes {
namespace {

// Each block stores the size of its cluster, its rank, whether the cluster is explicit, and the top byte of the address
// of its shared variable.
constexpr const char* kClusterBody = R"({
  .reg .pred p; .reg .b32 b, x; .reg .b64 a; .shared .b32 word;
  ld.param.u64 a, [out]; mov.u32 b, %ctaid.x; mad.wide.u32 a, b, 4, a;
  mov.u32 x, %cluster_nctarank; st.global.u8 [a], x; mov.u32 x, %cluster_ctarank; st.global.u8 [a+1], x;
  mov.pred p, %is_explicit_cluster; selp.u32 x, 1, 0, p; st.global.u8 [a+2], x;
  st.volatile.shared.u32 [word], x; mov.u32 x, word; shr.u32 x, x, 24; st.global.u8 [a+3], x;
  barrier.cluster.arrive; barrier.cluster.wait;
})";

class ClusterKernel {
 public:
  explicit ClusterKernel(const std::string& directives = "") {
    const std::string text = ".version 9.0\n.target sm_90\n.address_size 64\n.visible .entry k(.param .u64 out) " +
                             directives + kClusterBody;
    CUmodule module = nullptr;
    use_primary_context();
    MUST(cuModuleLoadData(&module, text.c_str()));
    MUST(cuModuleGetFunction(&function_, module, "k"));
  }

  void set(CUfunction_attribute which, int value) const {
    say("set " + std::to_string(which), cuFuncSetAttribute(function_, which, value));
  }

  // A cluster that is -1 wide is no attribute at all.
  void launch(unsigned grid, int width = -1, unsigned height = 1) {
    CUdeviceptr out = device_memory(kOutputBytes);
    void* argument = &out;
    const CUresult status = cuLaunchKernelEx(config(grid, width, height), function_, &argument, nullptr);
    say("launch", status);
    if (status == CUDA_SUCCESS) say("blocks", contents(out, kOutputBytes));
  }

  // How many clusters fit depends on the GPU, so it says only whether any does.
  void ask_occupancy(unsigned grid, int width) {
    const std::string question = std::to_string(grid) + " by " + std::to_string(width);
    int answer = 0;
    say(question + " active", cuOccupancyMaxActiveClusters(&answer, function_, config(grid, width, 1)));
    say(question + " any", answer > 0);
    say(question + " potential", cuOccupancyMaxPotentialClusterSize(&answer, function_, config(grid, width, 1)));
    say_number(question + " size", answer);
  }

 private:
  static constexpr std::size_t kOutputBytes = 64;

  const CUlaunchConfig* config(unsigned grid, int width, unsigned height) {
    attribute_.value.clusterDim = {static_cast<unsigned>(width), height, height != 0 || width != 0 ? 1U : 0U};
    config_ = {grid, 1, 1, 1, 1, 1, 0, nullptr, &attribute_, width >= 0 ? 1U : 0U};
    return &config_;
  }

  CUfunction function_ = nullptr;
  CUlaunchAttribute attribute_{.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION};
  CUlaunchConfig config_{};
};

PROBE(valid_launches) {
  ClusterKernel plain;
  plain.launch(2);
  plain.launch(2, 0, 0);
  plain.launch(2, 1);
  plain.launch(6, 3);
  plain.set(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
  plain.launch(16, 16);
  plain.set(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, 2);
  plain.set(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT, 1);
  plain.set(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH, 1);
  plain.launch(4);
  ClusterKernel pairs(".reqnctapercluster 2");
  pairs.set(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, 4);
  pairs.launch(4);
  pairs.launch(4, 2);
  ClusterKernel(".reqntid 1 .reqnctapercluster 2 .blocksareclusters").launch(3);
}

PROBE(occupancy) {
  ClusterKernel plain;
  for (const int width : {-1, 3, 4, 16}) plain.ask_occupancy(16, width);
  plain.set(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
  plain.ask_occupancy(16, 16);
  ClusterKernel(".reqnctapercluster 2").ask_occupancy(16, -1);
  ClusterKernel(".reqnctapercluster 2").ask_occupancy(15, -1);
  ClusterKernel(".maxclusterrank 4").ask_occupancy(16, 8);
  ClusterKernel(".maxclusterrank 4").ask_occupancy(16, 2);
  ClusterKernel(".explicitcluster").ask_occupancy(16, -1);
  plain.ask_occupancy(1, -1);
}

PROBE(invalid_grid) { ClusterKernel().launch(3, 2); }
PROBE(invalid_empty) { ClusterKernel().launch(2, 2, 0); }
PROBE(invalid_size) { ClusterKernel().launch(9, 9); }
PROBE(invalid_past_declared) { ClusterKernel(".maxclusterrank 2").launch(4, 4); }
PROBE(invalid_other_than_required) { ClusterKernel(".reqnctapercluster 2").launch(4, 4); }
PROBE(invalid_missing) { ClusterKernel(".explicitcluster").launch(2); }

}  // namespace
}  // namespace probes
