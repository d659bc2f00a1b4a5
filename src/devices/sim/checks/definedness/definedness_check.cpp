// Finds uses of uninitialised data. Reading it is harmless, and libraries do so all the time, so the check follows each
// undefined bit and reports it only when it has an effect. This file follows bits through registers and branches, and
// AccessTracker follows them through memory.
#include <optional>
#include <utility>

#include "devices/sim/checks/checks.hpp"
#include "devices/sim/checks/definedness/access_tracker.hpp"
#include "devices/sim/checks/definedness/call_tracker.hpp"
#include "devices/sim/checks/definedness/global_shadows.hpp"
#include "devices/sim/checks/definedness/launch_shadows.hpp"
#include "devices/sim/checks/definedness/product_tracker.hpp"
#include "devices/sim/checks/definedness/unwritten_registers.hpp"
#include "devices/sim/checks/taint/reach.hpp"
#include "devices/sim/instructions/collective.hpp"

namespace warpdiff::checks {
namespace {

using namespace definedness;
using sim::Accesses;
using sim::for_each_lane;
using sim::LaneMask;
using sim::Op;
using sim::RegisterRef;
using sim::Warp;

struct KernelAnalysis {
  explicit KernelAnalysis(const sim::DecodedKernel& kernel)
      : guards(kernel), unwritten(find_unwritten_registers(kernel)) {}

  GuardAnalysis guards;
  std::vector<UnwrittenRegisters> unwritten;
  std::vector<Propagation> rules;         // made when the first undefined value appears
  std::optional<ChosenRegisters> chosen;  // made at the first branch on one
};

class DefinednessCheck : public sim::Observer {
 public:
  explicit DefinednessCheck(devices::CaseState& state) : state_(state), origins_(state), global_(state, origins_) {}

  void on_case_begin() override {
    origins_.begin_case();
    global_.begin_case();
  }
  void on_case_end() override {
    global_.end_case();
    origins_.end_case();
  }
  void on_fresh_memory(Address begin, std::size_t size) override { global_.allocate(begin, size); }
  void on_release(const Extent& object) override { global_.release(object.begin); }
  void on_move(Address to, Address from, std::size_t /*size*/) override { global_.move(to, from); }
  void on_upload(Address to, std::size_t size) override { global_.define(to, size); }
  void on_copy(const sim::GlobalObject& into, Address to, Address from, std::size_t size) override {
    global_.copy(into, to, from, size);
  }
  void on_download(ByteView host, Address from) override { global_.download(host, from); }
  void on_library_read(const sim::LibraryAccess& access, const std::function<void(Address)>& on_undefined) override {
    global_.library_read(access, on_undefined);
  }
  void on_undefined_library_result(const sim::LibraryAccess& access) override { global_.library_result(access); }
  bool trace_mismatch(ByteView wrong) override { return global_.trace_mismatch(wrong); }

  void on_launch(const sim::LaunchState& launch) override {
    launch_ = &launch;
    analysis_ = &analyses_.try_emplace(&launch.kernel, launch.kernel).first->second;
    global_.begin_launch();
    shadows_.begin_launch(launch);
  }

  void on_block(unsigned slot, std::uint64_t /*index*/) override {
    shadows_.begin_block(slot);
    for (const UnwrittenRegisters& unwritten : analysis_->unwritten) undefine(unwritten, launch_->blocks[slot].warps);
  }

  bool follows_data() const override { return true; }

  void on_step(const Op& op, Warp& warp, LaneMask lanes) override {
    WarpShadows& shadows = shadows_.of(warp);
    RegisterShadows& registers = shadows.registers;
    if (!shadows.choices.empty()) close_choices(op, shadows, lanes);
    if (!shadows.branches.empty()) follow_branches(op, warp, lanes);
    if (registers.empty() && !sim::moves_call_data(op) && op.role != sim::Role::frame_restore) {
      shadows.undefined_addresses = 0;
      return warp.watch(shadows.needs_steps() || state_.taint.is_followed());
    }
    if (op.role == sim::Role::probe) return;
    const bool moves_frames = sim::moves_call_data(op) || op.role == sim::Role::frame_restore || saves_frame(op);
    if (!registers.has_undefined_operand(op) && !moves_frames && shadows.undefined_addresses == 0) return;
    const LaneMask undefined_guards = op.is_guarded ? registers.undefined_lanes(op.guard) & lanes : 0;
    if (undefined_guards != 0) branch_on_undefined(op, warp, undefined_guards);
    if (op.is_guarded) lanes &= warp.predicate(op.guard);
    if (op.role == sim::Role::access) {
      const LaneMask undefined = registers.undefined_lanes(op.registers[0]) & lanes;
      shadows.undefined_addresses = (shadows.undefined_addresses & ~lanes) | undefined;
      for_each_lane(undefined, [&](unsigned lane) { shadows.addresses[lane] = registers.get(op.registers[0], lane); });
      if (op.access.kind == ptx::Access::kLoad) registers.define_results(op, lanes);
    } else if (moves_frames) {
      follow_call(op, shadows, lanes);
    } else if (op.flow != sim::Flow::collective && op.role != sim::Role::warpgroup_product) {
      follow_computation(op, warp, lanes);
    }
  }

