#include "hw/host/pci_config.h"

#include <endian.h>
#include <fmt/format.h>
#include <linux/pci_regs.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "hw/host/adapter.h"
#include "hw/host/pcie.h"
#include "hw/util/bytes.h"

namespace hcafs::hw {
namespace {

constexpr std::uint64_t kBarSize = 32 << 20;
constexpr std::uint64_t kBarFlags = PCI_BASE_ADDRESS_MEM_TYPE_64 | PCI_BASE_ADDRESS_MEM_PREFETCH;

std::uint64_t bar_of(const PciFunction& function) {
  const PciAddress address = function.address();
  return (std::uint64_t{address.domain & 0xffU} << 16 | std::uint64_t{address.bus} << 8 |
          address.devfn) *
             kBarSize +
         (1ULL << 37);
}

// What lies behind a bridge.
struct Ranges {
  std::uint8_t last_bus = 0;
  std::uint64_t first_byte = ~0ULL;
  std::uint64_t last_byte = 0;

  void add_all_behind(const PciFunction& bridge) {
    for (const PciFunctionPtr& child : bridge.behind()) {
      last_bus = std::max(last_bus, child->address().bus);
      if (child->is_bridge()) {
        add_all_behind(*child);
        continue;
      }
      first_byte = std::min(first_byte, bar_of(*child));
      last_byte = std::max(last_byte, bar_of(*child) + kBarSize - 1);
    }
  }
};

// Capabilities stand where a ConnectX has them.
class ConfigSpace {
 public:
  explicit ConfigSpace(const PciFunction& function)
      : function_(function), pci_(function.spec()), role_(pci_role(function)) {}

  std::string encode() && {
    put_header();
    put_express();
    if (!pci_.vpd.empty()) add_capability(0x48, PCI_CAP_ID_VPD);
    if (role_ == PciRole::kEndpoint) put_msix();
    if (function_.is_physical()) {
      const std::size_t power = add_capability(0x40, PCI_CAP_ID_PM);
      put(power + PCI_PM_PMC, 2, 3);
      put(power + PCI_PM_CTRL, 2, PCI_PM_CTRL_NO_SOFT_RESET);
      put_aer();
    }
    if (role_ == PciRole::kEndpoint)
      add_extended(function_.is_physical() ? 0x150 : 0x100, PCI_EXT_CAP_ID_ARI);
    if (function_.sriov().is_supported()) put_sriov();
    if (faces_down()) put_acs();
    return std::move(space_);
  }

 private:
  [[nodiscard]] bool faces_down() const {
    return role_ == PciRole::kRootPort || role_ == PciRole::kDownstreamPort;
  }

  void put(std::size_t at, std::size_t bytes, std::uint64_t value) {
    for (std::size_t byte = 0; byte < bytes; ++byte)
      space_[at + byte] = static_cast<char>(value >> (8 * byte));
  }

  std::size_t add_capability(std::size_t at, unsigned id) {
    put(std::exchange(next_, at + PCI_CAP_LIST_NEXT), 1, at);
    put(at + PCI_CAP_LIST_ID, 1, id);
    return at;
  }

  std::size_t add_extended(std::size_t at, unsigned id) {
    constexpr unsigned kVersion = 1;
    if (last_extended_ != 0) put(last_extended_ + 2, 2, at << 4 | kVersion);
    put(at, 4, kVersion << 16 | id);
    return last_extended_ = at;
  }

  void put_header() {
    const bool is_bridge = role_ != PciRole::kEndpoint;
    put(PCI_VENDOR_ID, 2, pci_.vendor);
    put(PCI_DEVICE_ID, 2, pci_.device);
    put(PCI_COMMAND, 2,
        function_.is_bound() ? PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER | PCI_COMMAND_INTX_DISABLE
                             : 0);
    put(PCI_STATUS, 2, PCI_STATUS_CAP_LIST);
    put(PCI_CLASS_REVISION, 4, pci_.class_code << 8 | pci_.revision);
    const unsigned multi_function =
        is_bridge || function_.adapter()->spec().functions > 1 ? 0x80 : 0;
    put(PCI_HEADER_TYPE, 1, multi_function | (is_bridge ? unsigned{PCI_HEADER_TYPE_BRIDGE} : 0U));
    if (is_bridge) return put_windows();
    // The BARs of a virtual function are in its parent's SR-IOV capability.
    if (!function_.is_virtual()) put(PCI_BASE_ADDRESS_0, 8, bar_of(function_) | kBarFlags);
    put(PCI_SUBSYSTEM_VENDOR_ID, 2, pci_.subsystem_vendor);
    put(PCI_SUBSYSTEM_ID, 2, pci_.subsystem_device);
  }

