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

// One RDMA_VERBS_IOCTL, whose argument is `address`. It opens contexts and answers queries.
// It may park.
Status answer_verbs(const hw::DevicePtr& device, VerbsClient& client, std::uint64_t address);

}  // namespace hcafs::fs
