#include "tool/triage/conclusion.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "results/findings/source_place.hpp"

namespace warpdiff::diagnosis {
namespace {

using Runs = std::vector<const TriageRun*>;

bool is_undefined_behaviour(const Finding& finding) {
  constexpr std::array kKinds{Kind::out_of_bounds, Kind::misaligned_access,  Kind::uninitialized_read,
                              Kind::data_race,     Kind::barrier_divergence, Kind::wrapped_offset};
  const bool is_fault = finding.kind == Kind::cuda_error || std::count(kKinds.begin(), kKinds.end(), finding.kind) != 0;
  return is_fault && finding.side != Side::host && !finding.is_between_commands;
}

std::string where(const Finding& finding) {
  const Place& place = finding.place;
  return place.file.empty() && !place.text.empty() ? "in " + place.text : "at " + describe_position(place);
}

// What a check finds in such a run does not count, since that code is not the user's.
bool is_altered(const TriageRun& run) { return run.variant == Variant::unfused || run.variant == Variant::unflushed; }

template <class Agree>
bool all_alike(const Runs& runs, Agree are_alike) {
  return std::all_of(runs.begin(), runs.end(), [&](const TriageRun* one) { return are_alike(*runs.front(), *one); });
}

bool expect_the_same(const TriageRun& a, const TriageRun& b) {
  return !a.comparison || !b.comparison || a.comparison->expected == b.comparison->expected;
}

class CauseFinder {
 public:
  CauseFinder(const Finding& bug, std::span<const TriageRun> runs) : bug_(bug), runs_(runs), rounding_(runs) {}

  Conclusion conclude() const {
    if (bug_.is_between_commands) return blame_missing_wait();
    const Finding* race = race_in_any_run();
    if (race != nullptr && bug_.kind == Kind::mismatch) return explain_by(*race);
    Conclusion conclusion = conclude_from_builds();
    if (race != nullptr)
      conclusion.remarks.push_back(
          fmt::format("the case also has a data-race between commands {}, which may be the cause", where(*race)));
    return conclusion;
  }

 private:
  Conclusion conclude_from_builds() const {
    if (bug_.side == Side::host) return {Cause::host_code, "the host code is at fault, not a kernel"};
    if (bug_.kind == Kind::invalid_launch)
      return {Cause::host_code, "the host code is at fault: it asks for a launch that CUDA refuses"};
    if (const Finding* check = check_that_fires()) {
      return {Cause::undefined_behaviour,
              fmt::format("undefined behaviour in the kernel: {} {}", name_of(check->kind), where(*check))};
    }
    if (!all_alike(runs_of({Variant::simulator, Variant::poison}), agree)) {
      return {Cause::undefined_behaviour,
              "undefined behaviour in the kernel: its result depends on memory that nothing wrote"};
    }
    if (fails_only_with_unchecked_overlap()) {
      return {
          .cause = Cause::order_dependent,
          .text =
              "order-dependent: it fails only as shipped, where commands overlap, and passes when they run in order",
          .remarks = {"the simulator could not run it, so nothing checked for a missing wait between its commands",
                      "the shipped kernels are also other machine code than the instrumented ones"}};
    }
    for (const Runs& group : {runs_of({Variant::simulator, Variant::schedule}), runs_of({Variant::shipped})}) {
      if (!all_alike(group, agree)) return order_dependent(group);
    }
    if (!all_alike(runs_of({Variant::simulator, Variant::schedule, Variant::poison}), expect_the_same)) {
      return {Cause::logic_or_oracle,
              "the oracle: its expected values differ between runs of the same input, while the kernel's results stay "
              "the same"};
    }
    const Runs builds = one_of_each_build();
    const auto failing =
        std::find_if(builds.begin(), builds.end(), [this](const TriageRun* one) { return shows_bug(*one); });
    if (failing == builds.end() && (bug_.kind == Kind::hang || bug_.kind == Kind::assertion))
      return blame_source(builds, /*do_all_agree=*/true);
    if (failing == builds.end())
      return {Cause::unknown, "none of these runs shows the bug, so they cannot tell what is at fault"};
    if (std::optional<Conclusion> conclusion = blame_arithmetic()) return *std::move(conclusion);
    return compare(builds, **failing);
  }

  bool shows_bug(const TriageRun& run) const { return find_same_bug(run.findings, bug_) != nullptr; }

  std::ptrdiff_t count_showing(const Runs& runs) const {
    return std::count_if(runs.begin(), runs.end(), [this](const TriageRun* one) { return shows_bug(*one); });
  }

  const Finding* race_in_any_run() const {
    for (const TriageRun& run : runs_) {
      const Finding* race = race_between_commands(run.findings);
      if (race != nullptr && !is_altered(run)) return race;
    }
    return nullptr;
  }

  Conclusion blame_missing_wait() const {
    Conclusion conclusion{Cause::host_code,
                          "the host code's ordering: it lets two operations on the same memory overlap, and a wait "
                          "between them is missing"};
    if (bug_.side == Side::kernel)
      conclusion = {Cause::undefined_behaviour,
                    "the kernel: it may start early, and uses the data of the kernel before it without waiting"};
    if (!runs_of({Variant::shipped}).empty())
      conclusion.remarks.emplace_back("nothing checks for races as shipped, so a pass there shows only lucky timing");
    return conclusion;
  }

