#pragma once

#include <list>

#include "mount/supervisor/supervisor.h"

namespace hcafs::mount {

// The supervisors of a mounted host: one for each listener that a process hands over through the
// mount's supervision file, for as long as that listener has clients.
class Supervisors {
 public:
  Supervisors(fs::Simulation& simulation, Session& session);
  ~Supervisors();
  Supervisors(const Supervisors&) = delete;
  Supervisors& operator=(const Supervisors&) = delete;

 private:
  struct Entry {
    std::unique_ptr<Supervisor> supervisor;
    bool is_done = false;
  };

  Status take(const Call& call, int descriptor, fs::NetworkView view, bool has_interfaces);

  fs::Simulation& simulation_;
  Session& session_;
  LoopbackAliases aliases_{simulation_.host()};
  // Each listener costs a thread and a few descriptors.
  std::shared_ptr<fs::Quota> listeners_ = std::make_shared<fs::Quota>(256, 1024);
  std::list<Entry> entries_;
  bool has_done_entries_ = false;
};

}  // namespace hcafs::mount
