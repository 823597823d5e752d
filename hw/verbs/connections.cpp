#include "hw/util/bytes.h"
#include "hw/verbs/transport.h"

namespace hcafs::hw::verbs {
namespace {

constexpr std::uint32_t kPsnMask = 0xffffff;
// A message moves in chunks, so that a fault can hit it on its way and other queue pairs get turns.
constexpr std::uint64_t kChunkBytes = 256 << 10;
constexpr std::uint64_t kSkippedChunkBytes = 1 << 20;
constexpr std::uint64_t kShortestSkipped = 64 << 10;

// The port that the queue pair's address vector names. Null if there is none, or if the source GID
// has been removed.
const PortView* port_addressed_by(const Qp& qp) {
  const PortView* own = qp.port();
  const AddressVector& path = qp.facts.attributes.path;
  if (own == nullptr) return nullptr;
  const GidView* gid = own->gid(path.source_gid_index);
  if (path.is_global && (gid == nullptr || *gid != qp.source_gid)) return nullptr;
  return qp.nic->commons.network.addressee(*own, path);
}

// The queue pair that this one sends to, if that takes its kind of packets.
Qp* qp_addressed_by(const Qp& qp) {
  const PortView* port = port_addressed_by(qp);
  const auto& nics = qp.nic->commons.nics;
  const auto nic = port != nullptr ? nics.find(port->id.first) : nics.end();
  if (nic == nics.end()) return nullptr;
  const auto found = nic->second->qps.find(qp.facts.attributes.remote_qpn);
  if (found == nic->second->qps.end() || found->second->port() != port) return nullptr;
  const Service own = qp.facts.service;
  const Service expected = own == Service::kXrcSend      ? Service::kXrcReceive
                           : own == Service::kXrcReceive ? Service::kXrcSend
                                                         : own;
  return found->second->facts.service == expected ? found->second : nullptr;
}

// The InfiniBand specification's table of RNR timers, which runs from 0.01 to 655.36 ms.
Duration rnr_delay(std::uint8_t code) {
  const unsigned step = code == 0 ? 32 : code;
  return std::chrono::microseconds(step == 1 ? 10 : (step % 2 == 0 ? 20 : 30) << (step / 2 - 1));
}

// Returns room for a chunk in `bounce`. The kernel copies with `rep movsb`, which AMD processors
// run four times slower if the sink's offset in its page is just above the source's. So the room
// starts at an offset that is far from the offsets of both buffers.
std::span<char> room_between(std::vector<char>& bounce, const Pieces& from, const Pieces& to) {
  constexpr std::uint64_t kPage = 4096;
  bounce.resize(kChunkBytes + kPage);
  const auto start_of = [](const Pieces& pieces) {
    return pieces.empty() ? 0 : pieces.front().address;
  };
  const std::uint64_t gap = (start_of(to) - start_of(from)) % kPage;
  const std::uint64_t wanted = start_of(from) + (gap < kPage / 2 ? kPage * 3 / 4 : kPage / 4);
  return std::span(bounce).subspan((wanted - std::bit_cast<std::uintptr_t>(bounce.data())) % kPage,
                                   kChunkBytes);
}

// One chunk of a queue pair's oldest send, on RC, UC or XRC.
class Exchange {
 public:
  explicit Exchange(Qp& qp)
      : qp_(qp),
        commons_(qp.nic->commons),
        attributes_(qp.facts.attributes),
        request_(qp.transfer.request.value()),
        port_(*qp.port()),
        is_reliable_(qp.facts.is_reliable()),
        offset_(qp.transfer.offset) {}

