#include "hw/fabric/agents.h"
#include "hw/fabric/facts.h"
#include "hw/fabric/mad.h"
#include "hw/fabric/selectors.h"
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
// The same record, as a query's component mask numbers it. The MTU and the rate have selectors.
constexpr Field kGroupRecord[] = {{"mgid", 0, 128},  {"port_gid", 128, 128}, {"q_key", 256, 32},
                                  {"lid", 288, 16},  {"", 304, 0},           {"", 304, 0},
                                  {"class", 312, 8}, {"pkey", 320, 16}};

// A port that a path may begin or end at.
struct PathEnd {
  MadTarget place;
  PortFacts facts;
  // Whether it is in the partition that the query names. True if the query names none.
  bool is_in_partition = true;
};

// A query, the records that have matched it so far, and how far the search has got.
//
// The fabric may change between two slices. Each record then shows its port as it was when the
// search passed it, as with a real subnet administrator.
class Table {
 public:
  Table(Fabric& asked_fabric, MadTarget asked_manager, std::string_view datagram,
        std::size_t record_bytes, std::span<const Field> fields)
      : fabric(asked_fabric),
        manager(std::move(asked_manager)),
        mask(FieldOf<kTableFields>("mask")->read(datagram)),
        wanted(datagram.substr(kRecordsByte)),
        reply(kRecordsByte, '\0'),
        record_bytes_(record_bytes),
        fields_(fields) {}

  // `write` fills in a zeroed record, which stays if it matches.
  template <typename Write>
  void offer(Write write) {
    constexpr std::size_t kLargeTableBytes = 1 << 20;
    if (is_full()) return;
    const std::size_t start = reply.size();
    // Moving many megabytes to a larger buffer would take longer than a slice. The pages that the
    // table does not reach cost nothing.
    if (start > kLargeTableBytes) reply.reserve(kMostTableBytes + kLargeTableBytes);
    reply.resize(start + record_bytes_);
    write(reply.data() + start);
    for (std::size_t bit = 0; bit < fields_.size(); ++bit) {
      if ((mask >> bit & 1) != 0 && !matches(fields_[bit], std::string_view(reply).substr(start)))
        return reply.resize(start);
    }
  }
  [[nodiscard]] std::size_t records_size() const { return reply.size() - kRecordsByte; }
  [[nodiscard]] bool is_full() const { return records_size() > kMostTableBytes; }

  // Call it before each step of the search. It reads the clock only every few steps, so every slice
  // makes progress.
  bool must_stop() {
    constexpr unsigned kStepsBetweenLooks = 8;
    return is_full() || (++steps_ % kStepsBetweenLooks == 0 && RealTime::clock::now() >= deadline);
  }

  // Calls `use` for each port with a LID that the subnet manager reaches, virtual functions aside.
  // Returns false if it had to stop. The next call then goes on from there.
  template <typename Use>
  bool each_end_port(std::optional<Lid> only, Use use) {
    for (; next_node_ < fabric.wiring().nodes.size(); ++next_node_) {
      if (must_stop()) return false;
      const FabricNode& node = fabric.node({next_node_});
      for (PortRef end{next_node_, node.is_switch() ? 0U : 1U};
           !node.is_placeholder && end.port <= (node.is_switch() ? 0 : node.last_port());
           ++end.port) {
        const Lid lid = fabric.lids().lid(end);
        if (end.port > kMaxNodePorts || !is_unicast(lid) || (only && lid != *only)) continue;
        if (const MadTarget place = fabric.target_of(end); knows(place)) use(place);
      }
    }
    return true;
  }
  [[nodiscard]] bool knows(const MadTarget& place) const {
    return place == manager || fabric.reaches(manager, place, LinkState::kInit);
  }
  // Applies the query's selector and value `asked` to the code `best`. The selector has the bit
  // `bit` of the component mask, and the value has the next bit.
  [[nodiscard]] std::optional<unsigned> select(std::uint64_t asked, unsigned bit,
                                               std::span<const std::uint8_t> codes,
                                               unsigned best) const {
    return (mask >> bit & 3) == 3 ? select_code(codes, best, asked) : best;
  }

