#include "tool/output/html/tensor_map.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <span>

#include "input/values/geometry.hpp"
#include "support/text.hpp"

namespace warpdiff::html {
namespace {

// The rows or the columns of a grid.
struct GridSide {
  GridSide(std::size_t of_tensor, std::size_t most_cells)
      : extent(of_tensor), each(std::bit_ceil((extent + most_cells - 1) / most_cells)) {}

  std::size_t cells() const { return (extent + each - 1) / each; }

  std::size_t extent;
  std::size_t each;  // how many rows or columns a cell stands for
};

// `wrong` are those of the wrong elements that are in this matrix.
std::string matrix_grid(std::string_view title, const GridSide& rows, const GridSide& columns,
                        std::span<const std::uint64_t> wrong) {
  constexpr std::size_t kPitch = 8;
  constexpr std::size_t kLeft = 36;
  constexpr std::size_t kTop = 26;
  constexpr std::size_t kCellsOfLabel = 6;
  std::vector<bool> is_wrong(rows.cells() * columns.cells());
  for (const std::uint64_t index : wrong) {
    const std::size_t row = index / columns.extent % rows.extent;
    is_wrong[row / rows.each * columns.cells() + index % columns.extent / columns.each] = true;
  }
  std::array<std::string, 2> paths;
  for (std::size_t cell = 0; cell < is_wrong.size(); ++cell) {
    paths.at(is_wrong[cell] ? 1 : 0) +=
        fmt::format("M{} {}h7v7h-7z", kLeft + cell % columns.cells() * kPitch, kTop + cell / columns.cells() * kPitch);
  }
  const std::size_t right = kLeft + columns.cells() * kPitch;
  const std::size_t bottom = kTop + rows.cells() * kPitch;
  const auto label = [](std::size_t x, std::size_t y, std::string_view anchor, const auto& text) {
    return fmt::format(R"(<text x="{}" y="{}" text-anchor="{}">{}</text>)", x, y, anchor, text);
  };
  std::string labels = label(kLeft, 10, "start", markup_text(title)) + label(kLeft, kTop - 4, "start", 0) +
                       label(kLeft - 4, kTop + kPitch - 1, "end", 0);
  if (columns.cells() >= kCellsOfLabel) labels += label(right, kTop - 4, "end", columns.extent - 1);
  if (rows.cells() > 1) labels += label(kLeft - 4, bottom - 1, "end", rows.extent - 1);
  const std::size_t width = std::max(right, kLeft + 6 * title.size());
  return fmt::format(
      R"(<svg class="map matrix" width="{0}" viewBox="0 0 {0} {1}" role="img">{2}<path class="right" d="{3}"/>)"
      R"(<path class="wrong" d="{4}"/></svg>)",
      width, bottom, labels, paths[0], paths[1]);
}

// "out[2, :, :]".
std::string name_matrix(const protocol::ComparisonRecord& comparison, std::uint64_t index) {
  const Extents coordinates = input::coordinates_of(comparison.shape, index);
  std::string name = comparison.name + '[';
  for (std::size_t dimension = 0; dimension + 2 < coordinates.rank(); ++dimension)
    name += fmt::format("{}, ", coordinates[dimension]);
  return name + ":, :]";
}

}  // namespace

std::string tensor_map(const protocol::ComparisonRecord& comparison) {
  constexpr std::size_t kMostShown = 6;
  const Extents& shape = comparison.shape;
  const GridSide rows(shape[shape.rank() - 2], 32);
  const GridSide columns(shape[shape.rank() - 1], 64);
  const std::size_t size = rows.extent * columns.extent;
  std::string grids;
  std::size_t matrices = 0;
  for (auto first = comparison.wrong.begin(); first != comparison.wrong.end(); ++matrices) {
    const auto end = std::lower_bound(first, comparison.wrong.end(), (*first / size + 1) * size);
    if (matrices < kMostShown) grids += matrix_grid(name_matrix(comparison, *first), rows, columns, {first, end});
    first = end;
  }
  std::string caption = fmt::format("shape {}; a cell is {} by {}; red is wrong", input::describe_extents(shape),
                                    count_of(rows.each, "row"), count_of(columns.each, "column"));
  if (shape.count() > size) {
    caption += fmt::format("; {} of {} matrices {} a wrong element{}", with_commas(matrices),
                           with_commas(shape.count() / size), matrices == 1 ? "has" : "have",
                           matrices > kMostShown ? fmt::format(", and the first {} are shown", kMostShown) : "");
  }
  return fmt::format("<figure>{}<figcaption>{}</figcaption></figure>", grids, caption);
}

}  // namespace warpdiff::html
