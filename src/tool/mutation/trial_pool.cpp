#include "tool/mutation/trial_pool.hpp"

#include <poll.h>

namespace warpdiff::mutation {

bool TrialPool::has_free_slot() const {
  return std::any_of(slots_.begin(), slots_.end(), [](const Slot& slot) { return !slot.trials; });
}

bool TrialPool::is_idle() const {
  return std::all_of(slots_.begin(), slots_.end(), [](const Slot& slot) { return !slot.trials; });
}

void TrialPool::start(MutantTrials trials, OnDecided on_decided) {
  Slot& slot = *std::find_if(slots_.begin(), slots_.end(), [](const Slot& one) { return !one.trials; });
  slot.trials = std::move(trials);
  slot.on_decided = std::move(on_decided);
  send_next_job(slot);
}

void TrialPool::send_next_job(Slot& slot) {
  protocol::TrialJob job = slot.trials.value().next_job();
  job.warms_up &= may_warm_up_;
  slot.busy = job.warms_up ? &slot.warm : &slot.cold;
  if (*slot.busy) {
    (*slot.busy)->send(job);
  } else {
    slot.busy->emplace(program_, job, "/dev/null");  // a mutant may make the program print anything, and without end
  }
}

void TrialPool::handle_events(int most_milliseconds) {
  std::vector<pollfd> waits;
  for (const Slot& slot : slots_)
    waits.push_back({.fd = slot.trials ? slot.busy->value().descriptor() : -1, .events = POLLIN});
  if (poll(waits.data(), waits.size(), most_milliseconds) <= 0) return;
  for (std::size_t index = 0; index < waits.size(); ++index) {
    if (waits[index].revents != 0) receive(slots_[index]);
  }
}

void TrialPool::receive(Slot& slot) {
  tool::Worker& worker = slot.busy->value();
  std::optional<protocol::Event> event = worker.receive();
  if (!event) {
    if (slot.how_trial_ended.empty()) slot.how_trial_ended = worker.describe_end();
    may_warm_up_ &= slot.busy != &slot.warm;
    slot.busy->reset();
    end_trial(slot);
  } else if (auto* finished = std::get_if<protocol::TrialFinished>(&*event)) {
    slot.finished = std::move(*finished);
  } else if (const auto* note = std::get_if<protocol::Note>(&*event)) {
    slot.how_trial_ended = note->text;
  } else if (const auto* failed = protocol::get_if_last<protocol::Failed>(*event)) {
    slot.how_trial_ended = failed->why;
  } else if (protocol::get_if_last<protocol::Done>(*event) != nullptr) {
    end_trial(slot);
  }
}

void TrialPool::end_trial(Slot& slot) {
  MutantTrials& trials = slot.trials.value();
  const std::string how_it_ended = std::exchange(slot.how_trial_ended, {});
  if (std::optional<protocol::TrialFinished> finished = std::exchange(slot.finished, std::nullopt)) {
    trials.take(std::move(*finished));
  } else {
    trials.give_up(how_it_ended);
  }
  if (trials.outcome() == MutantTrials::Outcome::open) return send_next_job(slot);
  slot.on_decided(trials);
  slot.trials.reset();
}

}  // namespace warpdiff::mutation
