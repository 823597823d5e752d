#pragma once

#include <poll.h>
#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fs/vfs/network_view.h"
#include "hw/sim/call.h"
#include "hw/sim/component.h"
#include "hw/sim/gate.h"
#include "hw/util/result.h"

namespace hcafs::fs {

constexpr std::size_t kPageSize = 4096;

enum class Kind : std::uint8_t { kDirectory, kAttribute, kStream, kLink };

// A view of some part of the model. It is made when its name is looked up and holds no state of its
// own, so two nodes for the same name are interchangeable.
class Node {
 public:
  Node(Kind node_kind, mode_t node_mode) : kind(node_kind), mode(node_mode) {}
  virtual ~Node() = default;
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;

  [[nodiscard]] virtual std::uint64_t size() const { return 0; }

  const Kind kind;
  const mode_t mode;
  // The node and all below it go when this does. Null: the same as the directory above.
  ComponentPtr owner;
  // The node has its owner's name, and keeps its identity when the owner is renamed.
  bool renamable = false;
  // Reading the node queries the hardware. A directory's query serves all its files, one reader at
  // a time.
  bool queried = false;
  // For a node whose faults other surfaces meet too: the key that the model has for it. Else 0.
  std::uint64_t fault_key = 0;
  // Learns of each thread that walks a path to it. The kernel then does not cache its name.
  std::function<void(pid_t)> on_lookup;
};

using NodePtr = std::shared_ptr<Node>;

struct Entry {
  std::string name;
  Kind kind = Kind::kAttribute;
};

class Directory : public Node {
 public:
  Directory() : Node(Kind::kDirectory, 0755) {}

  [[nodiscard]] bool shows(const Entry& entry, NetworkView seen_from) const {
    return seen_from == NetworkView::kHost || !in_container || in_container(entry);
  }
  // Null if there is no such name.
  [[nodiscard]] virtual NodePtr find(std::string_view name) const = 0;
  // In any order.
  [[nodiscard]] virtual std::vector<Entry> list() const = 0;

  // No name anywhere below it comes or goes while its owner lasts.
  bool fixed = false;
  // If this is false, stat(2) need not list the directory to count its links.
  bool may_have_directories = true;
  // Names that no hardware owns come and go in it with no event, so the kernel must not cache them.
  bool changes_unannounced = false;
  // These three are for the root of a host's tree, and for the root of a view of that tree. What is
  // below such a root has the same keys and paths however the root was reached. The key of any
  // other directory is 0 here.
  std::uint64_t root_key = 0;
  std::string host_name;
  // The view's network namespace.
  NetworkView view = NetworkView::kHost;
  // Which of its names show in NetworkView::kContainer. Null for all.
  std::function<bool(const Entry&)> in_container;
};

using DirectoryPtr = std::shared_ptr<Directory>;

class Symlink : public Node {
 public:
  explicit Symlink(std::string link_target)
      : Node(Kind::kLink, 0777), target(std::move(link_target)) {}
  const std::string target;
};

// A file that acts as in sysfs: each read at offset 0 shows the whole value, each write stores one.
class Attribute : public Node {
 public:
  // What the file reads as from now on, for a plain setting that the model does not hold.
  using Stored = Result<std::optional<std::string>>;

  explicit Attribute(mode_t file_mode) : Node(Kind::kAttribute, file_mode) {}

  [[nodiscard]] std::uint64_t size() const override { return kPageSize; }
  [[nodiscard]] virtual TextResult show(const HardwareQuery& query) const = 0;
  [[nodiscard]] virtual Stored store(std::string_view /*text*/) const {
    return Error{EIO, "read-only"};
  }
  // The attribute that holds the value, where this one only changes how that reads.
  [[nodiscard]] virtual const Attribute& original() const { return *this; }
};

// What poll says of a file that never makes its user wait.
constexpr unsigned kAlwaysReady = POLLIN | POLLRDNORM | POLLOUT | POLLWRNORM;

// One open of a Stream. Calls on it come one at a time. Any that takes a Call may park.
class OpenFile {
 public:
  OpenFile() = default;
  virtual ~OpenFile() = default;
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;

  // `offset` counts only in a seekable Stream. Any other has no position.
  virtual TextResult read(Call& /*call*/, std::uint64_t /*offset*/, std::size_t /*size*/) {
    return Error{EOPNOTSUPP, "cannot be read"};
  }
  // Whether that thread's read(2) has had a part of a datagram, and FUSE will ask for the rest. No
  // fault hits those further requests, since the read would then succeed with a cut datagram.
  [[nodiscard]] virtual bool is_in_read(pid_t /*reader*/) const { return false; }
  // For a file that keeps its own position: SEEK_END or SEEK_DATA. Gives the offset to report.
  virtual std::optional<std::uint64_t> seek(int /*whence*/) { return std::nullopt; }
  // Learns of a fault on a read, or on the query behind the next one.
  virtual void inject_fault(const QueryFault& /*fault*/) {}
  // Takes all of `bytes` or fails.
  virtual Status write(Call& /*call*/, std::string_view /*bytes*/) {
    return Error{EOPNOTSUPP, "cannot be written"};
  }
  // At each close, if the Stream asks for it.
  virtual Status flush(Call& /*call*/) { return {}; }
  // The poll events that are ready. It may call `park` only to name a time to be asked again.
  virtual unsigned poll(Call& /*call*/) { return kAlwaysReady; }
  // The memory that it keeps for its reader, where that can be much.
  [[nodiscard]] virtual std::size_t held_bytes() const { return 0; }
  // Gives the bytes to copy back to the caller.
  virtual TextResult ioctl(unsigned /*command*/, std::string_view /*input*/) {
    return Error{ENOTTY, "takes no ioctl"};
  }

  // The mount sets this for a mapped Stream. It takes the file's pages out of the page cache, so
  // that the next access reads them again, and then calls `done`.
  std::function<void(std::function<void()> done)> drop_pages;
};

// What a stream's reads give, for a front end that cannot take part in each read(2).
enum class Delivery : std::uint8_t {
  // Each read must be answered when it is made.
  kByCall,
  // A text that is made anew for a read at offset 0.
  kWhole,
  // A text that only grows.
  kGrowing,
  // One datagram for each read. Programs poll for them.
  kDatagrams,
};

// A file that defines its own operations, such as a device node.
class Stream : public Node {
 public:
  explicit Stream(mode_t file_mode) : Node(Kind::kStream, file_mode) {}

  [[nodiscard]] virtual Result<std::unique_ptr<OpenFile>> open(Call& call, int flags) const = 0;

  // It has a position. The kernel then keeps none of its attributes, so its size may change.
  bool seekable = false;
  bool wants_flush = false;
  // No fault can be put on it.
  bool immune = false;
  // A write can park for long. The kernel holds the inode's lock meanwhile, and a second writer
  // could not even be killed, so each lookup gets an inode of its own.
  bool writes_may_wait = false;
  // Its open files say for themselves what becomes of calls once the owner is gone.
  bool outlives_owner = false;
  // The daemon has opened it for a program. Its calls do not pass the gate, and its writes can wait
  // side by side.
  bool is_private = false;
  // It goes through the page cache, so that it can be mapped.
  bool is_mapped = false;
  Delivery delivery = Delivery::kByCall;
  // For datagrams: the size that every reader has room for.
  std::size_t datagram_bytes = 0;
  // Programs need a character device in its place. This is the index of the device that it is for.
  std::optional<std::uint32_t> stand_in;
};

}  // namespace hcafs::fs
