#include "results/protocol/frames.hpp"

#include <nlohmann/json.hpp>

#include "input/format/file_format.hpp"
#include "results/commands/command_list_json.hpp"
#include "results/protocol/broadcast_log.hpp"
#include "results/protocol/messages.hpp"
#include "support/error.hpp"

// A variant is a pair of its index and its value. A struct without members needs no serializer of its own.
template <class... Types>
struct nlohmann::adl_serializer<std::variant<Types...>> {
  using Variant = std::variant<Types...>;

  static void to_json(json& to, const Variant& variant) {
    to = json::array({variant.index(), nullptr});
    std::visit([&](const auto& value) { write(to[1], value); }, variant);
  }

  static void from_json(const json& from, Variant& variant) {
    constexpr std::array kReaders{&read<Types>...};
    const auto index = from.at(0).get<std::size_t>();
    if (index >= kReaders.size()) throw warpdiff::Error("a message between warpdiff's processes has an unknown type");
    kReaders[index](from.at(1), variant);
  }

  template <class Type>
  static void write(json& to, const Type& value) {
    if constexpr (!std::is_empty_v<Type>) to = value;
  }

  template <class Type>
  static void read(const json& from, Variant& variant) {
    [[maybe_unused]] Type& value = variant.template emplace<Type>();
    if constexpr (!std::is_empty_v<Type>) from.get_to(value);
  }
};

template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& to, const std::optional<T>& value) { to = value ? json(*value) : json(); }
  static void from_json(const json& from, std::optional<T>& value) {
    value = from.is_null() ? std::nullopt : std::optional(from.get<T>());
  }
};

template <>
struct nlohmann::adl_serializer<warpdiff::input::Input> {
  static void to_json(json& to, const warpdiff::input::Input& input) {
    to = json::binary(warpdiff::input::encode(input));
  }
  static void from_json(const json& from, warpdiff::input::Input& input) {
    input = warpdiff::input::decode(from.get_binary());
  }
};

template <>
struct nlohmann::adl_serializer<warpdiff::Bytes> {
  static void to_json(json& to, const warpdiff::Bytes& bytes) { to = json::binary(bytes); }
  static void from_json(const json& from, warpdiff::Bytes& bytes) { bytes = from.get_binary(); }
};

template <>
struct nlohmann::adl_serializer<warpdiff::Extents> {
  static void to_json(json& to, const warpdiff::Extents& extents) { to = std::vector(extents.begin(), extents.end()); }
  static void from_json(const json& from, warpdiff::Extents& extents) {
    extents = from.get<std::vector<std::size_t>>();
  }
};

namespace warpdiff {

namespace detail {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ElementType, scalar, components)
}  // namespace detail

namespace input {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Seed::Packed, form, contents, origin)
}  // namespace input

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tolerance, abs, rel, ulps, nmse)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TensorLayout, shape, strides, offset)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PlacedTensor, begin, size, name, layout, ordered, element_size, gap_byte)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Instance, kernel, other_kernel, key)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Place, file, line, text, key, callers, instance, shared_key, other_file, other_line)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StackFrame, module, offset, function, file, line)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Finding, kind, place, message, side, device, is_warning, is_in_global_memory,
                                   is_between_commands, stack, sort, wrong_elements, more_instances, suppressed_by,
                                   is_beside_wrong_value)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Reproducer, finding, input, original, stage, cases, reruns, repeats)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PlaceSuppression, text, kind, file, line, kernel)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Suppressions, disabled, ids, places)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ToleranceUse, share, comparison)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Unchecked, reason, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(UncheckedCount, what, first_runs, reruns)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WeakComparison, name, bit, weakness)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Evidence, proven, weak, has_expectation, has_copied, is_checks_only)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CaseResult, input, findings, error, unchecked, launches, discarded, adaptation,
                                   silenced, tolerance_used, is_fatal, evidence)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Settings, device, sim_architecture, max_iterations, timeout_seconds, memory_limit,
                                   as_shipped, strict, unused_guides, suppressions, limits, schedule,
                                   sim_multiprocessors)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Budget, seconds, cases)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Statistics, cases, discarded, launches, seconds, silenced, tolerance_used, idle,
                                   evidence, unchecked)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GeneratedSource, name, text)

