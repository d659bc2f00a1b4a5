// Every text that comes from a program, an input or a file goes through markup_text.
#include "tool/output/html/page.hpp"

#include <fstream>
#include <sstream>

#include "input/values/describe.hpp"
#include "results/report/text_report.hpp"
#include "support/text.hpp"
#include "tool/output/bug_table.hpp"
#include "tool/output/html/tensor_map.hpp"
#include "tool/triage/conclusion.hpp"

namespace warpdiff::html {
namespace {

constexpr std::string_view kStyle =
#include "tool/output/html/embedded/style.css.inc"
    ;

std::string element(std::string_view tag, std::string_view text, std::string_view style = {}) {
  return fmt::format("<{0}{1}>{2}</{0}>", tag, style.empty() ? "" : fmt::format(R"( class="{}")", style),
                     markup_text(text));
}

// The sources that exist only as strings, by name. See report::Coverage.
using GeneratedTexts = std::map<std::string, std::string>;

std::vector<std::string> lines_of(const std::string& file, const GeneratedTexts& generated) {
  std::vector<std::string> lines;
  std::stringstream stream;
  if (const auto found = generated.find(file); found != generated.end()) {
    stream << found->second;
  } else {
    stream << std::ifstream(file).rdbuf();
  }
  for (std::string line; std::getline(stream, line);) {
    if (line.ends_with('\r')) line.pop_back();
    for (std::size_t tab = line.find('\t'); tab != std::string::npos; tab = line.find('\t'))
      line.replace(tab, 1, "    ");
    lines.push_back(std::move(line));
  }
  return lines;
}

// Rows to put below the lines of one file, by their numbers.
using RowsBelow = std::map<std::size_t, std::string>;

// `style_of` takes a line's number.
template <class StyleOf>
std::string listing(const std::vector<std::string>& lines, std::size_t first, std::size_t last, StyleOf style_of,
                    const RowsBelow& below = {}) {
  std::string rows;
  for (std::size_t line = first; line <= std::min(last, lines.size()); ++line) {
    rows += fmt::format("<tr class=\"{}\"><td>{}</td>{}</tr>\n", style_of(line), line, element("td", lines[line - 1]));
    if (const auto more = below.find(line); more != below.end()) rows += more->second;
  }
  return rows.empty() ? element("p", "The source file cannot be read from here.", "faint")
                      : "<table class=\"code\">" + rows + "</table>";
}

// Several generated sources may have one name, and the finding's need not be among them. Its own line tells.
std::vector<std::string> lines_around(const Place& place, const GeneratedTexts& generated) {
  for (const auto& [name, text] : generated) {
    const std::vector<std::string_view> lines = lines_of_text(text);
    if (name.starts_with(place.file) && place.line - 1 < lines.size() && trim(lines[place.line - 1]) == place.text)
      return lines_of(name, generated);
  }
  return generated.contains(place.file) ? std::vector<std::string>() : lines_of(place.file, {});
}

std::string excerpt(const Place& place, const GeneratedTexts& generated) {
  constexpr unsigned kContext = 3;
  if (place.file.empty()) return {};
  const std::string heading = element("h4", fmt::format("{}:{}", place.file, place.line));
  const std::vector<std::string> lines = lines_around(place, generated);
  if (lines.empty() && !place.text.empty()) return heading + element("pre", place.text);
  return heading + listing(lines, std::max(place.line, kContext + 1) - kContext, place.line + kContext,
                           [&](std::size_t line) { return line == place.line ? "wrong" : ""; });
}

std::string side_by_side(const protocol::ComparisonRecord& record) {
  constexpr std::size_t kMostRows = 8;
  const std::array sides{record.actual_elements(), record.expected_elements()};
  const std::size_t first = record.wrong.empty() ? 0 : std::max<std::size_t>(record.wrong.front(), 2) - 2;
  const bool is_tensor = record.shape.rank() > 1;
  std::string rows;
  for (std::size_t index = first; index < std::min(first + kMostRows, std::max(sides[0].count, sides[1].count));
       ++index) {
    rows += fmt::format("<tr class=\"{}\"><td>{}</td>",
                        std::binary_search(record.wrong.begin(), record.wrong.end(), index) ? "wrong" : "",
                        is_tensor ? input::describe_index(record.shape, index) : std::to_string(index));
    for (const input::Elements& side : sides)
      rows += element("td", index < side.count ? input::describe_element(side, index) : "-");
    rows += "</tr>\n";
  }
  return element("h4", record.name) +
         "<table class=\"values\"><tr><th>index</th><th>actual</th><th>expected</th></tr>" + rows + "</table>";
}

std::string mismatch_section(const diagnosis::Diagnosis& diagnosis) {
  if (!diagnosis.smallest) return {};
  std::string html = side_by_side(diagnosis.smallest->comparison);
  for (const auto& [explanation, heading] :
       {std::pair{&diagnosis.smallest, "Where they differ"}, {&diagnosis.largest, "On a larger input"}}) {
    if (!*explanation || describe_wrong(**explanation).empty()) continue;
    const protocol::ComparisonRecord& record = (*explanation)->comparison;
    html += element("h4", heading) + element("p", describe_wrong(**explanation)) +
            (record.shape.rank() > 1 ? tensor_map(record) : difference_map(record));
  }
  return html;
}

std::string link_to(std::size_t number, std::string_view id) {
  return fmt::format("<a href=\"#bug{}\">{}</a>", number, markup_text(id));
}

std::string finding_section(const std::vector<report::GroupedFinding>& findings, std::size_t number,
                            const GeneratedTexts& generated) {
  constexpr std::size_t kMostItems = 64;
  const auto& [saved_finding, cause] = findings[number];
  const report::SavedFinding& saved = *saved_finding;
  const Reproducer& reproducer = saved.reproducer;
  const Finding& finding = reproducer.finding;
  const diagnosis::Diagnosis& diagnosis = saved.diagnosis.value();
  std::string verdict = element("p", diagnosis.conclusion.text);
  for (const std::string& remark : diagnosis.conclusion.remarks) verdict += element("p", remark, "faint");
  if (cause) verdict += fmt::format("<p>See {}.</p>", link_to(*cause, findings[*cause].saved->reproducer.id()));

  std::string left = excerpt(finding.place, generated);
  if (diagnosis.smallest) left += excerpt(diagnosis.smallest->comparison.writer.place, generated);
  if (diagnosis.smallest) left += element("p", describe_writer(*diagnosis.smallest));
  if (!finding.stack.empty()) left += element("h4", "Stack") + element("pre", report::describe_stack(finding.stack));
  if (const std::string instances = report::describe_instances(saved.instances); !instances.empty())
    left += element("p", "In " + instances);
  const std::string values = report::describe_values(reproducer.input, kMostItems);
  left += element("h4", "Input") + element("pre", values.empty() ? "nothing is drawn" : values) +
          element("p", saved.input_path, "faint");

  std::string right = mismatch_section(diagnosis);
  std::string runs;
  for (const diagnosis::VariantSummary& row : diagnosis.table)
    runs += "<tr>" + element("td", row.name) + element("td", row.outcome, row.runs == 0 ? "faint" : "") + "</tr>\n";
  if (!runs.empty()) right += element("h4", "What is at fault") + "<table class=\"runs\">" + runs + "</table>";
  return fmt::format(
      "<article id=\"bug{}\"{}>{}{}<div class=\"verdict\">{}</div><div "
      "class=\"columns\"><div>{}</div><div>{}</div></div></article>\n",
      number, cause ? " class=\"explained\"" : "",
      element("h3", fmt::format("{} in {} ({})", reproducer.id(), reproducer.input.target, name_of(finding.device))),
      element("p", finding.message), verdict, left, right);
}

std::string_view style_of_cell(const report::BugRow& row, std::size_t column) {
  if (column + 1 == row.size()) return "values";
  if (report::kBugColumns.at(column) != "state") return "";
  return row[column] == "fixed" ? "good" : "bad";
}

std::string findings_section(const report::Results& results) {
  std::string details;
  const std::vector<report::GroupedFinding> findings = report::grouped_findings(results);
  const GeneratedTexts generated = results.coverage ? results.coverage->sources : GeneratedTexts();
  for (std::size_t number = 0; number < findings.size(); ++number)
    details += finding_section(findings, number, generated);
  const std::vector<report::BugRow> rows = report::bug_rows(results);
  if (rows.empty()) return "<h2>Findings</h2><p>The folder has none.</p>";
  std::string table = "<h2>Findings</h2><table class=\"bugs\"><tr>";
  for (const std::string_view column : report::kBugColumns) table += element("th", column);
  for (std::size_t number = 0; number < rows.size(); ++number) {
    const report::BugRow& row = rows[number];
    table +=
        "</tr>\n<tr>" + (number < findings.size() ? "<td>" + link_to(number, row[0]) + "</td>" : element("td", row[0]));
    for (std::size_t column = 1; column < row.size(); ++column)
      table += element("td", row[column], style_of_cell(row, column));
  }
  return table + "</tr></table>\n" + details;
}

std::string history_section(const std::map<std::string, History>& histories) {
  std::string html = histories.empty() ? "" : "<h2>The search</h2>";
  for (const auto& [target, history] : histories) {
    const double seconds = history.features.back().back().seconds;
    html += fmt::format("<h3>{} {}</h3><div class=\"charts\">{}{}</div>\n", markup_text(target),
                        element("small", count_of(history.cases, "case")),
                        line_chart("coverage, in features", history.features, seconds),
                        line_chart("cases a second", history.rates, seconds));
  }
  return html;
}

std::string mutation_section(const mutation::Scores& scores) {
  std::string html = scores.empty() ? "" : "<h2>Mutation score</h2>";
  for (const mutation::Score& score : scores) html += element("pre", describe(score));
  return html;
}

// A survivor is left out if its line has been edited since.
RowsBelow survivor_rows(const mutation::Scores& scores, const std::string& file,
                        const std::vector<std::string>& lines) {
  const auto without_spaces = [](std::string text) {
    std::erase_if(text, [](char letter) { return letter == ' ' || letter == '\t'; });
    return text;
  };
  RowsBelow rows;
  for (const mutation::Score& score : scores) {
    for (const mutation::Survivor& survivor : score.survivors) {
      const mutation::KernelMutant& mutant = survivor.mutant;
      if (fs::path(mutant.file).filename() != fs::path(file).filename() || mutant.line - 1 >= lines.size() ||
          without_spaces(lines[mutant.line - 1]) != without_spaces(mutant.text))
        continue;
      rows[mutant.line] += fmt::format("<tr class=\"survivor\"><td></td>{}</tr>\n",
                                       element("td", fmt::format("{} misses: {}", score.target, describe(survivor))));
    }
  }
  return rows;
}

std::string coverage_section(const std::optional<report::Coverage>& coverage, const mutation::Scores& scores) {
  if (!coverage) return {};
  std::string html =
      "<h2>Kernel source</h2><p>From a replay of the corpus and the findings: green lines ran, and red lines, marked "
      "with !, never ran.</p>";
  if (const std::string summary = summarize(*coverage); !summary.empty()) html += element("pre", summary);
  for (const auto& [file, lines] : report::lines_of_user(*coverage)) {
    const auto& marks = lines;
    const std::vector<std::string> source = lines_of(file, coverage->sources);
    const auto ran = std::count_if(lines.begin(), lines.end(), [](const auto& line) { return line.second; });
    html += fmt::format("<details{}><summary>{} <small>{} of {} ran</small></summary>{}</details>\n",
                        ran != 0 ? " open" : "", element("code", file), ran, count_of(lines.size(), "line"),
                        listing(
                            source, 1, SIZE_MAX,
                            [&](std::size_t line) {
                              const auto mark = marks.find(line);
                              if (mark == marks.end()) return "";
                              return mark->second ? "ran" : "missed";
                            },
                            survivor_rows(scores, file, source)));
  }
  return html;
}

std::string errors_section(const report::Results& results) {
  std::string html;
  for (const report::TargetResult& result : results.targets) {
    for (const std::string& error : result.errors)
      html += element("p", fmt::format("error: {}: {}", result.name, error), "bad");
    for (const Finding& warning : result.warnings)
      html += element("pre", report::describe_warning(warning, result.name));
    if (const std::string unchecked = report::summarize_unchecked(result); !unchecked.empty())
      html += element("pre", unchecked);
  }
  return html;
}

}  // namespace

std::string render_page(const std::string& title, const report::Results& results,
                        const std::map<std::string, History>& histories, const mutation::Scores& scores) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
{}<style>
{}</style></head>
<body>{}{}
{}{}{}{}</body></html>
)",
                     element("title", title), kStyle, element("h1", title), errors_section(results),
                     findings_section(results), history_section(histories), mutation_section(scores),
                     coverage_section(results.coverage, scores));
}

}  // namespace warpdiff::html
