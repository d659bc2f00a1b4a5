// Compares the simulator's answers to a program of probes with those that a GPU gave. scripts/record-probes records
// them, and tests/cuda/probes/probes.hpp says what a probe is.
#pragma once

#include "sandbox.hpp"

namespace warpdiff::test {

// Each line is `question: answer`. `recording` is a path in the repository.
//
// A question that begins with one of `deviations` is left out: warpdiff answers it in another way on purpose. Each of
// those must still cover a difference.
void expect_recorded_answers(const std::string& answers, const std::string& recording, const Words& deviations = {});

class Probes : public Sandbox {
 protected:
  // Runs each probe in a process of its own. One whose name begins with `fault_` must give a finding, and no other may.
  std::string simulate_each(const std::string& program_name, const Words& options = {}) const;
};

}  // namespace warpdiff::test
