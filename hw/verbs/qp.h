#pragma once

#include "hw/host/protocol_errors.h"
#include "hw/verbs/send_queue.h"
#include "hw/verbs/srq.h"

namespace hcafs::hw::verbs {

// A queue pair's queues, states and failures. transport.h has what it does on the network.
class Qp : public Object, public std::enable_shared_from_this<Qp> {
 public:
  struct Setting {
    MemoryPtr memory;
    ProgramQp facts;
    // Each of these is null if the queue pair has no use for it.
    PdPtr pd;
    CqPtr send_cq;
    CqPtr receive_cq;
    std::shared_ptr<Srq> srq;
    std::shared_ptr<XrcDomain> xrc;
    bool blocks_multicast_loopback = false;
    std::uint32_t most_inline_bytes = 0;
  };

  // How far the oldest send has got.
  struct Transfer {
    std::optional<SendRequest> request;
    std::uint64_t offset = 0;
    // When its next chunk has crossed the links, once that chunk is on its way.
    std::optional<RealTime> arrival;
    // Its last attempt has got no answer, and the ACK timer is running.
    bool is_unacknowledged = false;
  };

  Qp(NicPtr device, Doorbells& doorbells, EventSource async_events, Setting given);
  ~Qp() override;

  [[nodiscard]] const PortView* port() const {
    return nic->commons.network.port({nic->id, facts.attributes.port});
  }
  [[nodiscard]] Region::User user() const { return {*nic, facts.pdn, facts.qpn}; }
  [[nodiscard]] bool receives() const {
    return facts.stage >= Stage::kRtr && facts.stage != Stage::kError;
  }
  void publish() const { nic->published->put(facts.qpn, facts); }
  void count(Meter error, std::uint64_t amount = 1) const;

  // Takes in what the program has posted since the last look.
  void read_doorbell();
  // Moves to a stage that ibv_modify_qp has asked for.
  void enter(Stage stage);
  // Ends the queue pair with an error that ib_stats has a counter for. The WQE that has caused it
  // completes with the error's syndrome, and the others are flushed.
  void fail(Meter error);
  // The same for an error of a control command, which has counted it already.
  void inject(const ProtocolError& error);
  // Completes the WQEs of a queue pair that has failed.
  void flush();

  void complete_send();
  // Fills `incoming`, from `shared` if that is not null. Returns false if no receive is posted.
  bool take_receive(Srq* shared);
  // Completes `incoming`. The caller describes the message, and this adds the queue's own fields.
  void complete_receive(Completion completion);

  const NicPtr nic;
  const Setting setting;
  ProgramQp facts;
  EventSource events;
  SendQueue sends;
  Transfer transfer;
  // The receive of the message that is arriving.
  std::optional<Receive> incoming;
  // Nothing is sent before this time. It is the end of a timeout, or the last chunk's arrival.
  RealTime ready;
  // The GID that the address vector's index named when it was set.
  std::optional<GidView> source_gid;
  bool has_heard_peer = false;
  std::set<Gid> groups;

 private:
  bool hear(Record record, RealTime now);
  void stop(const QpFailure& how);
  void push(Cq* cq, const Completion& completion);
  void flush_sends();
  void flush_receives();

  // The syndromes of the next WQEs that are flushed.
  std::uint8_t send_syndrome_ = kFlushedSyndrome;
  std::uint8_t receive_syndrome_ = kFlushedSyndrome;
  bool owes_last_wqe_event_ = false;
  // When a WQE was last flushed, or when the queue pair failed.
  RealTime last_flush_;
  Doorbells::Watch watch_;
};

using QpPtr = std::shared_ptr<Qp>;

}  // namespace hcafs::hw::verbs
