#include "ptx/constant_expression.hpp"

#include <array>
#include <bit>
#include <charconv>

namespace warpdiff::ptx {
namespace {

constexpr int kDeepestNesting = 64;
constexpr std::uint64_t kWarpSize = 32;

struct Constant {
  Operand::Kind kind = Operand::kInteger;
  std::uint64_t bits = 0;
  bool is_unsigned = false;

  static Constant integer(std::uint64_t bits, bool is_unsigned = false) {
    return {.kind = Operand::kInteger, .bits = bits, .is_unsigned = is_unsigned};
  }
  static Constant truth(bool holds) { return integer(holds ? 1 : 0); }
  static Constant of(double number) {
    return {.kind = Operand::kFloat64, .bits = std::bit_cast<std::uint64_t>(number)};
  }
  std::int64_t as_signed() const { return static_cast<std::int64_t>(bits); }
  double as_double() const { return std::bit_cast<double>(bits); }
};

// A higher number binds tighter. Returns 0 if the symbol is not a binary operator.
int precedence_of(std::string_view symbol) {
  constexpr std::array<std::pair<std::string_view, int>, 18> kOperators{{
      {"||", 1},
      {"&&", 2},
      {"|", 3},
      {"^", 4},
      {"&", 5},
      {"==", 6},
      {"!=", 6},
      {"<", 7},
      {">", 7},
      {"<=", 7},
      {">=", 7},
      {"<<", 8},
      {">>", 8},
      {"+", 9},
      {"-", 9},
      {"*", 10},
      {"/", 10},
      {"%", 10},
  }};
  for (const auto& [known, precedence] : kOperators) {
    if (known == symbol) return precedence;
  }
  return 0;
}

template <class T>
std::optional<Constant> compared(std::string_view symbol, T a, T b) {
  if (symbol == "==") return Constant::truth(a == b);
  if (symbol == "!=") return Constant::truth(a != b);
  if (symbol == "<") return Constant::truth(a < b);
  if (symbol == ">") return Constant::truth(a > b);
  if (symbol == "<=") return Constant::truth(a <= b);
  if (symbol == ">=") return Constant::truth(a >= b);
  return std::nullopt;
}

std::optional<Constant> on_doubles(std::string_view symbol, double a, double b) {
  if (symbol == "+") return Constant::of(a + b);
  if (symbol == "-") return Constant::of(a - b);
  if (symbol == "*") return Constant::of(a * b);
  if (symbol == "/") return Constant::of(a / b);
  return compared(symbol, a, b);
}

Constant shifted(std::string_view symbol, Constant value, std::uint64_t by) {
  const std::uint64_t fill = symbol == ">>" && !value.is_unsigned && value.as_signed() < 0 ? ~0ULL : 0;
  if (by >= 64) {
    value.bits = fill;
  } else {
    value.bits = symbol == "<<" ? value.bits << by : ((value.bits ^ fill) >> by) ^ fill;
  }
  return value;
}

std::optional<Constant> on_integers(std::string_view symbol, Constant a, Constant b) {
  const bool is_unsigned = a.is_unsigned || b.is_unsigned;
  const auto result = [&](std::uint64_t bits) { return Constant::integer(bits, is_unsigned); };
  if (symbol == "+") return result(a.bits + b.bits);
  if (symbol == "-") return result(a.bits - b.bits);
  if (symbol == "*") return result(a.bits * b.bits);
  if (symbol == "&") return result(a.bits & b.bits);
  if (symbol == "|") return result(a.bits | b.bits);
  if (symbol == "^") return result(a.bits ^ b.bits);
  if (symbol == "&&") return Constant::truth(a.bits != 0 && b.bits != 0);
  if (symbol == "||") return Constant::truth(a.bits != 0 || b.bits != 0);
  if (symbol == "<<" || symbol == ">>") return shifted(symbol, a, b.bits);
  if (symbol != "/" && symbol != "%") {
    return is_unsigned ? compared(symbol, a.bits, b.bits) : compared(symbol, a.as_signed(), b.as_signed());
  }
  if (b.bits == 0) return std::nullopt;
  if (symbol == "%") return Constant::integer(a.bits % b.bits);
  if (is_unsigned) return result(a.bits / b.bits);
  return result(b.as_signed() == -1 ? -a.bits : a.as_signed() / b.as_signed());
}

template <class T, class... Base>
T parse_digits(Lexer& lexer, std::size_t skipped, Base... base) {
  const std::string_view digits = lexer.peek().text.substr(skipped);
  T value = 0;
  const auto [end, failure] = std::from_chars(digits.data(), digits.data() + digits.size(), value, base...);
  if (failure != std::errc() || end != digits.data() + digits.size()) throw lexer.unexpected("a float");
  lexer.take();
  return value;
}

Constant parse_literal(Lexer& lexer) {
  if (lexer.take_if("WARP_SZ")) return Constant::integer(kWarpSize);
  if (lexer.peek().kind != Token::kNumber) throw lexer.unexpected("a number");
  const std::string_view text = lexer.peek().text;
  const int prefix = text.size() > 1 && text[0] == '0' ? std::tolower(static_cast<unsigned char>(text[1])) : 0;
  if (prefix == 'f') return {.kind = Operand::kFloat32, .bits = parse_digits<std::uint32_t>(lexer, 2, 16)};
  if (prefix == 'd') return {.kind = Operand::kFloat64, .bits = parse_digits<std::uint64_t>(lexer, 2, 16)};
  if (prefix != 'x' && text.find_first_of(".eE") != std::string_view::npos) {
    return Constant::of(parse_digits<double>(lexer, 0));
  }
  const std::uint64_t bits = lexer.expect_integer();
  return Constant::integer(bits, text.ends_with('U') || bits > INT64_MAX);
}

class Evaluator {
 public:
  explicit Evaluator(Lexer& lexer) : lexer_(lexer) {}

