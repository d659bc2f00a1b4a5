// The streams and events of one case. Every command that host code puts on a stream passes through here.
//
// A device with real streams gets each command and each wait as it is. Any other device runs commands in the order
// issued, which is one order that CUDA allows. A Timeline then keeps what is really ordered, CommandRaces checks what
// is not, and LateWork holds back the few commands whose running early the host could notice in another way.
#pragma once

#include "cuda/session/command_observer.hpp"
#include "cuda/streams/host_access_guard.hpp"
#include "cuda/streams/late_work.hpp"
#include "devices/device.hpp"
#include "ptx/communication.hpp"

namespace warpdiff::devices {
class RealGraphs;
}

namespace warpdiff::cuda_api {

class Session;

// What the call that issues a command promises.
enum class Timing : std::uint8_t {
  asynchronous,  // the Async form of a call, or a launch
  synchronous,   // cudaMemcpy or cudaMemset, which wait for some kinds of memory
  in_graph,      // it never waits, and uses even pageable memory until it has run
};

// The launch of a graph that a command is a node of.
struct GraphLaunch {
  std::uint32_t number = 0;  // counts the case's launches from 1; 0 for a command outside a graph
  StreamId stream{};
};

// How a command is issued.
struct Issue {
  const char* call = "";  // as the user wrote it
  StreamId stream = kLegacyStream;
  Timing timing = Timing::asynchronous;
  CallSite site;  // if it is null, the caller's stack is taken
  GraphLaunch graph_launch;
};

// Set while this thread runs a host function of the user's, which may make no CUDA call.
__attribute__((tls_model("initial-exec"))) inline thread_local constinit bool is_in_host_function = false;
// The last error there, since CUDA runs host functions on a thread of its own.
inline thread_local constinit cudaError_t last_error_in_host_function = cudaSuccess;

// Runs a host function of the user's, with `is_in_host_function` set.
void run_host_function(const std::function<void()>& function);

inline cudaError_t refuse_in_host_function() {
  last_error_in_host_function = cudaErrorNotPermitted;
  return cudaErrorNotPermitted;
}

// For a call that runs after the program has been given its status. Throws an Error unless `status` is 0.
void require_library_success(const devices::LibraryCall& call, int status);

class Streams {
 public:
  // `observer` may be null.
  Streams(Session& session, devices::Device& device, CommandObserver* observer);
  ~Streams();

  // For a process that is to run a case whose work has overlapped in another. See CaseResult::has_hidden_overlap.
  static void expect_overlap_from_start();

  void begin_case();
  // Waits for all work. Host functions that have not started are dropped if their data may be gone.
  void end_case(bool ran_to_end) {
    if (is_untracked_) return device_.wait();
    end_tracked_case(ran_to_end);
  }

  // Handles. A `find` gives nothing if the handle is invalid, and reports a finding if it was destroyed.

  std::optional<StreamId> find(const char* call, cudaStream_t handle) {
    if (handle == nullptr) return kLegacyStream;
    return case_stream_ && handle == case_handle_ ? case_stream_ : find_other(call, handle);
  }
  std::optional<EventId> find(const char* call, cudaEvent_t handle);
  cudaStream_t create_stream(unsigned flags, int priority);
  cudaEvent_t create_event(unsigned flags);
  // These return false if the handle is invalid.
  bool destroy(const char* call, cudaStream_t handle);
  bool destroy(const char* call, cudaEvent_t handle);
  // Destroys the streams and events that the case has made or used.
  void destroy_all(const char* call);

  cudaStream_t case_stream();  // t.stream()
  std::optional<StreamId> case_stream_if_used() const { return case_stream_; }
  // Whether the case uses a handle that NVIDIA's runtime and driver do not know.
  bool has_made_up_handle() const;

  // A non-blocking stream and an event that no handle stands for, with which to order the nodes of a graph.
  StreamId open_branch();
  EventId add_event();

  bool is_blocking(StreamId stream) const;

  // Null unless the device runs graphs as they are. An observer must see their commands, so with one it is null too.
  devices::RealGraphs* real_graphs() const;
  // For the event nodes of a real graph that is about to be launched.
  RecordEvent record_in_real_graph(EventId event);
  WaitForEvent wait_in_real_graph(EventId event);

  // Commands. Allocate and Free have functions of their own.

  template <class AnyCommand>
  void submit(const Issue& issue, const AnyCommand& command) {
    if (is_untracked_ && (busy_ == kHost || busy_ == issue.stream)) [[likely]] {
      busy_ = issue.stream;
      device_.submit(command);
    } else {
      submit_tracked(issue, command);
    }
  }
  // Before a launch that may start early.
  void expect_overlap();
  // For memory that has been allocated, and that other streams may use only once they have waited for this one.
  void order_allocation(const Issue& issue, const Extent& allocation);
  // `forget_allocation` runs once the device has got the Free. On kHost, the memory is freed at once, with no wait.
  void order_free(const Issue& issue, const Free& free, const std::function<void()>& forget_allocation);
  // As those two, for the memory of a graph, which the device keeps. `change` runs in the order of the stream.
  void order_graph_memory(const Issue& issue, Operation::Type type, const Extent& memory, std::function<void()> change);
  void call_host(const Issue& issue, std::function<void()> function);
  // Returns the status of the real library, or 0 if that has not been called by now.
  int call_library(const Issue& issue, const std::shared_ptr<const devices::LibraryCall>& call);
  // Work that touches no memory, and only takes its place on the stream, such as a prefetch.
  void add_empty_command(StreamId stream);

