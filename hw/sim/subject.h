#pragma once

#include <string>
#include <unordered_set>
#include <utility>

#include "hw/sim/component.h"

namespace hcafs {

// Something that programs access, and that faults and the trace can name: a file, or a device as
// verbs, netlink and MADs reach it.
class Subject {
 public:
  Subject(ComponentPtr subject_owner, std::uint64_t subject_key)
      : owner(std::move(subject_owner)), key(subject_key) {}
  virtual ~Subject() = default;
  Subject(const Subject&) = delete;
  Subject& operator=(const Subject&) = delete;

  // From the root of the mount, with no link in it.
  [[nodiscard]] virtual std::string path() const = 0;
  // The name of the host that it belongs to, if that has one.
  [[nodiscard]] virtual std::string_view host_name() const {
    return owner ? owner->host_name() : "";
  }
  // The directory above it, if there is one.
  [[nodiscard]] virtual const Subject* container() const { return nullptr; }
  // What its faults are filed under. Subjects that are one thing in the model share it.
  [[nodiscard]] virtual std::uint64_t fault_key() const { return key; }
  [[nodiscard]] bool is_gone() const { return owner && owner->is_gone(); }
  // Whether it, or a directory above it, has one of these keys.
  [[nodiscard]] bool is_within(const std::unordered_set<std::uint64_t>& keys) const {
    for (const Subject* above = this; above != nullptr; above = above->container()) {
      if (keys.contains(above->key)) return true;
    }
    return false;
  }

  // It goes when this does. Null for what lasts as long as the host.
  const ComponentPtr owner;
  // It stays the same across lookups and renames. A device that comes back has other keys.
  const std::uint64_t key;
};

// A component as a whole, reached through `path`. It may be null, and `host` then names the host.
class ComponentSubject : public Subject {
 public:
  ComponentSubject(const ComponentPtr& component, std::string path, std::string_view host = {})
      : Subject(component, component ? component->fault_key() : 0),
        path_(std::move(path)),
        host_(host) {}

  [[nodiscard]] std::string path() const override { return path_; }
  [[nodiscard]] std::string_view host_name() const override {
    return host_.empty() ? Subject::host_name() : host_;
  }

 private:
  std::string path_;
  std::string_view host_;
};

}  // namespace hcafs
