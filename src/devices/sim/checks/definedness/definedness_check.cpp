// Uninitialised data. Reading it is harmless, and libraries do so all the time; it counts when it changes an outcome.
#include <fmt/format.h>

#include <utility>

#include "devices/sim/checks/checks.hpp"
#include "devices/sim/checks/definedness/open_branches.hpp"
#include "devices/sim/checks/definedness/registers.hpp"
#include "devices/sim/checks/definedness/results.hpp"
#include "devices/sim/instructions/collective.hpp"
#include "results/findings/source_place.hpp"

namespace warpdiff::checks {
namespace {

using namespace definedness;
using sim::Accesses;
using sim::for_each_lane;
using sim::LaneMask;
using sim::Op;
using sim::Row;
using sim::Warp;

struct WarpMarks {
  RegisterMarks registers;
  OpenBranches branches;
  MemoryMarks local;  // lane after lane
  bool has_local = false;

  // Of the access that is under way.
  LaneMask undefined_addresses = 0;
  std::array<Mark, kWarpSize> addresses{};

  Mark address(unsigned lane) const { return sim::has_lane(undefined_addresses, lane) ? addresses[lane] : Mark{}; }
};

struct BlockMarks {
  MemoryMarks shared;
  std::vector<WarpMarks> warps;
  bool is_used = true;  // else it is as new
};

struct KnownProgram {
  explicit KnownProgram(const sim::Program& program) : decisions(program) {}

  Decisions decisions;
  std::vector<Rule> rules;  // made when the first undefined value appears
};

// The rows after an access's address that it writes, or those that it reads.
template <class Visit>
void for_each_element(const Op& op, bool results, Visit visit) {
  unsigned element = 0;
  for (unsigned index = 1; index < op.row_count && element < op.access.vector_size; ++index) {
    if (op.rows[index].is_result == results) visit(op.rows[index], op.access.type.size * element++);
  }
}

// Whether one statement stores several pieces side by side, as a struct's copy does.
bool stores_aggregate(const sim::Program& program, const Op& store) {
  constexpr std::size_t kFarthest = 32;
  const bool is_debug = program.module->is_debug();  // which computes each address anew
  const std::size_t pc = program.index_of(store);
  const auto is_sibling = [&](const Op& other) {
    return &other != &store && other.role == sim::Role::access && other.access.kind == ptx::Access::kStore &&
           (is_debug || other.rows[0].id == store.rows[0].id) &&
           other.instruction->location == store.instruction->location;
  };
  return store.access.vector_size > 1 ||
         std::any_of(program.ops.data() + pc - std::min(pc, kFarthest),
                     program.ops.data() + std::min(pc + kFarthest, program.ops.size()), is_sibling);
}

class DefinednessCheck : public sim::Observer {
 public:
  explicit DefinednessCheck(devices::CaseState& state) : origins_(state), results_(state, origins_) {}

  void on_case_begin() override {
    origins_.begin_case();
    results_.begin_case();
  }
  void on_case_end() override {
    results_.end_case();
    origins_.end_case();
  }
  void on_fresh_memory(Address begin, std::size_t size) override { results_.allocate(begin, size); }
  void on_release(const Extent& object) override { results_.release(object.begin); }
  void on_upload(Address to, std::size_t size) override { results_.define(to, size); }
  void on_copy(const sim::GlobalObject& into, Address to, Address from, std::size_t size) override {
    results_.copy(into, to, from, size);
  }
  void on_download(ByteView host, Address from) override { results_.download(host, from); }
  bool trace_mismatch(ByteView wrong) override { return results_.trace_mismatch(wrong); }

  void on_launch(const sim::LaunchState& launch) override {
    launch_ = &launch;
    known_ = &programs_.try_emplace(&launch.program, launch.program).first->second;
    results_.begin_launch();
    blocks_.resize(1);
    blocks_.front().is_used = true;
  }

