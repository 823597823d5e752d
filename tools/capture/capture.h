#pragma once

#include "tools/capture/survey.h"

namespace hcafs::capture {

// A topology whose devices read as the surveyed ones did, and go on from there. With an `earlier`
// survey of the same host, counters grow as they did between the two.
TextResult topology_of(const Survey& host, const Survey& earlier = {},
                       const SurveyWatcher& watcher = {});

}  // namespace hcafs::capture