  Step run() {
    auto local = translate_all(qp_.user(), request_.buffers, request_.fetches() ? kLocalWrite : 0,
                               request_.wqe);
    if (!local) return fail_send(qp_, meter("sq_num_lpe"));
    local_ = std::move(*local);
    const PortView* far = port_addressed_by(qp_);
    skips_ = request_.length >= kShortestSkipped &&
             (port_.skips_payload || (far != nullptr && far->skips_payload));
    size_ = std::min(request_.length - offset_, skips_ ? kSkippedChunkBytes : kChunkBytes);
    data_ = Burst::of(request_, size_, attributes_.mtu, port_, attributes_.path.is_global);

    const PortId far_id = far != nullptr ? far->id : PortId();
    out_ = commons_.network.route({port_.id, far_id});
    back_ = far != nullptr ? commons_.network.route({far_id, port_.id}) : out_;
    if (out_ == nullptr || back_ == nullptr) return wait_for_route(qp_);
    if (!out_->exists()) return lose();
    responder_ = far != nullptr && is_heard_by(*far) ? qp_addressed_by(qp_) : nullptr;
    const bool is_answered =
        responder_ != nullptr && responder_->receives() &&
        pkeys_match(port_.pkey(attributes_.pkey_index),
                    far->pkey(responder_->facts.attributes.pkey_index)) &&
        (!is_reliable_ || (back_->exists() && qp_addressed_by(*responder_) == &qp_));
    // Packets that nobody answers take no time here, since the timeout runs from the first of them.
    if ((is_answered || !is_reliable_) &&
        !has_crossed(qp_, request_.fetches() ? *back_ : *out_, data_))
      return Step::kStopped;
    commons_.counted.insert({port_.id, far != nullptr ? far_id : port_.id});
    return is_answered ? respond() : lose_on_the_way();
  }

 private:
  [[nodiscard]] bool is_last() const { return offset_ + size_ == request_.length; }
  [[nodiscard]] std::uint64_t largest_packet() const {
    return std::min<std::uint64_t>(size_, bytes_of_mtu(attributes_.mtu));
  }
  // A port drops packets that are longer than its MTU.
  [[nodiscard]] bool is_heard_by(const PortView& far) const {
    return largest_packet() <= bytes_of_mtu(std::min(port_.mtu, far.mtu));
  }
  [[nodiscard]] Burst one_packet(std::uint64_t payload) const {
    return Burst::of(request_, payload, attributes_.mtu, port_, attributes_.path.is_global);
  }

  static void count(const Route& route, const Burst& burst) {
    for (TrafficTally* tally : {route.sent.get(), route.passed.get(), route.received.get()})
      burst.count_on(*tally);
  }

  // Counts the first packet of a request that gets no further, and the NAK if there is one.
  void count_attempt(bool has_nak) const {
    count(*out_, one_packet(request_.fetches() ? 0 : largest_packet()));
    if (has_nak && is_reliable_) count(*back_, one_packet(4));
  }

  Step advance() {
    attributes_.send_psn =
        static_cast<std::uint32_t>(attributes_.send_psn + data_.packets) & kPsnMask;
    qp_.facts.retries_used = qp_.facts.rnr_retries_used = 0;
    qp_.transfer.offset += size_;
    return is_last() ? Step::kFinished : Step::kMoved;
  }

  Step retry_after(Duration delay) {
    qp_.transfer.arrival.reset();
    return wait_until(qp_, qp_.ready = RealTime::clock::now() + delay);
  }

  // No acknowledgement comes. Only a reliable connection notices.
  Step lose() {
    if (!is_reliable_) return Step::kFinished;
    // A timeout of 0 is infinite.
    if (attributes_.timeout == 0) return retry_after(std::chrono::milliseconds(100));
    qp_.transfer.is_unacknowledged = true;
    return retry_after(Duration(4096LL << attributes_.timeout));
  }

  Step lose_on_the_way() {
    if (is_reliable_) {
      count_attempt(false);
      return lose();
    }
    count(*out_, data_);
    return advance();
  }

  // The responder has found an error. It sends a NAK, and both ends of a connection fail.
  Step refuse(Meter error) {
    count_attempt(true);
    const ProtocolError& kind = protocol_error_of(error);
    // A UC responder drops the message without a word, unless its own receive is at fault.
    if (!is_reliable_ && kind.failure.value().syndrome == 0) return drop();
    const bool is_own_peer = responder_ == &qp_;
    if (kind.also.second > 0) responder_->count(kind.also.first, kind.also.second);
    responder_->fail(error);
    if (is_own_peer) return Step::kStopped;
    return is_reliable_ ? fail_send(qp_, kind.at_peer.value()) : Step::kFinished;
  }

  Step drop() {
    responder_->fail(meter("rq_num_ucsdprd"));
    return Step::kFinished;
  }

  Step answer_not_ready() {
    constexpr std::uint8_t kForever = 7;
    count_attempt(true);
    if (!is_reliable_) return drop();
    responder_->fail(meter("rq_num_rnr"));
    qp_.fail(meter("sq_num_rnr"));
    if (attributes_.rnr_retries != kForever) {
      if (qp_.facts.rnr_retries_used >= attributes_.rnr_retries)
        return fail_send(qp_, meter("sq_num_rree"));
      ++qp_.facts.rnr_retries_used;
    }
    return retry_after(rnr_delay(responder_->facts.attributes.min_rnr_timer));
  }

