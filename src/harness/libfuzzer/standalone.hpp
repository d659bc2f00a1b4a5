// The program as a plain libFuzzer binary.
#pragma once

#include "harness/libfuzzer/command_line.hpp"

namespace warpdiff::harness {

// Prints the report and aborts on a finding.
int run_standalone(const CommandLine& command_line);

// For -minimize_crash=1. libFuzzer's own minimiser accepts only shorter files, and cannot tell one bug from another.
int minimize_crash(const CommandLine& command_line);

void print_note(const std::string& text);

}  // namespace warpdiff::harness
