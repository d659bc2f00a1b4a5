#include "ptx/passes/skip_redundant_loads.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <set>

#include "ptx/analysis.hpp"
#include "ptx/arithmetic_branches.hpp"
#include "ptx/launch_rules.hpp"
#include "ptx/parser.hpp"
#include "ptx/thread_dependence.hpp"

namespace warpdiff::ptx {
namespace {

ThreadSet whole_warps_of(const ThreadSet& threads) {
  constexpr std::size_t kLanes = 32;
  ThreadSet warps;
  for (std::size_t first = 0; first < threads.size(); first += kLanes) {
    const ThreadSet warp = ThreadSet(UINT32_MAX) << first;
    if ((threads & warp).any()) warps |= warp;
  }
  return warps;
}

// For each register, the threads in which its value may have an effect.
class NeededValues {
 public:
  NeededValues(const Function& kernel, const ThreadDependence& dependence)
      : dependence_(dependence), branches_(find_arithmetic_branches(kernel)) {
    const std::vector<Statement>& statements = kernel.body.statements();
    while (std::exchange(has_grown_, false)) {
      for (auto statement = statements.rbegin(); statement != statements.rend(); ++statement) {
        if (const auto* instruction = std::get_if<Instruction>(&*statement)) follow(*instruction);
      }
    }
  }

  ThreadSet threads_needing_results(const Instruction& instruction) {
    ThreadSet threads;
    for (const std::string_view name : names_written_by(instruction)) threads |= needed_[name];
    return threads;
  }

 private:
  void need(std::string_view name, const ThreadSet& threads) {
    ThreadSet& known = needed_[name];
    has_grown_ |= (threads & ~known).any();
    known |= threads;
  }

  void follow(const Instruction& instruction) {
    ThreadSet threads = dependence_.all_threads();
    ThreadSet for_guard = threads;
    if (is_thread_arithmetic(instruction)) {
      for_guard = threads = threads_needing_results(instruction);
    } else if (const std::optional<unsigned> distance = butterfly_distance(instruction)) {
      const ThreadSet receivers = threads_needing_results(instruction);
      for (std::size_t thread = 0; thread < threads.size(); ++thread) threads[thread] = receivers[thread ^ *distance];
    } else if (instruction.opcode == "shfl" || instruction.opcode == "redux") {
      threads = whole_warps_of(threads_needing_results(instruction));
    } else if (const auto branch = branches_.find(&instruction); branch != branches_.end()) {
      for_guard.reset();
      for (const Instruction* chosen : branch->second) for_guard |= threads_needing_results(*chosen);
    } else if (instruction.syntax_error.empty() && access_of(instruction)) {
      threads = dependence_.threads_running(instruction);
    } else {
      // Such an instruction may read its first operand too, as a wgmma does.
      for (const std::string_view name : names_written_by(instruction)) need(name, threads);
    }
    if (instruction.guard) need(instruction.guard->name, for_guard);
    for (const std::string_view name : names_read_by(instruction)) need(name, threads);
  }

  const ThreadDependence& dependence_;
  std::map<const Instruction*, std::vector<const Instruction*>> branches_;
  std::unordered_map<std::string_view, ThreadSet> needed_;
  bool has_grown_ = true;
};

bool is_plain_global_load(const Instruction& instruction) {
  return instruction.opcode == "ld" && instruction.has("global") && !instruction.has("volatile") &&
         !instruction.has("acquire") && !instruction.has("relaxed");
}

// Warps with roles run different code, so the first of the threads that repeat a load might never reach it.
bool has_specialised_warps(const Function& kernel) {
  bool has_them = false;
  for_each_instruction(kernel, [&](const Instruction& instruction) {
    has_them |= instruction.opcode == "brx" || instruction.opcode == "setmaxnreg";
  });
  return has_them;
}

// For each statement, the bits of threadIdx.x that change neither what it loads nor whether it does, and that are zero
// in every thread which needs the value.
std::vector<unsigned> redundant_thread_bits(const Function& kernel, unsigned threads) {
  const ThreadDependence dependence(kernel, threads);
  NeededValues needed(kernel, dependence);
  std::vector<unsigned> all(kernel.body.size());
  for (std::size_t index = 0; index < all.size(); ++index) {
    const auto* load = std::get_if<Instruction>(&kernel.body[index]);
    if (load == nullptr || !is_plain_global_load(*load)) continue;
    all[index] = (std::bit_ceil(threads) - 1) & ~dependence.bits_read_by(*load);
    const ThreadSet users = needed.threads_needing_results(*load);
    for (unsigned thread = 0; thread < threads; ++thread) all[index] &= users[thread] ? ~thread : ~0U;
  }
  return all;
}

std::string first_thread_predicate(unsigned bits) { return fmt::format("%warpdiff_first_{}", bits); }

void append_for_first_thread(Instruction load, unsigned bits, std::vector<Statement>& body) {
  Operand guard = Operand::named(first_thread_predicate(bits));
  if (load.guard) {
    const Operand both = Operand::named("%warpdiff_loads");
    Operand own = *load.guard;
    if (std::exchange(own.negated, false)) {
      body.emplace_back(
          Instruction{.opcode = "not", .modifiers = {"pred"}, .operands = {both, own}, .location = load.location});
      own = both;
    }
    body.emplace_back(
        Instruction{.opcode = "and", .modifiers = {"pred"}, .operands = {both, own, guard}, .location = load.location});
    guard = both;
  }
  load.guard = guard;
  body.emplace_back(std::move(load));
}

}  // namespace

bool skip_redundant_loads(Function& kernel) {
  const std::array<unsigned, 3> block = launch_rules_of(kernel).required_block;
  if (block[0] == 0 || block[0] > ThreadSet().size() || threads_in(block) != block[0] || has_specialised_warps(kernel))
    return false;
  const std::vector<unsigned> bits = redundant_thread_bits(kernel, block[0]);
  std::set<unsigned> masks(bits.begin(), bits.end());
  masks.erase(0);
  if (masks.empty()) return false;

  std::string start = ".reg .b32 %warpdiff_thread; .reg .pred %warpdiff_loads;";
  for (const unsigned mask : masks) {
    start += fmt::format(
        ".reg .pred {0}; mov.u32 %warpdiff_thread, %tid.x; and.b32 %warpdiff_thread, %warpdiff_thread, {1};"
        "setp.eq.u32 {0}, %warpdiff_thread, 0;",
        first_thread_predicate(mask), mask);
  }
  std::vector<Statement> body = parse_statements(start);
  std::vector<Statement>& statements = kernel.body.statements();
  for (std::size_t index = 0; index < statements.size(); ++index) {
    if (bits[index] != 0) {
      append_for_first_thread(std::get<Instruction>(statements[index]), bits[index], body);
    } else {
      body.push_back(std::move(statements[index]));
    }
  }
  statements = std::move(body);
  return true;
}

}  // namespace warpdiff::ptx
