#include "harness/mutation/mutant_planter.hpp"

#include <unordered_set>

#include "harness/worker/line_coverage.hpp"
#include "ptx/mutation/statement_text.hpp"
#include "results/findings/source_place.hpp"
#include "support/text.hpp"

namespace warpdiff::harness {
namespace {

using Author = ptx::Origin::Author;

// Empty if the file cannot be read.
std::string statement_at(ptx::Frame frame) {
  constexpr int kMostLines = 8;
  std::string statement = source_place({frame}).text;
  for (int lines = 1; lines < kMostLines && !frame.file.ends_with(".py") && ptx::is_unfinished_statement(statement);
       ++lines) {
    ++frame.line;
    statement += '\n' + source_place({frame}).text;
  }
  return statement;
}

// An instruction belongs to the innermost line of the user's that it was inlined into.
std::optional<ptx::Origin> origin_of(const ptx::Module& module, const ptx::Function& function,
                                     ptx::LocationId location) {
  if (module.files.empty())
    return has_library_name(short_function_name(function.name)) ? std::nullopt : std::optional(ptx::Origin{});
  Author author = Author::user;
  for (const ptx::Frame& frame : ptx::frames_of(module, function, location)) {
    const ptx::Location& here = function.body.locations()[location];
    if (frame.line == 0 || frame.file.empty()) return std::nullopt;
    if (!is_library_file(frame.file)) {
      return ptx::Origin{.file = source_place({frame}).file,
                         .line = frame.line,
                         .column = here.column,
                         .statement = statement_at(frame),
                         .author = author};
    }
    const auto is_in = [&](std::string_view folder) { return frame.file.find(folder) != std::string::npos; };
    if (is_in("/cub/") || is_in("/thrust/")) return std::nullopt;
    author =
        std::max(author, is_cccl_file(frame.file) || is_in("/cooperative_groups") ? Author::library : Author::wrapper);
    location = here.inlined_at;
  }
  return std::nullopt;
}

protocol::KernelMutant mutant_of(const ptx::Edit& edit, const ptx::Function& function) {
  const ptx::Origin& origin = *edit.origin;
  return {.key = edit.key,
          .file = origin.file,
          .line = origin.line,
          .last_line = origin.line + static_cast<unsigned>(std::ranges::count(origin.statement, '\n')),
          .text = origin.statement.substr(0, origin.statement.find('\n')),
          .function = short_function_name(function.name),
          .kind = std::string(edit.kind),
          .change = edit.change};
}

}  // namespace

const std::vector<ptx::Edit>& MutantPlanter::edits_of(const ptx::Module& module, const ptx::Function& function) {
  const auto [entry, is_new] = edits_.try_emplace(&function);
  if (is_new && function.is_defined)
    entry->second = ptx::find_edits(function, [&](ptx::LocationId id) { return origin_of(module, function, id); });
  return entry->second;
}

void MutantPlanter::edit(const ptx::Module& module, const ptx::Function& kernel) {
  for (const ptx::Function* function : ptx::reach_of(module, kernel).functions) {
    const std::vector<ptx::Edit>& edits =
        edits_of(module, *function);  // also without a mutant, for this process's forks
    if (key_ == 0 || !edited_.insert(function).second) continue;
    // The module itself must change, and not a copy, since the simulator has given its variables their addresses.
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast)
    has_planted_ |= ptx::apply_edits(const_cast<ptx::Function&>(*function), edits, key_);
  }
}

protocol::KernelMutantList MutantPlanter::list(const devices::EdgesByKernel& edges, unsigned architecture) {
  std::map<std::uint64_t, protocol::KernelMutant> mutants;
  std::set<std::uint64_t> all_keys;
  for (const auto& [kernel, taken] : edges) {
    if (!taken.ran_counted()) continue;
    const ptx::Module& module = kernel->binary->ptx(architecture);
    const ptx::Function& definition = ptx::definition_of(*kernel, module);
    const std::vector<std::uint32_t> slots = taken.slots();
    const auto in_order = reached_instructions(module, definition, {slots.begin(), slots.end()});
    const std::unordered_set<const ptx::Instruction*> reached(in_order.begin(), in_order.end());
    for (const ptx::Function* function : ptx::reach_of(module, definition).functions) {
      for (const ptx::Edit& edit : edits_of(module, *function)) {
        all_keys.insert(edit.key);
        if (edit.is_equivalent) continue;
        auto found = mutants.find(edit.key);
        if (found == mutants.end()) found = mutants.emplace(edit.key, mutant_of(edit, *function)).first;
        found->second.has_run |= reached.contains(std::get_if<ptx::Instruction>(&function->body[edit.position]));
      }
    }
  }
  protocol::KernelMutantList list{.equivalent = all_keys.size() - mutants.size()};
  for (auto& [key, mutant] : mutants) list.mutants.push_back(std::move(mutant));
  const auto order = [](const protocol::KernelMutant& one) {
    return std::tuple(one.file, one.file.empty() ? one.function : "", one.line, one.kind, one.change, one.key);
  };
  std::sort(list.mutants.begin(), list.mutants.end(),
            [&](const auto& one, const auto& other) { return order(one) < order(other); });
  return list;
}

}  // namespace warpdiff::harness
