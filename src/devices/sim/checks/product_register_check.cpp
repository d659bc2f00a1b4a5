// Reports races on the registers of a wgmma: its accumulators, and its fragments of A. They belong to the operation
// from its issue until a wgmma.wait_group covers it, and other accesses to them must come before a wgmma.fence.
//
// Registers in PTX are only names, and compilers rearrange them in correct code. So the check follows values:
//   - A mov of an accumulator in flight is no access. Its result is in flight too.
//   - In a loop, a compiler may give the next iteration's operand the name of the one in flight, and ptxas separates
//     them again. So there, a write counts only once a wgmma uses the new value while the old one is still in flight.
//   - A compiler may move arithmetic down across a fence. So a write lacks a fence only if it is a load, or if a wait
//     has run since the latest fence.
#include <fmt/format.h>

#include <deque>
#include <map>
#include <set>

#include "devices/sim/checks/checks.hpp"
#include "devices/sim/checks/control_flow.hpp"
#include "devices/sim/decode/product_registers.hpp"
#include "devices/sim/instructions/warpgroup_product.hpp"
#include "results/findings/source_place.hpp"
#include "support/hash.hpp"

namespace warpdiff::checks {
namespace {

// The latest wgmma that has used a register's value, and what has happened to the register since.
struct ProductRegister {
  enum Use : std::uint8_t { kAccumulator, kCopyOfAccumulator, kFragmentOfA };

  const sim::Op* product = nullptr;
  std::uint64_t number = 0;  // among the warp's products, from 1
  Use use = kAccumulator;
  bool is_copied = false;
  std::uint64_t value = 0;  // a hash of the fragment of A
  const sim::Op* overwriter = nullptr;
  const sim::Op* unfenced_writer = nullptr;
  std::uint64_t fences = 0;  // the warp's count, when the product or the unfenced writer ran
};

struct WarpProducts {
  std::uint64_t issued = 0;
  std::uint64_t complete = 0;
  std::deque<std::uint64_t> groups;  // the last product of each group that is pending
  std::uint64_t fences = 0;
  bool has_waited_since_fence = false;
  std::vector<ProductRegister> registers;  // by id

  bool is_in_flight(const ProductRegister& reg) const { return reg.number > complete; }
  bool holds_pending_result(const ProductRegister& reg) const {
    return is_in_flight(reg) && reg.use != ProductRegister::kFragmentOfA && reg.overwriter == nullptr;
  }
};

// What spills registers or passes them to a call. ptxas waits for the product there, whatever the source says.
bool moves_to_local_storage(const sim::Op& op) {
  return sim::moves_call_data(op) || (op.role == sim::Role::access && op.access.space == ptx::Space::local);
}

// A compiler may not move such a load across a fence.
bool is_load_of_shared_memory(const sim::Op& op) {
  return op.instruction->opcode == "ldmatrix" ||
         (op.role == sim::Role::access && op.access.space == ptx::Space::shared);
}

std::string_view name_of_use(ProductRegister::Use use) {
  return use == ProductRegister::kFragmentOfA ? "a register of A" : "an accumulator";
}

class ProductRegisterCheck : public sim::Observer {
 public:
  explicit ProductRegisterCheck(devices::CaseState& state) : state_(state) {}

  void on_launch(const sim::LaunchState& launch) override {
    kernel_ = &launch.kernel;
    if (kernel_->uses_product_registers.empty()) return;
    reported_.clear();
    is_debug_ = kernel_->module->is_debug();
  }

  bool follows_threads() const override { return !kernel_->uses_product_registers.empty(); }

  void on_block(unsigned slot, std::uint64_t /*index*/) override {
    if (slot < blocks_.size()) blocks_[slot].clear();
  }

  void on_warpgroup_fence(sim::Warp& warp) override {
    WarpProducts& products = products_of(warp);
    ++products.fences;
    products.has_waited_since_fence = false;
  }

  void on_ordering(const sim::Op& op, sim::Warp& warp, sim::LaneMask /*lanes*/) override {
    if (op.ordering.completion != sim::Completion::wgmma_group) return;
    WarpProducts& products = products_of(warp);
    if (op.role == sim::Role::async_commit) return products.groups.push_back(products.issued);
    for (; products.groups.size() > op.mode; products.groups.pop_front()) products.complete = products.groups.front();
    products.has_waited_since_fence = true;
  }

