#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "hw/util/text.h"

namespace hcafs::hw {

// Each vocabulary here is spelled and numbered as in the kernel.

enum class NodeType : std::uint8_t {
  kCa = 1,
  kSwitch,
  kRouter,
  kRnic,
  kUsnic,
  kUsnicUdp,
  kUnspecified
};
inline constexpr Word<NodeType> kNodeTypes[] = {{"CA", NodeType::kCa},
                                                {"switch", NodeType::kSwitch},
                                                {"router", NodeType::kRouter},
                                                {"RNIC", NodeType::kRnic},
                                                {"usNIC", NodeType::kUsnic},
                                                {"usNIC UDP", NodeType::kUsnicUdp},
                                                {"unspecified", NodeType::kUnspecified}};

enum class LinkLayer : std::uint8_t { kUnknown, kInfiniBand, kEthernet };
inline constexpr Word<LinkLayer> kLinkLayers[] = {{"InfiniBand", LinkLayer::kInfiniBand},
                                                  {"Ethernet", LinkLayer::kEthernet},
                                                  {"Unknown", LinkLayer::kUnknown}};

enum class PortState : std::uint8_t { kNop, kDown, kInit, kArmed, kActive, kActiveDefer };
inline constexpr Word<PortState> kPortStates[] = {
    {"NOP", PortState::kNop},       {"DOWN", PortState::kDown},
    {"INIT", PortState::kInit},     {"ARMED", PortState::kArmed},
    {"ACTIVE", PortState::kActive}, {"ACTIVE_DEFER", PortState::kActiveDefer}};

enum class PhysState : std::uint8_t {
  kSleep = 1,
  kPolling,
  kDisabled,
  kTraining,
  kLinkUp,
  kRecovery,
  kPhyTest
};
inline constexpr Word<PhysState> kPhysStates[] = {
    {"Sleep", PhysState::kSleep},       {"Polling", PhysState::kPolling},
    {"Disabled", PhysState::kDisabled}, {"PortConfigurationTraining", PhysState::kTraining},
    {"LinkUp", PhysState::kLinkUp},     {"LinkErrorRecovery", PhysState::kRecovery},
    {"Phy Test", PhysState::kPhyTest}};

enum class Speed : std::uint8_t { kSdr, kDdr, kQdr, kFdr10, kFdr, kEdr, kHdr, kNdr, kXdr };
inline constexpr Word<Speed> kSpeeds[] = {
    {"SDR", Speed::kSdr},     {"DDR", Speed::kDdr}, {"QDR", Speed::kQdr},
    {"FDR10", Speed::kFdr10}, {"FDR", Speed::kFdr}, {"EDR", Speed::kEdr},
    {"HDR", Speed::kHdr},     {"NDR", Speed::kNdr}, {"XDR", Speed::kXdr}};

// The commonest first.
inline constexpr std::uint8_t kLaneCounts[] = {4, 1, 2, 8, 12};

struct Rate {
  std::uint8_t lanes = 4;
  Speed speed = Speed::kSdr;

  [[nodiscard]] std::uint64_t bits_per_second() const;
  bool operator==(const Rate&) const = default;
};

// "4X EDR"
std::string to_string(Rate rate);

// What has become of a link, from the worst to the best. Each driver shows it in its own way.
enum class LinkState : std::uint8_t { kDisabled, kDown, kInit, kArmed, kUp };
inline constexpr Word<LinkState> kLinkStates[] = {{"up", LinkState::kUp},
                                                  {"down", LinkState::kDown},
                                                  {"disabled", LinkState::kDisabled},
                                                  {"init", LinkState::kInit},
                                                  {"armed", LinkState::kArmed}};

// The transceiver in a port's cage. One that is too hot shuts its transmitters off.
enum class ModuleState : std::uint8_t { kIn, kOut, kHot };
inline constexpr Word<ModuleState> kModuleStates[] = {
    {"in", ModuleState::kIn}, {"out", ModuleState::kOut}, {"hot", ModuleState::kHot}};

// Priority flow control. RDMA traffic has one priority, and each pause frame holds it this long.
constexpr std::uint8_t kPriorities = 8;
constexpr std::uint8_t kRdmaPriority = 3;
constexpr std::chrono::microseconds kPauseTime{10};

enum class Transport : std::uint8_t { kInfiniBand, kRoce, kIwarp, kOther };

}  // namespace hcafs::hw
