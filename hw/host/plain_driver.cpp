#include <algorithm>

#include "hw/host/driver.h"
#include "hw/host/host.h"

namespace hcafs::hw {
namespace {

class PlainDriver : public Driver {
 public:
  PlainDriver(Host& host, const PciFunctionPtr& function)
      : host_(host), function_(function), spec_(function->spec()) {}

  Status probe() override {
    const Hosting hosting = function_.lock()->hosting();
    if (hosting.role == Role::kSubfunction) {
      number_ = hosting.number;
      const std::string kind = spec_.pci.value().driver + ".sf";
      return start(subfunction_, AuxiliarySpec{kind, kind},
                   {.probe = [this] { return start_both(); }, .remove = [this] { stop_both(); }});
    }
    if (hosting.role == Role::kBond) number_ = hosting.parent->driver->auxiliary_number();
    if (has_number()) number_ = host_.auxiliary_bus().take_number(spec_.pci.value().driver, 0);
    Status outcome = start_both();
    if (!outcome) remove();
    return outcome;
  }

  void remove() override {
    stop(subfunction_, {.remove = [this] { stop_both(); }});
    if (has_number()) host_.auxiliary_bus().give_back(spec_.pci.value().driver, number_);
  }

  Status start_rdma() override {
    if (subfunction_ && !subfunction_->is_bound()) return {};
    if (function_.lock()->role() == Role::kChild)
      return host_.inventory().register_netdevs(function_.lock(), LinkLayer::kInfiniBand);
    return spec_.rdma ? start(rdma_, spec_.rdma_auxiliary, rdma_half()) : Status();
  }
  void stop_rdma() override { stop(rdma_, rdma_half()); }

  [[nodiscard]] std::uint32_t auxiliary_number() const override { return number_; }
  [[nodiscard]] std::uint32_t vectors() const override {
    // One for each CPU's completions, and one for everything else.
    return spec_.pci ? std::min(spec_.pci->vectors, host_.world().spec.cpus + 1) : 0;
  }

 private:
  [[nodiscard]] bool has_number() const {
    return function_.lock()->pci() && (spec_.rdma_auxiliary || spec_.ethernet_auxiliary);
  }

  Status start_both() {
    TRY(start_ethernet());
    return spec_.sfnum ? rdma_half().probe() : start_rdma();
  }

  void stop_both() {
    stop_rdma();
    stop(ethernet_, ethernet_half());
  }

  Status start_ethernet() {
    const auto is_ethernet = [](const PortSpecPtr& port) {
      return port->link_layer == LinkLayer::kEthernet;
    };
    if (std::none_of(spec_.ports.begin(), spec_.ports.end(), is_ethernet)) return {};
    return start(ethernet_, spec_.ethernet_auxiliary, ethernet_half());
  }

  AuxiliaryDriver ethernet_half() {
    return {.probe =
                [this] {
                  return host_.inventory().register_netdevs(function_.lock(), LinkLayer::kEthernet);
                },
            .remove =
                [this] {
                  host_.inventory().unregister_netdevs(*function_.lock(), LinkLayer::kEthernet);
                }};
  }

  // IPoIB is a client of the RDMA device, so its netdevs come and go with that.
  AuxiliaryDriver rdma_half() {
    const auto probe = [this]() -> Status {
      const PciFunctionPtr function = function_.lock();
      TRY(host_.inventory().register_device(function, function->shared_spec()));
      Status outcome = host_.inventory().register_netdevs(function, LinkLayer::kInfiniBand);
      if (!outcome) host_.inventory().unregister_device(*function);
      return outcome;
    };
    const auto remove = [this] {
      host_.inventory().unregister_netdevs(*function_.lock(), LinkLayer::kInfiniBand);
      host_.inventory().unregister_device(*function_.lock());
    };
    return {.probe = probe, .remove = remove};
  }

  Status start(AuxiliaryDevicePtr& published, const std::optional<AuxiliarySpec>& through,
               AuxiliaryDriver half) {
    if (!through || !spec_.pci) return half.probe();
    half.name = through->driver;
    auto device = std::make_shared<AuxiliaryDevice>(
        through->name, number_, function_.lock()->hosting_function().pci().value().address,
        std::move(half));
    TRY(host_.auxiliary_bus().add(device));
    published = std::move(device);
    return {};
  }

  void stop(AuxiliaryDevicePtr& published, const AuxiliaryDriver& half) {
    if (!published) return half.remove();
    host_.auxiliary_bus().remove(std::exchange(published, nullptr));
  }

  Host& host_;
  std::weak_ptr<PciFunction> function_;
  const DeviceSpec& spec_;
  std::uint32_t number_ = 0;
  AuxiliaryDevicePtr subfunction_;
  AuxiliaryDevicePtr ethernet_;
  AuxiliaryDevicePtr rdma_;
};

}  // namespace

std::unique_ptr<Driver> make_plain_driver(Host& host, const PciFunctionPtr& function) {
  return std::make_unique<PlainDriver>(host, function);
}

}  // namespace hcafs::hw
