#include "fs/net/ethtool.h"

#include <linux/capability.h>
#include <linux/ethtool.h>
#include <linux/genetlink.h>
#include <sys/utsname.h>

#include <array>
#include <bitset>

#include "fs/abi/netlink_message.h"
#include "fs/net/interface_facts.h"
#include "hw/base/bytes.h"
#include "hw/host/transceiver.h"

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

  [[nodiscard]] hw::PortControl port() const { return {netdev.function(), netdev.port()}; }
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

struct EthtoolDriver {
  std::string_view pci_driver;
  std::string_view name;
  // On an IPoIB netdev.
  std::string_view ipoib_name = "ib_ipoib";
  // {0} is fw_ver, and {1} is board_id.
  std::string_view firmware = "{0}";
};

constexpr EthtoolDriver kEthtoolDrivers[] = {
    {"mlx5_core", "mlx5_core", "mlx5_core[ib_ipoib]", "{0} ({1})"},
    {"mlx4_core", "mlx4_en"},
};

TextResult get_driver_info(const EthtoolCall& call) {
  const hw::PciFunction& function = *call.netdev.function();
  const hw::DeviceSpec& spec = function.spec();
  // A software device runs on some other interface.
  EthtoolDriver driver{.name = spec.pci ? std::string_view(spec.pci->driver) : "veth"};
  for (const EthtoolDriver& each : kEthtoolDrivers) {
    if (each.pci_driver == driver.name) driver = each;
  }
  const auto board = spec.files.find("board_id");
  utsname machine{};
  uname(&machine);
  ethtool_drvinfo info{.cmd = call.command, .n_stats = call.statistics_count()};
  const auto put = [](auto& field, std::string_view text) { text.copy(field, sizeof(field) - 1); };
  put(info.driver, call.netdev.is_ipoib() ? driver.ipoib_name : driver.name);
  put(info.version, machine.release);
  put(info.fw_version, fmt::format(fmt::runtime(driver.firmware), function.fw_ver(),
                                   board != spec.files.end() ? trimmed(board->second.text) : ""));
  if (const auto& location = function.hosting_function().pci())
    put(info.bus_info, to_string(location->address));
  if (function.role() == hw::Role::kBond) {
    // The firmware of a bond is the version of its ioctl interface.
    info = {.cmd = call.command, .driver = "bonding", .fw_version = "2"};
    put(info.version, machine.release);
  }
  return to_bytes(info);
}

constexpr std::size_t kModeWords = 4;
using LinkModes = std::bitset<32 * kModeWords>;

// The modes up to the speed that the topology states. IPoIB and bonds have none.
LinkModes supported_modes(const hw::Netdev& netdev) {
  constexpr std::pair<std::uint64_t, unsigned> kModes[] = {
      {10, ETHTOOL_LINK_MODE_10000baseSR_Full_BIT},
      {25, ETHTOOL_LINK_MODE_25000baseSR_Full_BIT},
      {40, ETHTOOL_LINK_MODE_40000baseSR4_Full_BIT},
      {50, ETHTOOL_LINK_MODE_50000baseSR2_Full_BIT},
      {100, ETHTOOL_LINK_MODE_100000baseSR4_Full_BIT},
      {200, ETHTOOL_LINK_MODE_200000baseSR4_Full_BIT},
      {400, ETHTOOL_LINK_MODE_400000baseSR4_Full_BIT}};
  LinkModes modes;
  if (netdev.is_ipoib() || netdev.is_bond()) return modes;
  for (const auto& [gigabits, bit] : kModes)
    modes[bit] = gigabits * 1'000'000'000 <= netdev.spec().rate.bits_per_second();
  return modes.set(ETHTOOL_LINK_MODE_Autoneg_BIT)
      .set(ETHTOOL_LINK_MODE_FIBRE_BIT)
      .set(ETHTOOL_LINK_MODE_Pause_BIT);
}

Words words_of(const LinkModes& modes) {
  Words words(kModeWords);
  for (std::size_t bit = 0; bit < modes.size(); ++bit)
    words[bit / 32] |= modes[bit] ? 1U << bit % 32 : 0;
  return words;
}

// What both forms of the link's settings say.
struct LinkSettings {
  std::uint32_t speed;
  std::uint8_t duplex;
  std::uint8_t port;
  std::uint8_t autoneg;

