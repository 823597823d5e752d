#include "fs/dev/long_read.h"

#include <rdma/ib_user_mad.h>

#include <utility>

#include "hw/base/bytes.h"
#include "hw/base/log.h"
#include "hw/base/process.h"

namespace hcafs::fs {

TextResult LongRead::begin(Call& call, std::string& packet, std::size_t first_segment,
                           std::size_t size) {
  struct Patience {
    RealTime until = RealTime::clock::now() + std::chrono::seconds(1);
  };
  const Result<ReadBuffer> buffer = buffer_being_read(call.pid());
  // The reader has sent its request, but is not asleep yet.
  if (const RealTime now = RealTime::clock::now();
      buffer.code() == EAGAIN && now < call.memory<Patience>().until)
    return call.park(now + std::chrono::microseconds(100));
  if (buffer && buffer->size >= packet.size()) {
    packet_ = std::move(packet);
    taken_ = 0;
    reader_ = call.pid();
    return next_piece(size);
  }
  const Status shown =
      buffer ? write_to_process(call.pid(), buffer->address, packet.substr(0, first_segment))
             : buffer.error();
  if (shown) return failure(ENOSPC, "no room for the whole table");
  // ENOSPC alone would make ibqueryerrors check nothing, and pass.
  if (!std::exchange(has_warned_, true)) {
    log_warning(
        "a table of {} bytes from the subnet administrator is cut to its first datagram, so "
        "saquery shows only a few records: hcafs may not trace the reader ({})",
        packet.size(), shown.error().reason);
  }
  const std::string length = to_bytes(static_cast<std::uint32_t>(first_segment));
  return packet.substr(0, first_segment)
      .replace(offsetof(ib_user_mad_hdr, length), length.size(), length);
}

std::string LongRead::next_piece(std::size_t size) {
  std::string piece = packet_.substr(taken_, size);
  taken_ += piece.size();
  if (taken_ == packet_.size()) packet_ = std::string();
  return piece;
}

}  // namespace hcafs::fs
