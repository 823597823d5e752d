#pragma once

#include <sys/types.h>

#include <functional>
#include <span>
#include <vector>

#include "hw/os/descriptor.h"

namespace hcafs::mount {

// Without root, entering a network namespace takes its user namespace too. A process with threads
// cannot enter a user namespace, and no process can leave one. So a short-lived child, which shares
// the caller's descriptor table, goes there and opens what the caller needs.

// Runs `open` in such a child. It stores the numbers of the descriptors that it opens, and returns
// false with errno set if it fails. If the caller has threads, it may make only system calls.
Result<std::vector<Descriptor>> open_in_child(std::string_view what, std::size_t count,
                                              const std::function<bool(std::span<int>)>& open);

// Moves the calling process into a network namespace. If it lacks the privilege, it first enters
// `users`. It makes only system calls, and returns false with errno set if it fails.
bool enter_network(const Descriptor& network, const Descriptor& users);

struct SocketKind {
  int domain;
  int type;
  int protocol = 0;
};

// Makes sockets in the thread's network namespace.
Result<std::vector<Descriptor>> sockets_beside(pid_t thread, const std::vector<SocketKind>& kinds);

// The entries that SIOCGIFCONF gives in the thread's network namespace.
TextResult interfaces_beside(pid_t thread);

// The name of the kernel's link with that index, in the socket's network namespace. It is empty if
// there is no such link.
std::string link_name(const Descriptor& socket, std::uint32_t index);

}  // namespace hcafs::mount
