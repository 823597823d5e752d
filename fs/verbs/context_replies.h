#pragma once

#include <string>

#include "hw/host/spec.h"

namespace hcafs::fs {

// The driver's part of the reply to GET_CONTEXT. It has only what the driver's provider needs.
std::string context_reply(const hw::DeviceSpec& spec);

// The same for a context of mlx5 that has a data path. `request` is the driver's part of the
// command.
std::string data_path_reply(const hw::DeviceSpec& spec, std::string_view request);

// The driver's part of the reply to QUERY_DEVICE. Most providers need none.
std::string device_reply(const hw::DeviceSpec& spec);

}  // namespace hcafs::fs
