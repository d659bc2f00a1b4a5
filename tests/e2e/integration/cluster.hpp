// A Slurm cluster of one node with two CPUs, in the test's folder and on loopback only. Jobs in the partition `urgent`
// pre-empt those in the default one.
#pragma once

#include <functional>
#include <list>

#include "sandbox.hpp"
#include "support/process.hpp"

namespace warpdiff::test {

class Cluster : public Sandbox {
 protected:
  // Skips the test where Slurm cannot run, unless WARPDIFF_REQUIRE_SLURM is set.
  void SetUp() override;
  void TearDown() override;

  // With this cluster's configuration, and nothing in the environment that could name another.
  Ran on_cluster(Words command) const;

  // Fails the test if that takes too long.
  void wait_until(const std::string& what, const std::function<bool()>& has_happened) const;
  void wait_for_empty_queue() const;

 private:
  Words configured(Words command) const;
  void start(const Words& daemon);

  std::list<Child> daemons_;
};

}  // namespace warpdiff::test
