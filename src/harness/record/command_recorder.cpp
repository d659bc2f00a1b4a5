#include "harness/record/command_recorder.hpp"

#include "ptx/fat_binary.hpp"
#include "ptx/printer.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace warpdiff::harness {
namespace {

constexpr std::size_t kMostKeptBytes = 64 << 20;
constexpr std::size_t kMostSteps = 100'000;

ByteView host_bytes(Address address, std::size_t size) {
  return {reinterpret_cast<const std::uint8_t*>(address), size};
}

}  // namespace

void CommandRecorder::note_allocation(Address address, std::size_t size, MemoryKind kind) {
  const bool is_host_visible = kind != MemoryKind::device;
  note({.type = Step::Type::allocate, .address = address, .size = size, .is_host_visible = is_host_visible});
  if (keeps_all_ && !transcript_.steps.empty()) unnamed_.push_back(transcript_.steps.size() - 1);
  if (writers_ != nullptr) writers_->follow(address, size, Writers::Mark::kNothing);
  if (!is_host_visible) return;
  if (size > kMostKeptBytes) return give_up("the target has over 64 MiB of pinned or managed memory");
  // The session is about to poison it, unless it is the user's own.
  host_visible_[address].assign(size, device_.state().poison);
  note({Step::Type::fill, address, size, 0, {}, {device_.state().poison}});
}

void CommandRecorder::note_variable(const ptx::Symbol& symbol, Address address) {
  const std::uint32_t module = number_of(symbol.binary);
  if (!modules_[module].variables.insert(symbol.name).second) return;
  note({Step::Type::variable, address, symbol.size, 0, symbol.name, {}, symbol.is_managed, {module}});
  if (writers_ != nullptr) writers_->follow(address, symbol.size, Writers::Mark::kHost);
  if (!symbol.is_managed) return;
  const ByteView contents = host_bytes(address, symbol.size);
  host_visible_[address].assign(contents.begin(), contents.end());
}

void CommandRecorder::note_release(const devices::Allocation& allocation) {
  name_allocations();
  host_visible_.erase(allocation.begin);
  if (!allocation.is_buffer) note({Step::Type::release, allocation.begin});
}

void CommandRecorder::note_write(Address to, ByteView bytes) {
  if (keeps_all_ && !bytes.empty()) note({Step::Type::write, to, bytes.size(), 0, {}, {bytes.begin(), bytes.end()}});
}

void CommandRecorder::note_read(ByteView host, Address from) {
  if (host.size() > kMostKeptBytes) return give_up("the target downloads over 64 MiB");
  const std::size_t step = transcript_.steps.size();
  note({Step::Type::read, from, host.size(), 0, {}, {host.begin(), host.end()}});
  if (transcript_.steps.size() == step) return;
  downloads_.push_back(
      {step, host.data(), writers_ != nullptr ? writers_->marks_of(from, host.size()) : Writers::Marks()});
}

void CommandRecorder::note_launch(const Launch& launch) {
  note_host_stores();
  const std::uint64_t threads = volume(launch.block);
  std::erase(block_sizes_, threads);
  block_sizes_.insert(block_sizes_.begin(), threads);
  const ptx::Kernel& kernel = *launch.kernel;
  const std::uint32_t module = number_of(kernel.binary);
  modules_[module].kernels.insert(&kernel);
  if (!keeps_all_) return;

  for (const devices::Allocation& allocation : device_.state().allocations.all())
    transcript_.has_pieces |= !device_.state().pieces.within(allocation).empty();
  protocol::LaunchRecord record{module,
                                kernel.name,
                                {launch.grid.x, launch.grid.y, launch.grid.z},
                                {launch.block.x, launch.block.y, launch.block.z},
                                launch.dynamic_shared_bytes,
                                kernel.max_dynamic_shared_bytes,
                                launch.is_cooperative};
  try {
    const ptx::Function& definition = ptx::definition_of(kernel, kernel.binary->ptx(device_.architecture()));
    for (const ptx::Variable& parameter : definition.parameters) {
      const auto* value = static_cast<const std::uint8_t*>(launch.arguments[record.arguments.size()]);
      record.arguments.emplace_back(parameter.elements ? "" : parameter.type.name,
                                    Bytes(value, value + parameter.size()));
    }
  } catch (const Error& failure) {
    give_up(failure.what());
  }
  note({.type = Step::Type::launch, .launch = std::move(record)});
}

void CommandRecorder::note(Step step) {
  if (!keeps_all_ && step.type != Step::Type::read) return;
  name_allocations();
  kept_bytes_ += step.bytes.size();
  if (kept_bytes_ > kMostKeptBytes) return give_up("the target copies over 64 MiB");
  if (transcript_.steps.size() == kMostSteps)
    return give_up("the target makes over " + count_of(kMostSteps, "CUDA call"));
  transcript_.steps.push_back(std::move(step));
}

void CommandRecorder::after_launch() {
  for (auto& [address, seen] : host_visible_)
    std::copy_n(host_bytes(address, seen.size()).begin(), seen.size(), seen.begin());
}

