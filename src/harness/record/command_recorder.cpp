#include "harness/record/command_recorder.hpp"

#include "devices/virtual_memory.hpp"
#include "ptx/fat_binary.hpp"
#include "support/error.hpp"
#include "support/overloaded.hpp"
#include "support/text.hpp"

namespace warpdiff::harness {
namespace {

constexpr std::size_t kMostKeptBytes = 64 << 20;
constexpr std::size_t kMostCommands = 100'000;

// Whether a launch without that attribute would still compute the same, or the Launch has a member for it.
bool is_recorded_or_hint(const cudaLaunchAttribute& attribute) {
  switch (attribute.id) {
    case cudaLaunchAttributeIgnore:
    case cudaLaunchAttributeCooperative:
    case cudaLaunchAttributeClusterDimension:
    case cudaLaunchAttributePreferredClusterDimension:  // the API refuses any that could take effect
    case cudaLaunchAttributeProgrammaticStreamSerialization:
    case cudaLaunchAttributePriority:
    case cudaLaunchAttributeAccessPolicyWindow:
    case cudaLaunchAttributeSynchronizationPolicy:
    case cudaLaunchAttributeClusterSchedulingPolicyPreference:
    case cudaLaunchAttributeMemSyncDomain:
    case cudaLaunchAttributeMemSyncDomainMap:
    case cudaLaunchAttributePreferredSharedMemoryCarveout: return true;
    default: return false;
  }
}

}  // namespace

void CommandRecorder::before(StreamId stream, const Command& command) {
  // Real streams wait after each launch until the program is known to overlap its work, and this process is new.
  if (!keeps_all_ && device_.real_streams() != nullptr) device_.state().may_overlap = true;
  calling_threads_.insert(std::this_thread::get_id());
  record_host_stores();
  if (const auto* download = std::get_if<Download>(&command)) {
    if (stream != kHost) unfinished_.add(stream);
    begin_download(stream, *download);
  }
  // A launch is recorded before it runs, since it may be refused, or end the case.
  if (const auto* launch = std::get_if<Launch>(&command)) record(stream, *launch);
  // A byte of pinned memory that still equals the poison is likelier to be data than to be unwritten, if it is copied.
  const auto* copy = std::get_if<Copy>(&command);
  if (copy != nullptr && writers_ != nullptr && is_host_visible(copy->from, copy->size))
    writers_->assume_host_wrote(copy->from, copy->size);
}

void CommandRecorder::after(StreamId stream, const Command& command) {
  const std::optional<UnfinishedWork::Id> work = stream != kHost && !std::holds_alternative<Download>(command)
                                                     ? std::optional(unfinished_.add(stream))
                                                     : std::nullopt;
  const auto note_write = [&](Address to, std::size_t size) {
    drop_pending_copies(to, size);
    if (is_host_visible(to, size)) accept_device_stores(to, to + size);
  };
  match(
      command, [&](const Allocate& allocate) { record(stream, allocate); },
      [&](const Download& download) { end_download(stream, download); },
      [&](const Upload& upload) {
        record(stream, upload);
        note_write(upload.to, upload.from.size());
      },
      [&](const Copy& copy) {
        keep(stream, copy);
        note_write(copy.to, copy.size);
        if (work && is_host_visible(copy.to, copy.size)) pending_copies_[copy.to] = {.size = copy.size, .work = *work};
      },
      [&](const Fill& fill) {
        keep(stream, fill);
        note_write(fill.to, fill.size);
      },
      [&](const Free& free) {
        keep(stream, free);
        drop_pending_copies(free.address, free.size);
        host_stores_.forget(free.address);
        log_.needs_streams |= stream != kHost;
      },
      [&](const Launch& /*launch*/) { accept_device_stores(); });
  if (mapped_.allow_more() && std::holds_alternative<Launch>(command)) refuse_if_out_of_bounds();
}

void CommandRecorder::on_step(const StreamStep& step) {
  calling_threads_.insert(std::this_thread::get_id());
  record_host_stores();
  log_.needs_streams |= std::holds_alternative<OpenStream>(step);
  if (const auto* call = std::get_if<CallHost>(&step)) {
    log_.needs_streams = true;
    host_functions_.add(call->stream, unfinished_.add(call->stream), log_.commands.size());
    if (device_.real_streams() != nullptr && host_stores_.watches_any())
      mark_incomplete("as shipped, warpdiff cannot record what a host function stores to pinned or managed memory");
  }
  if (keeps_all_ && reserve_command(0)) log_.commands.add(step);
  unfinished_.take(step);
  if (!host_functions_.take_accesses(unfinished_, log_.host_function_accesses))
    mark_incomplete("host functions of several streams ran unwaited, and warpdiff cannot tell whose stores are whose");
  record_finished_copies();
}

void CommandRecorder::before_late_work(bool is_host_function) {
  record_host_stores();
  if (is_host_function) host_functions_.begin_run();
}

void CommandRecorder::after_late_work(bool is_host_function) {
  if (!calling_threads_.contains(std::this_thread::get_id()) && !host_stores_.changes(/*joins_runs=*/true).empty()) {
    mark_incomplete(
        "queued work stored to pinned or managed memory while host code ran, which may have been polling that memory");
  }
  if (!is_host_function) return accept_device_stores();
  for (const Upload& store : take_host_stores(/*joins_runs=*/false, 0, HostStores::kEnd)) {
    if (keeps_all_ && reserve_command(store.from.size())) host_functions_.add_access(store.to, store.from);
  }
}

void CommandRecorder::on_racing_access(StreamId accessor, Address address, bool writes) {
  // A store that changed the byte will be found like any other.
  if (writes && !host_stores_.changes(/*joins_runs=*/true, address, address + 1).empty()) return;
  const std::span<std::uint8_t> byte = host_bytes(address, 1);
  if (accessor != kHost) {
    if (keeps_all_ && reserve_command(1)) host_functions_.add_access(address, writes ? ByteView(byte) : ByteView());
    return;
  }
  if (writes) return keep(kHost, Upload{.to = address, .from = byte}, 1);

  // If it races with a copy, the host takes that copy's bytes here, and not after its wait.
  Extent loaded{.begin = address, .size = 1};
  if (const auto copy = first_pending_copy_from(address); copy != pending_copies_.end() && copy->first <= address) {
    loaded = {.begin = copy->first, .size = copy->second.size};
    pending_copies_.erase(copy);
  }
  log_.racing_loads[log_.commands.size()] = address;
  record_host_load(loaded.begin, loaded.size);
}

void CommandRecorder::on_variable(const ptx::Symbol& symbol, Address address) {
  if (!modules_.add(symbol)) return;
  log_.variables.push_back({.module = modules_.index_of(symbol.binary),
                            .name = symbol.name,
                            .address = address,
                            .size = symbol.size,
                            .is_managed = symbol.is_managed});
  if (writers_ != nullptr) writers_->follow(address, symbol.size, WriterTracker::ByteWriter::kHost);
  if (!symbol.is_managed || !follows_host_stores()) return;
  const ByteView contents = host_bytes(address, symbol.size);
  host_stores_.watch(address, {contents.begin(), contents.end()});
}

void CommandRecorder::on_mapping_change(const devices::Mapping& before, const devices::Mapping& after,
                                        bool is_new_memory) {
  if (!keeps_all_ || !reserve_command(0)) return;
  record_host_stores();
  mapped_.set_read_only(before, after.is_read_only());
  if (after.is_accessible() == before.is_accessible()) return;
  if (!after.is_accessible()) return mapped_.remove(before, log_.commands);
  if (!is_new_memory) mark_incomplete("the target maps memory that it has used before, which warpdiff cannot record");
  const std::size_t commands = log_.commands.size();
  if (!mapped_.add(before, log_.commands))
    mark_incomplete("the target joins mappings that it has used apart, which warpdiff cannot record");
  if (log_.commands.size() == commands) refuse_if_out_of_bounds();  // an allocation has grown
}

// For when the recorded allocations allow more than the mappings do, or did.
void CommandRecorder::refuse_if_out_of_bounds() {
  device_.wait();
  const std::vector<Finding>& findings = device_.state().result.findings;
  if (std::any_of(findings.begin(), findings.end(), [](const Finding& one) { return one.kind == Kind::out_of_bounds; }))
    mark_incomplete("the access depends on which virtual memory is mapped, and how, which warpdiff cannot record");
}

void CommandRecorder::on_forwarded_call(const char* name) {
  mark_incomplete(fmt::format("the target calls {}, whose effect warpdiff cannot record", name));
}

void CommandRecorder::record(StreamId stream, const Allocate& allocate) {
  const Address address = *allocate.address;
  keep(stream, allocate);
  log_.needs_streams |= stream != kHost;
  const bool is_registered = allocate.kind == MemoryKind::registered;
  if (writers_ != nullptr) {
    writers_->follow(address, allocate.size,
                     is_registered ? WriterTracker::ByteWriter::kHost : WriterTracker::ByteWriter::kNothing);
  }
  if (allocate.kind == MemoryKind::device || !follows_host_stores()) return;
  if (allocate.size > kMostKeptBytes) return mark_incomplete("the target has over 64 MiB of pinned or managed memory");
  if (is_registered) {
    const ByteView contents = host_bytes(address, allocate.size);
    host_stores_.watch(address, {contents.begin(), contents.end()});
    keep(kHost, Upload{.to = address, .from = contents}, contents.size());
    return;
  }
  // The session is about to poison the memory, with no command.
  const std::uint8_t poison = device_.state().poison;
  host_stores_.watch(address, Bytes(allocate.size, poison));
  keep(kHost, Fill{.to = address, .size = allocate.size, .byte = poison});
}

void CommandRecorder::record(StreamId stream, const Upload& upload) {
  if (upload.from.empty()) return;
  keep(stream, upload, upload.from.size());
  if (!keeps_all_ || stream == kHost || device_.real_streams() != nullptr) return;
  // In a graph, a copy reads pageable memory only when it runs, so these may not be the bytes that it will take.
  const Extent source{.begin = reinterpret_cast<Address>(upload.from.data()), .size = upload.from.size()};
  bool may_change = host_functions_.is_any_pending();
  for (const auto& [other, downloads] : pending_downloads_) {
    for (const PendingDownload& download : downloads) may_change |= download.host.overlaps(source);
  }
  if (may_change) mark_incomplete("the target uploads pageable memory that a queued host function or copy may change");
}

// A download keeps the place at which it was issued, even if it is queued.
void CommandRecorder::begin_download(StreamId stream, const Download& download) {
  const std::size_t size = download.to.size();
  if (size > kMostKeptBytes) return mark_incomplete("the target downloads over 64 MiB");
  if (!reserve_command(size)) return;
  pending_downloads_[stream].push_back(
      {.position = log_.commands.size(),
       .host = {.begin = reinterpret_cast<Address>(download.to.data()), .size = size}});
  log_.commands.add(stream, Download{.from = download.from});
}

void CommandRecorder::end_download(StreamId stream, const Download& download) {
  const auto found = pending_downloads_.find(stream);
  if (found == pending_downloads_.end()) return;
  const PendingDownload pending = found->second.front();
  // They differ if the recording had no room for this one.
  if (pending.host.begin != reinterpret_cast<Address>(download.to.data()) || pending.host.size != download.to.size())
    return;
  found->second.pop_front();
  if (found->second.empty()) pending_downloads_.erase(found);
  log_.commands.set_downloaded(pending.position, download.to);
  downloads_.push_back({.position = pending.position,
                        .host = download.to.data(),
                        .marks = writers_ != nullptr ? writers_->writers_of(download.from, download.to.size())
                                                     : WriterTracker::ByteWriters()});
}

void CommandRecorder::record(StreamId stream, const Launch& launch) {
  const std::uint64_t threads = volume(launch.block);
  std::erase(block_sizes_, threads);
  block_sizes_.insert(block_sizes_.begin(), threads);
  log_.needs_streams |= launch.may_start_early;

  const ptx::Kernel& kernel = *launch.kernel;
  modules_.add(kernel);
  if (!keeps_all_) return;
  for (const devices::Allocation& allocation : device_.state().allocations.all())
    log_.has_pieces |= !device_.state().pieces.within(allocation).empty();
  for (const cudaLaunchAttribute& attribute : std::span(launch.attributes, launch.attribute_count)) {
    if (is_recorded_or_hint(attribute)) continue;
    mark_incomplete(fmt::format("{} has launch attribute {}, which warpdiff cannot record", describe(launch),
                                static_cast<int>(attribute.id)));
  }
  KernelCall call{.kernel = kernel, .module = modules_.index_of(kernel.binary)};
  try {
    const ptx::Function& definition = ptx::definition_of(kernel, kernel.binary->ptx(device_.architecture()));
    for (const ptx::Variable& parameter : definition.parameters) {
      const auto* value = static_cast<const std::uint8_t*>(launch.arguments[call.arguments.size()]);
      call.arguments.push_back({.ptx_type = parameter.elements ? "" : std::string(parameter.type.name),
                                .value = Bytes(value, value + parameter.size())});
    }
  } catch (const Error& failure) {
    mark_incomplete(failure.what());
  }
  if (reserve_command(0)) log_.commands.add(stream, launch, std::move(call));
}

void CommandRecorder::record_host_stores(Address begin, Address end) {
  // Unfinished work may use the bytes between two stores, so those must then stay untouched.
  for (const Upload& store : take_host_stores(/*joins_runs=*/unfinished_.is_empty(), begin, end)) {
    log_.needs_streams |= !unfinished_.is_empty();
    keep(kHost, store, store.from.size());
  }
}

std::vector<Upload> CommandRecorder::take_host_stores(bool joins_runs, Address begin, Address end) {
  std::vector<Upload> stores = host_stores_.changes(/*joins_runs=*/false, begin, end);
  if (stores.empty()) return stores;
  if (writers_ != nullptr) {
    for (const Upload& store : stores) writers_->on_upload(store.to, store.from.size());
  }
  if (joins_runs) stores = host_stores_.changes(/*joins_runs=*/true, begin, end);
  for (const Upload& store : stores) host_stores_.accept(store.to, store.to + store.from.size());
  return stores;
}

// What a command stores to pinned and managed memory must not be taken for stores of the host. So a case that has such
// memory is recorded for export one command at a time, even on real streams.
void CommandRecorder::accept_device_stores(Address begin, Address end) {
  if (!host_stores_.watches_any()) return;
  device_.wait();
  host_stores_.accept(begin, end);
}

void CommandRecorder::record_host_load(Address address, std::size_t size) {
  const Download load{.to = host_bytes(address, size), .from = address};
  begin_download(kHost, load);
  end_download(kHost, load);
}

// A copy into pinned memory becomes a download when the host has waited for it. The target may take the bytes from
// there, and free the memory before it compares them.
void CommandRecorder::record_finished_copies() {
  for (auto copy = pending_copies_.begin(); copy != pending_copies_.end();) {
    if (unfinished_.is_finished(copy->second.work)) {
      record_host_load(copy->first, copy->second.size);
      copy = pending_copies_.erase(copy);
    } else {
      ++copy;
    }
  }
}

// The copy whose destination has that byte, or else the next one.
CommandRecorder::PendingCopies::iterator CommandRecorder::first_pending_copy_from(Address address) {
  const auto next = pending_copies_.lower_bound(address);
  if (next == pending_copies_.begin()) return next;
  const auto previous = std::prev(next);
  return previous->first + previous->second.size > address ? previous : next;
}

void CommandRecorder::drop_pending_copies(Address begin, std::size_t size) {
  pending_copies_.erase(first_pending_copy_from(begin), pending_copies_.lower_bound(begin + size));
}

bool CommandRecorder::is_host_visible(Address address, std::size_t size) const {
  const devices::Allocation* allocation = device_.state().allocations.containing(address, size);
  if (allocation != nullptr) return allocation->is_host_visible();
  return std::any_of(log_.variables.begin(), log_.variables.end(), [&](const protocol::VariableRecord& variable) {
    return variable.is_managed && Extent{.begin = variable.address, .size = variable.size}.contains(address, size);
  });
}

void CommandRecorder::keep(StreamId stream, const Command& command, std::size_t bytes) {
  if (keeps_all_ && reserve_command(bytes)) log_.commands.add(stream, command);
}

// Counts one more command, with that many bytes of data. Returns false if the recording has no room for it.
bool CommandRecorder::reserve_command(std::size_t bytes) {
  kept_bytes_ += bytes;
  if (kept_bytes_ > kMostKeptBytes) {
    mark_incomplete("the target copies over 64 MiB");
    return false;
  }
  if (log_.commands.size() == kMostCommands) {
    mark_incomplete("the target makes over " + count_of(kMostCommands, "CUDA call"));
    return false;
  }
  return true;
}

void CommandRecorder::mark_incomplete(std::string why) {
  if (log_.why_incomplete.empty()) log_.why_incomplete = std::move(why);
}

std::optional<protocol::DownloadPosition> CommandRecorder::origin_of(ByteView host) {
  if (host.empty()) return std::nullopt;
  const auto address = reinterpret_cast<Address>(host.data());
  // The target may compare pinned or managed memory where it lies.
  if (is_host_visible(address, host.size())) {
    record_host_stores(address, address + host.size());
    record_host_load(address, host.size());
    log_.needs_streams |= !unfinished_.is_empty();
  }
  // Look first for a download into these very bytes, and then for one that the target has copied here.
  for (const bool must_be_in_place : {true, false}) {
    for (auto download = downloads_.rbegin(); download != downloads_.rend(); ++download) {
      const ByteView bytes = log_.commands.command_at<Download>(download->position)->to;
      // A copy counts only if it is of the whole download, since a part might be equal by chance.
      const std::uint64_t offset = must_be_in_place ? address - reinterpret_cast<Address>(download->host) : 0;
      const bool fits = must_be_in_place ? Extent{.begin = 0, .size = bytes.size()}.contains(offset, host.size())
                                         : bytes.size() == host.size();
      if (fits && as_text(bytes.subspan(offset, host.size())) == as_text(host))
        return protocol::DownloadPosition{.download = download->position, .offset = offset};
    }
  }
  return std::nullopt;
}

protocol::LastWriter CommandRecorder::writer_of(std::uint64_t position, std::size_t offset) const {
  const auto download = std::find_if(downloads_.begin(), downloads_.end(),
                                     [&](const KeptDownload& one) { return one.position == position; });
  return offset < download->marks.size() ? writers_->describe(download->marks[offset]) : protocol::LastWriter();
}

void CommandRecorder::fill_in(protocol::Recording& recording, bool has_run_shipped_code) {
  recording.block_sizes = block_sizes_;
  recording.may_overlap = device_.state().may_overlap;
  try {
    recording.other_source = modules_.describe_other_source(device_);
    if (keeps_all_) log_.modules = modules_.records(device_.architecture(), has_run_shipped_code);
  } catch (const Error& failure) {
    mark_incomplete(failure.what());
  }
  for (const PlacedTensor& tensor : device_.state().tensors) {
    if (tensor.has_gaps()) log_.tensors.push_back(tensor);
  }
  if (keeps_all_) recording.command_log = log_;
}

}  // namespace warpdiff::harness
