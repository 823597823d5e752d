#include "hw/fabric/agents.h"
#include "hw/fabric/facts.h"
#include "hw/host/codes.h"

namespace hcafs::hw {
namespace {

constexpr std::size_t kRecordsByte = 56;
// A table of all paths grows with the square of the fabric.
constexpr std::size_t kMostTableBytes = 32 << 20;

// The RMPP header and the SA header.
constexpr Field kTableFields[] = {
    {"version", 192, 8}, {"type", 200, 8},          {"flags", 213, 3}, {"segment", 224, 32},
    {"length", 256, 32}, {"record_words", 352, 16}, {"mask", 384, 64}};

// The fields of each record stand in the order of the bits of a query's component mask.
constexpr Field kNodeRecord[] = {{"lid", 0, 16},
                                 {"", 16, 16},
                                 {"base_version", 32, 8},
                                 {"class_version", 40, 8},
                                 {"type", 48, 8},
                                 {"ports", 56, 8},
                                 {"sys_image_guid", 64, 64},
                                 {"node_guid", 128, 64},
                                 {"port_guid", 192, 64},
                                 {"partitions", 256, 16},
                                 {"device", 272, 16},
                                 {"revision", 288, 32},
                                 {"local_port", 320, 8},
                                 {"vendor", 328, 24},
                                 {"description", 352, 512}};
constexpr Field kPortRecord[] = {{"lid", 0, 16},      {"port", 16, 8},      {"", 24, 0},
                                 {"m_key", 32, 64},   {"prefix", 96, 64},   {"base_lid", 160, 16},
                                 {"sm_lid", 176, 16}, {"cap_mask", 192, 32}};
constexpr Field kLinkRecord[] = {
    {"lid", 0, 16}, {"port", 16, 8}, {"to_port", 24, 8}, {"to_lid", 32, 16}};
constexpr Field kLidRecord[] = {{"lid", 0, 16}};

constexpr Field kPathFields[] = {
    {"to_prefix", 64, 64}, {"to_guid", 128, 64}, {"prefix", 192, 64},    {"guid", 256, 64},
    {"to_lid", 320, 16},   {"lid", 336, 16},     {"reversible", 392, 1}, {"pkey", 400, 16},
    {"sl", 428, 4},        {"mtu", 432, 8},      {"rate", 440, 8},       {"life_time", 448, 8}};
constexpr Field kGroupFields[] = {{"prefix", 0, 64}, {"group", 64, 64}, {"q_key", 256, 32},
                                  {"lid", 288, 16},  {"mtu", 304, 8},   {"pkey", 320, 16},
                                  {"rate", 336, 8},  {"scope", 384, 4}};
// The selector in the top bits of an MTU, a rate or a lifetime.
constexpr unsigned kExactly = 0x80;

// A query, and the records that have matched it so far.
class Table {
 public:
  Table(Fabric& asked_fabric, Place asked_manager, std::string_view datagram,
        std::size_t record_bytes, std::span<const Field> fields)
      : fabric(asked_fabric),
        manager(std::move(asked_manager)),
        mask(FieldOf<kTableFields>("mask")->read(datagram)),
        wanted(datagram.substr(kRecordsByte)),
        record_bytes_(record_bytes),
        fields_(fields) {}

  // `write` fills in a zeroed record, which stays if it matches.
  template <typename Write>
  void offer(Write write) {
    if (is_full()) return;
    std::string record(record_bytes_, '\0');
    write(record.data());
    for (std::size_t bit = 0; bit < fields_.size(); ++bit) {
      if ((mask >> bit & 1) != 0 && !matches(fields_[bit], record)) return;
    }
    records += record;
  }
  [[nodiscard]] bool is_full() const { return records.size() > kMostTableBytes; }