  void on_warpgroup_product(const sim::WarpgroupProduct& product) override {
    if (is_debug_) return;
    const sim::WarpgroupRegisters registers(product.op);
    for (sim::Warp* warp : product.warps) {
      WarpProducts& products = products_of(*warp);
      if (products.fences == 0 && is_new(product.op, product.op)) report_first_without_fence(product.op, *warp);
      ++products.issued;
      for (const sim::RegisterRef reg : registers.a)
        take(product.op, *warp, products, reg, ProductRegister::kFragmentOfA);
      for (const sim::RegisterRef reg : registers.d)
        take(product.op, *warp, products, reg, ProductRegister::kAccumulator);
    }
  }

  void on_product_register_use(const sim::Op& op, sim::Warp& warp, sim::LaneMask lanes) override {
    if (is_debug_) return;
    WarpProducts& products = products_of(warp);
    const sim::ThreadSite site = warp.site(op, std::countr_zero(lanes));
    ProductRegister copied;
    for_each_register(op, [&](sim::RegisterRef reg) {
      ProductRegister& source = products.registers[reg.id];
      if (reg.is_result || !products.holds_pending_result(source) || moves_to_local_storage(op)) return;
      if (!sim::is_register_move(op)) return report_in_flight(site, "reads", products, source);
      source.is_copied = true;
      if (source.number > copied.number) copied = source;
    });
    for_each_register(op, [&](sim::RegisterRef reg) {
      if (reg.is_result) write(site, products, products.registers[reg.id], copied);
    });
  }

 private:
  WarpProducts& products_of(const sim::Warp& warp) {
    if (blocks_.size() <= warp.block_slot()) blocks_.resize(warp.block_slot() + 1);
    std::vector<WarpProducts>& warps = blocks_[warp.block_slot()];
    if (warps.size() <= warp.index()) warps.resize(warp.index() + 1);
    WarpProducts& products = warps[warp.index()];
    if (products.registers.empty()) products.registers.resize(kernel_->register_count);
    return products;
  }

  // `copied` is the accumulator in flight that the op moves, if it moves one.
  void write(const sim::ThreadSite& site, WarpProducts& products, ProductRegister& reg, const ProductRegister& copied) {
    const sim::Op& op = *site.op;
    if (copied.product != nullptr) {
      reg = copied;
      reg.use = ProductRegister::kCopyOfAccumulator;
      return;
    }
    const bool is_held = products.is_in_flight(reg) && reg.use != ProductRegister::kCopyOfAccumulator && !reg.is_copied;
    if (is_held && leads_to(op, *reg.product)) {
      reg.overwriter = &op;
    } else {
      if (is_held) report_in_flight(site, "writes", products, reg);
      reg = {};
    }
    const bool is_computation = !sim::is_register_move(op) && !moves_to_local_storage(op);
    const bool needs_fence = is_load_of_shared_memory(op) || (is_computation && products.has_waited_since_fence);
    reg.unfenced_writer = needs_fence ? &op : nullptr;
    reg.fences = products.fences;
  }

  // The product takes the register as one of its operands.
  void take(const sim::Op& op, sim::Warp& warp, WarpProducts& products, sim::RegisterRef operand,
            ProductRegister::Use use) {
    ProductRegister& reg = products.registers[operand.id];
    const bool is_of_a = use == ProductRegister::kFragmentOfA;
    const std::uint64_t value =
        is_of_a ? stable_hash(ByteView(warp.values<std::uint8_t>(operand), kWarpSize * sizeof(std::uint32_t))) : 0;
    const bool lacks_fence = reg.fences == products.fences && products.fences != 0;
    if (reg.overwriter != nullptr && products.is_in_flight(reg) && (!is_of_a || value != reg.value)) {
      report_in_flight(warp.site(*reg.overwriter, 0), "writes", products, reg);
    } else if (is_of_a && products.holds_pending_result(reg)) {
      report_in_flight(warp.site(op, 0), "reads", products, reg);
    } else if (lacks_fence && reg.unfenced_writer != nullptr) {
      report_missing_fence(warp.site(op, 0), use, *reg.unfenced_writer, "the write");
    } else if (lacks_fence && products.holds_pending_result(reg) && !have_same_shape(op, *reg.product)) {
      report_missing_fence(warp.site(op, 0), use, *reg.product, "the wgmma of another shape");
    }
    reg = {.product = &op, .number = products.issued, .use = use, .value = value, .fences = products.fences};
  }

