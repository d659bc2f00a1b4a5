// The target API. A target draws inputs, calls CUDA code, and compares its results with an oracle's:
//
//   void doubled(warpdiff::Case& t) {
//     const auto values = t.array<int>("values", {1, 1024}, -1000, 1000);
//     const auto buffer = t.upload("values", values);
//     double_each(buffer.data(), buffer.size());
//     t.expect_equal(buffer, oracle::double_each(values));
//   }
//   WARPDIFF_TARGET(doubled);
//
// This header compiles as C++17. Targets may rely on the standard headers that it includes.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <limits>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <warpdiff/detail/draws.hpp>
#include <warpdiff/detail/expectations.hpp>
#include <warpdiff/detail/registration.hpp>

namespace warpdiff {

// One run of a target. A failed expectation or assumption ends it by throwing, so do not swallow unknown exceptions.
// Its draws are in detail/draws.hpp, and its comparisons in detail/expectations.hpp.
class Case : public detail::Draws, public detail::Expectations {
 public:
  Case(const Case&) = delete;
  Case& operator=(const Case&) = delete;

  // Device memory of exactly that size, aligned as cudaMalloc aligns.

  template <class T>
  Buffer<T> output(std::string_view name, std::size_t count) {
    return {name, static_cast<T*>(detail::make_buffer(name, count, sizeof(T), nullptr)), count};
  }

  template <class T>
  Buffer<T> output(std::string_view name, std::size_t count, const detail::Identity<T>& fill) {
    Buffer<T> buffer = output<T>(name, count);
    detail::fill_buffer(buffer.data(), count, sizeof(T), &fill);
    return buffer;
  }

  template <class Range>
  auto upload(std::string_view name, const Range& host) {
    using T = typename detail::HostView<Range>::Element;
    const detail::HostView<Range> view(host);
    const detail::Elements elements = view.elements();
    return Buffer<T>(name, static_cast<T*>(detail::make_buffer(name, elements.count, sizeof(T), elements.data)),
                     elements.count);
  }

  // A stream other than the default one. It needs no destroying.
  cudaStream_t stream() { return detail::stream(); }

 protected:
  Case() = default;
  ~Case() = default;
};

}  // namespace warpdiff

// Registers `void function(warpdiff::Case&)`, or an instance of a template, as a target. Options may follow:
//
//   WARPDIFF_TARGET(sum<float, 4>).named("sum").set_up(load_tables).unbatched().example(R"({"values": [1, 2]})");
#define WARPDIFF_TARGET(...)                                                               \
  [[maybe_unused]] static const auto WARPDIFF_DETAIL_JOIN(warpdiff_target_, __COUNTER__) = \
      ::warpdiff::detail::Registration(#__VA_ARGS__, __VA_ARGS__)
