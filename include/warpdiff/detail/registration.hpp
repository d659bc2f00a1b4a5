// What WARPDIFF_TARGET gives: a target that is registered, and whose options can still be set.
#pragma once

#include <cstddef>
#include <string_view>

namespace warpdiff {
class Case;
}

namespace warpdiff::detail {

class Registration {
 public:
  // The name comes from how the function is written: `sum<float, 4>` is sum_float_4.
  Registration(std::string_view spelling, void (*body)(Case&));

  Registration named(std::string_view name) const;

  // Runs once in each process, before the first case that needs it. It may make CUDA calls.
  Registration set_up(void (*function)()) const;

  // Cases never run side by side.
  Registration unbatched() const;

  // An input, as JSON values, from which the search starts.
  Registration example(std::string_view json) const;

 private:
  std::size_t index_;
};

}  // namespace warpdiff::detail

#define WARPDIFF_DETAIL_PASTE(a, b) a##b
#define WARPDIFF_DETAIL_JOIN(a, b) WARPDIFF_DETAIL_PASTE(a, b)
