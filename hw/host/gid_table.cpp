#include "hw/host/gid_table.h"

#include <algorithm>
#include <set>
#include <utility>

namespace hcafs::hw {
namespace {

Gid first_gid(const PortSpec& spec, Transport transport, const PortIdentity& identity) {
  if (transport == Transport::kInfiniBand) return make_gid(spec.subnet_prefix, identity.guid);
  if (transport == Transport::kIwarp) return make_gid(identity.mac.value << 16, {});
  return make_gid(kLinkLocalPrefix, identity.mac.eui64());
}

int scan_order(const Address& address) {
  if (address.slot) return 0;
  return is_ipv4(address.ip) ? 1 : 2;
}

}  // namespace

GidTable::GidTable(PortSpecPtr spec, Transport transport, const PortIdentity& identity,
                   std::vector<Address> addresses)
    : spec_(std::move(spec)),
      transport_(transport),
      default_gid_(first_gid(*spec_, transport, identity)) {
  if (transport_ != Transport::kRoce) {
    addresses_ = std::move(addresses);
    return;
  }
  if (spec_->default_gid) static_cast<void>(add({.ip = default_gid_}));
  std::stable_sort(addresses.begin(), addresses.end(), [](const Address& a, const Address& b) {
    return scan_order(a) < scan_order(b);
  });
  for (const Address& address : addresses) static_cast<void>(add(address));
}

std::optional<GidEntry> GidTable::entry(std::uint32_t slot) const {
  if (transport_ == Transport::kRoce) {
    const auto found = entries_.find(slot);
    return found == entries_.end() ? std::nullopt : std::optional(found->second);
  }
  if (slot == 0) {
    return GidEntry{.gid = default_gid_,
                    .netdev = transport_ == Transport::kIwarp ? std::optional("") : std::nullopt};
  }
  if (transport_ != Transport::kInfiniBand) return std::nullopt;
  // Firmware reports an unused alias GUID as zero, and the driver puts the prefix before it.
  return GidEntry{.gid = make_gid(spec_->subnet_prefix, {})};
}

Status GidTable::check_takes_addresses() const {
  if (transport_ == Transport::kRoce || !spec_->netdev.empty()) return {};
  return failure(EOPNOTSUPP, "the port has neither a netdev nor RoCE, so it takes no address");
}

Result<std::vector<std::uint32_t>> GidTable::slots_for(const Address& address) const {
  if (transport_ != Transport::kRoce) {
    if (address.slot) return failure(EOPNOTSUPP, "only a RoCE port makes GIDs from addresses");
    return std::vector<std::uint32_t>();
  }
  const auto needed = static_cast<std::uint32_t>(spec_->roce_versions.size());
  // The first slots belong to the default GID, even while it is not there.
  const bool is_default = address.ip == default_gid_ && address.netdev.empty();
  std::vector<std::uint32_t> slots;
  for (std::uint32_t slot = address.slot.value_or(is_default ? 0 : needed); slots.size() < needed;
       ++slot) {
    if (slot >= spec_->gid_table) {
      if (address.slot)
        return invalid("slot {} is past the table's {} slots", slot, spec_->gid_table);
      return std::vector<std::uint32_t>();
    }
    if (!entries_.contains(slot)) {
      slots.push_back(slot);
    } else if (address.slot) {
      return failure(EBUSY, "slot {} is in use", slot);
    }
  }
  return slots;
}

Result<std::optional<std::uint32_t>> GidTable::add(const Address& address) {
  TRY(check_takes_addresses());
  const auto same = [&](const Address& other) { return other.clashes_with(address); };
  if (std::any_of(addresses_.begin(), addresses_.end(), same)) {
    const bool found_no_room =
        transport_ == Transport::kRoce &&
        std::none_of(entries_.begin(), entries_.end(),
                     [&](const auto& entry) { return entry.second.gid == address.ip; });
    if (address.ip == default_gid_ || found_no_room) return std::nullopt;
    return failure(EEXIST, "the port has {} already", to_ip_string(address.ip));
  }
  // An address that the port has with another prefix has its GIDs already.
  const bool has_gids = std::any_of(entries_.begin(), entries_.end(), [&](const auto& entry) {
    return entry.second.gid == address.ip && entry.second.netdev == address.netdev;
  });
  const auto slots = has_gids ? std::vector<std::uint32_t>() : TRY(slots_for(address));
  if (slots.empty() && addresses_.size() >= kMaxAddresses) return std::nullopt;
  for (std::size_t at = 0; at < slots.size(); ++at) {
    entries_[slots[at]] = {address.ip, spec_->roce_versions[at], address.netdev};
  }
  addresses_.push_back(address);
  return slots.empty() ? std::nullopt : std::optional(slots.front());
}

void GidTable::set_identity(const PortIdentity& identity) {
  const Gid former = std::exchange(default_gid_, first_gid(*spec_, transport_, identity));
  for (Address& address : addresses_) {
    if (address.ip == former) address.ip = default_gid_;
  }
  for (auto& [slot, entry] : entries_) {
    if (entry.gid == former) entry.gid = default_gid_;
  }
}

void GidTable::replace(const Address& address) {
  std::replace_if(
      addresses_.begin(), addresses_.end(),
      [&](const Address& other) { return other.clashes_with(address); }, address);
}

Result<std::vector<Address>> GidTable::remove(const std::function<bool(const Address&)>& is_meant) {
  TRY(check_takes_addresses());
  const auto first =
      std::stable_partition(addresses_.begin(), addresses_.end(), std::not_fn(is_meant));
  std::vector<Address> removed(first, addresses_.end());
  addresses_.erase(first, addresses_.end());
  // As in Linux, the GIDs go even if the port still has the address with another prefix.
  std::set<std::pair<Gid, std::optional<std::string>>> gone;
  for (const Address& address : removed) gone.emplace(address.ip, address.netdev);
  std::erase_if(entries_, [&](const auto& entry) {
    return gone.contains({entry.second.gid, entry.second.netdev});
  });
  return removed;
}

}  // namespace hcafs::hw
