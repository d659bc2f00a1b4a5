// What a GPU computed for each form.
#pragma once

#include <map>

#include "forms.hpp"
#include "support/files.hpp"

namespace warpdiff::hardware {

struct RecordedForm {
  std::uint64_t hash = 0;
  Words results;  // empty where the hash is enough
};

struct GpuRecording {
  std::string gpu;
  std::map<std::string, RecordedForm> forms;  // by their code
};

std::uint64_t hash_of(const Words& results);

// MessagePack, compressed with zstd.
void save(const GpuRecording& recording, const fs::path& path);
GpuRecording load_recording(const fs::path& path);

}  // namespace warpdiff::hardware
