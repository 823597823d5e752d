#pragma once

#include <optional>
#include <string>

#include "hw/host/pci_function.h"

namespace hcafs::hw {

// Makes things happen to one port, with all their consequences, and records them in the journal.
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

  [[nodiscard]] Status check_link(LinkState link) const;
  // A link on its way up spends `takes` in equal parts on each of the states that it passes.
  void set_link(LinkState link, Duration takes = {}) const;
  void set_rate(Rate rate) const;
  void set_traffic(const std::optional<Traffic>& tx, const std::optional<Traffic>& rx) const;
  void set_mtu(std::uint32_t mtu) const;
  // Steps meters that traffic does not move, or lets them grow.
  void count(const Effects& effects, std::uint64_t events) const;
  void set_event_rate(Meter name, const Effects& effects, EventRate rate) const;

  void record(std::string_view what) const;

 private:
  void enter(LinkState link, bool managed) const;
  // So that the next read of any counter shows a change.
  void expire_caches() const;

  PciFunctionPtr function_;
  PortNumber number_;
};

}  // namespace hcafs::hw
