#include "fs/root/hosts.h"

#include "fs/verbs/data_path.h"
#include "fs/vfs/builders.h"
#include "hw/util/log.h"

namespace hcafs::fs {

Hosts::Hosts(hw::Topology topology, hw::Fabric& fabric, Vfs& vfs, Timeline& timeline)
    : topology_(std::move(topology)), fabric_(fabric), vfs_(vfs), timeline_(timeline) {
  data_path_ = std::make_unique<DataPath>(fabric, [this](const hw::Gid& ip) {
    if (const auto index = topology_.hosts.empty() ? std::nullopt : cluster()->host_with(ip))
      fabric_.build_host(*index);
  });
  fabric.build_host = [this](std::size_t index) {
    if (const auto built = target(index); !built)
      log_error("cannot build {}: {}", cluster()->names().at(index), built.error().reason);
  };
}

Hosts::~Hosts() = default;

Result<Hosts::Slot*> Hosts::slot(std::size_t index) {
  if (const auto found = slots_.find(index); found != slots_.end()) return &found->second;
  // Without `hosts`, the topology itself describes the host that is shown.
  hw::Cluster::Plan plan = topology_.hosts.empty() && index == topology_.host.index
                               ? hw::Cluster::Plan{topology_}
                               : TRY(cluster()->plan_of(index, topology_));
  Slot& made = slots_.emplace(index, Slot{std::move(plan)}).first->second;
  made.tree = std::make_unique<HostTree>(
      made.plan.topology,
      HostTree::Surroundings{fabric_, vfs_, timeline_, *this, services, *data_path_,
                             cluster() != nullptr ? directory_of_hosts() : nullptr});
  return &made;
}

// Looking a host up does not build it, so that `ls -l` on a thousand hosts stays cheap.
DirectoryPtr Hosts::directory_of_hosts() {
  const auto find = [this](std::string_view name) -> NodePtr {
    const Result<std::size_t> index = cluster()->require(std::string(name));
    if (!index) return nullptr;
    DirectoryPtr root = recomputed([this, index = *index]() -> DirectoryPtr {
      const Result<HostTree*> tree = enter(index);
      return tree ? (*tree)->directory : nullptr;
    });
    root->root_key = *index + 1;
    root->host_name =
        *index == topology_.host.index ? shown_->host.spec().name : cluster()->names()[*index];
    root->may_have_directories = false;
    return root;
  };
  DirectoryPtr hosts = directory_of(
      Kind::kDirectory, [this] { return cluster()->names(); }, find);
  hosts->may_have_directories = false;
  return hosts;
}

DirectoryPtr Hosts::top() {
  shown_ = slot(topology_.host.index).take()->tree.get();
  if (cluster() == nullptr) return shown_->directory;
  // Only the top lists the hosts, so that a walk of the whole mount ends.
  DirectoryPtr root =
      merged({shown_->directory, directory_of({{std::string(kHostsName), directory_of_hosts()}})});
  root->root_key = shown_->directory->root_key;
  root->host_name = shown_->directory->host_name;
  return root;
}

Result<HostTree*> Hosts::enter(std::size_t index) {
  Slot& wanted = *TRY(slot(index));
  if (wanted.is_built) return wanted.tree.get();
  const Status built = fabric_.world().change([&] { return build(wanted); });
  if (!built && !built.is_parked()) return built.error();
  return wanted.tree.get();
}

Result<const CommandTarget*> Hosts::target(std::size_t index) {
  if (queue_.empty() || index != queue_.front()) ++visits_;
  return &TRY(enter(index))->controller.target();
}

std::vector<HostTree*> Hosts::trees() const {
  std::vector<HostTree*> all;
  all.reserve(slots_.size());
  for (const auto& [index, each] : slots_) all.push_back(each.tree.get());
  return all;
}

std::vector<DentryPtr> Hosts::roots() const {
  std::vector<DentryPtr> all;
  for (const HostTree* tree : trees()) all.push_back(tree->controller.target().root);
  return all;
}

Status Hosts::populate(Slot& slot, hw::Topology::Progress& progress, RealTime deadline) {
  hw::Host& host = slot.tree->host;
  TRY(slot.plan.topology.populate(host, progress, deadline));
  slot.tree->kernel_log.end_boot();
  slot.is_built = true;
  if (topology_.hosts.empty() && slot.tree.get() == shown_) {
    fabric_.start(&host);
    return {};
  }
  for (const std::uint32_t node : cluster()->members()[host.spec().index].nodes)
    fabric_.wiring().nodes[node].sleeping_host.reset();
  fabric_.add_host(host, slot.plan.nodes);
  return {};
}

Status Hosts::build(Slot& slot) {
  const std::size_t index = slot.tree->host.spec().index;
  const std::optional<std::size_t> entry = cluster()->members()[index].entry;
  hw::World& world = fabric_.world();
  hw::Topology::Progress progress;
  if (entry && manners_[*entry] != Manner::kQuiet) {
    // The start is under way, and will run the setup.
    TRY(populate(slot, progress, RealTime::max()));
    world.share_journal(slot.tree->host.journal());
    if (queued_.insert(index).second) queue_.push_back(index);
    return {};
  }
  {
    // Commands may have changed the cable of a fabric file's host already, so its time is now.
    const hw::World::Flashback flashback(world, entry.has_value());
    TRY(populate(slot, progress, RealTime::max()));
    for (const SourceLine& line : slot.plan.topology.setup)
      TRY(slot.tree->controller.execute_in_flashback(line));
  }
  world.share_journal(slot.tree->host.journal());
  // The subnet manager may have moved since.
  for (const hw::AdapterPtr& adapter : slot.tree->host.adapters()) {
    for (const auto& port : adapter->ports()) port->settle();
  }
  return {};
}

Hosts::Outside Hosts::outside() const {
  hw::World& world = fabric_.world();
  return {world.clock.now(),          world.agenda.size(),
          world.gate.faults().size(), fabric_.wiring().nodes.size(),
          world.journal().end(),      visits_};
}

// Call it after the host's setup has run.
void Hosts::judge(const Slot& slot) {
  const std::size_t first = slot.tree->host.spec().index;
  const std::optional<std::size_t> entry =
      topology_.hosts.empty() ? std::nullopt : cluster()->members()[first].entry;
  if (!entry || manners_[*entry] != Manner::kUnknown) return;
  const auto& devices = slot.plan.topology.devices;
  const bool has_switch = std::any_of(devices.begin(), devices.end(), [](const auto& group) {
    return group.spec->node_type == hw::NodeType::kSwitch;
  });
  // A virtual function takes a LID, and which one it gets depends on the order of the hosts.
  const auto adapters = slot.tree->host.adapters();
  const bool has_grown =
      std::any_of(adapters.begin(), adapters.end(), [](const hw::AdapterPtr& adapter) {
        return adapter->function() && !adapter->function()->sriov().vfs().empty();
      });
  const bool is_quiet = outside() == before_setup_ && !has_grown && fabric_.is_present() &&
                        !has_switch && fabric_.is_as_wired(slot.plan.nodes);
  manners_[*entry] = is_quiet ? Manner::kQuiet : Manner::kLoud;
  for (std::size_t index = 0; !is_quiet && index < cluster()->members().size(); ++index) {
    if (cluster()->members()[index].entry == entry && queued_.insert(index).second)
      queue_.push_back(index);
  }
}

Status Hosts::start(Progress& progress, RealTime deadline, Rehearsal* rehearsal) {
  if (!std::exchange(progress.has_begun, true)) {
    fabric_.prepare(topology_.fabric);
    manners_.assign(topology_.hosts.size(), Manner::kUnknown);
    queue_.clear();
    std::size_t first = 0;
    for (const hw::HostEntry& entry : topology_.hosts)
      queue_.push_back(std::exchange(first, first + entry.names.size()));
    if (topology_.hosts.empty()) {
      queue_.push_back(topology_.host.index);
    } else {
      fabric_.start(nullptr);
    }
    queued_ = {queue_.begin(), queue_.end()};
  }
  for (; !queue_.empty(); queue_.pop_front(), progress = {true}) {
    Slot& next = *TRY(slot(queue_.front()));
    if (!next.is_built) {
      TRY(populate(next, progress.of_host, deadline));
      fabric_.world().share_journal(next.tree->host.journal());
    }
    if (progress.line == 0) before_setup_ = outside();
    for (const auto& lines = next.plan.topology.setup; progress.line < lines.size();) {
      TRY(next.tree->controller.execute_at_start(lines[progress.line++], rehearsal));
      if (RealTime::clock::now() >= deadline) return Error::parked();
    }
    judge(next);
  }
  TRY(enter(topology_.host.index));
  return {};
}

Status Hosts::empty(RealTime deadline) {
  for (auto& [index, each] : slots_) {
    each.is_built = false;
    TRY(each.tree->host.start_over(deadline));
  }
  for (auto& [index, each] : slots_) each.tree->kernel_log.begin_boot();
  return {};
}

Status Hosts::refill(RealTime deadline) {
  for (auto& [index, each] : slots_) {
    if (each.is_built) continue;
    TRY(build(each));
    if (RealTime::clock::now() >= deadline) return Error::parked();
  }
  return {};
}

}  // namespace hcafs::fs
