#include "cuda/graphs/case_graphs.hpp"

#include "cuda/graphs/user_objects.hpp"
#include "devices/real_graphs.hpp"

namespace warpdiff::cuda_api {
namespace {

std::uint64_t next_case_number() {
  static constinit std::uint64_t last = 0;
  return ++last;
}

// Calls `visit(allocation, allocates)` for each memory node, in the order of the plan.
template <class Visit>
void for_each_memory_node(const Executable& executable, Visit visit) {
  if (!executable.graph->has_memory_nodes()) return;
  for (const PlannedNode& planned : executable.plan.nodes) {
    if (planned.node == nullptr) continue;
    if (const auto* allocate = std::get_if<AllocateNode>(&planned.node->work)) visit(*allocate->allocation, true);
    if (const auto* free = std::get_if<FreeNode>(&planned.node->work)) visit(*free->allocation, false);
  }
}

// Such a graph runs node by node, since only the library knows the kernels of its calls.
bool calls_library(const Executable& executable) {
  return std::ranges::any_of(executable.plan.nodes, [](const PlannedNode& planned) {
    return planned.node != nullptr && std::holds_alternative<LibraryNode>(planned.node->work);
  });
}

// Counts a launch for as long as it reads the executable graph.
class LaunchBeingIssued {
 public:
  explicit LaunchBeingIssued(Executable& executable) : count_(executable.launches_being_issued) { ++count_; }
  LaunchBeingIssued(const LaunchBeingIssued&) = delete;
  LaunchBeingIssued& operator=(const LaunchBeingIssued&) = delete;
  ~LaunchBeingIssued() { --count_; }

