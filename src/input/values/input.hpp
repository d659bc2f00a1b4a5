// An input: the named, typed values that a case drew, and whatever else decides its run.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include <warpdiff/detail/domain.hpp>

#include "input/values/recipe.hpp"

namespace warpdiff::input {

using detail::Domain;
using detail::Shape;

class EnumNames;

// What one draw returned. An array's elements are either listed one by one, in `data`, or described by a `recipe`.
struct Value {
  std::string name;
  std::uint32_t occurrence = 0;  // how many earlier draws have the same name
  Shape shape = Shape::scalar;
  ElementType type;
  std::uint32_t option = 0;  // the option that a choice took; `data` identifies it, as choice.hpp says

  // At most one of these three is not empty.
  Bytes data;
  Recipe recipe = {};            // of a large array, which is expanded only into the target's own memory
  std::vector<Value> rows = {};  // of a list: arrays without names

  std::shared_ptr<const EnumNames> enum_names = {};  // null unless the elements are enums
  Extents extents = {};  // the shape of a layout, or of the tensor whose elements an array holds in row-major order

  bool is_recipe() const { return !recipe.empty(); }
  // An edit that changes only the number of elements leaves a plain array.
  bool is_tensor() const { return extents.rank() != 0 && shape == Shape::array && extents.count() == size(); }
  bool is_sequence() const { return shape == Shape::array || shape == Shape::list; }

  // In elements; for a list, in rows.
  std::size_t size() const {
    if (shape == Shape::list) return rows.size();
    return is_recipe() ? size_of(recipe) : data.size() / size_of(type);
  }
  std::size_t component_count() const {
    return is_recipe() ? size_of(recipe) * type.components : data.size() / size_of(type.scalar);
  }
  Bits component(std::size_t index) const {
    return is_recipe() ? component_of(type, recipe, index) : load(type.scalar, data.data(), index);
  }
  void set_component(std::size_t index, Bits bits) {
    if (is_recipe()) {
      edit_recipe(index, bits);
    } else {
      store(type.scalar, data.data(), index, bits);
    }
  }

  // These two work only on listed elements.
  Elements elements() const { return {type, data.data(), data.size() / size_of(type)}; }
  Bytes::iterator at(std::size_t index) { return data.begin() + static_cast<std::ptrdiff_t>(index * size_of(type)); }

  void clear() {
    data.clear();
    recipe.clear();
    rows.clear();
  }

  // A name that is unique in the input: "x" for the first draw named x, then "x#2".
  std::string key() const { return occurrence == 0 ? name : name + '#' + std::to_string(occurrence + 1); }

 private:
  void edit_recipe(std::size_t index, Bits bits);
};

inline Value empty_array(ElementType type) { return {.shape = Shape::array, .type = type}; }

inline constexpr std::uint8_t kDefaultPoison = 0xcd;
// Launchers often size their grids by the number of multiprocessors, and small grids simulate quickly.
inline constexpr std::uint32_t kDefaultMultiprocessors = 4;
inline constexpr std::uint32_t kMostMultiprocessors = 1024;

struct Input {
  std::string target;
  std::vector<Value> values;
  std::uint8_t poison = kDefaultPoison;  // fills memory that nothing has written
  std::uint64_t schedule = 0;            // seeds the simulator's order of warps; 0 is ascending
  std::uint64_t comparisons = 0;         // how many the case passed; it never reached draws after more than these
  std::string reproduces;                // a reproducer's finding id, else empty
  // Cases that run first, in this order, for a bug that needs what they leave behind. They have no earlier ones.
  std::vector<Input> earlier = {};
  std::uint32_t multiprocessors = 0;  // the simulator's, for the earlier cases too; 0 leaves that to the settings
};

}  // namespace warpdiff::input
