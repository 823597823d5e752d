#include "hw/topology/stated_fabric.h"

#include <algorithm>

#include "hw/host/lid_pool.h"
#include "hw/util/numbers.h"

namespace hcafs::hw {
namespace {

// The search jumps, so that it stays short in a file whose GUIDs are consecutive.
template <typename Taken>
Guid guid_outside(const Taken& taken, Guid wanted) {
  for (std::uint64_t step = taken.size(); wanted == Guid() || taken.contains(wanted.value); ++step)
    wanted.value += mix(wanted.value, step) >> 32;
  return wanted;
}

// The tools ask about FDR10 only at nodes whose device ids they know, and elsewhere print QDR. A
// node with no id therefore becomes a SwitchX, a ConnectX-3 or a ConnectX-4.
void give_id_for_fdr10(FabricNode& node) {
  if (node.device != 0) return;
  const bool is_mlx4 = node.last_port() > 1 || node.description.find("mlx4") != std::string::npos;
  node.device = node.is_switch() ? 0xc738 : is_mlx4 ? 0x1003 : 0x1013;
}

}  // namespace

Result<std::uint32_t> StatedFabric::add_node(const NodeName& name, FabricNode node,
                                             std::size_t line) {
  ports_ += node.last_port();
  if (nodes().size() == kMaxFabricNodes || ports_ > kMaxFabricPorts)
    return invalid("more than the limit of {} nodes or {} ports in a fabric", kMaxFabricNodes,
                   kMaxFabricPorts);
  const auto index = static_cast<std::uint32_t>(nodes().size());
  for (const std::uint32_t first : {by_name_.emplace(name.key, index).first->second,
                                    by_guid_.emplace(node.guid.value, index).first->second}) {
    if (first != index)
      return invalid("node {} is already listed on line {}", name.label, node_lines_[first]);
  }
  node_lines_.push_back(line);
  file_.wiring.nodes.push_back(std::move(node));
  return index;
}

Status StatedFabric::add_cable(PortRef end, const StatedCable& cable) {
  if (end.port > nodes()[end.node].last_port())
    return invalid("there is no port {}: the node's last port is {}", end.port,
                   nodes()[end.node].last_port());
  const auto [first, is_new] = cables_.try_emplace(end, cable);
  return is_new ? Status()
                : invalid("port {} is already listed on line {}", end.port, first->second.line);
}

void StatedFabric::note(std::size_t line, std::string_view text) {
  file_.notes.push_back(fmt::format("{}:{}: {}", file_.name, line, text));
}

Guid StatedFabric::free_guid(Guid wanted) const { return guid_outside(by_guid_, wanted); }

Error StatedFabric::at(std::size_t line, const Error& error) const {
  return error.at(fmt::format("{}:{}", file_.name, line));
}

Result<FabricFile> StatedFabric::finish(Guid origin) {
  std::vector<std::pair<PortRef, PortRef>> links;
  for (const auto& [end, cable] : cables_) {
    const Result<PortRef> peer = find_peer(end, cable);
    if (!peer) return at(cable.line, peer.error());
    if (const Status agreed = agree_on_address(*peer, cable); !agreed)
      return at(cable.line, agreed.error());
    if (end < *peer) links.emplace_back(end, *peer);
  }
  separate_planes();
  TRY(assign_guids());
  TRY(assign_lids());
  for (const auto& [end, peer] : links) connect(end, peer);
  if (const auto found = by_guid_.find(origin.value); found != by_guid_.end())
    file_.origin = found->second;
  return std::move(file_);
}

Result<PortRef> StatedFabric::find_peer(PortRef end, const StatedCable& cable) const {
  const auto node = by_name_.find(cable.peer.key);
  if (node == by_name_.end())
    return invalid("node {} at the other end has no record: the file may be cut short",
                   cable.peer.label);
  const PortRef peer{node->second, cable.peer_port};
  if (peer == end) return invalid("the port is cabled to itself");
  const auto back = cables_.find(peer);
  if (back == cables_.end())
    return invalid("the node on line {} lists no cable at its port {}", node_lines_[peer.node],
                   peer.port);
  const auto named = by_name_.find(back->second.peer.key);
  if (named == by_name_.end() || PortRef{named->second, back->second.peer_port} != end)
    return invalid("line {} has the port at the other end cabled elsewhere", back->second.line);
  return peer;
}

// A cable's line may give a part of the peer's address that the peer's own line leaves out.
Status StatedFabric::agree_on_address(PortRef peer, const StatedCable& cable) {
  StatedAddress& address = addresses_[file_.wiring.addressed(peer)];
  if (cable.peer_lid && address.lid && cable.peer_lid != address.lid)
    return invalid("the other end has LID {} here, and {} on line {}", *cable.peer_lid,
                   *address.lid, address.line);
  if (cable.peer_guid && address.guid && cable.peer_guid != address.guid)
    return invalid("the other end has another port GUID on line {}", address.line);
  if (!address.lid) address.lid = cable.peer_lid;
  if (!address.guid) address.guid = cable.peer_guid;
  return {};
}

// The planes of an XDR adapter are ports with one GUID and one LID. In the simulated fabric an
// address leads to one port, so only the first plane keeps it.
void StatedFabric::separate_planes() {
  std::uint32_t node = kNoNode;
  StatedAddress first;
  bool was_noted = false;
  for (auto& [port, address] : addresses_) {
    if (std::exchange(node, port.node) != port.node || !address.guid ||
        address.guid != first.guid || address.lid != first.lid) {
      first = address;
      continue;
    }
    if (!std::exchange(was_noted, true))
      note(address.line,
           "ports of one adapter share a GUID and a LID, as planes do. In each such adapter, only "
           "the first port keeps them, and the other ports get new ones");
    address.guid.reset();
    if (is_unicast(address.lid.value_or(0))) address.lid.reset();
  }
}

Status StatedFabric::assign_guids() {
  std::unordered_map<std::uint64_t, std::size_t> lines;
  for (const auto& [port, address] : addresses_) {
    if (!address.guid) continue;
    if (const auto [first, is_new] = lines.emplace(address.guid->value, address.line); !is_new)
      return at(address.line, invalid("the port on line {} has the GUID {:#018x} too",
                                      first->second, address.guid->value));
    file_.wiring.port(port).guid = *address.guid;
  }
  for (const auto& [port, address] : addresses_) {
    if (address.guid) continue;
    // ibsim also counts a port's GUID up from its node's.
    const Guid guid = guid_outside(lines, {nodes()[port.node].guid.value + port.port});
    lines.emplace(guid.value, address.line);
    file_.wiring.port(port).guid = guid;
  }
  return {};
}

// A port whose line gives no LID gets one. So does every port of a file that has no valid LID.
Status StatedFabric::assign_lids() {
  std::unordered_map<unsigned, std::size_t> lines;
  LidPool pool;
  for (const auto& [port, address] : addresses_) {
    FabricPort& own = file_.wiring.port(port);
    own.lid = address.lid.value_or(0);
    own.lmc = address.lmc;
    pool.reserve(own.lid, own.lmc);
    for (const Lid lid : lids_of(own.lid, own.lmc)) {
      if (const auto [first, is_new] = lines.emplace(lid, address.line); !is_new)
        return at(address.line, invalid("the port on line {} has LID {} too", first->second, lid));
    }
  }
  const bool has_none = lines.empty();
  if (has_none && !addresses_.empty())
    file_.notes.push_back(
        file_.name + " has no LIDs, so they are handed out: first to the switches, in file order");
  // The pool keeps LID 1 for the subnet manager, which then runs on the first switch.
  bool needs_manager = has_none;
  for (const bool to_switches : {true, false}) {
    for (const auto& [port, address] : addresses_) {
      if ((address.lid && !has_none) || nodes()[port.node].is_switch() != to_switches) continue;
      const bool is_manager = address.lmc == 0 && std::exchange(needs_manager, false);
      const Lid lid = file_.wiring.port(port).lid = is_manager ? Lid{1} : pool.take(address.lmc);
      if (lid == 0)
        return at(address.line,
                  invalid("no LID is left for this port: a subnet has {}", kLastUnicastLid));
    }
  }
  return {};
}

void StatedFabric::connect(PortRef end, PortRef peer) {
  Wiring& wiring = file_.wiring;
  const StatedCable& cable = cables_.at(end);
  const StatedCable& other = cables_.at(peer);
  const auto lesser = [](auto one, auto another, auto unknown) {
    return std::min(one.value_or(another.value_or(unknown)),
                    another.value_or(one.value_or(unknown)));
  };
  const RateChange& one = cable.has_default_rate ? other.rate : cable.rate;
  const RateChange& two = other.has_default_rate ? cable.rate : other.rate;
  const Rate rate{lesser(one.lanes, two.lanes, Rate().lanes),
                  lesser(one.speed, two.speed, Speed::kSdr)};
  if (cable.rate.lanes != other.rate.lanes || cable.rate.speed != other.rate.speed ||
      !cable.rate.lanes || !cable.rate.speed) {
    const bool is_complete =
        cable.rate.lanes && cable.rate.speed && other.rate.lanes && other.rate.speed;
    const std::string cause =
        cable.line == other.line
            ? "this line does not give the whole rate"
            : fmt::format("this line and line {} {}", other.line,
                          is_complete ? "give different rates" : "do not both give the whole rate");
    note(cable.line, fmt::format("{}, so the link is {}", cause, to_string(rate)));
  }
  if (rate.speed == Speed::kFdr10) {
    for (const PortRef each : {end, peer}) give_id_for_fdr10(wiring.nodes[each.node]);
  }
  // A port that no subnet manager has given a LID is still in INIT.
  const bool has_lids = is_unicast(wiring.port(wiring.addressed(peer)).lid) &&
                        is_unicast(wiring.port(wiring.addressed(end)).lid);
  wiring.connect(end, peer, rate, has_lids ? LinkState::kUp : LinkState::kInit);
}

}  // namespace hcafs::hw
