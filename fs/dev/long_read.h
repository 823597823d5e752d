#pragma once

#include <string>

#include "hw/base/call.h"

namespace hcafs::fs {

// Reads a datagram that is longer than a FUSE request asks for: a table of the subnet
// administrator.
//
// To a reader with too little room, Linux gives the first segment, whose header has the whole
// length, and also fails with ENOSPC. A FUSE reply is one or the other, so the segment goes
// straight into the reader's memory. And where the reader has room, FUSE may still split its call
// into several requests.
class LongRead {
 public:
  // Returns the reply, and the caller then drops `packet`. After an error the packet stays queued.
  TextResult begin(Call& call, std::string& packet, std::size_t first_segment, std::size_t size);
  // Whether that thread's read(2) still has pieces to come.
  [[nodiscard]] bool is_under_way(pid_t reader) const {
    return reader == reader_ && taken_ < packet_.size();
  }
  std::string next_piece(std::size_t size);

 private:
  pid_t reader_ = 0;
  std::string packet_;
  std::size_t taken_ = 0;
  bool has_warned_ = false;
};

}  // namespace hcafs::fs
