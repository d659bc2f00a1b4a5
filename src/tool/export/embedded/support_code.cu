// The includes and helper functions of a program that `warpdiff export` writes. Each marker below starts a section. An
// export gets an `@if` section only if its `main` contains the quoted text. It never gets the markers or this comment.

// @if "__half"
#include <cuda_fp16.h>
// @if "__nv_bfloat16"
#include <cuda_bf16.h>
// @if "__nv_fp8"
#include <cuda_fp8.h>
// @if "give_up_after("
#include <unistd.h>

#include <csignal>
// @always
#include <cuda_runtime.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
// @if "  call_host("
#include <functional>
// @always
#include <vector>

using Bytes = std::vector<unsigned char>;

// Exits on an error. `status` is 1 if the case itself caused the error, and 2 if the case could not run.
void check(cudaError_t error, const char* what, int status) {
  if (error == cudaSuccess) return;
  std::printf("%s: %s ended with %s\n", status == 1 ? "FAILED" : "CANNOT RUN", what, cudaGetErrorName(error));
  std::exit(status);
}

cudaLibrary_t load(const void* code) {
  cudaLibrary_t library;
  check(cudaLibraryLoadData(&library, code, nullptr, nullptr, 0, nullptr, nullptr, 0), "loading the code", 2);
  return library;
}

struct Shape {
  dim3 grid, block;
  size_t shared_bytes = 0;
  bool is_cooperative = false;
  dim3 cluster = dim3(0, 0, 0);  // zeros for a launch without clusters
};

// @if "  launch"
void start(cudaKernel_t kernel, Shape shape, void** arguments, cudaLaunchConfig_t config = {},
           std::vector<cudaLaunchAttribute> attributes = {}) {
  if (shape.is_cooperative) {
    attributes.push_back({cudaLaunchAttributeCooperative});
    attributes.back().val.cooperative = 1;
  }
  if (shape.cluster.x + shape.cluster.y + shape.cluster.z != 0) {
    attributes.push_back({cudaLaunchAttributeClusterDimension});
    attributes.back().val.clusterDim = {shape.cluster.x, shape.cluster.y, shape.cluster.z};
  }
  config.gridDim = shape.grid;
  config.blockDim = shape.block;
  config.dynamicSmemBytes = shape.shared_bytes;
  config.attrs = attributes.data();
  config.numAttrs = attributes.size();
  check(cudaLaunchKernelExC(&config, kernel, arguments), "the launch", 1);
}

// @if "  launch("
template <class... Arguments>
void launch(cudaLibrary_t library, const char* name, Shape shape, const Arguments&... arguments) {
  cudaKernel_t kernel;
  check(cudaLibraryGetKernel(&kernel, library, name), "finding the kernel", 2);
  void* pointers[] = {const_cast<void*>(static_cast<const void*>(&arguments))..., nullptr};
  start(kernel, shape, pointers);
  check(cudaDeviceSynchronize(), "the kernel", 1);
}

// @if "allow_shared_bytes("
void allow_shared_bytes(cudaLibrary_t library, const char* name, int bytes) {
  cudaKernel_t kernel;
  check(cudaLibraryGetKernel(&kernel, library, name), "finding the kernel", 2);
  check(cudaFuncSetAttribute(static_cast<const void*>(kernel), cudaFuncAttributeMaxDynamicSharedMemorySize, bytes),
        "raising the limit of shared memory", 2);
}

// @if "allow_large_clusters("
void allow_large_clusters(cudaLibrary_t library, const char* name) {
  cudaKernel_t kernel;
  check(cudaLibraryGetKernel(&kernel, library, name), "finding the kernel", 2);
  check(cudaFuncSetAttribute(static_cast<const void*>(kernel), cudaFuncAttributeNonPortableClusterSizeAllowed, 1),
        "allowing large clusters", 2);
}

// @if "= allocate("
char* allocate(size_t size) {
  void* memory;
  check(cudaMalloc(&memory, size), "cudaMalloc", 2);
  return static_cast<char*>(memory);
}