  // For an agent's answer that is a part of a record.
  [[nodiscard]] MadExchange asking(const MadTarget& place, char* into, PortNumber port = 0) const {
    return {fabric, place, place.end.port, false, port, {}, into};
  }

  Fabric& fabric;
  const MadTarget manager;
  const std::uint64_t mask;
  const std::string wanted;
  // Room for the headers, and then the records.
  std::string reply;
  RealTime deadline;
  // Only a query for paths uses this.
  struct Paths {
    std::vector<PathEnd> sources;
    std::vector<PathEnd> targets;
    // The host's devices whose virtual ports are still to be looked at, the next one last.
    std::optional<std::vector<DevicePtr>> devices;
    // The indexes of the next pair.
    std::size_t source = 0;
    std::size_t target = 0;
  } paths;

 private:
  [[nodiscard]] bool matches(const Field& field, std::string_view record) const {
    if (field.name == "cap_mask") return (field.read(wanted) & ~field.read(record)) == 0;
    return field.bytes_in(record) == field.bytes_in(wanted);
  }

  std::size_t record_bytes_;
  std::span<const Field> fields_;
  std::uint32_t next_node_ = 0;
  unsigned steps_ = 0;
};

// Each of the functions that collect records returns false if it had to stop before the end.

// Collects the records of each port that the query's first field, a LID, does not rule out.
template <void (*kOffer)(Table&, const MadTarget&)>
bool of_asked_ports(Table& table) {
  std::optional<Lid> only;
  if ((table.mask & 1) != 0) only = static_cast<Lid>(kLidRecord[0].read(table.wanted));
  return table.each_end_port(only, [&](const MadTarget& place) { kOffer(table, place); });
}

void node_records(Table& table, const MadTarget& place) {
  table.offer([&](char* record) {
    Encoder<kNodeRecord>(record).set("lid", table.fabric.lids().lid(place.end));
    node_info(table.asking(place, record + 4));
    describe_node(table.asking(place, record + 44));
  });
}

// A switch stands for all its ports.
std::pair<PortNumber, PortNumber> ports_behind(const Fabric& fabric, const MadTarget& place) {
  const FabricNode& node = fabric.node(place.end);
  return {place.end.port,
          node.is_switch() ? std::min(node.last_port(), kMaxNodePorts) : place.end.port};
}

void port_records(Table& table, const MadTarget& place) {
  const auto [first, last] = ports_behind(table.fabric, place);
  for (PortNumber port = first; port <= last; ++port) {
    table.offer([&, number = port](char* record) {
      Encoder<kPortRecord> fields(record);
      fields.set("lid", table.fabric.lids().lid(place.end)).set("port", number);
      port_info(table.asking(place, record + 4, number));
      if (place == table.manager && number == place.end.port)
        fields.set("cap_mask", kRunsSubnetManager);
    });
  }
}

void link_records(Table& table, const MadTarget& place) {
  const auto [first, last] = ports_behind(table.fabric, place);
  for (PortRef end{place.end.node, std::max(first, 1U)}; end.port <= last; ++end.port) {
    if (table.fabric.link(end) <= LinkState::kDown) continue;
    const PortRef peer = table.fabric.wiring().port(end).peer;
    table.offer([&](char* record) {
      Encoder<kLinkRecord>(record)
          .set("lid", table.fabric.lids().lid(end))
          .set("port", end.port)
          .set("to_port", peer.port)
          .set("to_lid", table.fabric.lids().lid(peer));
    });
  }
}

void switch_records(Table& table, const MadTarget& place) {
  if (!is_switch(table.fabric, place)) return;
  table.offer([&](char* record) {
    Encoder<kLidRecord>(record).set("lid", table.fabric.lids().lid(place.end));
    switch_info(table.asking(place, record + 4));
  });
}

