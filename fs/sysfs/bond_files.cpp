#include "fs/sysfs/bond_files.h"

#include <linux/capability.h>
#include <sys/utsname.h>

#include <algorithm>

#include "fs/sysfs/formats.h"
#include "fs/sysfs/netdev_files.h"
#include "fs/vfs/builders.h"
#include "hw/host/bond_status.h"
#include "hw/os/process.h"

namespace hcafs::fs {
namespace {

using hw::BondMode;
using hw::NetdevPtr;

BondMode mode_of(const NetdevPtr& netdev) { return netdev->adapter()->spec().bond.value().mode; }
bool is_lacp(const NetdevPtr& netdev) { return mode_of(netdev) == BondMode::kLacp; }
const char* mii_status(const NetdevPtr& netdev) { return netdev->has_carrier() ? "up" : "down"; }

std::string active_name(const NetdevPtr& bond) {
  const NetdevPtr leg = bond->active_leg();
  return leg ? leg->name() : "";
}

TextResult leg_names(const NetdevPtr& bond, std::string_view suffix) {
  std::vector<std::string> names;
  for (const NetdevPtr& leg : bond->legs()) names.push_back(leg->name().append(suffix));
  return names.empty() ? TextResult("") : line("{}", join(names, " "));
}

// Outside 802.3ad the master's files are empty, and the legs' say N/A.
template <typename Value>
TextResult in_lacp(const NetdevPtr& netdev, const Value& value) {
  if (is_lacp(netdev)) return line("{}", value);
  return netdev->master() ? "N/A\n" : "";
}

// Whether Linux would show the thread the keys and addresses of LACP. A reader that has no pid is
// hcafs itself, or is outside its PID namespace.
bool may_see_lacp(pid_t reader) { return reader == 0 || has_capability(reader, CAP_NET_ADMIN); }

// A file that is empty for a reader without CAP_NET_ADMIN.
class LacpAttribute : public Attribute {
 public:
  LacpAttribute(NetdevPtr bond, std::function<std::string(const hw::BondStatus&)> value)
      : Attribute(0444), bond_(std::move(bond)), value_(std::move(value)) {}

  [[nodiscard]] TextResult show(const HardwareQuery& query) const override {
    return may_see_lacp(query.reader()) ? in_lacp(bond_, value_(hw::BondStatus(*bond_))) : "";
  }

