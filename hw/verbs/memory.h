#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "hw/queues/program_objects.h"
#include "hw/util/result.h"

namespace hcafs::hw::verbs {

enum class Reach : std::uint8_t {
  kDone,
  kUnmapped,
  // The process has exited, or has called exec.
  kGone
};

// The address space of one process. Any call may block, so the model's thread makes none.
class Memory {
 public:
  explicit Memory(const Owner& process) : owner(process) {}
  virtual ~Memory() = default;
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;

  [[nodiscard]] virtual Reach read(std::uint64_t address, std::span<char> bytes) const = 0;
  // This also writes to pages that the process has made read-only, so ask `is_mapped` first.
  [[nodiscard]] virtual Reach write(std::uint64_t address, std::string_view bytes) const = 0;
  [[nodiscard]] virtual bool is_mapped(std::uint64_t address, std::uint64_t length,
                                       bool for_writing) const = 0;

  [[nodiscard]] bool is_gone() const {
    char byte = 0;
    return read(0, {&byte, 1}) == Reach::kGone;
  }

  const Owner owner;
};

using MemoryPtr = std::shared_ptr<const Memory>;

Owner owner_of_thread(pid_t thread);

// The result is bound to the address space that the thread has now. It never reaches a program that
// the process runs later, or another process with the same id. The caller must make sure afterwards
// that the thread is still the one that it means.
Result<MemoryPtr> open_memory(pid_t thread);

}  // namespace hcafs::hw::verbs
