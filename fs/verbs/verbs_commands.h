#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "fs/verbs/verbs.h"

namespace hcafs::fs {

// An IB_USER_VERBS_CMD_, which UVERBS_METHOD_INVOKE_WRITE carries inside the ioctl.
struct VerbsCommand {
  const VerbsFile& file;
  const hw::DevicePtr& device;
  VerbsClient& client;
  std::string input;
  std::string driver_input;
  std::size_t room = 0;
};

// The part that all drivers share, and the driver's own.
struct VerbsReply {
  std::string core;
  std::string driver;
};

struct VerbsRow {
  std::string_view name;
  std::uint32_t number;
  std::size_t least_room;
  Result<VerbsReply> (*answer)(const VerbsCommand&);
};

// struct ib_uverbs_query_port_resp_ex, which only UVERBS_METHOD_QUERY_PORT returns.
TextResult extended_port_attributes(const hw::DevicePort& port);

// Whether GET_CONTEXT asks for DEVX, which would let the program talk to the firmware.
bool asks_for_devx(const hw::Device& device, std::string_view driver_input);

// The commands that every driver answers. Returns null for any other.
const VerbsRow* find_verbs_command(std::uint64_t number);

}  // namespace hcafs::fs
