#include "hw/host/device.h"

#include <algorithm>

#include "hw/host/host.h"

namespace hcafs::hw {
namespace {

CounterSetPtr starting_at_zero(const CounterSet& set) {
  auto fresh = std::make_shared<CounterSet>(set);
  for (const CounterSpec& counter : set.counters()) fresh->edit(counter.name).start = 0;
  return fresh;
}

Message message_of(const Traffic& traffic) {
  constexpr SendOpcode kOpcodes[] = {SendOpcode::kWrite, SendOpcode::kRead, SendOpcode::kSend,
                                     SendOpcode::kFetchAdd, SendOpcode::kSend};
  return {kOpcodes[static_cast<std::size_t>(traffic.operation)], traffic.packet_bytes};
}

PortActivity activity_of(const Port& port, const Meters& meters) {
  const auto total = [&](Meter counted) {
    return static_cast<std::uint64_t>(meters.values[counted]);
  };
  return {{total(meter("tx_packets")), total(meter("rx_packets")), total(meter("rx_sends")),
           total(meter("rx_reads")) + total(meter("rx_atomics"))},
          total(meter("tx_bytes")),
          total(meter("rx_bytes")),
          message_of(port.traffic().tx.traffic()),
          message_of(port.traffic().rx.traffic()),
          port.status().active_mtu};
}

// On a host that has a name, rdma-ndd describes each device as "gpu03 mlx5_0".
std::string first_node_desc(const HostSpec& host, const DeviceSpec& spec, std::string_view device) {
  if (host.name.empty() || spec.has_own_node_desc || !spec.node_desc_writable)
    return spec.node_desc;
  return fmt::format("{} {}", host.name.substr(0, host.name.find('.')), device)
      .substr(0, kMaxNodeDesc);
}

bool has_cache(std::string_view directory) {
  return directory == "hw_counters" || directory == "ib_stats" || directory == "stats";
}

// Gives the cache the lifespan that a topology states as a file. If no kernel could show that
// value, the file only shows the text.
void adopt_lifespan(StatsCache& cache, const FileSpec& file) {
  const auto span = parse_digits(trimmed(file.text));
  const bool is_usable = file.kind == FileSpec::Kind::kFile && file.read_error == 0 &&
                         file.write_error == 0 && (file.mode & 0444) != 0;
  const bool shows =
      !file.in_place_of || trimmed(*file.in_place_of) == std::to_string(cache.lifespan().count());
  if (is_usable && shows && span &&
      *span <= static_cast<std::uint64_t>(StatsCache::kMaxLifespan.count()))
    cache.start_with_lifespan(std::chrono::milliseconds(static_cast<std::int64_t>(*span)));
}

}  // namespace

Device::Device(AdapterPtr adapter, DeviceSpecPtr spec, std::string name, Numbers numbers)
    : adapter_(std::move(adapter)),
      spec_(std::move(spec)),
      numbers_(std::move(numbers)),
      registered_(adapter_->world().clock.now()),
      is_first_(spec_->rdma && adapter_->former_name().empty()),
      baseline_(adapter_),
      name_(std::move(name)),
      node_desc_(first_node_desc(adapter_->host().spec(), *spec_, name_)) {}

std::string_view Device::host_name() const { return adapter_->host().spec().name; }

Status Device::rename(const std::string& name) {
  TRY(check_device_name(name));
  if (is_gone()) return failure(ENODEV, "{} is gone", name_);
  if (name == name_) return {};
  TRY(adapter_->host().inventory().rename_device(name_, name));
  const std::string former = std::exchange(name_, name);
  if (const HostSpec& host = adapter_->host().spec();
      node_desc_ == first_node_desc(host, *spec_, former))
    node_desc_ = first_node_desc(host, *spec_, name_);
  adapter_->host().emit({event::DeviceRenamed{*this, former}});
  return {};
}

Status Device::set_node_desc(std::string_view text) {
  if (!spec_->node_desc_writable) return failure(EOPNOTSUPP, "the driver cannot set node_desc");
  node_desc_ = text.substr(0, std::min(kMaxNodeDesc, text.find('\0')));
  adapter_->host().emit({event::NodeDescChanged{*this}});
  return {};
}

void Device::set_adaptive_moderation(bool is_on) {
  adaptive_moderation_ = is_on;
  adapter_->host().emit({event::AdaptiveModerationSet{*this, is_on}});
}

CounterModes Device::counter_modes(PortNumber port) const {
  const auto found = counter_modes_.find(port);
  return found != counter_modes_.end() ? found->second : CounterModes();
}

void Device::set_auto_counter_mode(PortNumber port, std::uint32_t mask) {
  counter_modes_[port].auto_mask = mask;
  adapter_->host().emit({event::AutoCounterModeSet{*this, port}});
}

void Device::set_optional_counters(PortNumber port, CounterModes::Optional enabled) {
  counter_modes_[port].optional = std::move(enabled);
  adapter_->host().emit({event::OptionalCountersSet{*this, port}});
}

const FileSpec* Device::stated_file(std::optional<PortNumber> port, const std::string& path) const {
  const auto find = [](const Files& files, const std::string& key) {
    const auto found = files.find(key);
    return found != files.end() ? &found->second : nullptr;
  };
  if (!port) return find(spec_->files, path);
  const FileSpec* outer = find(spec_->files, fmt::format("ports/{}/{}", *port, path));
  return outer != nullptr ? outer : find(spec_->port(*port).files, path);
}

std::uint8_t Device::phys_port_cnt() const {
  const std::size_t count =
      spec_->node_type == NodeType::kSwitch ? spec_->switch_ports : spec_->ports.size();
  return static_cast<std::uint8_t>(std::min<std::size_t>(count, 255));
}

std::uint32_t Device::netlink_port_count() const {
  return adapter_->host().spec().netlink ? spec_->end_port() - 1 : 0;
}

std::uint32_t Device::phys_port_cnt_ex() const {
  return netlink_port_count() != 0 ? netlink_port_count() : phys_port_cnt();
}

std::optional<GidEntry> Device::gid(PortNumber port, std::uint32_t slot) const {
  const Port& upper = adapter_->port(port).upper();
  auto entry = upper.gids().entry(slot);
  if (!entry || entry->netdev != "") return entry;
  const NetdevPtr netdev = upper.adapter().netdev(port);
  entry->netdev = netdev ? std::optional(netdev->name()) : std::nullopt;
  return entry;
}

std::uint16_t Device::pkey(PortNumber port, std::uint32_t slot) const {
  const std::vector<std::uint16_t>& keys = adapter_->port(port).pkeys();
  return slot < keys.size() ? keys[slot] : std::uint16_t{0};
}

CounterGroupPtr Device::make_group(std::optional<PortNumber> port, std::string_view directory,
                                   CounterSetPtr set) const {
  const Host& host = adapter_->host();
  std::optional<CounterGroup::Caching> caching;
  if (has_cache(directory)) {
    caching.emplace(
        CounterGroup::Caching{host.world().clock, host.spec().kernel_hz, registered_,
                              spec_->first_counter_renews && directory == "hw_counters",
                              [adapter = adapter_, port, name = std::string(directory)] {
                                adapter->host().emit({event::LifespanSet{*adapter, port, name}});
                              },
                              [adapter = adapter_](int code) {
                                adapter->host().emit({event::QueryFailed{*adapter, code}});
                              }});
  }
  // IPoIB is InfiniBand traffic like any other, but the counters of RoCE leave other frames out.
  const bool counts_ip =
      spec_->port(port.value_or(spec_->first_port())).link_layer != LinkLayer::kEthernet;
  auto group = std::make_shared<CounterGroup>(
      is_first_ ? std::move(set) : starting_at_zero(*set),
      [baseline = baseline_, port, counts_ip] {
        return counts_ip ? baseline.read(port) : without_ip(baseline.read(port));
      },
      caching);
  const FileSpec* lifespan = stated_file(port, fmt::format("{}/lifespan", directory));
  if (caching && lifespan != nullptr) adopt_lifespan(*group->cache(), *lifespan);
  return group;
}

CounterGroupPtr Device::counters(std::optional<PortNumber> port, std::string_view directory) {
  const CounterDirectories& directories = port ? spec_->port(*port).counters : spec_->counters;
  const auto found = directories.find(directory);
  if (found == directories.end()) return nullptr;
  CounterGroupPtr& group = groups_.made[{port, found->first}];
  if (group) return group;
  group = make_group(port, directory, found->second);
  if (groups_.all_expired) group->expire_cache();
  if (groups_.changed.contains(port)) group->show_change();
  return group;
}

ResourcesPtr Device::resources() {
  if (resources_ || !spec_->resource_dump) return resources_;
  const auto activity = [adapter = adapter_, baseline = baseline_](PortNumber port) {
    return activity_of(adapter->port(port), without_ip(baseline.read(port)));
  };
  return resources_ = std::make_shared<Resources>(
             spec_->first_port(), spec_->end_port() - spec_->first_port(), activity, programs());
}

const ProgramObjectsPtr& Device::programs() {
  if (!programs_) programs_ = std::make_shared<ProgramObjects>();
  return programs_;
}

std::uint32_t Device::take_program_qpn() {
  constexpr std::uint32_t kFirst = 0x100;
  std::uint32_t& qpn = programs()->last_qpn;
  const auto is_taken = [&] {
    return programs_->find<ProgramQp>(qpn) ||
           (resources() && resources_->next(Object::kQp, qpn) == qpn);
  };
  // The last number stands for multicast.
  for (bool is_first = true; is_first || is_taken(); is_first = false)
    qpn = qpn + 1 < kMaxQpn ? qpn + 1 : kFirst;
  if (resources_) resources_->note_new_program_qp(qpn);
  return qpn;
}

void Device::note_program_failure(std::uint32_t qpn, const std::optional<QpFailure>& failure) {
  if (failure && resources()) resources_->note_program_failure(qpn, *failure);
}

Result<std::vector<std::uint32_t>> Device::create_qps(const Resources::NewQps& request) {
  std::vector<std::uint32_t> numbers = TRY(resources()->create(request));
  adapter_->port(request.port)
      .emit(event::QpsCreated{numbers.front(), numbers.size(), request.type});
  return numbers;
}

Status Device::destroy_qp(std::uint32_t qpn) {
  TRY(resources()->destroy(qpn));
  adapter_->host().emit({event::QpDestroyed{*this, qpn}});
  return {};
}

void Device::expire_caches() {
  groups_.all_expired = true;
  for (const auto& [where, group] : groups_.made) group->expire_cache();
}

void Device::show_change(PortNumber port) {
  groups_.changed.insert({port, std::nullopt});
  for (const auto& [where, group] : groups_.made) {
    if (!where.first || where.first == port) group->show_change();
  }
}

}  // namespace hcafs::hw
