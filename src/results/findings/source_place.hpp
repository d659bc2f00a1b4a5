// From PTX line information to the user's source.
#pragma once

#include "ptx/analysis.hpp"
#include "results/findings/finding.hpp"

namespace warpdiff {

// Of the CUDA Toolkit or the system.
bool is_library_file(const std::string& path);

// The innermost frame outside the CUDA Toolkit. Its key hashes the line's text and the functions that it was inlined
// through, not paths or line numbers, so that it survives another checkout folder and edits elsewhere in the file.
Place source_place(const std::vector<ptx::Frame>& frames);

Place source_place(const ptx::Module& module, const ptx::Function& function, const ptx::Instruction& instruction);

// "file:line", or a remark on what is missing.
std::string describe_position(const Place& place);
std::string describe_with_callers(const Place& place);

}  // namespace warpdiff
