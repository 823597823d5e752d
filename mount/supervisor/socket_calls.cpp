#include "mount/supervisor/socket_calls.h"

#include <linux/netlink.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sys/syscall.h>

#include <algorithm>

#include "hw/os/process.h"
#include "hw/util/bytes.h"
#include "hw/util/log.h"
#include "mount/supervisor/filter.h"

namespace hcafs::mount {
namespace {

// A bind names only this many multicast groups.
constexpr unsigned kGroupsInAddress = 32;

// The address that is given to bind or connect.
TextResult given_address(TrappedCall& call) {
  return call.read(call.argument(1), static_cast<socklen_t>(call.argument(2)));
}

Result<std::size_t> room_at(TrappedCall& call, std::uint64_t length) {
  const int room = from_bytes<int>(TRY(call.read(length, sizeof(int))));
  if (room < 0) return invalid("a negative length");
  return static_cast<std::size_t>(room);
}

// Returns an address from getsockname or getpeername, as move_addr_to_user does.
Status return_address(TrappedCall& call, std::string_view address) {
  TRY(call.write(call.argument(1), address.substr(0, TRY(room_at(call, call.argument(2))))));
  return call.write(call.argument(2), to_bytes(static_cast<socklen_t>(address.size())));
}

// What getsockname or getpeername gives, or an empty string if it fails.
std::string address_of(int call_number, const Descriptor& socket) {
  sockaddr_storage address{};
  socklen_t size = sizeof(address);
  return syscall(call_number, socket.get(), &address, &size) == 0
             ? to_bytes(address).substr(0, size)
             : "";
}

Result<Rights> rights_of_caller(const TrappedCall& call) {
  const std::optional<Rights> rights = Rights::of(call.thread());
  TRY(call.check_waiting());
  if (!rights) return failure(EPERM, "the daemon may not inspect the caller");
  return *rights;
}

struct NetlinkCall {
  TrappedCall& call;
  NetlinkSocket& socket;
  NetlinkSockets& all;
  const Deputies& deputies;

  // Some multicast groups and options take a capability.
  Status with_callers_rights(const std::function<long(int)>& act) const {
    return deputies.run(call.call, [&]() -> Result<Errand> {
      const Rights rights = TRY(rights_of_caller(call));
      return Errand{rights, socket.kernel(), act};
    });
  }

  [[nodiscard]] Result<sockaddr_nl> netlink_address() const {
    const auto address = from_bytes<sockaddr_nl>(TRY(given_address(call)));
    if (address.nl_family != AF_NETLINK) return invalid("not a netlink address");
    return address;
  }

  [[nodiscard]] std::uint32_t groups_in_address() const {
    std::uint32_t bits = 0;
    for (const unsigned group : socket.groups)
      bits |= group <= kGroupsInAddress ? 1U << (group - 1) : 0;
    return bits;
  }

  Status bind_port(std::uint32_t wanted) const {
    if (const std::uint32_t bound = socket.port_id(); bound != 0)
      return bound == wanted ? Status() : invalid("the socket is bound already");
    const auto preferred = wanted != 0 ? wanted : static_cast<std::uint32_t>(socket.process());
    if (socket.bind_to(preferred)) return {};
    all.free_port(preferred);
    if (wanted != 0) return socket.bind_to(wanted);
    socket.autobind();
    return {};
  }

  Status bind() const {
    sockaddr_nl address = TRY(netlink_address());
    if (auto& has_port = call.call.memory<bool>(); !has_port) {
      TRY(bind_port(address.nl_pid));
      has_port = true;
    }
    address.nl_pid = socket.port_id();
    // The groups of RDMA netlink exist only here.
    if (address.nl_groups != groups_in_address() && socket.protocol() != NETLINK_RDMA)
      TRY(with_callers_rights(
          [&](int real) { return syscall(SYS_bind, real, &address, sizeof(address)); }));
    std::erase_if(socket.groups, [](unsigned group) { return group <= kGroupsInAddress; });
    for (unsigned group = 1; group <= kGroupsInAddress; ++group) {
      if ((address.nl_groups >> (group - 1) & 1) != 0) socket.groups.insert(group);
    }
    return {};
  }

