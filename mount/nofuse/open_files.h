#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include "mount/nofuse/socket_file.h"
#include "mount/supervisor/trapped_call.h"

namespace hcafs::mount {

// The numbers of virtual descriptors. The command's limit on open files lies below them, so it has
// no such descriptor of its own, and the filter can trap every call on them.
constexpr int kFirstVirtual = 1 << 20;
constexpr int kVirtualCount = 1 << 16;

// What one of a program's descriptors stands for.
struct Target {
  Place place;
  // It is null for a memfd, which has no state here.
  ServedFilePtr file;
  // It is null unless the descriptor is a socket.
  std::shared_ptr<SocketFile> socket;
};

// Opens our files for programs. No read or write of a real descriptor may be trapped, so a file
// becomes the kind of descriptor that behaves most like it:
//
// - A value that can be read becomes a memfd, which is filled at the open and again at a rewind.
// - A log becomes a memfd that grows.
// - A directory, or a stream of datagrams, becomes a SocketFile.
// - Any other file gets a virtual descriptor, whose reads and writes give their true errors. It
//   turns into one of the other kinds if the program duplicates it, as a shell's redirection does.
class OpenFiles {
 public:
  OpenFiles(fs::Vfs& vfs, EventLoop& loop) : vfs_(vfs), loop_(loop) {}
  ~OpenFiles();
  OpenFiles(const OpenFiles&) = delete;
  OpenFiles& operator=(const OpenFiles&) = delete;

  // These three may park. The first two return the program's new descriptor.
  Result<std::int64_t> open(TrappedCall& call, const Place& place, int flags);
  // `number` is the descriptor to replace. Without it, the lowest free one is taken.
  Result<std::int64_t> duplicate(TrappedCall& call, const ServedFilePtr& file,
                                 std::optional<int> number, bool close_on_exec);
  // Fills a memfd with the file's value as it is now.
  Status renew(TrappedCall& call, int number, const Place& place);

  // Returns nullopt for a descriptor that is not ours. `link` is its entry in /proc/PID/fd.
  [[nodiscard]] std::optional<Target> find(std::string_view link) const;
  [[nodiscard]] ServedFilePtr find_virtual(int number) const;
  // A child of the process that opened it has only a copy, and closes nothing.
  Status close_virtual(TrappedCall& call, int number);
  Result<std::int64_t> seek(SocketFile& socket, std::int64_t offset, int whence);

  // Takes in the writes that programs have made, and brings the logs and the sockets up to date.
  void catch_up();
  void copy_logs();
  [[nodiscard]] bool is_in_long_write() const;
  // Forgets the files of devices that are gone.
  void prune();
  // Fails if a command was refused, and the program that wrote it could not be told.
  [[nodiscard]] const Status& unreported_refusal() const { return unreported_; }

 private:
  struct Log {
    std::unique_ptr<fs::OpenFile> source;
    Descriptor memory;
    std::uint64_t copied = 0;
  };
  struct Virtual {
    ServedFilePtr file;
    pid_t owner = 0;
    // A pidfd of the owner.
    Descriptor process;
  };
  // A new descriptor, and where the program is to have it.
  struct Slot {
    TrappedCall& call;
    bool close_on_exec = false;
    std::optional<int> number;

    [[nodiscard]] Result<std::int64_t> fill(const Descriptor& file) const;
  };

  Result<ServedFilePtr> pass_gate(Call& call, const Place& place, int flags);
  Result<Descriptor> memory_for(const Place& place, std::string_view bytes);
  Result<Descriptor> log_for(const Place& place);
  Result<std::int64_t> give_socket(const Slot& slot, const ServedFilePtr& file);
  Result<std::int64_t> give_virtual(TrappedCall& call, const ServedFilePtr& file);
  void drop_virtual(int number);
  void drop_socket(const std::string& link);
  void note_refusal(const ServedFile& file, const Error& error);

  fs::Vfs& vfs_;
  EventLoop& loop_;
  // The name of a memfd holds its key, so the daemon need not learn when one is closed.
  std::unordered_map<std::uint64_t, Place> memories_;
  std::map<std::uint64_t, Log> logs_;
  // By the link that /proc shows for the program's end.
  std::map<std::string, std::shared_ptr<SocketFile>, std::less<>> sockets_;
  // A seek needs the program's end of a socket. A copy of it hides the program's close, so only the
  // latest are kept. Programs seek right after they open.
  std::deque<std::pair<const SocketFile*, Descriptor>> seekable_ends_;
  std::map<int, Virtual> virtuals_;
  int last_virtual_ = 0;
  Status unreported_;
};

}  // namespace hcafs::mount
