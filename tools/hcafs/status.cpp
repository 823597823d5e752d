#include <sys/ioctl.h>

#include <nlohmann/json.hpp>
#include <thread>

#include "fs/root/status_report.h"
#include "hw/os/descriptor.h"
#include "hw/topology/quantities.h"
#include "hw/util/json_text.h"
#include "hw/util/text.h"
#include "tools/hcafs/mount_option.h"
#include "tools/hcafs/output.h"

namespace hcafs::tools {
namespace {

using Json = nlohmann::ordered_json;

std::string cell(const Json& value) {
  return value.is_null() ? "-" : value.is_string() ? value.get<std::string>() : value.dump();
}

std::string format_status(const Json& report) {
  std::vector<std::vector<std::string>> rows = {
      {"PORT", "MODEL", "LINK", "STATE", "PHYSICAL", "RATE", "LID", "NETDEV", "TX", "RX"}};
  for (const Json& device : report.at("devices")) {
    for (const Json& port : device.at("ports")) {
      rows.push_back({cell(device.at("name")) + '/' + cell(port.at("port")),
                      cell(device.at("model")), cell(port.at("link_layer")), cell(port.at("state")),
                      cell(port.at("phys_state")), cell(port.at("rate")), cell(port.at("lid")),
                      cell(port.at("netdev")), hw::format_bit_rate(port.at("tx_bits_per_second")),
                      hw::format_bit_rate(port.at("rx_bits_per_second"))});
    }
  }
  const double speed = report.at("speed");
  std::string text = fmt::format(
      "Simulated time {:.3f} s, {}{}\n\n{}", report.at("time").get<double>(),
      printable(cell(report.at("clock"))), speed == 1 ? "" : fmt::format(", speed {}", speed),
      rows.size() > 1 ? format_table(rows) : "No devices.\n");
  rows = {{"ADAPTER", "TROUBLE"}};
  for (const Json& each : report.at("troubles"))
    rows.push_back({cell(each.at("subject")), cell(each.at("trouble"))});
  if (rows.size() > 1) text += '\n' + format_table(rows);
  rows = {{"FAULT", "HITS", "PATH"}};
  for (const Json& fault : report.at("faults"))
    rows.push_back(
        {cell(fault.at("fault")), cell(fault.at("hits")), as_word(cell(fault.at("path")))});
  return rows.size() > 1 ? text + '\n' + format_table(rows) : text;
}

// Draws over the last frame, and no more than fits.
std::string as_frame(const std::string& text) {
  winsize window{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) != 0) return text + '\n';
  const std::size_t height = window.ws_row > 2 ? window.ws_row - 2U : std::string::npos;
  const std::size_t width = window.ws_col > 0 ? window.ws_col - 1U : std::string::npos;
  std::string frame = "\x1b[H";
  std::size_t lines = 0;
  for (std::size_t start = 0; start < text.size(); start = text.find('\n', start) + 1) {
    if (++lines <= height)
      frame += text.substr(start, std::min(width, text.find('\n', start) - start)) + "\x1b[K\n";
  }
  return frame + (lines > height ? fmt::format("({} more lines)", lines - height) : "") + "\x1b[J";
}

class StatusCommand : public Subcommand {
 public:
  StatusCommand() : Subcommand("status", "Show a mount's devices, ports, throughput and faults") {}

  std::vector<Option> options() override {
    return {mount_.option(),
            {"--json", "", "Print JSON; with --watch, a line each time", &json_},
            {"--watch", "", "Redraw every second", &watch_}};
  }

  Result<int> run() override {
    while (true) {
      const std::string directory = TRY(mount_.directory());
      const std::string text = TRY(read_file(fmt::format("{}/{}", directory, fs::kStatusPath)));
      if (!watch_) {
        TRY(print(json_ ? printable_json(text) : format_status(Json::parse(text))));
        return 0;
      }
      TRY(print_raw(json_ ? json_text(Json::parse(text)) + '\n'
                          : as_frame(format_status(Json::parse(text)))));
      std::this_thread::sleep_for(std::chrono::seconds(1));
    }
  }

 private:
  MountOption mount_;
  bool json_ = false;
  bool watch_ = false;
};

const Registered<StatusCommand> kStatusCommand;

}  // namespace
}  // namespace hcafs::tools
