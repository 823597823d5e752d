#include "mount/supervisor/netlink_sockets.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "hw/os/process.h"

namespace hcafs::mount {

std::optional<std::uint64_t> socket_inode(pid_t thread, int number) {
  constexpr std::string_view kPrefix = "socket:[";
  const std::string text = real_link_at(descriptor_path(thread, number));
  if (!text.starts_with(kPrefix)) return std::nullopt;
  return parse_digits(text.substr(kPrefix.size(), text.size() - kPrefix.size() - 1));
}

Status NetlinkSockets::add(const NetlinkSocket::Setting& setting, SocketEnds& ends) {
  // Each costs the daemon two descriptors, whichever supervisor has it.
  static const auto quota = std::make_shared<fs::Quota>(1024, 2048);
  struct stat status {};
  fstat(ends.client.get(), &status);
  Entry& entry = by_inode_[status.st_ino];
  entry.share.open(quota, setting.opener.other_user());
  if (!entry.share.set(1)) {
    by_inode_.erase(status.st_ino);
    return failure(ENOBUFS, "this user has too many netlink sockets");
  }
  entry.socket =
      std::make_shared<NetlinkSocket>(setting, std::move(ends.daemon), std::move(ends.kernel),
                                      [this, inode = status.st_ino] { by_inode_.erase(inode); });
  return {};
}

std::shared_ptr<NetlinkSocket> NetlinkSockets::find(pid_t thread, int number) const {
  if (by_inode_.empty()) return nullptr;
  const auto entry = by_inode_.find(socket_inode(thread, number).value_or(0));
  return entry != by_inode_.end() ? entry->second.socket : nullptr;
}

void NetlinkSockets::free_port(std::uint32_t port_id) {
  for (auto next = by_inode_.begin(); next != by_inode_.end();) {
    NetlinkSocket& socket = *(next++)->second.socket;
    if (socket.port_id() == port_id) socket.serve();
  }
}

bool NetlinkSockets::has_closed_socket() const {
  return std::any_of(by_inode_.begin(), by_inode_.end(),
                     [](const auto& entry) { return entry.second.socket->is_closed(); });
}

bool NetlinkSockets::has_listener(int protocol) const {
  return std::any_of(by_inode_.begin(), by_inode_.end(), [&](const auto& entry) {
    return entry.second.socket->protocol() == protocol && !entry.second.socket->groups.empty();
  });
}

void NetlinkSockets::send(int protocol, const std::vector<fs::Notification>& notifications) {
  for (const auto& [group, bytes] : notifications) {
    const auto datagram = std::make_shared<const std::string>(bytes);
    for (const auto& [inode, entry] : by_inode_) {
      if (entry.socket->protocol() == protocol) entry.socket->notify(group, datagram);
    }
  }
}

}  // namespace hcafs::mount
