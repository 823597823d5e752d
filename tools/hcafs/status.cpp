#include <sys/ioctl.h>

#include <boost/algorithm/string/replace.hpp>
#include <nlohmann/json.hpp>

#include "fs/root/status_report.h"
#include "hw/os/descriptor.h"
#include "hw/util/json_text.h"
#include "hw/util/text.h"
#include "tools/hcafs/keyboard.h"
#include "tools/hcafs/mount_option.h"
#include "tools/hcafs/output.h"
#include "tools/hcafs/status_text.h"

namespace hcafs::tools {
namespace {

using Json = nlohmann::ordered_json;

// Draws over the last frame, and no more than fits.
std::string frame_of(const Json& report) {
  winsize window{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) != 0) return format_status(report) + '\n';
  // The last column and the last line stay empty, so that the terminal neither wraps nor scrolls.
  Room room;
  if (window.ws_col > 1) room.columns = window.ws_col - 1U;
  if (window.ws_row > 1) room.lines = window.ws_row - 1U;
  return fmt::format("\x1b[H{}\x1b[J",
                     boost::replace_all_copy(format_status(report, room), "\n", "\x1b[K\n"));
}

class StatusCommand : public Subcommand {
 public:
  StatusCommand()
      : Subcommand("status",
                   "Show a mount's devices, ports, throughput, problems and injected faults") {}

  std::vector<Option> options() override {
    return mount_.with(
        {{"--json", "", "Print JSON; with --watch, print one line for each update", &json_},
         {"--watch", "", "Redraw every second, until q is pressed", &watch_}});
  }

  Result<int> run() override {
    while (true) {
      const std::string directory = TRY(mount_.directory());
      const std::string text = TRY(read_file(fmt::format("{}/{}", directory, fs::kStatusPath)));
      if (!watch_) {
        TRY(print(json_ ? printable_json(text) : format_status(Json::parse(text))));
        return 0;
      }
      TRY(print_raw(json_ ? json_text(Json::parse(text)) + '\n' : frame_of(Json::parse(text))));
      if (wait_for_quit_key(std::chrono::seconds(1))) return 0;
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
