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
#include <warpdiff/detail/tolerances.hpp>

namespace warpdiff {

// One run of a target. A failed expectation or assumption ends it by throwing, so do not swallow unknown exceptions.
// Its draws are in detail/draws.hpp, and its comparisons in detail/expectations.hpp.
class Case : public detail::Draws, public detail::Expectations {
 public:
  Case(const Case&) = delete;
  Case& operator=(const Case&) = delete;

  // These allocate device memory of exactly that size, aligned as cudaMalloc aligns it. An output without a `fill`
  // starts filled with the poison byte.

  template <class T>
  Buffer<T> output(std::string_view name, std::size_t count) {
    return output_at<T>(name, count, 0);
  }
  template <class T>
  Buffer<T> output(std::string_view name, std::size_t count, const detail::NonDeduced<T>& fill) {
    return output_at<T>(name, count, 0, fill);
  }
  template <class Range>
  auto upload(std::string_view name, const Range& host) {
    return upload_at(name, host, 0);
  }

  // The same, but the buffer starts `offset` elements past that alignment, as a slice of a larger array does.

  template <class T>
  Buffer<T> output_at(std::string_view name, std::size_t count, std::size_t offset) {
    return {name, static_cast<T*>(detail::make_buffer(name, count, sizeof(T), nullptr, offset)), count};
  }
  template <class T>
  Buffer<T> output_at(std::string_view name, std::size_t count, std::size_t offset, const detail::NonDeduced<T>& fill) {
    Buffer<T> buffer = output_at<T>(name, count, offset);
    detail::fill_buffer(buffer.data(), count, sizeof(T), &fill);
    return buffer;
  }
  template <class Range>
  auto upload_at(std::string_view name, const Range& host, std::size_t offset) {
    using T = typename detail::HostView<Range>::Element;
    const detail::HostView<Range> view(host);
    const detail::Elements elements = view.elements();
    void* data = detail::make_buffer(name, elements.count, sizeof(T), elements.data, offset);
    return Buffer<T>(name, static_cast<T*>(data), elements.count);
  }

  // Tensors on the device. The gaps of their layouts hold poison, and a store into a gap is a finding.

  template <class T>
  DeviceTensor<T> upload(const Tensor<T>& host) {
    return upload(host.name(), host, host.layout());
  }
  template <class T>
  DeviceTensor<T> upload(std::string_view name, const Tensor<T>& host) {
    return upload(name, host, host.layout());
  }
  // For a tensor that the target has computed. Its layout is drawn here.
  template <class T>
  DeviceTensor<T> upload(std::string_view name, const Tensor<T>& host, const Layouts& allowed) {
    return upload(name, host, detail::draw_layout(name, host.shape(), allowed.without(layouts::broadcast)));
  }
  // With a given layout, such as that of another tensor of the same shape.
  template <class T>
  DeviceTensor<T> upload(std::string_view name, const Tensor<T>& host, const TensorLayout& layout) {
    detail::require_same_shape(name, host.shape(), layout.shape);
    return {name, static_cast<T*>(detail::make_tensor(name, layout, sizeof(T), host.data())), layout};
  }

  // The layout is drawn, and is never broadcast.
  template <class T>
  DeviceTensor<T> output_tensor(std::string_view name, const Extents& shape, const Layouts& allowed = {}) {
    return output_like<T>(name, detail::draw_layout(name, shape, allowed.without(layouts::broadcast)));
  }
  template <class T>
  DeviceTensor<T> output_tensor(std::string_view name, const Extents& shape, const Layouts& allowed,
                                const detail::NonDeduced<T>& fill) {
    const Layouts affordable = detail::affordable(allowed.without(layouts::broadcast), shape, sizeof(T));
    return output_like<T>(name, detail::draw_layout(name, shape, affordable), fill);
  }

  template <class T>
  DeviceTensor<T> output_like(std::string_view name, const TensorLayout& layout) {
    return {name, static_cast<T*>(detail::make_tensor(name, layout, sizeof(T), nullptr)), layout};
  }
  template <class T>
  DeviceTensor<T> output_like(std::string_view name, const TensorLayout& layout, const detail::NonDeduced<T>& fill) {
    return {name, static_cast<T*>(detail::make_filled_tensor(name, layout, sizeof(T), &fill)), layout};
  }

  // Declares a piece of the target's own memory pool. For the rest of the case, kernels may access the pool's
  // allocation only inside its pieces. A new piece replaces any that it overlaps. It holds poison in place of what
  // the pieces of earlier cases held there.
  template <class T>
  Buffer<T> piece(std::string_view name, T* data, std::size_t count) {
    return declare_piece(name, data, count, /*is_kept=*/false);
  }

  // The same, for a piece whose contents must last, such as a table that is uploaded once.
  template <class T>
  Buffer<T> kept_piece(std::string_view name, T* data, std::size_t count) {
    return declare_piece(name, data, count, /*is_kept=*/true);
  }

  // A stream other than the default one. The target need not destroy it.
  cudaStream_t stream() { return detail::stream(); }

 protected:
  Case() = default;
  ~Case() = default;

 private:
  template <class T>
  static Buffer<T> declare_piece(std::string_view name, T* data, std::size_t count, bool is_kept) {
    static_assert(!std::is_void_v<T>, "a piece counts elements: cast the pointer to their type, or to char*");
    detail::declare_piece(name, data, count, sizeof(T), is_kept);
    return {name, data, count};
  }
};

}  // namespace warpdiff

// Registers `void function(warpdiff::Case&)`, or an instance of a template, as a target. Options may follow:
//
//   WARPDIFF_TARGET(sum<float, 4>).named("sum").set_up(load_tables).unbatched().example(R"({"values": [1, 2]})");
#define WARPDIFF_TARGET(...)                                                               \
  [[maybe_unused]] static const auto WARPDIFF_DETAIL_JOIN(warpdiff_target_, __COUNTER__) = \
      ::warpdiff::detail::Registration(#__VA_ARGS__, __VA_ARGS__)
