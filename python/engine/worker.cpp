// Makes the Python process a worker: registers its targets with the harness, and reports what they raise.
#include "harness/worker/worker.hpp"

#include <malloc.h>
#include <sys/mman.h>

#include "bindings.hpp"
#include "cuda/api/loaded_libraries.hpp"
#include "cuda/compilers/real_compilers.hpp"
#include "harness/run/fatal_signals.hpp"
#include "harness/run/fresh_processes.hpp"
#include "harness/run/front_end.hpp"
#include "results/findings/source_place.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace warpdiff::python {
namespace {

using PythonFrame = std::tuple<std::string, unsigned, std::string>;  // a file, a line and a function

// Global, since the harness calls a target through a plain function pointer. They are never released.
nb::handle run_target;
std::string* package_folder = nullptr;
int traceback_file = -1;  // where Python's faulthandler writes the stack when a signal arrives

void run_case(Case& /*running*/) {
  CaseRun& run = *CaseRun::current();
  repeat_questions_of_import(run);
  bool ran_to_end = false;
  try {
    ran_to_end = nb::cast<bool>(run_target(run.target().name));
  } catch (const nb::python_error& failure) {
    const cuda_api::SessionLock lock;
    run.state().result.give_up(fmt::format("warpdiff's Python package failed: {}", failure.what()));
  }
  if (!ran_to_end) throw CaseEnded{};
}

bool is_installed_file(std::string_view file) {
  return file.starts_with('<') || file.find("-packages/") != std::string_view::npos ||
         file.find("/lib/python3") != std::string_view::npos || file.find("/triton/runtime/") != std::string_view::npos;
}

// `frames` has the innermost first. A crash is placed at the innermost line that is not in an installed package.
void set_python_stack(Finding& finding, const std::vector<PythonFrame>& frames) {
  std::vector<StackFrame> stack;
  for (const auto& [file, line, function] : frames) {
    if (file.starts_with(*package_folder) || file == "<string>") continue;
    const Place place = source_place({{.function = function, .file = file, .line = line}});
    stack.push_back({.function = function, .file = place.file, .line = line});
    if (finding.kind == Kind::host_crash && finding.place.file.empty() && !is_installed_file(file))
      finding.place = identified_as(place, finding.place);
  }
  if (!stack.empty()) finding.stack = std::move(stack);
}

void report_exception(std::string_view type, std::string_view message, const std::vector<PythonFrame>& frames) {
  CaseRun& run = running_case("an exception");
  const cuda_api::SessionLock lock;
  Finding crash = harness::host_crash(fmt::format("an uncaught {}", type),
                                      message.empty() ? "" : fmt::format(": {}", printable(message)));
  set_python_stack(crash, frames);
  run.state().report(std::move(crash));
}

// The interpreter is stopped somewhere, and cannot be called. So this reads what faulthandler wrote last, whose lines
// are such as `  File "target.py", line 7 in softmax`.
void add_stack_from_faulthandler(Finding& finding) {
  if (traceback_file < 0) return;
  const Bytes contents = read_file(fmt::format("/proc/self/fd/{}", traceback_file));
  std::string_view rest = as_text(contents);
  rest.remove_prefix(std::min(rest.rfind("most recent call first"), rest.size()));
  const auto take_until = [&rest](std::string_view end) {
    const std::string_view taken = rest.substr(0, rest.find(end));
    rest.remove_prefix(std::min(taken.size() + end.size(), rest.size()));
    return std::string(taken);
  };
  std::vector<PythonFrame> frames;
  for (take_until("  File \""); !rest.empty(); take_until("  File \"")) {
    std::string file = take_until("\", line ");
    const auto line = static_cast<unsigned>(std::atoi(take_until(" in ").c_str()));
    frames.emplace_back(std::move(file), line, take_until("\n"));
  }
  set_python_stack(finding, frames);
}

void add_target(std::string_view name, bool is_checks_only, const std::vector<std::string>& examples) {
  const auto added = detail::Registration(name, run_case).named(name);
  if (is_checks_only) added.checks_only();
  for (const std::string& example : examples) added.example(example);
}

void serve(std::vector<std::string> command, const std::vector<std::string>& flags, const std::string& folder,
           const nb::callable& load_targets, const nb::callable& run) {
  if (flags.empty() || flags.front() != protocol::kWorkerFlag)
    throw Error("the warpdiff tool and the Python package are of different versions: use the package's own tool");
  // Keep freed memory in the process, as a C++ program's harness does.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 128 << 20);
  run_target = run;
  package_folder = new std::string(folder);
  const auto load = [&load_targets](const Settings& settings, bool will_run_cases) {
    job_settings() = settings;
    const auto why_not = nb::cast<std::optional<std::string>>(load_targets(will_run_cases));
    if (why_not) throw Error("{}", *why_not);
  };
  harness::front_end = new harness::FrontEnd{
      .command = std::move(command), .load_targets = load, .add_stack = add_stack_from_faulthandler};
  if (flags.back() == harness::kForkServerFlag) harness::run_fork_server();
  harness::run_worker();
}

}  // namespace

Settings& job_settings() {
  static auto& settings = *new Settings;
  return settings;
}

void bind_worker(nb::module_& module) {
  module.def("serve", serve);
  module.def("add_target", add_target);
  module.def("add_folder_of_host_packages", cuda_api::add_folder_of_host_packages);
  module.def("report_exception", report_exception);
  module.def("probe_signal", harness::probe_signal);
  module.def("open_traceback_file", [] { return traceback_file = memfd_create("traceback", MFD_CLOEXEC); });
  module.def("is_in_case", [] { return CaseRun::current() != nullptr; });
  module.def("while_compiling", [](const nb::callable& compile) {
    const cuda_api::RealCompilerRun run;
    return compile();
  });
  module.def("note_unchecked", [](std::string_view reason, std::string_view text) {
    in_session("a launch", [&](cuda_api::Session& session) { session.result().note_unchecked(reason, text); });
  });
}

}  // namespace warpdiff::python
