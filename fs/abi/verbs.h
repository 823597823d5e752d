#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "hw/host/device.h"

namespace hcafs::fs {

// The program that has made a call. Nothing in its memory can be trusted.
class VerbsClient {
 public:
  VerbsClient() = default;
  virtual ~VerbsClient() = default;
  VerbsClient(const VerbsClient&) = delete;
  VerbsClient& operator=(const VerbsClient&) = delete;

  // All of it, or EFAULT.
  virtual Result<std::string> read(std::uint64_t address, std::size_t size) = 0;
  virtual Status write(std::uint64_t address, std::string_view bytes) = 0;
  // Gives it a descriptor for asynchronous events, of which none will come.
  virtual Result<int> add_event_descriptor() = 0;

  // The system call that it is in.
  Call call;
};

// One RDMA_VERBS_IOCTL, whose argument is `address`. It opens contexts and answers queries.
// It may park.
Status answer_verbs(const hw::DevicePtr& device, VerbsClient& client, std::uint64_t address);

}  // namespace hcafs::fs
