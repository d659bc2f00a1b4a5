// File access whose failures are Errors that name the path.
#pragma once

#include <filesystem>
#include <vector>

#include "support/bytes.hpp"

namespace warpdiff {

namespace fs = std::filesystem;

Bytes read_file(const fs::path& path);

// Creates the folders above it. A reader sees the old contents or the new, never a part.
void write_file(const fs::path& path, ByteView contents);

void make_folder(const fs::path& path);

// A file itself, or every file below a folder that is not hidden, in sorted order.
std::vector<fs::path> list_files(const fs::path& path);

fs::path own_executable();

}  // namespace warpdiff
