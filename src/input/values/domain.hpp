// Checks a draw's Domain, and makes a value fit it.
#pragma once

#include "input/values/choice.hpp"
#include "input/values/range.hpp"

namespace warpdiff::input {

// The limit for lists, and for sorted, distinct and UTF-8 arrays, which are held or checked element by element.
inline constexpr std::size_t kMaxListedBytes = std::size_t{64} << 20;
inline constexpr std::size_t kMaxRows = 1 << 20;

// Throws an Error if the domain is empty or too large, since a target that can draw nothing looks like a pass.
void validate(const Domain& domain);

// Whether the draw may be so large that a batch of cases could exhaust the memory.
inline bool may_be_huge(const Domain& domain) {
  if (domain.is_size) return load(domain.type.scalar, domain.high, 0) > kMaxListedBytes;
  return domain.max_size * size_of(domain.type) > kMaxListedBytes;
}

// Sets `count` elements, from `first` on, to the domain's simplest. The block must have room for them.
void set_to_simplest(const Domain& domain, std::size_t first, std::size_t count, Bytes& block);

// In the functions below, `value` must already have the domain's shape and type.
void make_simplest(const Domain& domain, Value& value);

// Clamps the value's size, padding it with the simplest element. Clamps its components too, and makes them sorted or
// distinct if the domain asks for that. Returns whether the value changed. It is not for a layout.
bool fit(const Domain& domain, Value& value);

// False if the draw has another type now, so that `adapt` can use nothing of `stored`.
bool can_adapt(const Domain& domain, const Value& stored);

// Sets `value` to the nearest value to `stored` that the domain admits. Returns whether the two differ. A tensor's
// elements keep their coordinates.
bool adapt(const Domain& domain, const Value& stored, Value& value);

}  // namespace warpdiff::input