  // A PSN below the expected one is a duplicate, which is acknowledged and not carried out. A PSN
  // above it gets a NAK, which uses up one retry.
  Step answer_wrong_psn(std::uint32_t ahead) {
    count_attempt(true);
    if (ahead > kPsnMask / 2 && !request_.fetches()) return advance();
    responder_->fail(meter("rq_num_oos"));
    qp_.fail(meter("sq_num_oos"));
    return lose();
  }

  // Returns the error that the responder finds in a write, a read or an atomic.
  std::optional<Meter> find_target(const Region::User& user) {
    // UCX flushes its writes by reading with this key, if it could not make a key for that purpose.
    constexpr std::uint32_t kFlushKey = 0xff;
    const QpAttributes& far = responder_->facts.attributes;
    const Buffer& remote = request_.remote;
    if (request_.opcode == Opcode::kRead && remote.key == kFlushKey && remote.address == 0 &&
        remote.length == 8) {
      far_ = {{.length = 8, .data = "\0\0\0\0\0\0\0"}};
      return std::nullopt;
    }
    const std::uint32_t access = request_.is_write()    ? kRemoteWrite
                                 : request_.is_atomic() ? kRemoteAtomic
                                                        : kRemoteRead;
    if ((far.access & access) == 0 || (request_.fetches() && far.responder_resources == 0) ||
        (request_.is_atomic() && remote.address % 8 != 0))
      return meter("rq_num_rire");
    const std::optional<Piece> piece = Region::translate(user, remote, access);
    if (!piece) return meter("rq_num_rae");
    far_ = {*piece};
    return std::nullopt;
  }

  // The same for a send, once it has taken a receive.
  std::optional<Meter> find_receive_buffers() {
    const Receive& receive = responder_->incoming.value();
    if (length_of(receive.buffers) < request_.length) return meter("rq_num_lle");
    auto pieces = translate_all({*responder_->nic, receive.pdn}, receive.buffers, kLocalWrite);
    if (!pieces) return meter("rq_num_lpe");
    far_ = std::move(*pieces);
    return std::nullopt;
  }

  Step respond() {
    QpAttributes& far = responder_->facts.attributes;
    if (responder_->facts.stage == Stage::kRtr && !std::exchange(responder_->has_heard_peer, true))
      responder_->events.send(AsyncEvent::kEstablished);
    // A UC responder starts afresh with each message, and drops the rest of one that has a gap.
    if (const std::uint32_t ahead = (attributes_.send_psn - far.receive_psn) & kPsnMask;
        ahead != 0) {
      if (is_reliable_) return answer_wrong_psn(ahead);
      if (offset_ > 0) return drop();
    }
    if (far.mtu != attributes_.mtu &&
        request_.length > bytes_of_mtu(std::min(far.mtu, attributes_.mtu)))
      return refuse(meter("rq_num_rire"));
    Srq* shared = responder_->setting.srq.get();
    Region::User user{*responder_->nic, responder_->facts.pdn, responder_->facts.qpn, true};
    if (qp_.facts.service == Service::kXrcSend) {
      shared = responder_->nic->srqs.find(request_.srqn);
      if (shared == nullptr || !shared->setting().xrc ||
          shared->setting().xrc->domain != responder_->setting.xrc)
        return refuse(meter("rq_num_rire"));
      user.pdn = shared->facts().pdn;
    }
    if (const auto error = request_.is_send() ? std::nullopt : find_target(user))
      return refuse(*error);
    if (request_.needs_receive() && !responder_->take_receive(shared)) {
      // A process that has gone posts nothing, but its queue pair is about to go too.
      const MemoryPtr& memory = responder_->setting.memory;
      return memory && memory->is_gone() ? lose_on_the_way() : answer_not_ready();
    }
    if (const auto error = request_.is_send() ? find_receive_buffers() : std::nullopt)
      return refuse(*error);
    if (is_last() && request_.opcode == Opcode::kSendAndInvalidate &&
        !Region::invalidate(user, request_.immediate))
      return refuse(meter("rq_num_lae"));
    return carry_out();
  }

