
#include "fs/control/select.h"
#include "hw/topology/quantities.h"

namespace hcafs::fs {
namespace {

void note_lid_clash(Context& context, const hw::Port* port, hw::Lid lid) {
  std::set<std::string> others;
  for (const hw::Lid each : hw::lids_of(lid, port->spec().lid_mask_count)) {
    for (const hw::DevicePort& other : context.fabric.lids().host_ports_at(each))
      others.insert(&other.device->adapter()->host() == &port->adapter().host()
                        ? other.port().label()
                        : other.port().label_in_cluster());
  }
  others.erase(port->label());
  for (const std::string& other : others) context.note("{} has LID {} too", other, lid);
}

Result<Action> parse_lid_command(Arguments& arguments) {
  const std::string pattern = TRY(arguments.next("PORT"));
  const hw::Lid lid = TRY(hw::parse_lid(TRY(arguments.next("the LID"))));
  return [=](Context& context) -> Status {
    hw::Port* const port = TRY(only_match(TRY(select_ports(context, pattern)), pattern, "ports",
                                          "a LID can belong to only one port"));
    TRY(port->check_lid(lid));
    if (const auto place = context.fabric.lids().find_port(lid)) context.fabric.wake(place->end);
    const auto other = context.fabric.lids().find_port(lid);
    port->set_lid(lid);
    note_lid_clash(context, port, lid);
    if (other && !other->own.device)
      context.note("{} has LID {} too", in_quotes(context.fabric.node(other->end).description),
                   lid);
    if (port->status().lid != lid)
      context.note("{} will show the change once a subnet manager has brought the port up",
                   port->label());
    return {};
  };
}

Result<Action> parse_pkey(Arguments& arguments) {
  const std::string pattern = TRY(arguments.next("PORT"));
  const bool add = TRY(parse_add_or_del(arguments));
  const auto pkey =
      static_cast<std::uint16_t>(TRY(parse_number(TRY(arguments.next("KEY")), 0, 0xffff)));
  if ((pkey & 0x7fff) == 0)
    return invalid("0x{:04x} is the invalid P_Key, which marks an empty slot", pkey);
  return [=](Context& context) -> Status {
    const auto ports = TRY(select_ports(context, pattern));
    for (hw::Port* port : ports) TRY(port->pkey_slot(pkey, add));
    for (hw::Port* port : ports) port->change_pkey(pkey, add);
    return {};
  };
}

// Without the option subnet=, the list has all subnets.
Result<std::vector<std::string>> select_subnets(Context& context,
                                                const std::optional<std::string>& name) {
  std::vector<std::string> all = context.fabric.world().subnets();
  if (!name) return all;
  if (is_one_of(all, *name)) return std::vector{*name};
  all.front() = "default";
  return unknown("subnet", *name, all, ENOENT);
}

template <bool kRunning>
Result<Action> parse_sm_state(Arguments& arguments) {
  std::optional<std::string> name;
  TRY(arguments.option("subnet", name, hw::parse_subnet));
  return [name](Context& context) -> Status {
    for (const std::string& subnet : TRY(select_subnets(context, name)))
      context.fabric.manager(subnet).set_running(kRunning);
    return {};
  };
}

Result<Action> parse_sm_lid(Arguments& arguments) {
  const hw::Lid lid = TRY(hw::parse_lid(TRY(arguments.next("the LID"))));
  std::string subnet;
  TRY(arguments.option("subnet", subnet, hw::parse_subnet));
  return [lid, subnet](Context& context) -> Status {
    TRY(select_subnets(context, subnet));
    if (const auto place = context.fabric.lids().find_port(lid)) context.fabric.wake(place->end);
    context.fabric.manager(subnet).move_to(lid);
    if (!context.fabric.world().subnet_manager(subnet).running)
      context.note("ports will show the change once the subnet manager is up");
    return {};
  };
}

constexpr Command kSubnetCommands[] = {
    {"lid", "PORT N", "Gives an InfiniBand port another LID, as a subnet manager does.",
     parse_lid_command},
    {"pkey", "PORT add|del KEY", "Adds a P_Key to a port's table, or empties its slot.",
     parse_pkey},
    {"sm up", "[subnet=NAME]",
     "Starts the subnet manager, which activates the ports that wait in INIT.",
     parse_sm_state<true>},
    {"sm down", "[subnet=NAME]",
     "Stops the subnet manager. ACTIVE ports stay ACTIVE until their link drops.",
     parse_sm_state<false>},
    {"sm lid", "N [subnet=NAME]", "Moves the subnet manager to another LID, as a failover does.",
     parse_sm_lid},
};

}  // namespace

std::span<const Command> subnet_commands() { return kSubnetCommands; }

}  // namespace hcafs::fs
