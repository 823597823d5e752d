#pragma once

#include <boost/range/irange.hpp>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "hw/counters/counter_set.h"
#include "hw/host/address.h"
#include "hw/host/aer.h"
#include "hw/host/link.h"
#include "hw/util/ids.h"

// What a device is, apart from anything that happens to it. Everything that differs between drivers
// is a value here. hcafs-topology(5) describes each member under the same name.

namespace hcafs::hw {

constexpr std::size_t kMaxDevices = 8192;
constexpr std::size_t kMaxPortsPerDevice = 4096;
// Every port can have a unicast LID of its own.
constexpr std::size_t kMaxPorts = 32768;
constexpr std::size_t kMaxDeviceName = 63;
constexpr std::size_t kMaxNetdevName = 15;
constexpr int kMaxNumaNodes = 64;
constexpr std::uint32_t kMaxCpus = 8192;
constexpr std::size_t kMaxNodeDesc = 64;
// Slots in a port's GID table or P_Key table.
constexpr std::uint32_t kMaxTable = 8192;

constexpr std::size_t kMaxBridges = 16;
constexpr std::size_t kMaxPathBytes = 1024;
constexpr std::uint8_t kMaxPcieWidth = 32;
constexpr std::uint8_t kMaxPcieGeneration = 6;
constexpr std::uint32_t kMaxFunctions = 8;
constexpr std::uint16_t kMaxVfs = 255;
constexpr std::uint8_t kMaxSmSl = 31;
// ETH_MIN_MTU; and the same with IPOIB_ENCAP_LEN, which ipoib_change_mtu adds in datagram mode.
constexpr std::uint32_t kLeastMtu = 68;
constexpr std::uint32_t kLeastDatagramMtu = 72;
constexpr std::uint32_t kMaxMtu = 65535;

// The PCI device ids of bridges that state none.
constexpr std::uint16_t kRootPortId = 0x352a;
constexpr std::uint16_t kSwitchPortId = 0xc030;

constexpr Lid kLastUnicastLid = 0xbfff;
constexpr std::uint8_t kMaxLidMaskCount = 7;
// The bit of a P_Key that tells a full member of the partition from a limited one.
constexpr std::uint16_t kFullMember = 0x8000;
constexpr bool is_unicast(Lid lid) { return lid != 0 && lid <= kLastUnicastLid; }

// The LIDs that a port answers to; none unless it has a unicast one.
inline boost::integer_range<Lid> lids_of(Lid lid, std::uint8_t lmc) {
  const auto base = static_cast<Lid>(lid >> lmc << lmc);
  return {base, is_unicast(lid) ? static_cast<Lid>(base + (1U << lmc)) : base};
}

// A file that the simulation knows only by its content.
struct FileSpec {
  enum class Kind : std::uint8_t { kFile, kLink, kDirectory, kAbsent };
  Kind kind = Kind::kFile;
  // A file's bytes, or a link's target.
  std::string text;
  // The errno of a read, and of a write, or 0.
  int read_error = 0;
  int write_error = 0;
  std::uint32_t mode = 0444;
  // Its last newline is the kernel's, and not part of the value.
  bool is_line = false;
  // It shows only while the simulated file of that name would give this text, or errno's name.
  std::optional<std::string> in_place_of;

  bool operator==(const FileSpec&) const = default;
};

// By relative path.
using Files = std::map<std::string, FileSpec, std::less<>>;
// By the name of the directory.
using CounterDirectories = std::map<std::string, CounterSetPtr, std::less<>>;

enum class GidType : std::uint8_t { kV1, kV2 };
inline constexpr Word<GidType> kGidTypes[] = {{"IB/RoCE v1", GidType::kV1},
                                              {"RoCE v2", GidType::kV2}};

struct PortSpec {
  LinkLayer link_layer = LinkLayer::kInfiniBand;
  Rate rate;
  LinkState link = LinkState::kUp;

  // What the driver shows while the link is down. With no rate it keeps showing the last one.
  PortState down_state = PortState::kDown;
  PhysState down_phys_state = PhysState::kPolling;
  std::optional<Rate> down_rate;

  std::optional<Lid> lid;
  // If this is false, `lid` is only what the subnet manager will give the port.
  bool starts_with_lid = true;
  // Shown until a subnet manager gives the port a LID, and always where there is none.
  Lid unassigned_lid = 0;
  Lid sm_lid = 1;
  // The name of its InfiniBand subnet. It is empty for the default subnet.
  std::string subnet;
  std::uint8_t lid_mask_count = 0;
  std::uint8_t sm_sl = 0;
  std::uint32_t cap_mask = 0;
  // Bits of the performance agent's CapabilityMask, beside those that follow from the counters.
  std::uint16_t pma_cap_mask = 0;