  void on_block(unsigned slot, std::uint64_t /*index*/) override {
    if (blocks_.size() <= slot) blocks_.resize(slot + 1);
    BlockMarks& block = blocks_[slot];
    if (!std::exchange(block.is_used, false)) return;
    block.shared.reset(launch_->program.shared.storage_size() + launch_->launch.dynamic_shared_bytes);
    block.warps.resize(std::max<std::size_t>(block.warps.size(), warps_in_block(launch_->launch)));
    for (WarpMarks& warp : block.warps) {
      warp.registers.clear();
      warp.branches.clear();
      warp.has_local = false;
    }
  }

  bool follows_data() const override { return true; }

  void on_step(const Op& op, Warp& warp, LaneMask lanes) override {
    WarpMarks& marks = marks_of(warp);
    RegisterMarks& registers = marks.registers;
    if (!marks.branches.empty()) follow_branches(op, warp, lanes);
    if (registers.empty()) {
      marks.undefined_addresses = 0;
      return warp.watch(!marks.branches.empty());
    }
    if (op.role == sim::Role::probe) return;
    if (!registers.concern(op) && op.role != sim::Role::frame_restore && marks.undefined_addresses == 0) return;
    const LaneMask unsure = op.is_guarded ? registers.undefined_lanes(op.guard) & lanes : 0;
    if (unsure != 0) decide(op, warp, unsure);
    if (op.is_guarded) lanes &= warp.predicate(op.guard);
    if (op.role == sim::Role::access) {
      const LaneMask undefined = registers.undefined_lanes(op.rows[0]) & lanes;
      marks.undefined_addresses = (marks.undefined_addresses & ~lanes) | undefined;
      for_each_lane(undefined, [&](unsigned lane) { marks.addresses[lane] = registers.get(op.rows[0], lane); });
      if (op.access.kind == ptx::Access::kLoad) registers.define_results(op, lanes);
    } else if (op.role == sim::Role::frame_restore) {
      for (const Row row : launch_->program.frames[op.target].rows) registers.define(row, lanes);
    } else if (op.flow != sim::Flow::collective) {
      const Rule rule = rule_of(op);
      bool has_result = false;
      for_each_row(op, [&](Row row) { has_result |= row.is_result; });
      if (rule == Rule::rearranges || !has_result) suspect_sources(op, registers, lanes);
      registers.propagate(rule, op, warp, lanes);
    }
  }

  void on_collective(const Op& op, Warp& warp, LaneMask lanes) override {
    RegisterMarks& registers = marks_of(warp).registers;
    if (op.role == sim::Role::shuffle) return follow_shuffle(op, warp, lanes);
    if (registers.empty()) return;
    const LaneMask undefined = registers.undefined_sources(op) & lanes;
    const bool is_ballot = op.instruction->has("ballot");
    if (undefined == 0 || (!is_ballot && op.instruction->opcode != "redux")) {
      suspect_sources(op, registers, lanes);
      return registers.define_results(op, lanes);
    }
    Source source = registers.first_source(op, std::countr_zero(undefined)).source;
    source.is_computed = true;
    for_each_lane(lanes, [&](unsigned lane) {
      const LaneMask among_members = undefined & warp.values<LaneMask>(op.rows[0])[lane];
      registers.set(op.rows[1], lane, {is_ballot || among_members == 0 ? among_members : sim::kAllLanes, source});
    });
  }

  void on_access(const Accesses& accesses) override {
    MemoryMarks* memory = memory_of(accesses);
    const Op& op = accesses.op;
    if (follow_if_defined(accesses, memory)) return;
    for_each_lane(accesses.lanes, [&](unsigned lane) {
      if (op.is_widened_atomic && memory != nullptr) memory->define(offset_of(accesses, lane), op.access.size());
      if (op.access.kind != ptx::Access::kStore) load(accesses, memory, lane);
      if (op.access.kind != ptx::Access::kLoad) store(accesses, memory, lane);
    });
    marks_of(accesses.warp).undefined_addresses &= ~accesses.lanes;  // an op that another drives has no step of its own
  }