  Status connect() const {
    if (from_bytes<sa_family_t>(TRY(given_address(call))) == AF_UNSPEC) return {};
    const sockaddr_nl address = TRY(netlink_address());
    if (address.nl_pid != 0 || address.nl_groups != 0)
      return failure(EPERM, "only the kernel can be the peer");
    socket.autobind();
    return {};
  }

  Status set_option() const {
    const auto name = static_cast<int>(call.argument(2));
    const bool has_value = static_cast<socklen_t>(call.argument(4)) >= sizeof(int);
    const auto value =
        from_bytes<unsigned>(TRY(call.read(call.argument(3), has_value ? sizeof(int) : 0)));
    const auto set = [&](int real) {
      return syscall(SYS_setsockopt, real, SOL_NETLINK, name, &value, sizeof(value));
    };
    const bool is_group = name == NETLINK_ADD_MEMBERSHIP || name == NETLINK_DROP_MEMBERSHIP;
    if (is_group && socket.protocol() == NETLINK_RDMA) {
      if (value == 0 || value > kGroupsInAddress) return invalid("no such group");
    } else if (is_group || name == NETLINK_LISTEN_ALL_NSID) {
      TRY(with_callers_rights(set));
    } else if (set(socket.kernel()) != 0) {
      return system_failure("setsockopt");
    }
    if (name == NETLINK_ADD_MEMBERSHIP) socket.groups.insert(value);
    if (name == NETLINK_DROP_MEMBERSHIP) socket.groups.erase(value);
    return {};
  }

  Status get_option() const {
    constexpr std::size_t kLongestOption = 4096;
    const auto level = static_cast<int>(call.argument(1));
    const auto name = static_cast<int>(call.argument(2));
    std::string value(std::min(TRY(room_at(call, call.argument(4))), kLongestOption), '\0');
    auto size = static_cast<socklen_t>(value.size());
    if (getsockopt(socket.kernel(), level, name, value.data(), &size) != 0)
      return system_failure("getsockopt");
    value.resize(std::min<std::size_t>(value.size(), size));
    if (level == SOL_SOCKET && name == SO_PROTOCOL)
      value = to_bytes(socket.protocol()).substr(0, value.size());
    TRY(call.write(call.argument(3), value));
    return call.write(call.argument(4), to_bytes(size));
  }

