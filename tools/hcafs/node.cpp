#include <boost/filesystem.hpp>

#include "hw/os/descriptor.h"
#include "mount/launch/device_nodes.h"
#include "mount/launch/mount_point.h"
#include "tools/hcafs/runtime.h"
#include "tools/hcafs/serve.h"
#include "tools/hcafs/user_files.h"

namespace hcafs::tools {
namespace {

class NodeCommand : public Subcommand {
 public:
  NodeCommand()
      : Subcommand("node",
                   "Simulate the adapters of a Kubernetes node; runs in a DaemonSet's pod") {}

  std::vector<Option> options() override {
    return host_.with(
        {{"--config", "DIR", "Read topology.yaml, scenario.scn and fabric.topo from DIR", &config_},
         {"--install", "DIR", "Copy this program into DIR, as hcafs and hcafs-runtime", &install_},
         {"--device-nodes", "DIR",
          "Keep character devices in DIR/infiniband, where DIR is the node's /dev", &dev_},
         {"DIR", "", "The folder to mount on; hcafs creates it if it is missing", &directory_,
          true}});
  }

  Result<int> run() override {
    if (config_) TRY(bad_input(read_config(*config_)));
    if (install_) host_.other_files.push_back({"--install", *install_ + "/hcafs", true});
    mount::MountRequest request{.foreground = true};
    const auto simulation = TRY(prepare_to_serve(host_, request));
    boost::system::error_code dead;
    boost::filesystem::create_directories(directory_.value_or(""), dead);
    request.directory = TRY(mount::prepare_mount_point(directory_.value_or("")));
    const auto nodes = dev_ ? TRY(mount::DeviceNodes::make(simulation->host(), *dev_)) : nullptr;
    if (install_) TRY(install(*install_));
    return serve(host_, *simulation, request);
  }

 private:
  // A ConfigMap need not have all three.
  Status read_config(const std::string& directory) {
    if (!boost::filesystem::is_directory(directory))
      return invalid("--config: {} is not a folder", directory);
    const auto given = [&](const char* file) {
      const std::string path = directory + '/' + file;
      return boost::filesystem::exists(path) ? std::optional(path) : std::nullopt;
    };
    if (!host_.topology && !host_.preset) host_.topology = given("topology.yaml");
    if (!host_.fabric) host_.fabric = given("fabric.topo");
    if (const auto scenario = given("scenario.scn"))
      host_.scenarios.insert(host_.scenarios.begin(), *scenario);
    return {};
  }

  // Containers may be running the old copy, so it is replaced and not written to.
  static Status install(const boost::filesystem::path& directory) {
    namespace files = boost::filesystem;
    try {
      files::create_directories(directory);
      TRY(replace_file((directory / "hcafs").string(), TRY(read_file("/proc/self/exe")), 0755));
      const files::path runtime = directory / std::string(kRuntimeName);
      if (!files::is_symlink(runtime)) files::create_symlink("hcafs", runtime);
      return {};
    } catch (const files::filesystem_error& error) {
      return system_failure("cannot install into " + directory.string(), error.code().value());
    }
  }

  HostOptions host_;
  std::optional<std::string> config_;
  std::optional<std::string> install_;
  std::optional<std::string> dev_;
  std::optional<std::string> directory_;
};

const Registered<NodeCommand> kNodeCommand;

}  // namespace
}  // namespace hcafs::tools
