// What a statement of CUDA C++ or Python has in it, as far as its tokens tell. That decides which instructions stand
// for something that the user wrote, and gives a fault its words.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace warpdiff::ptx {

// Whether the statement that starts with this C++ text goes on in the next line.
bool is_unfinished_statement(std::string_view text);

class StatementText {
 public:
  struct Comparison {
    std::string left;
    std::string relation;  // such as "<="
    std::string right;
    std::optional<double> number;  // if one side is a literal
    bool is_number_left = false;
    bool is_in_loop_header = false;
  };

  StatementText() = default;
  StatementText(std::string_view text, bool is_python);

  // Whether it may hold anything, since its text is unknown or it calls a macro.
  bool is_opaque() const { return is_opaque_; }
  bool is_python() const { return is_python_; }

  // How many of its operators are among these. "+" also stands for "+=" and "++". It is at least 1 if the text is
  // opaque, and at most 1 for Python, whose compilers give each operator a column of its own.
  unsigned count(std::initializer_list<std::string_view> operators) const;

  // Whether a name contains one of these.
  bool mentions(std::initializer_list<std::string_view> parts) const;

  // Whether it has a literal of that magnitude.
  bool has_number(double number) const;

  bool is_loop() const { return has_token("for") || has_token("while"); }
  bool calls_maths() const { return calls_maths_; }
  bool assigns_to_element() const;

  // Whether a condition is a value by itself, as in `if (flag)`.
  bool tests_truth() const;

  const std::vector<Comparison>& comparisons() const { return comparisons_; }

 private:
  bool has_token(std::string_view token) const;

  std::vector<std::string> tokens_;
  std::vector<Comparison> comparisons_;
  bool is_python_ = false;
  bool is_opaque_ = true;
  bool calls_maths_ = false;
};

}  // namespace warpdiff::ptx
