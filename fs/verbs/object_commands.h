#pragma once

#include <span>

#include "hw/drivers/driver_abi.h"
#include "hw/util/bytes.h"
#include "hw/verbs/context.h"

namespace hcafs::fs {

// The verbs commands that make, change and destroy the objects of mlx5. They run on the engine's
// thread, so they get copies of what they need from the model.

// One of the calling program's descriptors.
struct ProgramFile {
  hw::verbs::FileId id;
  // A copy, if it is a socket.
  hw::verbs::SharedDescriptor socket;
};

struct ObjectRequest {
  // The part that all drivers share, and mlx5's own part.
  std::string input;
  std::string driver_input;
  hw::DeviceLimits limits;
  std::uint32_t completion_vectors = 1;
  // The caller's address space, for a command that makes or moves an object.
  hw::verbs::MemoryPtr memory;
  std::optional<ProgramFile> file;
  // A free number, for a command that makes a queue pair.
  std::uint32_t qpn = 0;
};

struct ObjectReply {
  std::string core;
  std::string driver;
  // If this is set, the program gets the descriptor, and its number is the reply.
  hw::verbs::SharedDescriptor descriptor;
};

struct ObjectRow {
  enum class Effect : std::uint8_t { kOther, kMoves, kMakes, kMakesQp };

  std::string_view name;
  std::uint32_t number;
  std::size_t least_input;
  std::size_t least_room;
  Result<ObjectReply> (*answer)(hw::verbs::Context&, const ObjectRequest&);
  Effect effect = Effect::kOther;
  // Where the input has the number of a descriptor, or -1 for none.
  std::optional<std::size_t> descriptor_offset;
};

std::span<const ObjectRow> region_commands();
std::span<const ObjectRow> completion_commands();
std::span<const ObjectRow> qp_commands();

// Returns null for any other command.
const ObjectRow* find_object_command(std::uint64_t number);

// For the tables above.
Result<ObjectReply> modify_qp(hw::verbs::Context& context, const ObjectRequest& request);
Result<ObjectReply> query_qp(hw::verbs::Context& context, const ObjectRequest& request);
// Checks a ring that a program has described, and its doorbell record.
Status check_ring(const hw::verbs::Memory& memory, const hw::RingPlace& ring, bool is_written);

}  // namespace hcafs::fs