// @if "= allocate_managed("
char* allocate_managed(size_t size) {
  void* memory;
  check(cudaMallocManaged(&memory, size), "cudaMallocManaged", 2);
  return static_cast<char*>(memory);
}

// @if "= variable("
char* variable(cudaLibrary_t library, const char* name, bool is_managed) {
  void* memory;
  size_t size;
  check(is_managed ? cudaLibraryGetManaged(&memory, &size, library, name)
                   : cudaLibraryGetGlobal(&memory, &size, library, name),
        name, 2);
  return static_cast<char*>(memory);
}

// @if "  release("
void release(char* memory) { check(cudaFree(memory), "cudaFree", 2); }

// @if "  copy("
void copy(char* to, const void* from, size_t size) {
  check(cudaMemcpy(to, from, size, cudaMemcpyDefault), "a copy", 2);
}

// @if "  copy_pointer("
void copy_pointer(char* to, const char* pointer) {
  check(cudaMemcpy(to, &pointer, sizeof pointer, cudaMemcpyDefault), "a copy", 2);
}

// @if "  with_pointer("
template <size_t kSize>
void with_pointer(unsigned char (&structure)[kSize], size_t offset, const char* pointer) {
  std::memcpy(structure + offset, &pointer, sizeof pointer);
}

// @if "  fill("
void fill(char* to, int byte, size_t size) { check(cudaMemset(to, byte, size), "a fill", 2); }

// @if " download("
Bytes download(const char* from, size_t size) {
  Bytes bytes(size);
  check(cudaMemcpy(bytes.data(), from, size, cudaMemcpyDefault), "a download", 2);
  return bytes;
}

// @if "  CHECK("
// Once a kernel has failed, any later call may return its error.
void check_call(cudaError_t error, const char* what) {
  if (error == cudaSuccess) return;
  check(cudaDeviceSynchronize(), "the kernel", 1);
  check(error, what, 2);
}
#define CHECK(call) check_call(call, #call)

// @if "= create_stream("
cudaStream_t create_stream(unsigned flags, int priority = 0) {
  cudaStream_t stream;
  CHECK(cudaStreamCreateWithPriority(&stream, flags, priority));
  return stream;
}

// @if "= create_event("
cudaEvent_t create_event() {
  cudaEvent_t event;
  CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  return event;
}

// @if "  launch_on("
struct Order {
  cudaStream_t stream;
  bool may_start_early = false;  // a programmatic dependent launch
};

template <class... Arguments>
void launch_on(Order order, cudaLibrary_t library, const char* name, Shape shape, const Arguments&... arguments) {
  cudaKernel_t kernel;
  CHECK(cudaLibraryGetKernel(&kernel, library, name));
  void* pointers[] = {const_cast<void*>(static_cast<const void*>(&arguments))..., nullptr};
  cudaLaunchConfig_t config = {};
  config.stream = order.stream;
  std::vector<cudaLaunchAttribute> attributes;
  if (order.may_start_early) {
    attributes.push_back({cudaLaunchAttributeProgrammaticStreamSerialization});
    attributes.back().val.programmaticStreamSerializationAllowed = 1;
  }
  start(kernel, shape, pointers, config, attributes);
}

// @if "= allocate_pinned("
char* allocate_pinned(size_t size) {
  void* memory;
  CHECK(cudaMallocHost(&memory, size));
  return static_cast<char*>(memory);
}

// @if "= allocate_on("
char* allocate_on(cudaStream_t stream, size_t size) {
  void* memory;
  CHECK(cudaMallocAsync(&memory, size, stream));
  return static_cast<char*>(memory);
}

