#include "harness/target/tensor_download.hpp"

#include "harness/target/difference.hpp"

namespace warpdiff::harness {

void TensorDownloads::keep(TensorDownload download) {
  constexpr std::size_t kMostKept = 16;
  if (kept_.size() == kMostKept) kept_.erase(kept_.begin());
  kept_.push_back(std::move(download));
}

const TensorDownload* TensorDownloads::source_of(const detail::Elements& elements) const {
  if (elements.shape == nullptr) return nullptr;
  for (auto download = kept_.rbegin(); download != kept_.rend(); ++download) {
    if (download->layout.shape != *elements.shape || download->element_size != input::size_of(elements.type)) continue;
    Bytes gathered(elements.count * download->element_size);
    input::gather(gathered.data(), download->storage.data(), download->layout, download->element_size);
    if (as_text(gathered) == as_text(bytes_of(elements))) return &*download;
  }
  return nullptr;
}

}  // namespace warpdiff::harness