 private:
  unsigned& count_;
};

void require_no_parked_launch(const Executable& executable) {
  if (executable.launches_being_issued != 0 && !runs_alone())
    rerun_alone("it changes a graph that another case of its batch is launching");
}

}  // namespace

CaseGraphs::CaseGraphs(Session& session) : session_(session), captures_(session), case_number_(next_case_number()) {}

void CaseGraphs::upload(StreamId stream, const Executable& executable) {
  Launches& launches = follow_last_launch(stream, executable);
  session_.streams().add_empty_command(stream);
  record_end(stream, launches);
}

cudaError_t CaseGraphs::launch(const Issue& issue, Executable& executable) {
  if (const cudaError_t status = check_memory_nodes(executable); status != cudaSuccess) return status;
  // A case of a batch may have changed it while this one waited. And each launch changes the state of its memory nodes.
  if (executable.changed_in_case != case_number_ &&
      (executable.was_changed_in_batch || executable.graph->has_memory_nodes()))
    session_.result().obstacles.must_run_alone = "it launches a graph that another case has made or changed";
  const LaunchBeingIssued counted(executable);

  Streams& streams = session_.streams();
  Launches& launches = follow_last_launch(issue.stream, executable);
  prepare_memory(issue, executable);
  const Issue of_nodes{.stream = issue.stream,
                       .timing = Timing::in_graph,
                       .graph_launch = {.number = ++launch_count_, .stream = issue.stream}};
  const cudaError_t status = streams.real_graphs() != nullptr && !calls_library(executable)
                                 ? issue_as_real_graph(of_nodes, executable, launches)
                                 : issue_on_streams(of_nodes, executable.plan);
  const EventId end = record_end(issue.stream, launches);
  for_each_memory_node(executable, [&](const GraphAllocation& allocation, bool allocates) {
    if (!allocates) frees_[allocation.address()] = end;
  });
  return status;
}

CaseGraphs::Launches& CaseGraphs::follow_last_launch(StreamId stream, const Executable& executable) {
  Launches& launches = launches_[executable.number];
  if (launches.end && launches.stream != stream) session_.streams().wait(stream, *launches.end);
  return launches;
}

EventId CaseGraphs::record_end(StreamId stream, Launches& launches) {
  if (!launches.end) launches.end = session_.streams().add_event();
  launches.stream = stream;
  session_.streams().record(*launches.end, stream);
  return *launches.end;
}

cudaError_t CaseGraphs::check_memory_nodes(const Executable& executable) {
  const bool frees_on_launch = (executable.flags & cudaGraphInstantiateFlagAutoFreeOnLaunch) != 0;
  std::unordered_set<const GraphAllocation*> own;
  for_each_memory_node(executable, [&](const GraphAllocation& allocation, bool allocates) {
    if (allocates) own.insert(&allocation);
  });
  bool is_valid = true;
  for_each_memory_node(executable, [&](const GraphAllocation& allocation, bool allocates) {
    if (allocation.memory != &session_.device().persistent_allocations())
      throw Error("unsupported: a graph with memory nodes that was made on another of warpdiff's devices");
    const bool is_ready =
        allocates ? !allocation.is_allocated || frees_on_launch : allocation.is_allocated || own.contains(&allocation);
    is_valid &= allocation.is_reserved && is_ready;
  });
  return is_valid ? cudaSuccess : cudaErrorInvalidValue;
}

// An allocation keeps its address, so its node must follow the free of what the last launch allocated.
void CaseGraphs::prepare_memory(const Issue& issue, const Executable& executable) {
  for_each_memory_node(executable, [&](GraphAllocation& allocation, bool allocates) {
    if (!allocates) return;
    if (allocation.is_allocated) {
      GraphMemory::of(session_.device()).free(session_, issue, allocation);
    } else {
      wait_for_free(issue.stream, allocation.address());
    }
  });
}

void CaseGraphs::note_change(Executable& executable) const {
  require_no_parked_launch(executable);
  ++executable.version;
  executable.changed_in_case = case_number_;
  executable.was_changed_in_batch = !runs_alone();
}

void CaseGraphs::destroy(Executable& executable) {
  require_no_parked_launch(executable);
  wait_before_cleanup(executable);
  const auto launches = launches_.extract(executable.number);
  if (launches && launches.mapped().loaded_version) session_.streams().real_graphs()->unload_graph(executable.number);
  GraphTable::instance().erase(executable);
}

// The destructors of its user objects must follow its launches.
void CaseGraphs::wait_before_cleanup(const Executable& executable) {
  const auto found = launches_.find(executable.number);
  if (found == launches_.end() || !found->second.end) return;
  bool has_user_objects = false;
  executable.graph->for_each_graph([&](const Graph& one) { has_user_objects |= !one.user_objects.empty(); });
  if (has_user_objects) session_.streams().wait(cleanup_stream(), *found->second.end);
}

void CaseGraphs::free(const Issue& issue, GraphAllocation& allocation) {
  GraphMemory::of(session_.device()).free(session_, issue, allocation);
  if (issue.stream != kHost) {
    const EventId freed = session_.streams().add_event();
    session_.streams().record(freed, issue.stream);
    frees_[allocation.address()] = freed;
  }
  release_unused();
}

void CaseGraphs::wait_for_free(StreamId waiter, Address address) {
  const auto found = frees_.find(address);
  if (found == frees_.end()) return;
  session_.streams().wait(waiter, found->second);
  frees_.erase(found);
}

StreamId CaseGraphs::cleanup_stream() {
  if (!cleanup_stream_) cleanup_stream_ = session_.streams().open_branch();
  return *cleanup_stream_;
}

void CaseGraphs::release_unused() {
  if (captures_.has_any()) return;  // a free would be an unsafe call
  for (const Address address : GraphMemory::of(session_.device()).take_unused(session_.device().state())) {
    wait_for_free(cleanup_stream(), address);
    session_.free_in_order({.call = "the destruction of a graph", .stream = cleanup_stream()},
                           reinterpret_cast<void*>(address));
  }
  for (const cudaHostNodeParams destructor : UserObjects::instance().take_due_destructors()) {
    session_.streams().call_host({.call = "a user object's destructor", .stream = cleanup_stream()},
                                 [destructor] { destructor.fn(destructor.userData); });
  }
}

}  // namespace warpdiff::cuda_api
