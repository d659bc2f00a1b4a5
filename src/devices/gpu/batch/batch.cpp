#include "devices/gpu/batch/batch.hpp"

#include "support/error.hpp"
#include "support/text.hpp"

namespace warpdiff::batch {
namespace {

bool is_same_shape(const Launch& a, const Launch& b) {
  return a.block.x == b.block.x && a.block.y == b.block.y && a.block.z == b.block.z &&
         a.dynamic_shared_bytes == b.dynamic_shared_bytes;
}

}  // namespace

void Batch::record(Cursor& cursor, const Upload& upload) {
  record(cursor, Copy{.to = upload.to, .from = inputs_.add(upload.from), .size = upload.from.size()});
}

void Batch::record(Cursor& cursor, const Copy& copy) {
  record_move(cursor, {.to = copy.to, .from = copy.from, .size = static_cast<std::uint32_t>(copy.size), .fill = 0});
}

void Batch::record(Cursor& cursor, const Fill& fill) {
  record_move(
      cursor,
      {.to = fill.to, .from = 0, .size = static_cast<std::uint32_t>(fill.size), .fill = Move::kFill | fill.byte});
}

Batch::Result Batch::record_read(Cursor& cursor, Address from, std::size_t size) {
  const std::size_t offset = outputs_.take(size);
  record(cursor, Copy{.to = outputs_.device(offset), .from = from, .size = size});
  return outputs_.host(offset);
}

void Batch::record_move(Cursor& cursor, const Move& move) {
  Step& step = step_at(cursor);
  if (!std::exchange(cursor.has_move_run, true))
    step.move_runs.push_back({static_cast<std::uint32_t>(step.moves.size()), 0});
  step.moves.push_back(move);
  ++step.move_runs.back().count;
  table_bytes_ += sizeof(Move) + sizeof(MoveRun) + 2 * Staging::kAlignment;
}

Batch::Result Batch::record_launch(Cursor& cursor, const FusedKernel& kernel, const Launch& launch,
                                   std::span<const Bound> bounds, std::uint32_t max_iterations) {
  if (kernel.parameters().size + bounds.size_bytes() + kernel.results_size() > kLargestPiece / 2) {
    throw Error("{} is launched with {} live, which is more than can be checked", describe(launch),
                count_of(bounds.size(), "allocation"));
  }
  const std::size_t arguments = add_arguments(kernel.parameters(), launch);
  const std::size_t results = outputs_.take(kernel.results_size());
  Group& group = group_for(step_at(cursor), kernel, launch);
  group.entries.push_back({group.blocks,
                           {launch.grid.x, launch.grid.y, launch.grid.z},
                           inputs_.device(arguments),
                           inputs_.add(bounds),
                           outputs_.device(results),
                           static_cast<std::uint32_t>(bounds.size()),
                           max_iterations});
  group.blocks += volume(launch.grid);
  table_bytes_ += sizeof(Entry) + Staging::kAlignment;
  cursor = {cursor.step + 1, false};
  return outputs_.host(results);
}

void Batch::record_shipped_launch(Cursor& cursor, const ptx::ParameterLayout& parameters, const Launch& launch) {
  step_at(cursor).shipped_launches.push_back({launch, &parameters, inputs_.host(add_arguments(parameters, launch))});
  cursor = {cursor.step + 1, false};
}

void Batch::submit(Mover& mover, bool refreshes_constants) {
  has_results_ = false;
  try {
    start_work(mover, refreshes_constants);
  } catch (const Error& failure) {
    failure_ = failure.what();
  }
  clear();
}

void Batch::wait() {
  if (!failure_.empty()) {
    const std::string why = std::exchange(failure_, {});
    context_.wait();  // for the part that did start
    throw Error("{}", why);
  }
  context_.wait_for(end_of_work_);
  has_results_ = true;
  prefetched_ = outputs_.host(0);
}

Batch::Step& Batch::step_at(const Cursor& cursor) {
  step_count_ = std::max(step_count_, cursor.step + 1);
  if (steps_.size() < step_count_) steps_.resize(step_count_);
  return steps_[cursor.step];
}

Batch::Group& Batch::group_for(Step& step, const FusedKernel& kernel, const Launch& launch) {
  for (Group& group : step.groups) {
    const bool fits = group.blocks + volume(launch.grid) <= INT32_MAX;
    if (group.kernel == &kernel && is_same_shape(group.shape, launch) && fits) return group;
  }
  Group& group = step.groups.emplace_back(Group{&kernel, launch, {}});
  if (spare_entries_.empty()) return group;
  group.entries = std::move(spare_entries_.back());
  spare_entries_.pop_back();
  return group;
}

std::size_t Batch::add_arguments(const ptx::ParameterLayout& parameters, const Launch& launch) {
  constexpr std::size_t kWidestAccess = 32;
  const std::size_t offset = inputs_.take(parameters.size, kWidestAccess);
  pack_arguments(launch, parameters, inputs_.host(offset));
  return offset;
}

void Batch::start_work(Mover& mover, bool refreshes_constants) {
  const std::span steps(steps_.data(), step_count_);
  for (Step& step : steps) {
    step.device_moves = inputs_.add<Move>(step.moves);
    step.device_move_runs = inputs_.add<MoveRun>(step.move_runs);
    for (Group& group : step.groups) group.table = inputs_.add<Entry>(group.entries);
  }
  mover.upload(inputs_, outputs_);
  for (const Step& step : steps) {
    if (!step.moves.empty()) mover.launch(step.device_moves, step.device_move_runs, step.move_runs.size());
    for (const Group& group : step.groups) {
      if (refreshes_constants) group.kernel->refresh_constants();
      group.kernel->launch(group.shape, group.table, group.entries.size(), group.blocks);
    }
    for (const ShippedLaunch& shipped : step.shipped_launches) launch(shipped);
  }
  mover.download(outputs_);
  context_.set(end_of_work_);
}

void Batch::launch(const ShippedLaunch& shipped) {
  std::vector<void*> arguments;
  for (const std::size_t offset : shipped.parameters->offsets) arguments.push_back(shipped.packed + offset);
  Launch launch = shipped.launch;
  launch.arguments = arguments.data();
  context_.launch(context_.shipped(*launch.kernel).function, launch);
}

void Batch::clear() {
  for (Step& step : std::span(steps_.data(), step_count_)) {
    step.moves.clear();
    step.move_runs.clear();
    for (Group& group : step.groups) spare_entries_.emplace_back(std::move(group.entries)).clear();
    step.groups.clear();
    step.shipped_launches.clear();
  }
  step_count_ = table_bytes_ = 0;
  inputs_.clear();
  outputs_.clear();
}

}  // namespace warpdiff::batch
