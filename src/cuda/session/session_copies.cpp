// The part of Session that copies and fills.
#include <cuda.h>

#include "cuda/graphs/case_graphs.hpp"
#include "cuda/session/forced_waits.hpp"
#include "cuda/session/real_driver.hpp"
#include "cuda/session/session.hpp"
#include "devices/faults.hpp"
#include "devices/virtual_memory.hpp"
#include "support/text.hpp"

namespace warpdiff::cuda_api {
namespace {

// Whether `kind` requires device memory on that side. Where it says host, CUDA accepts a device pointer too.
bool writes_device(cudaMemcpyKind kind) { return kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice; }
bool reads_device(cudaMemcpyKind kind) { return kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice; }

// The bytes from the start of the first row to the end of the last. SIZE_MAX if that overflows.
std::size_t span_of(const Rows& rows) {
  std::size_t span = 0;
  const bool overflows =
      __builtin_mul_overflow(rows.count - 1, rows.pitch, &span) || __builtin_add_overflow(span, rows.width, &span);
  return overflows ? SIZE_MAX : span;
}

CopyMemory memory_of(MemoryKind kind) {
  switch (kind) {
    case MemoryKind::device:
    case MemoryKind::variable: return CopyMemory::device;
    case MemoryKind::pinned:
    case MemoryKind::registered: return CopyMemory::pinned;
    case MemoryKind::managed:
    case MemoryKind::managed_variable: break;
  }
  return CopyMemory::managed;
}

bool must_wait_for_fill(const Issue& issue, const Allocations& allocations, Address to, CopyMemory memory) {
  return (issue.timing == Timing::synchronous && memory != CopyMemory::device) ||
         forced_waits.apply_to(issue, allocations, to);
}

bool is_wait_forced(const Issue& issue, const Allocations& allocations, Address to, Address from) {
  return forced_waits.apply_to(issue, allocations, to) || forced_waits.apply_to(issue, allocations, from);
}

cudaError_t check_copy_pitch(const Rows& rows, std::size_t pitch) {
  if (rows.width <= pitch) return cudaSuccess;
  if (rows.count > 1) return cudaErrorInvalidPitchValue;
  return pitch != 0 ? cudaErrorInvalidValue : cudaSuccess;
}

// For a copy or a fill that is not carried out.
cudaError_t refuse_write(devices::Device& device, const void* to, std::size_t size) {
  devices::taint_destination(device.state(), reinterpret_cast<Address>(to), size);
  return cudaErrorInvalidValue;
}

// The memory on one side of a copy or fill, which `call` "reads" or "writes".
struct CopiedRange {
  const char* call;
  const char* verb;
  Address address;
  std::size_t size;
};

[[gnu::noinline]] void report_unallocated(CaseState& state, const CopiedRange& range, const Allocation& of_graph) {
  const auto& [call, verb, address, size] = range;
  state.report(host_finding(Kind::out_of_bounds, fmt::format("{} {} unallocated memory", call, verb),
                            fmt::format("{} {} {} at {}, which belongs to a graph, and is not allocated at this point",
                                        call, verb, count_of(size, "byte"), of_graph.describe(address))));
  state.result.tainted = true;
}

[[gnu::noinline]] void report_outside_allocations(CaseState& state, const CopiedRange& range) {
  const auto& [call, verb, address, size] = range;
  const Allocation* nearest = state.allocations.nearest(address);
  const bool is_named = nearest != nullptr && nearest->is_buffer;
  state.report(host_finding(
      Kind::out_of_bounds, fmt::format("{} {} {}", call, verb, is_named ? nearest->name : ""),
      fmt::format("{} {} {} at {}", call, verb, count_of(size, "byte"), describe_address(state, address, nearest))));
  state.result.tainted = true;
}

}  // namespace

cudaError_t Session::download(void* to, const void* from, std::size_t size) {
  constexpr const char* kCall = "download";
  if (captures_ != nullptr && !may_download_during_capture()) return cudaErrorStreamCaptureUnsupported;
  streams_.finish_case_stream();
  if (size == 0) streams_.synchronize(kLegacyStream);
  return copy(kCall, {.call = kCall, .timing = Timing::synchronous}, to, from, size, cudaMemcpyDeviceToHost);
}

// A plain test would fail in its cudaStreamSynchronize or its cudaMemcpy.
bool Session::may_download_during_capture() {
  const std::optional<StreamId> own = streams_.case_stream_if_used();
  if (!captures_->affects(kLegacyStream) && !(own && captures_->affects(*own))) return true;
  const std::string failure = "a buffer is downloaded during a stream capture";
  device_.state().report(
      host_finding(Kind::cuda_error, failure, failure + ", whose work has not run: call cudaStreamEndCapture first"));
  return false;
}

cudaError_t Session::copy(const char* call, const Issue& issue, void* to, const void* from, std::size_t size,
                          cudaMemcpyKind kind) {
  if (kind > cudaMemcpyDefault) return cudaErrorInvalidMemcpyDirection;
  if (size == 0) return cudaSuccess;
  const auto source = check_side(call, "reads", from, size, reads_device(kind));
  const auto target = source ? check_side(call, "writes", to, size, writes_device(kind)) : std::nullopt;
  return source && target ? transfer(call, issue, *target, *source, size, kind) : refuse_write(device_, to, size);
}

cudaError_t Session::copy_rows(Issue issue, void* to, Rows to_rows, const void* from, Rows from_rows,
                               cudaMemcpyKind kind) {
  constexpr const char* kCall = "cudaMemcpy2D";
  const auto [width, count, to_pitch] = to_rows;
  if (kind > cudaMemcpyDefault) return cudaErrorInvalidMemcpyDirection;
  if (width == 0 || count == 0) return cudaSuccess;
  for (const std::size_t pitch : {to_pitch, from_rows.pitch}) {
    if (const cudaError_t status = check_copy_pitch(to_rows, pitch); status != cudaSuccess) return status;
  }
  auto source = check_side(kCall, "reads", from, span_of(from_rows), reads_device(kind));
  auto target = source ? check_side(kCall, "writes", to, span_of(to_rows), writes_device(kind)) : std::nullopt;
  if (!source || !target) return refuse_write(device_, to, span_of(to_rows));
  if (width == to_pitch && width == from_rows.pitch)
    return transfer(kCall, issue, *target, *source, span_of(to_rows), kind);

  // On a GPU each row might cost a wait, so the driver copies many rows at once where it can.
  constexpr std::size_t kFewRows = 16;
  const auto copy_2d = count > kFewRows ? WARPDIFF_REAL_DRIVER(device_, cuMemcpy2DUnaligned) : nullptr;
  if (copy_2d != nullptr && streams_.may_use_driver(issue)) {
    const HostWait wait = wait_for_copy(issue.timing, target->memory, source->memory, kind);
    const CUDA_MEMCPY2D whole{.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                              .srcDevice = source->address,
                              .srcPitch = from_rows.pitch,
                              .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                              .dstDevice = target->address,
                              .dstPitch = to_pitch,
                              .WidthInBytes = width,
                              .Height = count};
    const auto status = static_cast<cudaError_t>(copy_2d(&whole));
    if (wait != HostWait::none || is_wait_forced(issue, device_.state().allocations, target->address, source->address))
      streams_.finish(issue.stream);
    return status;
  }
  if (issue.site == nullptr) issue.site = streams_.call_site();
  for (std::size_t row = 0; row < count && !result().stopped; ++row) {
    if (const cudaError_t status = transfer(kCall, issue, *target, *source, width, kind); status != cudaSuccess)
      return status;
    target->address += to_pitch;
    source->address += from_rows.pitch;
  }
  return cudaSuccess;
}

cudaError_t Session::copy_to_symbol(const Issue& issue, const void* symbol, const void* from, std::size_t size,
                                    std::size_t offset, cudaMemcpyKind kind) {
  constexpr const char* kCall = "cudaMemcpyToSymbol";
  if (size == 0) return cudaSuccess;
  const auto target = check_symbol(kCall, symbol, size, offset);
  if (!target)
    return Registry::instance().find_symbol(symbol) != nullptr ? cudaErrorInvalidValue : cudaErrorInvalidSymbol;
  if (!writes_device(kind) && kind != cudaMemcpyDefault) return cudaErrorInvalidMemcpyDirection;
  const auto source = check_side(kCall, "reads", from, size, reads_device(kind));
  if (!source) return refuse_write(device_, reinterpret_cast<void*>(target->address), size);
  return transfer(kCall, issue, *target, *source, size, kind);
}

cudaError_t Session::copy_from_symbol(const Issue& issue, void* to, const void* symbol, std::size_t size,
                                      std::size_t offset, cudaMemcpyKind kind) {
  constexpr const char* kCall = "cudaMemcpyFromSymbol";
  if (size == 0) return cudaSuccess;
  const auto source = check_symbol(kCall, symbol, size, offset);
  if (!source)
    return Registry::instance().find_symbol(symbol) != nullptr ? refuse_write(device_, to, size)
                                                               : cudaErrorInvalidSymbol;
  if (!reads_device(kind) && kind != cudaMemcpyDefault) return cudaErrorInvalidMemcpyDirection;
  const auto target = check_side(kCall, "writes", to, size, writes_device(kind));
  return target ? transfer(kCall, issue, *target, *source, size, kind) : refuse_write(device_, to, size);
}

cudaError_t Session::fill(const char* call, Issue issue, void* to, int byte, Rows rows) {
  if (rows.width == 0 || rows.count == 0) return cudaSuccess;
  if (rows.count > 1 && rows.width > rows.pitch) return cudaErrorInvalidValue;
  if (rows.width == rows.pitch) rows = {.width = span_of(rows)};
  const auto target = check_side(call, "writes", to, span_of(rows), /*must_be_on_device=*/true);
  if (!target) return refuse_write(device_, to, span_of(rows));
  result().evidence.has_copied = true;
  if (rows.count > 1 && issue.site == nullptr) issue.site = streams_.call_site();
  for (std::size_t row = 0; row < rows.count; ++row) {
    streams_.submit(
        issue,
        Fill{.to = target->address + row * rows.pitch, .size = rows.width, .byte = static_cast<std::uint8_t>(byte)});
  }
  if (must_wait_for_fill(issue, device_.state().allocations, target->address, target->memory))
    streams_.finish(issue.stream);
  return cudaSuccess;
}

cudaError_t Session::fill_elements(Issue issue, const cudaMemsetParams& rows) {
  const auto& [to, pitch, value, element_size, width, height] = rows;
  if (width == 0 || height == 0) return cudaSuccess;
  const Rows bytes{.width = std::min(width, SIZE_MAX / element_size) * element_size, .count = height, .pitch = pitch};
  const bool has_valid_pitch = height == 1 || (pitch % element_size == 0 && bytes.width <= pitch);
  if (!has_valid_pitch || reinterpret_cast<Address>(to) % element_size != 0) return cudaErrorInvalidValue;
  const auto element = std::bit_cast<std::array<std::uint8_t, 4>>(value);
  if (std::count(element.begin(), element.begin() + element_size, element[0]) == element_size)
    return fill(issue.call, issue, to, element[0], bytes);

  const auto target = check_side(issue.call, "writes", to, span_of(bytes), /*must_be_on_device=*/true);
  if (!target) return refuse_write(device_, to, span_of(bytes));
  result().evidence.has_copied = true;
  if (height > 1 && issue.site == nullptr) issue.site = streams_.call_site();
  // No command fills with a wider element, so rows of them are uploaded. Outside a graph, those are read at once.
  constexpr std::size_t kLargestUpload = 1 << 20;
  if (issue.timing == Timing::in_graph) issue.timing = Timing::asynchronous;
  Bytes pattern(std::min(bytes.width, kLargestUpload));
  for (std::size_t index = 0; index < pattern.size(); ++index) pattern[index] = element[index % element_size];
  for (std::size_t row = 0; row < height; ++row) {
    for (std::size_t done = 0; done < bytes.width; done += pattern.size()) {
      streams_.submit(issue, Upload{.to = target->address + row * pitch + done,
                                    .from = {pattern.data(), std::min(pattern.size(), bytes.width - done)}});
    }
  }
  if (must_wait_for_fill(issue, device_.state().allocations, target->address, target->memory))
    streams_.finish(issue.stream);
  return cudaSuccess;
}

std::optional<Session::CopySide> Session::check_side(const char* call, const char* verb, const void* pointer,
                                                     std::size_t size, bool must_be_on_device) {
  CaseState& state = device_.state();
  const auto address = reinterpret_cast<Address>(pointer);
  if (const Allocation* allocation = state.allocations.containing(address, size)) {
    const GraphAllocation* of_graph =
        allocation->is_stream_ordered ? GraphMemory::of(device_).find(allocation->begin) : nullptr;
    if (of_graph != nullptr && !of_graph->is_allocated) {
      report_unallocated(state, {reported_name(call), verb, address, size}, *allocation);
      return std::nullopt;
    }
    if (allocation->is_mapped && std::string_view(verb) == "writes" &&
        devices::writes_read_only_memory(state, reported_name(call), {.begin = address, .size = size}))
      return std::nullopt;
    return CopySide{.address = address, .memory = memory_of(allocation->kind)};
  }
  // No allocation holds the whole range. It may still be valid host memory, even if it starts in a registration that an
  // earlier case abandoned: that memory may have been freed and reused since.
  const Allocation* start = state.allocations.containing(address, 1);
  const bool is_cuda_memory = (start != nullptr && !(start->kind == MemoryKind::registered && start->is_abandoned)) ||
                              device_.region_of(address) != Region::foreign;
  if (!is_cuda_memory && (!must_be_on_device || has_forwarded())) {
    if (pointer == nullptr) return std::nullopt;
    return CopySide{.address = address, .memory = has_forwarded() ? CopyMemory::unknown : CopyMemory::pageable};
  }
  synchronize();
  report_outside_allocations(state, {reported_name(call), verb, address, size});
  return std::nullopt;
}

std::optional<Session::CopySide> Session::check_symbol(const char* call, const void* symbol, std::size_t size,
                                                       std::size_t offset) {
  const Symbol* found = Registry::instance().find_symbol(symbol);
  if (found == nullptr) return std::nullopt;
  result().obstacles.uses_variable = true;
  Extent extent{.begin = address_of(*found), .size = found->size};
  if (extent.contains(extent.begin + offset, size)) {
    if (found->is_managed) make_accessible(*found);
    return CopySide{.address = extent.begin + offset,
                    .memory = found->is_managed ? CopyMemory::managed : CopyMemory::device};
  }
  extent.name = demangle(found->name);
  device_.state().report(host_finding(
      Kind::out_of_bounds, call + extent.name,
      fmt::format("{} copies {} at {}", call, count_of(size, "byte"), extent.describe(extent.begin + offset))));
  result().tainted = true;
  devices::taint_destination(device_.state(), extent.begin, extent.size);
  return std::nullopt;
}

cudaError_t Session::transfer(const char* call, const Issue& issue, CopySide to, CopySide from, std::size_t size,
                              cudaMemcpyKind kind) {
  result().evidence.has_copied = true;
  if (to.memory == CopyMemory::device && from.memory == CopyMemory::device) {
    if (to.address == from.address) return cudaSuccess;  // common in code that may work in place, and harmless
    if (Extent{.begin = to.address, .size = size}.overlaps({.begin = from.address, .size = size})) {
      report_overlap(reported_name(call), to.address, from.address, size);
      return cudaSuccess;
    }
  }
  const HostWait wait = wait_for_copy(issue.timing, to.memory, from.memory, kind);
  auto* host_to = reinterpret_cast<std::uint8_t*>(to.address);
  const auto* host_from = reinterpret_cast<const std::uint8_t*>(from.address);
  // A host function of the stream may still have to write pageable memory that is about to be read.
  const bool reads_pageable = from.memory == CopyMemory::pageable;
  if (wait == HostWait::for_earlier_work || (wait == HostWait::for_copy && reads_pageable))
    streams_.finish_earlier_work(issue.stream);
  if (reads_pageable && to.memory == CopyMemory::pageable) {
    const auto move = [=] { std::memmove(host_to, host_from, size); };
    if (issue.timing == Timing::in_graph) {
      streams_.call_host(issue, move);
    } else {
      move();
    }
    return cudaSuccess;
  }
  if (reads_pageable) {
    streams_.submit(issue, Upload{.to = to.address, .from = {host_from, size}});
  } else if (to.memory == CopyMemory::pageable) {
    streams_.submit(issue, Download{.to = {host_to, size}, .from = from.address});
  } else {
    streams_.submit(issue, Copy{.to = to.address, .from = from.address, .size = size});
  }
  if (wait == HostWait::for_copy || is_wait_forced(issue, device_.state().allocations, to.address, from.address))
    streams_.finish(issue.stream);
  return cudaSuccess;
}

// A GPU copies the bytes in no particular order, and reports no error.
void Session::report_overlap(const char* call, Address to, Address from, std::size_t size) {
  CaseState& state = device_.state();
  const auto describe = [&](Address address) {
    return describe_address(state, address, state.allocations.containing(address, 1));
  };
  synchronize();
  state.report(host_finding(Kind::cuda_error, fmt::format("{} overlaps", call),
                            fmt::format("{} copies {} between ranges that overlap, which is undefined: from {} to {}",
                                        call, count_of(size, "byte"), describe(from), describe(to))));
  state.result.tainted = true;
  devices::taint_destination(state, to, size);
}

}  // namespace warpdiff::cuda_api
