#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <string>

#include "hw/host/host.h"
#include "mount/fuse/session.h"
#include "mount/supervisor/trapped_call.h"

namespace hcafs::mount {

// Answers the calls that trap_rdma_calls holds back, on the thread that serves the mount.
//
// The client's NETLINK_RDMA socket is really NETLINK_USERSOCK, so bind and recv need no help. We
// read what it sends, and send the reply from a copy of it.
class Supervisor {
 public:
  Supervisor(hw::Host& host, Session& session, Descriptor listener);
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;

 private:
  // Replies that a socket has had no room for yet.
  struct Backlog {
    Descriptor socket;
    std::uint32_t port_id = 0;
    std::deque<std::string> datagrams;
    RealTime progressed;
  };

  void take_call();
  // Answers with what `attempt` gives, once that no longer parks and its changes are published.
  void serve(const std::shared_ptr<TrappedCall>& call,
             std::function<Result<std::int64_t>()> attempt);
  void serve_verbs(const std::shared_ptr<TrappedCall>& call);
  void serve_send(const std::shared_ptr<TrappedCall>& call);
  void deliver();

  hw::Host& host_;
  Session& session_;
  Descriptor listener_;
  // It runs while there is a backlog: no event says that a netlink socket has room again.
  Descriptor timer_;
  // By the socket's inode.
  std::map<ino_t, Backlog> backlogs_;
};

}  // namespace hcafs::mount
