#include "tool/triage/conclusion.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "results/findings/source_place.hpp"

namespace warpdiff::diagnosis {
namespace {

using Trials = std::vector<const Trial*>;

bool is_undefined_behaviour(const Finding& finding) {
  constexpr std::array kKinds{Kind::out_of_bounds, Kind::misaligned_access, Kind::uninitialized_read, Kind::data_race,
                              Kind::barrier_divergence};
  const bool is_fault = finding.kind == Kind::cuda_error || std::count(kKinds.begin(), kKinds.end(), finding.kind) != 0;
  return is_fault && finding.side != Side::host;
}

std::string where(const Finding& finding) {
  const Place& place = finding.place;
  return place.file.empty() && !place.text.empty() ? "in " + place.text : "at " + describe_position(place);
}

template <class Agree>
bool all_alike(const Trials& trials, Agree are_alike) {
  return std::all_of(trials.begin(), trials.end(), [&](const Trial* one) { return are_alike(*trials.front(), *one); });
}

bool expect_the_same(const Trial& a, const Trial& b) {
  return !a.result || !b.result || a.result->expected == b.result->expected;
}

class CauseFinder {
 public:
  CauseFinder(const Finding& bug, std::span<const Trial> trials) : bug_(bug), trials_(trials), rounding_(trials) {}

  Conclusion rule() {
    if (bug_.side == Side::host) return {Cause::host_code, "the host code is at fault, not a kernel"};
    if (bug_.kind == Kind::invalid_launch)
      return {Cause::host_code, "the host code is at fault: it asks for a launch that CUDA refuses"};
    if (const Finding* check = check_that_fires()) {
      return {Cause::undefined_behaviour,
              fmt::format("undefined behaviour in the kernel: {} {}", name_of(check->kind), where(*check))};
    }
    if (!all_alike(of({Variant::simulator, Variant::poison}), agree)) {
      return {Cause::undefined_behaviour,
              "undefined behaviour in the kernel: its result depends on memory that nothing wrote"};
    }
    for (const Trials& runs : {of({Variant::simulator, Variant::schedule}), of({Variant::shipped})}) {
      if (!all_alike(runs, agree)) return order_dependent(runs);
    }
    if (!all_alike(of({Variant::simulator, Variant::schedule, Variant::poison}), expect_the_same)) {
      return {Cause::logic_or_oracle,
              "the oracle: what it expects moves between runs of one input, and the kernel's result does not"};
    }
    const Trials builds = one_of_each_build();
    const auto failing =
        std::find_if(builds.begin(), builds.end(), [this](const Trial* one) { return shows_bug(*one); });
    if (failing == builds.end() && (bug_.kind == Kind::hang || bug_.kind == Kind::assertion))
      return blame_source(builds, true);
    if (failing == builds.end())
      return {Cause::unknown, "none of these runs shows the bug, so they cannot tell who is at fault"};
    return compare(builds, **failing);
  }

 private:
  bool shows_bug(const Trial& trial) const { return find_same_bug(trial.findings, bug_) != nullptr; }

  bool are_near(const Trials& trials) const {
    return all_alike(trials, [this](const Trial& a, const Trial& b) { return rounding_.explains(a, b); });
  }

  Trials of(std::initializer_list<Variant> variants) const {
    Trials chosen;
    for (const Trial& trial : trials_) {
      if (trial.has_run() && std::count(variants.begin(), variants.end(), trial.variant) != 0) chosen.push_back(&trial);
    }
    return chosen;
  }

  Trials one_of_each_build() const {
    Trials builds = of({Variant::simulator, Variant::unfused, Variant::shipped, Variant::unoptimised, Variant::debug});
    builds.erase(std::unique(builds.begin(), builds.end(),
                             [](const Trial* a, const Trial* b) { return a->variant == b->variant; }),
                 builds.end());
    return builds;
  }

  // Code that was unfused is not the user's.
  const Finding* check_that_fires() const {
    if (is_undefined_behaviour(bug_)) return &bug_;
    for (const Trial& trial : trials_) {
      const auto found = std::find_if(trial.findings.begin(), trial.findings.end(), is_undefined_behaviour);
      if (found != trial.findings.end() && trial.variant != Variant::unfused) return &*found;
    }
    return nullptr;
  }

