#include "mount/supervisor/forwarding.h"

#include <fcntl.h>
#include <linux/genetlink.h>
#include <linux/net_namespace.h>
#include <linux/rtnetlink.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <set>

#include "fs/net/route_netlink.h"
#include "hw/os/process.h"

namespace hcafs::mount {
namespace {

// Takes each aligned word for the header of an attribute. That finds every real attribute, however
// it is nested and whatever the family, along with some that are none.
std::vector<fs::NetlinkAttribute> possible_numbers_in(std::string_view message) {
  std::vector<fs::NetlinkAttribute> found;
  for (; message.size() >= sizeof(nlattr) + sizeof(int); message.remove_prefix(NLA_ALIGNTO)) {
    const auto header = from_bytes<nlattr>(message);
    if (header.nla_len >= sizeof(nlattr) + sizeof(int) && header.nla_len <= message.size())
      found.push_back({static_cast<unsigned>(header.nla_type & NLA_TYPE_MASK),
                       message.substr(sizeof(nlattr), header.nla_len - sizeof(nlattr))});
  }
  return found;
}

// Requests refer to namespaces, BPF programs and sockets by descriptor. Ordinary files are left
// out, since closing a copy of one can have effects, or wait for this very daemon.
bool can_be_borrowed(pid_t thread, int number) {
  const auto status_of = [](const std::string& path) {
    struct statx status {};
    const bool exists = statx(AT_FDCWD, path.c_str(), AT_STATX_DONT_SYNC, STATX_TYPE, &status) == 0;
    return exists ? std::optional(status) : std::nullopt;
  };
  const auto file = status_of(descriptor_path(thread, number));
  const auto any_namespace = status_of("/proc/self/ns/net");
  return file && any_namespace &&
         (!S_ISREG(file->stx_mode) || (file->stx_dev_major == any_namespace->stx_dev_major &&
                                       file->stx_dev_minor == any_namespace->stx_dev_minor));
}

// The daemon's id for the process that the client knows as `id`.
Result<pid_t> process_known_as(pid_t id, pid_t client) {
  const std::uint64_t clients = namespace_of(client, "pid");
  if (clients == namespace_of(getpid(), "pid")) return id;
  for (const std::string& name : names_in("/proc")) {
    const auto process = static_cast<pid_t>(parse_index(name).value_or(0));
    if (clients != 0 && namespace_of(process, "pid") == clients && own_id_of(process) == id)
      return process;
  }
  return failure(ESRCH, "the client's PID namespace has no such process");
}

Status translate_process_ids(std::string& message, pid_t client) {
  std::string_view rest = message;
  std::optional<fs::NetlinkRequest> request = fs::NetlinkRequest::take(rest);
  if (!request) return {};
  const bool is_link = request->type == RTM_NEWLINK || request->type == RTM_SETLINK;
  if (!is_link && request->type != RTM_NEWNSID && request->type != RTM_GETNSID) return {};
  request->header_bytes = NLMSG_ALIGN(sizeof(rtgenmsg));
  for (const fs::NetlinkAttribute& each :
       is_link ? fs::link_attributes_with_peer(*request) : request->attributes()) {
    if (each.type != (is_link ? unsigned{IFLA_NET_NS_PID} : unsigned{NETNSA_PID}) ||
        each.value.size() < sizeof(pid_t))
      continue;
    const pid_t process = TRY(process_known_as(from_bytes<pid_t>(each.value), client));
    std::memcpy(message.data() + (each.value.data() - message.data()), &process, sizeof(process));
  }
  return {};
}

}  // namespace

bool needs_no_rights(int protocol, const fs::NetlinkRequest& request) {
  if (protocol == NETLINK_GENERIC) return request.type == GENL_ID_CTRL;
  constexpr unsigned kListings[] = {RTM_GETADDR,  RTM_GETROUTE, RTM_GETNEIGH,
                                    RTM_GETQDISC, RTM_GETRULE,  RTM_GETSTATS};
  if (protocol != NETLINK_ROUTE ||
      (request.type != RTM_GETLINK && !(is_one_of(kListings, request.type) && request.is_dump())))
    return false;
  // Asking about another network namespace takes CAP_NET_ADMIN there.
  const std::vector<fs::NetlinkAttribute> numbers = possible_numbers_in(request.payload());
  return std::none_of(numbers.begin(), numbers.end(), [](const fs::NetlinkAttribute& each) {
    return each.type == IFLA_TARGET_NETNSID || each.type == IFA_TARGET_NETNSID;
  });
}

Result<Errand> sending_errand(const Rights& rights, int socket, int protocol, std::string message) {
  if (protocol == NETLINK_ROUTE) TRY(translate_process_ids(message, rights.thread));
  std::set<int> numbers;
  for (const fs::NetlinkAttribute& each : possible_numbers_in(message)) {
    if (each.value.size() == sizeof(int)) numbers.insert(from_bytes<int>(each.value));
  }
  std::erase_if(numbers, [&](int number) { return !can_be_borrowed(rights.thread, number); });
  const auto send = [message = std::move(message)](int real) {
    return syscall(SYS_sendto, real, message.data(), message.size(), 0, nullptr, 0);
  };
  return Errand{rights, socket, send, {numbers.begin(), numbers.end()}};
}

}  // namespace hcafs::mount
