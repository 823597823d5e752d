#include "hw/fabric/agents.h"
#include "hw/fabric/facts.h"

namespace hcafs::hw {
namespace {

constexpr Field kSelectFields[] = {
    {"port", 8, 8}, {"counters", 16, 16}, {"more_counters", 144, 8}, {"more_extended", 48, 16}};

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
    {"port_xmit_data", 64, 64},
    {"port_rcv_data", 128, 64},
    {"port_xmit_packets", 192, 64},
    {"port_rcv_packets", 256, 64},
    {"unicast_xmit_packets", 320, 64},
    {"unicast_rcv_packets", 384, 64},
    {"multicast_xmit_packets", 448, 64},
    {"multicast_rcv_packets", 512, 64},
    // Where CapabilityMask2 says so, as it does on every remote node.
    {"symbol_error", 576, 64},
    {"link_error_recovery", 640, 64},
    {"link_downed", 704, 64},
    {"port_rcv_errors", 768, 64},
    {"port_rcv_remote_physical_errors", 832, 64},
    {"port_rcv_switch_relay_errors", 896, 64},
    {"port_xmit_discards", 960, 64},
    {"port_xmit_constraint_errors", 1024, 64},
    {"port_rcv_constraint_errors", 1088, 64},
    {"local_link_integrity_errors", 1152, 64},
    {"excessive_buffer_overrun_errors", 1216, 64},
    {"VL15_dropped", 1280, 64},
    {"port_xmit_wait", 1344, 64}};
constexpr std::size_t kExtendedDataCounters = 8;

// The model knows no cause of an error, so one detail stands for the whole of each port counter.
// Those with no name stay 0.
constexpr Field kReceiveErrorDetails[] = {{"port_rcv_errors", 32, 16},
                                          {"", 48, 16},
                                          {"", 64, 16},
                                          {"port_rcv_switch_relay_errors", 80, 16}};
constexpr Field kDiscardDetails[] = {{"port_xmit_discards", 32, 16}};

bool has_wide_counters(const CounterSet& set) {
  const auto data = set.find("port_xmit_data");
  return data && set.counters()[*data].bits > 32;
}

MadStatus class_port_info(const MadExchange& mad) {
  constexpr unsigned kAllPorts = 0x0100;
  constexpr unsigned kWideWithUnicast = 0x0200;
  constexpr unsigned kWide = 0x0400;
  constexpr unsigned kCountsWaits = 0x1000;
  constexpr unsigned kWideErrors = 0x2;
  const CounterGroupPtr group = mad.fabric.counters(mad.place, false);
  if (!group) return MadStatus::kUnsupported;
  const CounterSet& set = group->set();
  const unsigned width = !has_wide_counters(set)            ? 0
                         : set.find("unicast_xmit_packets") ? kWideWithUnicast
                                                            : kWide;
  const DevicePort& own = mad.place.own;
  const unsigned further = own.device                         ? own.spec().pma_cap_mask
                           : is_switch(mad.fabric, mad.place) ? kAllPorts
                                                              : 0;
  Encoder<kClassPortInfoFields>(mad.answer)
      .set("base_version", 1)
      .set("class_version", 1)
      .set("cap_mask", width | (set.find("port_xmit_wait") ? kCountsWaits : 0) | further)
      .set("cap_mask2", own.device ? 0 : kWideErrors)
      .set("response_time", 18);
  return MadStatus::kOk;
}

std::vector<MadTarget> selected_ports(const MadExchange& mad, PortNumber selected) {
  constexpr PortNumber kAll = 255;
  if (selected == 0) return {mad.place};
  const bool is_all = selected == kAll && !mad.place.own.device && is_switch(mad.fabric, mad.place);
  std::vector<MadTarget> ports;
  for (PortNumber number = is_all ? 1 : selected; number <= selected; ++number) {
    auto port = mad.fabric.sibling(mad.place, number);
    if (!port) break;
    ports.push_back(std::move(*port));
  }
  return ports;
}

// A bit for each counter of the attribute.
std::uint64_t counters_to_reset(const MadExchange& mad, bool is_extended) {
  using Select = FieldOf<kSelectFields>;
  if (!mad.is_set) return 0;
  const std::uint64_t first = Select("counters")->read(mad.asked);
  return is_extended
             ? (first & 0xff) | Select("more_extended")->read(mad.asked) << kExtendedDataCounters
             : first | Select("more_counters")->read(mad.asked) << 16;
}

MadStatus read_counters(const MadExchange& mad, std::span<const Field> fields) {
  const bool is_extended = fields.front().width == 64;
  if (is_extended && mad.place.own.device) fields = fields.first(kExtendedDataCounters);
  const auto selected = static_cast<PortNumber>(FieldOf<kSelectFields>("port")->read(mad.asked));
  const std::vector<MadTarget> ports = selected_ports(mad, selected);
  if (ports.empty()) return MadStatus::kBadField;
  const std::uint64_t resets = counters_to_reset(mad, is_extended);
  std::vector<UInt128> sums(fields.size());
  for (const MadTarget& port : ports) {
    const CounterGroupPtr group = mad.fabric.counters(port, mad.is_set);
    if (!group || (is_extended && !has_wide_counters(group->set()))) return MadStatus::kUnsupported;
    const std::vector<std::uint64_t> values = group->sample();
    for (std::size_t at = 0; at < fields.size(); ++at) {
      const auto index = group->set().find(fields[at].name);
      if (index && (resets >> at & 1) != 0) {
        group->set_value(*index, 0);
      } else if (index) {
        sums[at] += values[*index];
      }
    }
    if (!mad.is_set) continue;
    if (port.own.device) {
      port.own.port().emit(event::CountersReset());
    } else {
      mad.fabric.world().emit(
          {event::FarPortChanged{mad.fabric.lids().label(port.end), event::CountersReset()}});
    }
  }
  Encoder<kSelectFields>(mad.answer)
      .set("port", selected)
      .set("counters", FieldOf<kSelectFields>("counters")->read(mad.asked));
  for (std::size_t at = 0; at < fields.size(); ++at) {
    const UInt128 top = ~0ULL >> (64 - fields[at].width);
    fields[at].write(mad.answer, static_cast<std::uint64_t>(std::min(sums[at], top)));
  }
  return MadStatus::kOk;
}

template <const auto& kCounters>
MadStatus port_counters(const MadExchange& mad) {
  return read_counters(mad, kCounters);
}

constexpr MadAttribute kPerformanceAttributes[] = {
    {"ClassPortInfo", 0x01, class_port_info},
    {"PortCounters", 0x12, port_counters<kPortCounters>, true},
    {"PortRcvErrorDetails", 0x15, port_counters<kReceiveErrorDetails>, true},
    {"PortXmitDiscardDetails", 0x16, port_counters<kDiscardDetails>, true},
    {"PortCountersExtended", 0x1d, port_counters<kExtendedCounters>, true},
};

}  // namespace

std::span<const MadAttribute> performance_attributes() { return kPerformanceAttributes; }

}  // namespace hcafs::hw
