#include "mount/network/switchboard.h"

#include <linux/rtnetlink.h>

#include "mount/network/link_requests.h"

namespace hcafs::mount {

using fs::NetlinkAttributes;

void Switchboard::adopt(const std::string& far_end) const {
  forbid_own_addresses(socket_, link_request(0).text(IFLA_IFNAME, far_end));
}

Status Switchboard::set_carrier(const std::string& far_end, bool is_on) const {
  return tell_kernel(socket_, RTM_SETLINK, link_request(0, is_on).text(IFLA_IFNAME, far_end));
}

Result<std::uint32_t> Switchboard::bridge_of(const std::string& segment) {
  // The kernel counts the far ends from 2, so it never gets this far.
  constexpr std::uint32_t kFirstIndex = 1 << 30;
  if (const auto found = bridges_.find(segment); found != bridges_.end()) return found->second;
  const auto index = static_cast<std::uint32_t>(kFirstIndex + bridges_.size());
  const NetlinkAttributes kind =
      NetlinkAttributes()
          .text(IFLA_INFO_KIND, "bridge")
          .nested(IFLA_INFO_DATA,
                  NetlinkAttributes().number<std::uint8_t>(IFLA_BR_MCAST_SNOOPING, 0));
  TRY(tell_kernel(socket_, RTM_NEWLINK, link_request(index).nested(IFLA_LINKINFO, kind),
                  NLM_F_CREATE | NLM_F_EXCL)
          .at("cannot make a bridge"));
  forbid_own_addresses(socket_, link_request(index));
  TRY(tell_kernel(socket_, RTM_SETLINK, link_request(index, true)));
  return bridges_[segment] = index;
}

Status Switchboard::join(const std::string& far_end, const hw::Segment& segment) {
  const std::uint32_t bridge = segment.name.empty() ? 0 : TRY(bridge_of(segment.name));
  Status joined = tell_kernel(
      socket_, RTM_SETLINK,
      link_request(0).text(IFLA_IFNAME, far_end).number<std::uint32_t>(IFLA_MASTER, bridge));
  if (joined.code() == EXFULL)
    return failure(EXFULL,
                   "its network has 1,023 interfaces already, which is all that a bridge takes");
  if (!joined || bridge == 0) return joined;
  // The isolated ports of a bridge reach only the ports that are not isolated.
  const NetlinkAttributes isolation = NetlinkAttributes().nested(
      IFLA_INFO_SLAVE_DATA,
      NetlinkAttributes().number<std::uint8_t>(IFLA_BRPORT_ISOLATED, segment.is_limited ? 1 : 0));
  return tell_kernel(socket_, RTM_NEWLINK,
                     link_request(0).text(IFLA_IFNAME, far_end).nested(IFLA_LINKINFO, isolation));
}

}  // namespace hcafs::mount
