#include "simulated_case.hpp"

#include <utility>

#include "cuda/session/session.hpp"
#include "cuda/session/session_owner.hpp"
#include "devices/sim/checks/checks.hpp"
#include "devices/sim/simulator.hpp"
#include "embedded_module.hpp"

namespace warpdiff::test {

struct SimulatedCase::Machine {
  explicit Machine(const Kinds& disabled)
      : simulator({.max_iterations = kMaxIterations, .has_huge_cases = true}, edges,
                  [&](auto& state) { return checks::make_all(state, disabled); }) {}

  devices::EdgesByKernel edges;
  sim::Simulator simulator;
  cuda_api::Session session{simulator, [] { std::abort(); }};
  bool is_in_case = true;
};

SimulatedCase::SimulatedCase(const Kinds& disabled) : machine_(std::make_unique<Machine>(disabled)) {
  static auto& owner = *new cuda_api::SessionOwner;
  cuda_api::become_case_thread(owner);
  const cuda_api::SessionLock lock;
  cuda_api::Session::current() = &machine_->session;
  machine_->session.begin(kPoison, 0);
  cuda_api::note_case_begin();
}

SimulatedCase::~SimulatedCase() {
  const cuda_api::SessionLock lock;
  cuda_api::note_case_end();
  cuda_api::Session::current() = nullptr;
}

void SimulatedCase::be_whole_program() { machine_->simulator.state().is_whole_program = true; }

void SimulatedCase::end_case() {
  if (!machine_->is_in_case) return;
  machine_->is_in_case = false;
  const cuda_api::SessionLock lock;
  machine_->session.end(/*ran_to_end=*/true);
  cuda_api::note_case_end();
}

void SimulatedCase::next_case(std::uint64_t schedule) {
  const cuda_api::SessionLock lock;
  end_case();
  machine_->session.begin(kPoison, schedule);
  cuda_api::note_case_begin();
  machine_->is_in_case = true;
}

void SimulatedCase::run_ptx(const std::string& body, unsigned threads, void* out, const std::string& module_scope,
                            dim3 grid) {
  static std::deque<EmbeddedModule> modules;  // the registry never forgets one
  const EmbeddedModule& module =
      modules.emplace_back(".version 9.0\n.target " + ptx_target_ + "\n.address_size 64\n" + module_scope +
                           ".entry k(.param .u64 k_param_0) " + kernel_directives_ +
                           "{ .reg .b64 out; ld.param.u64 out, [k_param_0];\n" + body + "\n}");
  cuda_api::Registry& registry = cuda_api::Registry::instance();
  registry.add_kernel(&module, {&registry.add_binary(&module.wrapper), "k", {}});
  void* argument = &out;
  cudaLaunchKernel(&module, grid, threads, &argument, 0, nullptr);
}

const std::vector<Finding>& SimulatedCase::findings() const { return machine_->session.result().findings; }
const std::string& SimulatedCase::error() const { return machine_->session.result().error; }
bool SimulatedCase::is_tainted() const { return machine_->session.result().tainted; }

std::vector<std::pair<std::uint32_t, std::uint32_t>> SimulatedCase::edge_hits() const {
  std::vector<std::pair<std::uint32_t, std::uint32_t>> hits;
  for (const Hit& hit : machine_->session.result().coverage.device_hits) hits.emplace_back(hit.slot, hit.count);
  return hits;
}

testing::AssertionResult SimulatedCase::is_clean() const {
  return findings().empty() && error().empty() ? testing::AssertionSuccess() : describe_result();
}

testing::AssertionResult SimulatedCase::is_clean_apart_from(const std::vector<std::string>& reasons) const {
  const std::vector<Unchecked>& unchecked = machine_->session.result().unchecked;
  if (std::ranges::equal(unchecked, reasons, {}, &Unchecked::reason)) return is_clean();
  testing::AssertionResult failure = describe_result();
  for (const Unchecked& one : unchecked) failure << "\n  not checked, " << one.reason << ": " << one.text;
  return failure;
}

testing::AssertionResult SimulatedCase::found(Kind kind, std::string_view source, std::string_view message) const {
  if (findings().size() != 1 || !error().empty()) return describe_result();
  const Finding& only = findings().front();
  const bool matches = only.kind == kind && contains(only.place.text, source) && contains(only.message, message);
  return matches ? testing::AssertionSuccess() : describe_result();
}

testing::AssertionResult SimulatedCase::has(Kind kind, std::string_view message) const {
  const auto matches = [&](const Finding& finding) {
    return finding.kind == kind && contains(finding.message, message);
  };
  return error().empty() && std::any_of(findings().begin(), findings().end(), matches) ? testing::AssertionSuccess()
                                                                                       : describe_result();
}

void* SimulatedCase::allocate(const char* name, std::size_t size, const void* contents) {
  const cuda_api::SessionLock lock;
  return std::bit_cast<void*>(machine_->session.allocate(name, size, contents, /*is_buffer=*/true));
}

void SimulatedCase::read(void* to, const void* from, std::size_t size) {
  const cuda_api::SessionLock lock;
  machine_->session.submit(
      Download{.to = {static_cast<std::uint8_t*>(to), size}, .from = reinterpret_cast<Address>(from)});
}

testing::AssertionResult SimulatedCase::describe_result() const {
  std::string text = count_of(findings().size(), "finding") + (error().empty() ? "" : ", and the error: " + error());
  for (const Finding& finding : findings()) {
    text += fmt::format("\n  {} at `{}`: {}", name_of(finding.kind), finding.place.text, finding.message);
  }
  return testing::AssertionFailure() << text;
}

}  // namespace warpdiff::test