bool manager_records(Table& table) {
  table.offer([&](char* record) {
    Encoder<kLidRecord>(record).set("lid", port_facts(table.fabric, table.manager).status.lid);
    manager_info(table.asking(table.manager, record + 4));
  });
  return true;
}

// IPoIB's broadcast group, which a subnet manager makes by itself.
bool group_records(Table& table) {
  using GroupField = FieldOf<kGroupFields>;
  constexpr unsigned kMtu2048 = 4;
  constexpr unsigned kRate10Gbps = 3;
  // A group's MTU and rate cannot be lowered to suit a query.
  if (table.select(GroupField("mtu")->read(table.wanted), 4, mtu_codes(), kMtu2048) != kMtu2048 ||
      table.select(GroupField("rate")->read(table.wanted), 8, rate_codes(), kRate10Gbps) !=
          kRate10Gbps)
    return true;
  table.offer([](char* record) {
    Encoder<kGroupFields>(record)
        .set("prefix", 0xff12401bffff0000)
        .set("group", 0xffffffff)
        .set("q_key", 0xb1b)
        .set("lid", kLastUnicastLid + 1)
        .set("mtu", kExactly | kMtu2048)
        .set("pkey", 0xffff)
        .set("rate", kExactly | kRate10Gbps)
        .set("scope", 2);
  });
  return true;
}

bool no_records(Table& /*table*/) { return true; }

// Other nodes are in the default partition alone.
bool is_member(const MadTarget& place, std::uint64_t pkey) {
  const DevicePort& own = place.own;
  if (!own.device) return (pkey | kFullMember) == 0xffff;
  for (std::uint32_t slot = 0; slot < own.spec().pkey_table; ++slot) {
    if (const std::uint16_t key = own.device->pkey(own.number, slot);
        key != 0 && (key | kFullMember) == (pkey | kFullMember))
      return true;
  }
  return false;
}

// What a query for paths asks of one end.
struct AskedEnd {
  std::optional<Guid> guid;
  std::optional<Lid> lid;
};

struct PathQuery {
  explicit PathQuery(const Table& table) {
    const auto has = [&](unsigned bit) { return (table.mask >> bit & 1) != 0; };
    const auto asked = [&](FieldOf<kPathFields> field) { return field->read(table.wanted); };
    if (has(2)) target.guid = Guid{asked("to_guid")};
    if (has(3)) source.guid = Guid{asked("guid")};
    if (has(4)) target.lid = static_cast<Lid>(asked("to_lid"));
    if (has(5)) source.lid = static_cast<Lid>(asked("lid"));
    if (has(13)) pkey = asked("pkey");
    if (has(15)) sl = asked("sl");
  }

  AskedEnd source;
  AskedEnd target;
  std::optional<std::uint64_t> pkey;
  std::uint64_t sl = 0;
};

// Finds the ports that the query names at each end, by GID or by LID. It takes all ports for an end
// that the query does not name.
bool find_path_ends(Table& table, const PathQuery& query) {
  Fabric& fabric = table.fabric;
  Table::Paths& paths = table.paths;
  const auto add = [&](std::vector<PathEnd>& ends, const AskedEnd& asked, const MadTarget& place) {
    if (asked.guid && !place.own.device && fabric.wiring().port(place.end).guid != *asked.guid)
      return;
    PortFacts facts = port_facts(fabric, place);
    facts.status.lid = asked.lid.value_or(facts.status.lid);
    if (!asked.guid || facts.guid == *asked.guid)
      ends.push_back({place, facts, !query.pkey || is_member(place, *query.pkey)});
  };
  if (!query.source.lid || !query.target.lid) {
    const auto add_to_both = [&](const MadTarget& place) {
      if (!query.source.lid) add(paths.sources, query.source, place);
      if (!query.target.lid) add(paths.targets, query.target, place);
    };
    if (!paths.devices) {
      if (!table.each_end_port(std::nullopt, add_to_both)) return false;
      paths.devices = fabric.host_devices();
      std::reverse(paths.devices->begin(), paths.devices->end());
    }
    for (std::vector<DevicePtr>& devices = *paths.devices; !devices.empty(); devices.pop_back()) {
      if (table.must_stop()) return false;
      const DevicePtr& device = devices.back();
      if (device->is_gone()) continue;
      for (const auto& [number, node] : device->numbers().mad) {
        const MadTarget place = fabric.target_of(DevicePort{device, number});
        if (device->adapter()->port(number).leader() != nullptr && place.end && table.knows(place))
          add_to_both(place);
      }
    }
  }
  const auto add_by_lid = [&](std::vector<PathEnd>& ends, const AskedEnd& asked) {
    if (!asked.lid || !ends.empty()) return;
    if (const auto found = fabric.lids().find(*asked.lid);
        found && found->end && table.knows(*found))
      add(ends, asked, *found);
  };
  add_by_lid(paths.sources, query.source);
  add_by_lid(paths.targets, query.target);
  return true;
}

