#include "hw/util/exceptions.h"

#include "hw/util/log.h"

namespace hcafs {

Status contain_exceptions(std::string_view what, const std::function<void()>& work) {
  try {
    work();
    return {};
  } catch (const std::exception& error) {
    log_error("{} failed: {}", what, error.what());
    return failure(EIO, "an internal error: {}", error.what());
  }
}

}  // namespace hcafs
