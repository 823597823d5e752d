#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "hw/sim/call.h"
#include "hw/util/result.h"

namespace hcafs::fs {

// The program that has made a system call. Nothing in its memory can be trusted.
class Client {
 public:
  Client() = default;
  virtual ~Client() = default;
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;

  // Reads all `size` bytes, or fails with EFAULT. A read may park, so read before changing
  // anything.
  virtual Result<std::string> read(std::uint64_t address, std::size_t size) = 0;
  virtual Status write(std::uint64_t address, std::string_view bytes) = 0;
  // Whether it is the mount's owner, with the capability that Linux would ask for.
  [[nodiscard]] virtual bool is_capable(int capability) const = 0;

  // The system call that the program is making.
  Call call;
};

}  // namespace hcafs::fs