  // The kernel would give the sender's family as AF_UNIX. With no room for the address it copies
  // nothing, but still reports the length, so the address that is written here stays.
  Status prepare_recvfrom() const {
    if (call.argument(4) != 0) {
      const sockaddr_nl kernel{.nl_family = AF_NETLINK,
                               .nl_groups = socket.protocol() == NETLINK_KOBJECT_UEVENT ? 1U : 0U};
      TRY(call.write(call.argument(4),
                     to_bytes(kernel).substr(0, TRY(room_at(call, call.argument(5))))));
      TRY(call.write(call.argument(5), to_bytes(socklen_t{0})));
    }
    return Error::left_to_kernel();
  }
};

// A copy of the socket that a call is on. It is empty if the descriptor is no socket.
Result<std::shared_ptr<const Descriptor>> copy_of_socket(TrappedCall& call) {
  auto& copy = call.call.memory<std::shared_ptr<const Descriptor>>();
  const auto number = static_cast<int>(call.argument(0));
  if (!copy && socket_inode(call.thread(), number)) copy = call.borrow(number);
  if (!copy || !*copy) return Error::left_to_kernel();
  TRY(call.check_waiting());
  return copy;
}

}  // namespace

Status answer_on_netlink_socket(TrappedCall& call, NetlinkSocket& socket, NetlinkSockets& all,
                                const Deputies& deputies) {
  // On a real socket, every request that has been sent would have its reply by now.
  socket.serve();
  const NetlinkCall on{call, socket, all, deputies};
  switch (call.number()) {
    case SYS_bind:
      return on.bind();
    case SYS_connect:
      return on.connect();
    case SYS_getsockname:
      return return_address(
          call, to_bytes(sockaddr_nl{AF_NETLINK, 0, socket.port_id(), on.groups_in_address()}));
    case SYS_getpeername:
      return return_address(call, to_bytes(sockaddr_nl{AF_NETLINK}));
    case SYS_setsockopt:
      return static_cast<int>(call.argument(1)) == SOL_NETLINK ? on.set_option()
                                                               : Error::left_to_kernel();
    case SYS_getsockopt:
      return on.get_option();
    default:
      return on.prepare_recvfrom();
  }
}

Status use_loopback_alias(TrappedCall& call, LoopbackAliases& aliases, const Deputies& deputies) {
  struct Progress {
    std::optional<std::string> alias;
    RealTime started = RealTime::clock::now();
  };
  auto& progress = call.call.memory<Progress>();
  if (!progress.alias) {
    const TextResult address = given_address(call);
    if (!address) return address.is_parked() ? address.error() : Error::left_to_kernel();
    progress.alias = call.number() == SYS_bind ? aliases.to_bind(call.thread(), *address)
                                               : aliases.to_connect(call.thread(), *address);
    if (!progress.alias) return Error::left_to_kernel();
  }
  // The kernel must not get a simulated address, which the machine's network may have too.
  if (static const Status can_copy = check_supervision(); !can_copy) {
    log_warning("a socket cannot use a simulated IP address: {}", can_copy.error().reason);
    return Error{call.number() == SYS_bind ? EADDRNOTAVAIL : ENETUNREACH, {}};
  }
  const std::shared_ptr<const Descriptor> socket = TRY(copy_of_socket(call));
  const std::string& alias = *progress.alias;
  Status done = deputies.run(call.call, [&]() -> Result<Errand> {
    const Rights rights = TRY(rights_of_caller(call));
    const auto act = [&alias, number = call.number()](int real) {
      // The alias of an IPv6 address is a mapped IPv4 address, which IPV6_V6ONLY would refuse.
      const int off = 0;
      syscall(SYS_setsockopt, real, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof(off));
      return syscall(number, real, alias.data(), alias.size());
    };
    return Errand{rights, socket->get(), act};
  });
  if (done && call.number() == SYS_bind) aliases.note_bound(address_of(SYS_getsockname, *socket));
  if (!done.is_parked()) return done;
  // A connect that waits for a server with a full backlog can be interrupted.
  if (call.number() == SYS_connect &&
      RealTime::clock::now() - progress.started > kSignalCheckPeriod &&
      has_pending_signal(call.thread()))
    return Error{EINTR, {}};
  return call.park_until_signal_check();
}

Status hide_loopback_alias(TrappedCall& call, const LoopbackAliases& aliases) {
  if (!aliases.is_in_use()) return Error::left_to_kernel();
  const std::shared_ptr<const Descriptor> socket = TRY(copy_of_socket(call));
  const std::optional<std::string> simulated =
      aliases.simulated(address_of(call.number(), *socket));
  return simulated ? return_address(call, *simulated) : Error::left_to_kernel();
}

Status guard_bound_device(TrappedCall& call, const fs::LinkFinder& links) {
  const TextResult name =
      call.read(call.argument(3),
                std::min<std::size_t>(static_cast<socklen_t>(call.argument(4)), IFNAMSIZ - 1));
  if (name.is_parked()) return name.error();
  if (!name || !links.is_reserved(name->substr(0, name->find('\0'))))
    return Error::left_to_kernel();
  return failure(ENODEV, "only in a host's own network can a socket be bound to its interfaces");
}

}  // namespace hcafs::mount
