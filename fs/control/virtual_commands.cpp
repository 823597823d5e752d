#include "fs/control/command.h"
#include "fs/control/select.h"
#include "hw/host/hosted_adapters.h"
#include "hw/host/netdev.h"
#include "hw/topology/quantities.h"

namespace hcafs::fs {
namespace {

Result<hw::AdapterPtr> select_parent(Context& context, const std::string& pattern) {
  return with_own_hardware({TRY(select_adapter(context, pattern))}).front();
}

Status reply_with_name(Context& context, const std::string& kind, const std::string& name) {
  context.print("{}\n", as_word(name));
  context.reply.facts = {{kind, name}};
  return {};
}

Result<Action> parse_subfunction(Arguments& arguments) {
  const std::string pattern = TRY(arguments.next("DEVICE"));
  const bool adds = TRY(parse_add_or_del(arguments));
  const auto sfnum =
      static_cast<std::uint32_t>(TRY(parse_number(TRY(arguments.next("SFNUM")), 0, ~0U)));
  return [=](Context& context) -> Status {
    const hw::AdapterPtr parent = TRY(select_parent(context, pattern));
    if (adds)
      return reply_with_name(context, "device", TRY(hw::add_subfunction(parent, sfnum))->label());
    const hw::AdapterPtr subfunction = hw::find_subfunction(*parent, sfnum);
    if (!subfunction) return failure(ENOENT, "{} has no subfunction {}", parent->label(), sfnum);
    parent->host().chassis().unplug(subfunction);
    return {};
  };
}

Result<Action> parse_vf(Arguments& arguments) {
  const std::string pattern = TRY(arguments.next("DEVICE"));
  const std::uint64_t index = TRY(parse_number(TRY(arguments.next("N")), 0, 0xffff));
  hw::VfSettings asked;
  std::optional<hw::VfLinkState> state;
  TRY(arguments.option("node_guid", asked.node_guid, hw::require_guid));
  TRY(arguments.option("port_guid", asked.port_guid, hw::require_guid));
  TRY(arguments.option("mac", asked.mac, hw::require_mac));
  TRY(arguments.option("state", state, one_of(hw::kVfLinkStates)));
  if (arguments.option_count() == 0)
    return invalid("node_guid=, port_guid=, mac= or state= is missing");
  return [=](Context& context) -> Status {
    const hw::AdapterPtr parent = TRY(select_parent(context, pattern));
    const hw::PciFunctionPtr vf =
        parent->function() ? parent->function()->sriov().vf(index) : nullptr;
    if (!vf) return failure(ENOENT, "{} has no virtual function {}", parent->label(), index);
    hw::VfSettings settings = vf->vf_settings();
    if (asked.node_guid) settings.node_guid = asked.node_guid;
    if (asked.port_guid) settings.port_guid = asked.port_guid;
    if (asked.mac) settings.mac = asked.mac;
    settings.link_state = state.value_or(settings.link_state);
    TRY(vf->set_vf_settings(settings));
    if (vf->is_bound() && (asked.node_guid || asked.port_guid || asked.mac))
      context.note("{} takes its new identity after unbind and bind", vf->label());
    return {};
  };
}

Result<Action> parse_child(Arguments& arguments) {
  const std::string pattern = TRY(arguments.next("NETDEV"));
  const bool adds = TRY(parse_add_or_del(arguments));
  const auto pkey =
      static_cast<std::uint16_t>(TRY(parse_number(TRY(arguments.next("KEY")), 1, 0xffff)));
  std::optional<std::string> name;
  TRY(arguments.option("name", name, any_text));
  if (name && !adds) return invalid("name= goes with add");
  if (name) TRY(hw::check_netdev_name(*name));
  return [=](Context& context) -> Status {
    const hw::NetdevPtr parent =
        TRY(only_match(TRY(select_netdevs(context, pattern)), pattern, "netdevs"));
    if (!adds) return parent->children().remove(pkey | hw::kFullMember);
    if (name && parent->host().inventory().netdev(*name))
      return failure(EEXIST, "duplicate netdev name {}", quoted_excerpt(*name));
    const hw::NetdevPtr child = TRY(parent->children().add(pkey | hw::kFullMember, std::nullopt));
    if (name) TRY(child->rename(*name));
    child->set_up(true);
    if (!child->has_carrier() && parent->has_carrier())
      context.note("{} has no carrier until its port gets the P_Key, as with pkey", child->name());
    return reply_with_name(context, "netdev", child->name());
  };
}

constexpr Command kVirtualCommands[] = {
    {"vf", "DEVICE N [node_guid=GUID] [port_guid=GUID] [mac=MAC] [state=auto|enable|disable]",
     "Configures a virtual function, as ip link set vf does.", parse_vf},
    {"sf", "DEVICE add|del SFNUM", "Makes or deletes a subfunction, and replies with its name.",
     parse_subfunction},
    {"child", "NETDEV add|del KEY [name=NAME]",
     "Makes or deletes an IPoIB interface in another partition.", parse_child},
};

}  // namespace

std::span<const Command> virtual_commands() { return kVirtualCommands; }

}  // namespace hcafs::fs
