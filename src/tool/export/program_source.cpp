#include "tool/export/program_source.hpp"

#include "results/report/text_report.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"
#include "tool/export/literals.hpp"
#include "tool/export/statements.hpp"
#include "tool/export/support_code.hpp"

namespace warpdiff::exporting {
namespace {

using input::Scalar;
using protocol::ComparisonRecord;
using protocol::ComparisonRule;

constexpr int kSecondsUntilHang = 20;

// The last statements of `main`, which decide the exit status.
struct Ending {
  std::string code;
  std::set<std::size_t> downloads;       // the positions of the Download commands whose bytes the code reads
  std::string explanation;               // of the exit status, for the comment that opens the file
  const PlacedTensor* tensor = nullptr;  // the code reads its whole allocation, as `storage`
};

// An initialiser for the exported program's `Tolerance`.
std::string tolerance_literal(const ComparisonRecord& record) {
  const Scalar scalar = record.actual_type.scalar;
  const unsigned fraction_bits = input::traits(scalar).fraction_bits;
  const int least_exponent =
      fraction_bits == 0 ? 0 : 1 - static_cast<int>(low_bits(input::width_of(scalar) - 2 - fraction_bits));
  const auto literal = [](double number) { return number_literal(Scalar::f64, std::bit_cast<input::Bits>(number)); };
  const Tolerance& tolerance = record.tolerance;
  return fmt::format("{{/*abs*/ {}, /*rel*/ {}, /*ulps*/ {}, /*nmse*/ {}, {}, {}}}", literal(tolerance.abs),
                     literal(tolerance.rel), literal(tolerance.ulps), literal(tolerance.nmse), fraction_bits,
                     least_exponent);
}

// The exported program's function for that rule.
std::string_view comparison_function(ComparisonRule rule) {
  if (rule == ComparisonRule::near) return "expect_near";
  if (rule == ComparisonRule::same_elements) return "expect_same_elements";
  return "expect_equal";
}

// Repeats a comparison. Returns nothing if only the target's own code can make that comparison. With
// `goes_on_if_right`, `main` returns only if the comparison fails.
std::optional<Ending> compare_with_oracle(ComparisonRecord record, bool goes_on_if_right) {
  if (record.rule == ComparisonRule::text && record.actual.size() > record.expected.size())
    record.expected.push_back(0);
  const input::Elements expected = record.expected_elements();
  const bool has_fitting_size = record.rule == ComparisonRule::text ? expected.count <= record.actual.size()
                                                                    : expected.count == record.actual_elements().count;
  if (!record.origin || record.rule == ComparisonRule::targets_own || !has_fitting_size) return std::nullopt;

  const auto [scalar, width] = record.actual_type;
  const bool is_exact = record.rule == ComparisonRule::same_bits || record.rule == ComparisonRule::text;
  const bool in_hex = is_exact && !input::is_integer(scalar) && scalar != Scalar::boolean;
  const bool converts_to_float = !is_exact && is_narrow_float(scalar);
  std::string code = array_definition("expected", expected, in_hex);
  std::string more_arguments;
  if (record.rule == ComparisonRule::near) more_arguments = ",\n                     " + tolerance_literal(record);
  if (!record.bounds.empty()) {
    const input::Elements bounds{.type = {Scalar::f64, 1}, .data = record.bounds.data(), .count = record.bounds.size()};
    code += array_definition("bounds", bounds, /*in_hex=*/false);
    more_arguments += ", bounds";
  }
  const protocol::DownloadPosition& origin = *record.origin;
  std::string bytes = download_name(origin.download);
  if (origin.layout) {
    code += fmt::format(
        "  const Layout layout = {0};\n"
        "  Bytes elements;\n"
        "  for (size_t index = 0; index < {1}; ++index) {{\n"
        "    const auto element = {2}.begin() + {3} + position_in(layout, index) * {4};\n"
        "    elements.insert(elements.end(), element, element + {4});\n"
        "  }}\n",
        layout_literal(*origin.layout), expected.count, bytes, origin.offset, origin.stride);
    bytes = "elements";
  }
  if (record.shape.rank() > 1 && record.rule != ComparisonRule::same_elements)
    code += fmt::format("  compared_shape = {};\n", extents_literal(record.shape));
  code += fmt::format("  const auto actual = components<{}{}>({}, {}, {}, {}, {});\n",
                      type_name(in_hex ? as_bits(scalar) : scalar), converts_to_float ? ", float" : "", bytes,
                      origin.layout ? 0 : origin.offset, origin.stride, expected.count, width);
  const std::string call = fmt::format("{}({}, actual, expected, {}{})", comparison_function(record.rule),
                                       string_literal(printable(record.name)), width, more_arguments);
  code += goes_on_if_right ? fmt::format("  if ({} != 0) return 1;\n", call) : fmt::format("  return {};\n", call);
  return Ending{.code = code,
                .downloads = {origin.download},
                .explanation = "It exits with 1 if the result is not what the oracle expected, and with 0 if it is."};
}

// Checks only that every download gives the bytes that it gave in the run that failed.
Ending compare_with_recording(const protocol::CommandLog& command_log) {
  Ending ending{.code = "  bool is_same = true;\n",
                .explanation =
                    "The target checks the results with its own host code, so this program can only compare them with "
                    "the results\n"
                    "that failed that check. It exits with 1 if they are the same, and with 2 if it cannot tell."};
  for (std::size_t index = 0; index < command_log.commands.size(); ++index) {
    const auto* download = command_log.commands.command_at<Download>(index);
    if (download == nullptr || download->to.empty()) continue;
    const ByteView bytes = download->to;
    ending.downloads.insert(index);
    const Scalar word = bytes.size() % 4 == 0 ? Scalar::u32 : Scalar::u8;
    const input::Elements words{.type = {word, 1}, .data = bytes.data(), .count = bytes.size() / input::size_of(word)};
    ending.code += array_definition(fmt::format("recorded{}", index), words, /*in_hex=*/true);
    ending.code += fmt::format("  is_same &= is_as_recorded({}, recorded{});\n", download_name(index), index);
  }
  if (ending.downloads.empty())
    throw Error("the comparison fails before anything is downloaded, so the fault is in host code: use --gtest");
  ending.code +=
      "  std::puts(is_same ? \"FAILED: the results are those that failed\" : \"CANNOT TELL: the results are not those "
      "that failed\");\n"
      "  return is_same ? 1 : 2;\n";
  return ending;
}

// Null if compute-sanitizer has no tool for such a finding.
const char* sanitizer_tool_for(const Finding& finding) {
  switch (finding.kind) {
    case Kind::out_of_bounds: return "memcheck";
    case Kind::uninitialized_read: return finding.is_in_global_memory ? "initcheck" : nullptr;
    case Kind::data_race: return finding.is_in_global_memory ? nullptr : "racecheck";  // it checks only shared memory
    case Kind::barrier_divergence: return "synccheck";
    default: return nullptr;
  }
}

// The command that runs the exported file on the simulator.
std::string run_command_for(const Reproducer& reproducer, const std::string& file_name) {
  const std::uint64_t schedule = reproducer.input.schedule;
  const std::uint32_t multiprocessors = reproducer.input.multiprocessors;
  return fmt::format("warpdiff run {}{}{}{}", shell_word(file_name), reproducer.finding.is_warning ? " --strict" : "",
                     schedule != 0 ? fmt::format(" --schedule {}", schedule) : "",
                     multiprocessors != 0 ? fmt::format(" --sim-multiprocessors {}", multiprocessors) : "");
}

// For a finding that is no mismatch. The program fails only if CUDA reports an error, and otherwise says which checker
// shows the fault.
Ending refer_to_checker(const Finding& finding, const protocol::CommandLog& command_log,
                        const std::string& run_command) {
  const bool cuda_reports_it =
      ends_case(finding.kind) || finding.kind == Kind::misaligned_access || finding.kind == Kind::cuda_error;
  std::string advice = fmt::format("{}. This command shows it on any machine:\n  {}",
                                   cuda_reports_it ? "A GPU reports this fault unless the compiler has removed it"
                                                   : "A GPU may not report this fault",
                                   run_command);
  if (const char* tool = sanitizer_tool_for(finding))
    advice += fmt::format("\nOn a GPU, the checker for it is:\n  compute-sanitizer --tool {} ./reproducer", tool);
  if (finding.kind == Kind::out_of_bounds && command_log.has_pieces)
    advice +=
        "\nIf the access stays within a pool's allocation, only warpdiff replay shows it, since only the target knows "
        "the bounds of the pool's pieces.";

  Ending ending{.code = fmt::format("  std::puts({});\n  return 2;\n",
                                    string_literal("CANNOT TELL: no CUDA call failed. " + advice, "            "))};
  if (!cuda_reports_it) {
    ending.explanation = "It exits with 1 if CUDA reports an error, and otherwise with 2.\n" + advice;
  } else if (finding.kind == Kind::hang) {
    ending.explanation = fmt::format("It exits with 1 if a kernel is still running after {} s.", kSecondsUntilHang);
  } else {
    ending.explanation = "It exits with 1 on the error that CUDA reports.";
  }
  return ending;
}

// For a race between commands, which a plain run shows only if it changes a result. A right result proves nothing.
Ending refer_to_simulator(const protocol::Recording& recording, const std::string& run_command) {
  const std::string advice = fmt::format(
      "A GPU does not report this race, and a run may give right results by lucky timing. Nor does "
      "compute-sanitizer's\n"
      "racecheck find it, since that checks only shared memory. This command shows it on any machine:\n  {}",
      run_command);
  std::optional<Ending> compared;
  for (auto record = recording.comparisons.rbegin(); record != recording.comparisons.rend() && !compared; ++record)
    compared = compare_with_oracle(*record, /*goes_on_if_right=*/true);
  Ending ending = compared.value_or(Ending());
  ending.code +=
      fmt::format("  std::puts({});\n  return 2;\n", string_literal("CANNOT TELL: " + advice, "            "));
  ending.explanation =
      fmt::format("It exits with 1 if {}, and otherwise with 2.\n{}",
                  compared ? "the result is not what the oracle expected" : "CUDA reports an error", advice);
  return ending;
}

// For a store into a gap of that tensor, which no checker outside warpdiff knows.
Ending check_gaps_of(const PlacedTensor& tensor) {
  const std::string code = fmt::format(
      "  const Layout layout = {0};\n"
      "  for (size_t index = 0; index < {1}; ++index)\n"
      "    std::memset(&storage[position_in(layout, index) * {2}], {3}, {2});\n"
      "  for (size_t byte = 0; byte < storage.size(); ++byte) {{\n"
      "    if (storage[byte] == {3}) continue;\n"
      "    std::printf(\"FAILED: a store changed %s+%zu, which is in a gap\\n\", {4}, byte);\n"
      "    return 1;\n"
      "  }}\n"
      "  std::puts(\"CANNOT TELL: the gaps are unchanged, but a store may have written the bytes that they held\");\n"
      "  return 2;\n",
      layout_literal(tensor.layout), tensor.layout.shape.count(), tensor.element_size, tensor.gap_byte,
      string_literal(printable(tensor.name)));
  return {.code = code,
          .explanation = "It exits with 1 if a gap of the tensor has changed, and otherwise with 2.",
          .tensor = &tensor};
}

Ending choose_ending(const Reproducer& reproducer, const protocol::Recording& recording, const std::string& file_name) {
  for (const PlacedTensor& tensor : recording.command_log.tensors) {
    if (tensor.gap_place().key == reproducer.finding.place.key) return check_gaps_of(tensor);
  }
  if (reproducer.finding.is_between_commands)
    return refer_to_simulator(recording, run_command_for(reproducer, file_name));
  if (!recording.comparisons.empty() && recording.comparisons.back().has_failed) {
    if (const std::optional<Ending> ending =
            compare_with_oracle(recording.comparisons.back(), /*goes_on_if_right=*/false))
      return *ending;
  }
  if (reproducer.finding.kind == Kind::mismatch) return compare_with_recording(recording.command_log);
  return refer_to_checker(reproducer.finding, recording.command_log, run_command_for(reproducer, file_name));
}

// The code that holds and loads the kernels.
struct ModuleCode {
  std::string declarations;  // before `main`
  std::string loads;         // at the start of `main`
  std::string definitions;   // at the end of the file
  bool has_cubins = false;
};

ModuleCode module_code_for(const protocol::CommandLog& command_log) {
  ModuleCode code;
  for (std::size_t index = 0; index < command_log.modules.size(); ++index) {
    const protocol::ModuleRecord& module = command_log.modules[index];
    code.declarations += fmt::format("extern const char ptx{}[];\n", index);
    code.definitions += fmt::format("\nconst char ptx{}[] = {};\n", index, raw_literal(module.ptx));
    if (module.fat_binary.empty()) {
      code.loads += fmt::format("  const cudaLibrary_t module{0} = load(ptx{0});\n", index);
      continue;
    }
    code.has_cubins = true;
    code.declarations += fmt::format("extern const char shipped{}[];\n", index);
    code.definitions += fmt::format("\nalignas(8) const char shipped{}[] =\n    {};\n", index,
                                    string_literal(as_text(module.fat_binary), "    "));
    code.loads += fmt::format("  const cudaLibrary_t module{0} = load(argc > 1 ? ptx{0} : shipped{0});\n", index);
  }
  return code;
}

// What a program with streams lacks of the host code. Without streams, that code cannot affect the order of commands.
std::string describe_missing_host_code(const protocol::CommandLog& command_log) {
  bool shares_memory = std::any_of(command_log.variables.begin(), command_log.variables.end(),
                                   std::mem_fn(&protocol::VariableRecord::is_managed));
  bool calls_host = false;
  for (std::size_t position = 0; position < command_log.commands.size(); ++position) {
    const auto* allocate = command_log.commands.command_at<Allocate>(position);
    shares_memory |= allocate != nullptr && allocate->kind != MemoryKind::device;
    const auto* step = std::get_if<StreamStep>(&command_log.commands.all()[position]);
    calls_host |= step != nullptr && std::holds_alternative<CallHost>(*step);
  }
  std::string text;
  if (shares_memory) {
    text +=
        "It repeats the host's stores to pinned and managed memory. It lacks the host's loads from there, such as a\n"
        "loop that polls, except those that race or whose values it compares.\n";
  }
  if (calls_host) text += "Each host function keeps its place on its stream and its stores, but not its code.\n";
  return text;
}

std::string opening_comment(const Reproducer& reproducer, const protocol::CommandLog& command_log,
                            const std::string& file_name, const Ending& ending, bool has_cubins) {
  std::string text = fmt::format(
      "{}\nThis program repeats that case's {}. It needs CUDA 12.8 or later, and nothing else:\n"
      "  nvcc {} -o reproducer && ./reproducer\n{}\n",
      report::describe(reproducer, {}, {}),
      command_log.needs_streams ? "copies, launches, streams and waits" : "copies and launches", shell_word(file_name),
      ending.explanation);
  if (command_log.needs_streams) text += describe_missing_host_code(command_log);
  if (reproducer.input.schedule != 0) {
    text += fmt::format(
        "The failure needs an order of warps, blocks or streams that a GPU may not choose. This command uses it:\n  "
        "{}\n",
        run_command_for(reproducer, file_name));
  }
  if (has_cubins) {
    text +=
        "Only the cubins that nvcc built showed the failure, so this program runs them. With any argument, it has\n"
        "the driver compile the PTX instead.\n";
  }
  return comment(text);
}

}  // namespace

std::string program_source(const Reproducer& reproducer, const protocol::Recording& recording, const Finding* race,
                           const std::string& file_name) {
  const Kind kind = reproducer.finding.kind;
  Ending ending = choose_ending(reproducer, recording, file_name);
  if (race != nullptr && !reproducer.finding.is_between_commands) {
    ending.explanation += fmt::format(
        "\nThe case also has a race between commands, so timing may decide what a GPU gives. This command shows it:\n  "
        "{}",
        run_command_for(reproducer, file_name));
  }
  const ModuleCode modules = module_code_for(recording.command_log);

  std::string body = modules.loads;
  if (kind == Kind::hang) body += fmt::format("  give_up_after({});\n", kSecondsUntilHang);
  body += '\n';
  body += statements_for(recording.command_log, reproducer.input,
                         {.kept_downloads = ending.downloads,
                          .fills_poison = kind != Kind::uninitialized_read,
                          .read_at_end = ending.tensor});
  body += ending.code;
  const std::string main_function =
      fmt::format("int main({}) {{\n{}}}\n", modules.has_cubins ? "int argc, char**" : "", body);

  return fmt::format("{}\n{}\n// The kernels are at the end of the file.\n{}\n{}{}",
                     opening_comment(reproducer, recording.command_log, file_name, ending, modules.has_cubins),
                     support_code_for(main_function), modules.declarations, main_function, modules.definitions);
}

}  // namespace warpdiff::exporting