namespace protocol {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LoadedCode, ptx, sources)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TakenEdges, kernel, name, architecture, slots, why_incomplete, loaded_from, code)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KernelCoverage, name, file, line, is_library, may_have_run, why_not_collected, lines)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RecordingPlan, mode, wants_command_log, place_key, traced)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(VariableRecord, module, name, address, size, is_managed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ModuleRecord, ptx, fat_binary)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(HostFunctionAccess, call, address, stored)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CommandLog, commands, host_function_accesses, racing_loads, variables, modules,
                                   why_incomplete, has_pieces, needs_streams, tensors)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LastWriter, type, thread, place)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DownloadPosition, download, offset, stride, layout)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ComparisonRecord, name, rule, has_failed, actual_type, expected_type, actual,
                                   expected, shape, tolerance, bounds, wrong, knows_all_wrong, traced, writer, origin)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Recording, architecture, comparisons, block_sizes, other_source, may_overlap,
                                   command_log)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Task, target, path)

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FuzzJob, settings)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ReplayJob, settings, tasks, may_batch, reports_features, reports_edges)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ShrinkJob, settings, task, known, shrink_seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CoverageJob, architecture, kernels, lists_all_lines)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RecordJob, settings, task, plan)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunOnceJob, settings, target, seed, mode, reports_edges, expects_overlap,
                                   max_iterations, traces_operands, spares_shared_pages)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TrialJob, settings, target, mutant, paths, search, random_seed, lists_mutants,
                                   warms_up)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SearchPlan, target, budget, random_seed, keep_going, shrink_seconds, worker,
                                   broadcast_log, seed_paths, skipped, suspects, may_batch, may_survive_crashes)

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TargetList, names)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceOpened, device)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Note, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FindingSeen, finding)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ReproducerUpdate, reproducer)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CaseFinished, result)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CaseFeatures, features, lacks_device_features)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CaseDetails, numbers, shared_state, needs_shipped_code, suspected_read)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CaseRecorded, recording)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SearchProgress, statistics, corpus_features, known_counts, has_run_seeds,
                                   is_unbatched, suspect_failed_alone, unread_inputs)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SearchPaused, is_paused)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NewCoverage, input, features)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EdgeReport, kernels)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SourceCoverage, kernels, sources)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KernelMutant, key, file, line, last_line, text, function, kind, change, has_run)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KernelMutantList, mutants, equivalent)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TrialFinished, has_failed, last, inputs_passed, cases, tolerance_shares, has_planted,
                                   has_forked, most_steps, longest_seconds, peak_memory, keeps_device_state)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WholeProgramStatus, has_launched, is_silenced, unchecked)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunningKernelFile, path)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Failed, why)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RetryNeeded, cause, suspects, running_input)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KilledByCase, running_input, known_counts)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CutOff, inputs, running_path, seconds)

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CorpusEntry, path, features)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KnownFinding, id, shrinker)

template <class Message>
Bytes to_frame(const Message& message) {
  Bytes frame(sizeof(PayloadSize));
  nlohmann::json::to_cbor(nlohmann::json(message), frame);
  const auto size = static_cast<PayloadSize>(frame.size() - sizeof(PayloadSize));
  std::memcpy(frame.data(), &size, sizeof size);
  return frame;
}

template <class Message>
Message from_payload(ByteView payload) try {
  return nlohmann::json::from_cbor(payload.data(), payload.data() + payload.size()).get<Message>();
} catch (const nlohmann::json::exception& failure) {
  throw Error("a message between warpdiff's processes is damaged: {}", failure.what());
}

template Bytes to_frame(const Job&);
template Job from_payload(ByteView);
template Bytes to_frame(const SearchPlan&);
template SearchPlan from_payload(ByteView);
template Bytes to_frame(const Settings&);
template Settings from_payload(ByteView);
template Bytes to_frame(const Event&);
template Event from_payload(ByteView);
template Bytes to_frame(const Broadcast&);
template Broadcast from_payload(ByteView);

}  // namespace protocol
}  // namespace warpdiff
