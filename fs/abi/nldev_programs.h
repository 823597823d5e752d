#pragma once

#include "fs/abi/nldev.h"

namespace hcafs::fs::nldev {

// An entry of the kernel's resource tracker.
struct Tracked {
  U64 id;
  // Only a queue pair and an rdma_cm id have one.
  std::optional<hw::PortNumber> port;
  NetlinkAttributes attributes;
};

using TrackedList = std::vector<Tracked>;

// Each adds the objects of one kind that verbs programs have made. As in Linux, it leaves out those
// of the processes that the asker cannot see.
void add_program_qps(TrackedList& list, const NetlinkQuery& query, hw::Device& device);
void add_program_cqs(TrackedList& list, const NetlinkQuery& query, hw::Device& device);
void add_program_pds(TrackedList& list, const NetlinkQuery& query, hw::Device& device);
void add_program_srqs(TrackedList& list, const NetlinkQuery& query, hw::Device& device);
void add_program_mrs(TrackedList& list, const NetlinkQuery& query, hw::Device& device);
void add_program_contexts(TrackedList& list, const NetlinkQuery& query, hw::Device& device);
void add_program_cm_ids(TrackedList& list, const NetlinkQuery& query, hw::Device& device);

// The RDMA_NLDEV_ATTR_RES_QP of an SRQ. `qpns` is sorted.
Result<NetlinkAttributes> qp_ranges(const std::vector<U32>& qpns);

}  // namespace hcafs::fs::nldev
