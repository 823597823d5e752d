#include "hw/host/host.h"

#include "hw/host/driver.h"

namespace hcafs::hw {

Host::Host(const HostSpec& spec, DriverTable drivers)
    : world_(spec), drivers_(drivers), identities_(spec.seed) {}

Host::~Host() = default;

void Host::catch_up() {
  // Lines that come faster than they can run must not keep the caller for ever.
  constexpr std::uint64_t kMostAtOnce = 100'000;
  world_.agenda.run_until(world_.clock.now(), world_.clock, kMostAtOnce);
}

void Host::reserve(const DeviceSpec& spec) {
  identities_.reserve(spec);
  slots_.reserve(spec);
  inventory_.reserve_names(spec);
}

Status Host::check_room(const DeviceSpec& spec, std::size_t count) const {
  if (seats_.size() + count > kMaxDevices)
    return failure(ENOMEM, "a host has at most {} devices", kMaxDevices);
  if (ports_ + count * spec.ports.size() > kMaxPorts)
    return failure(ENOMEM, "a host has at most {} ports", kMaxPorts);
  return {};
}

Result<FunctionPtr> Host::plug(const DeviceSpecPtr& spec, const Function* sibling) {
  TRY(check_room(*spec, 1));
  TRY(inventory_.check_names(*spec));
  if (spec->numa_node >= static_cast<int>(world_.spec.numa_nodes)) {
    return invalid("there is no NUMA node {}: the host has {}", spec->numa_node,
                   world_.spec.numa_nodes);
  }
  if (!spec->pci) return seat(spec, std::nullopt, std::nullopt);
  PciPlace place = TRY(slots_.take(*spec, sibling));
  PciAddress first = place.address;
  first.devfn &= 0xf8;
  const FunctionPtr card = inventory_.function(first);
  return seat(spec, std::move(place),
              card ? std::optional(card->identity().sys_image_guid) : std::nullopt);
}

Result<FunctionPtr> Host::seat(const DeviceSpecPtr& spec, std::optional<PciPlace> place,
                               std::optional<Guid> card) {
  const std::uint64_t number = seats_made_++;
  seats_[number] = {spec, identities_.make(*spec, card), std::move(place), nullptr};
  ports_ += spec->ports.size();
  const Status found = discover(number);
  FunctionPtr function = seats_.at(number).function;
  if (found) return function;
  unplug(function);
  return found.error();
}

Status Host::discover(std::uint64_t seat_number) {
  Seat& seat = seats_.at(seat_number);
  seat.function = std::make_shared<Function>(world_, seat.spec, seat.identity, seat.place);
  auto* make_driver = make_plain_driver;
  for (const auto& [name, make] : drivers_) {
    if (seat.spec->pci && seat.spec->pci->driver == name) make_driver = make;
  }
  seat.function->driver = make_driver(*this, seat.function);
  seat_of_[seat.function.get()] = seat_number;
  inventory_.add_function(seat.function);
  return bind(seat.function);
}

void Host::remove(const FunctionPtr& function) {
  const auto entry = seat_of_.extract(function.get());
  if (!entry) return;
  static_cast<void>(unbind(function));
  inventory_.remove_function(function);
  if (function->pci()) world_.journal.record(function->label(), "removed");
  seats_.at(entry.mapped()).function = nullptr;
}

void Host::unplug(const FunctionPtr& function) {
  const auto entry = seat_of_.find(function.get());
  if (entry == seat_of_.end()) return;
  const std::uint64_t number = entry->second;
  remove(function);
  const Seat seat = std::move(seats_.extract(number).mapped());
  ports_ -= seat.spec->ports.size();
  identities_.release(*seat.spec, seat.identity);
  if (seat.place) slots_.give_back(*seat.place);
}

void Host::rescan() {
  for (const auto& [number, seat] : seats_) {
    // A function whose probe fails is found all the same, and stays unbound.
    if (!seat.function) static_cast<void>(discover(number));
  }
}

Status Host::bind(const FunctionPtr& function) {
  if (function->is_gone()) return failure(ENODEV, "{} is gone", function->label());
  if (function->is_bound()) return failure(EBUSY, "{} has a driver already", function->label());
  TRY(function->driver->probe());
  function->attached.with([](Function::Attached& now) { now.bound = true; });
  ++world_.layout;
  return {};
}

Status Host::unbind(const FunctionPtr& function) {
  if (!function->is_bound()) return failure(ENODEV, "{} has no driver", function->label());
  if (!function->driver) return failure(EBUSY, "a bridge keeps its driver");
  remove_vfs(function);
  function->driver->remove();
  function->attached.with([](Function::Attached& now) {
    now.bound = false;
    now.reset = Function::ResetState::kIdle;
    ++now.unbinds;
  });
  ++world_.layout;
  return {};
}

void Host::remove_vfs(const FunctionPtr& function) {
  const auto vfs =
      function->attached.with([](Function::Attached& now) { return std::exchange(now.vfs, {}); });
  for (const PciAddress address : vfs) unplug(inventory_.function(address));
}

// The checks are in the order of the kernel's sriov_numvfs_store.
Status Host::set_vf_count(const FunctionPtr& function, std::uint32_t count) {
  const DeviceSpecPtr spec = function->spec().variant("vf");
  const std::uint32_t total = function->spec().pci.value().total_vfs;
  const std::size_t present = function->attached.get().vfs.size();
  if (count > total)
    return failure(ERANGE, "{} has at most {} virtual functions", function->label(), total);
  if (count == present) return {};
  if (!function->is_bound() || !spec)
    return failure(ENOENT, "no driver that knows SR-IOV is bound");
  if (count > 0 && present > 0)
    return failure(EBUSY, "{} virtual functions exist: write 0 first", present);
  if (count > 0) TRY(check_reset(function, ResetKind::kPfr));
  remove_vfs(function);
  TRY(check_room(*spec, count));
  for (std::uint32_t index = 0; index < count; ++index) {
    const auto add_one = [&]() -> Status {
      PciPlace place = TRY(slots_.take_virtual(function, index));
      const PciAddress address = place.address;
      TRY(seat(spec, std::move(place), function->identity().sys_image_guid));
      function->attached.with([&](Function::Attached& now) { now.vfs.push_back(address); });
      return {};
    };
    if (Status added = add_one(); !added) {
      remove_vfs(function);
      return added;
    }
  }
  ++world_.layout;
  world_.journal.record(function->label(), fmt::format("sriov_numvfs {}", count));
  return {};
}

}  // namespace hcafs::hw
