// The target gets a tensor's elements in row-major order, but a device knows only the bytes that it downloaded. Those
// are kept, so that a wrong element can be traced to what wrote it.
#pragma once

#include <vector>

#include <warpdiff/detail/element_type.hpp>

#include "input/values/geometry.hpp"
#include "support/bytes.hpp"

namespace warpdiff::harness {

struct TensorDownload {
  Bytes storage;
  TensorLayout layout;
  std::size_t element_size = 1;

  const std::uint8_t* element(std::size_t index) const {
    return &storage[input::position_of(layout, index) * element_size];
  }
};

// The latest downloads of one case.
class TensorDownloads {
 public:
  void clear() {
    if (!kept_.empty()) kept_.clear();
  }
  void keep(TensorDownload download);

  // The latest download that gave exactly these elements, or null.
  const TensorDownload* source_of(const detail::Elements& elements) const;

 private:
  std::vector<TensorDownload> kept_;
};

}  // namespace warpdiff::harness
