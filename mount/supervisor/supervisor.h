#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "fs/root/simulation.h"
#include "fs/vfs/session.h"
#include "hw/host/host.h"
#include "mount/network/loopback_aliases.h"
#include "mount/supervisor/announcer.h"
#include "mount/supervisor/cm_opening.h"
#include "mount/supervisor/netlink_sockets.h"
#include "mount/supervisor/trapped_call.h"
#include "mount/supervisor/waiting_calls.h"

namespace hcafs::mount {

// Answers the calls that one Listener's clients make on one host. It runs on the thread that serves
// the mount.
class Supervisor {
 public:
  // What is particular to one listener's clients.
  struct Clients {
    fs::NetworkView view = fs::NetworkView::kHost;
    // The network namespace that has the simulated interfaces, as namespace_of gives it.
    std::uint64_t network = 0;
    // False under `--without interfaces`.
    bool has_interfaces = true;
    // Keeps untrusted clients from stalling the daemon. It is null for the daemon's own command.
    std::shared_ptr<ClientWorker> worker;
  };

  // All supervisors of a host share `aliases`.
  Supervisor(fs::HostTree& tree, fs::Session& session, LoopbackAliases& aliases, Clients clients);
  // Calls that wait fail with EIO.
  ~Supervisor();
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;

  void serve_call(const std::shared_ptr<TrappedCall>& call);

  // Whether the clients are in the host's own network.
  [[nodiscard]] bool has_twins() const { return has_twins_; }
  // Whether a client has closed a netlink socket whose requests are not all answered yet.
  [[nodiscard]] bool has_last_requests() const { return sockets_.has_closed_socket(); }

 private:
  using CallPtr = std::shared_ptr<TrappedCall>;

  // Answers with what `attempt` gives, once that no longer parks.
  void serve(const CallPtr& call, std::function<Result<std::int64_t>()> attempt);
  // The same for a call that returns 0 on success.
  void serve_status(const CallPtr& call, std::function<Status()> attempt);
  // The same for a call that may change the model. The answer also waits until that is published.
  void serve_change(const CallPtr& call, std::function<Status()> attempt);

  void serve_socket(const CallPtr& call);
  void serve_on_socket(const CallPtr& call);
  void serve_ioctl(const CallPtr& call);
  void serve_verbs(const CallPtr& call);
  void serve_syslog(const CallPtr& call);

  // For a call about links that the simulation takes no part in.
  void leave_links_to_kernel(TrappedCall& call) const;
  // False for a thread that has moved to a network namespace of its own making.
  [[nodiscard]] bool is_beside_netdevs(const TrappedCall& call) const;

  fs::HostTree& tree_;
  hw::Host& host_;
  fs::KernelLog& log_;
  LoopbackAliases& aliases_;
  Clients clients_;
  bool has_twins_;
  fs::Session& session_;
  Deputies deputies_{session_.loop(), host_.world().gate.parking()};
  NetlinkSockets sockets_;
  VerbsContexts contexts_{session_.loop()};
  CmOpenings cm_openings_{host_, tree_.data_path, session_.can_map_files()};
  Announcer announcer_{host_, session_, clients_.view, sockets_, contexts_};
  // This is last, since the calls that wait use the other members.
  WaitingCalls waiting_;
};

}  // namespace hcafs::mount
