// Every bug of the zoo is found from an empty corpus and shrunk to its header's `smallest`; no fixed version has one.
#include <map>

#include "sandbox.hpp"

namespace warpdiff::test {
namespace {

struct Bug {
  std::string name;
  Words kinds;
  std::map<std::string, std::size_t> at_most;  // a draw's size, or a scalar's value
  bool is_warning = false;                     // current GPUs run it as intended
};

std::ostream& operator<<(std::ostream& stream, const Bug& bug) { return stream << bug.name; }

const std::vector<Bug> kBugs{
    {"arrival_counter", {"mismatch", "uninitialized-read"}, {{"values", 1}, {"$earlier", 1}}},
    {"async_last_tile", {"data-race", "mismatch"}, {{"words", 64}}},
    {"batched_pointers", {"invalid-launch"}, {{"queries", 17 * 8 * 8 * 4}}},
    {"bulk_byte_count", {"data-race", "mismatch", "hang"}, {{"words", 2 * 64}}},
    {"bulk_early_exit", {"data-race", "mismatch"}, {{"words", 64}}},
    {"bulk_map_fence", {"data-race", "mismatch"}, {{"words", 2 * 64}}},
    {"bulk_phase", {"data-race", "mismatch", "hang"}, {{"words", 3 * 64}}},
    {"bulk_proxy_fence", {"data-race", "mismatch"}, {{"words", 64}}},
    {"bulk_relay", {"data-race"}, {{"message", 528}}},
    {"cluster_exit", {"out-of-bounds", "cuda-error"}, {{"values", 65}}},
    {"dilated_max_pool", {"out-of-bounds"}, {{"input", 2}, {"taps", 1}, {"stride", 1}}},
    {"early_readback", {"data-race", "mismatch", "uninitialized-read"}, {{"values", 1}}},
    {"float_argsort", {"mismatch"}, {{"values", 2}}},
    {"fp8_groups", {"mismatch"}, {{"groups", 1}}},
    {"gated_offsets", {"out-of-bounds"}, {{"tokens", 32769}}},
    {"graph_swap", {"mismatch"}, {{"cells", 1}, {"steps", 2}}},
    {"group_totals", {"misaligned-access"}, {{"groups", 1}, {"keys", 0}}},
    {"head_strides", {"mismatch"}, {{"tokens", 2}, {"heads", 1}, {"width", 1}, {"token_stride", 2}}},
    {"head_strides_tensor", {"uninitialized-read", "mismatch"}, {{"tokens", 2}, {"heads", 1}, {"width", 1}}},
    {"join_sentinel", {"mismatch"}, {{"rows", 1}}},
    {"log_sum_exp", {"data-race"}, {{"rows", 1}, {"columns", 33}}},
    {"matrix_power", {"invalid-launch"}, {{"count", 1}}},
    {"moe_router", {"assertion"}, {{"tokens", 1}, {"experts", 2}, {"k", 2}}},
    {"online_softmax", {"mismatch"}, {{"logits", 33}}},
    {"paged_values", {"uninitialized-read", "mismatch"}, {{"tokens", 1}}},
    {"pair_zero", {"mismatch"}, {{"pairs", 1}}},
    {"pdl_missing_wait", {"data-race", "mismatch", "uninitialized-read"}, {{"values", 1}}},
    {"replace_ballot", {"barrier-divergence", "hang", "mismatch"}, {{"values", 2}, {"rules", 1}}},
    {"scan_fence", {"data-race"}, {{"values", 129}}},
    {"scatter_min", {"hang"}, {{"initial", 1}, {"updates", 1}}},
    {"slice_bitmask", {"out-of-bounds"}, {{"mask", 1}, {"begin", 0}, {"end", 32}}},
    {"smooth_in_place", {"data-race", "mismatch"}, {{"field", 2}}},
    {"split_dot_stream", {"data-race", "mismatch", "uninitialized-read"}, {{"a", 1}}},
    {"split_row_center", {"barrier-divergence"}, {{"rows", 1}, {"columns", 1}}, /*is_warning=*/true},
    {"tag_word", {"out-of-bounds"}, {{"count", 1}}},
    {"topk_ties", {"mismatch"}, {{"scores", 129}, {"k", 1}}},
    {"utf8_redact", {"mismatch"}, {{"word", 1}, {"rows", 1}, {"row0", 2}}},
    {"wgmma_early_read", {"data-race", "mismatch"}, {{"steps", 1}}},
    {"wgmma_fragment_reuse", {"data-race", "mismatch"}, {{"steps", 2}}},
    {"wgmma_missing_fence", {"data-race", "mismatch"}, {{"steps", 2}}},
    {"wgmma_proxy_fence", {"data-race", "mismatch"}, {{"steps", 1}}},
    {"wgmma_tile_reuse", {"data-race", "mismatch"}, {{"steps", 2}}},
    {"window_hash", {"misaligned-access"}, {{"text", 5}, {"window", 4}}},
};

std::size_t size_of(const Json& value) {
  if (value.is_number()) return value.get<std::size_t>();
  return value.is_string() ? value.get<std::string>().size() : value.size();
}

class Zoo : public Sandbox, public testing::WithParamInterface<std::tuple<Bug, std::string>> {
 protected:
  static const Bug& bug() { return std::get<Bug>(GetParam()); }
  static Words options() { return bug().is_warning ? Words{"--strict"} : Words{}; }
  std::string device() const override { return std::get<std::string>(GetParam()); }
};

TEST_P(Zoo, TheBugIsFoundAndShrunk) {
  const Ran ran = fuzz("zoo", bug().name + "_buggy", 100'000, options());
  std::size_t right = 0;
  for (const std::string& kind : bug().kinds) {
    for (const Json& finding : of_kind(ran.findings(), kind)) {
      ++right;
      for (const auto& [draw, most] : bug().at_most) EXPECT_LE(size_of(finding["values"].at(draw)), most) << finding;
    }
  }
  EXPECT_GT(right, 0) << ran;
}

TEST_P(Zoo, TheCorrectTwinIsClean) {
  const Ran ran = fuzz("zoo", bug().name + "_fixed", 1000, options());
  EXPECT_EQ(ran.status, 0) << ran;
}

// The names end as those of OnEachDevice do, by which the GPU's tests are picked.
INSTANTIATE_TEST_SUITE_P(On, Zoo, testing::Combine(testing::ValuesIn(kBugs), testing::Values("sim", "gpu")),
                         [](const auto& info) {
                           return std::get<Bug>(info.param).name + '_' + std::get<std::string>(info.param);
                         });

TEST(ZooFolder, HasNoCaseThatIsLeftOutHere) {
  Words stems;
  for (const fs::path& file : list_files(source("zoo"))) {
    if (file.extension() == ".cu") stems.push_back(file.stem());
  }
  Words names;
  for (const Bug& bug : kBugs) {
    if (bug.name != "head_strides_tensor") names.push_back(bug.name);  // it shares the file of head_strides
  }
  EXPECT_THAT(names, testing::UnorderedElementsAreArray(stems));
}

}  // namespace
}  // namespace warpdiff::test
