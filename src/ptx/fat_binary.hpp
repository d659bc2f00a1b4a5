// Reads the PTX out of the fat binaries that nvcc embeds in a program. NVIDIA documents only the outermost wrapper.
//
//   container: u32 magic, u16 version, u16 header size, u64 size of the entries that follow
//   entry:     u16 kind at 0, u32 header size at 4, u64 padded payload size at 8, u32 compressed size at 16,
//              u32 architecture at 28, u64 flags at 40, u64 uncompressed size at 56; then the payload
#pragma once

#include <string>
#include <vector>

#include "support/bytes.hpp"

namespace warpdiff::ptx {

struct EmbeddedPtx {
  enum class Compression : std::uint8_t { none, zstd, lz4 };

  unsigned architecture = 0;                // 80 for compute_80
  bool only_for_that_architecture = false;  // compute_90a
  Compression compression = Compression::none;
  ByteView payload;
  std::uint64_t text_size = 0;

  std::string text() const;
};

// The container of a wrapper, which is what a program passes to __cudaRegisterFatBinary.
ByteView container_of(const void* wrapper);

// Whether the wrapper came from a device link (-rdc=true), which keeps the PTX of each translation unit apart.
bool is_device_linked(const void* wrapper);

// The containers of the units that were linked, without that of NVIDIA's device runtime.
std::vector<ByteView> linked_units(const void* wrapper);

// The container of the fat binary at `image`, which may point to a wrapper or a container. Empty if it points to
// anything else. If it is text, nothing past its terminating NUL is read.
ByteView container_at(const void* image);

// Throws an Error if the container is damaged.
std::vector<EmbeddedPtx> embedded_ptx(ByteView container);

// The entry that a driver would compile for a GPU of that architecture, or null.
const EmbeddedPtx* best_for(const std::vector<EmbeddedPtx>& entries, unsigned architecture);

}  // namespace warpdiff::ptx
