#include "devices/sim/decode/register_file.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "devices/sim/decode/clock_registers.hpp"

namespace warpdiff::sim {
namespace {

// How long a register needs its place in the file. If several apply, the last one wins.
enum class Lifetime : std::uint8_t {
  while_live,  // a thread always writes it before reading it, so it can share its place
  poisoned,    // a thread may read it before writing it, so it is filled with poison for each block
  from_clock,  // likewise, and it lies apart, so that a hash can leave it out
  permanent,   // it is set before any thread starts
  copied,      // likewise, and it has the same value in all warps of a launch
};

struct LiveRange {
  Lifetime lifetime = Lifetime::while_live;
  std::uint8_t size = 0;
  const ptx::Function* function = nullptr;
  std::uint32_t first = UINT32_MAX;  // it is not live before the op `first`, or after `last`
  std::uint32_t last = 0;
  std::vector<std::uint32_t> readers;
  std::vector<std::uint32_t> writers;  // only those without a guard
  std::uint32_t offset = 0;

  void raise_lifetime(Lifetime at_least) { lifetime = std::max(lifetime, at_least); }
  void extend_to(std::uint32_t pc) {
    first = std::min(first, pc);
    last = std::max(last, pc);
  }
};

// A liveness analysis. Lanes never share a bit of a register, so it only has to follow the path of one thread.
class RegisterLayout {
 public:
  explicit RegisterLayout(DecodedKernel& kernel)
      : kernel_(kernel),
        ranges_(kernel.register_count),
        jumps_to_(kernel.ops.size()),
        seen_for_(kernel.ops.size()),
        written_for_(kernel.ops.size()) {}

  void apply() {
    for_each_preset_register([&](RegisterRef reg) { note(reg, Lifetime::permanent); });
    if (kernel_.stack_pointer) note(*kernel_.stack_pointer, Lifetime::poisoned);
    for (std::uint32_t pc = 0; pc < kernel_.ops.size(); ++pc) note_op(pc);
    note_copied();
    for (const std::uint32_t id : find_clock_registers(kernel_)) ranges_[id].raise_lifetime(Lifetime::from_clock);
    for (LiveRange& range : ranges_) {
      if (range.lifetime == Lifetime::while_live) trace_back(range);
    }
    place_separately(Lifetime::from_clock);
    kernel_.from_clock_size = kernel_.register_file_size;
    place_separately(Lifetime::poisoned);
    kernel_.poisoned_size = kernel_.register_file_size;
    place_separately(Lifetime::permanent);
    kernel_.copied_begin = kernel_.register_file_size = align_up(kernel_.register_file_size, kCacheLine);
    place_separately(Lifetime::copied);
    kernel_.copied_end = kernel_.register_file_size;
    place_with_reuse();
    write_offsets();
  }

 private:
  template <class Visit>
  void for_each_preset_register(Visit visit) {
    for (auto& [reg, bits] : kernel_.constants) visit(reg);
    for (SpecialRegisters& registers : kernel_.special_registers) {
      for (auto& [reg, value_at] : registers) visit(reg);
    }
  }

  LiveRange& note(RegisterRef reg, Lifetime lifetime) {
    LiveRange& range = ranges_[reg.id];
    range.size = reg.size;
    range.raise_lifetime(lifetime);
    return range;
  }

  Lifetime lifetime_for(std::uint32_t pc, RegisterRef reg) const {
    const Op& op = kernel_.ops[pc];
    if (pc >= kernel_.prologue && pc < kernel_.entry) return Lifetime::permanent;
    // A matrix instruction reads lanes that have exited.
    const bool is_read_by_others = op.flow == Flow::collective && op.role != Role::shuffle && !reg.is_result;
    // An op whose guard is a constant is a helper op, which another op runs directly. See async_copy.cpp.
    const bool is_helper = op.is_guarded && ranges_[op.guard.id].lifetime == Lifetime::permanent;
    return is_read_by_others || is_helper ? Lifetime::poisoned : Lifetime::while_live;
  }

  void note_op(std::uint32_t pc) {
    const Op& op = kernel_.ops[pc];
    const auto note_use = [&](RegisterRef reg) {
      if (reg.id == RegisterRef{}.id) return;
      LiveRange& range = note(reg, lifetime_for(pc, reg));
      if (range.function != nullptr && range.function != op.function) range.raise_lifetime(Lifetime::poisoned);
      range.function = op.function;
      range.extend_to(pc);
      if (!reg.is_result) range.readers.push_back(pc);
      if (reg.is_result && !op.is_guarded) range.writers.push_back(pc);
    };
    for_each_register(op, note_use);
    if (op.is_guarded) note_use(op.guard);
    if (op.flow == Flow::branch) jumps_to_[op.target].push_back(pc);
  }

