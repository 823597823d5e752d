#include "hw/fabric/agents.h"
#include "hw/fabric/facts.h"
#include "hw/host/codes.h"

namespace hcafs::hw {
namespace {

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
                                     {"high_arbitration_cap", 312, 8},
                                     {"low_arbitration_cap", 320, 8},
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

constexpr Field kSwitchInfoFields[] = {{"linear_cap", 0, 16},      {"multicast_cap", 32, 16},
                                       {"linear_top", 48, 16},     {"life_time", 88, 5},
                                       {"partition_cap", 112, 16}, {"enforces", 128, 4},
                                       {"enhanced_port0", 132, 1}, {"multicast_top", 144, 16}};

constexpr Field kManagerInfoFields[] = {
    {"guid", 0, 64}, {"activity", 128, 32}, {"priority", 160, 4}, {"state", 164, 4}};

constexpr Field kVendorPortInfoFields[] = {
    {"speeds", 56, 8}, {"speeds_enabled", 88, 8}, {"speed", 120, 8}};

constexpr unsigned kArbitrationEntries = 8;
constexpr unsigned kVirtualLanes = 4;

// The bit of a speed among the first three, and among those from FDR to NDR.
std::pair<unsigned, unsigned> speed_bits(Speed speed) {
  const auto index = static_cast<unsigned>(std::min(speed, Speed::kNdr));
  const auto first_extended = static_cast<unsigned>(Speed::kFdr);
  return {1U << std::min(index, 2U), index < first_extended ? 0 : 1U << (index - first_extended)};
}

// An adapter takes 0 for the port that it was asked through.
std::optional<MadTarget> asked_port(const MadExchange& mad) {
  const PortNumber number = mad.modifier % 256;
  return number == 0 ? mad.place : mad.fabric.sibling(mad.place, number);
}

void encode_port_info(const MadExchange& mad, const MadTarget& place, char* into) {
  const PortFacts facts = port_facts(mad.fabric, place);
  const PortStatus& status = facts.status;
  const auto [speed, extended] = speed_bits(status.rate.speed);
  const Speed fastest = std::max(facts.best.speed, status.rate.speed);
  const auto [best, best_extended] = speed_bits(fastest);
  const auto xdr_bit = [](Speed of) { return of == Speed::kXdr ? 1 : 0; };
  const auto up_to = [](unsigned bit) { return bit == 0 ? 0 : 2 * bit - 1; };
  const unsigned widths = 1U | width_code(facts.best) | width_code(status.rate);
  Encoder<kPortInfoFields>(into)
      .set("prefix", facts.subnet_prefix)
      .set("lid", status.lid)
      .set("sm_lid", status.sm_lid)
      .set("cap_mask", status.cap_mask)
      .set("local_port", mad.arrival)
      .set("widths_enabled", widths)
      .set("widths", widths)
      .set("width", width_code(status.rate))
      .set("speeds", up_to(best))
      .set("state", status.state)
      .set("phys_state", status.phys_state)
      .set("down_state", PhysState::kPolling)
      .set("lmc", facts.lmc)
      .set("speed", speed)
      .set("speeds_enabled", up_to(best))
      .set("neighbor_mtu", status.active_mtu)
      .set("sm_sl", facts.sm_sl)
      .set("vl_cap", kVirtualLaneCode)
      .set("high_arbitration_cap", kArbitrationEntries)
      .set("low_arbitration_cap", kArbitrationEntries)
      .set("mtu_cap", kLargestMtuCode)
      .set("operational_vls", kVirtualLaneCode)
      .set("guid_cap", std::min(facts.gid_table, 255U))
      .set("subnet_timeout", kSubnetTimeout)
      .set("response_time", 16)
      .set("speed_ext2", xdr_bit(status.rate.speed))
      .set("speeds_ext2", xdr_bit(fastest))
      .set("speeds_ext2_enabled", xdr_bit(fastest))
      .set("cap_mask2", cap_mask2(status.cap_mask, status.rate, facts.best))
      .set("speed_ext", extended)
      .set("speeds_ext", up_to(best_extended))
      .set("speeds_ext_enabled", up_to(best_extended));
}

// Only the state can be set: the rest must be as it is, or say "no change".
MadStatus set_port_info(const MadExchange& mad, const MadTarget& place) {
  std::string now(64, '\0');
  encode_port_info(mad, place, now.data());
  using PortField = FieldOf<kPortInfoFields>;
  for (const PortField field : {PortField("lid"), PortField("sm_lid"), PortField("widths_enabled"),
                                PortField("speeds_enabled"), PortField("speeds_ext_enabled")}) {
    const std::uint64_t asked = field->read(mad.asked);
    // ibportstate makes up LIDs for a port that has none.
    if (field->width == 16 && !is_unicast(static_cast<Lid>(field->read(now)))) continue;
    if (asked != 0 && asked != field->read(now) && asked != (1U << field->width) - 1)
      return MadStatus::kBadField;
  }
  const auto state = static_cast<PortState>(PortField("state")->read(mad.asked));
  const auto physical = static_cast<PhysState>(PortField("phys_state")->read(mad.asked));
  if (state == PortState::kNop && physical == PhysState()) return MadStatus::kOk;
  if (state > PortState::kDown || physical > PhysState::kDisabled ||
      (is_switch(mad.fabric, mad.place) && place == mad.place))
    return MadStatus::kBadField;
  CableEnd& end = mad.fabric.cable_end(place);
  if (physical == PhysState::kDisabled) {
    end.set_link(LinkState::kDisabled);
  } else if (end.is_disabled()) {
    end.set_link(end.cable().goal());
  } else {
    end.cable().retrain();
  }
  return MadStatus::kOk;
}

// Mellanox's, which alone tells FDR10 from QDR.
MadStatus vendor_port_info(const MadExchange& mad) {
  const auto place = asked_port(mad);
  if (!place) return MadStatus::kBadField;
  const PortFacts facts = port_facts(mad.fabric, *place);
  const bool can = std::max(facts.best.speed, facts.status.rate.speed) >= Speed::kFdr10;
  Encoder<kVendorPortInfoFields>(mad.answer)
      .set("speeds", can)
      .set("speeds_enabled", can)
      .set("speed", facts.status.rate.speed == Speed::kFdr10);
  return MadStatus::kOk;
}

MadStatus pkey_table(const MadExchange& mad) {
  constexpr std::uint32_t kInABlock = 32;
  const std::uint32_t first = mad.modifier % 65536 * kInABlock;
  if (first >= node_facts(mad.fabric, mad.place).partitions) return MadStatus::kBadField;
  const DevicePort& own = mad.place.own;
  for (std::uint32_t at = 0; at < kInABlock; ++at) {
    const std::uint16_t elsewhere = first + at == 0 ? 0xffff : 0;
    Field{"", 0, 16}.write(mad.answer + 2 * at,
                           own.device ? own.device->pkey(own.number, first + at) : elsewhere);
  }
  return MadStatus::kOk;
}

MadStatus guid_info(const MadExchange& mad) {
  const PortFacts facts = port_facts(mad.fabric, mad.place);
  if (mad.modifier >= (facts.gid_table + 7) / 8) return MadStatus::kBadField;
  if (mad.modifier == 0) Field{"", 0, 64}.write(mad.answer, facts.guid.value);
  return MadStatus::kOk;
}

MadStatus service_level_table(const MadExchange& mad) {
  for (std::uint16_t level = 0; level < 16; ++level)
    Field{"", static_cast<std::uint16_t>(4 * level), 4}.write(mad.answer, level % kVirtualLanes);
  return MadStatus::kOk;
}

MadStatus arbitration_table(const MadExchange& mad) {
  const bool is_low_priority = mad.modifier >> 16 == 1;
  for (unsigned entry = 0; entry < kArbitrationEntries; ++entry) {
    mad.answer[2 * entry] = static_cast<char>(entry % kVirtualLanes);
    mad.answer[2 * entry + 1] = is_low_priority && entry < kVirtualLanes ? 4 : 0;
  }
  return MadStatus::kOk;
}

MadStatus forwarding_table(const MadExchange& mad) {
  constexpr unsigned kInABlock = 64;
  if (!is_switch(mad.fabric, mad.place) || !mad.place.end) return MadStatus::kUnsupported;
  if (mad.modifier > kLastUnicastLid / kInABlock) return MadStatus::kBadField;
  for (unsigned at = 0; at < kInABlock; ++at) {
    const auto lid = static_cast<Lid>(mad.modifier * kInABlock + at);
    const auto to = mad.fabric.lids().find(lid);
    const auto port = to && to->end && mad.fabric.link(to->end) > LinkState::kDown
                          ? mad.fabric.routes().exit_port(mad.place.end.node, to->end, lid)
                          : std::nullopt;
    mad.answer[at] = static_cast<char>(port.value_or(0xff));
  }
  return MadStatus::kOk;
}

// No port joins a multicast group.
MadStatus multicast_table(const MadExchange& mad) {
  return is_switch(mad.fabric, mad.place) ? MadStatus::kOk : MadStatus::kUnsupported;
}

constexpr MadAttribute kSubnetAttributes[] = {{"NodeDescription", 0x10, describe_node},
                                              {"NodeInfo", 0x11, node_info},
                                              {"SwitchInfo", 0x12, switch_info},
                                              {"GUIDInfo", 0x14, guid_info},
                                              {"PortInfo", 0x15, port_info, true},
                                              {"P_KeyTable", 0x16, pkey_table},
                                              {"SLtoVLMappingTable", 0x17, service_level_table},
                                              {"VLArbitrationTable", 0x18, arbitration_table},
                                              {"LinearForwardingTable", 0x19, forwarding_table},
                                              {"MulticastForwardingTable", 0x1b, multicast_table},
                                              {"SMInfo", 0x20, manager_info},
                                              {"MlnxExtPortInfo", 0xff90, vendor_port_info}};

}  // namespace

std::span<const MadAttribute> subnet_attributes() { return kSubnetAttributes; }

MadStatus describe_node(const MadExchange& mad) {
  node_facts(mad.fabric, mad.place).description.copy(mad.answer, 64);
  return MadStatus::kOk;
}

MadStatus node_info(const MadExchange& mad) {
  const NodeFacts node = node_facts(mad.fabric, mad.place);
  Encoder<kNodeInfoFields>(mad.answer)
      .set("base_version", 1)
      .set("class_version", 1)
      .set("node_type", node.type)
      .set("ports", node.ports)
      .set("sys_image_guid", node.sys_image_guid.value)
      .set("node_guid", node.guid.value)
      .set("port_guid", port_facts(mad.fabric, mad.place).guid.value)
      .set("partitions", node.partitions)
      .set("device", node.device)
      .set("revision", node.revision)
      .set("local_port", mad.arrival)
      .set("vendor", node.vendor);
  return MadStatus::kOk;
}

MadStatus port_info(const MadExchange& mad) {
  const auto place = asked_port(mad);
  if (!place) return MadStatus::kBadField;
  const MadStatus status = mad.is_set ? set_port_info(mad, *place) : MadStatus::kOk;
  encode_port_info(mad, *place, mad.answer);
  return status;
}

MadStatus switch_info(const MadExchange& mad) {
  if (!is_switch(mad.fabric, mad.place)) return MadStatus::kUnsupported;
  Encoder<kSwitchInfoFields>(mad.answer)
      .set("linear_cap", kLastUnicastLid + 1)
      .set("multicast_cap", 0x3fff)
      .set("linear_top", mad.fabric.lids().highest())
      .set("life_time", 18)
      .set("partition_cap", 8)
      .set("enforces", 0xf)
      .set("enhanced_port0", !mad.place.end || mad.fabric.node(mad.place.end).has_enhanced_port0)
      .set("multicast_top", kLastUnicastLid + 1);
  return MadStatus::kOk;
}

MadStatus manager_info(const MadExchange& mad) {
  constexpr unsigned kMaster = 3;
  if (!mad.fabric.manager_of(mad.place).runs_at(mad.place)) return MadStatus::kUnsupported;
  Encoder<kManagerInfoFields>(mad.answer)
      .set("guid", port_facts(mad.fabric, mad.place).guid.value)
      .set("activity", mad.fabric.manager_of(mad.place).count_activity())
      .set("priority", 15)
      .set("state", kMaster);
  return MadStatus::kOk;
}

}  // namespace hcafs::hw
