#include "cluster.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netdb.h>
#include <sched.h>
#include <unistd.h>

#include <random>

#include "support/descriptor.hpp"
#include "support/stopwatch.hpp"
#include "support/text.hpp"

namespace warpdiff::test {
namespace {

// Nothing here needs cgroups. A requeued job waits for cred_expire seconds.
constexpr std::string_view kConfiguration = R"(
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={controller_port}
SlurmdPort={node_port}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket,cred_expire=5
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerType=sched/builtin
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
KillWait=10
NodeName=node NodeHostname={host} NodeAddr=127.0.0.1 CPUs=2
PartitionName=spare Nodes=node Default=YES PriorityTier=1
PartitionName=urgent Nodes=node PriorityTier=2 PreemptMode=OFF
)";

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

bool is_loopback(const std::string& host) {
  const addrinfo hints{.ai_family = AF_INET};
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), nullptr, &hints, &found) != 0) return false;
  const bool is_local = reinterpret_cast<sockaddr_in*>(found->ai_addr)->sin_addr.s_addr == htonl(INADDR_LOOPBACK);
  freeaddrinfo(found);
  return is_local;
}

// The daemons listen where the host's name points. Root can give this process, and them, another name.
bool confine_to_loopback() {
  constexpr std::string_view kName = "localhost";
  return is_loopback(host_name()) ||
         (unshare(CLONE_NEWUTS) == 0 && sethostname(kName.data(), kName.size()) == 0 && is_loopback(host_name()));
}

class FreePort {
 public:
  FreePort() {
    socklen_t size = sizeof address_;
    EXPECT_EQ(bind(holder_.number(), reinterpret_cast<sockaddr*>(&address_), size), 0);
    getsockname(holder_.number(), reinterpret_cast<sockaddr*>(&address_), &size);
  }

  unsigned number() const { return ntohs(address_.sin_port); }

 private:
  Descriptor holder_{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  sockaddr_in address_{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
};

std::string search_path() { return environment("PATH") + ":/usr/sbin"; }

}  // namespace

void Cluster::SetUp() {
  std::string obstacle;
  if (run({"PATH=" + search_path(), "bash", "-c", "hash munged slurmctld slurmd sbatch"}).status != 0) {
    obstacle = "Slurm or MUNGE is not installed";
  } else if (!confine_to_loopback()) {
    obstacle = "the host's name is not 127.0.0.1's, so Slurm would listen on the network";
  }
  if (!obstacle.empty() && environment("WARPDIFF_REQUIRE_SLURM").empty()) GTEST_SKIP() << obstacle;
  ASSERT_EQ(obstacle, "");

  const std::string folder = path(".cluster");
  std::string key;
  for (std::random_device random; key.size() < 64;) key += static_cast<char>(random());
  write(".cluster/munge.key", key);
  fs::permissions(folder + "/munge.key", fs::perms::owner_read);
  const std::array<unsigned, 2> ports{FreePort().number(), FreePort().number()};
  write(".cluster/slurm.conf", fmt::format(fmt::runtime(kConfiguration), fmt::arg("folder", folder),
                                           fmt::arg("host", host_name().substr(0, host_name().find('.'))),
                                           fmt::arg("user", trim(run({"id", "-un"}).out)),
                                           fmt::arg("controller_port", ports[0]), fmt::arg("node_port", ports[1])));
  make_folder(folder + "/state");
  make_folder(folder + "/spool");

  // MUNGE wants a socket that every user can reach, and --force accepts a private one.
  start({"munged", "--foreground", "--force", "--key-file=" + folder + "/munge.key",
         "--socket=" + folder + "/munge.socket", "--pid-file=" + folder + "/munge.pid",
         "--seed-file=" + folder + "/munge.seed"});
  wait_until("MUNGE starts", [&] { return fs::exists(folder + "/munge.pid"); });
  start({"slurmctld", "-D"});
  start({"slurmd", "-D", "-N", "node"});
  wait_until("the node is idle", [&] {
    return on_cluster({"sinfo", "-h", "-N", "-p", "spare", "-o", "%t"}).out == "idle\n";
  });
  for (const unsigned port : ports)
    EXPECT_THAT(read("/proc/net/tcp"), HasSubstr(fmt::format(" 0100007F:{:04X} 00000000:0000 0A", port)));
}

void Cluster::TearDown() {
  if (daemons_.empty()) return;
  on_cluster({"scancel", "--me"});
  wait_for_empty_queue();  // a job's processes would outlive the daemons
  while (!daemons_.empty()) daemons_.pop_back();
  if (HasFailure()) std::cerr << read(".cluster/daemons.log");
}

Words Cluster::configured(Words command) const {
  command.insert(command.begin(),
                 {"env", "-i", "PATH=" + search_path(), "SLURM_CONF=" + path(".cluster/slurm.conf").string()});
  return command;
}

Ran Cluster::on_cluster(Words command) const { return run(configured(std::move(command))); }

void Cluster::start(const Words& daemon) {
  daemons_.emplace_back([&]() -> int {
    const int log = open(path(".cluster/daemons.log").c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    dup2(log, STDOUT_FILENO);
    dup2(log, STDERR_FILENO);
    exec(configured(daemon));
  });
}

void Cluster::wait_until(const std::string& what, const std::function<bool()>& has_happened) const {
  constexpr double kMostSeconds = 80;
  for (const Stopwatch waited; !has_happened(); usleep(200'000)) {
    if (waited.seconds() > kMostSeconds)
      throw std::runtime_error(fmt::format("waited in vain until {}:\n{}", what, read(".cluster/daemons.log")));
  }
}

void Cluster::wait_for_empty_queue() const {
  wait_until("the queue is empty", [&] {
    const Ran queue = on_cluster({"squeue", "-h"});
    return queue.status == 0 && queue.out.empty();
  });
}

}  // namespace warpdiff::test
