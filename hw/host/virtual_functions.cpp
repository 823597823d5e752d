#include <utility>

#include "hw/host/host.h"
#include "hw/host/port_control.h"

namespace hcafs::hw {

void Host::remove_vfs(const PciFunctionPtr& function) {
  const auto vfs = function->attached_.with(
      [](PciFunction::Attached& now) { return std::exchange(now.vfs, {}); });
  for (const PciAddress address : vfs) unplug(inventory_.function(address));
}

// The checks are in the order of the kernel's sriov_numvfs_store.
Status Host::check_vf_count(const PciFunctionPtr& function, std::uint32_t count) const {
  const DeviceSpecPtr spec = function->spec().variant("vf");
  const std::uint32_t total = function->pci() ? function->spec().pci.value().total_vfs : 0;
  const std::size_t present = function->vfs().size();
  if (count > total)
    return failure(ERANGE, "{} has at most {} virtual functions", function->label(), total);
  if (count == present) return {};
  if (!function->is_bound() || !spec)
    return failure(ENOENT, "no driver that knows SR-IOV is bound");
  if (count > 0 && present > 0)
    return failure(EBUSY, "{} virtual functions exist: write 0 first", present);
  if (function->has_crashed())
    return failure(EIO, "the firmware of {} has crashed", function->label());
  if (count > 0) TRY(check_reset(function, ResetKind::kPfr));
  return check_room(*spec, count);
}

Status Host::set_vf_count(const PciFunctionPtr& function, std::uint32_t count) {
  TRY(check_vf_count(function, count));
  if (count == function->vfs().size()) return {};
  const DeviceSpecPtr spec = function->spec().variant("vf");
  remove_vfs(function);
  for (std::uint32_t index = 0; index < count; ++index) {
    const auto add_one = [&]() -> Status {
      PciLocation location = TRY(slots_.take_virtual(function, index));
      const PciAddress address = location.address;
      TRY(install(spec, std::move(location), function->identity().sys_image_guid));
      function->attached_.with([&](PciFunction::Attached& now) { now.vfs.push_back(address); });
      return {};
    };
    if (Status added = add_one(); !added) {
      remove_vfs(function);
      return added;
    }
  }
  world_.emit({event::VfCountChanged{*function, count}});
  return {};
}

void Host::set_vf_autoprobe(PciFunction& function, bool is_on) {
  function.attached_.with([&](PciFunction::Attached& now) { now.autoprobes_vfs = is_on; });
}

Status Host::configure_vf(const PciFunctionPtr& vf, const VfSettings& settings) {
  if (settings.vlan > 4095 || settings.qos > 7)
    return invalid("a VLAN is at most 4095, and its priority 7");
  if (settings.max_tx_rate != 0 && settings.min_tx_rate > settings.max_tx_rate)
    return invalid("the least rate is above the most");
  if ((settings.mac.value_or(Mac()).value >> 40 & 1) != 0) return invalid("not a unicast address");
  vf->attached_.with([&](PciFunction::Attached& now) { now.vf_settings = settings; });
  for (const PortNumber number : vf->spec().port_numbers()) {
    vf->change_port(number, [&](Port& port, Time now) {
      port.set_tx_limit(settings.max_tx_rate * 1'000'000ULL, now);
      return event::CapacitySet();
    });
    PortControl(vf, number).set_causes([&](LinkCauses& causes) {
      causes.vf_link_state = settings.link_state;
    });
  }
  world_.emit({event::VfConfigured{*vf}});
  return {};
}

void Host::apply_vf_identity(const PciFunctionPtr& vf) {
  const VfSettings given = vf->attached_.with(
      [](PciFunction::Attached& now) { return now.vf_settings_at_bind = now.vf_settings; });
  if (!given.mac && !given.port_guid) return;
  for (const PortNumber number : vf->spec().port_numbers()) {
    const PortIdentity identity = vf->port_identity(number);
    vf->change_port(number, [&](Port& port, Time) {
      port.mac = identity.mac;
      port.gids.set_identity(identity);
      return event::Unchanged();
    });
    PortControl(vf, number).set_causes([&](LinkCauses& causes) {
      causes.lacks_guid = identity.guid == Guid();
    });
  }
}

}  // namespace hcafs::hw
