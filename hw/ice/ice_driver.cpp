#include "hw/ice/ice_driver.h"

#include "hw/host/host.h"

namespace hcafs::hw {
namespace {

class IceDriver : public Driver {
 public:
  explicit IceDriver(Adapter& adapter)
      : adapter_(adapter), ice_(adapter.host().auxiliary_bus(), config(adapter), hooks()) {}

  Status probe() override {
    TRY(adapter_.register_netdevs(LinkLayer::kEthernet));
    Status outcome = ice_.init();
    if (!outcome) remove();
    return outcome;
  }

  void remove() override {
    ice_.remove();
    adapter_.unregister_netdevs(LinkLayer::kEthernet);
  }

  void stop_rdma() override { ice_.unplug(); }
  Status start_rdma() override { return ice_.state().id ? ice_.plug() : Status(); }
  void mtu_changed() override { ice_.send({AuxiliaryEvent::kMtuChanged}); }

  [[nodiscard]] std::uint32_t vectors() const override {
    return ice_.lan_vectors() + ice_.state().reserved_vectors;
  }
  [[nodiscard]] Ice* ice() { return &ice_; }

 private:
  static Ice::Config config(const Adapter& adapter) {
    constexpr std::uint32_t kMostFunctionsWithRdma = 4;
    const DeviceSpec& spec = adapter.spec();
    const bool is_iwarp = spec.node_type == NodeType::kRnic;
    return {
        .address = adapter.function()->address(),
        .cpus = adapter.host().spec().cpus,
        .vectors = spec.pci.value().vectors,
        .protocol = is_iwarp ? Protocol::kIwarp : Protocol::kRoce,
        .default_protocol = is_iwarp && !spec.variant("roce") ? Protocol::kIwarp : Protocol::kRoce,
        .rdma = spec.functions <= kMostFunctionsWithRdma};
  }

  IceHost hooks() {
    return {.register_rdma = [this](Protocol protocol) { return register_rdma(protocol); },
            .unregister_rdma = [this] { adapter_.unregister_device(); },
            .mtu = [this] { return adapter_.ports().front()->mtu(); },
            .request_reset =
                [this](ResetKind kind) { return adapter_.resets().request({.kind = kind}); },
            .record =
                [this](std::string_view step) {
                  adapter_.host().emit({event::DriverStep{adapter_.function()->address(), step}});
                }};
  }

  Status register_rdma(Protocol protocol) {
    const bool as_stated = config(adapter_).protocol == protocol;
    const DeviceSpecPtr spec = as_stated ? adapter_.shared_spec()
                                         : adapter_.spec().variant(word_for(kProtocols, protocol));
    if (!spec || spec->ports.size() != adapter_.ports().size())
      return failure(EOPNOTSUPP, "the model has no {} variant", word_for(kProtocols, protocol));
    for (const auto& port : adapter_.ports()) port->change_protocol(*spec);
    return adapter_.register_device(spec);
  }

  Adapter& adapter_;
  Ice ice_;
};

}  // namespace

std::unique_ptr<Driver> make_ice_driver(Adapter& adapter) {
  return std::make_unique<IceDriver>(adapter);
}

Ice* ice_of(const Adapter& adapter) {
  auto* driver = dynamic_cast<IceDriver*>(&adapter.binding().driver());
  return driver != nullptr ? driver->ice() : nullptr;
}

}  // namespace hcafs::hw
