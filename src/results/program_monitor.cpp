#include "results/program_monitor.hpp"

#include <fcntl.h>

#include <csignal>
#include <map>

#include "results/report/text_report.hpp"
#include "support/stopwatch.hpp"

namespace warpdiff {
namespace {

using protocol::Event;

const Child* volatile watched = nullptr;

// While it lives, a signal that was meant for the program ends the program, and not the report.
class SignalRelay {
 public:
  explicit SignalRelay(const Child& program) {
    watched = &program;
    struct sigaction action {};
    action.sa_sigaction = [](int signal, siginfo_t* info, void* /*context*/) {
      if (info->si_code != SI_KERNEL) watched->send_signal(signal);  // a terminal signals both processes
    };
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    for (auto& [signal, previous] : previous_) sigaction(signal, &action, &previous);
  }
  SignalRelay(const SignalRelay&) = delete;
  SignalRelay& operator=(const SignalRelay&) = delete;
  ~SignalRelay() {
    for (const auto& [signal, previous] : previous_) sigaction(signal, &previous, nullptr);
    watched = nullptr;
  }

 private:
  std::map<int, struct sigaction> previous_{{SIGINT, {}}, {SIGTERM, {}}, {SIGQUIT, {}}, {SIGUSR1, {}}, {SIGUSR2, {}}};
};

}  // namespace

ProgramMonitor::ProgramMonitor(protocol::Settings settings, report::Results& results)
    : settings_(std::move(settings)), results_(results), result_(results.target(protocol::kWholeProgramTarget)) {
  std::signal(SIGCHLD, SIG_DFL);  // if it were inherited as ignored, the program's exit status would be lost
}

Descriptor ProgramMonitor::take_program_end() {
  constexpr int kAboveTheProgramsOwn = 200;
  Descriptor end(fcntl(ends_.second.descriptor(), F_DUPFD_CLOEXEC, kAboveTheProgramsOwn));
  if (!end.is_open()) throw Error("cannot pass a channel to the program: {}", std::strerror(errno));
  ends_.first.close();
  ends_.second.close();
  return end;
}

void ProgramMonitor::watch(Child& program) {
  const Stopwatch stopwatch;
  const SignalRelay relay(program);
  ends_.second.close();
  ends_.first.send(protocol::Job{.settings = settings_});
  while (const std::optional<Event> event = ends_.first.receive_event()) {
    receive(*event);
    ends_.first.send(Event{Event::Type::done});
  }
  const Termination end = program.wait();
  if (result_.device.empty())
    return add_error(fmt::format("the program {} without starting warpdiff's runtime", end.describe()));
  result_.program_end = end;
  result_.statistics.cases = 1;
  result_.statistics.seconds = stopwatch.seconds();
  if (result_.statistics.launches == 0) fmt::print(stderr, "warpdiff: no kernel was launched, so none was checked\n");
  fmt::print(stderr, "{}", report::summarize(results_));
}

void ProgramMonitor::receive(const Event& event) {
  if (event.type == Event::Type::device) result_.device = event.text;
  if (event.type == Event::Type::note) fmt::print(stderr, "warpdiff: {}\n", event.text);
  if (event.type == Event::Type::progress) result_.statistics = event.statistics;
  if (event.type == Event::Type::finding) add_finding(event.reproducer.finding);
  if (event.type == Event::Type::error) add_error(event.text);
}

void ProgramMonitor::add_finding(const Finding& finding) {
  if (settings_.suppressions.covers(finding, result_.name)) return result_.suppressed.push_back(finding);
  if (finding.is_warning) result_.warnings.push_back(finding);
  if (!settings_.fails_on(finding, result_.name))
    return fmt::print(stderr, "{}\n", report::describe_warning(finding, result_.name));
  Reproducer reproducer{finding};
  reproducer.input.target = result_.name;
  fmt::print(stderr, "{}\n", report::describe(reproducer, {}, {}));
  result_.findings.push_back({std::move(reproducer)});
}

void ProgramMonitor::add_error(const std::string& text) {
  result_.errors.push_back(text);
  fmt::print(stderr, "warpdiff: error: {}\n", text);
}

}  // namespace warpdiff
