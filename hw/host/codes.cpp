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
  constexpr std::uint16_t kMellanox = 0x15b3;
  return spec.pci && spec.pci->vendor == kMellanox ? 0x0002c9 : spec.oui;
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

std::uint32_t driver_id(const DeviceSpec& spec) {
  constexpr Word<rdma_driver_id> kDrivers[] = {
      {"mlx5", RDMA_DRIVER_MLX5},   {"mlx4", RDMA_DRIVER_MLX4}, {"bnxt_re", RDMA_DRIVER_BNXT_RE},
      {"irdma", RDMA_DRIVER_IRDMA}, {"rxe", RDMA_DRIVER_RXE},   {"hfi1", RDMA_DRIVER_HFI1},
      {"qib", RDMA_DRIVER_QIB},     {"efa", RDMA_DRIVER_EFA},   {"siw", RDMA_DRIVER_SIW}};
  const auto id = parse_word(kDrivers, "driver", spec.driver);
  return id ? *id : RDMA_DRIVER_UNKNOWN;
}

}  // namespace hcafs::hw
