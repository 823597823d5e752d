#include "fs/control/select.h"
#include "hw/topology/quantities.h"

namespace hcafs::fs {
namespace {

struct PlugRequest {
  std::string model;
  std::optional<std::string> name;
  std::optional<hw::PciAddress> address;
  std::optional<int> numa_node;

  void apply_to(hw::DeviceSpec& spec) const {
    spec.name = name.value_or(spec.name);
    spec.numa_node = numa_node.value_or(spec.numa_node);
    if (!address || !spec.pci) return;
    // A root port that has no address cannot stand above one that has.
    if (!spec.pci->address) spec.pci->bridges.clear();
    spec.pci->address = address;
  }
};

TextResult plug(Context& context, const PlugRequest& request) {
  auto spec = std::make_shared<hw::DeviceSpec>(*TRY(context.catalogue.model(request.model)));
  if (request.address && !spec->pci)
    return invalid("the model {} is not on the PCI bus", spec->model);
  request.apply_to(*spec);
  for (auto& [role, variant] : spec->variants) {
    auto changed = std::make_shared<hw::DeviceSpec>(*variant);
    (role == "vf" ? PlugRequest{.numa_node = request.numa_node} : request).apply_to(*changed);
    variant = std::move(changed);
  }
  const hw::PciFunctionPtr function = TRY(context.host.plug(spec));
  return as_word(function->label()) +
         (function->pci() ? ' ' + to_string(function->pci().value().address) : "") + '\n';
}

Result<Action> parse_plug(Arguments& arguments) {
  PlugRequest request;
  request.model = TRY(arguments.next("MODEL"));
  TRY(arguments.option("name", request.name, any_text));
  if (request.name) TRY(hw::check_device_name(*request.name, true));
  TRY(arguments.option("numa_node", request.numa_node, number_in(0, hw::kMaxNumaNodes - 1)));
  TRY(arguments.option("pci", request.address, hw::require_pci_address));
  return [request](Context& context) { return plug(context, request); };
}

bool is_virtual_function(const hw::PciFunctionPtr& function) {
  return function->physical() || function->role() == hw::Role::kSubfunction;
}

Result<Action> parse_unplug(Arguments& arguments) {
  const std::string pattern = TRY(arguments.next("DEVICE"));
  return [pattern](Context& context) -> TextResult {
    auto functions = select_functions(context, pattern);
    if (!functions) functions = TRY(select_hardware(context, pattern));
    for (const hw::PciFunctionPtr& each : std::vector(*functions)) {
      for (const hw::PciFunctionPtr& leg : each->legs()) functions->push_back(leg);
    }
    functions = with_own_hardware(*functions);
    std::erase_if(*functions, is_virtual_function);
    if (functions->empty())
      return invalid(
          "a virtual function goes with its parent, or with vfs DEVICE 0; a subfunction with sf");
    for (const hw::PciFunctionPtr& function : *functions) context.host.unplug(function);
    return "";
  };
}

Result<Action> parse_rename(Arguments& arguments) {
  const std::string pattern = TRY(arguments.next("DEVICE"));
  const std::string name = TRY(arguments.next("NAME"));
  TRY(hw::check_device_name(name));
  return [pattern, name](Context& context) -> TextResult {
    const hw::PciFunctionPtr function = TRY(select_function(context, pattern));
    TRY(context.host.inventory().rename(TRY(device_of(*function)), name));
    return "";
  };
}

// Those of the matches that `suits`. If there are none, all of them, so that the command can say
// what is wrong.
Result<std::vector<hw::PciFunctionPtr>> select_preferring(Context& context,
                                                          const std::string& pattern,
                                                          bool (*suits)(const hw::PciFunction&)) {
  const auto matches = TRY(select_hardware(context, pattern));
  auto suited = matches;
  std::erase_if(suited, [&](const hw::PciFunctionPtr& function) { return !suits(*function); });
  return suited.empty() ? matches : suited;
}

bool has_driver(const hw::PciFunction& function) { return function.has_driver(); }
bool lacks_driver(const hw::PciFunction& function) { return !has_driver(function); }

bool is_resettable(const hw::PciFunction& function) {
  return function.device() || function.master() || function.has_crashed();
}

Result<Action> parse_reset(Arguments& arguments) {
  const std::string pattern = TRY(arguments.next("DEVICE"));
  hw::Reset reset{.fails = arguments.flag("fails")};
  if (arguments.has_next())
    reset.kind = TRY(parse_word(hw::kResetKinds, "kind of reset", TRY(arguments.next("the kind"))));
  TRY(arguments.option("takes", reset.takes, hw::parse_duration));
  return [pattern, reset](Context& context) -> TextResult {
    const auto functions = TRY(select_preferring(context, pattern, is_resettable));
    for (const hw::PciFunctionPtr& function : functions)
      TRY(context.host.check_reset(function, reset.kind));
    // One that is refused now has been taken along by the reset of another.
    for (const hw::PciFunctionPtr& function : functions)
      static_cast<void>(context.host.request_reset(function, reset));
    return "";
  };
}

Result<Action> parse_vfs(Arguments& arguments) {
  const std::string pattern = TRY(arguments.next("DEVICE"));
  const auto count =
      static_cast<std::uint32_t>(TRY(parse_number(TRY(arguments.next("the count")), 0, 0xffff)));
  return [pattern, count](Context& context) -> TextResult {
    auto functions = with_own_hardware(TRY(select_functions(context, pattern)));
    std::erase_if(functions, is_virtual_function);
    if (functions.empty()) return invalid("a virtual function has none of its own");
    for (const hw::PciFunctionPtr& function : functions)
      TRY(context.host.check_vf_count(function, count));
    std::vector<hw::PciFunctionPtr> filled;
    for (const hw::PciFunctionPtr& function : functions) {
      if (function->vfs().empty()) filled.push_back(function);
      const Status set = context.host.set_vf_count(function, count);
      if (set) continue;
      // The host ran out of room on the way.
      for (const hw::PciFunctionPtr& each : filled) TRY(context.host.set_vf_count(each, 0));
      return set.error();
    }
    return "";
  };
}

Result<Action> parse_bind(Arguments& arguments) {
  const std::string pattern = TRY(arguments.next("DEVICE"));
  return [pattern](Context& context) -> TextResult {
    hw::AuxiliaryBus& bus = context.host.auxiliary_bus();
    if (const hw::AuxiliaryDevicePtr device = bus.find(pattern))
      return no_output(bus.bind(*device));
    const auto functions = TRY(select_preferring(context, pattern, lacks_driver));
    for (const hw::PciFunctionPtr& function : functions) TRY(hw::Host::check_bind(*function));
    for (auto function = functions.begin(); function != functions.end(); ++function) {
      const Status probed = context.host.bind(*function);
      if (probed) continue;
      for (auto earlier = functions.begin(); earlier != function; ++earlier)
        TRY(context.host.unbind(*earlier));
      return probed.error();
    }
    return "";
  };
}

Result<Action> parse_unbind(Arguments& arguments) {
  const std::string pattern = TRY(arguments.next("DEVICE"));
  return [pattern](Context& context) -> TextResult {
    hw::AuxiliaryBus& bus = context.host.auxiliary_bus();
    if (const hw::AuxiliaryDevicePtr device = bus.find(pattern))
      return no_output(bus.unbind(*device));
    const auto functions = TRY(select_preferring(context, pattern, has_driver));
    for (const hw::PciFunctionPtr& function : functions) TRY(hw::Host::check_unbind(*function));
    for (const hw::PciFunctionPtr& function : functions) {
      // A virtual function may have gone with its parent.
      if (!function->is_gone()) TRY(context.host.unbind(function));
    }
    return "";
  };
}

constexpr Command kDeviceCommands[] = {
    {"plug", "MODEL [name=NAME] [pci=ADDRESS] [numa_node=N]",
     "Adds an adapter, and replies with its name and address.", parse_plug, true, false,
     "device pci_address"},
    {"unplug", "DEVICE", "Pulls an adapter out, PCI function and all.", parse_unplug},
    {"rename", "DEVICE NAME", "Renames an RDMA device, as udev does.", parse_rename},
    {"reset", "DEVICE [pfr|corer|globr] [takes=TIME] [fails]",
     "Removes the RDMA device and brings it back with fresh counters.", parse_reset},
    {"vfs", "DEVICE N", "Makes virtual functions, as a write to sriov_numvfs does.", parse_vfs},
    {"bind", "DEVICE", "Binds the driver to a PCI function or an auxiliary device.", parse_bind},
    {"unbind", "DEVICE", "Unbinds the driver, which takes the RDMA device and netdevs away.",
     parse_unbind},
};

}  // namespace

std::span<const Command> device_commands() { return kDeviceCommands; }

}  // namespace hcafs::fs
