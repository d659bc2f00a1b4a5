// Targets whose launchers keep something from call to call. Each `kBug` has a correct twin.
#include <climits>
#include <map>
#include <numeric>
#include <utility>

#include <warpdiff/warpdiff.hpp>

namespace {

using warpdiff::Case;

// Writes `value` to `count` elements, but for the one at `skipped`.
__global__ void set_all(int* out, int count, int value, int skipped = -1) {
  const int i = static_cast<int>(threadIdx.x);
  if (i < count && i != skipped) out[i] = value;
}

int* allocate(int count) {
  int* memory = nullptr;
  cudaMalloc(&memory, count * sizeof(int));
  return memory;
}

int read(const int* element) {
  int value = 0;
  cudaMemcpy(&value, element, sizeof value, cudaMemcpyDeviceToHost);
  return value;
}

// Only a fresh process shows this overrun, since a larger case has soon grown the workspace.
template <bool kBug>
void grown_workspace(Case& t) {
  static int* workspace = nullptr;
  static int capacity = 0;
  const int count = t.value<int>("count", 1, 40);
  if (count > capacity) {
    cudaFree(workspace);
    workspace = allocate(count);
    capacity = count;
  }
  set_all<<<1, 64>>>(workspace, count + (kBug && count == 3 ? 1 : 0), count);
  t.expect_equal("last", read(workspace + count - 1), count);
}

// The limit of shared memory is raised only for the largest size, and then stays raised.
__global__ void use_shared(int* out) {
  extern __shared__ int tile[];
  tile[0] = 7;
  *out = tile[0];
}

template <bool kBug>
void raised_attribute(Case& t) {
  const int kibibytes = t.pick<int>("kibibytes", {64, 56, 1});
  if (kibibytes == 64 || (!kBug && kibibytes > 48))
    cudaFuncSetAttribute(use_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, 64 << 10);
  const auto out = t.output<int>("out", 1);
  use_shared<<<1, 1, kibibytes << 10>>>(out.data());
  t.expect_equal(out, 7);
}

// The host never names this variable.
__device__ int running_total;

__global__ void add_up(const int* values, int count, bool resets, int* total) {
  if (resets) running_total = 0;
  for (int i = 0; i < count; ++i) running_total += values[i];
  *total = running_total;
}

template <bool kBug>
void unreset_total(Case& t) {
  const auto values = t.array<int>("values", {1, 50}, -100, 100);
  const auto total = t.output<int>("total", 1);
  add_up<<<1, 1>>>(t.upload("values", values).data(), static_cast<int>(values.size()), !kBug, total.data());
  t.expect_equal(total, std::accumulate(values.begin(), values.end(), 0));
}

// State that no CUDA call shows: a plan is cached under its count alone. Both calls must have the same count.
template <bool kBug>
void cached_plan(Case& t) {
  static std::map<std::pair<int, int>, int> plans;
  const int count = t.value<int>("count", 1, 40);
  const int value = t.value<int>("value", 0, 1000);
  const auto out = t.output<int>("out", count);
  set_all<<<1, 64>>>(out.data(), count, plans.try_emplace({count, kBug ? 0 : value}, value).first->second);
  t.expect_equal(out, std::vector<int>(count, value));
}

// The second call that grows the workspace crashes.
void crashes_on_growing(Case& t) {
  static int* const workspace = allocate(64);
  static int capacity = 0;
  const int count = t.value<int>("count", 1, 40);
  if (capacity != 0 && count > capacity) std::abort();
  capacity = std::max(capacity, count);
  set_all<<<1, 64>>>(workspace, count, 1);
  t.expect_equal("first", read(workspace), 1);
}

// The pool starts with the expected value, and earlier cases leave that too.
template <bool kBug>
void stale_piece(Case& t) {
  static int* const pool = [] {
    int* memory = allocate(256);
    cudaMemset(memory, 0, 256 * sizeof(int));
    return memory;
  }();
  const int count = t.value<int>("count", 1, 40);
  const auto out = t.piece("out", pool, count);
  set_all<<<1, 64>>>(out.data(), count, 0, kBug && count == 17 ? 16 : -1);
  t.expect_equal(out, std::vector<int>(count, 0));
}

// A table is uploaded once. The other piece is declared only after the kernel has written it, and then renamed.
void pieces_with_contents(Case& t) {
  static int* const pool = [] {
    int* memory = allocate(256);
    set_all<<<1, 64>>>(memory, 4, 9);
    return memory;
  }();
  const int count = t.value<int>("count", 1, 40);
  set_all<<<1, 64>>>(pool + 128, count, count);
  t.piece("scratch", pool + 128, count);
  t.expect_equal(t.piece("out", pool + 128, count), std::vector<int>(count, count));
  t.expect_equal(t.kept_piece("table", pool, 4), std::vector<int>(4, 9));
}

// A discarded case skips its cudaFree. The first case is one, and also makes a workspace through the same function.
void discards_before_free(Case& t) {
  static int* const workspace = allocate(1);
  const int count = t.value<int>("count", 0, 40);
  int* memory = allocate(1 << 16);
  t.assume(count % 2 == 1);
  set_all<<<1, 64>>>(memory, count, 3);
  set_all<<<1, 1>>>(workspace, 1, 4);
  t.expect_equal("sum", read(memory) + read(workspace), 7);
  cudaFree(memory);
}

// Complete cases free their memory, but what a discarded one leaves is used again.
void keeps_what_discards_leave(Case& t) {
  static std::map<int, int*> by_count;
  const int count = t.value<int>("count", 1, 64);
  int*& memory = by_count[count];
  if (memory == nullptr) memory = allocate(count);
  t.assume(t.value<int>("chance", 0, 9) % 5 == 0);
  set_all<<<1, 64>>>(memory, count, 3);
  t.expect_equal("first", read(memory), 3);
  cudaFree(std::exchange(memory, nullptr));
}

// One path forgets to set a host variable, which no CUDA call shows.
void forgotten_setting(Case& t) {
  static int scale = 0;
  if (t.value<int>("mode", 0, 40) != 31) scale = 7;
  const auto out = t.output<int>("out", 1);
  set_all<<<1, 1>>>(out.data(), 1, scale);
  t.expect_equal(out, 7);
}

// Each call allocates its own memory, but of the largest size so far. So only a first call overruns it.
template <bool kBug>
void largest_so_far(Case& t) {
  static thread_local int max_seen = 0;
  const int count = t.value<int>("count", 1, 1000);
  max_seen = std::max(max_seen, count);
  const auto out = t.output<int>("out", max_seen);
  set_all<<<1, 1024>>>(out.data(), count, 5);
  if (kBug && count == 613) set_all<<<1, 1024>>>(out.data(), count + 1, 5);
  t.expect_equal("first", read(out.data()), 5);
}

// It crashes on a repeated count, which only a host variable remembers.
void crashes_on_repeat(Case& t) {
  static int previous = 0;
  const int count = t.value<int>("count", 1, 40);
  if (count > 20 && std::exchange(previous, count) == count) std::abort();
  const auto out = t.output<int>("out", 1);
  set_all<<<1, 1>>>(out.data(), 1, count);
  t.expect_equal(out, count);
}

__device__ int arrivals;

// With a divisor of 1,998, a rare count leaves the counter as it is. That case passes with no new coverage and no
// comparison to learn from, and only the next one fails.
__global__ void count_and_reset(int count, int divisor, int* counted) {
  *counted = arrivals += count;
  arrivals *= count * 7 % 1999 / divisor;
}

template <bool kBug>
void rarely_unreset(Case& t) {
  const int count = t.value<int>("count", 1, 4000);
  int* counted = allocate(1);
  count_and_reset<<<1, 1>>>(count, kBug ? 1998 : 1999, counted);
  t.expect_equal("counted", read(counted), count);
  cudaFree(counted);  // a failure skips this, which must not pass for a workspace that has grown
}

__device__ unsigned calls_so_far;

template <bool kRecovers>
__global__ void count_call(int* is_right) {
  ++calls_so_far;
  *is_right = kRecovers ? calls_so_far % 400 != 0 : calls_so_far < 1200;
}

// One that recovers passes when the failing input runs again.
template <bool kRecovers>
void wrong_after_many_calls(Case& t) {
  t.value<int>("unused");
  const auto is_right = t.output<int>("is_right", 1);
  count_call<kRecovers><<<1, 1>>>(is_right.data());
  t.expect_equal(is_right, {1});
}

// Enters a key into a table that is never cleared, unless it is there already or has no room.
__global__ void enter_key(int* table, int slots, int key, int* has_entered) {
  int slot = key % slots;
  for (int tries = 1; tries < slots && table[slot] != 0 && table[slot] != key; ++tries) slot = (slot + 1) % slots;
  if (table[slot] == 0) table[slot] = key;
  *has_entered = table[slot] == key;
}

// A call that is made again changes nothing, so no counter shows that the table fills up.
void full_table(Case& t) {
  constexpr int kSlots = 1021;
  static int* const table = [] {
    int* cleared = allocate(kSlots);
    cudaMemset(cleared, 0, kSlots * sizeof(int));
    return cleared;
  }();
  const auto has_entered = t.output<int>("has_entered", 1);
  enter_key<<<1, 1>>>(table, kSlots, t.value<int>("key", 1, INT_MAX), has_entered.data());
  t.expect_equal(has_entered, {1});
}

__global__ void note_generation(int* generation, int step, int* is_young) {
  *generation += step;
  *is_young = *generation < 6;
}

// No input is special, and nearly every call leaves the kept memory as it is.
void rare_generations(Case& t) {
  static int* const generation = [] {
    int* cleared = allocate(1);
    cudaMemset(cleared, 0, sizeof(int));
    return cleared;
  }();
  static int calls = 0;
  t.value<int>("unused");
  const auto is_young = t.output<int>("is_young", 1);
  note_generation<<<1, 1>>>(generation, ++calls % 1500 == 0 ? 1 : 0, is_young.data());
  t.expect_equal(is_young, {1});
}

// It is correct. But a host variable says what the table holds, which is wrong for a case that has its own copy.
void cached_table(Case& t) {
  static int* const table = allocate(1);
  static int cached = -1;
  const int value = t.value<int>("value", 0, 3);
  if (std::exchange(cached, value) != value) set_all<<<1, 1>>>(table, 1, value);
  t.expect_equal("table", read(table), value);
}

// By then a search on a GPU has gone over to batches.
bool has_had_many_calls() {
  static int calls = 0;
  return ++calls > 4000;
}

// It is correct too. A case in a batch fills the table, and so only its own copy of that.
void late_table(Case& t) {
  static int* const table = allocate(1);
  static bool is_filled = false;
  const int value = t.value<int>("value", 0, 1000);
  const auto out = t.output<int>("out", 1);
  set_all<<<1, 1>>>(out.data(), 1, value);
  t.expect_equal(out, value);
  if (!has_had_many_calls()) return;
  if (!std::exchange(is_filled, true)) set_all<<<1, 1>>>(table, 1, 7);
  t.expect_equal("table", read(table), 7);
}

// The workspace grows once, in a batch.
void late_growth(Case& t) {
  static int capacity = 8;
  static int* workspace = allocate(capacity);
  const int value = t.value<int>("value", 0, 1000);
  if (has_had_many_calls() && capacity == 8) {
    cudaFree(workspace);
    capacity = 16;
    workspace = allocate(capacity);
  }
  int* const used = workspace;
  set_all<<<1, 64>>>(used, capacity, value);
  t.expect_equal("first", read(used), value);
}

}  // namespace

