#include "mount/supervisor/group_members.h"

#include <fmt/format.h>
#include <linux/netlink.h>
#include <sys/stat.h>

#include <algorithm>
#include <boost/filesystem.hpp>

#include "hw/base/text.h"

namespace hcafs::mount {

std::optional<NetlinkSocket> GroupMembers::find(std::uint64_t cookie, pid_t process,
                                                int number) const {
  auto socket = NetlinkSocket::find(process, number, discard_);
  return socket && socket->cookie() == cookie ? std::move(socket) : std::nullopt;
}

std::optional<NetlinkSocket> GroupMembers::search(std::uint64_t cookie, Member& member) const {
  if (auto socket = find(cookie, member.process, member.number)) return socket;
  const std::string wanted = fmt::format("socket:[{}]", member.inode);
  for (const std::string& name : names_in("/proc")) {
    const auto process = parse_index(name);
    boost::system::error_code absent;
    if (!process || boost::filesystem::read_symlink(
                        fmt::format("/proc/{}/fd/{}", name, member.number), absent) != wanted)
      continue;
    member.process = static_cast<pid_t>(*process);
    if (auto socket = find(cookie, member.process, member.number)) return socket;
  }
  return std::nullopt;
}

Status GroupMembers::add(const NetlinkSocket& socket, std::uint32_t groups) {
  constexpr std::size_t kMaxMembers = 1024;
  if (members_.size() >= kMaxMembers)
    std::erase_if(members_, [&](const auto& entry) {
      return !find(entry.first, entry.second.process, entry.second.number);
    });
  if (members_.size() >= kMaxMembers) return failure(ENOBUFS, "too many sockets are in groups");
  struct stat status {};
  fstat(socket.descriptor(), &status);
  Member& member = members_[socket.cookie()];
  member = {socket.process(), socket.number(), status.st_ino, socket.protocol(),
            member.groups | groups};
  return {};
}

bool GroupMembers::has_any(int protocol) const {
  return std::any_of(members_.begin(), members_.end(),
                     [&](const auto& entry) { return entry.second.protocol == protocol; });
}

void GroupMembers::send(int protocol, const std::vector<fs::Notification>& notifications) {
  for (auto next = members_.begin(); next != members_.end();) {
    const auto entry = next++;
    if (entry->second.protocol != protocol) continue;
    const auto socket = search(entry->first, entry->second);
    if (!socket) {
      members_.erase(entry);
      continue;
    }
    for (const auto& [group, datagram] : notifications) {
      const std::uint32_t bit = 1U << (group - 1);
      if (protocol == NETLINK_RDMA ? (entry->second.groups & bit) != 0 : socket->is_member(group))
        static_cast<void>(mailbag_.post(*socket, {datagram}, bit));
    }
  }
}

}  // namespace hcafs::mount
