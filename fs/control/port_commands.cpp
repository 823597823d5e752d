#include "fs/control/select.h"
#include "fs/control/select_far.h"
#include "fs/control/traffic_commands.h"
#include "hw/host/bond.h"

namespace hcafs::fs {
namespace {

Status set_far_links(Context& context, const std::vector<hw::PortRef>& ends, hw::LinkState link,
                     Duration takes) {
  hw::Fabric& fabric = context.fabric;
  for (const hw::PortRef end : ends) {
    if (end.port == 0) return invalid("port 0 is the switch itself, and has no link");
    if (!fabric.wiring().port(end).peer && link != hw::LinkState::kDisabled &&
        link != hw::LinkState::kUp && ends.size() == 1)
      return failure(ENOTCONN, "{} has no cable", fabric.lids().label(end));
  }
  for (const hw::PortRef end : ends) fabric.remote_port(end).set_link(link, takes);
  if (const hw::PortRef end = ends.front();
      ends.size() == 1 && takes == Duration::zero() && fabric.link(end) < link)
    context.note("{} cannot reach that state while {}", fabric.lids().label(end),
                 fabric.remote_port(end).obstacle());
  return {};
}

Result<Action> parse_link(Arguments& arguments) {
  const std::string pattern = TRY(arguments.next("PORT"));
  const hw::LinkState link =
      TRY(parse_word(hw::kLinkStates, "link state", TRY(arguments.next("the state"))));
  Duration takes{};
  TRY(arguments.option("takes", takes, hw::parse_duration));
  return [=](Context& context) -> Status {
    if (const auto far = TRY(select_far_ports(context, pattern, false)); !far.empty())
      return set_far_links(context, far, link, takes);
    const auto ports = TRY(select_cables(context, pattern));
    for (hw::Port* port : ports) TRY(port->check_link(link));
    for (hw::Port* port : ports) port->set_link(link, takes);
    for (hw::Port* port : ports) {
      if (link <= hw::LinkState::kDown && port->spec().down_state == hw::PortState::kActive)
        context.note("the driver of {} shows ACTIVE whatever happens; only the traffic stops",
                     port->label());
      if (link > hw::LinkState::kDown && !port->obstacle().empty())
        context.note("{} cannot reach that state while {}", port->label(), port->obstacle());
    }
    return {};
  };
}

Result<Action> parse_rate(Arguments& arguments) {
  const std::string pattern = TRY(arguments.next("PORT"));
  const hw::RateChange change = TRY(hw::parse_link_rate(TRY(arguments.rest("the rate"))));
  return [=](Context& context) -> Status {
    const auto far = TRY(select_far_ports(context, pattern, false));
    if (!far.empty() && far.front().port == 0)
      return invalid("port 0 is the switch itself, and has no link");
    for (const hw::PortRef end : far)
      context.fabric.remote_port(end).set_rate(
          change.applied_to(context.fabric.wiring().port(end).present_rate()));
    if (!far.empty()) return {};
    for (hw::Port* port : TRY(select_cables(context, pattern))) {
      const hw::Rate wanted = change.applied_to(port->rate());
      port->set_rate(wanted);
      if (const hw::Rate taken = port->rate(); taken != wanted)
        context.note("{} is no faster than its physical function, at {}", port->label(),
                     to_string(taken));
      note_if_capped(context, port);
    }
    return {};
  };
}

using AddressVerb = hw::AddressChange::Verb;

constexpr Word<AddressVerb> kAddressVerbs[] = {
    {"add", AddressVerb::kAdd}, {"del", AddressVerb::kDelete}, {"clear", AddressVerb::kClear}};

Result<Action> parse_address_command(Arguments& arguments) {
  const std::string pattern = TRY(arguments.next("PORT"));
  const AddressVerb verb =
      TRY(parse_word(kAddressVerbs, "action", TRY(arguments.next("add, del or clear"))));
  hw::Address address;
  if (verb != AddressVerb::kClear) address = TRY(hw::parse_address(TRY(arguments.next("IP"))));
  if (verb != AddressVerb::kAdd && arguments.option_count() > 0)
    return invalid("slot= and netdev= go with add");
  TRY(arguments.option("slot", address.slot, number_in(0, 0xffff)));
  TRY(arguments.option("netdev", address.netdev, any_text));
  if (arguments.has("netdev")) TRY(hw::check_netdev_name(address.netdev));
  return [=](Context& context) -> Status {
    const hw::AddressChange change{verb, address};
    if (const auto children = select_children(context, pattern); !children.empty()) {
      for (const hw::NetdevPtr& child : children)
        TRY(change.check(child->address_table()).at(child->name()));
      for (const hw::NetdevPtr& child : children) child->change_addresses(change);
      return {};
    }
    std::vector<hw::Port*> ports;
    for (hw::Port* named : TRY(select_ports(context, pattern))) {
      // The device of a split bond's leg shows the bond's addresses.
      hw::Port* port = named->adapter().device() ? &named->upper() : named;
      if (!is_one_of(ports, port)) ports.push_back(port);
    }
    for (const hw::Port* port : ports) TRY(change.check(port->gids()).at(port->label()));
    for (hw::Port* port : ports) {
      const std::size_t slots = port->gids().slots_in_use();
      port->change_addresses(change);
      if (verb == AddressVerb::kAdd && port->gids().slots_in_use() == slots &&
          port->adapter().spec().transport(port->number()) == hw::Transport::kRoce)
        context.note("no new GID on {}: the table is full, or the GID is already its default GID",
                     port->label());
    }
    return {};
  };
}

constexpr Word<bool> kJoins[] = {{"leave", false}, {"join", true}};

Result<Action> parse_bond(Arguments& arguments) {
  const std::string pattern = TRY(arguments.next("PORT"));
  const bool joins = TRY(parse_word(kJoins, "change", TRY(arguments.next("leave or join"))));
  const auto run = [=](Context& context) -> Status {
    std::vector<hw::AdapterPtr> functions;
    bool has_bond = false;
    for (const hw::Port* port : TRY(select_ports(context, pattern))) {
      hw::Adapter& adapter = port->adapter();
      const hw::Bond* bond = adapter.bond();
      if (bond == nullptr) continue;
      if (!bond->master() || !adapter.netdev(1))
        return failure(ENODEV, "{} or its bond has no network interface now", adapter.label());
      if (adapter.function()) {
        functions.push_back(adapter.shared_from_this());
      } else if (joins && bond->is_split() && bond->former_legs().empty()) {
        return failure(ENODEV, "the members that left {} have no network interfaces now",
                       adapter.netdev(1)->name());
      } else {
        std::ranges::copy(joins ? bond->former_legs() : bond->legs(),
                          std::back_inserter(functions));
      }
      has_bond = true;
    }
    if (!has_bond)
      return failure(EOPNOTSUPP, "{} is neither a bond nor a function of a bonded card",
                     quoted_excerpt(pattern));
    for (const hw::AdapterPtr& each : functions)
      joins ? each->bond()->take_back(*each) : each->bond()->release(*each);
    return {};
  };
  return Action(run, {.upsets_counters = true});
}

constexpr Command kPortCommands[] = {
    {"link", "PORT up|down|disabled|init|armed [takes=TIME]",
     "Changes a link's state. With takes=, the link trains for that long first.", parse_link,
     Scheduling::kIndependent},
    {"rate", "PORT [1X|2X|4X|8X|12X] [SDR|DDR|QDR|FDR10|FDR|EDR|HDR|NDR|XDR]",
     "Changes a link's width, its speed, or both; a rate such as 100Gb/s sets both.", parse_rate,
     Scheduling::kIndependent},
    {"address", "PORT add|del|clear [IP] [slot=N] [netdev=NAME]",
     "Changes the IP addresses of a port, and on RoCE its GID table.", parse_address_command},
    {"bond", "PORT leave|join",
     "Takes a member out of its bond, or puts it back. That replaces the RDMA devices.",
     parse_bond},
};

}  // namespace

std::span<const Command> port_commands() { return kPortCommands; }

}  // namespace hcafs::fs
