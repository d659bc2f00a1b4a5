// PTX ISA, "Comparison and Selection Instructions".
#include "sim/instructions/float_modes.hpp"

namespace warpdiff::sim {
namespace {

// A comparison is the set of relations for which it holds.
constexpr std::uint32_t kLess = kFirstFreeModeBit;
constexpr std::uint32_t kEqual = kLess << 1;
constexpr std::uint32_t kGreater = kLess << 2;
constexpr std::uint32_t kUnordered = kLess << 3;

std::uint32_t take_relations(Decoder& d) {
  constexpr std::array<std::uint32_t, 6> kOrdered{kLess,  kLess | kEqual,  kGreater, kGreater | kEqual,
                                                  kEqual, kLess | kGreater};
  if (const auto index = d.take_one_of({"lt", "le", "gt", "ge", "eq", "ne"})) return kOrdered[*index];
  if (const auto index = d.take_one_of({"lo", "ls", "hi", "hs"})) return kOrdered[*index];
  if (const auto index = d.take_one_of({"ltu", "leu", "gtu", "geu", "equ", "neu"}))
    return kOrdered[*index] | kUnordered;
  return d.expect_one_of({"num", "nan"}) == 0 ? kLess | kEqual | kGreater : kUnordered;
}

template <class T>
bool holds(Mode mode, T a, T b) {
  a = flushed(mode, a);
  b = flushed(mode, b);
  return mode.has(a < b ? kLess : a == b ? kEqual : a > b ? kGreater : kUnordered);
}

void setp(Decoder& d) {
  d.op().mode = take_relations(d);
  take_float_modes(d);
  const ptx::Type type = d.take_type();
  const auto compare = [&]<class T>(T) { lanewise(d, [](Mode mode, T a, T b) { return holds(mode, a, b); }); };
  return type.is_integer() ? with_integer(type, compare) : with_float(type, compare);
}

void selp(Decoder& d) {
  const ptx::Type type = d.take_type();
  const auto select = [&]<class T>(T) { lanewise(d, [](T a, T b, bool first) { return first ? a : b; }); };
  return type.is_integer() ? with_unsigned(type, select) : with_float(type, select);
}

}  // namespace

void add_comparison_opcodes(OpcodeTable& table) { table.insert({{"setp", setp}, {"selp", selp}}); }

}  // namespace warpdiff::sim
