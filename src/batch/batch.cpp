#include "batch/batch.hpp"

#include "support/error.hpp"

namespace warpdiff::batch {
namespace {

constexpr std::size_t kLargestPiece = Staging::kCapacity / 4;

bool is_same_shape(const runtime::Launch& a, const runtime::Launch& b) {
  return a.block.x == b.block.x && a.block.y == b.block.y && a.block.z == b.block.z &&
         a.dynamic_shared_bytes == b.dynamic_shared_bytes;
}

}  // namespace

const std::variant<FusedKernel, std::string>& Batch::fused(const runtime::Kernel& kernel) {
  if (const auto known = kernels_.find(&kernel); known != kernels_.end()) return known->second;
  try {
    FusedKernel made(context_, kernel, max_iterations_);
    for (const runtime::Extent& variable : made.variables()) {
      variable_bounds_.push_back({variable.begin, variable.begin + variable.size});
    }
    return kernels_.emplace(&kernel, std::move(made)).first->second;
  } catch (const Error& failure) {
    const std::string why = fmt::format("the kernel {}: {}", short_function_name(kernel.name), failure.what());
    return kernels_.emplace(&kernel, why).first->second;
  }
}

bool Batch::has_room() const {
  return std::max(inputs_.used() + table_bytes_, outputs_.used()) + kLargestPiece <= Staging::kCapacity;
}

void Batch::record_write(Cursor& cursor, Address to, ByteView from) {
  record_move(cursor, {to, inputs_.add(from), static_cast<std::uint32_t>(from.size()), 0});
}

void Batch::record_read(Cursor& cursor, std::span<std::uint8_t> to, Address from) {
  reads_.push_back({to, outputs_.take(to.size())});
  record_move(cursor, {outputs_.device(reads_.back().offset), from, static_cast<std::uint32_t>(to.size()), 0});
}

void Batch::record_move(Cursor& cursor, const Move& move) {
  Step& step = step_at(cursor);
  if (!std::exchange(cursor.has_move_run, true))
    step.move_runs.push_back({static_cast<std::uint32_t>(step.moves.size()), 0});
  step.moves.push_back(move);
  ++step.move_runs.back().count;
  table_bytes_ += sizeof(Move) + sizeof(MoveRun) + 2 * Staging::kAlignment;
}

void Batch::record_launch(Cursor& cursor, const FusedKernel& kernel, const runtime::Launch& launch,
                          runtime::CaseState& state) {
  const std::span<const Bound> bounds = bounds_of(state);
  constexpr std::size_t kWidestAccess = 32;
  if (kernel.parameters().size + bounds.size_bytes() + kernel.results_size() > kLargestPiece / 2) {
    throw Error("{} is launched with {} live, which is more than can be checked", describe(launch),
                count_of(bounds.size(), "allocation"));
  }
  const std::size_t parameters = inputs_.take(kernel.parameters().size, kWidestAccess);
  runtime::pack_arguments(launch, kernel.parameters(), inputs_.host(parameters));
  launches_.push_back({&kernel, launch, &state, outputs_.take(kernel.results_size())});

  Group& group = group_for(step_at(cursor), kernel, launch);
  group.entries.push_back({group.blocks,
                           {launch.grid.x, launch.grid.y, launch.grid.z},
                           inputs_.device(parameters),
                           inputs_.add(bounds),
                           outputs_.device(launches_.back().results_offset),
                           static_cast<std::uint32_t>(bounds.size()),
                           kernel.max_iterations_in(state)});
  group.blocks += runtime::volume(launch.grid);
  table_bytes_ += sizeof(Entry) + Staging::kAlignment;
  cursor = {cursor.step + 1, false};
}

void Batch::flush() {
  for (const PendingLaunch& pending : launches_) pending.launch.kernel->footprint.begin_launch();
  try {
    submit();
  } catch (const Error&) {
    clear();
    throw;
  }
  for (const PendingLaunch& pending : launches_) {
    pending.kernel->read_results(outputs_.host(pending.results_offset), pending.launch, *pending.state);
  }
  for (const PendingRead& read : reads_) std::memcpy(read.to.data(), outputs_.host(read.offset), read.to.size());
  clear();
}

Batch::Step& Batch::step_at(const Cursor& cursor) {
  step_count_ = std::max(step_count_, cursor.step + 1);
  if (steps_.size() < step_count_) steps_.resize(step_count_);
  return steps_[cursor.step];
}

Batch::Group& Batch::group_for(Step& step, const FusedKernel& kernel, const runtime::Launch& launch) {
  for (Group& group : step.groups) {
    const bool fits = group.blocks + runtime::volume(launch.grid) <= INT32_MAX;
    if (group.kernel == &kernel && is_same_shape(group.shape, launch) && fits) return group;
  }
  return step.groups.emplace_back(Group{&kernel, launch, {}});
}

// Never empty, so that the device's search needs no special case.
std::span<const Bound> Batch::bounds_of(const runtime::CaseState& state) {
  bounds_ = variable_bounds_;
  for (const runtime::Allocation& allocation : state.allocations.all()) {
    const std::span<const runtime::Extent> pieces = state.pieces.within(allocation);
    if (pieces.empty()) bounds_.push_back({allocation.begin, allocation.begin + allocation.size});
    for (const runtime::Extent& piece : pieces) bounds_.push_back({piece.begin, piece.begin + piece.size});
  }
  if (bounds_.empty()) bounds_.push_back({0, 0});
  if (!variable_bounds_.empty()) {
    std::sort(bounds_.begin(), bounds_.end(), [](const Bound& a, const Bound& b) { return a.begin < b.begin; });
  }
  return bounds_;
}

void Batch::submit() {
  const std::span steps(steps_.data(), step_count_);
  if (steps.empty()) return;
  for (Step& step : steps) {
    step.device_moves = inputs_.add<Move>(step.moves);
    step.device_move_runs = inputs_.add<MoveRun>(step.move_runs);
    for (Group& group : step.groups) group.table = inputs_.add<Entry>(group.entries);
  }
  inputs_.upload();
  outputs_.zero_on_device();
  for (const Step& step : steps) {
    if (!step.moves.empty()) mover_.launch(step.device_moves, step.device_move_runs, step.move_runs.size());
    for (const Group& group : step.groups) {
      if (host_touches_symbols_) group.kernel->refresh_constants();
      group.kernel->launch(group.shape, group.table, group.entries.size(), group.blocks);
    }
  }
  outputs_.download();
  context_.wait();
}

void Batch::clear() {
  for (Step& step : std::span(steps_.data(), step_count_)) {
    step.moves.clear();
    step.move_runs.clear();
    step.groups.clear();
  }
  step_count_ = table_bytes_ = 0;
  reads_.clear();
  launches_.clear();
  inputs_.clear();
  outputs_.clear();
}

}  // namespace warpdiff::batch