  void on_print(const Accesses& accesses) override {
    const unsigned lane = std::countr_zero(accesses.lanes);
    const MemoryMarks* memory = memory_of(accesses);
    if (memory == nullptr) return;
    const Mark mark = read(accesses, *memory, lane, 0, 1);
    if (mark) results_.reach_host(mark.source);
  }

  void on_stray_access(const sim::BadAccess& access) override {
    const sim::Site& site = access.site;
    const Mark address = marks_of(access.warp).address(site.thread.thread % kWarpSize);
    if (access.warp.is_watched() && site.op->role == sim::Role::access && address) report_address(site, address);
  }

 private:
  BlockMarks& block_of(const Warp& warp) {
    BlockMarks& block = blocks_[warp.block_slot()];
    block.is_used = true;
    return block;
  }

  WarpMarks& marks_of(const Warp& warp) { return block_of(warp).warps[warp.index()]; }

  Rule rule_of(const Op& op) {
    const sim::Program& program = launch_->program;
    if (known_->rules.empty())
      std::transform(program.ops.begin(), program.ops.end(), std::back_inserter(known_->rules), rule_for);
    return known_->rules[program.index_of(op)];
  }

  void set(Warp& warp, Row row, unsigned lane, Mark mark) {
    WarpMarks& marks = marks_of(warp);
    marks.registers.set(row, lane, mark);
    if (!mark || warp.is_watched()) return;
    warp.watch(true);
    marks.undefined_addresses = 0;
  }

  // Where the trail ends.
  void suspect_sources(const Op& op, const RegisterMarks& registers, LaneMask lanes) {
    const LaneMask undefined = registers.undefined_sources(op) & lanes;
    if (undefined != 0) origins_.suspect(registers.first_source(op, std::countr_zero(undefined)).source);
  }

  // A library knows which of its own values are garbage, better than this check does.
  void report_use(Source source, const sim::Site& site, std::string_view use) {
    if (origins_[source].is_from_library) return origins_.suspect(source);
    if (!origins_.is_reported(source))
      origins_.report(source, fmt::format("{} at {}", use, describe_position(site.place())));
  }

  void report_address(const sim::Site& site, const Mark& address) {
    report_use(address.source, site, "becomes an address");
  }

  void report_decision(Source source, const sim::Site& site) {
    report_use(source, site, "decides what the kernel does");
  }

  void decide(const Op& op, Warp& warp, LaneMask lanes) {
    WarpMarks& marks = marks_of(warp);
    const unsigned lane = std::countr_zero(lanes);
    const Source source = marks.registers.get(op.guard, lane).source;
    const Decision& decision = known_->decisions.at(op);
    origins_.suspect(source);
    if (decision.effect == Effect::within_block)
      origins_.warn_if_untried(source, "decides what is stored in shared memory");
    if (decision.effect != Effect::visible || origins_[source].is_from_library || origins_.is_reported(source)) return;
    const auto is_undefined = [&](Row row) { return sim::has_lane(marks.registers.undefined_lanes(row), lane); };
    if (known_->decisions.is_made_by(op, is_undefined)) return report_decision(source, warp.site(op, lane));
    // Threads that only pad a block may branch on garbage, and then fail a bounds check.
    origins_.doubt(source, warp.site(op, lane));
    marks.branches.open({&op, &decision, lanes, source});
  }

  void follow_branches(const Op& op, Warp& warp, LaneMask lanes) {
    const LaneMask active = op.is_guarded ? lanes & warp.predicate(op.guard) : lanes;
    marks_of(warp).branches.step(op, launch_->program.index_of(op), lanes, active,
                                 [&](const OpenBranches::Branch& branch, unsigned lane) {
                                   report_decision(branch.source, warp.site(*branch.op, lane));
                                 });
  }

