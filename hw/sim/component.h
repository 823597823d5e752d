#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>

#include "hw/util/numbers.h"

namespace hcafs {

// Something that can leave the host while files on it are open: a PCI function, an RDMA device, a
// netdev. One that comes back is a new Component.
class Component {
 public:
  Component() = default;
  virtual ~Component() = default;
  Component(const Component&) = delete;
  Component& operator=(const Component&) = delete;

  // Never reused within a process.
  [[nodiscard]] std::uint64_t id() const { return id_; }
  [[nodiscard]] std::chrono::system_clock::time_point created() const { return created_; }
  // What faults on it as a whole are filed under.
  [[nodiscard]] std::uint64_t fault_key() const { return mix(id_, "component"); }
  [[nodiscard]] bool is_gone() const { return gone_; }
  void mark_gone() { gone_ = true; }

  // What it is called now, if it can be renamed.
  [[nodiscard]] virtual std::string name() const { return {}; }
  // The RDMA device that a trace puts this component's files down to, if any.
  [[nodiscard]] virtual std::string device_name() const { return {}; }
  // The name of its host, if that has one.
  [[nodiscard]] virtual std::string_view host_name() const { return {}; }

 private:
  static inline std::uint64_t count_ = 0;
  std::uint64_t id_ = ++count_;
  std::chrono::system_clock::time_point created_ = std::chrono::system_clock::now();
  bool gone_ = false;
};

using ComponentPtr = std::shared_ptr<const Component>;

}  // namespace hcafs
