// The commands that take saved inputs.
#pragma once

#include "tool/workspace/command_context.hpp"

namespace warpdiff::tool {

// A file, and a target to run it on.
struct Assignment {
  protocol::Task task;
  std::string reproduces;  // its finding's id, if it is a reproducer
  std::string options;     // that another command would need to run it so
  std::string saved_for;   // the target that the file names, if any
};

// By its name: crash-1a2b and its like.
bool is_libfuzzer_artifact(const fs::path& file);

// Is told of an input that gets no verdict, with the error that its target has been given.
using OnUnusable = std::function<void(const protocol::Task&, const std::string& error)>;

// A file runs on the targets that --target names; else on the one that it names itself, or that its folder is named
// after; else on all. One that cannot be used becomes an error of those targets, and the others still run.
std::vector<Assignment> assign_inputs(CommandContext& command, const std::vector<std::string>& paths,
                                      const OnUnusable& on_unusable = {});

// Counts the verdict, and reports an error or a stale reproducer.
void count_verdict(CommandContext& command, const Assignment& assignment, const CaseResult& verdict);

// Calls `receive` with each one's verdict, starting a new process after any that kills one.
void run_assignments(CommandContext& command, const std::vector<Assignment>& assignments,
                     const std::function<void(const Assignment&, const CaseResult&)>& receive);

// Likewise with a job of the caller's own, and with the verdict's whole event, whose statistics have its seconds.
void run_replay_job(CommandContext& command, Job job, const std::vector<Assignment>& assignments,
                    const std::function<void(const Assignment&, const Event&)>& receive, const OnUnusable& on_unusable);

void show(CommandContext& command, const std::vector<std::string>& paths);

// A `copy` that is not empty also receives the result.
void shrink(CommandContext& command, const std::vector<std::string>& paths, const fs::path& copy);

}  // namespace warpdiff::tool
