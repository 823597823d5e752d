#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "fs/abi/verbs.h"

namespace hcafs::fs {

// An IB_USER_VERBS_CMD_, which UVERBS_METHOD_INVOKE_WRITE carries inside the ioctl.
struct VerbsCommand {
  const hw::DevicePtr& device;
  VerbsClient& client;
  std::string input;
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

// Null for a command that is not simulated.
const VerbsRow* find_verbs_command(std::uint64_t number);

}  // namespace hcafs::fs
