#include "fs/dev/umad_file.h"

#include <endian.h>
#include <poll.h>
#include <rdma/rdma_user_ioctl.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <bitset>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "fs/dev/long_read.h"
#include "hw/fabric/mad.h"
#include "hw/host/codes.h"

namespace hcafs::fs {
namespace {

// The packets for one open file, ordered by arrival time.
using Inbox = std::multimap<RealTime, std::string>;

// One MAD on its way. A real write returns once the MAD is queued, and ib_mad times it out by
// itself, so a fault that waits holds up the MAD and not the writer.
class SentMad {
 public:
  SentMad(hw::Fabric& fabric, hw::DevicePort port, std::string_view packet,
          std::size_t header_bytes, const std::shared_ptr<Inbox>& inbox)
      : fabric_(fabric),
        port_(std::move(port)),
        header_(from_bytes<ib_user_mad_hdr>(packet.substr(0, header_bytes))),
        header_bytes_(header_bytes),
        request_(packet.substr(header_bytes)),
        inbox_(inbox) {
    // Real time, as the client waits in it.
    const std::uint64_t wait =
        std::min<std::uint64_t>(header_.timeout_ms * (header_.retries + 1ULL), ~0U);
    deadline_ = RealTime::clock::now() + std::chrono::milliseconds(wait);
  }

  // Passes the gate of the sending device, and then that of the node that it arrives at.
  Status send(Call& call) {
    Gate& gate = fabric_.world().gate;
    const std::string name = hw::mad_name(request_);
    const ComponentSubject sender(port_.device, node_of(port_));
    if (header_.timeout_ms != 0 && call.remembers() && RealTime::clock::now() >= deadline_)
      return gate.refuse(call, {"mad", sender, name}, {ETIMEDOUT, {}});
    Status sent = gate.pass(call, {"mad", sender, name}, Access::kMad, [&](const Fault*) -> Status {
      Status received = fabric_.world().change([&] { return deliver(call, name); });
      if (received || received.is_parked()) return received;
      // To the sender, an agent that fails is one that does not answer.
      fail(ETIMEDOUT, deadline_);
      return {};
    });
    if (!sent.is_parked() || header_.timeout_ms == 0) return sent;
    return call.park(std::min(deadline_, call.retry_at().value_or(deadline_)));
  }

  // Whether the MAD has arrived, and asks for a table that takes further slices.
  [[nodiscard]] bool is_being_answered() const { return static_cast<bool>(answer_); }

  // Runs the next slice of such a table, and parks until the table is in the inbox.
  Status continue_answer(Call& call) {
    Pacer& pacer = fabric_.world().gate.parking().pacer();
    if (RealTime::clock::now() >= pacer.next_slice()) {
      TRY(fabric_.world().change([&] {
        return pacer.run_slice([&](RealTime deadline) {
          work_on_answer(deadline);
          return Status();
        });
      }));
    }
    return answer_ ? call.park(pacer.next_slice()) : Status();
  }

  // Continues a parked MAD, and returns true if the MAD needs no further attempt.
  bool resume(Call& call) {
    if (inbox_.expired() || port_.device->is_gone()) return true;
    Status outcome = answer_ ? Status() : send(call);
    if (answer_) outcome = continue_answer(call);
    if (!outcome && !outcome.is_parked()) fail(outcome.code(), RealTime::clock::now());
    return !outcome.is_parked();
  }

 private:
  static std::string node_of(const hw::DevicePort& port) {
    const auto node = port.device->numbers().mad.find(port.number);
    if (node == port.device->numbers().mad.end())
      return "/sys/class/infiniband/" + port.device->name();
    return fmt::format("/dev/infiniband/umad{}", node->second);
  }

