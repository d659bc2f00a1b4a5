// Switches call instructions of the running program off and on, by rewriting their opcodes. Only one byte changes, so
// that is safe while another thread runs the same code.
#pragma once

#include <cstdint>
#include <vector>

namespace warpdiff::harness {

class CallSites {
 public:
  // Switches off the call that returns to that address, if it is a direct call of `callee`. Where the system forbids
  // changing code, this does nothing.
  void add(void* return_address, const void* callee);

  // These apply to every call that has been added.
  void switch_on() { replace(kOff, kCall); }
  void switch_off() { replace(kCall, kOff); }

  // Whether the system has refused to let code be changed.
  bool is_forbidden() const { return is_forbidden_; }

 private:
  static constexpr std::uint8_t kCall = 0xe8;  // call rel32
  // test eax, imm32. It has the length of the call, and changes only the flags, which a call may change too.
  static constexpr std::uint8_t kOff = 0xa9;

  void replace(std::uint8_t from, std::uint8_t to);

  std::vector<std::uint8_t*> opcodes_;
  bool is_forbidden_ = false;
};

}  // namespace warpdiff::harness
