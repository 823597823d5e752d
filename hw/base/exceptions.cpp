#include "hw/base/exceptions.h"

#include <spdlog/spdlog.h>

namespace hcafs {

Status contain_exceptions(std::string_view what, const std::function<void()>& work) {
  try {
    work();
    return {};
  } catch (const std::exception& error) {
    spdlog::error("{} failed: {}", what, error.what());
    return failure(EIO, "an internal error: {}", error.what());
  }
}

}  // namespace hcafs
