#include "fs/net/ethtool.h"

#include <linux/capability.h>
#include <linux/ethtool.h>
#include <sys/utsname.h>

#include <array>

#include "fs/net/ethtool_facts.h"
#include "fs/net/interface_facts.h"
#include "hw/drivers/kernel_module.h"
#include "hw/host/pci_function.h"
#include "hw/host/world.h"
#include "hw/util/bytes.h"

namespace hcafs::fs {
namespace {

// The structures of linux/ethtool.h end in flexible arrays, which C++ cannot copy. So replies are
// put together from words.
using Words = std::vector<std::uint32_t>;

std::string bytes_of_words(const Words& words) {
  return {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(std::uint32_t)};
}

struct EthtoolCall {
  hw::Netdev& netdev;
  Client& client;
  std::uint64_t address;
  std::uint32_t command;

  [[nodiscard]] Result<std::uint32_t> word(std::size_t index) const {
    return from_bytes<std::uint32_t>(
        TRY(client.read(address + index * sizeof(std::uint32_t), sizeof(std::uint32_t))));
  }
  // The command, these words, and then `rest`.
  [[nodiscard]] std::string reply(const Words& words, std::string_view rest = {}) const {
    return (to_bytes(command) + bytes_of_words(words)).append(rest);
  }
  [[nodiscard]] std::uint32_t statistics_count() const {
    const hw::CounterGroupPtr group = netdev.ethtool_counters();
    return group ? static_cast<std::uint32_t>(group->set().counters().size()) : 0;
  }
};

TextResult get_driver_info(const EthtoolCall& call) {
  const hw::Adapter& adapter = *call.netdev.adapter();
  const hw::DeviceSpec& spec = adapter.spec();
  // A software device runs on some other interface.
  const std::string module = spec.pci ? spec.pci->driver : "veth";
  const hw::EthtoolInfo& driver = hw::kernel_module(module).ethtool;
  const auto board = spec.files.find("board_id");
  utsname machine{};
  uname(&machine);
  ethtool_drvinfo info{.cmd = call.command, .n_stats = call.statistics_count()};
  const auto put = [](auto& field, std::string_view text) { text.copy(field, sizeof(field) - 1); };
  put(info.driver, call.netdev.is_ipoib()  ? driver.ipoib_driver
                   : driver.driver.empty() ? module
                                           : driver.driver);
  put(info.version, machine.release);
  put(info.fw_version,
      fmt::format(
          fmt::runtime(driver.firmware), fmt::arg("fw_ver", adapter.fw_ver()),
          fmt::arg("board_id", board != spec.files.end() ? trimmed(board->second.text) : "")));
  if (adapter.underlying_function())
    put(info.bus_info, to_string(adapter.underlying_function()->address()));
  if (call.netdev.is_bond()) {
    // The firmware of a bond is the version of its ioctl interface.
    info = {.cmd = call.command, .driver = "bonding", .fw_version = "2"};
    put(info.version, machine.release);
  }
  return to_bytes(info);
}

TextResult get_settings(const EthtoolCall& call) {
  const LinkSettings link(call.netdev);
  const std::uint32_t modes = mask_of(supported_modes(call.netdev)).front();
  return to_bytes(ethtool_cmd{.cmd = call.command,
                              .supported = modes,
                              .advertising = modes,
                              .speed = static_cast<std::uint16_t>(link.speed),
                              .duplex = link.duplex,
                              .port = link.port,
                              .autoneg = link.autoneg,
                              .speed_hi = static_cast<std::uint16_t>(link.speed >> 16)});
}

// struct ethtool_link_settings has 48 bytes. A client first asks with a wrong mask length, and the
// reply gives the right length as a negative number.
TextResult get_link_settings(const EthtoolCall& call) {
  constexpr std::size_t kHeaderBytes = 48;
  constexpr std::size_t kLengthAt = 15;
  const bool is_agreed = TRY(call.client.read(call.address + kLengthAt, 1)).front() == kModeWords;
  const LinkSettings link(call.netdev);
  std::string header = is_agreed
                           ? call.reply({link.speed}, to_bytes(std::array<std::uint8_t, 4>{
                                                          link.duplex, link.port, 0, link.autoneg}))
                           : call.reply({});
  header.resize(kHeaderBytes);
  header[kLengthAt] = static_cast<char>(is_agreed ? kModeWords : -kModeWords);
  if (!is_agreed) return header;
  // Supported, advertised, and the partner's.
  const std::string modes = to_bytes(mask_of(supported_modes(call.netdev)));
  return header + modes + modes + to_bytes(ModeMask());
}

TextResult get_permanent_address(const EthtoolCall& call) {
  const std::string address = call.netdev.permanent_address();
  if (TRY(call.word(1)) < address.size()) return failure(EOVERFLOW, "no room for the address");
  return call.reply({static_cast<std::uint32_t>(address.size())}, address);
}

TextResult get_pause(const EthtoolCall& call) {
  TRY(check_flow_control(call.netdev));
  return call.reply({0, 0, 0});
}

TextResult get_module_info(const EthtoolCall& call) {
  return call.reply(
      {ETH_MODULE_SFF_8636, static_cast<std::uint32_t>(TRY(module_of(call.netdev)).size())});
}

TextResult get_module_memory(const EthtoolCall& call) {
  const std::uint32_t offset = TRY(call.word(2));
  const std::uint32_t length = TRY(call.word(3));
  const std::string memory = TRY(module_of(call.netdev));
  if (length == 0 || std::uint64_t{offset} + length > memory.size())
    return invalid("past the module's memory");
  return call.reply({0, offset, length}, memory.substr(offset, length));
}

// Of the sets of strings that the mask asks for, there is only that of the statistics.
TextResult get_set_sizes(const EthtoolCall& call) {
  const std::uint32_t count = call.statistics_count();
  if ((TRY(call.word(2)) & 1U << ETH_SS_STATS) == 0 || count == 0) return call.reply({0, 0, 0});
  return call.reply({0, 1U << ETH_SS_STATS, 0, count});
}

TextResult get_strings(const EthtoolCall& call) {
  const hw::CounterGroupPtr group = call.netdev.ethtool_counters();
  if (TRY(call.word(1)) != ETH_SS_STATS || !group)
    return failure(EOPNOTSUPP, "no such set of strings");
  std::string names;
  for (const hw::CounterSpec& counter : group->set().counters()) {
    const std::size_t end = names.size() + ETH_GSTRING_LEN;
    names += counter.name.substr(0, ETH_GSTRING_LEN - 1);
    names.resize(end);
  }
  return call.reply({ETH_SS_STATS, call.statistics_count()}, names);
}

TextResult get_statistics(const EthtoolCall& call) {
  const hw::CounterGroupPtr group = call.netdev.ethtool_counters();
  if (!group) return failure(EOPNOTSUPP, "the driver has no statistics");
  std::string values;
  for (const std::uint64_t value : group->sample()) values += to_bytes(value);
  return call.reply({call.statistics_count()}, values);
}

struct EthtoolRow {
  std::string_view name;
  std::uint32_t command;
  TextResult (*answer)(const EthtoolCall&);
  bool takes_net_admin = false;
};

constexpr EthtoolRow kEthtoolRows[] = {
    {"GDRVINFO", ETHTOOL_GDRVINFO, get_driver_info},
    {"GSET", ETHTOOL_GSET, get_settings},
    {"GLINKSETTINGS", ETHTOOL_GLINKSETTINGS, get_link_settings},
    {"GLINK", ETHTOOL_GLINK,
     [](const EthtoolCall& call) -> TextResult {
       return call.reply({call.netdev.has_carrier() ? 1U : 0U});
     }},
    {"GPERMADDR", ETHTOOL_GPERMADDR, get_permanent_address},
    {"GPAUSEPARAM", ETHTOOL_GPAUSEPARAM, get_pause},
    {"GMODULEINFO", ETHTOOL_GMODULEINFO, get_module_info, true},
    {"GMODULEEEPROM", ETHTOOL_GMODULEEEPROM, get_module_memory, true},
    {"GSSET_INFO", ETHTOOL_GSSET_INFO, get_set_sizes},
    {"GSTRINGS", ETHTOOL_GSTRINGS, get_strings},
    {"GSTATS", ETHTOOL_GSTATS, get_statistics},
};

}  // namespace

Status answer_ethtool(hw::Netdev& netdev, Client& client, std::uint64_t address) {
  const auto command = from_bytes<std::uint32_t>(TRY(client.read(address, sizeof(std::uint32_t))));
  Gate& gate = netdev.adapter()->world().gate;
  const ComponentSubject subject = subject_of(netdev);
  for (const EthtoolRow& row : kEthtoolRows) {
    if (row.command != command) continue;
    const Request request{"ethtool", subject, row.name};
    if (row.takes_net_admin && !client.is_capable(CAP_NET_ADMIN))
      return gate.refuse(client.call, request, {EPERM, "it takes CAP_NET_ADMIN"});
    return gate.pass(client.call, request, Access::kEthtool, [&](const Fault*) -> Status {
      if (netdev.is_gone()) return failure(ENODEV, "the netdev is gone");
      return client.write(address, TRY(row.answer({netdev, client, address, command})));
    });
  }
  return gate.refuse(client.call, {"ethtool", subject, fmt::format("command={:#x}", command)},
                     {EOPNOTSUPP, "only these queries are simulated"});
}

}  // namespace hcafs::fs
