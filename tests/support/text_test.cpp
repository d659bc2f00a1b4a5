#include "support/text.hpp"

#include <gtest/gtest.h>

namespace warpdiff::test {
namespace {

TEST(Text, AShortFunctionNameKeepsOnlyScopesAndTemplateArguments) {
  EXPECT_EQ(short_function_name("plain"), "plain");
  EXPECT_EQ(short_function_name("_Z4hashPKci"), "hash");
  EXPECT_EQ(short_function_name("_ZN2ns3sumIfLi4EEEvPT_"), "ns::sum<float, 4>");
  EXPECT_EQ(short_function_name("_Z3runIjESt4pairIT_iEPFviE"), "run<unsigned int>");
  EXPECT_EQ(short_function_name("_ZNK3AddclEii"), "Add::operator()");
  EXPECT_EQ(short_function_name("_Znot_mangled"), "_Znot_mangled");
}

TEST(Text, AShortFunctionNameDropsTheScopesThatChangeWithThePath) {
  EXPECT_EQ(short_function_name("_ZN12_GLOBAL__N_14scanEPi"), "scan");
  EXPECT_EQ(short_function_name("_ZN36_GLOBAL__N__0a1b2c3d_4_a_cu_4e5f6a7b4scanINS_3AddEEEvPi"), "scan<Add>");
  EXPECT_EQ(short_function_name("_ZN34_INTERNAL_0a1b2c3d_4_a_cu_4e5f6a7b2ns4loadEPi"), "ns::load");
}

TEST(Text, NoControlCharacterGetsThrough) {
  EXPECT_EQ(quote("a\"\\\n\xff"), R"("a\"\\\x0a\xff")");
  EXPECT_EQ(printable("\xc3\xa9 \x1b \xc2\x9b \xff"), "\xc3\xa9 \\x1b \\xc2\\x9b \\xff");
}

TEST(Text, EveryByteOfAControlOrOfABrokenCharacterIsEscaped) {
  EXPECT_EQ(printable("~\x7f \xc2\xa0 \xe2\x80\xa8 \xe2\x82"), "~\\x7f \xc2\xa0 \\xe2\\x80\\xa8 \\xe2\\x82");
}

TEST(Text, AShellWordIsQuotedOnlyAsFarAsItNeeds) {
  EXPECT_EQ(shell_word("out/a-1.cu"), "out/a-1.cu");
  EXPECT_EQ(shell_word(""), "''");
  EXPECT_EQ(shell_word("it's $x"), R"('it'\''s $x')");
  EXPECT_EQ(shell_word("a\n'"), R"($'a\x0a\x27')");
}

TEST(Text, CountsGroupTheirDigitsAndAgreeInNumber) {
  EXPECT_EQ(count_of(1, "case"), "1 case");
  EXPECT_EQ(count_of(100, "case"), "100 cases");
  EXPECT_EQ(count_of(1234567, "case"), "1,234,567 cases");
}

}  // namespace
}  // namespace warpdiff::test
