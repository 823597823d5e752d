#pragma once

#include <optional>

#include "fs/dev/linked_stand_ins.h"
#include "fs/root/host_tree.h"
#include "hw/host/host.h"
#include "mount/supervisor/trapped_call.h"

namespace hcafs::mount {

// libibverbs opens nothing but a character device, which FUSE cannot serve, and providers map pages
// of it. This mounts /dev/zero on each /dev/infiniband/uverbsN that lacks it. Only for where a
// supervisor answers: /dev/zero alone would swallow commands, and clients would print zeros.
// While a fault is about to fail the next open, our own node is uncovered to take that open.
void place_stand_ins(hw::Host& host);

// A stand-in that is not mounted. Its name says which device it is for, wherever the descriptor is
// passed. Providers map pages of it, at large offsets.
Descriptor labelled_stand_in(std::uint32_t device_index);
// `link` is a descriptor's entry in /proc.
bool is_labelled_stand_in(std::string_view link);

// The device and the context that a verbs ioctl is on. The call is left to the kernel if the
// descriptor is neither a stand-in nor the file of a context. It may park.
Result<fs::VerbsFile> file_behind(fs::HostTree& tree, TrappedCall& call);

}  // namespace hcafs::mount
