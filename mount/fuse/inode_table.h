#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "fs/vfs/vfs.h"

namespace hcafs::mount {

using InodeId = std::uint64_t;

// Something that the kernel has cached and must drop.
struct Stale {
  InodeId inode = 0;
  // A name in that directory; empty for the directory's own attributes.
  std::string name;
  // The inode is a file, whose cached pages must go.
  bool has_pages = false;
};

// A mirror of the kernel's cached inodes and negative dentries. Inodes are created on FUSE_LOOKUP
// and freed on FUSE_FORGET, and their ids are never reused.
class InodeTable {
 public:
  static constexpr InodeId kRoot = 1;

  explicit InodeTable(const fs::DentryPtr& root) {
    inodes_[kRoot] = {.dentry = root, .lookups = 1};
  }

  [[nodiscard]] const fs::DentryPtr& dentry(InodeId id) const { return inodes_.at(id).dentry; }
  [[nodiscard]] std::size_t size() const { return inodes_.size(); }

  InodeId remember(InodeId parent, fs::DentryPtr dentry);
  // Records a negative dentry. Returns false if there are too many, so the kernel must not cache
  // it.
  bool remember_absence(InodeId parent, const std::string& name);
  void note_links(InodeId id, nlink_t links) { inodes_.at(id).links = links; }
  void forget(InodeId id, std::uint64_t lookups);

  // A pass compares the mirror with the current tree, and drops what differs, so the model need not
  // report its changes. It descends into fixed directories only if `everywhere` is set.
  void begin_pass(bool everywhere);
  [[nodiscard]] bool is_in_pass() const { return !to_compare_.empty(); }
  // Goes on with the pass until `deadline`. Once it is complete, returns what the kernel must drop.
  std::optional<std::vector<Stale>> continue_pass(const fs::Vfs& vfs, RealTime deadline);

 private:
  static constexpr InodeId kAbsent = 0;

  struct Inode {
    fs::DentryPtr dentry;
    InodeId parent = 0;
    std::uint64_t lookups = 0;
    nlink_t links = 0;
    std::uint32_t absences = 0;
    std::map<std::string, InodeId> children;
  };

  // A directory that the pass has yet to compare, from the name `next` on.
  struct Cursor {
    InodeId directory = 0;
    std::string next;
  };

  void note_orphan(InodeId id);
  void compare(const fs::Vfs& vfs, const Cursor& cursor, RealTime deadline);

  std::unordered_map<InodeId, Inode> inodes_;
  // Directories that are unlinked but still referenced. The dentries cached below one would pin it
  // and its ancestors until the kernel reclaims memory.
  std::set<InodeId> orphans_;
  std::vector<Cursor> to_compare_;
  std::vector<Stale> stale_;
  bool is_everywhere_ = false;
  InodeId next_id_ = kRoot + 1;
  // The highest inode count since the last malloc_trim(3).
  std::size_t peak_ = 0;
};

}  // namespace hcafs::mount
