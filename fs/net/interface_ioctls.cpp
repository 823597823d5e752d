#include "fs/net/interface_ioctls.h"

#include <linux/capability.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <net/route.h>
#include <netinet/in.h>

#include <bit>
#include <cstring>

#include "fs/net/ethtool.h"
#include "fs/net/interface_facts.h"
#include "hw/util/bytes.h"

namespace hcafs::fs {
namespace {

struct InterfaceCall {
  const hw::NetdevPtr& netdev;
  ifreq& request;
};

std::string name_in(const char* field) { return {field, strnlen(field, IFNAMSIZ - 1)}; }

// A name such as ib0:1 is the label of one of the addresses of ib0.
std::string interface_in(const char* field) {
  const std::string name = name_in(field);
  return name.substr(0, name.find(':'));
}

sockaddr ipv4_socket_address(std::string_view bytes) {
  return from_bytes<sockaddr>(
      to_bytes(sockaddr_in{.sin_family = AF_INET, .sin_addr = from_bytes<in_addr>(bytes)}));
}

Result<std::string> ipv4_bytes_in(const sockaddr& address) {
  if (address.sa_family != AF_INET) return invalid("not an IPv4 address");
  return to_bytes(from_bytes<sockaddr_in>(to_bytes(address)).sin_addr);
}

// The first IPv4 address whose label is the name in the request.
Result<hw::Address> labelled_ipv4(const InterfaceCall& call) {
  const std::string label = name_in(call.request.ifr_name);
  for (const hw::Address& address : call.netdev->ip_addresses()) {
    if (hw::is_ipv4(address.ip) && address.label_on(call.netdev->name()) == label) return address;
  }
  return failure(EADDRNOTAVAIL, "no IPv4 address has that label");
}

// The ioctls change an address by removing it and adding it again.
Status edit_ipv4(const InterfaceCall& call, const std::function<void(hw::Address&)>& edit) {
  hw::Address address = TRY(labelled_ipv4(call));
  call.netdev->addresses().remove(address);
  edit(address);
  return call.netdev->addresses().add(address);
}

template <typename Field, typename Value>
Status give(Field& field, Value value) {
  field = static_cast<Field>(value);
  return {};
}

Status get_hardware_address(const InterfaceCall& call) {
  call.request.ifr_hwaddr = {call.netdev->type()};
  call.netdev->address().copy(call.request.ifr_hwaddr.sa_data, sizeof(sockaddr::sa_data));
  return {};
}

Status set_hardware_address(const InterfaceCall& call) {
  if (call.request.ifr_hwaddr.sa_family != call.netdev->type())
    return invalid("an address of another type");
  return call.netdev->set_address({call.request.ifr_hwaddr.sa_data, sizeof(sockaddr::sa_data)});
}

Status get_ipv4(const InterfaceCall& call) {
  return give(call.request.ifr_addr, ipv4_socket_address(ip_bytes(TRY(labelled_ipv4(call)).ip)));
}

// As devinet_ioctl: it replaces the first address, and takes the mask of its class. 0.0.0.0 only
// removes.
Status set_ipv4(const InterfaceCall& call) {
  const std::string bytes = TRY(ipv4_bytes_in(call.request.ifr_addr));
  if (const auto former = labelled_ipv4(call)) call.netdev->addresses().remove(*former);
  if (from_bytes<std::uint32_t>(bytes) == 0) return {};
  const auto first = static_cast<unsigned char>(bytes.front());
  return call.netdev->addresses().add(
      {.ip = ip_from_bytes(bytes),
       .prefix = first < 128   ? 8
                 : first < 192 ? 16
                               : 24,
       .label = stored_label(*call.netdev, name_in(call.request.ifr_name))});
}

Status set_netmask(const InterfaceCall& call) {
  const std::uint32_t mask =
      be32toh(from_bytes<std::uint32_t>(TRY(ipv4_bytes_in(call.request.ifr_netmask))));
  if (std::countl_one(mask) != std::popcount(mask)) return invalid("not a netmask");
  return edit_ipv4(call, [&](hw::Address& address) {
    // A broadcast address that matches the old mask follows the new one.
    hw::Address plain = address;
    plain.broadcast.reset();
    if (ipv4_broadcast(address) == ipv4_broadcast(plain)) address.broadcast.reset();
    address.prefix = std::popcount(mask);
  });
}

Status set_broadcast(const InterfaceCall& call) {
  const hw::Gid broadcast = ip_from_bytes(TRY(ipv4_bytes_in(call.request.ifr_broadaddr)));
  return edit_ipv4(call, [&](hw::Address& address) { address.broadcast = broadcast; });
}

Status get_peer(const InterfaceCall& call) {
  const hw::Address address = TRY(labelled_ipv4(call));
  return give(call.request.ifr_dstaddr,
              ipv4_socket_address(ip_bytes(address.peer.value_or(address.ip))));
}

// Setting a label such as ib0:1 down removes its address, and leaves the netdev alone.
Status set_interface_flags(const InterfaceCall& call) {
  const auto flags = static_cast<std::uint16_t>(call.request.ifr_flags);
  if (name_in(call.request.ifr_name).find(':') == std::string::npos) {
    call.netdev->set_flags(flags);
    return {};
  }
  const hw::Address address = TRY(labelled_ipv4(call));
  if ((flags & IFF_UP) == 0) call.netdev->addresses().remove(address);
  return {};
}

Status set_queue_length(const InterfaceCall& call) {
  if (call.request.ifr_qlen < 0) return invalid("a negative length");
  hw::Netdev::Settings settings = call.netdev->settings();
  settings.tx_queue_len = static_cast<std::uint32_t>(call.request.ifr_qlen);
  call.netdev->set_settings(settings);
  return {};
}

struct InterfaceRow {
  std::string_view name;
  unsigned number;
  Status (*answer)(const InterfaceCall&);

