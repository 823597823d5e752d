#include "fs/net/link_answer.h"

#include <linux/netlink.h>

namespace hcafs::fs {

LinkAnswer extend_dump(
    Call& call, hw::Host& host, const DumpKind& kind, const NetlinkRequest& request,
    const NetlinkSender& sender,
    const std::function<std::vector<NetlinkAttributes>(const hw::NetdevPtr&)>& describe) {
  LinkAnswer answer{.is_for_kernel = true};
  const ComponentSubject nobody(nullptr, "", host.spec().name);
  static_cast<void>(host.world().gate.pass(
      call, {kind.operation, nobody, kind.name}, std::nullopt, [&](const Fault*) {
        for (const hw::NetdevPtr& netdev : host.inventory().netdevs()) {
          for (const NetlinkAttributes& body : describe(netdev))
            add_to_datagrams(answer.replies,
                             netlink_message(kind.reply_type, NLM_F_MULTI, body.encoded(),
                                             request.sequence, sender.port_id));
        }
        return Status();
      }));
  return answer;
}

}  // namespace hcafs::fs
