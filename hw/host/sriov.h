#pragma once

#include <vector>

#include "hw/host/pointers.h"
#include "hw/util/result.h"

namespace hcafs::hw {

// The virtual functions of one PCI function.
class Sriov {
 public:
  explicit Sriov(PciFunction& physical);

  // Whether the function has the SR-IOV capability.
  [[nodiscard]] bool is_supported() const;
  // The distance from the function's routing id to that of its first virtual function.
  [[nodiscard]] std::uint32_t offset() const;
  [[nodiscard]] std::uint16_t vf_device_id() const;
  [[nodiscard]] std::size_t count() const { return vfs_.size(); }
  // Null if there is no virtual function with that index.
  [[nodiscard]] PciFunctionPtr vf(std::size_t index) const;
  [[nodiscard]] std::vector<PciFunctionPtr> vfs() const;

  [[nodiscard]] Status check_count(std::uint32_t count) const;
  Status set_count(std::uint32_t count);
  void remove_vfs();

  // sriov_drivers_autoprobe.
  [[nodiscard]] bool autoprobes() const { return autoprobes_; }
  void set_autoprobe(bool is_on);

 private:
  PciFunction& physical_;
  // Each virtual function keeps its physical function alive.
  std::vector<std::weak_ptr<PciFunction>> vfs_;
  bool autoprobes_;
};

}  // namespace hcafs::hw