  // Marks what the launch's part of the prologue sets, if any other op reads it.
  void note_copied() {
    const auto is_in_part = [&](std::uint32_t pc) {
      return pc >= kernel_.launch_prologue && pc < kernel_.warp_prologue;
    };
    const auto note_if_read_later = [&](RegisterRef reg) {
      if (!std::ranges::all_of(ranges_[reg.id].readers, is_in_part)) note(reg, Lifetime::copied);
    };
    for (const auto& [reg, value_at] : kernel_.special_registers[SpecialRegister::kLaunch]) note_if_read_later(reg);
    for (std::uint32_t pc = kernel_.launch_prologue; pc < kernel_.warp_prologue; ++pc) {
      for_each_register(kernel_.ops[pc], [&](RegisterRef reg) {
        if (reg.is_result) note_if_read_later(reg);
      });
    }
  }

  // Extends the range from each reader backwards along the control flow, until it meets a writer.
  void trace_back(LiveRange& range) {
    for (const std::uint32_t pc : range.writers) written_for_[pc] = &range;
    std::vector<std::uint32_t> pending = std::move(range.readers);
    const auto visit = [&](std::uint32_t pc) {
      range.extend_to(pc);
      if (written_for_[pc] == &range || seen_for_[pc] == &range) return;
      seen_for_[pc] = &range;
      pending.push_back(pc);
    };
    while (!pending.empty()) {
      const std::uint32_t pc = pending.back();
      pending.pop_back();
      if (pc == 0 || kernel_.ops[pc - 1].function != range.function) return range.raise_lifetime(Lifetime::poisoned);
      const Op& before = kernel_.ops[pc - 1];
      const bool leaves = before.flow == Flow::branch || before.flow == Flow::ret || before.flow == Flow::exit;
      if (!leaves || before.is_guarded) visit(pc - 1);
      for (const std::uint32_t jump : jumps_to_[pc]) visit(jump);
    }
  }

  std::uint32_t new_offset(std::uint8_t size) {
    const std::size_t bytes = size == RegisterRef::kPredicateSize ? sizeof(LaneMask) : std::size_t{size} * kWarpSize;
    const std::size_t offset = align_up(kernel_.register_file_size, std::min(bytes, kCacheLine));
    kernel_.register_file_size = offset + bytes;
    return static_cast<std::uint32_t>(offset);
  }

  void place_separately(Lifetime lifetime) {
    for (LiveRange& range : ranges_) {
      if (range.lifetime == lifetime) range.offset = new_offset(range.size);
    }
  }

  // Only registers of the same function share a place, since a caller's registers stay live during a call.
  void place_with_reuse() {
    std::vector<LiveRange*> ranges;
    for (LiveRange& range : ranges_) {
      if (range.lifetime == Lifetime::while_live && range.function != nullptr) ranges.push_back(&range);
    }
    std::stable_sort(ranges.begin(), ranges.end(),
                     [](const LiveRange* a, const LiveRange* b) { return a->first < b->first; });
    using Places = std::multimap<std::uint32_t, std::uint32_t>;  // offsets, by the last op that needs them
    std::map<std::pair<const ptx::Function*, std::uint8_t>, Places> places_by_kind;
    for (LiveRange* range : ranges) {
      Places& places = places_by_kind[{range->function, range->size}];
      const auto first_taken = places.lower_bound(range->first);
      range->offset =
          first_taken == places.begin() ? new_offset(range->size) : places.extract(std::prev(first_taken)).mapped();
      places.emplace(range->last, range->offset);
    }
  }

  void write_offsets() {
    const auto place = [&](RegisterRef& reg) { reg.offset = ranges_[reg.id].offset; };
    for_each_preset_register(place);
    if (kernel_.stack_pointer) place(*kernel_.stack_pointer);
    for (FrameLayout& frame : kernel_.frames) std::for_each(frame.registers.begin(), frame.registers.end(), place);
    for (Op& op : kernel_.ops) {
      std::for_each(op.registers.begin(), op.registers.end(), place);
      std::for_each(op.more_registers.begin(), op.more_registers.end(), place);
      place(op.guard);
    }
  }

  DecodedKernel& kernel_;
  std::vector<LiveRange> ranges_;  // by RegisterRef::id

  // These three are indexed by pc.
  std::vector<std::vector<std::uint32_t>> jumps_to_;
  std::vector<const LiveRange*> seen_for_;
  std::vector<const LiveRange*> written_for_;
};

}  // namespace

void lay_out_registers(DecodedKernel& kernel) { RegisterLayout(kernel).apply(); }

}  // namespace warpdiff::sim
