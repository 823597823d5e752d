#pragma once

#include <map>
#include <optional>

#include "hw/counters/counter_group.h"
#include "hw/counters/flow.h"
#include "hw/counters/transit.h"
#include "hw/fabric/wiring.h"
#include "hw/host/port_events.h"

namespace hcafs::hw {

class Fabric;

// A port that belongs to no simulated host. It exists once something has happened to the port, or
// once a host's port has been cabled to it.
class RemotePort final : public CableEnd {
 public:
  RemotePort(Fabric& fabric, PortRef end);

  // Takes the link's state as it is, after the port has been cabled.
  void start();
  // Says why the link is lower than its cable would let it be.
  [[nodiscard]] std::string_view obstacle() const;

  // A cable between two remote ports has its lines in the journal under the end that a command has
  // named last.
  void take_over_reports();
  void set_rate(Rate rate);
  void set_traffic(const std::optional<Traffic>& tx, const std::optional<Traffic>& rx);

  [[nodiscard]] Meters meters() const;
  // Call it before the port at the other end is replaced, so that the counters do not go back.
  void keep_totals();

  [[nodiscard]] LinkState highest_link() const override;
  [[nodiscard]] bool is_driven() const override;
  [[nodiscard]] LinkState link_on_fabric() const override;
  void follow_link() override;
  void follow_rate() override;

  // The traffic that it sends with no destination, and the streams that it sends on. A host's port
  // at the other end counts for both ends instead.
  [[nodiscard]] const Flow& flow() const { return tx_; }
  Transit streams;
  // Null until a command or a MAD changes a counter.
  CounterGroupPtr counters;

 private:
  void set_disabled(bool is_disabled) override;
  [[nodiscard]] LinkState trained_link() const;
  [[nodiscard]] PortRef peer() const;
  // One of these is null, or both if the port has no cable.
  [[nodiscard]] Port* host_peer() const;
  [[nodiscard]] RemotePort* remote_peer() const;
  [[nodiscard]] Time now() const;
  void report(const PortEvent& what) const;
  void report_link(LinkState from, LinkState to) const;

  Fabric& fabric_;
  PortRef end_;
  LinkState link_ = LinkState::kDown;
  bool reports_ = false;
  Flow tx_;
  // The link downs, and the traffic of the hosts' ports that used to be at the other end.
  std::map<Meter, UInt128> totals_;
};

}  // namespace hcafs::hw
