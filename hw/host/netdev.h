#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hw/counters/counter_group.h"
#include "hw/host/meter_baseline.h"
#include "hw/host/pci_function.h"

namespace hcafs::hw {

// The network interface of a port, IPoIB or Ethernet, with the facts of its struct net_device.
class Netdev : public Component {
 public:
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

  // Only the first netdev of a port has the stated statistics.
  Netdev(PciFunctionPtr function, PortNumber port, std::string name, std::uint32_t ifindex,
         bool is_first);

  [[nodiscard]] const PciFunctionPtr& function() const { return function_; }
  [[nodiscard]] PortNumber port() const { return port_; }
  [[nodiscard]] const PortSpec& spec() const { return function_->spec().port(port_); }
  [[nodiscard]] std::string name() const override { return state_.get().name; }
  [[nodiscard]] std::uint32_t ifindex() const { return ifindex_; }
  [[nodiscard]] bool is_ipoib() const { return spec().link_layer == LinkLayer::kInfiniBand; }
  [[nodiscard]] bool is_bond() const { return function_->role() == Role::kBond; }

  // ARPHRD_INFINIBAND or ARPHRD_ETHER.
  [[nodiscard]] std::uint16_t type() const;
  // The bytes of a link-layer address: 20 for IPoIB, else 6.
  [[nodiscard]] std::string address() const;
  [[nodiscard]] std::string permanent_address() const;
  [[nodiscard]] std::string broadcast() const;
  // Its own IP addresses, the link-local one last.
  [[nodiscard]] std::vector<Address> ip_addresses() const;
  [[nodiscard]] std::uint32_t dev_port() const { return port_ - function_->spec().first_port(); }
  // What ndo_get_phys_port_name gives; nothing if the driver has no such call.
  [[nodiscard]] std::optional<std::string> phys_port_name() const;
  [[nodiscard]] Settings settings() const { return state_.get().settings; }
  // Of IPoIB, whose parent interface is a full member of the port's first partition.
  [[nodiscard]] std::uint16_t pkey() const;

  // Of IPoIB: IPOIB_FLAG_ADMIN_CM, which is clear in datagram mode.
  [[nodiscard]] bool is_connected_mode() const { return state_.get().connected_mode; }

  // Of an IPoIB child, of a leg of a bond, and of a bond. Else null, or empty.
  [[nodiscard]] NetdevPtr parent() const;
  [[nodiscard]] NetdevPtr master() const;
  [[nodiscard]] std::vector<NetdevPtr> legs() const;
  // Of an active-backup bond that has a leg in use. Else null.
  [[nodiscard]] NetdevPtr active_leg() const;
  // IFF_UP.
  [[nodiscard]] bool is_up() const;
  // The IFF_ bits of net_device.flags, which lacks IFF_RUNNING and IFF_LOWER_UP.
  [[nodiscard]] std::uint32_t flags() const;
  [[nodiscard]] Carrier carrier() const { return state_.get().carrier; }
  [[nodiscard]] bool has_carrier() const { return carrier().on; }
  // In Mb/s; nothing for SPEED_UNKNOWN.
  [[nodiscard]] std::optional<std::uint32_t> speed() const;
  [[nodiscard]] std::uint32_t mtu() const { return function_->status(port_).mtu; }
  // In the present mode.
  [[nodiscard]] std::uint32_t min_mtu() const;
  [[nodiscard]] std::uint32_t max_mtu() const;
  [[nodiscard]] CounterGroupPtr statistics();
  // Those of `ethtool -S`; null if the driver has none.
  [[nodiscard]] CounterGroupPtr ethtool_counters();

  // The rest is called under the host's change lock.

  // An Ethernet netdev takes its port along. An IPoIB one does not.
  void set_up(bool up);
  // As dev_change_flags, which ignores the bits that users cannot change.
  void set_flags(std::uint32_t flags);
  void set_settings(const Settings& settings);
  Status set_address(std::string_view bytes);
  Status add_ip_address(const Address& address);
  Status remove_ip_address(const Gid& ip);
  [[nodiscard]] Status check_mtu(std::uint64_t mtu) const;
  Status set_mtu(std::uint64_t mtu);
  // As ipoib_set_mode, which also sets the MTU.
  Status set_connected_mode(bool connected);
  // Brings the carrier in line with the port.
  void follow_port();

 private:
  // It keeps names unique, so it alone renames.
  friend class Inventory;

  struct State {
    std::string name;
    Carrier carrier;
    // An Ethernet netdev has this in its port's LinkCauses instead.
    bool ipoib_down = false;
    bool connected_mode = false;
    // is_up() as of the last event.
    bool announced_up = true;
    // Until it next comes up.
    bool lost_link_local = false;
    Settings settings;
  };

  [[nodiscard]] bool is_in_partition() const;
  [[nodiscard]] bool should_have_carrier() const;
  [[nodiscard]] Gid link_local() const;
  [[nodiscard]] CounterGroupPtr counters_of(CounterSetPtr set) const;

  PciFunctionPtr function_;
  PortNumber port_;
  std::uint32_t ifindex_;
  bool is_first_;
  std::shared_ptr<const MeterBaseline> baseline_;
  Guarded<State> state_;
  Guarded<CounterGroupPtr> statistics_;
  Guarded<CounterGroupPtr, Rank::kHost> ethtool_counters_;
};

// The files of a netdev's statistics directory, all starting at 0.
const CounterSetPtr& netdev_statistics();

}  // namespace hcafs::hw