// A port of the host's own may have left the fabric since an earlier slice found it.
bool can_carry_path(const PathEnd& end) {
  return end.is_in_partition && !(end.place.own.device && end.place.own.device->is_gone());
}

void offer_path(Table& table, const PathQuery& query, const PathEnd& from, const PathEnd& to) {
  Fabric& fabric = table.fabric;
  if (from.place != to.place && !fabric.reaches(from.place, to.place, LinkState::kUp)) return;
  std::uint64_t rate =
      std::min(from.facts.status.rate.bits_per_second(), to.facts.status.rate.bits_per_second());
  // Following each route of a whole table would take a search for each.
  if (table.paths.sources.size() * table.paths.targets.size() == 1) {
    for (const PortRef hop :
         fabric.routes().path(from.place.end, to.place.end, to.facts.status.lid))
      rate = std::min(rate, fabric.wiring().port(hop).present_rate().bits_per_second());
  }
  using PathField = FieldOf<kPathFields>;
  const auto mtu = table.select(PathField("mtu")->read(table.wanted), 16, mtu_codes(),
                                std::min(from.facts.status.active_mtu, to.facts.status.active_mtu));
  const auto speed =
      table.select(PathField("rate")->read(table.wanted), 18, rate_codes(), rate_code(rate));
  const auto lifetime = table.select(PathField("life_time")->read(table.wanted), 20,
                                     lifetime_codes(), kSubnetTimeout);
  if (!mtu || !speed || !lifetime) return;
  table.offer([&](char* record) {
    Encoder<kPathFields>(record)
        .set("to_prefix", to.facts.subnet_prefix)
        .set("to_guid", to.facts.guid.value)
        .set("prefix", from.facts.subnet_prefix)
        .set("guid", from.facts.guid.value)
        .set("to_lid", to.facts.status.lid)
        .set("lid", from.facts.status.lid)
        .set("reversible", 1)
        .set("pkey", query.pkey.value_or(0xffff))
        .set("sl", query.sl)
        .set("mtu", kExactly | *mtu)
        .set("rate", kExactly | *speed)
        .set("life_time", kExactly | *lifetime);
  });
}

bool path_records(Table& table) {
  const PathQuery query(table);
  if (!find_path_ends(table, query)) return false;
  Table::Paths& paths = table.paths;
  for (; paths.source < paths.sources.size(); ++paths.source, paths.target = 0) {
    const PathEnd& from = paths.sources[paths.source];
    if (!can_carry_path(from)) continue;
    for (; paths.target < paths.targets.size(); ++paths.target) {
      if (table.must_stop()) return false;
      if (const PathEnd& to = paths.targets[paths.target]; can_carry_path(to))
        offer_path(table, query, from, to);
    }
  }
  return true;
}

struct RecordKind {
  std::string_view name;
  unsigned attribute;
  std::size_t bytes;
  bool (*collect)(Table&);
  std::span<const Field> fields;
};

