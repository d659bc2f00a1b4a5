// How a value is made to fit a Domain.
#pragma once

#include "input/values/range.hpp"

namespace warpdiff::input {

// For what is held or checked element by element: all but a plain array.
inline constexpr std::size_t kMaxListedBytes = std::size_t{64} << 20;
inline constexpr std::size_t kMaxRows = 1 << 20;

// Throws an Error if the domain is empty or too large, since a target that can draw nothing looks like a pass.
void validate(const Domain& domain);

// Whether many cases at once could exhaust the memory.
inline bool may_be_huge(const Domain& domain) {
  if (domain.is_size) return load(domain.type.scalar, domain.high, 0) > kMaxListedBytes;
  return domain.max_size * size_of(domain.type) > kMaxListedBytes;
}

// Sets elements that the block has room for.
void set_to_simplest(const Domain& domain, std::size_t first, std::size_t count, Bytes& block);

// Each of these takes a value that has the domain's shape and type.
void take_option(const Domain& domain, std::size_t option, Value& value);
void make_simplest(const Domain& domain, Value& value);

// Clamps its size, padding with the simplest element, and its components, and puts them in any order that the domain
// asks for. Returns whether it had to.
bool fit(const Domain& domain, Value& value);

// Sets `value` to the nearest thing to `stored` that the domain admits. Returns whether the two differ.
bool adapt(const Domain& domain, const Value& stored, Value& value);

}  // namespace warpdiff::input
