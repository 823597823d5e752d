#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "hw/counters/counter_group.h"
#include "hw/host/adapter.h"
#include "hw/host/ipoib_children.h"
#include "hw/host/meter_baseline.h"
#include "hw/host/netdev_addresses.h"

namespace hcafs::hw {

// What the Inventory gives a new netdev.
struct NetdevNaming {
  std::string name;
  std::uint32_t ifindex = 0;
};

// A network interface, with the facts of its struct net_device.
class Netdev : public Component, public std::enable_shared_from_this<Netdev> {
 public:
  enum class Kind : std::uint8_t {
    kEthernet,
    kBond,
    kIpoib,
    // An IPoIB interface in another partition. It uses the port of its lower device.
    kIpoibChild
  };

  struct Carrier {
    bool on = false;
    std::uint64_t ups = 0;
    // A driver calls netif_carrier_off once before the carrier first comes on.
    std::uint64_t downs = 1;
  };

  // What users can set with no effect on the hardware.
  struct Settings {
    static constexpr std::size_t kLongestAlias = 255;

    std::uint32_t tx_queue_len = 0;
    std::uint32_t group = 0;
    std::string alias;
    // The IFF_ bits beside IFF_UP and IFF_BROADCAST.
    std::uint32_t flags = 0;

    bool operator==(const Settings&) const = default;
  };

  // The netdev of a port. Only a port's first netdev has the statistics that the topology states.
  Netdev(NetdevNaming naming, AdapterPtr adapter, PortNumber port, bool is_first);
  // An IPoIB child. It is a legacy child if it was made through create_child, and not by netlink.
  Netdev(NetdevNaming naming, Netdev& lower, const PortSpecPtr& spec, bool is_legacy);

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] bool is_ipoib() const { return kind_ == Kind::kIpoib || is_child(); }
  [[nodiscard]] bool is_child() const { return kind_ == Kind::kIpoibChild; }
  [[nodiscard]] bool is_legacy_child() const { return child_ && child_->is_legacy; }
  [[nodiscard]] bool is_bond() const { return kind_ == Kind::kBond; }
  [[nodiscard]] const AdapterPtr& adapter() const { return adapter_; }
  [[nodiscard]] Host& host() const { return adapter_->host(); }
  [[nodiscard]] Port& port() const { return port_; }
  // The PCI function that is the netdev's parent device. Null for a child or a bond.
  [[nodiscard]] PciFunctionPtr function() const { return child_ ? nullptr : adapter_->function(); }
  [[nodiscard]] const PortSpec& spec() const { return child_ ? *child_->spec : port_.spec(); }

  // The parent of a child, and the bond of a leg. Else null.
  [[nodiscard]] NetdevPtr lower() const { return child_ ? child_->lower.lock() : nullptr; }
  [[nodiscard]] NetdevPtr master() const;
  // These two are empty for a netdev that is no bond. Only an active-backup bond has an active leg.
  [[nodiscard]] std::vector<NetdevPtr> legs() const;
  [[nodiscard]] NetdevPtr active_leg() const;
  [[nodiscard]] IpoibChildren& children() { return children_; }

  [[nodiscard]] std::string name() const override { return name_; }
  Status rename(const std::string& name);
  [[nodiscard]] std::uint32_t ifindex() const { return ifindex_; }
  // ARPHRD_INFINIBAND or ARPHRD_ETHER.
  [[nodiscard]] std::uint16_t type() const;
  [[nodiscard]] std::uint32_t dev_port() const;
  // What ndo_get_phys_port_name gives, or nullopt if the driver has no such call.
  [[nodiscard]] std::optional<std::string> phys_port_name() const;
  // An IPoIB parent is a full member of the port's first partition.
  [[nodiscard]] std::uint16_t pkey() const;

  // The bytes of a link-layer address: 20 for IPoIB, else 6.
  [[nodiscard]] std::string address() const;
  [[nodiscard]] std::string permanent_address() const;
  [[nodiscard]] std::string broadcast() const;
  Status set_address(std::string_view bytes);

