#include "fs/control/select.h"
#include "fs/control/select_far.h"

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
    context.note("{} does not get that far while {}", fabric.lids().label(end),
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
        context.note("{} does not get that far while {}", port->label(), port->obstacle());
    }
    return {};
  };
}

// The rate of a bond is what it has with every leg up.
std::uint64_t line_rate(const hw::Port& port) {
  const hw::Adapter& adapter = port.adapter();
  if (adapter.kind() != hw::AdapterKind::kBond) return port.rate().bits_per_second();
  const bool uses_one = adapter.spec().bond.value().mode == hw::BondMode::kActiveBackup;
  std::uint64_t sum = 0;
  for (const hw::AdapterPtr& leg : adapter.legs()) {
    const std::uint64_t own = leg->port(1).rate().bits_per_second();
    sum = uses_one ? std::max(sum, own) : sum + own;
  }
  return sum;
}

void note_if_capped(Context& context, const hw::Port* port) {
  const std::uint64_t wanted = std::max(port->traffic().tx.traffic().bits_per_second,
                                        port->traffic().rx.traffic().bits_per_second);
  const std::uint64_t most = line_rate(*port);
  if (wanted > most)
    context.note("traffic on {} is capped at the link's {}", port->label(),
                 hw::format_bit_rate(most));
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

// A rate, or a share of the link's.
struct Load {
  std::uint64_t bits_per_second = 0;
  std::uint32_t share = 0;
};

Result<Load> parse_load(std::string_view text) {
  Load load;
  TRY(text.ends_with('%') ? assign(load.share, hw::parse_share(text))
                          : assign(load.bits_per_second, hw::parse_bit_rate(text)));
  return load;
}

Result<Duration> parse_period(std::string_view text) {
  const Duration period = TRY(hw::parse_duration(text));
  if (period < std::chrono::microseconds(1) || period > std::chrono::hours(24 * 7))
    return invalid("a period is 1us to 7d");
  return period;
}

Result<hw::Traffic> parse_traffic_shape(const Arguments& arguments) {
  hw::Traffic traffic;
  TRY(arguments.option("size", traffic.packet_bytes, number_in(1, 1U << 31)));
  TRY(arguments.option("op", traffic.operation, one_of(hw::kOperations)));
  TRY(arguments.option("shape", traffic.shape, one_of(hw::kShapes)));
  TRY(arguments.option("period", traffic.period, parse_period));
  TRY(arguments.option("duty", traffic.duty, hw::parse_share));
  TRY(arguments.option("jitter", traffic.jitter, hw::parse_share));
  if (arguments.has("duty") && traffic.shape != hw::Shape::kBursty)
    return invalid("duty= goes with shape=bursty");
  return traffic;
}

Result<Action> parse_traffic(Arguments& arguments) {
  const std::string pattern = TRY(arguments.next("PORT"));
  std::optional<Load> tx;
  std::optional<Load> rx;
  if (arguments.option_count() == 0 && arguments.flag("off")) tx = rx = Load();
  TRY(arguments.option("tx", tx, parse_load));
  TRY(arguments.option("rx", rx, parse_load));
  if (!tx && !rx) return invalid("tx= or rx= is missing");
  const hw::Traffic shape = TRY(parse_traffic_shape(arguments));
  return [=](Context& context) -> Status {
    const auto offered = [&](const std::optional<Load>& load, std::string_view direction,
                             std::uint64_t line, std::uint64_t port) -> std::optional<hw::Traffic> {
      if (!load) return std::nullopt;
      hw::Traffic traffic = shape;
      traffic.bits_per_second = load->bits_per_second + line / kMillion * load->share;
      traffic.seed = mix(mix(context.host.spec().seed, direction), port);
      return traffic;
    };
    const auto far = TRY(select_far_ports(context, pattern));
    for (const hw::PortRef end : far) {
      const std::uint64_t line = context.fabric.wiring().port(end).present_rate().bits_per_second();
      const std::uint64_t id = mix(end.node, end.port);
      context.fabric.remote_port(end).set_traffic(offered(tx, "tx", line, id),
                                                  offered(rx, "rx", line, id));
    }
    if (!far.empty()) return {};
    for (hw::Port* port : TRY(select_ports(context, pattern))) {
      // The traffic of a leg is set on its bond.
      if (const hw::AdapterPtr bond = port->adapter().master()) port = &bond->port(1);
      const std::uint64_t id = port->identity().mac.value;
      port->set_traffic(offered(tx, "tx", line_rate(*port), id),
                        offered(rx, "rx", line_rate(*port), id));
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
    if (const hw::NetdevPtr child = context.host.inventory().netdev(pattern);
        child && child->is_child()) {
      TRY(change.check(child->address_table()).at(child->name()));
      child->change_addresses(change);
      return {};
    }
    const auto ports = TRY(select_ports(context, pattern));
    for (const hw::Port* port : ports) TRY(change.check(port->gids()).at(port->label()));
    for (hw::Port* port : ports) {
      const std::size_t slots = port->gids().slots_in_use();
      port->change_addresses(change);
      if (verb == AddressVerb::kAdd && port->gids().slots_in_use() == slots &&
          port->adapter().spec().transport(port->number()) == hw::Transport::kRoce)
        context.note("no new GID on {}: the table is full, or has it as its default",
                     port->label());
    }
    return {};
  };
}

constexpr Command kPortCommands[] = {
    {"link", "PORT up|down|disabled|init|armed [takes=TIME]",
     "Changes a link's state, at once or over a training time.", parse_link,
     Scheduling::kIndependent},
    {"rate", "PORT [1X|2X|4X|8X|12X] [SDR|DDR|QDR|FDR10|FDR|EDR|HDR|NDR|XDR]",
     "Changes a link's width, its speed, or both; a rate such as 100Gb/s sets both.", parse_rate,
     Scheduling::kIndependent},
    {"traffic",
     "PORT off | [tx=RATE] [rx=RATE] [size=BYTES] [op=write|read|send|atomic|ip] "
     "[shape=steady|bursty|periodic] [period=TIME] [duty=SHARE] [jitter=SHARE]",
     "Sets what a port sends and receives. RATE is like 100Gb/s, 12.5GB/s or 25%.", parse_traffic,
     Scheduling::kIndependent},
    {"address", "PORT add|del|clear [IP] [slot=N] [netdev=NAME]",
     "Changes the IP addresses of a port, and on RoCE its GID table.", parse_address_command},
};

}  // namespace

std::span<const Command> port_commands() { return kPortCommands; }

}  // namespace hcafs::fs
