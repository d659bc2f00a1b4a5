// Bounds and alignment in every state space: the last valid access is clean, and the first invalid one is found.
#include "simulated_case.hpp"

// Outside the anonymous namespace, to keep their names short.
__constant__ int primes[5] = {2, 3, 5, 7, 11};
__device__ int squares[6] = {0, 1, 4};
__device__ int* into_squares = &squares[2];

namespace warpdiff::test {
namespace {

using Ints = std::vector<int>;

// The kernels of these tests read an int at a byte offset into an object.
class Memory : public RacyCase {
 protected:
  template <class Launch>
  void check_reads(const std::string& access, const std::string& name, int size, int last_value, Launch launch) {
    const auto read_at = [&](int offset) {
      next_case();
      int* out = output(1);
      launch(offset, out);
      return download(out, 1)[0];
    };
    const auto message = [&](const std::string& offset) {
      return "4-byte " + access + " at " + name + offset + " (" + name + " has " + std::to_string(size) + " bytes)";
    };
    EXPECT_EQ(read_at(size - 4), last_value);
    EXPECT_TRUE(is_clean());
    EXPECT_EQ(read_at(size), 0);
    EXPECT_TRUE(found(Kind::out_of_bounds, "the read", message("+" + std::to_string(size))));
    EXPECT_TRUE(is_tainted());
    read_at(-4);
    EXPECT_TRUE(found(Kind::out_of_bounds, "the read", message("-4")));
    read_at(2);
    EXPECT_TRUE(found(Kind::misaligned_access, "the read", message("+2")));
    EXPECT_FALSE(is_tainted());
  }
};

__device__ int int_at(const void* base, int offset) {
  return *reinterpret_cast<const int*>(static_cast<const char*>(base) + offset);  // the read
}

__global__ void read_global(const int* in, int offset, int* out) { *out = int_at(in, offset); }

TEST_F(Memory, GlobalAllocationsAreChecked) {
  check_reads("load", "in", 12, 3, [&](int offset, int* out) {
    read_global<<<1, 1>>>(upload("in", Ints{1, 2, 3}), offset, out);
  });
}

__global__ void read_variable(int offset, int* out) { *out = int_at(squares, offset) + *into_squares - 4; }

TEST_F(Memory, DeviceVariablesAreInitialisedAndChecked) {
  check_reads("load", "squares", 24, 0, [](int offset, int* out) { read_variable<<<1, 1>>>(offset, out); });
}

__global__ void read_constant(int offset, int* out) { *out = int_at(primes, offset); }

TEST_F(Memory, ConstantsAreChecked) {
  check_reads("const load", "primes", 20, 11, [](int offset, int* out) { read_constant<<<1, 1>>>(offset, out); });
}

__global__ void read_shared(int offset, int* out) {
  __shared__ int staged[3];
  __shared__ volatile int neighbour[3];
  extern __shared__ int dynamic[];
  staged[threadIdx.x] = threadIdx.x;
  neighbour[threadIdx.x] = dynamic[threadIdx.x] = 9;
  __syncthreads();
  *out = int_at(staged, offset);
}

TEST_F(Memory, EachSharedArrayIsCheckedApartFromItsNeighbours) {
  check_reads("shared load", "staged", 12, 2, [](int offset, int* out) { read_shared<<<1, 3, 12>>>(offset, out); });
}

__global__ void read_dynamic(int offset, int* out) {
  extern __shared__ int dynamic[];
  dynamic[threadIdx.x] = threadIdx.x;
  __syncthreads();
  *out = int_at(dynamic, offset);
}

TEST_F(Memory, DynamicSharedMemoryHasTheSizeOfItsLaunch) {
  for (const int count : {5, 2}) {
    check_reads("shared load", "dynamic", 4 * count, count - 1,
                [&](int offset, int* out) { read_dynamic<<<1, count, 4 * count>>>(offset, out); });
  }
}

__global__ void read_local(int offset, int* out) {
  int own[7];
  for (int i = 0; i < 7; ++i) own[i] = i + 10 * threadIdx.x;
  const int value = int_at(own, offset);
  if (threadIdx.x == 1) *out = value;
}

TEST_F(Memory, EachThreadHasItsOwnCheckedLocals) {
  check_reads("local load", "locals", 28, 16, [](int offset, int* out) { read_local<<<1, 3>>>(offset, out); });
}

struct Table {
  int values[4];
};

__global__ void read_parameter(int offset, const __grid_constant__ Table table, int* out) {
  *out = int_at(&table, offset);
}

TEST_F(Memory, EachParameterIsCheckedApartFromItsNeighbours) {
  check_reads("param load", "param_1", 16, 8, [](int offset, int* out) {
    read_parameter<<<1, 1>>>(offset, {{5, 6, 7, 8}}, out);
  });
}

__global__ void read_generic(int space, const int* in, const __grid_constant__ Table table, int offset, int* out) {
  __shared__ int staged[2];
  staged[1] = 20;
  int own[2] = {0, 30};
  const void* base = table.values;
  if (space == 0) base = in;
  if (space == 1) base = staged;
  if (space == 2) base = own;
  if (space == 3) base = primes;
  asm volatile("" : "+l"(base)::"memory");
  *out = int_at(base, offset);
}

TEST_F(Memory, GenericAddressesAreCheckedInTheSpaceThatTheyFallIn) {
  const auto through = [&](int space) {
    return [this, space](int offset, int* out) {
      read_generic<<<1, 1>>>(space, upload("in", Ints{0, 10}), {{0, 0, 0, 40}}, offset, out);
    };
  };
  check_reads("load", "in", 8, 10, through(0));
  check_reads("load", "staged", 8, 20, through(1));
  check_reads("load", "locals", 8, 30, through(2));
  check_reads("load", "primes", 20, 11, through(3));
  check_reads("load", "param_2", 16, 40, through(4));
}

TEST_F(Memory, AMisalignedLoadIsCarriedOutBytewise) {
  int* out = output(1);
  read_global<<<1, 1>>>(upload("in", Ints{0x44332211, 0x77665555}), 1, out);
  EXPECT_EQ(download(out, 1), Ints{0x55443322});
}

TEST_F(Memory, NullAndFreedPointersAreOutOfBounds) {
  read_global<<<1, 1>>>(nullptr, 8, output(1));
  EXPECT_TRUE(found(Kind::out_of_bounds, "the read", "address 8, near null"));
  next_case();
  void* freed = nullptr;
  cudaMalloc(&freed, 4);
  cudaFree(freed);
  read_global<<<1, 1>>>(static_cast<int*>(freed), 0, output(1));
  EXPECT_TRUE(found(Kind::out_of_bounds, "the read", "after it was freed"));
}

__global__ void store_pairs(int2* out) { out[threadIdx.x] = make_int2(1, 2); }

TEST_F(Memory, AStoreThatCrossesTheEndIsDroppedWholeAndReportedOnce) {
  int* out = output(3);
  store_pairs<<<2, 64>>>(reinterpret_cast<int2*>(out));
  EXPECT_TRUE(
      found(Kind::out_of_bounds, "make_int2", "8-byte store at out+8 (out has 12 bytes), by block 0, thread 1"));
  EXPECT_EQ(download(out, 3), (Ints{1, 2, kPoisonedInt}));
  EXPECT_FALSE(is_tainted());
}

__global__ void count_in(int* bins, int bin) { atomicAdd(&bins[bin], 1); }

TEST_F(Memory, AFaultInsideAToolkitHeaderIsPlacedOnTheCallersLine) {
  count_in<<<1, 1>>>(output(2), 2);
  EXPECT_TRUE(found(Kind::out_of_bounds, "&bins[bin]", "4-byte atomic at out+8"));
}

__global__ void trap_on_zero(const int* in, int index) {
  if (in[index] == 0) __trap();
}

TEST_F(Memory, AnOutOfBoundsLoadSilencesTheFailureThatFollows) {
  trap_on_zero<<<1, 1>>>(upload("in", Ints{1}), 1);
  EXPECT_TRUE(found(Kind::out_of_bounds, "in[index]", "in+4"));
}

TEST_F(Memory, ConstantsAndParametersCannotBeWritten) {
  for (const char* address : {"cvta.const.u64 x, c;", "cvta.param.u64 x, k_param_0;"}) {
    next_case();
    run_ptx(std::string(".reg .b64 x;") + address + "st.u32 [x], 1;", 1, nullptr, ".const .u32 c;");
    EXPECT_TRUE(found(Kind::out_of_bounds, "", "4-byte store"));
  }
}

TEST_F(Memory, OnlyTheUsedBytesOfAWidenedLoadAreChecked) {
  const auto load_with = [&](const std::string& mask) {
    next_case();
    int* buffer = upload("in", Ints{1, 2, 3});
    run_ptx(".reg .b32 r<4>; .pragma \"used_bytes_mask " + mask +
                "\"; ld.global.v4.u32 {r0, r1, r2, r3}, [out]; st.global.u32 [out], r2;",
            1, buffer);
    return download(buffer, 1)[0];
  };
  EXPECT_EQ(load_with("4095"), 3);
  EXPECT_TRUE(is_clean());
  EXPECT_EQ(load_with("0xf00"), 3);
  EXPECT_TRUE(is_clean());
  load_with("0x1fff");
  EXPECT_TRUE(found(Kind::out_of_bounds, "", "16-byte load at in+0"));
}

__global__ void read_before_writing(int index, int* out) {
  __shared__ volatile int staged[2];
  out[blockIdx.x] = staged[index];
  staged[index] = 1;
}

TEST_F(Memory, EveryBlockFindsItsSharedMemoryPoisoned) {
  int* out = output(2);
  read_before_writing<<<2, 1>>>(1, out);
  EXPECT_EQ(download(out, 2), (Ints{kPoisonedInt, kPoisonedInt}));
}

}  // namespace
}  // namespace warpdiff::test
