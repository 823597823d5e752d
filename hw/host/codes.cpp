#include "hw/host/codes.h"

namespace hcafs::hw {

std::uint8_t width_code(Rate rate) {
  constexpr std::uint8_t kLanesByBit[] = {1, 4, 8, 12, 2};
  return static_cast<std::uint8_t>(
      1U << (std::find(std::begin(kLanesByBit), std::end(kLanesByBit), rate.lanes) -
             std::begin(kLanesByBit)));
}

std::uint16_t cap_mask2(std::uint32_t cap_mask, Rate rate, Rate best) {
  constexpr std::uint32_t kHasMask2 = 0x8000;
  constexpr unsigned kTwoLanes = 0x0010;
  constexpr unsigned kHdr = 0x0020;
  constexpr unsigned kNdr = 0x0400;
  constexpr unsigned kExtendedSpeeds2 = 0x0800;
  constexpr unsigned kXdr = 0x1000;
  if ((cap_mask & kHasMask2) == 0) return 0;
  const Speed fastest = std::max(rate.speed, best.speed);
  return static_cast<std::uint16_t>(
      (rate.lanes == 2 || best.lanes == 2 ? kTwoLanes : 0) | (fastest >= Speed::kHdr ? kHdr : 0) |
      (fastest >= Speed::kNdr ? kNdr : 0) | (fastest >= Speed::kXdr ? kExtendedSpeeds2 | kXdr : 0));
}

std::uint32_t vendor_oui(const DeviceSpec& spec) {
  // By PCI vendor, for makers whose GUIDs come from several blocks.
  constexpr std::pair<std::uint16_t, std::uint32_t> kOuis[] = {{0x15b3, 0x0002c9}};
  for (const auto& [vendor, oui] : kOuis) {
    if (spec.pci && spec.pci->vendor == vendor) return oui;
  }
  return spec.oui;
}

std::uint8_t mtu_code(std::uint32_t netdev_mtu, std::uint32_t header_bytes) {
  std::uint8_t code = kLargestMtuCode;
  while (code > 1 && (128U << code) + header_bytes > netdev_mtu) --code;
  return code;
}

}  // namespace hcafs::hw
