#pragma once

#include <list>

#include "mount/supervisor/listener.h"

namespace hcafs::mount {

// The seccomp listeners of a mount. A process hands one over through a host's supervision file, and
// it is kept for as long as it has clients.
class Supervisors {
 public:
  Supervisors(fs::Simulation& simulation, fs::Session& session);
  ~Supervisors();
  Supervisors(const Supervisors&) = delete;
  Supervisors& operator=(const Supervisors&) = delete;

 private:
  struct Entry {
    std::unique_ptr<Listener> listener;
    bool is_done = false;
  };

  Status take(const Call& call, std::size_t host, int descriptor, fs::NetworkView view,
              bool has_interfaces);

  fs::Simulation& simulation_;
  fs::Session& session_;
  // By the host's index.
  std::map<std::size_t, LoopbackAliases> aliases_;
  // Each listener costs a thread and a few descriptors.
  std::shared_ptr<fs::Quota> listeners_ = std::make_shared<fs::Quota>(256, 1024);
  std::list<Entry> entries_;
  bool has_done_entries_ = false;
};

}  // namespace hcafs::mount
