#include "hw/ice/ice_driver.h"

#include "hw/host/driver.h"
#include "hw/host/host.h"

namespace hcafs::hw {
namespace {

class IceDriver : public Driver {
 public:
  IceDriver(Host& host, const PciFunctionPtr& function)
      : host_(host),
        function_(function),
        ice_(host.auxiliary_bus(), config(*function), hooks(function->pci().value().address)) {}

  Status probe() override {
    TRY(host_.inventory().register_netdevs(function_.lock(), LinkLayer::kEthernet));
    Status outcome = ice_.init();
    if (!outcome) remove();
    return outcome;
  }

  void remove() override {
    ice_.remove();
    host_.inventory().unregister_netdevs(*function_.lock(), LinkLayer::kEthernet);
  }

  void stop_rdma() override { ice_.unplug(); }
  Status start_rdma() override { return ice_.state().id ? ice_.plug() : Status(); }
  void mtu_changed() override { ice_.send({AuxiliaryEvent::kMtuChanged}); }

  [[nodiscard]] std::uint32_t vectors() const override {
    return ice_.lan_vectors() + ice_.state().reserved_vectors;
  }
  [[nodiscard]] Ice* ice() { return &ice_; }

 private:
  static Ice::Config config(const PciFunction& function) {
    constexpr std::uint32_t kMostFunctionsWithRdma = 4;
    const DeviceSpec& spec = function.spec();
    const bool is_iwarp = spec.node_type == NodeType::kRnic;
    return {
        .address = function.pci().value().address,
        .cpus = function.world().spec.cpus,
        .vectors = spec.pci.value().vectors,
        .protocol = is_iwarp ? Protocol::kIwarp : Protocol::kRoce,
        .default_protocol = is_iwarp && !spec.variant("roce") ? Protocol::kIwarp : Protocol::kRoce,
        .rdma = spec.functions <= kMostFunctionsWithRdma};
  }

  IceHost hooks(PciAddress address) {
    const auto record = [this, address](std::string_view step) {
      host_.world().emit({event::DriverStep{address, step}});
    };
    return {.register_rdma = [this](Protocol protocol) { return register_rdma(protocol); },
            .unregister_rdma = [this] { host_.inventory().unregister_device(*function_.lock()); },
            .mtu =
                [this] {
                  const PciFunctionPtr function = function_.lock();
                  return function->status(function->spec().first_port()).mtu;
                },
            .request_reset =
                [this](ResetKind kind) {
                  return host_.request_reset(function_.lock(), {.kind = kind});
                },
            .record = record};
  }

  Status register_rdma(Protocol protocol) {
    const PciFunctionPtr function = function_.lock();
    const bool as_stated = config(*function).protocol == protocol;
    const DeviceSpecPtr spec = as_stated ? function->shared_spec()
                                         : function->spec().variant(word_for(kProtocols, protocol));
    if (!spec || spec->ports.size() != function->spec().ports.size()) {
      return failure(EOPNOTSUPP, "the model has no {} variant", word_for(kProtocols, protocol));
    }
    for (const PortNumber number : spec->port_numbers()) {
      function->change_port(number, [&](Port& port, Time) {
        port.respecify(*spec, number, function->port_identity(number));
        return event::TransportChanged();
      });
    }
    return host_.inventory().register_device(function, spec);
  }

  Host& host_;
  std::weak_ptr<PciFunction> function_;
  Ice ice_;
};

}  // namespace

std::unique_ptr<Driver> make_ice_driver(Host& host, const PciFunctionPtr& function) {
  return std::make_unique<IceDriver>(host, function);
}

Ice* ice_of(const PciFunction& function) {
  auto* driver = dynamic_cast<IceDriver*>(function.driver.get());
  return driver != nullptr ? driver->ice() : nullptr;
}

}  // namespace hcafs::hw
