#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "fs/abi/client.h"
#include "hw/host/device.h"

namespace hcafs::fs {

class VerbsClient : public Client {
 public:
  // Gives it the descriptor from which it reads its context's asynchronous events.
  virtual Result<int> add_event_descriptor() = 0;
};

class DataPath;
class OpenContext;
class VerbsProgram;

// What a descriptor of a uverbs node stands for.
struct VerbsFile {
  // It is null if the device has gone.
  hw::DevicePtr device;
  // It is null unless a context with a data path is open on the descriptor.
  std::shared_ptr<OpenContext> context;
  // Without these two, a new context answers only queries.
  DataPath* data_path = nullptr;
  VerbsProgram* program = nullptr;
};

// One RDMA_VERBS_IOCTL, whose argument is `address`. It may park.
Status answer_verbs(const VerbsFile& file, VerbsClient& client, std::uint64_t address);

}  // namespace hcafs::fs
