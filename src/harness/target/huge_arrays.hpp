// The target API's part in a huge case: arrays and fills that cost only the pages which are touched.
#pragma once

#include <warpdiff/detail/bridge.hpp>

#include "harness/run/case_run.hpp"

namespace warpdiff::harness {

// For a draw that may be huge, before it is made. In a search on the simulator, it cuts the case short if the draw must
// be larger than any draw can be.
void require_possible_size(CaseRun& run, const input::Domain& domain);

// For a large buffer or array, before it is made. Where cases can be huge, the mutants that fall short of that would
// take most of a search's time. So they share the work of the huge ones, at an estimate from their size.
void require_work_for_bytes(CaseRun& run, std::size_t size);

// Gives the target an array of more than kHugeBytes, which is a recipe. Returns false if the device has no use for
// that.
bool copy_huge_array(CaseRun& run, const input::Value& array, void* destination, detail::MakeRoom make_room);

// Fills device memory with repeats of an element. Returns false if that must be done in the usual way.
bool fill_huge_buffer(CaseRun& run, Address address, std::size_t size, ByteView element);

}  // namespace warpdiff::harness
