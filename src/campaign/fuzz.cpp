#include "campaign/fuzz.hpp"

#include <csignal>
#include <list>
#include <random>

#include "campaign/target_search.hpp"

namespace warpdiff::campaign {
namespace {

volatile std::sig_atomic_t was_interrupted = 0;

// A second signal ends the tool at once, and its workers with it.
void catch_interrupts() {
  struct sigaction action {};
  action.sa_handler = [](int) { was_interrupted = 1; };
  action.sa_flags = static_cast<int>(SA_RESETHAND);
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

}  // namespace

void fuzz(Command& command, const FuzzOptions& options) {
  if (!options.corpus.empty() && !fs::is_directory(options.corpus))
    throw Error("--corpus {} is not a folder", options.corpus.string());
  const std::uint64_t seed = options.seed.value_or(std::random_device()());
  if (!options.seed) command.note(fmt::format("using --seed {}", seed));
  const auto is_interrupted = [] { return was_interrupted != 0; };
  Footprints footprints;
  std::list<TargetSearch> searches;
  for (const std::string& target : command.program().select(command.options().targets)) {
    searches.emplace_back(command, footprints, options, target, seed, is_interrupted);
  }

  constexpr double kTurnSeconds = 10;
  const bool is_bounded = options.budget.cases || options.budget.seconds;
  if (!is_bounded) command.note("no --time or --cases: searching until each target has a finding, or until Ctrl-C");
  catch_interrupts();
  for (bool goes_on = true; goes_on && !is_interrupted();) {
    goes_on = false;
    const bool takes_turns = !is_bounded && std::count_if(searches.begin(), searches.end(),
                                                          [](const TargetSearch& one) { return !one.is_over(); }) > 1;
    for (TargetSearch& search : searches) {
      if (search.is_over() || is_interrupted()) continue;
      search.run(takes_turns ? protocol::Budget{kTurnSeconds, {}} : options.budget);
      goes_on |= !is_bounded && !search.is_over();
    }
  }
  for (const TargetSearch& search : searches) command.require_conclusive(search.result());
  std::optional<report::Coverage> coverage = footprints.resolve(command.program(), command.options().settings);
  if (coverage) coverage->omits_targets = searches.size() < command.program().targets().size();
  command.set_coverage(std::move(coverage));
}

}  // namespace warpdiff::campaign
