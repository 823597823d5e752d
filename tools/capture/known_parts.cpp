#include "tools/capture/known_parts.h"

#include <algorithm>

namespace hcafs::capture {
namespace {

constexpr KnownPart kParts[] = {
    {0x15b3, 0x5a44, "MT23108", "mthca", ""},
    {0x15b3, 0x5e8c, "MT24204", "mthca", ""},
    {0x15b3, 0x6274, "MT25204", "mthca", ""},
    {0x15b3, 0x6278, "InfiniHost III Ex (Tavor", "mthca", ""},
    {0x15b3, 0x6282, "InfiniHost III Ex", "mthca", ""},
    {0x15b3, 0x1002, "ConnectX-2 Virtual Function", "mlx4", "connectx-3", true},
    {0x15b3, 0x1003, "ConnectX-3", "mlx4", "connectx-3"},
    {0x15b3, 0x1004, "ConnectX-3 Pro Virtual Function", "mlx4", "connectx-3", true},
    {0x15b3, 0x1007, "ConnectX-3 Pro", "mlx4", "connectx-3"},
    {0x15b3, 0x634a, "MT25418", "mlx4", "connectx-3"},
    {0x15b3, 0x6340, "MT25408A0-FCC-SI", "mlx4", "connectx-3"},
    {0x15b3, 0x634a, "MT25408A0-FCC-DI", "mlx4", "connectx-3"},
    {0x15b3, 0x6368, "MT25448", "mlx4", "connectx-3"},
    {0x15b3, 0x6372, "MT25458", "mlx4", "connectx-3"},
    {0x15b3, 0x6732, "MT26418", "mlx4", "connectx-3"},
    {0x15b3, 0x6732, "MT25408A0-FCC-GI", "mlx4", "connectx-3"},
    {0x15b3, 0x673c, "MT26428", "mlx4", "connectx-3"},
    {0x15b3, 0x673c, "MT25408A0-FCC-QI", "mlx4", "connectx-3"},
    {0x15b3, 0x6746, "MT26438", "mlx4", "connectx-3"},
    {0x15b3, 0x6750, "MT26448", "mlx4", "connectx-3"},
    {0x15b3, 0x675a, "MT26458", "mlx4", "connectx-3"},
    {0x15b3, 0x6764, "MT26468", "mlx4", "connectx-3"},
    {0x15b3, 0x676e, "MT26478", "mlx4", "connectx-3"},
    {0x15b3, 0x6778, "MT26488", "mlx4", "connectx-3"},
    {0x15b3, 0x1011, "Connect-IB", "mlx5", "connectx-4"},
    {0x15b3, 0x1012, "Connect-IB Virtual Function", "mlx5", "connectx-4", true},
    {0x15b3, 0x1013, "ConnectX-4", "mlx5", "connectx-4"},
    {0x15b3, 0x1014, "ConnectX-4 Virtual Function", "mlx5", "connectx-4", true},
    {0x15b3, 0x1015, "ConnectX-4 Lx", "mlx5", "connectx-4lx"},
    {0x15b3, 0x1016, "ConnectX-4 Lx Virtual Function", "mlx5", "connectx-4lx", true},
    {0x15b3, 0x1017, "ConnectX-5", "mlx5", "connectx-5"},
    {0x15b3, 0x1018, "ConnectX-5 Virtual Function", "mlx5", "connectx-5", true},
    {0x15b3, 0x1019, "ConnectX-5 Ex", "mlx5", "connectx-5"},
    {0x15b3, 0x101a, "ConnectX-5 Ex Virtual Function", "mlx5", "connectx-5", true},
    {0x15b3, 0x101b, "ConnectX-6", "mlx5", "connectx-6"},
    {0x15b3, 0x101c, "ConnectX-6 Virtual Function", "mlx5", "connectx-6", true},
    {0x15b3, 0x101d, "ConnectX-6 Dx", "mlx5", "connectx-6dx"},
    {0x15b3, 0x101e, "mlx5Gen Virtual Function", "mlx5", "", true},
    {0x15b3, 0x101f, "ConnectX-6 Lx", "mlx5", "connectx-6lx"},
    {0x15b3, 0x1021, "ConnectX-7", "mlx5", "connectx-7"},
    {0x15b3, 0x1023, "ConnectX-8", "mlx5", "connectx-8"},
    {0x15b3, 0xa2d2, "BlueField integrated", "mlx5", "connectx-5"},
    {0x15b3, 0xa2d3, "BlueField multicore SoC family VF", "mlx5", "connectx-5", true},
    {0x15b3, 0xa2d6, "BlueField-2 integrated", "mlx5", "bluefield-2"},
    {0x15b3, 0xa2d9, "BlueField-3 Lx integrated", "mlx5", "bluefield-3"},
    {0x15b3, 0xa2dc, "BlueField-3 integrated", "mlx5", "bluefield-3"},
    {0x8086, 0x1591, "E810-C for backplane", "irdma", "e810"},
    {0x8086, 0x1592, "E810-C for QSFP", "irdma", "e810"},
    {0x8086, 0x1593, "E810-C for SFP", "irdma", "e810"},
    {0x8086, 0x1599, "E810-XXV for backplane", "irdma", "e810"},
    {0x8086, 0x159a, "E810-XXV for QSFP", "irdma", "e810"},
    {0x8086, 0x159b, "E810-XXV for SFP", "irdma", "e810"},
    {0x8086, 0x1889, "Adaptive Virtual Function", "irdma", "e810", true},
    {0x8086, 0x37cd, "X722 Virtual Function", "irdma", "x722", true},
    {0x8086, 0x37ce, "X722 for 10GbE backplane", "irdma", "x722"},
    {0x8086, 0x37d0, "X722 for 10GbE SFP+", "irdma", "x722"},
    {0x8086, 0x37d1, "X722 for 1GbE", "irdma", "x722"},
    {0x8086, 0x37d2, "X722 for 10GBASE-T", "irdma", "x722"},
    {0x8086, 0x37d3, "X722 for 10GbE SFP+", "irdma", "x722"},
    {0x8086, 0x24f0, "HFI Silicon 100 Series [discrete]", "hfi1", "opa100"},
    {0x8086, 0x24f1, "HFI Silicon 100 Series [integrated]", "hfi1", "opa100"},
    {0x14e4, 0x16c1, "NetXtreme-E RDMA Virtual Function", "bnxt_re", "bnxt", true},
    {0x14e4, 0x16d6, "BCM57412 NetXtreme-E 10Gb", "bnxt_re", "bnxt"},
    {0x14e4, 0x16d7, "BCM57414 NetXtreme-E 10Gb", "bnxt_re", "bnxt"},
    {0x14e4, 0x16d8, "BCM57416 NetXtreme-E Dual-Media", "bnxt_re", "bnxt"},
    {0x14e4, 0x1750, "BCM57508", "bnxt_re", "bnxt"},
    {0x14e4, 0x1751, "BCM57504", "bnxt_re", "bnxt"},
    {0x14e4, 0x1752, "BCM57502", "bnxt_re", "bnxt"},
    {0x14e4, 0x1760, "BCM57608", "bnxt_re", "bnxt"},
    {0x14e4, 0x1807, "BCM5750X NetXtreme-E RDMA Virtual Function", "bnxt_re", "bnxt", true},
    {0x14e4, 0x1809, "BCM5750X NetXtreme-E RDMA Virtual Function", "bnxt_re", "bnxt", true},
    {0x1d0f, 0xefa1, "Elastic Fabric Adapter", "efa", "efa"},
    {0x1d0f, 0xefa0, "Elastic Fabric Adapter", "efa", "efa"},
    {0x1d0f, 0xefa2, "Elastic Fabric Adapter", "efa", "efa"},
    {0x1d0f, 0xefa3, "Elastic Fabric Adapter", "efa", "efa"},
    {0x1dd8, 0x1002, "DSC Ethernet Controller", "ionic", "ionic"},
    {0x1dd8, 0x1003, "DSC Ethernet Controller VF", "ionic", "ionic", true},
    {0x1414, 0x00ba, "Azure Network Adapter", "mana", "mana"},
    {0x1077, 0x7220, "IBA7220", "qib", ""},
    {0x1077, 0x7322, "IBA7322", "qib", ""},
    {0x1077, 0x1656, "QL45000 Series 25GbE", "qedr", ""},
    {0x1077, 0x1644, "QL45000 Series 100GbE", "qedr", ""},
    {0x1077, 0x8070, "QL41000 Series 10/25/40/50GbE", "qedr", ""},
    {0x19e5, 0xa222, "HNS GE/10GE/25GE RDMA", "hns", ""},
    {0x19e5, 0xa224, "HNS GE/10GE/25GE/50GE RDMA", "hns", ""},
    {0x19e5, 0xa226, "HNS GE/10GE/25GE/50GE/100GE RDMA", "hns", ""},
    {0x1ded, 0x107f, "Elastic RDMA Adapter", "erdma", ""},
};

struct KnownVendor {
  std::uint16_t id = 0;
  std::string_view name;
  // The driver of its parts that are not listed above.
  std::string_view driver;
};

constexpr KnownVendor kVendors[] = {
    {0x15b3, "Mellanox", "mlx5"},      {0x8086, "Intel", "irdma"},
    {0x14e4, "Broadcom", "bnxt_re"},   {0x1d0f, "Amazon", "efa"},
    {0x1dd8, "AMD Pensando", "ionic"}, {0x1dd8, "Pensando", "ionic"},
    {0x1414, "Microsoft", "mana"},     {0x1077, "QLogic", "qedr"},
    {0x1425, "Chelsio", "cxgb4"},      {0x19e5, "Huawei", "hns"},
    {0x1ded, "Alibaba", "erdma"}};

constexpr ModellessDriver kModellessDrivers[] = {
    {"qib", "qib%d", "ib_qib", 0x1077, 0x7322, 2, hw::LinkLayer::kInfiniBand},
    {"mthca", "mthca%d", "ib_mthca", 0x15b3, 0x6282, 1, hw::LinkLayer::kInfiniBand},
    {"cxgb4", "cxgb4_%d", "cxgb4", 0x1425, 0x6407, 3, hw::LinkLayer::kEthernet, true},
    {"qedr", "qedr%d", "qede", 0x1077, 0x8070, 8},
    {"hns", "hns_%d", "hns3", 0x19e5, 0xa222, 1},
    {"erdma", "erdma_%d", "erdma", 0x1ded, 0x107f, 1, hw::LinkLayer::kEthernet, true}};

// The kernel names a device after its driver. An empty value marks a driver that hcafs does not
// know.
constexpr Word<std::string_view> kKernelStems[] = {
    {"mlx5", "mlx5"},   {"mlx4", "mlx4"},   {"bnxt_re", "bnxt_re"}, {"irdma", "irdma"},
    {"i40iw", "irdma"}, {"hfi1", "hfi1"},   {"efa", "efa"},         {"ionic", "ionic"},
    {"mana", "mana"},   {"rxe", "rxe"},     {"siw", "siw"},         {"switch", "switch"},
    {"qib", "qib"},     {"qedr", "qedr"},   {"cxgb4", "cxgb4"},     {"hns", "hns"},
    {"erdma", "erdma"}, {"mthca", "mthca"}, {"ocrdma", ""},         {"usnic", ""},
    {"vmw_pvrdma", ""}, {"cxgb3", ""},      {"ipath", ""}};

// udev's names start with the protocol, so each of these is only the commonest driver for it.
constexpr Word<std::string_view> kUdevStems[] = {
    {"ib", "mlx5"}, {"roce", "mlx5"}, {"iw", "irdma"}, {"opa", "hfi1"}, {"rdma", "efa"}};

template <typename Rows, typename Matches>
auto first_row(const Rows& rows, const Matches& matches) -> decltype(&*std::begin(rows)) {
  const auto found = std::find_if(std::begin(rows), std::end(rows), matches);
  return found != std::end(rows) ? &*found : nullptr;
}

}  // namespace

const KnownPart* part_with_ids(std::uint64_t vendor, std::uint64_t device) {
  return first_row(kParts, [&](const KnownPart& part) {
    return part.vendor == vendor && part.device == device;
  });
}

// The longest name counts, since "ConnectX-6" is also a piece of "ConnectX-6 Dx".
const KnownPart* part_named(std::uint16_t vendor, std::string_view text) {
  const std::string lowered = lower_case(text);
  const KnownPart* best = nullptr;
  for (const KnownPart& part : kParts) {
    if (part.vendor == vendor && lowered.find(lower_case(part.name)) != std::string::npos &&
        (best == nullptr || part.name.size() > best->name.size()))
      best = &part;
  }
  return best;
}

const KnownPart* part_of(const SurveyedDevice& device) {
  const auto vendor = number_in(device.pci, "vendor");
  if (const auto id = number_in(device.pci, "device"); vendor && id)
    return part_with_ids(*vendor, *id);
  const auto id = parse_index(lower_case(value_in(device.files, "hca_type").value_or("")), "mt");
  return id ? part_with_ids(kMellanoxVendor, *id) : nullptr;
}

const ModellessDriver* modelless_driver(std::string_view name) {
  return first_row(kModellessDrivers, [&](const ModellessDriver& row) { return row.name == name; });
}

bool shares_its_name(const KnownPart& part) {
  return first_row(kParts, [&](const KnownPart& other) {
           return other.name == part.name && other.device != part.device;
         }) != nullptr;
}

std::optional<std::uint16_t> vendor_named(std::string_view text) {
  const KnownVendor* found = first_row(kVendors, [&](const KnownVendor& row) {
    return same_word(text.substr(0, row.name.size()), row.name);
  });
  return found != nullptr ? std::optional(found->id) : std::nullopt;
}

bool is_virtual_function(const SurveyedDevice& device) {
  const KnownPart* part = part_of(device);
  return device.pci.contains("physfn") ||
         (part != nullptr ? part->is_virtual : device.hints.contains("virtual"));
}

std::string driver_of(const SurveyedDevice& device) {
  if (const KnownPart* part = part_of(device)) return std::string(part->driver);
  const std::string name = lower_case(device.name);
  if (const auto* stem =
          first_row(kKernelStems, [&](const auto& row) { return name.starts_with(row.name); }))
    return std::string(stem->value);
  if (const auto vendor = number_in(device.pci, "vendor")) {
    const KnownVendor* known =
        first_row(kVendors, [&](const KnownVendor& row) { return row.id == *vendor; });
    return known != nullptr ? std::string(known->driver) : "";
  }
  if (!device.is_partial) return "";
  const std::string type = value_in(device.files, "hca_type").value_or("");
  if (const auto vendor = vendor_named(type)) {
    return std::string(
        first_row(kVendors, [&](const KnownVendor& row) { return row.id == *vendor; })->driver);
  }
  if (type.starts_with("InfiniPath")) return "qib";
  const auto* stem = first_row(kUdevStems, [&](const auto& row) {
    return name.size() > row.name.size() && name.starts_with(row.name) &&
           is_one_of(std::string_view("psox"), name[row.name.size()]);
  });
  const bool is_mellanox = value_in(device.files, "board_id").value_or("").starts_with("MT_");
  const std::string_view driver = is_mellanox ? "mlx5" : stem != nullptr ? stem->value : "";
  // mlx5 has a device for each port, and mlx4 has one for the card.
  return std::string(driver == "mlx5" && device.files.contains("ports/2") ? "mlx4" : driver);
}

}  // namespace hcafs::capture
