#pragma once

#include <memory>
#include <string>

#include "hw/host/driver.h"
#include "hw/host/events.h"

namespace hcafs::hw {

// Which driver has an adapter.
class Binding {
 public:
  explicit Binding(Adapter& adapter);

  // The adapter's own driver, which exists even while it is not bound.
  [[nodiscard]] Driver& driver() const { return *driver_; }
  // Whether the adapter's own driver is bound.
  [[nodiscard]] bool is_bound() const { return is_bound_; }
  // Whether that driver is bound, or one such as vfio-pci that registers nothing.
  [[nodiscard]] bool has_driver() const { return is_bound_ || !stub_driver_.empty(); }
  // The name of the PCI driver that is bound, or an empty string.
  [[nodiscard]] std::string driver_name() const;

  // Each check says whether the change would start.
  [[nodiscard]] Status check_bind() const;
  [[nodiscard]] Status check_unbind() const;
  // Binds the adapter's own driver, or the one that driver_override names.
  Status bind();
  Status unbind();

 private:
  void announce(event::Action action) const;

  Adapter& adapter_;
  std::unique_ptr<Driver> driver_;
  bool is_bound_ = false;
  std::string stub_driver_;
};

}  // namespace hcafs::hw
