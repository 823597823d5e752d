#include "mount/graft/attach.h"

#include <unistd.h>

#include <boost/filesystem.hpp>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "hw/base/descriptor.h"
#include "hw/topology/quantities.h"
#include "tools/hcafs/bundle.h"
#include "tools/hcafs/kernel_netlink.h"
#include "tools/hcafs/mount_option.h"
#include "tools/hcafs/subcommand.h"
#include "tools/hcafs/view_option.h"

namespace hcafs::tools {
namespace {

class AttachCommand : public Subcommand {
 public:
  AttachCommand() : Subcommand("attach", "Give a running container the true /sys and /dev paths") {}

  std::vector<Option> options() override {
    return {mount_.option(),
            view_.option(),
            {"--hook", "", "Act as an OCI createRuntime hook, in place of PID", &hook_},
            {"PID", "", "Any process of the container", &process_}};
  }

  Result<int> run() override {
    if (hook_ == process_.has_value())
      return bad_input(
          invalid("give a PID, such as that of podman inspect -f '{{{{.State.Pid}}}}' NAME"));
    const auto process =
        process_ ? TRY(bad_input(parse_number(*process_, 1, 1U << 22).at("PID"))) : 0;
    const std::string directory = TRY(mount_.directory());
    const fs::NetworkView view = TRY(view_.view());
    if (!hook_) warn_of_kernel_netlink();
    const Status attached =
        hook_ ? attach_as_hook(directory, view)
              : mount::attach(directory, static_cast<pid_t>(process), std::nullopt, view);
    TRY(attached.code() == EINVAL ? bad_input(attached) : attached);
    return 0;
  }

 private:
  // The OCI runtime writes the container's state to stdin. The hook runs before pivot_root(2).
  static Status attach_as_hook(const std::string& directory, fs::NetworkView view) {
    constexpr std::size_t kMostBytes = 16 << 20;
    try {
      const auto state =
          nlohmann::json::parse(TRY(Descriptor::open_input("-")->read_all(kMostBytes)));
      const std::string bundle = state.at("bundle");
      const auto config =
          nlohmann::json::parse(TRY(read_file(bundle + "/config.json", kMostBytes)));
      const auto nodes = TRY(nodes_in_bundle(bundle + "/config.json"));
      const std::string root = config.at("root").at("path");
      return mount::attach(directory, state.at("pid"),
                           boost::filesystem::absolute(root, bundle).string(), view, nodes);
    } catch (const nlohmann::json::exception& error) {
      return invalid("standard input is not the state of an OCI container: {}", error.what());
    }
  }

  MountOption mount_;
  ViewOption view_;
  bool hook_ = false;
  std::optional<std::string> process_;
};

const Registered<AttachCommand> kAttachCommand;

}  // namespace
}  // namespace hcafs::tools
