#include "hw/sim/trace.h"

#include <nlohmann/json.hpp>

#include "hw/os/process.h"
#include "hw/util/json_text.h"
#include "hw/util/log.h"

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
  if (const std::string_view host = request.subject.host_name(); !host.empty())
    entry["node"] = host;
  if (!request.text.empty()) entry["text"] = request.text;
  if (file_.status() && !file_.append(json_text(entry) + '\n'))
    log_error("the trace ends here: {}", file_.status().error().reason);
}

}  // namespace hcafs