  void on_collective(const Op& op, Warp& warp, LaneMask lanes) override {
    RegisterShadows& registers = shadows_.of(warp).registers;
    if (op.role == sim::Role::shuffle) return follow_shuffle(op, warp, lanes);
    if (registers.empty()) return;
    const LaneMask undefined = registers.undefined_sources(op) & lanes;
    if (undefined != 0 && op.role == sim::Role::matrix_product)
      return products_.follow(op, warp, sim::elements_of_product(op, warp));
    const bool is_ballot = op.instruction->has("ballot");
    if (undefined == 0 || (!is_ballot && op.instruction->opcode != "redux")) {
      lose_sources(op, registers, lanes);
      return registers.define_results(op, lanes);
    }
    Provenance provenance = registers.first_undefined_source(op, std::countr_zero(undefined)).provenance;
    provenance.is_computed = true;
    for_each_lane(lanes, [&](unsigned lane) {
      const LaneMask among_members = undefined & warp.values<LaneMask>(op.registers[0])[lane];
      registers.set(op.registers[1], lane,
                    {is_ballot || among_members == 0 ? among_members : sim::kAllLanes, provenance});
    });
  }

  void on_warpgroup_product(const sim::WarpgroupProduct& product) override { products_.follow(product); }

  void on_register_copy(Warp& warp, RegisterRef to, RegisterRef from, LaneMask lanes) override {
    const RegisterShadows& registers = shadows_.of(warp).registers;
    for_each_lane(lanes, [&](unsigned lane) { shadows_.set(warp, to, lane, registers.get(from, lane)); });
  }

  void on_access(const Accesses& accesses) override { accesses_.on_access(accesses); }
  void on_print(const Accesses& accesses) override { accesses_.on_print(accesses); }
  void on_out_of_bounds_access(const sim::BadAccess& access) override { accesses_.on_out_of_bounds_access(access); }

 private:
  void undefine(const UnwrittenRegisters& unwritten, std::span<Warp* const> warps) {
    const Provenance provenance = origins_.of_unwritten_register(warps.front()->site(*unwritten.product, 0));
    for (Warp* warp : warps) {
      for (const RegisterRef reg : unwritten.registers)
        for_each_lane(warp->launched(), [&](unsigned lane) {
          shadows_.set(*warp, reg, lane, {all_bits_of(reg), provenance});
        });
    }
  }

  const Propagation& rule_of(const Op& op) {
    const sim::DecodedKernel& kernel = launch_->kernel;
    if (analysis_->rules.empty())
      std::transform(kernel.ops.begin(), kernel.ops.end(), std::back_inserter(analysis_->rules), rule_for);
    return analysis_->rules[kernel.index_of(op)];
  }

  void follow_computation(const Op& op, Warp& warp, LaneMask lanes) {
    RegisterShadows& registers = shadows_.of(warp).registers;
    const Propagation& rule = rule_of(op);
    bool has_result = false;
    for_each_register(op, [&](RegisterRef reg) { has_result |= reg.is_result; });
    if (op.flow == sim::Flow::fallible && op.instruction->has("bulk")) return follow_bulk_operands(op, warp, lanes);
    if (rule.kind == PropagationRule::rearranges || !has_result) lose_sources(op, registers, lanes);
    registers.propagate(rule, op, warp, lanes);
  }

  // Its addresses, its size and its coordinates all decide which bytes a bulk copy touches.
  void follow_bulk_operands(const Op& op, Warp& warp, LaneMask lanes) {
    const RegisterShadows& registers = shadows_.of(warp).registers;
    const LaneMask undefined = registers.undefined_sources(op) & lanes;
    if (undefined == 0) return;
    const unsigned lane = std::countr_zero(undefined);
    origins_.report_use(registers.first_undefined_source(op, lane).provenance, warp.site(op, lane),
                        "decides which bytes are copied");
  }

  // Whether the op is a call from a recursive function.
  static bool saves_frame(const Op& op) { return op.flow == sim::Flow::call && op.mode != 0; }

  void follow_call(const Op& op, WarpShadows& shadows, LaneMask lanes) {
    const sim::DecodedKernel& kernel = launch_->kernel;
    if (sim::moves_call_data(op)) return follow_call_data(op, kernel, shadows, lanes);
    if (op.role == sim::Role::frame_restore) return restore_frame(kernel.frames[op.target], kernel, shadows, lanes);
    const Op& restore = kernel.ops[kernel.index_of(op) + 1];
    if (const Shadow saved = first_undefined_in(kernel.frames[restore.target], shadows, lanes))
      origins_.lose_track(saved.provenance, "the registers that a recursive function saves");
  }

  // Tracking stops at this op.
  void lose_sources(const Op& op, const RegisterShadows& registers, LaneMask lanes) {
    const LaneMask undefined = registers.undefined_sources(op) & lanes;
    if (undefined != 0)
      origins_.lose_track(registers.first_undefined_source(op, std::countr_zero(undefined)).provenance,
                          op.instruction->opcode);
  }