  Step carry_out() {
    const auto [at_source, at_sink] = request_.is_atomic() ? apply_atomic()
                                      : request_.fetches() ? copy(far_, local_)
                                                           : copy(local_, far_);
    const auto [here, there] =
        request_.fetches() ? std::pair(at_sink, at_source) : std::pair(at_source, at_sink);
    if (here != Reach::kDone) return fail_send(qp_, meter("sq_num_lpe"));
    if (there == Reach::kGone) return lose_on_the_way();
    if (there != Reach::kDone)
      return refuse(request_.is_send() ? meter("rq_num_lpe") : meter("rq_num_rae"));

    Burst asking = request_.fetches() ? one_packet(16) : data_;
    asking.is_request = offset_ == 0;
    if (!request_.fetches() || offset_ == 0) count(*out_, asking);
    if (is_reliable_ && (request_.fetches() || is_last()))
      count(*back_, request_.fetches() ? data_ : one_packet(4));
    const Step step = advance();
    responder_->facts.attributes.receive_psn = attributes_.send_psn;
    responder_->publish();
    if (step == Step::kFinished && request_.needs_receive())
      responder_->complete_receive(arrival_of(request_, qp_, *responder_, attributes_.path));
    // A queue pair that is its own peer may have overflowed its completion queue.
    return qp_.facts.stage == Stage::kRts ? step : Step::kStopped;
  }

  // These two return how the source and the sink have fared.
  std::pair<Reach, Reach> copy(const Pieces& from, const Pieces& to) const {
    // Programs wait for a write by watching its last byte. So that byte goes last, and it goes even
    // if the payload is skipped.
    const std::size_t tail = is_last() && request_.is_write() ? std::min<std::size_t>(size_, 1) : 0;
    const std::size_t size = skips_ ? tail : size_;
    const std::uint64_t start = offset_ + size_ - size;
    const std::span<char> bytes = room_between(commons_.bounce, from, to).first(size);
    if (const Reach read = gather(from, start, bytes); read != Reach::kDone)
      return {read, Reach::kDone};
    const std::string_view text(bytes.data(), size);
    const Reach written = scatter(to, start, text.substr(0, size - tail));
    return {Reach::kDone, written != Reach::kDone
                              ? written
                              : scatter(to, start + size - tail, text.substr(size - tail))};
  }

  [[nodiscard]] std::pair<Reach, Reach> apply_atomic() const {
    std::string former(sizeof(std::uint64_t), '\0');
    Reach reach = gather(far_, 0, former);
    const auto value = from_bytes<std::uint64_t>(former);
    const bool adds = request_.opcode == Opcode::kFetchAdd;
    if (reach == Reach::kDone && (adds || value == request_.compare))
      reach = scatter(far_, 0, to_bytes(request_.swap_or_add + (adds ? value : 0)));
    return {reach, reach == Reach::kDone ? scatter(local_, 0, former) : Reach::kDone};
  }

  Qp& qp_;
  Commons& commons_;
  QpAttributes& attributes_;
  const SendRequest& request_;
  const PortView& port_;
  bool is_reliable_;
  std::uint64_t offset_;
  std::uint64_t size_ = 0;
  bool skips_ = false;
  Burst data_;
  const Route* out_ = nullptr;
  const Route* back_ = nullptr;
  Qp* responder_ = nullptr;
  Pieces local_;
  Pieces far_;
};

}  // namespace

Qp* peer_of(const Qp& qp) {
  Qp* peer = qp.facts.service != Service::kUd ? qp_addressed_by(qp) : nullptr;
  return peer != nullptr && qp_addressed_by(*peer) == &qp ? peer : nullptr;
}

void prepare_routes(const Qp& qp) {
  const PortView* far = port_addressed_by(qp);
  if (far == nullptr) return;
  qp.nic->commons.network.route({qp.port()->id, far->id});
  qp.nic->commons.network.route({far->id, qp.port()->id});
}

Step send_on_connection(Qp& qp) {
  if (std::exchange(qp.transfer.is_unacknowledged, false)) {
    if (qp.facts.retries_used >= qp.facts.attributes.retries)
      return fail_send(qp, meter("sq_num_tree"));
    ++qp.facts.retries_used;
    qp.count(meter("ack_timeouts"));
  }
  return Exchange(qp).run();
}

}  // namespace hcafs::hw::verbs
