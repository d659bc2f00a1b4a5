#include "tool/triage/wrong_values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "input/values/describe.hpp"
#include "input/values/tensor_edit.hpp"
#include "tool/triage/pattern.hpp"

namespace warpdiff::diagnosis {
namespace {

// Tests guesses on a sample of the wrong elements.
class Guesser {
  using Number = input::Number;

 public:
  explicit Guesser(const protocol::ComparisonRecord& record)
      : record_(record),
        columns_(static_cast<std::int64_t>(record.shape[record.shape.rank() - 1])),
        rows_(static_cast<std::int64_t>(record.shape[record.shape.rank() - 2])) {
    constexpr std::size_t kMostSampled = 509;  // a prime, so that the sample has no period of the tensor's
    const std::size_t count = std::min(record.wrong.size(), kMostSampled);
    for (std::size_t index = 0; index < count; ++index)
      sample_.push_back(static_cast<std::int64_t>(record.wrong[index * record.wrong.size() / count]));
  }

  std::string describe() const {
    for (const auto guess : {&Guesser::constant, &Guesser::copy, &Guesser::transposed, &Guesser::shifted,
                             &Guesser::skewed, &Guesser::scaled}) {
      if (std::string text = (this->*guess)(); !text.empty()) return text;
    }
    return {};
  }

 private:
  // Gives the index of the expected element that a wrong one may hold, or a negative number if there is none.
  using SourceOf = std::function<std::int64_t(std::int64_t index)>;

  static constexpr std::size_t kFewestMatches = 4;
  static constexpr std::int64_t kLongestShift = 128;

  static Number component_of(const input::Elements& elements, std::int64_t index, std::size_t component = 0) {
    const input::Scalar scalar = elements.type.scalar;
    return input::to_number(scalar, input::load(scalar, elements.data, index * elements.type.components + component));
  }
  Number actual(std::int64_t index) const { return component_of(record_.actual_elements(), index); }
  Number expected(std::int64_t index) const { return component_of(record_.expected_elements(), index); }

  // Within the tolerance, or a few roundings if that counts in other units.
  bool agrees(Number found, Number wanted, std::int64_t source) const {
    const Tolerance& tolerance = record_.tolerance;
    const int fraction_bits = static_cast<int>(input::traits(record_.actual_type.scalar).fraction_bits);
    const Number rounding = fraction_bits == 0 ? 0 : std::ldexp(Number{1} + tolerance.ulps, -fraction_bits);
    const Number abs = record_.bounds.empty() ? tolerance.abs : record_.bounds[source];
    return found == wanted || (std::isnan(found) && std::isnan(wanted)) ||
           (std::isfinite(wanted) && std::fabs(found - wanted) <= abs + (tolerance.rel + rounding) * std::fabs(wanted));
  }

  bool holds(std::int64_t index, std::int64_t source) const {
    for (std::size_t component = 0; component < record_.actual_type.components; ++component) {
      if (!agrees(component_of(record_.actual_elements(), index, component),
                  component_of(record_.expected_elements(), source, component), source))
        return false;
    }
    return true;
  }

  // Elements that are mostly equal would fit many guesses, so the matches must have several values.
  bool explains(const SourceOf& source_of, std::size_t fewest_values = kFewestMatches) const {
    std::size_t tested = 0;
    std::size_t matches = 0;
    std::set<Number> values;
    for (const std::int64_t index : sample_) {
      const std::int64_t source = source_of(index);
      if (source < 0 || source >= static_cast<std::int64_t>(record_.shape.count())) continue;
      ++tested;
      if (!holds(index, source)) continue;
      ++matches;
      if (values.size() < fewest_values && !std::isnan(actual(index))) values.insert(actual(index));
    }
    return matches >= kFewestMatches && values.size() >= fewest_values && 2 * tested >= sample_.size() &&
           is_nearly_all(matches, tested);
  }

  std::string constant() const {
    const std::size_t size = input::size_of(record_.actual_type);
    const auto bytes_at = [&](std::uint64_t index) {
      return as_text(ByteView(record_.actual).subspan(index * size, size));
    };
    const std::uint64_t first = record_.wrong.front();
    const auto is_same = [&](std::uint64_t index) { return bytes_at(index) == bytes_at(first); };
    if (!std::all_of(record_.wrong.begin(), record_.wrong.end(), is_same)) return {};
    if (record_.writer.type == protocol::LastWriter::Type::nothing) return "unwritten";
    return record_.wrong.size() < kFewestMatches ? "" : input::describe_element(record_.actual_elements(), first);
  }

  // As if a stride were 0, or a coordinate were left out.
  std::string copy() const {
    const std::size_t rank = record_.shape.rank();
    for (std::size_t dimension = 0; dimension < rank; ++dimension) {
      const input::Axis axis(record_.shape, dimension);
      const auto inner = static_cast<std::int64_t>(axis.inner);
      const auto extent = static_cast<std::int64_t>(axis.extent);
      const auto first = [&](std::int64_t index) { return index - index / inner % extent * inner; };
      if (!explains(first, std::min<std::size_t>(kFewestMatches, std::max(axis.outer * axis.inner / 2, 2UL)))) continue;
      const DimensionName name = name_dimension(dimension, rank);
      return fmt::format("a copy of the first {}{}", name.noun, name.suffix);
    }
    return {};
  }

