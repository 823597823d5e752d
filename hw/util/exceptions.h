#pragma once

#include <functional>

#include "hw/util/result.h"

namespace hcafs {

// Runs `work`. An exception, which only a bug or a lack of memory throws, is logged under `what`
// and becomes EIO, so that it never ends the daemon.
Status contain_exceptions(std::string_view what, const std::function<void()>& work);

}  // namespace hcafs
