#pragma once

#include <cstdint>
#include <optional>

#include "hw/util/ids.h"
#include "hw/util/text.h"

namespace hcafs::hw {

// IFLA_VF_LINK_STATE_*
enum class VfLinkState : std::uint8_t { kAuto, kEnable, kDisable };
inline constexpr Word<VfLinkState> kVfLinkStates[] = {{"auto", VfLinkState::kAuto},
                                                      {"enable", VfLinkState::kEnable},
                                                      {"disable", VfLinkState::kDisable}};

// What `ip link set PF vf N` sets.
struct VfSettings {
  // The virtual function takes these when its driver next binds. 0 means unassigned, and nullopt
  // means the factory value.
  std::optional<Guid> node_guid;
  std::optional<Guid> port_guid;
  std::optional<Mac> mac;

  VfLinkState link_state = VfLinkState::kAuto;
  std::uint32_t vlan = 0;
  std::uint32_t qos = 0;
  // In Mb/s; 0 for no limit.
  std::uint32_t min_tx_rate = 0;
  std::uint32_t max_tx_rate = 0;
  bool spoofchk = false;
  bool trust = false;
};

}  // namespace hcafs::hw
