#include "devices/gpu/batch/views.hpp"

#include <bit>

#include "support/append.hpp"
#include "support/error.hpp"

namespace warpdiff::batch {
namespace {

// Pinned and managed memory cannot have views, since host code uses it at its own address.
bool needs_view(const devices::Allocation& allocation) {
  return allocation.is_persistent && allocation.kind == MemoryKind::device && !allocation.is_mapped;
}

// A view starts as far past an aligned address as its original does.
std::size_t padding_for(Address original) { return original % ViewedBound::kOffsetAlignment; }

// About what the pool takes for a view.
std::size_t cost_of_view(std::size_t size) { return std::bit_ceil(size + 2 * gpu::MemoryPool::kGuardBytes); }

}  // namespace

void give_up_views(CaseResult& result, const std::string& why) {
  result.obstacles.shared_state = "it keeps state, and " + why;
  result.give_up(why);
}

void Views::begin_case(const devices::Allocations& allocations) {
  for (const devices::Allocation& allocation : allocations.all()) {
    if (needs_view(allocation) && view_of(allocation) == nullptr)
      of_allocations_.push_back(make_view(allocation.begin, allocation.size));
  }
  add_new_variables();
}

void Views::add_new_variables() {
  for (const ViewStore::Variable& variable : store_.variables().subspan(of_variables_.size()))
    of_variables_.push_back(make_view(variable.begin, variable.size));
}

// The driver makes the copy, since only it may touch constant memory. That is on the legacy stream, and so ahead of the
// batch that is being recorded.
Views::View Views::make_view(Address original, std::size_t size) {
  gpu::Context& context = store_.context_;
  if (store_.used_bytes_ + cost_of_view(size) > 2 * store_.budget()) throw Error("the kept memory has grown too large");
  const Address view = context.pool().allocate(padding_for(original) + size) + padding_for(original);
  store_.used_bytes_ += cost_of_view(size);
  if (size != 0) context.check(context.driver().cuMemcpyAsync(view, original, size, nullptr), "cuMemcpyAsync");
  return {.original = original, .size = size, .offset = view - original};
}

void Views::release() {
  for (std::vector<View>* views : {&of_allocations_, &of_variables_}) {
    for (const auto& [original, size, offset] : std::exchange(*views, {})) {
      store_.used_bytes_ -= cost_of_view(size);
      store_.context_.pool().release(original + offset - padding_for(original), padding_for(original) + size);
    }
  }
}

// A case may free a kept allocation, and get the same address for one of its own. So this asks the allocation first.
const Views::View* Views::view_of(const devices::Allocation& allocation) const {
  if (!needs_view(allocation)) return nullptr;
  const auto found = std::ranges::find_if(of_allocations_, [&](const View& view) {
    return view.original == allocation.begin && view.size == allocation.size;
  });
  return found != of_allocations_.end() ? &*found : nullptr;
}

Address Views::locate(Address address, const devices::Allocations& allocations) const {
  const devices::Allocation* allocation = allocations.containing(address, 1);
  if (allocation != nullptr && !allocation->is_variable()) {
    const View* view = view_of(*allocation);
    return view != nullptr ? address + view->offset : address;
  }
  for (const View& view : of_variables_) {
    if (address - view.original < view.size) return address + view.offset;
  }
  return address;
}

void Views::list_bounds(const devices::CaseState& state, std::vector<ViewedBound>& bounds) const {
  bounds.clear();
  const auto add = [&](const Extent& extent, std::uint64_t offset) {
    append(bounds, {.bound = {extent.begin, extent.begin + extent.size}, .offset = offset});
  };
  for (const devices::Allocation& allocation : state.allocations.all()) {
    if (allocation.kind == MemoryKind::variable) continue;  // it is among the store's variables
    const View* view = view_of(allocation);
    const std::uint64_t offset = view != nullptr ? view->offset : 0;
    const std::span<const Extent> pieces = state.pieces.within(allocation);
    if (pieces.empty()) add(allocation, offset);
    for (const Extent& piece : pieces) add(piece, offset);
  }
  for (std::size_t index = 0; index < of_variables_.size(); ++index) {
    const auto& [begin, size, offset] = of_variables_[index];
    const devices::Allocation* as_pool = state.pieces.empty() ? nullptr : state.allocations.starting_at(begin);
    if (as_pool != nullptr && !state.pieces.within(*as_pool).empty()) {
      for (const Extent& piece : state.pieces.within(*as_pool)) add(piece, offset);
      continue;
    }
    const bool is_constant = store_.variables_[index].is_constant;
    append(bounds, {.bound = {begin, (begin + size) | (is_constant ? Bound::kReadOnly : 0)}, .offset = offset});
    if (is_constant) append(bounds, {.bound = {begin + size, begin + size}});  // see Bound::kReadOnly
  }
  // Of two that begin at the same address the search finds the last, so an empty one comes first.
  if (!of_variables_.empty())
    std::ranges::sort(bounds, {}, [](const ViewedBound& one) { return std::pair(one.bound.begin, one.bound.end); });
  if (bounds.empty()) bounds.push_back({.bound = {0, 0}});
}

void ViewStore::note_variable(const Variable& variable) {
  const auto known = std::ranges::find(variables_, variable.begin, &Variable::begin);
  if (known == variables_.end()) {
    variables_.push_back(variable);
  } else {
    known->is_constant |= variable.is_constant;  // host code does not say which kind it copies to
  }
}

// Sixteen workers then take an eighth of the GPU's memory.
std::size_t ViewStore::budget() const { return context_.identity().memory_bytes / 128; }

std::size_t ViewStore::most_slots() const {
  constexpr std::size_t kMostViews = 256;  // of one slot; each slows every launch
  std::size_t count = variables_.size();
  std::size_t bytes = 1;
  for (const Variable& variable : variables_) bytes += cost_of_view(variable.size);
  for (const devices::Allocation& allocation : context_.persistent_allocations().all()) {
    if (!needs_view(allocation)) continue;
    ++count;
    bytes += cost_of_view(allocation.size);
  }
  return count <= kMostViews ? budget() / bytes : 0;
}

void ViewStore::release_all() {
  context_.wait();
  for (Views& views : slots_) views.release();
}

// Where the kept memory is for that slot. Null stands for the originals.
std::vector<Extent> ViewStore::parts_in(const Views* slot) const {
  const devices::Allocations& kept = context_.persistent_allocations();
  std::vector<Extent> parts;
  const auto add = [&](Address original, std::size_t size) {
    if (size != 0) parts.push_back({.begin = slot != nullptr ? slot->locate(original, kept) : original, .size = size});
  };
  for (const Variable& variable : variables_) add(variable.begin, variable.size);
  for (const devices::Allocation& allocation : kept.all()) {
    if (needs_view(allocation)) add(allocation.begin, allocation.size);
  }
  return parts;
}

std::vector<const Views*> ViewStore::complete_slots() const {
  const std::vector<Extent> originals = parts_in(nullptr);
  std::vector<const Views*> complete;
  for (const Views& slot : slots_) {
    if (std::ranges::equal(parts_in(&slot), originals, std::not_equal_to(), &Extent::begin, &Extent::begin))
      complete.push_back(&slot);
  }
  return complete;
}

Bytes ViewStore::read(const Views* slot) const {
  context_.wait();
  Bytes contents;
  for (const Extent& part : parts_in(slot)) {
    const std::size_t offset = contents.size();
    contents.resize(offset + align_up(part.size, sizeof(std::uint32_t)));
    const auto to = reinterpret_cast<Address>(&contents[offset]);
    context_.check(context_.driver().cuMemcpy(to, part.begin, part.size), "cuMemcpy");
  }
  return contents;
}

void ViewStore::write(const Views& slot, ByteView contents) const {
  auto from = reinterpret_cast<Address>(contents.data());
  for (const Extent& part : parts_in(&slot)) {
    context_.check(context_.driver().cuMemcpy(part.begin, from, part.size), "cuMemcpy");
    from += align_up(part.size, sizeof(std::uint32_t));
  }
  context_.wait();
}

}  // namespace warpdiff::batch
