#include "fs/vfs/trace.h"

#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>

#include "hw/base/process.h"

namespace hcafs::fs {

void Trace::record(const Call& call, std::string_view operation, const Dentry& dentry, int code,
                   std::size_t bytes) {
  using Json = nlohmann::ordered_json;
  const std::string device = dentry.owner ? dentry.owner->device_name() : "";
  const Json entry = {{"time", std::chrono::duration<double>(clock_.now()).count()},
                      {"pid", process_of(call.pid())},
                      {"op", operation},
                      {"path", dentry.path()},
                      {"device", device.empty() ? Json() : Json(device)},
                      {"errno", code == 0 ? Json() : Json(errno_name(code))},
                      {"bytes", bytes}};
  const std::string line = entry.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
  file_.with([&](LineFile& file) {
    if (file.status() && !file.append(line))
      spdlog::error("the trace ends here: {}", file.status().error().reason);
  });
}

Status Trace::status() const {
  return file_.with([](const LineFile& file) { return file.status(); });
}

}  // namespace hcafs::fs