  Status deliver(Call& call, const std::string& name) {
    const auto arrival = hw::route_mad(fabric_, port_, be16toh(header_.lid), request_);
    if (!arrival) return failure(ETIMEDOUT, "no port is there");
    const auto answer = [&](const Fault*) {
      answer_ = hw::answer_mad(fabric_, *arrival, request_);
      work_on_answer(RealTime::clock::now() + Pacer::kSlice);
      return Status();
    };
    const hw::DevicePort& own = arrival->place.own;
    if (own.device == port_.device) return answer(nullptr);
    Gate& gate = fabric_.world().gate;
    if (own.device)
      return gate.pass(call, {"mad", ComponentSubject(own.device, node_of(own)), name},
                       Access::kMad, answer);
    return gate.pass(call, {"mad", hw::FarNode(fabric_, arrival->place.end), name}, Access::kMad,
                     answer);
  }

  void work_on_answer(RealTime deadline) {
    std::optional<std::string> reply = answer_(deadline);
    if (!reply) return;
    answer_ = nullptr;
    arrive(0, std::move(*reply), RealTime::clock::now());
    fabric_.world().gate.parking().request_retry();
  }

  // As send_handler, which hands back the header of the request with a status.
  void fail(int code, RealTime when) {
    arrive(code, request_.substr(0, hw::kMadHeaderBytes), when);
  }

  void arrive(int code, std::string payload, RealTime when) {
    const auto inbox = inbox_.lock();
    // A sender with no timeout expects nothing back.
    if (!inbox || header_.timeout_ms == 0) return;
    ib_user_mad_hdr header = header_;
    header.status = static_cast<std::uint32_t>(code);
    header.length = static_cast<std::uint32_t>(header_bytes_ + payload.size());
    payload.insert(0, to_bytes(header), 0, header_bytes_);
    inbox->emplace(when, std::move(payload));
  }

  hw::Fabric& fabric_;
  hw::DevicePort port_;
  // The fields of ib_user_mad_hdr that the sender had room for.
  ib_user_mad_hdr header_;
  std::size_t header_bytes_;
  std::string request_;
  std::weak_ptr<Inbox> inbox_;
  RealTime deadline_;
  hw::MadAnswer answer_;
};

class OpenUmad : public OpenFile {
 public:
  OpenUmad(hw::Fabric& fabric, hw::DevicePort port) : fabric_(fabric), port_(std::move(port)) {}
  // So that MADs that are still parked are dropped.
  ~OpenUmad() override { fabric_.world().gate.parking().request_retry(); }

  TextResult ioctl(unsigned command, std::string_view input) override {
    switch (command) {
      case IB_USER_MAD_ENABLE_PKEY:
        if (was_used_) return invalid("an agent has been registered already");
        header_bytes_ = sizeof(ib_user_mad_hdr);
        return "";
      case IB_USER_MAD_REGISTER_AGENT2:
        TRY(check_agent(from_bytes<ib_user_mad_reg_req2>(input).qpn));
        header_bytes_ = sizeof(ib_user_mad_hdr);
        return register_agent(input);
      case IB_USER_MAD_REGISTER_AGENT:
        TRY(check_agent(from_bytes<ib_user_mad_reg_req>(input).qpn));
        return register_agent(input);
      case IB_USER_MAD_UNREGISTER_AGENT:
        return unregister_agent(from_bytes<std::uint32_t>(input));
      default:
        return failure(ENOTTY, "no such ioctl");
    }
  }

  Status write(Call& call, std::string_view bytes) override {
    constexpr std::size_t kShortestMad = 36;
    constexpr std::size_t kMostWaiting = 1024;
    constexpr std::size_t kMostWaitingBytes = 64 << 20;
    auto& mad = call.memory<std::optional<SentMad>>();
    if (mad) return port_.device->is_gone() ? Status() : mad->continue_answer(call);
    if (bytes.size() < header_bytes_ + kShortestMad) return invalid("too short for a datagram");
    const auto id = from_bytes<std::uint32_t>(bytes);
    if (id >= agents_.size()) return invalid("no such agent");
    if (!agents_[id] || port_.device->is_gone()) return failure(EIO, "the agent is not registered");
    std::size_t waiting_bytes = 0;
    for (const auto& [time, packet] : *packets_) waiting_bytes += packet.size();
    if (packets_->size() + static_cast<std::size_t>(parked_.use_count() - 1) >= kMostWaiting ||
        waiting_bytes > kMostWaitingBytes)
      return failure(ENOMEM, "too many replies are unread");
    mad.emplace(fabric_, port_, bytes.substr(0, header_bytes_ + hw::kMadBytes), header_bytes_,
                packets_);
    Call sending(call.pid());
    Status sent = mad->send(sending);
    // The write waits for a long table. The sender's timeout starts when the write returns, so
    // whether the query succeeds does not depend on the speed of the machine.
    if (mad->is_being_answered()) {
      call.has_effects = true;
      return call.park(RealTime::clock::now());
    }
    if (!sent.is_parked()) return sent;
    fabric_.world().gate.parking().park(
        std::move(sending),
        [waiting = *mad, counted = parked_](Call& again) mutable { return waiting.resume(again); });
    return {};
  }

