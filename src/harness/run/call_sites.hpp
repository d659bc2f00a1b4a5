// Switches call instructions of the running program off and on. One byte changes, so another thread may be running
// that code.
#pragma once

#include <cstdint>
#include <vector>

namespace warpdiff::harness {

class CallSites {
 public:
  // Switches off the call that returns there, if it is a direct one to `callee`. Where the system forbids changing
  // code, this does nothing.
  void add(void* return_address, const void* callee);

  // All that have been added.
  void switch_on() { replace(kOff, kCall); }
  void switch_off() { replace(kCall, kOff); }

  bool is_forbidden() const { return is_forbidden_; }

 private:
  static constexpr std::uint8_t kCall = 0xe8;  // call rel32
  static constexpr std::uint8_t kOff = 0xa9;   // test eax, imm32: as long, and it changes only flags, as a call may

  void replace(std::uint8_t from, std::uint8_t to);

  std::vector<std::uint8_t*> opcodes_;
  bool is_forbidden_ = false;
};

}  // namespace warpdiff::harness
