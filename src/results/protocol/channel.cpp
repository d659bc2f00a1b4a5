// Messages travel as CBOR, each after its length.
#include "results/protocol/channel.hpp"

#include <nlohmann/json.hpp>
#include <sys/socket.h>
#include <unistd.h>

#include "input/format/file_format.hpp"
#include "results/commands/command_list_json.hpp"
#include "support/error.hpp"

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

namespace warpdiff {

namespace detail {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ElementType, scalar, components)
}  // namespace detail

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tolerance, abs, rel, ulps, nmse)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Place, file, line, text, key, callers)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StackFrame, module, offset, function, file, line)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Finding, kind, place, message, side, device, is_warning, is_in_global_memory, stack)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Reproducer, finding, input, original, stage, cases, reruns, repeats)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Suppressions, disabled, ids)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ToleranceUse, share, comparison)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CaseResult, input, findings, error, launches, discarded, adapted, silenced,
                                   tolerance_used, is_fatal)

namespace protocol {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Settings, device, sim_architecture, max_iterations, timeout_seconds, memory_limit,
                                   as_shipped, strict, unused_guides, suppressions, limits, schedule)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Budget, seconds, cases)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Statistics, cases, discarded, launches, seconds, silenced, tolerance_used)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Footprint, kernel, name, architecture, slots, why_incomplete)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KernelCoverage, name, file, line, is_library, may_have_run, why_not_collected, lines)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RecordingPlan, executor, wants_transcript, place_key, traced)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(VariableRecord, module, name, address, size, is_managed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ModuleRecord, ptx, fat_binary)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Transcript, commands, variables, modules, why_incomplete, has_pieces)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Writer, type, thread, place)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Origin, download, offset, stride)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ComparisonRecord, name, rule, has_failed, actual_type, expected_type, actual,
                                   expected, tolerance, bounds, wrong, knows_all_wrong, traced, writer, origin)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Recording, architecture, comparisons, block_sizes, other_source, transcript)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Task, target, path)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Job, command, settings, tasks, known, shrink_seconds, reports_features,
                                   reports_footprints, target, budget, seed, keep_going, worker, bulletin, skipped,
                                   suspects, may_batch, may_survive_crashes, footprints, plan)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Pace, has_run_seeds, is_unbatched, known_counts, suspect_failed_alone)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Event, type, text, statistics, reproducer, verdict, footprints, kernels, features,
                                   lacks_device_features, inputs, pace, recording)

namespace {

template <class Message>
std::optional<Message> parse(const std::optional<Bytes>& frame) try {
  return frame ? std::optional(nlohmann::json::from_cbor(*frame).get<Message>()) : std::nullopt;
} catch (const nlohmann::json::exception& failure) {
  throw Error("a message between warpdiff's processes is damaged: {}", failure.what());
}

}  // namespace

std::pair<Channel, Channel> Channel::make_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw Error("cannot create a socket pair: {}", std::strerror(errno));
  }
  return {Channel(Descriptor(ends[0])), Channel(Descriptor(ends[1]))};
}

void Channel::send(const Job& job) const { send_frame(nlohmann::json::to_cbor(job)); }
void Channel::send(const Event& event) const { send_frame(nlohmann::json::to_cbor(event)); }
std::optional<Job> Channel::receive_job() const { return parse<Job>(receive_frame()); }
std::optional<Event> Channel::receive_event() const { return parse<Event>(receive_frame()); }

void Channel::send_frame(ByteView frame) const {
  const auto length = std::bit_cast<std::array<std::uint8_t, 4>>(static_cast<std::uint32_t>(frame.size()));
  for (ByteView rest : {ByteView(length), frame}) {
    while (!rest.empty()) {
      const ssize_t sent = TEMP_FAILURE_RETRY(::send(descriptor(), rest.data(), rest.size(), MSG_NOSIGNAL));
      if (sent < 0) return;
      rest = rest.subspan(sent);
    }
  }
}

std::optional<Bytes> Channel::receive_frame() const {
  std::array<std::uint8_t, 4> length{};
  if (!socket_.read_exactly(length)) return std::nullopt;
  Bytes frame(std::bit_cast<std::uint32_t>(length));
  return socket_.read_exactly(frame) ? std::optional(std::move(frame)) : std::nullopt;
}

}  // namespace protocol
}  // namespace warpdiff
