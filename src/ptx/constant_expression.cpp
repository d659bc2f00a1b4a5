#include "ptx/constant_expression.hpp"

#include <array>
#include <bit>
#include <charconv>

namespace warpdiff::ptx {
namespace {

constexpr int kDeepestNesting = 64;
constexpr std::uint64_t kWarpSize = 32;

struct Value {
  Operand::Kind kind = Operand::kInteger;
  std::uint64_t bits = 0;
  bool is_unsigned = false;

  static Value truth(bool holds) { return {Operand::kInteger, holds ? 1U : 0U}; }
  static Value of(double number) { return {Operand::kFloat64, std::bit_cast<std::uint64_t>(number)}; }
  std::int64_t as_signed() const { return static_cast<std::int64_t>(bits); }
  double as_double() const { return std::bit_cast<double>(bits); }
};

// Higher binds tighter; 0 for what is no binary operator.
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
std::optional<Value> compared(std::string_view symbol, T a, T b) {
  if (symbol == "==") return Value::truth(a == b);
  if (symbol == "!=") return Value::truth(a != b);
  if (symbol == "<") return Value::truth(a < b);
  if (symbol == ">") return Value::truth(a > b);
  if (symbol == "<=") return Value::truth(a <= b);
  if (symbol == ">=") return Value::truth(a >= b);
  return std::nullopt;
}

std::optional<Value> on_doubles(std::string_view symbol, double a, double b) {
  if (symbol == "+") return Value::of(a + b);
  if (symbol == "-") return Value::of(a - b);
  if (symbol == "*") return Value::of(a * b);
  if (symbol == "/") return Value::of(a / b);
  return compared(symbol, a, b);
}

Value shifted(std::string_view symbol, Value value, std::uint64_t by) {
  const std::uint64_t fill = symbol == ">>" && !value.is_unsigned && value.as_signed() < 0 ? ~0ULL : 0;
  value.bits = by >= 64 ? fill : symbol == "<<" ? value.bits << by : ((value.bits ^ fill) >> by) ^ fill;
  return value;
}

std::optional<Value> on_integers(std::string_view symbol, Value a, Value b) {
  const bool is_unsigned = a.is_unsigned || b.is_unsigned;
  const auto result = [&](std::uint64_t bits) { return Value{Operand::kInteger, bits, is_unsigned}; };
  if (symbol == "+") return result(a.bits + b.bits);
  if (symbol == "-") return result(a.bits - b.bits);
  if (symbol == "*") return result(a.bits * b.bits);
  if (symbol == "&") return result(a.bits & b.bits);
  if (symbol == "|") return result(a.bits | b.bits);
  if (symbol == "^") return result(a.bits ^ b.bits);
  if (symbol == "&&") return Value::truth(a.bits != 0 && b.bits != 0);
  if (symbol == "||") return Value::truth(a.bits != 0 || b.bits != 0);
  if (symbol == "<<" || symbol == ">>") return shifted(symbol, a, b.bits);
  if (symbol != "/" && symbol != "%") {
    return is_unsigned ? compared(symbol, a.bits, b.bits) : compared(symbol, a.as_signed(), b.as_signed());
  }
  if (b.bits == 0) return std::nullopt;
  if (symbol == "%") return Value{Operand::kInteger, a.bits % b.bits};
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

Value parse_literal(Lexer& lexer) {
  if (lexer.take_if("WARP_SZ")) return {Operand::kInteger, kWarpSize};
  if (lexer.peek().kind != Token::kNumber) throw lexer.unexpected("a number");
  const std::string_view text = lexer.peek().text;
  const int prefix = text.size() > 1 && text[0] == '0' ? std::tolower(static_cast<unsigned char>(text[1])) : 0;
  if (prefix == 'f') return {Operand::kFloat32, parse_digits<std::uint32_t>(lexer, 2, 16)};
  if (prefix == 'd') return {Operand::kFloat64, parse_digits<std::uint64_t>(lexer, 2, 16)};
  if (prefix != 'x' && text.find_first_of(".eE") != std::string_view::npos) {
    return Value::of(parse_digits<double>(lexer, 0));
  }
  const std::uint64_t bits = lexer.expect_integer();
  return {Operand::kInteger, bits, text.ends_with('U') || bits > INT64_MAX};
}

class Evaluator {
 public:
  explicit Evaluator(Lexer& lexer) : lexer_(lexer) {}

  Value conditional(int depth) {
    const Lexer start = lexer_;
    const Value condition = binary(1, depth);
    if (!lexer_.take_if("?")) return condition;
    const Value first = conditional(depth + 1);
    lexer_.expect(":");
    const Value second = conditional(depth + 1);
    if (condition.kind != Operand::kInteger || first.kind != second.kind)
      throw start.unexpected("operands that suit ?:");
    return {first.kind, condition.bits != 0 ? first.bits : second.bits, first.is_unsigned || second.is_unsigned};
  }

 private:
  Value binary(int least_precedence, int depth) {
    Value left = unary(depth);
    while (precedence_of(lexer_.peek().text) >= least_precedence) {
      const Lexer at_symbol = lexer_;
      const std::string_view symbol = lexer_.take().text;
      const Value right = binary(precedence_of(symbol) + 1, depth);
      std::optional<Value> result;
      if (left.kind == right.kind && left.kind != Operand::kFloat32) {
        result = left.kind == Operand::kInteger ? on_integers(symbol, left, right)
                                                : on_doubles(symbol, left.as_double(), right.as_double());
      }
      if (!result) throw at_symbol.unexpected("an operator that suits its operands");
      left = *result;
    }
    return left;
  }

  Value unary(int depth) {
    if (depth > kDeepestNesting) throw lexer_.unexpected("a simpler expression");
    if (lexer_.take_if("+")) return unary(depth + 1);
    if (lexer_.take_if("!")) return Value::truth(integer(depth + 1) == 0);
    if (lexer_.take_if("~")) return {Operand::kInteger, ~integer(depth + 1), true};
    if (lexer_.take_if("-")) {
      Value value = unary(depth + 1);
      const std::uint64_t sign = 1ULL << (value.kind == Operand::kFloat32 ? 31 : 63);
      value.bits = value.kind == Operand::kInteger ? -value.bits : value.bits ^ sign;
      return value;
    }
    if (!lexer_.take_if("(")) return parse_literal(lexer_);
    const bool is_unsigned = lexer_.take_if(".u64");
    if (is_unsigned || lexer_.take_if(".s64")) {
      lexer_.expect(")");
      return {Operand::kInteger, integer(depth + 1), is_unsigned};
    }
    const Value value = conditional(depth + 1);
    lexer_.expect(")");
    return value;
  }

  std::uint64_t integer(int depth) {
    const Lexer start = lexer_;
    const Value value = unary(depth);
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
  const Value value = Evaluator(lexer).conditional(0);
  return {.kind = value.kind, .value = value.as_signed()};
}

std::uint64_t parse_integer_constant(Lexer& lexer) {
  const Lexer start = lexer;
  const Value value = Evaluator(lexer).conditional(0);
  if (value.kind != Operand::kInteger) throw start.unexpected("an integer");
  return value.bits;
}

}  // namespace warpdiff::ptx
