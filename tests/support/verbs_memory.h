#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "fs/verbs/verbs.h"

namespace hcafs::test {

// A client whose whole memory is one string.
class VerbsMemory : public fs::VerbsClient {
 public:
  Result<std::string> read(std::uint64_t address, std::size_t size) override {
    TRY(check(address, size));
    return bytes.substr(address, size);
  }
  Status write(std::uint64_t address, std::string_view written) override {
    TRY(check(address, written.size()));
    bytes.replace(address, written.size(), written);
    return {};
  }
  [[nodiscard]] bool is_capable(int /*capability*/) const override { return true; }
  Result<int> add_event_descriptor() override { return 3; }

  std::string bytes;

 private:
  [[nodiscard]] Status check(std::uint64_t address, std::size_t size) const {
    return address <= bytes.size() && size <= bytes.size() - address ? Status() : Error{EFAULT, {}};
  }
};

}  // namespace hcafs::test
