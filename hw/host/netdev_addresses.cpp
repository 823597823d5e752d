#include "hw/host/netdev_addresses.h"

#include <linux/if_addr.h>

#include <algorithm>
#include <set>

#include "hw/host/host.h"
#include "hw/host/netdev.h"

namespace hcafs::hw {
namespace {

bool is_secondary(const Address& address) {
  return is_ipv4(address.ip) && (address.flags & IFA_F_SECONDARY) != 0;
}

}  // namespace

Gid NetdevAddresses::link_local() const {
  const Port& port = netdev_.port();
  // Both forms flip the universal/local bit.
  return make_gid(kLinkLocalPrefix, netdev_.is_ipoib()
                                        ? Guid{port.identity().guid.value | 2ULL << 56}
                                        : port.mac().eui64());
}

// addrconf_notify makes the address once the link is first ready. The leg of a bond has none.
std::optional<Gid> NetdevAddresses::present_link_local() const {
  const bool has_it = netdev_.spec().default_gid && !is_up_as_leg_ && netdev_.is_up() &&
                      netdev_.carrier().ups > 0 && !has_lost_link_local_;
  return has_it ? std::optional(link_local()) : std::nullopt;
}

void NetdevAddresses::start() {
  is_up_as_leg_ = netdev_.adapter()->is_leg();
  announced_ = present_link_local();
  watch_lifetimes();
}

void NetdevAddresses::follow_link() {
  if (!netdev_.is_up()) has_lost_link_local_ = false;
  is_up_as_leg_ = netdev_.adapter()->is_leg() || (is_up_as_leg_ && netdev_.is_up());
  const std::optional<Gid> present = present_link_local();
  const std::optional<Gid> former = std::exchange(announced_, present);
  if (former == present) return;
  if (former) netdev_.host().emit({event::LinkLocalChanged{netdev_, *former, false}});
  if (present) netdev_.host().emit({event::LinkLocalChanged{netdev_, *present, true}});
}

std::vector<Address> NetdevAddresses::all() const {
  std::vector<Address> own = netdev_.address_table().addresses();
  const Gid local = link_local();
  std::erase_if(
      own, [&](const Address& address) { return !address.netdev.empty() || address.ip == local; });
  std::set<std::uint64_t> subnets;
  for (Address& address : own) {
    if (!is_ipv4(address.ip)) continue;
    address.flags &= ~unsigned{IFA_F_SECONDARY};
    if (!subnets.insert(address.subnet_key()).second) address.flags |= IFA_F_SECONDARY;
  }
  // IPv6 addresses are listed from the newest to the oldest.
  std::reverse(std::stable_partition(own.begin(), own.end(),
                                     [](const Address& each) { return is_ipv4(each.ip); }),
               own.end());
  // Primary addresses come first, and among them those of the narrowest scope.
  const auto rank = [](const Address& address) {
    return is_secondary(address) ? 1 : -address.scope;
  };
  std::stable_sort(own.begin(), own.end(), [&](const Address& one, const Address& other) {
    return rank(one) < rank(other);
  });
  if (const std::optional<Gid> present = present_link_local()) own.push_back({.ip = *present});
  return own;
}

Status NetdevAddresses::add(const Address& address) {
  const std::vector<Address> own = all();
  AddressChange change{.address = address};
  for (const Address& other : own) {
    if (other.clashes_with(address))
      return failure(EEXIST, "{} has that address already", netdev_.name());
    if (!other.shares_subnet(address)) continue;
    if (other.scope != address.scope) return invalid("the subnet has another scope");
    change.address.flags |= IFA_F_SECONDARY;
  }
  if (own.size() + 1 >= kMaxAddresses)
    return failure(ENOMEM, "a port has at most {} addresses", kMaxAddresses);
  TRY(change.check(netdev_.address_table()).at(netdev_.port().label()));
  if (address.ip == link_local() && std::exchange(has_lost_link_local_, false)) {
    announced_ = present_link_local();
    if (announced_) netdev_.emit(event::AddressAdded{{.ip = address.ip}, std::nullopt});
    return {};
  }
  netdev_.change_addresses(change);
  watch_lifetimes();
  return {};
}

Status NetdevAddresses::replace(const Address& address) {
  for (Address& own : all()) {
    if (!own.clashes_with(address)) continue;
    own.valid_until = address.valid_until;
    own.preferred_until = address.preferred_until;
    own.metric = address.metric;
    if (!is_ipv4(own.ip)) own.flags = address.flags;
    netdev_.change_addresses({AddressChange::Verb::kReplace, own});
    watch_lifetimes();
    return {};
  }
  return add(address);
}

void NetdevAddresses::remove(const Address& address) {
  if (address.ip == link_local()) {
    // The default GID stays, since it does not depend on the link-local address.
    has_lost_link_local_ = true;
    announced_.reset();
    return netdev_.emit(event::AddressesRemoved{{address}, 0, address.ip});
  }
  if (!is_secondary(address)) {
    for (const Address& other : all()) {
      if (is_secondary(other) && other.shares_subnet(address)) remove(other);
    }
  }
  netdev_.change_addresses({AddressChange::Verb::kDeleteOne, address});
}

void NetdevAddresses::watch_lifetimes() {
  std::optional<Time> next;
  for (const Address& address : netdev_.address_table().addresses()) {
    if (address.valid_until && address.ip != link_local())
      next = std::min(next.value_or(Time::max()), *address.valid_until);
  }
  expiry_ = next ? Agenda::make_ticket() : nullptr;
  World& world = netdev_.host().world();
  if (next)
    world.agenda.add({.due = std::max(*next, world.clock.now()),
                      .run = [this] { remove_expired(); },
                      .ticket = expiry_});
}

void NetdevAddresses::remove_expired() {
  if (netdev_.is_gone()) return;
  const Time now = netdev_.host().world().clock.now();
  const auto has_expired = [&](const Address& address) {
    return address.valid_until.value_or(Time::max()) <= now;
  };
  // One removal may take other addresses along, so the list is made again each time.
  for (std::vector<Address> own = all();; own = all()) {
    const auto expired = std::find_if(own.begin(), own.end(), has_expired);
    if (expired == own.end()) break;
    remove(*expired);
  }
  watch_lifetimes();
}

}  // namespace hcafs::hw
