#pragma once

#include <string>

#include "mount/graft/graft.h"

namespace hcafs::mount {

// The parts of a graft outside /sys and /dev. Each needs the mount at kGraftedMount.

// /proc/net, and /proc/modules where the kernel has one.
Status cover_proc(const GraftOptions& options);
Status uncover_proc();

constexpr std::string_view kNetworkSysctls = "/proc/sys/net/";
// The directories that hold the sysctls of these real links.
std::set<std::string> sysctls_of(const std::vector<std::string>& links);
// Covers the sysctls of real links whose names the simulation has used, so that a script cannot
// change them by such a name. Returns the directories that it has covered.
Result<std::set<std::string>> hide_sysctls_of(const std::vector<std::string>& links);

// Shows the mount's syslog at `path`. If there is no such file, it leaves an empty one.
Status show_syslog(const std::string& path);
// Shows it as /var/log/syslog. The folder is covered first, so nothing is created in the real one.
Status show_var_log();

}  // namespace hcafs::mount
