#include "hw/base/trace.h"

#include <nlohmann/json.hpp>

#include "hw/base/log.h"
#include "hw/base/process.h"

namespace hcafs {

void Trace::record(const Call& call, const Request& request, int code, std::size_t bytes) {
  using Json = nlohmann::ordered_json;
  const std::string device = request.subject.owner ? request.subject.owner->device_name() : "";
  Json entry = {{"time", std::chrono::duration<double>(clock_.now()).count()},
                {"pid", process_of(call.pid())},
                {"op", request.operation},
                {"path", request.subject.path()},
                {"device", device.empty() ? Json() : Json(device)},
                {"errno", code == 0 ? Json() : Json(errno_name(code))},
                {"bytes", bytes}};
  if (!request.text.empty()) entry["text"] = request.text;
  const std::string line = entry.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
  file_.with([&](LineFile& file) {
    if (file.status() && !file.append(line))
      log_error("the trace ends here: {}", file.status().error().reason);
  });
}

Status Trace::status() const {
  return file_.with([](const LineFile& file) { return file.status(); });
}

}  // namespace hcafs
