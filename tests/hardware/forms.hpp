// The instruction forms that are compared with a GPU.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace warpdiff::hardware {

// Stands for many forms. In `pattern`, {x,y} is a choice, and an instruction without operands gets "d, a, b, ...".
// `types` are those of d, a, b, c and e. There and in later instructions, T is the type that ends the first
// instruction, D the type before it, and W is T twice as wide. The type "count" is a u32 that is mostly small.
struct Family {
  std::string_view group;
  std::string_view pattern;
  std::string_view types;
};

std::vector<Family> all_families();

struct Form {
  std::string group;
  std::string code;
  std::string result_type;
  std::vector<std::string> operand_types;

  bool is_approximate() const { return group == "approximate"; }
  unsigned cases() const { return is_approximate() ? 2048 : 4096; }
};

std::vector<Form> all_forms();

// In bits. PTX has no instruction on 8-bit registers, so those types are held in 16.
unsigned register_width(std::string_view type);

// A kernel takes kOperandsPerCase words a thread through its first parameter, and leaves one through its second.
inline constexpr unsigned kOperandsPerCase = 4;
inline constexpr unsigned kBlockThreads = 256;
inline constexpr std::string_view kModuleHeader = ".version 8.1\n.target sm_90\n.address_size 64\n";
std::string kernel_of(const Form& form, std::string_view name);

using Words = std::vector<std::uint64_t>;

// Edge values crossed, then seeded random ones. The same for all forms with the same types.
const Words& operands_of(const Form& form);

}  // namespace warpdiff::hardware
