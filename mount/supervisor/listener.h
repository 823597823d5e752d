#pragma once

#include <map>

#include "fs/root/simulation.h"
#include "mount/supervisor/supervisor.h"

namespace hcafs::mount {

// Takes the calls that one seccomp filter traps, and hands each to the Supervisor of the host that
// the caller is on. A process can have only one such filter, so it keeps the filter when it moves
// to another host of a cluster.
class Listener {
 public:
  // `home` is the host that the clients start on. `on_gone` is called when the last client has
  // exited, and must not destroy the listener at once.
  Listener(
      fs::Hosts& hosts, fs::HostTree& home, fs::Session& session, LoopbackAliases& aliases,
      Descriptor descriptor, const Supervisor::Clients& clients,
      std::function<void()> on_gone = [] {});
  // Destroy it before the session's end, but not from within one of its own calls. Calls that wait
  // fail with EIO, and clients that remain get a successor.
  ~Listener();
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;

  // Whether a client has closed a netlink socket whose requests are not all answered yet.
  [[nodiscard]] bool has_last_requests() const;

  // Gets each call first, and returns true if it will answer it.
  std::function<bool(const std::shared_ptr<TrappedCall>&)> intercept;

 private:
  void take_call();
  Supervisor& supervisor_of(pid_t thread);
  // Answers kGetNetworkIoctl and kGetNamesIoctl.
  void give_namespace(TrappedCall& call) const;

  fs::Hosts& hosts_;
  fs::HostTree& home_;
  fs::Session& session_;
  LoopbackAliases& aliases_;
  Supervisor::Clients clients_;
  std::function<void()> on_gone_;
  Descriptor descriptor_;
  // These come last, since a call that is dropped answers through the descriptor.
  Supervisor at_home_;
  // By the host's index.
  std::map<std::size_t, Supervisor> elsewhere_;
};

}  // namespace hcafs::mount
