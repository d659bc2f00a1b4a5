#include "ptx/mutation/edits.hpp"

#include <fmt/format.h>

#include "ptx/mutation/site.hpp"
#include "ptx/printer.hpp"
#include "support/hash.hpp"

namespace warpdiff::ptx {
namespace {

struct KnownOrigin {
  std::shared_ptr<const Origin> origin;  // null for code that must stay as it is
  StatementText text;
};

// The edits that make the same change in one inlined copy of a statement.
struct AlikeEdits {
  std::vector<std::size_t> indices;
  unsigned most_in_statement = 1;
};

class EditFinder {
 public:
  EditFinder(const Function& function, const FindOrigin& find_origin)
      : function_(function), find_origin_(find_origin), flow_(function) {}

  std::vector<Edit> find() {
    const CompilerCode compiler_code(flow_,
                                     [this](LocationId id) -> const StatementText& { return origin_at(id).text; });
    for (const Instruction* instruction : flow_.instructions()) {
      const KnownOrigin& known = origin_at(instruction->location);
      if (known.origin == nullptr || !instruction->syntax_error.empty()) continue;
      const Site site{.instruction = *instruction,
                      .author = known.origin->author,
                      .text = known.text,
                      .flow = flow_,
                      .compiler_code = compiler_code};
      Changes changes;
      add_condition_changes(site, changes);
      add_arithmetic_changes(site, changes);
      add_constant_changes(site, changes);
      add_memory_changes(site, changes);
      for (Change& change : changes) add(*instruction, known.origin, std::move(change));
    }
    for (const auto& [place, alike] : alike_) tell_apart(alike);
    return std::move(edits_);
  }

 private:
  const KnownOrigin& origin_at(LocationId location) {
    const auto [entry, is_new] = origins_.try_emplace(location);
    if (!is_new) return entry->second;
    if (std::optional<Origin> origin = find_origin_(location)) {
      entry->second.text = StatementText(origin->statement, /*is_python=*/origin->file.ends_with(".py"));
      entry->second.origin = std::make_shared<const Origin>(std::move(*origin));
    }
    return entry->second;
  }

  void add(const Instruction& instruction, std::shared_ptr<const Origin> origin, Change change) {
    const bool has_source = !origin->file.empty();
    if (!has_source)
      origin = std::make_shared<const Origin>(Origin{.line = instruction.ptx_line, .statement = print(instruction)});
    const std::string place = fmt::format("{}:{}:{}", has_source ? origin->file : function_.name, origin->line,
                                          change.is_for_whole_line ? 0 : origin->column);
    const std::uint64_t key = stable_hash(change.words, stable_hash(place));
    AlikeEdits& alike = alike_[{key, instruction.location}];
    alike.indices.push_back(edits_.size());
    alike.most_in_statement = change.most_in_statement;
    const Instruction& replaced = change.replaces != nullptr ? *change.replaces : instruction;
    edits_.push_back({.key = key,
                      .position = flow_.position_of(replaced),
                      .replacement = std::move(change.replacement),
                      .is_equivalent = change.is_equivalent || flow_.is_dead(replaced),
                      .origin = std::move(origin),
                      .kind = change.kind,
                      .change = std::move(change.words)});
  }

  // nvcc gives all instructions of a statement one column, so the two additions of `a + b + c` look like unrolled
  // copies of one. But unrolling repeats a statement's instructions in order, which tells them apart.
  void tell_apart(const AlikeEdits& alike) {
    std::size_t period = std::clamp<std::size_t>(alike.most_in_statement, 1, alike.indices.size());
    while (alike.indices.size() % period != 0) --period;
    for (std::size_t number = 0; number < alike.indices.size(); ++number) {
      std::uint64_t& key = edits_[alike.indices[number]].key;
      key = std::max<std::uint64_t>(key + number % period, 1);
    }
  }

  const Function& function_;
  const FindOrigin& find_origin_;
  DataFlow flow_;
  std::map<LocationId, KnownOrigin> origins_;
  std::map<std::pair<std::uint64_t, LocationId>, AlikeEdits> alike_;
  std::vector<Edit> edits_;
};

}  // namespace

std::vector<Edit> find_edits(const Function& function, const FindOrigin& find_origin) {
  return EditFinder(function, find_origin).find();
}

bool apply_edits(Function& function, const std::vector<Edit>& edits, std::uint64_t key) {
  std::map<std::size_t, const Edit*> chosen;
  for (const Edit& edit : edits) {
    if (edit.key == key) chosen.emplace(edit.position, &edit);
  }
  if (chosen.empty()) return false;
  std::vector<Statement> body;
  for (std::size_t position = 0; position < function.body.size(); ++position) {
    if (const auto found = chosen.find(position); found != chosen.end()) {
      body.insert(body.end(), found->second->replacement.begin(), found->second->replacement.end());
    } else {
      body.push_back(function.body[position]);
    }
  }
  function.body.statements() = std::move(body);
  return true;
}

}  // namespace warpdiff::ptx
