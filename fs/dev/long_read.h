#pragma once

#include <map>
#include <string>

#include "hw/sim/call.h"

namespace hcafs::fs {

// Reads a datagram that is longer than a FUSE request asks for: a table of the subnet
// administrator.
//
// To a reader with too little room, Linux gives the first segment, whose header has the whole
// length, and also fails with ENOSPC. A FUSE reply is one or the other, so the segment goes
// straight into the reader's memory. And where the reader has room, FUSE may still split its call
// into several requests. Both need the right to trace the reader. Without that right the reader
// gets the administrator's refusal in place of the table.
class LongRead {
 public:
  // Returns the reply, and the caller then drops `packet`. After an error the packet stays queued.
  // `header_bytes` is the size of the ib_user_mad_hdr that the packet begins with.
  TextResult begin(Call& call, std::string& packet, std::size_t header_bytes, std::size_t size);
  // Whether that thread's read(2) still has pieces to come.
  [[nodiscard]] bool is_under_way(pid_t reader) const { return reads_.contains(reader); }
  std::string next_piece(pid_t reader, std::size_t size);

 private:
  struct Progress {
    std::string packet;
    std::size_t taken = 0;
  };

  // By thread, since several threads may read from one open file at the same time.
  std::map<pid_t, Progress> reads_;
  bool has_warned_ = false;
};

}  // namespace hcafs::fs
