#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "fs/root/simulation.h"
#include "hw/host/host.h"
#include "mount/fuse/session.h"
#include "mount/supervisor/announcer.h"
#include "mount/supervisor/netlink_socket.h"
#include "mount/supervisor/trapped_call.h"
#include "mount/supervisor/waiting_calls.h"

namespace hcafs::mount {

// Answers the calls that trap_calls holds back, on the thread that serves the mount.
class Supervisor {
 public:
  // What is particular to one listener's clients.
  struct Clients {
    fs::NetworkView view = fs::NetworkView::kHost;
    // The network namespace that has our netdevs, from network_of.
    std::string network;
    // Null for the daemon's own command, which it trusts. Any others cannot stall it.
    std::shared_ptr<ClientWorker> worker;
    // Called once the last has gone. It must not destroy the supervisor at once.
    std::function<void()> on_gone = [] {};
  };

  Supervisor(fs::Simulation& simulation, Session& session, Descriptor listener, Clients clients);
  // At any time before the session's end, but not from within one of its own calls. Calls that wait
  // fail with EIO, and clients that remain get a successor.
  ~Supervisor();
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;

 private:
  using CallPtr = std::shared_ptr<TrappedCall>;
  using SocketPtr = std::shared_ptr<const NetlinkSocket>;

  void take_call();
  // Answers with what `attempt` gives, once that no longer parks and its changes are published.
  void serve(const CallPtr& call, std::function<Result<std::int64_t>()> attempt);
  void serve_socket(const CallPtr& call) const;
  void serve_ioctl(const CallPtr& call);
  void serve_verbs(const CallPtr& call);
  void serve_syslog(const CallPtr& call);
  void serve_join(const CallPtr& call, const SocketPtr& socket);
  void serve_send(const CallPtr& call, const SocketPtr& socket);
  void serve_receive(const CallPtr& call, const SocketPtr& socket);

  // What the send is answered with; kContinueInKernel if it is for the kernel.
  Result<std::vector<std::string>> replies_to(TrappedCall& call, const NetlinkSocket& socket,
                                              std::string_view sent);

  hw::Host& host_;
  const fs::LinkedStandIns& links_;
  fs::KernelLog& log_;
  Clients clients_;
  std::function<void(Descriptor)> discard_;
  Session& session_;
  Descriptor listener_;
  Mailbag mailbag_{host_};
  GroupMembers members_{mailbag_, discard_};
  VerbsContexts contexts_{session_.loop()};
  Announcer announcer_{host_, session_, clients_.view, members_, contexts_};
  // Last, since a call that is dropped answers through the listener.
  WaitingCalls waiting_;
};

}  // namespace hcafs::mount