  Conclusion order_dependent(const Trials& runs) const {
    Conclusion conclusion{
        Cause::order_dependent,
        fmt::format("order-dependent: the result moves between {}, though no check fires",
                    runs.front()->variant == Variant::shipped ? "runs on the GPU" : "the simulator's schedules")};
    if (runs.front()->result && are_near(runs))
      conclusion.remarks.emplace_back(
          "it moves only by rounding, as a sum of float atomics does, so a tolerance could allow for it");
    return conclusion;
  }

  Conclusion compare(const Trials& builds, const Trial& failing) const {
    const bool is_rounding_error = bug_.kind == Kind::mismatch && rounding_.explains_failure(failing);
    const bool do_all_agree = all_alike(builds, agree);
    if (!do_all_agree && are_near(builds) &&
        (is_rounding_error ||
         !std::all_of(builds.begin(), builds.end(), [this](const Trial* one) { return shows_bug(*one); }))) {
      return {Cause::tolerance,
              "the tolerance: the builds differ only by rounding, and by about as much as from the oracle",
              {},
              /*blames_rounding=*/true};
    }
    // The simulator is no witness against a compiler for a GPU: it also poses as a smaller one.
    Trials on_gpu;
    Trials on_simulator;
    for (const Trial* build : builds) (build->device == "gpu" ? on_gpu : on_simulator).push_back(build);
    if (!are_near(on_gpu) || !are_near(on_simulator)) return suspect_compiler(builds);
    if (!are_near(builds) && on_gpu.size() < 2)
      return {Cause::unknown, "the GPU and the simulator differ, and no second build ran on the GPU to tell why"};

    Conclusion conclusion = blame_source(builds, do_all_agree);
    conclusion.blames_rounding = is_rounding_error;
    if (is_rounding_error)
      conclusion.remarks.emplace_back("the error is as small as rounding, so the tolerance may be too tight");
    if (!are_near(builds))
      conclusion.remarks.emplace_back(
          "only the simulator differs: it has 4 multiprocessors, starts blocks in order, and approximates functions in "
          "its own way");
    if (on_gpu.empty())
      conclusion.remarks.emplace_back("no GPU took part, so this speaks of the PTX and not of the machine code");
    return conclusion;
  }

  Conclusion blame_source(const Trials& builds, bool do_all_agree) const {
    if (bug_.kind == Kind::assertion)
      return {Cause::kernel_stops, "the kernel's logic or its input: an assertion fails " + where(bug_)};
    if (bug_.kind == Kind::hang)
      return {Cause::kernel_stops, "the kernel's logic or its input: it does not end, " + where(bug_)};
    if (do_all_agree && of({Variant::shipped, Variant::debug}).empty())
      return {Cause::logic_or_oracle,
              "the kernel's logic or the oracle: all runs agree with each other, and differ from the oracle"};
    const char* who = do_all_agree       ? "all builds agree with each other"
                      : are_near(builds) ? "all builds agree but for rounding"
                                         : "the GPU's builds agree with each other";
    return {Cause::logic_or_oracle,
            fmt::format("the kernel's logic or the oracle: {}, and differ from the oracle", who)};
  }

  Conclusion suspect_compiler(const Trials& builds) const {
    Conclusion conclusion{Cause::compiler,
                          "the compiler is suspected: the builds differ by more than rounding, and no check fires"};
    for (const Trial* build : builds) {
      if (build->other_source.empty() || build->variant != Variant::shipped) continue;
      conclusion.remarks.push_back(build->other_source + ": first rule out code under __CUDA_ARCH__");
    }
    if (of({Variant::simulator}).empty())
      conclusion.remarks.emplace_back(
          "the simulator could not run it, so races and uninitialised data were not checked");
    if (bug_.kind == Kind::mismatch && !builds.front()->result)
      conclusion.remarks.emplace_back("the target's check gives no values, so rounding is not ruled out");
    conclusion.remarks.emplace_back(
        "undefined behaviour that no check sees, such as signed overflow or a broken __restrict__, has the same "
        "effect");
    return conclusion;
  }

  const Finding& bug_;
  std::span<const Trial> trials_;
  Rounding rounding_;
};

}  // namespace

Conclusion find_cause(const Finding& bug, std::span<const Trial> trials) { return CauseFinder(bug, trials).rule(); }

}  // namespace warpdiff::diagnosis
