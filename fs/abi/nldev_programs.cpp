#include "fs/abi/nldev_programs.h"

#include <rdma/rdma_netlink.h>
#include <sys/socket.h>
#include <unistd.h>

#include "hw/os/process.h"

namespace hcafs::fs::nldev {
namespace {

// Calls `describe(attributes, number, object)` for each object that the asker can see. That
// returns the object's port, if it has one.
template <typename T, typename Describe>
void add_each(TrackedList& list, const NetlinkQuery& query, hw::Device& device, Describe describe) {
  const std::map<U32, T> objects = device.programs()->all<T>();
  if (objects.empty()) return;
  const U64 askers = namespace_of(query.process, "pid");
  const bool sees_all = askers == namespace_of(getpid(), "pid");
  for (const auto& [number, object] : objects) {
    if (!sees_all && object.owner.pid_namespace != askers) continue;
    Tracked& entry = list.emplace_back(Tracked{number});
    describe(entry, object);
    entry.attributes.template number<U32>(
        RDMA_NLDEV_ATTR_RES_PID,
        static_cast<U32>(sees_all ? object.owner.process : object.owner.own_id));
  }
}

U32 id_of(const Tracked& entry) { return static_cast<U32>(entry.id); }

}  // namespace

void add_program_qps(TrackedList& list, const NetlinkQuery& query, hw::Device& device) {
  add_each<hw::ProgramQp>(list, query, device, [](Tracked& entry, const hw::ProgramQp& qp) {
    NetlinkAttributes& attributes = entry.attributes;
    if (qp.attributes.port != 0)
      attributes.number<U32>(RDMA_NLDEV_ATTR_PORT_INDEX, entry.port.emplace(qp.attributes.port));
    attributes.number<U32>(RDMA_NLDEV_ATTR_RES_LQPN, qp.qpn);
    if (qp.service != hw::Service::kUd) {
      attributes.number<U32>(RDMA_NLDEV_ATTR_RES_RQPN, qp.attributes.remote_qpn)
          .number<U32>(RDMA_NLDEV_ATTR_RES_RQ_PSN, qp.attributes.receive_psn)
          .number<U8>(RDMA_NLDEV_ATTR_RES_PATH_MIG_STATE, 0);
    }
    attributes.number<U32>(RDMA_NLDEV_ATTR_RES_SQ_PSN, qp.attributes.send_psn)
        .number<U8>(RDMA_NLDEV_ATTR_RES_TYPE, static_cast<U8>(qp.service))
        .number<U8>(RDMA_NLDEV_ATTR_RES_STATE, static_cast<U8>(qp.stage));
    if (qp.pdn != 0) attributes.number<U32>(RDMA_NLDEV_ATTR_RES_PDN, qp.pdn);
  });
}

void add_program_cqs(TrackedList& list, const NetlinkQuery& query, hw::Device& device) {
  std::map<U32, U64> users;
  for (const auto& [qpn, qp] : device.programs()->all<hw::ProgramQp>()) {
    ++users[qp.send_cq];
    ++users[qp.receive_cq];
  }
  for (const auto& [srqn, srq] : device.programs()->all<hw::ProgramSrq>())
    ++users[srq.cqn.value_or(0)];
  add_each<hw::ProgramCq>(list, query, device, [&](Tracked& entry, const hw::ProgramCq& cq) {
    entry.attributes.number<U32>(RDMA_NLDEV_ATTR_RES_CQE, cq.ring.entries - 1)
        .number<U64>(RDMA_NLDEV_ATTR_RES_USECNT, users[cq.cqn])
        .number<U8>(RDMA_NLDEV_ATTR_DEV_DIM, 0)
        .number<U32>(RDMA_NLDEV_ATTR_RES_CQN, cq.cqn)
        .number<U32>(RDMA_NLDEV_ATTR_RES_CTXN, cq.owner.context);
  });
}

void add_program_pds(TrackedList& list, const NetlinkQuery& query, hw::Device& device) {
  std::map<U32, U64> users;
  const auto count = [&](const auto& objects) {
    for (const auto& [number, object] : objects) ++users[object.pdn];
  };
  count(device.programs()->all<hw::ProgramQp>());
  count(device.programs()->all<hw::ProgramSrq>());
  count(device.programs()->all<hw::ProgramMr>());
  add_each<hw::ProgramPd>(list, query, device, [&](Tracked& entry, const hw::ProgramPd& pd) {
    entry.attributes.number<U64>(RDMA_NLDEV_ATTR_RES_USECNT, users[id_of(entry)])
        .number<U32>(RDMA_NLDEV_ATTR_RES_PDN, id_of(entry))
        .number<U32>(RDMA_NLDEV_ATTR_RES_CTXN, pd.owner.context);
  });
}

void add_program_srqs(TrackedList& list, const NetlinkQuery& query, hw::Device& device) {
  std::map<U32, std::vector<U32>> users;
  for (const auto& [qpn, qp] : device.programs()->all<hw::ProgramQp>()) {
    if (qp.srqn) users[*qp.srqn].push_back(qpn);
  }
  add_each<hw::ProgramSrq>(list, query, device, [&](Tracked& entry, const hw::ProgramSrq& srq) {
    entry.attributes.number<U32>(RDMA_NLDEV_ATTR_RES_SRQN, srq.srqn)
        .number<U8>(RDMA_NLDEV_ATTR_RES_TYPE, srq.cqn ? 1 : 0)
        .number<U32>(RDMA_NLDEV_ATTR_RES_PDN, srq.pdn);
    if (srq.cqn) entry.attributes.number<U32>(RDMA_NLDEV_ATTR_RES_CQN, *srq.cqn);
    if (const auto ranges = qp_ranges(users[srq.srqn]))
      entry.attributes.nested(RDMA_NLDEV_ATTR_RES_QP, *ranges);
  });
}

void add_program_mrs(TrackedList& list, const NetlinkQuery& query, hw::Device& device) {
  const bool shows_keys = device.programs()->count<hw::ProgramMr>() > 0 && query.has_net_admin();
  add_each<hw::ProgramMr>(list, query, device, [&](Tracked& entry, const hw::ProgramMr& mr) {
    if (shows_keys)
      entry.attributes.number<U32>(RDMA_NLDEV_ATTR_RES_RKEY, mr.key)
          .number<U32>(RDMA_NLDEV_ATTR_RES_LKEY, mr.key);
    entry.attributes.number<U64>(RDMA_NLDEV_ATTR_RES_MRLEN, mr.length)
        .number<U32>(RDMA_NLDEV_ATTR_RES_MRN, id_of(entry))
        .number<U32>(RDMA_NLDEV_ATTR_RES_PDN, mr.pdn);
  });
}

void add_program_contexts(TrackedList& list, const NetlinkQuery& query, hw::Device& device) {
  add_each<hw::ProgramContext>(list, query, device, [](Tracked& entry, const hw::ProgramContext&) {
    entry.attributes.number<U32>(RDMA_NLDEV_ATTR_RES_CTXN, id_of(entry));
  });
}

void add_program_cm_ids(TrackedList& list, const NetlinkQuery& query, hw::Device& device) {
  add_each<hw::ProgramCmId>(list, query, device, [](Tracked& entry, const hw::ProgramCmId& id) {
    NetlinkAttributes& attributes = entry.attributes;
    if (id.port != 0)
      attributes.number<U32>(RDMA_NLDEV_ATTR_PORT_INDEX, entry.port.emplace(id.port));
    if (id.qpn != 0)
      attributes.number<U32>(RDMA_NLDEV_ATTR_RES_LQPN, id.qpn)
          .number<U8>(RDMA_NLDEV_ATTR_RES_TYPE, static_cast<U8>(id.service));
    attributes.number<U32>(RDMA_NLDEV_ATTR_RES_PS, id.port_space)
        .number<U8>(RDMA_NLDEV_ATTR_RES_STATE, id.state);
    for (const auto& [type, address] : {std::pair(RDMA_NLDEV_ATTR_RES_SRC_ADDR, id.source),
                                        {RDMA_NLDEV_ATTR_RES_DST_ADDR, id.destination}}) {
      if (!address.empty())
        attributes.bytes(type,
                         address + std::string(sizeof(sockaddr_storage) - address.size(), '\0'));
    }
    attributes.number<U32>(RDMA_NLDEV_ATTR_RES_CM_IDN, id_of(entry));
  });
}

// As fill_res_srq_qps, which gives consecutive QPNs as one range.
Result<NetlinkAttributes> qp_ranges(const std::vector<U32>& qpns) {
  std::vector<std::pair<U32, U32>> ranges;
  for (const U32 qpn : qpns) {
    if (ranges.empty() || ranges.back().second + 1 != qpn) ranges.emplace_back(qpn, qpn);
    ranges.back().second = qpn;
  }
  NetlinkAttributes table;
  for (const auto& [first, last] : ranges) {
    NetlinkAttributes entry;
    entry.number<U32>(first == last ? RDMA_NLDEV_ATTR_RES_LQPN : RDMA_NLDEV_ATTR_MIN_RANGE, first);
    if (first != last) entry.number<U32>(RDMA_NLDEV_ATTR_MAX_RANGE, last);
    table.nested(RDMA_NLDEV_ATTR_RES_QP_ENTRY, entry);
  }
  if (table.encoded().size() > NetlinkAttributes::kMostNestedBytes)
    return failure(EMSGSIZE, "too many queue pairs use the SRQ");
  return table;
}

}  // namespace hcafs::fs::nldev
