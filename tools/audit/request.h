#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "hw/topology/topology.h"
#include "tools/audit/incident.h"

namespace hcafs::audit {

// A host to try the program on.
struct HostChoice {
  hw::Topology topology;
  std::vector<SourceLine> lines;
  // The same as options of `hcafs run`: as the user gave them, and as each trial can read them.
  std::vector<std::string> given_options;
  std::vector<std::string> options;
};

struct AuditRequest {
  HostChoice host;
  // A host with more kinds of port, for a user who has not chosen a host.
  std::optional<HostChoice> assorted_host;
  bool has_own_network = true;
  bool has_fuse = true;
  std::vector<std::string> program;
  std::string probe;
  bool is_health_check = false;
  bool is_strict = false;
  // With nullopt, these two follow from the healthy run.
  std::optional<Duration> timeout;
  std::optional<std::size_t> jobs;
  std::vector<Incident> incidents;
  // The incidents that the user has named. A health check always covers those.
  std::set<std::string> named;
  std::string folder;
  std::function<void(std::size_t done, std::size_t all, const std::string& incident)> progress;
  // This is told why a clean report would say little.
  std::function<void(const std::string& warning)> warn;
};

}  // namespace hcafs::audit
