#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "fs/vfs/file_system.h"
#include "hw/os/descriptor.h"
#include "hw/sim/event_loop.h"

namespace hcafs::mount {

// The type that our mounts have in /proc/self/mountinfo.
constexpr std::string_view kFilesystemType = "fuse.hcafs";

// The tree as programs reach it, and the event loop that serves it along with whatever else is
// watched. It is a FUSE mount, or else a FileServer.
class Session {
 public:
  // `directory` is absolute; `options` are FUSE's. Starts no thread.
  static Result<std::unique_ptr<Session>> mount(fs::FileSystem& file_system,
                                                const std::string& directory,
                                                const std::vector<std::string>& options);
  // Like mount(), but with allow_other, and `mounted` becomes a detached mount from fsmount(2). It
  // takes CAP_SYS_ADMIN, if only in a user namespace.
  static Result<std::unique_ptr<Session>> mount_detached(fs::FileSystem& file_system,
                                                         Descriptor& mounted);

  Session() = default;
  // Unmounts.
  virtual ~Session() = default;
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  // Until `stop`, or until someone unmounts. It fails at once if it cannot start its threads.
  virtual Status serve() = 0;

  // The rest is for the serving thread, or for before it serves.

  // How long to stay awake after a request; zero for not at all.
  virtual void set_busy_poll(Duration span) = 0;
  // Fails the requests that wait, lets the invalidations drain, and ends `serve`.
  virtual void stop() = 0;
  [[nodiscard]] virtual EventLoop& loop() = 0;
  // Parks until every reader would see the changes made before the call's first attempt.
  virtual Status wait_until_published(Call& call) = 0;
  // Has another thread run `job` whenever names have come or gone, before that counts as published.
  // The job may touch the mount, and can use no descriptor of the process.
  virtual void after_generation_change(std::function<void()> job) = 0;
  // Whether it learns when a program touches a mapped file, which the verbs data path needs.
  [[nodiscard]] virtual bool can_map_files() const = 0;
};

}  // namespace hcafs::mount
