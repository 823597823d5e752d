#include "mount/fuse/inode_table.h"

#include <malloc.h>

namespace hcafs::mount {

InodeId InodeTable::remember(InodeId parent, fs::DentryPtr dentry) {
  Inode& directory = inodes_.at(parent);
  const auto [child, added] = directory.children.try_emplace(dentry->name, kAbsent);
  InodeId& id = child->second;
  if (!added && id == kAbsent) --directory.absences;
  const bool is_private = dentry->stream() != nullptr && dentry->stream()->writes_may_wait;
  if (id == kAbsent || is_private || inodes_.at(id).dentry->key != dentry->key ||
      inodes_.at(id).dentry->node->kind != dentry->node->kind) {
    note_orphan(id);
    id = next_id_++;
    inodes_[id] = {.dentry = std::move(dentry), .parent = parent};
  }
  ++inodes_.at(id).lookups;
  return id;
}

bool InodeTable::remember_absence(InodeId parent, const std::string& name) {
  constexpr std::uint32_t kMostInADirectory = 64;
  Inode& directory = inodes_.at(parent);
  const auto known = directory.children.find(name);
  if (known != directory.children.end() && known->second == kAbsent) return true;
  if (directory.absences >= kMostInADirectory) return false;
  directory.children[name] = kAbsent;
  ++directory.absences;
  return true;
}

void InodeTable::forget(InodeId id, std::uint64_t lookups) {
  const auto found = inodes_.find(id);
  if (found == inodes_.end() || id == kRoot) return;
  Inode& inode = found->second;
  inode.lookups -= std::min(lookups, inode.lookups);
  if (inode.lookups > 0) return;
  if (const auto parent = inodes_.find(inode.parent); parent != inodes_.end()) {
    auto& siblings = parent->second.children;
    const auto entry = siblings.find(inode.dentry->name);
    if (entry != siblings.end() && entry->second == id) siblings.erase(entry);
  }
  peak_ = std::max(peak_, inodes_.size());
  inodes_.erase(found);
  orphans_.erase(id);
  // glibc's malloc keeps freed small blocks, so malloc_trim(3) returns them after a large drop.
  constexpr std::size_t kTrimThreshold = 1024;
  if (peak_ < kTrimThreshold || inodes_.size() > peak_ / 4) return;
  peak_ = 0;
  inodes_.rehash(0);
  malloc_trim(0);
}

void InodeTable::note_orphan(InodeId id) {
  if (id != kAbsent && inodes_.at(id).dentry->directory() != nullptr) orphans_.insert(id);
}

void InodeTable::begin_pass(bool everywhere) {
  is_everywhere_ = everywhere;
  to_compare_.push_back({kRoot});
  for (const InodeId orphan : orphans_) to_compare_.push_back({orphan});
}

std::optional<std::vector<Stale>> InodeTable::continue_pass(const fs::Vfs& vfs, RealTime deadline) {
  while (!to_compare_.empty()) {
    const Cursor cursor = std::move(to_compare_.back());
    to_compare_.pop_back();
    compare(vfs, cursor, deadline);
    if (!to_compare_.empty() && RealTime::clock::now() >= deadline) return std::nullopt;
  }
  return std::exchange(stale_, {});
}

void InodeTable::compare(const fs::Vfs& vfs, const Cursor& cursor, RealTime deadline) {
  const InodeId id = cursor.directory;
  // The kernel may have forgotten it since the last slice.
  if (!inodes_.contains(id)) return;
  Inode& inode = inodes_.at(id);
  const fs::Directory* directory = inode.dentry->directory();
  const bool is_gone = inode.dentry->is_gone();
  if (directory == nullptr || (directory->fixed && !is_everywhere_ && !is_gone)) return;
  for (auto child = inode.children.lower_bound(cursor.next); child != inode.children.end();) {
    const fs::DentryPtr now = vfs.lookup(inode.dentry, child->first);
    const bool was_absent = child->second == kAbsent;
    if (was_absent ? !now && !is_gone : now && now->key == inodes_.at(child->second).dentry->key) {
      if (now && now->directory() != nullptr) to_compare_.push_back({child->second});
      ++child;
    } else {
      stale_.push_back({id, child->first});
      note_orphan(child->second);
      if (!was_absent && orphans_.contains(id)) to_compare_.push_back({child->second});
      inode.absences -= was_absent ? 1 : 0;
      child = inode.children.erase(child);
    }
    if (child != inode.children.end() && RealTime::clock::now() >= deadline)
      return to_compare_.push_back({id, child->first});
  }
  if (is_gone) return;
  const nlink_t links = vfs.stat(*inode.dentry).st_nlink;
  if (std::exchange(inode.links, links) != links) stale_.push_back({id, {}});
}

}  // namespace hcafs::mount
