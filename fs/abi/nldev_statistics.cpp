#include <algorithm>
#include <optional>
#include <utility>

#include "fs/abi/nldev.h"
#include "hw/drivers/driver_abi.h"

namespace hcafs::fs::nldev {
namespace {

Result<hw::CounterGroupPtr> hw_counters_of(const hw::DevicePort& port) {
  hw::CounterGroupPtr group = port.device->counters(port.number, "hw_counters");
  if (!group) return invalid("the port has no hw_counters");
  return group;
}

// The driver numbers its optional counters after the counters of hw_counters. A counter that a
// topology lists in hw_counters is not optional.
std::vector<hw::OptionalCounter> optional_counters_of(const hw::DevicePort& port,
                                                      const hw::CounterSet& set) {
  std::vector<hw::OptionalCounter> counters;
  for (const hw::OptionalCounter& counter : driver_abi(port.device->spec()).optional_counters) {
    if (!set.find(counter.name)) counters.push_back(counter);
  }
  return counters;
}

U64 source_count(const hw::DevicePort& port, const hw::OptionalCounter& counter,
                 const hw::CounterSet& set, const std::vector<U64>& values) {
  if (const auto index = set.find(counter.source)) return values[*index];
  const Result<hw::Meter> meter = hw::meter_named(counter.source);
  if (!meter) return 0;
  return static_cast<U64>(
      hw::without_ip(port.device->adapter()->meters(port.number)).values[*meter]);
}

Result<Messages> counter_table(const hw::DevicePort& port, const Messages& entries) {
  NetlinkAttributes table;
  for (const NetlinkAttributes& entry : entries)
    table.nested(RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY, entry);
  if (table.encoded().size() > NetlinkAttributes::kMostNestedBytes)
    return failure(EMSGSIZE, "too many counters");
  return Messages{handle_of(port).nested(RDMA_NLDEV_ATTR_STAT_HWCOUNTERS, table)};
}

// As stat_get_doit_default_counter, which asks the hardware however fresh the cache is.
Result<Messages> get_port_counters(const NetlinkQuery& query) {
  const hw::DevicePort port = TRY(port_asked_for(query));
  const hw::CounterGroupPtr group = TRY(hw_counters_of(port));
  const QueryFault fault = TRY(query.host.world().gate.begin_query(query.call, group->query_key()));
  if (fault.code != 0) {
    group->report_failed_query(fault.code);
    return invalid("the hardware query failed");
  }
  const std::vector<U64> values = group->sample_into_cache();
  Messages entries;
  const auto add = [&](std::string_view name, U64 value) {
    entries.push_back(NetlinkAttributes()
                          .text(RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME, name)
                          .number<U64>(RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE, value));
  };
  for (std::size_t at = 0; at < values.size(); ++at)
    add(group->set().counters()[at].name, values[at]);
  const hw::CounterModes modes = port.device->counter_modes(port.number);
  for (const hw::OptionalCounter& counter : optional_counters_of(port, group->set())) {
    const auto start = modes.optional.find(counter.name);
    if (start == modes.optional.end()) continue;
    const U64 count = source_count(port, counter, group->set(), values);
    add(counter.name, count - std::min(count, start->second));
  }
  return counter_table(port, entries);
}

Result<Messages> get_binding_mode(const NetlinkQuery& query) {
  TRY(query.request.number(RDMA_NLDEV_ATTR_STAT_MODE));
  const hw::DevicePort port = TRY(port_asked_for(query));
  const U32 mask = port.device->counter_modes(port.number).auto_mask;
  NetlinkAttributes attributes = handle_of(port);
  attributes.number<U32>(RDMA_NLDEV_ATTR_STAT_MODE,
                         mask != 0 ? RDMA_COUNTER_MODE_AUTO : RDMA_COUNTER_MODE_NONE);
  if (mask != 0) attributes.number<U32>(RDMA_NLDEV_ATTR_STAT_AUTO_MODE_MASK, mask);
  return Messages{attributes};
}

// rdma_counter_bind_qp_auto passes over the kernel's own queue pairs, so this mode binds none of
// ours.
Result<U32> auto_mask_asked_for(const NetlinkRequest& request, const hw::DevicePort& port) {
  constexpr U32 kKnown = RDMA_COUNTER_MASK_QP_TYPE | RDMA_COUNTER_MASK_PID;
  if (TRY(request.number(RDMA_NLDEV_ATTR_STAT_RES)) != RDMA_NLDEV_ATTR_RES_QP)
    return invalid("only queue pairs have counters");
  if (TRY(request.number(RDMA_NLDEV_ATTR_STAT_MODE)) != RDMA_COUNTER_MODE_AUTO)
    return failure(EOPNOTSUPP, "binding a counter by hand is not simulated");
  if (!hw_counters_of(port)) return failure(EOPNOTSUPP, "the port has no hw_counters");
  if (!request.has(RDMA_NLDEV_ATTR_STAT_AUTO_MODE_MASK)) return 0U;
  const U32 mask = TRY(request.number(RDMA_NLDEV_ATTR_STAT_AUTO_MODE_MASK));
  if ((mask & ~kKnown) != 0) return invalid("no such criterion");
  return mask;
}

// The request lists every counter to enable. A counter that is already enabled keeps its count.
Result<hw::CounterModes::Optional> optional_counters_asked_for(const NetlinkRequest& request,
                                                               const hw::DevicePort& port) {
  const hw::CounterGroupPtr group = TRY(hw_counters_of(port));
  const std::vector<hw::OptionalCounter> offered = optional_counters_of(port, group->set());
  const std::vector<U64> values = group->sample();
  const std::vector<U32> indexes = TRY(request.numbers(RDMA_NLDEV_ATTR_STAT_HWCOUNTERS));
  const hw::CounterModes modes = port.device->counter_modes(port.number);
  hw::CounterModes::Optional enabled;
  for (const U32 index : indexes) {
    if (index < values.size() || index - values.size() >= offered.size())
      return invalid("counter {} is not optional", index);
    const hw::OptionalCounter& counter = offered[index - values.size()];
    const auto start = modes.optional.find(counter.name);
    enabled.emplace(counter.name, start != modes.optional.end()
                                      ? start->second
                                      : source_count(port, counter, group->set(), values));
  }
  return enabled;
}

}  // namespace

Result<Messages> get_statistics(const NetlinkQuery& query) {
  const NetlinkRequest& request = query.request;
  if (!request.is_dump() && !request.has(RDMA_NLDEV_ATTR_STAT_RES)) return get_port_counters(query);
  const U32 kind = TRY(request.number(RDMA_NLDEV_ATTR_STAT_RES));
  if (kind != RDMA_NLDEV_ATTR_RES_QP && kind != RDMA_NLDEV_ATTR_RES_MR)
    return invalid("only queue pairs and memory regions have counters");
  if (kind == RDMA_NLDEV_ATTR_RES_QP && !request.is_dump() &&
      !request.has(RDMA_NLDEV_ATTR_STAT_COUNTER_ID))
    return get_binding_mode(query);
  return get_no_resources(query);
}

Result<Messages> get_counter_status(const NetlinkQuery& query) {
  const hw::DevicePort port = TRY(port_asked_for(query));
  const hw::CounterGroupPtr group = TRY(hw_counters_of(port));
  const hw::CounterModes modes = port.device->counter_modes(port.number);
  Messages entries;
  const auto add = [&](std::string_view name) {
    entries.push_back(
        NetlinkAttributes()
            .text(RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME, name)
            .number<U32>(RDMA_NLDEV_ATTR_STAT_HWCOUNTER_INDEX, static_cast<U32>(entries.size())));
  };
  for (const hw::CounterSpec& counter : group->set().counters()) add(counter.name);
  for (const hw::OptionalCounter& counter : optional_counters_of(port, group->set())) {
    add(counter.name);
    entries.back().number<U8>(RDMA_NLDEV_ATTR_STAT_HWCOUNTER_DYNAMIC,
                              modes.optional.contains(counter.name) ? 1 : 0);
  }
  return counter_table(port, entries);
}

Result<Messages> set_statistics(const NetlinkQuery& query) {
  const NetlinkRequest& request = query.request;
  const hw::DevicePort port = TRY(port_asked_for(query));
  TRY(query.host.world().change([&]() -> Status {
    std::optional<U32> mask;
    std::optional<hw::CounterModes::Optional> enabled;
    if (request.has(RDMA_NLDEV_ATTR_STAT_MODE)) mask = TRY(auto_mask_asked_for(request, port));
    if (request.has(RDMA_NLDEV_ATTR_STAT_HWCOUNTERS))
      enabled = TRY(optional_counters_asked_for(request, port));
    if (!mask && !enabled) return invalid("there is nothing to set");
    if (mask) port.device->set_auto_counter_mode(port.number, *mask);
    if (enabled) port.device->set_optional_counters(port.number, std::move(*enabled));
    return {};
  }));
  return Messages{handle_of(port)};
}

}  // namespace hcafs::fs::nldev
