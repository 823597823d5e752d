#pragma once

#include <vector>

#include "fs/control/command.h"
#include "hw/host/port.h"

// What DEVICE, PORT and PATH in a command stand for. Each takes a glob, and fails with ENOENT if
// nothing matches. In a cluster, each may name other hosts, as select_host.h says.

namespace hcafs::fs {

Result<std::vector<hw::AdapterPtr>> select_adapters(Context& context, const std::string& pattern);
Result<hw::AdapterPtr> select_adapter(Context& context, const std::string& pattern);
// This applies `with_own_hardware`. An adapter that has no RDMA device now also matches the name
// that it last had.
Result<std::vector<hw::AdapterPtr>> select_hardware(Context& context, const std::string& pattern);
// Replaces each bond and companion with the adapter that hosts it.
std::vector<hw::AdapterPtr> with_own_hardware(const std::vector<hw::AdapterPtr>& adapters);
// A DEVICE alone stands for all its ports, and a netdev's name stands for its port.
Result<std::vector<hw::Port*>> select_ports(Context& context, const std::string& pattern);
// The same, but a bond stands for its legs, which have the cables.
Result<std::vector<hw::Port*>> select_cables(Context& context, const std::string& pattern);
Result<std::vector<hw::NetdevPtr>> select_netdevs(Context& context, const std::string& pattern);
// These three take no glob after the host, and return an empty list if nothing has that name.
struct NamedAuxiliary {
  hw::AuxiliaryBus* bus;
  hw::AuxiliaryDevicePtr device;
};
std::vector<NamedAuxiliary> select_auxiliaries(Context& context, const std::string& name);
std::vector<hw::PciFunctionPtr> select_bridges(Context& context, const std::string& name);
std::vector<hw::NetdevPtr> select_children(Context& context, const std::string& name);

// A link in the last place is not followed.
Result<std::vector<DentryPtr>> select_dentries(Context& context, const std::string& pattern);

// For a command that takes one. The error reads "PATTERN matches 2 THINGS, and REASON".
template <typename T>
Result<T> only_match(const std::vector<T>& matches, std::string_view pattern,
                     std::string_view things,
                     std::string_view reason = "this command accepts only one") {
  if (matches.size() == 1) return matches.front();
  return invalid("{} matches {} {}, and {}", quoted_excerpt(pattern), matches.size(), things,
                 reason);
}

// ENODEV while the adapter has no RDMA device.
Result<hw::DevicePtr> device_of(const hw::Adapter& adapter);

// What `events` calls a file: its path from its RDMA device, if it is below one.
std::string event_subject(const Dentry& dentry);

}  // namespace hcafs::fs