  // The ports with a LID that the subnet manager reaches, virtual functions aside.
  [[nodiscard]] std::vector<Place> end_ports(std::optional<Lid> only = std::nullopt) const {
    std::vector<Place> all;
    for (End end{0}; end.node < fabric.wiring().nodes.size(); ++end.node) {
      const FabricNode& node = fabric.node(end);
      for (end.port = node.is_switch() ? 0 : 1;
           !node.is_placeholder && end.port <= (node.is_switch() ? 0 : node.last_port());
           ++end.port) {
        const Lid lid = fabric.lid(end);
        if (end.port > kMaxNodePorts || !is_unicast(lid) || (only && lid != *only)) continue;
        if (Place place = fabric.place_of(end); knows(place)) all.push_back(std::move(place));
      }
    }
    return all;
  }
  // Less those that the query's first field, a LID, rules out.
  [[nodiscard]] std::vector<Place> asked_ports() const {
    return (mask & 1) != 0 ? end_ports(static_cast<Lid>(kLidRecord[0].read(wanted))) : end_ports();
  }
  [[nodiscard]] bool knows(const Place& place) const {
    return place == manager || fabric.reaches(manager, place, LinkState::kInit);
  }
  // For an agent's answer that is a part of a record.
  [[nodiscard]] MadExchange asking(const Place& place, char* into, PortNumber port = 0) const {
    return {fabric, place, place.end.port, false, port, {}, into};
  }

  Fabric& fabric;
  const Place manager;
  const std::uint64_t mask;
  const std::string wanted;
  std::string records;

 private:
  [[nodiscard]] bool matches(const Field& field, std::string_view record) const {
    if (field.name == "cap_mask") return (field.read(wanted) & ~field.read(record)) == 0;
    return field.bytes_in(record) == field.bytes_in(wanted);
  }