  Constant conditional(int depth) {
    const Lexer start = lexer_;
    const Constant condition = binary(1, depth);
    if (!lexer_.take_if("?")) return condition;
    const Constant first = conditional(depth + 1);
    lexer_.expect(":");
    const Constant second = conditional(depth + 1);
    if (condition.kind != Operand::kInteger || first.kind != second.kind)
      throw start.unexpected("operands that suit ?:");
    return {.kind = first.kind,
            .bits = condition.bits != 0 ? first.bits : second.bits,
            .is_unsigned = first.is_unsigned || second.is_unsigned};
  }

 private:
  Constant binary(int least_precedence, int depth) {
    Constant left = unary(depth);
    while (precedence_of(lexer_.peek().text) >= least_precedence) {
      const Lexer at_symbol = lexer_;
      const std::string_view symbol = lexer_.take().text;
      const Constant right = binary(precedence_of(symbol) + 1, depth);
      std::optional<Constant> result;
      if (left.kind == right.kind && left.kind != Operand::kFloat32) {
        result = left.kind == Operand::kInteger ? on_integers(symbol, left, right)
                                                : on_doubles(symbol, left.as_double(), right.as_double());
      }
      if (!result) throw at_symbol.unexpected("an operator that suits its operands");
      left = *result;
    }
    return left;
  }

  Constant unary(int depth) {
    if (depth > kDeepestNesting) throw lexer_.unexpected("a simpler expression");
    if (lexer_.take_if("+")) return unary(depth + 1);
    if (lexer_.take_if("!")) return Constant::truth(integer(depth + 1) == 0);
    if (lexer_.take_if("~")) return Constant::integer(~integer(depth + 1), /*is_unsigned=*/true);
    if (lexer_.take_if("-")) {
      Constant value = unary(depth + 1);
      const std::uint64_t sign = 1ULL << (value.kind == Operand::kFloat32 ? 31 : 63);
      value.bits = value.kind == Operand::kInteger ? -value.bits : value.bits ^ sign;
      return value;
    }
    if (!lexer_.take_if("(")) return parse_literal(lexer_);
    const bool is_unsigned = lexer_.take_if(".u64");
    if (is_unsigned || lexer_.take_if(".s64")) {
      lexer_.expect(")");
      return Constant::integer(integer(depth + 1), is_unsigned);
    }
    const Constant value = conditional(depth + 1);
    lexer_.expect(")");
    return value;
  }

  std::uint64_t integer(int depth) {
    const Lexer start = lexer_;
    const Constant value = unary(depth);
    if (value.kind != Operand::kInteger) throw start.unexpected("an integer");
    return value.bits;
  }

  Lexer& lexer_;
};

}  // namespace

bool at_constant(const Lexer& lexer) {
  const auto is_register = [](const Token& token) { return token.kind == Token::kName && token.text != "WARP_SZ"; };
  const Token& first = lexer.peek();
  if (first.kind != Token::kPunctuation) return first.kind == Token::kNumber || first.text == "WARP_SZ";
  if (first.text != "!" && first.text != "-") return first.text == "(" || first.text == "~" || first.text == "+";
  Lexer ahead = lexer;
  ahead.take();
  return !is_register(ahead.peek());
}

Operand parse_constant(Lexer& lexer) {
  const Constant value = Evaluator(lexer).conditional(0);
  return {.kind = value.kind, .value = value.as_signed()};
}

std::uint64_t parse_integer_constant(Lexer& lexer) {
  const Lexer start = lexer;
  const Constant value = Evaluator(lexer).conditional(0);
  if (value.kind != Operand::kInteger) throw start.unexpected("an integer");
  return value.bits;
}

}  // namespace warpdiff::ptx
