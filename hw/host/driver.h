#pragma once

#include <memory>
#include <span>

#include "hw/host/pointers.h"
#include "hw/util/result.h"
#include "hw/util/text.h"

namespace hcafs::hw {

// The driver of one adapter: what it registers when it binds, and what a reset takes away.
class Driver {
 public:
  Driver() = default;
  virtual ~Driver() = default;
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;

  // Leaves nothing behind if it fails.
  virtual Status probe() = 0;
  virtual void remove() = 0;
  // A reset takes the RDMA device away and brings it back. Ethernet netdevs stay.
  virtual void stop_rdma() = 0;
  virtual Status start_rdma() = 0;
  virtual void mtu_changed() {}
  // The number that ends the names of its auxiliary devices.
  [[nodiscard]] virtual std::uint32_t auxiliary_number() const { return 0; }
  // How many MSI-X vectors it holds while it is bound.
  [[nodiscard]] virtual std::uint32_t vectors() const { return 0; }
};

// The driver of most hardware. It registers what the spec names, through auxiliary devices if the
// spec has them.
std::unique_ptr<Driver> make_plain_driver(Adapter& adapter);
// It publishes one auxiliary device, whose driver does what the plain driver does.
std::unique_ptr<Driver> make_subfunction_driver(Adapter& adapter);

// The PCI drivers that are modelled step by step, by name.
using DriverTable = std::span<const Word<std::unique_ptr<Driver> (*)(Adapter&)>>;

}  // namespace hcafs::hw
