#include "hw/verbs/memory.h"

#include <fcntl.h>
#include <sys/uio.h>

#include <charconv>

#include "hw/os/descriptor.h"
#include "hw/os/process.h"

namespace hcafs::hw::verbs {
namespace {

class ProcessMemory : public Memory {
 public:
  ProcessMemory(const Owner& process, Descriptor file) : Memory(process), file_(std::move(file)) {}

  [[nodiscard]] Reach read(std::uint64_t address, std::span<char> bytes) const override {
    if (bytes.size() > kPage && read_by_id(address, bytes)) return Reach::kDone;
    return outcome(pread(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(address)),
                   bytes.size());
  }

  [[nodiscard]] Reach write(std::uint64_t address, std::string_view bytes) const override {
    // The kernel writes 4 KiB at a time. Unless a long write starts at a page boundary, each of
    // those steps has to look up two pages.
    const std::size_t head = bytes.size() > 4 * kPage ? -address % kPage : 0;
    const Reach reach = head > 0 ? write_at_once(address, bytes.substr(0, head)) : Reach::kDone;
    return reach == Reach::kDone ? write_at_once(address + head, bytes.substr(head)) : reach;
  }

  [[nodiscard]] bool is_mapped(std::uint64_t address, std::uint64_t length,
                               bool for_writing) const override {
    const std::uint64_t end = address + length;
    const TextResult maps = mappings();
    if (!maps || end < address) return false;
    // Each line starts like "7f10a000-7f10c000 rw-p", and the lines are sorted.
    for (std::string_view rest = *maps; address < end && !rest.empty();
         rest.remove_prefix(std::min(rest.find('\n'), rest.size() - 1) + 1)) {
      std::uint64_t first = 0;
      std::uint64_t last = 0;
      const char* dash = std::from_chars(rest.begin(), rest.end(), first, 16).ptr;
      const char* space = std::from_chars(dash + 1, rest.end(), last, 16).ptr;
      if (last <= address) continue;
      if (first > address || space[for_writing ? 2 : 1] == '-') return false;
      address = last;
    }
    return address >= end;
  }

 private:
  static constexpr std::size_t kPage = 4096;

  // A main thread that has exited lists no mappings, but the process's other threads do.
  [[nodiscard]] TextResult mappings() const {
    const std::string threads = fmt::format("/proc/{}/task/", owner.process);
    TextResult maps = read_file(fmt::format("{}{}/maps", threads, owner.process));
    if (!maps || !maps->empty()) return maps;
    for (const std::string& thread : names_in(threads)) {
      maps = read_file(threads + thread + "/maps");
      if (maps && !maps->empty()) break;
    }
    return maps;
  }

  // /proc/PID/mem transfers nothing once its address space has ended.
  static Reach outcome(ssize_t done, std::size_t wanted) {
    return std::cmp_equal(done, wanted) ? Reach::kDone
           : done == 0                  ? Reach::kGone
                                        : Reach::kUnmapped;
  }

  [[nodiscard]] Reach write_at_once(std::uint64_t address, std::string_view bytes) const {
    return outcome(pwrite(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(address)),
                   bytes.size());
  }

  // This is more than twice as fast. The bytes count only if the address space has outlasted the
  // call, since the id could otherwise have named another program.
  [[nodiscard]] bool read_by_id(std::uint64_t address, std::span<char> bytes) const {
    const iovec local{bytes.data(), bytes.size()};
    const iovec remote{std::bit_cast<void*>(address), bytes.size()};
    return std::cmp_equal(process_vm_readv(owner.process, &local, 1, &remote, 1, 0),
                          bytes.size()) &&
           pread(file_.get(), bytes.data(), 1, static_cast<off_t>(address)) == 1;
  }

  Descriptor file_;
};

}  // namespace

Owner owner_of_thread(pid_t thread) {
  return {process_of(thread), own_id_of(thread), namespace_of(thread, "pid")};
}

Result<MemoryPtr> open_memory(pid_t thread) {
  Descriptor file = TRY(Descriptor::open(fmt::format("/proc/{}/mem", thread), O_RDWR));
  return std::make_shared<ProcessMemory>(owner_of_thread(thread), std::move(file));
}

}  // namespace hcafs::hw::verbs
