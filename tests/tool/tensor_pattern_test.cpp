#include "tool/triage/tensor_pattern.hpp"

#include <functional>

#include "assertions.hpp"
#include "support/random.hpp"
#include "tool/output/html/tensor_map.hpp"

namespace warpdiff::diagnosis {
namespace {

// No two elements are equal, and no shift adds a constant.
int expected_at(std::size_t index) { return static_cast<int>(Random(index).below(1 << 20)) + 1; }

// `actual_at` takes an element's place in row-major order.
protocol::ComparisonRecord tensor_record(const Extents& shape, const std::function<int(std::size_t)>& actual_at) {
  protocol::ComparisonRecord record{.name = "out", .shape = shape, .knows_all_wrong = true};
  record.actual_type = record.expected_type = {input::Scalar::i32, 1};
  record.actual = record.expected = Bytes(shape.count() * sizeof(int));
  for (std::size_t index = 0; index < shape.count(); ++index) {
    input::store(input::Scalar::i32, record.actual.data(), index, actual_at(index));
    input::store(input::Scalar::i32, record.expected.data(), index, expected_at(index));
    if (actual_at(index) != expected_at(index)) record.wrong.push_back(index);
  }
  return record;
}

constexpr std::size_t kRows = 9;
constexpr std::size_t kColumns = 40;

std::string where(const std::function<bool(std::size_t row, std::size_t column)>& is_wrong,
                  const Extents& shape = {kRows, kColumns}) {
  return describe_tensor_pattern(tensor_record(shape, [&](std::size_t index) {
    return is_wrong(index / kColumns, index % kColumns) ? expected_at(index + 99'999) : expected_at(index);
  }));
}

std::string taken_from(const std::function<std::size_t(std::size_t row, std::size_t column)>& source) {
  return describe_tensor_pattern(tensor_record(
      {kRows, kColumns}, [&](std::size_t index) { return expected_at(source(index / kColumns, index % kColumns)); }));
}

TEST(TensorPattern, RowsAndColumnsAreNamed) {
  EXPECT_EQ(where([](auto, auto) { return true; }), "every element");
  EXPECT_EQ(where([](auto row, auto) { return row > 0; }), "every row after the first");
  EXPECT_EQ(where([](auto, auto column) { return column >= 32; }), "every column from column 32 on");
  EXPECT_EQ(where([](auto row, auto column) { return row == 8 && column < 3; }), "the first 3 columns in the last row");
  EXPECT_EQ(where([](auto, auto column) { return column % 4 == 3; }), "every column where column % 4 is 3");
  EXPECT_EQ(where([](auto row, auto column) { return row == 2 && column == 5; }), "only [2, 5]");
  EXPECT_EQ(where([](auto row, auto column) { return row >= 4 && row + column != 20; }),
            "every row from row 4 on, with a few exceptions");
  EXPECT_EQ(where([](auto row, auto) { return row >= 3; }, {3, 3, kColumns}), "every plane after the first");
}

TEST(TensorPattern, OtherRegionsAreNamed) {
  EXPECT_EQ(where([](auto row, auto column) { return column > row; }), "every element above the diagonal");
  EXPECT_EQ(where([](auto row, auto column) { return column == row; }), "every element on the diagonal");
  EXPECT_EQ(where([](auto row, auto column) { return row * kColumns + column >= 256; }),
            "every element from [6, 16] on");
}

TEST(TensorPattern, ValuesAreTracedToOtherElements) {
  EXPECT_EQ(taken_from([](auto row, auto column) { return row * kColumns + column + (row > 0 ? 1 : 0); }),
            "every row after the first is shifted by one, to the left");
  EXPECT_EQ(taken_from([](auto row, auto column) { return row * (kColumns - 2) + column; }),
            "every row after the first is shifted by two more than the row before it, to the right");
  EXPECT_EQ(taken_from([](auto row, auto column) { return (row + 1) * kColumns + column; }),
            "every element is shifted by one, upwards");
  EXPECT_EQ(taken_from([](auto row, auto column) { return (row + column) * kColumns + column; }),
            "every column after the first is shifted by one more than the column before it, upwards");
  EXPECT_EQ(taken_from([](auto, auto column) { return column; }),
            "every row after the first is a copy of the first row");
  EXPECT_TRUE(test::contains(taken_from([](auto row, auto column) { return column * kRows + row; }), "is transposed"));
  EXPECT_EQ(describe_tensor_pattern(tensor_record({4, 4}, [](auto index) { return 2 * expected_at(index); })),
            "every element is 2 times what was expected");
  EXPECT_EQ(
      describe_tensor_pattern(tensor_record({4, 4}, [](auto index) { return index < 8 ? 0 : expected_at(index); })),
      "the first 2 rows are 0");
}

TEST(TensorPattern, ChanceIsNone) {
  for (std::uint64_t round = 0; round < 20; ++round)
    EXPECT_EQ(where([&](auto row, auto column) { return Random(round << 16 | row << 8 | column).one_in(3); }), "");
}

TEST(TensorMap, HasAGridForEachMatrixWithAWrongElement) {
  const std::string map = html::tensor_map(
      tensor_record({3, 2, 100}, [](auto index) { return index == 2 * 200 + 100 + 99 ? 0 : expected_at(index); }));
  EXPECT_TRUE(test::contains(map, ">out[2, :, :]<"));
  EXPECT_FALSE(test::contains(map, "out[0, :, :]"));
  EXPECT_TRUE(test::contains(map, R"(<path class="wrong" d="M428 34h7v7h-7z"/>)"));  // the 50th cell of the second row
  EXPECT_TRUE(test::contains(map, "shape (3, 2, 100); a cell is 1 row by 2 columns; red is wrong; 1 of 3 matrices"));
}

}  // namespace
}  // namespace warpdiff::diagnosis
