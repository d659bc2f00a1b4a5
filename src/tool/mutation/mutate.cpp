#include "tool/mutation/mutate.hpp"

#include <random>

#include "support/text.hpp"
#include "tool/mutation/target_scorer.hpp"

namespace warpdiff::mutation {
namespace {

constexpr Budget kDefaultBudget{.seconds = 1, .cases = 20'000};

// The unchanged kernels are searched for longer than a mutant. That shows that they are clean, and makes the corpus.
Budget budget_of_first_search(Budget budget) {
  constexpr std::uint64_t kFactor = 5;
  if (budget.seconds) *budget.seconds *= kFactor;
  if (budget.cases) *budget.cases = std::min(*budget.cases, UINT64_MAX / kFactor) * kFactor;
  return budget;
}

}  // namespace

void mutate(tool::CommandContext& context, tool::FuzzOptions search, const MutateOptions& options, Scores& scores) {
  std::optional<ChangedLines> changed;
  if (!options.diff.empty()) changed = ChangedLines::from(options.diff);
  if (!options.into.empty()) make_folder(options.into);
  if (!search.budget.seconds && !search.budget.cases) search.budget = kDefaultBudget;
  if (!search.seed) {
    search.seed = std::random_device()();
    context.note(fmt::format("using --seed {}", *search.seed));
  }
  tool::FuzzOptions first_search = search;
  first_search.budget = budget_of_first_search(search.budget);
  tool::fuzz(context, first_search);
  context.print(report::summarize(context.results()));

  for (const std::string& target : context.program().select(context.options().targets)) {
    report::TargetResult& result = context.result(target);
    if (tool::is_interrupted() || !result.errors.empty()) continue;
    if (!result.findings.empty()) {
      context.add_error(result,
                        fmt::format("it cannot be scored, since it already has the finding {}, which would seem "
                                    "to kill every mutant: fix that, or suppress it",
                                    result.findings.front().reproducer.id()));
      continue;
    }
    try {
      if (std::optional<Score> score = score_target(context, target, search, options, changed)) {
        context.print(describe(scores.emplace_back(std::move(*score))));
        save_score(context.out().mutation_score(target), scores.back());
      }
    } catch (const Error& failure) {
      if (!tool::is_interrupted()) context.add_error(result, failure.what());
    }
  }
  if (tool::is_interrupted()) context.abort("it was stopped before every mutant had been tried");
}

}  // namespace warpdiff::mutation
