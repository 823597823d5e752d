#include "hw/fabric/mad.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "hw/base/bit_fields.h"
#include "hw/host/codes.h"

namespace hcafs::hw {
namespace {

constexpr unsigned kSubnetClass = 0x01;
constexpr unsigned kDirectedSubnetClass = 0x81;
constexpr unsigned kPerformanceClass = 0x04;
constexpr unsigned kGet = 0x01;
constexpr unsigned kSet = 0x02;
constexpr unsigned kResponse = 0x80;
constexpr std::size_t kPayloadByte = 64;

enum class MadStatus : std::uint8_t {
  kOk = 0,
  kBadVersion = 0x04,
  kUnsupported = 0x0c,
  kBadField = 0x1c
};

constexpr Field kMadFields[] = {{"base_version", 0, 8}, {"class", 8, 8},      {"method", 24, 8},
                                {"direction", 32, 1},   {"status", 33, 15},   {"hop_count", 56, 8},
                                {"attribute", 128, 16}, {"modifier", 160, 32}};

constexpr Field kNodeInfoFields[] = {
    {"base_version", 0, 8}, {"class_version", 8, 8},    {"node_type", 16, 8},
    {"ports", 24, 8},       {"sys_image_guid", 32, 64}, {"node_guid", 96, 64},
    {"port_guid", 160, 64}, {"partitions", 224, 16},    {"device", 240, 16},
    {"revision", 256, 32},  {"local_port", 288, 8},     {"vendor", 296, 24}};

constexpr Field kPortInfoFields[] = {{"prefix", 64, 64},
                                     {"lid", 128, 16},
                                     {"sm_lid", 144, 16},
                                     {"cap_mask", 160, 32},
                                     {"local_port", 224, 8},
                                     {"widths_enabled", 232, 8},
                                     {"widths", 240, 8},
                                     {"width", 248, 8},
                                     {"speeds", 256, 4},
                                     {"state", 260, 4},
                                     {"phys_state", 264, 4},
                                     {"down_state", 268, 4},
                                     {"lmc", 277, 3},
                                     {"speed", 280, 4},
                                     {"speeds_enabled", 284, 4},
                                     {"neighbor_mtu", 288, 4},
                                     {"sm_sl", 292, 4},
                                     {"vl_cap", 296, 4},
                                     {"mtu_cap", 332, 4},
                                     {"operational_vls", 344, 4},
                                     {"guid_cap", 400, 8},
                                     {"subnet_timeout", 411, 5},
                                     {"response_time", 419, 5},
                                     {"speed_ext2", 449, 2},
                                     {"speeds_ext2", 451, 2},
                                     {"speeds_ext2_enabled", 453, 3},
                                     {"cap_mask2", 480, 16},
                                     {"speed_ext", 496, 4},
                                     {"speeds_ext", 500, 4},
                                     {"speeds_ext_enabled", 507, 5}};

constexpr Field kClassPortInfoFields[] = {{"base_version", 0, 8},
                                          {"class_version", 8, 8},
                                          {"cap_mask", 16, 16},
                                          {"response_time", 59, 5}};

constexpr Field kSelectFields[] = {{"port", 8, 8}, {"counters", 16, 16}, {"more_counters", 144, 8}};

// By their names in sysfs, in the order of the bits that select them.
constexpr Field kPortCounters[] = {{"symbol_error", 32, 16},
                                   {"link_error_recovery", 48, 8},
                                   {"link_downed", 56, 8},
                                   {"port_rcv_errors", 64, 16},
                                   {"port_rcv_remote_physical_errors", 80, 16},
                                   {"port_rcv_switch_relay_errors", 96, 16},
                                   {"port_xmit_discards", 112, 16},
                                   {"port_xmit_constraint_errors", 128, 8},
                                   {"port_rcv_constraint_errors", 136, 8},
                                   {"local_link_integrity_errors", 152, 4},
                                   {"excessive_buffer_overrun_errors", 156, 4},
                                   {"VL15_dropped", 176, 16},
                                   {"port_xmit_data", 192, 32},
                                   {"port_rcv_data", 224, 32},
                                   {"port_xmit_packets", 256, 32},
                                   {"port_rcv_packets", 288, 32},
                                   {"port_xmit_wait", 320, 32}};

constexpr Field kExtendedCounters[] = {
    {"port_xmit_data", 64, 64},          {"port_rcv_data", 128, 64},
    {"port_xmit_packets", 192, 64},      {"port_rcv_packets", 256, 64},
    {"unicast_xmit_packets", 320, 64},   {"unicast_rcv_packets", 384, 64},
    {"multicast_xmit_packets", 448, 64}, {"multicast_rcv_packets", 512, 64}};

// The model knows no cause of an error, so one detail stands for the whole of each port counter.
// Those with no name stay 0.
constexpr Field kReceiveErrorDetails[] = {{"port_rcv_errors", 32, 16},
                                          {"", 48, 16},
                                          {"", 64, 16},
                                          {"port_rcv_switch_relay_errors", 80, 16}};
constexpr Field kDiscardDetails[] = {{"port_xmit_discards", 32, 16}};

struct MadExchange {
  // The port that it arrives at.
  DevicePort port;
  bool is_set = false;
  std::uint32_t modifier = 0;
  std::string_view asked;
  // Zeroed.
  char* answer = nullptr;
};

MadStatus describe_node(const MadExchange& mad) {
  mad.port.device->node_desc().copy(mad.answer, 64);
  return MadStatus::kOk;
}

MadStatus node_info(const MadExchange& mad) {
  const DeviceSpec& spec = mad.port.device->spec();
  const PciFunction& function = *mad.port.device->function();
  const PciSpec pci = spec.pci.value_or(PciSpec());
  Encoder<kNodeInfoFields>(mad.answer)
      .set("base_version", 1)
      .set("class_version", 1)
      .set("node_type", spec.node_type)
      .set("ports", mad.port.device->phys_port_cnt())
      .set("sys_image_guid", function.identity().sys_image_guid.value)
      .set("node_guid", function.node_guid().value)
      .set("port_guid", function.port_identity(mad.port.number).guid.value)
      .set("partitions", mad.port.spec().pkey_table)
      .set("device", pci.device)
      .set("revision", pci.revision)
      .set("local_port", mad.port.number)
      .set("vendor", vendor_oui(spec));
  return MadStatus::kOk;
}

// The bit of a speed among the first three, and among those from FDR to NDR.
std::pair<unsigned, unsigned> speed_bits(Speed speed) {
  const auto index = static_cast<unsigned>(std::min(speed, Speed::kNdr));
  const auto first_extended = static_cast<unsigned>(Speed::kFdr);
  return {1U << std::min(index, 2U), index < first_extended ? 0 : 1U << (index - first_extended)};
}

// The kernel's ib_port_capability_mask2_bits, for a port that can run at `best`.
unsigned cap_mask2(const PortStatus& status, Speed best, bool has_two_lanes) {
  constexpr std::uint32_t kHasMask2 = 0x8000;
  constexpr unsigned kTwoLanes = 0x0010;
  constexpr unsigned kHdr = 0x0020;
  constexpr unsigned kNdr = 0x0400;
  constexpr unsigned kExtendedSpeeds2 = 0x0800;
  constexpr unsigned kXdr = 0x1000;
  if ((status.cap_mask & kHasMask2) == 0) return 0;
  return (has_two_lanes ? kTwoLanes : 0) | (best >= Speed::kHdr ? kHdr : 0) |
         (best >= Speed::kNdr ? kNdr : 0) | (best >= Speed::kXdr ? kExtendedSpeeds2 | kXdr : 0);
}

MadStatus port_info(const MadExchange& mad) {
  const DevicePort port{mad.port.device,
                        mad.modifier % 256 == 0 ? mad.port.number : mad.modifier % 256};
  if (!port.device->spec().has_port(port.number)) return MadStatus::kBadField;
  const PortStatus status = port.status();
  const PortSpec& spec = port.spec();
  const auto [speed, extended] = speed_bits(status.rate.speed);
  const Speed fastest = std::max(spec.rate.speed, status.rate.speed);
  const auto [best, best_extended] = speed_bits(fastest);
  const auto xdr_bit = [](Speed of) { return of == Speed::kXdr ? 2 : 0; };
  const auto up_to = [](unsigned bit) { return bit == 0 ? 0 : 2 * bit - 1; };
  const unsigned widths = 1U | width_code(spec.rate) | width_code(status.rate);
  Encoder<kPortInfoFields>(mad.answer)
      .set("prefix", spec.subnet_prefix)
      .set("lid", status.lid)
      .set("sm_lid", status.sm_lid)
      .set("cap_mask", status.cap_mask)
      .set("local_port", mad.port.number)
      .set("widths_enabled", widths)
      .set("widths", widths)
      .set("width", width_code(status.rate))
      .set("speeds", up_to(best))
      .set("state", status.state)
      .set("phys_state", status.phys_state)
      .set("down_state", PhysState::kPolling)
      .set("lmc", spec.lid_mask_count)
      .set("speed", speed)
      .set("speeds_enabled", up_to(best))
      .set("neighbor_mtu", status.active_mtu)
      .set("sm_sl", spec.sm_sl)
      .set("vl_cap", kVirtualLaneCode)
      .set("mtu_cap", kLargestMtuCode)
      .set("operational_vls", kVirtualLaneCode)
      .set("guid_cap", std::min(spec.gid_table, 255U))
      .set("subnet_timeout", kSubnetTimeout)
      .set("response_time", 16)
      .set("speed_ext2", xdr_bit(status.rate.speed))
      .set("speeds_ext2", xdr_bit(fastest))
      .set("speeds_ext2_enabled", xdr_bit(fastest))
      .set("cap_mask2", cap_mask2(status, fastest, spec.rate.lanes == 2 || status.rate.lanes == 2))
      .set("speed_ext", extended)
      .set("speeds_ext", up_to(best_extended))
      .set("speeds_ext_enabled", up_to(best_extended));
  return MadStatus::kOk;
}

MadStatus pkey_table(const MadExchange& mad) {
  constexpr std::uint32_t kInABlock = 32;
  const std::uint32_t first = mad.modifier % 65536 * kInABlock;
  if (first >= mad.port.spec().pkey_table) return MadStatus::kBadField;
  for (std::uint32_t at = 0; at < kInABlock; ++at)
    Field{"", 0, 16}.write(mad.answer + 2 * at, mad.port.device->pkey(mad.port.number, first + at));
  return MadStatus::kOk;
}

bool has_wide_counters(const CounterSet& set) {
  const auto data = set.find("port_xmit_data");
  return data && set.counters()[*data].bits > 32;
}

MadStatus class_port_info(const MadExchange& mad) {
  constexpr unsigned kWideWithUnicast = 0x0200;
  constexpr unsigned kWide = 0x0400;
  constexpr unsigned kCountsWaits = 0x1000;
  const CounterGroupPtr group = mad.port.device->counters(mad.port.number, "counters");
  if (!group) return MadStatus::kUnsupported;
  const CounterSet& set = group->set();
  const unsigned width = !has_wide_counters(set)            ? 0
                         : set.find("unicast_xmit_packets") ? kWideWithUnicast
                                                            : kWide;
  Encoder<kClassPortInfoFields>(mad.answer)
      .set("base_version", 1)
      .set("class_version", 1)
      .set("cap_mask",
           width | (set.find("port_xmit_wait") ? kCountsWaits : 0) | mad.port.spec().pma_cap_mask)
      .set("response_time", 18);
  return MadStatus::kOk;
}

template <const auto& kCounters>
MadStatus port_counters(const MadExchange& mad) {
  const auto selected = static_cast<PortNumber>(FieldOf<kSelectFields>("port")->read(mad.asked));
  const PortNumber number = selected == 0 ? mad.port.number : selected;
  if (!mad.port.device->spec().has_port(number)) return MadStatus::kBadField;
  const CounterGroupPtr group = mad.port.device->counters(number, "counters");
  if (!group || (kCounters[0].width == 64 && !has_wide_counters(group->set())))
    return MadStatus::kUnsupported;
  const std::uint64_t chosen = FieldOf<kSelectFields>("counters")->read(mad.asked);
  const std::uint64_t resets =
      mad.is_set ? chosen | FieldOf<kSelectFields>("more_counters")->read(mad.asked) << 16 : 0;
  for (std::size_t at = 0; at < std::size(kCounters); ++at) {
    const auto index = group->set().find(kCounters[at].name);
    if (index && (resets >> at & 1) != 0) group->set_value(*index, 0);
  }
  const PciFunction& function = *mad.port.device->function();
  if (mad.is_set)
    function.world().emit({event::PortChanged{function, number, event::CountersReset()}});
  const std::vector<std::uint64_t> values = group->sample();
  Encoder<kSelectFields>(mad.answer).set("port", selected).set("counters", chosen);
  for (const Field& field : kCounters) {
    if (const auto index = group->set().find(field.name))
      field.write(mad.answer, std::min<std::uint64_t>(values[*index], ~0ULL >> (64 - field.width)));
  }
  return MadStatus::kOk;
}

struct MadAttribute {
  std::string_view name;
  unsigned management_class;
  unsigned id;
  MadStatus (*answer)(const MadExchange&);
  bool can_be_set = false;
};

constexpr MadAttribute kMadAttributes[] = {
    {"NodeDescription", kSubnetClass, 0x10, describe_node},
    {"NodeInfo", kSubnetClass, 0x11, node_info},
    {"PortInfo", kSubnetClass, 0x15, port_info},
    {"P_KeyTable", kSubnetClass, 0x16, pkey_table},
    {"ClassPortInfo", kPerformanceClass, 0x01, class_port_info},
    {"PortCounters", kPerformanceClass, 0x12, port_counters<kPortCounters>, true},
    {"PortRcvErrorDetails", kPerformanceClass, 0x15, port_counters<kReceiveErrorDetails>, true},
    {"PortXmitDiscardDetails", kPerformanceClass, 0x16, port_counters<kDiscardDetails>, true},
    {"PortCountersExtended", kPerformanceClass, 0x1d, port_counters<kExtendedCounters>, true},
};

bool answers_to(const DevicePort& port, Lid lid) {
  const unsigned ignored = port.spec().lid_mask_count;
  const Lid own = port.status().lid;
  return is_unicast(own) && is_unicast(lid) && own >> ignored == lid >> ignored;
}

// The host's ports are all on one subnet, and nothing else is.
std::optional<DevicePort> port_at(Host& host, const DevicePort& from, Lid lid, bool is_smp) {
  constexpr Lid kPermissive = 0xffff;
  // Only QP 0 works before a subnet manager has given an InfiniBand port its LID.
  const bool needs_lid = !is_smp && from.transport() == Transport::kInfiniBand;
  if (answers_to(from, lid) || (!needs_lid && (lid == kPermissive || lid == from.status().lid)))
    return from;
  const auto is_on_subnet = [](const DevicePort& port) {
    return port.transport() == Transport::kInfiniBand && port.status().state == PortState::kActive;
  };
  if (!is_on_subnet(from)) return std::nullopt;
  for (const DevicePtr& device : host.inventory().devices()) {
    for (const auto& [number, node] : device->numbers().mad) {
      const DevicePort port{device, number};
      if (is_on_subnet(port) && answers_to(port, lid)) return port;
    }
  }
  return std::nullopt;
}

// A whole MAD, however short the request was.
class MadHeader {
 public:
  explicit MadHeader(std::string_view request) : bytes(request) { bytes.resize(kMadBytes); }

