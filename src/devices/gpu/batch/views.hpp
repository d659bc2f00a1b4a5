// A view is a private copy of memory that a target keeps: of an allocation that outlived its case, or of a module
// variable. With views, the cases of a batch do not meet in that memory.
//
// The program never sees a view's address. Its pointers, even those that it stores on the device, hold the address of
// the original, and copies and instrumented kernels add the distance to the view at each access.
//
// Views belong to a slot of the batch, and last from case to case. So each case finds what the slot's previous case
// left, as in a process of its own. Nothing is copied back to the originals, which only cases that run alone use.
#pragma once

#include <deque>

#include "devices/gpu/context.hpp"
#include "devices/gpu/instrument/layout.hpp"

namespace warpdiff::batch {

// For a case that does what views cannot follow. It stops with an error, so that it runs again alone, and its target
// is batched no more.
void give_up_views(CaseResult& result, const std::string& why);

class ViewStore;

// Those of one slot. Each function that makes a view throws an Error if there is no room for it.
class Views {
 public:
  explicit Views(ViewStore& store) : store_(store) {}

  // Makes the views that a case with these allocations needs, unless an earlier case has.
  void begin_case(const devices::Allocations& allocations);
  // The same for the variables that the store has learnt of since.
  void add_new_variables();

  // The next case gets new views. No command may still be using the old ones.
  void release();

  // Where the case's bytes at that address are. `allocations` are the case's.
  Address locate(Address address, const devices::Allocations& allocations) const;

  // Lists all the memory that the case's kernels may access, in ascending order. The list is never empty.
  void list_bounds(const devices::CaseState& state, std::vector<ViewedBound>& bounds) const;

 private:
  struct View {
    Address original;
    std::size_t size;
    std::uint64_t offset;  // from the original to the view; it may wrap around
  };

  View make_view(Address original, std::size_t size);
  const View* view_of(const devices::Allocation& allocation) const;  // null if it has none

  ViewStore& store_;
  std::vector<View> of_allocations_;
  std::vector<View> of_variables_;  // in the order of ViewStore::variables
};

// The views of all slots, and the module variables that need them.
class ViewStore {
 public:
  struct Variable {
    Address begin;
    std::size_t size;
    bool is_constant = false;
  };

  explicit ViewStore(gpu::Context& context) : context_(context) {}

  // For a variable that the host or a kernel uses. It may be known already.
  void note_variable(const Variable& variable);
  std::span<const Variable> variables() const { return variables_; }

  Views& add_slot() { return slots_.emplace_back(*this); }

  // How many slots have room for views of all that is kept now.
  std::size_t most_slots() const;

  // The rest are for a time when no batch is under way.
  void release_all();

  // The contents of all that is kept, one part after another, each padded to whole words.
  Bytes read_originals() const { return read(nullptr); }
  // The slots that have views of all of it, and the same contents of one such slot.
  std::vector<const Views*> complete_slots() const;
  Bytes read(const Views* slot) const;
  void write(const Views& slot, ByteView contents) const;

 private:
  friend class Views;

  std::size_t budget() const;
  std::vector<Extent> parts_in(const Views* slot) const;

  gpu::Context& context_;
  std::vector<Variable> variables_;
  std::deque<Views> slots_;
  std::size_t used_bytes_ = 0;
};

}  // namespace warpdiff::batch
