#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "hw/host/host.h"
#include "mount/supervisor/netlink_socket.h"

namespace hcafs::mount {

// Our datagrams for clients' netlink sockets, of whatever family, until they are received.
//
// Each parcel of them stands for one datagram in the socket's own queue: a token, or the end of a
// dump of the kernel's. So poll, the order and overruns are the kernel's own, and we hold no copy
// of a socket. Past its bounds the oldest parcel is lost, and its reader gets ENOBUFS.
class Mailbag {
 public:
  explicit Mailbag(hw::Host& host) : host_(host) {}

  // `groups` is as in sockaddr_nl. ENOBUFS if the socket has no room.
  Status post(const NetlinkSocket& socket, std::vector<std::string> datagrams,
              std::uint32_t groups = 0);
  // They go before the end of the dump that the client is about to ask the kernel for.
  void add_to_dump(const NetlinkSocket& socket, std::uint32_t sequence,
                   std::vector<std::string> datagrams);

  struct Mail : NetlinkSocket::Datagram {
    // Nothing for a datagram of the kernel's that stays as it is.
    std::optional<std::uint32_t> parcel;
  };
  // What the client is to receive next; EAGAIN if there is nothing.
  Result<Mail> next(const NetlinkSocket& socket);
  // It has been received.
  void take(const NetlinkSocket& socket, const Mail& mail);

 private:
  struct Parcel {
    enum class Place : std::uint8_t { kToken, kDumpEnd, kFirstDatagram };

    std::uint64_t cookie = 0;
    Place place = Place::kToken;
    std::deque<std::string> datagrams;
    std::uint32_t groups = 0;
    std::uint32_t sequence = 0;
    bool is_lost = false;
  };

  std::uint32_t add(Parcel parcel);
  void erase(std::uint32_t id);
  void enforce_bounds();
  // The parcel that a datagram of the kernel's stands for, if it is part of a dump that we change.
  std::optional<std::uint32_t> parcel_for_dump(std::uint64_t cookie, std::string_view datagram);

  hw::Host& host_;
  std::map<std::uint32_t, Parcel> parcels_;
  // Those that have no token, by the socket's cookie.
  std::set<std::pair<std::uint64_t, std::uint32_t>> in_dumps_;
  // The cookies of NETLINK_USERSOCK sockets that had no room, which the kernel does not count as an
  // overrun.
  std::set<std::uint64_t> overrun_;
  // The indexes of the machine's links that ours hide.
  std::set<std::uint32_t> hidden_;
  std::uint32_t next_id_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace hcafs::mount
