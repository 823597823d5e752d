#pragma once

#include <string>
#include <vector>

#include "hw/os/descriptor.h"

namespace hcafs::tools {

// What hcafs-runtime reads and changes in an OCI bundle. `config` is the path of its config.json.

// The command of hcafs-runtime that checks an image, as a createRuntime hook.
constexpr const char* kCheckImageCommand = "check-image";

// Adds the hooks, binds this program into the container, and wraps the process in hcafs exec. It
// replaces an earlier edit, and changes nothing if it fails. `log_options` go to our own hook.
Status edit_bundle(const std::string& config, const std::vector<std::string>& log_options);

// The words that go before a further command in that container, if its host is still mounted. There
// are none if another runtime made it.
Result<std::vector<std::string>> wrapper_in_bundle(const std::string& config);

// Whether the container's programs can have CAP_NET_ADMIN, and will run without hcafs's supervisor.
Result<bool> has_unsupervised_net_admin(const std::string& config);

// The JSON of the OCI process in the file `path`, with `wrapper` before its command.
TextResult wrapped_process(const std::string& path, const std::vector<std::string>& wrapper);

// What a runtime tells its hooks, and prints for `state`.
struct ContainerState {
  std::string config;
  pid_t process = 0;
};

Result<ContainerState> read_container_state(const Descriptor& from);

// The container's root, as an absolute path on this machine.
TextResult root_in_bundle(const std::string& config);

// What the container was asked to run, and where.
struct ContainerCommand {
  // An absolute path on this machine.
  std::string root;
  std::string directory;
  std::string search_path;
  std::string name;
};

Result<ContainerCommand> command_in_bundle(const std::string& config);

// The nodes of /dev/infiniband that a device plugin has given the container, from those that
// `hcafs node --device-nodes` made. None for a privileged container, which may use all.
Result<std::vector<std::string>> nodes_in_bundle(const std::string& config);

}  // namespace hcafs::tools
