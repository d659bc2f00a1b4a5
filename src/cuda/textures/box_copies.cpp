#include "cuda/textures/box_copies.hpp"

#include "cuda/graphs/case_graphs.hpp"
#include "cuda/graphs/node_work.hpp"

namespace warpdiff::cuda_api {
namespace {

// A side of a copy, in the memory that holds it.
struct PlacedSide {
  cudaError_t status = cudaSuccess;
  std::optional<Array> array;
  cudaPitchedPtr memory{};
  cudaPos position{};

  char* slice(std::size_t index) const { return start_of_slice(memory, position, index); }
};

bool is_empty_box(cudaExtent extent) { return extent.width == 0 || extent.height == 0 || extent.depth == 0; }

bool check_box_in_array(Session& session, const char* call, const char* verb, const Array& array, cudaPos first,
                        cudaExtent extent) {
  const devices::Image& image = array.image;
  const auto fits = [](std::size_t begin, std::size_t count, std::size_t size) {
    return begin <= size && count <= size - begin;
  };
  if (fits(first.x, extent.width, image.row_size()) && fits(first.y, extent.height, image.rows()) &&
      fits(first.z, extent.depth, image.slices()))
    return true;
  session.synchronize();
  session.device().state().report(
      host_finding(Kind::out_of_bounds, fmt::format("{} {} an array", call, verb),
                   fmt::format("{} {} {} bytes x {} x {} at ({}, {}, {}) in {}, which has {} bytes x {} x {}", call,
                               verb, extent.width, extent.height, extent.depth, first.x, first.y, first.z, array.name,
                               image.row_size(), image.rows(), image.slices())));
  session.result().tainted = true;
  return false;
}

PlacedSide place_side(Session& session, const char* call, const char* verb, const BoxSide& side, cudaExtent extent) {
  void* start = const_cast<void*>(side.start);  // NOLINT(cppcoreguidelines-pro-type-const-cast)
  PlacedSide placed{.memory = {.ptr = start, .pitch = side.pitch, .ysize = side.rows_in_slice},
                    .position = side.position};
  if (!side.is_array) {
    placed.status = check_pitch(placed.memory, placed.position, extent);
    return placed;
  }
  placed.array = find_array(session, call, static_cast<CUarray>(start));
  if (!placed.array) return {.status = cudaErrorInvalidResourceHandle};
  const devices::Image& image = placed.array->image;
  if (!check_box_in_array(session, call, verb, *placed.array, side.position, extent))
    return {.status = cudaErrorInvalidValue};
  placed.memory = {.ptr = reinterpret_cast<void*>(image.begin), .pitch = image.pitch, .ysize = image.rows()};
  return placed;
}

// The kind of the copy between the two sides' memory.
cudaMemcpyKind kind_with_arrays(cudaMemcpyKind kind, const BoxSide& to, const BoxSide& from) {
  if (kind == cudaMemcpyDefault) return kind;
  if (to.is_array || needs_device_target(kind))
    return from.is_array || needs_device_source(kind) ? cudaMemcpyDeviceToDevice : cudaMemcpyHostToDevice;
  return from.is_array || needs_device_source(kind) ? cudaMemcpyDeviceToHost : cudaMemcpyHostToHost;
}

cudaError_t copy_slices(Session& session, const Issue& issue, const PlacedSide& to, const PlacedSide& from,
                        cudaExtent extent, cudaMemcpyKind kind) {
  if (to.memory.ysize == extent.height && from.memory.ysize == extent.height)
    extent = {extent.width, extent.height * extent.depth, 1};
  const auto rows_of = [&](const PlacedSide& side) {
    return Rows{
        .width = extent.width, .count = extent.height, .pitch = extent.height > 1 ? side.memory.pitch : extent.width};
  };
  cudaError_t status = cudaSuccess;
  for (std::size_t slice = 0; slice < extent.depth && status == cudaSuccess; ++slice)
    status = session.copy_rows(issue, to.slice(slice), rows_of(to), from.slice(slice), rows_of(from), kind);
  return status;
}

}  // namespace

cudaError_t copy_box(Session& session, Issue issue, const BoxSide& to, const BoxSide& from, cudaExtent extent,
                     cudaMemcpyKind kind) {
  if (kind > cudaMemcpyDefault) return cudaErrorInvalidMemcpyDirection;
  if (is_empty_box(extent)) return cudaSuccess;
  const PlacedSide source = place_side(session, issue.call, "reads", from, extent);
  if (source.status != cudaSuccess) return source.status;
  const PlacedSide target = place_side(session, issue.call, "writes", to, extent);
  if (target.status != cudaSuccess) return target.status;
  kind = kind_with_arrays(kind, to, from);
  if (Captures* captures = captures_on(session, issue.stream)) {
    if (to.is_array || from.is_array) throw Error("unsupported: {} with an array during a stream capture", issue.call);
    return captures->add_copy(issue, {.box = {.srcPos = source.position,
                                              .srcPtr = source.memory,
                                              .dstPos = target.position,
                                              .dstPtr = target.memory,
                                              .extent = extent,
                                              .kind = kind}});
  }
  if (!session.check_range(issue.call, "reads", source.slice(0), span_of_box(source.memory, extent),
                           needs_device_source(kind)) ||
      !session.check_range(issue.call, "writes", target.slice(0), span_of_box(target.memory, extent),
                           needs_device_target(kind)))
    return cudaErrorInvalidValue;
  if (issue.site == nullptr) issue.site = session.streams().call_site();
  cudaError_t status =
      source.array ? load_from_real_array(session, issue.stream, *source.array, source.position, extent) : cudaSuccess;
  if (status == cudaSuccess) status = copy_slices(session, issue, target, source, extent, kind);
  if (status != cudaSuccess || !target.array) return status;
  status = store_to_real_array(session, issue.stream, *target.array, target.position, extent);
  // A synchronous copy from pinned or managed memory is complete when it returns.
  const Allocation* origin = session.allocation_at(source.slice(0));
  if (issue.timing == Timing::synchronous && origin != nullptr && origin->is_host_visible())
    session.streams().finish(issue.stream);
  return status;
}

cudaError_t copy_across_rows(Session& session, const Issue& issue, BoxSide to, BoxSide from, std::size_t size,
                             cudaMemcpyKind kind) {
  if (size == 0) return cudaSuccess;
  std::array<std::size_t, 2> row_sizes{SIZE_MAX, SIZE_MAX};  // memory is one endless row
  const std::array sides{&to, &from};
  for (std::size_t index = 0; index < sides.size(); ++index) {
    if (!sides[index]->is_array) continue;
    const PlacedSide start = place_side(session, issue.call, "starts", *sides[index], {0, 1, 1});
    if (!start.array) return start.status;
    row_sizes[index] = start.array->image.row_size();
  }
  while (size != 0) {
    for (std::size_t index = 0; index < sides.size(); ++index) {
      cudaPos& position = sides[index]->position;
      position = {position.x % row_sizes[index], position.y + position.x / row_sizes[index], 0};
    }
    const std::size_t width = std::min({size, row_sizes[0] - to.position.x, row_sizes[1] - from.position.x});
    const auto takes_whole_rows = [&](std::size_t row_size) { return row_size == SIZE_MAX || row_size == width; };
    const std::size_t rows = std::ranges::all_of(row_sizes, takes_whole_rows) ? size / width : 1;
    to.pitch = from.pitch = width;
    if (const cudaError_t status = copy_box(session, issue, to, from, {width, rows, 1}, kind); status != cudaSuccess)
      return status;
    for (BoxSide* side : sides) {
      if (side->is_array) {
        side->position.x += width * rows;
      } else {
        side->start = static_cast<const char*>(side->start) + width * rows;
      }
    }
    size -= width * rows;
  }
  return cudaSuccess;
}

cudaError_t fill_box(Session& session, Issue issue, const cudaPitchedPtr& to, int byte, cudaExtent extent) {
  if (is_empty_box(extent)) return cudaSuccess;
  if (extent.width > to.pitch || check_pitch(to, {}, extent) != cudaSuccess) return cudaErrorInvalidValue;
  Captures* captures = captures_on(session, issue.stream);
  if (captures == nullptr &&
      !session.check_range(issue.call, "writes", to.ptr, span_of_box(to, extent), /*must_be_on_device=*/true))
    return cudaErrorInvalidValue;
  if (to.ysize == extent.height) extent = {extent.width, extent.height * extent.depth, 1};
  const Rows rows{.width = extent.width, .count = extent.height, .pitch = to.pitch};
  if (issue.site == nullptr) issue.site = session.streams().call_site();
  cudaError_t status = cudaSuccess;
  for (std::size_t slice = 0; slice < extent.depth && status == cudaSuccess; ++slice) {
    char* start = start_of_slice(to, {}, slice);
    status = captures != nullptr ? captures->add_fill(issue, start, byte, rows)
                                 : session.fill(issue.call, issue, start, byte, rows);
  }
  return status;
}

}  // namespace warpdiff::cuda_api
