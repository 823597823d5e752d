#pragma once

#include <functional>

#include "hw/sim/event_loop.h"

namespace hcafs::fs {

// The tree as programs reach it, and the event loop that serves it along with whatever else is
// watched. It is a FUSE mount, or else a FileServer.
class Session {
 public:
  Session() = default;
  // A FUSE session unmounts here.
  virtual ~Session() = default;
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  // Serves until `stop`, or until someone unmounts. It fails at once if it cannot start a thread.
  virtual Status serve() = 0;

  // The rest is for the serving thread, or for before it serves.

  // How long to stay awake after a request; zero for not at all.
  virtual void set_busy_poll(Duration span) = 0;
  // Ends `serve`. A FUSE session first fails the requests that wait, and drains its invalidations.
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

}  // namespace hcafs::fs
