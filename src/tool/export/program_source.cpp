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
using protocol::Rule;

// The last statements of `main`.
struct Ending {
  std::string code;
  std::set<std::size_t> downloads;  // the positions of the commands whose results it reads
  std::string explanation;
};

std::string tolerance_literal(const ComparisonRecord& record) {
  const Scalar scalar = record.actual_type.scalar;
  const unsigned fraction_bits = input::traits(scalar).fraction_bits;
  const int least_exponent =
      fraction_bits == 0 ? 0 : 1 - static_cast<int>(low_bits(input::width_of(scalar) - 2 - fraction_bits));
  const auto spelled = [](double number) { return number_literal(Scalar::f64, std::bit_cast<input::Bits>(number)); };
  const Tolerance& tolerance = record.tolerance;
  return fmt::format("{{/*abs*/ {}, /*rel*/ {}, /*ulps*/ {}, /*nmse*/ {}, {}, {}}}", spelled(tolerance.abs),
                     spelled(tolerance.rel), spelled(tolerance.ulps), spelled(tolerance.nmse), fraction_bits,
                     least_exponent);
}

// Empty if only the target itself can make the comparison.
std::optional<Ending> compare_with_oracle(ComparisonRecord record) {
  if (record.rule == Rule::text && record.actual.size() > record.expected.size()) record.expected.push_back(0);
  const input::Elements expected = record.expected_elements();
  const bool has_fitting_size = record.rule == Rule::text ? expected.count <= record.actual.size()
                                                          : expected.count == record.actual_elements().count;
  if (!record.origin || record.rule == Rule::targets_own || !has_fitting_size) return std::nullopt;

  const auto [scalar, width] = record.actual_type;
  const bool is_exact = record.rule == Rule::same_bits || record.rule == Rule::text;
  const bool in_hex = is_exact && !input::is_integer(scalar) && scalar != Scalar::boolean;
  const bool is_narrow = !is_exact && input::is_float(scalar) && input::size_of(scalar) < sizeof(float);
  std::string code = array_definition("expected", expected, in_hex);
  std::string more;
  if (record.rule == Rule::near) more = ",\n                     " + tolerance_literal(record);
  if (!record.bounds.empty()) {
    code +=
        array_definition("bounds", {{Scalar::f64, 1}, record.bounds.data(), record.bounds.size()}, /*in_hex=*/false);
    more += ", bounds";
  }
  const protocol::Origin& origin = *record.origin;
  code += fmt::format("  const auto actual = components<{}{}>({}, {}, {}, {}, {});\n",
                      type_name(in_hex ? as_bits(scalar) : scalar), is_narrow ? ", float" : "",
                      download_name(origin.download), origin.offset, origin.stride, expected.count, width);
  code += fmt::format("  return expect_{}({}, actual, expected, {}{});\n",
                      is_exact                    ? "equal"
                      : record.rule == Rule::near ? "near"
                                                  : "same_elements",
                      string_literal(printable(record.name)), width, more);
  return Ending{
      code, {origin.download}, "It exits with 1 if the result is not what the oracle expected, and with 0 if it is."};
}