 private:
  NetdevPtr bond_;
  std::function<std::string(const hw::BondStatus&)> value_;
};

template <auto kMember>
NodePtr lacp_member(const NetdevPtr& bond) {
  return std::make_shared<LacpAttribute>(bond, [](const hw::BondStatus& status) {
    using std::to_string;
    return to_string(status.*kMember);
  });
}

NodePtr lacp_constant(const NetdevPtr& bond, const std::string& text) {
  return std::make_shared<LacpAttribute>(bond, [text](const hw::BondStatus&) { return text; });
}

constexpr Row<NetdevPtr> kMasterRows[] = {
    {.name = "mode",
     .show =
         [](const NetdevPtr& bond) {
           return line("{} {}", word_for(hw::kBondModes, mode_of(bond)),
                       static_cast<int>(mode_of(bond)));
         }},
    {.name = "slaves", .show = [](const NetdevPtr& bond) { return leg_names(bond, ""); }},
    {.name = "queue_id", .show = [](const NetdevPtr& bond) { return leg_names(bond, ":0"); }},
    {.name = "active_slave",
     .show =
         [](const NetdevPtr& bond) {
           return active_name(bond).empty() ? TextResult("") : line("{}", active_name(bond));
         }},
    {.name = "mii_status",
     .show = [](const NetdevPtr& bond) { return line("{}", mii_status(bond)); }},
    {.name = "xmit_hash_policy",
     .show =
         [](const NetdevPtr& bond) {
           return line("{}", hw::BondStatus(*bond).hashes_ports ? "layer3+4 1" : "layer2 0");
         }},
    {.name = "lacp_rate",
     .show = [](const NetdevPtr& bond) { return line("{}", is_lacp(bond) ? "fast 1" : "slow 0"); }},
    {.name = "ad_aggregator",
     .show = [](const NetdevPtr& bond) { return in_lacp(bond, hw::BondStatus(*bond).aggregator); }},
    {.name = "ad_num_ports",
     .show = [](const NetdevPtr& bond) { return in_lacp(bond, hw::BondStatus(*bond).ports); }},
    {.name = "ad_actor_key", .file = lacp_member<&hw::BondStatus::actor_key>},
    {.name = "ad_partner_key", .file = lacp_member<&hw::BondStatus::partner_key>},
    {.name = "ad_partner_mac", .file = lacp_member<&hw::BondStatus::partner>},
    {.name = "ad_actor_sys_prio",
     .file =
         [](const NetdevPtr& bond) {
           return lacp_constant(bond, std::to_string(hw::BondStatus::kSystemPriority));
         }},
    {.name = "ad_actor_system",
     .file = [](const NetdevPtr& bond) { return lacp_constant(bond, to_string(hw::Mac())); }},
    {.name = "ad_user_port_key",
     .file = [](const NetdevPtr& bond) { return lacp_constant(bond, "0"); }},
    {.name = "primary"},
    {.name = "arp_ip_target"},
    {.name = "miimon", .text = "100\n"},
    {.name = "lacp_active", .text = "on 1\n"},
    {.name = "ad_select", .text = "stable 0\n"},
    {.name = "fail_over_mac", .text = "none 0\n"},
    {.name = "arp_validate", .text = "none 0\n"},
    {.name = "arp_all_targets", .text = "any 0\n"},
    {.name = "primary_reselect", .text = "always 0\n"},
    {.name = "arp_missed_max", .text = "2\n"},
    {.name = "arp_interval", .text = "0\n"},
    {.name = "updelay", .text = "0\n"},
    {.name = "downdelay", .text = "0\n"},
    {.name = "peer_notif_delay", .text = "0\n"},
    {.name = "all_slaves_active", .text = "0\n"},
    {.name = "min_links", .text = "0\n"},
    {.name = "num_grat_arp", .text = "1\n"},
    {.name = "num_unsol_na", .text = "1\n"},
    {.name = "use_carrier", .text = "1\n"},
    {.name = "resend_igmp", .text = "1\n"},
    {.name = "lp_interval", .text = "1\n"},
    {.name = "packets_per_slave", .text = "1\n"},
    {.name = "tlb_dynamic_lb", .text = "1\n"},
};

constexpr Row<NetdevPtr> kLegRows[] = {
    {.name = "state",
     .show =
         [](const NetdevPtr& leg) {
           return line("{}", leg_status(*leg).is_active ? "active" : "backup");
         }},
    {.name = "mii_status",
     .show = [](const NetdevPtr& leg) { return line("{}", mii_status(leg)); }},
    {.name = "link_failure_count",
     .show = [](const NetdevPtr& leg) { return line("{}", leg_status(*leg).link_failures); }},
    {.name = "perm_hwaddr",
     .show =
         [](const NetdevPtr& leg) {
           return line("{}", format_link_address(leg->permanent_address()));
         }},
    {.name = "queue_id", .text = "0\n"},
    {.name = "ad_aggregator_id",
     .show = [](const NetdevPtr& leg) { return in_lacp(leg, leg_status(*leg).aggregator); }},
    {.name = "ad_actor_oper_port_state",
     .show = [](const NetdevPtr& leg) { return in_lacp(leg, leg_status(*leg).actor_state); }},
    {.name = "ad_partner_oper_port_state",
     .show = [](const NetdevPtr& leg) { return in_lacp(leg, leg_status(*leg).partner_state); }},
};

DirectoryPtr bonding_files_now(const NetdevPtr& netdev) {
  std::vector<std::pair<std::string, NodePtr>> files;
  const auto link = [&](std::string name, const NetdevPtr& to) {
    files.emplace_back(std::move(name),
                       owned_by(to, relative_link(kobject_of(*netdev).path, kobject_of(*to).path)));
  };
  if (netdev->is_bond()) files.emplace_back("bonding", table(kMasterRows, netdev));
  for (const NetdevPtr& leg : netdev->legs()) link("lower_" + leg->name(), leg);
  if (const NetdevPtr master = netdev->master()) {
    link("master", master);
    link("upper_" + master->name(), master);
    files.emplace_back("bonding_slave", owned_by(master, table(kLegRows, netdev)));
  }
  return directory_of(std::move(files));
}

// As bond_info_show_slave, less the details of LACP's packets.
std::string leg_report(const NetdevPtr& leg) {
  const hw::LegStatus status = leg_status(*leg);
  const auto speed = leg->speed();
  std::string text = fmt::format(
      "\nSlave Interface: {}\nMII Status: {}\nSpeed: {}\nDuplex: {}\nLink Failure Count: "
      "{}\nPermanent HW addr: {}\nSlave queue ID: 0\n",
      leg->name(), mii_status(leg), speed ? fmt::format("{} Mbps", *speed) : "Unknown",
      speed ? "full" : "Unknown", status.link_failures,
      format_link_address(leg->permanent_address()));
  if (!is_lacp(leg)) return text;
  return text + fmt::format(
                    "Aggregator ID: {0}\nActor Churn State: {1}\nPartner Churn State: {1}\nActor "
                    "Churned Count: {2}\nPartner Churned Count: {2}\n",
                    status.aggregator, status.is_up ? "none" : "churned", status.link_failures);
}

// As bond_info_show_master.
std::string bond_report(const NetdevPtr& bond, pid_t reader) {
  utsname machine{};
  uname(&machine);
  std::string text =
      fmt::format("Ethernet Channel Bonding Driver: v{}\n\nBonding Mode: ", machine.release);
  if (mode_of(bond) == BondMode::kActiveBackup) {
    text += fmt::format(
        "fault-tolerance (active-backup)\nPrimary Slave: None\nCurrently Active Slave: {}\n",
        active_name(bond).empty() ? "None" : active_name(bond));
  } else {
    text += fmt::format(
        "{}\nTransmit Hash Policy: layer3+4 (1)\n",
        is_lacp(bond) ? "IEEE 802.3ad Dynamic link aggregation" : "load balancing (xor)");
  }
  text += fmt::format(
      "MII Status: {}\nMII Polling Interval (ms): 100\nUp Delay (ms): 0\nDown Delay (ms): 0\nPeer "
      "Notification Delay (ms): 0\n",
      mii_status(bond));
  if (is_lacp(bond)) {
    text +=
        "\n802.3ad info\nLACP active: on\nLACP rate: fast\nMin links: 0\nAggregator selection "
        "policy (ad_select): stable\n";
  }
  if (is_lacp(bond) && may_see_lacp(reader)) {
    const hw::BondStatus status(*bond);
    text += fmt::format(
        "System priority: {}\nSystem MAC address: {}\nActive Aggregator Info:\n\tAggregator ID: "
        "{}\n\tNumber of ports: {}\n\tActor Key: {}\n\tPartner Key: {}\n\tPartner Mac Address: "
        "{}\n",
        hw::BondStatus::kSystemPriority, format_link_address(bond->address()), status.aggregator,
        status.ports, status.actor_key, status.partner_key, to_string(status.partner));
  }
  for (const NetdevPtr& leg : bond->legs()) text += leg_report(leg);
  return text;
}

std::vector<std::string> bond_names(hw::Host& host) {
  std::vector<std::string> names;
  for (const hw::AdapterPtr& adapter : host.inventory().adapters_without_function()) {
    if (const NetdevPtr netdev = adapter->netdev(1); netdev && netdev->is_bond())
      names.push_back(netdev->name());
  }
  return names;
}

DirectoryPtr while_bonded(hw::Host& host, const std::string& name, const NodePtr& node) {
  return directory_of(
      node->kind,
      [&host, name] {
        return bond_names(host).empty() ? std::vector<std::string>() : std::vector{name};
      },
      [&host, name, node](std::string_view wanted) {
        return wanted == name && !bond_names(host).empty() ? node : nullptr;
      });
}

}  // namespace

DirectoryPtr bonding_files(const hw::NetdevPtr& netdev) {
  return recomputed([netdev] { return bonding_files_now(netdev); });
}

DirectoryPtr bonding_masters(hw::Host& host) {
  return while_bonded(host, "bonding_masters",
                      attribute(0444, [&host] { return line("{}", join(bond_names(host), " ")); }));
}

DirectoryPtr proc_bonding(hw::Host& host) {
  const auto find = [&host](std::string_view name) -> NodePtr {
    const NetdevPtr bond = host.inventory().netdev(name);
    if (!bond || !bond->is_bond()) return nullptr;
    NodePtr file =
        report([bond](const Call& call) -> TextResult { return bond_report(bond, call.pid()); });
    file->renamable = true;
    return owned_by(bond, file);
  };
  return while_bonded(host, "bonding",
                      directory_of(
                          Kind::kStream, [&host] { return bond_names(host); }, find));
}

}  // namespace hcafs::fs
