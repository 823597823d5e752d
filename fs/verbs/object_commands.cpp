#include "fs/verbs/object_commands.h"

namespace hcafs::fs {

const ObjectRow* find_object_command(std::uint64_t number) {
  for (const std::span<const ObjectRow> table :
       {region_commands(), completion_commands(), qp_commands()}) {
    for (const ObjectRow& row : table) {
      if (row.number == number) return &row;
    }
  }
  return nullptr;
}

Status check_ring(const hw::verbs::Memory& memory, const hw::RingPlace& ring, bool is_written) {
  constexpr std::size_t kRecordBytes = sizeof(hw::verbs::Record);
  if (ring.record % kRecordBytes != 0 || ring.address + ring.bytes() < ring.address ||
      (ring.entries != 0 && !std::has_single_bit(ring.entries)))
    return invalid("the ring is malformed");
  // Reading the list of mappings takes long, so only what the hardware writes is checked that way.
  const bool is_usable = is_written ? memory.is_mapped(ring.address, ring.bytes(), true) &&
                                          memory.is_mapped(ring.record, kRecordBytes, true)
                                    : hw::verbs::read_record(memory, ring.record).has_value();
  return is_usable ? Status() : failure(EFAULT, "the ring is not in the program's memory");
}

}  // namespace hcafs::fs