// @if "_now("
// What is done "now" waits for none of the case's streams, and is complete for all of them when it returns.
cudaStream_t side_stream() {
  static cudaStream_t stream = nullptr;
  if (stream == nullptr) CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

// @if "  copy_now("
void copy_now(char* to, const void* from, size_t size) {
  CHECK(cudaMemcpyAsync(to, from, size, cudaMemcpyDefault, side_stream()));
  CHECK(cudaStreamSynchronize(side_stream()));
}

// @if "  fill_now("
void fill_now(char* to, int byte, size_t size) {
  CHECK(cudaMemsetAsync(to, byte, size, side_stream()));
  CHECK(cudaStreamSynchronize(side_stream()));
}

// @if " download_now("
Bytes download_now(const char* from, size_t size) {
  Bytes bytes(size);
  CHECK(cudaMemcpyAsync(bytes.data(), from, size, cudaMemcpyDefault, side_stream()));
  CHECK(cudaStreamSynchronize(side_stream()));
  return bytes;
}

// @if " download_on("
// A copy to pageable memory has its bytes when it returns.
Bytes download_on(cudaStream_t stream, const char* from, size_t size) {
  Bytes bytes(size);
  CHECK(cudaMemcpyAsync(bytes.data(), from, size, cudaMemcpyDefault, stream));
  return bytes;
}

// @if " read_in_place("
Bytes read_in_place(const char* from, size_t size) { return Bytes(from, from + size); }

// @if "  load_byte("
char load_byte(const volatile char* from) { return *from; }

// @if " bytes_of("
const void* bytes_of(char* const& pointer) { return &pointer; }

// @if "  call_host("
// It stands for a host function of the case, and repeats what that stored to pinned and managed memory.
void call_host(cudaStream_t stream, std::function<void()> function) {
  const auto call_once = [](void* data) {
    const auto* stored = static_cast<std::function<void()>*>(data);
    (*stored)();
    delete stored;
  };
  CHECK(cudaLaunchHostFunc(stream, call_once, new std::function<void()>(std::move(function))));
}

// @if "give_up_after("
void give_up_after(unsigned seconds) {
  std::signal(SIGALRM, [](int) {
    static const char message[] = "FAILED: the kernel is still running\n";
    _exit(write(STDOUT_FILENO, message, sizeof message - 1) < 0 ? 2 : 1);
  });
  alarm(seconds);
}

// @if "position_in("
// Where an element of a tensor lies, given its place in row-major order. All numbers count elements.
struct Layout {
  std::vector<size_t> shape, strides;
  size_t offset;
};
size_t position_in(const Layout& layout, size_t index) {
  size_t position = layout.offset;
  for (size_t dimension = layout.shape.size(); dimension-- > 0; index /= layout.shape[dimension])
    position += index % layout.shape[dimension] * layout.strides[dimension];
  return position;
}

// @if "components<"
std::vector<size_t> compared_shape;  // it stays empty unless a tensor is compared

void print_coordinates(size_t index, size_t dimensions) {
  if (dimensions > 1) {
    print_coordinates(index / compared_shape[dimensions - 1], dimensions - 1);
    index %= compared_shape[dimensions - 1];
  }
  std::printf(dimensions > 1 ? ", %zu" : "%zu", index);
}

// The components of `count` elements that lie `stride` bytes apart. An element has `width` components of type T.
template <class T, class As = T>
std::vector<As> components(const Bytes& bytes, size_t offset, size_t stride, size_t count, size_t width) {
  std::vector<As> all;
  for (size_t index = 0; index < count * width; ++index) {
    T value;
    std::memcpy(&value, &bytes[offset + index / width * stride + index % width * sizeof(T)], sizeof(T));
    all.push_back(static_cast<As>(value));
  }
  return all;
}

// Prints the first few components for which `is_wrong` holds, and returns the exit status.
template <class Actual, class Expected, class IsWrong>
int report(const char* name, const std::vector<Actual>& actual, const Expected* expected, size_t width,
           IsWrong is_wrong) {
  size_t wrong = 0;
  for (size_t index = 0; index < actual.size(); ++index) {
    if (!is_wrong(index)) continue;
    ++wrong;
    if (wrong > 10) continue;
    std::printf("%s[", name);
    print_coordinates(index / width, compared_shape.size());
    std::printf("]");
    if (width > 1) std::printf(", component %zu,", index % width);
    std::printf(" is %.20Lg, expected %.20Lg\n", static_cast<long double>(actual[index]),
                static_cast<long double>(expected[index]));
  }
  std::printf("%s: %zu of %zu values are wrong\n", wrong != 0 ? "FAILED" : "PASSED", wrong, actual.size());
  return wrong != 0 ? 1 : 0;
}

// @if "expect_equal("
template <class T>
int expect_equal(const char* name, const std::vector<T>& actual, const T* expected, size_t width) {
  return report(name, actual, expected, width, [&](size_t index) { return actual[index] != expected[index]; });
}

// @if "expect_same_elements("
template <class Actual, class Expected>
int expect_same_elements(const char* name, const std::vector<Actual>& actual, const Expected* expected, size_t width) {
  const auto is_less = [](long double a, long double b) { return std::isnan(b) ? !std::isnan(a) : a < b; };
  const auto sorted = [&](const auto* values) {
    std::vector<std::vector<long double>> elements;
    for (size_t at = 0; at < actual.size(); at += width) elements.emplace_back(values + at, values + at + width);
    std::sort(elements.begin(), elements.end(), [&](const auto& a, const auto& b) {
      return std::lexicographical_compare(a.begin(), a.end(), b.begin(), b.end(), is_less);
    });
    std::vector<long double> all;
    for (const auto& element : elements) all.insert(all.end(), element.begin(), element.end());
    return all;
  };
  const std::vector<long double> left = sorted(actual.data()), right = sorted(expected);
  std::printf("after sorting both:\n");
  return report(name, left, right.data(), width,
                [&](size_t at) { return is_less(left[at], right[at]) || is_less(right[at], left[at]); });
}

// @if "expect_near("
// A value passes if it is within `abs` and `rel` together, or within `ulps`, or if the whole array is within `nmse`.
struct Tolerance {
  double abs, rel, ulps, nmse;
  int fraction_bits, least_exponent;  // of the actual values' type, whose steps `ulps` counts

  long double steps_from_zero(long double number) const {
    if (fraction_bits == 0 || number == 0) return number;
    const int exponent = std::max(std::ilogb(number), least_exponent);
    return std::copysign(std::ldexp(0.0L + exponent - least_exponent, fraction_bits) +
                             std::ldexp(std::fabs(number), fraction_bits - exponent),
                         number);
  }
};

// `bounds`, if given, has an absolute tolerance for each element, which replaces `tolerance.abs`.
template <class Actual, class Expected>
int expect_near(const char* name, const std::vector<Actual>& actual, const Expected* expected, size_t width,
                Tolerance tolerance, const double* bounds = nullptr) {
  const auto error_at = [&](size_t index) -> long double {
    const long double found = actual[index], wanted = expected[index];
    if (found == wanted || (std::isnan(found) && std::isnan(wanted))) return 0;
    return std::isfinite(found) && std::isfinite(wanted) ? std::fabs(found - wanted) : INFINITY;
  };
  long double squared_error = 0, squared_expected = 0;
  for (size_t index = 0; index < actual.size(); ++index) {
    const long double wanted = expected[index];
    squared_error += error_at(index) * error_at(index);
    if (std::isfinite(wanted)) squared_expected += wanted * wanted;
  }
  return report(name, actual, expected, width, [&](size_t index) {
    const long double found = actual[index], wanted = expected[index], error = error_at(index);
    if (error == 0 || std::isinf(error)) return error != 0;
    return error > (bounds != nullptr ? bounds[index / width] : tolerance.abs) + tolerance.rel * std::fabs(wanted) &&
           std::fabs(tolerance.steps_from_zero(found) - tolerance.steps_from_zero(wanted)) > tolerance.ulps &&
           squared_error > tolerance.nmse * squared_expected;
  });
}

// @if "is_as_recorded("
bool is_as_recorded(const Bytes& bytes, const void* recorded) {
  return std::memcmp(bytes.data(), recorded, bytes.size()) == 0;
}
