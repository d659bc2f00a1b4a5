#include "tool/slurm/slurm_ledger.hpp"

#include <nlohmann/json.hpp>

#include "support/error.hpp"

namespace warpdiff::tool {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Ledger, starts, seconds, cases, discarded, device, findings, error, is_finished)

Ledger Ledger::load(const fs::path& submission_folder, unsigned task, const std::string& target) {
  Ledger ledger{submission_folder / "progress" / fmt::format("{}.{}.json", target, task)};
  try {
    if (fs::exists(ledger.file)) nlohmann::json::parse(as_text(read_file(ledger.file))).get_to(ledger);
  } catch (const nlohmann::json::exception& failure) {
    throw Error("{} is damaged: {}", ledger.file.string(), failure.what());
  }
  return ledger;
}

void Ledger::save() const { write_file_durably(file, as_bytes(nlohmann::json(*this).dump() + '\n')); }

void Ledger::add_search(std::string_view results) {
  if (results.empty()) {
    error = "the search ended without a report";
    return;
  }
  const nlohmann::json search = nlohmann::json::parse(results).at("targets").at(0);
  cases += search.at("cases").get<std::uint64_t>();
  discarded += search.at("discarded").get<std::uint64_t>();
  if (search.at("device").is_string()) device = search.at("device");
  error = search.at("error").is_string() ? search.at("error").get<std::string>() : "";
  for (const nlohmann::json& finding : search.at("findings")) findings.insert(finding.at("id").get<std::string>());
}

}  // namespace warpdiff::tool
