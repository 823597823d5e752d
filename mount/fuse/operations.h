#pragma once

#include <map>
#include <memory>
#include <unordered_map>

#include "fs/vfs/file_system.h"
#include "mount/fuse/inode_table.h"
#include "mount/fuse/invalidator.h"
#include "mount/fuse/reply.h"

namespace hcafs::mount {

// Turns FUSE requests into calls on a Vfs. For the serving thread only.
class Operations {
 public:
  explicit Operations(fs::FileSystem& file_system)
      : file_system_(file_system),
        vfs_(file_system.vfs()),
        inodes_(vfs_.root()),
        generation_(file_system.generation()) {}

  // The callbacks, which expect an Operations as their user data.
  static const fuse_lowlevel_ops& table();

  void attach(Invalidator& invalidator) { invalidator_ = &invalidator; }
  // Makes the kernel drop stale cache entries. Call it whenever the tree may have changed.
  void publish();
  // Whether `publish` has more to do.
  [[nodiscard]] bool has_unpublished();
  // Parks until every reader would see the changes made before the call's first attempt.
  Status wait_until_published(Call& call);
  // Fails every waiting request, and every later request that would wait or change anything.
  void close_down();

  // See Session::after_generation_change.
  std::function<void()> after_generation_change;
  // Whether the kernel lets several writes to one file wait at once.
  bool has_parallel_writes = false;

 private:
  struct PollHandleDeleter {
    void operator()(fuse_pollhandle* handle) const { fuse_pollhandle_destroy(handle); }
  };
  struct Poller {
    std::unique_ptr<fuse_pollhandle, PollHandleDeleter> kernel;
    unsigned ready = 0;
  };

  template <auto kMethod, typename... Args>
  static void dispatch(fuse_req_t request, Args... args);
  template <typename Attempt>
  void serve(Reply& reply, std::string_view operation, const fs::DentryPtr& dentry,
             const Attempt& attempt);

  void lookup(Reply& reply, fuse_ino_t parent, const char* name);
  void forget(Reply& reply, fuse_ino_t inode, std::uint64_t lookups);
  void getattr(Reply& reply, fuse_ino_t inode, fuse_file_info* file);
  void setattr(Reply& reply, fuse_ino_t inode, struct stat* status, int which,
               fuse_file_info* file);
  void readlink(Reply& reply, fuse_ino_t inode);
  void open(Reply& reply, fuse_ino_t inode, fuse_file_info* file);
  void read(Reply& reply, fuse_ino_t inode, std::size_t size, off_t offset, fuse_file_info* file);
  void write(Reply& reply, fuse_ino_t inode, const char* bytes, std::size_t size, off_t offset,
             fuse_file_info* file);
  void lseek(Reply& reply, fuse_ino_t inode, off_t offset, int whence, fuse_file_info* file);
  void flush(Reply& reply, fuse_ino_t inode, fuse_file_info* file);
  void release(Reply& reply, fuse_ino_t inode, fuse_file_info* file);
  void poll(Reply& reply, fuse_ino_t inode, fuse_file_info* file, fuse_pollhandle* kernel);
  void ioctl(Reply& reply, fuse_ino_t inode, unsigned command, void* argument, fuse_file_info* file,
             unsigned flags, const void* input, std::size_t input_size, std::size_t output_size);
  void opendir(Reply& reply, fuse_ino_t inode, fuse_file_info* file);
  void readdir(Reply& reply, fuse_ino_t inode, std::size_t size, off_t offset,
               fuse_file_info* file);
  void releasedir(Reply& reply, fuse_ino_t inode, fuse_file_info* file);

  // Returns the new position, or nullopt if the file does not keep its own position.
  std::optional<std::uint64_t> seek(const fuse_file_info* file, int whence);
  // Runs `change` once, and holds its outcome back until every reader would see the effect.
  template <typename Change>
  Result<std::size_t> published(Call& call, Change change);
  void drop_pages(InodeId inode, std::function<void()> done);
  // Tells the kernel of events that have become ready. Says whether the file has been closed.
  bool notify_poller(Call& call, std::uint64_t handle);

  fs::FileSystem& file_system_;
  fs::Vfs& vfs_;
  InodeTable inodes_;
  fs::FileSystem::Generation generation_;
  std::uint64_t begun_passes_ = 0;
  Invalidator* invalidator_ = nullptr;
  std::uint64_t next_handle_ = 1;
  std::unordered_map<std::uint64_t, std::shared_ptr<fs::Handle>> files_;
  std::unordered_map<std::uint64_t, std::unique_ptr<fs::Listing>> listings_;
  std::map<std::uint64_t, Poller> pollers_;
  Parking& parking_ = vfs_.gate().parking();
  bool closing_ = false;
};

}  // namespace hcafs::mount
