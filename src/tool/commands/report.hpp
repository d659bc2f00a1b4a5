#pragma once

#include "tool/triage/triage.hpp"

namespace warpdiff::html {

struct ReportPaths {
  fs::path folder;  // an output folder
  fs::path page;    // empty for report.html in it
  fs::path lcov;    // empty for none
};

// Writes the HTML report. It replays the folder's findings and corpus, and changes neither.
void write_report(tool::CommandContext& context, const ReportPaths& paths, const triage::DebugProgram& debug_program);

}  // namespace warpdiff::html