  [[nodiscard]] bool is_change() const { return name.starts_with("SIOCS"); }
};

constexpr InterfaceRow kInterfaceRows[] = {
    {"SIOCGIFNAME", SIOCGIFNAME,
     [](const InterfaceCall& call) {
       call.request = {.ifr_ifru = call.request.ifr_ifru};
       call.netdev->name().copy(call.request.ifr_name, IFNAMSIZ - 1);
       return Status();
     }},
    {"SIOCGIFINDEX", SIOCGIFINDEX,
     [](const InterfaceCall& call) {
       return give(call.request.ifr_ifindex, call.netdev->ifindex());
     }},
    {"SIOCGIFFLAGS", SIOCGIFFLAGS,
     [](const InterfaceCall& call) {
       return give(call.request.ifr_flags, visible_flags(*call.netdev));
     }},
    {"SIOCGIFMTU", SIOCGIFMTU,
     [](const InterfaceCall& call) { return give(call.request.ifr_mtu, call.netdev->mtu()); }},
    {"SIOCGIFMETRIC", SIOCGIFMETRIC,
     [](const InterfaceCall& call) { return give(call.request.ifr_metric, 0); }},
    {"SIOCGIFMAP", SIOCGIFMAP,
     [](const InterfaceCall& call) { return give(call.request.ifr_map, ifmap()); }},
    {"SIOCGIFTXQLEN", SIOCGIFTXQLEN,
     [](const InterfaceCall& call) {
       return give(call.request.ifr_qlen, call.netdev->settings().tx_queue_len);
     }},
    {"SIOCGIFHWADDR", SIOCGIFHWADDR, get_hardware_address},
    {"SIOCGIFADDR", SIOCGIFADDR, get_ipv4},
    {"SIOCGIFDSTADDR", SIOCGIFDSTADDR, get_peer},
    {"SIOCGIFNETMASK", SIOCGIFNETMASK,
     [](const InterfaceCall& call) -> Status {
       return give(call.request.ifr_addr,
                   ipv4_socket_address(to_bytes(htobe32(ipv4_mask(TRY(labelled_ipv4(call)))))));
     }},
    {"SIOCGIFBRDADDR", SIOCGIFBRDADDR,
     [](const InterfaceCall& call) -> Status {
       return give(call.request.ifr_addr,
                   ipv4_socket_address(ipv4_broadcast(TRY(labelled_ipv4(call)))));
     }},
    {"SIOCSIFFLAGS", SIOCSIFFLAGS, set_interface_flags},
    {"SIOCSIFMTU", SIOCSIFMTU,
     [](const InterfaceCall& call) {
       return call.netdev->set_mtu_or_log(static_cast<unsigned>(call.request.ifr_mtu));
     }},
    {"SIOCSIFNAME", SIOCSIFNAME,
     [](const InterfaceCall& call) {
       return call.netdev->rename(name_in(call.request.ifr_newname));
     }},
    {"SIOCSIFTXQLEN", SIOCSIFTXQLEN, set_queue_length},
    {"SIOCSIFHWADDR", SIOCSIFHWADDR, set_hardware_address},
    {"SIOCSIFADDR", SIOCSIFADDR, set_ipv4},
    {"SIOCSIFNETMASK", SIOCSIFNETMASK, set_netmask},
    {"SIOCSIFBRDADDR", SIOCSIFBRDADDR, set_broadcast},
};

// As dev_ifconf: an entry for each IPv4 address, as many as fit.
Status list_interfaces(const LinkFinder& links, Client& client, std::uint64_t address,
                       const std::function<TextResult()>& machine_list) {
  const auto room = from_bytes<ifconf>(TRY(client.read(address, sizeof(ifconf))));
  std::string ours;
  for (const hw::NetdevPtr& netdev : links.host.inventory().netdevs()) {
    for (const hw::Address& each : netdev->ip_addresses()) {
      ifreq entry{};
      each.label_on(netdev->name()).copy(entry.ifr_name, IFNAMSIZ - 1);
      entry.ifr_addr = ipv4_socket_address(ip_bytes(each.ip));
      if (hw::is_ipv4(each.ip)) ours += to_bytes(entry);
    }
  }
  const TextResult listed = machine_list();
  if (!listed) return Error::left_to_kernel();
  const std::string& machine = *listed;
  std::string all;
  for (std::size_t at = 0; at < machine.size(); at += sizeof(ifreq)) {
    if (!links.is_reserved(interface_in(&machine[at]))) all += machine.substr(at, sizeof(ifreq));
  }
  all += ours;
  if (room.ifc_buf != nullptr) {
    all.resize(std::min(all.size(), static_cast<std::size_t>(std::max(room.ifc_len, 0)) /
                                        sizeof(ifreq) * sizeof(ifreq)));
    TRY(client.write(reinterpret_cast<std::uintptr_t>(room.ifc_buf), all));
  }
  return client.write(address + offsetof(ifconf, ifc_len), to_bytes(static_cast<int>(all.size())));
}

bool is_about_routes(unsigned request) {
  constexpr unsigned kRequests[] = {SIOCADDRT, SIOCDELRT, SIOCDARP, SIOCGARP, SIOCSARP};
  return is_one_of(kRequests, request);
}

// Where the argument of route(8)'s or arp(8)'s request has the name of an interface.
Result<std::uint64_t> find_route_device(Client& client, unsigned request, std::uint64_t address) {
  if (request != SIOCADDRT && request != SIOCDELRT) return address + offsetof(arpreq, arp_dev);
  return from_bytes<std::uint64_t>(
      TRY(client.read(address + offsetof(rtentry, rt_dev), sizeof(char*))));
}

// Without twins, a simulated interface has no routes or neighbours.
Status guard_route_request(const LinkFinder& links, Client& client, unsigned request,
                           std::uint64_t address) {
  const Result<std::uint64_t> place = find_route_device(client, request, address);
  const TextResult name = place ? client.read(*place, IFNAMSIZ - 1) : place.error();
  if (name.is_parked()) return name.error();
  if (!name || !links.is_reserved(interface_in(name->c_str()))) return Error::left_to_kernel();
  return failure(ENODEV, "only a host with a network of its own has routes");
}

// A request about a real link may name a second link, which must not be a simulated one.
Status guard_real_request(const LinkFinder& links, unsigned request, const ifreq& argument) {
  constexpr unsigned kWithLeg[] = {SIOCBONDENSLAVE, SIOCBONDRELEASE, SIOCBONDCHANGEACTIVE};
  if ((request != SIOCSIFNAME && !is_one_of(kWithLeg, request)) ||
      !links.is_reserved(name_in(argument.ifr_newname)))
    return Error::left_to_kernel();
  return failure(request == SIOCSIFNAME ? EEXIST : ENODEV, "it names a simulated interface");
}

}  // namespace

Status answer_interface_ioctl(const LinkFinder& links, Client& client, unsigned request,
                              std::uint64_t address,
                              const std::function<TextResult()>& machine_list) {
  hw::Host& host = links.host;
  if (request == SIOCGIFCONF) return list_interfaces(links, client, address, machine_list);
  if (is_about_routes(request)) {
    if (links.has_twins) return Error::left_to_kernel();
    return guard_route_request(links, client, request, address);
  }
  const TextResult bytes = client.read(address, sizeof(ifreq));
  if (!bytes) return bytes.is_parked() ? bytes.error() : Error::left_to_kernel();
  auto argument = from_bytes<ifreq>(*bytes);
  // A parked call keeps its netdev, which may be renamed or removed in the meantime.
  auto& netdev = client.call.memory<hw::NetdevPtr>();
  if (!netdev)
    netdev = TRY(request == SIOCGIFNAME
                     ? links.by_index(static_cast<std::uint32_t>(argument.ifr_ifindex))
                     : links.by_name(interface_in(argument.ifr_name)));
  if (!netdev) return guard_real_request(links, request, argument);
  if (request == SIOCETHTOOL)
    return answer_ethtool(*netdev, client, reinterpret_cast<std::uintptr_t>(argument.ifr_data));

  Gate& gate = host.world().gate;
  const ComponentSubject subject = subject_of(*netdev);
  for (const InterfaceRow& row : kInterfaceRows) {
    if (row.number != request) continue;
    if (row.is_change() && !client.is_capable(CAP_NET_ADMIN))
      return gate.refuse(client.call, {"ioctl", subject, row.name},
                         {EPERM, "it takes CAP_NET_ADMIN"});
    return gate.pass(client.call, {"ioctl", subject, row.name}, std::nullopt,
                     [&](const Fault*) -> Status {
                       if (row.is_change())
                         return host.world().change([&] { return row.answer({netdev, argument}); });
                       TRY(row.answer({netdev, argument}));
                       return client.write(address, to_bytes(argument));
                     });
  }
  return gate.refuse(client.call, {"ioctl", subject, fmt::format("request={:#x}", request)},
                     {EOPNOTSUPP, "not simulated"});
}

}  // namespace hcafs::fs
