#include "hw/topology/fabric_formats.h"
#include "hw/topology/stated_fabric.h"

namespace hcafs::hw {
namespace {

constexpr Word<NodeType> kListedTypes[] = {
    {"SW", NodeType::kSwitch}, {"CA", NodeType::kCa}, {"RT", NodeType::kRouter}};

// One half of a line. The list has the GUIDs of ports, and not those of nodes.
struct ListedPort {
  NodeType type = NodeType::kCa;
  Lid lid = 0;
  PortNumber number = 0;
  Guid guid;
  std::string description;
};

std::optional<NodeType> take_listed_type(LineReader& reader) {
  for (const auto& [name, type] : kListedTypes) {
    if (reader.take(name)) return type;
  }
  return std::nullopt;
}

// "CA 2 1 0x0002c903007b78b1"
Result<ListedPort> read_listed_port(LineReader& reader) {
  const auto type = take_listed_type(reader);
  if (!type) return reader.missing("SW, CA or RT");
  ListedPort port{.type = *type};
  port.lid = TRY(reader.lid());
  port.number = static_cast<PortNumber>(TRY(reader.number("a port number", 1, kMaxNodePorts)));
  TRY(reader.expect("0x"));
  port.guid = TRY(reader.guid());
  return port;
}

class PortListParser {
 public:
  explicit PortListParser(const Source& source) : source_(source), fabric_(source.name) {}

  Result<FabricFile> parse() {
    TRY(read_fabric_lines(source_, [&](LineReader line, std::size_t number) {
      line_ = number;
      return is_port_list_line(line) ? read_line(line) : Status();
    }));
    for (std::uint32_t index = 0; index < nodes_.size(); ++index) {
      const std::size_t line = nodes_[index].line;
      TRY(add_node(index).at(fmt::format("{}:{}", source_.name, line)));
    }
    for (const auto& [end, cable] : cables_) {
      TRY(fabric_.add_cable(end, {.line = cable.line,
                                  .peer = name_of(cable.peer.node),
                                  .peer_port = cable.peer.port,
                                  .rate = cable.rate}));
    }
    return fabric_.finish();
  }

 private:
  struct Node {
    std::size_t line = 0;
    ListedPort first;
    PortNumber last_port = 0;
    std::map<PortNumber, StatedAddress> addresses;
  };
  struct ListedCable {
    std::size_t line = 0;
    PortRef peer;
    RateChange rate;
    // False while only the line of the other end has named this port.
    bool has_own_line = false;
  };

  static NodeName name_of(std::uint32_t node) { return {std::to_string(node), ""}; }

  Status read_line(LineReader& reader) {
    ListedPort own = TRY(read_listed_port(reader));
    const RateChange rate = TRY(reader.rate());
    if (reader.take("'")) {
      own.description = TRY(reader.description_until('\''));
      TRY(place(own));
      return {};
    }
    TRY(reader.expect("-"));
    ListedPort other = TRY(read_listed_port(reader));
    TRY(reader.expect("("));
    TRY(reader.expect("'"));
    const auto description = reader.until("' - '");
    if (!description) return invalid("expected two descriptions, as in ( 'one' - 'other' )");
    own.description = description->substr(0, kMaxNodeDesc);
    other.description = TRY(reader.description_until('\''));
    TRY(reader.expect(")"));
    const PortRef end = TRY(place(own));
    const PortRef peer = TRY(place(other));
    // Each line names both ends, so a list that has only the adapters' lines is also complete.
    TRY(add_cable(end, {line_, peer, rate, true}));
    return add_cable(peer, {line_, end, rate, false});
  }

  Status add_cable(PortRef end, const ListedCable& cable) {
    ListedCable& known = cables_.try_emplace(end, cable).first->second;
    if (known.peer != cable.peer)
      return invalid("line {} has the port {} cabled elsewhere", known.line,
                     cable.has_own_line ? "of this line" : "at the other end");
    if (cable.has_own_line && known.has_own_line && known.line != line_)
      return invalid("port {} is already listed on line {}", end.port, known.line);
    if (cable.has_own_line) known = cable;
    return {};
  }

  // Finds or adds the port's node. All ports of a switch have one GUID. The ports of an adapter
  // have one description, and their GUIDs count up with their numbers.
  Result<PortRef> place(const ListedPort& port) {
    const bool is_switch = port.type == NodeType::kSwitch;
    const auto [entry, is_new] =
        by_port_guid_.try_emplace(port.guid.value, static_cast<std::uint32_t>(nodes_.size()));
    if (is_new && !is_switch) {
      entry->second =
          adapters_.try_emplace({port.guid.value - port.number, port.description}, entry->second)
              .first->second;
    }
    if (entry->second == nodes_.size()) nodes_.push_back({.line = line_, .first = port});
    Node& node = nodes_[entry->second];
    if (node.first.type != port.type || node.first.description != port.description)
      return invalid("the GUID {:#018x} belongs to another node on line {}", port.guid.value,
                     node.line);
    node.last_port = std::max(node.last_port, port.number);
    const StatedAddress& known =
        node.addresses
            .try_emplace(is_switch ? 0 : port.number, StatedAddress{line_, port.guid, port.lid})
            .first->second;
    if (known.lid != port.lid)
      return invalid("the port {:#018x} has LID {} here, and {} on line {}", port.guid.value,
                     port.lid, known.lid.value_or(0), known.line);
    return PortRef{entry->second, port.number};
  }

  Status add_node(std::uint32_t index) {
    const Node& listed = nodes_[index];
    // A card with several ports has a node GUID just below those of its ports.
    const bool has_own_guid = listed.first.type != NodeType::kSwitch && listed.last_port > 1;
    const Guid guid =
        fabric_.free_guid({listed.first.guid.value - (has_own_guid ? listed.first.number : 0)});
    TRY(fabric_.add_node(name_of(index),
                         {.type = listed.first.type,
                          .guid = guid,
                          .sys_image_guid = guid,
                          .description = listed.first.description,
                          .ports = std::vector<FabricPort>(listed.last_port + 1)},
                         listed.line));
    for (const auto& [port, address] : listed.addresses)
      fabric_.set_address({index, port}, address);
    return {};
  }

  const Source& source_;
  StatedFabric fabric_;
  std::size_t line_ = 0;
  std::vector<Node> nodes_;
  std::unordered_map<std::uint64_t, std::uint32_t> by_port_guid_;
  std::map<std::pair<std::uint64_t, std::string>, std::uint32_t> adapters_;
  std::map<PortRef, ListedCable> cables_;
};

}  // namespace

// The test stops early, so that a line which is cut short is an error and is not passed over.
bool is_port_list_line(LineReader line) {
  return take_listed_type(line) && line.digits() && (line.rest().empty() || line.digits()) &&
         (line.rest().empty() || line.sees("0"));
}

Result<FabricFile> parse_port_list(const Source& source) { return PortListParser(source).parse(); }

}  // namespace hcafs::hw
