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

// Likewise, and waits until the contents would survive a crash of the machine.
void write_file_durably(const fs::path& path, ByteView contents);

// A hidden name in the folder that no other writer takes, on whichever machine it runs.
fs::path draft_in(const fs::path& folder);

// Those that a killed writer left there long ago.
void remove_old_drafts(const fs::path& folder);

void make_folder(const fs::path& path);

// A new, empty one among the system's temporary files. The caller removes it.
fs::path make_temporary_folder(std::string_view purpose);

// A file itself, or every file below a folder that is not hidden, in sorted order.
std::vector<fs::path> list_files(const fs::path& path);

fs::path own_executable();

}  // namespace warpdiff