  TextResult read(Call& call, std::uint64_t /*offset*/, std::size_t size) override {
    if (is_in_read(call.pid())) return long_read_.next_piece(call.pid(), size);
    if (size < header_bytes_) return invalid("no room for the header");
    if (port_.device->is_gone()) return failure(EIO, "the device is gone");
    if (!has_packet())
      return call.may_block ? call.park(next_arrival()) : failure(EAGAIN, "nothing has come");
    std::string& packet = packets_->begin()->second;
    const std::size_t first_segment = header_bytes_ + hw::kMadBytes;
    if (size < std::min(packet.size(), first_segment)) return invalid("no room for the datagram");
    std::string bytes = size < packet.size()
                            ? TRY(long_read_.begin(call, packet, header_bytes_, size))
                            : std::move(packet);
    packets_->erase(packets_->begin());
    return bytes;
  }

  [[nodiscard]] bool is_in_read(pid_t reader) const override {
    return long_read_.is_under_way(reader);
  }

  unsigned poll(Call& call) override {
    if (port_.device->is_gone()) return POLLERR;
    if (has_packet()) return kAlwaysReady;
    call.park(next_arrival());
    return POLLOUT | POLLWRNORM;
  }

 private:
  // As ib_umad_reg_agent and ib_register_mad_agent check.
  [[nodiscard]] Status check_agent(std::uint32_t qpn) const {
    if (port_.device->is_gone()) return failure(EPIPE, "the device is gone");
    if (qpn > 1) return invalid("an agent is on queue pair 0 or 1");
    if (qpn == 0 && port_.transport() != hw::Transport::kInfiniBand)
      return failure(EPROTONOSUPPORT, "the port has no subnet management interface");
    return {};
  }

  TextResult register_agent(std::string_view request) {
    std::uint32_t id = 0;
    while (id < agents_.size() && agents_[id]) ++id;
    if (id == agents_.size()) return failure(ENOMEM, "too many agents");
    agents_.set(id);
    was_used_ = true;
    return to_bytes(id) += request.substr(std::min(request.size(), sizeof(id)));
  }

  TextResult unregister_agent(std::uint32_t id) {
    if (id >= agents_.size() || !agents_[id]) return invalid("no such agent");
    agents_.reset(id);
    return "";
  }

  [[nodiscard]] std::optional<RealTime> next_arrival() const {
    return packets_->empty() ? std::nullopt : std::optional(packets_->begin()->first);
  }
  [[nodiscard]] bool has_packet() const {
    return !packets_->empty() && packets_->begin()->first <= RealTime::clock::now();
  }

  hw::Fabric& fabric_;
  hw::DevicePort port_;
  std::size_t header_bytes_ = sizeof(ib_user_mad_hdr_old);
  std::bitset<32> agents_;
  LongRead long_read_;
  bool was_used_ = false;
  std::shared_ptr<Inbox> packets_ = std::make_shared<Inbox>();
  // Each parked MAD holds a copy, which counts them.
  std::shared_ptr<const bool> parked_ = std::make_shared<bool>();
};

}  // namespace

std::unique_ptr<OpenFile> open_umad(hw::Fabric& fabric, hw::DevicePort port) {
  return std::make_unique<OpenUmad>(fabric, std::move(port));
}

}  // namespace hcafs::fs
