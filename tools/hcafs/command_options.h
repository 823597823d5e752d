#pragma once

#include <optional>
#include <string>
#include <vector>

#include "mount/graft/graft.h"
#include "tools/hcafs/subcommand.h"
#include "tools/hcafs/view_option.h"

namespace hcafs::tools {

// The options of run and exec that say what their command gets.
struct CommandOptions {
  ViewOption view;
  std::vector<std::string> without;
  std::optional<std::string> syslog;
  bool unsupervised = false;

  std::vector<Option> options() {
    return {view.option(),
            {"--without", "interfaces,log",
             "Show the machine's real network interfaces, kernel log, or both", &without},
            {"--syslog", "PATH", "Show the mount's syslog file at this path", &syslog},
            {"--no-supervisor", "",
             "Do not simulate verbs, netlink, the interface ioctls or syslog(2)", &unsupervised}};
  }

  [[nodiscard]] Result<mount::Surfaces> surfaces() const {
    static constexpr Word<bool mount::Surfaces::*> kSurfaces[] = {
        {"interfaces", &mount::Surfaces::interfaces}, {"log", &mount::Surfaces::log}};
    mount::Surfaces chosen{.syslog = syslog};
    for (const std::string& word : split(join(without, ","), ','))
      chosen.*TRY(bad_input(parse_word(kSurfaces, "surface", trimmed(word)).at("--without"))) =
          false;
    return chosen;
  }
};

}  // namespace hcafs::tools
