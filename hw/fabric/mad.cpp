#include "hw/fabric/mad.h"

#include "hw/fabric/agents.h"
#include "hw/fabric/facts.h"

namespace hcafs::hw {
namespace {

constexpr unsigned kSubnetClass = 0x01;
constexpr unsigned kDirectedSubnetClass = 0x81;
constexpr unsigned kAdministrationClass = 0x03;
constexpr unsigned kPerformanceClass = 0x04;
constexpr unsigned kPingClass = 0x32;
constexpr unsigned kGet = 0x01;
constexpr unsigned kSet = 0x02;
constexpr unsigned kGetTable = 0x12;
constexpr unsigned kResponse = 0x80;
constexpr std::size_t kPayloadByte = 64;
// Of a directed route. Each has the port of hop N at index N.
constexpr std::size_t kPathByte = 128;
constexpr std::size_t kReturnPathByte = 192;
constexpr unsigned kMostHops = 63;
constexpr Lid kPermissiveLid = 0xffff;

constexpr Field kMadFields[] = {
    {"base_version", 0, 8}, {"class", 8, 8},       {"method", 24, 8},
    {"direction", 32, 1},   {"status", 33, 15},    {"hop_count", 56, 8},
    {"attribute", 128, 16}, {"modifier", 160, 32}, {"source_lid", 256, 16}};

// A whole MAD, however short the request was.
class MadHeader {
 public:
  explicit MadHeader(std::string_view request) : bytes(request) { bytes.resize(kMadBytes); }

  std::uint32_t operator[](FieldOf<kMadFields> field) const {
    return static_cast<std::uint32_t>(field->read(bytes));
  }
  [[nodiscard]] bool is_directed() const { return (*this)["class"] == kDirectedSubnetClass; }
  [[nodiscard]] bool is_smp() const { return is_directed() || (*this)["class"] == kSubnetClass; }
  // Null for one that neither the subnet agent nor the performance agent knows.
  [[nodiscard]] const MadAttribute* attribute() const {
    if (!is_smp() && (*this)["class"] != kPerformanceClass) return nullptr;
    for (const MadAttribute& row : is_smp() ? subnet_attributes() : performance_attributes()) {
      if (row.id == (*this)["attribute"]) return &row;
    }
    return nullptr;
  }

