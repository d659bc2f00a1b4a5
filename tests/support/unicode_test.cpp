#include "support/unicode.hpp"

#include <gtest/gtest.h>

#include "support/text.hpp"

namespace warpdiff::test {
namespace {

TEST(Unicode, Utf8ExcludesOverlongFormsSurrogatesAndFragments) {
  for (const char* valid : {"", "\xc2\x80", "\xed\x9f\xbf", "\xf4\x8f\xbf\xbf"}) EXPECT_TRUE(is_utf8(valid));
  for (const char* invalid : {"\xc0\x80", "\xe0\x9f\xbf", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xe2\x82", "\x80"}) {
    EXPECT_FALSE(is_utf8(invalid)) << quote(invalid);
    EXPECT_FALSE(first_utf8_character(invalid)) << quote(invalid);
  }
  EXPECT_FALSE(first_utf8_character(""));
}

TEST(Unicode, TheFirstCharacterDecodesWhateverFollowsIt) {
  for (const auto& [code_point, bytes] : {std::pair<char32_t, std::string>{0, std::string(1, '\0')},
                                          {0x7f, "\x7f"},
                                          {0x80, "\xc2\x80"},
                                          {0x20ac, "\xe2\x82\xac"},
                                          {0x10ffff, "\xf4\x8f\xbf\xbf"}}) {
    std::string encoded;
    append_utf8(code_point, encoded);
    EXPECT_EQ(encoded, bytes);
    for (const char* rest : {"", "a", "\x80", "\xf0\x9f\x98\x80"}) {
      const Utf8Character first = first_utf8_character(bytes + rest).value_or(Utf8Character{});
      EXPECT_TRUE(first.code_point == code_point) << quote(bytes + rest);
      EXPECT_EQ(first.length, bytes.size());
    }
  }
}

}  // namespace
}  // namespace warpdiff::test