  void put_windows() {
    Ranges behind{.last_bus = function_.location().secondary_bus};
    put(PCI_PRIMARY_BUS, 1, function_.address().bus);
    put(PCI_SECONDARY_BUS, 1, behind.last_bus);
    behind.add_all_behind(function_);
    put(PCI_SUBORDINATE_BUS, 1, behind.last_bus);
    // A base above its limit closes a window.
    put(PCI_IO_BASE, 1, 0xf0);
    put(PCI_MEMORY_BASE, 2, 0xfff0);
    put(PCI_PREF_MEMORY_BASE, 2, (behind.first_byte >> 16 & 0xfff0) | PCI_PREF_RANGE_TYPE_64);
    put(PCI_PREF_MEMORY_LIMIT, 2, (behind.last_byte >> 16 & 0xfff0) | PCI_PREF_RANGE_TYPE_64);
    put(PCI_PREF_BASE_UPPER32, 4, behind.first_byte >> 32);
    put(PCI_PREF_LIMIT_UPPER32, 4, behind.last_byte >> 32);
  }

  void put_express() {
    constexpr unsigned kVersion = 2;
    constexpr unsigned kTypes[] = {PCI_EXP_TYPE_ENDPOINT, PCI_EXP_TYPE_ROOT_PORT,
                                   PCI_EXP_TYPE_UPSTREAM, PCI_EXP_TYPE_DOWNSTREAM};
    const auto size_code = [](unsigned bytes) {
      return static_cast<unsigned>(std::countr_zero(bytes)) - 7;
    };
    const auto link_code = [](PcieLink link) {
      return static_cast<unsigned>(link.width << 4 | link.generation);
    };
    const std::size_t at = add_capability(0x60, PCI_CAP_ID_EXP);
    put(at + PCI_EXP_FLAGS, 2, kVersion | kTypes[static_cast<std::size_t>(role_)] << 4);
    put(at + PCI_EXP_DEVCAP, 4,
        size_code(std::max(512U, unsigned{pci_.max_payload})) | PCI_EXP_DEVCAP_EXT_TAG |
            PCI_EXP_DEVCAP_RBER |
            (role_ == PciRole::kEndpoint ? unsigned{PCI_EXP_DEVCAP_FLR} : 0U));
    const PcieLink most = max_link(function_);
    put(at + PCI_EXP_LNKCAP, 4,
        link_code(most) | (faces_down() ? unsigned{PCI_EXP_LNKCAP_DLLLARC} : 0U));
    if (!function_.is_physical()) return;
    put(at + PCI_EXP_DEVCTL, 2,
        PCI_EXP_DEVCTL_CERE | PCI_EXP_DEVCTL_NFERE | PCI_EXP_DEVCTL_FERE | PCI_EXP_DEVCTL_RELAX_EN |
            PCI_EXP_DEVCTL_EXT_TAG | size_code(pci_.max_payload) << 5 |
            size_code(pci_.max_read_request) << 12);
    put(at + PCI_EXP_LNKCTL, 2, PCI_EXP_LNKCTL_CCC);
    put(at + PCI_EXP_LNKSTA, 2,
        link_code(current_link(function_)) | PCI_EXP_LNKSTA_SLC |
            (faces_down() ? unsigned{PCI_EXP_LNKSTA_DLLLA} : 0U));
    put(at + PCI_EXP_DEVCAP2, 4,
        PCI_EXP_DEVCAP2_COMP_TMOUT_DIS |
            (faces_down() ? PCI_EXP_DEVCAP2_ARI
                          : PCI_EXP_DEVCAP2_ATOMIC_COMP32 | PCI_EXP_DEVCAP2_ATOMIC_COMP64));
    put(at + PCI_EXP_DEVCTL2, 2, faces_down() ? PCI_EXP_DEVCTL2_ARI : 0);
    // A bit for each speed up to the highest, which is also the target.
    put(at + PCI_EXP_LNKCAP2, 4, (2U << most.generation) - 2);
    put(at + PCI_EXP_LNKCTL2, 2, most.generation);
  }

  void put_msix() {
    const std::size_t at = add_capability(0x9c, PCI_CAP_ID_MSIX);
    put(at + PCI_MSIX_FLAGS, 2,
        (pci_.vectors - 1) | (function_.is_bound() ? unsigned{PCI_MSIX_FLAGS_ENABLE} : 0U));
    put(at + PCI_MSIX_TABLE, 4, 0x2000);
    put(at + PCI_MSIX_PBA, 4,
        0x2000 + (pci_.vectors * PCI_MSIX_ENTRY_SIZE + 0xfffU) / 0x1000 * 0x1000);
  }

