#include "devices/sim/decode/register_file.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace warpdiff::sim {
namespace {

// In rising order of precedence.
enum class Keeping : std::uint8_t {
  while_live,  // a thread writes it before it reads it
  poisoned,    // a thread may see what was there before
  for_good,    // it is set before any thread starts
};

struct Life {
  Keeping keeping = Keeping::while_live;
  std::uint8_t size = 0;
  const ptx::Function* function = nullptr;
  std::uint32_t first = UINT32_MAX;  // it is live at no op before this one, or after `last`
  std::uint32_t last = 0;
  std::vector<std::uint32_t> readers;
  std::vector<std::uint32_t> writers;  // those without a guard
  std::uint32_t offset = 0;

  void keep(Keeping at_least) { keeping = std::max(keeping, at_least); }
  void reach(std::uint32_t pc) {
    first = std::min(first, pc);
    last = std::max(last, pc);
  }
};

// Lanes never share a byte or a bit of a row, so what is live is a question of one thread's path.
class Layout {
 public:
  explicit Layout(Program& program)
      : program_(program),
        lives_(program.row_count),
        jumps_to_(program.ops.size()),
        seen_for_(program.ops.size()),
        written_for_(program.ops.size()) {}

  void apply() {
    for_each_preset_row([&](Row row) { note(row, Keeping::for_good); });
    if (program_.stack_pointer) note(*program_.stack_pointer, Keeping::poisoned);
    for (std::uint32_t pc = 0; pc < program_.ops.size(); ++pc) note_op(pc);
    for (Life& life : lives_) {
      if (life.keeping == Keeping::while_live) trace_back(life);
    }
    place_apart(Keeping::poisoned);
    program_.poisoned_size = program_.register_file_size;
    place_apart(Keeping::for_good);
    place_by_turns();
    write_offsets();
  }

 private:
  template <class Visit>
  void for_each_preset_row(Visit visit) {
    for (auto& [row, bits] : program_.constants) visit(row);
    for (SpecialRows& rows : program_.special_registers) {
      for (auto& [row, value_at] : rows) visit(row);
    }
  }

  Life& note(Row row, Keeping keeping) {
    Life& life = lives_[row.id];
    life.size = row.size;
    life.keep(keeping);
    return life;
  }

  Keeping keeping_for(std::uint32_t pc, Row row) const {
    const Op& op = program_.ops[pc];
    if (pc >= program_.prologue && pc < program_.entry) return Keeping::for_good;
    // A matrix instruction reads lanes that have exited.
    const bool is_read_by_others = op.flow == Flow::collective && op.role != Role::shuffle && !row.is_result;
    // An op behind a constant guard is run by another one, out of turn.
    const bool is_driven = op.is_guarded && lives_[op.guard.id].keeping == Keeping::for_good;
    return is_read_by_others || is_driven ? Keeping::poisoned : Keeping::while_live;
  }

  void note_op(std::uint32_t pc) {
    const Op& op = program_.ops[pc];
    const auto mention = [&](Row row) {
      if (row.id == Row{}.id) return;
      Life& life = note(row, keeping_for(pc, row));
      if (life.function != nullptr && life.function != op.function) life.keep(Keeping::poisoned);
      life.function = op.function;
      life.reach(pc);
      if (!row.is_result) life.readers.push_back(pc);
      if (row.is_result && !op.is_guarded) life.writers.push_back(pc);
    };
    for_each_row(op, mention);
    if (op.is_guarded) mention(op.guard);
    if (op.flow == Flow::branch) jumps_to_[op.target].push_back(pc);
  }

  // From its readers, against the flow, to its writers.
  void trace_back(Life& life) {
    for (const std::uint32_t pc : life.writers) written_for_[pc] = &life;
    std::vector<std::uint32_t> pending = std::move(life.readers);
    const auto visit = [&](std::uint32_t pc) {
      life.reach(pc);
      if (written_for_[pc] != &life && std::exchange(seen_for_[pc], &life) != &life) pending.push_back(pc);
    };
    while (!pending.empty()) {
      const std::uint32_t pc = pending.back();
      pending.pop_back();
      if (pc == 0 || program_.ops[pc - 1].function != life.function) return life.keep(Keeping::poisoned);
      const Op& before = program_.ops[pc - 1];
      const bool leaves = before.flow == Flow::branch || before.flow == Flow::ret || before.flow == Flow::exit;
      if (!leaves || before.is_guarded) visit(pc - 1);
      for (const std::uint32_t jump : jumps_to_[pc]) visit(jump);
    }
  }

  std::uint32_t new_place(std::uint8_t size) {
    const std::size_t bytes = size == Row::kPredicateSize ? sizeof(LaneMask) : std::size_t{size} * kWarpSize;
    const std::size_t offset = align_up(program_.register_file_size, std::min(bytes, kCacheLine));
    program_.register_file_size = offset + bytes;
    return static_cast<std::uint32_t>(offset);
  }

  void place_apart(Keeping keeping) {
    for (Life& life : lives_) {
      if (life.keeping == keeping) life.offset = new_place(life.size);
    }
  }

  // Only rows of one function share, since a caller's live on during a call.
  void place_by_turns() {
    std::vector<Life*> lives;
    for (Life& life : lives_) {
      if (life.keeping == Keeping::while_live && life.function != nullptr) lives.push_back(&life);
    }
    std::stable_sort(lives.begin(), lives.end(), [](const Life* a, const Life* b) { return a->first < b->first; });
    using Places = std::multimap<std::uint32_t, std::uint32_t>;  // offsets, by the last op that needs them
    std::map<std::pair<const ptx::Function*, std::uint8_t>, Places> places_by_kind;
    for (Life* life : lives) {
      Places& places = places_by_kind[{life->function, life->size}];
      const auto first_taken = places.lower_bound(life->first);
      life->offset =
          first_taken == places.begin() ? new_place(life->size) : places.extract(std::prev(first_taken)).mapped();
      places.emplace(life->last, life->offset);
    }
  }

  void write_offsets() {
    const auto place = [&](Row& row) { row.offset = lives_[row.id].offset; };
    for_each_preset_row(place);
    if (program_.stack_pointer) place(*program_.stack_pointer);
    for (Frame& frame : program_.frames) std::for_each(frame.rows.begin(), frame.rows.end(), place);
    for (Op& op : program_.ops) {
      std::for_each(op.rows.begin(), op.rows.end(), place);
      std::for_each(op.more_rows.begin(), op.more_rows.end(), place);
      place(op.guard);
    }
  }

  Program& program_;
  std::vector<Life> lives_;  // by Row::id

  // By op.
  std::vector<std::vector<std::uint32_t>> jumps_to_;
  std::vector<const Life*> seen_for_;
  std::vector<const Life*> written_for_;
};

}  // namespace

void lay_out_registers(Program& program) { Layout(program).apply(); }

}  // namespace warpdiff::sim
