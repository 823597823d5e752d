#pragma once

#include "hw/os/source_text.h"
#include "tools/capture/survey.h"

namespace hcafs::capture {

// Reads what ibstat, ibstatus, ibv_devinfo, rdma link, ibdev2netdev, show_gids, lspci and grep -r
// printed, in any mixture, as people paste it into a bug report. The devices are partial. It fails
// if two lines contradict each other, or if none names a device.
Result<Survey> survey_paste(const Source& source, const SurveyWatcher& watcher = {});

}  // namespace hcafs::capture
