// Linked into a program that is built with a sanitizer. ASAN_OPTIONS and UBSAN_OPTIONS override these.

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {

// The CUDA driver maps memory into the shadow gap, and reports that it is out of memory if it cannot. The leak checker
// sees neither a fiber's stack nor what an abandoned case held. An abort, unlike an exit, becomes a finding.
const char* __asan_default_options() {
  return "protect_shadow_gap=0:detect_leaks=0:abort_on_error=1:allow_addr2line=1";
}

// halt_on_error also covers a library that was compiled to recover.
const char* __ubsan_default_options() {
  return "halt_on_error=1:print_stacktrace=1:abort_on_error=1:allow_addr2line=1";
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
