#pragma once

#include <cstdint>

namespace hcafs::fs::qp_mask {

// enum ib_qp_attr_mask.
constexpr std::uint32_t kState = 1U << 0;
constexpr std::uint32_t kCurrentState = 1U << 1;
constexpr std::uint32_t kDrainedEvent = 1U << 2;
constexpr std::uint32_t kAccess = 1U << 3;
constexpr std::uint32_t kPkey = 1U << 4;
constexpr std::uint32_t kPort = 1U << 5;
constexpr std::uint32_t kQkey = 1U << 6;
constexpr std::uint32_t kPath = 1U << 7;
constexpr std::uint32_t kMtu = 1U << 8;
constexpr std::uint32_t kTimeout = 1U << 9;
constexpr std::uint32_t kRetries = 1U << 10;
constexpr std::uint32_t kRnrRetries = 1U << 11;
constexpr std::uint32_t kReceivePsn = 1U << 12;
constexpr std::uint32_t kInitiatorDepth = 1U << 13;
constexpr std::uint32_t kAlternatePath = 1U << 14;
constexpr std::uint32_t kRnrTimer = 1U << 15;
constexpr std::uint32_t kSendPsn = 1U << 16;
constexpr std::uint32_t kResponderResources = 1U << 17;
constexpr std::uint32_t kMigration = 1U << 18;
constexpr std::uint32_t kRemoteQpn = 1U << 20;

}  // namespace hcafs::fs::qp_mask
