#include "input/mutate/mutate_layout.hpp"

#include <algorithm>

#include "input/values/layout.hpp"

namespace warpdiff::input {
namespace {

// The edits below may break the domain's rules, which `set_nearest_layout` then restores.
class LayoutEditor {
 public:
  LayoutEditor(const Domain& domain, Random& random, const Value& value)
      : allowed_(*domain.layouts), random_(random), parts_(layout_in(value), allowed_.is_column_major) {}

  const LayoutParts& parts() const { return parts_; }

  // With `may_undo`, the layout may also lose what that freedom has given it.
  void use(Layouts::Freedom freedom, bool may_undo) {
    const bool undoes = may_undo && random_.one_in(3);
    const std::size_t rank = parts_.shape.rank();
    if (freedom == Layouts::kSliced) parts_.offset = undoes ? 0 : (1 + random_.skewed_up_to(63)) * allowed_.alignment;
    if (rank == 0) return;
    if (freedom == Layouts::kStepped) parts_.gaps[parts_.order[0]] = undoes ? 0 : 1 + random_.skewed_up_to(3);
    if (freedom == Layouts::kBroadcast) parts_.is_broadcast.at(random_.below(rank)) = !undoes;
    if (rank == 1) return;
    if (freedom == Layouts::kPadded) pad(parts_.order[1 + random_.below(rank - 1)], undoes);
    if (freedom == Layouts::kPermuted) permute(undoes);
  }

 private:
  void pad(std::size_t dimension, bool undoes) {
    parts_.gaps[dimension] = 0;
    if (undoes) return;
    const std::size_t tight = parts_.layout(allowed_.alignment).strides[dimension];
    switch (random_.below(4)) {
      case 0:  // as a pitched allocation does
        parts_.gaps[dimension] = align_up(tight + 1, std::size_t{2} << random_.below(7)) - tight;
        break;
      case 1:  // a part of a fused tensor, such as the queries among queries, keys and values
        parts_.gaps[dimension] = tight * (1 + random_.below(2));
        break;
      default: parts_.gaps[dimension] = (1 + random_.skewed_up_to(31)) * allowed_.alignment;
    }
  }

  // The gaps stay at their places in memory.
  void permute(bool undoes) {
    if (undoes) return parts_.straighten_order(allowed_.is_column_major);
    const std::size_t rank = parts_.shape.rank();
    const std::size_t fixed = allowed_.has_unit_stride && rank > 2 ? 1 : 0;
    do {
      const std::size_t a = random_.below(rank - fixed);
      const std::size_t b = (a + 1 + random_.below(rank - fixed - 1)) % (rank - fixed);
      std::swap(parts_.gaps[parts_.order[fixed + a]], parts_.gaps[parts_.order[fixed + b]]);
      std::swap(parts_.order[fixed + a], parts_.order[fixed + b]);
    } while (rank > 2 && random_.one_in(2));
  }

  const Layouts& allowed_;
  Random& random_;
  LayoutParts parts_;
};

// Rows are what is most often padded, and a broadcast tensor has few different elements.
constexpr std::array<Layouts::Freedom, 8> kWeightedFreedoms{Layouts::kPermuted, Layouts::kPermuted, Layouts::kBroadcast,
                                                            Layouts::kPadded,   Layouts::kPadded,   Layouts::kPadded,
                                                            Layouts::kStepped,  Layouts::kSliced};

}  // namespace

void generate_layout(const Domain& domain, Random& random, Value& value) {
  make_simplest_layout(domain, value);
  if (random.one_in(5)) return;  // many launchers have a path of their own for contiguous tensors
  LayoutEditor editor(domain, random, value);
  for (const Layouts::Freedom freedom : kWeightedFreedoms) {
    if (domain.layouts->allows(freedom) && random.one_in(3)) editor.use(freedom, /*may_undo=*/false);
  }
  set_nearest_layout(domain, editor.parts(), value);
}

void mutate_layout(const Domain& domain, Random& random, Value& value) {
  if ((domain.layouts->freedoms & Layouts::kAll) == 0 || random.one_in(4))
    return generate_layout(domain, random, value);
  Layouts::Freedom freedom = random.pick(kWeightedFreedoms);
  while (!domain.layouts->allows(freedom)) freedom = random.pick(kWeightedFreedoms);
  LayoutEditor editor(domain, random, value);
  editor.use(freedom, /*may_undo=*/true);
  set_nearest_layout(domain, editor.parts(), value);
}

}  // namespace warpdiff::input
