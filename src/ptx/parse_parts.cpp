#include "ptx/parse_parts.hpp"

#include <bit>
#include <charconv>

namespace warpdiff::ptx {
namespace {

// Bounds what a damaged module can make anyone allocate or recurse into.
constexpr std::uint64_t kMostElements = std::uint64_t{1} << 40;
constexpr std::uint64_t kMostRegisters = 1 << 22;
constexpr int kDeepestNesting = 4;

Operand literal(Operand::Kind kind, std::uint64_t bits) {
  return {kind, {}, static_cast<std::int64_t>(bits), false, {}};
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

Operand parse_literal(Lexer& lexer) {
  if (lexer.take_if("~")) return literal(Operand::kInteger, ~lexer.expect_integer());
  const bool negative = lexer.take_if("-");
  const std::string_view text = lexer.peek().text;
  if (text.starts_with("0f") || text.starts_with("0F")) {
    return literal(Operand::kFloat32, parse_digits<std::uint32_t>(lexer, 2, 16) ^ std::uint32_t{negative} << 31);
  }
  const std::uint64_t sign = std::uint64_t{negative} << 63;
  if (text.starts_with("0d") || text.starts_with("0D")) {
    return literal(Operand::kFloat64, parse_digits<std::uint64_t>(lexer, 2, 16) ^ sign);
  }
  if (text.find('.') != std::string_view::npos) {
    return literal(Operand::kFloat64, std::bit_cast<std::uint64_t>(parse_digits<double>(lexer, 0)) ^ sign);
  }
  const std::uint64_t magnitude = lexer.expect_integer();
  return literal(Operand::kInteger, negative ? -magnitude : magnitude);
}

// "+4", "+-4" and "-4", any number of times.
void add_offsets(Lexer& lexer, Operand& operand) {
  while (lexer.take_if("+") || lexer.peek().text == "-") {
    const bool negative = lexer.take_if("-");
    const std::uint64_t magnitude = lexer.expect_integer();
    operand.value = static_cast<std::int64_t>(operand.value + (negative ? -magnitude : magnitude));
  }
}

Operand parse_simple_operand(Lexer& lexer) {
  const bool negated = lexer.take_if("!");
  Operand operand;
  if (lexer.peek().kind == Token::kName) {
    operand.name = lexer.take().text;
    while (lexer.peek().kind == Token::kDotted && !lexer.peek().follows_space) operand.name += lexer.take().text;
  } else if (lexer.peek().kind == Token::kNumber || lexer.peek().text == "-" || lexer.peek().text == "~") {
    operand = parse_literal(lexer);
  } else {
    throw lexer.unexpected("an operand");
  }
  operand.negated = negated;
  add_offsets(lexer, operand);
  return operand;
}

Operand parse_nested_operand(Lexer& lexer, int depth) {
  if (depth > kDeepestNesting) throw lexer.unexpected("fewer brackets");
  const auto parse_group = [&](Operand::Kind kind, std::string_view close) {
    Operand group = literal(kind, 0);
    if (kind == Operand::kList && lexer.take_if(close)) return group;
    do {
      group.items.push_back(parse_nested_operand(lexer, depth + 1));
    } while (lexer.take_if(","));
    lexer.expect(close);
    return group;
  };
  Operand operand = lexer.take_if("[")   ? parse_group(Operand::kAddress, "]")
                    : lexer.take_if("{") ? parse_group(Operand::kVector, "}")
                    : lexer.take_if("(") ? parse_group(Operand::kList, ")")
                                         : parse_simple_operand(lexer);
  if (!lexer.take_if("|")) return operand;
  Operand pair = literal(Operand::kPair, 0);
  pair.items = {std::move(operand), parse_simple_operand(lexer)};
  return pair;
}

Initializer parse_address_initializer(Lexer& lexer) {
  Initializer initializer;
  initializer.generic = lexer.take_if("generic");
  if (initializer.generic) lexer.expect("(");
  initializer.value = parse_simple_operand(lexer);
  if (initializer.generic) lexer.expect(")");
  add_offsets(lexer, initializer.value);
  return initializer;
}

Initializer parse_initializer(Lexer& lexer) {
  Initializer first = parse_address_initializer(lexer);
  if (first.value.kind != Operand::kInteger || !lexer.take_if("(")) return first;
  Initializer masked = parse_address_initializer(lexer);
  masked.byte_mask = first.value.value;
  lexer.expect(")");
  return masked;
}

void parse_initializers(Lexer& lexer, std::vector<Initializer>& initializers) {
  if (!lexer.take_if("{")) return initializers.push_back(parse_initializer(lexer));
  do {
    initializers.push_back(parse_initializer(lexer));
  } while (lexer.take_if(","));
  lexer.expect("}");
}

unsigned parse_alignment(Lexer& lexer) {
  const Lexer at_number = lexer;
  const std::uint64_t alignment = lexer.expect_integer();
  if (!std::has_single_bit(alignment) || alignment > 1 << 20) throw at_number.unexpected("a power of two");
  return static_cast<unsigned>(alignment);
}

void parse_qualifiers(Lexer& lexer, Variable& variable) {
  while (lexer.peek().kind == Token::kDotted) {
    const std::string_view word = lexer.peek().text.substr(1);
    if (lexer.take_if(".align")) {
      variable.alignment = parse_alignment(lexer);
    } else if (lexer.take_if(".attribute")) {
      for (const std::string_view part : {"(", ".managed", ")"}) lexer.expect(part);
      variable.managed = true;
    } else if (lexer.take_if(".ptr")) {  // describes what the parameter points to, as a hint
      if (at_declaration(lexer)) lexer.take();
      if (lexer.take_if(".align")) parse_alignment(lexer);
    } else if (word == "v2" || word == "v4") {
      variable.vector_size = lexer.take().text.back() - '0';
    } else if (const auto type = type_named(word)) {
      variable.type = *type;
      lexer.take();
    } else {
      break;
    }
  }
  if (variable.type.size == 0) throw lexer.unexpected("a type");
}

void parse_declarator(Lexer& lexer, Variable& variable) {
  variable.name = lexer.expect(Token::kName, "a name");
  if (lexer.take_if("<")) {
    const std::uint64_t count = lexer.expect_integer();
    if (count > kMostRegisters) throw lexer.unexpected("fewer registers");
    variable.register_count = static_cast<unsigned>(count);
    lexer.expect(">");
  }
  while (lexer.take_if("[")) {
    const std::uint64_t extent = lexer.peek().text == "]" ? 0 : lexer.expect_integer();
    const std::uint64_t outer = variable.elements.value_or(1);
    if (outer != 0 && extent > kMostElements / outer) throw lexer.unexpected("a smaller array");
    variable.elements = outer * extent;
    lexer.expect("]");
  }
  if (!lexer.take_if("=")) return;
  parse_initializers(lexer, variable.initializers);
  if (variable.elements == 0) variable.elements = variable.initializers.size();
  if (variable.initializers.size() * variable.type.size > variable.size()) throw lexer.unexpected("fewer initialisers");
}

Variable parse_head(Lexer& lexer) {
  if (!at_declaration(lexer)) throw lexer.unexpected("a state space");
  Variable head;
  head.space = *space_named(lexer.take().text.substr(1));
  parse_qualifiers(lexer, head);
  return head;
}

}  // namespace

Operand parse_operand(Lexer& lexer) { return parse_nested_operand(lexer, 0); }

void parse_modifiers_and_operands(Lexer& lexer, Instruction& instruction) {
  while (lexer.peek().kind == Token::kDotted) instruction.modifiers.emplace_back(lexer.take().text.substr(1));
  if (lexer.take_if(";")) return;
  do {
    instruction.operands.push_back(parse_operand(lexer));
  } while (lexer.take_if(","));
  lexer.expect(";");
}

bool at_declaration(const Lexer& lexer) {
  return lexer.peek().kind == Token::kDotted && space_named(lexer.peek().text.substr(1));
}

Variable parse_variable(Lexer& lexer) {
  Variable variable = parse_head(lexer);
  parse_declarator(lexer, variable);
  return variable;
}

std::vector<Variable> parse_declaration(Lexer& lexer) {
  const Variable head = parse_head(lexer);
  std::vector<Variable> variables;
  do {
    parse_declarator(lexer, variables.emplace_back(head));
  } while (lexer.take_if(","));
  lexer.expect(";");
  return variables;
}

}  // namespace warpdiff::ptx
