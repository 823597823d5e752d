#include <bit>

#include "hw/topology/fabric_formats.h"
#include "hw/topology/stated_fabric.h"

namespace hcafs::hw {
namespace {

constexpr Word<NodeType> kHeadings[] = {{"Switch", NodeType::kSwitch},
                                        {"Ca", NodeType::kCa},
                                        {"Hca", NodeType::kCa},
                                        {"Rt", NodeType::kRouter}};
constexpr Word<NodeType> kGuidKeys[] = {{"switchguid", NodeType::kSwitch},
                                        {"caguid", NodeType::kCa},
                                        {"hcaguids", NodeType::kCa},
                                        {"rtguid", NodeType::kRouter}};

// Takes the first word of a heading such as `Switch 36 "S-0002c903007b78b0"`.
std::optional<NodeType> take_heading(LineReader& reader) {
  for (const auto& [heading, type] : kHeadings) {
    if (LineReader ahead = reader; ahead.take(heading) && ahead.digits() && ahead.take("\"")) {
      reader.take(heading);
      return type;
    }
  }
  return std::nullopt;
}

bool is_cable_line(LineReader line) {
  return line.take("[") && line.digits() &&
         (line.rest().empty() || (line.take("]") && (line.rest().empty() || line.sees("\"") ||
                                                     line.sees("(") || line.sees("[ext"))));
}

struct NodeId {
  std::string text;
  NodeName name;
  // The number in an id such as "S-0002c903007b78b0", and whether it has all 16 digits.
  std::optional<Guid> guid;
  bool is_whole_guid = false;
};

Result<NodeId> read_id(LineReader& reader) {
  TRY(reader.expect("\""));
  const auto text = reader.until("\"");
  if (!text) return invalid("the node's name has no closing quote");
  NodeId id{.text = std::string(*text), .name = {std::string(*text), quoted_excerpt(*text)}};
  LineReader inside(*text);
  if (!inside.take("S-") && !inside.take("H-") && !inside.take("R-")) return id;
  const std::size_t digits = inside.rest().size();
  const Result<Guid> guid = inside.guid();
  if (!guid || !inside.rest().empty()) return id;
  id.guid = *guid;
  id.is_whole_guid = digits >= 16;
  id.name.key = fmt::format("{}{:x}", lower_case(trimmed(*text).substr(0, 2)), guid->value);
  if (id.is_whole_guid) id.name.label = fmt::format("{:#018x}", guid->value);
  return id;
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

// Takes the word "lid", unless it only starts a longer word of a free comment.
bool take_lid_word(LineReader& reader) {
  LineReader ahead = reader;
  return ahead.take("lid") && (ahead.rest().empty() || ahead.digits()) && reader.take("lid");
}

Status read_own_lid(LineReader& reader, StatedAddress& address) {
  if (take_lid_word(reader)) address.lid = TRY(reader.lid());
  if (reader.take("lmc"))
    address.lmc = static_cast<std::uint8_t>(TRY(reader.number("the LMC", 0, kMaxLidMaskCount)));
  return {};
}

// Old versions of ibnetdiscover put no quotes around a description.
std::string take_bare_description(LineReader& reader) {
  const std::string_view rest = reader.rest();
  const std::string lowered = ' ' + lower_case(rest);
  std::size_t end = rest.size();
  for (const char* next : {" enhanced port 0", " base port 0", " port 0 ", " lid "})
    end = std::min(end, lowered.find(next));
  reader = LineReader(rest.substr(end));
  return std::string(trimmed(rest.substr(0, std::min(end, kMaxNodeDesc))));
}

// ibsim's options are the masks of PortInfo, and a link runs at the best value that a mask allows.
struct LinkOptions {
  std::uint8_t lanes = 4;
  Speed speed = Speed::kSdr;
  std::optional<Speed> extended_speed;
  bool is_default = true;
};

Result<std::uint64_t> read_mask(LineReader& reader, std::string_view what, std::uint64_t most) {
  const auto mask = reader.digits(reader.take("0x") ? 16 : 10);
  if (!mask) return reader.missing(what);
  if (*mask > most) return invalid("{} is {} at most, and not {}", what, most, *mask);
  return *mask;
}

Error cut_before(std::string_view what) {
  return invalid("the line ends where {} should be: the file may be cut short", what);
}

class RecordParser {
 public:
  explicit RecordParser(const Source& source) : source_(source), fabric_(source.name) {}

  Result<FabricFile> parse() {
    TRY(read_fabric_lines(source_, [&](LineReader line, std::size_t number) {
      line_ = number;
      return read_line(line);
    }));
    if (fabric_.nodes().empty())
      return invalid(
          "{}:1: no line such as Switch 36 \"S-...\": this is not the output of ibnetdiscover, nor "
          "a net file of ibsim",
          source_.name);
    return fabric_.finish(origin_);
  }

 private:
  // Ignores what it does not know: prompts, banners, warnings and the headings of -g.
  Status read_line(LineReader& reader) {
    if (reader.take("#")) {
      if (reader.take("Initiated from node")) origin_ = {reader.digits(16).value_or(0)};
      return {};
    }
    if (is_cable_line(reader)) return read_cable(reader);
    if (const auto type = take_heading(reader)) return read_heading(reader, *type);
    if (LineReader ahead = reader; ahead.take("include") && ahead.sees("\""))
      return invalid("hcafs does not follow include: put that file's text in place of this line");
    if (LineReader ahead = reader; ahead.take("@[") || (ahead.take("module") && ahead.sees("=")))
      return invalid("hcafs does not read ibsim's modules and aliases: name each node directly");
    if (reader.sees("do ") || reader.sees("do\t"))
      fabric_.note(line_, "this command of ibsim's console is not run");
    return read_key(reader);
  }

  Status read_key(LineReader& reader) {
    const auto id = [&](std::uint64_t most) -> Result<std::uint64_t> {
      const std::uint64_t value = TRY(reader.guid()).value;
      if (value > most) return invalid("an id is {:#x} at most", most);
      return value;
    };
    const auto take_key = [&](std::string_view key, std::string_view sign = "=") {
      LineReader ahead = reader;
      return ahead.take(key) && ahead.sees(sign) && reader.take(key) && reader.take(sign);
    };
    for (const auto& [key, type] : kGuidKeys) {
      if (take_key(key, "+")) {
        next_guids_[type] = guid_bases_[type] + TRY(read_mask(reader, "an offset", ~0ULL));
      } else if (take_key(key)) {
        next_.guid = TRY(reader.guid());
        next_guids_[type] = guid_bases_[type] = next_.guid.value;
        if (reader.take("(")) next_port_guid_ = TRY(reader.guid());
      }
    }
    if (take_key("vendid")) {
      next_ = {.vendor = last_vendor_ = static_cast<std::uint32_t>(TRY(id(0xffffff)))};
      next_port_guid_.reset();
    } else if (take_key("devid")) {
      next_.device = last_device_ = static_cast<std::uint16_t>(TRY(id(0xffff)));
    } else if (take_key("sysimgguid")) {
      next_.sys_image_guid = TRY(reader.guid());
    } else if (take_key("width")) {
      return read_option('w', reader, defaults_);
    } else if (take_key("speed")) {
      return read_option('s', reader, defaults_);
    } else if (take_key("extspeed")) {
      return read_option('e', reader, defaults_);
    }
    return {};
  }

  Status read_option(char option, LineReader& reader, LinkOptions& into) {
    if (option == 's') {
      const std::uint64_t mask = TRY(read_mask(reader, "a speed mask", 7));
      into.speed = mask == 1 ? Speed::kSdr : mask == 2 || mask == 3 ? Speed::kDdr : Speed::kQdr;
    } else if (option == 'e') {
      constexpr std::optional<Speed> kExtended[] = {std::nullopt, Speed::kFdr, Speed::kEdr,
                                                    Speed::kHdr, Speed::kNdr};
      into.extended_speed =
          kExtended[std::bit_width(TRY(read_mask(reader, "an extended speed mask", 15)))];
    } else {
      const std::uint64_t mask = TRY(read_mask(reader, "a width mask", 31));
      if (mask == 0) return invalid("a width mask of 0 allows no link");
      if (mask == 4 && !std::exchange(has_noted_width_, true))
        fabric_.note(line_,
                     "a width of 4 is read as 4X, as ibsim's examples describe it. ibsim itself "
                     "reads it as the mask for 8X, for which you can write 6");
      // These are the bits of the mask, from the widest link down.
      constexpr std::pair<std::uint64_t, std::uint8_t> kWidths[] = {
          {8, 12}, {4, 8}, {2, 4}, {16, 2}, {1, 1}};
      const auto* widest = std::find_if(std::begin(kWidths), std::end(kWidths),
                                        [&](const auto& each) { return (mask & each.first) != 0; });
      into.lanes = mask == 4 ? 4 : widest->second;
    }
    return {};
  }

  Status read_heading(LineReader& reader, NodeType type) {
    FabricNode node = std::exchange(next_, {});
    StatedAddress address{.line = line_, .guid = std::exchange(next_port_guid_, {})};
    node.type = type;
    node.ports.resize(TRY(reader.number("the number of ports", 1, kMaxNodePorts)) + 1);
    const NodeId id = TRY(read_id(reader));
    if (!reader.take("#") && !reader.rest().empty()) return reader.missing("\"#\"");
    const bool is_quoted = reader.sees("\"");
    if (is_from_ibnetdiscover_ && id.is_whole_guid && reader.rest().empty())
      return cut_before("the description");
    is_from_ibnetdiscover_ = is_quoted;
    node.description = is_quoted ? TRY(reader.description()) : take_bare_description(reader);
    if (!is_quoted && node.description.empty()) node.description = id.text.substr(0, kMaxNodeDesc);
    // A file that is written by hand may number its nodes as "S-1" and "H-1", which are no GUIDs.
    if (id.guid && (is_quoted || (id.is_whole_guid && fabric_.free_guid(*id.guid) == id.guid))) {
      if (node.guid != Guid() && node.guid != id.guid)
        return invalid("the lines above it are of node {:#x}: a part is missing", node.guid.value);
      node.guid = *id.guid;
    } else {
      identify_like_ibsim(node);
    }
    const bool is_switch = node.is_switch();
    if (is_switch) {
      node.has_enhanced_port0 = reader.take("enhanced");
      if (node.has_enhanced_port0 || reader.take("base") || reader.sees("port 0"))
        TRY(reader.expect("port 0"));
      TRY(read_own_lid(reader, address));
    }
    const std::uint32_t index = TRY(fabric_.add_node(id.name, std::move(node), line_));
    if (is_switch) fabric_.set_address({index, 0}, address);
    return {};
  }

  // ibsim counts GUIDs up for each type of node, and its ids apply to all later nodes.
  void identify_like_ibsim(FabricNode& node) {
    std::uint64_t& next = next_guids_[node.type];
    node.guid = fabric_.free_guid({next});
    next = node.guid.value + (node.is_switch() ? 1 : node.ports.size());
    if (node.sys_image_guid == Guid()) node.sys_image_guid = node.guid;
    node.vendor = last_vendor_;
    node.device = last_device_;
  }

  Status read_cable(LineReader& reader) {
    if (fabric_.nodes().empty())
      return invalid("a port before any node: the start of the file is missing");
    const bool is_of_switch = fabric_.nodes().back().is_switch();
    const auto [number, guid] = TRY(read_port_number(reader));
    const PortRef end{static_cast<std::uint32_t>(fabric_.nodes().size() - 1), number};
    StatedCable cable{.line = line_, .peer = TRY(read_id(reader)).name, .peer_port = 1};
    if (reader.sees("["))
      std::tie(cable.peer_port, cable.peer_guid) = TRY(read_port_number(reader));
    LinkOptions options = defaults_;
    TRY(read_options(reader, options));
    const bool needs_comment = is_from_ibnetdiscover_ && options.is_default;
    if (needs_comment && reader.rest().empty()) return cut_before("\"#\"");
    if (!reader.take("#") && !reader.rest().empty())
      return reader.missing("\"#\" or an option such as w=1");
    if (needs_comment && reader.rest().empty()) return cut_before("the comment");
    StatedAddress address{.line = line_, .guid = guid};
    if (!is_of_switch) TRY(read_own_lid(reader, address));
    if (reader.sees("\"")) TRY(reader.description());
    if (take_lid_word(reader)) cable.peer_lid = TRY(reader.lid());
    // ibsim also finds its options in the comment. Those of ibnetdiscover -f follow the active
    // rate.
    if (LineReader ahead = reader; ahead.sees("??") || (ahead.digits() && ahead.sees("x"))) {
      cable.rate = TRY(reader.rate());
      states_rates_ = true;
    } else {
      TRY(read_options(reader, options));
      if (needs_comment && states_rates_ && options.is_default) return cut_before("the rate");
      cable.rate = {options.lanes, options.extended_speed.value_or(options.speed)};
      cable.has_default_rate = options.is_default;
    }
    TRY(fabric_.add_cable(end, cable));
    if (!is_of_switch) fabric_.set_address(end, address);
    return {};
  }

  Status read_options(LineReader& reader, LinkOptions& options) {
    for (LineReader ahead = reader; !ahead.rest().empty(); ahead = reader) {
      const std::string option = lower_case(ahead.rest().substr(0, 1));
      if (!ahead.take(option) || !ahead.take("=")) break;
      reader = ahead;
      if (option == "w" || option == "s" || option == "e") {
        TRY(read_option(option.front(), reader, options));
        options.is_default = false;
      } else {
        TRY(read_mask(reader, "a number", ~0ULL));
      }
    }
    return {};
  }

  const Source& source_;
  StatedFabric fabric_;
  std::size_t line_ = 0;
  Guid origin_;
  // These come from the keys above a heading.
  FabricNode next_;
  std::optional<Guid> next_port_guid_;
  // These are the settings of ibsim, which stay until the file changes them.
  std::map<NodeType, std::uint64_t> guid_bases_ = {
      {NodeType::kCa, 0x100000}, {NodeType::kSwitch, 0x200000}, {NodeType::kRouter, 0x300000}};
  std::map<NodeType, std::uint64_t> next_guids_ = guid_bases_;
  std::uint32_t last_vendor_ = FabricNode().vendor;
  std::uint16_t last_device_ = 0;
  LinkOptions defaults_;
  bool has_noted_width_ = false;
  // True in a record with a quoted description. ibnetdiscover ends each of its lines with a
  // comment.
  bool is_from_ibnetdiscover_ = false;
  // True once a cable has had a rate. Old versions of ibnetdiscover print no rates.
  bool states_rates_ = false;
};

}  // namespace

bool starts_node_record(LineReader line) { return take_heading(line) || line.sees("vendid="); }

Result<FabricFile> parse_node_records(const Source& source) { return RecordParser(source).parse(); }

}  // namespace hcafs::hw
