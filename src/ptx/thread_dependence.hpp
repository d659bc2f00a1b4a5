// How the registers of a kernel depend on threadIdx.x, for a block of one dimension and a known size. It ignores
// control flow, which suits code that gives most registers one definition.
#pragma once

#include <bitset>
#include <unordered_map>

#include "ptx/tree.hpp"

namespace warpdiff::ptx {

using ThreadSet = std::bitset<1024>;

// Whether each thread computes the instruction's results from its own operands, and nothing else happens.
bool is_thread_arithmetic(const Instruction& instruction);

// For a shfl.sync.bfly over the whole warp, the constant that it XORs each lane with.
std::optional<unsigned> butterfly_distance(const Instruction& instruction);

// The names in the operands that the instruction writes, and in those that it reads. Neither has its guard.
std::vector<std::string_view> names_written_by(const Instruction& instruction);
std::vector<std::string_view> names_read_by(const Instruction& instruction);

class ThreadDependence {
 public:
  // The kernel must not change while this object is in use.
  ThreadDependence(const Function& kernel, unsigned threads);

  const ThreadSet& all_threads() const { return all_; }

  // The bits of threadIdx.x that the instruction's guard and the operands that it reads may depend on.
  unsigned bits_read_by(const Instruction& instruction) const;

  // The threads whose guard may hold.
  ThreadSet threads_running(const Instruction& instruction) const;

 private:
  using Values = std::vector<std::uint32_t>;  // one for each thread

  struct Register {
    unsigned definitions = 0;
    unsigned equal_definitions = 0;  // those so far that give `values`
    bool has_differing_definitions = false;
    unsigned bits = 0;
    Values values;                         // empty unless threadIdx.x alone decides them
    std::optional<ThreadSet> may_be_true;  // of a predicate
  };

  unsigned bits_of(std::string_view name) const;
  Values values_of(const Operand& operand) const;
  ThreadSet may_be_true(const Operand& predicate) const;
  void evaluate(const Instruction& instruction);
  bool forget_if_definitions_differ();
  bool spread_bits(const Instruction& instruction);

  unsigned threads_;
  ThreadSet all_;
  std::unordered_map<std::string_view, Register> registers_;
};

}  // namespace warpdiff::ptx
