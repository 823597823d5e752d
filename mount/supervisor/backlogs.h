#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "hw/base/clock.h"
#include "hw/base/event_loop.h"
#include "mount/supervisor/netlink_socket.h"

namespace hcafs::mount {

// The datagrams that clients' sockets have had no room for yet, of whatever netlink family.
//
// It holds no copy of a socket, so a client's close(2) is final. Past its bounds, the socket that
// has gone unread for longest loses its backlog, and is told so as after netlink_overrun.
class Backlogs {
 public:
  // `discard` is for NetlinkSocket::find.
  Backlogs(EventLoop& loop, std::function<void(Descriptor)> discard);
  ~Backlogs();
  Backlogs(const Backlogs&) = delete;
  Backlogs& operator=(const Backlogs&) = delete;

  // Queues the datagrams behind any that wait already.
  void send(const NetlinkSocket& socket, std::vector<std::string> datagrams);
  // Moves what fits into the socket, and says whether nothing is left.
  bool flush(const NetlinkSocket& socket);
  // True once, after the socket has lost datagrams.
  bool take_overrun(const NetlinkSocket& socket);

 private:
  struct Backlog {
    // Where the socket was last seen.
    pid_t process = 0;
    int number = -1;
    std::deque<std::string> datagrams;
    std::size_t bytes = 0;
    RealTime progressed;
    RealTime due;
  };

  void flush_due();
  void drop(std::uint64_t cookie);
  void enforce_bounds();
  void set_timer();

  EventLoop& loop_;
  std::function<void(Descriptor)> discard_;
  // It runs while there is a backlog: no event says that a netlink socket has room again.
  Descriptor timer_;
  // These two go by the socket's cookie.
  std::map<std::uint64_t, Backlog> backlogs_;
  std::deque<std::uint64_t> overruns_;
};

}  // namespace hcafs::mount
