#include "fs/dev/infiniband_nodes.h"

#include "fs/dev/umad_file.h"
#include "fs/sysfs/char_devices.h"
#include "fs/vfs/builders.h"

namespace hcafs::fs {
namespace {

// As ib_umad_sm_open: the port has IB_PORT_SM in its cap_mask while its issm node is open.
class OpenSubnetManager : public OpenFile {
 public:
  explicit OpenSubnetManager(hw::DevicePort port) : port_(std::move(port)) { count(1); }
  ~OpenSubnetManager() override { count(-1); }

 private:
  void count(int opens) const {
    port_.device->function()->change_port(port_.number, [&](hw::Port& port, Time) {
      port.subnet_managers += static_cast<std::uint32_t>(opens);
      return hw::event::CapMaskChanged();
    });
  }

  hw::DevicePort port_;
};

class DeviceNode : public Stream {
 public:
  DeviceNode(mode_t file_mode, std::function<std::unique_ptr<OpenFile>()> open)
      : Stream(file_mode), open_(std::move(open)) {}

  [[nodiscard]] Result<std::unique_ptr<OpenFile>> open(int /*flags*/) const override {
    return open_();
  }

 private:
  std::function<std::unique_ptr<OpenFile>()> open_;
};

std::unique_ptr<OpenFile> open_inert() { return std::make_unique<OpenFile>(); }

NodePtr find_device_node(hw::Host& host, std::string_view name) {
  if (name == "rdma_cm") return std::make_shared<DeviceNode>(0666, open_inert);
  const auto node = find_char_device(host, name);
  if (!node) return nullptr;
  const auto open = [&host, found = *node]() -> std::unique_ptr<OpenFile> {
    if (found.type == hw::CharDevice::Type::kMad) return open_umad(host, found.port);
    if (found.type == hw::CharDevice::Type::kSubnetManager)
      return std::make_unique<OpenSubnetManager>(found.port);
    return open_inert();
  };
  NodePtr file = owned_by(node->port.device, std::make_shared<DeviceNode>(node->mode(), open));
  // The supervisor meets its faults on open too.
  if (node->type == hw::CharDevice::Type::kVerbs) file->fault_key = node->port.device->fault_key();
  return file;
}

}  // namespace

DirectoryPtr infiniband_nodes(hw::Host& host) {
  const auto names = [&host] {
    std::vector<std::string> all = {"rdma_cm"};
    for (const hw::DevicePtr& device : host.inventory().devices()) {
      for (const hw::CharDevice& node : char_devices_of(device)) all.push_back(node.name());
    }
    return all;
  };
  return directory_of(Kind::kStream, names,
                      [&host](std::string_view name) { return find_device_node(host, name); });
}

}  // namespace hcafs::fs
