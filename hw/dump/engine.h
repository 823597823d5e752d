#pragma once

#include <unistd.h>

#include <cstdint>
#include <span>
#include <string>

#include "hw/dump/payloads.h"
#include "hw/dump/program_payloads.h"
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

  // Returns nullopt if the next bytes need a ring of a program, and that has not been copied yet.
  std::optional<Reply> access(std::span<char> page);
  // A program's rings hold its data and its keys. This makes the dump treat them as empty.
  void hide_program_rings() { hides_program_rings_ = true; }

 private:
  // Returns false if it has to wait for a ring.
  bool produce();
  [[nodiscard]] std::optional<std::uint32_t> next_object(std::uint32_t from) const;
  // The ring of a program that the dump of that object shows, if there is one.
  [[nodiscard]] std::optional<RingKind> program_ring(std::uint32_t number) const;
  bool dump_program_object(SegmentWriter& writer, std::uint32_t number) const;
  // False if there is no such object.
  bool dump_object(SegmentWriter& writer, std::uint32_t number) const;
  // Writes the part of the context that the key asks for. Returns whether references follow.
  template <typename Qp>
  bool dump_qp_part(SegmentWriter& writer, const Qp& qp) const;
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
  bool hides_program_rings_ = false;
  std::shared_future<RingCopy> ring_copy_;
};

}  // namespace hcafs::hw
