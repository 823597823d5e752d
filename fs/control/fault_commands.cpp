#include <unordered_set>

#include "fs/control/select.h"
#include "fs/control/select_far.h"
#include "fs/control/select_host.h"
#include "hw/fabric/mad.h"

namespace hcafs::fs {
namespace {

struct FaultRequest {
  Fault fault;
  // Nothing for a file's read or a directory's readdir.
  std::optional<Access> on;
};

// The fault as it would be on `dentry`, or why it cannot be there.
Result<Fault> fault_for(const FaultRequest& request, const Dentry& dentry) {
  const Directory* directory = dentry.directory();
  Fault fault = request.fault;
  fault.on = request.on.value_or(directory != nullptr ? Access::kReaddir : Access::kRead);
  if (dentry.stream() != nullptr && dentry.stream()->immune)
    return failure(EPERM, "a fault on {} could not be cleared again", dentry.path());
  if (!dentry.parent && (fault.on == Access::kLookup))
    return failure(EPERM, "the mount itself cannot be missing");
  if (fault.on == Access::kQuery && !dentry.node->queried) {
    return invalid("{} is neither a dump node nor a directory with a counter cache",
                   quoted_excerpt(dentry.path()));
  }
  if (fault.text && dentry.stream() != nullptr)
    return invalid("text= is for attributes, and {} is not an attribute",
                   quoted_excerpt(dentry.path()));
  if (fault.on == Access::kReaddir && directory == nullptr)
    return failure(ENOTDIR, "{} is not a directory", quoted_excerpt(dentry.path()));
  if ((fault.on == Access::kRead || fault.on == Access::kWrite || fault.text) &&
      directory != nullptr) {
    return failure(EISDIR, "{} is a directory: add /* for the files in it",
                   quoted_excerpt(dentry.path()));
  }
  return fault;
}

struct FaultTarget {
  // What the fault is filed under.
  std::uint64_t key = 0;
  DentryPtr dentry;
  Fault fault;
};

using FaultTargets = std::vector<FaultTarget>;

bool reaches_device(std::optional<Access> access) {
  return access == Access::kVerbs || access == Access::kNetlink || access == Access::kMad ||
         access == Access::kEthtool || access == Access::kVfInfo;
}

Result<FaultTargets> file_targets(Context& context, const std::string& pattern,
                                  const FaultRequest& request) {
  FaultTargets targets;
  std::unordered_set<std::uint64_t> seen;
  Error refusal = failure(ENOENT, "{} is a link to nothing", quoted_excerpt(pattern));
  for (const DentryPtr& match : TRY(select_dentries(context, pattern))) {
    const bool hides = request.on == Access::kLookup;
    const auto dentry = hides ? match : followed(match);
    if (!dentry || !seen.insert((*dentry)->key).second) continue;
    // A glob passes over what the fault does not suit.
    if (const auto fault = fault_for(request, **dentry)) {
      targets.push_back({hides ? (*dentry)->key : (*dentry)->fault_key(), *dentry, *fault});
    } else {
      refusal = fault.error();
    }
  }
  if (targets.empty()) return refusal;
  return targets;
}

// A fault on a device as a whole is listed at its directory, so `fault DEVICE clear` ends it too.
Result<FaultTargets> device_targets(Context& context, const std::string& pattern,
                                    const Fault& fault) {
  if (pattern.find('/') != std::string::npos)
    return invalid("on={} takes a device, and {} is a path", word_for(kAccesses, fault.on),
                   quoted_excerpt(pattern));
  FaultTargets targets;
  for (const hw::AdapterPtr& adapter : TRY(select_adapters(context, pattern))) {
    const hw::DevicePtr device = TRY(device_of(*adapter));
    const DentryPtr root = TRY(context.hosts.target(adapter->host().spec().index))->root;
    targets.push_back(
        {device->fault_key(), TRY(resolve(root, "sys/class/infiniband/" + device->name())), fault});
  }
  return targets;
}

// Why no access could ever meet the fault; empty if one can.
std::string_view why_idle(const hw::Host& host, const FaultTarget& target) {
  const Fault& fault = target.fault;
  const Dentry& dentry = *target.dentry;
  const auto* device = dynamic_cast<const hw::Device*>(dentry.owner.get());
  if (fault.chance == 0) return "its chance is 0";
  if (fault.on == Access::kMad && device->numbers().mad.empty())
    return "the device has no umad node";
  if (fault.on == Access::kVerbs && !device->numbers().verbs)
    return "the device has no uverbs node";
  if ((fault.on == Access::kEthtool || fault.on == Access::kVfInfo) &&
      device->adapter()->netdevs().empty())
    return "the device has no netdev";
  if (fault.on == Access::kVfInfo && !device->adapter()->function())
    return "the device's netdev has no PCI function of its own";
  if (fault.on == Access::kNetlink && !host.spec().netlink && device->adapter()->netdevs().empty())
    return "the topology has netlink: false";
  if (reaches_device(fault.on) && fault.on != Access::kMad && !host.supervised)
    return "no supervisor answers verbs, netlink and ethtool here";
  if (fault.on != Access::kRead && fault.on != Access::kWrite) return "";
  if (device != nullptr && target.key == device->fault_key())
    return "verbs are ioctls, which take on=verbs";
  if (fault.on == Access::kRead && (dentry.node->mode & 0444) == 0) return "the file is write-only";
  if (fault.on == Access::kWrite && (dentry.node->mode & 0222) == 0) return "the file is read-only";
  return "";
}

Result<SubjectPtr> far_subject(Context& context, const FarName& name, std::optional<Access> on) {
  if (!name.rest.empty() || on.value_or(Access::kMad) != Access::kMad)
    return invalid("another node takes a fault as a whole, with on=mad");
  const hw::Wiring& wiring = context.fabric.wiring();
  hw::PortRef end{name.node, 0};
  while (end.port < wiring.nodes[name.node].last_port() && wiring.port(end).guid == hw::Guid())
    ++end.port;
  return std::make_shared<hw::FarNode>(context.fabric, end);
}

Status set_far_fault(Context& context, const FarName& name, const FaultRequest& request) {
  const SubjectPtr node =
      TRY(far_subject(context, name, request.fault.text ? Access::kRead : request.on));
  Fault fault = request.fault;
  fault.on = Access::kMad;
  context.vfs.gate().faults().set(node->key, node, fault);
  context.fabric.world().emit({hw::event::FaultSet{node->path(), to_string(fault)}});
  return {};
}

Status set_faults(Context& context, const std::string& pattern, const FaultRequest& request) {
  constexpr std::size_t kMaxFaults = 250'000;
  if (const auto far = TRY(select_far_node(context, pattern)))
    return set_far_fault(context, *far, request);
  Fault on_device = request.fault;
  on_device.on = request.on.value_or(on_device.on);
  const FaultTargets targets =
      TRY(reaches_device(request.on) ? device_targets(context, pattern, on_device)
                                     : file_targets(context, pattern, request));
  Faults& faults = context.vfs.gate().faults();
  std::size_t total = faults.size();
  for (const FaultTarget& target : targets)
    total += faults.find(target.key, target.fault.on) ? 0U : 1U;
  if (total > kMaxFaults) return failure(ENOSPC, "more than the limit of {} faults", kMaxFaults);
  for (const FaultTarget& target : targets) {
    faults.set(target.key, target.dentry, target.fault);
    host_of(context, *target.dentry)
        .emit({hw::event::FaultSet{event_subject(*target.dentry), to_string(target.fault)}});
  }
  if (std::none_of(targets.begin(), targets.end(), [&](const FaultTarget& target) {
        return why_idle(context.host, target).empty();
      }))
    context.note("the fault on {} can never act: {}", quoted_excerpt(pattern),
                 why_idle(context.host, targets.front()));
  return {};
}

Status clear_faults(Context& context, const std::string& pattern) {
  std::unordered_set<std::uint64_t> keys;
  const auto far = TRY(select_far_node(context, pattern));
  if (far) keys.insert(TRY(far_subject(context, *far, std::nullopt))->key);
  const auto matches = select_dentries(context, pattern);
  for (const DentryPtr& match : matches ? *matches : std::vector<DentryPtr>()) {
    keys.insert(match->key);
    if (const auto target = followed(match)) keys.insert((*target)->key);
  }
  if (pattern == "/") {
    for (const DentryPtr& root : context.hosts.roots()) keys.insert(root->key);
  }
  if (!matches && !far) {
    // It may be a PCI address.
    const auto devices = device_targets(context, pattern, {});
    if (!devices) return matches.error();
    for (const FaultTarget& device : *devices) keys.insert(device.dentry->key);
  }
  if (context.vfs.gate().faults().clear(keys) == 0) return {};
  std::set<hw::Host*> hosts;
  for (const DentryPtr& match : matches&& pattern != "/" ? *matches : std::vector<DentryPtr>()) {
    hw::Host& host = host_of(context, *match);
    if (hosts.insert(&host).second) host.emit({hw::event::FaultsCleared{pattern}});
  }
  if (hosts.empty()) context.fabric.world().emit({hw::event::FaultsCleared{pattern}});
  return {};
}

Result<FaultRequest> parse_fault_effect(Arguments& arguments) {
  FaultRequest request;
  Fault& fault = request.fault;
  fault.hang = arguments.flag("hang");
  fault.partial = arguments.flag("partial");
  TRY(arguments.option("errno", fault.code, hw::parse_errno));
  TRY(arguments.option("delay", fault.delay, hw::parse_duration));
  std::optional<std::string> text;
  TRY(arguments.option("text", text, any_text));
  TRY(arguments.option("on", request.on, one_of(kAccesses)));
  TRY(arguments.option("times", fault.times, number_in(1, ~0ULL)));
  TRY(arguments.option("after", fault.after, number_in(0, ~0ULL)));
  TRY(arguments.option("chance", fault.chance, hw::parse_share));
  if (text)
    fault.text = std::make_shared<std::string>(arguments.flag("raw") ? *text : *text + '\n');
  if (fault.partial) request.on = request.on.value_or(Access::kQuery);

  const int effects = (fault.hang ? 1 : 0) + (fault.partial ? 1 : 0) + (fault.code != 0 ? 1 : 0) +
                      (fault.text ? 1 : 0);
  if (effects == 0 && !arguments.has("delay"))
    return invalid("errno=, delay=, hang, text=, partial, missing or clear is missing");
  if (effects > 1 || (fault.hang && arguments.has("delay")))
    return invalid("a fault has one effect; delay= can be added to any effect except hang");
  if (fault.text && request.on.value_or(Access::kRead) != Access::kRead)
    return invalid("text= acts on reads only");
  if (fault.partial && request.on != Access::kQuery) return invalid("partial acts on queries only");
  if (fault.code == ENOSYS && !reaches_device(request.on) &&
      (request.on == Access::kOpen || fault.waits())) {
    return invalid("ENOSYS from an open would make the kernel stop sending opens");
  }
  return request;
}

Result<Action> parse_fault(Arguments& arguments) {
  const std::string pattern = TRY(arguments.next("PATH"));
  const bool clear = arguments.flag("clear");
  const bool missing = !clear && arguments.flag("missing");
  if ((clear || missing) && arguments.option_count() > 0)
    return invalid("{} takes no options", clear ? "clear" : "missing");
  if (clear)
    return Action([=](Context& context) { return clear_faults(context, pattern); },
                  {.upsets_counters = true, .leaves_traces = false});
  const FaultRequest request =
      missing ? FaultRequest{.on = Access::kLookup} : TRY(parse_fault_effect(arguments));
  // A query that has failed leaves a stale cache behind.
  return Action([=](Context& context) { return set_faults(context, pattern, request); },
                {.may_hang = request.fault.hang,
                 .upsets_counters = true,
                 .leaves_traces = request.on == Access::kQuery && !request.fault.partial});
}

constexpr Command kFaultCommands[] = {
    {"fault",
     "PATH errno=NAME | delay=TIME | hang | text=TEXT [raw] | partial | missing | clear "
     "[on=open|read|write|readdir|query|verbs|netlink|vfinfo|mad|ethtool] [times=N] [after=N] "
     "[chance=SHARE]",
     "Injects a fault into a path, or into a device's verbs, netlink, VF queries, MADs or ethtool. "
     "clear "
     "removes the faults at and below PATH.",
     parse_fault, Scheduling::kIndependent},
};

}  // namespace

std::span<const Command> fault_commands() { return kFaultCommands; }

}  // namespace hcafs::fs
