#pragma once

#include <initializer_list>
#include <vector>

#include <warpdiff/detail/domain.hpp>

namespace warpdiff {
namespace detail {
template <class T>
class FloatBounds;
}

// A range of floats that may leave out those near zero. It serves any float type, and each component of a vector type.
class FloatRange {
 public:
  // Every value of the type, also the infinities and NaN.
  explicit FloatRange() = default;
  explicit FloatRange(double low, double high) : has_bounds_(true), low_(low), high_(high) {}

  // Zero stays in the range.
  FloatRange without_denormals() const {
    FloatRange range = *this;
    range.omits_denormals_ = true;
    return range;
  }

  // Leaves out every number that is nearer to zero, and zero itself.
  FloatRange least_magnitude(double magnitude) const {
    FloatRange range = *this;
    range.least_magnitude_ = magnitude;
    return range;
  }

  // Further values that may be drawn, such as 0 or -INFINITY.
  FloatRange with(std::initializer_list<double> specials) const {
    FloatRange range = *this;
    range.specials_.insert(range.specials_.end(), specials);
    return range;
  }

 private:
  template <class T>
  friend class detail::FloatBounds;

  bool has_bounds_ = false;
  bool omits_denormals_ = false;
  double low_ = 0;
  double high_ = 0;
  double least_magnitude_ = 0;
  std::vector<double> specials_;
};

namespace detail {

// A FloatRange in the type T. It must live as long as the Domain that it has restricted.
template <class T>
class FloatBounds {
  static_assert(is_float_scalar(element_type<T>().scalar), "a FloatRange needs a float type, or a vector of floats");

 public:
  explicit FloatBounds(const FloatRange& range) : range_(range), low_(each(range.low_)), high_(each(range.high_)) {
    for (const double special : range.specials_) specials_.push_back(static_cast<Component<T>>(special));
  }

  Domain restrict(Domain domain) const {
    if (range_.has_bounds_) {
      domain.low = &low_;
      domain.high = &high_;
    }
    domain.specials = {{domain.type.scalar, 1}, specials_.data(), specials_.size()};
    domain.omits_denormals = range_.omits_denormals_;
    domain.least_magnitude = range_.least_magnitude_;
    return domain;
  }

 private:
  static T each(double number) {
    if constexpr (kIsVector<T>) {
      return broadcast<T>(number);
    } else {
      return static_cast<T>(number);
    }
  }

  const FloatRange& range_;
  T low_;
  T high_;
  std::vector<Component<T>> specials_;
};

}  // namespace detail
}  // namespace warpdiff
