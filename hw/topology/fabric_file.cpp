#include "hw/topology/fabric_file.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "hw/util/text.h"

namespace hcafs::hw {
namespace {

// Takes a line apart from the left. Blanks between the parts may be there or not, as pasting loses
// tabs.
class LineReader {
 public:
  explicit LineReader(std::string_view line) : rest_(line) {}

  [[nodiscard]] std::string_view rest() const { return trimmed(rest_); }
  bool take(std::string_view word) {
    rest_ = rest();
    if (!same_word(rest_.substr(0, word.size()), word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }
  Status expect(std::string_view word) { return take(word) ? Status() : missing(in_quotes(word)); }
  std::optional<std::uint64_t> digits(int base = 10) {
    rest_ = rest();
    const std::string_view run = rest_.substr(
        0, rest_.find_first_not_of(base == 10 ? "0123456789" : "0123456789abcdefABCDEF"));
    rest_.remove_prefix(run.size());
    return parse_digits(run, base);
  }
  Result<std::uint64_t> number(std::string_view what, std::uint64_t least, std::uint64_t most) {
    const auto value = digits();
    if (!value) return missing(what);
    if (*value < least || *value > most)
      return invalid("{} is {} to {}, and not {}", what, least, most, *value);
    return *value;
  }
  Result<Guid> guid() {
    take("0x");
    const auto value = digits(16);
    return value ? Result<Guid>(Guid{*value}) : missing("a GUID");
  }
  // Quotes inside it are not escaped, so it ends at the line's last.
  TextResult description() {
    TRY(expect("\""));
    const std::size_t end = rest_.rfind('"');
    if (end == std::string_view::npos) return invalid("the description has no closing quote");
    std::string text(rest_.substr(0, std::min(end, kMaxNodeDesc)));
    rest_.remove_prefix(end + 1);
    return text;
  }
  [[nodiscard]] Error missing(std::string_view what) const {
    return rest().empty() ? invalid("the line ends where {} should be", what)
                          : invalid("expected {} at {}", what, quoted_excerpt(rest()));
  }

 private:
  std::string_view rest_;
};

constexpr Word<NodeType> kHeadings[] = {
    {"Switch", NodeType::kSwitch}, {"Ca", NodeType::kCa}, {"Rt", NodeType::kRouter}};
constexpr Word<NodeType> kIdPrefixes[] = {
    {"S-", NodeType::kSwitch}, {"H-", NodeType::kCa}, {"R-", NodeType::kRouter}};

// One port's line.
struct StatedLink {
  std::size_t line = 0;
  Guid peer;
  PortNumber peer_port = 0;
  std::optional<Guid> peer_port_guid;
  Lid peer_lid = 0;
  std::optional<std::uint8_t> lanes;
  std::optional<Speed> speed;
};

Result<Guid> read_id(LineReader& reader) {
  TRY(reader.expect("\""));
  if (std::none_of(std::begin(kIdPrefixes), std::end(kIdPrefixes),
                   [&](const auto& prefix) { return reader.take(prefix.name); }))
    return reader.missing("a node such as \"S-0002c903007b78b0\"");
  const Guid guid = TRY(reader.guid());
  TRY(reader.expect("\""));
  return guid;
}

// "[3]", "[3][ext 7]" or "[1](0002c903007b78b1)"
Result<std::pair<PortNumber, std::optional<Guid>>> read_port_number(LineReader& reader) {
  TRY(reader.expect("["));
  const auto number =
      static_cast<PortNumber>(TRY(reader.number("a port number", 1, kMaxNodePorts)));
  TRY(reader.expect("]"));
  if (reader.take("[ext")) {
    reader.digits();
    TRY(reader.expect("]"));
  }
  std::optional<Guid> guid;
  if (reader.take("(")) {
    guid = TRY(reader.guid());
    TRY(reader.expect(")"));
  }
  return std::pair(number, guid);
}

Result<Lid> read_lid(LineReader& reader) {
  TRY(reader.expect("lid"));
  const auto lid = static_cast<Lid>(TRY(reader.number("a LID", 0, 0xffff)));
  if (lid > kLastUnicastLid && lid != 0xffff) return invalid("{} is a multicast LID", lid);
  return lid;
}

Status read_lids(LineReader& reader, FabricPort& port) {
  port.lid = TRY(read_lid(reader));
  TRY(reader.expect("lmc"));
  port.lmc = static_cast<std::uint8_t>(TRY(reader.number("the LMC", 0, kMaxLidMaskCount)));
  return {};
}

// An older tool prints question marks for what it does not know.
Status read_cable_rate(LineReader& reader, StatedLink& cable) {
  if (!reader.take("??")) {
    const auto lanes = reader.digits();
    if (!lanes || !reader.take("x") ||
        std::count(std::begin(kLaneCounts), std::end(kLaneCounts), *lanes) == 0)
      return invalid("a width of 1x, 2x, 4x, 8x or 12x is missing");
    cable.lanes = static_cast<std::uint8_t>(*lanes);
  }
  if (reader.take("???")) return {};
  // kSpeeds lists FDR10 before FDR, so the longer name matches first.
  for (const auto& [name, speed] : kSpeeds) {
    if (!reader.take(name)) continue;
    cable.speed = speed;
    return {};
  }
  return reader.missing("a speed such as HDR");
}

class FabricParser {
 public:
  explicit FabricParser(const Source& source) : source_(source) { file_.name = source.name; }

  Result<FabricFile> parse() {
    for (std::string_view rest = source_.text; !rest.empty();) {
      const std::string_view line = rest.substr(0, rest.find('\n'));
      rest.remove_prefix(std::min(line.size() + 1, rest.size()));
      ++line_;
      const Status read = line.find('\x1b') == std::string_view::npos
                              ? read_line(line)
                              : read_line(without_terminal_codes(line));
      if (!read) return at(line_, read.error());
    }
    if (nodes().empty())
      return at(
          1,
          invalid("no line such as Switch 36 \"S-...\": this is not the output of ibnetdiscover"));
    for (const auto& [end, cable] : cables_) {
      if (const Status joined = join(end, cable); !joined) return at(cable.line, joined.error());
    }
    if (const auto found = by_guid_.find(origin_.value); found != by_guid_.end())
      file_.origin = found->second;
    return std::move(file_);
  }

 private:
  std::vector<FabricNode>& nodes() { return file_.wiring.nodes; }
  [[nodiscard]] Error at(std::size_t line, const Error& error) const {
    return error.at(fmt::format("{}:{}", source_.name, line));
  }

  // Ignores what it does not know: prompts, banners, warnings and the headings of -g.
  Status read_line(std::string_view line) {
    LineReader reader(line);
    if (reader.take("#")) {
      if (reader.take("Initiated from node")) origin_ = {reader.digits(16).value_or(0)};
      return {};
    }
    if (LineReader ahead = reader;
        ahead.take("[") && ahead.digits() &&
        (ahead.rest().empty() || (ahead.take("]") && (ahead.rest().empty() || ahead.take("\"") ||
                                                      ahead.take("(") || ahead.take("[ext")))))
      return read_port_line(reader);
    for (const auto& [heading, type] : kHeadings) {
      if (LineReader ahead = reader; ahead.take(heading) && ahead.digits() && ahead.take("\"")) {
        reader.take(heading);
        return read_heading(reader, type);
      }
    }
    if (LineReader ahead = reader; (ahead.take("SW") || ahead.take("CA")) && ahead.digits() &&
                                   ahead.digits() && ahead.take("0x"))
      return invalid(
          "ibnetdiscover -p leaves out port counts and device ids: run it with no option");
    return read_key(reader);
  }

  Status read_key(LineReader& reader) {
    const auto id = [&](std::uint64_t most) -> Result<std::uint64_t> {
      const std::uint64_t value = TRY(reader.guid()).value;
      if (value > most) return invalid("an id is {:#x} at most", most);
      return value;
    };
    if (reader.take("vendid=")) {
      next_ = {.vendor = static_cast<std::uint32_t>(TRY(id(0xffffff)))};
    } else if (reader.take("devid=")) {
      next_.device = static_cast<std::uint16_t>(TRY(id(0xffff)));
    } else if (reader.take("sysimgguid=")) {
      next_.sys_image_guid = TRY(reader.guid());
    } else if (reader.take("switchguid=") || reader.take("caguid=") || reader.take("rtguid=")) {
      next_.guid = TRY(reader.guid());
      if (reader.take("(")) next_.ports = {{.guid = TRY(reader.guid())}};
    }
    return {};
  }

  Status read_heading(LineReader& reader, NodeType type) {
    FabricNode node = std::exchange(next_, {});
    node.type = type;
    const std::uint64_t ports = TRY(reader.number("the number of ports", 1, kMaxNodePorts));
    const Guid guid = TRY(read_id(reader));
    if (node.guid != Guid() && node.guid != guid)
      return invalid("the lines above it are of node {:#x}: a part is missing", node.guid.value);
    node.guid = guid;
    ports_ += ports;
    if (nodes().size() == kMaxFabricNodes || ports_ > kMaxFabricPorts)
      return invalid("more than the limit of {} nodes or {} ports in a fabric", kMaxFabricNodes,
                     kMaxFabricPorts);
    const auto index = static_cast<std::uint32_t>(nodes().size());
    if (const auto [first, is_new] = by_guid_.emplace(guid.value, index); !is_new)
      return invalid("node {:#018x} stands on line {} already", guid.value,
                     heading_lines_[first->second]);
    heading_lines_.push_back(line_);
    if (node.ports.empty() && node.is_switch()) node.ports = {{.guid = guid}};
    node.ports.resize(ports + 1);
    TRY(reader.expect("#"));
    node.description = TRY(reader.description());
    if (node.is_switch()) {
      node.has_enhanced_port0 = reader.take("enhanced");
      if (!node.has_enhanced_port0) TRY(reader.expect("base"));
      TRY(reader.expect("port 0"));
      TRY(read_lids(reader, node.ports[0]));
      TRY(claim(node.ports[0]));
    }
    nodes().push_back(std::move(node));
    return {};
  }

  Status read_port_line(LineReader& reader) {
    if (nodes().empty()) return invalid("a port before any node: the start of the file is missing");
    FabricNode& node = nodes().back();
    const auto [number, guid] = TRY(read_port_number(reader));
    if (number > node.last_port())
      return invalid("port {} of a node that has {}", number, node.last_port());
    const auto [entry, is_new] =
        cables_.try_emplace({static_cast<std::uint32_t>(nodes().size() - 1), number});
    StatedLink& cable = entry->second;
    if (!is_new) return invalid("port {} stands on line {} already", number, cable.line);
    cable.line = line_;
    cable.peer = TRY(read_id(reader));
    std::tie(cable.peer_port, cable.peer_port_guid) = TRY(read_port_number(reader));
    TRY(reader.expect("#"));
    if (!node.is_switch()) {
      if (!guid) return invalid("the port's GUID is missing");
      node.ports[number].guid = *guid;
      TRY(read_lids(reader, node.ports[number]));
      TRY(claim(node.ports[number]));
    }
    TRY(reader.description());
    cable.peer_lid = TRY(read_lid(reader));
    return read_cable_rate(reader, cable);
  }

  Status claim(const FabricPort& port) {
    if (const auto [first, is_new] = guid_lines_.emplace(port.guid.value, line_); !is_new)
      return invalid("the port on line {} has the GUID {:#018x} too", first->second,
                     port.guid.value);
    for (const Lid lid : lids_of(port.lid, port.lmc)) {
      if (const auto [first, is_new] = lid_lines_.emplace(lid, line_); !is_new)
        return invalid("the port on line {} has LID {} too", first->second, lid);
    }
    return {};
  }

  Status join(PortRef end, const StatedLink& cable) {
    Wiring& wiring = file_.wiring;
    const auto node = by_guid_.find(cable.peer.value);
    if (node == by_guid_.end())
      return invalid("node {:#018x} at the other end has no record: the file may be cut short",
                     cable.peer.value);
    const PortRef peer{node->second, cable.peer_port};
    if (peer == end) return invalid("the port is cabled to itself");
    const auto back = cables_.find(peer);
    if (back == cables_.end())
      return invalid("the node on line {} lists no cable at its port {}", heading_lines_[peer.node],
                     peer.port);
    const StatedLink& other = back->second;
    if (other.peer != nodes()[end.node].guid || other.peer_port != end.port)
      return invalid("line {} has the port at the other end cabled elsewhere", other.line);
    const FabricPort& addressed = wiring.port(wiring.addressed(peer));
    if (addressed.lid != cable.peer_lid) {
      return invalid("the other end has LID {} here, and {} on line {}", cable.peer_lid,
                     addressed.lid,
                     nodes()[peer.node].is_switch() ? heading_lines_[peer.node] : other.line);
    }
    if (cable.peer_port_guid.value_or(addressed.guid) != addressed.guid)
      return invalid("the other end has another port GUID on line {}", other.line);
    if (peer < end) return {};
    const auto lesser = [](auto one, auto another, auto unknown) {
      return std::min(one.value_or(another.value_or(unknown)),
                      another.value_or(one.value_or(unknown)));
    };
    const Rate rate{lesser(cable.lanes, other.lanes, Rate().lanes),
                    lesser(cable.speed, other.speed, Speed::kSdr)};
    if (cable.lanes != other.lanes || cable.speed != other.speed || !cable.lanes || !cable.speed) {
      file_.notes.push_back(
          fmt::format("{}:{}: this line and line {} give no one rate, so the link is {}",
                      source_.name, cable.line, other.line, to_string(rate)));
    }
    // A port that no subnet manager has given a LID is still in INIT.
    const bool has_lids =
        is_unicast(addressed.lid) && is_unicast(wiring.port(wiring.addressed(end)).lid);
    wiring.connect(end, peer, rate, has_lids ? LinkState::kUp : LinkState::kInit);
    return {};
  }

  const Source& source_;
  FabricFile file_;
  std::size_t line_ = 0;
  std::size_t ports_ = 0;
  Guid origin_;
  // From the keys above a heading.
  FabricNode next_;
  std::unordered_map<std::uint64_t, std::uint32_t> by_guid_;
  std::vector<std::size_t> heading_lines_;
  std::unordered_map<std::uint64_t, std::size_t> guid_lines_;
  std::unordered_map<unsigned, std::size_t> lid_lines_;
  std::map<PortRef, StatedLink> cables_;
};

}  // namespace

Result<FabricFile> parse_fabric(const Source& source) { return FabricParser(source).parse(); }

}  // namespace hcafs::hw
