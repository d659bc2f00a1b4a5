// The draws. A Draw holds what a Domain points to, with its numbers as Python has them.
#include <cmath>

#include "bindings.hpp"
#include "input/values/geometry.hpp"
#include "input/values/layout.hpp"
#include "input/values/scalar.hpp"
#include "support/text.hpp"

namespace warpdiff::python {
namespace {

using detail::Domain;
using detail::Scalar;
using detail::Shape;

struct SizeRange {
  std::int64_t min = 1;
  std::int64_t max = 1;
  std::int64_t multiple = 1;
};

class Draw {
 public:
  Draw(std::string name, unsigned scalar) : name_(std::move(name)), scalar_(static_cast<Scalar>(scalar)) {
    running_case("a draw");
  }

  void set_range(nb::handle low, nb::handle high, const std::vector<nb::object>& specials) {
    bounds_ = {bits_of(low), bits_of(high)};
    specials_.resize(specials.size() * input::size_of(scalar_));
    for (std::size_t index = 0; index < specials.size(); ++index)
      input::store(scalar_, specials_.data(), index, bits_of(specials[index]));
  }
  void set_least_magnitude(bool omits_denormals, double least_magnitude) {
    if (!input::is_float(scalar_)) throw Error("the draw {} has no floats, and so no least magnitude", quote(name_));
    omits_denormals_ = omits_denormals;
    least_magnitude_ = least_magnitude;
  }
  void set_order(bool is_sorted, bool is_distinct) {
    is_sorted_ = is_sorted;
    is_distinct_ = is_distinct;
  }
  void set_alphabet(const nb::bytes& alphabet) {
    alphabet_text_ = view_of(alphabet);
    alphabet_ = alphabet_text_;
  }
  void set_tokens(const std::vector<nb::bytes>& tokens) {
    for (const nb::bytes& token : tokens) tokens_.emplace_back(view_of(token));
  }

  nb::object value() const {
    input::Bits bits = 0;
    detail::draw(domain(Shape::scalar, {}), &bits, [](void* destination, std::size_t) { return destination; });
    const input::Number number = input::to_number(scalar_, bits);
    if (input::is_float(scalar_)) return nb::float_(static_cast<double>(number));
    if (scalar_ == Scalar::boolean) return nb::bool_(bits != 0);
    return number < 0 ? nb::int_(static_cast<std::int64_t>(number)) : nb::int_(static_cast<std::uint64_t>(number));
  }

  nb::object array(std::int64_t min, std::int64_t max, std::int64_t multiple) const {
    Rows rows(scalar_);
    detail::draw(domain(Shape::array, {min, max, multiple}), &rows, Rows::make_room);
    return rows.drawn[0];
  }

  nb::list arrays(std::int64_t fewest, std::int64_t most, std::int64_t multiple_of_rows, std::int64_t min,
                  std::int64_t max, std::int64_t multiple) const {
    const Domain row = domain(Shape::array, {min, max, multiple});
    Domain list{.name = name_, .shape = Shape::list, .type = row.type};
    list.min_size = static_cast<std::size_t>(fewest);
    list.max_size = static_cast<std::size_t>(most);
    list.multiple = static_cast<std::size_t>(multiple_of_rows);
    list.row = &row;
    Rows rows(scalar_);
    detail::draw(list, &rows, Rows::make_room);
    return rows.drawn;
  }

  // The layout's whole storage, with poison in its gaps.
  nb::object tensor(const LayoutTuple& given) const {
    const TensorLayout layout = layout_from(given);
    Rows rows(scalar_);
    detail::draw_tensor(domain(Shape::scalar, {}), layout, &rows, Rows::make_room);
    auto elements = nb::borrow<nb::bytearray>(rows.drawn[0]);
    if (layout.offset == 0 && input::is_row_major(layout)) return elements;
    nb::bytearray storage(nullptr,
                          detail::checked_count(name_, {layout.storage_size()}, rows.element_size) * rows.element_size);
    detail::spread_tensor(storage.data(), elements.data(), layout, rows.element_size);
    return storage;
  }

 private:
  // Receives each row in a bytearray. A UTF-8 string counts its room in bytes.
  struct Rows {
    explicit Rows(Scalar scalar) : element_size(input::is_text(scalar) ? 1 : input::size_of(scalar)) {}
    static void* make_room(void* destination, std::size_t count) {
      Rows& rows = *static_cast<Rows*>(destination);
      nb::bytearray row(nullptr, count * rows.element_size);
      rows.drawn.append(row);
      return row.data();
    }

    std::size_t element_size;
    nb::list drawn;
  };

  // A float is rounded, as a C++ conversion does. A number that the type cannot come near is refused.
  input::Bits bits_of(nb::handle given) const {
    input::Number number = 0;
    if (std::int64_t exact = 0; nb::try_cast(given, exact, /*convert=*/false)) {
      number = static_cast<input::Number>(exact);
    } else if (std::uint64_t large = 0; nb::try_cast(given, large, /*convert=*/false)) {
      number = static_cast<input::Number>(large);
    } else {
      number = nb::cast<double>(given);
    }
    const input::Bits bits = input::from_number(scalar_, number);
    const input::Number held = input::to_number(scalar_, bits);
    const bool fits = input::is_float(scalar_) ? std::isfinite(held) == std::isfinite(number) : held == number;
    if (fits) return bits;
    throw Error("the draw {} cannot hold {}, since its type is {}", quote(name_), nb::str(given).c_str(),
                input::traits(scalar_).name);
  }

