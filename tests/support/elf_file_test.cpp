#include "support/elf_file.hpp"

#include <gtest/gtest.h>

#include <map>

#include "support/files.hpp"
#include "support/scratch_file.hpp"

extern "C" int elf_test_first() { return 1; }
extern "C" int elf_test_second() { return 2; }

namespace warpdiff::test {
namespace {

std::map<std::string, ElfFunction> functions_of(const std::string& path) {
  std::map<std::string, ElfFunction> functions;
  ElfFile(path).for_each_function([&](const ElfFunction& function) {
    functions[std::string(function.name)] = {.address = function.address, .size = function.size};
  });
  return functions;
}

TEST(ElfFile, ASectionIsFoundByItsWholeName) {
  ElfFile file(own_executable());
  EXPECT_TRUE(file.has_section(".text"));
  EXPECT_FALSE(file.has_section(".tex"));
  EXPECT_FALSE(file.has_section(".nvFatBinSegment"));
}

TEST(ElfFile, FunctionsLieAsFarApartAsTheyDoInMemory) {
  const auto functions = functions_of(own_executable());
  EXPECT_GT(functions.at("elf_test_first").size, 0U);
  EXPECT_EQ(functions.at("elf_test_second").address - functions.at("elf_test_first").address,
            reinterpret_cast<std::uintptr_t>(&elf_test_second) - reinterpret_cast<std::uintptr_t>(&elf_test_first));
}

TEST(ElfFile, AMissingForeignOrTruncatedFileHasNothing) {
  const Bytes whole = read_file(own_executable());
  const ScratchFile text(as_bytes(std::string(1000, 'x')));
  const ScratchFile part_of_header(ByteView(whole).first(20));
  const ScratchFile without_sections(ByteView(whole).first(1000));
  for (const std::string& path : {std::string(), own_executable().parent_path().string(), text.path(),
                                  part_of_header.path(), without_sections.path()}) {
    EXPECT_FALSE(ElfFile(path).has_section(".text")) << path;
    EXPECT_TRUE(functions_of(path).empty()) << path;
  }
}

TEST(ElfFile, SectionsThatPointOutsideTheFileAreSkipped) {
  Bytes bytes = read_file(own_executable());
  const auto header = load_unaligned<Elf64_Ehdr>(bytes.data());
  const Elf64_Shdr damaged{.sh_name = UINT32_MAX, .sh_type = SHT_SYMTAB, .sh_size = UINT64_MAX, .sh_link = UINT32_MAX};
  for (std::size_t index = 0; index < header.e_shnum; ++index)
    std::memcpy(&bytes[header.e_shoff + index * sizeof damaged], &damaged, sizeof damaged);
  const ScratchFile file(bytes);
  EXPECT_FALSE(ElfFile(file.path()).has_section(".text"));
  EXPECT_TRUE(functions_of(file.path()).empty());
}

}  // namespace
}  // namespace warpdiff::test
