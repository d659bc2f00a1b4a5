#include "support/descriptor.hpp"

#include <unistd.h>

#include <array>
#include <cerrno>

namespace warpdiff {

Descriptor::~Descriptor() {
  if (is_open()) close(number_);
}

bool Descriptor::write_all(ByteView bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(number_, bytes.data(), bytes.size()));
    if (written < 0) return false;
    bytes = bytes.subspan(written);
  }
  return true;
}

bool Descriptor::read_exactly(std::span<std::uint8_t> bytes) const {
  while (!bytes.empty()) {
    const ssize_t received = TEMP_FAILURE_RETRY(read(number_, bytes.data(), bytes.size()));
    if (received <= 0) return false;
    bytes = bytes.subspan(received);
  }
  return true;
}

bool Descriptor::read_to_end(Bytes& bytes) const {
  std::array<std::uint8_t, 1 << 16> chunk;
  for (;;) {
    const ssize_t received = TEMP_FAILURE_RETRY(read(number_, chunk.data(), chunk.size()));
    if (received <= 0) return received == 0;
    bytes.insert(bytes.end(), chunk.begin(), chunk.begin() + received);
  }
}

}  // namespace warpdiff
