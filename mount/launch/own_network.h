#pragma once

#include <memory>
#include <optional>
#include <string>

#include "fs/root/simulation.h"
#include "hw/os/descriptor.h"
#include "mount/network/twins.h"

namespace hcafs::mount {

// The network namespace of a host with `--network own`. It has only lo and the host's twins.
class OwnNetwork {
 public:
  // Makes the namespace. The caller stays in its own namespaces, and must have no threads yet.
  static Result<std::unique_ptr<OwnNetwork>> create(hw::Host& host);

  // Says in the mount where the namespace is. Call it in the process that serves the mount.
  void announce(fs::Simulation& simulation) const;

  // Moves the calling process there.
  [[nodiscard]] Status enter() const;
  [[nodiscard]] Twins& twins() { return *twins_; }

 private:
  Descriptor network_;
  Descriptor users_;
  std::optional<Twins> twins_;
};

// Where the host that is mounted at `directory` has its own network, or nullopt if it has none.
Result<std::optional<fs::NetworkPlace>> own_network_of(const std::string& directory);
// Moves the calling process, which must have no threads, into that network.
Status enter_own_network(const fs::NetworkPlace& place);

// For a command that is about to start in a host's own network without root. It lets the command
// change that network, as root could. The capabilities count for nothing outside the namespace.
Status let_command_administer_network();

}  // namespace hcafs::mount