  static bool have_same_shape(const sim::Op& one, const sim::Op& other) {
    const auto shape_of = [](const sim::Op& op) {
      const sim::WarpgroupForm form = sim::warpgroup_form_of(op);
      return std::pair(form.columns, form.bytes_in_column() * 8 / sim::width_of(form.b));
    };
    return &one == &other || shape_of(one) == shape_of(other);
  }

  bool leads_to(const sim::Op& from, const sim::Op& to) {
    const auto [entry, is_new] = leads_to_.try_emplace({&from, &to});
    if (is_new) {
      const auto pc = static_cast<std::uint32_t>(kernel_->index_of(from));
      const std::vector<std::uint32_t> reached = ControlFlow(*kernel_).ops_between({pc}, ControlFlow::kNever);
      entry->second = std::find(reached.begin(), reached.end(), kernel_->index_of(to)) != reached.end();
    }
    return entry->second;
  }

  bool is_new(const sim::Op& one, const sim::Op& other) { return reported_.emplace(&one, &other).second; }

  void report_in_flight(const sim::ThreadSite& site, std::string_view verb, const WarpProducts& products,
                        const ProductRegister& reg) {
    if (!is_new(*site.op, *reg.product)) return;
    const bool is_committed = !products.groups.empty() && products.groups.back() >= reg.number;
    const Place& product = kernel_->place_of(*reg.product);
    report(
        joint_place(product, site.place()),
        fmt::format("{} {} {} at {}, while the wgmma at {} is in flight; {}", describe(*site.launch, site.thread), verb,
                    name_of_use(reg.use), describe_with_callers(site.place()), describe_with_callers(product),
                    is_committed ? "no wgmma.wait_group has covered its group"
                                 : "no wgmma.commit_group has put it into a group, so no wgmma.wait_group covers it"));
  }

  void report_missing_fence(const sim::ThreadSite& site, ProductRegister::Use use, const sim::Op& earlier,
                            std::string_view what) {
    if (!is_new(*site.op, earlier)) return;
    const Place& place = kernel_->place_of(earlier);
    report(joint_place(place, site.place()),
           fmt::format("the wgmma at {}, by {}, takes {} from {} at {}; no wgmma.fence lies between them",
                       describe_with_callers(site.place()), describe(*site.launch, site.thread), name_of_use(use), what,
                       describe_with_callers(place)));
  }

  void report_first_without_fence(const sim::Op& op, const sim::Warp& warp) {
    const sim::ThreadSite site = warp.site(op, 0);
    report(site.place(), fmt::format("the wgmma at {}, by {}, races with the earlier accesses to its registers; no "
                                     "wgmma.fence comes before it",
                                     describe_with_callers(site.place()), describe(*site.launch, site.thread)));
  }

  void report(const Place& place, std::string message) {
    state_.report({.kind = Kind::data_race, .place = place, .message = std::move(message)},
                  state_.taint.launch.decided_synchronisation);
  }

  using OpPair = std::pair<const sim::Op*, const sim::Op*>;

  devices::CaseState& state_;
  std::map<OpPair, bool> leads_to_;

  // Of the launch that is running.
  const sim::DecodedKernel* kernel_ = nullptr;
  bool is_debug_ = false;  // with -G, the registers go through memory; the race check notes such a build
  std::vector<std::vector<WarpProducts>> blocks_;  // by slot
  std::set<OpPair> reported_;
};

}  // namespace

std::unique_ptr<sim::Observer> make_product_register_check(devices::CaseState& state) {
  return std::make_unique<ProductRegisterCheck>(state);
}

}  // namespace warpdiff::checks
