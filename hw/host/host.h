#pragma once

#include <atomic>
#include <map>
#include <thread>
#include <tuple>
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

  // Runs `work`, and then whatever that has made due. Inside another change it just runs `work`.
  template <typename Work>
  auto change(Work&& work) {
    if (changer_ == std::this_thread::get_id()) return std::forward<Work>(work)();
    const ChangeLock lock(*this);
    auto outcome = std::forward<Work>(work)();
    catch_up();
    return outcome;
  }
  // Runs what is due on the agenda, a bounded part of it if there is much.
  void catch_up();

  // Keeps what `spec` states (names, addresses, GUIDs) from devices plugged before it.
  void reserve(const DeviceSpec& spec);
  // For other nodes of the subnet. take_lid returns the lowest free LID, or 0.
  void reserve_lid(Lid lid, std::uint8_t lmc) { identities_.reserve_lid(lid, lmc); }
  Lid take_lid() { return identities_.take_lid(); }
  // A new card, or the next function of `sibling`'s.
  Result<PciFunctionPtr> plug(const DeviceSpecPtr& spec, const PciFunction* sibling = nullptr);
  // Takes it out of the machine.
  void unplug(const PciFunctionPtr& function);
  // As pci_stop_and_remove_bus_device: the kernel forgets it, and all behind it, until a rescan.
  void remove(const PciFunctionPtr& function);
  void rescan();
  // Takes all hardware out, and forgets what has happened.
  void start_over();

  // Each check says whether the change of that name would start.
  [[nodiscard]] static Status check_bind(const PciFunction& function);
  [[nodiscard]] static Status check_unbind(const PciFunction& function);
  [[nodiscard]] Status check_vf_count(const PciFunctionPtr& function, std::uint32_t count) const;
  // Binds the driver that matches: its own, or the one that driver_override names.
  Status bind(const PciFunctionPtr& function);
  Status unbind(const PciFunctionPtr& function);
  Status set_vf_count(const PciFunctionPtr& function, std::uint32_t count);
  // The driver that would bind to the function; empty if none matches.
  [[nodiscard]] static std::string matching_driver(const PciFunction& function);
  void set_driver_override(PciFunction& function, const std::string& driver);
  static void set_vf_autoprobe(PciFunction& function, bool is_on);
  Status configure_vf(const PciFunctionPtr& vf, const VfSettings& settings);

  [[nodiscard]] static Status check_subfunction(const PciFunction& parent, std::uint32_t sfnum);
  Result<PciFunctionPtr> add_subfunction(const PciFunctionPtr& parent, std::uint32_t sfnum);
  // As ipoib_vlan_add, or with a name as ipoib_new_child_link. It starts down.
  Result<NetdevPtr> add_child(const Netdev& parent, std::uint16_t pkey,
                              const std::optional<std::string>& name);
  // As ipoib_vlan_delete, which knows only those that ipoib_vlan_add made.
  Status delete_child(const Netdev& parent, std::uint16_t pkey);

  [[nodiscard]] Status check_reset(const PciFunctionPtr& function, ResetKind kind) const;
  // Only schedules it, so a driver may ask from any thread and under its own locks.
  Status request_reset(const PciFunctionPtr& function, const Reset& reset);
  // The firmware of the whole card dies, until a reset or a new bind.
  [[nodiscard]] static Status check_crash(const PciFunction& function);
  void crash(const PciFunctionPtr& function);

  // Of the whole card, its virtual functions too.
  void set_firmware(const PciFunction& function, const std::string& version);
  // These three take a function that is_physical. The first and the last act on its whole card.
  void retrain(const PciFunction& function, PcieLink trained);
  // A fatal error resets the card.
  void report_aer(const PciFunctionPtr& function, const AerKind& kind, AerSeverity severity,
                  std::uint64_t count);
  void set_temperature(const PciFunction& function, int celsius);

 private:
  class ChangeLock {
   public:
    explicit ChangeLock(Host& host) : host_(host), lock_(host.changing_, Rank::kChange) {
      host_.changer_ = std::this_thread::get_id();
    }
    ~ChangeLock() { host_.changer_ = std::thread::id(); }
    ChangeLock(const ChangeLock&) = delete;
    ChangeLock& operator=(const ChangeLock&) = delete;

   private:
    Host& host_;
    RankedLock lock_;
  };

  // Hardware that is in the machine.
  struct InstalledFunction {
    DeviceSpecPtr spec;
    Identity identity;
    std::optional<PciLocation> location;
    // Null while it is removed.
    PciFunctionPtr function;
    // Its parent is null while that is removed.
    Hosting hosting;
    // The serial numbers of its parent, and of what it hosts.
    std::uint64_t parent = 0;
    std::vector<std::uint64_t> hosted;
    // What each port was plugged into when it was removed, which a rescan does not mend.
    std::vector<std::tuple<LinkState, Rate, ModuleState>> links;
  };

  Result<PciFunctionPtr> install(const DeviceSpecPtr& spec, std::optional<PciLocation> location,
                                 std::optional<Guid> card);
  Result<PciFunctionPtr> install(InstalledFunction installed);

  Result<PciFunctionPtr> install_hosted(const DeviceSpecPtr& spec, Hosting hosting);
  // For a spec whose address `parent` has already.
  Result<PciFunctionPtr> plug_onto(const PciFunctionPtr& parent, const DeviceSpec& spec);
  void follow_parent_netdev(const Netdev& parent);

  Status enslave(const PciFunctionPtr& leg);
  void settle_bond(const PciFunctionPtr& bond);
  static void pass_on_settings(const PciFunction& bond, const PciFunctionPtr& leg);
  static void apply_vf_identity(const PciFunctionPtr& vf);
  // Its virtual functions and what it hosts.
  [[nodiscard]] std::vector<PciFunctionPtr> dependants(const PciFunction& function) const;
  // What follows inside the model from one of its own events.
  void react(const Event& event);
  void follow_port(const event::PortChanged& change, const Event& event);
  void begin_reset(const PciFunctionPtr& function, ResetKind kind);
  void end_reset(const PciFunctionPtr& function, bool fails);
  static void hold_links_down(const PciFunctionPtr& function, bool hold);
  Status discover(std::uint64_t serial, bool is_first);
  void uninstall(std::uint64_t serial);
  void remove_vfs(const PciFunctionPtr& function);
  [[nodiscard]] Status check_room(const DeviceSpec& spec, std::size_t count) const;

  std::mutex changing_;
  std::atomic<std::thread::id> changer_;
  World world_;
  Inventory inventory_{world_};
  AuxiliaryBus auxiliary_bus_{[this](const Event& event) { world_.emit(event); }};
  // The rest is guarded by `changing_`.
  DriverTable drivers_;
  IdentitySource identities_;
  PciSlots slots_{world_, inventory_};
  std::map<std::uint64_t, InstalledFunction> installed_;
  std::map<const PciFunction*, std::uint64_t> serial_of_;
  std::uint64_t next_serial_ = 0;
  std::size_t ports_ = 0;
  bool is_settling_bond_ = false;
  World::Subscription reactions_ = world_.subscribe([this](const Event& event) { react(event); });
};

}  // namespace hcafs::hw