  void follow_shuffle(const Op& op, Warp& warp, LaneMask lanes) {
    RegisterMarks& registers = marks_of(warp).registers;
    const LaneMask* masks = warp.values<LaneMask>(op.rows[0]);
    if (registers.empty() && lanes == sim::kAllLanes && std::count(masks, masks + kWarpSize, lanes) == kWarpSize) {
      return;
    }
    const sim::ShuffleSources sources = sim::shuffle_sources(op, warp, lanes);
    if ((lanes & ~sources.taking_part) == 0 && registers.undefined_lanes(op.rows[3]) == 0)
      return registers.define_results(op, lanes);
    std::array<Mark, kWarpSize> results;
    for_each_lane(lanes, [&](unsigned lane) {
      const unsigned source = sources.lanes[lane];
      results[lane] = sim::has_lane(sources.taking_part, lane)
                          ? registers.get(op.rows[3], source)
                          : Mark{sim::kAllLanes, origins_.of_shuffle(op, warp, lane, source)};
    });
    registers.define_results(op, lanes);
    for_each_lane(lanes, [&](unsigned lane) { set(warp, op.rows[1], lane, results[lane]); });
  }

  // Null for memory that is always defined, or is not followed: what calls pass, and the stack.
  MemoryMarks* memory_of(const Accesses& accesses) {
    const sim::Target& target = accesses.target;
    if (target.space == ptx::Space::global) return results_.marks_for(accesses);
    if (target.space == ptx::Space::shared) return &block_of(accesses.warp).shared;
    if (target.space != ptx::Space::local) return nullptr;
    WarpMarks& marks = marks_of(accesses.warp);
    if (!std::exchange(marks.has_local, true)) marks.local.reset(launch_->program.local.storage_size() * kWarpSize);
    return target.belongs_to_calls ? nullptr : &marks.local;
  }

  std::uint64_t offset_of(const Accesses& accesses, unsigned lane) const {
    const std::uint64_t in_thread = accesses.target.storage_offset + accesses.offsets[lane];
    return in_thread + (accesses.target.space == ptx::Space::local ? lane * launch_->program.local.storage_size() : 0);
  }

  // Calls `visit(offset, size)` for ranges of what the lanes touched. It may leave out defined ones.
  template <class Visit>
  void for_each_range(const Accesses& accesses, const MemoryMarks& memory, Visit visit) const {
    const sim::Target& target = accesses.target;
    const std::uint64_t size = accesses.op.access.used_size;
    const std::uint64_t lane_stride = target.space == ptx::Space::local ? launch_->program.local.storage_size() : 0;
    if (accesses.pattern != Accesses::kScattered && lane_stride == 0) {
      const std::uint64_t first = accesses.first_offset();
      return visit(target.storage_offset + first, accesses.offsets[std::bit_width(accesses.lanes) - 1] - first + size);
    }
    const auto begin_of = [&, start = target.storage_offset](unsigned lane) {
      return start + lane * lane_stride + accesses.offsets[lane];
    };
    LaneMask in_doubt = 0;
    for_each_lane(accesses.lanes, [&](unsigned lane) {
      if (!memory.is_in_defined_page(begin_of(lane), size)) [[unlikely]] {
        in_doubt |= LaneMask{1} << lane;
      }
    });
    for_each_lane(in_doubt, [&](unsigned lane) { visit(begin_of(lane), size); });
  }

  // The usual access, which moves no undefined bit. Returns false for any other.
  bool follow_if_defined(const Accesses& accesses, MemoryMarks* memory) {
    const Op& op = accesses.op;
    WarpMarks* marks = accesses.warp.is_watched() ? &marks_of(accesses.warp) : nullptr;
    if (marks != nullptr &&
        ((marks->undefined_addresses | marks->registers.undefined_sources(op)) & accesses.lanes) != 0)
      return false;
    if (memory != nullptr && !memory->is_all_defined()) {
      if (op.access.kind == ptx::Access::kStore) {
        for_each_range(accesses, *memory,
                       [&](std::uint64_t offset, std::uint64_t size) { memory->define(offset, size); });
        return true;
      }
      bool is_defined = true;
      for_each_range(accesses, *memory,
                     [&](std::uint64_t offset, std::uint64_t size) { is_defined &= memory->is_defined(offset, size); });
      if (!is_defined) return false;
    }
    if (marks != nullptr)
      for_each_element(op, /*results=*/true, [&](Row row, unsigned) { marks->registers.define(row, accesses.lanes); });
    return true;
  }

