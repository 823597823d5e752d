#pragma once

#include <unistd.h>

#include <cstdint>
#include <span>
#include <string>

#include "hw/dump/payloads.h"
#include "hw/dump/segment_writer.h"
#include "hw/queues/resources.h"

namespace hcafs::hw {

// The firmware's side of one dump, which answers accesses to the RESOURCE_DUMP register. It buffers
// one object's segments at a time, made from one snapshot of that object.
class DumpEngine {
 public:
  struct Reply {
    // This is the request's sequence number plus one, modulo 16.
    std::uint8_t seq_num = 0;
    bool more_dump = false;
    std::size_t size = 0;
  };

  // `key` has passed check_key.
  DumpEngine(ResourcesPtr resources, const DumpKey& key, std::uint32_t fw_version);

  Reply access(std::span<char> page);

 private:
  void produce();
  // False if there is no such object.
  bool dump_object(SegmentWriter& writer, std::uint32_t number) const;
  void dump_qp(SegmentWriter& writer, const QueuePair& qp) const;
  void dump_cq(SegmentWriter& writer, const CompletionQueue& cq) const;
  template <typename Queue>
  void dump_queue(SegmentWriter& writer, std::uint32_t number, const Queue& queue, Code ring) const;
  void dump_ring(SegmentWriter& writer, std::uint32_t number, const Ring& ring) const;

  ResourcesPtr resources_;
  DumpKey key_;
  const SegmentKind* kind_;
  std::uint64_t next_object_;
  bool terminated_ = false;
  std::uint8_t accesses_ = 0;
  std::string pending_;
  std::size_t delivered_ = 0;
};

}  // namespace hcafs::hw
