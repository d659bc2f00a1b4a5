// Tensors on the host and on the device.
#pragma once

#include <string>
#include <vector>

#include <warpdiff/detail/host_view.hpp>
#include <warpdiff/detail/mdspan_of.hpp>

namespace warpdiff {

template <class T>
class DeviceTensor;

namespace detail {

class Draws;

// Laying out the elements of a huge tensor would touch every page, so it keeps the plainest layout.
inline Layouts affordable(const Layouts& allowed, const Extents& shape, std::size_t element_size) {
  constexpr std::size_t kMostBytes = 64 << 20;
  return shape.count() > kMostBytes / element_size ? allowed.without(layouts::any) : allowed;
}

// What a tensor has besides its elements.
class TensorBase {
 public:
  const std::string& name() const { return name_; }
  const Extents& shape() const { return layout_.shape; }
  std::size_t rank() const { return shape().rank(); }
  std::size_t size() const { return shape().count(); }
  std::size_t extent(std::size_t dimension) const { return shape()[checked(dimension)]; }

  // On the device. For a tensor on the host, it is the layout that `t.upload` gives it.
  const TensorLayout& layout() const { return layout_; }

 protected:
  TensorBase(std::string_view name, const TensorLayout& layout) : name_(name), layout_(layout) {}

  std::size_t checked(std::size_t dimension) const {
    if (dimension >= rank()) throw_bad_dimension(name_, shape(), dimension);
    return dimension;
  }

 private:
  std::string name_;
  TensorLayout layout_;
};

}  // namespace detail

// A tensor on the host, for the oracle. Whatever its layout on the device, here it has all its elements, in row-major
// order and without gaps.
template <class T>
class Tensor : public detail::TensorBase {
  using Stored = std::conditional_t<std::is_same_v<T, bool>, unsigned char, T>;

 public:
  explicit Tensor(const Extents& shape, const T& fill = T()) : Tensor({}, TensorLayout::contiguous(shape), fill) {}
  Tensor(std::string_view name, const TensorLayout& layout, const T& fill = T())
      : TensorBase(name, layout), elements_(detail::checked_count(name, layout.shape, sizeof(T)), fill) {}

  // A copy whose elements are converted, as for an oracle in a wider type.
  template <class Other>
  Tensor<Other> as() const {
    Tensor<Other> converted(name(), layout());
    Other* to = converted.data();
    for (const T& element : *this) *to++ = detail::converted<Other>(element);
    return converted;
  }

  T* data() { return reinterpret_cast<T*>(elements_.data()); }
  const T* data() const { return reinterpret_cast<const T*>(elements_.data()); }
  T* begin() { return data(); }
  const T* begin() const { return data(); }
  T* end() { return data() + elements_.size(); }
  const T* end() const { return data() + elements_.size(); }

  // By its position in row-major order.
  T& operator[](std::size_t index) { return data()[index]; }
  const T& operator[](std::size_t index) const { return data()[index]; }

  // By its coordinates. These throw std::out_of_range if there is no such element.
  template <class... Integers>
  T& operator()(Integers... coordinates) {
    return data()[index_of(coordinates...)];
  }
  template <class... Integers>
  const T& operator()(Integers... coordinates) const {
    return data()[index_of(coordinates...)];
  }

  template <class Mdspan, class = detail::IfMdspanOf<Mdspan, T>>
  operator Mdspan() {
    return detail::mdspan_of<Mdspan>(name(), data(), TensorLayout::contiguous(shape()));
  }
  template <class Mdspan, class = detail::IfMdspanOf<Mdspan, const T>>
  operator Mdspan() const {
    return detail::mdspan_of<Mdspan>(name(), data(), TensorLayout::contiguous(shape()));
  }

 private:
  friend class detail::Draws;
  friend class DeviceTensor<T>;

  // It takes the vector as it is, since a huge one must not be touched.
  Tensor(std::vector<Stored> elements, std::string_view name, const TensorLayout& layout)
      : TensorBase(name, layout), elements_(std::move(elements)) {}

  // An oracle calls this for each element, so it has no loop and only one branch.
  template <class... Integers>
  std::size_t index_of(Integers... coordinates) const {
    std::size_t index = 0;
    const std::size_t* extent = shape().begin();
    bool is_inside = sizeof...(Integers) == rank();
    [[maybe_unused]] const auto add = [&](std::size_t coordinate) {
      is_inside &= coordinate < *extent;
      index = index * *extent++ + coordinate;
    };
    (add(static_cast<std::size_t>(coordinates)), ...);
    if (!is_inside) detail::throw_bad_coordinates(name(), shape(), {coordinates...});
    return index;
  }

  std::vector<Stored> elements_;
};

// A tensor in device memory, which lives until the case ends.
template <class T>
class DeviceTensor : public detail::TensorBase {
 public:
  DeviceTensor(std::string_view name, T* data, const TensorLayout& layout) : TensorBase(name, layout), data_(data) {}

  // The address of the element whose coordinates are all 0.
  T* data() const { return data_; }
  const Extents& strides() const { return layout().strides; }
  std::size_t stride(std::size_t dimension) const { return strides()[checked(dimension)]; }

  // Waits for all earlier launches, and copies the elements to the host.
  Tensor<T> download() const {
    const auto copy = [&](void* to, std::size_t /*bytes*/) { detail::download_tensor(to, data_, layout(), sizeof(T)); };
    return {detail::filled_vector<typename Tensor<T>::Stored>(size(), copy), name(), layout()};
  }

  // A view of `count` positions along one dimension, from `first` on. As for Buffer::first, a range that the tensor
  // lacks is reported as a mismatch.
  DeviceTensor slice(std::size_t dimension, std::size_t first, std::size_t count) const {
    TensorLayout part = layout();
    const std::string part_name = detail::name_slice(name(), shape(), checked(dimension), first, count);
    part.shape[dimension] = count;
    part.offset += first * stride(dimension);
    return {part_name, data_ + first * stride(dimension), part};
  }

  template <class Mdspan, class = detail::IfMdspanOf<Mdspan, T>>
  operator Mdspan() const {
    return detail::mdspan_of<Mdspan>(name(), data_, layout());
  }

 private:
  T* data_;
};

namespace detail {

template <class T>
class HostView<Tensor<T>> {
 public:
  using Element = T;
  explicit HostView(const Tensor<T>& tensor)
      : elements_{element_type<T>(), tensor.data(), tensor.size(), enum_spelling<T>(), &tensor.shape()} {}
  const Elements& elements() const { return elements_; }

 private:
  Elements elements_;
};

template <class T>
Tensor<T> on_host(const DeviceTensor<T>& tensor) {
  return tensor.download();
}

template <class T>
decltype(auto) as_numbers(const Tensor<T>& tensor) {
  if constexpr (kIsOpaque<T>) {
    return tensor.template as<double>();
  } else {
    return tensor;
  }
}

}  // namespace detail
}  // namespace warpdiff