  std::size_t record_bytes_;
  std::span<const Field> fields_;
};

void node_records(Table& table) {
  for (const Place& place : table.asked_ports()) {
    table.offer([&](char* record) {
      Encoder<kNodeRecord>(record).set("lid", table.fabric.lid(place.end));
      node_info(table.asking(place, record + 4));
      describe_node(table.asking(place, record + 44));
    });
  }
}

// A switch stands for all its ports.
std::pair<PortNumber, PortNumber> ports_behind(const Fabric& fabric, const Place& place) {
  const FabricNode& node = fabric.node(place.end);
  return {place.end.port,
          node.is_switch() ? std::min(node.last_port(), kMaxNodePorts) : place.end.port};
}

void port_records(Table& table) {
  for (const Place& place : table.asked_ports()) {
    const auto [first, last] = ports_behind(table.fabric, place);
    for (PortNumber port = first; port <= last; ++port) {
      table.offer([&, number = port](char* record) {
        Encoder<kPortRecord> fields(record);
        fields.set("lid", table.fabric.lid(place.end)).set("port", number);
        port_info(table.asking(place, record + 4, number));
        if (place == table.manager && number == place.end.port)
          fields.set("cap_mask", kRunsSubnetManager);
      });
    }
  }
}

void link_records(Table& table) {
  for (const Place& place : table.asked_ports()) {
    const auto [first, last] = ports_behind(table.fabric, place);
    for (End end{place.end.node, std::max(first, 1U)}; end.port <= last; ++end.port) {
      if (table.fabric.link(end) <= LinkState::kDown) continue;
      const End peer = table.fabric.wiring().port(end).peer;
      table.offer([&](char* record) {
        Encoder<kLinkRecord>(record)
            .set("lid", table.fabric.lid(end))
            .set("port", end.port)
            .set("to_port", peer.port)
            .set("to_lid", table.fabric.lid(peer));
      });
    }
  }
}

void switch_records(Table& table) {
  for (const Place& place : table.asked_ports()) {
    if (!is_switch(table.fabric, place)) continue;
    table.offer([&](char* record) {
      Encoder<kLidRecord>(record).set("lid", table.fabric.lid(place.end));
      switch_info(table.asking(place, record + 4));
    });
  }
}

void manager_records(Table& table) {
  table.offer([&](char* record) {
    Encoder<kLidRecord>(record).set("lid", port_facts(table.fabric, table.manager).status.lid);
    manager_info(table.asking(table.manager, record + 4));
  });
}

// IPoIB's broadcast group, which a subnet manager makes by itself.
void group_records(Table& table) {
  table.offer([](char* record) {
    Encoder<kGroupFields>(record)
        .set("prefix", 0xff12401bffff0000)
        .set("group", 0xffffffff)
        .set("q_key", 0xb1b)
        .set("lid", kLastUnicastLid + 1)
        .set("mtu", kExactly | 4)
        .set("pkey", 0xffff)
        .set("rate", kExactly | 3)
        .set("scope", 2);
  });
}

void no_records(Table& /*table*/) {}

// enum ib_rate: the fastest that is no faster than the link.
unsigned rate_code(std::uint64_t bits_per_second) {
  constexpr std::uint64_t kMegabits[] = {2'500,   10'000,  30'000,  5'000,   20'000,   40'000,
                                         60'000,  80'000,  120'000, 14'000,  56'000,   112'000,
                                         168'000, 25'000,  100'000, 200'000, 300'000,  28'000,
                                         50'000,  400'000, 600'000, 800'000, 1'200'000};
  unsigned best = 0;
  for (unsigned at = 0; at < std::size(kMegabits); ++at) {
    if (kMegabits[at] * kMillion <= bits_per_second && kMegabits[at] > kMegabits[best]) best = at;
  }
  return best + 2;
}

// The ports that a path query names at one end, by GID or by LID; else all.
std::vector<std::pair<Place, PortFacts>> path_ends(const Table& table, bool by_gid, Guid guid,
                                                   bool by_lid, Lid lid) {
  std::vector<Place> places;
  if (by_lid) {
    if (const auto found = table.fabric.find(lid); found && table.knows(*found)) places = {*found};
  } else {
    places = table.end_ports();
    for (const DevicePtr& device : table.fabric.host().inventory().devices()) {
      for (const auto& [number, node] : device->numbers().mad) {
        const Place place = table.fabric.place_of(DevicePort{device, number});
        if (device->function()->followed(number).first && place.end && table.knows(place))
          places.push_back(place);
      }
    }
  }
  std::vector<std::pair<Place, PortFacts>> ends;
  for (const Place& place : places) {
    if (!place.end) continue;
    if (by_gid && !place.own.device && table.fabric.wiring().port(place.end).guid != guid) continue;
    PortFacts facts = port_facts(table.fabric, place);
    if (by_lid) facts.status.lid = lid;
    if (!by_gid || facts.guid == guid) ends.emplace_back(place, facts);
  }
  return ends;
}

// Other nodes are in the default partition alone.
bool is_member(const Place& place, std::uint64_t pkey) {
  const DevicePort& own = place.own;
  if (!own.device) return (pkey | kFullMember) == 0xffff;
  for (std::uint32_t slot = 0; slot < own.spec().pkey_table; ++slot) {
    if (const std::uint16_t key = own.device->pkey(own.number, slot);
        key != 0 && (key | kFullMember) == (pkey | kFullMember))
      return true;
  }
  return false;
}

void path_records(Table& table) {
  const auto has = [&](unsigned bit) { return (table.mask >> bit & 1) != 0; };
  const auto asked = [&](FieldOf<kPathFields> field) { return field->read(table.wanted); };
  const auto sources =
      path_ends(table, has(3), {asked("guid")}, has(5), static_cast<Lid>(asked("lid")));
  const auto targets =
      path_ends(table, has(2), {asked("to_guid")}, has(4), static_cast<Lid>(asked("to_lid")));
  const std::uint64_t pkey = has(13) ? asked("pkey") : 0xffff;
  for (const auto& from : sources) {
    for (const auto& to : targets) {
      if (table.is_full()) return;
      if (from.first != to.first && !table.fabric.reaches(from.first, to.first, LinkState::kUp))
        continue;
      if (has(13) && !(is_member(from.first, pkey) && is_member(to.first, pkey))) continue;
      std::uint64_t rate = std::min(from.second.status.rate.bits_per_second(),
                                    to.second.status.rate.bits_per_second());
      // Following each route of a whole table would take a search for each.
      if (sources.size() * targets.size() == 1) {
        for (const End hop :
             table.fabric.routes().path(from.first.end, to.first.end, to.second.status.lid))
          rate = std::min(rate, table.fabric.rate(hop).bits_per_second());
      }
      table.offer([&](char* record) {
        Encoder<kPathFields>(record)
            .set("to_prefix", to.second.subnet_prefix)
            .set("to_guid", to.second.guid.value)
            .set("prefix", from.second.subnet_prefix)
            .set("guid", from.second.guid.value)
            .set("to_lid", to.second.status.lid)
            .set("lid", from.second.status.lid)
            .set("reversible", 1)
            .set("pkey", pkey)
            .set("sl", has(15) ? asked("sl") : 0)
            .set("mtu",
                 kExactly | std::min(from.second.status.active_mtu, to.second.status.active_mtu))
            .set("rate", kExactly | rate_code(rate))
            .set("life_time", kExactly | kSubnetTimeout);
      });
    }
  }
}

struct RecordKind {
  std::string_view name;
  unsigned attribute;
  std::size_t bytes;
  void (*collect)(Table&);
  std::span<const Field> fields;
};

constexpr RecordKind kRecordKinds[] = {{"NodeRecord", 0x11, 112, node_records, kNodeRecord},
                                       {"PortInfoRecord", 0x12, 72, port_records, kPortRecord},
                                       {"SwitchInfoRecord", 0x14, 24, switch_records, kLidRecord},
                                       {"MulticastForwardingTableRecord", 0x17, 72, no_records},
                                       {"SMInfoRecord", 0x18, 32, manager_records, kLidRecord},
                                       {"LinkRecord", 0x20, 8, link_records, kLinkRecord},
                                       {"ServiceRecord", 0x31, 176, no_records},
                                       {"PathRecord", 0x35, 64, path_records},
                                       {"MCMemberRecord", 0x38, 56, group_records},
                                       {"InformInfoRecord", 0xf3, 64, no_records}};

const RecordKind* record_kind(unsigned attribute) {
  for (const RecordKind& kind : kRecordKinds) {
    if (kind.attribute == attribute) return &kind;
  }
  return nullptr;
}

}  // namespace

std::string_view record_name(unsigned attribute) {
  const RecordKind* kind = record_kind(attribute);
  return kind != nullptr ? kind->name : attribute == 1 ? "ClassPortInfo" : "";
}

MadStatus administer(Fabric& fabric, const Place& manager, unsigned attribute, bool wants_table,
                     std::string& datagram) {
  constexpr std::size_t kCommonHeaderBytes = 24;
  constexpr unsigned kActiveFirstAndLast = 7;
  const std::string request = datagram;
  std::fill(datagram.begin() + kCommonHeaderBytes, datagram.end(), '\0');
  if (attribute == 1 && !wants_table) {
    Encoder<kClassPortInfoFields>(datagram.data() + kRecordsByte)
        .set("base_version", 1)
        .set("class_version", 2)
        .set("cap_mask", 0x2602)
        .set("response_time", 16);
    return MadStatus::kOk;
  }
  const RecordKind* kind = record_kind(attribute);
  if (kind == nullptr) return MadStatus::kUnsupported;
  Table table(fabric, manager, request, kind->bytes, kind->fields);
  kind->collect(table);
  if (table.is_full()) return MadStatus::kNoResources;
  if (!wants_table && table.records.size() != kind->bytes)
    return table.records.empty() ? MadStatus::kNoRecords : MadStatus::kTooManyRecords;
  datagram.replace(kRecordsByte, wants_table ? std::string::npos : kind->bytes, table.records);
  Encoder<kTableFields> header(datagram.data());
  header.set("mask", table.mask).set("record_words", table.records.empty() ? 0 : kind->bytes / 8);
  if (wants_table) {
    header.set("version", 1)
        .set("type", 1)
        .set("flags", kActiveFirstAndLast)
        .set("segment", 1)
        .set("length", table.records.size() + 20);
  }
  return MadStatus::kOk;
}

}  // namespace hcafs::hw
