#pragma once

#include <string>
#include <string_view>

namespace hcafs::mount {

// The form in which udevd passes on one of the kernel's uevents.
std::string as_from_udev(std::string_view uevent);

// The name of the network link that a uevent of either form is about, itself or through one of the
// link's queues. It is empty for any other uevent.
std::string_view link_in_uevent(std::string_view datagram);

}  // namespace hcafs::mount
