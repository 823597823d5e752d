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
  NodeCommand() : Subcommand("node", "Serve a Kubernetes node, from a DaemonSet's pod") {}

  std::vector<Option> options() override {
    return host_.with(
        {{"--config", "DIR", "Takes topology.yaml, scenario.scn and fabric.topo from there",
          &config_},
         {"--install", "DIR", "Copies this program there, as hcafs and hcafs-runtime", &install_},
         {"--device-nodes", "DIR", "Keeps character devices in the infiniband folder of that /dev",
          &dev_},
         {"DIR", "", "Where to mount; it is made if need be", &directory_, true}});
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
      return invalid("--config: {} is no folder", directory);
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
