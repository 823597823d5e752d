#include <algorithm>

#include "fs/control/select.h"

namespace hcafs::fs {
namespace {

Result<hw::Lid> parse_lid(std::string_view text) {
  return static_cast<hw::Lid>(TRY(parse_number(text, 1, hw::kLastUnicastLid).at("the LID")));
}

void note_lid_clash(Context& context, const hw::PortControl& port, hw::Lid lid) {
  for (const hw::DevicePtr& device : context.host.inventory().devices()) {
    for (const auto& [number, node] : device->numbers().mad) {
      const hw::DevicePort other{device, number};
      const bool is_same = device->function() == port.function() && number == port.number();
      const unsigned lmc = std::max(other.spec().lid_mask_count,
                                    port.function()->spec().port(port.number()).lid_mask_count);
      const hw::Lid base = other.status().lid;
      if (!is_same && other.transport() == hw::Transport::kInfiniBand && hw::is_unicast(base) &&
          base >> lmc == lid >> lmc)
        context.note("{} has LID {} too", device->function()->label(number), lid);
    }
  }
}

Result<Action> parse_lid_command(Arguments& arguments) {
  const std::string pattern = TRY(arguments.next("PORT"));
  const hw::Lid lid = TRY(parse_lid(TRY(arguments.next("the LID"))));
  return [=](Context& context) -> TextResult {
    const auto ports = TRY(select_ports(context, pattern));
    if (ports.size() > 1)
      return invalid("{} matches {} ports, and a LID belongs to one", quoted_excerpt(pattern),
                     ports.size());
    const hw::PortControl& port = ports.front();
    TRY(port.check_lid(lid));
    const auto other = context.fabric.find_port(lid);
    port.set_lid(lid);
    note_lid_clash(context, port, lid);
    if (other && !other->own.device)
      context.note("{} has LID {} too", in_quotes(context.fabric.node(other->end).description),
                   lid);
    if (port.function()->status(port.number()).lid != lid)
      context.note("{} shows it once a subnet manager has brought the port up", port.label());
    return "";
  };
}

Result<Action> parse_pkey(Arguments& arguments) {
  static constexpr Word<bool> kVerbs[] = {{"add", true}, {"del", false}};
  const std::string pattern = TRY(arguments.next("PORT"));
  const bool add = TRY(parse_word(kVerbs, "action", TRY(arguments.next("add or del"))));
  const auto pkey =
      static_cast<std::uint16_t>(TRY(parse_number(TRY(arguments.next("KEY")), 0, 0xffff)));
  if ((pkey & 0x7fff) == 0)
    return invalid("0x{:04x} is the invalid P_Key, which marks an empty slot", pkey);
  return [=](Context& context) -> TextResult {
    const auto ports = TRY(select_ports(context, pattern));
    for (const hw::PortControl& port : ports) TRY(port.check_pkey(pkey, add));
    for (const hw::PortControl& port : ports) port.change_pkey(pkey, add);
    return "";
  };
}

template <bool kRunning>
Result<Action> parse_sm_state(Arguments& /*arguments*/) {
  return [](Context& context) -> TextResult {
    context.fabric.set_manager_running(kRunning);
    return "";
  };
}

Result<Action> parse_sm_lid(Arguments& arguments) {
  const hw::Lid lid = TRY(parse_lid(TRY(arguments.next("the LID"))));
  return [lid](Context& context) -> TextResult {
    context.fabric.move_manager(lid);
    if (!context.host.world().subnet_manager.get().running)
      context.note("ports learn of it once the subnet manager is up");
    return "";
  };
}

constexpr Command kSubnetCommands[] = {
    {"lid", "PORT N", "Gives an InfiniBand port another LID, as a subnet manager does.",
     parse_lid_command},
    {"pkey", "PORT add|del KEY", "Adds a P_Key to a port's table, or empties its slot.",
     parse_pkey},
    {"sm up", "", "Starts the subnet manager, which activates the ports that wait in INIT.",
     parse_sm_state<true>},
    {"sm down", "", "Stops the subnet manager. ACTIVE ports stay so until their link drops.",
     parse_sm_state<false>},
    {"sm lid", "N", "Moves the subnet manager to another LID, as a failover does.", parse_sm_lid},
};

}  // namespace

std::span<const Command> subnet_commands() { return kSubnetCommands; }

}  // namespace hcafs::fs
