// Bounds checks for the instructions whose accesses are not those of one plain load or store: asynchronous copies,
// matrix loads and stores, and operations on mbarriers and tensor maps. Each is described by the ranges of memory that
// it touches. If one of them is bad, the instruction is skipped, and what follows from that counts as tainted.
#pragma once

#include <functional>

#include "devices/gpu/instrument/device_code.hpp"

namespace warpdiff::batch {

// All strings in these two structs are PTX.
struct TouchedRange {
  // A report describes the range as this access. Its `address_operand` gives the address, unless `is_computed`.
  ptx::Access access;
  // Runs once %wd_address and %wd_size have been set from `access`, and may change them.
  std::string adjust = {};
  unsigned alignment = 1;
  bool is_computed = false;         // `adjust` sets %wd_address
  bool is_reported_at_end = false;  // by its last `access.size()` bytes, since an earlier range is its start
  bool is_vital = false;            // if it is bad, the launch stops
  std::string afterwards = {};      // runs after the check
};

struct TouchingInstruction {
  std::vector<TouchedRange> ranges;
  std::string declarations = {};   // of registers that the other strings share
  std::string fallback = {};       // runs in place of the instruction
  bool is_for_whole_warp = false;  // all lanes must run it, or none
  // The operands of a wgmma that are descriptors. A whole warpgroup must run it, so it cannot be skipped.
  std::vector<std::size_t> descriptors = {};
};

struct RangeContext {
  std::function<bool(const std::string&)> is_predicate;  // by the name of a register
  std::size_t parameter_bytes;
  std::size_t label_number;  // it differs for each instruction
};

// Nothing for any other instruction.
std::optional<TouchingInstruction> ranges_of(const ptx::Instruction& instruction, const RangeContext& context);

// Replaces the instruction. `checked` has an element for each range.
std::string check_ranges(const TouchingInstruction& touching, const std::vector<CheckedAccess>& checked,
                         std::size_t label_number);

}  // namespace warpdiff::batch
