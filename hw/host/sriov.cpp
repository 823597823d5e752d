#include "hw/host/sriov.h"

#include "hw/host/adapter.h"
#include "hw/host/host.h"
#include "hw/host/pci_function.h"

namespace hcafs::hw {

Sriov::Sriov(PciFunction& physical)
    : physical_(physical), autoprobes_(physical.spec().sriov_drivers_autoprobe) {}

bool Sriov::is_supported() const {
  const AdapterPtr adapter = physical_.adapter();
  return adapter && physical_.spec().total_vfs > 0 && adapter->spec().variant("vf");
}

std::uint32_t Sriov::offset() const {
  // The physical functions come first, and then the virtual functions of each in turn.
  const std::uint32_t index = physical_.address().function();
  return std::max(physical_.adapter()->spec().functions, index + 1) +
         index * physical_.spec().total_vfs - index;
}

std::uint16_t Sriov::vf_device_id() const {
  return physical_.adapter()->spec().variant("vf")->pci.value().device;
}

PciFunctionPtr Sriov::vf(std::size_t index) const {
  return index < vfs_.size() ? vfs_[index].lock() : nullptr;
}

std::vector<PciFunctionPtr> Sriov::vfs() const { return {vfs_.begin(), vfs_.end()}; }

void Sriov::remove_vfs() {
  const std::vector<PciFunctionPtr> removed = vfs();
  vfs_.clear();
  for (const PciFunctionPtr& vf : removed) physical_.host().chassis().unplug(vf->adapter());
}

// The checks are in the order of the kernel's sriov_numvfs_store.
Status Sriov::check_count(std::uint32_t count) const {
  const AdapterPtr adapter = physical_.adapter();
  if (count > physical_.spec().total_vfs)
    return failure(
        ERANGE, "{} has at most {} virtual functions{}", physical_.label(),
        physical_.spec().total_vfs,
        physical_.is_virtual() ? "" : ": total_vfs, under pci in a topology, sets that limit");
  if (count == vfs_.size()) return {};
  if (!physical_.is_bound()) return failure(ENOENT, "no driver that supports SR-IOV is bound");
  if (!is_supported())
    return failure(ENOENT,
                   "the topology of {} turns the variant vf off, or has sriov_totalvfs among its "
                   "pci files: remove that to get virtual functions",
                   physical_.label());
  if (count > 0 && !vfs_.empty())
    return failure(EBUSY, "{} virtual functions exist: write 0 first", vfs_.size());
  if (adapter->resets().has_crashed())
    return failure(EIO, "the firmware of {} has crashed", physical_.label());
  if (count > 0) TRY(adapter->resets().check(ResetKind::kPfr));
  return physical_.host().chassis().check_room(*adapter->spec().variant("vf"), count);
}

Status Sriov::set_count(std::uint32_t count) {
  TRY(check_count(count));
  if (count == vfs_.size()) return {};
  const auto former_count = static_cast<std::uint32_t>(vfs_.size());
  remove_vfs();
  for (std::uint32_t index = 0; index < count; ++index) {
    const Result<AdapterPtr> added =
        physical_.host().chassis().plug_vf(physical_.shared_from_this(), index);
    if (!added) {
      remove_vfs();
      return added.error();
    }
    vfs_.push_back((*added)->function());
  }
  physical_.host().emit({event::VfCountChanged{*physical_.adapter(), count, former_count}});
  return {};
}

void Sriov::set_autoprobe(bool is_on) {
  autoprobes_ = is_on;
  physical_.host().emit({event::FunctionConfigured{physical_}});
}

}  // namespace hcafs::hw
