#include "campaign/output_folder.hpp"

#include "input/file_format.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace warpdiff::campaign {
namespace {

constexpr std::string_view kFormatLine = "warpdiff output folder, format 1";

}  // namespace

fs::path OutputFolder::corpus(const std::string& target) const { return subfolder(fs::path("corpus") / target); }

fs::path OutputFolder::log(const std::string& target) const { return subfolder("logs") / (target + ".log"); }

fs::path OutputFolder::input_path(const Reproducer& reproducer) const {
  return root_ / "findings" / reproducer.input.target / reproducer.id() / "input";
}

void OutputFolder::save(const Reproducer& reproducer, std::string_view report) const {
  const fs::path folder = subfolder(fs::path("findings") / reproducer.input.target / reproducer.id());
  if (reproducer.stage == Reproducer::Stage::found && fs::exists(folder / "input")) return;
  write_file(folder / "input", input::encode(reproducer.input));
  write_file(folder / "report.txt", as_bytes(report));
  if (!fs::exists(folder / "original")) write_file(folder / "original", input::encode(reproducer.original));
}

fs::path OutputFolder::subfolder(const fs::path& relative) const {
  const fs::path marker = root_ / ".warpdiff";
  std::error_code ignored;
  if (!fs::exists(marker, ignored)) {
    write_file(marker, as_bytes(std::string(kFormatLine) + '\n'));
  } else if (const Bytes line = read_file(marker); trim(as_text(line)) != kFormatLine) {
    throw Error("{} says {}, and this warpdiff knows only format 1", marker.string(), quote(trim(as_text(line))));
  }
  make_folder(root_ / relative);
  return root_ / relative;
}

}  // namespace warpdiff::campaign