  std::optional<Guid> guid;
  std::optional<Mac> mac;
  std::uint64_t subnet_prefix = kLinkLocalPrefix;
  std::uint32_t gid_table = 1;
  std::vector<GidType> roce_versions = {GidType::kV1, GidType::kV2};
  bool default_gid = true;
  std::vector<Address> addresses;
  std::uint32_t pkey_table = 1;
  std::vector<std::uint16_t> pkeys = {0xffff};

  // A name, or a pattern with %d; empty for none.
  std::string netdev;
  // On a virtual function, udev's name comes before `netdev`.
  bool named_after_pf = false;
  std::uint32_t mtu = 1500;
  std::uint32_t max_mtu = 9000;
  // Of IPoIB: IPOIB_UD_MTU, and IPOIB_CM_SUPPORTED.
  std::uint32_t max_datagram_mtu = 4092;
  bool connected_mode = true;
  // Where the netdev's statistics start.
  std::map<std::string, std::uint64_t> statistics;
  // What `ethtool -S` lists; null for nothing. Few runs ask, so a built-in set is parsed only then.
  std::function<CounterSetPtr()> ethtool_counters;
  ModuleState module = ModuleState::kIn;
  // IFF_UP of its first netdev, and how often that has lost its carrier before.
  bool netdev_up = true;
  std::uint32_t carrier_losses = 0;
  // Of InfiniBand, as verbs number it.
  std::uint8_t active_mtu = 5;
  // False for an InfiniBand port with no QP0, on which no subnet manager can run.
  bool issm = true;

  CounterDirectories counters;
  Files files;
  Files netdev_files;
};
using PortSpecPtr = std::shared_ptr<const PortSpec>;

// The speed and the width of a PCI Express link. Each is 0 where it is unknown, or sets no limit.
struct PcieLink {
  std::uint8_t generation = 0;
  std::uint8_t width = 0;
  bool operator==(const PcieLink&) const = default;
};

struct PciSpec {
  std::optional<PciAddress> address;
  // Above `address`, from the root down. A bridge has 0 for an id, a generation or a width that it
  // leaves to its place.
  std::vector<PciSpec> bridges;
  // Of a bridge: more than its address is stated.
  bool is_described = false;
  std::uint16_t vendor = 0;
  std::uint16_t device = 0;
  std::uint16_t subsystem_vendor = 0;
  std::uint16_t subsystem_device = 0;
  std::uint32_t class_code = 0x020700;
  std::uint8_t revision = 0;
  std::string driver;
  // False for a function that the driver has not taken at the start.
  bool bound = true;
  std::string driver_override;
  bool sriov_drivers_autoprobe = true;
  // False if virtual functions come with no GUIDs or MAC, until an operator sets them.
  bool configured_vfs = true;
  // True for a virtual function, whether its physical function is visible or not.
  bool is_virtual = false;
  // 0 where the link is unknown. A virtual function with no visible parent has its card's link
  // here.
  std::uint8_t generation = 3;
  std::uint8_t width = 16;
  PcieLink trained;
  std::uint16_t max_payload = 512;
  std::uint16_t max_read_request = 4096;
  // Of a bridge: Access Control Services redirect peer-to-peer requests.
  bool acs = false;
  AerCounts aer;
  // Vital product data: "name", and keywords such as PN. Empty for none.
  std::map<std::string, std::string> vpd;
  std::uint32_t vectors = 64;
  std::uint16_t total_vfs = 0;
  Files files;
};

// These hold any function that names them in driver_override, and register nothing of ours.
constexpr bool is_stub_driver(std::string_view name) {
  return name == "vfio-pci" || name == "pci-stub";
}

inline PciSpec plain_bridge() {
  return {.class_code = 0x060400, .driver = "pcieport", .generation = 0, .width = 0};
}

// An auxiliary device that the PCI driver publishes.
struct AuxiliarySpec {
  std::string name;
  std::string driver;
};

// How a device makes its GUIDs.
enum class GuidStyle : std::uint8_t { kVendor, kFromMac };

// Numbered as by the bonding driver.
enum class BondMode : std::uint8_t { kActiveBackup = 1, kBalanceXor = 2, kLacp = 4 };
inline constexpr Word<BondMode> kBondModes[] = {{"802.3ad", BondMode::kLacp},
                                                {"active-backup", BondMode::kActiveBackup},
                                                {"balance-xor", BondMode::kBalanceXor}};

struct BondSpec {
  // Of the master netdev: a name, or a pattern with %d.
  std::string name = "bond%d";
  BondMode mode = BondMode::kLacp;
};

struct DeviceSpec;
using DeviceSpecPtr = std::shared_ptr<const DeviceSpec>;

struct DeviceSpec {
  std::string model;
  // The RDMA driver, such as mlx5.
  std::string driver;
  // A name, or a pattern with %d.
  std::string name = "rdma%d";
  NodeType node_type = NodeType::kCa;
  std::string fw_ver;
  std::string node_desc;
  // The device itself states `node_desc`, which is therefore not just its model's default.
  bool has_own_node_desc = false;
  bool node_desc_writable = true;
  // Nothing for a device with no verbs interface.
  std::optional<std::uint32_t> verbs_abi = 1;
  // False for a copy of a host whose values have lost their last newline.
  bool newlines = true;
  // False for a function whose driver registers netdevs alone.
  bool rdma = true;
  bool resource_dump = false;
  // The driver has a node of its own for each device, such as /dev/hfi1_0.
  bool driver_node = false;
  // The driver can make subfunctions.
  bool subfunctions = false;
  // Link aggregation: the driver can make one RDMA device over the legs of a bond.
  bool lag = false;
  // mlx5's partial refresh of hw_counters.
  bool first_counter_renews = false;

