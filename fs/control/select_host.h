#pragma once

#include "fs/control/command.h"

namespace hcafs::fs {

// In a cluster, a name in a command may start with hosts and a colon, as in gpu0[12]:mlx5_0/1.
// A host's name alone stands for all its devices.

// The hosts that a pattern may name, and what it names on each of them.
struct HostPart {
  // Empty if the pattern names no host.
  std::vector<std::size_t> hosts;
  std::string rest;
  // Whether the pattern should be tried on those hosts before the command's own host.
  bool comes_first = false;
};

// Puts the name of a simulated device in the place of its lid:N or its description.
TextResult with_device_name(Context& context, const std::string& pattern);

// `has_failed` says that the pattern has been tried on the command's own host, in vain.
Result<HostPart> host_part_of(Context& context, const std::string& pattern, bool has_failed);

// Calls `select(target, pattern)` for each host that the pattern names, and joins the results. A
// host on which nothing matches is left out, unless that is so on all of them.
template <typename Select>
auto select_on_hosts(Context& context, const std::string& given, Select select)
    -> decltype(select(context, given)) {
  using Selected = decltype(select(context, given));
  const std::string pattern = TRY(with_device_name(context, given));
  HostPart part = TRY(host_part_of(context, pattern, false));
  if (!part.comes_first) {
    Selected own = select(context, pattern);
    if (own || own.code() != ENOENT) return own;
    part = TRY(host_part_of(context, pattern, true));
    if (part.hosts.empty()) return own;
  }
  std::remove_cvref_t<decltype(*std::declval<Selected>())> all;
  std::optional<Error> first_error;
  for (const std::size_t index : part.hosts) {
    const Selected found = select(*TRY(context.hosts.target(index)), part.rest);
    if (found) {
      all.insert(all.end(), found->begin(), found->end());
      continue;
    }
    if (!first_error || found.code() != ENOENT)
      first_error = found.error().at(context.hosts.cluster()->names()[index]);
    if (found.code() != ENOENT) return *first_error;
  }
  if (!all.empty()) return all;
  // A glob of PCI addresses has a colon too.
  Selected own = select(context, pattern);
  return own ? std::move(own) : Selected(first_error.value());
}

// The host that the option node= names, or else the command's own.
Result<const CommandTarget*> select_host(Context& context, const std::optional<std::string>& node);

hw::Host& host_of(Context& context, const Dentry& dentry);

}  // namespace hcafs::fs
