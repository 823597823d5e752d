#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "hw/host/bond.h"
#include "hw/host/spec.h"
#include "hw/host/sriov.h"
#include "hw/host/vf_settings.h"
#include "hw/sim/component.h"

namespace hcafs::hw {

// In degrees Celsius.
constexpr int kCriticalTemperature = 105;

// What the functions of one card share. It outlasts a removal and a rescan.
struct Card {
  // Set if the PCI Express link has trained lower than both ends allow.
  PcieLink trained;
  // In degrees Celsius: now, and the highest since the history was reset.
  int temperature = 50;
  int highest_temperature = 50;
  // nullopt while the card runs the firmware that it came with.
  std::optional<std::string> firmware;
  Bond bond;
};

// Where a function is on the PCI bus.
struct PciLocation {
  PciAddress address;
  // Null on a root bus.
  PciFunctionPtr bridge;
  // Null unless this is a virtual function.
  PciFunctionPtr physical;
  std::shared_ptr<Card> card;
  // For a bridge, the number of the bus right behind it.
  std::uint8_t secondary_bus = 0;
};

// A function on the PCI bus. It is a bridge, or an endpoint that has an Adapter.
class PciFunction : public Component, public std::enable_shared_from_this<PciFunction> {
 public:
  // A bridge.
  PciFunction(Host& host, std::shared_ptr<const PciSpec> spec, int numa_node, PciLocation location);
  // An endpoint. Call `set_adapter` before anything else.
  PciFunction(Host& host, const DeviceSpecPtr& device, PciLocation location);
  void set_adapter(const AdapterPtr& adapter) { adapter_ = adapter; }

  [[nodiscard]] Host& host() const { return host_; }
  [[nodiscard]] const PciSpec& spec() const { return *spec_; }
  [[nodiscard]] const PciLocation& location() const { return location_; }
  [[nodiscard]] PciAddress address() const { return location_.address; }
  // The bridge above it. Null on a root bus.
  [[nodiscard]] const PciFunctionPtr& bridge() const { return location_.bridge; }
  // Null unless this is a virtual function whose physical function is visible.
  [[nodiscard]] const PciFunctionPtr& physical() const { return location_.physical; }
  [[nodiscard]] bool is_virtual() const { return spec_->is_virtual; }
  [[nodiscard]] bool is_bridge() const { return is_bridge_; }
  // Whether it has a PCI Express link, unlike a virtual function.
  [[nodiscard]] bool is_physical() const {
    return is_bridge_ || (!is_virtual() && spec_->generation != 0);
  }
  // Null for a bridge. It may also be null once the function is gone.
  [[nodiscard]] AdapterPtr adapter() const { return adapter_.lock(); }
  // The functions right behind a bridge.
  [[nodiscard]] std::vector<PciFunctionPtr> behind() const;
  // The adapter's label, or a bridge's address.
  [[nodiscard]] std::string label() const;

  [[nodiscard]] int numa_node() const { return numa_node_; }
  // The first CPU of its NUMA node, and the one after the last.
  [[nodiscard]] std::pair<std::uint32_t, std::uint32_t> local_cpus() const;

  // Whether its own driver is bound. A bridge's driver always is.
  [[nodiscard]] bool is_bound() const;
  // These are empty if no driver is bound, and if no driver would bind.
  [[nodiscard]] std::string bound_driver() const;
  [[nodiscard]] std::string matching_driver() const;
  [[nodiscard]] const std::string& driver_override() const { return driver_override_; }
  void set_driver_override(std::string driver);

  [[nodiscard]] Sriov& sriov() { return sriov_; }
  [[nodiscard]] const Sriov& sriov() const { return sriov_; }
  // These two are for a virtual function.
  [[nodiscard]] const VfSettings& vf_settings() const { return vf_settings_; }
  Status set_vf_settings(const VfSettings& settings);

  [[nodiscard]] const AerCounts& aer_counts() const { return aer_counts_; }
  // These are missing from `aer_counts`, and count only on the root port.
  [[nodiscard]] std::uint64_t unread_fatal_errors() const { return unread_fatal_errors_; }
  // A fatal error resets the card.
  void report_aer(const AerKind& kind, AerSeverity severity, std::uint64_t count);

  // The rest acts on the whole card.
  [[nodiscard]] const Card& card() const { return *location_.card; }
  [[nodiscard]] Bond& bond() const { return location_.card->bond; }
  void retrain(PcieLink trained);
  void set_temperature(int celsius);
  void reset_temperature_history();
  void set_firmware(const std::string& version) const { location_.card->firmware = version; }

 private:
  Host& host_;
  std::shared_ptr<const PciSpec> spec_;
  int numa_node_;
  PciLocation location_;
  bool is_bridge_ = true;
  std::weak_ptr<Adapter> adapter_;
  std::string driver_override_;
  AerCounts aer_counts_;
  std::uint64_t unread_fatal_errors_ = 0;
  VfSettings vf_settings_;
  Sriov sriov_{*this};
};

}  // namespace hcafs::hw
