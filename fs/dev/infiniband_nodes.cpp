#include "fs/dev/infiniband_nodes.h"

#include <fcntl.h>
#include <poll.h>

#include "fs/dev/umad_file.h"
#include "fs/sysfs/char_devices.h"
#include "fs/vfs/builders.h"
#include "hw/fabric/mad.h"

namespace hcafs::fs {
namespace {

// As ib_umad_sm_open: the port has IB_PORT_SM in its cap_mask while its issm node is open.
class OpenSubnetManager : public OpenFile {
 public:
  explicit OpenSubnetManager(hw::DevicePort port) : port_(std::move(port)) {
    port_.port().set_open_issm(true);
  }

  ~OpenSubnetManager() override {
    // A restore refuses this change, but it removes the port anyway.
    static_cast<void>(port_.device->adapter()->world().change([&] {
      port_.port().set_open_issm(false);
      return Status();
    }));
  }

 private:
  hw::DevicePort port_;
};

// rdma_cm and uverbsN as plain files. They take no commands, since rdma-core insists on a character
// device. The supervisor gives it other files instead.
class OpenCommandNode : public OpenFile {
 public:
  explicit OpenCommandNode(unsigned ready) : ready_(ready) {}

  TextResult read(Call& /*call*/, std::uint64_t /*offset*/, std::size_t /*size*/) override {
    return invalid("the node has no read");
  }
  Status write(Call& /*call*/, std::string_view bytes) override {
    constexpr std::size_t kHeaderBytes = 8;
    return bytes.size() < kHeaderBytes ? invalid("shorter than a command's header")
                                       : failure(EOPNOTSUPP, "not simulated");
  }
  unsigned poll(Call& /*call*/) override { return ready_; }

 private:
  unsigned ready_;
};

// One at a time, as ib_umad_port.sm_sem has it.
Opened open_issm(Call& call, int flags, const hw::DevicePort& port) {
  if (!port.port().has_open_issm()) return std::make_unique<OpenSubnetManager>(port);
  return (flags & O_NONBLOCK) != 0 ? failure(EAGAIN, "a subnet manager has the node open")
                                   : call.park();
}

NodePtr find_device_node(hw::Host& host, hw::Fabric& fabric, std::string_view name) {
  using Type = hw::CharDevice::Type;
  if (name == "rdma_cm")
    return stream(0666, [&host](Call& call, int) -> Opened {
      // Nothing says when a thread ends, so the lowest ids make room.
      constexpr std::size_t kMostOpeners = 4096;
      if (host.recent_cm_openers.size() >= kMostOpeners)
        host.recent_cm_openers.erase(host.recent_cm_openers.begin());
      host.recent_cm_openers.insert(call.pid());
      return std::make_unique<OpenCommandNode>(0);
    });
  const auto node = find_char_device(host, name);
  if (!node) return nullptr;
  const auto open = [&fabric, found = *node](Call& call, int flags) -> Opened {
    if (found.type == Type::kMad) return open_umad(fabric, found.port);
    if (found.type == Type::kSubnetManager)
      return fabric.world().change([&] { return open_issm(call, flags, found.port); });
    return std::make_unique<OpenCommandNode>(kAlwaysReady);
  };
  const auto file = stream(node->mode(), open);
  file->owner = node->port.device;
  file->outlives_owner = file->writes_may_wait = node->type == Type::kMad;
  if (node->type == Type::kMad) {
    file->delivery = Delivery::kDatagrams;
    file->datagram_bytes = sizeof(ib_user_mad_hdr) + hw::kMadBytes;
  }
  if (node->type == Type::kVerbs) {
    // The supervisor meets its faults on open too.
    file->fault_key = node->port.device->fault_key();
    file->stand_in = node->port.device->numbers().index;
  }
  return file;
}

}  // namespace

DirectoryPtr infiniband_nodes(hw::Host& host, hw::Fabric& fabric) {
  const auto names = [&host] {
    std::vector<std::string> all = {"rdma_cm"};
    for (const hw::DevicePtr& device : host.inventory().devices()) {
      for (const hw::CharDevice& node : char_devices_of(device)) all.push_back(node.name());
    }
    return all;
  };
  return directory_of(Kind::kStream, names, [&host, &fabric](std::string_view name) {
    return find_device_node(host, fabric, name);
  });
}

}  // namespace hcafs::fs
