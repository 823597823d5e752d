#pragma once

#include <cstdint>
#include <map>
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
};

// A mirror of what the kernel has cached: inodes, and names that it knows to be absent. Inodes are
// made on lookup and freed on forget, and their ids are never reused.
class InodeTable {
 public:
  static constexpr InodeId kRoot = 1;

  explicit InodeTable(const fs::DentryPtr& root) {
    inodes_[kRoot] = {.dentry = root, .lookups = 1};
  }

  [[nodiscard]] const fs::DentryPtr& dentry(InodeId id) const { return inodes_.at(id).dentry; }
  [[nodiscard]] std::size_t size() const { return inodes_.size(); }

  InodeId remember(InodeId parent, fs::DentryPtr dentry);
  // False if the kernel should not cache the absence, because too many are on record.
  bool remember_absence(InodeId parent, const std::string& name);
  void note_links(InodeId id, nlink_t links) { inodes_.at(id).links = links; }
  void forget(InodeId id, std::uint64_t lookups);

  // Compares the mirror with the tree as it is now, and drops what differs. Nothing has to say what
  // changed, so nothing can forget to. It looks into fixed directories only if `everywhere`.
  std::vector<Stale> reconcile(const fs::Vfs& vfs, bool everywhere);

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

  void note_orphan(InodeId id);
  void reconcile(const fs::Vfs& vfs, bool everywhere, InodeId id, std::vector<Stale>& stale);

  std::unordered_map<InodeId, Inode> inodes_;
  // Directories that have lost their name, but are still in use. What the kernel has cached below
  // one would keep it, and all above it, until memory runs short.
  std::set<InodeId> orphans_;
  InodeId next_id_ = kRoot + 1;
  // The most inodes that there were since memory was last given back.
  std::size_t peak_ = 0;
};

}  // namespace hcafs::mount
