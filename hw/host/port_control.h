#pragma once

#include <optional>
#include <string>

#include "hw/host/pci_function.h"

namespace hcafs::hw {

struct AddressChange {
  enum class Verb : std::uint8_t { kAdd, kDelete, kClear };

  Verb verb = Verb::kAdd;
  Address address;
};

// Those that a link passes on its way, and `to`.
std::vector<LinkState> states_between(LinkState from, LinkState to, bool is_infiniband);
// Spreads them evenly over `takes`, for as long as the ticket is kept.
void schedule_training(World& world, const std::vector<LinkState>& states, Duration takes,
                       const Agenda::Ticket& ticket, const std::function<void(LinkState)>& enter);

// Makes things happen to one port, with all their consequences, under the host's change lock.
class PortControl {
 public:
  PortControl(PciFunctionPtr function, PortNumber number)
      : function_(std::move(function)), number_(number) {}

  [[nodiscard]] const PciFunctionPtr& function() const { return function_; }
  [[nodiscard]] PortNumber number() const { return number_; }
  [[nodiscard]] const PortSpec& spec() const { return function_->spec().port(number_); }
  // "mlx5_0/1"
  [[nodiscard]] std::string label() const { return function_->label(number_); }
  // What the link runs at while it is up.
  [[nodiscard]] Rate rate() const;
  // Where the latest link command takes the cable.
  [[nodiscard]] LinkState cable() const;
  [[nodiscard]] LinkCauses causes() const;
  // What it is told to send, and to receive.
  [[nodiscard]] std::pair<Traffic, Traffic> traffic() const;

  [[nodiscard]] Status check_link(LinkState link) const;
  // Sets the cable, or disables the port, and leaves the other causes alone.
  // A link on its way up spends `takes` in equal parts on each of the states that it passes.
  void set_link(LinkState link, Duration takes = {}) const;
  // The same from the other end, which cannot enable the port.
  void set_cable(LinkState link, Duration takes) const;
  // Edits the causes of the link's state, and lets the state follow.
  void set_causes(const std::function<void(LinkCauses&)>& edit) const;
  // Lets the link and sm_lid follow their causes and the subnet manager.
  void settle() const;
  // Why the link is lower than its cable would let it be; empty if it is not.
  [[nodiscard]] std::string_view obstacle() const;

  // A virtual function is never faster than its physical one. Gives the rate that it took.
  Rate set_rate(Rate rate) const;  // NOLINT(*-nodiscard)
  void set_traffic(const std::optional<Traffic>& tx, const std::optional<Traffic>& rx) const;
  void set_mtu(std::uint32_t mtu) const;
  void set_mac(Mac mac) const;
  // `frames` is a meter of pauses.
  void set_pauses(Meter frames, EventRate rate) const;

  // Whether the port has a cage for a module.
  [[nodiscard]] bool has_cage() const;
  [[nodiscard]] ModuleState module() const;
  void set_module(ModuleState state) const;

  // Each check says whether the change below it would succeed.
  [[nodiscard]] Status check_lid(Lid lid) const;
  void set_lid(Lid lid) const;
  // A key that is added takes the lowest free slot, and one that is removed leaves a hole.
  [[nodiscard]] Status check_pkey(std::uint16_t pkey, bool add) const;
  void change_pkey(std::uint16_t pkey, bool add) const;
  [[nodiscard]] Status check_addresses(const AddressChange& change) const;
  // False if a RoCE port got no GID for an address that was added.
  [[nodiscard]] bool change_addresses(const AddressChange& change) const;

 private:
  // One step of a link command. With `forget_lid` the port loses its LID.
  void enter(LinkState link, bool forget_lid) const;
  // The slot that such a change takes or empties.
  [[nodiscard]] Result<std::size_t> pkey_slot(std::uint16_t pkey, bool add) const;

  PciFunctionPtr function_;
  PortNumber number_;
};

}  // namespace hcafs::hw
