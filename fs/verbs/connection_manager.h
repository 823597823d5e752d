#pragma once

#include <netinet/in.h>
#include <rdma/rdma_user_cm.h>

#include <deque>

#include "fs/verbs/cm_addresses.h"
#include "hw/queues/program_objects.h"

namespace hcafs::fs {

// enum rdma_cm_event_type.
enum class CmEventType : std::uint8_t {
  kAddressResolved,
  kAddressError,
  kRouteResolved,
  kRouteError,
  kConnectRequest,
  kConnectResponse,
  kConnectError,
  kUnreachable,
  kRejected,
  kEstablished,
  kDisconnected,
  kDeviceRemoval,
  kMulticastJoin
};

struct CmEvent {
  rdma_ucm_event_resp record;
  // The id whose destruction must wait until the program has acknowledged the event. For a request
  // that is the listener, and for a multicast event it is the membership.
  std::uint32_t counted_on = 0;
};

// One open of /dev/infiniband/rdma_cm.
struct CmChannel {
  hw::Host& host;
  hw::Owner owner;
  std::deque<CmEvent> events;
  std::set<std::uint32_t> ids;
};

// A struct rdma_cm_id, or the membership of one in a multicast group.
struct CmId {
  enum class Phase : std::uint8_t {
    kIdle,
    kBound,
    kListening,
    kResolvingAddress,
    kAddressResolved,
    kResolvingRoute,
    kRouteResolved,
    // The handshake has a request, a reply, and a message that the connection is ready to use.
    kRequestSent,
    kRequestReceived,
    kReplySent,
    kReplyReceived,
    kConnected,
    kDisconnectSent,
    kDisconnectReceived,
    kClosed,
    kDeviceRemoved,
    kMembership
  };

  std::uint32_t handle = 0;
  // The program's own name for the id. It is 0 for a request that has not been accepted.
  std::uint64_t uid = 0;
  CmChannel* channel = nullptr;
  std::uint16_t port_space = 0;
  hw::Service service = hw::Service::kRc;
  Phase phase = Phase::kIdle;
  CmAddress source;
  CmAddress destination;
  std::optional<CmPort> near;
  std::optional<CmPort> far;
  std::weak_ptr<CmId> peer;
  // What each side has passed to connect or accept.
  rdma_ucm_conn_param own{};
  rdma_ucm_conn_param peers{};
  std::uint32_t send_psn = 0;
  std::uint32_t receive_psn = 0;
  bool is_active = false;
  bool holds_port = false;
  bool reuses_address = false;
  bool is_for_one_family = false;
  std::uint8_t traffic_class = 0;
  std::optional<std::uint8_t> ack_timeout;
  // How many more requests a listener takes.
  std::uint32_t backlog = 0;
  std::uint32_t events_reported = 0;
  // The program has used the handle, so librdmacm has recorded it.
  bool is_known = false;
  std::set<std::uint32_t> memberships;
  // The devices whose lists of resources have the id.
  std::vector<hw::ProgramObjectsPtr> listed_in;
};

// The connection manager of all hosts. Its messages take no time, but they get through only where
// the model has a route, and they are repeated in real time as the kernel repeats them.
class ConnectionManager {
 public:
  ConnectionManager(hw::Fabric& fabric, std::function<void(const hw::Gid&)> build_host_with)
      : fabric_(fabric), build_host_with_(std::move(build_host_with)) {}

  // Returns null if there is none.
  [[nodiscard]] CmId* find(std::uint32_t handle) const;
  Result<CmId*> create(CmChannel& channel, std::uint64_t uid, std::uint16_t port_space,
                       hw::Service service);
  // Returns how many of its events the program has read.
  std::uint32_t destroy(CmId& id);
  void move(CmId& id, CmChannel& channel) const;
  // Returns nullopt if the channel has none.
  std::optional<rdma_ucm_event_resp> take_event(CmChannel& channel) const;
  void remove_device(const hw::Device& device);

  // cm_resolution.cpp
  Status bind(CmId& id, CmAddress address);
  Status listen(CmId& id, std::uint32_t backlog);
  Status resolve_address(CmId& id, const CmAddress& source, CmAddress destination,
                         Duration timeout);
  Status resolve_route(CmId& id, Duration timeout);
  // Returns the handle of the membership.
  Result<std::uint32_t> join(CmId& id, const CmAddress& group, std::uint64_t uid);

  // cm_handshake.cpp
  Status connect(CmId& id, const rdma_ucm_conn_param& parameters);
  Status accept(CmId& id, const rdma_ucm_conn_param& parameters, std::uint64_t uid);
  Status reject(CmId& id, std::uint8_t reason, std::string_view private_data);
  Status disconnect(CmId& id);
  Status establish(CmId& id);

  // How many programs are in the middle of opening a channel.
  std::size_t handshakes = 0;

 private:
  using PortKey = std::tuple<const hw::Host*, std::uint16_t, std::uint16_t>;
  using Phase = CmId::Phase;

  static void enter(CmId& id, Phase phase);
  // Queues an event, and returns it for the caller to fill in.
  CmEvent& report(CmId& id, CmEventType type, int status = 0);
  // Calls `send` now, and after each change of the model, until it returns true. If the id is
  // still in its present phase after `patience`, calls `give_up`.
  void pursue(CmId& id, Duration patience, std::function<bool(CmId&)> send,
              std::function<void(CmId&)> give_up);
  [[nodiscard]] bool reaches_peer(const CmId& id) const;

  [[nodiscard]] Status check_port(const CmId& id, const CmAddress& address, bool is_shared) const;
  void release_port(CmId& id);
  [[nodiscard]] CmId* listener_for(const CmId& id) const;

  void deliver_request(CmId& id);
  void deliver_reply(CmId& id, CmId& peer);
  void deliver_rejection(CmId& id, int reason, std::string_view private_data);
  // Tells the peer that the id will answer no more.
  void take_leave(CmId& id);

  hw::Fabric& fabric_;
  std::function<void(const hw::Gid&)> build_host_with_;
  std::map<std::uint32_t, std::shared_ptr<CmId>> ids_;
  NumberPool handles_;
  std::multimap<PortKey, CmId*> ports_;
  std::uint32_t next_port_ = 0;
  std::uint64_t connections_ = 0;
};

// The Q_Key of rdma_cm's datagram services.
constexpr std::uint32_t kCmQkey = 0x01234567;

}  // namespace hcafs::fs
