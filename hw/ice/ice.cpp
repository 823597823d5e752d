#include "hw/ice/ice.h"

#include <algorithm>

#include "hw/ice/irdma.h"

namespace hcafs::hw {
namespace {

constexpr const char* kIdPool = "ice";
constexpr std::uint32_t kFirstTeid = 0x100;
constexpr std::size_t kMaxQsets = 1024;

Error rdma_is_off(int code) { return failure(code, "RDMA is off on this function"); }

}  // namespace

Ice::Ice(AuxiliaryBus& bus, const Config& config, IceHost host)
    : bus_(bus),
      config_(config),
      host_(std::move(host)),
      irdma_(std::make_unique<Irdma>(*this)),
      state_({.rdma = config.rdma && rdma_vectors() > 0, .protocol = config.protocol}) {}

Ice::~Ice() = default;

std::uint16_t Ice::vsi() const {
  return static_cast<std::uint16_t>(6 + 2 * config_.address.function());
}

std::uint32_t Ice::rdma_vectors() const {
  constexpr std::uint32_t kForControl = 4;
  if (config_.vectors >= 2 * config_.cpus + kForControl) return config_.cpus + kForControl;
  if (config_.vectors < 3) return 0;
  return config_.vectors < 10 ? 2 : (config_.vectors - kForControl) / 2 + kForControl;
}

std::uint32_t Ice::lan_vectors() const {
  return std::min(config_.cpus, config_.vectors - rdma_vectors());
}

void Ice::set_fault(IceStep step, const std::optional<Fault>& fault) {
  state_.with([&](State& state) {
    state.faults.erase(step);
    if (fault) state.faults.emplace(step, *fault);
  });
}

Status Ice::attempt(IceStep step) {
  const int code = state_.with([&](State& state) {
    const auto found = state.faults.find(step);
    if (found == state.faults.end()) return 0;
    Fault& fault = found->second;
    const int injected = fault.code;
    if (fault.times && --*fault.times == 0) state.faults.erase(found);
    return injected;
  });
  if (code == 0) return {};
  const std::string what = fmt::format("step {} failed", word_for(kIceSteps, step));
  host_.record(fmt::format("{} errno={}", what, errno_name(code)));
  return system_failure(what, code);
}

Status Ice::init() {
  const State before = state();
  if (!before.rdma) return {};
  if (before.id) return failure(EEXIST, "RDMA is initialised already");
  if (const Status taken = attempt(IceStep::kId); !taken)
    return Error{ENOMEM, taken.error().reason};
  const std::uint32_t id = bus_.take_number(kIdPool, 1);
  state_.with([&](State& state) { state.id = id; });
  Status outcome = reserve_and_plug();
  if (!outcome) release();
  return outcome;
}

Status Ice::reserve_and_plug() {
  TRY(attempt(IceStep::kVectors));
  state_.with([&](State& state) {
    state.reserved_vectors = rdma_vectors();
    // ice_init_rdma sets IIDC_RDMA_PROTOCOL_ROCEV2, whatever devlink chose before.
    if (std::exchange(state.was_initialised, true)) state.protocol = config_.default_protocol;
  });
  host_.record(fmt::format("init id={} vectors={}", state().id.value_or(0), rdma_vectors()));
  return plug();
}

void Ice::release() {
  const auto id = state_.with([](State& state) {
    state.reserved_vectors = 0;
    return std::exchange(state.id, std::nullopt);
  });
  if (!id) return;
  bus_.give_back(kIdPool, *id);
  host_.record(fmt::format("deinit id={}", *id));
}

void Ice::deinit() {
  if (state().rdma) remove();
}

void Ice::remove() {
  unplug();
  release();
}

Status Ice::plug() {
  const State now = state();
  if (!now.rdma) return {};
  if (!now.id) return failure(ENODEV, "RDMA is not initialised");
  if (device_.get()) return failure(EEXIST, "the auxiliary device is plugged already");
  TRY(attempt(IceStep::kAllocate));
  auto device =
      std::make_shared<AuxiliaryDevice>(fmt::format("ice.{}", word_for(kProtocols, now.protocol)),
                                        *now.id, config_.address, irdma_->driver());
  TRY(attempt(IceStep::kAdd));
  host_.record("plug " + device->name());
  TRY(bus_.add(device));
  // The device is published last, so that no event finds it half built.
  device_.set(std::move(device));
  return {};
}

void Ice::unplug() {
  // The device is unpublished first, so that no event finds it half destroyed.
  const auto device =
      device_.with([](AuxiliaryDevicePtr& held) { return std::exchange(held, nullptr); });
  if (!device) return;
  bus_.remove(device);
  state_.with([](State& state) {
    state.qsets.clear();
    state.handles = {};
  });
  host_.record("unplug " + device->name());
}

Status Ice::set_protocol(Protocol protocol) {
  const State before = state();
  if (!before.rdma) return rdma_is_off(EOPNOTSUPP);
  if (!before.id) return failure(ENODEV, "RDMA is not initialised");
  const bool was_plugged = device_.get() != nullptr;
  if (protocol == before.protocol && was_plugged) return {};
  unplug();
  state_.with([&](State& state) { state.protocol = protocol; });
  Status outcome = plug();
  if (outcome) return outcome;
  state_.with([&](State& state) { state.protocol = before.protocol; });
  if (was_plugged) static_cast<void>(plug());
  return outcome;
}

Status Ice::set_rdma(bool on) {
  if (on && rdma_vectors() == 0) return failure(EOPNOTSUPP, "too few MSI-X vectors for RDMA");
  const auto switch_to = [&](bool value) {
    return state_.with([&](State& state) { return std::exchange(state.rdma, value); });
  };
  if (switch_to(on) == on) return {};
  host_.record(on ? "rdma on" : "rdma off");
  if (!on) {
    unplug();
    return {};
  }
  Status outcome = state().id ? plug() : init();
  if (!outcome) switch_to(false);
  return outcome;
}

bool Ice::send(const AuxiliaryEvent& event) {
  return device_.with(
      [&](const AuxiliaryDevicePtr& device) { return device && device->deliver(event); });
}

Status Ice::set_qos(const Qos& qos) {
  const Qos accepted = TRY(qos.checked());
  send({AuxiliaryEvent::kBeforeTcChange});
  state_.with([&](State& state) { state.qos = accepted; });
  host_.record(fmt::format("qos num_tc={}", accepted.num_tc()));
  send({AuxiliaryEvent::kAfterTcChange});
  return {};
}

Result<std::uint32_t> Ice::add_qset(std::uint32_t tc, std::uint16_t handle) {
  TRY(attempt(IceStep::kQset));
  const std::uint32_t teid = TRY(state_.with([&](State& state) -> Result<std::uint32_t> {
    if (!state.rdma) return rdma_is_off(EINVAL);
    if (tc >= state.qos.num_tc())
      return invalid("traffic class {} is not in use: num_tc is {}", tc, state.qos.num_tc());
    if (state.qsets.size() >= kMaxQsets)
      return failure(ENOMEM, "a function has at most {} qsets", kMaxQsets);
    const std::uint32_t next = kFirstTeid + state.qsets_added++;
    state.qsets[next] = {static_cast<std::uint8_t>(tc), handle, vsi(), next};
    state.handles.at(tc) = handle;
    return next;
  }));
  host_.record(fmt::format("qset add tc={} handle={} teid={:#x}", tc, handle, teid));
  return teid;
}

Status Ice::check_vsi(std::uint16_t vsi) const {
  if (vsi == this->vsi()) return {};
  return invalid("unknown VSI {}: this function's is {}", vsi, this->vsi());
}

Status Ice::delete_qset(const Qset& qset) {
  TRY(check_vsi(qset.vport_id));
  if (qset.tc >= kTrafficClasses) return invalid("a traffic class is 0 to {}", kTrafficClasses - 1);
  // An unknown TEID is no error.
  const bool removed = state_.with([&](State& state) {
    state.handles.at(qset.tc) = 0;
    return state.qsets.erase(qset.teid) > 0;
  });
  if (removed) host_.record(fmt::format("qset del tc={} teid={:#x}", qset.tc, qset.teid));
  return {};
}

Status Ice::set_filter(std::uint16_t vsi, bool on) {
  TRY(check_vsi(vsi));
  if (on) TRY(attempt(IceStep::kFilter));
  state_.with([&](State& state) { state.filter = on; });
  host_.record(fmt::format("filter {} vsi={}", on ? "on" : "off", vsi));
  return {};
}

}  // namespace hcafs::hw