  std::uint32_t oui = 0x020000;
  GuidStyle guid_style = GuidStyle::kVendor;
  std::optional<Guid> node_guid;
  std::optional<Guid> sys_image_guid;

  // Nothing for a software device.
  std::optional<PciSpec> pci;
  int numa_node = 0;
  // The name of its hwmon chip; empty for none.
  std::string hwmon;
  // In degrees Celsius.
  std::optional<int> temperature;
  // PCI functions to a card.
  std::uint32_t functions = 1;
  // Their drivers register the RDMA device and the Ethernet netdevs; else the PCI driver does.
  std::optional<AuxiliarySpec> rdma_auxiliary;
  std::optional<AuxiliarySpec> ethernet_auxiliary;

  // The function is a leg of its card's bond, whose RDMA device is the variant "bond".
  std::optional<BondSpec> bond;
  // Either lets it stand on the PCI function that an earlier device has at its address.
  std::optional<std::uint32_t> sfnum;
  bool shares_function = false;
  CounterDirectories counters;
  Files files;
  // Those that Linux shows: a switch has only its management port here.
  std::vector<PortSpecPtr> ports;
  // The sockets on a switch.
  std::uint32_t switch_ports = 0;

  // The same hardware in another role: "vf", "bond", "roce" or "iwarp".
  std::map<std::string, DeviceSpecPtr, std::less<>> variants;

  [[nodiscard]] PortNumber first_port() const { return node_type == NodeType::kSwitch ? 0 : 1; }
  [[nodiscard]] PortNumber end_port() const {
    return first_port() + static_cast<PortNumber>(ports.size());
  }
  [[nodiscard]] boost::integer_range<PortNumber> port_numbers() const {
    return {first_port(), end_port()};
  }
  [[nodiscard]] bool has_port(PortNumber port) const {
    return port >= first_port() && port < end_port();
  }
  [[nodiscard]] const PortSpec& port(PortNumber port) const {
    return *ports.at(port - first_port());
  }
  [[nodiscard]] Transport transport(PortNumber number) const;
  [[nodiscard]] DeviceSpecPtr variant(std::string_view role) const;
};

// A copy with each port edited, and those of its variants too.
DeviceSpecPtr with_each_port(const DeviceSpec& given, const std::function<void(PortSpec&)>& edit);

// What the simulation must know of the real machine to stand beside it. The default knows nothing.
struct Machine {
  std::set<std::string, std::less<>> interfaces;
  // Each is past the machine's own.
  std::uint32_t first_ifindex = 1001;
  std::uint32_t first_hwmon = 0;
  std::uint32_t first_irq = 64;
  // Domain and bus.
  std::set<std::pair<std::uint32_t, std::uint8_t>> pci_buses;
  // Its /proc/modules.
  std::string modules;
  // False if the host has a network namespace of its own.
  bool shares_network = true;
  // The kernel log takes the machine's time and name, unless the run must be repeatable.
  bool lends_clock = false;
};

// What the name of a cluster's node gives to its GUIDs, MACs, LIDs and addresses.
struct NodeKey {
  // A hash of the whole name.
  std::uint64_t hash = 0;
  // A hash of the name without its final number, plus that number. Numbered nodes get consecutive
  // ordinals, and so they do not collide by chance.
  std::uint64_t ordinal = 0;
};

struct HostSpec {
  std::uint32_t kernel_hz = 1000;
  bool netlink = true;
  std::uint32_t cpus = 16;
  std::uint32_t numa_nodes = 1;
  std::uint64_t seed = 0;
  // These are empty for a host that is not a node of a cluster.
  std::string name;
  std::optional<NodeKey> node;
  // Its position among the hosts of its simulation.
  std::size_t index = 0;
  std::optional<std::uint32_t> pci_domain;
  Machine machine;
  // False if no supervisor will answer verbs and netlink.
  bool supervised = true;
};

// Whether the kernel would take `name` for a device, or for a netdev. With `pattern`, one %d may
// stand for a number.
Status check_device_name(std::string_view name, bool pattern = false);
Status check_netdev_name(std::string_view name, bool pattern = false);

// Checks the name of a subnet. Returns it in lower case, or an empty name for "default".
Result<std::string> parse_subnet(std::string_view name);

// As ipoib_vlan_add names it.
std::string ipoib_child_name(std::string_view parent, std::uint16_t pkey);

}  // namespace hcafs::hw
