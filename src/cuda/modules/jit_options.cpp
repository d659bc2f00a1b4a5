#include "cuda/modules/jit_options.hpp"

#include <cstring>

#include "devices/sim/architecture.hpp"

namespace warpdiff::cuda_api {
namespace {

// 0 for no limit.
unsigned register_limit_of(const JitLimits& limits) {
  if (limits.registers == 0 && limits.least_block_threads == 0) return 0;
  unsigned most =
      limits.registers != 0 ? std::min(limits.registers, sim::kMaxThreadRegisters) : sim::kMaxThreadRegisters;
  while (sim::most_threads_with(most) < std::min(limits.least_block_threads, devices::kMaxBlockThreads)) --most;
  return most;
}

}  // namespace

void JitLimits::apply_to(ptx::Module& module) const {
  const unsigned most_registers = register_limit_of(*this);
  for (ptx::Function& kernel : module.functions) {
    if (!kernel.is_kernel || !kernel.is_defined) continue;
    auto& directives = kernel.attributes;
    const auto set = [&](const char* name, unsigned value) {
      if (value != 0 && (overrides_directives || !directives.contains(name))) directives[name] = {value};
    };
    const bool has_launch_bounds = directives.contains("maxntid") || directives.contains("reqntid");
    if (overrides_directives || !has_launch_bounds) set("maxnreg", most_registers);
    if (!directives.contains("reqntid")) set("maxntid", most_block_threads);
    if (most_registers == 0 && most_block_threads != 0) set("minnctapersm", least_resident_blocks);
  }
}

JitOptions::JitOptions(unsigned count, const CUjit_option* options, void** values) {
  is_valid_ = count == 0 || (options != nullptr && values != nullptr);
  for (unsigned index = 0; is_valid_ && index < count; ++index) read(options[index], values[index]);
}

void JitOptions::read(CUjit_option option, void*& value) {
  const auto number = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(value));
  switch (option) {
    case CU_JIT_MAX_REGISTERS: limits_.registers = number; break;
    case CU_JIT_THREADS_PER_BLOCK: limits_.least_block_threads = number; break;
    case CU_JIT_MAX_THREADS_PER_BLOCK: limits_.most_block_threads = number; break;
    case CU_JIT_MIN_CTA_PER_SM: limits_.least_resident_blocks = number; break;
    case CU_JIT_OVERRIDE_DIRECTIVE_VALUES: limits_.overrides_directives = number != 0; break;
    case CU_JIT_WALL_TIME: wall_time_ = &value; break;
    case CU_JIT_INFO_LOG_BUFFER: info_log_.buffer = static_cast<char*>(value); break;
    case CU_JIT_ERROR_LOG_BUFFER: error_log_.buffer = static_cast<char*>(value); break;
    case CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES:
    case CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES: {
      Log& log = option == CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES ? info_log_ : error_log_;
      log.capacity = number;
      log.size = &value;
      break;
    }
    case CU_JIT_GLOBAL_SYMBOL_COUNT:
      if (number != 0) throw Error("unsupported: loading or linking with CU_JIT_GLOBAL_SYMBOL_NAMES");
      break;
    default: is_valid_ = static_cast<unsigned>(option) < CU_JIT_NUM_OPTIONS;
  }
}

void JitOptions::report(const char* call, Session& session, const RejectedCode& rejected) const {
  const std::string_view log = rejected.what();
  write_outputs(log);
  if (has_error_log()) return;
  session.result().note_unchecked("rejected-code",
                                  fmt::format("{} rejected device code: {}", call, log.substr(0, log.find('\n'))));
}

void JitOptions::write_outputs(std::string_view errors) const {
  constexpr float kMilliseconds = 1;  // a case must not depend on how long things take
  if (wall_time_ != nullptr) std::memcpy(static_cast<void*>(wall_time_), &kMilliseconds, sizeof kMilliseconds);
  info_log_.write("");
  error_log_.write(errors);
}

void JitOptions::Log::write(std::string_view text) const {
  if (buffer == nullptr || capacity == 0) return;
  const std::size_t length = text.copy(buffer, capacity - 1);
  buffer[length] = '\0';
  *size = reinterpret_cast<void*>(std::min<std::size_t>(text.size(), capacity));
}

}  // namespace warpdiff::cuda_api