  // `skip` counts from the first byte that the lane uses.
  Mark read(const Accesses& accesses, const MemoryMarks& memory, unsigned lane, unsigned skip, unsigned size) {
    Mark mark = memory.read(offset_of(accesses, lane) + skip, size);
    if (mark && mark.source.origin == Source::kNeverRead) mark.source = origins_.of_load(accesses, lane);
    return mark;
  }

  void load(const Accesses& accesses, const MemoryMarks* memory, unsigned lane) {
    const ptx::Access& access = accesses.op.access;
    Warp& warp = accesses.warp;
    Mark address = warp.is_watched() ? marks_of(warp).address(lane) : Mark{};
    address.source.is_computed = true;
    for_each_element(accesses.op, /*results=*/true, [&](Row row, unsigned start) {
      const unsigned first = std::max(start, access.used_offset);
      const unsigned end = std::min(start + std::min(access.type.size, 8U), access.used_offset + access.used_size);
      Mark mark;
      if (memory != nullptr && first < end)
        mark = read(accesses, *memory, lane, first - access.used_offset, end - first);
      mark.bits <<= 8 * (first - start) % 64;
      if (address) mark = {all_bits_of(row), address.source};
      if (mark || warp.is_watched()) set(warp, row, lane, mark);
    });
  }

  void store(const Accesses& accesses, MemoryMarks* memory, unsigned lane) {
    const Op& op = accesses.op;
    Warp& warp = accesses.warp;
    const WarpMarks& marks = marks_of(warp);
    const sim::Target& target = accesses.target;
    const Mark address = warp.is_watched() ? marks.address(lane) : Mark{};
    if (address) {
      target.space == ptx::Space::global ? report_address(warp.site(op, lane), address)
                                         : origins_.suspect(address.source);
    }
    const unsigned size = std::min(op.access.type.size, 8U);
    for_each_element(op, /*results=*/false, [&](Row row, unsigned start) {
      Mark mark = marks.registers.get(row, lane);
      mark.bits &= low_bits(8 * size);
      if (op.access.kind == ptx::Access::kAtomic && memory != nullptr) {
        mark = combine(op, read(accesses, *memory, lane, start, size), mark, warp.get(row, lane));
      }
      if (mark && target.space == ptx::Space::global) {
        mark.source.may_be_padding = mark.bits != low_bits(8 * size) || stores_aggregate(launch_->program, op);
        return results_.store_undefined(target, accesses.offsets[lane] + start, size, mark);
      }
      if (memory != nullptr)
        return memory->write(offset_of(accesses, lane) + start, mark ? size : op.access.type.size, mark);
      if (mark) origins_.suspect(mark.source);
    });
  }

  // What an atomic leaves in memory.
  static Mark combine(const Op& op, Mark old, Mark operand, std::uint64_t value) {
    if ((!old && !operand) || op.instruction->has("exch")) return operand;
    Mark result = old ? old : operand;
    result.source.is_computed = true;
    const std::uint64_t kept = op.instruction->has("and") ? value : op.instruction->has("or") ? ~value : 0;
    const bool is_bitwise = op.instruction->has("and") || op.instruction->has("or");
    result.bits =
        (is_bitwise ? (old.bits & kept) | operand.bits : ~std::uint64_t{0}) & low_bits(8 * op.access.type.size);
    return result;
  }

  Origins origins_;
  Results results_;
  std::unordered_map<const sim::Program*, KnownProgram> programs_;

  // Of the launch that is running.
  const sim::LaunchState* launch_ = nullptr;
  KnownProgram* known_ = nullptr;
  std::vector<BlockMarks> blocks_;  // by slot
};

}  // namespace

std::unique_ptr<sim::Observer> make_definedness_check(devices::CaseState& state) {
  return std::make_unique<DefinednessCheck>(state);
}

}  // namespace warpdiff::checks