  [[nodiscard]] NetdevAddresses& addresses() { return addresses_; }
  [[nodiscard]] std::vector<Address> ip_addresses() const { return addresses_.all(); }
  // The table that has the IP addresses. It is the port's, except for a child.
  [[nodiscard]] const GidTable& address_table() const {
    return child_ ? child_->addresses : port_.gids();
  }
  // The change must have passed its check.
  void change_addresses(const AddressChange& change);
  // Emits the event for the port, or for the netdev itself if it is a child.
  void emit(const PortEvent& what);

  // IFF_UP.
  [[nodiscard]] bool is_up() const;
  // An Ethernet netdev takes its port up or down too. An IPoIB netdev does not.
  void set_up(bool up);
  // The IFF_ bits of net_device.flags, which lacks IFF_RUNNING and IFF_LOWER_UP.
  [[nodiscard]] std::uint32_t flags() const;
  // As dev_change_flags, which ignores the bits that users cannot change.
  void set_flags(std::uint32_t flags);
  [[nodiscard]] const Settings& settings() const { return settings_; }
  void set_settings(const Settings& settings);

  [[nodiscard]] Carrier carrier() const { return carrier_; }
  [[nodiscard]] bool has_carrier() const { return carrier_.on; }
  // In Mb/s, or nullopt for SPEED_UNKNOWN.
  [[nodiscard]] std::optional<std::uint32_t> speed() const;
  // Brings the carrier in line with the port.
  void follow_port();

  [[nodiscard]] std::uint32_t mtu() const { return child_ ? child_->mtu : port_.mtu(); }
  // The limits depend on IPoIB's mode.
  [[nodiscard]] std::uint32_t min_mtu() const;
  [[nodiscard]] std::uint32_t max_mtu() const;
  [[nodiscard]] Status check_mtu(std::uint64_t mtu) const;
  Status set_mtu(std::uint64_t mtu);
  // As dev_set_mtu, which sysfs and the ioctl use. It logs why it refuses.
  Status set_mtu_or_log(std::uint64_t mtu);
  // IPOIB_FLAG_ADMIN_CM, which is clear in datagram mode.
  [[nodiscard]] bool is_connected_mode() const { return is_connected_mode_; }
  // As ipoib_set_mode, which also sets the MTU.
  Status set_connected_mode(bool connected);

  [[nodiscard]] CounterGroupPtr statistics();
  // The counters of `ethtool -S`. Null if the driver has none.
  [[nodiscard]] CounterGroupPtr ethtool_counters();

 private:
  // What a child has of its own. The port keeps these for any other netdev.
  struct Child {
    std::weak_ptr<Netdev> lower;
    PortSpecPtr spec;
    bool is_legacy;
    std::uint32_t mtu;
    GidTable addresses;
  };

  Netdev(NetdevNaming naming, AdapterPtr adapter, PortNumber port, bool is_first,
         std::unique_ptr<Child> child);
  [[nodiscard]] bool is_in_partition() const;
  [[nodiscard]] bool should_have_carrier() const;
  [[nodiscard]] CounterGroupPtr counters_of(CounterSetPtr set) const;
  void store_mtu(std::uint32_t mtu);

  AdapterPtr adapter_;
  Port& port_;
  std::unique_ptr<Child> child_;
  Kind kind_;
  std::string name_;
  std::uint32_t ifindex_;
  bool is_first_;
  // An Ethernet netdev has this flag in its port's LinkCauses instead.
  bool is_ipoib_down_;
  bool is_connected_mode_;
  // is_up() as of the last event.
  bool was_up_;
  Carrier carrier_;
  Settings settings_;
  NetdevAddresses addresses_{*this};
  IpoibChildren children_{*this};
  MeterBaseline baseline_;
  // These are made on first use.
  CounterGroupPtr statistics_;
  CounterGroupPtr ethtool_counters_;
};

// The files of a netdev's statistics directory, all starting at 0.
const CounterSetPtr& netdev_statistics();

}  // namespace hcafs::hw
