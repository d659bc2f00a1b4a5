#include "harness/run/call_sites.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include "support/bytes.hpp"

namespace warpdiff::harness {

void CallSites::add(void* return_address, const void* callee) {
  constexpr std::size_t kCallBytes = 5;
  auto* after = static_cast<std::uint8_t*>(return_address);
  std::uint8_t* opcode = after - kCallBytes;
  if (*opcode != kCall || after + load_unaligned<std::int32_t>(opcode + 1) != callee) return;
  static const auto kPageBytes = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  std::uint8_t* page = opcode - reinterpret_cast<std::uintptr_t>(opcode) % kPageBytes;
  is_forbidden_ = mprotect(page, 1, PROT_READ | PROT_WRITE | PROT_EXEC) != 0;
  if (is_forbidden_) return;
  opcodes_.push_back(opcode);
  *opcode = kOff;
}

// Any other opcode is a debugger's breakpoint, which must stay.
void CallSites::replace(std::uint8_t from, std::uint8_t to) {
  for (std::uint8_t* opcode : opcodes_) {
    if (*opcode == from) *opcode = to;
  }
}

}  // namespace warpdiff::harness