  std::string bytes;
};

std::optional<MadArrival> route_by_lid(Fabric& fabric, const MadTarget& from, Lid lid,
                                       bool is_smp) {
  const Lid own = from.own.status().lid;
  const unsigned ignored = from.own.spec().lid_mask_count;
  // Only QP 0 works before a subnet manager has given an InfiniBand port its LID.
  const bool needs_lid = !is_smp && from.own.transport() == Transport::kInfiniBand;
  if ((is_unicast(own) && is_unicast(lid) && own >> ignored == lid >> ignored) ||
      (!needs_lid && (lid == kPermissiveLid || lid == own)))
    return MadArrival{from, from.own.number};
  const auto to = fabric.lids().find(lid);
  if (!to || !fabric.reaches(from, *to, is_smp ? LinkState::kInit : LinkState::kUp))
    return std::nullopt;
  MadArrival arrival{*to, to->own.device ? to->own.number : to->end.port};
  if (is_smp && from.end && to->end && is_switch(fabric, *to)) {
    const std::vector<PortRef> path = fabric.routes().path(from.end, to->end, lid);
    arrival.port = (path.empty() ? fabric.wiring().port(from.end).peer : path.back()).port;
  }
  return arrival;
}

std::optional<MadArrival> follow_path(Fabric& fabric, const MadTarget& start,
                                      std::string_view path) {
  MadArrival arrival;
  PortRef at = start.end;
  for (const char hop : path) {
    if (!at) return std::nullopt;
    const PortRef exit{at.node, static_cast<unsigned char>(hop)};
    // An adapter sends by its own port, and passes nothing on.
    const bool can_leave = fabric.node(at).is_switch()
                               ? exit.port != 0 && exit.port <= fabric.node(at).last_port()
                               : exit == at && arrival.way_back.empty();
    if (!can_leave || fabric.link(exit) <= LinkState::kDown) return std::nullopt;
    at = fabric.wiring().port(exit).peer;
    arrival.way_back += static_cast<char>(at.port);
  }
  arrival.place = fabric.target_of(fabric.wiring().addressed(at));
  arrival.port = at.port;
  if (fabric.node(at).adapter && !arrival.place.own.device) return std::nullopt;
  return arrival;
}

std::optional<MadArrival> find_arrival(Fabric& fabric, const DevicePort& from, Lid lid,
                                       const MadHeader& field, unsigned hops) {
  auto arrival = route_by_lid(fabric, fabric.target_of(from), lid, field.is_smp());
  if (!arrival || hops == 0) return arrival;
  return follow_path(fabric, arrival->place,
                     std::string_view(field.bytes).substr(kPathByte + 1, hops));
}

// A switch knows the state and the rate of its link to a host that has not been built. Only the
// host has the counters, and can follow a change.
void wake_hosts_behind(Fabric& fabric, std::uint32_t node, const MadHeader& field) {
  constexpr PortNumber kAllPorts = 255;
  const bool is_about_counters = field["class"] == kPerformanceClass;
  if (!is_about_counters && field["method"] != kSet) return;
  const PortNumber asked = is_about_counters
                               ? static_cast<unsigned char>(field.bytes[kPayloadByte + 1])
                               : field["modifier"] % 256;
  for (PortRef end{node, asked == kAllPorts ? 1 : asked};
       end.port <= std::min(asked, fabric.node(end).last_port()); ++end.port)
    fabric.wake(fabric.wiring().port(end).peer);
}

// As if `ibping -S` ran on each node. It gives the host's name, and its domain.
MadStatus answer_ping(Fabric& fabric, const MadTarget& place, std::string& reply) {
  constexpr std::size_t kVendorDataByte = 40;
  const std::string description = node_facts(fabric, place).description;
  std::fill(reply.begin() + kVendorDataByte, reply.end(), '\0');
  const std::string name = description.substr(0, description.find(' ')) + ".(none)";
  name.copy(reply.data() + kVendorDataByte, kMadBytes - kVendorDataByte - 1);
  return MadStatus::kOk;
}

MadStatus serve_mad(Fabric& fabric, const MadArrival& arrival, const MadHeader& field,
                    std::string& reply) {
  const unsigned method = field["method"];
  const MadTarget& place = arrival.place;
  if (field["base_version"] != 1) return MadStatus::kBadVersion;
  if (field["class"] == kPingClass && method == kGet &&
      (!place.own.device || place.own.transport() == Transport::kInfiniBand))
    return answer_ping(fabric, place, reply);
  const MadAttribute* row = field.attribute();
  if (row == nullptr || (method != kGet && (method != kSet || !row->can_be_set)) ||
      (field.is_smp() && place.own.device && place.own.transport() != Transport::kInfiniBand))
    return MadStatus::kUnsupported;
  return row->answer({fabric, place, arrival.port, method == kSet, field["modifier"],
                      std::string_view(field.bytes).substr(kPayloadByte),
                      reply.data() + kPayloadByte});
}

// Sets the method and the status in the common header of `reply`.
std::string as_response(std::string reply, const MadHeader& request, MadStatus status) {
  std::fill_n(reply.begin() + 3, 3, '\0');
  Encoder<kMadFields>(reply.data())
      .set("method", kResponse | (request["method"] == kSet ? kGet : request["method"]))
      .set("direction", request.is_directed())
      .set("status", status);
  return reply;
}

}  // namespace

std::optional<MadArrival> route_mad(Fabric& fabric, const DevicePort& from, Lid lid,
                                    std::string_view request) {
  const MadHeader field(request);
  const unsigned hops = field.is_directed() ? field["hop_count"] : 0;
  if ((field["method"] & kResponse) != 0 || hops > kMostHops) return std::nullopt;
  // A combined route goes by LID first.
  if (hops > 0 && field["source_lid"] == kPermissiveLid) lid = kPermissiveLid;
  auto arrival = find_arrival(fabric, from, lid, field, hops);
  if (!arrival || !arrival->place.end) return arrival;
  if (fabric.wake(arrival->place.end)) return find_arrival(fabric, from, lid, field, hops);
  if (fabric.node(arrival->place.end).is_switch())
    wake_hosts_behind(fabric, arrival->place.end.node, field);
  return arrival;
}

std::string mad_name(std::string_view request) {
  static constexpr Word<unsigned> kMethods[] = {
      {"Get", kGet}, {"Set", kSet}, {"GetTable", kGetTable}};
  const MadHeader field(request);
  const MadAttribute* row = field.attribute();
  const std::string_view method = word_for(kMethods, field["method"]);
  const std::string_view name = row != nullptr ? row->name
                                : field["class"] == kAdministrationClass
                                    ? record_name(field["attribute"])
                                    : "";
  if (!method.empty() && !name.empty()) return fmt::format("{} {}", method, name);
  return fmt::format("class={:#x} method={:#x} attribute={:#x}", field["class"], field["method"],
                     field["attribute"]);
}

MadAnswer answer_mad(Fabric& fabric, const MadArrival& arrival, std::string_view request) {
  const MadHeader field(request);
  const unsigned method = field["method"];
  if (field["base_version"] == 1 && field["class"] == kAdministrationClass &&
      (method == kGet || method == kGetTable) &&
      fabric.manager_of(arrival.place).runs_at(arrival.place)) {
    return [field, reply = field.bytes,
            work = administer(fabric, arrival.place, field["attribute"], method == kGetTable)](
               RealTime deadline) mutable -> std::optional<std::string> {
      const auto status = work(reply, deadline);
      if (!status) return std::nullopt;
      return as_response(std::move(reply), field, *status);
    };
  }
  std::string reply = field.bytes;
  std::fill(reply.begin() + kPayloadByte,
            field.is_directed() ? reply.begin() + kPathByte : reply.end(), '\0');
  arrival.way_back.copy(reply.data() + kReturnPathByte + 1, kMostHops);
  const MadStatus status = serve_mad(fabric, arrival, field, reply);
  return [whole = as_response(std::move(reply), field, status)](RealTime) { return whole; };
}

std::string refuse_table(std::string_view table) {
  const MadHeader header(table.substr(0, kMadHeaderBytes));
  return as_response(header.bytes, header, MadStatus::kNoResources);
}

}  // namespace hcafs::hw
