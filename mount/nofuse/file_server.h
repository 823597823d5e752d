#pragma once

#include "fs/vfs/file_system.h"
#include "fs/vfs/session.h"
#include "mount/graft/graft.h"
#include "mount/nofuse/descriptor_calls.h"
#include "mount/nofuse/path_calls.h"
#include "mount/supervisor/waiting_calls.h"

namespace hcafs::mount {

// Serves the tree at its true paths with no mount, by answering the system calls that a seccomp
// filter traps. It is for a container that has no /dev/fuse and may not make namespaces.
class FileServer : public fs::Session {
 public:
  // `ioctls` are the requests that the tree's streams take.
  static Result<std::unique_ptr<FileServer>> create(fs::FileSystem& file_system,
                                                    const GraftOptions& options,
                                                    std::span<const unsigned> ioctls);
  FileServer(fs::FileSystem& file_system, std::span<const unsigned> ioctls);
  ~FileServer() override;
  FileServer(const FileServer&) = delete;
  FileServer& operator=(const FileServer&) = delete;

  // What the command's filter must trap.
  [[nodiscard]] std::vector<ExtraTrap> traps() const;
  // Lowers the calling process's limit on open files to below the virtual descriptors.
  static void reserve_virtual_descriptors();

  // Returns false for a call that is not about files.
  bool take_call(const std::shared_ptr<TrappedCall>& call);
  // Fails the calls that wait. Their listener must not be closed before this.
  void drop_calls() { waiting_.reset(); }
  // Takes in the last writes. Fails if a command was refused without its writer being told.
  Status finish();

  Status serve() override;
  // Seccomp wakes the daemon on the caller's core, and polling from another core is slower.
  void set_busy_poll(Duration /*span*/) override {}
  void stop() override { stopping_ = true; }
  EventLoop& loop() override { return loop_; }
  Status wait_until_published(Call& call) override;
  // The job is for mounting stand-ins, and this server mounts nothing.
  void after_generation_change(std::function<void()> /*job*/) override {}
  [[nodiscard]] bool can_map_files() const override { return false; }

 private:
  Result<std::int64_t> attempt(TrappedCall& call, bool is_about_path);
  void note_changes();

  fs::FileSystem& file_system_;
  fs::Vfs& vfs_;
  std::span<const unsigned> ioctls_;
  EventLoop loop_;
  PathMap map_{vfs_};
  OpenFiles files_{vfs_, loop_};
  PathCalls path_calls_{vfs_, map_, files_, loop_};
  DescriptorCalls descriptor_calls_{vfs_, map_, files_};
  std::optional<WaitingCalls> waiting_;
  fs::FileSystem::Generation generation_;
  bool stopping_ = false;
};

// Whether a FileServer answers the calling process. It would hide any mount that the process made.
bool is_served_without_fuse();

}  // namespace hcafs::mount
