#pragma once

#include "tools/capture/survey.h"

namespace hcafs::capture {

// Makes files of the hints about a port that do not depend on the kind of hardware.
void complete_pasted_port(SurveyedDevice& device, hw::PortNumber port,
                          const SurveyWatcher& watcher);
// Settles the port's link layer, and what follows from it. The driver must be known by now.
void settle_pasted_port(SurveyedDevice& device, hw::PortNumber port, const SurveyWatcher& watcher);

}  // namespace hcafs::capture
