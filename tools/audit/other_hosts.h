#pragma once

#include "tools/audit/stage.h"

namespace hcafs::audit {

// A port of another host of the cluster.
struct RemoteVictim {
  hw::DevicePort port;
  std::string host;
  // Hosts are of one kind if they have the same models of device, on the same subnets.
  std::string kind;
};

// Returns the ports that the program could watch, on a few hosts of each kind. The ports whose
// adapters got a MAD from the program come first.
std::vector<RemoteVictim> remote_victims(const Stage& stage);
// Says why that list is empty.
std::string why_no_remote_victim(const Stage& stage);

// Whether a port through which the program sends MADs has lost its way to a port of another host.
// `changed` is the stage's cluster after an incident.
bool is_cut_off(const Stage& stage, fs::Simulation& changed);

}  // namespace hcafs::audit
