// Messages travel as CBOR, each after its length.
#include "protocol/channel.hpp"

#include <nlohmann/json.hpp>
#include <sys/socket.h>
#include <unistd.h>

#include "input/file_format.hpp"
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

namespace warpdiff {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Place, file, line, text, key)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Finding, kind, place, message, device, is_warning)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Reproducer, finding, input, original, stage, cases, reruns, repeats)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Suppressions, disabled, ids)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ToleranceUse, share, comparison)

namespace protocol {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Settings, device, sim_architecture, max_iterations, timeout_seconds, as_shipped,
                                   strict, unused_guides, suppressions)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Budget, seconds, cases)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Statistics, cases, discarded, launches, seconds, silenced, tolerance_used)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Footprint, kernel, name, architecture, slots, why_incomplete)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KernelCoverage, name, file, line, is_library, may_have_run, why_not_collected, lines)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Task, target, path)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Job, command, settings, tasks, known, shrink_seconds, target, budget, seed,
                                   keep_going, shares_corpus, corpus_folder, suspects_folder, footprints)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Verdict, input, findings, error, launches, discarded, adapted, silenced,
                                   tolerance_used, is_fatal)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Event, type, text, statistics, reproducer, verdict, footprints, kernels)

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
