#include "hw/sim/trace.h"

#include <nlohmann/json.hpp>

#include "hw/os/process.h"
#include "hw/util/json_text.h"
#include "hw/util/log.h"

namespace hcafs {
namespace {

// Returns nothing if the process has exited. The name is not cached, since exec changes it. Unlike
// cmdline, comm can be read without a lock that the caller may hold while it waits for its answer.
std::string program_of(pid_t process) {
  TextResult name = read_file(fmt::format("/proc/{}/comm", process));
  if (!name || name->empty()) return {};
  name->pop_back();
  return *name;
}

}  // namespace

void Trace::record(const Call& call, const Request& request, int code, std::size_t bytes) {
  using Json = nlohmann::ordered_json;
  const std::string device = request.subject.owner ? request.subject.owner->device_name() : "";
  const pid_t process = process_of(call.pid());
  const std::string program = program_of(process);
  Json entry = {{"time", std::chrono::duration<double>(clock_.now()).count()},
                {"pid", process},
                {"op", request.operation},
                {"path", request.subject.path()},
                {"device", device.empty() ? Json() : Json(device)},
                {"errno", code == 0 ? Json() : Json(errno_name(code))},
                {"bytes", bytes},
                {"program", program.empty() ? Json() : Json(program)}};
  if (const std::string_view host = request.subject.host_name(); !host.empty())
    entry["node"] = host;
  if (!request.text.empty()) entry["text"] = request.text;
  if (file_.status() && !file_.append(json_text(entry) + '\n'))
    log_error("the trace ends here: {}", file_.status().error().reason);
}

}  // namespace hcafs
