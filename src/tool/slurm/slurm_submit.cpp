// Submits a campaign to Slurm: an array job whose tasks search, and a job that reports when they have all ended.
#include <algorithm>
#include <cmath>
#include <random>

#include "support/process.hpp"
#include "support/text.hpp"
#include "tool/slurm/slurm.hpp"
#include "tool/workspace/python_program.hpp"

namespace warpdiff::tool {
namespace {

using Words = std::vector<std::string>;

void require_usable(const CommandContext& command, const FuzzOptions& options, const Words& sbatch_flags) {
  if (!options.budget.seconds || options.budget.cases)
    throw Error("a Slurm job has a time limit, so its budget must be --time, and not --cases");
  options.require_corpus_folder();
  if (fs::absolute(command.options().out).string().find('\\') != std::string::npos)
    throw Error("Slurm cannot name logs in a folder whose path has a backslash: give another --out");
  for (const std::string& flag : sbatch_flags) {
    const std::string name = flag.substr(0, flag.starts_with("--") ? flag.find('=') : 2);
    for (const std::string_view own : {"--array", "-a", "--output", "-o", "--chdir", "-D", "--wait", "-W", "--wrap"}) {
      if (name == own) throw Error("sbatch's {} cannot be given: warpdiff arranges the jobs itself", name);
    }
  }
}

fs::path new_submission_folder(const fs::path& out) {
  make_folder(out / "slurm");
  for (unsigned number = 1;; ++number) {
    fs::path folder = out / "slurm" / std::to_string(number);
    if (fs::create_directory(folder)) return folder;
  }
}

// A job's time limit. It leaves room for seed inputs, shrinking and start-up, which do not count towards the budget.
std::uint64_t minutes_for(std::size_t targets, double search_seconds, double shrink_seconds) {
  constexpr double kSpareSeconds = 600;
  constexpr double kMostMinutes = 365 * 24 * 60;
  const double seconds = static_cast<double>(targets) * (1.1 * search_seconds + 2 * shrink_seconds) + kSpareSeconds;
  return static_cast<std::uint64_t>(std::min(std::ceil(seconds / 60), kMostMinutes));
}

fs::path write_script(const fs::path& folder, const fs::path& program, const std::string& part, const Words& words) {
  std::string script = "#!/bin/bash\n";
  // A site may pass no environment to jobs.
  std::vector<const char*> variables{"WARPDIFF_TARGET", "WARPDIFF_DEVICE"};
  for (const LimitTraits& limit : kLimitTraits) variables.push_back(limit.variable);
  for (const char* name : variables) script += fmt::format("export {}={}\n", name, shell_word(environment(name)));
  if (is_python_program(program)) {
    script += fmt::format("export WARPDIFF_PYTHON={}\n", shell_word(find_python().string()));
    script += fmt::format("export PYTHONPATH={}\n", shell_word(environment("PYTHONPATH")));
  }
  script += "exec " + shell_word(fs::absolute(folder / "warpdiff").string());
  for (const std::string& word : words) script += ' ' + shell_word(word);
  script += fmt::format(" --job-part {} --job-folder {}\n", part, shell_word(folder.string()));
  fs::path file = fs::absolute(folder / (part + ".sh"));
  write_file(file, as_bytes(script));
  return file;
}

std::string output_flag(const fs::path& folder, std::string_view pattern) {
  std::string flag = "--output=";
  for (const char letter : fs::absolute(folder).string()) flag += letter == '%' ? "%%" : std::string(1, letter);
  return fmt::format("{}/{}", flag, pattern);
}

// Slurm refuses --cpus-per-task beside --cpus-per-gpu. sbatch takes any unambiguous start of a flag's name.
Words cpu_flags(unsigned jobs, const Words& sbatch_flags) {
  const auto counts_by_gpu = [](const std::string& flag) { return flag.starts_with("--cpus-per-g"); };
  if (std::any_of(sbatch_flags.begin(), sbatch_flags.end(), counts_by_gpu) ||
      !environment("SBATCH_CPUS_PER_GPU").empty())
    return {};
  return {fmt::format("--cpus-per-task={}", jobs)};
}

// Returns the job's id. If a flag is given twice, sbatch takes the later one.
std::string sbatch(std::initializer_list<Words> flags) {
  Words command{"sbatch", "--parsable"};
  for (const Words& words : flags) command.insert(command.end(), words.begin(), words.end());
  const Captured ran = run_captured(command, {.standard_error = StandardError::inherited});
  if (!ran.end.succeeded()) throw Error("the campaign was not submitted: sbatch {}", ran.end.describe());
  std::string_view id = trim(ran.output);
  id = id.substr(id.rfind('\n') + 1);  // the last line, since a site may print a banner first
  return std::to_string(whole_number(id.substr(0, id.find(';')), "the job id that sbatch printed"));
}

}  // namespace

void submit_to_slurm(CommandContext& command, const FuzzOptions& fuzz_options, SlurmOptions slurm, Words words,
                     const Words& sbatch_flags) {
  require_usable(command, fuzz_options, sbatch_flags);
  const Options& options = command.options();
  const std::uint64_t minutes = minutes_for(command.program().select(options.targets).size(),
                                            *fuzz_options.budget.seconds, options.shrink_seconds);
  const Words defaults{"--requeue", "--open-mode=append", "--ntasks=1", fmt::format("--time={}", minutes)};
  if (!fuzz_options.seed) words.push_back(fmt::format("--seed={}", std::random_device()()));

  slurm.folder = new_submission_folder(options.out);
  const std::string& program = command.program().name();
  std::string array;
  std::string report;
  try {
    // The jobs run copies, since they may wait for hours, and the user may rebuild the originals meanwhile.
    fs::copy_file("/proc/self/exe", slurm.folder / "warpdiff");
    // A Python file stays where it is, with the files that it imports.
    if (!is_python_program(program)) fs::copy_file(command.program().executable().contents(), slurm.program());
    array = sbatch({defaults,
                    {"--job-name=warpdiff"},
                    cpu_flags(fuzz_options.jobs, sbatch_flags),
                    sbatch_flags,
                    {fmt::format("--array=0-{}", slurm.tasks - 1), output_flag(slurm.folder, "task-%a.log"),
                     write_script(slurm.folder, program, "search", words)}});
    report = sbatch({defaults,
                     {"--job-name=warpdiff-report"},
                     sbatch_flags,
                     {"--dependency=afterany:" + array, output_flag(slurm.folder, "report.log"),
                      write_script(slurm.folder, program, "report", words)}});
  } catch (const std::exception&) {
    if (!array.empty()) run_command({"scancel", array});
    std::error_code ignored;
    fs::remove_all(slurm.folder, ignored);
    throw;
  }

  command.print(fmt::format("submitted job {} with {}, and job {} to report\n  results: {}\n  cancel: scancel {}\n",
                            array, count_of(slurm.tasks, "task"), report,
                            printable((slurm.folder / "report.log").string()), array));
  if (options.json) {
    fmt::print("{{\"format\": 1, \"submission\": {}, \"array_job\": {}, \"report_job\": {}}}\n",
               slurm.folder.filename().string(), array, report);
  }
}

}  // namespace warpdiff::tool
