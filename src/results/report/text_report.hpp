// Findings for people: what, where, on which input, and what to type next.
#pragma once

#include <span>

#include "results/findings/reproducer.hpp"
#include "results/protocol/messages.hpp"

namespace warpdiff::report {

inline constexpr std::string_view kStaleReproducer =
    "stale reproducer: the target has changed, and adapts or discards its values, so that it passes shows no fix";

// The last line is left out where `program` or `input_path` is empty. `options` go into the replay command.
std::string describe(const Reproducer& reproducer, std::string_view program, std::string_view input_path,
                     std::string_view options = {});

// Those without which a replay would judge that finding differently, each after a space.
std::string replay_options(const protocol::Settings& settings, const Finding& finding, std::string_view target,
                           std::span<const Finding> suppressed = {});

std::string describe_stack(const std::vector<StackFrame>& stack);

std::string describe_warning(const Finding& warning, std::string_view target);

// A line for each value. Those that `original` had longer say so.
std::string describe_values(const input::Input& input, std::size_t most_items, const input::Input* original = nullptr);

}  // namespace warpdiff::report