  void close_choices(const Op& op, WarpShadows& shadows, LaneMask lanes) {
    for (OpenChoice& choice : shadows.choices) {
      if (choice.join != launch_->kernel.index_of(op)) continue;
      for_each_lane(choice.lanes & lanes, [&](unsigned lane) {
        shadows.registers.set(choice.reg, lane, {all_bits_of(choice.reg), choice.provenance});
      });
      choice.lanes &= ~lanes;
    }
    std::erase_if(shadows.choices, [](const OpenChoice& choice) { return choice.lanes == 0; });
  }

  // A target's runs with other poisons show what a branch chooses. A library may choose among garbage on purpose.
  void follow_choice(const Op& op, Warp& warp, LaneMask lanes, Provenance provenance) {
    if (!state_.is_whole_program || origins_[provenance].is_from_library) return;
    WarpShadows& shadows = shadows_.of(warp);
    if (!analysis_->chosen) analysis_->chosen.emplace(launch_->kernel);
    if (!analysis_->chosen->add_choices(op, warp, shadows.registers, lanes, shadows.choices))
      origins_.lose_track(provenance, "a branch or a loop that it decides");
  }

  void report_decision(Provenance provenance, const sim::ThreadSite& site) {
    origins_.report_use(provenance, site, "decides what the kernel does");
  }

  void branch_on_undefined(const Op& op, Warp& warp, LaneMask lanes) {
    WarpShadows& shadows = shadows_.of(warp);
    const GuardEffects& guarded = analysis_->guards.at(op);
    for_each_lane(state_.taint.is_followed() ? lanes : 0, [&](unsigned lane) {
      if (!is_steered_by_taint(state_, warp.site(op, lane))) return;
      lanes &= ~(LaneMask{1} << lane);
      if (guarded.effect == Effect::visible) origins_.silence(shadows.registers.get(op.guard, lane).provenance);
    });
    if (lanes == 0) return;
    const unsigned lane = std::countr_zero(lanes);
    const Provenance provenance = shadows.registers.get(op.guard, lane).provenance;
    origins_.offer_cause(provenance);
    if (guarded.effect != Effect::visible) follow_choice(op, warp, lanes, provenance);
    if (guarded.effect == Effect::within_block)
      origins_.warn_in_whole_program(provenance, "decides what is stored in shared memory");
    if (guarded.effect != Effect::visible || origins_[provenance].is_only_possible_cause() ||
        origins_.is_reported(provenance))
      return;
    const auto is_undefined = [&](RegisterRef reg) {
      return sim::has_lane(shadows.registers.undefined_lanes(reg), lane);
    };
    if (analysis_->guards.depends_only_on_undefined(op, is_undefined))
      return report_decision(provenance, warp.site(op, lane));
    // Threads that only pad a block may branch on an undefined value, and then fail a bounds check.
    origins_.defer_warning(provenance, warp.site(op, lane));
    shadows.branches.open({.op = &op, .guarded = &guarded, .lanes = lanes, .provenance = provenance});
  }

  void follow_branches(const Op& op, Warp& warp, LaneMask lanes) {
    const LaneMask active = op.is_guarded ? lanes & warp.predicate(op.guard) : lanes;
    shadows_.of(warp).branches.step(op, launch_->kernel.index_of(op), lanes, active,
                                    [&](const OpenBranches::Branch& branch, unsigned lane) {
                                      report_decision(branch.provenance, warp.site(*branch.op, lane));
                                    });
  }

  void follow_shuffle(const Op& op, Warp& warp, LaneMask lanes) {
    RegisterShadows& registers = shadows_.of(warp).registers;
    if (registers.empty() && warp.is_in_full_collective()) return;
    const sim::ShuffleSources sources = sim::shuffle_sources(op, warp, lanes);
    if ((lanes & ~sources.taking_part) == 0 && registers.undefined_lanes(op.registers[3]) == 0)
      return registers.define_results(op, lanes);
    std::array<Shadow, kWarpSize> results;
    for_each_lane(lanes, [&](unsigned lane) {
      const unsigned source_lane = sources.lanes[lane];
      results[lane] = sim::has_lane(sources.taking_part, lane)
                          ? registers.get(op.registers[3], source_lane)
                          : Shadow{sim::kAllLanes, origins_.of_shuffle(op, warp, lane, source_lane)};
    });
    registers.define_results(op, lanes);
    for_each_lane(lanes, [&](unsigned lane) { shadows_.set(warp, op.registers[1], lane, results[lane]); });
  }

  devices::CaseState& state_;
  Origins origins_;
  GlobalShadows global_;
  LaunchShadows shadows_;
  AccessTracker accesses_{origins_, global_, shadows_};
  ProductTracker products_{origins_, shadows_};
  std::unordered_map<const sim::DecodedKernel*, KernelAnalysis> analyses_;

  // Of the launch that is running.
  const sim::LaunchState* launch_ = nullptr;
  KernelAnalysis* analysis_ = nullptr;
};

}  // namespace

std::unique_ptr<sim::Observer> make_definedness_check(devices::CaseState& state) {
  return std::make_unique<DefinednessCheck>(state);
}

}  // namespace warpdiff::checks
