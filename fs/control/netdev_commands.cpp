#include "fs/control/select.h"

namespace hcafs::fs {
namespace {

using Netdevs = std::vector<hw::NetdevPtr>;
using NetdevAction = std::function<Status(const Netdevs&)>;

template <bool kUp>
Result<NetdevAction> parse_netdev_state(Arguments& /*arguments*/) {
  return [](const Netdevs& netdevs) {
    for (const hw::NetdevPtr& netdev : netdevs) netdev->set_up(kUp);
    return Status();
  };
}

Result<NetdevAction> parse_netdev_mtu(Arguments& arguments) {
  const std::uint64_t mtu = TRY(parse_number(TRY(arguments.next("the MTU"))));
  return [mtu](const Netdevs& netdevs) -> Status {
    for (const hw::NetdevPtr& netdev : netdevs) TRY(netdev->check_mtu(mtu));
    for (const hw::NetdevPtr& netdev : netdevs) TRY(netdev->set_mtu(mtu));
    return {};
  };
}

Result<NetdevAction> parse_netdev_rename(Arguments& arguments) {
  const std::string name = TRY(arguments.next("the new name"));
  TRY(hw::check_netdev_name(name));
  return [name](const Netdevs& netdevs) -> Status {
    if (netdevs.size() > 1) return invalid("{} netdevs cannot share one name", netdevs.size());
    return netdevs.front()->rename(name);
  };
}

constexpr Word<Result<NetdevAction> (*)(Arguments&)> kNetdevVerbs[] = {
    {"up", parse_netdev_state<true>},
    {"down", parse_netdev_state<false>},
    {"mtu", parse_netdev_mtu},
    {"rename", parse_netdev_rename}};

Result<Action> parse_netdev(Arguments& arguments) {
  const std::string pattern = TRY(arguments.next("NETDEV"));
  const auto parse =
      TRY(parse_word(kNetdevVerbs, "action", TRY(arguments.next("up, down, mtu or rename"))));
  const NetdevAction action = TRY(parse(arguments));
  return [pattern, action](Context& context) -> Status {
    return action(TRY(select_netdevs(context, pattern)));
  };
}

constexpr Command kNetdevCommands[] = {
    {"netdev", "NETDEV up|down | mtu N | rename NAME", "Changes an interface, as ip link set does.",
     parse_netdev},
};

}  // namespace

std::span<const Command> netdev_commands() { return kNetdevCommands; }

}  // namespace hcafs::fs
