#pragma once

#include <sys/socket.h>

#include <map>
#include <optional>
#include <set>
#include <string>

#include "hw/host/host.h"

namespace hcafs::mount {

// In the machine's own network the kernel does not know the simulated IP addresses, and hcafs must
// not add them there. So each has an alias in 127.0.0.0/8, which a socket really binds or connects
// to. Two daemons choose different aliases, so programs on two hosts can use the same port.
//
// Each address here is the bytes of a sockaddr_in or a sockaddr_in6.
class LoopbackAliases {
 public:
  explicit LoopbackAliases(hw::Host& host);

  // Each returns nullopt unless `address` belongs to a simulated interface, and to no real link in
  // the thread's network namespace.
  std::optional<std::string> to_bind(pid_t thread, std::string_view address);
  std::optional<std::string> to_connect(pid_t thread, std::string_view address);
  // `alias` is what a socket has been bound to, with the port that the kernel chose.
  void note_bound(std::string_view alias);

  [[nodiscard]] bool is_in_use() const { return !simulated_by_alias_.empty(); }
  // The simulated address behind an alias, or nullopt if `address` is no alias.
  [[nodiscard]] std::optional<std::string> simulated(std::string_view address) const;

 private:
  struct Simulated {
    hw::Gid ip;
    std::uint32_t ifindex = 0;
  };

  [[nodiscard]] std::optional<Simulated> find(pid_t thread, std::string_view address);
  std::uint32_t alias_of(const Simulated& address);

  hw::Host& host_;
  std::uint64_t salt_;
  // The index of the interface that has each address. It is nullopt after a change of the model.
  std::optional<std::map<hw::Gid, std::uint32_t>> owners_;
  std::map<std::uint32_t, Simulated> simulated_by_alias_;
  std::set<std::string, std::less<>> ever_bound_;
  hw::Subscription subscription_;
};

}  // namespace hcafs::mount
