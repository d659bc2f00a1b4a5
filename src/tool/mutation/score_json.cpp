// docs/formats.md specifies these documents. Programs depend on them: add members, never change one.
#include <nlohmann/json.hpp>

#include <cmath>

#include "tool/mutation/score.hpp"

namespace warpdiff::mutation {
namespace {

using Json = nlohmann::ordered_json;

Json mutant_to_json(const KernelMutant& mutant) {
  return {{"file", mutant.file.empty() ? Json() : Json(mutant.file)},
          {"line", mutant.line},
          {"change", mutant.change},
          {"kind", mutant.kind},
          {"function", mutant.function},
          {"text", mutant.text}};
}

KernelMutant mutant_from_json(const Json& json) {
  return {.file = json.at("file").is_null() ? "" : json.at("file").get<std::string>(),
          .line = json.at("line"),
          .text = json.at("text"),
          .function = json.at("function"),
          .kind = json.at("kind"),
          .change = json.at("change")};
}

Json score_to_json(const Score& score) {
  const std::optional<double> share = score.share();
  Json json{{"name", score.target},
            {"mutants", score.mutants()},
            {"killed", score.killed()},
            {"score", share ? Json(*share) : Json()},
            {"below_min_score", score.is_too_low()},
            {"killed_by", score.killed_by},
            {"equivalent", score.equivalent},
            {"outside_diff", score.outside_diff},
            {"mutation_seconds", std::round(score.seconds * 1e3) / 1e3},
            {"survivors", Json::array()},
            {"never_run", Json::array()},
            {"unjudged", Json::array()}};
  for (const Survivor& survivor : score.survivors) {
    Json& added = json["survivors"].emplace_back(mutant_to_json(survivor.mutant));
    added["cases"] = survivor.cases;
    added["changed_results"] = survivor.has_changed_results;
  }
  for (const KernelMutant& mutant : score.never_run) json["never_run"].push_back(mutant_to_json(mutant));
  for (const auto& [mutant, reason] : score.unjudged)
    json["unjudged"].emplace_back(mutant_to_json(mutant))["reason"] = reason;
  return json;
}

std::string as_document(const Json& json) {
  return json.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + '\n';
}

}  // namespace

std::string to_json(const report::Results& results, const Scores& scores) {
  Json json = Json::parse(report::to_json(results));
  for (Json& target : json.at("targets")) {
    for (const Score& score : scores) {
      if (target.at("name") == score.target) target.update(score_to_json(score));
    }
  }
  return as_document(json);
}

void save_score(const fs::path& file, const Score& score) {
  Json json{{"format", 1}};
  json.update(score_to_json(score));
  write_file(file, as_bytes(as_document(json)));
}

Score load_score(const fs::path& file) try {
  const Json json = Json::parse(read_file(file));
  if (json.at("format") != 1)
    throw Error("{} has format {}, and this warpdiff knows only format 1", file.string(), json.at("format").dump());
  Score score{.target = json.at("name"),
              .killed_by = json.at("killed_by"),
              .seconds = json.at("mutation_seconds"),
              .equivalent = json.at("equivalent"),
              .outside_diff = json.at("outside_diff")};
  for (const Json& one : json.at("survivors"))
    score.survivors.push_back({mutant_from_json(one), one.at("cases"), one.at("changed_results")});
  for (const Json& one : json.at("never_run")) score.never_run.push_back(mutant_from_json(one));
  for (const Json& one : json.at("unjudged")) score.unjudged.push_back({mutant_from_json(one), one.at("reason")});
  return score;
} catch (const Json::exception&) {
  throw Error("{} is damaged", file.string());
}

}  // namespace warpdiff::mutation
