#include "tool/commands/report.hpp"

#include <nlohmann/json.hpp>

#include <fstream>

#include "support/text.hpp"
#include "tool/output/html/page.hpp"
#include "tool/workspace/inputs.hpp"
#include "tool/workspace/report_file.hpp"

namespace warpdiff::html {
namespace {

using tool::CommandContext;

struct Sample {
  double seconds;
  double features;
  double rate;
  std::uint64_t cases;
};

std::map<std::string, std::vector<Sample>> read_samples(CommandContext& context, const fs::path& file) {
  std::map<std::string, std::vector<Sample>> samples;
  std::ifstream stream(file);
  std::size_t number = 1;
  for (std::string line; std::getline(stream, line); ++number) try {
      const nlohmann::json json = nlohmann::json::parse(line);
      if (json.at("format") != 1)
        throw Error("{} has format {}, and this warpdiff knows only format 1", file.string(), json["format"].dump());
      const Sample sample{.seconds = json.at("seconds"),
                          .features = json.at("features"),
                          .rate = json.at("rate"),
                          .cases = json.at("cases")};
      if (sample.cases != 0) samples[json.at("target")].push_back(sample);
    } catch (const nlohmann::json::exception&) {
      context.note(fmt::format("skipping line {} of {}, which is damaged", number, file.string()));
    }
  return samples;
}

// Campaigns follow each other on the axis, since the pauses between them say nothing.
std::map<std::string, History> read_histories(CommandContext& context, const tool::OutputFolder& folder,
                                              const std::vector<std::string>& targets) {
  std::map<std::string, History> histories;
  for (const fs::path& file : folder.statistics_files()) {
    for (const auto& [target, samples] : read_samples(context, file)) {
      if (std::count(targets.begin(), targets.end(), target) == 0) continue;
      History& history = histories[target];
      const double start = history.features.empty() ? 0 : history.features.back().back().seconds;
      Series features;
      Series rates;
      for (const Sample& sample : samples) {
        features.push_back({start + sample.seconds, sample.features});
        if (sample.rate > 0) rates.push_back({start + sample.seconds, sample.rate});
      }
      const Sample& last = samples.back();
      if (rates.empty() && last.seconds > 0)
        rates.push_back({start + last.seconds, static_cast<double>(last.cases) / last.seconds});
      history.features.push_back(std::move(features));
      history.rates.push_back(std::move(rates));
      history.cases += last.cases;
    }
  }
  return histories;
}

mutation::Scores read_scores(CommandContext& context, const tool::OutputFolder& folder,
                             const std::vector<std::string>& targets) {
  mutation::Scores scores;
  for (const fs::path& file : folder.mutation_scores()) try {
      if (std::count(targets.begin(), targets.end(), file.stem()) != 0) scores.push_back(mutation::load_score(file));
    } catch (const Error& failure) {
      context.note(fmt::format("skipping a mutation score: {}", failure.what()));
    }
  return scores;
}

void replay_corpus(CommandContext& context, const tool::OutputFolder& folder, const std::vector<std::string>& targets) {
  for (const std::string& target : targets) {
    std::vector<tool::Assignment> assignments;
    for (const fs::path& file : folder.corpus_files(target))
      assignments.push_back({.task = {.target = target, .path = file}});
    tool::run_assignments(context, assignments, [&](const tool::Assignment& assignment, const CaseResult& case_result) {
      tool::count_case(context, assignment, case_result);
      if (case_result.is_fatal)
        context.note(assignment.task.path + " ended its process, so some lines that ran may not be marked");
    });
  }
}

}  // namespace

void write_report(CommandContext& context, const ReportPaths& paths, const triage::DebugProgram& debug_program) {
  const tool::OutputFolder folder(paths.folder);
  if (!folder.exists()) throw Error("{} is not an output folder of warpdiff fuzz", paths.folder.string());
  const std::vector<std::string> targets = context.program().select(context.options().targets);
  const std::map<std::string, History> histories = read_histories(context, folder, targets);
  triage::triage(context, {paths.folder}, {.debug_program = debug_program, .shrinks = false});
  replay_corpus(context, folder, targets);
  context.resolve_coverage();

  const fs::path page = paths.page.empty() ? paths.folder / "report.html" : paths.page;
  tool::write_report_file(page, render_page("warpdiff: " + fs::path(context.program().name()).filename().string(),
                                            context.results(), histories, read_scores(context, folder, targets)));
  context.print(fmt::format("wrote {}\n", printable(page.string())));
  if (paths.lcov.empty()) return;
  const std::optional<report::Coverage>& coverage = context.results().coverage;
  if (!coverage || !coverage->error.empty())
    throw Error("cannot write {}: {}", paths.lcov.string(),
                coverage ? coverage->error : "the folder has no input that ran");
  tool::write_report_file(paths.lcov, to_lcov(*coverage));
  context.print(fmt::format("wrote {}\n", printable(paths.lcov.string())));
}

}  // namespace warpdiff::html
