// The instruction forms that are compared with a GPU.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace warpdiff::hardware {

// Stands for many forms. In `pattern`, {x,y} is a choice, <x, y> is a vector, and an instruction without operands
// gets "d, a, b, ...".
// `types` are those of d, a, b, c and e. There and in later instructions, T is the type that ends the first
// instruction, D the type before it, and W is T twice as wide. The type "count" is a u32 that is mostly small,
// and "offset" an s32 near zero.
struct Family {
  std::string_view group;
  std::string_view pattern;
  std::string_view types;
};

std::vector<Family> all_families();

// One text for each way to make the choices.
std::vector<std::string> expand(const std::string& pattern);

struct Form {
  std::string group;
  std::string code;
  std::string result_type;
  std::vector<std::string> operand_types;
  unsigned result_words = 1;  // of a case
  unsigned factor_words = 0;  // the first operands of a matrix product, which are not its accumulator
  std::string matrix_body;    // what the kernel of a matrix form does

  bool is_approximate() const { return group == "approximate"; }
  bool is_matrix() const { return !matrix_body.empty(); }
  unsigned operand_words() const { return std::max<unsigned>(4, operand_types.size()); }
  unsigned cases() const;  // one for each thread
};

std::vector<Form> all_forms();

// In bits. PTX has no instruction on 8-bit registers, so those types are held in 16.
unsigned register_width(std::string_view type);

// A kernel takes each thread's operand words through its first parameter, and leaves its results through the second.
inline constexpr unsigned kBlockThreads = 256;
inline constexpr std::string_view kModuleHeader = ".version 8.7\n.target sm_90\n.address_size 64\n";
std::string kernel_of(const Form& form, std::string_view name);

using Words = std::vector<std::uint64_t>;

// Edge values crossed, then seeded random ones. The same for all forms with the same types.
const Words& operands_of(const Form& form);

// A whole warp is one case of these.
std::vector<Form> matrix_forms();
Words matrix_operands(const Form& form);
unsigned element_width(const std::string& type);  // in bits

}  // namespace warpdiff::hardware
