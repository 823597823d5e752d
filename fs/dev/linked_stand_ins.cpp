#include "fs/dev/linked_stand_ins.h"

#include "fs/vfs/builders.h"

namespace hcafs::fs {
namespace {

constexpr std::uint32_t kNoDevice = ~0U;

}  // namespace

void LinkedStandIns::note(pid_t thread, std::uint32_t device_index) {
  constexpr std::size_t kMostRecent = 256;
  recent_[thread] = device_index;
  if (recent_.size() >= kMostRecent) older_ = std::exchange(recent_, {});
}

hw::DevicePtr LinkedStandIns::last_followed_by(pid_t thread) const {
  for (const auto* records : {&recent_, &older_}) {
    if (const auto found = records->find(thread); found != records->end())
      return host_.inventory().indexed_device(found->second);
  }
  return nullptr;
}

DirectoryPtr LinkedStandIns::laid_over(const DirectoryPtr& nodes) {
  const auto find = [this, nodes](std::string_view name) -> NodePtr {
    NodePtr node = nodes->find(name);
    const auto number = parse_index(name, "uverbs");
    const hw::DevicePtr device = node && number ? host_.inventory().verbs_device(*number) : nullptr;
    if (!device) return node;
    // While a fault is about to fail the next open, our own node takes that open.
    const bool must_fail =
        host_.world().gate.faults().will_fail_next(device->fault_key(), Access::kOpen);
    if (!must_fail) node = owned_by(device, link_to("/dev/zero"));
    node->on_lookup = [this, index = must_fail ? kNoDevice : device->numbers().index](
                          pid_t thread) { note(thread, index); };
    return node;
  };
  const auto list = [nodes, find] {
    std::vector<Entry> entries = nodes->list();
    for (Entry& entry : entries) {
      if (const NodePtr node = find(entry.name)) entry.kind = node->kind;
    }
    return entries;
  };
  return directory_of(list, find);
}

}  // namespace hcafs::fs
