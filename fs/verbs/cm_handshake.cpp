#include "fs/verbs/connection_manager.h"
#include "hw/host/host.h"

namespace hcafs::fs {
namespace {

// The kernel sends each message 16 times, and waits 4.096 us * 2^20 after each.
constexpr Duration kCmPatience{16 * (4096LL << 20)};

// The room for private data in each message, less rdma_cm's own header in a request.
constexpr std::uint8_t kRequestBytes = 56;
constexpr std::uint8_t kReplyBytes = 196;
constexpr std::uint8_t kRejectionBytes = 148;
constexpr std::uint8_t kLookupBytes = 180;
constexpr std::uint8_t kLookupReplyBytes = 136;

// enum ib_cm_rej_reason.
constexpr int kRejectedForTimeout = 4;
constexpr int kNoSuchService = 8;
constexpr int kRejectedByProgram = 28;

// The parameters as the other side sees them. It always gets the whole room for private data.
rdma_ucm_conn_param as_received(rdma_ucm_conn_param parameters, std::uint8_t room) {
  std::fill(std::begin(parameters.private_data) + parameters.private_data_len,
            std::end(parameters.private_data), 0);
  parameters.private_data_len = room;
  parameters.retry_count = std::min<std::uint8_t>(parameters.retry_count, 7);
  parameters.rnr_retry_count = std::min<std::uint8_t>(parameters.rnr_retry_count, 7);
  std::swap(parameters.initiator_depth, parameters.responder_resources);
  return parameters;
}

rdma_ucm_ud_param as_datagram_parameters(const rdma_ucm_conn_param& received) {
  rdma_ucm_ud_param parameters{.private_data_len = received.private_data_len};
  std::ranges::copy(received.private_data, std::begin(parameters.private_data));
  return parameters;
}

bool is_datagram(const CmId& id) { return id.service == hw::Service::kUd; }

}  // namespace

Status ConnectionManager::connect(CmId& id, const rdma_ucm_conn_param& parameters) {
  if (parameters.valid == 0 || id.phase != Phase::kRouteResolved ||
      parameters.private_data_len > (is_datagram(id) ? kLookupBytes : kRequestBytes))
    return invalid("the route is not resolved, or the private data is too long");
  id.own = parameters;
  id.is_active = true;
  id.send_psn = mix(++connections_, "request") & 0xffffff;
  id.receive_psn = mix(connections_, "reply") & 0xffffff;
  enter(id, Phase::kRequestSent);
  pursue(
      id, kCmPatience,
      [this](CmId& own) {
        if (!reaches_peer(own)) return false;
        deliver_request(own);
        return true;
      },
      [this](CmId& own) {
        take_leave(own);
        enter(own, Phase::kClosed);
        report(own, CmEventType::kUnreachable, -ETIMEDOUT);
      });
  return {};
}

void ConnectionManager::deliver_request(CmId& id) {
  CmId* listener = listener_for(id);
  if (listener == nullptr || is_datagram(*listener) != is_datagram(id))
    return deliver_rejection(id, kNoSuchService, "");
  const Result<CmId*> made = listener->backlog > 0
                                 ? create(*listener->channel, 0, id.port_space, listener->service)
                                 : Error{ENOMEM, {}};
  if (!made) return deliver_rejection(id, kRejectedByProgram, "");
  --listener->backlog;
  CmId& passive = **made;
  passive.source = id.destination;
  passive.destination = id.source;
  passive.near = id.far;
  passive.far = id.near;
  passive.peer = ids_.at(id.handle);
  id.peer = ids_.at(passive.handle);
  passive.peers = as_received(id.own, is_datagram(id) ? kLookupBytes : kRequestBytes);
  passive.send_psn = id.receive_psn;
  passive.receive_psn = id.send_psn;
  passive.traffic_class = id.traffic_class;
  passive.ack_timeout = id.ack_timeout;
  enter(passive, Phase::kRequestReceived);
  rdma_ucm_event_resp& event = report(*listener, CmEventType::kConnectRequest).record;
  event.id = passive.handle;
  if (is_datagram(id)) {
    event.param.ud = as_datagram_parameters(passive.peers);
  } else {
    event.param.conn = passive.peers;
  }
}

Status ConnectionManager::accept(CmId& id, const rdma_ucm_conn_param& parameters,
                                 std::uint64_t uid) {
  if (id.phase == Phase::kReplyReceived) {
    enter(id, Phase::kConnected);
    pursue(
        id, kCmPatience,
        [this](CmId& own) {
          if (!reaches_peer(own)) return false;
          if (const auto peer = own.peer.lock()) static_cast<void>(establish(*peer));
          return true;
        },
        nullptr);
    return {};
  }
  if (id.phase != Phase::kRequestReceived || parameters.valid == 0 ||
      parameters.private_data_len > (is_datagram(id) ? kLookupReplyBytes : kReplyBytes))
    return invalid("there is no request to accept, or the private data is too long");
  id.uid = uid;
  id.own = parameters;
  enter(id, Phase::kReplySent);
  const auto send = [this](CmId& own) {
    if (!reaches_peer(own)) return false;
    if (const auto peer = own.peer.lock(); peer && peer->phase == Phase::kRequestSent)
      deliver_reply(own, *peer);
    return true;
  };
  // Nothing answers the reply to a datagram service's request.
  const std::function<void(CmId&)> give_up = [this](CmId& own) {
    enter(own, Phase::kClosed);
    report(own, CmEventType::kUnreachable, -ETIMEDOUT);
  };
  pursue(id, kCmPatience, send, is_datagram(id) ? nullptr : give_up);
  return {};
}

void ConnectionManager::deliver_reply(CmId& id, CmId& peer) {
  peer.peers = as_received(id.own, is_datagram(id) ? kLookupReplyBytes : kReplyBytes);
  if (!is_datagram(id)) {
    enter(peer, Phase::kReplyReceived);
    report(peer, CmEventType::kConnectResponse).record.param.conn = peer.peers;
    return;
  }
  rdma_ucm_ud_param parameters = as_datagram_parameters(peer.peers);
  parameters.qp_num = id.own.qp_num;
  parameters.qkey = kCmQkey;
  parameters.ah_attr = address_vector(peer.near.value(), peer.far.value(), peer.traffic_class);
  report(peer, CmEventType::kEstablished).record.param.ud = parameters;
  enter(peer, Phase::kClosed);
  enter(id, Phase::kClosed);
}

Status ConnectionManager::establish(CmId& id) {
  if (id.phase == Phase::kConnected) return failure(EISCONN, "it is connected already");
  if (id.phase != Phase::kReplySent) return invalid("no connection is being made");
  enter(id, Phase::kConnected);
  report(id, CmEventType::kEstablished);
  return {};
}

Status ConnectionManager::reject(CmId& id, std::uint8_t reason, std::string_view private_data) {
  if ((id.phase != Phase::kRequestReceived && id.phase != Phase::kReplyReceived &&
       id.phase != Phase::kReplySent) ||
      private_data.size() > kRejectionBytes)
    return invalid("there is nothing to reject, or the private data is too long");
  enter(id, Phase::kClosed);
  if (const auto peer = id.peer.lock(); peer && reaches_peer(id))
    deliver_rejection(*peer, reason != 0 ? reason : kRejectedByProgram, private_data);
  return {};
}

void ConnectionManager::deliver_rejection(CmId& id, int reason, std::string_view private_data) {
  if (id.phase < Phase::kRequestSent || id.phase > Phase::kConnected) return;
  enter(id, Phase::kClosed);
  // The program learns of nothing that happens to a request before it has accepted that.
  if (id.uid == 0) return;
  if (is_datagram(id)) {
    // enum ib_cm_sidr_status.
    report(id, CmEventType::kUnreachable, reason == kNoSuchService ? 1 : 2);
    return;
  }
  rdma_ucm_conn_param& parameters = report(id, CmEventType::kRejected, reason).record.param.conn;
  std::ranges::copy(private_data, std::begin(parameters.private_data));
  parameters.private_data_len = kRejectionBytes;
}

Status ConnectionManager::disconnect(CmId& id) {
  if (id.phase < Phase::kRequestSent || id.phase > Phase::kClosed)
    return invalid("the id was never connected");
  if (id.phase == Phase::kDisconnectReceived) {
    take_leave(id);
    enter(id, Phase::kClosed);
  }
  if (id.phase != Phase::kConnected) return {};
  enter(id, Phase::kDisconnectSent);
  const auto finish = [this](CmId& own, int status) {
    enter(own, Phase::kClosed);
    report(own, CmEventType::kDisconnected, status);
  };
  pursue(
      id, kCmPatience,
      [this, finish](CmId& own) {
        if (!reaches_peer(own)) return false;
        const auto peer = own.peer.lock();
        const bool will_answer =
            peer && (peer->phase == Phase::kConnected || peer->phase == Phase::kReplySent);
        take_leave(own);
        // The other host's kernel answers for an id that has gone.
        if (!will_answer) finish(own, 0);
        return true;
      },
      [finish](CmId& own) { finish(own, -ETIMEDOUT); });
  return {};
}

void ConnectionManager::take_leave(CmId& id) {
  const auto peer = id.phase != Phase::kMembership ? id.peer.lock() : nullptr;
  if (!peer || !reaches_peer(id)) return;
  if (id.phase < Phase::kConnected)
    return deliver_rejection(
        *peer, id.phase == Phase::kRequestSent ? kRejectedForTimeout : kRejectedByProgram, "");
  if (id.phase == Phase::kClosed) return;
  if (peer->phase == Phase::kConnected || peer->phase == Phase::kReplySent) {
    enter(*peer, Phase::kDisconnectReceived);
  } else if (peer->phase == Phase::kDisconnectSent) {
    enter(*peer, Phase::kClosed);
  } else {
    return;
  }
  report(*peer, CmEventType::kDisconnected);
}

}  // namespace hcafs::fs
