#include "hw/host/adapter.h"
#include "hw/host/driver.h"
#include "hw/host/host.h"
#include "hw/host/pci_function.h"

namespace hcafs::hw {
namespace {

// One part of a driver. It starts directly, or as the driver of an auxiliary device.
class DriverPart {
 public:
  DriverPart(Adapter& adapter, std::optional<AuxiliarySpec> through)
      : adapter_(adapter), through_(std::move(through)) {}

  [[nodiscard]] bool is_bound() const { return published_ && published_->is_bound(); }

  Status start(std::uint32_t number, std::function<Status()> probe, std::function<void()> remove) {
    if (!through_ || !adapter_.underlying_function()) {
      remove_ = std::move(remove);
      return probe();
    }
    auto device = std::make_shared<AuxiliaryDevice>(
        through_->name, number, adapter_.underlying_function()->address(),
        AuxiliaryDriver{through_->driver, std::move(probe), std::move(remove)});
    TRY(adapter_.host().auxiliary_bus().add(device));
    published_ = std::move(device);
    return {};
  }

  void stop() {
    if (published_) adapter_.host().auxiliary_bus().remove(std::exchange(published_, nullptr));
    if (remove_) std::exchange(remove_, nullptr)();
  }

 private:
  Adapter& adapter_;
  std::optional<AuxiliarySpec> through_;
  AuxiliaryDevicePtr published_;
  std::function<void()> remove_;
};

class PlainDriver : public Driver {
 public:
  explicit PlainDriver(Adapter& adapter) : adapter_(adapter), spec_(adapter.spec()) {}

  Status probe() override {
    if (adapter_.parent()) number_ = adapter_.parent()->binding().driver().auxiliary_number();
    if (owns_number())
      number_ = adapter_.host().auxiliary_bus().take_number(spec_.pci.value().driver, 0);
    Status outcome = start_ethernet();
    if (outcome) outcome = start_rdma();
    if (!outcome) remove();
    return outcome;
  }

  void remove() override {
    rdma_.stop();
    ethernet_.stop();
    if (owns_number()) adapter_.host().auxiliary_bus().give_back(spec_.pci.value().driver, number_);
  }

  Status start_rdma() override {
    if (!adapter_.offers_rdma()) return {};
    return rdma_.start(
        number_, [this] { return register_rdma(); }, [this] { unregister_rdma(); });
  }

  void stop_rdma() override { rdma_.stop(); }

  [[nodiscard]] std::uint32_t auxiliary_number() const override { return number_; }

  [[nodiscard]] std::uint32_t vectors() const override {
    // There is one for each CPU's completions, and one for everything else.
    return spec_.pci ? std::min(spec_.pci->vectors, adapter_.host().spec().cpus + 1) : 0;
  }

 private:
  [[nodiscard]] bool owns_number() const {
    return adapter_.function() && (spec_.rdma_auxiliary || spec_.ethernet_auxiliary);
  }

  Status start_ethernet() {
    const auto is_ethernet = [](const PortSpecPtr& port) {
      return port->link_layer == LinkLayer::kEthernet;
    };
    if (std::none_of(spec_.ports.begin(), spec_.ports.end(), is_ethernet)) return {};
    return ethernet_.start(
        number_, [this] { return adapter_.register_netdevs(LinkLayer::kEthernet); },
        [this] { adapter_.unregister_netdevs(LinkLayer::kEthernet); });
  }

  // IPoIB is a client of the RDMA device, so its netdevs come and go with that device.
  Status register_rdma() {
    TRY(adapter_.register_device(adapter_.shared_spec()));
    Status outcome = adapter_.register_netdevs(LinkLayer::kInfiniBand);
    if (!outcome) adapter_.unregister_device();
    return outcome;
  }

  void unregister_rdma() {
    adapter_.unregister_netdevs(LinkLayer::kInfiniBand);
    adapter_.unregister_device();
  }

  Adapter& adapter_;
  const DeviceSpec& spec_;
  std::uint32_t number_ = 0;
  DriverPart ethernet_{adapter_, spec_.ethernet_auxiliary};
  DriverPart rdma_{adapter_, spec_.rdma_auxiliary};
};

class SubfunctionDriver : public Driver {
 public:
  SubfunctionDriver(Adapter& adapter, const std::string& name)
      : adapter_(adapter), plain_(adapter), published_(adapter, AuxiliarySpec{name, name}) {}

  Status probe() override {
    return published_.start(
        adapter_.subfunction_number(), [this] { return plain_.probe(); },
        [this] { plain_.remove(); });
  }
  void remove() override { published_.stop(); }
  Status start_rdma() override { return published_.is_bound() ? plain_.start_rdma() : Status(); }
  void stop_rdma() override { plain_.stop_rdma(); }

 private:
  Adapter& adapter_;
  PlainDriver plain_;
  DriverPart published_;
};

}  // namespace

std::unique_ptr<Driver> make_plain_driver(Adapter& adapter) {
  return std::make_unique<PlainDriver>(adapter);
}

std::unique_ptr<Driver> make_subfunction_driver(Adapter& adapter) {
  return std::make_unique<SubfunctionDriver>(adapter, adapter.spec().pci.value().driver + ".sf");
}

}  // namespace hcafs::hw