  // Only the runs as shipped have real streams. Under schedule 0, all others run commands in the order issued.
  Conclusion explain_by(const Finding& race) const {
    Conclusion conclusion{
        .cause = Cause::host_code,
        .text = fmt::format("the host code's ordering: a wait is missing, as the data-race between commands {} shows",
                            where(race)),
        .explained_by = race};
    const Runs shipped = runs_of({Variant::shipped});
    Runs in_order = runs_of({Variant::simulator, Variant::schedule, Variant::poison});
    std::erase_if(in_order, [](const TriageRun* one) { return one->schedule != 0; });  // it may run commands late
    if (count_showing(in_order) != 0) {
      conclusion.remarks.emplace_back(
          "it fails on the simulator too, where timing plays no part, so it may have a second cause: add the wait, and "
          "triage it again");
    } else if (const std::ptrdiff_t count = count_showing(shipped); count != 0) {
      conclusion.remarks.push_back(fmt::format(
          "the result is wrong only as shipped, where commands overlap: in {} of {} runs", count, shipped.size()));
    } else {
      conclusion.remarks.emplace_back("none of these runs gave the wrong result, which needs unlucky timing");
    }
    if (const Finding* check = check_that_fires())
      conclusion.remarks.push_back(fmt::format("the case also has {} {}", name_of(check->kind), where(*check)));
    return conclusion;
  }

  // The instrumented kernels run only if the simulator cannot.
  bool fails_only_with_unchecked_overlap() const {
    const Runs in_order = runs_of({Variant::instrumented});
    return !in_order.empty() && in_order.front()->may_overlap && count_showing(in_order) == 0 &&
           count_showing(runs_of({Variant::shipped})) != 0;
  }

  bool are_near(const Runs& runs) const {
    return all_alike(runs, [this](const TriageRun& a, const TriageRun& b) { return rounding_.explains(a, b); });
  }

  Runs runs_of(std::initializer_list<Variant> variants) const {
    Runs chosen;
    for (const TriageRun& run : runs_) {
      if (run.has_run() && std::count(variants.begin(), variants.end(), run.variant) != 0) chosen.push_back(&run);
    }
    return chosen;
  }

  Runs one_of_each_build() const {
    Runs builds =
        runs_of({Variant::simulator, Variant::unfused, Variant::shipped, Variant::unoptimised, Variant::debug});
    builds.erase(std::unique(builds.begin(), builds.end(),
                             [](const TriageRun* a, const TriageRun* b) { return a->variant == b->variant; }),
                 builds.end());
    return builds;
  }

  const Finding* check_that_fires() const {
    if (is_undefined_behaviour(bug_)) return &bug_;
    for (const TriageRun& run : runs_) {
      const auto found = std::find_if(run.findings.begin(), run.findings.end(), is_undefined_behaviour);
      if (found != run.findings.end() && !is_altered(run)) return &*found;
    }
    return nullptr;
  }

  // Whether a schedule that changes the outcome stops doing so when its blocks ascend, as those of schedule 0 do.
  bool depends_on_block_order(const Runs& schedules) const {
    const Runs ascending = runs_of({Variant::ascending_blocks});
    return !ascending.empty() && std::any_of(schedules.begin(), schedules.end(), [&](const TriageRun* one) {
      return one->schedule == 0 && shows_bug(*one) == shows_bug(*ascending.front());
    });
  }

  // Odd schedules let kernels that meet only in atomics overtake each other.
  bool depends_on_stream_order(const Runs& schedules) const {
    const TriageRun& first = *schedules.front();
    return first.may_overlap && std::all_of(schedules.begin(), schedules.end(), [&](const TriageRun* one) {
             return (shows_bug(*one) == shows_bug(first)) == (one->schedule % 2 == first.schedule % 2);
           });
  }

  Conclusion order_dependent(const Runs& runs) const {
    Conclusion conclusion{
        Cause::order_dependent,
        fmt::format("order-dependent: the result differs between {}, although no check finds a bug",
                    runs.front()->variant == Variant::shipped ? "runs on the GPU" : "the simulator's schedules")};
    if (runs.front()->variant != Variant::shipped && depends_on_block_order(runs)) {
      conclusion.text =
          "order-dependent: the result depends on the order in which blocks run, although no check finds a bug";
      conclusion.remarks.emplace_back("CUDA promises no order of blocks, and a GPU's may differ from run to run");
    } else if (runs.front()->variant != Variant::shipped && depends_on_stream_order(runs)) {
      conclusion.text =
          "order-dependent: the result depends on the order in which the work of different streams runs, although no "
          "check finds a bug";
      conclusion.remarks.emplace_back(
          "kernels that meet only in atomics do not race, but CUDA orders them only on one stream, or through an "
          "event");
    }
    if (runs.front()->comparison && are_near(runs))
      conclusion.remarks.emplace_back(
          "it differs only by rounding, as a sum of float atomics does, so a tolerance could allow for it");
    return conclusion;
  }

