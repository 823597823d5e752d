#include "fs/verbs/verbs_events.h"

#include <rdma/ib_user_verbs.h>

#include "hw/drivers/driver_abi.h"
#include "hw/util/bytes.h"
#include "hw/verbs/event_channel.h"

namespace hcafs::fs {
namespace {

using hw::verbs::AsyncEvent;
using AsyncEvents = std::vector<AsyncEvent>;

struct PortEventTypes {
  hw::DevicePort port;

  AsyncEvents operator()(const hw::event::LinkChanged& link) const {
    if (port.spec().down_state == hw::PortState::kActive) return {};
    if (link.to == hw::LinkState::kUp) return {AsyncEvent::kPortActive};
    const bool went_down = link.from > hw::LinkState::kDown && link.to <= hw::LinkState::kDown;
    return link.from == hw::LinkState::kUp || went_down ? AsyncEvents{AsyncEvent::kPortError}
                                                        : AsyncEvents();
  }
  AsyncEvents operator()(const hw::event::LidChanged& /*change*/) const {
    return {AsyncEvent::kLidChange};
  }
  AsyncEvents operator()(const hw::event::PkeyChanged& /*change*/) const {
    return {AsyncEvent::kPkeyChange};
  }
  // A subnet manager that takes over asks each port's clients to register anew.
  AsyncEvents operator()(const hw::event::SmLidChanged& /*change*/) const {
    return {AsyncEvent::kSmChange, AsyncEvent::kClientReregister};
  }

  // The GID cache sends an event for each slot that it fills or empties.
  AsyncEvents operator()(const hw::event::AddressAdded& added) const {
    return gid_changes(added.slot ? port.spec().roce_versions.size() : 0);
  }
  AsyncEvents operator()(const hw::event::AddressesRemoved& removed) const {
    return gid_changes(removed.slots);
  }
  // A new MAC address empties every GID slot, and then fills the slots again.
  AsyncEvents operator()(const hw::event::MacChanged& /*change*/) const {
    return gid_changes(2 * port.gids().slots_in_use());
  }

  template <typename Silent>
  AsyncEvents operator()(const Silent& /*event*/) const {
    return {};
  }

  static AsyncEvents gid_changes(std::size_t count) {
    AsyncEvents events(count, AsyncEvent::kGidChange);
    return events;
  }
};

}  // namespace

std::vector<VerbsEvents> verbs_events_for(const hw::Event& event) {
  if (const auto* removed = event.as<hw::event::DeviceRemoved>();
      removed != nullptr && driver_abi(removed->device->spec()).ends_contexts)
    return {{removed->device, {async_record(0, AsyncEvent::kDeviceFatal)}, true}};
  const auto* change = event.as<hw::event::PortChanged>();
  if (change == nullptr) return {};
  const hw::Adapter& adapter = change->port.adapter();
  const hw::PortNumber number = change->port.number();
  if (!adapter.device() && !event.is<hw::event::AddressAdded, hw::event::AddressesRemoved>())
    return {};
  std::vector<VerbsEvents> all;
  for (const hw::DevicePtr& device : adapter.devices_with_addresses()) {
    VerbsEvents events{device};
    for (const AsyncEvent type : std::visit(PortEventTypes{{device, number}}, change->what))
      events.records.push_back(async_record(number, type));
    if (!events.records.empty()) all.push_back(std::move(events));
  }
  return all;
}

}  // namespace hcafs::fs
