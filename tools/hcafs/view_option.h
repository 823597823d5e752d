#pragma once

#include "fs/vfs/network_view.h"
#include "tools/hcafs/subcommand.h"

namespace hcafs::tools {

// --view, for every subcommand that gives a process the true paths.
struct ViewOption {
  std::optional<std::string> given;

  Option option() {
    return {"--view", "host|container",
            "With container, show only what Linux shows in another network namespace", &given};
  }
  [[nodiscard]] Result<fs::NetworkView> view() const {
    return bad_input(parse_word(fs::kNetworkViews, "view", given.value_or("host")));
  }
};

}  // namespace hcafs::tools