  std::string transposed() const {
    const std::int64_t size = rows_ * columns_;
    const auto in_matrix = [&](auto source_in) {
      return [=](std::int64_t index) { return index - index % size + source_in(index % size); };
    };
    const bool is_transposed =
        explains(in_matrix([&](std::int64_t at) { return at % columns_ * rows_ + at / columns_; })) ||
        explains(in_matrix([&](std::int64_t at) { return at % rows_ * columns_ + at / rows_; }));
    return is_transposed ? "transposed" : "";
  }

  // The source lies `right` columns to the right in the same row, and `down` rows below in the same matrix.
  bool is_shifted_from(std::int64_t down, std::int64_t right) const {
    return explains([&](std::int64_t index) -> std::int64_t {
      const std::int64_t row = index / columns_ % rows_ + down;
      const std::int64_t column = index % columns_ + right;
      return row < 0 || row >= rows_ || column < 0 || column >= columns_ ? -1 : index + down * columns_ + right;
    });
  }

  std::string shifted() const {
    for (std::int64_t by = 1; by <= kLongestShift; ++by) {
      if (is_shifted_from(0, by)) return fmt::format("shifted by {}, to the left", spelled(by));
      if (is_shifted_from(0, -by)) return fmt::format("shifted by {}, to the right", spelled(by));
      if (is_shifted_from(by, 0)) return fmt::format("shifted by {}, upwards", spelled(by));
      if (is_shifted_from(-by, 0)) return fmt::format("shifted by {}, downwards", spelled(by));
    }
    return {};
  }

  // The rows of a tensor, or the columns of its first matrix. Steps are between indices in row-major order.
  struct Lines {
    std::int64_t count;
    std::int64_t length;
    std::int64_t step_to_next;
    std::int64_t step_along;
  };

  // A kernel that takes the wrong stride reads or writes each line further off than the one before. Elements that come
  // from beyond their line may be from a gap, and tell nothing, so only the first few lines can be tested.
  bool is_skewed(const Lines& lines, std::int64_t by) const {
    std::size_t tested = 0;
    std::size_t matches = 0;
    std::set<Number> values;
    for (std::int64_t line = 1; line < lines.count && std::abs(line * by) < lines.length; ++line) {
      for (std::int64_t along = 0; along < std::min(lines.length, 4 * kLongestShift); ++along) {
        if (along + line * by < 0 || along + line * by >= lines.length) continue;
        const std::int64_t index = line * lines.step_to_next + along * lines.step_along;
        ++tested;
        if (!holds(index, index + line * by * lines.step_along)) continue;
        ++matches;
        if (!holds(index, index) && !std::isnan(actual(index))) values.insert(actual(index));
      }
      if (!is_nearly_all(matches, tested)) return false;
    }
    return values.size() >= kFewestMatches;
  }

  std::string skewed() const {
    const Lines rows{static_cast<std::int64_t>(record_.shape.count()) / columns_, columns_, columns_, 1};
    const Lines columns{columns_, rows_, 1, columns_};
    for (std::int64_t by = 1; by <= kLongestShift; ++by) {
      const auto text = [&](std::string_view line, std::string_view direction) {
        return fmt::format("shifted by {} more than the {} before it, {}", spelled(by), line, direction);
      };
      if (is_skewed(rows, by)) return text("row", "to the left");
      if (is_skewed(rows, -by)) return text("row", "to the right");
      if (is_skewed(columns, by)) return text("column", "upwards");
      if (is_skewed(columns, -by)) return text("column", "downwards");
    }
    return {};
  }

  std::string scaled() const {
    if (record_.actual_type.components != 1) return {};
    const std::int64_t largest = *std::max_element(sample_.begin(), sample_.end(), [&](std::int64_t a, std::int64_t b) {
      return std::fabs(expected(a)) < std::fabs(expected(b));
    });
    const Number factor = actual(largest) / expected(largest);
    std::set<Number> values;
    std::size_t matches = 0;
    for (const std::int64_t index : sample_) {
      if (!std::isfinite(factor * expected(index)) || !agrees(actual(index), factor * expected(index), index)) continue;
      ++matches;
      values.insert(actual(index));
    }
    if (values.size() < kFewestMatches || !is_nearly_all(matches, sample_.size())) return {};
    return fmt::format("{:.6g} times what was expected", static_cast<double>(factor));
  }

  const protocol::ComparisonRecord& record_;
  std::int64_t columns_;
  std::int64_t rows_;
  std::vector<std::int64_t> sample_;
};

}  // namespace

std::string describe_wrong_values(const protocol::ComparisonRecord& record) {
  const bool are_alike = record.actual_type.components == record.expected_type.components &&
                         record.actual_elements().count == record.shape.count() &&
                         record.expected_elements().count == record.shape.count();
  return are_alike && !record.wrong.empty() ? Guesser(record).describe() : "";
}

}  // namespace warpdiff::diagnosis