  // The kernel clears the status registers as it counts each error.
  void put_aer() {
    std::uint64_t fatal = 0;
    for (const AerKind& kind : aer_kinds())
      fatal |= kind.severity == AerSeverity::kFatal ? 1ULL << kind.bit : 0;
    put(add_extended(0x100, PCI_EXT_CAP_ID_ERR) + PCI_ERR_UNCOR_SEVER, 4, fatal);
  }

  void put_sriov() {
    const std::size_t at =
        add_extended(function_.is_physical() ? 0x180 : 0x140, PCI_EXT_CAP_ID_SRIOV);
    const std::size_t count = function_.sriov().count();
    put(at + PCI_SRIOV_CTRL, 2,
        PCI_SRIOV_CTRL_ARI | (count > 0 ? PCI_SRIOV_CTRL_VFE | PCI_SRIOV_CTRL_MSE : 0));
    put(at + PCI_SRIOV_INITIAL_VF, 2, pci_.total_vfs);
    put(at + PCI_SRIOV_TOTAL_VF, 2, pci_.total_vfs);
    put(at + PCI_SRIOV_NUM_VF, 2, count);
    put(at + PCI_SRIOV_VF_OFFSET, 2, function_.sriov().offset());
    put(at + PCI_SRIOV_VF_STRIDE, 2, 1);
    put(at + PCI_SRIOV_VF_DID, 2, function_.sriov().vf_device_id());
    put(at + PCI_SRIOV_SUP_PGSIZE, 4, 0x7ff);
    put(at + PCI_SRIOV_SYS_PGSIZE, 4, 1);
  }

  void put_acs() {
    constexpr unsigned kIsolation = PCI_ACS_SV | PCI_ACS_RR | PCI_ACS_CR | PCI_ACS_UF;
    const std::size_t at = add_extended(0x148, PCI_EXT_CAP_ID_ACS);
    put(at + PCI_ACS_CAP, 2, kIsolation | PCI_ACS_TB);
    put(at + PCI_ACS_CTRL, 2, pci_.acs ? kIsolation : 0);
  }

  const PciFunction& function_;
  const PciSpec& pci_;
  PciRole role_;
  std::string space_ = std::string(PCI_CFG_SPACE_EXP_SIZE, '\0');
  // Where the pointer to the next capability goes.
  std::size_t next_ = PCI_CAPABILITY_LIST;
  std::size_t last_extended_ = 0;
};

}  // namespace

std::string pci_config_space(const PciFunction& function) { return ConfigSpace(function).encode(); }

std::string vital_product_data(const PciFunction& function) {
  const auto resource = [](char tag, std::size_t size) {
    return tag + to_bytes(htole16(static_cast<std::uint16_t>(size)));
  };
  auto fields = function.spec().vpd;
  const std::string name = fields["name"];
  fields.erase("name");
  fields.try_emplace(
      "SN",
      fmt::format(
          "SN{:010X}",
          (function.is_bridge() ? Guid() : function.adapter()->identity().sys_image_guid).value &
              0xffffff));
  std::string readable;
  for (const auto& [keyword, value] : fields)
    readable.append(keyword).append(1, static_cast<char>(value.size())).append(value);
  readable += "RV\x01";
  std::string data =
      resource('\x82', name.size()) + name + resource('\x90', readable.size() + 1) + readable;
  // RV makes the bytes up to it add up to zero. Then comes the end tag.
  data += static_cast<char>(-std::accumulate(data.begin(), data.end(), 0));
  return data + '\x78';
}

std::vector<PciResource> pci_resources(const PciFunction& function) {
  // IORESOURCE_MEM, _PREFETCH, _MEM_64 and _SIZEALIGN.
  constexpr std::uint64_t kResourceFlags = 0x142200 | kBarFlags;
  std::vector<PciResource> resources(function.is_bridge() ? 17 : 13);
  if (!function.is_bridge())
    resources.front() = {bar_of(function), bar_of(function) + kBarSize - 1, kResourceFlags};
  // PCI_BRIDGE_PREF_MEM_WINDOW.
  constexpr std::size_t kPrefetchableWindow = 15;
  Ranges behind;
  if (function.is_bridge()) behind.add_all_behind(function);
  if (behind.last_byte != 0)
    resources[kPrefetchableWindow] = {behind.first_byte, behind.last_byte,
                                      0x102200 | PCI_PREF_RANGE_TYPE_64};
  return resources;
}

}  // namespace hcafs::hw
