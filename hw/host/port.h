#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "hw/host/address_change.h"
#include "hw/host/cable.h"
#include "hw/host/pointers.h"
#include "hw/host/port_traffic.h"
#include "hw/host/vf_settings.h"

namespace hcafs::hw {

// A port as its driver reports it. Every view of a port starts from this.
struct PortStatus {
  LinkState link = LinkState::kUp;
  PortState state = PortState::kActive;
  PhysState phys_state = PhysState::kLinkUp;
  Rate rate;
  Lid lid = 0;
  Lid sm_lid = 0;
  std::uint32_t cap_mask = 0;
  // An enum ib_mtu. On Ethernet it assumes kRoceHeaderBytes; verbs use the driver's own header
  // size.
  std::uint8_t active_mtu = 5;
};

// The separate reasons why a port may hold its link down. The link has the worst state that any of
// them allows, so removing one reason does not remove another.
struct LinkCauses {
  ModuleState module = ModuleState::kIn;
  // IFF_UP is clear on an Ethernet port's netdev, whose ndo_stop takes the port down.
  bool netdev_down = false;
  // A global reset is under way, or the firmware has crashed.
  bool in_reset = false;
  // The state of the port that this one follows. For a bond, it is that of the best leg.
  LinkState followed = LinkState::kUp;
  VfLinkState vf_link_state = VfLinkState::kAuto;
  // The subnet manager does not see an InfiniBand virtual function with no port GUID.
  bool lacks_guid = false;

  bool operator==(const LinkCauses&) const = default;
};

// One port of an adapter. It outlasts a reset of the RDMA device. Each change emits a PortEvent.
class Port final : public CableEnd {
 public:
  Port(Adapter& adapter, PortNumber number);

  [[nodiscard]] Adapter& adapter() const { return adapter_; }
  [[nodiscard]] PortNumber number() const { return number_; }
  [[nodiscard]] const PortSpec& spec() const;
  [[nodiscard]] const PortIdentity& identity() const;
  // "mlx5_0/1"
  [[nodiscard]] std::string label() const;
  // "gpu03:mlx5_0/1", on a host that has a name.
  [[nodiscard]] std::string label_in_cluster() const;
  [[nodiscard]] PortStatus status() const;
  // The physical port that this one uses, and whose rate it follows. Null if it has its own cable.
  [[nodiscard]] Port* parent() const;
  // The port whose link state this one follows. That is the parent, or the bond of the parent.
  [[nodiscard]] Port* leader() const;
  // The port whose addresses give this one its GIDs. That is the bond for a leg, and else this one.
  [[nodiscard]] Port& upper() const;
  // Whether the port has a cage for a transceiver module.
  [[nodiscard]] bool has_cage() const;
  void emit(const PortEvent& what) const;

  [[nodiscard]] LinkState link() const { return link_; }
  [[nodiscard]] Rate rate() const { return cable().rate(); }
  [[nodiscard]] const LinkCauses& causes() const { return causes_; }
  // Says why the link is lower than its cable would let it be. It is empty if the link is not.
  [[nodiscard]] std::string_view obstacle() const;
  // Whether set_link can take the port to that state.
  [[nodiscard]] Status check_link(LinkState link) const;
  // Changes the causes, and lets the link follow.
  void edit_causes(const std::function<void(LinkCauses&)>& edit);
  void set_module(ModuleState state);
  // In degrees Celsius, since the history was reset.
  [[nodiscard]] int highest_module_temperature() const;
  void reset_module_history();
  // For an Ethernet port. Opening the netdev also enables the port, whoever disabled it.
  void set_netdev_up(bool is_up);
  // Lets the link and sm_lid follow their causes and the subnet manager.
  void settle();
  // A virtual function is never faster than its parent, so it may take a lower rate.
  void set_rate(Rate rate);

  [[nodiscard]] const PortTraffic& traffic() const { return traffic_; }
  // `edit` gets the time, and returns the event that says what it did.
  void edit_traffic(const std::function<PortEvent(PortTraffic&, Time)>& edit);
  void set_traffic(const std::optional<Traffic>& tx, const std::optional<Traffic>& rx);
  void edit_limits(const std::function<void(PortTraffic::Limits&)>& edit);

  // These two are the netdev's, and outlast it. The PortIdentity has the permanent MAC.
  [[nodiscard]] std::uint32_t mtu() const { return mtu_; }
  [[nodiscard]] Mac mac() const { return mac_; }
  void set_mtu(std::uint32_t mtu);
  void set_mac(Mac mac);

  [[nodiscard]] const GidTable& gids() const { return gids_; }
  // The change must have passed its check.
  void change_addresses(const AddressChange& change);

  // The first slots of the P_Key table. 0 marks an empty slot.
  [[nodiscard]] const std::vector<std::uint16_t>& pkeys() const { return pkeys_; }
  // Returns the slot that such a change takes or empties. A new key takes the lowest free slot.
  [[nodiscard]] Result<std::size_t> pkey_slot(std::uint16_t pkey, bool add) const;
  void change_pkey(std::uint16_t pkey, bool add);

  [[nodiscard]] Status check_lid(Lid lid) const;
  void set_lid(Lid lid);

  // An open issm node sets IB_PORT_SM in cap_mask.
  [[nodiscard]] bool has_open_issm() const { return has_open_issm_; }
  void set_open_issm(bool is_open);
  // Takes the MAC and the GUID that the adapter has just been given.
  void follow_identity();
  // For an adapter that changes between RoCE and iWARP.
  void change_protocol(const DeviceSpec& variant);

  [[nodiscard]] LinkState highest_link() const override;
  [[nodiscard]] bool is_driven() const override;
  [[nodiscard]] LinkState link_on_fabric() const override;
  void follow_link() override;
  void follow_rate() override;
  void follow_command() override;

 private:
  [[nodiscard]] bool is_infiniband() const { return spec_->link_layer == LinkLayer::kInfiniBand; }
  [[nodiscard]] bool is_off() const { return is_disabled() || causes_.netdev_down; }
  [[nodiscard]] Time now() const;
  void update_line_rate();
  void follow_subnet_manager();

  Adapter& adapter_;
  PortNumber number_;
  // The spec for the protocol that is in use.
  PortSpecPtr spec_;
  LinkCauses causes_;
  // The state that the last event announced. It passes each state on its way to the cable's.
  LinkState link_ = LinkState::kDown;
  Lid lid_;
  Lid sm_lid_;
  bool has_lid_ = false;
  // The subnet manager has been moved to this port.
  bool runs_manager_ = false;
  bool has_open_issm_ = false;
  // The highest temperature that the module had before its present state.
  int earlier_module_temperature_ = 0;
  std::uint32_t mtu_;
  Mac mac_;
  GidTable gids_;
  std::vector<std::uint16_t> pkeys_;
  PortTraffic traffic_;
};

}  // namespace hcafs::hw
