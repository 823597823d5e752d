#include "fs/dev/long_read.h"

#include <rdma/ib_user_mad.h>

#include <utility>

#include "hw/fabric/mad.h"
#include "hw/os/process.h"
#include "hw/os/process_memory.h"
#include "hw/util/bytes.h"
#include "hw/util/log.h"

namespace hcafs::fs {

TextResult LongRead::begin(Call& call, std::string& packet, std::size_t header_bytes,
                           std::size_t size) {
  struct Patience {
    RealTime until = RealTime::clock::now() + std::chrono::seconds(1);
  };
  const Result<ReadBuffer> buffer =
      call.is_ahead_of_reader ? failure(ESRCH, "without FUSE, hcafs does not see the read")
                              : buffer_being_read(call.pid());
  // The reader has sent its request, but is not asleep yet.
  if (const RealTime now = RealTime::clock::now();
      buffer.code() == EAGAIN && now < call.memory<Patience>().until)
    return call.park(now + std::chrono::microseconds(100));
  if (buffer && buffer->size >= packet.size()) {
    reads_[call.pid()] = {std::move(packet)};
    return next_piece(call.pid(), size);
  }
  const std::string first_segment = packet.substr(0, header_bytes + hw::kMadBytes);
  const Status shown =
      buffer ? write_to_process(call.pid(), buffer->address, first_segment) : buffer.error();
  if (shown) return failure(ENOSPC, "no room for the whole table");
  // If its first query failed, ibqueryerrors would check nothing and still exit with 0. It takes
  // the service level of a path that it is not told of for 0, which is true of every path here.
  const std::string_view table = std::string_view(first_segment).substr(header_bytes);
  const bool is_refused = !hw::is_service_level_survey(table);
  if (is_refused && !std::exchange(has_warned_, true)) {
    log_warning(
        "a query of the subnet administrator fails, because its table of {} bytes can reach only a "
        "reader that hcafs may trace ({})",
        packet.size(), shown.error().reason);
  }
  // ENOSPC without the length in the reader's buffer would make the reader allocate a wrong size.
  const std::string length = to_bytes(static_cast<std::uint32_t>(first_segment.size()));
  return first_segment.substr(0, header_bytes)
             .replace(offsetof(ib_user_mad_hdr, length), length.size(), length) +
         (is_refused ? hw::refuse_table(table) : std::string(table));
}

std::string LongRead::next_piece(pid_t reader, std::size_t size) {
  Progress& read = reads_.at(reader);
  std::string piece = read.packet.substr(read.taken, size);
  read.taken += piece.size();
  if (read.taken == read.packet.size()) reads_.erase(reader);
  return piece;
}

}  // namespace hcafs::fs
