#pragma once

#include <functional>

#include "hw/os/descriptor.h"
#include "hw/sim/event_loop.h"
#include "mount/nofuse/served_file.h"

namespace hcafs::mount {

// Serves a file through a socket pair of type SOCK_SEQPACKET, so that the program can poll it and
// pass it on, and no read or write is trapped. Each datagram from the program is a write. A stream
// of datagrams is read ahead into the socket. For a directory, the socket only reports the close.
class SocketFile {
 public:
  // Gets the error of a write, which the program has been told has succeeded.
  using OnRefusal = std::function<void(const ServedFile&, const Error&)>;

  // `program_end` is the other end of `own_end`, and `opener` is the thread that gets it.
  SocketFile(fs::Vfs& vfs, ServedFilePtr file, Descriptor own_end, const Descriptor& program_end,
             pid_t opener, OnRefusal on_refusal);

  [[nodiscard]] int descriptor() const { return end_.get(); }
  [[nodiscard]] const ServedFilePtr& file() const { return file_; }

  // Takes the program's writes, and sends what there is to read. Returns false once the file is
  // closed. `parked` learns when the next attempt is due.
  bool serve(Call& parked);
  // Whether a write has begun to change the model, and has not ended.
  [[nodiscard]] bool is_in_long_write() const { return write_ && write_->call.has_effects; }
  // Whether the socket has had no room for all that there is to read.
  [[nodiscard]] bool is_behind() const { return !unsent_.empty(); }
  // Drops what was read ahead, for a seek.
  void discard_unread(const Descriptor& program_end);

 private:
  struct Write {
    std::string bytes;
    Call call;
    // The program has closed the file, which is now flushed.
    bool is_last = false;
  };

  [[nodiscard]] bool has_datagrams() const;
  bool receive();
  // These two return false once the file is closed.
  bool take_writes(Call& parked);
  bool read_ahead(Call& parked);

  fs::Vfs& vfs_;
  ServedFilePtr file_;
  Descriptor end_;
  pid_t opener_;
  OnRefusal on_refusal_;
  std::optional<Write> write_;
  std::optional<Call> read_;
  std::string unsent_;
  // The program has sought since the last read.
  bool has_moved_ = false;
};

}  // namespace hcafs::mount
