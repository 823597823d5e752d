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

#include "hw/fabric/mad.h"
#include "hw/host/codes.h"

namespace hcafs::fs {
namespace {

class OpenUmad : public OpenFile {
 public:
  OpenUmad(hw::Host& host, hw::DevicePort port) : host_(host), port_(std::move(port)) {}

  Result<IoctlReply> ioctl(unsigned command, std::string_view input,
                           std::size_t /*output_size*/) override {
    switch (command) {
      case IB_USER_MAD_ENABLE_PKEY:
        if (was_used_) return invalid("an agent has been registered already");
        header_bytes_ = sizeof(ib_user_mad_hdr);
        return IoctlReply();
      case IB_USER_MAD_REGISTER_AGENT2:
        header_bytes_ = sizeof(ib_user_mad_hdr);
        return register_agent(input);
      case IB_USER_MAD_REGISTER_AGENT:
        return register_agent(input);
      case IB_USER_MAD_UNREGISTER_AGENT:
        agents_.reset(TRY(agent(from_bytes<std::uint32_t>(input))));
        return IoctlReply();
      default:
        return failure(ENOTTY, "no such ioctl");
    }
  }

  Status write(Call& /*call*/, std::string_view bytes) override {
    constexpr std::size_t kMadHeaderBytes = 24;
    constexpr std::size_t kShortestMad = 36;
    constexpr std::size_t kMostWaiting = 1024;
    if (bytes.size() < header_bytes_ + kShortestMad) return invalid("too short for a datagram");
    const auto sent = from_bytes<ib_user_mad_hdr>(bytes.substr(0, header_bytes_));
    TRY(agent(sent.id));
    if (packets_.size() >= kMostWaiting) return failure(ENOMEM, "too many replies are unread");
    const std::string_view request = bytes.substr(header_bytes_);
    const auto reply = hw::answer_mad(host_, port_, be16toh(sent.lid), request);
    // A sender with no timeout expects nothing back.
    if (sent.timeout_ms == 0) return {};
    ib_user_mad_hdr header = sent;
    header.status = reply ? 0 : ETIMEDOUT;
    const std::string payload = reply.value_or(std::string(request.substr(0, kMadHeaderBytes)));
    header.length = static_cast<std::uint32_t>(header_bytes_ + payload.size());
    // Real time, as the client waits in it.
    const std::uint64_t wait =
        std::min<std::uint64_t>(sent.timeout_ms * (sent.retries + 1ULL), ~0U);
    packets_.emplace(RealTime::clock::now() + std::chrono::milliseconds(reply ? 0 : wait),
                     to_bytes(header).substr(0, header_bytes_) + payload);
    return {};
  }

  TextResult read(Call& call, std::uint64_t /*offset*/, std::size_t size) override {
    if (size < header_bytes_) return invalid("no room for the header");
    if (!has_packet())
      return call.may_block ? call.park(next_arrival()) : failure(EAGAIN, "nothing has come");
    if (size < packets_.begin()->second.size()) return invalid("no room for the datagram");
    return std::move(packets_.extract(packets_.begin()).mapped());
  }

  unsigned poll(Call& call) override {
    if (has_packet()) return POLLIN | POLLRDNORM | POLLOUT | POLLWRNORM;
    call.park(next_arrival());
    return POLLOUT | POLLWRNORM;
  }

 private:
  Result<IoctlReply> register_agent(std::string_view request) {
    std::uint32_t id = 0;
    while (id < agents_.size() && agents_[id]) ++id;
    if (id == agents_.size()) return failure(ENOMEM, "too many agents");
    agents_.set(id);
    was_used_ = true;
    return IoctlReply{0, to_bytes(id) += request.substr(std::min(request.size(), sizeof(id)))};
  }

  [[nodiscard]] Result<std::uint32_t> agent(std::uint32_t id) const {
    if (id >= agents_.size() || !agents_[id]) return invalid("no such agent");
    return id;
  }

  [[nodiscard]] std::optional<RealTime> next_arrival() const {
    return packets_.empty() ? std::nullopt : std::optional(packets_.begin()->first);
  }
  [[nodiscard]] bool has_packet() const {
    return !packets_.empty() && packets_.begin()->first <= RealTime::clock::now();
  }

  hw::Host& host_;
  hw::DevicePort port_;
  std::size_t header_bytes_ = sizeof(ib_user_mad_hdr_old);
  std::bitset<32> agents_;
  bool was_used_ = false;
  // By when they arrive.
  std::multimap<RealTime, std::string> packets_;
};

}  // namespace

std::unique_ptr<OpenFile> open_umad(hw::Host& host, hw::DevicePort port) {
  return std::make_unique<OpenUmad>(host, std::move(port));
}

}  // namespace hcafs::fs
