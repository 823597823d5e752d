#include "fs/verbs/connection_manager.h"

#include "hw/host/host.h"
#include "hw/util/bytes.h"

namespace hcafs::fs {
namespace {

// enum rdma_cm_state.
std::uint8_t state_code(CmId::Phase phase) {
  using Phase = CmId::Phase;
  constexpr std::uint8_t kConnect = 5;
  constexpr std::pair<Phase, std::uint8_t> kCodes[] = {{Phase::kIdle, 0},
                                                       {Phase::kResolvingAddress, 1},
                                                       {Phase::kAddressResolved, 2},
                                                       {Phase::kResolvingRoute, 3},
                                                       {Phase::kRouteResolved, 4},
                                                       {Phase::kDisconnectReceived, 6},
                                                       {Phase::kClosed, 6},
                                                       {Phase::kBound, 7},
                                                       {Phase::kListening, 8}};
  for (const auto& [each, code] : kCodes) {
    if (each == phase) return code;
  }
  return kConnect;
}

void unlist(CmId& id) {
  for (const hw::ProgramObjectsPtr& objects : std::exchange(id.listed_in, {}))
    objects->erase<hw::ProgramCmId>(id.handle);
}

}  // namespace

CmId* ConnectionManager::find(std::uint32_t handle) const {
  const auto found = ids_.find(handle);
  return found != ids_.end() ? found->second.get() : nullptr;
}

Result<CmId*> ConnectionManager::create(CmChannel& channel, std::uint64_t uid,
                                        std::uint16_t port_space, hw::Service service) {
  // librdmacm's table of handles has this size.
  constexpr std::size_t kMostIds = 1 << 16;
  if (ids_.size() >= kMostIds) return failure(ENOMEM, "there are too many ids");
  const std::uint32_t handle = handles_.take();
  channel.ids.insert(handle);
  return (ids_[handle] = std::make_shared<CmId>(CmId{handle, uid, &channel, port_space, service}))
      .get();
}

std::uint32_t ConnectionManager::destroy(CmId& id) {
  const std::uint32_t handle = id.handle;
  CmChannel& channel = *id.channel;
  take_leave(id);
  release_port(id);
  unlist(id);
  // Its memberships go with it, and so do the requests that the program has not seen.
  std::set<std::uint32_t> dependants = id.memberships;
  std::erase_if(channel.events, [&](const CmEvent& event) {
    if (event.counted_on == handle &&
        event.record.event == static_cast<unsigned>(CmEventType::kConnectRequest))
      dependants.insert(event.record.id);
    return event.counted_on == handle || event.record.id == handle;
  });
  if (const auto owner = id.phase == Phase::kMembership ? id.peer.lock() : nullptr)
    owner->memberships.erase(handle);
  const std::uint32_t reported = id.events_reported;
  channel.ids.erase(handle);
  ids_.erase(handle);
  handles_.give_back(handle);
  for (const std::uint32_t each : dependants) destroy(*find(each));
  return reported;
}

void ConnectionManager::move(CmId& id, CmChannel& channel) const {
  CmChannel& former = *id.channel;
  if (&former == &channel) return;
  std::set<std::uint32_t> moved = id.memberships;
  moved.insert(id.handle);
  std::erase_if(former.events, [&](const CmEvent& event) {
    if (event.counted_on != id.handle && event.record.id != id.handle) return false;
    moved.insert(event.record.id);
    channel.events.push_back(event);
    return true;
  });
  for (const std::uint32_t handle : moved) {
    former.ids.erase(handle);
    channel.ids.insert(handle);
    find(handle)->channel = &channel;
  }
}

std::optional<rdma_ucm_event_resp> ConnectionManager::take_event(CmChannel& channel) const {
  if (channel.events.empty()) return std::nullopt;
  const CmEvent event = channel.events.front();
  channel.events.pop_front();
  if (CmId* id = find(event.counted_on)) {
    ++id->events_reported;
    if (event.record.event == static_cast<unsigned>(CmEventType::kConnectRequest)) ++id->backlog;
  }
  return event.record;
}

void ConnectionManager::remove_device(const hw::Device& device) {
  for (const auto& [handle, id] : ids_) {
    if (!id->near || id->near->port.device.get() != &device) continue;
    if (id->uid != 0) report(*id, CmEventType::kDeviceRemoval);
    id->near = id->far = std::nullopt;
    release_port(*id);
    enter(*id, Phase::kDeviceRemoved);
  }
}

void ConnectionManager::enter(CmId& id, Phase phase) {
  id.phase = phase;
  unlist(id);
  // A listener on the wildcard address listens on every device.
  const std::vector<hw::DevicePtr> devices = id.near ? std::vector{id.near->port.device}
                                             : phase == Phase::kListening
                                                 ? id.channel->host.inventory().devices()
                                                 : std::vector<hw::DevicePtr>();
  const auto bytes_of = [](const CmAddress& address) {
    return address.is_ip() ? to_bytes(address.stored()) : "";
  };
  for (const hw::DevicePtr& device : devices) {
    id.listed_in.emplace_back(device->programs())
        ->put(id.handle,
              hw::ProgramCmId{id.channel->owner, id.near ? id.near->port.number : 0, id.port_space,
                              state_code(phase), id.service, id.own.qp_num, bytes_of(id.source),
                              bytes_of(id.destination)});
  }
}

CmEvent& ConnectionManager::report(CmId& id, CmEventType type, int status) {
  fabric_.world().gate.parking().request_retry();
  return id.channel->events.emplace_back(CmEvent{
      {id.uid, id.handle, static_cast<std::uint32_t>(type), static_cast<std::uint32_t>(status)},
      id.handle});
}

void ConnectionManager::pursue(CmId& id, Duration patience, std::function<bool(CmId&)> send,
                               std::function<void(CmId&)> give_up) {
  auto attempt = [weak = std::weak_ptr(ids_.at(id.handle)), phase = id.phase,
                  send = std::move(send), give_up = std::move(give_up),
                  deadline = RealTime::clock::now() + patience](Call& call) mutable {
    const std::shared_ptr<CmId> own = weak.lock();
    if (own && own->phase == phase && send && send(*own)) send = nullptr;
    if (!own || own->phase != phase || (!send && !give_up)) return true;
    if (RealTime::clock::now() < deadline) {
      call.park(deadline);
      return false;
    }
    if (give_up) give_up(*own);
    return true;
  };
  if (Call call; !attempt(call))
    fabric_.world().gate.parking().park(std::move(call), std::move(attempt));
}

bool ConnectionManager::reaches_peer(const CmId& id) const {
  return id.near && id.far && cm_reaches(fabric_, *id.near, *id.far);
}

}  // namespace hcafs::fs
