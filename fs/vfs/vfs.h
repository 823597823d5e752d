#pragma once

#include <sys/stat.h>

#include <memory>
#include <optional>
#include <unordered_map>

#include "fs/vfs/dentry.h"
#include "fs/vfs/quota.h"

namespace hcafs::fs {

// A key as an inode number. It has 32 bits, or stat would give 32-bit programs EOVERFLOW.
ino_t inode_number(std::uint64_t key);

// The file type that a listing gives. A device node may have a stand-in in its place, so a stream's
// type is left unknown. Programs such as find(1) then ask stat(2).
mode_t listed_type(Kind kind);

// An open file.
struct Handle {
  DentryPtr dentry;
  // Null for an attribute.
  std::unique_ptr<OpenFile> stream;
  // The value that reads are draining, and where the last one ended.
  std::optional<std::string> snapshot;
  std::uint64_t position = 0;
  bool was_read = false;
  Quota::Share memory;

  [[nodiscard]] bool is_private() const { return stream && dentry->stream()->is_private; }
};

// An open directory. Its names are fixed each time that it is read from its start.
struct Listing {
  struct Name {
    Entry entry;
    std::uint64_t key = 0;
  };

  DentryPtr dentry;
  // In sysfs's order, after "." and "..".
  std::vector<Name> names;
  // The errno of a slow fault on readdir, which was waited for at the open.
  int drawn_code = 0;
  Quota::Share memory;
};

// What chmod, chown and utimes have set.
struct Metadata {
  std::optional<mode_t> mode;
  std::optional<uid_t> uid;
  std::optional<gid_t> gid;
  std::optional<timespec> accessed;
  std::optional<timespec> modified;
};

// File operations on a tree of nodes, with the manners of kernfs. Each passes the gate. It knows
// neither RDMA nor FUSE.
class Vfs {
 public:
  // Every write to an attribute runs inside this function, which may park it instead.
  using ChangeScope = std::function<Status(const std::function<Status()>&)>;

  Vfs(DirectoryPtr root, Gate& gate, ChangeScope change);
  ~Vfs() = default;
  Vfs(const Vfs&) = delete;
  Vfs& operator=(const Vfs&) = delete;

  [[nodiscard]] const DentryPtr& root() const { return root_; }
  [[nodiscard]] Gate& gate() const { return gate_; }

  // Null if there is no such name, or a fault hides it.
  [[nodiscard]] DentryPtr lookup(const DentryPtr& directory, std::string_view name) const;
  // For a lookup of a program's that found nothing.
  void record_miss(Call& call, const Dentry& directory, std::string_view name);
  [[nodiscard]] struct stat stat(const Dentry& dentry) const;
  void change_metadata(const Dentry& dentry, const Metadata& change);
  // Forgets what it keeps about nodes that are gone.
  void prune();

  Result<std::unique_ptr<Handle>> open(Call& call, const DentryPtr& dentry, int flags);
  TextResult read(Call& call, Handle& handle, std::uint64_t offset, std::size_t size);
  Result<std::size_t> write(Call& call, Handle& handle, std::string_view bytes);
  // What a write to an attribute does, with no open file, fault or trace.
  Status store(const Dentry& dentry, std::string_view value);
  TextResult ioctl(Call& call, Handle& handle, unsigned command, std::string_view input);
  static unsigned poll(Call& call, Handle& handle);

  Result<std::unique_ptr<Listing>> open_directory(Call& call, const DentryPtr& dentry);
  // Before a listing is read from its start. It never parks: the kernel holds the directory's lock
  // during a readdir, and lookups in it and changes to it would queue behind that.
  Status begin_listing(Call& call, Listing& listing);

 private:
  // What users have changed about a node.
  struct Overrides {
    ComponentPtr owner;
    Metadata metadata;
    std::optional<std::string> setting;
  };

  [[nodiscard]] Overrides overrides_of(const Dentry& dentry) const;
  [[nodiscard]] std::vector<Listing::Name> visible_names(const DentryPtr& dentry) const;
  [[nodiscard]] Status check_open(const Dentry& dentry, int flags) const;
  Status wait_for_query(Call& call, const Dentry& file);
  TextResult show(Call& call, const Dentry& file);
  TextResult read_stream(Call& call, Handle& handle, std::uint64_t offset, std::size_t size);

  Gate& gate_;
  ChangeScope change_;
  // In bytes.
  std::shared_ptr<Quota> memory_ = std::make_shared<Quota>(32 << 20, 128 << 20);
  DentryPtr root_;
  std::chrono::system_clock::time_point created_ = std::chrono::system_clock::now();

  std::unordered_map<std::uint64_t, Overrides> overrides_;
};

}  // namespace hcafs::fs
