#pragma once

#include "hw/verbs/qp.h"

namespace hcafs::hw::verbs {

// What one open of a device has made. Destroying it destroys all of that.
class Context {
 public:
  struct Setting {
    std::uint64_t device = 0;
    ProgramObjectsPtr published;
    std::uint32_t number = 0;
    // The two ends of the socket for asynchronous events.
    SharedDescriptor event_sink;
    SharedDescriptor event_source;
  };

  Context(NicPtr device, const Setting& setting)
      : nic(std::move(device)),
        number_(setting.number),
        async_(std::make_shared<EventChannel>(setting.event_sink)),
        async_source_(setting.event_source) {}

  [[nodiscard]] Owner owner_of(const Memory& memory) const {
    Owner owner = memory.owner;
    owner.context = number_;
    return owner;
  }
  [[nodiscard]] EventSource async_events(std::uint64_t user_handle) const {
    return {nic->commons, async_, async_source_, user_handle};
  }

  // Returns the object's handle.
  std::uint32_t add(std::shared_ptr<Object> object) {
    const std::uint32_t handle = free_handles_.take();
    objects_[handle] = std::move(object);
    return handle;
  }
  template <typename T>
  [[nodiscard]] Result<std::shared_ptr<T>> find(std::uint32_t handle) const {
    const auto found = objects_.find(handle);
    auto object = found != objects_.end() ? std::dynamic_pointer_cast<T>(found->second) : nullptr;
    if (!object) return invalid("no such handle");
    return object;
  }
  // Takes the object out of the context. It fails with EBUSY if another object uses this one.
  template <typename T>
  Result<std::shared_ptr<T>> remove(std::uint32_t handle) {
    TRY(find<T>(handle));
    if (objects_.at(handle).use_count() > 1) return failure(EBUSY, "the object is in use");
    free_handles_.give_back(handle);
    return std::static_pointer_cast<T>(std::move(objects_.extract(handle).mapped()));
  }

  // Returns the program's end of a new completion channel.
  Result<Descriptor> add_channel();
  // A program closes a channel with no command.
  void forget_closed_channels();
  // `file` identifies a descriptor of the program, and `copy` is a copy of that descriptor.
  Result<EventSource> completion_events(const FileId& file, const Descriptor& copy,
                                        std::uint64_t user_handle);

  // What the context costs the daemon. An object counts 1, and a descriptor counts more.
  [[nodiscard]] std::size_t weight() const {
    return objects_.size() + kChannelWeight * channels_.size();
  }
  static constexpr std::size_t kChannelWeight = 64;

  const NicPtr nic;
  const std::shared_ptr<Doorbells> doorbells = std::make_shared<Doorbells>();

 private:
  struct Channel {
    std::shared_ptr<EventChannel> events;
    // The daemon keeps the program's end open only while a completion queue uses the channel, so
    // that it learns when the program closes the channel.
    std::weak_ptr<const Descriptor> source;
  };

  std::uint32_t number_;
  std::shared_ptr<EventChannel> async_;
  SharedDescriptor async_source_;
  std::map<FileId, Channel> channels_;
  NumberPool free_handles_;
  std::unordered_map<std::uint32_t, std::shared_ptr<Object>> objects_;
};

// A context's handle of a queue pair. Several processes can open an XRC receive queue pair.
class QpHandle : public Object {
 public:
  QpHandle(QpPtr opened, std::shared_ptr<XrcHandle> xrc, bool has_created)
      : qp(std::move(opened)), is_creator(has_created), xrc_(std::move(xrc)) {}

  const QpPtr qp;
  // The queue pair's events go to the context that has created it.
  const bool is_creator;

 private:
  std::shared_ptr<XrcHandle> xrc_;
};

}  // namespace hcafs::hw::verbs
