#include "input/values/order.hpp"

#include <cmath>
#include <unordered_set>

#include "input/values/edit.hpp"
#include "input/values/range.hpp"

namespace warpdiff::input {
namespace {

// A sort key that ascends with the value, and is the same for 0 and -0.
std::uint64_t key_of(Scalar scalar, Bits bits) {
  return ordinal(scalar, is_float(scalar) && bits == sign_bit(scalar) ? 0 : bits);
}

bool is_in_order(const Domain& domain, const Value& array) {
  std::vector<std::uint64_t> keys(array.size());
  for (std::size_t index = 0; index < keys.size(); ++index)
    keys[index] = key_of(array.type.scalar, array.component(index));
  if (!std::is_sorted(keys.begin(), keys.end())) {
    if (domain.is_sorted) return false;
    std::sort(keys.begin(), keys.end());
  }
  return !domain.is_distinct || std::adjacent_find(keys.begin(), keys.end()) == keys.end();
}

// Passes values of the range to `take(bits)` until it returns false. Readable values come first: up and then down from
// the simplest value, in steps of 1 and then of 0.1, 0.01 and 0.001, with at most `reach` steps each way.
template <class Take>
void offer_values(const Range& range, std::size_t reach, Take take) {
  const Scalar scalar = range.scalar();
  const Number simplest = to_number(scalar, range.simplest());
  for (const Number per_unit : {1, -1, 10, -10, 100, -100, 1000, -1000}) {
    for (std::size_t steps = 0; steps <= reach; ++steps) {
      const Bits bits = from_number(scalar, simplest + static_cast<Number>(steps) / per_unit);
      if (!range.contains(bits)) break;
      if (!take(bits)) return;
    }
  }
  for (std::uint64_t offset = 0; take(range.nth(offset));) ++offset;
}

void replace_repeats(const Range& range, std::vector<Bits>& elements) {
  std::unordered_set<std::uint64_t> used;
  std::vector<Bits*> repeats;
  for (Bits& bits : elements) {
    if (!used.insert(key_of(range.scalar(), bits)).second) repeats.push_back(&bits);
  }
  if (repeats.empty()) return;
  std::size_t replaced = 0;
  offer_values(range, elements.size(), [&](Bits bits) {
    if (used.insert(key_of(range.scalar(), bits)).second) *repeats[replaced++] = bits;
    return replaced < repeats.size();
  });
}

// A segment of `count` consecutive values, starting at the ordinal `first`.
Segment consecutive(Scalar scalar, std::uint64_t first, std::uint64_t count) {
  Segment segment{
      .pattern = Pattern::ramp, .count = count, .elements = Bytes(std::size_t{2} * size_of(scalar)), .seed = count};
  store(scalar, segment.elements.data(), 0, from_ordinal(scalar, first));
  store(scalar, segment.elements.data(), 1, from_ordinal(scalar, first + count - 1));
  return segment;
}

Recipe simplest_recipe(const Domain& domain, std::size_t size) {
  const Range range(domain, 0);
  const Scalar scalar = range.scalar();
  const std::uint64_t start = ordinal(scalar, range.simplest());
  if (!domain.is_distinct) {
    Segment constant = consecutive(scalar, start, 1);
    constant.count = size;
    return {constant};
  }
  const std::uint64_t above = std::min<std::uint64_t>(size - 1, ordinal(scalar, range.high()) - start) + 1;
  if (above == size) return {consecutive(scalar, start, size)};
  const std::uint64_t below_end =
      is_float(scalar) && range.simplest() == 0 ? start - 1 : start;  // -0 equals 0, so skip it
  return {consecutive(scalar, below_end - (size - above), size - above), consecutive(scalar, start, above)};
}

}  // namespace

bool put_in_order(const Domain& domain, Value& array) {
  if (array.is_recipe()) {
    if (is_in_order(domain, expanded(array))) return false;
    array.recipe = simplest_recipe(domain, array.size());
    normalize_recipe(array);
    return true;
  }
  if (is_in_order(domain, array)) return false;
  const Scalar scalar = array.type.scalar;
  std::vector<Bits> elements(array.size());
  for (std::size_t index = 0; index < elements.size(); ++index) elements[index] = array.component(index);
  if (domain.is_distinct) replace_repeats(Range(domain, 0), elements);
  if (domain.is_sorted) {
    std::stable_sort(elements.begin(), elements.end(),
                     [&](Bits a, Bits b) { return key_of(scalar, a) < key_of(scalar, b); });
  }
  for (std::size_t index = 0; index < elements.size(); ++index) array.set_component(index, elements[index]);
  return true;
}

}  // namespace warpdiff::input
