// Huge ranges of memory that cost only the pages which are touched.
//
// A range is filled by mapping one small file, which holds the pattern, over it many times and copy-on-write. So it is
// ordinary memory to all code, threads and system calls, and munmap frees it. Where the system refuses any of this, the
// bytes are simply written.
#pragma once

#include <span>

#include "support/bytes.hpp"

namespace warpdiff {

// A buffer or an array of more bytes than this is huge.
inline constexpr std::size_t kHugeBytes = std::size_t{64} << 20;

// Filling or copying fewer bytes than this writes them all.
inline constexpr std::size_t kLeastLazyBytes = std::size_t{4} << 20;

// New memory that holds zeros, and for which no swap space is reserved. Null if there is no room. munmap frees it.
std::uint8_t* map_zeros(std::size_t size);

// Whether the allocator would get that much memory from the system now.
bool can_allocate(std::size_t size);

// For the start of a block from malloc or new: whether it has a mapping to itself, which freeing it removes.
bool has_own_mapping(const void* block, std::size_t size);

// In the next two, `to` must lie in memory from `map_zeros`, or in a block that has its own mapping.

// Fills `to` with repeats of `period`, starting at its byte `phase`.
void fill_lazily(std::span<std::uint8_t> to, ByteView period, std::size_t phase = 0);

// The ranges must not overlap. Of the parts of `from` that `fill_lazily` filled, it reads only the pages that have been
// written since.
void copy_lazily(std::span<std::uint8_t> to, const std::uint8_t* from);

// For memory that has leaked. What `fill_lazily` filled in that range becomes zeros, since a process may have only so
// many mappings.
void drop_lazy_fills(ByteView range);

}  // namespace warpdiff
