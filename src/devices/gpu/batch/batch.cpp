#include "devices/gpu/batch/batch.hpp"

#include "support/append.hpp"
#include "support/error.hpp"
#include "support/prefetch.hpp"
#include "support/text.hpp"

namespace warpdiff::batch {
namespace {

bool is_same_shape(const Launch& a, const Launch& b) {
  const auto are_equal = [](dim3 one, dim3 other) { return one.x == other.x && one.y == other.y && one.z == other.z; };
  return are_equal(a.block, b.block) && a.dynamic_shared_bytes == b.dynamic_shared_bytes &&
         a.has_explicit_cluster == b.has_explicit_cluster &&
         (!a.has_explicit_cluster || are_equal(a.cluster, b.cluster));
}

}  // namespace

void Batch::record(Cursor& cursor, const Upload& upload) {
  record(cursor, Copy{.to = upload.to, .from = inputs_.add_bytes(upload.from), .size = upload.from.size()});
}

void Batch::record(Cursor& cursor, const Copy& copy) {
  add_move(cursor) = {.to = copy.to, .from = copy.from, .size = static_cast<std::uint32_t>(copy.size), .fill = 0};
}

void Batch::record(Cursor& cursor, const Fill& fill) {
  add_move(cursor) = {
      .to = fill.to, .from = 0, .size = static_cast<std::uint32_t>(fill.size), .fill = Move::kFill | fill.byte};
}

Batch::Output Batch::record_read(Cursor& cursor, Address from, std::size_t size) {
  const std::size_t offset = outputs_.reserve(size);
  record(cursor, Copy{.to = outputs_.device(offset), .from = from, .size = size});
  return outputs_.host(offset);
}

Move& Batch::add_move(Cursor& cursor) {
  Round& round = round_at(cursor);
  if (!cursor.has_move_run) {
    append(round.move_runs, {.first = static_cast<std::uint32_t>(round.moves.size()), .count = 0});
    cursor.has_move_run = true;
  }
  ++round.move_runs.back().count;
  table_bytes_ += sizeof(Move) + sizeof(MoveRun) + 2 * StagingBuffer::kAlignment;
  return round.moves.emplace_back();
}

Batch::Output Batch::record_launch(Cursor& cursor, const InstrumentedKernel& kernel, const Launch& launch,
                                   Bounds bounds, std::uint32_t max_iterations) {
  if (2 * kernel.parameters().size + bounds.bytes.size() + kernel.results_size() > kLargestRecord / 2) {
    throw Error("{} is launched while the case has {}, which is more than warpdiff can check", describe(launch),
                count_of(bounds.count, "allocation"));
  }
  const std::size_t arguments = kernel.has_tensor_copies()
                                    ? add_arguments_and_tensor_shapes(kernel.parameters(), launch)
                                    : add_arguments(kernel.parameters(), launch);
  const std::size_t results = outputs_.reserve(kernel.results_size());
  FusedLaunch& fused = fused_launch_for(round_at(cursor), kernel, launch);
  append(fused.entries, {.first_block = fused.blocks,
                         .grid = {launch.grid.x, launch.grid.y, launch.grid.z},
                         .parameters = inputs_.device(arguments),
                         .bounds = inputs_.add(bounds.bytes),
                         .results = outputs_.device(results),
                         .bound_count = static_cast<std::uint32_t>(bounds.count),
                         .max_iterations = max_iterations});
  fused.blocks += volume(launch.grid);
  table_bytes_ += sizeof(LaunchEntry) + StagingBuffer::kAlignment;
  prefetch_for_next_case(rounds_[cursor.round], fused);
  cursor = {.round = cursor.round + 1};
  prefetch_rounds_after(cursor.round);
  return outputs_.host(results);
}

void Batch::record_shipped_launch(Cursor& cursor, const ptx::ParameterLayout& parameters, const Launch& launch) {
  std::uint8_t* arguments = inputs_.host(add_arguments(parameters, launch));
  round_at(cursor).shipped_launches.push_back(
      {.launch = launch, .parameters = &parameters, .packed_arguments = arguments});
  cursor = {.round = cursor.round + 1};
}

void Batch::submit(CopyKernels& copy_kernels, bool refreshes_constants) {
  // Each round costs some launches however few cases share it, so a batch of many rounds is worth more memory.
  constexpr std::size_t kManyRounds = 256;
  has_results_ = false;
  inputs_should_grow_ = round_count_ >= kManyRounds && !has_room_for_inputs();
  outputs_should_grow_ = round_count_ >= kManyRounds && !has_room_for_outputs();
  try {
    inputs_.free_old_memory();
    outputs_.free_old_memory();
    start_work(copy_kernels, refreshes_constants);
  } catch (const Error& failure) {
    failure_ = failure.what();
  }
  clear();
}

void Batch::wait() {
  if (!failure_.empty()) {
    const std::string why = std::exchange(failure_, {});
    context_.wait();  // for the commands that did start
    throw Error("{}", why);
  }
  context_.wait_for(end_of_work_);
  has_results_ = true;
  prefetched_ = outputs_.host(0);
  if (std::exchange(inputs_should_grow_, false)) inputs_.grow();
  if (std::exchange(outputs_should_grow_, false)) outputs_.grow();
}

Batch::Round& Batch::round_at(const Cursor& cursor) {
  round_count_ = std::max(round_count_, cursor.round + 1);
  if (rounds_.size() < round_count_) rounds_.resize(round_count_);
  return rounds_[cursor.round];
}

// The next case will probably append about as much to the same lists, whose memory was last used two batches ago.
void Batch::prefetch_for_next_case(const Round& round, const FusedLaunch& fused) const {
  prefetch_bytes(inputs_.host(inputs_.used()) + kCacheLine, 3 * kCacheLine);
  prefetch_bytes(round.moves.data() + round.moves.size() + 2, 2 * kCacheLine);
  __builtin_prefetch(fused.entries.data() + fused.entries.size() + 1);
}

// A case with thousands of launches appends to the lists of as many rounds, which do not all stay in the cache.
void Batch::prefetch_rounds_after(std::size_t round) const {
  if (round + 2 >= round_count_) return;
  prefetch_first(rounds_[round + 2].fused_launches);
  const auto prefetch_end = [](const auto& items) { __builtin_prefetch(items.data() + items.size()); };
  const Round& next = rounds_[round + 1];
  prefetch_end(next.moves);
  prefetch_end(next.move_runs);
  if (next.fused_launches.empty()) return;
  const std::vector<LaunchEntry>& entries = next.fused_launches.front().entries;
  prefetch_bytes(entries.data() + entries.size(), 2 * kCacheLine);
}

Batch::FusedLaunch& Batch::fused_launch_for(Round& round, const InstrumentedKernel& kernel, const Launch& launch) {
  for (FusedLaunch& fused : round.fused_launches) {
    const bool fits = fused.blocks + volume(launch.grid) <= INT32_MAX;
    if (fused.kernel == &kernel && is_same_shape(fused.shape, launch) && fits) return fused;
  }
  FusedLaunch& fused = round.fused_launches.emplace_back(FusedLaunch{.kernel = &kernel, .shape = launch});
  if (spare_entries_.empty()) return fused;
  fused.entries = std::move(spare_entries_.back());
  spare_entries_.pop_back();
  return fused;
}

std::size_t Batch::add_arguments(const ptx::ParameterLayout& parameters, const Launch& launch) {
  constexpr std::size_t kWidestAccess = 32;
  const std::size_t offset = inputs_.reserve(parameters.size, kWidestAccess);
  pack_arguments(launch, parameters, inputs_.host(offset));
  return offset;
}

std::size_t Batch::add_arguments_and_tensor_shapes(const ptx::ParameterLayout& parameters, const Launch& launch) {
  const std::size_t shapes = tensor_shapes_offset(parameters.size);
  const std::size_t offset = inputs_.reserve(shapes + parameters.size, 2 * TensorShape::kMapAlignment);
  std::uint8_t* arguments = inputs_.host(offset);
  pack_arguments(launch, parameters, arguments);
  context_.tensor_shapes().describe_maps_in({arguments, parameters.size}, arguments + shapes);
  return offset;
}

void Batch::start_work(CopyKernels& copy_kernels, bool refreshes_constants) {
  const std::span rounds(rounds_.data(), round_count_);
  for (Round& round : rounds) {
    round.device_moves = inputs_.add<Move>(round.moves);
    round.device_move_runs = inputs_.add<MoveRun>(round.move_runs);
    for (FusedLaunch& fused : round.fused_launches) fused.table = inputs_.add<LaunchEntry>(fused.entries);
  }
  copy_kernels.upload(inputs_, outputs_);
  for (const Round& round : rounds) {
    if (!round.moves.empty())
      copy_kernels.run_moves(round.device_moves, round.device_move_runs, round.move_runs.size());
    for (const FusedLaunch& fused : round.fused_launches) {
      if (refreshes_constants) fused.kernel->refresh_constants();
      fused.kernel->launch(fused.shape, fused.table, fused.entries.size(), fused.blocks);
    }
    for (const ShippedLaunch& shipped : round.shipped_launches) launch(shipped);
  }
  copy_kernels.download(outputs_);
  context_.record(end_of_work_);
}

void Batch::launch(const ShippedLaunch& shipped) {
  std::vector<void*> arguments;
  for (const std::size_t offset : shipped.parameters->offsets) arguments.push_back(shipped.packed_arguments + offset);
  Launch launch = shipped.launch;
  launch.arguments = arguments.data();
  context_.launch(context_.shipped(*launch.kernel).function, launch);
}

void Batch::clear() {
  for (Round& round : std::span(rounds_.data(), round_count_)) {
    round.moves.clear();
    round.move_runs.clear();
    for (FusedLaunch& fused : round.fused_launches) {
      fused.entries.clear();
      spare_entries_.push_back(std::move(fused.entries));
    }
    round.fused_launches.clear();
    round.shipped_launches.clear();
  }
  round_count_ = 0;
  table_bytes_ = 0;
  inputs_.clear();
  outputs_.clear();
}

}  // namespace warpdiff::batch