constexpr RecordKind kRecordKinds[] = {
    {"NodeRecord", 0x11, 112, of_asked_ports<node_records>, kNodeRecord},
    {"PortInfoRecord", 0x12, 72, of_asked_ports<port_records>, kPortRecord},
    {"SwitchInfoRecord", 0x14, 24, of_asked_ports<switch_records>, kLidRecord},
    {"MulticastForwardingTableRecord", 0x17, 72, no_records},
    {"SMInfoRecord", 0x18, 32, manager_records, kLidRecord},
    {"LinkRecord", 0x20, 8, of_asked_ports<link_records>, kLinkRecord},
    {"ServiceRecord", 0x31, 176, no_records},
    {"PathRecord", 0x35, 64, path_records},
    {"MCMemberRecord", 0x38, 56, group_records, kGroupRecord},
    {"InformInfoRecord", 0xf3, 64, no_records}};

const RecordKind* record_kind(unsigned attribute) {
  for (const RecordKind& kind : kRecordKinds) {
    if (kind.attribute == attribute) return &kind;
  }
  return nullptr;
}

// Puts the records of a finished search into `datagram`, if the query can be answered with them.
MadStatus reply_with(Table& table, const RecordKind& kind, bool wants_table,
                     std::string& datagram) {
  constexpr unsigned kActiveFirstAndLast = 7;
  const std::size_t size = table.records_size();
  if (table.is_full()) return MadStatus::kNoResources;
  if (!wants_table && size != kind.bytes)
    return size == 0 ? MadStatus::kNoRecords : MadStatus::kTooManyRecords;
  if (!wants_table) table.reply.resize(datagram.size());
  datagram.copy(table.reply.data(), kMadHeaderBytes);
  datagram = std::move(table.reply);
  Encoder<kTableFields> header(datagram.data());
  header.set("mask", table.mask).set("record_words", size == 0 ? 0 : kind.bytes / 8);
  if (wants_table) {
    header.set("version", 1)
        .set("type", 1)
        .set("flags", kActiveFirstAndLast)
        .set("segment", 1)
        .set("length", size + 20);
  }
  return MadStatus::kOk;
}

}  // namespace

bool is_service_level_survey(std::string_view table) {
  constexpr Field kAttribute{"attribute", 128, 16};
  constexpr std::uint64_t kSourceGidReversibleAndCount = 1 << 3 | 1 << 11 | 1 << 12;
  return record_name(static_cast<unsigned>(kAttribute.read(table))) == "PathRecord" &&
         FieldOf<kTableFields>("mask")->read(table) == kSourceGidReversibleAndCount;
}

std::string_view record_name(unsigned attribute) {
  const RecordKind* kind = record_kind(attribute);
  return kind != nullptr ? kind->name : attribute == 1 ? "ClassPortInfo" : "";
}

Administration administer(Fabric& fabric, const MadTarget& manager, unsigned attribute,
                          bool wants_table) {
  return [=, &fabric, table = std::optional<Table>()](
             std::string& datagram, RealTime deadline) mutable -> std::optional<MadStatus> {
    const RecordKind* kind = record_kind(attribute);
    if (kind != nullptr && !table)
      table.emplace(fabric, manager, datagram, kind->bytes, kind->fields);
    std::fill(datagram.begin() + kMadHeaderBytes, datagram.end(), '\0');
    if (attribute == 1 && !wants_table) {
      Encoder<kClassPortInfoFields>(datagram.data() + kRecordsByte)
          .set("base_version", 1)
          .set("class_version", 2)
          .set("cap_mask", 0x2602)
          .set("response_time", 16);
      return MadStatus::kOk;
    }
    if (!table) return MadStatus::kUnsupported;
    // The subnet manager may have left between two slices. The table would then look complete,
    // although it lacks the ports that the search had not yet passed.
    if (!fabric.manager_of(manager).runs_at(manager)) return MadStatus::kNoResources;
    if (!fabric.wake_all(deadline)) return std::nullopt;
    table->deadline = deadline;
    if (!kind->collect(*table) && !table->is_full()) return std::nullopt;
    return reply_with(*table, *kind, wants_table, datagram);
  };
}

}  // namespace hcafs::hw