  Domain domain(Shape shape, SizeRange size) const {
    Domain made{.name = name_, .shape = shape, .type = {scalar_, 1}};
    made.min_size = static_cast<std::size_t>(size.min);
    made.max_size = static_cast<std::size_t>(size.max);
    made.multiple = static_cast<std::size_t>(size.multiple);
    if (bounds_) {
      made.low = &bounds_->first;
      made.high = &bounds_->second;
      made.specials = {made.type, specials_.data(), specials_.size() / input::size_of(scalar_)};
    }
    if (alphabet_) made.alphabet = &*alphabet_;
    made.omits_denormals = omits_denormals_;
    made.least_magnitude = least_magnitude_;
    made.is_sorted = is_sorted_;
    made.is_distinct = is_distinct_;
    made.tokens = tokens_.data();
    made.token_count = tokens_.size();
    return made;
  }

  std::string name_;
  Scalar scalar_;
  std::optional<std::pair<input::Bits, input::Bits>> bounds_;
  Bytes specials_;
  std::string alphabet_text_;
  std::optional<std::string_view> alphabet_;
  std::vector<std::string> tokens_;
  double least_magnitude_ = 0;
  bool omits_denormals_ = false;
  bool is_sorted_ = false;
  bool is_distinct_ = false;
};

std::size_t draw_size(std::string_view name, std::int64_t low, std::int64_t high, std::int64_t multiple) {
  running_case("a draw");
  return detail::Draws().size(name, Size(low, high).multiple_of(multiple));
}

// Each option is the bytes that a saved input holds for it, and their type.
std::size_t draw_pick(std::string_view name, const std::vector<std::pair<unsigned, nb::bytes>>& options) {
  running_case("a draw");
  std::vector<detail::Elements> views;
  for (const auto& [number, bytes] : options) {
    const auto scalar = static_cast<Scalar>(number);
    views.push_back({.type = {scalar, 1}, .data = bytes.c_str(), .count = bytes.size() / input::size_of(scalar)});
  }
  Domain domain{.name = name, .shape = Shape::choice};
  domain.options = views.data();
  domain.option_count = views.size();
  return detail::draw_option(domain);
}

// Also returns the size of its storage.
std::pair<LayoutTuple, std::size_t> draw_layout(std::string_view name, const std::vector<std::int64_t>& shape,
                                                const Layouts& allowed, std::size_t element_size) {
  running_case("a draw");
  detail::checked_count(name, shape, element_size);
  const TensorLayout layout = detail::draw_layout(name, shape, detail::affordable(allowed, shape, element_size));
  return {{shape, {layout.strides.begin(), layout.strides.end()}, layout.offset}, layout.storage_size()};
}

void bind_layouts(nb::module_& module) {
  nb::class_<Layouts>(module, "Layouts")
      .def("aligned_to", &Layouts::aligned_to)
      .def("with_unit_stride", &Layouts::with_unit_stride)
      .def("without", &Layouts::without)
      .def(
          "__or__", [](const Layouts& a, const Layouts& b) { return a | b; }, nb::is_operator())
      .def("__repr__", input::describe_layouts);
  nb::dict by_name;
  by_name["contiguous"] = Layouts(layouts::contiguous);
  by_name["padded"] = Layouts(layouts::padded);
  by_name["stepped"] = Layouts(layouts::stepped);
  by_name["permuted"] = Layouts(layouts::permuted);
  by_name["sliced"] = Layouts(layouts::sliced);
  by_name["broadcast"] = Layouts(layouts::broadcast);
  by_name["any"] = Layouts(layouts::any);
  by_name["column_major"] = Layouts(layouts::column_major);
  module.attr("LAYOUTS") = by_name;
  module.def("draw_layout", draw_layout);
}

}  // namespace

void bind_draws(nb::module_& module) {
  nb::dict scalars;
  for (std::size_t index = 0; index < input::kScalarTraits.size(); ++index)
    scalars[nb::cast(input::kScalarTraits[index].name)] = index;
  module.attr("SCALARS") = scalars;
  nb::class_<Draw>(module, "Draw")
      .def(nb::init<std::string, unsigned>())
      .def("set_range", &Draw::set_range)
      .def("set_order", &Draw::set_order)
      .def("set_alphabet", &Draw::set_alphabet)
      .def("set_tokens", &Draw::set_tokens)
      .def("set_least_magnitude", &Draw::set_least_magnitude)
      .def("tensor", &Draw::tensor)
      .def("value", &Draw::value)
      .def("array", &Draw::array)
      .def("arrays", &Draw::arrays);
  bind_layouts(module);
  module.def("draw_size", draw_size);
  module.def("draw_pick", draw_pick);
  module.def("discard", [] {
    running_case("an assumption");
    detail::discard();
  });
}

}  // namespace warpdiff::python