  // Whether the caller may now do a command of that stream through the driver's default stream. The work before it is
  // then done, as far as that requires.
  bool may_use_driver(const Issue& issue);

  // Waits.

  void record(EventId event, StreamId stream);
  // `waiter` may be kHost. Waiting for an event that the case has not recorded does nothing.
  void wait(StreamId waiter, EventId event);
  // As for cudaStreamSynchronize and cudaDeviceSynchronize. These two and `wait` follow RunOptions::defers_waits.
  void synchronize(StreamId stream);
  void synchronize_device_for_program();
  // The device has always finished when this returns.
  void synchronize_device();
  // The wait that a synchronous call implies. Unlike `synchronize`, it does not park a case of a batch.
  void finish(StreamId stream) {
    if (!is_untracked_) return finish_tracked(stream);
    if (busy_ == stream) busy_ = kHost;
  }
  // Likewise for all that a new command of the stream would wait for.
  void finish_earlier_work(StreamId stream) {
    if (!is_untracked_ && stream != kLegacyStream) add_empty_command(stream);
    finish(stream);
  }
  void finish_case_stream() {
    if (case_stream_) finish(*case_stream_);
  }
  // Before an exception leaves the target: runs the host functions while their data is still there.
  void finish_before_unwinding();

  // Queries. A true answer counts as a wait.
  bool is_finished(StreamId stream);
  bool is_finished(EventId event);
  // Whether the device has yet to get some of the commands that were issued. This is no wait.
  bool has_queued_work() const;

  // Memory.

  // For each new allocation that the host can access.
  void add_host_memory(const devices::Allocation& allocation);
  // For an allocation that has been freed.
  void forget(const Extent& allocation);
  // Reports the host's accesses so far that race with commands. Each command and wait does this first.
  void check_host_accesses();
  // While the result exists, warpdiff's own code may access pinned and managed memory.
  HostAccessGuard::OpenPages open_pages() const;

  bool checks_races() const { return checks_races_; }
  // The caller's stack, or just the line of that call. Null unless a report of a race could use it.
  CallSite call_site(const void* return_address = nullptr) const;

 private:
  struct Tracking;

  Tracking& track();
  void end_tracked_case(bool ran_to_end);
  bool gives_real_handles() const;
  bool may_be_foreign() const;
  std::optional<StreamId> find_other(const char* call, cudaStream_t handle);
  StreamId open(OpenStream step, StreamLabel::Type type);
  void report_destroyed(const char* call, std::string_view what);
  void note_may_overlap();
  void note_overlap();
  void announce(const StreamStep& step);

  void submit_tracked(const Issue& issue, const Command& command);
  Stamp add_to_timeline(StreamId stream, bool is_allocation = false);
  std::shared_ptr<Operation> operation_for(const Issue& issue, Operation::Type type, Stamp stamp) const;
  void add_launch(const Issue& issue, const Launch& launch);
  void run_launch(const Launch& launch, const std::shared_ptr<Operation>& operation, const Clock& clock,
                  bool follows_all);
  int run_library_call(StreamId stream, const devices::LibraryCall& call, const std::shared_ptr<Operation>& operation,
                       const Clock& clock, bool follows_all);
  bool add_transfer(const Issue& issue, const Command& command);
  bool needs_late_effect(const Issue& issue, const Command& command) const;
  void queue_transfer(const Issue& issue, const Command& command, Stamp stamp,
                      const std::shared_ptr<Operation>& operation);
  std::function<void()> watch_source(const Command& command, const std::shared_ptr<Operation>& operation);
  void run_transfer(const Command& command);
  void run_late(bool is_host_function, const std::function<void()>& work);
  ptx::Communication communication_of(const ptx::Kernel& kernel);
  bool reorders_atomics() const;
  std::optional<LateWork::Type> lateness_of(const ptx::Communication& talks, const Clock& clock);
  void let_other_threads_issue();
  bool add_use_of_whole(const Issue& issue, Operation::Type type, Stamp stamp, const Extent& memory,
                        bool may_follow_all);
  void free_in_order(const Issue& issue, StreamId stream, const Free& free,
                     const std::function<void()>& forget_allocation);

  bool may_defer_wait() const;
  void finish_all(bool waits_for_device);
  void finish_tracked(StreamId stream);
  void finish(const Clock& commands);
  void mark_finished(const Clock& commands);
  bool query(const Clock& commands, unsigned& queries);

  // Most cases of a search use one stream and nothing else. Until a case does more, it is *untracked*: all that is kept
  // is the stream that has unfinished work, or kHost.
  bool is_untracked_ = true;
  StreamId busy_ = kHost;
  devices::Device& device_;
  std::optional<StreamId> case_stream_;
  cudaStream_t case_handle_ = nullptr;

  bool checks_races_ = false;
  devices::RealStreams* real_;
  CommandObserver* observer_;
  Session& session_;
  std::unique_ptr<Tracking> tracking_;  // kept from case to case, for its memory
};

}  // namespace warpdiff::cuda_api
