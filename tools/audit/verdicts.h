#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "tools/audit/device_names.h"
#include "tools/audit/finding.h"
#include "tools/audit/incident.h"
#include "tools/audit/trial.h"

namespace hcafs::audit {

// Two trials with no incident. Only what they agree on counts against the program.
using Baseline = std::array<TrialResult, 2>;

// Why the program is of no use on the healthy host; empty if it is.
std::string complaint_about(const TrialResult& healthy);
// What the program printed there, read once for all the cases.
struct HealthyOutputs;
std::shared_ptr<const HealthyOutputs> read_outputs(const Baseline& healthy);
bool names_a_device(const HealthyOutputs& healthy);
// Whether the output has names of devices, but all of them count as devices of other hosts.
bool names_only_remote_devices(const HealthyOutputs& healthy);
constexpr const char* kOnlyRemoteDevices =
    "each line that names a device also names another host, so it counts as that host's";
// Whether the incident strikes another host, a switch or the subnet manager.
bool strikes_fabric(const HealthyOutputs& healthy, const Incident& incident);

// Says why a trial tells nothing because the program did not start. It is empty if it did.
std::string failure_to_start(const TrialResult& trial, const Incident& incident);
// Says why a trial of an incident in mid-transfer tells nothing. It is empty if the trial counts,
// and for all other incidents.
std::string failure_to_hit(const TrialResult& trial, const Incident& incident);
// The first lines of an output that name a device.
std::vector<std::string> lines_about(const std::string& output, const DeviceNames& names,
                                     const std::string& device, std::size_t most = 3);

// `stays_cut_off` says that some other host cannot be reached after the end of the incident.
std::vector<Finding> judge(const HealthyOutputs& healthy, const TrialResult& trial,
                           const Incident& incident, const std::string& victim,
                           bool is_health_check, bool stays_cut_off = false);

}  // namespace hcafs::audit