WARPDIFF_TARGET(grown_workspace<true>);
WARPDIFF_TARGET(grown_workspace<false>);
WARPDIFF_TARGET(raised_attribute<true>);
WARPDIFF_TARGET(raised_attribute<false>);
WARPDIFF_TARGET(unreset_total<true>);
WARPDIFF_TARGET(unreset_total<false>);
WARPDIFF_TARGET(cached_plan<true>);
WARPDIFF_TARGET(cached_plan<false>);
WARPDIFF_TARGET(crashes_on_growing);
WARPDIFF_TARGET(stale_piece<true>);
WARPDIFF_TARGET(stale_piece<false>);
WARPDIFF_TARGET(pieces_with_contents);
WARPDIFF_TARGET(discards_before_free);
WARPDIFF_TARGET(keeps_what_discards_leave);
WARPDIFF_TARGET(forgotten_setting);
WARPDIFF_TARGET(largest_so_far<true>);
WARPDIFF_TARGET(largest_so_far<false>);
WARPDIFF_TARGET(crashes_on_repeat);
WARPDIFF_TARGET(rarely_unreset<true>);
WARPDIFF_TARGET(rarely_unreset<false>);
WARPDIFF_TARGET(wrong_after_many_calls<true>);
WARPDIFF_TARGET(wrong_after_many_calls<false>);
WARPDIFF_TARGET(full_table);
WARPDIFF_TARGET(rare_generations);
WARPDIFF_TARGET(cached_table);
WARPDIFF_TARGET(late_table);
WARPDIFF_TARGET(late_growth);
