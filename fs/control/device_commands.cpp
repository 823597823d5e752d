#include "fs/control/select.h"
#include "fs/control/select_host.h"
#include "hw/topology/quantities.h"

namespace hcafs::fs {
namespace {

struct PlugRequest {
  std::string model;
  std::optional<std::string> name;
  std::optional<hw::PciAddress> address;
  std::optional<int> numa_node;
  std::optional<std::string> node;

  void apply_to(hw::DeviceSpec& spec) const {
    spec.name = name.value_or(spec.name);
    spec.numa_node = numa_node.value_or(spec.numa_node);
    if (!address || !spec.pci) return;
    // A root port that has no address cannot stand above one that has.
    if (!spec.pci->address) spec.pci->bridges.clear();
    spec.pci->address = address;
  }
};

Status plug(Context& context, const PlugRequest& request) {
  const CommandTarget& target = *TRY(select_host(context, request.node));
  auto spec = std::make_shared<hw::DeviceSpec>(*TRY(target.catalogue.model(request.model)));
  if (request.address && !spec->pci)
    return invalid("the model {} is not on the PCI bus", spec->model);
  request.apply_to(*spec);
  for (auto& [role, variant] : spec->variants) {
    auto changed = std::make_shared<hw::DeviceSpec>(*variant);
    (role == "vf" ? PlugRequest{.numa_node = request.numa_node} : request).apply_to(*changed);
    variant = std::move(changed);
  }
  const hw::AdapterPtr adapter = TRY(target.host.chassis().plug(spec));
  const std::string address = adapter->function() ? to_string(adapter->function()->address()) : "";
  context.print("{}{}{}\n", as_word(adapter->label()), address.empty() ? "" : " ", address);
  context.reply.facts = {{"device", adapter->label()}};
  if (!address.empty()) context.reply.facts.emplace_back("pci_address", address);
  return {};
}

Result<Action> parse_plug(Arguments& arguments) {
  PlugRequest request;
  request.model = TRY(arguments.next("MODEL"));
  TRY(arguments.option("name", request.name, any_text));
  if (request.name) TRY(hw::check_device_name(*request.name, true));
  TRY(arguments.option("numa_node", request.numa_node, number_in(0, hw::kMaxNumaNodes - 1)));
  TRY(arguments.option("pci", request.address, hw::require_pci_address));
  TRY(arguments.option("node", request.node, any_text));
  return [request](Context& context) { return plug(context, request); };
}

bool is_virtual_function(const hw::AdapterPtr& adapter) {
  return adapter->physical() && adapter->kind() != hw::AdapterKind::kCompanion;
}

Result<Action> parse_unplug(Arguments& arguments) {
  const std::string pattern = TRY(arguments.next("DEVICE"));
  return [pattern](Context& context) -> Status {
    auto adapters = select_adapters(context, pattern);
    if (!adapters) adapters = TRY(select_hardware(context, pattern));
    for (const hw::AdapterPtr& each : std::vector(*adapters)) {
      for (const hw::AdapterPtr& leg : each->legs()) adapters->push_back(leg);
    }
    adapters = with_own_hardware(*adapters);
    std::erase_if(*adapters, is_virtual_function);
    if (adapters->empty())
      return invalid(
          "cannot unplug a virtual function or a subfunction: unplug its parent, or use vfs DEVICE "
          "0 or sf DEVICE del");
    for (const hw::AdapterPtr& adapter : *adapters) adapter->host().chassis().unplug(adapter);
    return {};
  };
}

Result<Action> parse_rename(Arguments& arguments) {
  const std::string pattern = TRY(arguments.next("DEVICE"));
  const std::string name = TRY(arguments.next("NAME"));
  TRY(hw::check_device_name(name));
  return [pattern, name](Context& context) -> Status {
    const hw::AdapterPtr adapter = TRY(select_adapter(context, pattern));
    return TRY(device_of(*adapter))->rename(name);
  };
}

// Those of the matches that `suits`. If there are none, all of them, so that the command can say
// what is wrong.
Result<std::vector<hw::AdapterPtr>> select_preferring(Context& context, const std::string& pattern,
                                                      bool (*suits)(const hw::Adapter&)) {
  const auto matches = TRY(select_hardware(context, pattern));
  auto suited = matches;
  std::erase_if(suited, [&](const hw::AdapterPtr& adapter) { return !suits(*adapter); });
  return suited.empty() ? matches : suited;
}

bool has_driver(const hw::Adapter& adapter) { return adapter.binding().has_driver(); }
bool lacks_driver(const hw::Adapter& adapter) { return !has_driver(adapter); }

bool is_resettable(const hw::Adapter& adapter) {
  return adapter.device() || adapter.master() || adapter.resets().has_crashed();
}

Result<Action> parse_reset(Arguments& arguments) {
  const std::string pattern = TRY(arguments.next("DEVICE"));
  hw::Reset reset{.fails = arguments.flag("fails")};
  if (arguments.has_next())
    reset.kind = TRY(parse_word(hw::kResetKinds, "kind of reset", TRY(arguments.next("the kind"))));
  TRY(arguments.option("takes", reset.takes, hw::parse_duration));
  const auto run = [pattern, reset](Context& context) -> Status {
    const auto adapters = TRY(select_preferring(context, pattern, is_resettable));
    for (const hw::AdapterPtr& adapter : adapters) TRY(adapter->resets().check(reset.kind));
    // One that is refused now has been taken along by the reset of another.
    for (const hw::AdapterPtr& adapter : adapters)
      static_cast<void>(adapter->resets().request(reset));
    return {};
  };
  return Action(run, {.upsets_counters = true});
}

Result<Action> parse_vfs(Arguments& arguments) {
  const std::string pattern = TRY(arguments.next("DEVICE"));
  const auto count =
      static_cast<std::uint32_t>(TRY(parse_number(TRY(arguments.next("the count")), 0, 0xffff)));
  return [pattern, count](Context& context) -> Status {
    auto adapters = with_own_hardware(TRY(select_adapters(context, pattern)));
    std::erase_if(adapters, is_virtual_function);
    if (adapters.empty()) return invalid("a virtual function cannot have virtual functions");
    std::vector<hw::Sriov*> capabilities;
    for (const hw::AdapterPtr& adapter : adapters) {
      if (adapter->function()) {
        TRY(capabilities.emplace_back(&adapter->function()->sriov())->check_count(count));
      } else if (count > 0) {
        return failure(ERANGE, "{} has at most 0 virtual functions", adapter->label());
      }
    }
    std::vector<hw::Sriov*> filled;
    for (hw::Sriov* sriov : capabilities) {
      if (sriov->count() == 0) filled.push_back(sriov);
      const Status set = sriov->set_count(count);
      if (set) continue;
      // The host ran out of room on the way.
      for (hw::Sriov* each : filled) TRY(each->set_count(0));
      return set.error();
    }
    return {};
  };
}

Result<Action> parse_bind(Arguments& arguments) {
  const std::string pattern = TRY(arguments.next("DEVICE"));
  return [pattern](Context& context) -> Status {
    if (const auto named = select_auxiliaries(context, pattern); !named.empty()) {
      const NamedAuxiliary only = TRY(only_match(named, pattern, "auxiliary devices"));
      return only.bus->bind(*only.device);
    }
    const auto adapters = TRY(select_preferring(context, pattern, lacks_driver));
    for (const hw::AdapterPtr& adapter : adapters) TRY(adapter->binding().check_bind());
    for (auto adapter = adapters.begin(); adapter != adapters.end(); ++adapter) {
      const Status probed = (*adapter)->binding().bind();
      if (probed) continue;
      for (auto earlier = adapters.begin(); earlier != adapter; ++earlier)
        TRY((*earlier)->binding().unbind());
      return probed.error();
    }
    return {};
  };
}

Result<Action> parse_unbind(Arguments& arguments) {
  const std::string pattern = TRY(arguments.next("DEVICE"));
  const auto run = [pattern](Context& context) -> Status {
    if (const auto named = select_auxiliaries(context, pattern); !named.empty()) {
      const NamedAuxiliary only = TRY(only_match(named, pattern, "auxiliary devices"));
      return only.bus->unbind(*only.device);
    }
    const auto adapters = TRY(select_preferring(context, pattern, has_driver));
    for (const hw::AdapterPtr& adapter : adapters) TRY(adapter->binding().check_unbind());
    for (const hw::AdapterPtr& adapter : adapters) {
      // A virtual function may have gone with its parent.
      if (!adapter->is_gone()) TRY(adapter->binding().unbind());
    }
    return {};
  };
  return Action(run, {.upsets_counters = true});
}

constexpr Command kDeviceCommands[] = {
    {"plug", "MODEL [name=NAME] [pci=ADDRESS] [numa_node=N] [node=NAME]",
     "Adds an adapter, and replies with its name and address.", parse_plug},
    {"unplug", "DEVICE", "Removes an adapter, including its PCI function.", parse_unplug},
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
