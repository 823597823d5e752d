#include "mount/network/neighbour_watch.h"

#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if_arp.h>
#include <netinet/icmp6.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "fs/net/interface_facts.h"
#include "hw/util/bit_fields.h"

namespace hcafs::mount {
namespace {

// The address that an ARP request or a neighbour solicitation asks for.
std::optional<hw::Gid> address_asked_in(std::string_view frame) {
  constexpr Field kEtherType{"", 8 * 12, 16};
  constexpr Field kArpOperation{"", 8 * 20, 16};
  constexpr Field kArpTarget{"", 8 * 38, 32};
  constexpr Field kNextHeader{"", 8 * 20, 8};
  constexpr Field kIcmpType{"", 8 * 54, 8};
  constexpr Field kSolicited{"", 8 * 62, 128};
  const auto has = [&](const Field& field) {
    return 8 * frame.size() >= field.offset + field.width + 0U;
  };
  if (has(kArpTarget) && kEtherType.read(frame) == ETH_P_ARP &&
      kArpOperation.read(frame) == ARPOP_REQUEST)
    return fs::ip_from_bytes(kArpTarget.bytes_in(frame));
  if (has(kSolicited) && kEtherType.read(frame) == ETH_P_IPV6 &&
      kNextHeader.read(frame) == IPPROTO_ICMPV6 && kIcmpType.read(frame) == ND_NEIGHBOR_SOLICIT)
    return fs::ip_from_bytes(kSolicited.bytes_in(frame));
  return std::nullopt;
}

}  // namespace

NeighbourWatch::NeighbourWatch(std::vector<Descriptor> sockets, EventLoop& loop, Wake wake)
    : sockets_(std::move(sockets)), wake_(std::move(wake)) {
  for (const Descriptor& socket : sockets_)
    loop.watch(socket.get(), [this, number = socket.get()] { take_frame(number); });
}

void NeighbourWatch::take_frame(int socket) {
  // A new port of a bridge forwards only once the kernel has noticed its carrier.
  constexpr std::chrono::milliseconds kDelays[] = {std::chrono::milliseconds(5),
                                                   std::chrono::milliseconds(100)};
  std::string frame(256, '\0');
  sockaddr_ll place{};
  socklen_t place_size = sizeof(place);
  const ssize_t size = recvfrom(socket, frame.data(), frame.size(), MSG_DONTWAIT,
                                reinterpret_cast<sockaddr*>(&place), &place_size);
  frame.resize(static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
  const std::optional<hw::Gid> asked = address_asked_in(frame);
  if (!asked || !wake_(*asked)) return;
  for (const auto delay : kDelays)
    to_repeat_.push_back({RealTime::clock::now() + delay, socket, to_bytes(place), frame});
}

std::optional<Duration> NeighbourWatch::time_to_repeat() const {
  if (to_repeat_.empty()) return std::nullopt;
  RealTime next = RealTime::max();
  for (const Request& request : to_repeat_) next = std::min(next, request.due);
  return std::max(Duration(next - RealTime::clock::now()), Duration::zero());
}

void NeighbourWatch::repeat() {
  std::erase_if(to_repeat_, [now = RealTime::clock::now()](const Request& request) {
    if (request.due > now) return false;
    const auto place = from_bytes<sockaddr_ll>(request.place);
    sendto(request.socket, request.frame.data(), request.frame.size(), MSG_DONTWAIT,
           reinterpret_cast<const sockaddr*>(&place), sizeof(place));
    return true;
  });
}

}  // namespace hcafs::mount
