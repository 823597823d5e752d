#pragma once

#include <map>
#include <vector>

#include "hw/host/auxiliary_bus.h"
#include "hw/host/driver.h"
#include "hw/host/identity.h"
#include "hw/host/inventory.h"
#include "hw/host/pci_slots.h"
#include "hw/host/reset_kind.h"

namespace hcafs::hw {

struct Reset {
  ResetKind kind = ResetKind::kPfr;
  Duration takes{};
  bool fails = false;
};

// The simulated machine: hardware comes, goes and is reset here.
//
// Anything that changes the hardware runs inside `change`, which admits one thread at a time.
// Readers go through `inventory` and never wait for it.
class Host {
 public:
  Host(const HostSpec& spec, DriverTable drivers);
  ~Host();
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;

  [[nodiscard]] World& world() { return world_; }
  [[nodiscard]] Inventory& inventory() { return inventory_; }
  [[nodiscard]] AuxiliaryBus& auxiliary_bus() { return auxiliary_bus_; }

  // Runs `work`, and then whatever that has made due.
  template <typename Work>
  auto change(Work&& work) {
    const RankedLock lock(changing_, Rank::kChange);
    auto outcome = std::forward<Work>(work)();
    catch_up();
    return outcome;
  }
  // Runs what is due on the agenda, a bounded part of it if there is much.
  void catch_up();

  // Keeps what `spec` states (names, addresses, GUIDs) from devices plugged before it.
  void reserve(const DeviceSpec& spec);
  // A new card, or the next function of `sibling`'s.
  Result<PciFunctionPtr> plug(const DeviceSpecPtr& spec, const PciFunction* sibling = nullptr);
  // Out of the machine, for good.
  void unplug(const PciFunctionPtr& function);
  // Out of the kernel's sight, until a rescan.
  void remove(const PciFunctionPtr& function);
  void rescan();

  Status bind(const PciFunctionPtr& function);
  Status unbind(const PciFunctionPtr& function);
  Status set_vf_count(const PciFunctionPtr& function, std::uint32_t count);

  [[nodiscard]] Status check_reset(const PciFunctionPtr& function, ResetKind kind) const;
  // Only schedules it, so a driver may ask from any thread and under its own locks.
  Status request_reset(const PciFunctionPtr& function, const Reset& reset);

 private:
  // Hardware that is in the machine.
  struct InstalledFunction {
    DeviceSpecPtr spec;
    Identity identity;
    std::optional<PciLocation> location;
    // Null while it is removed.
    PciFunctionPtr function;
  };

  Result<PciFunctionPtr> install(const DeviceSpecPtr& spec, std::optional<PciLocation> location,
                                 std::optional<Guid> card);
  Status discover(std::uint64_t serial);
  void remove_vfs(const PciFunctionPtr& function);
  [[nodiscard]] Status check_room(const DeviceSpec& spec, std::size_t count) const;

  std::mutex changing_;
  World world_;
  Inventory inventory_{world_};
  AuxiliaryBus auxiliary_bus_;
  // The rest is guarded by `changing_`.
  DriverTable drivers_;
  IdentitySource identities_;
  PciSlots slots_{world_, inventory_};
  std::map<std::uint64_t, InstalledFunction> installed_;
  std::map<const PciFunction*, std::uint64_t> serial_of_;
  std::uint64_t next_serial_ = 0;
  std::size_t ports_ = 0;
};

}  // namespace hcafs::hw