  explicit LinkSettings(const EthtoolCall& call)
      : speed(call.netdev.speed().value_or(static_cast<std::uint32_t>(SPEED_UNKNOWN))),
        duplex(call.netdev.has_carrier() ? DUPLEX_FULL : DUPLEX_UNKNOWN),
        port(!call.netdev.is_ipoib() && call.port().has_cage() &&
                     call.port().module() != hw::ModuleState::kOut
                 ? PORT_FIBRE
                 : PORT_OTHER),
        autoneg(call.netdev.is_ipoib() ? AUTONEG_DISABLE : AUTONEG_ENABLE) {}
};

TextResult get_settings(const EthtoolCall& call) {
  const LinkSettings link(call);
  const std::uint32_t modes = words_of(supported_modes(call.netdev)).front();
  return to_bytes(ethtool_cmd{.cmd = call.command,
                              .supported = modes,
                              .advertising = modes,
                              .speed = static_cast<std::uint16_t>(link.speed),
                              .duplex = link.duplex,
                              .port = link.port,
                              .autoneg = link.autoneg,
                              .speed_hi = static_cast<std::uint16_t>(link.speed >> 16)});
}

// struct ethtool_link_settings has 48 bytes. A client first asks with another length of the masks,
// and is told ours, negated.
TextResult get_link_settings(const EthtoolCall& call) {
  constexpr std::size_t kHeaderBytes = 48;
  constexpr std::size_t kLengthAt = 15;
  const bool is_agreed = TRY(call.client.read(call.address + kLengthAt, 1)).front() == kModeWords;
  const LinkSettings link(call);
  std::string header = is_agreed
                           ? call.reply({link.speed}, to_bytes(std::array<std::uint8_t, 4>{
                                                          link.duplex, link.port, 0, link.autoneg}))
                           : call.reply({});
  header.resize(kHeaderBytes);
  header[kLengthAt] = static_cast<char>(is_agreed ? kModeWords : -kModeWords);
  if (!is_agreed) return header;
  // Supported, advertised, and the partner's.
  const std::string modes = bytes_of_words(words_of(supported_modes(call.netdev)));
  return header + modes + modes + bytes_of_words(Words(kModeWords));
}

TextResult get_permanent_address(const EthtoolCall& call) {
  const std::string address = call.netdev.permanent_address();
  if (TRY(call.word(1)) < address.size()) return failure(EOVERFLOW, "no room for the address");
  return call.reply({static_cast<std::uint32_t>(address.size())}, address);
}

// Flow control goes by priority, which rules out that of the whole link.
TextResult get_pause(const EthtoolCall& call) {
  if (call.netdev.is_ipoib() || !call.port().has_cage())
    return failure(EOPNOTSUPP, "it has no flow control");
  return call.reply({0, 0, 0});
}

TextResult module_of(const EthtoolCall& call) {
  if (call.netdev.is_ipoib() || !call.port().has_cage())
    return failure(EOPNOTSUPP, "the netdev has no module");
  if (call.port().module() == hw::ModuleState::kOut) return failure(EIO, "the module is out");
  return module_memory(call.port());
}

TextResult get_module_info(const EthtoolCall& call) {
  return call.reply({ETH_MODULE_SFF_8636, static_cast<std::uint32_t>(TRY(module_of(call)).size())});
}

TextResult get_module_memory(const EthtoolCall& call) {
  const std::uint32_t offset = TRY(call.word(2));
  const std::uint32_t length = TRY(call.word(3));
  const std::string memory = TRY(module_of(call));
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
  Gate& gate = netdev.function()->world().gate;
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

std::vector<std::string> refuse_ethtool_family(std::string_view datagram, std::uint32_t port_id) {
  auto request = NetlinkRequest::take(datagram);
  if (!request || request->type != GENL_ID_CTRL || request->is_dump() ||
      request->header<genlmsghdr>().cmd != CTRL_CMD_GETFAMILY)
    return {};
  request->header_bytes = sizeof(genlmsghdr);
  const auto family = request->text(CTRL_ATTR_FAMILY_NAME);
  if (!family || *family != "ethtool") return {};
  return request->reply(Error{ENOENT, {}}, port_id);
}

}  // namespace hcafs::fs
