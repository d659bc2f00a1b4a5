// Inputs as files and as JSON, and replaying them on a target that has changed.
#include <nlohmann/json.hpp>

#include "input/draws.hpp"
#include "input/file_format.hpp"
#include "input/json_values.hpp"
#include "input/mutant_source.hpp"
#include "input/seed.hpp"
#include "support/hash.hpp"

namespace warpdiff::test {
namespace {

using namespace input;
using namespace std::string_view_literals;

Input from_json(std::string_view text, const Target& target) { return record(*make_json_source(text), target); }

void draw_three(Draws& t) {
  t.string("s", 0, 9);
  t.value<std::int16_t>("n");
  t.pick("n", {5, 6});
}

// Written from the format's description. A release must go on reading it.
Bytes format_one() {
  const ByteView body = as_bytes(
      "\x89WDIFF\x01\x06target\x02id"  // magic number, version, target, finding
      "\xcd\x01\xac\x02\x00\x03"       // poison, schedule, comparisons, count of values
      "\x01s\x00\x01\x02\x01\x00\x02hi"
      "\x01n\x00\x00\x05\x01\x00\x02\xfe\xff"
      "\x01n\x01\x02\x07\x01\x01\x00\x04\x06\x00\x00\x00"sv);
  Bytes file(body.begin(), body.end());
  const std::uint64_t checksum = XXH64(body.data(), body.size(), 0);
  for (const int shift : {0, 8, 16, 24}) file.push_back(static_cast<std::uint8_t>(checksum >> shift));
  return file;
}

TEST(FileFormat, VersionOneKeepsItsBytes) {
  constexpr std::string_view kValues = R"({"s":"hi","n":-2,"n#2":6,"$schedule":300})";
  Input input = from_json(kValues, draw_three);
  input.reproduces = "id";
  EXPECT_EQ(encode(input), format_one());
  EXPECT_EQ(values_to_json(decode(format_one())).dump(), kValues);
}

TEST(FileFormat, EveryTruncationExtensionAndChangedByteIsRefused) {
  const Bytes file = format_one();
  for (std::size_t at = 0; at < file.size(); ++at) {
    EXPECT_NE(error_of([&] { decode(ByteView(file).first(at)); }), "") << at;
    for (unsigned flipped = 1; flipped < 256; ++flipped) {
      Bytes changed = file;
      changed[at] ^= flipped;
      ASSERT_TRUE(contains(error_of([&] { decode(changed); }), at < 6 ? "magic number" : "damaged")) << at;
    }
  }
  Bytes longer = file;
  longer.push_back(0);
  EXPECT_TRUE(contains(error_of([&] { decode(longer); }), "more bytes follow"));
}

TEST(FileFormat, ANewerVersionIsRefusedAsSuch) {
  Bytes file = format_one();
  file[6] = kFormatVersion + 1;
  EXPECT_TRUE(contains(error_of([&] { decode(file); }), "it is newer"));
}

TEST(Saving, MutantsSurviveAFileAndJsonBitForBit) {
  Input input;
  for (std::uint64_t seed = 0; seed < 2000; ++seed) {
    MutantSource source(input, seed);
    input = record(source, draw_everything);
    const Bytes file = encode(input);
    ASSERT_EQ(encode(decode(file)), file);
    const std::string json = values_to_json(input).dump();
    ASSERT_EQ(encode(from_json(json, draw_everything)), file) << json;
  }
}

void draw_awkward(Draws& t) {
  t.array<float>("f", 0, 9);
  t.array<std::int64_t>("i", 0, 9);
  t.string("s", 0, 9);
  t.value<Pair>("p");
  t.pick_position("k", 2);
}

TEST(Json, WhatJsonCannotHoldHasASpelling) {
  constexpr std::string_view kValues =
      R"({"f":[0.1,-0.0,"-inf","nan","nan:0x7f800001"],"i":[9007199254740992,"-9007199254740993"],)"
      R"("s":{"hex":"61ff"},"p":[0,-1],"k":{"option":1},"$poison":0,"$schedule":"18446744073709551615"})";
  const Input input = from_json(kValues, draw_awkward);
  EXPECT_EQ(elements_of<std::uint32_t>(input.values[0]),
            (std::vector<std::uint32_t>{0x3dcccccd, 0x80000000, 0xff800000, 0x7fc00000, 0x7f800001}));
  EXPECT_EQ(elements_of<std::int64_t>(input.values[1])[1], -9007199254740993);
  EXPECT_EQ(as_text(input.values[2].data), "a\xff");
  EXPECT_EQ(values_to_json(input).dump(), kValues);
}

TEST(Json, WhatDoesNotFitIsRefusedByNameAndNeverClamped) {
  for (const auto& refused : std::initializer_list<std::pair<std::string_view, std::string_view>>{
           {R"({"count": 41})", R"("count" is 41, but must be from 0 to 40)"},
           {R"({"count": 1.5})", R"("count" is 1.5, but must be a number of type int32)"},
           {R"({"wide#2": -1})", R"("wide#2" is -1, but must be a number of type uint64)"},
           {R"({"count": 1, "pairs": []})", R"("pairs" has 0 elements, but must have 1)"},
           {R"({"count": 1, "pairs": [[-1]]})", R"("pairs"[0] is [-1], but must be an array of 2 components)"},
           {R"({"bases": "AX"})", R"("bases"[1] is "X", but must be one of "ACGT")"},
           {R"({"text": {"hex": "616"}})", "two digits a byte"},
           {R"({"floats": [1e39]})", "a number of type float"},
           {R"({"floats": ["nan:0x1"]})", "a number of type float"},
           {R"({"narrow#5": [[0, 0, 500]]})", "a number of type fp8 e4m3"},
           {R"({"block": 128})", R"("block" is 128, but must be one of its 3 options)"},
           {R"({"kernel": {"option": 3}})", "one of its 3 options"},
           {R"({"cuont": 1})", R"(the target draws no "cuont"; it draws "count", "pairs")"},
           {R"({"count": 1, "count": 2})", R"("count" is given twice)"},
           {R"({"$poison": 256})", "$poison is 256"},
           {"[1]", "must be an object"},
           {"{\n\"count\": }", "invalid JSON: parse error at line 2"},
           {R"({"count": [[[[[[[[[[1]]]]]]]]]]})", "nested more deeply"}}) {
    EXPECT_TRUE(contains(error_of([&] { from_json(refused.first, draw_everything); }), refused.second));
  }
}

// As JSON, marked if the input had to be adapted.
std::string replay(Source& source, const Target& target) {
  const std::string values = values_to_json(record(source, target)).dump();
  return source.adapted() ? "adapted " + values : values;
}

std::string replay(std::string_view values, const Target& before, const Target& after) {
  const Input saved = decode(encode(from_json(values, before)));
  StoredSource source(saved);
  return replay(source, after);
}

TEST(Adapting, ValuesAreFoundByNameAndANewDrawIsSimplest) {
  const auto before = [](Draws& t) { t.value<int>("a"), t.value<int>("b"); };
  constexpr std::string_view kValues = R"({"a":1,"b":2})";
  EXPECT_EQ(replay(kValues, before, [](Draws& t) { t.value<int>("b"), t.value<int>("a"); }), R"({"b":2,"a":1})");
  EXPECT_EQ(replay(kValues, before, [](Draws& t) { t.value<int>("b"); }), R"(adapted {"b":2})");
  EXPECT_EQ(replay(kValues, before,
                   [&](Draws& t) {
                     t.value<int>("c", {-9, -4}), before(t), t.string("s", 2, 5, "ZY");
                   }),
            R"(adapted {"c":-4,"a":1,"b":2,"s":"YY"})");
}

TEST(Adapting, ADrawBeyondTheComparisonThatFailedIsNoChange) {
  const auto before = [](Draws& t) { t.value<int>("a"); };
  EXPECT_EQ(replay(R"({"a":1})", before, [&](Draws& t) { before(t), t.pass_comparison(), t.value<int>("b"); }),
            R"({"a":1,"b":0})");
}

TEST(Adapting, SizesAndValuesAreClampedAndTypesConverted) {
  const auto as = [](const Target& after) {
    return replay(R"({"a":[-7,300]})", [](Draws& t) { t.array<int>("a", 0, 9); }, after);
  };
  EXPECT_EQ(as([](Draws& t) { t.array<int>("a", 3, 9, {2, 99}); }), R"(adapted {"a":[2,99,2]})");
  EXPECT_EQ(as([](Draws& t) { t.array<int>("a", 0, 1); }), R"(adapted {"a":[-7]})");
  EXPECT_EQ(as([](Draws& t) { t.array<double>("a", 0, 9); }), R"({"a":[-7.0,300.0]})");
  EXPECT_EQ(as([](Draws& t) { t.array<std::uint8_t>("a", 0, 9); }), R"(adapted {"a":[0,255]})");
  EXPECT_EQ(as([](Draws& t) { t.value<int>("a"); }), R"(adapted {"a":-7})");
  EXPECT_EQ(as([](Draws& t) { t.array<Pair>("a", 1, 9); }), R"(adapted {"a":[[0,0]]})");
}

TEST(Adapting, ANanInAWiderTypeIsNoChange) {
  EXPECT_EQ(replay(R"({"x":"nan"})", [](Draws& t) { t.value<float>("x"); }, [](Draws& t) { t.value<double>("x"); }),
            R"({"x":"nan"})");
}

TEST(Adapting, APickKeepsItsValueWhenTheOptionsMove) {
  const auto before = [](Draws& t) { t.pick("p", {32, 64, 256}); };
  EXPECT_EQ(replay(R"({"p":256})", before, [](Draws& t) { t.pick("p", {64, 256, 32}); }), R"({"p":256})");
  EXPECT_EQ(replay(R"({"p":256})", before, [](Draws& t) { t.pick("p", {1, 2, 3}); }), R"(adapted {"p":1})");
}

TEST(Seeds, AFileIsSavedJsonOrRawAndADamagedOneIsNeverRaw) {
  const auto seed = [](std::string_view contents, const char* name) {
    return Seed(Bytes(contents.begin(), contents.end()), name);
  };
  EXPECT_EQ(Seed(format_one(), "x.json").form(), Seed::Form::saved);
  EXPECT_EQ(seed("{}", "x.JSON").form(), Seed::Form::json);
  EXPECT_EQ(replay(*seed("{}", "x.txt").make_source(), draw_three), R"({"s":"{}","n":0,"n#2":5})");
  EXPECT_EQ(replay(*seed("\x01\x01\x02", "x").make_source(), [](Draws& t) { t.array<std::int16_t>("a", 0, 9); }),
            R"(adapted {"a":[257,2]})");
  EXPECT_TRUE(contains(error_of([&] { seed("\x89WDIFF\x01", "x"); }), "damaged input"));
  EXPECT_TRUE(contains(error_of([&] { seed("{", "x.json"); }), "invalid JSON"));
}

}  // namespace
}  // namespace warpdiff::test
