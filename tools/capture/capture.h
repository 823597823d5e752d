#pragma once

#include "tools/capture/survey.h"

namespace hcafs::capture {

// Returns a topology whose devices start with the surveyed values. Given an `earlier` survey of the
// same host, counters keep growing at the rate seen between the two.
TextResult topology_of(const Survey& host, const Survey& earlier = {},
                       const SurveyWatcher& watcher = {});

}  // namespace hcafs::capture
