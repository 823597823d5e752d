#pragma once

#include <memory>
#include <span>

#include "hw/host/pci_function.h"

namespace hcafs::hw {

class Host;

// The PCI driver of one function: what it registers when it binds, and what a reset takes away.
// Called under the host's change lock.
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
  // What the names of its auxiliary devices end in.
  [[nodiscard]] virtual std::uint32_t auxiliary_number() const { return 0; }
  // The MSI-X vectors that it holds while bound.
  [[nodiscard]] virtual std::uint32_t vectors() const = 0;
};

// For most hardware: it registers what the spec names, through auxiliary devices if it has them.
std::unique_ptr<Driver> make_plain_driver(Host& host, const PciFunctionPtr& function);

// The PCI drivers that are modelled step by step, by name. Any other is the plain one.
using DriverTable =
    std::span<const Word<std::unique_ptr<Driver> (*)(Host&, const PciFunctionPtr&)>>;

}  // namespace hcafs::hw
