#include <algorithm>
#include <boost/filesystem.hpp>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "hw/util/text.h"
#include "mount/graft/graft.h"
#include "tools/hcafs/kernel_netlink.h"
#include "tools/hcafs/mount_option.h"
#include "tools/hcafs/output.h"
#include "tools/hcafs/subcommand.h"
#include "tools/hcafs/view_option.h"

namespace hcafs::tools {
namespace {

class CdiCommand : public Subcommand {
 public:
  CdiCommand()
      : Subcommand("cdi", "Print a CDI spec that shows a mounted host in new containers") {}

  std::vector<Option> options() override {
    return mount_.with(
        {view_.option(),
         {"--name", "NAME", "The device's name in hcafs.dev/rdma=NAME; the default is all",
          &device_}});
  }

  Result<int> run() override {
    using Json = nlohmann::ordered_json;
    const std::string device = device_.value_or("all");
    const auto is_plain = [](char letter) {
      return std::isalnum(static_cast<unsigned char>(letter)) != 0;
    };
    const auto is_allowed = [&](char letter) {
      return is_plain(letter) || letter == '-' || letter == '_';
    };
    if (device.empty() || !is_plain(device.front()) || !is_plain(device.back()) ||
        !std::all_of(device.begin(), device.end(), is_allowed)) {
      return bad_input(invalid("a name is letters and digits, with - or _ between them"));
    }
    const std::string directory = boost::filesystem::canonical(TRY(mount_.directory())).string();
    if (!is_utf8(directory))
      return bad_input(invalid("{} is not UTF-8, so JSON cannot name it", in_quotes(directory)));
    const std::string_view view = word_for(fs::kNetworkViews, TRY(view_.view()));
    warn_of_kernel_netlink();
    const Json hook = {{"hookName", "createRuntime"},
                       {"path", boost::filesystem::read_symlink("/proc/self/exe").string()},
                       {"args", {"hcafs", "attach", "--hook", "-m", directory, "--view", view}}};
    const Json edits = {{"env", {fmt::format("HCAFS_MOUNT={}", mount::kGraftedMount)}},
                        {"hooks", Json::array({hook})}};
    const Json spec = {{"cdiVersion", "0.5.0"},
                       {"kind", "hcafs.dev/rdma"},
                       {"devices", Json::array({{{"name", device}, {"containerEdits", edits}}})}};
    TRY(print(printable_json(spec.dump(2)) + '\n'));
    return 0;
  }

 private:
  MountOption mount_;
  ViewOption view_;
  std::optional<std::string> device_;
};

const Registered<CdiCommand> kCdiCommand;

}  // namespace
}  // namespace hcafs::tools
