// Reading and writing files. A failure is thrown as an Error that names the path.
#pragma once

#include <filesystem>
#include <vector>

#include "support/bytes.hpp"

namespace warpdiff {

namespace fs = std::filesystem;

Bytes read_file(const fs::path& path);

// Creates any missing parent folders. A reader sees the old contents or the new ones, never a partly written file.
void write_file(const fs::path& path, ByteView contents);

// As write_file, but it also waits until the contents would survive a crash of the machine.
void write_file_durably(const fs::path& path, ByteView contents);

// A draft is a file or folder that is written under a temporary name and then renamed. This returns a hidden name for
// one, which no other writer will choose, even on another machine.
fs::path draft_in(const fs::path& folder);

// Removes the drafts that killed writers left in the folder, once they are an hour old.
void remove_old_drafts(const fs::path& folder);

void make_folder(const fs::path& path);

// Creates an empty folder in the system's temporary folder. The caller removes it.
fs::path make_temporary_folder(std::string_view purpose);

// For a folder, every file below it, sorted, without hidden files and folders. For a file, that file.
std::vector<fs::path> list_files(const fs::path& path);

fs::path own_executable();

}  // namespace warpdiff
