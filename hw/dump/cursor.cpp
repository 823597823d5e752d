#include "hw/dump/cursor.h"

#include <vector>

namespace hcafs::hw {
namespace {

// 8 bits of major, 8 of minor and 16 of sub-minor.
std::uint32_t packed_version(std::string_view fw_ver) {
  std::vector<std::string> parts = split(fw_ver, '.');
  parts.resize(3);
  const auto part = [&](std::size_t at) {
    return static_cast<std::uint32_t>(parse_digits(parts[at]).value_or(0));
  };
  return part(0) << 24 | (part(1) & 0xff) << 16 | (part(2) & 0xffff);
}

}  // namespace

Result<DumpCursor> DumpCursor::create(ResourcesPtr resources, const DumpKey& key,
                                      std::string_view fw_ver) {
  if (!resources) return failure(EOPNOTSUPP, "the device has no resource dump");
  TRY(check_key(key));
  if (key.size == 0) return invalid("a page cannot be empty");
  return DumpCursor(DumpEngine(std::move(resources), key, packed_version(fw_ver)), key.size);
}

Result<DumpCursor::Chunk> DumpCursor::next() {
  TRY(health_);
  const std::optional<DumpEngine::Reply> ready = engine_.access(page_);
  if (!ready) return Error::parked();
  const DumpEngine::Reply reply = *ready;
  if (reply.seq_num != (seq_num_ + 1) % 16) {
    health_ = failure(EIO, "reply {} came to request {}", reply.seq_num, seq_num_);
    return health_.error();
  }
  seq_num_ = reply.seq_num;
  return Chunk{std::string_view(page_).substr(0, reply.size), reply.more_dump};
}

void DumpCursor::inject_fault(const QueryFault& fault) {
  if (fault.code != 0 && health_)
    health_ = system_failure("the register access failed", fault.code);
  if (!fault.partial || !health_) return;
  engine_.access(page_);
  static_cast<void>(next());
}

}  // namespace hcafs::hw
