#pragma once

#include <string>

#include "tests/support/shell.h"

namespace hcafs::test {

// A TCP port of the loopback interface that nobody listens on.
int free_port();

// Starts node_exporter on the loopback interface, after `prefix` and with `flags`, and gives the
// RDMA series of one scrape, and whether the collector succeeded.
std::string scrape(const std::string& prefix, const std::string& flags);
constexpr const char* kScrapeWorked = "node_scrape_collector_success{collector=\"infiniband\"} 1\n";

// Wraps `command` to run as the user nobody, with a copy of hcafs and access to /dev/fuse.
std::string as_nobody(const TempDir& temp, const std::string& command);

// What a bash script prints under `hcafs run`, errors too, on the manual clock unless `options`
// name another. It starts in /sys/class/infiniband, and `ctl` stands for `hcafs ctl`.
// `hits N` waits until the faults have been hit N times in total, and needs jq.
std::string run_script(const std::string& script, const std::string& options = "");

}  // namespace hcafs::test
