// An input: the named, typed values that a case drew, and whatever else decides its run.
#pragma once

#include <string>
#include <vector>

#include <warpdiff/detail/domain.hpp>

#include "input/scalar.hpp"

namespace warpdiff::input {

using detail::Domain;
using detail::Shape;

struct Value {
  std::string name;
  std::uint32_t occurrence = 0;  // how many earlier draws have the same name
  Shape shape = Shape::scalar;
  ElementType type;
  std::uint32_t option = 0;  // which one a choice took; `data` then holds its value, if it has one
  Bytes data;

  std::size_t size() const { return data.size() / size_of(type); }
  std::size_t component_count() const { return data.size() / size_of(type.scalar); }
  Bits component(std::size_t index) const { return load(type.scalar, data.data(), index); }
  void set_component(std::size_t index, Bits bits) { store(type.scalar, data.data(), index, bits); }
  Elements elements() const { return {type, data.data(), size()}; }

  // Where element `index` starts.
  Bytes::iterator at(std::size_t index) { return data.begin() + static_cast<std::ptrdiff_t>(index * size_of(type)); }

  // Unique in its input: "x", then "x#2".
  std::string key() const { return occurrence == 0 ? name : name + '#' + std::to_string(occurrence + 1); }
};

inline constexpr std::uint8_t kDefaultPoison = 0xcd;

struct Input {
  std::string target;
  std::vector<Value> values;
  std::uint8_t poison = kDefaultPoison;  // fills memory that nothing has written
  std::uint64_t schedule = 0;            // seeds the simulator's order of warps; 0 is ascending
  std::uint64_t comparisons = 0;         // how many the case passed: draws beyond that point were never reached
  std::string reproduces;                // a reproducer's finding id, else empty
};

}  // namespace warpdiff::input