void CommandRecorder::give_up(std::string why) {
  if (transcript_.why_incomplete.empty()) transcript_.why_incomplete = std::move(why);
}

std::optional<protocol::Origin> CommandRecorder::origin_of(ByteView host) {
  if (host.empty()) return std::nullopt;
  const auto address = reinterpret_cast<Address>(host.data());
  if (const devices::Allocation* object = device_.state().allocations.containing(address, host.size());
      object != nullptr && object->is_host_visible()) {
    const bool is_downloaded = std::any_of(downloads_.begin(), downloads_.end(), [&](const Download& one) {
      return object->contains(reinterpret_cast<Address>(one.host), 1);
    });
    if (!is_downloaded) note_host_stores(), note_read(host, address);
  }
  for (const bool must_be_in_place : {true, false}) {
    for (auto download = downloads_.rbegin(); download != downloads_.rend(); ++download) {
      const ByteView bytes = transcript_.steps[download->step].bytes;
      // A copy counts only if it is whole: a part might be alike by chance.
      const std::uint64_t offset = must_be_in_place ? address - reinterpret_cast<Address>(download->host) : 0;
      const bool fits =
          must_be_in_place ? Extent{0, bytes.size(), {}}.contains(offset, host.size()) : bytes.size() == host.size();
      if (fits && as_text(bytes.subspan(offset, host.size())) == as_text(host))
        return protocol::Origin{download->step, offset};
    }
  }
  return std::nullopt;
}

protocol::Writer CommandRecorder::writer_of(std::uint64_t step, std::size_t offset) const {
  const auto download =
      std::find_if(downloads_.begin(), downloads_.end(), [&](const Download& one) { return one.step == step; });
  return offset < download->marks.size() ? writers_->describe(download->marks[offset]) : protocol::Writer();
}

void CommandRecorder::fill_in(protocol::Recording& recording, bool has_run_shipped_code) {
  recording.block_sizes = block_sizes_;
  try {
    for (const Module& module : modules_) {
      const unsigned of_ptx = module.binary->ptx(device_.architecture()).architecture();
      for (const ptx::Kernel* kernel : module.kernels) {
        const unsigned of_cubin = device_.limits_of(*kernel).ptx_architecture;
        if (of_cubin != of_ptx)
          recording.other_source =
              fmt::format("the cubin comes from compute_{} and the PTX from compute_{}", of_cubin, of_ptx);
      }
      if (keeps_all_) transcript_.modules.push_back(record_of(module, has_run_shipped_code));
    }
  } catch (const Error& failure) {
    give_up(failure.what());
  }
  if (keeps_all_) recording.transcript = transcript_;
}

std::uint32_t CommandRecorder::number_of(const ptx::FatBinary* binary) {
  const auto known =
      std::find_if(modules_.begin(), modules_.end(), [&](const Module& one) { return one.binary == binary; });
  const auto number = static_cast<std::uint32_t>(known - modules_.begin());
  if (known == modules_.end()) modules_.push_back({binary});
  return number;
}

void CommandRecorder::name_allocations() {
  std::erase_if(unnamed_, [this](std::size_t index) {
    Step& step = transcript_.steps[index];
    const devices::Allocation* allocation = device_.state().allocations.starting_at(step.address);
    if (allocation != nullptr) step.name = allocation->name;
    return allocation != nullptr;
  });
}

// Host code writes pinned and managed memory unseen.
void CommandRecorder::note_host_stores() {
  for (auto& [address, seen] : host_visible_) {
    const ByteView now = host_bytes(address, seen.size());
    const std::size_t first = std::mismatch(now.begin(), now.end(), seen.begin()).first - now.begin();
    if (first == now.size()) continue;
    const std::size_t end = now.rend() - std::mismatch(now.rbegin(), now.rend(), seen.rbegin()).first;
    for (std::size_t at = first; at < end && writers_ != nullptr; ++at) {
      if (now[at] != seen[at]) writers_->on_upload(address + at, 1);
    }
    note_write(address + first, now.subspan(first, end - first));
    seen.assign(now.begin(), now.end());
  }
}

protocol::ModuleRecord CommandRecorder::record_of(const Module& module, bool with_fat_binary) const {
  ptx::Module needed = module.binary->ptx(device_.architecture());
  std::set<std::string> names = module.variables;
  for (const ptx::Kernel* kernel : module.kernels) {
    const ptx::Reach reach = ptx::reach_of(needed, ptx::definition_of(*kernel, needed));
    for (const ptx::Function* function : reach.functions) names.insert(function->name);
    for (const ptx::Variable* variable : reach.variables) names.insert(variable->name);
  }
  const auto is_unused = [&](const auto& one) { return !names.contains(one.name); };
  std::erase_if(needed.functions, is_unused);
  std::erase_if(needed.variables, is_unused);
  const ByteView shipped = with_fat_binary ? ptx::container_at(module.binary->image()) : ByteView();
  return {ptx::print(needed), {shipped.begin(), shipped.end()}};
}

}  // namespace warpdiff::harness
