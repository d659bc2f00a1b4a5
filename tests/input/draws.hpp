// Runs a target's draws against a Source, without the harness or CUDA.
#pragma once

#include <functional>

#include "input/format/json_values.hpp"
#include "input/mutate/mutant_source.hpp"
#include "input/values/describe.hpp"
#include "input/values/edit.hpp"
#include "input/values/layout.hpp"

namespace warpdiff::test {

struct Pair {
  int x, y;
  bool operator==(const Pair&) const = default;
};

template <class T>
std::vector<T> elements_of(const input::Value& value) {
  std::vector<T> elements(value.size() * input::size_of(value.type) / sizeof(T));
  input::expand(value, elements.data());
  return elements;
}

// The domain of an array, to be refined.
template <class T>
input::Domain array_of(std::string_view name, std::size_t min, std::size_t max,
                       const std::array<T, 2>* range = nullptr) {
  return {.name = name,
          .shape = input::Shape::array,
          .type = detail::element_type<T>(),
          .min_size = min,
          .max_size = max,
          .low = range != nullptr ? &range->front() : nullptr,
          .high = range != nullptr ? &range->back() : nullptr};
}

inline input::Domain text_of(std::string_view name, std::size_t min, std::size_t max,
                             input::Scalar scalar = input::Scalar::text) {
  return {.name = name, .shape = input::Shape::array, .type = {scalar, 1}, .min_size = min, .max_size = max};
}

class Draws {
 public:
  explicit Draws(input::Recorder& recorder) : recorder_(recorder) {}

  const input::Value& draw(const input::Domain& domain) { return recorder_.draw(domain); }
  void pass_comparison() { recorder_.pass_comparison(); }

  // `range` is empty, or the lowest and the highest value.
  template <class T>
  T value(std::string_view name, std::initializer_list<T> range = {}) {
    return ranged<T>({name, input::Shape::scalar}, range)[0];
  }

  template <class T>
  std::vector<T> array(std::string_view name, std::size_t min, std::size_t max, std::initializer_list<T> range = {}) {
    return ranged<T>({.name = name, .shape = input::Shape::array, .min_size = min, .max_size = max}, range);
  }

  std::string string(std::string_view name, std::size_t min, std::size_t max, std::string_view alphabet = {}) {
    input::Domain domain = text_of(name, min, max);
    if (!alphabet.empty()) domain.alphabet = &alphabet;
    return std::string(as_text(input::expanded(draw(domain)).data));
  }

  const std::vector<input::Value>& list(std::size_t min, std::size_t max, const input::Domain& row) {
    return draw({.name = row.name,
                 .shape = input::Shape::list,
                 .type = row.type,
                 .min_size = min,
                 .max_size = max,
                 .row = &row})
        .rows;
  }

  std::size_t size(std::string_view name, std::size_t min, std::size_t max, std::size_t multiple = 1) {
    return draw({.name = name,
                 .type = {input::Scalar::u64, 1},
                 .low = &min,
                 .high = &max,
                 .multiple = multiple,
                 .is_size = true})
        .component(0);
  }

  TensorLayout layout(const std::string& name, const Extents& shape, const Layouts& allowed) {
    return input::layout_in(draw({.name = name,
                                  .shape = input::Shape::layout,
                                  .type = {input::Scalar::u64, 1},
                                  .extents = &shape,
                                  .layouts = &allowed}));
  }

  // Its layout, and the elements that it draws.
  template <class T>
  std::pair<TensorLayout, std::vector<T>> tensor(const std::string& name, const Extents& shape,
                                                 std::initializer_list<T> range, const Layouts& allowed = {}) {
    const TensorLayout drawn =
        allowed.freedoms != 0 ? layout(name + ".layout", shape, allowed) : TensorLayout::contiguous(shape);
    const Extents own = input::drawn_shape(drawn);
    const input::Domain domain{
        .name = name, .shape = input::Shape::array, .min_size = own.count(), .max_size = own.count(), .extents = &own};
    return {drawn, ranged<T>(domain, range)};
  }

  int pick(std::string_view name, std::initializer_list<int> options) {
    std::vector<input::Elements> views;
    for (const int& option : options) views.push_back({detail::element_type<int>(), &option, 1});
    return options.begin()[choose(name, views)];
  }

  // Picks among options that cannot be saved by value.
  std::size_t pick_position(std::string_view name, std::size_t count) {
    return choose(name, std::vector<input::Elements>(count));
  }

 private:
  template <class T>
  std::vector<T> ranged(input::Domain domain, std::initializer_list<T> range) {
    domain.type = detail::element_type<T>();
    if (range.size() == 2) {
      domain.low = range.begin();
      domain.high = range.begin() + 1;
    }
    return elements_of<T>(draw(domain));
  }

  std::size_t choose(std::string_view name, const std::vector<input::Elements>& options) {
    return draw(
               {.name = name, .shape = input::Shape::choice, .options = options.data(), .option_count = options.size()})
        .option;
  }

  input::Recorder& recorder_;
};

using Target = std::function<void(Draws&)>;

inline input::Input record(input::Source& source, const Target& target) {
  input::Recorder recorder;
  recorder.begin("target", source);
  Draws draws(recorder);
  target(draws);
  recorder.end();
  source.finish(/*ran_to_end=*/true);
  return recorder.record();
}

inline std::string describe(const input::Input& input) {
  std::string text;
  for (const input::Value& value : input.values) text += (text.empty() ? "" : "; ") + input::describe_value(value, 16);
  return input.poison == input::kDefaultPoison && input.schedule == 0 ? text : text + "; settings";
}

// `count` inputs, each of which is a mutant of the one before.
inline std::vector<input::Input> lineage(const Target& target, std::uint64_t first_seed, std::size_t count) {
  std::vector<input::Input> inputs;
  for (input::Input parent; inputs.size() < count; parent = inputs.back()) {
    input::MutantSource source(parent, first_seed + inputs.size());
    inputs.push_back(record(source, target));
  }
  return inputs;
}

// One draw of every kind of format 1, some depending on others.
inline void draw_everything(Draws& t) {
  const int count = t.value<int>("count", {0, 40});
  t.array<Pair>("pairs", count, count, {{-5, 100}, {-1, 200}});
  const std::string text = t.string("text", 1, 50);
  t.value<std::size_t>("window", {1, text.size()});
  t.string("bases", 0, 9, "ACGT");
  t.array<double>("doubles", 0, 9);
  t.array<float>("floats", 0, 9);
  t.array<float>("ranged", 3, 9, {-0.5F, 1e30F});
  t.value<std::int64_t>("wide");
  t.value<std::uint64_t>("wide");
  t.value<std::int8_t>("fixed", {-128, -128});
  t.pick("block", {32, 64, 256});
  t.pick_position("kernel", 3);
  for (const auto scalar : {input::Scalar::opaque, input::Scalar::boolean, input::Scalar::f16, input::Scalar::bf16,
                            input::Scalar::e4m3, input::Scalar::e5m2}) {
    t.draw({.name = "narrow", .shape = input::Shape::array, .type = {scalar, 3}, .min_size = 0, .max_size = 4});
  }
}

inline input::Input from_json(std::string_view text, const Target& target) {
  return record(*input::make_json_source(text), target);
}

}  // namespace warpdiff::test
