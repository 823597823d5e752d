#pragma once

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "hw/host/auxiliary_bus.h"
#include "hw/ice/qos.h"
#include "hw/util/text.h"

namespace hcafs::hw {

enum class Protocol : std::uint8_t { kRoce, kIwarp };
inline constexpr Word<Protocol> kProtocols[] = {{"roce", Protocol::kRoce},
                                                {"iwarp", Protocol::kIwarp}};

// The steps that can be made to fail: four of ice's init, four of irdma's probe, and adding a qset.
enum class IceStep : std::uint8_t {
  kId,
  kVectors,
  kAllocate,
  kAdd,
  kControl,
  kRuntime,
  kRegister,
  kFilter,
  kQset
};
inline constexpr Word<IceStep> kIceSteps[] = {{"id", IceStep::kId},
                                              {"vectors", IceStep::kVectors},
                                              {"allocate", IceStep::kAllocate},
                                              {"add", IceStep::kAdd},
                                              {"control", IceStep::kControl},
                                              {"runtime", IceStep::kRuntime},
                                              {"register", IceStep::kRegister},
                                              {"filter", IceStep::kFilter},
                                              {"qset", IceStep::kQset}};

// What the two drivers need of the host around them. They call it without holding the
// locks of their own state.
struct IceHost {
  std::function<Status(Protocol)> register_rdma;
  std::function<void()> unregister_rdma;
  std::function<std::uint32_t()> mtu;
  // This only schedules the reset.
  std::function<Status(ResetKind)> request_reset;
  std::function<void(std::string_view)> record;
};

// A queue set: an RDMA leaf node of the transmit scheduler. The TEID identifies the node.
struct Qset {
  std::uint8_t tc = 0;
  std::uint16_t handle = 0;
  std::uint16_t vport_id = 0;
  std::uint32_t teid = 0;
};

class Irdma;

// The half of an E810 function that the ice driver owns: it publishes one auxiliary device, sends
// that device's driver events, and serves its requests.
//
// Events and requests may come from any thread. The life cycle (init, deinit, plug, unplug and the
// two switches) is for one thread at a time.
class Ice {
 public:
  struct Config {
    PciAddress address;
    std::uint32_t cpus = 0;
    // The function's MSI-X vectors, which the LAN and RDMA share.
    std::uint32_t vectors = 0;
    // What the host has chosen at the start, and what each later init goes back to.
    Protocol protocol = Protocol::kRoce;
    Protocol default_protocol = Protocol::kRoce;
    bool rdma = true;
  };

  struct Fault {
    int code = 0;
    // With nullopt, the fault lasts until it is cleared.
    std::optional<std::uint64_t> times;
  };

  struct State {
    bool rdma = true;
    Protocol protocol = Protocol::kRoce;
    std::optional<std::uint32_t> id;
    bool was_initialised = false;
    std::uint32_t reserved_vectors = 0;
    bool filter = false;
    Qos qos;
    std::map<std::uint32_t, Qset> qsets;
    // The handle last added on each traffic class.
    std::array<std::uint16_t, kTrafficClasses> handles{};
    std::uint32_t qsets_added = 0;
    std::map<IceStep, Fault> faults;
  };

  Ice(AuxiliaryBus& bus, const Config& config, IceHost host);
  ~Ice();
  Ice(const Ice&) = delete;
  Ice& operator=(const Ice&) = delete;

  Status init();
  // As ice_deinit_rdma, which does nothing while RDMA is off.
  void deinit();
  // For when the driver goes: frees everything, even while RDMA is off.
  void remove();
  Status plug();
  // Waits for a running handler; none starts afterwards.
  void unplug();
  Status set_protocol(Protocol protocol);
  // Turns RDMA off or on, as ice does when the netdev joins or leaves a bond.
  Status set_rdma(bool on);

  // Returns false if the event was dropped because there is no auxiliary device or no bound driver.
  bool send(const AuxiliaryEvent& event);
  // Applies `qos` between the events IIDC_EVENT_BEFORE_TC_CHANGE and IIDC_EVENT_AFTER_TC_CHANGE.
  Status set_qos(const Qos& qos);

  // Imitates ice_add_rdma_qset(), and returns the new leaf's TEID.
  Result<std::uint32_t> add_qset(std::uint32_t tc, std::uint16_t handle);
  Status delete_qset(const Qset& qset);
  Status set_filter(std::uint16_t vsi, bool on);

  void set_fault(IceStep step, const std::optional<Fault>& fault);
  // Fails if a fault is set on the step.
  Status attempt(IceStep step);

  [[nodiscard]] State state() const { return state_.get(); }
  [[nodiscard]] const IceHost& host() const { return host_; }
  [[nodiscard]] const Irdma& irdma() const { return *irdma_; }
  // The hardware number of the function's main VSI.
  [[nodiscard]] std::uint16_t vsi() const;
  // RDMA's share of the MSI-X vectors; 0 if there are too few for it to run.
  [[nodiscard]] std::uint32_t rdma_vectors() const;
  [[nodiscard]] std::uint32_t lan_vectors() const;

 private:
  Status reserve_and_plug();
  void release();
  [[nodiscard]] Status check_vsi(std::uint16_t vsi) const;

  AuxiliaryBus& bus_;
  Config config_;
  IceHost host_;
  std::unique_ptr<Irdma> irdma_;
  // This is ice's adev_mutex, which is held while an event is delivered.
  Guarded<AuxiliaryDevicePtr> device_;
  Guarded<State> state_;
};

}  // namespace hcafs::hw