  std::uint32_t operator[](FieldOf<kMadFields> field) const {
    return static_cast<std::uint32_t>(field->read(bytes));
  }
  [[nodiscard]] bool is_directed() const { return (*this)["class"] == kDirectedSubnetClass; }
  // Null for one that no agent here knows.
  [[nodiscard]] const MadAttribute* attribute() const {
    const unsigned management_class = is_directed() ? kSubnetClass : (*this)["class"];
    for (const MadAttribute& row : kMadAttributes) {
      if (row.management_class == management_class && row.id == (*this)["attribute"]) return &row;
    }
    return nullptr;
  }

  std::string bytes;
};

MadStatus serve_mad(const MadAttribute* row, const MadExchange& mad) {
  if (row == nullptr || (mad.is_set && !row->can_be_set) ||
      (row->management_class == kSubnetClass && mad.port.transport() != Transport::kInfiniBand))
    return MadStatus::kUnsupported;
  return row->answer(mad);
}

}  // namespace

std::optional<DevicePort> mad_destination(Host& host, const DevicePort& from, Lid lid,
                                          std::string_view request) {
  const MadHeader field(request);
  if ((field.is_directed() && field["hop_count"] > 0) || (field["method"] & kResponse) != 0)
    return std::nullopt;
  return port_at(host, from, lid, field.is_directed() || field["class"] == kSubnetClass);
}

std::string mad_name(std::string_view request) {
  const MadHeader field(request);
  const MadAttribute* row = field.attribute();
  if (row != nullptr && (field["method"] == kGet || field["method"] == kSet))
    return fmt::format("{} {}", field["method"] == kGet ? "Get" : "Set", row->name);
  return fmt::format("class={:#x} method={:#x} attribute={:#x}", field["class"], field["method"],
                     field["attribute"]);
}

std::optional<std::string> answer_mad(Host& host, const DevicePort& from, Lid lid,
                                      std::string_view request) {
  const MadHeader field(request);
  const auto port = mad_destination(host, from, lid, request);
  if (!port) return std::nullopt;
  std::string reply = field.bytes;
  // The method and the status, and then the payload.
  std::fill_n(reply.begin() + 3, 3, '\0');
  std::fill(reply.begin() + kPayloadByte, reply.end(), '\0');
  MadStatus status = field["base_version"] == 1 ? MadStatus::kUnsupported : MadStatus::kBadVersion;
  if (field["base_version"] == 1 && (field["method"] == kGet || field["method"] == kSet)) {
    status = serve_mad(field.attribute(), {*port, field["method"] == kSet, field["modifier"],
                                           std::string_view(field.bytes).substr(kPayloadByte),
                                           reply.data() + kPayloadByte});
  }
  Encoder<kMadFields>(reply.data())
      .set("method", kResponse | (field["method"] == kSet ? kGet : field["method"]))
      .set("direction", field.is_directed())
      .set("status", status);
  return reply;
}

}  // namespace hcafs::hw
