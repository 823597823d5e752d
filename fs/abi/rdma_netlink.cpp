#include "fs/abi/rdma_netlink.h"

#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>

#include <optional>
#include <utility>

#include "fs/abi/nldev.h"

namespace hcafs::fs {
namespace {

using nldev::Messages;
using nldev::NetlinkQuery;

struct NetlinkRow {
  std::string_view name;
  unsigned command;
  Result<Messages> (*answer)(const NetlinkQuery&);
  bool is_for_owner = false;
};

constexpr NetlinkRow kNetlinkRows[] = {
    {"GET", RDMA_NLDEV_CMD_GET, nldev::get_devices},
    {"SET", RDMA_NLDEV_CMD_SET, nldev::set_device, true},
    {"PORT_GET", RDMA_NLDEV_CMD_PORT_GET, nldev::get_ports},
    {"SYS_GET", RDMA_NLDEV_CMD_SYS_GET, nldev::get_system},
    {"SYS_SET", RDMA_NLDEV_CMD_SYS_SET, nldev::set_system, true},
    {"GET_CHARDEV", RDMA_NLDEV_CMD_GET_CHARDEV, nldev::get_char_device},
    {"STAT_GET", RDMA_NLDEV_CMD_STAT_GET, nldev::get_statistics},
    {"STAT_GET_STATUS", RDMA_NLDEV_CMD_STAT_GET_STATUS, nldev::get_counter_status},
    {"STAT_SET", RDMA_NLDEV_CMD_STAT_SET, nldev::set_statistics, true},
    {"RES_GET", RDMA_NLDEV_CMD_RES_GET, nldev::get_resource_summary},
    {"RES_QP_GET", RDMA_NLDEV_CMD_RES_QP_GET, nldev::get_qps},
    {"RES_CQ_GET", RDMA_NLDEV_CMD_RES_CQ_GET, nldev::get_cqs},
    {"RES_PD_GET", RDMA_NLDEV_CMD_RES_PD_GET, nldev::get_pds},
    {"RES_SRQ_GET", RDMA_NLDEV_CMD_RES_SRQ_GET, nldev::get_srqs},
    {"RES_MR_GET", RDMA_NLDEV_CMD_RES_MR_GET, nldev::get_mrs},
    {"RES_CM_ID_GET", RDMA_NLDEV_CMD_RES_CM_ID_GET, nldev::get_cm_ids},
    {"RES_CTX_GET", RDMA_NLDEV_CMD_RES_CTX_GET, nldev::get_contexts},
    {"RES_QP_GET_RAW", RDMA_NLDEV_CMD_RES_QP_GET_RAW, nldev::get_raw_qps, true},
    {"RES_CQ_GET_RAW", RDMA_NLDEV_CMD_RES_CQ_GET_RAW, nldev::get_raw_cqs, true},
    {"RES_MR_GET_RAW", RDMA_NLDEV_CMD_RES_MR_GET_RAW, nldev::get_no_resources, true},
};

Result<Messages> answer_request(const NetlinkQuery& query, const NetlinkSender& sender) {
  const auto* row =
      std::find_if(std::begin(kNetlinkRows), std::end(kNetlinkRows), [&](const NetlinkRow& each) {
        return query.request.type == RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, each.command);
      });
  const auto device = nldev::device_asked_for(query);
  const ComponentSubject subject(device ? *device : nullptr, "", query.host.spec().name);
  Gate& gate = query.host.world().gate;
  if (row == std::end(kNetlinkRows))
    return gate.refuse(query.call,
                       {"netlink", subject, fmt::format("type={:#x}", query.request.type)},
                       {EOPNOTSUPP, "not simulated"});
  const Request request{"netlink", subject, row->name};
  if (row->is_for_owner && !sender.has_net_admin())
    return gate.refuse(query.call, request, {EPERM, "only the owner may"});
  // Listing the devices and their nodes reaches no driver, and every client starts with it.
  const bool reaches_driver = device && row->command != RDMA_NLDEV_CMD_GET_CHARDEV;
  return gate.pass(query.call, request,
                   reaches_driver ? std::optional(Access::kNetlink) : std::nullopt,
                   [&](const Fault*) { return row->answer(query); });
}

// How far a call has come through the messages of its datagram.
struct NetlinkProgress {
  std::size_t answered_bytes = 0;
  std::vector<std::string> replies;
};

}  // namespace

Result<std::vector<std::string>> answer_netlink(Call& call, hw::Host& host,
                                                const NetlinkSender& sender,
                                                std::string_view datagram) {
  auto& progress = call.memory<NetlinkProgress>();
  std::string_view rest = datagram.substr(progress.answered_bytes);
  while (const auto request = NetlinkRequest::take(rest)) {
    if ((request->flags & NLM_F_REQUEST) == 0) continue;
    const Result<Messages> messages = answer_request(
        {host, *request, call, sender.in_container, sender.process, sender.has_net_admin}, sender);
    if (messages.is_parked()) return messages.error();
    for (std::string& each : request->reply(messages, sender.port_id))
      progress.replies.push_back(std::move(each));
    progress.answered_bytes = datagram.size() - rest.size();
    // As in rdma_nl_rcv_skb, what follows a dump is dropped.
    if (request->is_dump()) break;
  }
  return std::exchange(progress, {}).replies;
}

}  // namespace hcafs::fs
