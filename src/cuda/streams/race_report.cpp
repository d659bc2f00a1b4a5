#include "cuda/streams/race_report.hpp"

#include <fmt/format.h>

#include "devices/faults.hpp"
#include "devices/heartbeat.hpp"
#include "devices/tensors.hpp"
#include "results/findings/source_place.hpp"

namespace warpdiff::cuda_api {
namespace {

using StreamType = StreamLabel::Type;

std::string name_of(StreamLabel label) {
  switch (label.type) {
    case StreamType::legacy: return "the default stream";
    case StreamType::of_case: return "t.stream()";
    case StreamType::of_thread: return fmt::format("the per-thread default stream of thread {}", label.number);
    case StreamType::blocking: return fmt::format("stream {}", label.number);
    case StreamType::non_blocking: return fmt::format("non-blocking stream {}", label.number);
    case StreamType::none: break;
  }
  return "the host";
}

// The innermost line of the user's code, or a place without a file.
Place line_of(const CallSite& site) {
  if (site == nullptr) return {};
  const Heartbeat::Pause pause;  // a symbolizer may take seconds to start
  return user_line_of(*site);
}

// "cudaMemcpyAsync on stream 1 at scan.cu:12"
std::string describe(const Operation& operation) {
  const Place line = line_of(operation.site);
  return fmt::format("{} {} {}{}",
                     operation.type == Operation::Type::launch ? warpdiff::describe(operation.launch) : operation.call,
                     operation.graph_launch != 0 ? "in a graph on" : "on", name_of(operation.label),
                     line.file.empty() ? "" : " at " + describe_position(line));
}

std::string_view verb_of(const Use& use) {
  if (use.operation->type == Operation::Type::allocation) return "allocates";
  if (use.operation->type == Operation::Type::release) return "frees";
  return use.touch.changes_value() ? "writes" : "reads";
}

std::string kernel_line_of(const Use& use) {
  const Place* place = use.touch.place;
  if (place != nullptr && use.operation->type != Operation::Type::launch) return " as its operand " + place->text;
  return place != nullptr && !place->file.empty() ? " in " + describe_position(*place) : "";
}

std::string describe_memory(const devices::CaseState& state, Address address) {
  const Extent* allocation = state.allocations.containing(address, 1);
  for (auto freed = state.freed.rbegin(); allocation == nullptr && freed != state.freed.rend(); ++freed) {
    if (freed->contains(address, 1)) allocation = &*freed;
  }
  if (allocation == nullptr) return "a module's variable";
  return allocation->describe(address) + devices::describe_in_tensor(state, *allocation, address);
}

// Why a command that a synchronous call issued may be unfinished, or nothing.
std::string_view note_on(const Operation& earlier) {
  return earlier.is_synchronous_call ? ". That call may return before its work on the device is finished" : "";
}

std::string missing_wait(const Operation& earlier, const Operation& later) {
  const StreamType first = earlier.label.type;
  const StreamType second = later.label.type;
  if (later.graph_launch != 0 && later.graph_launch == earlier.graph_launch) {
    if (earlier.stamp.stream == later.stamp.stream) {
      return "a programmatic edge lets the second kernel start early, and it has not called "
             "cudaGridDependencySynchronize() by then";
    }
    return "they are nodes of one graph, and no path of edges leads from one to the other: add an edge, or during the "
           "capture call cudaEventRecord after the first and cudaStreamWaitEvent before the second";
  }
  if (earlier.stamp.stream == later.stamp.stream) {
    return "the second kernel may start early, since it is launched with programmatic stream serialization, and has "
           "not "
           "called cudaGridDependencySynchronize() by then";
  }
  if (second == StreamType::none)
    return "cudaFree does not wait for the users of memory from cudaMallocAsync: wait for them, or call cudaFreeAsync";
  if (std::string_view(later.call) == "download") {
    return fmt::format(
        "nothing joins {} to the caller's stream: record an event after its work, and make the caller's "
        "stream wait for that with cudaStreamWaitEvent",
        name_of(earlier.label));
  }
  const bool has_legacy = first == StreamType::legacy || second == StreamType::legacy;
  const bool has_case_stream = first == StreamType::of_case || second == StreamType::of_case;
  return fmt::format(
      "{} does not wait for {}{}: put both on one stream, or call cudaEventRecord after the first and "
      "cudaStreamWaitEvent before the second{}",
      name_of(later.label), name_of(earlier.label),
      has_legacy && has_case_stream ? ", since t.stream() is non-blocking" : "", note_on(earlier));
}

// `places` are the lines to show, the best first.
Finding race_at(std::initializer_list<Place> places, const Place& identity, std::string message) {
  const auto* known = std::find_if(places.begin(), places.end(), [](const Place& one) { return !one.file.empty(); });
  return {.kind = Kind::data_race,
          .place = identified_as(known != places.end() ? *known : *std::prev(places.end()), identity),
          .message = std::move(message),
          .side = Side::host,
          .is_in_global_memory = true,
          .is_between_commands = true};
}

Place kernel_place_of(const Use& use) { return use.touch.place != nullptr ? *use.touch.place : Place(); }

Place named_place_of(const Operation& operation) {
  return operation.type == Operation::Type::launch ? devices::kernel_place(*operation.launch.kernel)
                                                   : named_place(operation.call);
}

}  // namespace

void report_race(devices::CaseState& state, const Use& earlier, const Use& later, Address address) {
  const Operation& first = *earlier.operation;
  const Operation& second = *later.operation;
  const Place identity = labelled(joint_place(named_place_of(first), named_place_of(second)), "two commands");
  if (state.result.has(Kind::data_race, identity)) return;
  std::string message =
      fmt::format("{} {} {}{}, and races with {}, which {} it{}; {}", describe(second), verb_of(later),
                  describe_memory(state, address), kernel_line_of(later), describe(first), verb_of(earlier),
                  kernel_line_of(earlier), missing_wait(first, second));
  // The wait belongs in the kernel if that starts early, and else before the second call. A comparison is not at fault.
  const bool starts_early = first.stamp.stream == second.stamp.stream;
  const Operation& at_fault = std::string_view(second.call) == "download" ? first : second;
  Finding race = race_at({starts_early ? kernel_place_of(later) : Place(), line_of(at_fault.site),
                          kernel_place_of(later), kernel_place_of(earlier), named_place_of(at_fault)},
                         identity, std::move(message));
  if (starts_early) race.side = Side::kernel;
  state.report(std::move(race));
}

bool report_race(devices::CaseState& state, const Use& unfinished, const HostAccess& access) {
  const Operation& command = *unfinished.operation;
  const Place identity = labelled(named_place_of(command), "a command and the host");
  if (state.result.has(Kind::data_race, identity)) return false;
  const Place line = line_of(access.site);
  const bool is_host_function = access.function.clock != nullptr;
  const std::string wait =
      is_host_function
          ? fmt::format("the host function's stream does not wait for {}", name_of(command.label))
          : fmt::format("the host has not waited for that: call cudaStreamSynchronize or cudaEventSynchronize first{}",
                        note_on(command));
  std::string message =
      fmt::format("{} {} {}{}, and races with {}, which {} it{}; {}", is_host_function ? "a host function" : "the host",
                  access.writes ? "writes" : "reads", describe_memory(state, access.address),
                  line.file.empty() ? "" : " at " + describe_position(line), describe(command), verb_of(unfinished),
                  kernel_line_of(unfinished), wait);
  state.report(race_at({line, line_of(command.site), kernel_place_of(unfinished), named_place_of(command)}, identity,
                       std::move(message)));
  return true;
}

}  // namespace warpdiff::cuda_api
