// Tensors as values: how they are saved, printed, adapted and shrunk.
#include <nlohmann/json.hpp>

#include "assertions.hpp"
#include "input/draws.hpp"
#include "input/format/file_format.hpp"
#include "input/values/tensor_edit.hpp"

namespace warpdiff::test {
namespace {

using namespace input;

Target matrix_of(std::size_t rows, std::size_t columns, Layouts allowed = layouts::any) {
  return [=](Draws& t) { t.tensor<int>("x", {rows, columns}, {0, 9}, allowed); };
}

TEST(Tensors, MutantsOfEverySetOfLayoutsSurviveAFileAndJson) {
  for (const Layouts& allowed : {layouts::any, layouts::any.aligned_to(4), layouts::any.with_unit_stride(),
                                 layouts::any.without(layouts::permuted) | layouts::column_major,
                                 layouts::any.with_unit_stride().aligned_to(3) | layouts::column_major}) {
    const Target target = [&](Draws& t) {
      Extents shape;
      for (std::size_t rank = t.size("rank", 0, 3); rank > 0; --rank) shape.push_back(t.size("extent", 0, 3));
      t.tensor<Pair>("x", shape, {{0, 0}, {9, 9}}, allowed);
    };
    for (const Input& mutant : lineage(target, 0, 600)) {
      const Bytes file = encode(mutant);
      const Input saved = decode(file);
      StoredSource source(saved);
      ASSERT_EQ(encode(record(source, target)), file) << describe(mutant);
      ASSERT_FALSE(source.adapted()) << describe(mutant);
      const std::string json = values_to_json(mutant).dump();
      ASSERT_EQ(encode(from_json(json, target)), file) << json;
    }
  }
}

TEST(Tensors, LargeOnesStayRecipesWhenTheirShapesChange) {
  const Target target = [](Draws& t) {
    t.tensor<int>("x", {t.size("rows", 1, 300), t.size("columns", 1, 300)}, {0, 9});
  };
  std::size_t recipes = 0;
  for (const Input& mutant : lineage(target, 0, 300)) {
    const Value& tensor = mutant.values.back();
    ASSERT_TRUE(tensor.is_tensor());
    ASSERT_EQ(tensor.is_recipe(), is_large(tensor.type, tensor.size()));
    ASSERT_TRUE(!tensor.is_recipe() || encode(mutant).size() < 4096);
    recipes += tensor.is_recipe() ? 1 : 0;
  }
  EXPECT_GT(recipes, 10);
}

TEST(Tensors, ElementsAndGapsKeepTheirPlacesInAnotherShape) {
  const Input saved =
      from_json(R"({"x.layout": {"strides": [1, 3], "offset": 5}, "x": [[1, 2, 3], [4, 5, 6]]})", matrix_of(2, 3));
  EXPECT_EQ(describe(saved), "strides (1, 3), offset 5; [[1, 2, 3], [4, 5, 6]]");
  StoredSource source(saved);
  EXPECT_EQ(describe(record(source, matrix_of(3, 2))), "strides (1, 4), offset 5; [[1, 2], [4, 5], [0, 0]]");
  EXPECT_EQ(source.adaptation(), Adaptation::changed_values);
}

TEST(Tensors, AnArrayOfAnEarlierTargetBecomesItsElements) {
  const Input saved = from_json(R"({"x": [1, 2, 3, 4]})", [](Draws& t) { t.array<int>("x", 4, 4); });
  StoredSource source(saved);
  EXPECT_EQ(describe(record(source, matrix_of(2, 2))), "contiguous; [[1, 2], [3, 4]]");
  EXPECT_EQ(source.adaptation(), Adaptation::added_draws);
}

TEST(Tensors, AColumnIsDeletedFromARecipe) {
  Value tensor = from_json(R"({"x": {"recipe": [{"count": 10099, "repeat": [0]}, {"count": 1, "repeat": [7]},
                                                {"count": 9900, "repeat": [0]}]}})",
                           matrix_of(200, 100))
                     .values.back();
  erase_slices(tensor, 1, 10, 20);
  EXPECT_EQ(describe_value(tensor, 16), "[[0 x 80] x 100, [0 x 79, 7], [0 x 80] x 99], shape (200, 80)");
}

TEST(Tensors, JsonThatDoesNotFitIsRefused) {
  const auto error_for = [](std::string_view json) {
    return error_of([&] { from_json(json, matrix_of(2, 3, layouts::padded | layouts::broadcast)); });
  };
  EXPECT_TRUE(contains(error_for(R"({"x": [[1, 2, 3], [4, 5]]})"), R"("x"[1] is [4,5], but must be an array of 3)"));
  EXPECT_TRUE(contains(error_for(R"({"x": [[1, 2, 3], [4, 5, 10]]})"), R"("x"[1, 2] is 10, but must be from 0 to 9)"));
  EXPECT_TRUE(contains(error_for(R"({"x.layout": {"strides": [1, 2]}})"),
                       "not among its layouts for the shape (2, 3): padded | broadcast. The nearest is contiguous"));
  EXPECT_TRUE(contains(error_for(R"({"x.layout": {"strides": [2, 1]}})"), "The nearest is contiguous"));
  EXPECT_TRUE(contains(error_for(R"({"x.layout": {"strides": [18446744073709551615, 1]}})"), "The nearest is"));
  EXPECT_TRUE(contains(error_for(R"({"x.layout": {"strides": [3]}})"), "an array of 2 numbers"));
  EXPECT_TRUE(contains(error_for(R"({"x.layout": {"stride": [3, 1]}})"), R"(must be {"strides")"));
  EXPECT_TRUE(contains(error_for(R"({"x.layout": {"strides": [0, 1]}, "x": [[1, 2, 3], [1, 2, 3]]})"),
                       "the drawn elements have the shape (1, 3)"));
}

}  // namespace
}  // namespace warpdiff::test
