#pragma once

#include "fs/verbs/connection_manager.h"

namespace hcafs::fs {

// A command that librdmacm writes to its channel, apart from GET_EVENT.
struct CmRequest {
  ConnectionManager& manager;
  CmChannel& channel;
  std::string_view input;
  // For SET_OPTION, the bytes that the command points to.
  std::string_view option;
};

// What goes into the program's memory.
struct CmReply {
  std::uint64_t address = 0;
  std::string bytes;
};

Result<CmReply> answer_cm_command(std::uint32_t command, const CmRequest& request);

}  // namespace hcafs::fs
