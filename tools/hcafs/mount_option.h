#pragma once

#include "tools/hcafs/subcommand.h"

namespace hcafs::tools {

// -m and --node, for every subcommand that talks to a mount.
struct MountOption {
  std::optional<std::string> given;
  std::optional<std::string> node;
  // What an error message calls the place where the node was given.
  std::string_view node_source = "--node";

  // Returns these options, followed by `others`.
  std::vector<Option> with(std::vector<Option> others) {
    others.insert(others.begin(),
                  {{"-m,--mount", "DIR",
                    "The folder where hcafs is mounted; the default is $HCAFS_MOUNT", &given},
                   {"--node", "NAME", "Which host to use, if the mount is a cluster", &node}});
    return others;
  }

  // Returns the directory of the chosen host, after checking that a live hcafs mount has it.
  [[nodiscard]] Result<std::string> directory() const;
};

}  // namespace hcafs::tools
