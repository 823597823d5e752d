#include "hw/host/codes.h"

#include <rdma/ib_user_ioctl_verbs.h>

namespace hcafs::hw {

std::uint8_t width_code(Rate rate) {
  constexpr std::uint8_t kLanesByBit[] = {1, 4, 8, 12, 2};
  return static_cast<std::uint8_t>(
      1U << (std::find(std::begin(kLanesByBit), std::end(kLanesByBit), rate.lanes) -
             std::begin(kLanesByBit)));
}

std::uint32_t vendor_oui(const DeviceSpec& spec) {
  // By PCI vendor, for makers whose GUIDs come from several blocks.
  constexpr std::pair<std::uint16_t, std::uint32_t> kOuis[] = {{0x15b3, 0x0002c9}};
  for (const auto& [vendor, oui] : kOuis) {
    if (spec.pci && spec.pci->vendor == vendor) return oui;
  }
  return spec.oui;
}

std::uint64_t device_capabilities(const DeviceSpec& spec) {
  constexpr std::uint64_t kCommon =
      IB_UVERBS_DEVICE_PORT_ACTIVE_EVENT | IB_UVERBS_DEVICE_SYS_IMAGE_GUID |
      IB_UVERBS_DEVICE_RC_RNR_NAK_GEN | IB_UVERBS_DEVICE_MEM_MGT_EXTENSIONS;
  constexpr std::uint64_t kOfInfiniBand =
      IB_UVERBS_DEVICE_BAD_PKEY_CNTR | IB_UVERBS_DEVICE_BAD_QKEY_CNTR |
      IB_UVERBS_DEVICE_AUTO_PATH_MIG | IB_UVERBS_DEVICE_CHANGE_PHY_PORT;
  const Transport transport = spec.transport(spec.first_port());
  return transport == Transport::kOther        ? 0
         : transport == Transport::kInfiniBand ? kCommon | kOfInfiniBand
                                               : kCommon;
}

}  // namespace hcafs::hw
