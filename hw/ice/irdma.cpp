#include "hw/ice/irdma.h"

namespace hcafs::hw {

AuxiliaryDriver Irdma::driver() {
  return {.name = "irdma",
          .probe = [this] { return probe(); },
          .remove = [this] { remove(); },
          .handle = [this](const AuxiliaryEvent& event) { handle(event); }};
}

Status Irdma::probe() {
  TRY(ice_.attempt(IceStep::kControl));
  const Ice::State function = ice_.state();
  const State probed{.bound = true, .mtu = ice_.host().mtu(), .qos = function.qos};
  TRY(ice_.attempt(IceStep::kRuntime));
  TRY(ice_.attempt(IceStep::kRegister));
  TRY(ice_.host().register_rdma(function.protocol));
  // irdma_probe ignores what ice_rdma_update_vsi_filter returns.
  static_cast<void>(ice_.set_filter(ice_.vsi(), true));
  state_.set(probed);
  return {};
}

void Irdma::remove() {
  ice_.host().unregister_rdma();
  delete_qsets();
  static_cast<void>(ice_.set_filter(ice_.vsi(), false));
  state_.set({});
}

void Irdma::handle(const AuxiliaryEvent& event) {
  state_.with([](State& state) { ++state.events_handled; });
  switch (event.type) {
    case AuxiliaryEvent::kMtuChanged:
      return change_mtu();
    case AuxiliaryEvent::kBeforeTcChange:
      return suspend();
    case AuxiliaryEvent::kAfterTcChange:
      return resume();
    case AuxiliaryEvent::kCriticalError:
      return recover(event);
  }
}

void Irdma::change_mtu() {
  constexpr std::uint32_t kLeastForIpv4 = 576;
  constexpr std::uint32_t kLeastForIpv6 = 1280;
  const std::uint32_t mtu = ice_.host().mtu();
  state_.with([&](State& state) { state.mtu = mtu; });
  const char* warning = mtu < kLeastForIpv4   ? " too small for IPv4"
                        : mtu < kLeastForIpv6 ? " too small for IPv6"
                                              : "";
  ice_.host().record(fmt::format("event mtu {}{}", mtu, warning));
}

void Irdma::suspend() {
  const bool was_pending =
      state_.with([](State& state) { return std::exchange(state.tc_change_pending, true); });
  ice_.host().record(was_pending ? "event before_tc ignored" : "event before_tc");
  if (!was_pending) delete_qsets();
}

void Irdma::resume() {
  const Qos qos = ice_.state().qos;
  const bool was_pending = state_.with([&](State& state) {
    if (state.tc_change_pending) state.qos = qos;
    return std::exchange(state.tc_change_pending, false);
  });
  ice_.host().record(was_pending ? "event after_tc" : "event after_tc ignored");
}

void Irdma::recover(const AuxiliaryEvent& event) {
  constexpr std::uint32_t kCacheOrPushError = 3U << 26;
  constexpr std::uint32_t kEngineError = 1U << 28;
  constexpr std::uint32_t kResourcesShort = 0x0001024d;
  const bool fatal = (event.cause & kCacheOrPushError) != 0 ||
                     ((event.cause & kEngineError) != 0 && event.engine_error != kResourcesShort);
  ice_.host().record(
      fmt::format("event critical cause={:#x}{}", event.cause, fatal ? "" : " harmless"));
  // The result is ignored, since a reset that is already under way serves as well.
  if (fatal) static_cast<void>(ice_.host().request_reset(ResetKind::kPfr));
}

void Irdma::delete_qsets() {
  for (const auto& [teid, qset] : ice_.state().qsets) static_cast<void>(ice_.delete_qset(qset));
}

}  // namespace hcafs::hw