  // For a mismatch that the simulator shows, and that a change of its arithmetic removes.
  std::optional<Conclusion> blame_arithmetic() const {
    if (!runs_of({Variant::unflushed}).empty()) {
      return Conclusion{
          .cause = Cause::flush_to_zero,
          .text = "flush-to-zero: the kernel treats denormal numbers as zero, and the oracle does not",
          .remarks = {"it passes when .ftz is ignored, which -use_fast_math and --ftz=true add to the kernel's PTX",
                      "if flushing is intended, flush denormal numbers in the oracle too"}};
    }
    if (!rounding_.decides_finiteness()) return std::nullopt;
    return Conclusion{
        .cause = Cause::unstable_arithmetic,
        .text =
            "the kernel: its arithmetic is unstable, and gives a NaN or an infinity depending on how products are "
            "rounded",
        .remarks = {"the compiler may fuse a product with a sum or not, so a difference that cancels can come out on "
                    "either side of zero"}};
  }

  Conclusion compare(const Runs& builds, const TriageRun& failing) const {
    const bool is_rounding_error = bug_.kind == Kind::mismatch && rounding_.explains_failure(failing);
    const bool do_all_agree = all_alike(builds, agree);
    if (!do_all_agree && are_near(builds) &&
        (is_rounding_error ||
         !std::all_of(builds.begin(), builds.end(), [this](const TriageRun* one) { return shows_bug(*one); }))) {
      return {.cause = Cause::tolerance,
              .text =
                  "the tolerance: the builds differ from each other only by rounding, and by about as much as from the "
                  "oracle",
              .blames_rounding = true};
    }
    // Compare GPU builds only with each other: the simulator has 4 SMs, so it may differ without a compiler bug.
    Runs on_gpu;
    Runs on_simulator;
    for (const TriageRun* build : builds) {
      Runs& group = build->device == DeviceKind::gpu ? on_gpu : on_simulator;
      group.push_back(build);
    }
    if (!are_near(on_gpu) || !are_near(on_simulator)) return suspect_compiler(builds);
    if (!are_near(builds) && on_gpu.size() < 2)
      return {Cause::unknown, "the GPU and the simulator differ, and no second build ran on the GPU to tell why"};

    Conclusion conclusion = blame_source(builds, do_all_agree);
    conclusion.blames_rounding = is_rounding_error;
    if (is_rounding_error)
      conclusion.remarks.emplace_back("the error is as small as rounding, so the tolerance may be too tight");
    if (!are_near(builds))
      conclusion.remarks.emplace_back(
          "only the simulator differs: it may have another number of multiprocessors, runs commands one at a time, "
          "and approximates functions in its own way");
    if (on_gpu.empty())
      conclusion.remarks.emplace_back("no GPU was used, so only the PTX was tested, and not the machine code");
    return conclusion;
  }

  Conclusion blame_source(const Runs& builds, bool do_all_agree) const {
    if (bug_.kind == Kind::assertion)
      return {Cause::kernel_stops, "the kernel's logic or its input: an assertion fails " + where(bug_)};
    if (bug_.kind == Kind::hang)
      return {Cause::kernel_stops, "the kernel's logic or its input: it hangs " + where(bug_)};
    if (do_all_agree && runs_of({Variant::shipped, Variant::debug}).empty())
      return {Cause::logic_or_oracle,
              "the kernel's logic or the oracle: all runs agree with each other, and differ from the oracle"};
    const char* who = "the GPU's builds agree with each other";
    if (do_all_agree) {
      who = "all builds agree with each other";
    } else if (are_near(builds)) {
      who = "all builds agree except for rounding";
    }
    return {Cause::logic_or_oracle,
            fmt::format("the kernel's logic or the oracle: {}, and differ from the oracle", who)};
  }

  Conclusion suspect_compiler(const Runs& builds) const {
    Conclusion conclusion{
        Cause::compiler,
        "the compiler is suspected: the builds differ by more than rounding, and no check finds a bug"};
    for (const TriageRun* build : builds) {
      if (build->other_source.empty() || build->variant != Variant::shipped) continue;
      conclusion.remarks.push_back(build->other_source + ": first rule out code under __CUDA_ARCH__");
    }
    if (runs_of({Variant::simulator}).empty())
      conclusion.remarks.emplace_back(
          "the simulator could not run it, so races and uninitialised data were not checked");
    if (bug_.kind == Kind::mismatch && !builds.front()->comparison)
      conclusion.remarks.emplace_back("the target's comparison gives no values, so rounding is not ruled out");
    conclusion.remarks.emplace_back(
        "undefined behaviour that no check sees, such as signed overflow or a broken __restrict__, has the same "
        "effect");
    return conclusion;
  }

  const Finding& bug_;
  std::span<const TriageRun> runs_;
  Rounding rounding_;
};

}  // namespace

Conclusion find_cause(const Finding& bug, std::span<const TriageRun> runs) { return CauseFinder(bug, runs).conclude(); }

}  // namespace warpdiff::diagnosis
