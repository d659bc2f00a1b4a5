#pragma once

#include <atomic>
#include <cstdint>

namespace warpdiff {

// How the thread that runs cases shows the watchdog that it is not stuck. Only that thread writes. The state is global,
// since signal handlers read it too.
class Heartbeat {
 public:
  static void beat() { beats_.store(beats_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed); }
  static std::uint64_t beats() { return beats_.load(std::memory_order_relaxed); }
  static bool is_paused() { return paused_.load(std::memory_order_relaxed); }

  // While one exists, the watchdog reports no hang. It is for warpdiff's own work that may take long but is sure to
  // end.
  class Pause {
   public:
    Pause() : was_paused_(is_paused()) { paused_.store(true, std::memory_order_relaxed); }
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause() { paused_.store(was_paused_, std::memory_order_relaxed); }

   private:
    bool was_paused_;
  };

 private:
  static inline std::atomic<std::uint64_t> beats_ = 0;
  static inline std::atomic<bool> paused_ = false;
};

}  // namespace warpdiff