Ending compare_with_recording(const protocol::Transcript& transcript) {
  Ending ending{
      "  bool is_same = true;\n",
      {},
      "The target judged the results in host code of its own, so this file can only compare them with those that\n"
      "failed there. It exits with 1 if they are the same, and with 2 if it cannot tell."};
  for (std::size_t index = 0; index < transcript.commands.size(); ++index) {
    const auto* download = std::get_if<Download>(&transcript.commands.all()[index]);
    if (download == nullptr || download->to.empty()) continue;
    const ByteView bytes = download->to;
    ending.downloads.insert(index);
    const Scalar word = bytes.size() % 4 == 0 ? Scalar::u32 : Scalar::u8;
    ending.code += array_definition(fmt::format("recorded{}", index),
                                    {{word, 1}, bytes.data(), bytes.size() / input::size_of(word)}, /*in_hex=*/true);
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

// Null if compute-sanitizer has no tool for it.
const char* sanitizer_tool_for(const Finding& finding) {
  switch (finding.kind) {
    case Kind::out_of_bounds: return "memcheck";
    case Kind::uninitialized_read: return finding.is_in_global_memory ? "initcheck" : nullptr;
    case Kind::data_race: return finding.is_in_global_memory ? nullptr : "racecheck";  // it sees only shared memory
    case Kind::barrier_divergence: return "synccheck";
    default: return nullptr;
  }
}

std::string run_command_for(const Reproducer& reproducer, const std::string& file_name) {
  const std::uint64_t schedule = reproducer.input.schedule;
  return fmt::format("warpdiff run {}{}{}", shell_word(file_name), reproducer.finding.is_warning ? " --strict" : "",
                     schedule != 0 ? fmt::format(" --schedule {}", schedule) : "");
}

Ending leave_to_checker(const Finding& finding, const protocol::Transcript& transcript, const std::string& run) {
  const bool is_loud =
      ends_case(finding.kind) || finding.kind == Kind::misaligned_access || finding.kind == Kind::cuda_error;
  std::string advice = fmt::format("{}. This shows it on any machine:\n  {}",
                                   is_loud ? "A GPU reports this fault unless its compiler has removed it"
                                           : "Hardware may pass this fault in silence",
                                   run);
  if (const char* tool = sanitizer_tool_for(finding))
    advice += fmt::format("\nOn a GPU, the checker for it is:\n  compute-sanitizer --tool {} ./reproducer", tool);
  if (finding.kind == Kind::out_of_bounds && transcript.has_pieces)
    advice +=
        "\nIf the access stays within a pool's allocation, only warpdiff replay shows it, since only the target knows "
        "the pieces.";
  const std::string loud = finding.kind == Kind::hang ? "It exits with 1 if a kernel is still running after 20 s."
                                                      : "It exits with 1 on the error that CUDA reports.";
  return {fmt::format("  std::puts({});\n  return 2;\n",
                      string_literal("CANNOT TELL: no CUDA call failed. " + advice, "            ")),
          {},
          is_loud ? loud : "It exits with 1 if CUDA reports an error, and otherwise with 2.\n" + advice};
}

}  // namespace

std::string program_source(const Reproducer& reproducer, const protocol::Recording& recording,
                           const std::string& file_name) {
  const Finding& finding = reproducer.finding;
  const protocol::Transcript& transcript = recording.transcript;
  std::optional<Ending> ending;
  if (!recording.comparisons.empty() && recording.comparisons.back().has_failed)
    ending = compare_with_oracle(recording.comparisons.back());
  if (!ending)
    ending = finding.kind == Kind::mismatch
                 ? compare_with_recording(transcript)
                 : leave_to_checker(finding, transcript, run_command_for(reproducer, file_name));

  std::string declarations;
  std::string loads;
  std::string modules;
  bool has_cubins = false;
  for (std::size_t index = 0; index < transcript.modules.size(); ++index) {
    const protocol::ModuleRecord& module = transcript.modules[index];
    declarations += fmt::format("extern const char ptx{}[];\n", index);
    modules += fmt::format("\nconst char ptx{}[] = {};\n", index, raw_literal(module.ptx));
    if (module.fat_binary.empty()) {
      loads += fmt::format("  const cudaLibrary_t module{0} = load(ptx{0});\n", index);
      continue;
    }
    has_cubins = true;
    declarations += fmt::format("extern const char shipped{}[];\n", index);
    modules += fmt::format("\nalignas(8) const char shipped{}[] =\n    {};\n", index,
                           string_literal(as_text(module.fat_binary), "    "));
    loads += fmt::format("  const cudaLibrary_t module{0} = load(argc > 1 ? ptx{0} : shipped{0});\n", index);
  }
  if (finding.kind == Kind::hang) loads += "  give_up_after(20);\n";
  const std::string main_function = fmt::format(
      "int main({}) {{\n{}\n{}{}}}\n", has_cubins ? "int argc, char**" : "", loads,
      statements_for(transcript, reproducer.input, ending->downloads, finding.kind != Kind::uninitialized_read),
      ending->code);
  const std::string heading = fmt::format(
      "{}\nThis program repeats that case's copies and launches. It needs CUDA 12.8 or later, and nothing else:\n"
      "  nvcc {} -o reproducer && ./reproducer\n{}\n{}{}",
      report::describe(reproducer, {}, {}), shell_word(file_name), ending->explanation,
      reproducer.input.schedule != 0
          ? fmt::format("It needs an order of warps that a GPU may not take. This takes it:\n  {}\n",
                        run_command_for(reproducer, file_name))
          : "",
      has_cubins ? "Only the shipped machine code showed the failure, so that is what runs. With any argument, the "
                   "driver\ncompiles the PTX anew.\n"
                 : "");
  return fmt::format("{}\n{}\n// The kernels are at the end of the file.\n{}\n{}{}", comment(heading),
                     support_code_for(main_function), declarations, main_function, modules);
}

}  // namespace warpdiff::exporting
